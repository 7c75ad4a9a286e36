import Sylver.Checker.Children
import Sylver.Checker.RowsTable
import Sylver.Checker.Targets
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
  cells : RowsTable
  exact : ∀ {i I}, shapes.Numbers i I → ∀ b < 256, ((cells.get i).get b ↔ Lost (cell H I (256 * k + b)))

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

/-- The rows of page `k` in which `x + sum` is a gap. -/
def rowsWithGap (core : Core H) (k sum : Nat) : Rows :=
  if core.f ≤ 512 * k + sum then .none else .ofTest fun b => core.mask.testBit (2 * (256 * k + b) + 1 + sum)

theorem rowsWithGap_iff (core : Core H) (k sum : Nat) {b : Nat} (low : b < 256) :
    (rowsWithGap core k sum).get b ↔ ¬ H (2 * (256 * k + b) + 1 + sum) := by
  unfold rowsWithGap
  split
  · simpa using core.isCore.beyond _ (by omega)
  · rw [Rows.get_ofTest _ low, core.testBit_iff]

structure LinkedChild (parent : Shapes H) (k gap : Nat) where
  shapes : Shapes (after H gap)
  page : Page shapes k
  targets : Targets parent shapes 0

/-- A page as the file gives it, with all that its check reads. -/
structure Sheet (H : NatSet) (k : Nat) where
  shapes : Shapes H
  children : Children H (LinkedChild shapes k)
  lead : Lead shapes k
  cells : RowsTable
  /-- The supposed values of `ReachesP` in this page. They are checked along with the cells. -/
  reaches : Array Rows
  /-- The moves down by 1 to `m` rows, with their targets. -/
  stepsDown : List ((j : Nat) × Targets shapes shapes j)
  stepsDown_eq : stepsDown.map (·.1) = List.range' 1 lead.m
  longestStep : Targets shapes shapes lead.m
  withGap : Memo (rowsWithGap shapes.core k)

namespace Sheet

variable {k : Nat} (sheet : Sheet H k)

@[inline] def childRows (i : Nat) (child : (gap : Nat) × LinkedChild sheet.shapes k gap) : Rows :=
  child.2.page.cells.get (child.2.targets.get i)

/-- The rows in which the move down by `j` rows, or by that and a multiple of `m`, leads to a P cell. -/
@[inline] def winsBelow (i : Nat) {j : Nat} (targets : Targets sheet.shapes sheet.shapes j) : Rows :=
  let target := targets.get i
  (rowsOf sheet.reaches target).later (rowsOf sheet.lead.reaches target) j

def winsEven (i : Nat) : Rows := .union sheet.children.all (sheet.childRows i)

/-- Adds what one child wins to the entries of the shapes from `i` on. -/
def addChildWins (sheet : @& Sheet H k) (child : @& ((gap : Nat) × LinkedChild sheet.shapes k gap)) (i : Nat)
    (wins : Array Rows) : Array Rows :=
  if i < wins.size then
    let rows := sheet.childRows i child
    sheet.addChildWins child (i + 1) (wins.modify i (·.or rows))
  else wins
termination_by wins.size - i

/-- `winsEven` for every shape. It takes one child at a time, so that the child's tables stay in the cache. -/
def allWinsEven : Array Rows :=
  sheet.children.all.foldr (sheet.addChildWins · 0) (.replicate sheet.shapes.size .none)

def winsAbove (sheet : @& Sheet H k) (i : @& Nat) : Rows :=
  .union sheet.shapes.core.gaps fun j =>
    if sheet.shapes.has i j then .none else sheet.cells.get (sheet.shapes.above i j)

def winsAnyBelow (sheet : @& Sheet H k) (i : @& Nat) : Rows := .union sheet.stepsDown (sheet.winsBelow i ·.2)

/-- The rows in which the cell of a shape is not closed. The generators include 0. -/
def unclosedRows (sheet : @& Sheet H k) (generators : @& List Nat) : Rows :=
  .union generators fun a => .union generators fun b => sheet.withGap.get (a + b)

/-- The value of a cell that is not closed, by a gap of the form `x + a + b` for generators `a` and `b`. -/
def closureIsP (sheet : @& Sheet H k) (generators : @& List Nat) (i b : @& Nat) : Bool :=
  let x := 2 * (256 * k + b) + 1
  (generators.findSome? fun a => generators.findSome? fun c => sheet.children.get? (x + (a + c))).any
    fun child => child.2.page.cells.bit (child.2.targets.get i) b

