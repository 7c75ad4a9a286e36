import Sylver.Checker.Gcd3Lines
import Sylver.Checker.Segments
import Sylver.Theory.Gcd3FarMoves

/-! # Blocks with gcd 3, and the check of a segment -/

namespace Sylver.Gcd3

variable {H : NatSet}

structure Block (H : NatSet) where
  shapes : Shapes H
  progress : Progress
  rows : Array ByteArray
  right : RightBelow shapes rows rows.size
  /-- Present if the block is dead after its rows. -/
  restIsN : Option (Proof (∀ x I y J, rows.size ≤ x → IsWritten x y → ¬ Lost (cell H x I y J)))

def Block.empty (shapes : Shapes H) : Check (Block H) := pure ⟨shapes.indexed, {}, #[], by simp [RightBelow], none⟩

def Block.rightBelow? (block : Block H) (stop : Nat) : Option (Proof (RightBelow block.shapes block.rows stop)) :=
  if _ : stop ≤ block.rows.size then some ⟨fun _ => block.right (by omega)⟩
  else block.restIsN.map fun ⟨allN⟩ => ⟨fun {x _ _ _ _ _} _ isWritten => by
    by_cases low : x < block.rows.size
    · exact block.right low isWritten
    · exact fun _ _ => iff_of_false (by simp [written, low]) (allN _ _ _ _ (by omega) isWritten)⟩

def isWinningRow (shapes : Shapes H) (rows : Array ByteArray) (x : Nat) : Bool :=
  x % 3 != 0 && written rows shapes.size x shapes.pure (2 * x) shapes.pure

theorem edge_isWritten {x : Nat} (coprime : x % 3 ≠ 0) : IsWritten x (2 * x) := by
  unfold IsWritten Opposite; omega

theorem isWinningRow_iff {shapes : Shapes H} {rows : Array ByteArray} {stop x : Nat}
    (right : RightBelow shapes rows stop) (low : x < stop) (coprime : x % 3 ≠ 0) :
    isWinningRow shapes rows x ↔ Lost (cell H x H (2 * x) H) := by
  simpa [isWinningRow, coprime] using right low (edge_isWritten coprime) shapes.pure_numbers shapes.pure_numbers

def Block.coprimeMoves (block : Block H) : CoprimeMoves 3 H :=
  have pure x := (leads_pure block.shapes.monoid x).lost_iff
  { wins? := fun x coprime => (block.rightBelow? (x + 1)).map fun ⟨right⟩ => decidable_of_iff _ <|
      (isWinningRow_iff right (Nat.lt_succ_self x) (coprime_iff.1 coprime)).trans (pure x).symm
    listedWinners := block.progress.winningRows
    noWinnerFrom := block.restIsN.map fun ⟨allN⟩ => ⟨block.rows.size, fun x late coprime =>
      mt (pure x).1 (allN _ _ _ _ late (edge_isWritten (coprime_iff.1 coprime)))⟩ }

def firstRow (index : Nat) : Nat :=
  [0, 51, 101, 151, 201, 301, 401, 501, 601, 801].getD index (1001 + 250 * (index - 10))

/-- The most cells in one block. Each takes a bit of memory, and they are checked one by one. -/
def mostCells : Nat := 2 ^ 32

/-- Adds rows to a block. It returns them in the sheet by which they were checked. -/
private def checkRows (block : Block H) (children : Children H fun g => Block (after H g)) (new : Array ByteArray) :
    Check {sheet : Sheet H // RightBelow sheet.shapes sheet.rows sheet.rows.size} := do
  let rows := block.rows ++ new
  let parents := Parents.build block.shapes
  let children ← Children.build (Data := ChildRows block.shapes rows.size) block.shapes.core fun g => do
    let child ← children.get g
    let right ← present (child.rightBelow? rows.size) "a child is too short"
    return ⟨child.shapes, child.rows, right.holds, .build parents _ (subset_after H g) 0⟩
  let sheet : Sheet H := { shapes := block.shapes, tables := .build block.shapes, rows, children }
  let ⟨holds⟩ ← showBelow (p := fun x => block.rows.size ≤ x → sheet.rowHolds x) rows.size fun x =>
    require _ s!"a false cell in row {x}"
  return ⟨sheet, Sheet.right (start := block.rows.size) (fun {x _ _ _ _ _} low => by
    simpa [sheet, rows, written, low, Nat.lt_add_right, Array.getElem_append_left] using block.right low)
    fun x new low => holds x low new⟩

def addSegment (blocks : Blocks Block) (segment : Segment) : Check (Blocks Block) := do
  let ⟨block, children, progress⟩ ← segment.begin blocks Block.progress Block.empty Block.shapes
  let (n, f) := (block.shapes.size, block.shapes.core.f)
  let (first, next) := (firstRow segment.index, firstRow (segment.index + 1))
  let winner := progress.winningRows.head?
  let death := winner.map (2 * · + 3 * f + 1)
  let isOpen := segment.tail == .open
  let stop ← match segment.tail with
    | .open => demand (death.all (next < ·)) "an open tail after the block's death"; pure next
    | .dead start => demand (death == some start && start ≤ next) "a false death"; pure start
    | .periodic .. => reject "a periodic tail with gcd 3"
  limitSize (n * n * stop * stop / 9) mostCells "the count of cells in a block with gcd 3"
  let newRows := List.range' first (stop - first)
  let (new, endedSides) ← Reader.whole (bytes := segment.cells) do
    return (← newRows.mapM (readRow n), ← if isOpen then readEndedSides n next else pure [])
  let ⟨sheet, right⟩ ← checkRows block children new.toArray
  demand (segment.winningRows == newRows.filter (isWinningRow sheet.shapes sheet.rows)) "false winning rows"
  if isOpen then
    demand (endedSides == sheet.endedSides next) "false ended sides"
    return blocks.insert segment.core ⟨sheet.shapes, progress, sheet.rows, right, none⟩
  let w := winner.getD 0
  let ⟨coprime, wins, late⟩ ← require
    (w % 3 ≠ 0 ∧ isWinningRow sheet.shapes sheet.rows w ∧ 2 * w + 3 * sheet.shapes.core.f < sheet.rows.size)
    "a false death"
  return blocks.insert segment.core ⟨sheet.shapes, progress, sheet.rows, right, some ⟨fun _ _ _ _ _ isWritten =>
    dead sheet.shapes.core.isCore coprime ((isWinningRow_iff right (by omega) coprime).1 wins) isWritten.1
      (by omega) isWritten.2.1⟩⟩

end Sylver.Gcd3
