import Sylver.Theory.Gcd2Cells

/-! # When a block with gcd 2 is complete -/

namespace Sylver.Gcd2

variable {H I : NatSet} {f : Nat}

/-- Dead: more than `f` rows after a pure P cell, every cell is N. -/
theorem dead (core : IsCore H f) {first r : Nat} (wins : Lost (cell H H first)) (shape : IsShape H I)
    (late : first + f < r) : ¬ Lost (cell H I r) := by
  rw [lost_iff_moves core.toIsMonoid shape (isClosed_of_late core (by omega)) (by omega)]
  refine not_not_intro (.inr (.inr ⟨r - first, by omega, by omega, ?_⟩))
  rwa [core.join_far (by omega), show r - (r - first) = first by omega]

/-- From row `start` on, each row of the block of `H` equals the one `period` rows later. -/
def Repeats (H : NatSet) (start period : Nat) : Prop :=
  ∀ I r, IsShape H I → start ≤ r → (Lost (cell H I (r + period)) ↔ Lost (cell H I r))

theorem Repeats.add_mul {start period r : Nat} (repeats : Repeats H start period) (shape : IsShape H I)
    (late : start ≤ r) (k : Nat) : Lost (cell H I (r + period * k)) ↔ Lost (cell H I r) := by
  induction k with
  | zero => rfl
  | succ k ih => rw [Nat.mul_succ, ← Nat.add_assoc, repeats I _ shape (by omega), ih]

theorem Repeats.weaken {start period later multiple : Nat} (repeats : Repeats H start period)
    (order : start ≤ later) (divides : period ∣ multiple) : Repeats H later multiple :=
  fun _ _ shape _ => divides.elim fun k same => same ▸ repeats.add_mul shape (by omega) k

theorem Repeats.reduce {start period r : Nat} (repeats : Repeats H start period) (shape : IsShape H I)
    (late : start ≤ r) : Lost (cell H I r) ↔ Lost (cell H I (start + (r - start) % period)) := by
  rw [← repeats.add_mul shape (Nat.le_add_right ..) ((r - start) / period), Nat.add_assoc,
    Nat.mod_add_div, Nat.add_sub_cancel' late]

/-- The three conditions for a period, with `a = start + f`. They also show that no odd move wins. -/
theorem periodic (core : IsCore H f) {start period : Nat} (afterZero : 0 < start) (positive : 0 < period)
    (noWinner : ∀ r < start + f + period, ¬ Lost (cell H H r))
    (children : ∀ g, ¬ H g → Repeats (after H g) (start + f) period)
    (equalRows : ∀ I r, IsShape H I → start ≤ r → r < start + f →
      (Lost (cell H I (r + period)) ↔ Lost (cell H I r))) :
    Repeats H start period ∧ ∀ r, ¬ Lost (cell H H r) := by
  let RowRepeats r := ∀ I, IsShape H I → start ≤ r → (Lost (cell H I (r + period)) ↔ Lost (cell H I r))
  have noWinnerBelow : ∀ r, (∀ t < r, RowRepeats t) → ∀ t < r + period, ¬ Lost (cell H H t) := by
    intro r earlier t
    induction t using Nat.strongRecOn with
    | _ t ih =>
    intro low
    by_cases given : t < start + f + period
    · exact noWinner t given
    · rw [show t = t - period + period by omega, earlier _ (by omega) H core.isShape (by omega)]
      exact ih _ (by omega) (by omega)
  suffices all : ∀ r, RowRepeats r from
    ⟨fun I r => all r I, fun r => noWinnerBelow r (fun t _ => all t) r (by omega)⟩
  intro r
  induction r using Nat.strongRecOn with
  | _ r earlier =>
  intro I shape late
  by_cases given : r < start + f
  · exact equalRows I r shape late given
  refine core.shape_induction
    (motive := fun I => Lost (cell H I (r + period)) ↔ Lost (cell H I r)) (fun I shape larger => ?_) shape
  rw [lost_iff_moves core.toIsMonoid shape (isClosed_of_late core (by omega)) (by omega),
    lost_iff_moves core.toIsMonoid shape (isClosed_of_late core (by omega)) (by omega)]
  refine not_congr <| or_congr
    (exists_congr fun g => and_congr_right fun gap => children g gap _ r (shape.child g) (by omega))
    (or_congr (exists_congr fun j => and_congr_right (larger j))
      (exists_congr fun j => and_congr_right fun _ => ?_))
  by_cases near : j ≤ f
  · rw [show r + period - j = r - j + period by omega,
      earlier (r - j) (by omega) _ (core.isShape.join j shape) (by omega)]
    exact and_congr_left fun _ => by omega
  · simp [core.join_far (show f < j by omega), noWinnerBelow r earlier (r + period - j) (by omega),
      noWinnerBelow r earlier (r - j) (by omega)]

end Sylver.Gcd2
