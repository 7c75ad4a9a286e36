import Sylver.Checker.Children
import Sylver.Checker.Rows
import Sylver.Checker.ShapeTable
import Sylver.Theory.Gcd2Steps

/-!
# Checking a page of a block with gcd 2

A page is 256 rows of a block, and page `k` starts at row `256 k`. It has one `Rows` for each shape.
-/

namespace Sylver.Gcd2

variable {H : NatSet}

@[inline] def rowsOf (table : Array Rows) (i : Nat) : Rows := table.getD i .none

/-- The true values of page `k`. -/
structure Page (shapes : Shapes H) (k : Nat) where
  cells : Array Rows
  exact : ∀ {i I}, shapes.Numbers i I → ∀ b < 256, ((rowsOf cells i).get b ↔ Lost (cell H I (256 * k + b)))

/-- A P cell is reached from this one by going down a multiple of `m` rows, which may be none. With this
known, only the moves down by 1 to `m` rows need be followed. -/
def ReachesP (H : NatSet) (m : Nat) (I : NatSet) (r : Nat) : Prop :=
  ∃ t, t * m ≤ r ∧ Lost (cell H (join H (t * m) I) (r - t * m))

theorem reachesP_iff {I : NatSet} {m r : Nat} (monoid : IsMonoid H) (member : H m) (shape : IsShape H I) :
    ReachesP H m I r ↔ Lost (cell H I r) ∨ (m ≤ r ∧ ReachesP H m (join H m I) (r - m)) := by
  have step t : join H (t * m) (join H m I) = join H ((t + 1) * m) I := by
    rw [step_below monoid (monoid.mul member t), Nat.succ_mul, Nat.add_comm]
  simp only [ReachesP, step]
  constructor
  · rintro ⟨_ | t, low, wins⟩
    · exact .inl (by simpa [shape.join_zero] using wins)
    · exact .inr ⟨by grind, t, by grind, (show r - (t + 1) * m = r - m - t * m by grind) ▸ wins⟩
  · rintro (wins | ⟨_, t, _, wins⟩)
    · exact ⟨0, by simpa [shape.join_zero] using wins⟩
    · exact ⟨t + 1, by grind, (show r - m - t * m = r - (t + 1) * m by grind) ▸ wins⟩

theorem moveBelowWins_iff {I : NatSet} {m r : Nat} (monoid : IsMonoid H) (member : H m) (positive : 0 < m) :
    MoveBelowWins H I r ↔ ∃ j, (1 ≤ j ∧ j ≤ m) ∧ j ≤ r ∧ ReachesP H m (join H j I) (r - j) := by
  simp only [ReachesP, step_below monoid (monoid.mul member _)]
  constructor
  · rintro ⟨j, _, _, wins⟩
    have := Nat.mod_add_div' (j - 1) m
    have := Nat.mod_lt (j - 1) positive
    refine ⟨(j - 1) % m + 1, by omega, by omega, (j - 1) / m, by omega, ?_⟩
    rwa [Nat.sub_sub, show (j - 1) % m + 1 + (j - 1) / m * m = j by omega]
  · rintro ⟨j, _, _, t, _, wins⟩
    exact ⟨j + t * m, by omega, by omega, Nat.sub_sub .. ▸ wins⟩

/-- The values of `ReachesP` in the page before page `k`. They are all that a block needs to go on. -/
structure Lead (shapes : Shapes H) (k : Nat) where
  m : Nat
  fits : H m ∧ 0 < m ∧ m < 64
  reaches : Array Rows
  exact : ∀ {i I}, shapes.Numbers i I → ∀ b < 256,
    ((rowsOf reaches i).get b ↔ 0 < k ∧ ReachesP H m I (256 * (k - 1) + b))

structure ChildPage (H : NatSet) (k gap : Nat) where
  shapes : Shapes (after H gap)
  page : Page shapes k

