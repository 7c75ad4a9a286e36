import Lean
import Main

/-!
# The build fails if anything is taken on trust

Every declaration of this project may use only Lean's three standard axioms. That rules out `sorry` and
`native_decide`, which each add one. And the code that runs must be the code that the theorems are about.
`scripts/formal` also has `leanchecker` replay every proof, since an option can make Lean skip its kernel.
-/

open Lean Elab Command

def standardAxioms : List Name := [``propext, ``Classical.choice, ``Quot.sound]

/-- Why a declaration cannot be trusted, if there is a reason. -/
def objection (name : Name) (info : ConstantInfo) : CoreM (Option String) := do
  let environment ← getEnv
  if let some extra := (← collectAxioms name).find? (· ∉ standardAxioms) then
    return s!"it rests on the axiom {extra}"
  if (Compiler.getImplementedBy? environment name).isSome || isExtern environment name then
    return "other code runs in its place"
  if (getExportNameFor? environment name).isSome || hasInitAttr environment name ||
      isIOUnitInitFn environment name then
    return "it can replace or run before other code"
  -- Lean itself writes an unchecked twin of each recursive function, which has no position in any source file.
  let isInSource := (← findDeclarationRangesCore? name).isSome
  let isTwin := name matches .str _ "_unsafe_rec"
  if isInSource && (info.isUnsafe || info.isPartial || info matches .opaqueInfo _ || isTwin) then
    return "it is unsafe, partial or opaque"
  return none

/-- Audits the checker, its theory, and whatever the current file has declared. -/
elab "#audit" : command => liftCoreM do
  let environment ← getEnv
  let ours := (environment.header.moduleNames.zip environment.header.moduleData).filter fun (module, _) =>
    module.getRoot ∉ [`Init, `Std, `Lean, `Audit]
  let imported := ours.toList.flatMap (·.2.constants.toList)
  for info in imported ++ (environment.constants.map₂.toList.map (·.2)) do
    if let some reason ← objection info.name info then
      logError m!"{info.name} is refused: {reason}"

#audit
