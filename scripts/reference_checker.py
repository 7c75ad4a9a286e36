#!/usr/bin/env python3
"""Checks a Sylver coinage proof file. Usage: reference_checker.py FILE

It follows docs/proof-format.md section by section, shares no code with `sylver`, and is written to
be read rather than to be fast. It exits with 0 if the proof holds, with 1 if it is false or
malformed, and with 2 if there is no verdict.
"""

import heapq
import io
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from math import gcd, isqrt
from pathlib import Path
from typing import TypeVar

MAGIC = b"sylver proof\n"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_BYTES = 1 << 28
MAX_SET_SIZE = 1 << 18

Record = IntEnum("Record", "END HEADING SEGMENT BATCH CLAIM CASES", start=0)
Tail = IntEnum("Tail", "OPEN DEAD PERIODIC", start=0)
Step = IntEnum("Step", "MOVE SYMMETRIC PRIME PAIRING SHORT PERIODIC CELL JOURNAL CASES", start=0)
Outcome = IntEnum("Outcome", "N P", start=0)

# The minimal generators, ascending.
Position = tuple[int, ...]
# A shape is infinite, so it is held as the naturals that it LACKS.
Shape = frozenset[int]
Fact = tuple[Position, Outcome]
Claim = tuple[Position, Step, int]  # the number is the move, or 0 for any other step
Entry = TypeVar("Entry")


