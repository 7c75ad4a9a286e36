import Sylver.Theory.Gcd3Cells

/-! # Far moves, dead blocks and repeats with gcd 3 -/

namespace Sylver.Gcd3

variable {H I J K L : NatSet} {f : Nat}

/-- Far moves: a P cell of `(u, H)` and `(z, K)` ends the side `(z, K)`. -/
theorem far_move (core : IsCore H f) {u z v : Nat} (opposite : Opposite u z) (near : u < 2 * z)
    (wins : Lost (cell H u H z K)) (sameClass : v % 3 = u % 3) (far : u + 3 * f < v) :
    ¬ Lost (cell H v L z K) := by
  unfold Opposite at opposite
  have leads := leads_below (I := L) (y := z) (J := K) core.toIsMonoid
    (show v = u + 3 * ((v - u) / 3) by omega)
  rw [core.join_far (by omega)] at leads
  refine not_lost_of_move (fun sum => ?_) (leads.lost_iff.2 wins)
  -- No sum of the cell's members is in the class of `u` and as small as `u`.
  have := span_subset (M := fun n => n % 3 = 0 ∨ u < n ∨ (n % 3 = z % 3 ∧ z ≤ n)) ⟨by omega, by omega⟩
    (by rintro _ (⟨_, _, rfl⟩ | ⟨_, _, rfl⟩ | ⟨_, _, rfl⟩) <;> omega) u sum
  omega

/-- After a winning row `w`, a cell is N if both of its sides start far enough up. -/
theorem after_winning_row (core : IsCore H f) {w v z : Nat} (wins : Lost (cell H w H (2 * w) H))
    (opposite : Opposite v z) (sameClass : v % 3 = w % 3) (first : w + 3 * f < v)
    (second : 2 * w + 3 * f < z) : ¬ Lost (cell H v L z K) := by
  unfold Opposite at opposite
  refine far_move core (u := w) (by unfold Opposite; omega) (by omega) ?_ sameClass first
  rwa [beyond_edge core.toIsMonoid core.isShape (show z = 2 * w + 3 * ((z - 2 * w) / 3) by omega),
    core.join_far (by omega)]

/-- So the block is dead from row `2w + 3f + 1` on. -/
theorem dead (core : IsCore H f) {w x y : Nat} (coprime : w % 3 ≠ 0) (wins : Lost (cell H w H (2 * w) H))
    (opposite : Opposite x y) (late : 2 * w + 3 * f < x) (order : x < y) : ¬ Lost (cell H x I y J) := by
  obtain same | same : x % 3 = w % 3 ∨ y % 3 = w % 3 := by unfold Opposite at opposite; omega
  · exact after_winning_row core wins opposite same (by omega) (by omega)
  · exact cell_comm ▸ after_winning_row core wins opposite.symm same (by omega) (by omega)

/-- A far move has ended the side `(z, K)`, for its cells with a side that starts at `v`. -/
def IsEnded (H : NatSet) (f z : Nat) (K : NatSet) (v : Nat) : Prop :=
  ∃ u, u % 3 = v % 3 ∧ u + 3 * f < v ∧ Lost (cell H u H z K)

/-- It is enough to follow the moves above a side or within `3f` of it, and which sides are ended. -/
theorem sideMoveWins_iff_near (core : IsCore H f) {x y : Nat} (coprime : x % 3 ≠ 0) :
    SideMoveWins (fun u K => Lost (cell H u K y J)) H x I ↔
      (∃ j, ¬ I j ∧ Lost (cell H x (join I j H) y J)) ∨
      (∃ j, 1 ≤ j ∧ j ≤ f ∧ 3 * j < x ∧ Lost (cell H (x - 3 * j) (join H j I) y J)) ∨ IsEnded H f y J x := by
  refine or_congr_right ⟨fun ⟨j, moves, low, wins⟩ => ?_, ?_⟩
  · by_cases near : j ≤ f
    · exact .inl ⟨j, moves, near, low, wins⟩
    · exact .inr ⟨x - 3 * j, by omega, by omega, by rwa [core.join_far (by omega)] at wins⟩
  · rintro (⟨j, moves, _, rest⟩ | ⟨u, _, _, wins⟩)
    · exact ⟨j, moves, rest⟩
    · refine ⟨(x - u) / 3, by omega, by omega, ?_⟩
      rwa [core.join_far (by omega), show x - 3 * ((x - u) / 3) = u by omega]

