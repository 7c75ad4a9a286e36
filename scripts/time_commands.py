#!/usr/bin/env python3
"""Times every command, and prints the tables of docs/performance.md.

Usage: time_commands.py SYLVER LARGE_STORE

SYLVER is a release build, and this Python must have the package `sylver` from one. The large store
is changed, so give a copy. Run nothing else meanwhile.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

MOST_SECONDS = float(os.environ.get("MOST_SECONDS", "120"))


@dataclass(frozen=True)
class Question:
    """A command that may be asked beside any store, and the same through a Python `Solver`."""

    command: str
    call: str | None = None


QUESTIONS = [
    Question("solve 7,11,19", "solve('7,11,19')"),
    Question("solve 17,23,53 --verify", "solve('17,23,53', verify=True)"),
    Question("solve 20,22,58 --verify", "solve('20,22,58', verify=True)"),
    Question("solve 11,14 --all-moves", "solve('11,14', all_moves=True)"),
    Question("solve 17,20 --all-moves", "solve('17,20', all_moves=True)"),
    Question("explain 10,14,22", "explain('10,14,22')"),
    Question("explain 20,22,28", "explain('20,22,28')"),
    Question("explain 21,33,36 --max-answer 500", "explain('21,33,36', max_answer=500)"),
    Question("prove 6,16 --out small.proof", "prove('6,16', 'python.proof')"),
    Question("prove 18,26,56 --out large.proof", "prove('18,26,56', 'python.proof')"),
    Question("check small.txt"),
    Question("check large.txt"),
    Question("responses 10,26"),
    Question("responses 10,14 --recursive --verify"),
    Question("responses 14,26 --verify"),
    Question("table pairs --max 9"),
    Question("table pairs --max 20"),
    Question("table family 14,22,x --max 60"),
    Question("play 10,22 --engine-first"),
    Question("import small.proof"),
    Question("import large.proof"),
    Question("search --position 14,34 --whole-cone --resume"),
    Question("search --opening 18 --max-reply 24 --resume"),
]

# The store is the input of these. Those that change it come last.
ON_A_STORE = [
    Question("status"),
    Question("status --frontier"),
    Question("table replies"),
    Question("report --out report.html"),
    Question("export", "p_positions()"),
    Question("export --gcd 2 --max-genus 14"),
    Question("export --conditional"),
    Question("export --gcd 1 --max-genus 25", "p_positions(gcd=1, max_genus=25)"),
    Question("export --gcd 1 --max-genus 45"),
    Question("verify"),
    Question("compact"),
    Question("compact --results-only"),
]

WITHOUT_A_STORE = [
    Question("verify small.proof", "sylver.verify('small.proof')"),
    Question("verify large.proof", "sylver.verify('large.proof')"),
    Question("nim-value 5,8"),
    Question("nim-value 13,17"),
    Question("census --genus 12"),
    Question("census --genus 32"),
    Question("games nim --base 3,2,5 16 27"),
    Question("games nim --base 7 123456789 987654321 55555555"),
    Question("games matrix *LRR*;RLLLL;RL*LL"),
    Question("games matrix --file board.txt"),
    Question("completions bash"),
]


def timed(command: list[str]) -> str:
    """The wall time of a command. Its input is empty, so `play` makes one move and leaves."""
    began = time.monotonic()
    try:
        run = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            timeout=MOST_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"over {MOST_SECONDS:.0f}"
    # The exit code 1 is for a table with a false row, and 3 for an outcome that stays unknown.
    if run.returncode not in ((0, 1) if "check" in command else (0, 3)):
        sys.exit(f"{shlex.join(command)} failed:\n{run.stderr}")
    seconds = time.monotonic() - began
    return f"{seconds:.2f}" if seconds < 1 else f"{seconds:.1f}"


def times(binary: Path, question: Question, store: Path | None) -> str:
    """The time through the command line, and in brackets that through Python.

    Python goes first and keeps nothing, so that both have the same work to do.
    """
    in_python = ""
    if question.call:
        if store is None:
            solver = ""
        elif store.exists():
            solver = f"sylver.Solver({str(store)!r}, read_only=True)."
        else:
            solver = f"sylver.Solver('python-{store}')."
        script = f"import sylver; {solver}{question.call}"
        in_python = f" ({timed([sys.executable, '-c', script])})"
    options = ["--store", str(store)] if store else []
    return timed([str(binary), *question.command.split(), *options]) + in_python


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row("Command", *names)
    print("|---|" + "---:|" * len(names))


def main(binary: Path, large_store: Path) -> None:
    Path("small.txt").write_text("{4,5}: N 11\n{6,9}: P\n")
    triples = [(a, b, c) for a in range(9, 15) for b in range(15, 25) for c in range(25, 45)]
    Path("large.txt").write_text("".join(f"{{{a},{b},{c}}}: N\n" for a, b, c in triples if a % 2))
    Path("board.txt").write_text(("LRRLR" * 200 + "\n") * 1000)
    print_header("Empty store", "Large store")
    for number, question in enumerate(QUESTIONS):
        empty = times(binary, question, Path(f"empty-{number}"))
        print_row(f"`{question.command}`", empty, times(binary, question, large_store))

    print_header("Small store", "Large store")
    timed([str(binary), "search", "--opening", "18", "--max-reply", "20", "--store", "small"])
    for question in ON_A_STORE:
        small = times(binary, question, Path("small"))
        print_row(f"`{question.command}`", small, times(binary, question, large_store))

    print_header("No store")
    for question in WITHOUT_A_STORE:
        print_row(f"`{question.command}`", times(binary, question, None))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    paths = [Path(argument).resolve() for argument in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(*paths)