/-- The conditions on the cells of one shape, where `even` is its `winsEven`. A cell that is not closed has the value of an even target, so
it is N unless one of those is P. -/
def shapeHolds (sheet : @& Sheet H k) (i : @& Nat) (even : @& Rows) : Bool :=
  let cells := sheet.cells.get i
  let noWin := (even.or ((sheet.winsAbove i).or (sheet.winsAnyBelow i))).not
  let generators := 0 :: sheet.shapes.generators i
  let rowZero := if k = 0 then Rows.onlyFirst else .none
  let unclosed := sheet.unclosedRows generators
  let doubtful := (unclosed.and even).and rowZero.not
  rowsOf sheet.reaches i = cells.or (sheet.winsBelow i sheet.longestStep) &&
  cells.or doubtful = (noWin.and (unclosed.or rowZero).not).or doubtful &&
  allBetween 0 (sheet.shapes.core.f / 2 + 1 - 256 * k) fun b =>
    256 ≤ b || !doubtful.get b || cells.get b == sheet.closureIsP generators i b

def allShapesHold : Bool :=
  let even := sheet.allWinsEven
  allBetween 0 sheet.shapes.size fun i => sheet.shapeHolds i (rowsOf even i)

variable {sheet} {i b : Nat}

private theorem addChildWins_get (child : (gap : Nat) × LinkedChild sheet.shapes k gap) (first i : Nat)
    (wins : Array Rows) :
    (sheet.addChildWins child first wins)[i]? =
      wins[i]?.map fun rows => if first ≤ i then rows.or (sheet.childRows i child) else rows := by
  fun_induction addChildWins <;> grind

private theorem allWinsEven_get (listed : i < sheet.shapes.size) :
    (rowsOf sheet.allWinsEven i).get b = (sheet.winsEven i).get b := by
  suffices ∃ rows, sheet.allWinsEven[i]? = some rows ∧
      (rows.get b ↔ ∃ child ∈ sheet.children.all, (sheet.childRows i child).get b) by
    obtain ⟨rows, found, same⟩ := this
    rw [Bool.eq_iff_iff, winsEven, Rows.get_union, ← same]
    simp [rowsOf, found]
  unfold allWinsEven
  induction sheet.children.all with
  | nil => simp [listed]
  | cons child others ih =>
    obtain ⟨rows, found, same⟩ := ih
    simp [addChildWins_get, found, same, or_comm]

private theorem childRows_iff (low : b < 256) (child : (gap : Nat) × LinkedChild sheet.shapes k gap) :
    (sheet.childRows i child).get b ↔
      Lost (cell (after H child.1) (sumset (sheet.shapes.set i) (after H child.1)) (256 * k + b)) :=
  child.2.page.exact (child.2.targets.child_numbers i) b low

private def ReachesRight (sheet : Sheet H k) (b : Nat) : Prop :=
  ∀ {i I}, sheet.shapes.Numbers i I → ((rowsOf sheet.reaches i).get b ↔ ReachesP H sheet.lead.m I (256 * k + b))

private theorem winsBelow_iff (low : b < 256) (earlier : ∀ c < b, ReachesRight sheet c) {j : Nat}
    (targets : Targets sheet.shapes sheet.shapes j) (range : 1 ≤ j ∧ j ≤ sheet.lead.m) :
    (sheet.winsBelow i targets).get b ↔
      j ≤ 256 * k + b ∧ ReachesP H sheet.lead.m (join H j (sheet.shapes.set i)) (256 * k + b - j) := by
  have := sheet.lead.fits
  have target : sheet.shapes.Numbers _ (join H j (sheet.shapes.set i)) := targets.get_numbers i
  rw [winsBelow, Rows.get_later _ _ (by omega) (by omega) low]
  split
  · rw [earlier _ (by omega) target, and_iff_right (by omega), Nat.add_sub_assoc ‹_›]
  · rw [sheet.lead.exact target _ (by omega), show 0 < k ↔ j ≤ 256 * k + b by omega]
    exact and_congr_right fun _ => iff_of_eq (congrArg _ (by omega))

private theorem unclosedRows_iff (low : b < 256) (generators : List Nat) :
    (sheet.unclosedRows generators).get b ↔
      ∃ a ∈ generators, ∃ c ∈ generators, ¬ H (2 * (256 * k + b) + 1 + (a + c)) := by
  simp only [unclosedRows, Rows.get_union, Memo.get_eq, rowsWithGap_iff _ _ _ low]

private theorem isClosed_of_generators {r : Nat} {generators : List Nat} (monoid : IsMonoid H)
    (sums : ∀ a ∈ 0 :: generators, ∀ c ∈ 0 :: generators, H (2 * r + 1 + (a + c))) :
    IsClosed H (generated H generators) r := by
  rintro _ _ ⟨a, hasA, h, first, rfl⟩ ⟨c, hasC, l, second, rfl⟩
  rw [show 2 * r + 1 + (a + h) + (c + l) = 2 * r + 1 + (a + c) + (h + l) by omega]
  exact monoid.add (sums a hasA c hasC) (monoid.add first second)

