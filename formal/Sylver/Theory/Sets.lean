import Sylver.Game

/-!
# Sets of naturals, and the monoids that they generate

The outcome of a position depends only on the set of its sums, so the theory speaks of sets.
-/

namespace Sylver

/-- A set of naturals. `S n` says that `n` is a member. -/
abbrev NatSet := Nat → Prop

instance : HasSubset NatSet := ⟨fun S T => ∀ n, S n → T n⟩

theorem subset_iff {S T : NatSet} : S ⊆ T ↔ ∀ n, S n → T n := Iff.rfl

theorem set_ext {S T : NatSet} (same : ∀ n, S n ↔ T n) : S = T :=
  funext fun n => propext (same n)

theorem subset_antisymm {S T : NatSet} (left : S ⊆ T) (right : T ⊆ S) : S = T :=
  set_ext fun n => ⟨left n, right n⟩

/-- `T` holds all of `S`, and more. -/
def Exceeds (T S : NatSet) : Prop := S ⊆ T ∧ ∃ n, T n ∧ ¬ S n

/-- The set holds 0 and is closed under addition. -/
structure IsMonoid (S : NatSet) : Prop where
  zero : S 0
  add : ∀ {a b}, S a → S b → S (a + b)

theorem IsMonoid.mul {S : NatSet} (monoid : IsMonoid S) {a : Nat} (member : S a) (k : Nat) :
    S (k * a) := by
  induction k with
  | zero => simpa using monoid.zero
  | succ k ih => rw [Nat.succ_mul]; exact monoid.add ih member

/-- The monoid that a set generates. -/
inductive Span (S : NatSet) : NatSet
  | zero : Span S 0
  | add {a n : Nat} : S a → Span S n → Span S (a + n)

theorem Span.of {S : NatSet} {a : Nat} (member : S a) : Span S a := Span.add member Span.zero

theorem span_isMonoid (S : NatSet) : IsMonoid (Span S) where
  zero := Span.zero
  add left right := by
    induction left with
    | zero => simpa
    | add member _ ih => rw [Nat.add_assoc]; exact Span.add member ih

theorem span_subset {S M : NatSet} (monoid : IsMonoid M) (within : S ⊆ M) : Span S ⊆ M := by
  intro n sum
  induction sum with
  | zero => exact monoid.zero
  | add member _ ih => exact monoid.add (within _ member) ih

theorem IsMonoid.span_eq {S : NatSet} (monoid : IsMonoid S) : Span S = S :=
  subset_antisymm (span_subset monoid fun _ => id) fun _ => Span.of

theorem span_congr {S T : NatSet} (left : S ⊆ Span T) (right : T ⊆ Span S) : Span S = Span T :=
  subset_antisymm (span_subset (span_isMonoid T) left) (span_subset (span_isMonoid S) right)

theorem isSum_eq_span (T : Position) : IsSum T = Span (· ∈ T) := by
  refine set_ext fun n => ⟨fun sum => ?_, fun sum => ?_⟩ <;> induction sum with
  | zero => constructor
  | add member _ ih => constructor <;> assumption

theorem isSum_isMonoid (T : Position) : IsMonoid (IsSum T) := isSum_eq_span T ▸ span_isMonoid _

theorem IsSum.of {T : Position} {a : Nat} (member : a ∈ T) : IsSum T a := IsSum.add member .zero

theorem isSum_subset {T : Position} {M : NatSet} (monoid : IsMonoid M) (within : ∀ a ∈ T, M a) :
    IsSum T ⊆ M := isSum_eq_span T ▸ span_subset monoid within

/-- The monoid that a set generates together with `n`. It is the position after the move `n`. -/
def after (S : NatSet) (n : Nat) : NatSet := Span fun k => S k ∨ k = n

theorem after_isMonoid (S : NatSet) (n : Nat) : IsMonoid (after S n) := span_isMonoid _

theorem after_self (S : NatSet) (n : Nat) : after S n n := Span.of (.inr rfl)

theorem subset_after (S : NatSet) (n : Nat) : S ⊆ after S n := fun _ member => Span.of (.inl member)

theorem after_subset {S M : NatSet} {n : Nat} (monoid : IsMonoid M) (within : S ⊆ M) (has : M n) :
    after S n ⊆ M :=
  span_subset monoid fun k member => member.elim (within k) (· ▸ has)

theorem after_span (S : NatSet) (n : Nat) : after (Span S) n = after S n :=
  subset_antisymm
    (after_subset (after_isMonoid ..) (span_subset (after_isMonoid ..) (subset_after _ _))
      (after_self ..))
    (after_subset (after_isMonoid ..) (fun k member => subset_after _ _ k (Span.of member))
      (after_self ..))

theorem after_of_span {S : NatSet} {n : Nat} (sum : Span S n) : after S n = Span S :=
  subset_antisymm (after_subset (span_isMonoid S) (fun _ => Span.of) sum)
    (span_subset (after_isMonoid ..) (subset_after _ _))

theorem IsMonoid.after_iff {S : NatSet} (monoid : IsMonoid S) (a n : Nat) :
    after S a n ↔ ∃ s k, S s ∧ n = s + k * a := by
  constructor
  · refine after_subset (M := fun n => ∃ s k, S s ∧ n = s + k * a) ⟨⟨0, 0, monoid.zero, by simp⟩, ?_⟩
      (fun s member => ⟨s, 0, member, by simp⟩) ⟨0, 1, monoid.zero, by simp⟩ n
    rintro _ _ ⟨s, k, first, rfl⟩ ⟨t, l, second, rfl⟩
    exact ⟨s + t, k + l, monoid.add first second, by grind⟩
  · rintro ⟨s, k, member, rfl⟩
    exact (after_isMonoid S a).add (subset_after _ _ _ member)
      ((after_isMonoid S a).mul (after_self ..) k)

