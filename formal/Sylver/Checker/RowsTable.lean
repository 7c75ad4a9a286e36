import Sylver.Checker.Rows

/-!
# A compact table of `Rows`

An array of `Rows` or of whole words would hold pointers, and most of a check's time would go into
following them. So a table holds half words, and leaves out the last words if they are 0 in every entry.
-/

namespace Sylver

structure RowsTable where
  /-- How many of the four words of each entry are held. -/
  width : Nat
  halves : Array UInt32

namespace RowsTable

@[inline] def word (table : RowsTable) (start k : Nat) : UInt64 :=
  if _ : k < table.width ∧ start + (2 * k + 1) < table.halves.size then
    table.halves[start + 2 * k].toUInt64 + table.halves[start + (2 * k + 1)].toUInt64 * 0x100000000
  else 0

@[inline] def get (table : RowsTable) (i : Nat) : Rows :=
  let start := 2 * table.width * i
  ⟨table.word start 0, table.word start 1, table.word start 2, table.word start 3⟩

@[inline] def bit (table : RowsTable) (i row : Nat) : Bool :=
  bitOf (table.word (2 * table.width * i) (row / 64)) (row % 64)

theorem bit_eq (table : RowsTable) (i : Nat) {row : Nat} (low : row < 256) :
    table.bit i row = (table.get i).get row := by
  obtain same | same | same | same : row / 64 = 0 ∨ row / 64 = 1 ∨ row / 64 = 2 ∨ row / 64 = 3 := by omega
  all_goals rw [bit, Rows.get, same]; rfl

def empty : RowsTable := ⟨0, #[]⟩

@[simp] theorem get_empty (i : Nat) : empty.get i = .none := by simp [get, word, empty, Rows.none]

def ofArray (width : Nat) (entries : Array Rows) : RowsTable :=
  ⟨width, Array.ofFn (n := 2 * width * entries.size) fun k =>
    let word := (entries.getD (k / (2 * width)) .none).word (k % (2 * width) / 2)
    (if k.val % 2 = 0 then word else word >>> 32).toUInt32⟩

theorem get_ofArray {entries : Array Rows} {i : Nat} (low : i < entries.size) :
    (ofArray 4 entries).get i = entries[i] := by
  have each k (small : k < 4) : (ofArray 4 entries).word (8 * i) k = entries[i].word k := by
    have : (8 * i + 2 * k) / 8 = i ∧ (8 * i + (2 * k + 1)) / 8 = i ∧ (8 * i + 2 * k) % 8 / 2 = k ∧
      (8 * i + (2 * k + 1)) % 8 / 2 = k ∧ 8 * i + (2 * k + 1) < 8 * entries.size ∧
      (8 * i + 2 * k) % 2 = 0 ∧ (8 * i + (2 * k + 1)) % 2 = 1 := by omega
    simp only [word, ofArray, Array.size_ofFn, Array.getElem_ofFn, Nat.reduceMul, this, small,
      ← Array.getElem_eq_getD (h := low)]
    generalize entries[i].word k = whole
    have := whole.toNat_lt
    simp [← UInt64.toNat_inj, Nat.shiftRight_eq_div_pow]
    omega
  simp only [get, show 2 * (ofArray 4 entries).width = 8 from rfl, each, Nat.reduceLT]
  rfl

/-- The same entries in as few words as hold them. -/
def pack (entries : Array Rows) : RowsTable :=
  let width := entries.foldl (init := 0) fun width rows =>
    max width (if rows.fourth != 0 then 4 else if rows.third != 0 then 3 else if rows.second != 0 then 2 else 1)
  ofArray width entries

end RowsTable

end Sylver
