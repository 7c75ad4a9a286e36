import Sylver.Theory.Symmetric

/-! # Quiet End, and the rules Short and Prime that follow from it -/

namespace Sylver

/-- The set `g·S`. -/
def scale (g : Nat) (S : NatSet) : NatSet := fun n => ∃ s, S s ∧ n = g * s

theorem IsMonoid.scale {S : NatSet} (monoid : IsMonoid S) (g : Nat) : IsMonoid (scale g S) where
  zero := ⟨0, monoid.zero, rfl⟩
  add := fun ⟨s, first, _⟩ ⟨t, second, _⟩ => ⟨s + t, monoid.add first second, by grind⟩

/-- The multiples of `g` among the members of a monoid form a monoid too, once divided by `g`. -/
theorem IsMonoid.divided {M : NatSet} (monoid : IsMonoid M) (g : Nat) : IsMonoid fun n => M (g * n) :=
  ⟨monoid.zero, fun first second => by rw [Nat.mul_add]; exact monoid.add first second⟩

theorem after_scale (g a : Nat) (S : NatSet) : after (scale g S) (g * a) = scale g (after S a) := by
  refine subset_antisymm (after_subset ((after_isMonoid ..).scale g) ?_ ⟨a, after_self .., rfl⟩) ?_
  · exact fun _ ⟨s, member, same⟩ => ⟨s, subset_after _ _ _ member, same⟩
  · rintro _ ⟨s, member, rfl⟩
    exact after_subset ((after_isMonoid ..).divided g)
      (fun s member => subset_after (scale g S) _ _ ⟨s, member, rfl⟩) (after_self ..) s member

theorem bezout (a b : Nat) : ∃ u v : Int, a * u + b * v = Nat.gcd a b := by
  induction a, b using Nat.gcd.induction with
  | H0 b => exact ⟨0, 1, by simp⟩
  | H1 a b _ ih =>
    obtain ⟨u, v, sum⟩ := ih
    have split : ((b % a : Nat) : Int) + a * (b / a : Nat) = b := by exact_mod_cast Nat.mod_add_div b a
    exact ⟨v - (b / a : Nat) * u, u, by rw [Nat.gcd_rec a b]; grind⟩

/-- With `0 ≤ i < g`, the number `g·s + i·z` lies in `g·S + z` exactly when `s` lies in `S`. -/
private theorem hasInt_after_scale {S : NatSet} (monoid : IsMonoid S) {g z : Nat} (member : S z)
    (coprime : Nat.gcd z g = 1) (s : Int) {i : Nat} (low : i < g) :
    HasInt (after (scale g S) z) (g * s + i * z) ↔ HasInt S s := by
  constructor
  · rintro ⟨n, sum, same⟩
    obtain ⟨_, k, ⟨t, has, rfl⟩, rfl⟩ := ((monoid.scale g).after_iff ..).1 sum
    obtain ⟨u, v, one⟩ := bezout z g
    rw [coprime] at one
    push_cast at same one
    obtain ⟨q, steps⟩ : ∃ q : Int, k = i + g * q := ⟨(s - t) * u + (k - i) * v, by grind⟩
    have nonneg : 0 ≤ q := Classical.byContradiction fun negative => by
      have := Int.mul_le_mul_of_nonneg_left (show q ≤ -1 by omega) (Int.natCast_nonneg g)
      omega
    obtain ⟨q, rfl⟩ := Int.eq_ofNat_of_zero_le nonneg
    refine ⟨t + q * z, monoid.add has (monoid.mul member q), ?_⟩
    exact Int.eq_of_mul_eq_mul_left (a := g) (by omega) (by push_cast; grind)
  · rintro ⟨t, has, rfl⟩
    exact ⟨g * t + i * z, ((monoid.scale g).after_iff ..).2 ⟨_, i, ⟨t, has, rfl⟩, rfl⟩, by simp⟩