/-- A page as the file gives it, with all that its check reads. -/
structure Sheet (H : NatSet) (k : Nat) where
  shapes : Shapes H
  children : Children H (ChildPage H k)
  lead : Lead shapes k
  cells : Array Rows
  /-- The supposed values of `ReachesP` in this page. They are checked along with the cells. -/
  reaches : Array Rows
  /-- The lengths of the moves down that are followed. -/
  stepsDown : List Nat
  stepsDown_eq : stepsDown = List.range' 1 lead.m
  /-- How many rows at the start of this page are too early for all their cells to be closed. -/
  earlyCount : Nat
  earlyCount_eq : earlyCount = min 256 (shapes.core.f / 2 + 1 - 256 * k)
  earlyRows : Rows
  earlyRows_eq : earlyRows = .ofTest (· < earlyCount)

namespace Sheet

variable {k : Nat} (sheet : Sheet H k)

@[inline] def childRows (i : Nat) (child : (gap : Nat) × ChildPage H k gap) : Rows :=
  rowsOf child.2.page.cells (sheet.shapes.inChild child.2.shapes i)

/-- The rows in which the move down by `j` rows, or by that and a multiple of `m`, leads to a P cell. -/
@[inline] def winsBelow (i j : Nat) : Rows :=
  let target := sheet.shapes.below i j
  (rowsOf sheet.reaches target).later (rowsOf sheet.lead.reaches target) j

def winsEven (sheet : @& Sheet H k) (i : @& Nat) : Rows := .union sheet.children.all (sheet.childRows i)

def winsAbove (sheet : @& Sheet H k) (i : @& Nat) : Rows :=
  .union sheet.shapes.core.gaps fun j =>
    if sheet.shapes.has i j then .none else rowsOf sheet.cells (sheet.shapes.above i j)

def winsAnyBelow (sheet : @& Sheet H k) (i : @& Nat) : Rows := .union sheet.stepsDown (sheet.winsBelow i)

/-- The child by a gap of the form `x + a + b`, for generators `a` and `b` of a shape. -/
def missingSum (sheet : @& Sheet H k) (generators : @& List Nat) (x : @& Nat) :
    Option ((gap : Nat) × ChildPage H k gap) :=
  generators.findSome? fun a => generators.findSome? fun b => sheet.children.get? (x + a + b)

/-- The conditions on the cells of one shape. -/
def shapeHolds (sheet : @& Sheet H k) (i : @& Nat) : Bool :=
  let cells := rowsOf sheet.cells i
  let noWin := ((sheet.winsEven i).or ((sheet.winsAbove i).or (sheet.winsAnyBelow i))).not
  let generators := 0 :: sheet.shapes.generators i
  rowsOf sheet.reaches i = cells.or (sheet.winsBelow i sheet.lead.m) &&
  cells.or sheet.earlyRows = noWin.or sheet.earlyRows &&
  allBetween 0 sheet.earlyCount fun b =>
    let r := 256 * k + b
    cells.get b == (r != 0 && match sheet.missingSum generators (2 * r + 1) with
      | some child => (sheet.childRows i child).get b
      | none => noWin.get b)

variable {sheet} {i b : Nat}

private theorem childRows_iff (low : b < 256) (child : (gap : Nat) × ChildPage H k gap) :
    (sheet.childRows i child).get b ↔
      Lost (cell (after H child.1) (sumset (sheet.shapes.set i) (after H child.1)) (256 * k + b)) :=
  child.2.page.exact (sheet.shapes.inChild_numbers ..) b low

private def ReachesRight (sheet : Sheet H k) (b : Nat) : Prop :=
  ∀ {i I}, sheet.shapes.Numbers i I → ((rowsOf sheet.reaches i).get b ↔ ReachesP H sheet.lead.m I (256 * k + b))

private theorem winsBelow_iff (low : b < 256) (earlier : ∀ c < b, ReachesRight sheet c) {j : Nat}
    (range : 1 ≤ j ∧ j ≤ sheet.lead.m) : (sheet.winsBelow i j).get b ↔
      j ≤ 256 * k + b ∧ ReachesP H sheet.lead.m (join H j (sheet.shapes.set i)) (256 * k + b - j) := by
  have := sheet.lead.fits
  have target := sheet.shapes.below_numbers i j
  rw [winsBelow, Rows.get_later _ _ (by omega) (by omega) low]
  split
  · rw [earlier _ (by omega) target, and_iff_right (by omega), Nat.add_sub_assoc ‹_›]
  · rw [sheet.lead.exact target _ (by omega), show 0 < k ↔ j ≤ 256 * k + b by omega]
    exact and_congr_right fun _ => iff_of_eq (congrArg _ (by omega))

