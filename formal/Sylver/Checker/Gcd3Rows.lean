import Sylver.Checker.Gcd3Tables
import Sylver.Checker.Targets

/-! # Checking the rows of a block with gcd 3, one cell at a time -/

namespace Sylver.Gcd3

variable {H : NatSet}

/-- The cell lies in a line, so a proof file gives its value. -/
def IsWritten (x y : Nat) : Prop := Opposite x y ∧ x < y ∧ y ≤ 2 * x

/-- Where a written cell is among the bits of its row, in a block with `n` shapes. -/
@[inline] def placeInRow (n x i y j : Nat) : Nat := (i * (x / 3 + 1) + (y - x) / 3) * n + j

/-- The bit of a written cell. Rows that are not there are all N. -/
def written (rows : @& Array ByteArray) (n x i y j : @& Nat) : Bool :=
  if _ : x < rows.size then
    let place := placeInRow n x i y j
    (rows[x].get! (place / 8) >>> place.toUInt8) &&& 1 == 1
  else false

/-- The bits of the rows below `stop` are the true values. -/
def RightBelow (shapes : Shapes H) (rows : Array ByteArray) (stop : Nat) : Prop :=
  ∀ {x i I y j J}, x < stop → IsWritten x y → shapes.Numbers i I → shapes.Numbers j J →
    (written rows shapes.size x i y j ↔ Lost (cell H x I y J))

structure ChildRows (parent : Shapes H) (stop gap : Nat) where
  shapes : Shapes (after H gap)
  rows : Array ByteArray
  right : RightBelow shapes rows stop
  target : Targets parent shapes 0

/-- The rows as the file gives them, with all that their check reads. -/
structure Sheet (H : NatSet) where
  shapes : Shapes H
  tables : Tables shapes
  rows : Array ByteArray
  children : Children H (ChildRows shapes rows.size)

namespace Sheet

/-- The supposed value of any cell whose first side is the smaller. -/
@[inline] def ordered (sheet : Sheet H) (x i y j : Nat) : Bool :=
  if y ≤ 2 * x then written sheet.rows sheet.shapes.size x i y j
  else written sheet.rows sheet.shapes.size x i (2 * x) (sheet.tables.below j ((y - 2 * x) / 3))

def isP (sheet : @& Sheet H) (x i y j : @& Nat) : Bool :=
  if x < y then sheet.ordered x i y j else sheet.ordered y j x i

@[inline] def childIsP (sheet : Sheet H) (x i y j : Nat)
    (child : (gap : Nat) × ChildRows sheet.shapes sheet.rows.size gap) : Bool :=
  written child.2.rows child.2.shapes.size x (child.2.target.get i) y (child.2.target.get j)

/-- Whether a move in the class of `x` leads to a P cell. Far moves are tried like any other. -/
def sideMoveWins (sheet : @& Sheet H) (x i y j : @& Nat) : Bool :=
  (sheet.tables.allAbove.get i).any (sheet.isP x · y j) ||
    anyBetween 1 ((x + 2) / 3) fun d => sheet.isP (x - 3 * d) (sheet.tables.below i d) y j

/-- A sum of two members of the side `(x, i)` that the side `(y, j)` lacks, by its place in that side. -/
@[inline] def missingDouble (sheet : Sheet H) (x i y j : Nat) : Option Nat :=
  sheet.tables.missingSum (sheet.tables.lacks.get j) ((2 * x - y) / 3) i i

/-- The value that a written cell must have, given those of its targets. -/
def expected (sheet : @& Sheet H) (x i y j : @& Nat) : Bool :=
  x != 1 &&
  match sheet.missingDouble x i y j with
  | some d => sheet.isP y (sheet.tables.above.get j d) x i
  | none => match sheet.missingDouble y j x i with
    | some d => sheet.isP x (sheet.tables.above.get i d) y j
    | none => match sheet.tables.missingSum sheet.shapes.core.mask ((x + y) / 3) i j with
      | some g => (sheet.children.get? g).any (sheet.childIsP x i y j)
      | none => !(sheet.children.all.any (sheet.childIsP x i y j) ||
          sheet.sideMoveWins x i y j || sheet.sideMoveWins y j x i)

