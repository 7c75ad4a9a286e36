import Sylver.Checker.ProofFile

open Sylver

/-- The main theorem. Whatever the bytes are, each statement that the checker returns is true. -/
theorem check_sound (contents : ByteArray) (statements : List Statement)
    (accepted : check contents = .ok statements) : ∀ statement ∈ statements, statement.Holds := by
  unfold check at accepted
  cases result : proveContents contents <;> rw [result] at accepted <;> cases accepted
  simp +contextual [List.mem_unattach]

def usage : String :=
  "Usage: sylver-formal CONTENTS\n\
   Checks a proof file, given what `zstd -dc` makes of it. It exits with 0 if the proof holds, with 3 if\n\
   it is false or malformed, and with 2 if there is no verdict. Lean itself exits with 1 if memory runs out."

def main (arguments : List String) : IO UInt32 := do
  let [path] := arguments | IO.eprintln usage; return 2
  match (← (IO.FS.readBinFile path).toBaseIO).mapError (Fault.noVerdict ·.toString) >>= check with
  | .ok statements => statements.forM (IO.println ·.text); return 0
  | .error (.rejected reason) => IO.eprintln s!"rejected: {reason}"; return 3
  | .error (.noVerdict reason) => IO.eprintln s!"no verdict: {reason}"; return 2
