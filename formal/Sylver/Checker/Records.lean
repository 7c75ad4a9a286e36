import Sylver.Checker.Reader

/-! # Claims, cases and goals, as a proof file has them -/

namespace Sylver

inductive Step
  | move (n : Nat)
  | symmetric | prime | pairing | short | periodic | cell | journal | cases | assumed
  deriving BEq

structure Claim where
  position : Position
  step : Step

/-- That a position is P, or that it is N. -/
structure Fact where
  position : Position
  isP : Bool
  deriving DecidableEq, Hashable

structure Branch where
  assumptions : List Fact
  claims : List Claim

structure Implication where
  assumptions : List Position
  steps : List Claim

structure Goals where
  claims : List Claim
  bounds : List (Position × Nat)
  implications : List Implication

def mostAssumptionsInBranch : Nat := 32

namespace Reader

def step : Reader Claim := do
  let position ← position
  match ← number with
  | 0 => return ⟨position, .move (← number)⟩
  | code + 1 =>
    let steps : List Step := [.symmetric, .prime, .pairing, .short, .periodic, .cell, .journal, .cases, .assumed]
    return ⟨position, ← present steps[code]? "an unknown step"⟩

def claim : Reader Claim := do
  let claim ← step
  demand (claim.step != .assumed) "the step Assumed is outside an implication"
  return claim

def branch : Reader Branch := do
  let fact : Reader Fact := do return ⟨← position, ← present [false, true][← number]? "an unknown outcome"⟩
  return ⟨← list fact mostAssumptionsInBranch, ← list claim⟩

def implication : Reader Implication := do
  let (assumptions, steps) := (← list position, ← list step)
  demand (steps.all fun claim => claim.step matches .move _ | .short | .assumed)
    "an implication has a step other than Move, Short and Assumed"
  return ⟨assumptions, steps⟩

def goals (version : Nat) : Reader Goals := do
  let claims ← if version = 1 then ([·]) <$> claim else list claim
  let bounds ← if version < 3 then pure [] else list do return (← position, ← number)
  let implications ← if version < 3 then pure [] else list implication
  let hasRecipe ← number
  demand (hasRecipe ≤ 1 && !(claims.isEmpty && bounds.isEmpty && implications.isEmpty)) "the heading is malformed"
  if hasRecipe = 1 then throw (.noVerdict "it is a recipe, and only `sylver verify` checks those")
  return { claims, bounds, implications }

end Reader

end Sylver
