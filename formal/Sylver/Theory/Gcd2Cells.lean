import Sylver.Theory.Shapes

/-! # The cells of the gcd-2 tablebase, with their moves and their closure -/

namespace Sylver.Gcd2

/-- The set `2H ∪ (x + 2I)`, where `x = 2r + 1`. -/
def cell (H I : NatSet) (r : Nat) : NatSet := fun n => scale 2 H n ∨ side 2 (2 * r + 1) I n

/-- `x + I + I ⊆ H`, so that the cell's set is itself a position. -/
def IsClosed (H I : NatSet) (r : Nat) : Prop := ∀ i j, I i → I j → H (2 * r + 1 + i + j)

variable {H I : NatSet} {f r : Nat}

theorem isClosed_of_late (core : IsCore H f) (late : f < 2 * r + 1) : IsClosed H I r :=
  fun _ _ _ _ => core.beyond _ (by omega)

theorem IsClosed.isMonoid (closed : IsClosed H I r) (monoid : IsMonoid H) (shape : IsShape H I) :
    IsMonoid (cell H I r) where
  zero := .inl (monoid.scale 2).zero
  add := by
    rintro a b (first | first) (second | second)
    · exact .inl ((monoid.scale 2).add first second)
    · exact .inr (Nat.add_comm b a ▸ side_add_scale shape second first)
    · exact .inr (side_add_scale shape first second)
    · obtain ⟨i, hasI, rfl⟩ := first
      obtain ⟨j, hasJ, rfl⟩ := second
      exact .inl ⟨_, closed i j hasI hasJ, by omega⟩

/-- Every finite position is a closed cell. More generally, so is any monoid with an odd member. -/
theorem exists_cell {T : NatSet} (monoid : IsMonoid T) (odd : ∃ r, T (2 * r + 1)) :
    let H n := T (2 * n)
    ∃ I r, IsShape H I ∧ IsClosed H I r ∧ T = cell H I r := by
  obtain ⟨r, member, least⟩ := exists_least odd
  refine ⟨fun i => T (2 * r + 1 + 2 * i), r, ⟨member, ?_⟩, ?_, ?_⟩
  · intro i h first second; have := monoid.add first second; grind
  · intro i j first second
    show T _
    rw [show 2 * (2 * r + 1 + i + j) = 2 * r + 1 + 2 * i + (2 * r + 1 + 2 * j) by omega]
    exact monoid.add first second
  · refine set_ext fun n => ⟨fun has => ?_, by rintro (⟨_, _, rfl⟩ | ⟨_, _, rfl⟩) <;> assumption⟩
    obtain ⟨k, rfl | rfl⟩ : ∃ k, n = 2 * k ∨ n = 2 * k + 1 := ⟨n / 2, by omega⟩
    · exact .inl ⟨k, has, rfl⟩
    · obtain ⟨i, rfl⟩ := Nat.exists_eq_add_of_le (least k has)
      exact .inr ⟨i, by grind, by omega⟩

/-! ## The table of moves -/

private theorem evens_within (n : Nat) : scale 2 H ⊆ after (cell H I r) n :=
  fun k member => subset_after (cell H I r) n k (.inl member)

private theorem odds_within (n : Nat) : side 2 (2 * r + 1) I ⊆ after (cell H I r) n :=
  fun k member => subset_after (cell H I r) n k (.inr member)

theorem leads_even (g : Nat) :
    Leads (cell H I r) (2 * g) (cell (after H g) (sumset I (after H g)) r) where
  keeps n member := member.imp (scale_subset_child g n) (side_subset_child g n)
  gains := .inl ⟨g, after_self .., rfl⟩
  within n member :=
    have evens := scale_child_subset (after_isMonoid ..) (evens_within (2 * g)) (after_self ..)
    member.elim (evens n) (side_child_subset (after_isMonoid ..) evens (odds_within _) n)