/-- So a block can go on from its winning rows and its ended sides up to `2u + 3f`. A side beyond that is
ended by the row `u` just if `u` wins. -/
theorem far_side_iff (core : IsCore H f) {u z : Nat} (opposite : Opposite u z) (far : 2 * u + 3 * f < z) :
    Lost (cell H u H z K) ↔ Lost (cell H u H (2 * u) H) := by
  unfold Opposite at opposite
  rw [beyond_edge core.toIsMonoid core.isShape (show z = 2 * u + 3 * ((z - 2 * u) / 3) by omega),
    core.join_far (by omega)]

/-- `y` is above both `x` and `3f`, and below `2x - 3f`. -/
def InMiddle (f x y : Nat) : Prop := Opposite x y ∧ x < y ∧ 3 * f < y ∧ y + 3 * f < 2 * x

theorem InMiddle.isClosed {x y : Nat} (middle : InMiddle f x y) (core : IsCore H f) (first : IsShape H I)
    (second : IsShape H J) : IsClosed H x I y J := by
  unfold InMiddle Opposite at middle
  constructor <;> rintro _ _ ⟨a, _, rfl⟩ ⟨b, _, rfl⟩
  · exact ⟨(2 * x - y) / 3 + a + b, second.of_core (core.beyond _ (by omega)), by omega⟩
  · exact ⟨(2 * y - x) / 3 + a + b, first.of_core (core.beyond _ (by omega)), by omega⟩
  · exact ⟨(x + y) / 3 + a + b, core.beyond _ (by omega), by omega⟩

/-- Repeats: in the middle of a line, the cells at `y` and at `y'` are equal if all their inputs are. -/
theorem repeats (core : IsCore H f) (first : IsShape H I) {x y y' : Nat} (middle : InMiddle f x y)
    (middle' : InMiddle f x y')
    (before : ∀ J j, IsShape H J → 1 ≤ j → j ≤ f →
      (Lost (cell H x I (y - 3 * j) J) ↔ Lost (cell H x I (y' - 3 * j) J)))
    (children : ∀ J g, IsShape H J → ¬ H g →
      (Lost (childCell H g x I y J) ↔ Lost (childCell H g x I y' J)))
    (above : ∀ J j, IsShape H J → ¬ I j →
      (Lost (cell H x (join I j H) y J) ↔ Lost (cell H x (join I j H) y' J)))
    (below : ∀ J j, IsShape H J → 1 ≤ j → j ≤ f →
      (Lost (cell H (x - 3 * j) (join H j I) y J) ↔ Lost (cell H (x - 3 * j) (join H j I) y' J)))
    (endedSides : ∀ J, IsShape H J → (IsEnded H f y J x ↔ IsEnded H f y' J x))
    (endedLine : IsEnded H f x I y ↔ IsEnded H f x I y') (second : IsShape H J) :
    Lost (cell H x I y J) ↔ Lost (cell H x I y' J) := by
  refine core.shape_induction (motive := fun J => Lost (cell H x I y J) ↔ Lost (cell H x I y' J))
    (fun J second larger => ?_) second
  have closed := middle.isClosed core first second
  have closed' := middle'.isClosed core first second
  unfold InMiddle Opposite at middle middle'
  rw [lost_iff_moves core.toIsMonoid first second middle.1 closed (by omega),
    lost_iff_moves core.toIsMonoid first second middle'.1 closed' (by omega)]
  repeat rw [sideMoveWins_iff_near core (by omega)]
  refine not_congr <| or_congr (exists_congr fun g => and_congr_right (children J g second)) <| or_congr
    (or_congr (exists_congr fun j => and_congr_right (above J j second)) <| or_congr
      (exists_congr fun j => and_congr_right fun moves => and_congr_right fun near =>
        and_congr_right fun _ => below J j second moves near) (endedSides J second))
    (or_congr (exists_congr fun j => and_congr_right fun gap => ?_) <| or_congr
      (exists_congr fun j => and_congr_right fun moves => and_congr_right fun near =>
        and_congr (by omega) ?_) endedLine)
  all_goals rw [cell_comm (y := x), cell_comm (y := x)]
  · exact larger j gap
  · exact before _ j (core.isShape.join j second) moves near

end Sylver.Gcd3