private theorem closure_of_generators {a c g : Nat} (hasA : a ∈ 0 :: sheet.shapes.generators i)
    (hasC : c ∈ 0 :: sheet.shapes.generators i) {r : Nat} (sum : g = 2 * r + 1 + (a + c)) :
    Lost (cell H (sheet.shapes.set i) r) ↔ Lost (cell (after H g) (sumset (sheet.shapes.set i) (after H g)) r) :=
  closure ⟨a, hasA, 0, sheet.shapes.monoid.zero, rfl⟩ ⟨c, hasC, 0, sheet.shapes.monoid.zero, rfl⟩ (by omega)

private theorem closureIsP_iff (low : b < 256)
    (unclosed : (sheet.unclosedRows (0 :: sheet.shapes.generators i)).get b) :
    sheet.closureIsP (0 :: sheet.shapes.generators i) i b ↔ Lost (cell H (sheet.shapes.set i) (256 * k + b)) := by
  simp only [closureIsP]
  generalize found : List.findSome? _ _ = result
  cases result with
  | none =>
    obtain ⟨a, hasA, c, hasC, gap⟩ := (unclosedRows_iff low _).1 unclosed
    simp only [List.findSome?_eq_none_iff] at found
    exact (gap (Children.of_get?_none (found a hasA c hasC))).elim
  | some child =>
    obtain ⟨a, hasA, inner⟩ := List.exists_of_findSome?_eq_some found
    obtain ⟨c, hasC, found⟩ := List.exists_of_findSome?_eq_some inner
    rw [Option.any_some, RowsTable.bit_eq _ _ low, ← childRows, childRows_iff low,
      closure_of_generators hasA hasC (Children.of_get?_some found)]

private theorem cell_right (holds : sheet.allShapesHold) (listed : i < sheet.shapes.size) (low : b < 256)
    (earlier : ∀ c < b, ReachesRight sheet c)
    (larger : ∀ j, ¬ sheet.shapes.set i j → ((sheet.cells.get (sheet.shapes.above i j)).get b ↔
      Lost (cell H (join (sheet.shapes.set i) j H) (256 * k + b)))) :
    (sheet.cells.get i).get b ↔ Lost (cell H (sheet.shapes.set i) (256 * k + b)) := by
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
    have steps j : (∃ step ∈ sheet.stepsDown, step.1 = j) ↔ 1 ≤ j ∧ j ≤ sheet.lead.m := by
      rw [← List.mem_map, sheet.stepsDown_eq]; grind
    refine (Rows.get_union ..).trans ⟨fun ⟨step, member, wins⟩ => ?_, fun ⟨j, range, wins⟩ => ?_⟩
    · have range := (steps _).1 ⟨step, member, rfl⟩
      exact ⟨_, range, (winsBelow_iff low earlier step.2 range).1 wins⟩
    · obtain ⟨step, member, rfl⟩ := (steps j).2 range
      exact ⟨step, member, (winsBelow_iff low earlier step.2 range).2 wins⟩
  replace holds := allBetween_iff.1 holds i (Nat.zero_le i) listed
  simp only [shapeHolds, Bool.and_eq_true, decide_eq_true_eq, allBetween_iff] at holds
  have wordwise := congrArg (·.get b) holds.1.2
  have oneByOne := holds.2 b (Nat.zero_le b)
  have rowZero : (if k = 0 then Rows.onlyFirst else .none).get b = decide (256 * k + b = 0) := by
    split <;> simp [Rows.get_onlyFirst low, *]; omega
  simp only [Rows.get_or, Rows.get_and, Rows.get_not, rowZero, allWinsEven_get listed] at wordwise oneByOne
  clear holds earlier larger rowZero
  by_cases zero : 256 * k + b = 0
  · exact iff_of_false (by simpa [zero] using wordwise) (zero ▸ not_lost_row_zero (sheet.shapes.isShape i))
  simp only [zero, decide_false, Bool.not_false, Bool.and_true, Bool.or_false] at wordwise oneByOne
  by_cases unclosed : (sheet.unclosedRows (0 :: sheet.shapes.generators i)).get b
  · obtain ⟨a, hasA, c, hasC, gap⟩ := (unclosedRows_iff low _).1 unclosed
    by_cases evenWins : (sheet.winsEven i).get b
    · have early := mt (sheet.shapes.core.isCore.beyond _) gap
      rw [← closureIsP_iff low unclosed, ← Bool.eq_iff_iff]
      simpa [unclosed, evenWins, Nat.not_le.2 low] using oneByOne (by omega)
    · exact iff_of_false (by simpa [unclosed, evenWins] using wordwise) fun lost =>
        evenWins (even.2 ⟨_, gap, (closure_of_generators hasA hasC rfl).1 lost⟩)
  · have closed : IsClosed H (sheet.shapes.set i) (256 * k + b) :=
      isClosed_of_generators monoid fun a hasA c hasC => Classical.byContradiction fun gap =>
        unclosed ((unclosedRows_iff low _).2 ⟨a, hasA, c, hasC, gap⟩)
    rw [lost_iff_moves monoid (sheet.shapes.isShape i) closed (by omega), ← even, ← above, ← below]
    simp only [unclosed, Bool.false_and, Bool.or_false, Bool.not_false, Bool.and_true] at wordwise
    simp [wordwise]

