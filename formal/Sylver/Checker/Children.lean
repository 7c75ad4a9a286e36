import Sylver.Checker.Names

/-! # Something about each child of a core -/

namespace Sylver

structure Children (H : NatSet) (Data : Nat → Type) where
  all : List ((gap : Nat) × Data gap)
  byGap : Memo fun g => all.find? (·.1 = g)
  exact : ∀ g, (∃ child ∈ all, child.1 = g) ↔ ¬ H g

namespace Children

variable {H : NatSet} {Data : Nat → Type}

private def gather (get : (gap : Nat) → Check (Data gap)) :
    (gaps : List Nat) → Check {all : List ((gap : Nat) × Data gap) // all.map (·.1) = gaps}
  | [] => pure ⟨[], rfl⟩
  | gap :: others => do
    let data ← get gap
    let ⟨all, same⟩ ← gather get others
    return ⟨⟨gap, data⟩ :: all, by simp [same]⟩

def build (core : Core H) (get : (gap : Nat) → Check (Data gap)) : Check (Children H Data) := do
  let ⟨all, same⟩ ← gather get core.gaps
  return ⟨all, .build (3 * core.f + 2) _, fun g => by rw [← core.mem_gaps, ← same, List.mem_map]⟩

@[inline] def get? (children : Children H Data) (g : Nat) : Option ((gap : Nat) × Data gap) :=
  children.byGap.get g

theorem of_get?_none {children : Children H Data} {g : Nat} (none : children.get? g = none) : H g := by
  have := children.exact g
  simp only [get?, Memo.get_eq, List.find?_eq_none] at none
  grind

theorem of_get?_some {children : Children H Data} {g : Nat} {child : (gap : Nat) × Data gap}
    (found : children.get? g = some child) : child.1 = g := by
  rw [get?, Memo.get_eq] at found
  simpa using List.find?_some found

def get (children : Children H Data) (g : Nat) : Check (Data g) :=
  match found : children.get? g with
  | some child => pure (of_get?_some found ▸ child.2)
  | none => reject "a child is missing"

theorem exists_iff (children : Children H Data) {test : (gap : Nat) × Data gap → Prop} {p : Nat → Prop}
    (same : ∀ child, test child ↔ p child.1) : (∃ child ∈ children.all, test child) ↔ ∃ g, ¬ H g ∧ p g := by
  simp only [← children.exact, same]
  exact ⟨fun ⟨child, member, holds⟩ => ⟨_, ⟨child, member, rfl⟩, holds⟩,
    fun ⟨_, ⟨child, member, same⟩, holds⟩ => ⟨child, member, same ▸ holds⟩⟩

end Children

end Sylver
