import Std.Data.DHashMap
import Sylver.Checker.Children
import Sylver.Checker.Reader
import Sylver.Checker.ShapeTable

/-! # What the segments of both tablebases have in common -/

namespace Sylver

/-- What a file says of the rows after a segment. -/
inductive Tail
  | «open»
  | dead (start : Nat)
  | periodic (start period : Nat)
  deriving BEq

structure Segment where
  core : List Nat
  index : Nat
  shapeCount : Nat
  winningRows : List Nat
  tail : Tail
  cells : ByteArray

def Segment.read : Reader Segment := do
  let core ← Reader.name
  let index ← Reader.number
  let shapeCount ← Reader.number
  let winningRows ← Reader.list .number
  let tail ← match ← Reader.number with
    | 0 => pure Tail.open
    | 1 => Tail.dead <$> Reader.number
    | 2 => Tail.periodic <$> Reader.number <*> Reader.number
    | _ => reject "an unknown tail"
  return { core, index, shapeCount, winningRows, tail, cells := ← Reader.take (← Reader.bytesLeft) }

/-- What the segments of a block have said so far. The format rests on this, but no result does. -/
structure Progress where
  segments : Nat := 0
  winningRows : List Nat := []
  tail : Tail := .open

/-- What a block shows about the moves in `g·H` that are coprime to `g`. -/
structure CoprimeMoves (g : Nat) (H : NatSet) where
  wins? : (x : Nat) → Nat.gcd x g = 1 → Option (Decidable (Lost (after (scale g H) x)))
  /-- The moves that the block lists as winners. `wins?` must confirm one before it counts. -/
  listedWinners : List Nat
  noWinnerFrom : Option {start : Nat // ∀ x, start ≤ x → Nat.gcd x g = 1 → ¬ Lost (after (scale g H) x)}

/-- The blocks of one tablebase, by the name of their core. -/
abbrev Blocks (Block : NatSet → Type) := Std.DHashMap (List Nat) fun core => Block (IsSum core)

/-- The block of the monoid that some numbers generate. -/
def Blocks.find {Block : NatSet → Type} (blocks : Blocks Block) (generators : List Nat) :
    Check (Block (IsSum generators)) := do
  let ⟨name, same⟩ ← minimal generators
  return same ▸ (← present (blocks.get? name) s!"the block of {nameOf name} is missing")

def mostMultiplicity : Nat := 32

/-- A block before a new segment is added to it. -/
structure Opened (Block : NatSet → Type) (H : NatSet) where
  block : Block H
  children : Children H fun g => Block (after H g)
  /-- What the segments say, with the new one. -/
  progress : Progress

/-- The first three conditions on a segment, which give its shapes and its children. A core has at most
twice as many shapes as its child by its largest gap, so they are listed only once the children are found. -/
@[inline] def Segment.begin {Block : NatSet → Type} (segment : Segment) (blocks : Blocks Block)
    (progressOf : ∀ {H}, Block H → Progress) (empty : ∀ {H}, Shapes H → Check (Block H))
    (shapesOf : ∀ {H}, Block H → Shapes H) : Check (Opened Block (IsSum segment.core)) := do
  let core ← Core.ofName segment.core
  limitSize (segment.core.headD 0) mostMultiplicity "the multiplicity of a core"
  let earlier := blocks.get? segment.core
  let progress := (earlier.map progressOf).getD {}
  demand (progress.tail == .open && segment.index == progress.segments) "it is not the next segment"
  let children ← Children.build core fun g => do
    let child ← blocks.find (g :: segment.core)
    demand ((progressOf child).tail != .open || segment.index < (progressOf child).segments) "a child is too short"
    return isSum_cons .. ▸ child
  let block ← match earlier with
    | some block => pure block
    | none => empty (.build core)
  demand (segment.shapeCount == (shapesOf block).size) "a false count of shapes"
  return ⟨block, children, segment.index + 1, progress.winningRows ++ segment.winningRows, segment.tail⟩

end Sylver
