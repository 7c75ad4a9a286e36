import Sylver.Checker.Children
import Sylver.Checker.ShapeTable
import Sylver.Theory.Gcd3Cells

/-! # What moves and sums do to the shapes of a block with gcd 3. No cell's value enters here. -/

namespace Sylver.Gcd3

variable {H : NatSet}

/-- The numbers up to `f` that the shape lacks, as bits. -/
def lacksMask (shapes : Shapes H) (i : Nat) : Nat :=
  maskOf (fun n => shapes.core.mask.testBit n && !shapes.has i n) (List.range (shapes.core.f + 1))

theorem testBit_lacksMask {shapes : Shapes H} {i : Nat} (listed : i < shapes.size) (n : Nat) :
    (lacksMask shapes i).testBit n ↔ ¬ shapes.set i n := by
  have := shapes.has_iff listed n
  have := @(shapes.isShape i).of_core _ _ n
  have := shapes.core.isCore.beyond n
  have := shapes.core.testBit_iff n
  rw [lacksMask, testBit_maskOf_range]
  grind

/-- The numbers up to `f` that are the sum of a member of each of two sets, as bits. -/
def sumsMask (f first second : Nat) : Nat :=
  maskOf (fun n => anyBetween 0 (n + 1) fun a => !first.testBit a && !second.testBit (n - a)) (List.range (f + 1))

structure Tables (shapes : Shapes H) where
  lacks : Memo (lacksMask shapes)
  sums : PairMemo fun i j => sumsMask shapes.core.f (lacksMask shapes i) (lacksMask shapes j)
  above : PairMemo shapes.above
  /-- The targets of all the moves above a side with each shape. -/
  allAbove : Memo fun i => (shapes.core.gaps.filter (!shapes.has i ·)).map (shapes.above i)
  nearBelow : PairMemo shapes.below

namespace Tables

def build (shapes : Shapes H) : Tables shapes :=
  let lacks := Memo.build shapes.size (lacksMask shapes)
  { lacks
    sums := cast (by simp) <|
      PairMemo.build shapes.size shapes.size fun i j => sumsMask shapes.core.f (lacks.get i) (lacks.get j)
    above := .build shapes.size (shapes.core.f + 1) _
    allAbove := .build shapes.size _
    nearBelow := .build shapes.size (shapes.core.f + 2) _ }

variable {shapes : Shapes H} (tables : Tables shapes) {i j : Nat}

/-- All the moves more than `f` below a side leave the same shape. -/
@[inline] def below (i j : Nat) : Nat := tables.nearBelow.get i (min j (shapes.core.f + 1))

theorem below_numbers (i j : Nat) : shapes.Numbers (tables.below i j) (join H j (shapes.set i)) := by
  rw [below, PairMemo.get_eq]
  by_cases near : j ≤ shapes.core.f + 1
  · rw [Nat.min_eq_left near]; exact shapes.below_numbers i j
  · have far := shapes.below_numbers i (min j (shapes.core.f + 1))
    rwa [shapes.core.isCore.join_far (by omega)] at far ⊢

/-- A number in `d + I + J` that is one of the bits of `gaps`. `I` and `J` are the shapes `i` and `j`. -/
@[inline] def missingSum (gaps d i j : Nat) : Option Nat :=
  let missing := if gaps >>> d = 0 then 0 else gaps >>> d &&& tables.sums.get i j
  if missing = 0 then none else some (d + missing.log2)

variable {tables} {K : NatSet} {gaps d : Nat}

private theorem testBit_missing (first : i < shapes.size) (second : j < shapes.size) (target : IsShape H K)
    (describes : ∀ n, gaps.testBit n ↔ ¬ K n) (n : Nat) :
    (if gaps >>> d = 0 then 0 else gaps >>> d &&& tables.sums.get i j).testBit n ↔
      ¬ K (d + n) ∧ sumset (shapes.set i) (shapes.set j) n := by
  have inI := testBit_lacksMask first
  have inJ := testBit_lacksMask second
  rw [show (if gaps >>> d = 0 then 0 else gaps >>> d &&& tables.sums.get i j) = gaps >>> d &&& tables.sums.get i j by
    split <;> simp [*]]
  rw [PairMemo.get_eq, Nat.testBit_and, Nat.testBit_shiftRight, Bool.and_eq_true, describes, sumsMask,
    testBit_maskOf_range, anyBetween_iff]
  refine and_congr_right fun gap => ⟨fun ⟨_, a, _, _, both⟩ => ?_, fun ⟨a, b, _, _, same⟩ => ⟨?_, a, ?_⟩⟩
  · exact ⟨a, n - a, by grind⟩
  · exact Nat.lt_of_not_le fun _ => gap (target.of_core (shapes.core.isCore.beyond _ (by omega)))
  · rw [same, Nat.add_sub_cancel_left]; grind

theorem of_missingSum_some (first : i < shapes.size) (second : j < shapes.size) (target : IsShape H K)
    (describes : ∀ n, gaps.testBit n ↔ ¬ K n) {n : Nat} (found : tables.missingSum gaps d i j = some n) :
    ¬ K n ∧ ∃ a b, shapes.set i a ∧ shapes.set j b ∧ n = d + (a + b) := by
  have bits := testBit_missing (tables := tables) (d := d) first second target describes
  unfold missingSum at found
  generalize (if gaps >>> d = 0 then 0 else gaps >>> d &&& tables.sums.get i j) = missing at found bits
  obtain ⟨some, rfl⟩ : missing ≠ 0 ∧ d + missing.log2 = n := by simpa using found
  obtain ⟨gap, a, b, hasA, hasB, same⟩ := (bits _).1 (Nat.testBit_log2 some)
  exact ⟨gap, a, b, hasA, hasB, by omega⟩

theorem of_missingSum_none (first : i < shapes.size) (second : j < shapes.size) (target : IsShape H K)
    (describes : ∀ n, gaps.testBit n ↔ ¬ K n) (found : tables.missingSum gaps d i j = none) {a b : Nat}
    (hasA : shapes.set i a) (hasB : shapes.set j b) : K (d + (a + b)) := by
  have bits := testBit_missing (tables := tables) (d := d) first second target describes (a + b)
  unfold missingSum at found
  generalize (if gaps >>> d = 0 then 0 else gaps >>> d &&& tables.sums.get i j) = missing at found bits
  obtain rfl : missing = 0 := by simpa using found
  exact Classical.byContradiction fun gap => by simpa using bits.2 ⟨gap, a, b, hasA, hasB, rfl⟩

end Tables

end Sylver.Gcd3
