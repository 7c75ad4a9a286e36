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
class Bound:
    """No move up to `no_winner_up_to` that is coprime to a position's gcd wins in it."""

    no_winner_up_to: int
    verified: bool


@dataclass(frozen=True, kw_only=True)
class Assumption:
    """That no move coprime to 3 wins in a long position. It is not proved.

    `no_winner_up_to` is how far it is known to hold, or None if a proof file does not say.
    """

    position: Position
    no_winner_up_to: int | None = None


@dataclass(frozen=True, kw_only=True)
class Conditional:
    """What an unknown position is if its assumptions hold. It is no proved outcome.

    `verified` covers the implication, and each bound that is stated.
    """

    outcome: Literal["P", "N"]
    winning_moves: list[int]
    verified: bool
    assumes: list[Assumption]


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
        bound: For an unknown position with gcd 2 or 3, how far it has been searched.
        conditional: For an unknown position, what it is on some assumptions.
    """

    complete: bool
    period: int | None = None
    bound: Bound | None = None
    conditional: Conditional | None = None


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
    verified: bool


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
        argument: The steps to its `conditional` result, in words.
    """

    gcd: int
    kind: str
    genus: int | None
    frobenius: int | None
    symmetric: bool | None
    hinges: list[Hinge]
    would_decide: str | None = None
    bound: Bound | None = None
    conditional: Conditional | None = None
    argument: list[str] = field(default_factory=list)
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


Result = TypeVar("Result", Answer, Assumption, Bound, Conditional, Explanation, Family, Hinge, Line)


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
    if "bound" in values:
        values["bound"] = read(Bound, values["bound"])
    if "conditional" in values:
        values["conditional"] = read(Conditional, values["conditional"])
    if "assumes" in values:
        values["assumes"] = [read(Assumption, assumption) for assumption in values["assumes"]]
    return kind(**values)
