/-!
# Checks that return proofs

A check of `p` has the type `Shown p`. It fails, or it returns a proof of `p`. So the checker is sound by
its types. Code that returns no proof, such as the reading of a file, needs no trust: a fault in it can
only make a check fail.
-/

namespace Sylver

inductive Fault
  /-- The file is false or malformed. -/
  | rejected (reason : String)
  /-- The file is beyond this checker, and may be true or false. -/
  | noVerdict (reason : String)

abbrev Check := Except Fault

/-- A proof as a value. It takes no room at run time. -/
structure Proof (p : Prop) : Type where
  holds : p

scoped notation:max "Shown" p:max => Check (Proof p)

@[inline] def reject {α : Type} (reason : String) : Check α := throw (.rejected reason)

@[macro_inline] def require (p : Prop) [Decidable p] (reason : String) : Shown p :=
  if holds : p then .ok ⟨holds⟩ else .error (.rejected reason)

/-- A demand of the format on which no result rests. -/
@[macro_inline] def demand (isMet : Bool) (reason : String) : Check Unit :=
  if isMet then .ok () else .error (.rejected reason)

def limitSize (size limit : Nat) (what : String) : Check Unit :=
  if size ≤ limit then pure () else throw (.noVerdict s!"{what} is {size}, and the limit is {limit}")

@[macro_inline] def present {α : Type} (value : Option α) (reason : String) : Check α :=
  match value with
  | some value => .ok value
  | none => .error (.rejected reason)

/-- The result of a check, or nothing if it rejects. A check with no verdict still ends the whole run. -/
@[inline] def attempt {α : Type} : Check α → Check (Option α)
  | .ok value => .ok (some value)
  | .error (.rejected _) => .ok none
  | .error fault => .error fault

@[inline] def inContext {α : Type} (context : Unit → String) : Check α → Check α :=
  Except.mapError fun
    | .rejected reason => .rejected s!"{context ()}: {reason}"
    | fault => fault

@[specialize] def showAll {α : Type} {p : α → Prop} (check : (a : α) → Shown (p a)) :
    (all : List α) → Shown (∀ a ∈ all, p a)
  | [] => pure ⟨by simp⟩
  | first :: others => do
    let ⟨head⟩ ← check first
    let ⟨tail⟩ ← showAll check others
    return ⟨List.forall_mem_cons.2 ⟨head, tail⟩⟩

@[specialize] def showBelow {p : Nat → Prop} (stop : Nat) (check : (n : Nat) → Shown (p n)) :
    Shown (∀ n < stop, p n) := go 0 (by omega)
where
  @[specialize] go (next : Nat) (earlier : ∀ n < next, p n) : Shown (∀ n < stop, p n) :=
    if _ : next < stop then do
      let ⟨holds⟩ ← check next
      go (next + 1) (by grind)
    else pure ⟨fun n _ => earlier n (by omega)⟩

/-- Whether `test` holds of `next`, `next + 1` and so on, below `stop`. -/
@[specialize] def allBetween (next stop : Nat) (test : Nat → Bool) : Bool :=
  if next < stop then test next && allBetween (next + 1) stop test else true

@[simp] theorem allBetween_iff {next stop : Nat} {test : Nat → Bool} :
    allBetween next stop test = true ↔ ∀ n, next ≤ n → n < stop → test n = true := by
  fun_induction allBetween <;> grind

@[inline] def anyBetween (next stop : Nat) (test : Nat → Bool) : Bool := !allBetween next stop (!test ·)

@[simp] theorem anyBetween_iff {next stop : Nat} {test : Nat → Bool} :
    anyBetween next stop test = true ↔ ∃ n, next ≤ n ∧ n < stop ∧ test n = true := by
  rw [anyBetween, Bool.not_eq_true', ← Bool.not_eq_true, allBetween_iff]; simp

/-- A table of the first values of a function. Looking one up is the same as calling the function. -/
structure Memo {α : Type} (function : Nat → α) where
  table : Array α
  agrees : ∀ i (_ : i < table.size), table[i] = function i

@[inline] def Memo.build {α : Type} (size : Nat) (function : Nat → α) : Memo function :=
  ⟨Array.ofFn (n := size) (function ·), by simp⟩

@[inline] def Memo.get {α : Type} {function : Nat → α} (memo : Memo function) (i : Nat) : α :=
  if _ : i < memo.table.size then memo.table[i] else function i

@[simp] theorem Memo.get_eq {α : Type} {function : Nat → α} (memo : Memo function) (i : Nat) :
    memo.get i = function i := by simp [Memo.get, memo.agrees]

/-- The same for a function of two numbers. -/
structure PairMemo {α : Type} (function : Nat → Nat → α) where
  width : Nat
  flat : Memo fun k => function (k / width) (k % width)

def PairMemo.build {α : Type} (height width : Nat) (function : Nat → Nat → α) : PairMemo function :=
  ⟨width, .build (height * width) _⟩

@[inline] def PairMemo.get {α : Type} {function : Nat → Nat → α} (memo : PairMemo function) (i j : Nat) : α :=
  if j < memo.width then memo.flat.get (memo.width * i + j) else function i j

@[simp] theorem PairMemo.get_eq {α : Type} {function : Nat → Nat → α} (memo : PairMemo function) (i j : Nat) :
    memo.get i j = function i j := by
  simp only [PairMemo.get, Memo.get_eq, ite_eq_right_iff]
  intro low
  rw [Nat.mul_add_div (by omega), Nat.mul_add_mod, Nat.div_eq_of_lt low, Nat.mod_eq_of_lt low]
  rfl

end Sylver
