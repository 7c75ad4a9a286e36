"""A fast, self-checking engine for Sylver coinage.

A position is P if the player to move loses, and N if that player wins.

>>> import sylver
>>> sylver.solve([9, 10, 12], all_moves=True).winning_moves
[11, 13, 14, 17]
"""

from ._native import Error, Position, VerificationError, __version__
from ._results import Answer, Assumption, Bound, Conditional, Explanation, Family, Hinge, Line
from ._solver import Solver, solve, verify

__all__ = [
    "Answer",
    "Assumption",
    "Bound",
    "Conditional",
    "Error",
    "Explanation",
    "Family",
    "Hinge",
    "Line",
    "Position",
    "Solver",
    "VerificationError",
    "__version__",
    "solve",
    "verify",
]
