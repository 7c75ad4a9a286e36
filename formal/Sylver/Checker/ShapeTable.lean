import Sylver.Checker.ShapeKeys

/-! # All the shapes of a core, numbered as in a proof file -/

namespace Sylver

variable {H I : NatSet}

/-- Puts in front of `later` the shapes that have these generators and any of the gaps still to be
decided. Those with a gap come before those without it. -/
private def listShapes {core : Core H} (principal : Memo core.principalKey) :
    (undecided : List Nat) → (key : Nat) → (generators : List Nat) → (later : List (List Nat)) → List (List Nat)
  | [], _, generators, later => generators :: later
  | gap :: undecided, key, generators, later =>
    let joined := key &&& principal.get gap
    let without := listShapes principal undecided key generators later
    if joined = key then without else listShapes principal undecided joined (gap :: generators) without

private theorem listShapes_keeps {core : Core H} (principal : Memo core.principalKey) (undecided : List Nat)
    (key : Nat) (generators : List Nat) (later : List (List Nat)) :
    ∀ shape ∈ later, shape ∈ listShapes principal undecided key generators later := by
  fun_induction listShapes <;> grind

private theorem listShapes_complete {core : Core H} (principal : Memo core.principalKey) (shape : IsShape H I)
    (undecided : List Nat) (key : Nat) (generators : List Nat) (later : List (List Nat))
    (isKey : core.IsKey key (generated H generators)) (within : generated H generators ⊆ I)
    (reachable : ∀ n, I n → generated H generators n ∨ n ∈ undecided) :
    ∃ found ∈ listShapes principal undecided key generators later, generated H found = I := by
  induction undecided generalizing key generators later with
  | nil => exact ⟨generators, .head _, subset_antisymm within (by simpa [subset_iff] using reachable)⟩
  | cons gap undecided ih =>
    have own := generated_isShape core.isCore.toIsMonoid generators
    rw [listShapes, Memo.get_eq]
    by_cases needed : I gap ∧ ¬ generated H generators gap
    · rw [if_neg (mt (isKey.join_eq_iff own gap).1 needed.2)]
      refine ih _ _ _ ?_ ?_ ?_ <;> rw [generated_cons]
      · exact isKey.join own gap
      · exact fun n => Or.rec (within n) fun ⟨h, member, same⟩ => same ▸ shape.add needed.1 member
      · intro n has
        have := reachable n has; have := core.isCore.zero
        grind [join]
    · obtain ⟨found, listed, same⟩ := ih key generators later isKey within (by grind)
      refine ⟨found, ?_, same⟩
      split
      · exact listed
      · exact listShapes_keeps _ _ _ _ _ _ listed

/-- A hash table that suggests where a key is. Each suggestion is compared with the key in full, so the
table needs no trust. -/
structure KeyIndex where
  slots : Array Nat
  shift : UInt64

namespace KeyIndex

/-- How many slots are tried before all the keys are. -/
@[inline] def mostProbes : Nat := 64

@[inline] def firstSlot (shift : UInt64) (key : Nat) : Nat :=
  ((key.toUInt64 * 0x9E3779B97F4A7C15) >>> shift).toNat

/-- Puts `i` into the first free slot from `slot` on. A free slot holds the count of keys. -/
private def insert (count i slot : Nat) (slots : Array Nat) : Array Nat :=
  if _ : slot < slots.size then
    if slots[slot] = count then slots.set slot i else insert count i (slot + 1) slots
  else slots

def build (keys : Array Nat) : KeyIndex :=
  let bits := keys.size.log2 + 2
  let shift := (64 - bits).toUInt64
  ⟨keys.size.fold (init := .replicate (2 ^ bits + mostProbes) keys.size) fun i _ =>
    insert keys.size i (firstSlot shift keys[i]), shift⟩

@[irreducible] def probe (slots keys : @& Array Nat) (key : @& Nat) : (probesLeft slot : Nat) → Nat
  | 0, _ => keys.findIdx (· == key)
  | probesLeft + 1, slot =>
    let i := slots.getD slot 0
    if (if _ : i < keys.size then keys[i] == key else false) then i
    else probe slots keys key probesLeft (slot + 1)

theorem probe_finds {slots keys : Array Nat} {key : Nat} (member : key ∈ keys) (probesLeft slot : Nat) :
    keys[probe slots keys key probesLeft slot]? = some key := by
  fun_induction probe with
  | case1 =>
    have low : keys.findIdx (· == key) < keys.size := Array.findIdx_lt_size_of_exists ⟨key, member, by simp⟩
    simpa [low] using Array.findIdx_getElem (w := low)
  | case2 => grind
  | case3 => assumption

end KeyIndex

structure Shapes (H : NatSet) where
  core : Core H
  principal : Memo core.principalKey
  generatorLists : Array (List Nat)
  keys : Array Nat
  index : KeyIndex
  keys_eq : keys = generatorLists.map (Core.shiftedKey core.principalKey 0)
  complete : ∀ I, IsShape H I → ∃ generators ∈ generatorLists, generated H generators = I

namespace Shapes

def build (core : Core H) : Shapes H :=
  -- Keys are wanted for the sum of a generator, which is at most `f`, and the length of a move down.
  let principal := Memo.build (2 * core.f + 64) core.principalKey
  let generatorLists := (listShapes principal core.gaps (principal.get 0) [] []).toArray
  let keys := generatorLists.map (Core.shiftedKey principal.get 0)
  { core, principal, generatorLists, keys
    index := ⟨#[], 0⟩
    keys_eq := by simp only [keys, show principal.get = core.principalKey from funext principal.get_eq]
    complete := fun I shape => by
      simpa [generatorLists] using listShapes_complete principal shape core.gaps (core.principalKey 0) [] []
        (core.generated_isKey []) (generated_nil ▸ fun _ => shape.of_core)
        (fun n _ => by rw [generated_nil, core.mem_gaps]; exact Classical.em _) }

