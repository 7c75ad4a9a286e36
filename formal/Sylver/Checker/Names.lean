import Sylver.Checker.Masks

/-! # Positions and cores by their names, which are their minimal generators -/

namespace Sylver

/-- The most bits that a set may take. -/
def mostBits : Nat := 2 ^ 26

/-- Testing one bit of a large set copies it. So a loop of such tests is limited by their count times the bits. -/
def mostBitsCopied : Nat := 2 ^ 37

def mostGenerators : Nat := 4096

def mostLargestGap : Nat := 2 ^ 18

def gcdOf (T : List Nat) : Nat := T.foldr Nat.gcd 0

def coreOf (T : List Nat) : List Nat := T.map (· / gcdOf T)

theorem gcdOf_dvd {T : List Nat} {a : Nat} (member : a ∈ T) : gcdOf T ∣ a := by
  induction member with
  | head => exact Nat.gcd_dvd_left ..
  | tail _ _ ih => exact Nat.dvd_trans (Nat.gcd_dvd_right ..) ih

theorem isSum_divided {T : List Nat} {g : Nat} (divides : ∀ a ∈ T, g ∣ a) :
    IsSum T = scale g (IsSum (T.map (· / g))) := by
  refine subset_antisymm (isSum_subset ((isSum_isMonoid _).scale g) fun a member => ?_) ?_
  · exact ⟨a / g, .of (List.mem_map_of_mem member), (Nat.mul_div_cancel' (divides a member)).symm⟩
  · rintro _ ⟨s, sum, rfl⟩
    refine isSum_subset ((isSum_isMonoid T).divided g) (List.forall_mem_map.2 fun a member => ?_) s sum
    exact (Nat.mul_div_cancel' (divides a member)).symm ▸ .of member

theorem isSum_core (T : List Nat) : IsSum T = scale (gcdOf T) (IsSum (coreOf T)) :=
  isSum_divided fun _ => gcdOf_dvd

/-- A test for being a sum of the generators, which is right up to `top`. -/
def sumTest (T : List Nat) (top : Nat) : Check {test : Nat → Bool // ∀ n ≤ top, (test n ↔ IsSum T n)} := do
  let g := gcdOf T
  limitSize (top / g) mostBits "a number divided by the gcd of its position"
  let mask := gapsBelowMask (coreOf T) (top / g + 1)
  return ⟨fun n => n % g = 0 ∧ allBut mask (n / g), fun n low => by
    have : n / g ≤ top / g := Nat.div_le_div_right low
    rw [isSum_core T, decide_eq_true_iff, allBut_gapsBelowMask, or_iff_left (by omega)]
    refine ⟨fun ⟨divides, sum⟩ => ⟨_, sum, (Nat.mul_div_cancel' (Nat.dvd_of_mod_eq_zero divides)).symm⟩, ?_⟩
    rintro ⟨s, sum, rfl⟩
    refine ⟨Nat.mul_mod_right .., ?_⟩
    obtain zero | positive := g.eq_zero_or_pos
    · simpa [zero] using IsSum.zero
    · rwa [Nat.mul_div_cancel_left _ positive]⟩

def decideSum (T : List Nat) (n : Nat) : Check (Decidable (IsSum T n)) := do
  return decidable_of_iff _ ((← sumTest T n).2 n (Nat.le_refl n))

def showSum (T : List Nat) (n : Nat) : Shown (IsSum T n) := do
  let .isTrue sum ← decideSum T n | reject s!"{n} is not in {nameOf T}"
  return ⟨sum⟩

/-- Dropping the generators that are 0, or a smaller generator plus a sum, changes no sum. -/
private theorem isSum_of_dropped {T kept : List Nat} (within : ∀ a ∈ kept, a ∈ T)
    (dropped : ∀ a ∈ T, a ∈ kept ∨ a = 0 ∨ ∃ b ∈ T, 0 < b ∧ b < a ∧ IsSum T (a - b)) :
    IsSum kept = IsSum T := by
  refine subset_antisymm (isSum_subset (isSum_isMonoid T) fun a member => .of (within a member)) fun n => ?_
  induction n using Nat.strongRecOn with
  | _ n smaller =>
  suffices ∀ k, IsSum T k → k ≤ n → IsSum kept k from fun sum => this n sum (Nat.le_refl n)
  intro k sum
  induction sum with
  | zero => exact fun _ => .zero
  | @add a k member _ ih =>
    refine fun low => (isSum_isMonoid kept).add ?_ (ih (by omega))
    obtain has | rfl | ⟨b, has, _, _, rest⟩ := dropped a member
    · exact .of has
    · exact .zero
    · rw [show a = b + (a - b) by omega]
      exact (isSum_isMonoid kept).add (smaller b (by omega) (.of has)) (smaller _ (by omega) rest)

/-- The name of what some numbers generate. Only that it generates the same needs proof. -/
def minimal (numbers : List Nat) : Check {T : List Nat // IsSum T = IsSum numbers} := do
  limitSize numbers.length mostGenerators "the count of generators"
  let top := numbers.max?.getD 0 - (numbers.filter (0 < ·)).min?.getD 0
  limitSize (numbers.length ^ 2 * (top / gcdOf numbers)) mostBitsCopied "the work of testing a name"
  let ⟨test, right⟩ ← sumTest numbers top
  let isNeeded a := 0 < a && !numbers.any fun b => 0 < b && b < a && a - b ≤ top && test (a - b)
  return ⟨((numbers.filter isNeeded).mergeSort).eraseDups, isSum_of_dropped (by simp +contextual) <| by
    simp only [List.mem_eraseDups, List.mem_mergeSort, List.mem_filter, isNeeded]
    grind⟩

def plus (T : List Nat) (n : Nat) : Check {U : List Nat // IsSum U = after (IsSum T) n} := do
  let ⟨U, same⟩ ← minimal (n :: T)
  return ⟨U, same.trans (isSum_cons T n)⟩

private theorem isSum_beyond {T : List Nat} {m start : Nat} (member : m ∈ T) (positive : 0 < m)
    (run : ∀ n, start ≤ n → n < start + m → IsSum T n) (n : Nat) (large : start ≤ n) : IsSum T n := by
  induction n using Nat.strongRecOn with
  | _ n ih =>
  by_cases inRun : n < start + m
  · exact run n large inRun
  · exact (show m + (n - m) = n by omega) ▸ .add member (ih _ (by omega) (by omega))

/-- The gaps of a finite position or the naturals. It looks twice as far each time, until it has seen as
many sums in a row as the least generator, since then every later number is a sum. -/
def gapMask (T : List Nat) : Check {mask : Nat // allBut mask = IsSum T} := do
  demand (gcdOf T == 1) s!"{nameOf T} is not finite"
  let m := T.headD 0
  let ⟨member, positive⟩ ← require (m ∈ T ∧ 0 < m) "a generator is 0"
  let rec search (start : Nat) : Nat → Check {mask : Nat // allBut mask = IsSum T}
    | 0 => throw (.noVerdict s!"the gaps of {nameOf T} go too far")
    | tries + 1 => do
      limitSize start mostBits s!"the range to search for the gaps of {nameOf T}"
      let mask := gapsBelowMask T (start + m)
      if none : mask >>> start = 0 then
        return ⟨mask, set_ext fun n => by
          have run n low (_ : n < start + m) : IsSum T n :=
            ((allBut_gapsBelowMask ..).1 (allBut_of_shift none low)).resolve_right (by omega)
          rw [allBut_gapsBelowMask]
          exact or_iff_left_of_imp fun _ => isSum_beyond member positive run n (by omega)⟩
      search (2 * start) tries
  search (2 * T.getLastD 0) mostBits.log2

def showSymmetric : (T : List Nat) → Shown (IsSymmetric (IsSum T))
  | [a, b] => do
    let ⟨positive, coprime⟩ ← require (0 < b ∧ Nat.gcd a b = 1) "a pair is not coprime"
    return ⟨pair_isSymmetric positive coprime⟩
  | T => do
    let ⟨mask, same⟩ ← gapMask T
    limitSize mask.log2 mostLargestGap s!"the largest gap of {nameOf T}"
    let ⟨symmetric⟩ ← showSymmetricMask mask
    return ⟨same ▸ symmetric⟩

def showPrime (p : Nat) : Shown (IsPrime p) := do
  let root := Nat.sqrt p
  let ⟨large, enough, noDivisor⟩ ← require
    (1 < p ∧ p < (root + 1) * (root + 1) ∧ allBetween 2 (root + 1) (p % · != 0)) s!"{p} is not prime"
  return ⟨isPrime_of_no_divisor large enough fun d low two => by
    simpa using allBetween_iff.1 noDivisor d two low⟩

/-- A finite position or the naturals, with its gaps at hand. -/
structure Core (H : NatSet) where
  mask : Nat
  /-- The largest gap, or 0 if there is none. -/
  f : Nat
  gaps : List Nat
  describes : allBut mask = H
  isCore : IsCore H f
  mem_gaps : ∀ n, n ∈ gaps ↔ ¬ H n

theorem Core.testBit_iff {H : NatSet} (core : Core H) (n : Nat) : core.mask.testBit n ↔ ¬ H n := by
  simp [← congrFun core.describes n, allBut]

def Core.ofName (T : List Nat) : Check (Core (IsSum T)) := do
  let ⟨mask, describes⟩ ← gapMask T
  let f := mask.log2
  limitSize f mostLargestGap s!"the largest gap of {nameOf T}"
  return {
    mask, f, describes
    gaps := (List.range (f + 1)).filter mask.testBit
    isCore := ⟨isSum_isMonoid T, fun _ large => describes ▸ allBut_beyond large⟩
    mem_gaps := fun n => by
      have := @allBut_beyond mask n
      rw [← describes]
      grind [allBut] }

end Sylver