private theorem isClosed_of_no_missingSum {r : Nat}
    (none : sheet.missingSum (0 :: sheet.shapes.generators i) (2 * r + 1) = none) :
    IsClosed H (sheet.shapes.set i) r := by
  rintro _ _ ⟨a, hasA, h, first, rfl⟩ ⟨b, hasB, l, second, rfl⟩
  simp only [missingSum, List.findSome?_eq_none_iff] at none
  rw [show 2 * r + 1 + (a + h) + (b + l) = 2 * r + 1 + a + b + (h + l) by omega]
  exact sheet.shapes.monoid.add (Children.of_get?_none (none a hasA b hasB))
    (sheet.shapes.monoid.add first second)

private theorem cell_right (holds : sheet.shapeHolds i) (listed : i < sheet.shapes.size) (low : b < 256)
    (earlier : ∀ c < b, ReachesRight sheet c)
    (larger : ∀ j, ¬ sheet.shapes.set i j → ((rowsOf sheet.cells (sheet.shapes.above i j)).get b ↔
      Lost (cell H (join (sheet.shapes.set i) j H) (256 * k + b)))) :
    (rowsOf sheet.cells i).get b ↔ Lost (cell H (sheet.shapes.set i) (256 * k + b)) := by
  have monoid := sheet.shapes.monoid
  have even : (sheet.winsEven i).get b ↔ EvenMoveWins H (sheet.shapes.set i) (256 * k + b) :=
    (Rows.get_union ..).trans (sheet.children.exists_iff (childRows_iff low))
  have above : (sheet.winsAbove i).get b ↔ MoveAboveWins H (sheet.shapes.set i) (256 * k + b) := by
    refine (Rows.get_union ..).trans (exists_congr fun j => ?_)
    by_cases has : sheet.shapes.set i j
    · simp [has, sheet.shapes.has_iff listed]
    · simp [has, sheet.shapes.has_iff listed, larger j has, sheet.shapes.mem_gaps_of_lacks has]
  have below : (sheet.winsAnyBelow i).get b ↔ MoveBelowWins H (sheet.shapes.set i) (256 * k + b) := by
    rw [moveBelowWins_iff monoid sheet.lead.fits.1 sheet.lead.fits.2.1]
    refine (Rows.get_union ..).trans (exists_congr fun j => ?_)
    rw [show j ∈ sheet.stepsDown ↔ 1 ≤ j ∧ j ≤ sheet.lead.m by rw [sheet.stepsDown_eq]; grind]
    exact and_congr_right (winsBelow_iff low earlier)
  have ifClosed (closed : IsClosed H (sheet.shapes.set i) (256 * k + b)) (positive : 0 < 256 * k + b) :
      ((sheet.winsEven i).or ((sheet.winsAbove i).or (sheet.winsAnyBelow i))).not.get b ↔
        Lost (cell H (sheet.shapes.set i) (256 * k + b)) := by
    rw [lost_iff_moves monoid (sheet.shapes.isShape i) closed positive, ← even, ← above, ← below]
    simp
  simp only [shapeHolds, Bool.and_eq_true, decide_eq_true_eq, allBetween_iff, beq_iff_eq] at holds
  obtain ⟨⟨_, lateRows⟩, earlyRows⟩ := holds
  by_cases isEarly : b < sheet.earlyCount
  · rw [earlyRows b (by omega) isEarly]
    obtain zero | positive := (256 * k + b).eq_zero_or_pos
    · simp [zero, not_lost_row_zero (sheet.shapes.isShape i)]
    rw [show (256 * k + b != 0) = true by grind, Bool.true_and]
    split
    next child found =>
      obtain ⟨a, hasA, inner⟩ := List.exists_of_findSome?_eq_some found
      obtain ⟨c, hasC, found⟩ := List.exists_of_findSome?_eq_some inner
      rw [childRows_iff low]
      exact (closure ⟨a, hasA, 0, monoid.zero, rfl⟩ ⟨c, hasC, 0, monoid.zero, rfl⟩
        (Children.of_get?_some found)).symm
    next none => exact ifClosed (isClosed_of_no_missingSum none) positive
  · have same := congrArg (·.get b) lateRows
    have := sheet.earlyCount_eq
    rw [← ifClosed (isClosed_of_late sheet.shapes.core.isCore (by omega)) (by omega)]
    have notEarly : sheet.earlyRows.get b = false := by
      simp [sheet.earlyRows_eq, Rows.get_ofTest _ low, isEarly]
    simp only [Rows.get_or _ sheet.earlyRows, notEarly, Bool.or_false] at same
    rw [same]

