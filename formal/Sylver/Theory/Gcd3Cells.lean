import Sylver.Theory.Shapes

/-! # The cells of the gcd-3 tablebase, with their moves and their closure -/

namespace Sylver.Gcd3

/-- The set `3H ∪ (x + 3I) ∪ (y + 3J)`. -/
def cell (H : NatSet) (x : Nat) (I : NatSet) (y : Nat) (J : NatSet) : NatSet :=
  fun n => scale 3 H n ∨ side 3 x I n ∨ side 3 y J n

/-- One of `x` and `y` is 1 modulo 3, and the other is 2. -/
def Opposite (x y : Nat) : Prop := x % 3 + y % 3 = 3

/-- Each sum of a member of `A` and a member of `B` lies in `C`. -/
def SumsWithin (A B C : NatSet) : Prop := ∀ a b, A a → B b → C (a + b)

/-- The cell's set is closed under addition. -/
structure IsClosed (H : NatSet) (x : Nat) (I : NatSet) (y : Nat) (J : NatSet) : Prop where
  first : SumsWithin (side 3 x I) (side 3 x I) (side 3 y J)
  second : SumsWithin (side 3 y J) (side 3 y J) (side 3 x I)
  mixed : SumsWithin (side 3 x I) (side 3 y J) (scale 3 H)

variable {H I J : NatSet} {f x y : Nat}

theorem cell_comm : cell H x I y J = cell H y J x I := set_ext fun n => by grind [cell]

theorem cell_stable (monoid : IsMonoid H) (first : IsShape H I) (second : IsShape H J) {m : Nat}
    (member : H m) : Stable (3 * m) (cell H x I y J) := fun _ =>
  have step : scale 3 H (3 * m) := ⟨m, member, rfl⟩
  Or.imp ((monoid.scale 3).add · step) (Or.imp (side_add_scale first · step) (side_add_scale second · step))

theorem IsClosed.isMonoid (closed : IsClosed H x I y J) (monoid : IsMonoid H) (first : IsShape H I)
    (second : IsShape H J) : IsMonoid (cell H x I y J) where
  zero := .inl (monoid.scale 3).zero
  add := by
    rintro a b (ha | ha | ha) (hb | hb | hb)
    · exact .inl ((monoid.scale 3).add ha hb)
    · exact .inr (.inl (Nat.add_comm b a ▸ side_add_scale first hb ha))
    · exact .inr (.inr (Nat.add_comm b a ▸ side_add_scale second hb ha))
    · exact .inr (.inl (side_add_scale first ha hb))
    · exact .inr (.inr (closed.first a b ha hb))
    · exact .inl (closed.mixed a b ha hb)
    · exact .inr (.inr (side_add_scale second ha hb))
    · exact .inl (Nat.add_comm b a ▸ closed.mixed b a hb ha)
    · exact .inr (.inl (closed.second a b ha hb))

/-- Every finite position is a cell. More generally, so is any monoid with a member coprime to 3. -/
theorem exists_cell {T : NatSet} (monoid : IsMonoid T) {z : Nat} (member : T z) (coprime : z % 3 ≠ 0) :
    let H n := T (3 * n)
    ∃ x I y J, IsShape H I ∧ IsShape H J ∧ Opposite x y ∧ T = cell H x I y J := by
  obtain ⟨x, ⟨hasX, classX⟩, leastX⟩ := exists_least (p := fun n => T n ∧ n % 3 = z % 3) ⟨z, member, rfl⟩
  obtain ⟨y, ⟨hasY, classY⟩, leastY⟩ := exists_least (p := fun n => T n ∧ n % 3 = (z + z) % 3)
    ⟨z + z, monoid.add member member, rfl⟩
  have shape : ∀ x, T x → IsShape (fun h => T (3 * h)) fun i => T (x + 3 * i) := fun x has =>
    ⟨has, fun first second => by have := monoid.add first second; grind⟩
  refine ⟨x, _, y, _, shape x hasX, shape y hasY, by unfold Opposite; omega,
    set_ext fun n => ⟨fun has => ?_, by rintro (⟨_, _, rfl⟩ | ⟨_, _, rfl⟩ | ⟨_, _, rfl⟩) <;> assumption⟩⟩
  have := fun same => leastX n ⟨has, same⟩
  have := fun same => leastY n ⟨has, same⟩
  obtain ⟨k, rfl | rfl | rfl⟩ : ∃ k, n = 3 * k ∨ n = x + 3 * k ∨ n = y + 3 * k := by
    obtain _ | _ | _ : n % 3 = 0 ∨ n % 3 = z % 3 ∨ n % 3 = (z + z) % 3 := by grind
    · exact ⟨n / 3, by omega⟩
    · exact ⟨(n - x) / 3, by omega⟩
    · exact ⟨(n - y) / 3, by omega⟩
  · exact .inl ⟨k, has, rfl⟩
  · exact .inr (.inl ⟨k, has, rfl⟩)
  · exact .inr (.inr ⟨k, has, rfl⟩)

