import Sylver.Checker.Names

/-! # Reading numbers, lists and names from the bytes of a record -/

namespace Sylver

/-- Reads from some bytes. Its state is the offset of the next one. -/
abbrev Reader := ReaderT ByteArray (EStateM Fault Nat)

instance : MonadLift Check Reader where
  monadLift
    | .ok value => pure value
    | .error fault => throw fault

namespace Reader

@[inline] def byte : Reader UInt8 := do
  let (bytes, offset) := (← read, ← get)
  if _ : offset < bytes.size then
    set (offset + 1)
    return bytes[offset]
  else throw (.rejected "cut short")

def take (count : Nat) : Reader ByteArray := do
  let (bytes, offset) := (← read, ← get)
  demand (offset + count ≤ bytes.size) "cut short"
  set (offset + count)
  return bytes.extract offset (offset + count)

def bytesLeft : Reader Nat := return (← read).size - (← get)

private def laterBytes (value weight : Nat) : Nat → Reader Nat
  | 0 => throw (.rejected "a number is too long")
  | allowed + 1 => do
    let next := (← byte).toNat
    let value := value + next % 128 * weight
    if next ≥ 128 then laterBytes value (weight * 128) allowed
    else if value >>> 32 = 0 then return value
    else throw (.rejected "a number is too large")

/-- An unsigned LEB128 of at most five bytes. -/
@[inline] def number : Reader Nat := do
  let first := (← byte).toNat
  if first < 128 then return first else laterBytes (first - 128) 128 4

def countedBytes : Reader ByteArray := do take (← number)

def list {α : Type} (entry : Reader α) (atMost : Nat := 65536) : Reader (List α) := do
  let length ← number
  demand (length ≤ atMost) "a list is too long"
  let mut entries := #[]
  for _ in [:length] do
    entries := entries.push (← entry)
  return entries.toList

def name : Reader (List Nat) := do
  let generators ← list number
  demand ((← minimal generators).1 == generators) s!"{nameOf generators} are not minimal generators, ascending"
  return generators

def position : Reader Position := do
  let T ← name
  demand (T != [1]) "the naturals are no position"
  return T

/-- Reads entries until no byte is left. Each entry must take at least one. -/
def untilEnd {α : Type} (entry : Reader α) : Reader (Array α) := do
  let mut entries := #[]
  for _ in [:← bytesLeft] do
    if (← bytesLeft) = 0 then break
    entries := entries.push (← entry)
  return entries

/-- Runs a reader that must use up the bytes. -/
def whole {α : Type} (reader : Reader α) (bytes : ByteArray) : Check α :=
  match reader bytes 0 with
  | .ok value offset => if offset = bytes.size then pure value else reject "bytes to spare"
  | .error fault _ => throw fault

end Reader

end Sylver
