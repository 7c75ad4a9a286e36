"""Runs and compares the checkers. SYLVER is the path of the `sylver` binary."""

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