/-- An odd move `y` adds the side `y + 2H`. -/
private theorem leads_odd (monoid : IsMonoid H) {y t : Nat} {K : NatSet}
    (joined : ∀ n, side 2 (2 * t + 1) K n ↔ side 2 (2 * r + 1) I n ∨ side 2 y H n) :
    Leads (cell H I r) y (cell H K t) where
  keeps n member := member.imp id fun odd => (joined n).2 (.inl odd)
  gains := .inr ((joined y).2 (.inr (side_self monoid.isShape)))
  within n member := member.elim (evens_within y n) fun odd => ((joined n).1 odd).elim
    (odds_within y n) (side_pure_subset (after_isMonoid ..) (evens_within y) (after_self ..) n)

theorem leads_above (monoid : IsMonoid H) (j : Nat) :
    Leads (cell H I r) (2 * r + 1 + 2 * j) (cell H (join I j H) r) := leads_odd monoid (side_above j)

theorem leads_below (monoid : IsMonoid H) {j : Nat} (low : j ≤ r) :
    Leads (cell H I r) (2 * (r - j) + 1) (cell H (join H j I) (r - j)) :=
  leads_odd monoid (side_below (by omega))

def EvenMoveWins (H I : NatSet) (r : Nat) : Prop :=
  ∃ g, ¬ H g ∧ Lost (cell (after H g) (sumset I (after H g)) r)

def MoveAboveWins (H I : NatSet) (r : Nat) : Prop := ∃ j, ¬ I j ∧ Lost (cell H (join I j H) r)

def MoveBelowWins (H I : NatSet) (r : Nat) : Prop :=
  ∃ j, 1 ≤ j ∧ j ≤ r ∧ Lost (cell H (join H j I) (r - j))

theorem not_lost_row_zero (shape : IsShape H I) : ¬ Lost (cell H I 0) :=
  fun lost => lost.1 (.inr (side_self shape))

/-- The table of moves: a closed cell is P exactly when none of its three kinds of target is. -/
theorem lost_iff_moves (monoid : IsMonoid H) (shape : IsShape H I) (closed : IsClosed H I r)
    (positive : 0 < r) :
    Lost (cell H I r) ↔ ¬ (EvenMoveWins H I r ∨ MoveAboveWins H I r ∨ MoveBelowWins H I r) := by
  rw [(closed.isMonoid monoid shape).lost_iff]
  constructor
  · rintro ⟨_, all⟩ (⟨g, gap, wins⟩ | ⟨j, gap, wins⟩ | ⟨j, _, low, wins⟩)
    · exact all _ (by grind [cell, scale, side]) ((leads_even g).lost_iff.2 wins)
    · exact all _ (by grind [cell, scale, side]) ((leads_above monoid j).lost_iff.2 wins)
    · exact all _ (by grind [cell, scale, side]) ((leads_below monoid low).lost_iff.2 wins)
  · refine fun none => ⟨by grind [cell, scale, side], fun n legal wins => none ?_⟩
    obtain ⟨j, rfl | rfl | ⟨_, low, rfl⟩⟩ :
        ∃ j, n = 2 * j ∨ n = 2 * r + 1 + 2 * j ∨ (1 ≤ j ∧ j ≤ r ∧ n = 2 * (r - j) + 1) :=
      ⟨if n % 2 = 0 then n / 2 else if r ≤ n / 2 then n / 2 - r else r - n / 2, by grind⟩
    · exact .inl ⟨j, fun has => legal (.inl ⟨j, has, rfl⟩), (leads_even j).lost_iff.1 wins⟩
    · exact .inr (.inl ⟨j, fun has => legal (.inr ⟨j, has, rfl⟩), (leads_above monoid j).lost_iff.1 wins⟩)
    · exact .inr (.inr ⟨j, ‹_›, low, (leads_below monoid low).lost_iff.1 wins⟩)

