/-!
# Sylver coinage, and what the checker says about it

This file and the short `Main.lean` are all that a referee has to read.
-/

namespace Sylver

/-- A position is given by the numbers that have been named. The checker refuses a list with 1 in it. -/
abbrev Position := List Nat

/-- `n` is a sum, with repeats, of numbers that have been named. -/
inductive IsSum (T : Position) : Nat → Prop
  | zero : IsSum T 0
  | add {a n : Nat} : a ∈ T → IsSum T n → IsSum T (a + n)

/-- A move names a number above 1 that is no such sum. It leads to the position `n :: T`. -/
def IsMove (T : Position) (n : Nat) : Prop := 1 < n ∧ ¬ IsSum T n

mutual
/-- The player to move loses: every move leads to N. So a player who cannot move loses. -/
inductive IsP : Position → Prop
  | intro {T : Position} : (∀ n, IsMove T n → IsN (n :: T)) → IsP T

/-- The player to move wins: some move leads to P. -/
inductive IsN : Position → Prop
  | intro {T : Position} (n : Nat) : IsMove T n → IsP (n :: T) → IsN T
end

/-- `n` is a winning move. -/
def Wins (T : Position) (n : Nat) : Prop := IsMove T n ∧ IsP (n :: T)

/-! ## What a proof file can state -/

inductive Outcome
  | p
  | n
  | nByOneOf (moves : List Nat)

inductive Statement
  | outcome (T : Position) (outcome : Outcome)
  | bound (T : Position) (g limit : Nat)
  | implication (assumptions : List Position) (T : Position) (outcome : Outcome)

def Outcome.Holds (T : Position) : Outcome → Prop
  | p => IsP T
  | n => IsN T
  | nByOneOf moves => IsN T ∧ ∃ move ∈ moves, Wins T move

def Statement.Holds : Statement → Prop
  | outcome T result => result.Holds T
  | bound T g limit => ∀ n ≤ limit, Nat.gcd n g = 1 → ¬ Wins T n
  | implication assumptions T result =>
    (∀ A ∈ assumptions, ∀ n, Nat.gcd n 3 = 1 → ¬ Wins A n) → result.Holds T

/-! ## How it is printed -/

def nameOf (T : Position) : String := "{" ++ ",".intercalate (T.map toString) ++ "}"

def oneOf : List String → String
  | [] => ""
  | [only] => only
  | [first, last] => s!"{first} or {last}"
  | first :: others => s!"{first}, {oneOf others}"

def Outcome.text (T : Position) : Outcome → String
  | p => s!"{nameOf T} is P"
  | n => s!"{nameOf T} is N"
  | nByOneOf moves => s!"{nameOf T} is N by {oneOf (moves.map toString)}"

def Statement.text : Statement → String
  | outcome T result => s!"{result.text T} (verified)"
  | bound T g limit => s!"No move up to {limit} that is coprime to {g} wins in {nameOf T} (verified)"
  | implication [] T result => s!"With no assumption, {result.text T} (verified as an implication)"
  | implication assumptions T result =>
    s!"If no move coprime to 3 wins in {oneOf (assumptions.map nameOf)}, " ++
      s!"then {result.text T} (verified as an implication)"

end Sylver
