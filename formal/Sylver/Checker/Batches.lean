import Std.Data.HashSet
import Sylver.Checker.Reader

/-! # Batches of finite P-positions -/

namespace Sylver

/-- The gaps of a finite position. `Nat` has a hash too, but that ignores all the gaps from 64 on. -/
structure GapKey where
  mask : Nat
  deriving DecidableEq

instance : Hashable GapKey := ⟨fun key => mixHash 0 (key.mask % (2 ^ 61 - 1)).toUInt64⟩

/-- The members of the batches so far. -/
structure Members where
  keys : Std.HashSet GapKey
  lost : ∀ key ∈ keys, Lost (allBut key.mask)

def Members.empty : Members := ⟨∅, by simp⟩

def Members.showLost (members : Members) (mask : Nat) : Shown (Lost (allBut mask)) := do
  let ⟨member⟩ ← require (⟨mask⟩ ∈ members.keys) "a position is no earlier member"
  return ⟨members.lost _ member⟩

/-- The reply 0 says that the position is symmetric. Any other leads to an earlier member. -/
private def showAnswered (members : Members) (mask : Nat) (monoid : IsMonoid (allBut mask)) (reply : Nat) :
    Shown (¬ Lost (allBut mask)) := do
  if reply = 0 then
    let ⟨symmetric⟩ ← showSymmetricMask mask
    let ⟨other⟩ ← require (¬ (allBut mask 2 ∧ allBut mask 3)) "{2,3} is given as symmetric"
    return ⟨symmetric_not_lost monoid symmetric other⟩
  let ⟨legal⟩ ← require (¬ allBut mask reply) "a reply is illegal"
  let ⟨wins⟩ ← members.showLost (withMultiples mask reply)
  return ⟨monoid.not_lost_of_move legal (allBut_withMultiples monoid reply ▸ wins)⟩

/-- Checks one member, given the reply to each number, and adds it. -/
private def Members.add (members : Members) (mask : Nat) (replies : Array Nat) : Check Members := do
  let ⟨monoid⟩ ← showMonoid mask
  let ⟨position⟩ ← require (¬ allBut mask 1) "a member holds 1"
  let ⟨answered⟩ ← showBelow (p := fun n => ¬ allBut mask n → ¬ Lost (after (allBut mask) n))
    (mask.log2 + 1) fun move => do
      if one : move = 1 then return ⟨fun _ => one ▸ not_lost_after_one _⟩
      if member : allBut mask move then return ⟨fun gap => (gap member).elim⟩
      have same := allBut_withMultiples monoid move
      let ⟨loses⟩ ← showAnswered members (withMultiples mask move) (same ▸ after_isMonoid ..)
        (replies.getD move 0)
      return ⟨fun _ => same ▸ loses⟩
  have lost : Lost (allBut mask) := monoid.lost_iff.2 ⟨position, fun n gap =>
    answered n (Nat.lt_succ_of_le (Nat.le_of_not_lt (mt allBut_beyond gap))) gap⟩
  return ⟨members.keys.insert ⟨mask⟩, by have := members.lost; grind⟩

/-- A member's gaps, and the reply to each number up to the largest of them. -/
private def readMember : Reader (Nat × Array Nat) := do
  let m ← Reader.number
  demand (2 ≤ m) "a multiplicity is below 2"
  let mut gapCounts := #[0]
  let mut stop := 0
  for residue in [1:m] do
    let count ← Reader.number
    demand (0 < count) "a member is below the multiplicity"
    gapCounts := gapCounts.push count
    stop := max stop (residue + m * (count - 1) + 1)
  limitSize (stop - 1) mostLargestGap "the largest gap of a member"
  let isGap n := n / m < gapCounts.getD (n % m) 0
  let mut replies := #[0, 0]
  let mut mask := 2
  for move in [2:stop] do
    replies := replies.push (← if isGap move then Reader.number else pure 0)
    if isGap move then mask := mask ||| 1 <<< move
  return (mask, replies)

def Members.addBatch (members : Members) : Reader Members := do
  let count ← Reader.number
  demand ((← Reader.bytesLeft) ≤ 16 * 2 ^ 20) "a batch is too long"
  let mut members := members
  for _ in [:count] do
    let (mask, replies) ← readMember
    members ← members.add mask replies
  return members

end Sylver
