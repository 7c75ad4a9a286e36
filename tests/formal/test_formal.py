"""The Lean checker's script, its audit, and its names in the manual. LAKE is the path of `lake`."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def lean(source, tmp_path):
    path = tmp_path / "Trial.lean"
    path.write_text(source, encoding="utf-8")
    return run(os.environ["LAKE"], "env", "lean", path, cwd=ROOT / "formal")


def test_the_script_prints_the_goals_from_any_directory():
    checked = run(ROOT / "scripts" / "formal", "12-27.proof", cwd=FIXTURES)
    assert (checked.returncode, checked.stdout) == (0, "{12,27} is N by 30 or 42 (verified)\n")


def false_proof():
    """The claim that {25} is P, as a prime."""
    contents = b"sylver proof\n" + bytes([3, 1, 7, 1, 1, 25, 2, 0, 0, 0, 0, 0])
    return subprocess.run(["zstd"], input=contents, capture_output=True, check=True).stdout


STREAM = (FIXTURES / "8-14.proof").read_bytes()
UNPROVED = {
    "a false claim": (false_proof(), 1, "25 is not prime"),
    "a false checksum": (STREAM[:-1] + bytes([STREAM[-1] ^ 1]), 1, "damaged"),
    "a stream cut short": (STREAM[:-4], 1, "damaged"),
    "bytes after the stream": (STREAM + b"more", 1, "damaged"),
    "a recipe": ((FIXTURES / "12-15-18.recipe").read_bytes(), 2, "recipe"),
    "a letter": (b"a letter, not a proof", 2, "not a zstd stream"),
    "no file": (None, 2, "cannot read"),
}


@pytest.mark.parametrize("name", UNPROVED)
def test_the_script_states_nothing_that_it_has_not_proved(name, tmp_path):
    contents, code, cause = UNPROVED[name]
    path = tmp_path / "my paper.proof"
    if contents is not None:
        path.write_bytes(contents)
    checked = run(ROOT / "scripts" / "formal", path)
    assert (checked.returncode, checked.stdout) == (code, "")
    assert cause in checked.stderr


def test_the_script_says_how_to_get_lean(tmp_path):
    for tool in ("bash", "dirname", "sed"):
        (tmp_path / tool).symlink_to(run("which", tool).stdout.strip())
    environment = {"PATH": str(tmp_path), "HOME": str(tmp_path)}
    checked = run(ROOT / "scripts" / "formal", FIXTURES / "8-14.proof", env=environment)
    assert checked.returncode == 2
    assert "Install elan" in checked.stderr


SHORTCUTS = {
    "unfinished": "theorem unfinished : 1 = 2 := sorry",
    "postulate": "axiom postulate : False",
    "computed": "theorem computed : 2 + 2 = 4 := by native_decide",
    "replaced": "def fast := 1\n@[implemented_by fast] def replaced := 2",
    "foreign": '@[extern "foreign"] def foreign (n : Nat) := n',
    "exported": "@[export exported_code] def exported (n : Nat) := n",
    "unchecked": "unsafe def unchecked : Nat := unsafeCast ()",
    "endless": "partial def endless (n : Nat) : Nat := endless n",
    "rewritten": "def a := 1\ndef b := 2\n@[csimp] theorem rewritten : @a = @b := sorry",
}


def test_the_audit_refuses_each_shortcut_and_nothing_else(tmp_path):
    audited = lean("\n".join(["import Audit", *SHORTCUTS.values(), "#audit"]), tmp_path)
    refused = re.findall(r"(\w+)\S* is refused", audited.stdout)
    assert audited.returncode != 0
    assert set(refused) == set(SHORTCUTS), audited.stdout


def test_the_replay_refuses_a_proof_that_skipped_the_kernel(tmp_path):
    source = tmp_path / "Skipped.lean"
    source.write_text("set_option debug.skipKernelTC true\ntheorem no : 1 = 2 := by decide +kernel")
    tools = Path(os.environ["LAKE"]).parent
    path = f"{tools}{os.pathsep}{os.environ['PATH']}"
    toolchain = (ROOT / "formal" / "lean-toolchain").read_text().strip()
    settings = os.environ | {"PATH": path, "LEAN_PATH": str(tmp_path), "ELAN_TOOLCHAIN": toolchain}
    assert run("lean", "-o", "Skipped.olean", source, cwd=tmp_path, env=settings).returncode == 0
    replayed = run("leanchecker", "Skipped", cwd=tmp_path, env=settings)
    assert replayed.returncode != 0
    assert "found a problem in Skipped" in replayed.stderr


def test_the_audit_covers_every_file(tmp_path):
    listing = "import Audit\nrun_meta (← Lean.getEnv).header.moduleNames.forM (IO.println ·)"
    audited = set(lean(listing, tmp_path).stdout.split())
    files = (ROOT / "formal" / "Sylver").rglob("*.lean")
    modules = {".".join(file.relative_to(ROOT / "formal").with_suffix("").parts) for file in files}
    assert "Sylver.Game" in modules
    assert modules <= audited


def test_each_assumed_statement_names_its_theorems(tmp_path):
    page = (ROOT / "docs" / "mathematics.md").read_text(encoding="utf-8")
    table = page.split("| Statement | Used for | In Lean |\n|---|---|---|\n")[1].split("\n\n")[0]
    names = [re.findall(r"`(\S+)`", row.split("|")[3]) for row in table.splitlines()]
    assert all(names)
    checks = [f"#check Sylver.{name}" for row in names for name in row]
    checked = lean("\n".join(["import Main", *checks]), tmp_path)
    assert checked.returncode == 0, checked.stdout
