import Sylver.Checker.Bulk
import Sylver.Checker.Records
import Sylver.Theory.Pairing

/-! # Claims, each of which is one step from what is known -/

namespace Sylver

def Fact.Holds (fact : Fact) : Prop := Lost (IsSum fact.position) ↔ fact.isP

def WinsIn (S : NatSet) (n : Nat) : Prop := ¬ S n ∧ Lost (after S n)

/-- What an outcome says of the set of a position's sums. -/
def Outcome.HoldsOf (S : NatSet) : Outcome → Prop
  | .p => Lost S
  | .n => ¬ Lost S
  | .nByOneOf moves => ∃ move ∈ moves, WinsIn S move

def NoCoprimeWinner (T : Position) : Prop := ∀ z, Nat.gcd z 3 = 1 → ¬ Lost (after (IsSum T) z)

/-- All that is known if `given` is true. That is what a branch or an implication assumes, and else `True`. -/
structure Known (given : Prop) where
  bulk : Bulk := {}
  /-- The last moves of the first record of cases for each position. -/
  cases : Std.DHashMap Position fun T => {moves // (Outcome.nByOneOf moves).HoldsOf (IsSum T)} := ∅
  facts : Std.HashSet Fact
  factsHold : given → ∀ fact ∈ facts, fact.Holds
  assumed : List Position
  assumedHold : given → ∀ T ∈ assumed, NoCoprimeWinner T

def showSymmetricIsN (T : Position) : Shown (¬ Lost (IsSum T)) := do
  let ⟨symmetric⟩ ← showSymmetric T
  let .isFalse other := @instDecidableAnd _ _ (← decideSum T 2) (← decideSum T 3) | reject "it is {2,3}"
  return ⟨symmetric_not_lost (isSum_isMonoid T) symmetric other⟩

def showPaired (T : Position) : Shown (Lost (IsSum T)) := do
  let ⟨position⟩ ← require (1 ∉ T) "it holds 1"
  let (⟨eight⟩, ⟨twelve⟩) := (← showSum T 8, ← showSum T 12)
  let ⟨whole⟩ ← showAll (fun a => showSum T (mate a)) T
  return ⟨by rw [isSum_eq_span] at *; exact (isPaired_span position eight twelve whole).lost⟩

namespace Known

variable {given : Prop} (known : Known given)

def empty : Known True := { facts := ∅, factsHold := by simp, assumed := [], assumedHold := by simp }

def add (fact : Fact) (holds : given → fact.Holds) : Known given :=
  { known with facts := known.facts.insert fact, factsHold := by have := known.factsHold; grind }

def addOutcome (T : Position) (outcome : Outcome) (holds : given → outcome.HoldsOf (IsSum T)) : Known given :=
  known.add ⟨T, outcome matches .p⟩ fun isTrue => by
    have holds := holds isTrue
    cases outcome with
    | p | n => simpa [Fact.Holds, Outcome.HoldsOf] using holds
    | nByOneOf =>
      obtain ⟨_, _, legal, wins⟩ := holds
      simpa [Fact.Holds] using (isSum_isMonoid T).not_lost_of_move legal wins

/-- What is known outright is known under any assumption. -/
def under (outright : Known True) (given : Prop) : Known given :=
  { outright with factsHold := fun _ => outright.factsHold ⟨⟩, assumedHold := fun _ => outright.assumedHold ⟨⟩ }

def showP (T : Position) : Shown (given → Lost (IsSum T)) := do
  if has : ⟨T, true⟩ ∈ known.facts then return ⟨fun isTrue => (known.factsHold isTrue _ has).2 rfl⟩
  if let some (.isTrue lost) ← attempt (known.bulk.cell T) then return ⟨fun _ => lost⟩
  if let some ⟨lost⟩ ← attempt (known.bulk.showMember T) then return ⟨fun _ => lost⟩
  reject s!"{nameOf T} is not known to be P"

def showN (T : Position) : Shown (given → ¬ Lost (IsSum T)) := do
  if has : ⟨T, false⟩ ∈ known.facts then
    return ⟨fun isTrue => by simpa [Fact.Holds] using known.factsHold isTrue _ has⟩
  if let some (.isFalse wins) ← attempt (known.bulk.cell T) then return ⟨fun _ => wins⟩
  if let some ⟨wins⟩ ← attempt (known.bulk.showWinningRow T) then return ⟨fun _ => wins⟩
  if let some ⟨wins⟩ ← attempt (showSymmetricIsN T) then return ⟨fun _ => wins⟩
  reject s!"{nameOf T} is not known to be N"

def showLoses (T : Position) (move : Nat) : Shown (given → ¬ Lost (after (IsSum T) move)) := do
  if one : move = 1 then return ⟨fun _ => one ▸ not_lost_after_one _⟩
  let ⟨next, same⟩ ← plus T move
  return ⟨same ▸ (← known.showN next).holds⟩

def showWins (T : Position) (move : Nat) : Shown (given → WinsIn (IsSum T) move) := do
  demand (1 < move) "a move is below 2"
  let .isFalse legal ← decideSum T move | reject s!"{move} is no legal move"
  let ⟨next, same⟩ ← plus T move
  let ⟨lost⟩ ← known.showP next
  return ⟨fun isTrue => ⟨legal, same ▸ lost isTrue⟩⟩

/-- For each gap `u` of the core of `T`, the move `moveOf u` loses, if there is one. -/
def showGapsLose (T : Position) (moveOf : Nat → Option Nat) : Shown (given → ∀ u, ¬ IsSum (coreOf T) u →
    ∀ move ∈ (moveOf u).toList, ¬ Lost (after (scale (gcdOf T) (IsSum (coreOf T))) move)) := do
  let core ← Core.ofName (coreOf T)
  let ⟨all⟩ ← showAll (fun u => showAll (known.showLoses T) (moveOf u).toList) core.gaps
  return ⟨fun isTrue u gap move has => isSum_core T ▸ all u ((core.mem_gaps u).2 gap) move has isTrue⟩

def showShort (T : Position) : Shown (given → Lost (IsSum T)) := do
  let ⟨prime⟩ ← showPrime (gcdOf T)
  let ⟨symmetric⟩ ← showSymmetric (coreOf T)
  let ⟨usual⟩ ← require (¬ (1 ∈ coreOf T ∧ gcdOf T ≤ 3)) "it is {2} or {3}"
  let ⟨keeping⟩ ← known.showGapsLose T (gcdOf T * ·)
  let ⟨coprime⟩ ← known.showGapsLose T (Option.guard (Nat.gcd · (gcdOf T) = 1))
  return ⟨fun isTrue => isSum_core T ▸ (short (isSum_isMonoid _) symmetric prime (by rwa [isSum_one])).2 fun u gap =>
    ⟨keeping isTrue u gap _ (by simp), fun one => coprime isTrue u gap _ (by simp [one])⟩⟩

/-- A position with prime gcd, in which no coprime move wins, is P if the other moves lose too. -/
def showWithoutCoprimeWinner (T : Position)
    (noWinner : given → ∀ z, Nat.gcd z (gcdOf T) = 1 → ¬ Lost (after (IsSum T) z)) :
    Shown (given → Lost (IsSum T)) := do
  let ⟨prime⟩ ← showPrime (gcdOf T)
  let ⟨keeping⟩ ← known.showGapsLose T (gcdOf T * ·)
  return ⟨fun isTrue => isSum_core T ▸ (lost_scale_iff (isSum_isMonoid _) prime).2
    ⟨fun u gap => keeping isTrue u gap _ (by simp), isSum_core T ▸ noWinner isTrue⟩⟩

def checkStep (T : Position) : Step → Check {outcome : Outcome // given → outcome.HoldsOf (IsSum T)}
  | .move n => do
    let ⟨wins⟩ ← known.showWins T n
    return ⟨.nByOneOf [n], fun isTrue => ⟨n, .head _, wins isTrue⟩⟩
  | .symmetric => do
    let ⟨wins⟩ ← showSymmetricIsN T
    return ⟨.n, fun _ => wins⟩
  | .prime => do
    let ⟨single, large⟩ ← require (T = [gcdOf T] ∧ 5 ≤ gcdOf T) "it is not one number from 5 on"
    let ⟨prime⟩ ← showPrime (gcdOf T)
    return ⟨.p, fun _ => single ▸ prime_lost prime large⟩
  | .pairing => do
    let ⟨lost⟩ ← showPaired T
    return ⟨.p, fun _ => lost⟩
  | .short => return ⟨.p, (← known.showShort T).holds⟩
  | .periodic => do
    demand (gcdOf T == 2) "its gcd is not 2"
    let some ⟨0, noWinner⟩ := (← known.bulk.coprimeMoves (gcdOf T) (coreOf T)).noWinnerFrom
      | reject "its block is not periodic"
    return ⟨.p, (← known.showWithoutCoprimeWinner T fun _ z => isSum_core T ▸ noWinner z (Nat.zero_le z)).holds⟩
  | .cell => do
    let .isTrue lost ← known.bulk.cell T | reject "its cell is N"
    return ⟨.p, fun _ => lost⟩
  | .journal => do
    let ⟨lost⟩ ← known.bulk.showMember T
    return ⟨.p, fun _ => lost⟩
  | .cases => do
    let ⟨moves, wins⟩ ← present (known.cases.get? T) "it has no earlier record of cases"
    return ⟨.nByOneOf moves, fun _ => wins⟩
  | .assumed => do
    let ⟨listed, three⟩ ← require (T ∈ known.assumed ∧ gcdOf T = 3) "it is not among the assumptions"
    return ⟨.p, (← known.showWithoutCoprimeWinner T fun isTrue => three ▸ known.assumedHold isTrue T listed).holds⟩

def checkClaim (claim : Claim) : Check {outcome : Outcome // given → outcome.HoldsOf (IsSum claim.position)} :=
  inContext (fun _ => s!"the claim on {nameOf claim.position} fails") (known.checkStep claim.position claim.step)

def addClaim (claim : Claim) : Check (Known given) := do
  let ⟨outcome, holds⟩ ← known.checkClaim claim
  return known.addOutcome claim.position outcome holds

end Known

end Sylver