class NoVerdictError(Exception):
    """The file may be true or false."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def limit_size(size: int, what: str) -> None:
    if size > MAX_SET_SIZE:
        raise NoVerdictError(f"more than {MAX_SET_SIZE} {what}")


# Terms


@lru_cache(maxsize=4096)
def least_members(t: Position) -> dict[int, int]:
    """The least member in each class modulo t[0] that has one, by Dijkstra's algorithm."""
    limit_size(t[0] // gcd(*t), "residue classes")
    least: dict[int, int] = {}
    queue = [0]
    while queue:
        n = heapq.heappop(queue)
        if n % t[0] not in least:
            least[n % t[0]] = n
            for generator in t[1:]:
                heapq.heappush(queue, n + generator)
    return least


def contains(t: Position, n: int) -> bool:
    return n >= least_members(t).get(n % t[0], n + 1) if t else n == 0


def plus(t: Position, *numbers: int) -> Position:
    """The position that t and the numbers generate."""
    minimal: Position = ()
    for n in sorted({*t, *numbers}):
        if not contains(minimal, n):
            minimal += (n,)
    return minimal


def is_move(t: Position, n: int) -> bool:
    return n > 1 and not contains(t, n)


def genus(t: Position) -> int:
    return sum(least // t[0] for least in least_members(t).values())


def gaps(t: Position) -> list[int]:
    """The gaps of a finite position or the naturals, ascending."""
    limit_size(genus(t), "gaps")
    return sorted(n for least in least_members(t).values() for n in range(least - t[0], 0, -t[0]))


def is_symmetric(t: Position) -> bool:
    if gcd(*t) != 1:
        return False
    # The naturals and coprime pairs need no count, however large the pair.
    return len(t) <= 2 or 2 * genus(t) == max(least_members(t).values()) - t[0] + 1


def is_n_by_symmetry(t: Position) -> bool:
    return is_symmetric(t) and t != (2, 3)


def is_prime(n: int) -> bool:
    return n > 1 and all(n % divisor for divisor in range(2, isqrt(n) + 1))


def mate(n: int) -> int:
    """The other number of the pair of n, which is a move in {8,12}."""
    if n in (2, 3, 4, 6):
        return {2: 3, 3: 2, 4: 6, 6: 4}[n]
    return n + {1: 2, 3: -2, 5: 2, 7: -2, 2: 4, 6: -4}[n % 8]


# Layout


class Reader(io.BytesIO):
    def take(self, count: int) -> bytes:
        taken = self.read(count)
        require(len(taken) == count, "cut short")
        return taken

    def number(self) -> int:
        value = 0
        for shift in range(0, 35, 7):
            (byte,) = self.take(1)
            value += (byte % 128) << shift
            if byte < 128:
                require(value < 1 << 32, "a number is too large")
                return value
        raise ValueError("a number is too long")

    def list_of(self, entry: Callable[[], Entry], at_most: int = 65536) -> list[Entry]:
        length = self.number()
        require(length <= at_most, "a list is too long")
        return [entry() for _ in range(length)]

    def numbers(self) -> tuple[int, ...]:
        return tuple(self.list_of(self.number))

    def name(self) -> Position:
        name = self.numbers()
        require(name == plus(name), f"{name} are not minimal generators, ascending")
        return name

    def position(self) -> Position:
        t = self.name()
        require(t != (1,), "the naturals are no position")
        return t

    def claim(self) -> Claim:
        t, step = self.position(), Step(self.number())
        return t, step, self.number() if step == Step.MOVE else 0

    def branch(self) -> tuple[list[Fact], list[Claim]]:
        assumptions = self.list_of(lambda: (self.position(), Outcome(self.number())), at_most=32)
        return assumptions, self.list_of(self.claim)

    def record(self) -> tuple[Record, "Reader"]:
        return Record(self.number()), Reader(self.take(self.number()))

    def finish(self) -> None:
        require(not self.read(1), "bytes to spare")


# Segments


def first_row(index: int) -> int:
    return (0, 256, 512, 1024, 2048, 4096)[index] if index < 6 else 8192 * (index - 5)


def shapes_of(half: Position) -> list[Shape]:
    """All the shapes, in order: each gap in turn is first put in, and then left out."""
    shapes: list[Shape] = [frozenset()]
    for gap in gaps(half):
        shorter, shapes = shapes, []
        for shape in shorter:
            shapes.append(shape)
            # As I + H ⊆ I, the gap can be left out only if all that would generate it is.
            if all(gap - h in shape for h in half if h <= gap):
                shapes.append(shape | {gap})
        limit_size(len(shapes), "shapes")
    return shapes


def union(first: Shape, j: int, second: Shape) -> Shape:
    """The shape that joins `first` and j + `second`."""
    return frozenset(n for n in first if n < j or n - j in second)


def with_multiples(shape: Shape, g: int) -> Shape:
    """The shape I + ⟨g⟩."""
    return frozenset(n for n in shape if shape.issuperset(range(n, -1, -g)))


@dataclass
class Block:
    pure: Shape
    rows: list[set[Shape]] = field(default_factory=list)  # the P cells of each row
    winning_rows: list[int] = field(default_factory=list)
    index: int = -1  # of the latest segment
    tail: Tail = Tail.OPEN
    start: int = 0  # d if dead, s if periodic
    period: int = 1

    def is_p(self, shape: Shape, row: int) -> bool | None:
        """The value of a cell, or None if neither the segments nor the tail give it."""
        if row < len(self.rows):
            return shape in self.rows[row]
        if self.tail == Tail.PERIODIC:
            return shape in self.rows[self.start + (row - self.start) % self.period]
        return False if self.tail == Tail.DEAD else None


def read_row(body: Reader, shapes: list[Shape]) -> set[Shape]:
    row, number = set(), -1
    for _ in range(body.number()):
        number += body.number() + 1
        require(number < len(shapes), "a cell beyond the last shape")
        row.add(shapes[number])
    return row


def check_cells(block: Block, children: dict[int, Block], shape: Shape, rows: range) -> None:
    """Conditions 4 to 6, for one shape I."""
    f = max(block.pure, default=0)
    even = {g: with_multiples(shape, g) for g in children}
    above = {union(shape, j, block.pure) for j in shape}
    below = {j: union(block.pure, j, shape) for j in range(1, f + 1)}
    members = [i for i in range(f + 1) if i not in shape]
    sums = {i + j for i in members for j in members}  # I + I, complete up to f
    for r in rows:
        closing_gaps = [g for g in children if g - (2 * r + 1) in sums]
        if r == 0:
            is_p: bool | None = False
        elif closing_gaps:
            is_p = children[closing_gaps[0]].is_p(even[closing_gaps[0]], r)
        else:
            is_p = not (
                any(children[g].is_p(target, r) for g, target in even.items())
                or any(block.is_p(target, r) for target in above)
                or any(block.is_p(target, r - j) for j, target in below.items() if j < r)
                # The moves with j > f lead to the pure cells of the rows 1 to r - f - 1.
                or any(winning < r - f for winning in block.winning_rows)
            )
        require(block.is_p(shape, r) == is_p, f"a false cell in row {r}")


def check_tail(block: Block, children: dict[int, Block]) -> None:
    """Condition 8."""
    f, e = max(block.pure, default=0), first_row(block.index + 1)
    death = block.winning_rows[0] + f + 1 if block.winning_rows else None
    if block.tail == Tail.OPEN:
        require(death is None or e <= death, "an open tail after the block's death")
    elif block.tail == Tail.DEAD:
        require(block.start == death and block.start <= e, "a false death")
    else:
        s, p, a = block.start, block.period, block.start + f
        require(death is None, "a period in spite of a winning row")
        require(s >= 1 and p >= 1 and a + p <= e, "a period out of range")
        for child in children.values():
            complete = child.tail != Tail.OPEN and child.index <= block.index
            require(complete and child.start <= a and p % child.period == 0, "a child out of step")
        require(block.rows[s:a] == block.rows[s + p : a + p], "the rows do not repeat")


# Cases


def covers(branches: list[list[Fact]]) -> bool:
    """Condition 1. Each branch is given by its assumptions after the first d."""
    if not branches or [] in branches:
        return len(branches) == 1
    t, _ = branches[0][0]
    if_n, if_p = ([b[1:] for b in branches if b[0] == (t, outcome)] for outcome in Outcome)
    return len(if_n) + len(if_p) == len(branches) and covers(if_n) and covers(if_p)


class Checker:
    """What the records so far have proved. After a fault it must not be used again."""

    def __init__(self) -> None:
        self.blocks: dict[Position, Block] = {}
        self.members: set[Position] = set()
        # In a branch whose assumptions are false, a position may be here as both P and N.
        self.facts: set[Fact] = set()
        self.cases: dict[Position, list[int]] = {}  # the last moves of the first record for each

    def check_segment(self, body: Reader) -> None:
        half, index, shape_count = body.name(), body.number(), body.number()
        winning_rows, tail = body.numbers(), Tail(body.number())
        require(gcd(*half) == 1, "the half is not finite")
        block = self.blocks.setdefault(half, Block(pure=frozenset(gaps(half))))
        # Each set of gaps below the multiplicity generates a shape of its own.
        limit_size(2 ** (half[0] - 1), "shapes")
        require(block.tail == Tail.OPEN and index == block.index + 1, "not the next segment")
        block.index, block.tail = index, tail
        block.start = body.number() if tail != Tail.OPEN else 0
        block.period = body.number() if tail == Tail.PERIODIC else 1

        children = {}
        for g in block.pure:
            require(plus(half, g) in self.blocks, "a child is missing")
            children[g] = child = self.blocks[plus(half, g)]
            require(child.index >= index or child.tail != Tail.OPEN, "a child is too short")

        shapes = shapes_of(half)
        require(shape_count == len(shapes), "a false count of shapes")
        rows = range(first_row(index), block.start if tail == Tail.DEAD else first_row(index + 1))
        block.rows += [read_row(body, shapes) for _ in rows]
        pure_p_rows = tuple(r for r in rows if block.pure in block.rows[r])
        require(winning_rows == pure_p_rows, "false winning rows")
        block.winning_rows += winning_rows
        check_tail(block, children)
        for shape in shapes:
            check_cells(block, children, shape, rows)

    def check_batch(self, body: Reader) -> None:
        count, start = body.number(), body.tell()
        for _ in range(count):
            m = body.number()
            require(m >= 2, "a multiplicity below 2")
            least = {0: 0} | {i: i + m * body.number() for i in range(1, m)}
            require(all(least[i] > m for i in range(1, m)), "a member below the multiplicity")
            t = plus((m,), *least.values())
            require(least_members(t) == least, "a member is not closed under addition")
            for move in gaps(t)[1:]:
                after, reply = plus(t, move), body.number()
                if reply == 0:
                    require(is_n_by_symmetry(after), f"{move} in {t} has a false symmetry")
                else:
                    require(is_move(after, reply), f"{move} in {t} has an illegal reply")
                    require(plus(after, reply) in self.members, f"{move} in {t} has a false reply")
            self.members.add(t)
        require(body.tell() - start <= 16 << 20, "a batch is too long")

    def cell_is_p(self, t: Position) -> bool | None:
        """The value of the cell of t, or None if t is infinite or no block gives it."""
        if gcd(*t) != 1 or not self.blocks:
            return None
        odd = [n for n in t if n % 2]
        # An even member is a sum of even generators and of pairs of odd ones.
        evens = [n for n in t if n % 2 == 0] + [a + b for a in odd for b in odd]
        block = self.blocks.get(plus((), *(n // 2 for n in evens)))
        if block is None:
            return None
        x = odd[0]
        return block.is_p(frozenset(j for j in block.pure if not contains(t, x + 2 * j)), x // 2)

    def known_p(self, t: Position) -> bool:
        return (t, Outcome.P) in self.facts or t in self.members or self.cell_is_p(t) is True

    def known_n(self, t: Position) -> bool:
        if (t, Outcome.N) in self.facts or is_n_by_symmetry(t) or self.cell_is_p(t) is False:
            return True
        block = self.blocks.get(tuple(n // 2 for n in t)) if gcd(*t) == 2 else None
        return block is not None and bool(block.winning_rows)

    def step_holds(self, t: Position, step: Step, move: int) -> bool:
        g = gcd(*t)
        core = tuple(n // g for n in t)
        match step:
            case Step.MOVE:
                return is_move(t, move) and self.known_p(plus(t, move))
            case Step.SYMMETRIC:
                return is_n_by_symmetry(t)
            case Step.PRIME:
                return t == (g,) and g >= 5 and is_prime(g)
            case Step.PAIRING:
                has_both = contains(t, 8) and contains(t, 12)
                return has_both and all(contains(t, mate(n)) for n in t if n not in (8, 12))
            case Step.SHORT:
                if not is_prime(g) or not is_symmetric(core) or t in ((2,), (3,)):
                    return False
                moves = [g * u for u in gaps(core)] + [u for u in gaps(core) if u > 1 and u % g]
                return all(self.known_n(plus(t, n)) for n in moves)
            case Step.PERIODIC:
                periodic = core in self.blocks and self.blocks[core].tail == Tail.PERIODIC
                return g == 2 and periodic and all(self.known_n(plus(t, 2 * u)) for u in gaps(core))
            case Step.CELL:
                return self.cell_is_p(t) is True
            case Step.JOURNAL:
                return t in self.members
            case Step.CASES:
                return t in self.cases

    def check_claim(self, t: Position, step: Step, move: int) -> str:
        outcome = Outcome.N if step in (Step.MOVE, Step.SYMMETRIC, Step.CASES) else Outcome.P
        statement = "{" + ",".join(map(str, t)) + "} is " + outcome.name
        if moves := {Step.MOVE: [move], Step.CASES: self.cases.get(t)}.get(step):
            statement += " by " + " or ".join(", ".join(map(str, moves)).rsplit(", ", 1))
        require(self.step_holds(t, step, move), f"the step {step.name} does not show {statement}")
        self.facts.add((t, outcome))
        return statement

    def check_cases(self, body: Reader) -> None:
        t, branches = body.position(), body.list_of(body.branch)
        require(covers([assumptions for assumptions, _ in branches]), "the branches do not cover")
        outside = self.facts
        for assumptions, claims in branches:
            require(claims and claims[-1][:2] == (t, Step.MOVE), f"a branch ends in no move of {t}")
            self.facts = outside | set(assumptions)  # a new set, which is dropped after the branch
            for claim in claims:
                self.check_claim(*claim)
        self.facts = outside | {(t, Outcome.N)}
        self.cases.setdefault(t, sorted({claims[-1][2] for _, claims in branches}))


def check_proof(file: Reader) -> list[str]:
    """Returns a statement of each goal if the whole proof holds, or raises an exception."""
    if file.read(len(MAGIC)) != MAGIC or (version := file.number()) not in (1, 2):
        raise NoVerdictError("not a proof file of version 1 or 2")
    kind, body = file.record()
    require(kind == Record.HEADING, "the heading is not first")
    goals = [body.claim()] if version == 1 else body.list_of(body.claim)
    has_recipe = body.number()
    require(goals and has_recipe in (0, 1), "the heading is malformed")
    if has_recipe:
        raise NoVerdictError("a recipe; only `sylver verify` checks those")

    checker = Checker()
    while kind != Record.END:
        body.finish()
        previous, offset = kind, file.tell()
        try:
            kind, body = file.record()
            require(kind != Record.HEADING, "a second heading")
            if kind == Record.SEGMENT:
                require(previous in (Record.HEADING, Record.SEGMENT), "a segment comes too late")
                checker.check_segment(body)
            elif kind == Record.BATCH:
                checker.check_batch(body)
            elif kind == Record.CLAIM:
                checker.check_claim(*body.claim())
            elif kind == Record.CASES:
                require(version == 2, "cases in version 1")
                checker.check_cases(body)
        except ValueError as fault:
            raise ValueError(f"the record at byte {offset}: {fault}") from fault
    body.finish()
    file.finish()
    return [checker.check_claim(*goal) for goal in goals]


def decompress(path: Path) -> bytes:
    # Imported here so that a missing library is no verdict; an uncaught error would exit with 1.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    with path.open("rb") as file:
        if not file.peek().startswith(ZSTD_MAGIC):
            raise NoVerdictError("not a zstd stream")
        window: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}
        try:
            contents = zstd.ZstdFile(file, options=window).read(MAX_BYTES + 1)
        except (zstd.ZstdError, EOFError) as error:
            raise ValueError(f"damaged or cut short: {error}") from error
    if len(contents) > MAX_BYTES:
        raise NoVerdictError(f"more than {MAX_BYTES} bytes")
    return contents


def main(arguments: list[str]) -> int:
    if len(arguments) != 1 or arguments[0].startswith("-"):
        print(__doc__, file=sys.stderr)
        return 2
    try:
        statements = check_proof(Reader(decompress(Path(arguments[0]))))
    except ValueError as fault:
        print(f"rejected: {fault}", file=sys.stderr)
        return 1
    except (NoVerdictError, OSError, MemoryError, ImportError) as error:
        print(f"no verdict: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    for statement in statements:
        print(f"{statement} (verified)")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