/-- Quiet End: if `S` is symmetric and holds a `z` that is coprime to `g`, then `g·S + z` is symmetric. -/
theorem quiet_end {S : NatSet} (monoid : IsMonoid S) (symmetric : IsSymmetric S) {g z : Nat}
    (positive : 0 < g) (member : S z) (coprime : Nat.gcd z g = 1) :
    IsSymmetric (after (scale g S) z) := by
  obtain ⟨F, mirrored⟩ := symmetric
  refine ⟨g * F + (g - 1) * z, fun n => ?_⟩
  obtain ⟨u, v, one⟩ := bezout z g
  rw [coprime] at one
  have split := Int.emod_add_mul_ediv (n * u) g
  have low := Int.emod_lt_of_pos (n * u) (show (0 : Int) < g by omega)
  obtain ⟨i, residue⟩ := Int.eq_ofNat_of_zero_le (Int.emod_nonneg (n * u) (show (g : Int) ≠ 0 by omega))
  rw [residue] at split low
  generalize n * u / g = q at split
  obtain ⟨s, rfl⟩ : ∃ s : Int, n = g * s + i * z := ⟨n * v + q * z, by clear residue mirrored; grind⟩
  have mirror : g * F + (g - 1) * z - (g * s + i * z) = g * (F - s) + (g - 1 - i : Nat) * z := by
    rw [show ((g - 1 - i : Nat) : Int) = g - 1 - i by omega]
    clear split one residue mirrored; grind
  rw [mirror, hasInt_after_scale monoid member coprime _ (by omega),
    hasInt_after_scale monoid member coprime _ (by omega)]
  exact mirrored s

def naturals : NatSet := fun _ => True

theorem naturals_isMonoid : IsMonoid naturals := ⟨trivial, fun _ _ => trivial⟩

theorem naturals_isSymmetric : IsSymmetric naturals :=
  ⟨_, (symmetricAbout_iff (top := 0) fun _ _ => trivial).2 (by omega)⟩

theorem isSum_single (a : Nat) : IsSum [a] = scale a naturals := by
  refine subset_antisymm (isSum_subset (naturals_isMonoid.scale a) ?_) ?_
  · simpa using ⟨1, trivial, by simp⟩
  · rintro _ ⟨k, _, rfl⟩
    exact Nat.mul_comm k a ▸ (isSum_isMonoid _).mul (.of (by simp)) k

/-- Every coprime pair is symmetric. -/
theorem pair_isSymmetric {a b : Nat} (positive : 0 < b) (coprime : Nat.gcd a b = 1) :
    IsSymmetric (IsSum [a, b]) := by
  rw [isSum_cons, isSum_single]
  exact quiet_end naturals_isMonoid naturals_isSymmetric positive trivial coprime

/-- So a coprime move that lies in `S` loses in `g·S`, except 3 in {2} and 2 in {3}. -/
theorem quiet_end_not_lost {S : NatSet} (monoid : IsMonoid S) (symmetric : IsSymmetric S) {g z : Nat}
    (large : 1 < g) (member : S z) (coprime : Nat.gcd z g = 1) (usual : ¬ (S 1 ∧ g ≤ 3 ∧ z ≤ 3)) :
    ¬ Lost (after (scale g S) z) := by
  intro lost
  refine symmetric_not_lost (after_isMonoid ..) (quiet_end monoid symmetric (by omega) member coprime)
    (fun ⟨two, three⟩ => ?_) lost
  have notOne : z ≠ 1 := fun one => not_lost_after_one _ (one ▸ lost)
  have notZero : z ≠ 0 := by rintro rfl; simp at coprime; omega
  -- As nothing is 1, a member up to 3 is no sum of two others.
  have small : ∀ n, after (scale g S) z n → n = 0 ∨ 4 ≤ n ∨ n = z ∨ (n = g ∧ S 1) := by
    refine after_subset ⟨by omega, by grind⟩ ?_ (by omega)
    rintro _ ⟨s, has, rfl⟩
    obtain _ | _ | s := s
    · omega
    · simp [has]
    · have := Nat.mul_le_mul large (show 2 ≤ s + 1 + 1 by omega); omega
  have := small 2 two
  have := small 3 three
  grind

def IsPrime (p : Nat) : Prop := 1 < p ∧ ∀ d, d ∣ p → d = 1 ∨ d = p

