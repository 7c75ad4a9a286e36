"""The solver, and the two calls that need none."""

import json
import operator
import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import SupportsFloat, SupportsIndex

from . import _native
from ._native import Position
from ._results import Answer, Explanation, read

PositionLike = Position | str | SupportsIndex | Iterable[SupportsIndex]
Time = SupportsFloat | timedelta | None
File = str | os.PathLike[str]
Progress = Callable[[str, str | int], object]


@dataclass
class Limits:
    """What the native calls take."""

    time: float | None
    threads: int | None
    memory: int | None
    max_answer: int | None


def _count(name: str, given: SupportsIndex | None, least: int = 1, bits: int = 32) -> int | None:
    if given is None:
        return None
    if not isinstance(given, SupportsIndex) or not least <= operator.index(given) < 2**bits:
        raise ValueError(f"{name} must be an integer from {least} and below 2^{bits}: {given!r}")
    return operator.index(given)


def _limits(
    time: Time = None,
    threads: SupportsIndex | None = None,
    memory: SupportsIndex | None = None,
    max_answer: SupportsIndex | None = None,
) -> Limits:
    seconds = time.total_seconds() if isinstance(time, timedelta) else time
    if seconds is not None and not (isinstance(seconds, SupportsFloat) and float(seconds) > 0):
        raise ValueError(f"time must be a positive number of seconds, or a timedelta: {time!r}")
    return Limits(
        None if seconds is None else float(seconds),
        _count("threads", threads),
        _count("memory, in bytes,", memory, bits=64),
        _count("max_answer", max_answer, least=2, bits=31),
    )


def _pass_on(progress: Progress | None, events: str) -> None:
    for event in json.loads(events):
        if event["kind"] == "warning":
            warnings.warn(event["value"], RuntimeWarning, stacklevel=3)
        elif progress:
            progress(event["kind"], event["value"])


class Solver:
    """Answers questions, each with all that the earlier ones worked out.

    A position may be given as anything that `Position` takes. `time` is in seconds, and without it
    a position that is out of reach is worked on for ever. Other threads run during a call. Ctrl-C
    stops it, and the solver stays usable. Calls from several threads take turns, and `time` counts
    from a call's turn. Closing stops the call in hand. A forked process needs its own solver.

    Args:
        store: A directory that keeps the work, and is made if it is not there. With none, nothing
            is left on disk. If a search is writing to it, the solver warns, and only reads it.
        read_only: Start from what the store holds now, and never lock or change it.
        threads: By default, the cores that this process may use.
        memory: In bytes. By default, half of the machine's.
        progress: Called during the work with "note" and a text, or with "shapes" or
            "finite_positions" and how many more there are. It must not call the solver.
    """

    def __init__(
        self,
        store: File | None = None,
        *,
        read_only: bool = False,
        threads: SupportsIndex | None = None,
        memory: SupportsIndex | None = None,
        progress: Progress | None = None,
    ) -> None:
        limits = _limits(None, threads, memory)
        self._solver = _native.Solver(store, read_only, limits, partial(_pass_on, progress))

    @property
    def keeps_work(self) -> bool:
        """Whether its work goes into a store that outlives it."""
        return self._solver.keeps_work

    def solve(
        self,
        position: PositionLike,
        *,
        all_moves: bool = False,
        verify: bool = False,
        max_answer: SupportsIndex | None = None,
        time: Time = None,
    ) -> Answer:
        """Finds the outcome and a winning move. A limit reached gives the outcome None.

        `all_moves` lists every winning move that can be found, and `verify` has the checker accept
        the result. Where no rule bounds the winning moves, they are searched up to `max_answer`.
        """
        limits = _limits(time, max_answer=max_answer)
        answer = self._solver.solve(Position(position), all_moves, verify, limits)
        return read(Answer, json.loads(answer))

    def known(self, position: PositionLike) -> Answer:
        """Looks a position up, and computes nothing. If it is not known, the outcome is None."""
        return read(Answer, json.loads(self._solver.known(Position(position))))

    def explain(
        self,
        position: PositionLike,
        *,
        depth: SupportsIndex = 1,
        verify: bool = False,
        max_answer: SupportsIndex | None = None,
        time: Time = None,
    ) -> Explanation:
        """Works on a position until it is decided or blocked, and then on its moves.

        `depth` is at most 16. Without a `time`, the moves get 10 seconds.
        """
        moves_deep = _count("depth", depth, least=0) or 0
        limits = _limits(time, max_answer=max_answer)
        data, text = self._solver.explain(Position(position), moves_deep, verify, limits)
        return read(Explanation, {**json.loads(data), "text": text})

    def p_positions(
        self,
        within: PositionLike = (),
        *,
        gcd: SupportsIndex | None = None,
        max_genus: SupportsIndex | None = None,
    ) -> list[Position]:
        """The P-positions that are verified so far and contain `within`, ascending.

        Without `gcd`, these are the ones with gcd above 1, and `gcd=1` lists the finite ones.
        """
        return self._solver.p_positions(
            Position(within), _count("gcd", gcd), _count("max_genus", max_genus, least=0)
        )

    def prove(
        self,
        position: PositionLike,
        file: File,
        *,
        conditional: bool = False,
        max_answer: SupportsIndex | None = None,
        time: Time = None,
    ) -> Answer:
        """Decides and verifies a position, and writes a proof file that `verify` checks.

        If it stays unknown, no file is written, and this raises `TimeoutError` or `Error`.
        With `conditional`, a conditional result will do, and the file proves it as an implication.
        With `max_answer` too, it proves that the assumptions hold that far.
        """
        return self.prove_all(
            [position], file, conditional=conditional, max_answer=max_answer, time=time
        )[0]

    def prove_all(
        self,
        positions: Iterable[PositionLike],
        file: File,
        *,
        conditional: bool = False,
        max_answer: SupportsIndex | None = None,
        time: Time = None,
    ) -> list[Answer]:
        """As `prove`, with one file for up to 65,536 positions. Repeats count once."""
        limits = _limits(time, max_answer=max_answer)
        answers = self._solver.prove([Position(it) for it in positions], file, conditional, limits)
        return [read(Answer, answer) for answer in json.loads(answers)]

    def close(self) -> None:
        """Frees its memory, its threads and its store. Leaving a `with` block does the same."""
        self._solver.close()

    def __enter__(self) -> "Solver":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def solve(
    position: PositionLike,
    *,
    all_moves: bool = False,
    verify: bool = False,
    max_answer: SupportsIndex | None = None,
    time: Time = None,
    threads: SupportsIndex | None = None,
    memory: SupportsIndex | None = None,
) -> Answer:
    """Answers one question from nothing, as `Solver.solve` does. For many, use a `Solver`."""
    with Solver(threads=threads, memory=memory) as solver:
        return solver.solve(
            position, all_moves=all_moves, verify=verify, max_answer=max_answer, time=time
        )


def verify(
    file: File,
    *,
    time: Time = None,
    threads: SupportsIndex | None = None,
    memory: SupportsIndex | None = None,
) -> list[Answer]:
    """Checks a proof file or a recipe, and returns what it proves.

    It raises unless all of it holds: `VerificationError` if the file is false or damaged.
    A bound or an implication comes as an answer whose outcome is None.
    """
    proved = _native.verify(file, _limits(time, threads, memory))
    return [read(Answer, answer) for answer in json.loads(proved)]
