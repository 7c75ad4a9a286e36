"""Runs and compares the checkers. SYLVER is the path of the `sylver` binary.

`scripts/formal` also sets SYLVER_FORMAL, to the path of the Lean checker.
"""

import os
import re
import subprocess

HOLDS, REJECTED, NO_VERDICT = 0, 1, 2

POSITION = r"\{[\d,]*\}"
OUTCOME = rf"{POSITION} is (?:P|N by \d+(?:(?:,| or) \d+)*|N)"
BOUND = rf"No move up to \d+ that is coprime to \d wins in {POSITION}"
CONDITION = rf"If no move coprime to 3 wins in {POSITION}(?:(?:,| or) {POSITION})*, then"
STATEMENT = re.compile(
    rf"^(?:{OUTCOME}|{BOUND}|(?:{CONDITION}|With no assumption,) {OUTCOME})", re.MULTILINE
)


def statements_in(output):
    """The statements alone, and without the thousands separators that `sylver` puts in a bound."""
    plain = re.sub(r"(?<=No move up to )[\d,]+", lambda bound: bound[0].replace(",", ""), output)
    return STATEMENT.findall(plain)


def sylver(*arguments):
    command = [os.environ["SYLVER"], *arguments, "--threads", "1", "--quiet"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def formal(contents):
    """The verdict and the output of the Lean checker, on a proof file's uncompressed contents."""
    command = [os.environ["SYLVER_FORMAL"], "/dev/stdin"]
    run = subprocess.run(command, input=contents, capture_output=True, timeout=60, check=False)
    verdicts = {0: HOLDS, 2: NO_VERDICT, 3: REJECTED}
    return verdicts[run.returncode], (run.stdout + run.stderr).decode()
