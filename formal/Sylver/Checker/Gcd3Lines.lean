import Sylver.Checker.Gcd3Rows
import Sylver.Checker.Reader

/-! # Reading the lines of a segment with gcd 3 -/

namespace Sylver.Gcd3

/-- Reads a line of row `x`, in a block with `n` shapes, and hands each side `(y, j)` to `add`. The sides
have `y ≡ residue` modulo 3, and must lie from `least` to `2x`. -/
@[specialize] def readLine {State : Type} (n x residue least : Nat) (add : State → Nat → Nat → State)
    (state : State) : Reader State := do
  let runs ← (Reader.untilEnd do return (← Reader.number, ← Reader.number, ← Reader.countedBytes)).whole
    (← Reader.countedBytes)
  let mut state := state
  let mut start := x / 24
  for (skipped, count, places) in runs do
    demand (0 < count && 0 < places.size) "an empty run"
    demand (places.get! (places.size - 1) != 255) "a run ends in the byte 255"
    start := start + skipped
    for chunk in [start:start + count] do
      let mut place := 0
      for byte in places do
        place := place + byte.toNat
        demand (place < 8 * n) "a place is beyond its chunk"
        if byte != 255 then
          let y := 3 * (8 * chunk + place / n) + residue
          demand (least ≤ y && y ≤ 2 * x) "a side is outside its line"
          state := add state y (place % n)
          place := place + 1
    start := start + count
  return state

def readRow (n x : Nat) : Reader ByteArray := do
  if x % 3 = 0 then return .empty
  let mut row : ByteArray := ⟨Array.replicate (placeInRow n x n x 0 / 8 + 1) 0⟩
  for i in [:n] do
    row ← readLine n x (2 * x % 3) (x + 1) (state := row) fun row y j =>
      let place := placeInRow n x i y j
      row.set! (place / 8) (row.get! (place / 8) ||| (1 : UInt8) <<< place.toUInt8)
  return row

/-- Reads the two lines of ended sides that come before row `next`. -/
def readEndedSides (n next : Nat) : Reader (List (Nat × Nat)) := do
  let read residue := readLine n next residue next (fun sides y j => sides.push (y, j)) #[]
  return ((← read 1) ++ (← read 2)).toList

/-- The sides from `next` on that the earlier rows have ended. This checker keeps all the rows, so it has
no use for them, but it holds the file to them as the other checkers do. -/
def Sheet.endedSides {H : NatSet} (sheet : Sheet H) (next : Nat) : List (Nat × Nat) :=
  let (f, pure) := (sheet.shapes.core.f, sheet.shapes.pure)
  [1, 2].flatMap fun residue => (List.range' next (next + 1)).filter (· % 3 = residue) |>.flatMap fun y =>
    (List.range sheet.shapes.size).map (y, ·) |>.filter fun (y, j) =>
      anyBetween 0 (next - 3 * f) fun x => (x + y) % 3 = 0 && y ≤ 2 * x + 3 * f && sheet.isP x pure y j

end Sylver.Gcd3