variable (shapes : Shapes H)

/-- The same shapes with an index, without which a look-up goes through all the keys. An index is not
kept, since making one takes less time than fetching an old one into the cache. -/
@[reducible] def indexed : Shapes H := { shapes with index := .build shapes.keys }

@[inline] def size : Nat := shapes.keys.size

@[inline] def generators (i : Nat) : List Nat := shapes.generatorLists.getD i []

/-- The shape with the number `i`. -/
def set (i : Nat) : NatSet := generated H (shapes.generators i)

/-- `i` is the number of the shape `I`. -/
def Numbers (i : Nat) (I : NatSet) : Prop := i < shapes.size ∧ shapes.set i = I

include shapes in
theorem monoid : IsMonoid H := shapes.core.isCore.toIsMonoid

theorem isShape (i : Nat) : IsShape H (shapes.set i) := generated_isShape shapes.monoid _

theorem isKey {i : Nat} (low : i < shapes.size) : shapes.core.IsKey (shapes.keys.getD i 0) (shapes.set i) := by
  have : i < shapes.generatorLists.size := by simpa [size, shapes.keys_eq] using low
  simpa [shapes.keys_eq, set, generators, this] using shapes.core.generated_isKey shapes.generatorLists[i]

@[inline] def find (key : Nat) : Nat :=
  KeyIndex.probe shapes.index.slots shapes.keys key KeyIndex.mostProbes
    (KeyIndex.firstSlot shapes.index.shift key)

theorem find_numbers {key : Nat} (isKey : shapes.core.IsKey key I) (shape : IsShape H I) :
    shapes.Numbers (shapes.find key) I := by
  obtain ⟨generators, listed, rfl⟩ := shapes.complete I shape
  have member : key ∈ shapes.keys := shapes.keys_eq ▸ Array.mem_map.2
    ⟨generators, listed, ((shapes.core.generated_isKey generators).eq_iff isKey shape shape).2 rfl⟩
  have found : shapes.keys[shapes.find key]? = some key := KeyIndex.probe_finds member ..
  have low : shapes.find key < shapes.size := (Array.getElem?_eq_some_iff.1 found).1
  exact ⟨low, ((shapes.isKey low).eq_iff isKey (shapes.isShape _) shape).1 (by simp [found])⟩

theorem exists_number (shape : IsShape H I) : ∃ i, shapes.Numbers i I := by
  obtain ⟨generators, _, rfl⟩ := shapes.complete I shape
  exact ⟨_, shapes.find_numbers (shapes.core.generated_isKey generators) shape⟩

/-- The number of `H ∪ (j + I)`, where the generators are those of `I`. -/
def findShifted (shapes : @& Shapes H) (j : @& Nat) (generators : @& List Nat) : Nat :=
  shapes.find (Core.shiftedKey shapes.principal.get j generators)

theorem findShifted_numbers (j : Nat) (generators : List Nat) :
    shapes.Numbers (shapes.findShifted j generators) (join H j (generated H generators)) := by
  rw [findShifted, show shapes.principal.get = shapes.core.principalKey from funext shapes.principal.get_eq]
  exact shapes.find_numbers (shapes.core.shiftedKey_isKey j generators)
    (shapes.monoid.isShape.join j (generated_isShape shapes.monoid _))

@[inline] def findGenerated (generators : List Nat) : Nat := shapes.findShifted 0 generators

theorem findGenerated_numbers (generators : List Nat) :
    shapes.Numbers (shapes.findGenerated generators) (generated H generators) :=
  (generated_isShape shapes.monoid generators).join_zero ▸ shapes.findShifted_numbers 0 generators

def pure : Nat := shapes.findGenerated []

theorem pure_numbers : shapes.Numbers shapes.pure H := by
  simpa only [generated_nil, pure] using shapes.findGenerated_numbers []

/-- The target of a move `j` below a side with the shape `i`. -/
@[inline] def below (i j : Nat) : Nat := shapes.findShifted j (shapes.generators i)

theorem below_numbers (i j : Nat) : shapes.Numbers (shapes.below i j) (join H j (shapes.set i)) :=
  shapes.findShifted_numbers ..

/-- The target of a move `j` above the start of a side with the shape `i`. -/
@[inline] def above (i j : Nat) : Nat := shapes.find (shapes.keys.getD i 0 &&& shapes.principal.get j)

theorem above_numbers {i : Nat} (low : i < shapes.size) (j : Nat) :
    shapes.Numbers (shapes.above i j) (join (shapes.set i) j H) := by
  rw [above, Memo.get_eq]
  exact shapes.find_numbers ((shapes.isKey low).join (shapes.isShape i) j)
    ((shapes.isShape i).join j shapes.monoid.isShape)

@[inline] def has (i j : Nat) : Bool := shapes.keys.getD i 0 &&& shapes.principal.get j = shapes.keys.getD i 0

theorem has_iff {i : Nat} (low : i < shapes.size) (j : Nat) : shapes.has i j = true ↔ shapes.set i j := by
  rw [has, decide_eq_true_iff, Memo.get_eq, (shapes.isKey low).join_eq_iff (shapes.isShape i)]

theorem mem_gaps_of_lacks {i j : Nat} (lacks : ¬ shapes.set i j) : j ∈ shapes.core.gaps :=
  (shapes.core.mem_gaps j).2 (mt (shapes.isShape i).of_core lacks)

end Shapes

end Sylver