/-- With a prime gcd, the moves are the coprime ones and those that keep the gcd. -/
theorem lost_scale_iff {S : NatSet} (monoid : IsMonoid S) {g : Nat} (prime : IsPrime g) :
    Lost (scale g S) ↔ (∀ u, ¬ S u → ¬ Lost (after (scale g S) (g * u))) ∧
      ∀ z, Nat.gcd z g = 1 → ¬ Lost (after (scale g S) z) := by
  have large := prime.1
  have coprime_gap : ∀ z, Nat.gcd z g = 1 → ¬ scale g S z := by
    rintro _ coprime ⟨s, _, rfl⟩
    simp at coprime; omega
  rw [(monoid.scale g).lost_iff]
  refine ⟨fun ⟨_, all⟩ => ⟨fun u gap => all _ ?_, fun z coprime => all z (coprime_gap z coprime)⟩,
    fun ⟨keeping, coprime⟩ => ⟨coprime_gap 1 (by simp), fun n legal => ?_⟩⟩
  · exact fun ⟨s, has, same⟩ => gap (Nat.eq_of_mul_eq_mul_left (by omega) same ▸ has)
  · obtain one | whole := prime.2 _ (Nat.gcd_dvd_right n g)
    · exact coprime n one
    · obtain ⟨u, rfl⟩ := whole ▸ Nat.gcd_dvd_left n g
      exact keeping u fun has => legal ⟨u, has, rfl⟩

/-- Short: of the coprime moves in a short position other than {2} and {3}, only the gaps of `S` matter. -/
theorem short {S : NatSet} (monoid : IsMonoid S) (symmetric : IsSymmetric S) {g : Nat}
    (prime : IsPrime g) (usual : ¬ (S 1 ∧ g ≤ 3)) :
    Lost (scale g S) ↔ ∀ u, ¬ S u → ¬ Lost (after (scale g S) (g * u)) ∧
      (Nat.gcd u g = 1 → ¬ Lost (after (scale g S) u)) := by
  have := fun z member coprime =>
    quiet_end_not_lost monoid symmetric prime.1 (z := z) member coprime (by grind)
  rw [lost_scale_iff monoid prime]
  grind

/-- Prime: {p} is P for every prime from 5 on. -/
theorem prime_lost {p : Nat} (prime : IsPrime p) (large : 5 ≤ p) : Lost (IsSum [p]) := by
  rw [isSum_single, short naturals_isMonoid naturals_isSymmetric prime (by omega)]
  exact fun _ gap => (gap trivial).elim

theorem isPrime_of_no_divisor {p root : Nat} (large : 1 < p) (enough : p < (root + 1) * (root + 1))
    (none : ∀ d < root + 1, 2 ≤ d → p % d ≠ 0) : IsPrime p := by
  refine ⟨large, fun d ⟨e, product⟩ => ?_⟩
  have first := none d
  have second := none e
  simp only [product, Nat.mul_mod_right, Nat.mul_mod_left] at first second
  have := @Nat.mul_le_mul (root + 1) (root + 1) d e
  obtain rfl | rfl | rfl | rfl : d = 0 ∨ d = 1 ∨ e = 0 ∨ e = 1 := by omega
  all_goals omega

theorem isPrime_two : IsPrime 2 := isPrime_of_no_divisor (root := 1) (by decide) (by decide) (by decide)

theorem isPrime_three : IsPrime 3 := isPrime_of_no_divisor (root := 1) (by decide) (by decide) (by decide)

/-- The step from an assumption: with gcd 3, if no coprime move wins, the other moves decide. -/
theorem assumed_lost {S : NatSet} (monoid : IsMonoid S)
    (assumption : ∀ z, Nat.gcd z 3 = 1 → ¬ Lost (after (scale 3 S) z))
    (keeping : ∀ u, ¬ S u → ¬ Lost (after (scale 3 S) (3 * u))) : Lost (scale 3 S) :=
  (lost_scale_iff monoid isPrime_three).2 ⟨keeping, assumption⟩

end Sylver
