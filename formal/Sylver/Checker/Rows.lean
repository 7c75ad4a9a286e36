/-! # One bit for each of 256 rows, in four machine words -/

namespace Sylver

@[inline] def bitOf (word : UInt64) (i : Nat) : Bool := (word >>> i.toUInt64) &&& 1 == 1

theorem bitOf_eq (word : UInt64) {i : Nat} (low : i < 64) : bitOf word i = word.toBitVec.getLsbD i := by
  rw [bitOf, Bool.eq_iff_iff, beq_iff_eq, ← UInt64.toNat_inj, BitVec.getLsbD, Nat.testBit]
  simp [Nat.mod_eq_of_lt low, Nat.mod_eq_of_lt (show i < 18446744073709551616 by omega)]

/-- The word whose first `count` bits are given by the test. -/
@[specialize] def wordOf (test : Nat → Bool) : (count : Nat) → UInt64
  | 0 => 0
  | count + 1 => wordOf test count ||| if test count then (1 : UInt64) <<< count.toUInt64 else 0

theorem wordOf_bit (test : Nat → Bool) {count i : Nat} (fits : count ≤ 64) :
    (wordOf test count).toBitVec.getLsbD i = (i < count && test i) := by
  induction count with
  | zero => simp [wordOf]
  | succ count ih =>
    have small : count % 64 = count := by omega
    have smaller : count % 18446744073709551616 = count := by omega
    cases passes : test count <;> simp [wordOf, ih (by omega), passes, small, smaller] <;> grind

/-- Moves the bits of `word` up by `j`, and fills in the top bits of `lower`. -/
@[inline] def shiftWord (word lower : UInt64) (j : Nat) : UInt64 :=
  word <<< j.toUInt64 ||| lower >>> (64 - j).toUInt64

theorem shiftWord_bit (word lower : UInt64) {j i : Nat} (positive : 0 < j) (small : j < 64) (low : i < 64) :
    (shiftWord word lower j).toBitVec.getLsbD i =
      if j ≤ i then word.toBitVec.getLsbD (i - j) else lower.toBitVec.getLsbD (64 - j + i) := by
  have : j % 64 = j ∧ j % 18446744073709551616 = j ∧ (64 - j) % 64 = 64 - j ∧
    (64 - j) % 18446744073709551616 = 64 - j := by omega
  have := @BitVec.getLsbD_of_ge 64 lower.toBitVec (64 - j + i)
  simp [shiftWord, -BitVec.getLsbD_eq_getElem, *]
  grind

structure Rows where
  (first second third fourth : UInt64)
  deriving DecidableEq

namespace Rows

def none : Rows := ⟨0, 0, 0, 0⟩

@[inline] def word (rows : Rows) (k : Nat) : UInt64 :=
  if k = 0 then rows.first else if k = 1 then rows.second else if k = 2 then rows.third else rows.fourth

@[inline] def get (rows : Rows) (row : Nat) : Bool := bitOf (rows.word (row / 64)) (row % 64)

theorem get_eq (rows : Rows) (row : Nat) : rows.get row = (rows.word (row / 64)).toBitVec.getLsbD (row % 64) :=
  bitOf_eq _ (by omega)

@[simp] theorem get_none (row : Nat) : none.get row = false := by simp [get_eq, none, word]

@[inline] def or (a b : Rows) : Rows :=
  ⟨a.first ||| b.first, a.second ||| b.second, a.third ||| b.third, a.fourth ||| b.fourth⟩

@[simp] theorem get_or (a b : Rows) (row : Nat) : (a.or b).get row = (a.get row || b.get row) := by
  simp only [get_eq, or, word]
  repeat' split
  all_goals simp

@[inline] def not (a : Rows) : Rows := ⟨~~~a.first, ~~~a.second, ~~~a.third, ~~~a.fourth⟩

