import Sylver.Theory.Gcd2Cells

/-!
# Three steps, and gains

These let a checker follow only a few moves from each shape. `m` is a member of `H`, such as its
multiplicity. This checker uses the third step, and the one in `sylver` uses them all.
-/

namespace Sylver.Gcd2

variable {H I : NatSet} {m : Nat}

/-- The move `2g` leads where `2(g + m)` and then `2g` do. -/
theorem step_even (member : H m) (g : Nat) :
    after (after H (g + m)) g = after H g ∧
      sumset (sumset I (after H (g + m))) (after H g) = sumset I (after H g) := by
  have monoid := after_isMonoid H g
  have within : after H (g + m) ⊆ after H g :=
    after_subset monoid (subset_after _ _) (monoid.add (after_self ..) (subset_after _ _ _ member))
  refine ⟨subset_antisymm (after_subset monoid within (after_self ..)) ?_, subset_antisymm ?_ ?_⟩
  · exact after_subset (after_isMonoid ..) (fun n has => subset_after _ _ n (subset_after _ _ n has))
      (after_self ..)
  · rintro _ ⟨_, l, ⟨i, k, has, first, rfl⟩, second, rfl⟩
    exact ⟨i, k + l, has, monoid.add (within k first) second, by omega⟩
  · exact fun _ ⟨i, k, has, inChild, same⟩ => ⟨i, k, ⟨i, 0, has, .zero, rfl⟩, inChild, same⟩

/-- The move `x + 2j` stays legal after `x + 2(j + m)`, and then leads where it did. -/
theorem step_above (monoid : IsMonoid H) (member : H m) (positive : 0 < m) {j : Nat} (gap : ¬ I j) :
    ¬ join I (j + m) H j ∧ join (join I (j + m) H) j H = join I j H := by
  refine ⟨by grind [join], set_ext fun n => ⟨?_, fun has => has.imp .inl id⟩⟩
  rintro ((has | ⟨h, has, rfl⟩) | has)
  · exact .inl has
  · exact .inr ⟨m + h, monoid.add member has, by omega⟩
  · exact .inr has

/-- The move down by `j + m` rows leads where those by `j` and then by `m` do. -/
theorem step_below (monoid : IsMonoid H) (member : H m) (j : Nat) :
    join H m (join H j I) = join H (j + m) I := by
  refine set_ext fun n => ⟨?_, fun has => has.imp id fun ⟨i, has, _⟩ => ⟨j + i, .inr ⟨i, has, rfl⟩, by omega⟩⟩
  rintro (has | ⟨_, has | ⟨i, has, rfl⟩, rfl⟩)
  · exact .inl has
  · exact .inl (monoid.add member has)
  · exact .inr ⟨i, has, by omega⟩

/-- The set `I ∪ {n}`. -/
def gain (I : NatSet) (n : Nat) : NatSet := fun k => I k ∨ k = n

/-- `n` is not in `I`, and `I ∪ {n}` is a shape. -/
def CanGain (H I : NatSet) (n : Nat) : Prop := ¬ I n ∧ IsShape H (gain I n)

/-- A gain is the move `x + 2n`, and `n` is the largest number of its class that `I` lacks. -/
theorem CanGain.is_move (monoid : IsMonoid H) {n : Nat} (can : CanGain H I n) :
    gain I n = join I n H ∧ ∀ m, H m → 0 < m → I (n + m) := by
  have above : ∀ h, H h → gain I n (n + h) := fun _ => can.2.add (.inr rfl)
  have := monoid.zero
  exact ⟨set_ext fun k => by grind [gain, join], by grind [gain]⟩

/-- Every shape but `H` comes from a smaller one by a gain, so all come from `H` by gains. -/
theorem exists_last_gain (monoid : IsMonoid H) (shape : IsShape H I) (other : I ≠ H) :
    ∃ K n, IsShape H K ∧ CanGain H K n ∧ I = gain K n := by
  obtain ⟨n, ⟨has, gap⟩, least⟩ := exists_least (p := fun n => I n ∧ ¬ H n) <|
    Classical.byContradiction fun none => other <| set_ext fun n => ⟨by grind, shape.of_core⟩
  have same : I = gain (fun k => I k ∧ k ≠ n) n := set_ext fun k => by grind [gain]
  refine ⟨fun k => I k ∧ k ≠ n, n, ⟨⟨shape.zero, fun zero => gap (zero ▸ monoid.zero)⟩, ?_⟩,
    ⟨by simp, same ▸ shape⟩, same⟩
  intro i h ⟨hasI, _⟩ member
  have := least i; have := @monoid.add i h
  exact ⟨shape.add hasI member, by grind⟩

/-- If `I` gains `a`, its target `j` rows down gains `j + a`, unless that is in `H`. -/
theorem below_gain (j : Nat) {a : Nat} (gap : ¬ I a) :
    join H j (gain I a) = gain (join H j I) (j + a) ∧ (join H j I (j + a) ↔ H (j + a)) :=
  ⟨set_ext fun n => by simp only [gain, join]; grind, by grind [join]⟩

/-- `I` can gain the greatest member `n` of `g + I` that it lacks, and that does not change where `2g`
leads. If `I` is a shape of the child by `g + m`, then so is `I ∪ {n}`. -/
theorem even_gain (monoid : IsMonoid H) (shape : IsShape H I) {g i : Nat} (has : I i) (gap : ¬ I (g + i))
    (greatest : ∀ k, i < k → I k → I (g + k)) :
    CanGain H I (g + i) ∧ sumset (gain I (g + i)) (after H g) = sumset I (after H g) ∧
      ∀ m, H m → 0 < m → IsShape (after H (g + m)) I → IsShape (after H (g + m)) (gain I (g + i)) := by
  have above : ∀ h, H h → gain I (g + i) (g + i + h) := fun h member => by
    have := greatest (i + h); have := shape.add has member; grind [gain]
  have gained : IsShape H (gain I (g + i)) := ⟨.inl shape.zero, by
    rintro k h (old | rfl) member
    · exact .inl (shape.add old member)
    · exact above h member⟩
  refine ⟨⟨gap, gained⟩, subset_antisymm ?_ fun _ ⟨k, l, old, rest⟩ => ⟨k, l, .inl old, rest⟩, ?_⟩
  · rintro _ ⟨k, l, old | rfl, inChild, rfl⟩
    · exact ⟨k, l, old, inChild, rfl⟩
    · exact ⟨i, g + l, has, (after_isMonoid ..).add (after_self ..) inChild, by omega⟩
  refine fun m member positive ofChild => ⟨.inl shape.zero, ?_⟩
  rintro k _ (old | rfl) inChild
  · exact .inl (ofChild.add old inChild)
  obtain ⟨h, _ | k, inH, rfl⟩ := (monoid.after_iff ..).1 inChild
  · simpa using above h inH
  have next := greatest (i + (g + m)) (by omega) (ofChild.add has (after_self ..))
  have := ofChild.add next ((monoid.after_iff ..).2 ⟨h, k, inH, rfl⟩)
  exact .inl (by grind)

end Sylver.Gcd2