/-! ## Moves -/

/-- The target of the move `3g`. -/
def childCell (H : NatSet) (g x : Nat) (I : NatSet) (y : Nat) (J : NatSet) : NatSet :=
  cell (after H g) x (sumset I (after H g)) y (sumset J (after H g))

theorem leads_child (g : Nat) : Leads (cell H x I y J) (3 * g) (childCell H g x I y J) where
  keeps n := Or.imp (scale_subset_child g n) (Or.imp (side_subset_child g n) (side_subset_child g n))
  gains := .inl ⟨g, after_self .., rfl⟩
  within n member := by
    have old := subset_after (cell H x I y J) (3 * g)
    have monoid := after_isMonoid (cell H x I y J) (3 * g)
    have multiples := scale_child_subset monoid (fun k has => old k (.inl has)) (after_self ..)
    obtain has | has | has := member
    · exact multiples n has
    · exact side_child_subset monoid multiples (fun k has => old k (.inr (.inl has))) n has
    · exact side_child_subset monoid multiples (fun k has => old k (.inr (.inr has))) n has

/-- A move `u` in the class of `x` adds `u + 3H` to that side. -/
private theorem leads_side (monoid : IsMonoid H) {u v : Nat} {K : NatSet}
    (joined : ∀ n, side 3 v K n ↔ side 3 x I n ∨ side 3 u H n) :
    Leads (cell H x I y J) u (cell H v K y J) where
  keeps n := Or.imp id (Or.imp (fun has => (joined n).2 (.inl has)) id)
  gains := .inr (.inl ((joined u).2 (.inr (side_self monoid.isShape))))
  within n member := by
    have old := subset_after (cell H x I y J) u
    have new := side_pure_subset (after_isMonoid ..) (fun k has => old k (.inl has)) (after_self ..) n
    have := old n
    rw [cell, joined] at member
    rw [cell] at this
    grind

theorem leads_above (monoid : IsMonoid H) (j : Nat) :
    Leads (cell H x I y J) (x + 3 * j) (cell H x (join I j H) y J) := leads_side monoid (side_above j)

theorem leads_below (monoid : IsMonoid H) {u j : Nat} (below : x = u + 3 * j) :
    Leads (cell H x I y J) u (cell H u (join H j I) y J) := leads_side monoid (side_below below)

theorem above_is_gap (opposite : Opposite x y) {j : Nat} (gap : ¬ I j) : ¬ cell H x I y J (x + 3 * j) := by
  grind [cell, scale, side, Opposite]

theorem below_is_gap (opposite : Opposite x y) {u j : Nat} (below : x = u + 3 * j) (moves : 1 ≤ j) :
    ¬ cell H x I y J u := by
  grind [cell, scale, side, Opposite]

def ChildMoveWins (H : NatSet) (x : Nat) (I : NatSet) (y : Nat) (J : NatSet) : Prop :=
  ∃ g, ¬ H g ∧ Lost (childCell H g x I y J)

/-- A move in the class of `x` leads to a cell that counts as P by `isP`. -/
def SideMoveWins (isP : Nat → NatSet → Prop) (H : NatSet) (x : Nat) (I : NatSet) : Prop :=
  (∃ j, ¬ I j ∧ isP x (join I j H)) ∨ ∃ j, 1 ≤ j ∧ 3 * j < x ∧ isP (x - 3 * j) (join H j I)

private theorem sideMoveWins_iff (monoid : IsMonoid H) (opposite : Opposite x y) :
    SideMoveWins (fun u K => Lost (cell H u K y J)) H x I ↔
      ∃ u, u % 3 = x % 3 ∧ ¬ cell H x I y J u ∧ Lost (after (cell H x I y J) u) := by
  constructor
  · rintro (⟨j, gap, wins⟩ | ⟨j, moves, low, wins⟩)
    · exact ⟨_, by omega, above_is_gap opposite gap, (leads_above monoid j).lost_iff.2 wins⟩
    · have below : x = x - 3 * j + 3 * j := by omega
      exact ⟨_, by omega, below_is_gap opposite below moves, (leads_below monoid below).lost_iff.2 wins⟩
  · rintro ⟨u, same, legal, wins⟩
    by_cases order : x ≤ u
    · obtain ⟨j, rfl⟩ : ∃ j, u = x + 3 * j := ⟨(u - x) / 3, by omega⟩
      exact .inl ⟨j, fun has => legal (.inr (.inl ⟨j, has, rfl⟩)), (leads_above monoid j).lost_iff.1 wins⟩
    · obtain ⟨j, below⟩ : ∃ j, x = u + 3 * j := ⟨(x - u) / 3, by omega⟩
      refine .inr ⟨j, by omega, by unfold Opposite at opposite; omega, ?_⟩
      exact (show u = x - 3 * j by omega) ▸ (leads_below monoid below).lost_iff.1 wins

