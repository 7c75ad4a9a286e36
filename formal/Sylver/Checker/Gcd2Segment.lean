import Sylver.Checker.Gcd2Block

/-! # Reading and checking a segment with gcd 2 -/

namespace Sylver.Gcd2

variable {H : NatSet}

def firstRow (index : Nat) : Nat :=
  if index = 0 then 0 else if index < 6 then 128 * 2 ^ index else 8192 * (index - 5)

/-- Reads the P cells of one row, from the shape `next` on, into a page. -/
private def readRow (row : Nat) : (count next : Nat) → Array Rows → Reader (Array Rows)
  | 0, _, cells => pure cells
  | count + 1, next, cells => do
    let shape := next + (← Reader.number)
    if shape < cells.size then readRow row count (shape + 1) (cells.modify shape (·.set row))
    else throw (.rejected "a cell is beyond the last shape")

/-- Reads rows into pages. Where a dead segment stops within a page, the rest of that page is N. -/
private def readPages (shapeCount rowCount : Nat) : Reader (List (Array Rows)) :=
  (List.range ((rowCount + 255) / 256)).mapM fun k => do
    let mut cells := Array.replicate shapeCount Rows.none
    for row in [:min 256 (rowCount - 256 * k)] do
      cells ← readRow row (← Reader.number) 0 cells
    return cells

private def checkPages {shapes : Shapes H} (children : Children H fun g => Block (after H g))
    (pages : Pages shapes) (lead : Lead shapes pages.all.size) :
    List (Array Rows) → Check ((pages : Pages shapes) × Lead shapes pages.all.size)
  | [] => pure ⟨pages, lead⟩
  | cells :: later => do
    let (page, next) ← checkPage shapes lead cells fun g => do
      let child ← children.get g
      return ⟨child.shapes, ← present (child.page? pages.all.size) "a child is too short"⟩
    checkPages children (pages.push page) ⟨next.m, next.fits, next.reaches, by
      simpa only [Pages.push, Array.size_push] using @next.exact⟩ later

def addSegment (blocks : Blocks Block) (segment : Segment) : Check (Blocks Block) := do
  let ⟨⟨shapes, _, pages, rest⟩, children, progress⟩ ←
    segment.begin blocks Block.progress Block.empty Block.shapes
  let .unknown lead := rest | reject "it is not the next segment"
  let (first, next) := (firstRow segment.index, firstRow (segment.index + 1))
  let death := progress.winningRows.head?.map (· + shapes.core.f + 1)
  let stop ← match segment.tail with
    | .dead start => demand (death == some start && start ≤ next) "a false death"; pure start
    | _ => demand (death.all (next ≤ ·)) "an open or periodic tail after the block's death"; pure next
  let written ← (readPages shapes.size (stop - first)).whole segment.cells
  let ⟨pages, lead⟩ ← checkPages children pages lead written
  let pure := shapes.pure
  demand (segment.winningRows == (List.range' first (stop - first)).filter (pages.isP pure))
    "false winning rows"
  let rest ← match segment.tail with
    | .open => .ok (.unknown lead)
    | .dead start => checkDead pages start
    | .periodic start period =>
      demand death.isNone "a period in spite of a winning row"
      checkPeriodic pages children start period progress.segments
  return blocks.insert segment.core ⟨shapes, progress, pages, rest⟩

end Sylver.Gcd2
