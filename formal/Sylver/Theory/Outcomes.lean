import Sylver.Theory.Sets

/-!
# Every game ends, and the outcome of a set

`Lost S` carries the definition of P over from lists to sets, and all later theorems speak of it.
-/

namespace Sylver

theorem isP_iff {T : Position} : IsP T ↔ ∀ n, IsMove T n → IsN (n :: T) :=
  ⟨fun ⟨all⟩ => all, .intro⟩

theorem isN_iff {T : Position} : IsN T ↔ ∃ n, Wins T n :=
  ⟨fun ⟨n, legal, wins⟩ => ⟨n, legal, wins⟩, fun ⟨n, legal, wins⟩ => .intro n legal wins⟩

theorem position_induction {motive : Position → Prop}
    (step : ∀ T, (∀ n, ¬ IsSum T n → motive (n :: T)) → motive T) (T : Position) : motive T := by
  refine monoid_induction (motive := fun S => ∀ T, IsSum T = S → motive T) ?_ (isSum_isMonoid T) T rfl
  rintro _ _ ih T rfl
  exact step T fun n gap => ih _ (after_isMonoid ..) (after_exceeds gap) _ (isSum_cons T n)

/-- No game goes on for ever. -/
theorem every_game_ends : WellFounded fun next T : Position => ∃ n, IsMove T n ∧ next = n :: T :=
  ⟨position_induction fun T ih => ⟨T, fun _ ⟨n, legal, next⟩ => next ▸ ih n legal.2⟩⟩

/-- Each position is P or N, and not both. -/
theorem isN_iff_not_isP (T : Position) : IsN T ↔ ¬ IsP T := by
  induction T using position_induction with
  | step T ih =>
    simp only [isP_iff (T := T), isN_iff (T := T), Wins, Classical.not_forall, exists_prop]
    exact exists_congr fun n => and_congr_right fun legal => by simp [ih n legal.2]

theorem isP_congr {T U : Position} (same : IsSum T = IsSum U) : IsP T ↔ IsP U := by
  induction T using position_induction generalizing U with
  | step T ih =>
    simp only [isP_iff (T := T), isP_iff (T := U), isN_iff_not_isP, IsMove, ← same]
    exact forall_congr' fun n => forall_congr' fun legal =>
      not_congr (ih n legal.2 (by rw [isSum_cons, isSum_cons, same]))

/-- Every monoid is the set of sums of some list. -/
theorem exists_generators (S : NatSet) : ∃ T, IsSum T = Span S := by
  suffices ∀ T, IsSum T ⊆ Span S → ∃ U, IsSum U = Span S from
    this [] (isSum_subset (span_isMonoid S) (by simp))
  refine position_induction fun T ih within => ?_
  by_cases missing : ∃ n, Span S n ∧ ¬ IsSum T n
  · obtain ⟨n, member, gap⟩ := missing
    exact ih n gap (isSum_cons T n ▸ after_subset (span_isMonoid S) within member)
  · exact ⟨T, subset_antisymm within fun n => by grind⟩

/-- The set generates a P-position. One that holds 1 counts as N, as naming 1 is no way to win. -/
def Lost (S : NatSet) : Prop := ¬ S 1 ∧ ∃ T, IsSum T = Span S ∧ IsP T

theorem lost_iff_isP {S : NatSet} {T : Position} (same : IsSum T = Span S) :
    Lost S ↔ ¬ S 1 ∧ IsP T :=
  and_congr_right fun _ =>
    ⟨fun ⟨_, sums, isP⟩ => (isP_congr (sums.trans same.symm)).1 isP, fun isP => ⟨T, same, isP⟩⟩

theorem lost_congr {S T : NatSet} (same : Span S = Span T) : Lost S ↔ Lost T := by
  rw [Lost, Lost, ← span_one (S := S), ← span_one (S := T), same]

