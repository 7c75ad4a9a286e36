import Sylver.Checker.Gcd2Page
import Sylver.Checker.Segments
import Sylver.Theory.Gcd2Tails

/-! # What is known of a block with gcd 2, and how its tail is checked -/

namespace Sylver.Gcd2

variable {H : NatSet}

/-- The pages that have been checked, from the first on. -/
structure Pages (shapes : Shapes H) where
  all : Array RowsTable
  exact : ∀ k (_ : k < all.size) {i I}, shapes.Numbers i I →
    ∀ b < 256, ((all[k].get i).get b ↔ Lost (cell H I (256 * k + b)))

namespace Pages

variable {shapes : Shapes H} (pages : Pages shapes)

def push (page : Page shapes pages.all.size) : Pages shapes :=
  ⟨pages.all.push page.cells, fun k low => by
    rw [Array.getElem_push]
    split
    · exact pages.exact k ‹_›
    · exact (show pages.all.size = k by grind) ▸ page.exact⟩

@[inline] def isP (i r : Nat) : Bool := ((pages.all.getD (r / 256) .empty).get i).get (r % 256)

theorem isP_iff {i r : Nat} {I : NatSet} (number : shapes.Numbers i I) (known : r < 256 * pages.all.size) :
    pages.isP i r ↔ Lost (cell H I r) := by
  have low : r / 256 < pages.all.size := by omega
  simpa [isP, low, Nat.div_add_mod] using pages.exact _ low number (r % 256) (by omega)

end Pages

/-- What is proved of the rows after the pages. -/
inductive Rest (shapes : Shapes H) (pageCount : Nat)
  | unknown (lead : Lead shapes pageCount)
  | dead (start : Nat) (allN : ∀ I r, IsShape H I → start ≤ r → ¬ Lost (cell H I r))
  | periodic (start period : Nat) (repeats : Repeats H start period) (noWinner : ∀ r, ¬ Lost (cell H H r))
      (later : (k : Nat) → pageCount ≤ k → Page shapes k)

structure Block (H : NatSet) where
  shapes : Shapes H
  progress : Progress
  pages : Pages shapes
  rest : Rest shapes pages.all.size

