import Sylver.Theory.QuietEnd

/-! # Shapes and sides, which both tablebases are made of -/

namespace Sylver

/-- A shape of `H` holds 0, and is closed under adding members of `H`. -/
structure IsShape (H I : NatSet) : Prop where
  zero : I 0
  add : ∀ {i h}, I i → H h → I (i + h)

/-- The set `A ∪ (j + B)`. -/
def join (A : NatSet) (j : Nat) (B : NatSet) : NatSet := fun n => A n ∨ ∃ b, B b ∧ n = j + b

/-- The set `I + K`. With the child `K = H + ⟨g⟩`, it is the shape `I + ⟨g⟩`. -/
def sumset (I K : NatSet) : NatSet := fun n => ∃ i k, I i ∧ K k ∧ n = i + k

/-- The set `x + g·I`. -/
def side (g x : Nat) (I : NatSet) : NatSet := fun n => ∃ i, I i ∧ n = x + g * i

/-- A monoid with no gap above `f`. -/
structure IsCore (H : NatSet) (f : Nat) : Prop extends IsMonoid H where
  beyond : ∀ n, f < n → H n

variable {H I K : NatSet} {f : Nat}

theorem IsMonoid.isShape (monoid : IsMonoid H) : IsShape H H := ⟨monoid.zero, monoid.add⟩

/-- The half or the core of a finite position has finitely many gaps too. -/
theorem IsCore.divided (core : IsCore H f) {g : Nat} (positive : 0 < g) : IsCore (fun n => H (g * n)) f :=
  ⟨core.toIsMonoid.divided g, fun n large => core.beyond _
    (Nat.lt_of_lt_of_le large (Nat.le_mul_of_pos_left n positive))⟩

theorem IsCore.after (core : IsCore H f) (g : Nat) : IsCore (after H g) f :=
  ⟨after_isMonoid H g, fun n large => subset_after _ _ n (core.beyond n large)⟩

theorem IsShape.of_core (shape : IsShape H I) {h : Nat} (member : H h) : I h := by
  simpa using shape.add shape.zero member

theorem IsShape.join (first : IsShape H I) (j : Nat) (second : IsShape H K) : IsShape H (join I j K) where
  zero := .inl first.zero
  add := by
    rintro _ h (has | ⟨b, has, rfl⟩) member
    · exact .inl (first.add has member)
    · exact .inr ⟨b + h, second.add has member, by omega⟩

theorem IsShape.child (shape : IsShape H I) (g : Nat) : IsShape (after H g) (sumset I (after H g)) where
  zero := ⟨0, 0, shape.zero, .zero, rfl⟩
  add := fun {_ h} ⟨i, k, has, inChild, _⟩ member =>
    ⟨i, k + h, has, (after_isMonoid ..).add inChild member, by omega⟩

theorem IsShape.join_zero (shape : IsShape H I) : Sylver.join H 0 I = I :=
  set_ext fun n => by have := @shape.of_core _ _ n; simp [Sylver.join]; grind

/-- A move more than `f` below a side leaves the pure shape. -/
theorem IsCore.join_far (core : IsCore H f) {j : Nat} (far : f < j) (I : NatSet) : join H j I = H :=
  set_ext fun n => ⟨fun member => member.elim id fun ⟨_, _, _⟩ => core.beyond n (by omega), .inl⟩

theorem join_exceeds (monoid : IsMonoid H) {j : Nat} (gap : ¬ I j) : Exceeds (join I j H) I :=
  ⟨fun _ => .inl, j, .inr ⟨0, monoid.zero, rfl⟩, gap⟩

/-- Induction from larger shapes to smaller ones. -/
theorem IsCore.shape_induction (core : IsCore H f) {motive : NatSet → Prop}
    (step : ∀ I, IsShape H I → (∀ j, ¬ I j → motive (join I j H)) → motive I)
    (shape : IsShape H I) : motive I :=
  stable_induction (Index := {I // IsShape H I}) (Nat.succ_pos f) (·.1)
    (fun I _ member => I.2.add member (core.beyond _ (by omega))) (motive := fun I => motive I.1)
    (fun I ih => step I I.2 fun j gap =>
      ih ⟨_, I.2.join j core.isShape⟩ (join_exceeds core.toIsMonoid gap)) ⟨I, shape⟩

/-! ## What each kind of move does to a side

In each lemma, `M` is the position after the move. -/

variable {M : NatSet} {g x : Nat}

theorem side_self (shape : IsShape H I) : side g x I x := ⟨0, shape.zero, rfl⟩

theorem side_pure_subset (monoid : IsMonoid M) (multiples : scale g H ⊆ M) (least : M x) :
    side g x H ⊆ M := fun _ ⟨h, member, same⟩ => same ▸ monoid.add least (multiples _ ⟨h, member, rfl⟩)

theorem side_above (j n : Nat) : side g x (join I j H) n ↔ side g x I n ∨ side g (x + g * j) H n := by
  constructor
  · rintro ⟨_, has | ⟨b, has, rfl⟩, rfl⟩
    · exact .inl ⟨_, has, rfl⟩
    · exact .inr ⟨b, has, by grind⟩
  · rintro (⟨i, has, rfl⟩ | ⟨b, has, rfl⟩)
    · exact ⟨i, .inl has, rfl⟩
    · exact ⟨j + b, .inr ⟨b, has, rfl⟩, by grind⟩

theorem side_below {u j : Nat} (below : x = u + g * j) (n : Nat) :
    side g u (join H j I) n ↔ side g x I n ∨ side g u H n := by
  rw [side_above, below, or_comm]

theorem side_child_subset (monoid : IsMonoid M) (multiples : scale g K ⊆ M) (old : side g x I ⊆ M) :
    side g x (sumset I K) ⊆ M := by
  rintro _ ⟨_, ⟨i, k, has, inChild, rfl⟩, rfl⟩
  rw [Nat.mul_add, ← Nat.add_assoc]
  exact monoid.add (old _ ⟨i, has, rfl⟩) (multiples _ ⟨k, inChild, rfl⟩)

theorem side_subset_child (a : Nat) : side g x I ⊆ side g x (sumset I (after H a)) :=
  fun _ ⟨i, has, same⟩ => ⟨i, ⟨i, 0, has, .zero, rfl⟩, same⟩

theorem scale_subset_child (a : Nat) : scale g H ⊆ scale g (after H a) :=
  fun _ ⟨h, has, same⟩ => ⟨h, subset_after _ _ h has, same⟩

theorem scale_child_subset {a : Nat} (monoid : IsMonoid M) (multiples : scale g H ⊆ M) (move : M (g * a)) :
    scale g (after H a) ⊆ M := after_scale g a H ▸ after_subset monoid multiples move

theorem side_add_scale (shape : IsShape H I) {a b : Nat} (first : side g x I a) (second : scale g H b) :
    side g x I (a + b) := by
  obtain ⟨i, has, rfl⟩ := first
  obtain ⟨h, member, rfl⟩ := second
  exact ⟨i + h, shape.add has member, by grind⟩

end Sylver
