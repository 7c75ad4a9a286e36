import Sylver.Checker.Cases
import Sylver.Checker.Goals

/-! # A whole proof file, record by record -/

namespace Sylver

private inductive Kind
  | finish | heading | segment | batch | claim | cases
  deriving BEq

private def readRecord : Reader (Kind × ByteArray) := do
  let kinds : List Kind := [.finish, .heading, .segment, .batch, .claim, .cases]
  return (← present kinds[← Reader.number]? "an unknown record", ← Reader.countedBytes)

private def readVersion : Reader Nat := do
  let magic := "sylver proof\n".toUTF8
  let other : Reader Nat := throw (.noVerdict "it is not a proof file of version 1, 2 or 3")
  if (← Reader.take (min magic.size (← Reader.bytesLeft))) != magic then other
  else
    let version ← Reader.number
    if 1 ≤ version && version ≤ 3 then return version else other

private def addRecord (version : Nat) (known : Known True) : Kind → Reader (Known True)
  | .segment => do
    let gcd ← if version < 3 then pure 2 else Reader.number
    let segment ← Segment.read
    inContext (fun _ => s!"segment {segment.index} of {nameOf segment.core}, with gcd {gcd}") <|
      match gcd with
      | 2 => return { known with bulk.gcd2 := ← Gcd2.addSegment known.bulk.gcd2 segment }
      | 3 => return { known with bulk.gcd3 := ← Gcd3.addSegment known.bulk.gcd3 segment }
      | _ => reject "an unknown gcd"
  | .batch => return { known with bulk.members := ← known.bulk.members.addBatch }
  | .claim => do known.addClaim (← Reader.claim)
  | .cases => do
    demand (1 < version) "cases in version 1"
    known.addCases (← Reader.position) (← Reader.list .branch)
  | .heading | .finish => throw (.rejected "a second heading")

/-- Checks the contents of a proof file, and returns its goals, each with a proof. -/
def proveContents (contents : ByteArray) : Check (List Theorem) := Reader.whole (bytes := contents) do
  let version ← readVersion
  let (.heading, heading) ← readRecord | throw (.rejected "the heading is not first")
  let goals ← (Reader.goals version).whole heading
  let mut known := Known.empty
  let mut takesSegments := true
  for _ in [:← Reader.bytesLeft] do
    let (kind, body) ← readRecord
    if kind == .finish then
      demand (body.isEmpty && (← Reader.bytesLeft) == 0) "bytes to spare after the end"
      return ← known.proveGoals goals
    demand (takesSegments || kind != .segment) "a segment comes too late"
    takesSegments := kind == .segment
    known ← (addRecord version known kind).whole body
  throw (.rejected "cut short")

def check (contents : ByteArray) : Except Fault (List Statement) := (proveContents contents).map List.unattach

end Sylver
