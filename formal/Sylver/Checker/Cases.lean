import Sylver.Checker.Claims

/-! # Records of cases -/

namespace Sylver

/-- Whether the branches leave no case out. Each is given by its assumptions that are still to be split on. -/
def covers : (depth : Nat) → List (List Fact) → Bool
  | _, [[]] => true
  | depth + 1, branches@((split :: _) :: _) =>
    let assuming isP := (branches.filter (·.head? = some ⟨split.position, isP⟩)).map List.tail
    (assuming false).length + (assuming true).length = branches.length &&
      covers depth (assuming false) && covers depth (assuming true)
  | _, _ => false

theorem exists_true_branch {depth : Nat} {branches : List (List Fact)} (covered : covers depth branches) :
    ∃ branch ∈ branches, ∀ fact ∈ branch, fact.Holds := by
  fun_induction covers depth branches with
  | case1 => simp
  | case3 => simp at covered
  | case2 depth split _ _ assuming ifN ifP =>
    simp only [Bool.and_eq_true] at covered
    obtain ⟨isP, holds, _, member, rest⟩ : ∃ isP, Fact.Holds ⟨split.position, isP⟩ ∧
        ∃ branch ∈ assuming isP, ∀ fact ∈ branch, fact.Holds := by
      by_cases lost : Lost (IsSum split.position)
      · exact ⟨true, by simpa [Fact.Holds], ifP covered.2⟩
      · exact ⟨false, by simpa [Fact.Holds], ifN covered.1.2⟩
    obtain ⟨branch, chosen, rfl⟩ := List.mem_map.1 member
    refine ⟨branch, (List.mem_filter.1 chosen).1, ?_⟩
    have first := (List.mem_filter.1 chosen).2
    cases branch <;> simp_all

namespace Known

private def lastMove (branch : Branch) : Nat :=
  if let some ⟨_, .move n⟩ := branch.claims.getLast? then n else 0

private def showBranch (known : Known True) (T : Position) (branch : Branch) :
    Shown ((∀ fact ∈ branch.assumptions, fact.Holds) → WinsIn (IsSum T) (lastMove branch)) := do
  demand (branch.claims.getLast?.any fun last => last.position == T && last.step matches .move _)
    s!"a branch ends in no move of {nameOf T}"
  let assuming := branch.assumptions.attach.foldl (init := known.under (∀ fact ∈ branch.assumptions, fact.Holds))
    fun known ⟨fact, member⟩ => known.add fact (· fact member)
  (← branch.claims.dropLast.foldlM addClaim assuming).showWins T (lastMove branch)

def addCases (known : Known True) (T : Position) (branches : List Branch) : Check (Known True) := do
  let ⟨covered⟩ ← require (covers mostAssumptionsInBranch (branches.map (·.assumptions))) "the branches do not cover"
  let ⟨each⟩ ← showAll (known.showBranch T) branches
  let moves := (branches.map lastMove).mergeSort.eraseDups
  have wins : (Outcome.nByOneOf moves).HoldsOf (IsSum T) := by
    obtain ⟨_, listed, holds⟩ := exists_true_branch covered
    obtain ⟨branch, member, rfl⟩ := List.mem_map.1 listed
    exact ⟨lastMove branch, by simpa [moves] using ⟨branch, member, rfl⟩, each branch member holds⟩
  let known := known.addOutcome T _ fun _ => wins
  return { known with cases := known.cases.insertIfNew T ⟨moves, wins⟩ }

end Known

end Sylver
