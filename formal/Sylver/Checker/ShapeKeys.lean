import Sylver.Checker.Names

/-!
# Shapes by their generators, and their keys

A shape is held as a list of the gaps that generate it. Its key has one bit for each gap of the core,
which is set if the shape lacks that gap. So the key of a union is a bitwise AND, and in all but the
largest blocks it fits a machine word.
-/

namespace Sylver

variable {H I K : NatSet}

/-- The shape that `H` and some numbers generate. -/
def generated (H : NatSet) (generators : List Nat) : NatSet :=
  fun n => ∃ a ∈ 0 :: generators, ∃ h, H h ∧ n = a + h

theorem generated_isShape (monoid : IsMonoid H) (generators : List Nat) :
    IsShape H (generated H generators) where
  zero := ⟨0, .head _, 0, monoid.zero, rfl⟩
  add := fun {_ k} ⟨a, has, h, member, _⟩ other => ⟨a, has, h + k, monoid.add member other, by omega⟩

theorem generated_nil : generated H [] = H := set_ext fun n => by simp [generated]

theorem generated_cons (a : Nat) (generators : List Nat) :
    generated H (a :: generators) = join (generated H generators) a H :=
  set_ext fun n => by simp only [generated, join, List.mem_cons]; grind

theorem generated_in_larger (small : IsMonoid H) (large : IsMonoid K) (within : H ⊆ K) (generators : List Nat) :
    generated K generators = sumset (generated H generators) K := by
  refine subset_antisymm (fun _ ⟨a, has, k, inLarge, same⟩ => ?_) ?_
  · exact ⟨a, k, ⟨a, has, 0, small.zero, rfl⟩, inLarge, same⟩
  · rintro _ ⟨_, k, ⟨a, has, h, member, rfl⟩, inLarge, rfl⟩
    exact ⟨a, has, h + k, large.add (within h member) inLarge, by omega⟩

theorem IsShape.join_eq_self (shape : IsShape H I) (monoid : IsMonoid H) (j : Nat) :
    Sylver.join I j H = I ↔ I j :=
  ⟨fun same => same ▸ .inr ⟨0, monoid.zero, rfl⟩, fun member => set_ext fun _ =>
    ⟨Or.rec id fun ⟨_, other, same⟩ => same ▸ shape.add member other, .inl⟩⟩

namespace Core

def IsKey (core : Core H) (key : Nat) (I : NatSet) : Prop :=
  ∀ i, key.testBit i = true ↔ ∃ gap, core.gaps[i]? = some gap ∧ ¬ I gap

variable {core : Core H} {key other : Nat}

theorem IsKey.union (first : core.IsKey key I) (second : core.IsKey other K) :
    core.IsKey (key &&& other) fun n => I n ∨ K n := fun i => by
  rw [Nat.testBit_and, Bool.and_eq_true, first i, second i]; grind

/-- Keys are exact. -/
theorem IsKey.eq_iff (first : core.IsKey key I) (second : core.IsKey other K) (shapeI : IsShape H I)
    (shapeK : IsShape H K) : key = other ↔ I = K := by
  refine ⟨fun same => set_ext fun n => ?_, fun same => Nat.eq_of_testBit_eq fun i => ?_⟩
  · by_cases member : H n
    · exact iff_of_true (shapeI.of_core member) (shapeK.of_core member)
    · obtain ⟨i, at_i⟩ := List.getElem?_of_mem ((core.mem_gaps n).2 member)
      have := first i; have := second i
      grind
  · rw [Bool.eq_iff_iff, first i, second i, same]

/-- The key of `H ∪ (j + H)`. -/
def principalKey (core : Core H) (j : Nat) : Nat :=
  maskOf (fun gap => gap < j || core.mask.testBit (gap - j)) core.gaps

theorem principalKey_isKey (core : Core H) (j : Nat) : core.IsKey (core.principalKey j) (join H j H) := by
  intro i
  rw [principalKey, testBit_maskOf]
  refine exists_congr fun gap => and_congr_right fun at_i => ?_
  have lacks := (core.mem_gaps gap).1 (List.mem_of_getElem? at_i)
  have := core.testBit_iff (gap - j)
  grind [join]

theorem IsKey.join (isKey : core.IsKey key I) (shape : IsShape H I) (j : Nat) :
    core.IsKey (key &&& core.principalKey j) (join I j H) := by
  have union := isKey.union (core.principalKey_isKey j)
  rwa [show (fun n => I n ∨ Sylver.join H j H n) = Sylver.join I j H from
    set_ext fun n => by have := @shape.of_core _ _ n; grind [Sylver.join]] at union

theorem IsKey.join_eq_iff (isKey : core.IsKey key I) (shape : IsShape H I) (j : Nat) :
    key &&& core.principalKey j = key ↔ I j := by
  rw [(isKey.join shape j).eq_iff isKey (shape.join j core.isCore.isShape) shape,
    shape.join_eq_self core.isCore.toIsMonoid]

/-- The key of `H ∪ (j + I)`, where the generators are those of `I`. -/
@[inline] def shiftedKey (principal : Nat → Nat) (j : Nat) (generators : List Nat) : Nat :=
  generators.foldl (fun key a => key &&& principal (j + a)) (principal j)

theorem shiftedKey_isKey (core : Core H) (j : Nat) (generators : List Nat) :
    core.IsKey (shiftedKey core.principalKey j generators) (join H j (generated H generators)) := by
  have shape := generated_isShape core.isCore.toIsMonoid
  suffices ∀ key earlier, core.IsKey key (join H j (generated H earlier)) →
      core.IsKey (generators.foldl (fun key a => key &&& core.principalKey (j + a)) key)
        (join H j (generated H (generators.reverse ++ earlier))) by
    have := this _ [] (by rw [generated_nil]; exact core.principalKey_isKey j)
    rwa [show generated H (generators.reverse ++ []) = generated H generators from
      set_ext fun n => by simp [generated]] at this
  induction generators with
  | nil => exact fun _ _ => id
  | cons a others ih =>
    intro key earlier isKey
    rw [List.reverse_cons, List.append_assoc]
    refine ih _ (a :: earlier) ?_
    have joined := isKey.join (core.isCore.isShape.join j (shape earlier)) (j + a)
    rwa [show join (join H j (generated H earlier)) (j + a) H = join H j (generated H (a :: earlier)) from
      set_ext fun n => by simp only [generated_cons, join, or_and_right, exists_or]; grind] at joined

theorem generated_isKey (core : Core H) (generators : List Nat) :
    core.IsKey (shiftedKey core.principalKey 0 generators) (generated H generators) :=
  (generated_isShape core.isCore.toIsMonoid generators).join_zero ▸ core.shiftedKey_isKey 0 generators

end Core

end Sylver