theorem isSum_cons (T : Position) (n : Nat) : IsSum (n :: T) = after (IsSum T) n := by
  rw [isSum_eq_span, isSum_eq_span, after_span]
  exact congrArg Span (set_ext fun k => by simp [or_comm])

/-- The number 1 is a sum only if it is a member. -/
theorem span_one {S : NatSet} : Span S 1 ↔ S 1 := by
  refine ⟨fun sum => Classical.byContradiction fun lacks => ?_, Span.of⟩
  exact span_subset (M := (· ≠ 1)) ⟨by omega, by omega⟩ (by intro n; grind) 1 sum rfl

/-! ## No set can grow for ever -/

/-- Adding `m` to a member gives a member. -/
def Stable (m : Nat) (S : NatSet) : Prop := ∀ n, S n → S (n + m)

theorem Stable.add_mul {m n : Nat} {S : NatSet} (stable : Stable m S) (member : S n) (k : Nat) :
    S (n + k * m) := by
  induction k with
  | zero => simpa
  | succ k ih => rw [Nat.succ_mul, ← Nat.add_assoc]; exact stable _ ih

theorem exists_least {p : Nat → Prop} (some : ∃ n, p n) : ∃ n, p n ∧ ∀ k, p k → n ≤ k := by
  obtain ⟨n, holds⟩ := some
  induction n using Nat.strongRecOn with
  | _ n ih => by_cases smaller : ∃ k < n, p k <;> grind

/-- A growing chain of stable sets gets the least member of each class modulo `m` at some point. -/
theorem chain_stops {m : Nat} (positive : 0 < m) (chain : Nat → NatSet)
    (stable : ∀ i, Stable m (chain i)) (grows : ∀ i, chain i ⊆ chain (i + 1)) :
    ∃ i, ∀ j, chain j ⊆ chain i := by
  have later : ∀ i d, chain i ⊆ chain (i + d) := fun i d => by
    induction d with
    | zero => exact fun _ => id
    | succ d ih => exact fun n member => grows _ n (ih n member)
  suffices ∀ classes, ∃ i, ∀ j n, n % m < classes → chain j n → chain i n from
    (this m).imp fun i complete j n => complete j n (Nat.mod_lt _ positive)
  intro classes
  induction classes with
  | zero => exact ⟨0, by omega⟩
  | succ c ih =>
    obtain ⟨i, complete⟩ := ih
    by_cases some : ∃ q j, chain j (c + q * m)
    · obtain ⟨q, ⟨k, member⟩, least⟩ := exists_least some
      refine ⟨i + k, fun j n low has => ?_⟩
      by_cases earlier : n % m < c
      · exact later i k n (complete j n earlier has)
      · have split : n = c + n / m * m := by have := Nat.mod_add_div' n m; omega
        obtain ⟨d, more⟩ := Nat.exists_eq_add_of_le (least (n / m) ⟨j, split ▸ has⟩)
        rw [split, more, Nat.add_mul, ← Nat.add_assoc, Nat.add_comm i k]
        exact later k i _ ((stable k).add_mul member d)
    · refine ⟨i, fun j n low has => complete j n ?_ has⟩
      refine Classical.byContradiction fun _ => some ⟨n / m, j, ?_⟩
      rwa [show c + n / m * m = n by have := Nat.mod_add_div' n m; omega]

/-- Induction from larger sets to smaller ones, for any family of stable sets. -/
theorem stable_induction {Index : Type} {m : Nat} (positive : 0 < m) (set : Index → NatSet)
    (stable : ∀ i, Stable m (set i)) {motive : Index → Prop}
    (step : ∀ i, (∀ j, Exceeds (set j) (set i) → motive j) → motive i) (i : Index) : motive i := by
  refine Classical.byContradiction fun fails => ?_
  have larger : ∀ i : {i // ¬ motive i}, ∃ j : {j // ¬ motive j}, Exceeds (set j) (set i) :=
    fun i => Classical.byContradiction fun none => i.2 <| step i fun j exceeds =>
      Classical.byContradiction fun bad => none ⟨⟨j, bad⟩, exceeds⟩
  obtain ⟨next, exceeds⟩ := Classical.axiomOfChoice larger
  let chain (k : Nat) := Nat.repeat next k ⟨i, fails⟩
  obtain ⟨k, last⟩ := chain_stops positive (fun k => set (chain k)) (fun _ => stable _)
    fun k => (exceeds (chain k)).1
  obtain ⟨n, new, old⟩ := (exceeds (chain k)).2
  exact old (last (k + 1) n new)

/-- Induction along the moves of the game: to prove something of a monoid, assume it of larger ones. -/
theorem monoid_induction {motive : NatSet → Prop}
    (step : ∀ S, IsMonoid S → (∀ T, IsMonoid T → Exceeds T S → motive T) → motive S)
    {S : NatSet} (monoid : IsMonoid S) : motive S := by
  refine step S monoid fun T monoidT ⟨_, m, new, old⟩ => ?_
  have positive : 0 < m := Nat.pos_of_ne_zero fun zero => old (zero ▸ monoid.zero)
  exact stable_induction (Index := {M // IsMonoid M ∧ M m}) positive (·.1)
    (fun M _ member => M.2.1.add member M.2.2) (motive := fun M => motive M.1)
    (fun M ih => step M M.2.1 fun N monoidN exceeds => ih ⟨N, monoidN, exceeds.1 m M.2.2⟩ exceeds)
    ⟨T, monoidT, new⟩

theorem after_exceeds {S : NatSet} {n : Nat} (gap : ¬ S n) : Exceeds (after S n) S :=
  ⟨subset_after S n, n, after_self S n, gap⟩

end Sylver