@[simp] theorem get_not (a : Rows) (row : Nat) : a.not.get row = !a.get row := by
  have : row % 64 < 64 := by omega
  simp only [get_eq, not, word]
  repeat' split
  all_goals simp [this]

@[inline] def and (a b : Rows) : Rows := (a.not.or b.not).not

@[simp] theorem get_and (a b : Rows) (row : Nat) : (a.and b).get row = (a.get row && b.get row) := by simp [and]

@[inline] def set (rows : Rows) (row : Nat) : Rows :=
  let bitIn (k : Nat) : UInt64 := if row / 64 = k then (1 : UInt64) <<< row.toUInt64 else 0
  rows.or ⟨bitIn 0, bitIn 1, bitIn 2, bitIn 3⟩

@[inline] def ofTest (test : Nat → Bool) : Rows :=
  let word (k : Nat) := wordOf (fun i => test (64 * k + i)) 64
  ⟨word 0, word 1, word 2, word 3⟩

theorem get_ofTest (test : Nat → Bool) {row : Nat} (low : row < 256) : (ofTest test).get row = test row := by
  have : row % 64 < 64 := by omega
  simp only [get_eq, ofTest, word]
  repeat' split
  all_goals rw [wordOf_bit _ (Nat.le_refl 64)]; simp only [this, decide_true, Bool.true_and]; congr; omega

def onlyFirst : Rows := ofTest (· = 0)

theorem get_onlyFirst {row : Nat} (low : row < 256) : onlyFirst.get row = decide (row = 0) := get_ofTest _ low

/-- Moves each bit `j` rows later. The first rows come from the 256 rows before. -/
@[inline] def later (rows before : Rows) (j : Nat) : Rows :=
  ⟨shiftWord rows.first before.fourth j, shiftWord rows.second rows.first j,
    shiftWord rows.third rows.second j, shiftWord rows.fourth rows.third j⟩

theorem get_later (rows before : Rows) {j row : Nat} (positive : 0 < j) (small : j < 64) (low : row < 256) :
    (rows.later before j).get row = if j ≤ row then rows.get (row - j) else before.get (256 + row - j) := by
  have words : (rows.later before j).word (row / 64) =
      shiftWord (rows.word (row / 64)) (if row / 64 = 0 then before.word 3 else rows.word (row / 64 - 1)) j := by
    obtain same | same | same | same : row / 64 = 0 ∨ row / 64 = 1 ∨ row / 64 = 2 ∨ row / 64 = 3 := by omega
    all_goals rw [same]; rfl
  simp only [get_eq, words, shiftWord_bit _ _ positive small (show row % 64 < 64 by omega)]
  repeat' split
  all_goals first | omega | (congr 3 <;> omega)

/-- The union of the rows of all entries. The loop keeps the four words in registers. -/
@[inline] def union {α : Type} (entries : List α) (rowsOf : α → Rows) : Rows := go entries 0 0 0 0
where
  @[specialize] go : List α → UInt64 → UInt64 → UInt64 → UInt64 → Rows
    | [], a, b, c, d => ⟨a, b, c, d⟩
    | entry :: others, a, b, c, d =>
      let sum := or ⟨a, b, c, d⟩ (rowsOf entry)
      go others sum.first sum.second sum.third sum.fourth

theorem get_union {α : Type} (entries : List α) (rowsOf : α → Rows) (row : Nat) :
    (union entries rowsOf).get row = true ↔ ∃ entry ∈ entries, (rowsOf entry).get row = true := by
  suffices ∀ start : Rows, (union.go rowsOf entries start.first start.second start.third start.fourth).get row =
      (start.get row || entries.any fun entry => (rowsOf entry).get row) by
    rw [show union entries rowsOf = union.go rowsOf entries none.first none.second none.third none.fourth from rfl,
      this]
    simp
  induction entries with
  | nil => simp [union.go]
  | cons entry others ih => intro start; simp [union.go, ih, Bool.or_assoc]

end Rows

end Sylver