/-- Closure: a cell has the value of its even target for any `g` in `x + I + I`. -/
theorem closure {i j g : Nat} (first : I i) (second : I j) (sum : g = 2 * r + 1 + i + j) :
    Lost (cell H I r) ↔ Lost (cell (after H g) (sumset I (after H g)) r) := by
  refine (leads_even g).closure ?_
  rw [show 2 * g = 2 * r + 1 + 2 * i + (2 * r + 1 + 2 * j) by omega]
  exact .add (.inr ⟨i, first, rfl⟩) (.of (.inr ⟨j, second, rfl⟩))

/-- The order: given the children, the conditions on the cells of a block have only one solution. -/
theorem only_one_solution (core : IsCore H f) (isP : NatSet → Nat → Prop)
    (rowZero : ∀ I, IsShape H I → ¬ isP I 0)
    (unclosed : ∀ I r, IsShape H I → 0 < r → ¬ IsClosed H I r → ∃ i j g, I i ∧ I j ∧
      g = 2 * r + 1 + i + j ∧ (isP I r ↔ Lost (cell (after H g) (sumset I (after H g)) r)))
    (closed : ∀ I r, IsShape H I → 0 < r → IsClosed H I r → (isP I r ↔ ¬ (EvenMoveWins H I r ∨
      (∃ j, ¬ I j ∧ isP (join I j H) r) ∨ ∃ j, 1 ≤ j ∧ j ≤ r ∧ isP (join H j I) (r - j))))
    (shape : IsShape H I) : isP I r ↔ Lost (cell H I r) := by
  induction r using Nat.strongRecOn generalizing I with
  | _ r earlier =>
  refine core.shape_induction (motive := fun I => isP I r ↔ Lost (cell H I r)) ?_ shape
  intro I shape larger
  obtain rfl | positive := r.eq_zero_or_pos
  · simp [rowZero I shape, not_lost_row_zero shape]
  by_cases isClosed : IsClosed H I r
  · have below := fun j (_ : 1 ≤ j) => earlier (r - j) (by omega) (core.isShape.join j shape)
    rw [closed I r shape positive isClosed, lost_iff_moves core.toIsMonoid shape isClosed positive]
    exact not_congr <| or_congr_right <| or_congr (exists_congr fun j => and_congr_right (larger j))
      (exists_congr fun j => and_congr_right fun one => and_congr_right fun _ => below j one)
  · obtain ⟨i, j, g, first, second, sum, same⟩ := unclosed I r shape positive isClosed
    rw [same, ← closure first second sum]

/-! ## The outcome of 2H -/

/-- An odd move in `2H` leads to a pure cell. -/
theorem leads_pure (monoid : IsMonoid H) (r : Nat) : Leads (scale 2 H) (2 * r + 1) (cell H H r) where
  keeps _ := .inl
  gains := .inr (side_self monoid.isShape)
  within n member := member.elim (subset_after _ _ n)
    (side_pure_subset (after_isMonoid ..) (subset_after _ _) (after_self ..) n)

theorem coprime_iff_odd {n : Nat} : Nat.gcd n 2 = 1 ↔ n % 2 = 1 := by
  rw [Nat.gcd_comm, Nat.gcd_rec]
  obtain same | same := Nat.mod_two_eq_zero_or_one n <;> simp [same]

/-- `2H` is P exactly when no even move wins and no pure cell is P. -/
theorem lost_even_iff (monoid : IsMonoid H) :
    Lost (scale 2 H) ↔ (∀ g, ¬ H g → ¬ Lost (scale 2 (after H g))) ∧ ∀ r, ¬ Lost (cell H H r) := by
  simp only [lost_scale_iff monoid isPrime_two, after_scale, coprime_iff_odd,
    ← (leads_pure monoid _).lost_iff]
  refine and_congr_right fun _ => ⟨fun all r => all _ (by omega), fun all z odd => ?_⟩
  exact (show 2 * (z / 2) + 1 = z by omega) ▸ all (z / 2)

end Sylver.Gcd2