/-- If every shape meets its conditions, the page is right, by induction on the row and then the shape. -/
theorem right (holds : sheet.allShapesHold) (b : Nat) (low : b < 256) :
    ∀ {i I}, sheet.shapes.Numbers i I →
      ((sheet.cells.get i).get b ↔ Lost (cell H I (256 * k + b))) ∧
      ((rowsOf sheet.reaches i).get b ↔ ReachesP H sheet.lead.m I (256 * k + b)) := by
  induction b using Nat.strongRecOn with
  | _ b ih =>
  have earlier : ∀ c < b, ReachesRight sheet c := fun c before _ _ number => (ih c before (by omega) number).2
  rintro i _ ⟨listed, rfl⟩
  have cells := sheet.shapes.core.isCore.shape_induction
    (motive := fun I => ∀ i, sheet.shapes.Numbers i I → ((sheet.cells.get i).get b ↔ Lost (cell H I (256 * k + b))))
    (fun _ _ larger i ⟨listed, same⟩ => by
      subst same
      exact cell_right holds listed low earlier fun j gap =>
        larger j gap _ (sheet.shapes.above_numbers listed j))
    (sheet.shapes.isShape i) i ⟨listed, rfl⟩
  have conditions := allBetween_iff.1 holds i (Nat.zero_le i) listed
  simp only [shapeHolds, Bool.and_eq_true, decide_eq_true_eq] at conditions
  refine ⟨cells, ?_⟩
  rw [conditions.1.1, Rows.get_or, Bool.or_eq_true, cells,
    winsBelow_iff low earlier _ ⟨sheet.lead.fits.2.1, Nat.le_refl _⟩,
    reachesP_iff sheet.shapes.monoid sheet.lead.fits.1 (sheet.shapes.isShape i)]

end Sheet

/-- Works out `ReachesP` from the cells. A move down by `m` leads to a later shape, or from the pure
shape to itself, where it must be followed again and again. -/
private def guessReaches {k : Nat} {shapes : Shapes H} (lead : Lead shapes k) (targets : Targets shapes shapes lead.m)
    (cells : Array Rows) : Array Rows := Id.run do
  let mut reaches := cells
  for fromEnd in [:shapes.size] do
    let i := shapes.size - 1 - fromEnd
    let target := targets.get i
    for _ in [:if target = i then 256 / lead.m + 1 else 1] do
      let below := (rowsOf reaches target).later (rowsOf lead.reaches target) lead.m
      reaches := reaches.setIfInBounds i ((rowsOf cells i).or below)
  return reaches

/-- Checks page `k`, given that page of each child. -/
def checkPage {k : Nat} (shapes : Shapes H) (lead : Lead shapes k) (cells : Array Rows)
    (childPage : (g : Nat) → Check ((child : Shapes (after H g)) × Page child k)) :
    Check (Page shapes k × Lead shapes (k + 1)) := do
  let indexed := shapes.indexed
  let parents := Parents.build indexed
  let children ← Children.build (Data := LinkedChild indexed k) shapes.core fun g => do
    let ⟨child, page⟩ ← childPage g
    let targets := Targets.build parents child.indexed (subset_after H g) 0
    return ⟨child, page, targets.table, targets.numbers⟩
  let lead : Lead indexed k := ⟨lead.m, lead.fits, lead.reaches, lead.exact⟩
  let down := Targets.build parents indexed fun _ => id
  let longestStep := down lead.m
  let reaches := guessReaches lead longestStep cells
  let cells := RowsTable.pack cells
  let sheet : Sheet H k :=
    { shapes := indexed, children, lead, cells, reaches, longestStep
      withGap := .build (2 * shapes.core.f + 1) _
      stepsDown := (List.range' 1 lead.m).map fun j => ⟨j, down j⟩
      stepsDown_eq := by simp [Function.comp_def] }
  let ⟨holds⟩ ← require sheet.allShapesHold s!"a false cell in the rows {256 * k} to {256 * k + 255}"
  have right := Sheet.right holds
  return (⟨cells, fun number b low => (right b low number).1⟩,
    ⟨lead.m, lead.fits, reaches, fun number b low => by simpa using (right b low number).2⟩)

end Sylver.Gcd2