def rowHolds (sheet : @& Sheet H) (x : @& Nat) : Bool :=
  let n := sheet.shapes.size
  x % 3 == 0 || allBetween 0 n fun i => allBetween 0 ((x + 2) / 3) fun fromEdge => allBetween 0 n fun j =>
    let y := 2 * x - 3 * fromEdge
    written sheet.rows n x i y j == sheet.expected x i y j

variable {sheet : Sheet H} {S I J : NatSet} {x i y j : Nat}

/-- The written cells that hold more than `S` have their true values. -/
private def RightAbove (sheet : Sheet H) (S : NatSet) : Prop :=
  ∀ {x i I y j J}, x < sheet.rows.size → IsWritten x y → sheet.shapes.Numbers i I → sheet.shapes.Numbers j J →
    Exceeds (cell H x I y J) S → (written sheet.rows sheet.shapes.size x i y j ↔ Lost (cell H x I y J))

private theorem ordered_iff (right : RightAbove sheet S) (opposite : Opposite x y) (order : x < y)
    (low : x < sheet.rows.size) (first : sheet.shapes.Numbers i I) (second : sheet.shapes.Numbers j J)
    (exceeds : Exceeds (cell H x I y J) S) : sheet.ordered x i y j ↔ Lost (cell H x I y J) := by
  unfold ordered
  split
  · exact right low ⟨opposite, order, ‹_›⟩ first second exceeds
  unfold Opposite at opposite
  have beyond : y = 2 * x + 3 * ((y - 2 * x) / 3) := by omega
  have keeps := (leads_below (I := J) (y := x) (J := I) sheet.shapes.monoid beyond).keeps
  rw [cell_comm, cell_comm (y := x)] at keeps
  rw [beyond_edge sheet.shapes.monoid (first.2 ▸ sheet.shapes.isShape i) beyond]
  exact right low ⟨by unfold Opposite; omega, by omega, by omega⟩ first (second.2 ▸ sheet.tables.below_numbers ..)
    ⟨fun n has => keeps n (exceeds.1 n has), exceeds.2.imp fun n => And.imp_left (keeps n)⟩

private theorem isP_iff (right : RightAbove sheet S) (opposite : Opposite x y) (low : min x y < sheet.rows.size)
    (first : sheet.shapes.Numbers i I) (second : sheet.shapes.Numbers j J)
    (exceeds : Exceeds (cell H x I y J) S) : sheet.isP x i y j ↔ Lost (cell H x I y J) := by
  unfold isP
  split
  · exact ordered_iff right opposite ‹_› (by omega) first second exceeds
  · rw [cell_comm] at exceeds ⊢
    exact ordered_iff right opposite.symm (by unfold Opposite at opposite; omega) (by omega) second first exceeds

section
variable (right : RightAbove sheet (cell H x (sheet.shapes.set i) y (sheet.shapes.set j)))
  (opposite : Opposite x y) (low : min x y < sheet.rows.size) (first : i < sheet.shapes.size)
  (second : j < sheet.shapes.size)
include right opposite low first second

private theorem above_iff {d : Nat} (gap : ¬ sheet.shapes.set i d) :
    sheet.isP x (sheet.shapes.above i d) y j ↔
      Lost (cell H x (join (sheet.shapes.set i) d H) y (sheet.shapes.set j)) :=
  isP_iff right opposite low (sheet.shapes.above_numbers first d) ⟨second, rfl⟩
    ((leads_above sheet.shapes.monoid d).exceeds (above_is_gap opposite gap))

