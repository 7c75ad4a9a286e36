import Sylver.Checker.Check
import Sylver.Theory.Shapes

/-! # A set that lacks finitely many numbers, held as the bits of those that it lacks -/

namespace Sylver

/-- The set whose gaps are the bits of `mask`. -/
def allBut (mask : Nat) : NatSet := fun n => mask.testBit n = false

instance (mask n : Nat) : Decidable (allBut mask n) := inferInstanceAs (Decidable (_ = _))

theorem allBut_beyond {mask n : Nat} (large : mask.log2 < n) : allBut mask n :=
  Nat.testBit_lt_two_pow (Nat.lt_of_lt_of_le Nat.lt_log2_self (Nat.pow_le_pow_right (by omega) large))

theorem allBut_of_shift {mask top n : Nat} (none : mask >>> top = 0) (large : top ≤ n) : allBut mask n := by
  have := congrArg (·.testBit (n - top)) none
  simpa [allBut, Nat.add_sub_cancel' large] using this

/-- The number whose bit `i` says whether entry `i` passes the test. -/
@[specialize] def maskOf (test : Nat → Bool) (entries : List Nat) : Nat :=
  entries.foldr (fun entry mask => 2 * mask + (test entry).toNat) 0

theorem testBit_maskOf (test : Nat → Bool) (entries : List Nat) (i : Nat) :
    (maskOf test entries).testBit i = true ↔ ∃ entry, entries[i]? = some entry ∧ test entry = true := by
  induction entries generalizing i with
  | nil => simp [maskOf]
  | cons first others ih =>
    have unfolded : maskOf test (first :: others) = 2 * maskOf test others + (test first).toNat := rfl
    cases i with
    | zero => cases passes : test first <;> simp [unfolded, passes]
    | succ i =>
      have := Bool.toNat_lt (test first)
      rw [Nat.testBit_succ, show maskOf test (first :: others) / 2 = maskOf test others by omega, ih]
      simp

theorem testBit_maskOf_range (test : Nat → Bool) (stop i : Nat) :
    (maskOf test (List.range stop)).testBit i = true ↔ i < stop ∧ test i = true := by
  rw [testBit_maskOf]; grind

def joinMask (first j second : Nat) : Nat := first &&& ((second + 1) <<< j - 1)

theorem allBut_joinMask (first j second : Nat) :
    allBut (joinMask first j second) = join (allBut first) j (allBut second) := by
  have positive := Nat.two_pow_pos j
  have split : (second + 1) <<< j - 1 = 2 ^ j * second + (2 ^ j - 1) := by rw [Nat.shiftLeft_eq]; grind
  refine set_ext fun n => ?_
  simp only [allBut, join, joinMask, split, Nat.testBit_and, Nat.testBit_two_pow_sub_one,
    Nat.testBit_two_pow_mul_add _ (show 2 ^ j - 1 < 2 ^ j by omega)]
  by_cases low : n < j
  · grind
  · obtain ⟨b, rfl⟩ := Nat.exists_eq_add_of_le (Nat.le_of_not_lt low)
    cases first.testBit (j + b) <;> simp [low]

/-- Adds all the multiples of `a` to a set, by doubling. -/
def withMultiples (mask a : Nat) : Nat :=
  if a = 0 ∨ mask.log2 < a then mask else withMultiples (joinMask mask a mask) (2 * a)
termination_by mask + 1 - a
decreasing_by
  have : joinMask mask a mask ≤ mask := Nat.and_le_left
  have := Nat.log2_le_self mask
  omega

theorem allBut_withMultiples_iff (mask a n : Nat) :
    allBut (withMultiples mask a) n ↔ ∃ s k, allBut mask s ∧ n = s + k * a := by
  fun_induction withMultiples mask a with
  | case1 mask a done =>
    refine ⟨fun member => ⟨n, 0, member, by simp⟩, ?_⟩
    rintro ⟨s, _ | k, member, rfl⟩
    · simpa
    · obtain rfl | large := done
      · simpa
      · exact allBut_beyond (by rw [Nat.succ_mul]; omega)
  | case2 mask a _ ih =>
    rw [ih, allBut_joinMask]
    constructor
    · rintro ⟨s, k, member | ⟨s, member, rfl⟩, rfl⟩
      · exact ⟨s, 2 * k, member, by grind⟩
      · exact ⟨s, 2 * k + 1, member, by grind⟩
    · rintro ⟨s, k, member, rfl⟩
      obtain ⟨l, rfl | rfl⟩ : ∃ l, k = 2 * l ∨ k = 2 * l + 1 := ⟨k / 2, by omega⟩
      · exact ⟨s, l, .inl member, by grind⟩
      · exact ⟨a + s, l, .inr ⟨s, member, rfl⟩, by grind⟩

theorem allBut_withMultiples {mask : Nat} (monoid : IsMonoid (allBut mask)) (a : Nat) :
    allBut (withMultiples mask a) = after (allBut mask) a :=
  set_ext fun n => by rw [allBut_withMultiples_iff, monoid.after_iff]

/-- The numbers below `stop` that are no sums of the generators. -/
def gapsBelowMask (generators : List Nat) (stop : Nat) : Nat :=
  generators.foldr (fun a mask => withMultiples mask a) ((1 <<< (stop - 1) - 1) <<< 1)

theorem allBut_gapsBelowMask (generators : List Nat) (stop n : Nat) :
    allBut (gapsBelowMask generators stop) n ↔ IsSum generators n ∨ stop ≤ n := by
  induction generators generalizing n with
  | nil =>
    have : IsSum [] n ↔ n = 0 := ⟨fun sum => by cases sum <;> simp_all, (· ▸ .zero)⟩
    simp only [gapsBelowMask, List.foldr_nil, allBut, Nat.testBit_shiftLeft, Nat.one_shiftLeft,
      Nat.testBit_two_pow_sub_one, this]
    grind
  | cons a others ih =>
    rw [gapsBelowMask, List.foldr_cons, ← gapsBelowMask, allBut_withMultiples_iff, isSum_cons,
      (isSum_isMonoid others).after_iff]
    constructor
    · rintro ⟨s, k, member, same⟩
      exact ((ih s).1 member).imp (⟨s, k, ·, same⟩) (by omega)
    · rintro (⟨s, k, sum, same⟩ | large)
      · exact ⟨s, k, (ih s).2 (.inl sum), same⟩
      · exact ⟨n, 0, (ih n).2 (.inr large), by simp⟩

def showMonoid (mask : Nat) : Shown (IsMonoid (allBut mask)) := do
  let ⟨zero, closed⟩ ← require (allBut mask 0 ∧
    allBetween 0 (mask.log2 + 1) fun a => mask.testBit a || joinMask mask a mask == mask)
    "a member is not closed under addition"
  return ⟨zero, fun {a b} first second => by
    by_cases small : a < mask.log2 + 1
    · have same : joinMask mask a mask = mask := by
        simpa [show mask.testBit a = false from first] using allBetween_iff.1 closed a (by omega) small
      rw [← same, allBut_joinMask]
      exact .inr ⟨b, second, rfl⟩
    · exact allBut_beyond (by omega)⟩

def showSymmetricMask (mask : Nat) : Shown (IsSymmetric (allBut mask)) := do
  if none : mask = 0 then
    return ⟨_, (symmetricAbout_iff (top := 0) fun _ _ => by simp [none, allBut]).2 (by omega)⟩
  let top := mask.log2 + 1
  let ⟨mirrored⟩ ← require (allBetween 0 top fun n => mask.testBit n != mask.testBit (top - 1 - n))
    "a position is not symmetric"
  return ⟨_, (symmetricAbout_iff (top := top) fun _ => allBut_beyond).2 fun n low => by
    have := allBetween_iff.1 mirrored n (by omega) low
    grind [allBut]⟩

end Sylver
