import Sylver.Checker.ShapeTable

/-!
# The targets of one move from all shapes

A shape's parent lacks its largest generator. The target from a shape is that from its parent, with one
more generator, and most often that changes nothing. So a whole table costs far less than its look-ups.
-/

namespace Sylver

variable {H K : NatSet}

structure Parents (shapes : Shapes H) where
  parent : Memo fun i => shapes.findGenerated (shapes.generators i).tail
  /-- The generator that the parent lacks, or 0 for the pure shape. -/
  added : Memo fun i => (shapes.generators i).headD 0

def Parents.build (shapes : Shapes H) : Parents shapes := ⟨.build shapes.size _, .build shapes.size _⟩

/-- For each shape `I` of `H`, the number of `K ∪ (j + I + K)` among the shapes of `K`. The table starts with
the last shape, since each shape comes before its parent. -/
structure Targets (source : Shapes H) (destination : Shapes K) (j : Nat) where
  table : Array Nat
  numbers : ∀ r (_ : r < table.size),
    destination.Numbers table[r] (join K j (generated K (source.generators (source.size - 1 - r))))

namespace Targets

variable {source : Shapes H} {destination : Shapes K} {j : Nat}

@[inline] def get (targets : Targets source destination j) (i : Nat) : Nat :=
  if _ : i < source.size ∧ source.size - 1 - i < targets.table.size then targets.table[source.size - 1 - i]
  else destination.findShifted j (source.generators i)

theorem get_numbers (targets : Targets source destination j) (i : Nat) :
    destination.Numbers (targets.get i) (join K j (generated K (source.generators i))) := by
  unfold get
  split
  next known => simpa only [show source.size - 1 - (source.size - 1 - i) = i by omega] using targets.numbers _ known.2
  next => exact destination.findShifted_numbers ..

private theorem from_parent (within : H ⊆ K) (parents : Parents source) {i old : Nat}
    (number : destination.Numbers old (join K j (generated K (source.generators (parents.parent.get i))))) :
    join (destination.set old) (j + parents.added.get i) K = join K j (generated K (source.generators i)) := by
  rw [number.2, Memo.get_eq, Memo.get_eq, generated_in_larger source.monoid destination.monoid within, ← Shapes.set,
    (source.findGenerated_numbers _).2, ← generated_in_larger source.monoid destination.monoid within]
  refine set_ext fun n => ?_
  cases source.generators i with
  | nil => simp [join, generated_nil]
  | cons a others =>
    simp only [List.tail_cons, List.headD_cons, generated_cons, join, or_and_right, exists_or]; grind

private def extend (within : H ⊆ K) (parents : @& Parents source) (targets : Targets source destination j) :
    Targets source destination j :=
  if targets.table.size < source.size then
    let i := source.size - 1 - targets.table.size
    let old := targets.get (parents.parent.get i)
    let added := j + parents.added.get i
    let target := if destination.has old added then old else destination.above old added
    extend within parents ⟨targets.table.push target, by
      have number := targets.get_numbers (parents.parent.get i)
      intro r low
      rw [Array.getElem_push]
      split
      · exact targets.numbers r ‹_›
      rw [show r = targets.table.size by grind, ← from_parent within parents number]
      unfold target
      split
      next has => exact ⟨number.1, (((destination.isShape _).join_eq_self destination.monoid _).2
        ((destination.has_iff number.1 _).1 has)).symm⟩
      next => exact destination.above_numbers number.1 _⟩
  else targets
termination_by source.size - targets.table.size
decreasing_by simp only [Array.size_push]; omega

def build (parents : Parents source) (destination : Shapes K) (within : H ⊆ K) (j : Nat) :
    Targets source destination j := extend within parents ⟨.emptyWithCapacity source.size, by simp⟩

theorem child_numbers {g : Nat} {child : Shapes (after H g)} (targets : Targets source child 0) (i : Nat) :
    child.Numbers (targets.get i) (sumset (source.set i) (after H g)) := by
  have number := targets.get_numbers i
  rwa [(generated_isShape child.monoid _).join_zero,
    generated_in_larger source.monoid child.monoid (subset_after H g)] at number

end Targets

end Sylver
