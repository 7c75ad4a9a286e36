"""Results, with the fields of the command's JSON."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from ._native import Position


@dataclass(frozen=True, kw_only=True)
class _Finding:
    position: Position
    outcome: Literal["P", "N"] | None
    winning_moves: list[int]
    one_of: list[int] = field(default_factory=list)
    verified: bool
    reason: str


@dataclass(frozen=True, kw_only=True)
class Answer(_Finding):
    """What is known of a position.

    Attributes:
        position: The position asked about.
        outcome: "P", "N", or None if it is unknown.
        winning_moves: Ascending. It may be empty for an N-position that rests on a theorem.
        one_of: For a position that is N by cases, moves of which at least one wins.
        verified: Whether the checker has accepted everything that this answer rests on.
        reason: How the outcome is known, or what is missing, in words.
        complete: Whether no other move wins.
        period: The period in the odd move, where the proof used one.
    """

    complete: bool
    period: int | None = None


@dataclass(frozen=True, kw_only=True)
class Family:
    """Moves that are not listed singly, in words. `outcome` is "N" if they all lose, or None."""

    moves: str
    outcome: Literal["N"] | None
    rule: str
    period: int | None = None


@dataclass(frozen=True, kw_only=True)
class Hinge:
    """An undecided position that only a winning move could decide, and how far none was found."""

    position: Position
    no_winner_up_to: int


@dataclass(frozen=True, kw_only=True)
class Line(_Finding):
    """A position in an explanation, with the first six fields of an `Answer`.

    Attributes:
        move: The move that leads to it.
        moves: Its own moves, or None below the depth asked for.
        families: The rest of its moves.
    """

    move: int | None = None
    moves: "list[Line] | None" = None
    families: list[Family] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Explanation(Line):
    """Why a position is P or N, or what is known of it. It prints as `sylver explain` does.

    Attributes:
        kind: "finite", "short", "long" or "composite".
        genus: Of the position over its gcd, as are `frobenius` and `symmetric`.
        hinges: For an unknown position, what it waits on.
        would_decide: What would follow if all of those were N.
    """

    gcd: int
    kind: str
    genus: int | None
    frobenius: int | None
    symmetric: bool | None
    hinges: list[Hinge]
    would_decide: str | None = None
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


Result = TypeVar("Result", Answer, Explanation, Family, Hinge, Line)


def read(kind: type[Result], data: dict[str, Any]) -> Result:
    """A result from its JSON object."""
    values = {name: data[name] for name in kind.__dataclass_fields__ if name in data}
    if "position" in values:
        values["position"] = Position(values["position"])
    if values.get("outcome") == "unknown":
        values["outcome"] = None
    if isinstance(values.get("moves"), list):
        values["moves"] = [read(Line, line) for line in values["moves"]]
    if "families" in values:
        values["families"] = [read(Family, family) for family in values["families"]]
    if "hinges" in values:
        values["hinges"] = [read(Hinge, hinge) for hinge in values["hinges"]]
    return kind(**values)