/-- If every shape meets its conditions, the page is right, by induction on the row and then the shape. -/
theorem right (holds : ∀ i < sheet.shapes.size, sheet.shapeHolds i) (b : Nat) (low : b < 256) :
    ∀ {i I}, sheet.shapes.Numbers i I →
      ((rowsOf sheet.cells i).get b ↔ Lost (cell H I (256 * k + b))) ∧
      ((rowsOf sheet.reaches i).get b ↔ ReachesP H sheet.lead.m I (256 * k + b)) := by
  induction b using Nat.strongRecOn with
  | _ b ih =>
  have earlier : ∀ c < b, ReachesRight sheet c := fun c before _ _ number => (ih c before (by omega) number).2
  rintro i _ ⟨listed, rfl⟩
  have cells := sheet.shapes.core.isCore.shape_induction
    (motive := fun I => ∀ i, sheet.shapes.Numbers i I → ((rowsOf sheet.cells i).get b ↔ Lost (cell H I (256 * k + b))))
    (fun _ _ larger i ⟨listed, same⟩ => by
      subst same
      exact cell_right (holds i listed) listed low earlier fun j gap =>
        larger j gap _ (sheet.shapes.above_numbers listed j))
    (sheet.shapes.isShape i) i ⟨listed, rfl⟩
  have conditions := holds i listed
  simp only [shapeHolds, Bool.and_eq_true, decide_eq_true_eq] at conditions
  refine ⟨cells, ?_⟩
  rw [conditions.1.1, Rows.get_or, Bool.or_eq_true, cells,
    winsBelow_iff low earlier ⟨sheet.lead.fits.2.1, Nat.le_refl _⟩,
    reachesP_iff sheet.shapes.monoid sheet.lead.fits.1 (sheet.shapes.isShape i)]

end Sheet

/-- Works out `ReachesP` from the cells. A move down by `m` leads to a later shape, or from the pure
shape to itself, where it must be followed again and again. -/
private def guessReaches {k : Nat} (shapes : Shapes H) (lead : Lead shapes k) (cells : Array Rows) :
    Array Rows := Id.run do
  let mut reaches := cells
  for fromEnd in [:shapes.size] do
    let i := shapes.size - 1 - fromEnd
    let target := shapes.below i lead.m
    for _ in [:if target = i then 256 / lead.m + 1 else 1] do
      let below := (rowsOf reaches target).later (rowsOf lead.reaches target) lead.m
      reaches := reaches.setIfInBounds i ((rowsOf cells i).or below)
  return reaches

def checkPage {k : Nat} (shapes : Shapes H) (children : Children H (ChildPage H k)) (lead : Lead shapes k)
    (cells : Array Rows) : Check (Page shapes k × Lead shapes (k + 1)) := do
  let reaches := guessReaches shapes lead cells
  let sheet : Sheet H k :=
    { shapes, children, lead, cells, reaches, stepsDown_eq := rfl, earlyCount_eq := rfl, earlyRows_eq := rfl, .. }
  let ⟨holds⟩ ← require (allBetween 0 shapes.size sheet.shapeHolds)
    s!"a false cell in the rows {256 * k} to {256 * k + 255}"
  have right := Sheet.right (sheet := sheet) fun i => allBetween_iff.1 holds i (Nat.zero_le i)
  return (⟨cells, fun number b low => (right b low number).1⟩,
    ⟨lead.m, lead.fits, reaches, fun number b low => by simpa using (right b low number).2⟩)

end Sylver.Gcd2