theorem Opposite.symm (opposite : Opposite x y) : Opposite y x := by unfold Opposite at *; omega

/-- A closed cell is P exactly when no target is. -/
theorem lost_iff_moves (monoid : IsMonoid H) (first : IsShape H I) (second : IsShape H J)
    (opposite : Opposite x y) (closed : IsClosed H x I y J) (position : x ≠ 1 ∧ y ≠ 1) :
    Lost (cell H x I y J) ↔ ¬ (ChildMoveWins H x I y J ∨
      SideMoveWins (fun u K => Lost (cell H u K y J)) H x I ∨
      SideMoveWins (fun u K => Lost (cell H u K x I)) H y J) := by
  rw [(closed.isMonoid monoid first second).lost_iff, sideMoveWins_iff monoid opposite,
    sideMoveWins_iff monoid opposite.symm, cell_comm (x := y)]
  unfold Opposite at opposite
  constructor
  · rintro ⟨_, all⟩ (⟨g, gap, wins⟩ | ⟨u, _, legal, wins⟩ | ⟨u, _, legal, wins⟩)
    · exact all _ (by clear all; grind [cell, scale, side]) ((leads_child g).lost_iff.2 wins)
    all_goals exact all u legal wins
  · refine fun none => ⟨by clear none; grind [cell, scale, side], fun n legal wins => none ?_⟩
    obtain multiple | same | same : 3 ∣ n ∨ n % 3 = x % 3 ∨ n % 3 = y % 3 := by omega
    · obtain ⟨g, rfl⟩ := multiple
      exact .inl ⟨g, fun has => legal (.inl ⟨g, has, rfl⟩), (leads_child g).lost_iff.1 wins⟩
    · exact .inr (.inl ⟨n, same, legal, wins⟩)
    · exact .inr (.inr ⟨n, same, legal, wins⟩)

/-! ## Closure -/

/-- A line ends at `2x`, since a cell beyond it has the value of one there. -/
theorem beyond_edge (monoid : IsMonoid H) (first : IsShape H I) {d : Nat} (beyond : y = 2 * x + 3 * d) :
    Lost (cell H x I y J) ↔ Lost (cell H x I (2 * x) (join H d J)) := by
  rw [cell_comm, cell_comm (x := x)]
  refine (leads_below monoid beyond).closure ?_
  rw [Nat.two_mul]
  exact .add (.inr (.inr (side_self first))) (.of (.inr (.inr (side_self first))))

/-- If any sum is missing from a side or from `3H`, then so is a sum `n` for which `n + 3m` is not. -/
theorem exists_last_missing_sum (core : IsCore H f) {m : Nat} (member : H m) (positive : 0 < m)
    {A K : NatSet} {z : Nat} (second : IsShape H J) (target : IsShape H K)
    (sameClass : ∀ a, A a → (a + y) % 3 = z % 3) (missing : ¬ SumsWithin A (side 3 y J) (side 3 z K)) :
    ∃ a b, A a ∧ side 3 y J b ∧ ¬ side 3 z K (a + b) ∧ side 3 z K (a + b + 3 * m) := by
  refine Classical.byContradiction fun none => missing fun a b hasA => ?_
  suffices ∀ steps b, z + 3 * f < b + steps → side 3 y J b → side 3 z K (a + b) from
    this (z + 3 * f + 1) b (by omega)
  intro steps
  induction steps with
  | zero =>
    rintro _ _ ⟨j, _, rfl⟩
    have := sameClass a hasA
    exact ⟨(a + y + 3 * j - z) / 3, target.of_core (core.beyond _ (by omega)), by omega⟩
  | succ steps ih =>
    intro b _ hasB
    have next := ih (b + 3 * m) (by omega) (side_add_scale second hasB ⟨m, member, rfl⟩)
    exact Classical.byContradiction fun gap => none ⟨a, b, hasA, hasB, gap, Nat.add_assoc .. ▸ next⟩

