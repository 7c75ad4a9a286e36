import Sylver.Checker.Batches
import Sylver.Checker.Gcd2Segment
import Sylver.Checker.Gcd3Segment

/-! # Looking a position up in the blocks and the batches -/

namespace Sylver

structure Bulk where
  gcd2 : Blocks Gcd2.Block := ∅
  gcd3 : Blocks Gcd3.Block := ∅
  members : Members := .empty

/-- An even member of a position is a sum of even generators and of pairs of odd ones. -/
def halfOf (T : List Nat) : List Nat :=
  let odd := T.filter (· % 2 = 1)
  (T.filter (· % 2 = 0)).map (· / 2) ++ odd.flatMap fun a => odd.map fun b => (a + b) / 2

/-- The cell of a position, from its generators. The least odd one is `2r + 1`. -/
theorem gcd2_cell_of_name {T : List Nat} {r : Nat} (member : 2 * r + 1 ∈ T)
    (least : ∀ a ∈ T, a % 2 = 1 → 2 * r + 1 ≤ a) :
    Span (Gcd2.cell (IsSum (halfOf T)) (generated (IsSum (halfOf T)) ((T.filter (· % 2 = 1)).map (· / 2 - r))) r) =
      Span (IsSum T) := by
  have monoid := isSum_isMonoid T
  have evens : ∀ h, IsSum (halfOf T) h → IsSum T (2 * h) := isSum_subset (monoid.divided 2) <| by
    simp only [halfOf, List.mem_append, List.mem_map, List.mem_flatMap, List.mem_filter, decide_eq_true_eq]
    rintro _ (⟨a, ⟨has, _⟩, rfl⟩ | ⟨a, ⟨hasA, _⟩, b, ⟨hasB, _⟩, rfl⟩)
    · exact (show a = 2 * (a / 2) by omega) ▸ .of has
    · exact (show a + b = 2 * ((a + b) / 2) by omega) ▸ .add hasA (.of hasB)
  refine span_congr (fun n has => .of ?_) (isSum_subset (span_isMonoid _) fun a has => .of ?_)
  · obtain ⟨h, sum, rfl⟩ | ⟨_, ⟨a, generator, h, sum, rfl⟩, rfl⟩ := has
    · exact evens h sum
    rw [Nat.mul_add, ← Nat.add_assoc]
    refine .add ?_ (evens h sum)
    simp only [List.mem_cons, List.mem_map, List.mem_filter, decide_eq_true_eq] at generator
    obtain rfl | ⟨a, ⟨has, odd⟩, rfl⟩ := generator
    · exact member
    · rwa [show 2 * r + 1 + 2 * (a / 2 - r) = a by have := least a has odd; omega]
  · obtain even | odd := Nat.mod_two_eq_zero_or_one a
    · exact .inl ⟨a / 2, .of (List.mem_append_left _ (List.mem_map_of_mem (by simp [*]))), by omega⟩
    · exact .inr ⟨a / 2 - r, ⟨_, .tail _ (List.mem_map_of_mem (a := a) (by simp [*])), 0, .zero, rfl⟩,
        by have := least a has odd; omega⟩

namespace Bulk

variable (bulk : Bulk)

def gcd2Cell (T : List Nat) : Check (Decidable (Lost (IsSum T))) := do
  let odd := T.filter (· % 2 = 1)
  let r := odd.headD 0 / 2
  let ⟨member, least⟩ ← require (2 * r + 1 ∈ T ∧ ∀ a ∈ T, a % 2 = 1 → 2 * r + 1 ≤ a) "it has no odd generator"
  demand (gcdOf T == 1 && !bulk.gcd2.isEmpty) "it has no cell with gcd 2"
  let block ← bulk.gcd2.find (halfOf T).eraseDups
  have same : IsSum (halfOf T).eraseDups = IsSum (halfOf T) := by simp [isSum_eq_span]
  let value ← present (block.value? (odd.map (· / 2 - r)) r) "its cell is beyond its block"
  return @decidable_of_iff _ _ (by rw [same]; exact lost_congr (gcd2_cell_of_name member least)) value

def gcd3Cell (T : List Nat) : Check (Decidable (Lost (IsSum T))) := do
  let multiples := T.filter (· % 3 = 0)
  let x := (T.find? (· % 3 != 0)).getD 0
  let ⟨coprime, member, only⟩ ← require (Nat.gcd x 3 = 1 ∧ x ∈ T ∧ ∀ a ∈ T, a % 3 = 0 ∨ a = x)
    "it has not just one generator coprime to 3"
  demand (gcdOf T == 1 && !bulk.gcd3.isEmpty) "it has no cell with gcd 3"
  let block ← bulk.gcd3.find (x :: multiples.map (· / 3))
  let value ← present (block.coprimeMoves.wins? x coprime) "its cell is beyond its block"
  return @decidable_of_iff _ _ (by
    rw [isSum_cons, Gcd3.pure_in_child, ← isSum_divided (by simp +contextual [multiples, Nat.dvd_iff_mod_eq_zero]),
      ← isSum_cons, isSum_eq_span, isSum_eq_span,
      show (· ∈ x :: multiples) = (· ∈ T) from set_ext (by grind)]) value

/-- The value of a finite position by its cell with gcd 2 or 3. -/
def cell (T : List Nat) : Check (Decidable (Lost (IsSum T))) := do
  (← attempt (bulk.gcd2Cell T)).elim (bulk.gcd3Cell T) pure

def showMember (T : List Nat) : Shown (Lost (IsSum T)) := do
  demand (!bulk.members.keys.isEmpty) "there is no batch"
  let ⟨mask, same⟩ ← gapMask T
  return ⟨same ▸ (← bulk.members.showLost mask).holds⟩

/-- What the block of a core shows, in the tablebase for the gcd `g`. -/
def coprimeMoves : (g : Nat) → (core : List Nat) → Check (CoprimeMoves g (IsSum core))
  | 2, core => Gcd2.Block.coprimeMoves <$> present (bulk.gcd2.get? core) "its block is missing"
  | 3, core => Gcd3.Block.coprimeMoves <$> present (bulk.gcd3.get? core) "its block is missing"
  | _, _ => reject "its gcd is not 2 or 3"

def showWinningRow (T : List Nat) : Shown (¬ Lost (IsSum T)) := do
  let moves ← bulk.coprimeMoves (gcdOf T) (coreOf T)
  let x ← present moves.listedWinners.head? "its block has no winning row"
  let ⟨coprime, large⟩ ← require (Nat.gcd x (gcdOf T) = 1 ∧ gcdOf T ≠ 1) "a winning row is not coprime"
  let some (.isTrue wins) := moves.wins? x coprime | reject "a winning row does not win"
  return ⟨isSum_core T ▸ ((isSum_isMonoid _).scale _).not_lost_of_move
    (by rintro ⟨s, _, rfl⟩; simp at coprime; omega) wins⟩

end Bulk

end Sylver