private theorem sideMoveWins_iff : sheet.sideMoveWins x i y j ↔
    SideMoveWins (fun u K => Lost (cell H u K y (sheet.shapes.set j))) H x (sheet.shapes.set i) := by
  rw [sideMoveWins, Bool.or_eq_true]
  refine or_congr ?_ ?_
  · simp only [Memo.get_eq, List.any_map, List.any_filter, List.any_eq_true, Bool.and_eq_true, Bool.not_eq_true',
      ← Bool.not_eq_true, sheet.shapes.has_iff first]
    refine exists_congr fun d => ?_
    rw [and_iff_right_of_imp fun both => sheet.shapes.mem_gaps_of_lacks both.1]
    exact and_congr_right (above_iff right opposite low first second)
  · rw [anyBetween_iff]
    refine exists_congr fun d => and_congr_right fun moves => ?_
    rw [show d < (x + 2) / 3 ↔ 3 * d < x by omega]
    refine and_congr_right fun _ => ?_
    have below : x = x - 3 * d + 3 * d := by omega
    exact isP_iff right (by unfold Opposite at *; omega) (by omega) (sheet.tables.below_numbers i d) ⟨second, rfl⟩
      ((leads_below sheet.shapes.monoid below).exceeds (below_is_gap opposite below moves))

private theorem of_missingDouble_some (near : x ≤ 2 * y) {d : Nat} (found : sheet.missingDouble y j x i = some d) :
    sheet.isP x (sheet.tables.above.get i d) y j ↔ Lost (cell H x (sheet.shapes.set i) y (sheet.shapes.set j)) := by
  rw [missingDouble, Memo.get_eq] at found
  obtain ⟨gap, a, b, hasA, hasB, same⟩ :=
    Tables.of_missingSum_some second second (sheet.shapes.isShape i) (testBit_lacksMask first) found
  rw [PairMemo.get_eq, above_iff right opposite low first second gap]
  refine ((leads_above sheet.shapes.monoid d).closure ?_).symm
  rw [show x + 3 * d = y + 3 * a + (y + 3 * b) by unfold Opposite at opposite; omega]
  exact .add (.inr (.inr ⟨a, hasA, rfl⟩)) (.of (.inr (.inr ⟨b, hasB, rfl⟩)))

end

private theorem of_missingDouble_none (opposite : Opposite x y) (first : i < sheet.shapes.size)
    (second : j < sheet.shapes.size) (near : y ≤ 2 * x) (found : sheet.missingDouble x i y j = none) :
    SumsWithin (side 3 x (sheet.shapes.set i)) (side 3 x (sheet.shapes.set i)) (side 3 y (sheet.shapes.set j)) := by
  rw [missingDouble, Memo.get_eq] at found
  rintro _ _ ⟨a, hasA, rfl⟩ ⟨b, hasB, rfl⟩
  exact ⟨_, Tables.of_missingSum_none first first (sheet.shapes.isShape j) (testBit_lacksMask second) found hasA hasB,
    by unfold Opposite at opposite; omega⟩