/-- The conditions on the cells of a block have only one solution, for each target has a larger set than
its cell. `isP` is any guess, as a property of the cells' sets, that is right in the children. -/
theorem only_one_solution (core : IsCore H f) (isP : NatSet → Prop)
    (children : ∀ g x I y J, ¬ H g → (isP (childCell H g x I y J) ↔ Lost (childCell H g x I y J)))
    (conditions : ∀ x I y J, IsShape H I → IsShape H J → Opposite x y →
      let S := cell H x I y J
      let IsTarget (T : NatSet) := (∃ g, ¬ H g ∧ T = childCell H g x I y J) ∨
        ∃ u K v L, IsShape H K ∧ IsShape H L ∧ Opposite u v ∧ T = cell H u K v L
      (S 1 ∧ ¬ isP S) ∨
      (∃ n T, ¬ S n ∧ Span S n ∧ Leads S n T ∧ IsTarget T ∧ (isP S ↔ isP T)) ∨
      (IsMonoid S ∧ ¬ S 1 ∧ ∃ target : Nat → NatSet,
        (∀ n, ¬ S n → Leads S n (target n) ∧ IsTarget (target n)) ∧
        (isP S ↔ ∀ n, ¬ S n → ¬ isP (target n))))
    (first : IsShape H I) (second : IsShape H J) (opposite : Opposite x y) :
    isP (cell H x I y J) ↔ Lost (cell H x I y J) := by
  refine stable_induction (m := 3 * (f + 1)) (by omega)
    (Index := {S // ∃ x I y J, IsShape H I ∧ IsShape H J ∧ Opposite x y ∧ S = cell H x I y J}) (·.1)
    (fun ⟨_, _, _, _, _, first, second, _, same⟩ =>
      same ▸ cell_stable core.toIsMonoid first second (core.beyond (f + 1) (by omega)))
    (motive := fun S => isP S ↔ Lost S) ?_ ⟨_, x, I, y, J, first, second, opposite, rfl⟩
  rintro ⟨_, x, I, y, J, first, second, opposite, rfl⟩ ih
  have right : ∀ T, Exceeds T (cell H x I y J) → ((∃ g, ¬ H g ∧ T = childCell H g x I y J) ∨
      ∃ u K v L, IsShape H K ∧ IsShape H L ∧ Opposite u v ∧ T = cell H u K v L) → (isP T ↔ Lost T) :=
    fun T exceeds => Or.rec (fun ⟨g, gap, same⟩ => same ▸ children g x I y J gap) (ih ⟨T, ·⟩ exceeds)
  obtain ⟨one, notP⟩ | ⟨n, T, gap, sum, leads, isTarget, same⟩ | ⟨monoid, position, target, targets, same⟩ :=
    conditions x I y J first second opposite
  · exact iff_of_false notP fun lost => lost.1 one
  · exact same.trans ((right T (leads.exceeds gap) isTarget).trans (leads.closure sum).symm)
  · refine same.trans ((forall_congr' fun n => forall_congr' fun gap => ?_).trans
      (monoid.lost_iff.trans (and_iff_right position)).symm)
    obtain ⟨leads, isTarget⟩ := targets n gap
    rw [right _ (leads.exceeds gap) isTarget, leads.lost_iff]

/-! ## Winning rows -/

/-- The move `x` in `3H` leads to the cell of `(x, H)` and `(2x, H)`. -/
theorem leads_pure (monoid : IsMonoid H) (x : Nat) : Leads (scale 3 H) x (cell H x H (2 * x) H) where
  keeps _ := .inl
  gains := .inr (.inl (side_self monoid.isShape))
  within n member := by
    have whole := after_isMonoid (scale 3 H) x
    obtain has | has | has := member
    · exact subset_after _ _ n has
    · exact side_pure_subset whole (subset_after _ _) (after_self ..) n has
    · exact side_pure_subset whole (subset_after _ _) (whole.mul (after_self ..) 2) n has

/-- The position `3H + x` holds `3x`, so it is also the pure cell of row `x` in the block of `H + ⟨x⟩`. -/
theorem pure_in_child (x : Nat) : after (scale 3 (after H x)) x = after (scale 3 H) x := by
  have whole := after_isMonoid (scale 3 H) x
  refine subset_antisymm (after_subset whole ?_ (after_self ..)) ?_
  · exact scale_child_subset whole (subset_after _ _) (whole.mul (after_self ..) 3)
  · exact after_subset (after_isMonoid ..) (fun n has => subset_after _ _ n (scale_subset_child x n has))
      (after_self ..)

theorem coprime_iff {n : Nat} : Nat.gcd n 3 = 1 ↔ n % 3 ≠ 0 := by
  rw [Nat.gcd_comm, Nat.gcd_rec]
  obtain same | same | same : n % 3 = 0 ∨ n % 3 = 1 ∨ n % 3 = 2 := by omega
  all_goals simp [same]

end Sylver.Gcd3