theorem lost_span (S : NatSet) : Lost (Span S) ↔ Lost S := lost_congr (span_isMonoid S).span_eq

theorem isSum_one {T : Position} : IsSum T 1 ↔ 1 ∈ T := by rw [isSum_eq_span, span_one]

theorem lost_isSum {T : Position} : Lost (IsSum T) ↔ 1 ∉ T ∧ IsP T := by
  rw [lost_iff_isP (isSum_isMonoid T).span_eq.symm, isSum_one]

theorem wins_iff {T : Position} (position : 1 ∉ T) {n : Nat} :
    Wins T n ↔ ¬ IsSum T n ∧ Lost (after (IsSum T) n) := by
  have := IsSum.zero (T := T)
  rw [← isSum_cons, lost_isSum]
  grind [Wins, IsMove]

/-- The rule of the game: a position is P exactly when no move leads to a P-position. -/
theorem lost_iff {S : NatSet} : Lost S ↔ ¬ S 1 ∧ ∀ n, ¬ Span S n → ¬ Lost (after S n) := by
  obtain ⟨T, same⟩ := exists_generators S
  rw [lost_iff_isP same]
  refine and_congr_right fun lacks => ?_
  have position : 1 ∉ T := by rwa [← isSum_one, same, span_one]
  rw [← Classical.not_not (a := IsP T), ← isN_iff_not_isP, isN_iff]
  simp only [wins_iff position, same, after_span, not_exists, not_and]

theorem IsMonoid.lost_iff {S : NatSet} (monoid : IsMonoid S) :
    Lost S ↔ ¬ S 1 ∧ ∀ n, ¬ S n → ¬ Lost (after S n) := by
  rw [Sylver.lost_iff, monoid.span_eq]

theorem not_lost_of_move {S : NatSet} {n : Nat} (legal : ¬ Span S n) (wins : Lost (after S n)) :
    ¬ Lost S := fun lost => (lost_iff.1 lost).2 n legal wins

theorem IsMonoid.not_lost_of_move {S : NatSet} (monoid : IsMonoid S) {n : Nat} (legal : ¬ S n)
    (wins : Lost (after S n)) : ¬ Lost S := fun lost => (monoid.lost_iff.1 lost).2 n legal wins

theorem not_lost_after_one (S : NatSet) : ¬ Lost (after S 1) := fun lost => lost.1 (after_self S 1)

/-- `target` holds `S` and `n`, and nothing but their sums. So it can stand for the position after `n`. -/
structure Leads (S : NatSet) (n : Nat) (target : NatSet) : Prop where
  keeps : S ⊆ target
  gains : target n
  within : target ⊆ after S n

theorem Leads.span_eq {S target : NatSet} {n : Nat} (leads : Leads S n target) :
    Span target = after S n :=
  span_congr leads.within fun k member => Span.of (member.elim (leads.keeps k) (· ▸ leads.gains))

theorem Leads.lost_iff {S target : NatSet} {n : Nat} (leads : Leads S n target) :
    Lost (after S n) ↔ Lost target := by rw [← leads.span_eq, lost_span]

theorem Leads.exceeds {S target : NatSet} {n : Nat} (leads : Leads S n target) (gap : ¬ S n) :
    Exceeds target S := ⟨leads.keeps, n, leads.gains, gap⟩

/-- Closure: naming a sum changes nothing, so a set has the value of the target of any of its sums. -/
theorem Leads.closure {S target : NatSet} {n : Nat} (leads : Leads S n target) (sum : Span S n) :
    Lost S ↔ Lost target := by rw [← leads.lost_iff, after_of_span sum, lost_span]

/-- Cases: what follows both from a position being P and from its being N is true. -/
theorem by_cases_on (T : Position) {goal : Prop} (ifP : IsP T → goal) (ifN : IsN T → goal) : goal :=
  (Classical.em (IsP T)).elim ifP fun notP => ifN ((isN_iff_not_isP T).2 notP)

end Sylver