private theorem expected_iff (right : RightAbove sheet (cell H x (sheet.shapes.set i) y (sheet.shapes.set j)))
    (isWritten : IsWritten x y) (low : x < sheet.rows.size) (first : i < sheet.shapes.size)
    (second : j < sheet.shapes.size) :
    sheet.expected x i y j ↔ Lost (cell H x (sheet.shapes.set i) y (sheet.shapes.set j)) := by
  have monoid := sheet.shapes.monoid
  have ⟨opposite, order, near⟩ := isWritten
  have swapped : RightAbove sheet (cell H y (sheet.shapes.set j) x (sheet.shapes.set i)) := by
    rw [cell_comm]; exact right
  have child_iff child : sheet.childIsP x i y j child ↔
      Lost (childCell H child.1 x (sheet.shapes.set i) y (sheet.shapes.set j)) :=
    child.2.right low isWritten (child.2.target.child_numbers i) (child.2.target.child_numbers j)
  have coreGaps := sheet.shapes.core.testBit_iff
  by_cases one : x = 1
  · exact iff_of_false (by simp [expected, one]) fun lost =>
      lost.1 (.inr (.inl (one ▸ side_self (sheet.shapes.isShape i))))
  rw [expected, show (x != 1) = true by simpa, Bool.true_and]
  split
  next found => exact cell_comm ▸ of_missingDouble_some swapped opposite.symm (by omega) second first near found
  next firstWithin =>
  split
  next found => exact of_missingDouble_some right opposite (by omega) first second (by omega) found
  next secondWithin =>
  split
  next g found =>
    obtain ⟨gap, a, b, hasA, hasB, same⟩ := Tables.of_missingSum_some first second monoid.isShape coreGaps found
    obtain ⟨child, found⟩ := Option.ne_none_iff_exists'.1 (mt (sheet.children.of_get?_none (g := g)) gap)
    rw [found, Option.any_some, child_iff, Children.of_get?_some found]
    refine ((leads_child g).closure ?_).symm
    rw [show 3 * g = x + 3 * a + (y + 3 * b) by unfold Opposite at opposite; omega]
    exact .add (.inr (.inl ⟨a, hasA, rfl⟩)) (.of (.inr (.inr ⟨b, hasB, rfl⟩)))
  next mixedWithin =>
    have closed : IsClosed H x (sheet.shapes.set i) y (sheet.shapes.set j) :=
      ⟨of_missingDouble_none opposite first second near firstWithin,
        of_missingDouble_none opposite.symm second first (by omega) secondWithin, by
          rintro _ _ ⟨a, hasA, rfl⟩ ⟨b, hasB, rfl⟩
          exact ⟨_, Tables.of_missingSum_none first second monoid.isShape coreGaps mixedWithin hasA hasB,
            by unfold Opposite at opposite; omega⟩⟩
    rw [lost_iff_moves monoid (sheet.shapes.isShape i) (sheet.shapes.isShape j) opposite closed (by omega),
      ← sideMoveWins_iff right opposite (by omega) first second,
      ← sideMoveWins_iff swapped opposite.symm (by omega) second first, ChildMoveWins,
      ← sheet.children.exists_iff child_iff, ← List.any_eq_true]
    simp only [Bool.not_eq_true', ← Bool.not_eq_true, Bool.or_eq_true, or_assoc]

/-- If the new rows meet their conditions, they are right, as each target holds more than its cell. -/
theorem right {start : Nat} (earlier : RightBelow sheet.shapes sheet.rows start)
    (holds : ∀ x, start ≤ x → x < sheet.rows.size → sheet.rowHolds x) :
    RightBelow sheet.shapes sheet.rows sheet.rows.size := by
  have core := sheet.shapes.core.isCore
  rintro x i _ y j _ low isWritten ⟨first, rfl⟩ ⟨second, rfl⟩
  refine stable_induction (Index := (Nat × Nat) × Nat × Nat) (m := 3 * (sheet.shapes.core.f + 1)) (by omega)
    (fun ((x, i), y, j) => cell H x (sheet.shapes.set i) y (sheet.shapes.set j))
    (fun _ => cell_stable core.toIsMonoid (sheet.shapes.isShape _) (sheet.shapes.isShape _)
      (core.beyond _ (Nat.lt_succ_self _)))
    (motive := fun ((x, i), y, j) => x < sheet.rows.size → IsWritten x y → i < sheet.shapes.size →
      j < sheet.shapes.size → (written sheet.rows sheet.shapes.size x i y j ↔
        Lost (cell H x (sheet.shapes.set i) y (sheet.shapes.set j))))
    ?_ ((x, i), y, j) low isWritten first second
  rintro ⟨⟨x, i⟩, y, j⟩ ih low isWritten first second
  by_cases old : x < start
  · exact earlier old isWritten ⟨first, rfl⟩ ⟨second, rfl⟩
  have row := holds x (by omega) low
  have range := isWritten
  unfold IsWritten Opposite at range
  simp only [rowHolds, Bool.or_eq_true, beq_iff_eq, allBetween_iff] at row
  have same := row.resolve_left (by omega) i (by omega) first
    ((2 * x - y) / 3) (by omega) (by omega) j (by omega) second
  rw [show 2 * x - 3 * ((2 * x - y) / 3) = y by omega] at same
  rw [same]
  refine expected_iff ?_ isWritten low first second
  rintro u k _ v l _ low isWritten ⟨first, rfl⟩ ⟨second, rfl⟩ exceeds
  exact ih ((u, k), v, l) exceeds low isWritten first second

end Sheet

end Sylver.Gcd3
