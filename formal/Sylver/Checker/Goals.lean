import Sylver.Checker.Claims

/-! # The goals of a proof file, as statements about the game -/

namespace Sylver

abbrev Theorem := {statement : Statement // statement.Holds}

theorem Outcome.HoldsOf.holds {T : Position} {outcome : Outcome} (position : 1 ∉ T)
    (holds : outcome.HoldsOf (IsSum T)) : outcome.Holds T := by
  cases outcome with
  | p => exact (lost_isSum.1 holds).2
  | n => exact (isN_iff_not_isP T).2 fun isP => holds (lost_isSum.2 ⟨position, isP⟩)
  | nByOneOf =>
    obtain ⟨move, member, wins⟩ := holds
    have wins := (wins_iff position).2 wins
    exact ⟨isN_iff.2 ⟨move, wins⟩, move, member, wins⟩

theorem noCoprimeWinner_of_assumption {A : Position} (three : gcdOf A = 3)
    (assumption : ∀ n, Nat.gcd n 3 = 1 → ¬ Wins A n) : NoCoprimeWinner A := by
  have legal : ∀ z, Nat.gcd z 3 = 1 → ¬ IsSum A z := by
    rw [isSum_core, three]
    rintro _ coprime ⟨s, _, rfl⟩
    simp at coprime
  exact fun z coprime lost =>
    assumption z coprime ((wins_iff (mt IsSum.of (legal 1 rfl))).2 ⟨legal z coprime, lost⟩)

/-- A number from which on no coprime move wins, or else the given one. -/
private def endOfWinners (T : Position) (large : 1 < gcdOf T)
    (block : Option (CoprimeMoves (gcdOf T) (IsSum (coreOf T)))) (stop : Nat) :
    Check {last : Nat // ∀ x < stop, last ≤ x → Nat.gcd x (gcdOf T) = 1 → ¬ Lost (after (IsSum T) x)} := do
  if let some ⟨start, noWinner⟩ := block.bind (·.noWinnerFrom) then
    return ⟨min stop start, fun x _ _ => isSum_core T ▸ noWinner x (by omega)⟩
  if let some ⟨symmetric⟩ ← attempt (showSymmetric (coreOf T)) then
    let core ← Core.ofName (coreOf T)
    return ⟨min stop (max core.f 3 + 1), fun x _ _ coprime => isSum_core T ▸
      quiet_end_not_lost core.isCore.toIsMonoid symmetric large (core.isCore.beyond x (by omega)) coprime (by omega)⟩
  return ⟨stop, by omega⟩

namespace Known

def proveClaim (known : Known True) (claim : Claim) : Check (Known True × Theorem) := do
  let ⟨position⟩ ← require (1 ∉ claim.position) "the naturals are no position"
  let ⟨outcome, holds⟩ ← known.checkClaim claim
  return (known.addOutcome _ outcome holds, ⟨.outcome claim.position outcome, (holds ⟨⟩).holds position⟩)

def proveBound (known : Known True) (T : Position) (limit : Nat) : Check Theorem := do
  let g := gcdOf T
  let ⟨position, range⟩ ← require (1 ∉ T ∧ 1 < g ∧ g ≤ 3) s!"a bound on {nameOf T}, whose gcd is not 2 or 3"
  let block ← attempt (known.bulk.coprimeMoves g (coreOf T))
  let ⟨last, beyond⟩ ← endOfWinners T range.1 block (limit + 1)
  let ⟨below⟩ ← showBelow (p := fun x => Nat.gcd x g = 1 → ¬ Lost (after (IsSum T) x)) last fun x => do
    if coprime : Nat.gcd x g = 1 then
      if let some (.isFalse loses) := block.bind (·.wins? x coprime) then return ⟨fun _ => isSum_core T ▸ loses⟩
      let ⟨loses⟩ ← inContext (fun _ => s!"the move {x} is not shown to lose in {nameOf T}") (known.showLoses T x)
      return ⟨fun _ => loses ⟨⟩⟩
    else return ⟨fun isCoprime => (coprime isCoprime).elim⟩
  return ⟨.bound T g limit, fun n low coprime wins => by
    have lost := ((wins_iff position).1 wins).2
    obtain early | late := Nat.lt_or_ge n last
    · exact below n early coprime lost
    · exact beyond n (by omega) late coprime lost⟩

def proveImplication (known : Known True) (implication : Implication) : Check Theorem := do
  let ⟨assumptions, steps⟩ := implication
  let ⟨three⟩ ← showAll (p := (gcdOf · = 3)) (all := assumptions) fun A => do
    let fault := s!"the assumption {nameOf A} is not a long position with gcd 3"
    let three ← require _ fault
    demand (← attempt (showSymmetric (coreOf A))).isNone fault
    return three
  let conclusion ← present steps.getLast? "an implication has no steps"
  let ⟨position⟩ ← require (1 ∉ conclusion.position) "the naturals are no position"
  let assuming : Known (∀ A ∈ assumptions, ∀ n, Nat.gcd n 3 = 1 → ¬ Wins A n) :=
    { known.under _ with
      assumed := assumptions
      assumedHold := fun given A member => noCoprimeWinner_of_assumption (three A member) (given A member) }
  let ⟨outcome, holds⟩ ← (← steps.dropLast.foldlM addClaim assuming).checkClaim conclusion
  return ⟨.implication assumptions conclusion.position outcome, fun given => (holds given).holds position⟩

def proveGoals (known : Known True) (goals : Goals) : Check (List Theorem) := do
  let mut known := known
  let mut proved := #[]
  for claim in goals.claims do
    let (more, result) ← known.proveClaim claim
    (known, proved) := (more, proved.push result)
  for (T, limit) in goals.bounds do
    proved := proved.push (← known.proveBound T limit)
  for implication in goals.implications do
    proved := proved.push (← known.proveImplication implication)
  return proved.toList

end Known

end Sylver