def Block.empty (shapes : Shapes H) : Check (Block H) := do
  let m := ((List.range' 1 mostMultiplicity).find? (allBut shapes.core.mask ·)).getD 0
  let ⟨member, range⟩ ← require (allBut shapes.core.mask m ∧ 0 < m ∧ m < 64) "a core has no small member"
  let lead : Lead shapes 0 := ⟨m, ⟨shapes.core.describes ▸ member, range⟩, #[], by simp [rowsOf]⟩
  return ⟨shapes, {}, ⟨#[], by simp⟩, .unknown lead⟩

def Block.page? (block : Block H) (k : Nat) : Option (Page block.shapes k) :=
  if low : k < block.pages.all.size then some ⟨block.pages.all[k], block.pages.exact k low⟩
  else match block.rest with
    | .unknown _ => none
    | .periodic (later := later) .. => some (later k (by omega))
    | .dead start allN =>
      if _ : start ≤ 256 * k then some ⟨.empty, fun number b _ => by
        simpa using allN _ (256 * k + b) (number.2 ▸ block.shapes.isShape _) (by omega)⟩
      else none

/-- The value of a cell, whose shape is given by generators. -/
def Block.value? (block : Block H) (generators : List Nat) (r : Nat) :
    Option (Decidable (Lost (cell H (generated H generators) r))) :=
  (block.page? (r / 256)).map fun page => decidable_of_iff _ <|
    Nat.div_add_mod r 256 ▸ page.exact (block.shapes.findGenerated_numbers generators) (r % 256) (by omega)

def Block.coprimeMoves (block : Block H) : CoprimeMoves 2 H :=
  have pure {x} (coprime : Nat.gcd x 2 = 1) : Lost (after (scale 2 H) x) ↔ Lost (cell H H (x / 2)) := by
    rw [← (leads_pure block.shapes.monoid _).lost_iff,
      show 2 * (x / 2) + 1 = x by have := coprime_iff_odd.1 coprime; omega]
  { wins? := fun x coprime => (block.value? [] (x / 2)).map fun value =>
      @decidable_of_iff _ _ (by rw [pure coprime, generated_nil]) value
    listedWinners := block.progress.winningRows.map (2 * · + 1)
    noWinnerFrom := match block.rest with
      | .unknown _ => none
      | .dead start allN => some ⟨2 * start, fun _ _ coprime =>
        mt (pure coprime).1 (allN H _ block.shapes.monoid.isShape (by omega))⟩
      | .periodic (noWinner := noWinner) .. => some ⟨0, fun _ _ coprime => mt (pure coprime).1 (noWinner _)⟩ }

def checkDead {shapes : Shapes H} (pages : Pages shapes) (start : Nat) : Check (Rest shapes pages.all.size) := do
  let first := start - shapes.core.f - 1
  let ⟨known, wins, late⟩ ← require
    (first < 256 * pages.all.size ∧ pages.isP shapes.pure first ∧ first + shapes.core.f < start) "a false death"
  return .dead start fun _ _ shape _ =>
    dead shapes.core.isCore ((pages.isP_iff shapes.pure_numbers known).1 wins) shape (by omega)

/-- A child repeats from row `start` on, with this period, by one of its first `segments` segments. -/
private def showRepeats (child : Block H) (start period segments : Nat) : Shown (Repeats H start period) := do
  demand (child.progress.segments ≤ segments) "a child is out of step"
  match child.rest with
  | .unknown _ => reject "a child is out of step"
  | .dead own allN =>
    let ⟨_⟩ ← require (own ≤ start) "a child is out of step"
    return ⟨fun I _ shape _ => iff_of_false (allN I _ shape (by omega)) (allN I _ shape (by omega))⟩
  | .periodic ownStart ownPeriod repeats .. =>
    let ⟨order, divides⟩ ← require (ownStart ≤ start ∧ ownPeriod ∣ period) "a child is out of step"
    return ⟨repeats.weaken order divides⟩

/-- The pages after the last one of a periodic block. They repeat too, and each is made when it is first read. -/
private def laterPages {shapes : Shapes H} (pages : Pages shapes) {start period : Nat}
    (repeats : Repeats H start period) (positive : 0 < period) (known : start + period ≤ 256 * pages.all.size) :
    Check ((k : Nat) → pages.all.size ≤ k → Page shapes k) := do
  let cycle := period / Nat.gcd period 256
  let ⟨divides⟩ ← require (period ∣ 256 * cycle) "the pages do not repeat"
  let unrolled (k : Nat) : RowsTable := .ofArray 4 <| .ofFn (n := shapes.size) fun i =>
    .ofTest fun b => pages.isP i (start + (256 * k + b - start) % period)
  let memo := Memo.build cycle fun t => Thunk.mk fun _ => unrolled (pages.all.size + t)
  return fun k late => ⟨(memo.get ((k - pages.all.size) % cycle)).get, fun {i I} number b low => by
    have shape : IsShape H I := number.2 ▸ shapes.isShape i
    have := Nat.mod_add_div (k - pages.all.size) cycle
    generalize (k - pages.all.size) % cycle = t at *
    have := Nat.mod_lt (256 * (pages.all.size + t) + b - start) positive
    rw [show 256 * k + b = 256 * (pages.all.size + t) + b + 256 * cycle * ((k - pages.all.size) / cycle) by
        rw [Nat.mul_assoc]; omega,
      (repeats.weaken (Nat.le_refl _) divides).add_mul shape (by omega), repeats.reduce shape (by omega),
      ← pages.isP_iff number (by omega)]
    rw [Memo.get_eq]
    simp only [Thunk.get, unrolled]
    rw [RowsTable.get_ofArray (by simpa using number.1)]
    simp [Rows.get_ofTest _ low]⟩

def checkPeriodic {shapes : Shapes H} (pages : Pages shapes) (children : Children H fun g => Block (after H g))
    (start period segments : Nat) : Check (Rest shapes pages.all.size) := do
  let f := shapes.core.f
  let ⟨afterZero, positive, known⟩ ← require
    (0 < start ∧ 0 < period ∧ start + f + period ≤ 256 * pages.all.size) "a period is out of range"
  let pure := shapes.pure
  let ⟨noWinner⟩ ← require (allBetween 0 (start + f + period) (!pages.isP pure ·))
    "a period in spite of a winning row"
  let ⟨childrenRepeat⟩ ← showAll (p := fun g => Repeats (after H g) (start + f) period)
    (fun g => do showRepeats (← children.get g) (start + f) period segments) shapes.core.gaps
  let ⟨equalRows⟩ ← require (allBetween 0 shapes.size fun i => allBetween start (start + f) fun r =>
    pages.isP i (r + period) == pages.isP i r) "the rows do not repeat"
  have proved := periodic shapes.core.isCore afterZero positive
    (fun r low => by
      simpa [pure, ← pages.isP_iff shapes.pure_numbers (show r < _ by omega)] using
        allBetween_iff.1 noWinner r (Nat.zero_le r) low)
    (fun g gap => childrenRepeat g ((shapes.core.mem_gaps g).2 gap))
    (fun I r shape late low => by
      obtain ⟨i, number⟩ := shapes.exists_number shape
      simp only [allBetween_iff, beq_iff_eq] at equalRows
      rw [← pages.isP_iff number (by omega), ← pages.isP_iff number (by omega),
        equalRows i (Nat.zero_le i) number.1 r late low])
  return .periodic start period proved.1 proved.2 (← laterPages pages proved.1 positive (by omega))

end Sylver.Gcd2
