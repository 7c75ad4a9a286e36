import Sylver.Theory.Outcomes

/-! # Symmetric positions are N -/

namespace Sylver

/-- Membership of an integer, which may be negative. -/
def HasInt (S : NatSet) (n : Int) : Prop := ∃ k : Nat, S k ∧ n = k

@[simp] theorem hasInt_natCast {S : NatSet} {n : Nat} : HasInt S n ↔ S n := by
  simp [HasInt, Int.natCast_inj]

theorem HasInt.nonneg {S : NatSet} {n : Int} (member : HasInt S n) : 0 ≤ n := by
  obtain ⟨k, _, rfl⟩ := member; omega

/-- For every integer `n`, exactly one of `n` and `F - n` is a member. -/
def SymmetricAbout (S : NatSet) (F : Int) : Prop := ∀ n, HasInt S n ↔ ¬ HasInt S (F - n)

def IsSymmetric (S : NatSet) : Prop := ∃ F, SymmetricAbout S F

/-- Only the numbers up to the largest gap need be tried. That gap is `top - 1`. -/
theorem symmetricAbout_iff {S : NatSet} {top : Nat} (beyond : ∀ n, top ≤ n → S n) :
    SymmetricAbout S (top - 1) ↔ ∀ n < top, (S n ↔ ¬ S (top - 1 - n)) := by
  constructor
  · intro symmetric n low
    have := symmetric n
    rwa [show (top : Int) - 1 - n = (top - 1 - n : Nat) by omega, hasInt_natCast, hasInt_natCast] at this
  · intro mirrored n
    have large : ∀ k : Int, top ≤ k → HasInt S k := fun k _ => ⟨k.toNat, beyond _ (by omega), by omega⟩
    have small : ∀ k, HasInt S k → 0 ≤ k := fun _ => HasInt.nonneg
    by_cases inside : 0 ≤ n ∧ n < top
    · obtain ⟨k, rfl⟩ := Int.eq_ofNat_of_zero_le inside.1
      rw [show (top : Int) - 1 - k = (top - 1 - k : Nat) by omega, hasInt_natCast, hasInt_natCast]
      exact mirrored k (by omega)
    · have := large n; have := large (top - 1 - n); have := small n; have := small (top - 1 - n)
      grind

open Classical in
/-- How many gaps lie below `top`. It is the genus if all gaps do. -/
noncomputable def gapsBelow (S : NatSet) (top : Nat) : Nat := (List.range top).countP fun n => ¬ S n

private theorem count_either_or {α : Type} (first second : α → Bool) (all : List α)
    (either : ∀ a ∈ all, first a ∨ second a) :
    all.length ≤ all.countP first + all.countP second ∧
      (all.countP first + all.countP second = all.length ↔ ∀ a ∈ all, first a ≠ second a) := by
  induction all with
  | nil => simp
  | cons a others ih =>
    have := ih fun b member => either b (.tail _ member)
    simp only [List.countP_cons, List.length_cons, List.forall_mem_cons] at *
    grind

/-- The two definitions of symmetric agree. -/
theorem symmetric_iff_genus {S : NatSet} (monoid : IsMonoid S) {F : Nat} (gap : ¬ S F)
    (beyond : ∀ n, F < n → S n) : SymmetricAbout S F ↔ 2 * gapsBelow S (F + 1) = F + 1 := by
  classical
  have reversed : gapsBelow S (F + 1) = (List.range (F + 1)).countP fun n => ¬ S (F - n) := by
    rw [gapsBelow, ← List.countP_reverse, List.range_eq_range', List.reverse_range', List.countP_map]
    simp [Function.comp_def, List.range_eq_range']
  have counted := (count_either_or (fun n => ¬ S n) (fun n => ¬ S (F - n)) (List.range (F + 1)) <| by
    intro n low
    have := @monoid.add n (F - n)
    grind).2
  rw [← reversed, ← gapsBelow, List.length_range] at counted
  rw [Nat.two_mul, counted, show (F : Int) = (F + 1 : Nat) - 1 by omega, symmetricAbout_iff beyond]
  grind

/-- Symmetric: a symmetric position other than {2,3} is N. -/
theorem symmetric_not_lost {S : NatSet} (monoid : IsMonoid S) (symmetric : IsSymmetric S)
    (other : ¬ (S 2 ∧ S 3)) : ¬ Lost S := by
  intro lost
  obtain ⟨F, mirrored⟩ := symmetric
  have partner : ∀ y, ¬ S y → ∃ k, S k ∧ F - y = k := fun y gap =>
    Classical.byContradiction fun none => gap (hasInt_natCast.1 ((mirrored y).2 none))
  obtain ⟨F, rfl⟩ : ∃ k : Nat, F = k := by
    obtain ⟨k, _, _⟩ := partner 1 lost.1
    exact ⟨k + 1, by omega⟩
  have gap : ¬ S F := by simpa using (mirrored (0 : Nat)).1 (hasInt_natCast.2 monoid.zero)
  have beyond : ∀ n, F < n → S n := fun n _ => Classical.byContradiction fun gap => by
    obtain ⟨k, _, _⟩ := partner n gap; omega
  have large : F ≠ 1 := fun _ => other ⟨beyond 2 (by omega), beyond 3 (by omega)⟩
  -- The move F loses, so it has an answer y. But then y wins in S, as it makes F a sum.
  refine (monoid.lost_iff.1 lost).2 F gap ((after_isMonoid S F).lost_iff.2 ⟨?_, fun y legal wins => ?_⟩)
  · rw [after, span_one]; exact fun one => one.elim lost.1 large.symm.elim
  have gapY : ¬ S y := fun member => legal (subset_after _ _ _ member)
  obtain ⟨k, member, _⟩ := partner y gapY
  have holdsF : after S y F := (monoid.after_iff ..).2 ⟨k, 1, member, by omega⟩
  suffices same : after (after S F) y = after S y from monoid.not_lost_of_move gapY (same ▸ wins) lost
  apply subset_antisymm
  · exact after_subset (after_isMonoid ..) (after_subset (after_isMonoid ..) (subset_after _ _) holdsF)
      (after_self ..)
  · exact after_subset (after_isMonoid ..) (fun n member => subset_after _ _ n (subset_after _ _ n member))
      (after_self ..)

end Sylver
