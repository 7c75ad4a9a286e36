#!/usr/bin/env python3
"""Checks a Sylver coinage proof file. Usage: reference_checker.py FILE

It follows docs/proof-format.md section by section, shares no code with `sylver`, and is written to
be read rather than to be fast. It exits with 0 if the proof holds, with 1 if it is false or
malformed, and with 2 if there is no verdict.
"""

import heapq
import io
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, lru_cache, reduce
from itertools import chain
from math import gcd, isqrt
from operator import or_
from pathlib import Path
from typing import TypeVar

MAGIC = b"sylver proof\n"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_BYTES = 1 << 28
MAX_SET_SIZE = 1 << 18
MAX_LINES = 1 << 16

Record = IntEnum("Record", "END HEADING SEGMENT BATCH CLAIM CASES", start=0)
Tail = IntEnum("Tail", "OPEN DEAD PERIODIC", start=0)
Step = IntEnum(
    "Step", "MOVE SYMMETRIC PRIME PAIRING SHORT PERIODIC CELL JOURNAL CASES ASSUMED", start=0
)
Outcome = IntEnum("Outcome", "N P", start=0)

# The minimal generators, ascending.
Position = tuple[int, ...]
# A shape is infinite, so it is held as the naturals that it LACKS.
Shape = frozenset[int]
Fact = tuple[Position, Outcome]
Claim = tuple[Position, Step, int]  # the number is the move, or 0 for any other step
Implication = tuple[list[Position], list[Claim]]  # the assumptions and the steps
Entry = TypeVar("Entry")
AnyBlock = TypeVar("AnyBlock", bound="Block")


class NoVerdictError(Exception):
    """The file may be true or false."""


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def limit_size(size: int, what: str, limit: int = MAX_SET_SIZE) -> None:
    if size > limit:
        raise NoVerdictError(f"more than {limit} {what}")


def named(t: Position) -> str:
    return "{" + ",".join(map(str, t)) + "}"


def one_of(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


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


def largest_gap(t: Position) -> int:
    return max(0, max(least_members(t).values()) - t[0])


def core_of(t: Position) -> Position:
    g = gcd(*t)
    return tuple(n // g for n in t)


def is_symmetric(t: Position) -> bool:
    if gcd(*t) != 1:
        return False
    # The naturals and coprime pairs need no count, however large the pair.
    return len(t) <= 2 or 2 * genus(t) == largest_gap(t) + 1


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

    def step(self) -> Claim:
        t, step = self.position(), Step(self.number())
        return t, step, self.number() if step == Step.MOVE else 0

    def claim(self) -> Claim:
        t, step, move = self.step()
        require(step != Step.ASSUMED, "the step ASSUMED outside an implication")
        return t, step, move

    def bound(self) -> tuple[Position, int]:
        return self.position(), self.number()

    def implication(self) -> Implication:
        assumptions, steps = self.list_of(self.position), self.list_of(self.step)
        require(steps, "an implication without steps")
        for _, step, _ in steps:
            require(step in (Step.MOVE, Step.SHORT, Step.ASSUMED), f"{step.name} in an implication")
        return assumptions, steps

    def branch(self) -> tuple[list[Fact], list[Claim]]:
        assumptions = self.list_of(lambda: (self.position(), Outcome(self.number())), at_most=32)
        return assumptions, self.list_of(self.claim)

    def counted_bytes(self) -> bytes:
        return self.take(self.number())

    def record(self) -> tuple[Record, "Reader"]:
        return Record(self.number()), Reader(self.counted_bytes())

    def finish(self) -> None:
        require(not self.read(1), "bytes to spare")


# Segments with either gcd


def shapes_of(core: Position) -> list[Shape]:
    """All the shapes, in order: each gap in turn is first put in, and then left out."""
    shapes: list[Shape] = [frozenset()]
    for gap in gaps(core):
        shorter, shapes = shapes, []
        for shape in shorter:
            shapes.append(shape)
            # As I + H ⊆ I, the gap can be left out only if all that would generate it is.
            if all(gap - h in shape for h in core if h <= gap):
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
    winning_rows: list[int] = field(default_factory=list)
    index: int = -1  # of the latest segment
    tail: Tail = Tail.OPEN
    start: int = 0  # d if dead, s if periodic
    period: int = 1


def begin_segment(
    body: Reader, blocks: dict[Position, AnyBlock], new_block: Callable[[Shape], AnyBlock]
) -> tuple[AnyBlock, dict[int, AnyBlock], list[Shape], tuple[int, ...]]:
    """Conditions 1 to 3. Returns the block, its children by gap, its shapes and winning rows."""
    core, index, shape_count = body.name(), body.number(), body.number()
    winning_rows, tail = body.numbers(), Tail(body.number())
    require(gcd(*core) == 1, "the core is not finite")
    block = blocks.setdefault(core, new_block(frozenset(gaps(core))))
    # Each set of gaps below the multiplicity generates a shape of its own.
    limit_size(2 ** (core[0] - 1), "shapes")
    require(block.tail == Tail.OPEN and index == block.index + 1, "not the next segment")
    block.index, block.tail = index, tail
    block.start = body.number() if tail != Tail.OPEN else 0
    block.period = body.number() if tail == Tail.PERIODIC else 1
    block.winning_rows += winning_rows

    children = {}
    for g in block.pure:
        require(plus(core, g) in blocks, "a child is missing")
        children[g] = child = blocks[plus(core, g)]
        require(child.index >= index or child.tail != Tail.OPEN, "a child is too short")

    shapes = shapes_of(core)
    require(shape_count == len(shapes), "a false count of shapes")
    return block, children, shapes, winning_rows


# Segments with gcd 2


def first_row(index: int) -> int:
    return (0, 256, 512, 1024, 2048, 4096)[index] if index < 6 else 8192 * (index - 5)


@dataclass
class Gcd2Block(Block):
    rows: list[set[Shape]] = field(default_factory=list)  # the P cells of each row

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


def check_cells(
    block: Gcd2Block, children: dict[int, Gcd2Block], shape: Shape, rows: range
) -> None:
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


def check_tail(block: Gcd2Block, children: dict[int, Gcd2Block]) -> None:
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


def check_gcd2_segment(body: Reader, blocks: dict[Position, Gcd2Block]) -> None:
    block, children, shapes, winning_rows = begin_segment(body, blocks, Gcd2Block)
    end = block.start if block.tail == Tail.DEAD else first_row(block.index + 1)
    rows = range(first_row(block.index), end)
    block.rows += [read_row(body, shapes) for _ in rows]
    pure_p_rows = tuple(r for r in rows if block.pure in block.rows[r])
    require(winning_rows == pure_p_rows, "false winning rows")
    check_tail(block, children)
    for shape in shapes:
        check_cells(block, children, shape, rows)


# Segments with gcd 3

# A set of sides of one class modulo 3 is an integer, with the bit n·⌊y/3⌋ + J for the side (y, J).
# Here I and J are the numbers of shapes. A negative integer has all bits set from some place on,
# so it is an infinite set, and ~ gives the complement.
Sides = int


def first_gcd3_row(index: int) -> int:
    last_rows = (-1, 50, 100, 150, 200, 300, 400, 500, 600, 800)
    return 1 + (last_rows[index] if index < 10 else 1000 + 250 * (index - 10))


def bits(mask: int) -> Iterator[int]:
    while mask:
        yield (bit := mask.bit_length() - 1)
        mask ^= 1 << bit


def any_of(sets: Iterable[Sides]) -> Sides:
    return reduce(or_, sets, 0)


@dataclass
class Gcd3Block(Block):
    shapes: list[Shape] = field(default_factory=list)
    # rows[x][I] has each side (y, J) with y > x whose cell with (x, I) is P, also beyond 2x.
    rows: list[list[Sides]] = field(default_factory=list)


class SideTables:
    """What the moves of condition 5 do to the sides of one block. No cell's value enters here."""

    def __init__(self, shapes: list[Shape], children: dict[int, Gcd3Block]) -> None:
        pure = shapes[-1]
        self.n = n = len(shapes)
        self.f = f = max(pure, default=0)
        self.shapes = shapes
        number = {shape: i for i, shape in enumerate(shapes)}

        # The move y + 3j leads from (y, J) to (y, above[J][j]). The move y - 3j leads to
        # (y - 3j, below[J][j]) if j ≤ f, and else to the pure side.
        self.above = [{j: number[union(shape, j, pure)] for j in shape} for shape in shapes]
        self.below = [
            {j: number[union(pure, j, shape)] for j in range(1, f + 1)} for shape in shapes
        ]

        # The same moves backwards: sources[K][j] has the sides from which the move y + 3j leads to
        # (y, K), if the height of y is 0. A shift gives them for any other height.
        self.sources: list[dict[int, Sides]] = [defaultdict(int) for _ in shapes]
        for source in range(n):
            for j, target in self.above[source].items():
                self.sources[target][j] |= 1 << source
            for j, target in self.below[source].items():
                self.sources[target][0] |= 1 << (n * j + source)
        self.sources[number[pure]][0] |= -1 << (n * (f + 1))

        # The move 3g leads from the shape J to the shape in_child[g][J] of the child, and
        # from_child[g][K] has the bits of the shapes from which it leads to K.
        self.in_child: dict[int, list[int]] = {}
        self.from_child: dict[int, list[int]] = {}
        for g, child in children.items():
            self.in_child[g] = [child.shapes.index(with_multiples(shape, g)) for shape in shapes]
            self.from_child[g] = [0] * len(child.shapes)
            for source, target in enumerate(self.in_child[g]):
                self.from_child[g][target] |= 1 << source

        # Each J + J is a shape too, so it is held as the naturals that it lacks.
        self.doubles = [
            frozenset(k for k in shape if all(j in shape or k - j in shape for j in range(k + 1)))
            for shape in shapes
        ]
        self.holding = cache(self._holding)
        self.summing_to = cache(self._summing_to)

    def between(self, residue: int, low: int, high: int) -> Sides:
        """The sides (y, J) with y ≡ residue (mod 3) and low ≤ y ≤ high."""
        first, last = (low - residue % 3 + 2) // 3, (high - residue % 3) // 3
        return (-1 << (self.n * first)) & ~(-1 << (self.n * (last + 1)))

    def line(self, x: int) -> Sides:
        """The larger sides of the cells in a line of row x."""
        return self.between(2 * x, x + 1, 2 * x)

    def _holding(self, u: int) -> Sides:
        """The sides B with u in B."""
        return any_of(
            1 << (self.n * (y // 3) + number)
            for y in range(u % 3, u + 1, 3)
            for number, shape in enumerate(self.shapes)
            if (u - y) // 3 not in shape
        )

    def _summing_to(self, u: int) -> Sides:
        """The sides B with u in B + B."""
        return any_of(
            1 << (self.n * (y // 3) + number)
            for y in range(-u % 3, u // 2 + 1, 3)
            for number, double in enumerate(self.doubles)
            if (u - 2 * y) // 3 not in double
        )

    def with_unwritten(self, x: int, line: Sides) -> Sides:
        """Adds to a line its P cells with y > 2x, from which the move 2x leads to a P cell."""
        edge = self.n * (2 * x // 3)
        return line | (any_of(self.sources[shape][0] for shape in bits(line >> edge)) << edge)


def read_line(body: Reader, n: int, x: int) -> Sides:
    encoded = body.counted_bytes()
    runs, chunk, sides = Reader(encoded), x // 24, 0
    while runs.tell() < len(encoded):
        chunk, count, place_bytes = chunk + runs.number(), runs.number(), runs.counted_bytes()
        require(count >= 1 and place_bytes, "an empty run")
        require(place_bytes[-1] != 255, "a run ends in the byte 255")
        # Each chunk of a run holds a side, and no side may lie beyond 2x. That is stricter than the
        # format's limit on chunks, and a run with a huge count is rejected before it is expanded.
        require(24 * (chunk + count - 1) <= 2 * x, f"a side outside its line in row {x}")
        place = places = 0
        for byte in place_bytes:
            place += byte
            require(place < 8 * n, "a place beyond its chunk")
            if byte != 255:
                places |= 1 << place
                place += 1
        sides |= any_of(places << (8 * n * each) for each in range(chunk, chunk + count))
        chunk += count
    return sides


def smaller_partners(block: Gcd3Block, x: int) -> list[Sides]:
    """For each shape I, the sides (y, J) with y < x whose cell with (x, I) is P."""
    n = len(block.shapes)
    partners = [0] * n
    for y in range(-x % 3, x, 3):
        for number, larger in enumerate(block.rows[y]):
            for shape in bits((larger >> (n * (x // 3))) & ((1 << n) - 1)):
                partners[shape] |= 1 << (n * (y // 3) + number)
    return partners


def moves_to_p(
    block: Gcd3Block,
    children: dict[int, Gcd3Block],
    tables: SideTables,
    x: int,
    i: int,
    smaller: Sides,
) -> dict[int, Sides]:
    """Condition 5. For A = (x, I) and each move, the sides B for which it has a P target.

    Far moves are tried like any other, so the rule that lets them be skipped is not relied on.
    """
    n, line = tables.n, tables.line(x)
    wins: dict[int, Sides] = defaultdict(int)

    # A multiple of 3 leads to a child, which has no P cell in the rows after its death.
    for g, child in children.items():
        if x < len(child.rows):
            child_n = len(child.shapes)
            written = child.rows[x][tables.in_child[g][i]] & ~(-1 << (child_n * (2 * x // 3 + 1)))
            for side in bits(written):
                height, shape = divmod(side, child_n)
                wins[3 * g] |= tables.from_child[g][shape] << (n * height)

    # A move in the class of x changes A, and leaves B as it is.
    for j, shape in tables.above[i].items():
        wins[x + 3 * j] = block.rows[x][shape]
    for j in range(1, x // 3 + 1):  # beyond f it leaves the pure shape, which is n - 1
        wins[x - 3 * j] = block.rows[x - 3 * j][tables.below[i].get(j, n - 1)]

    # A move in the other class leaves A as it is, so it is traced back from the P cells of A.
    for side in bits(smaller | (block.rows[x][i] & line)):
        height, shape = divmod(side, n)
        y = 3 * height + (3 - x % 3)
        for j, sources in tables.sources[shape].items():
            wins[y + 3 * j] |= sources << (n * height)
    return wins


def missing_sums(tables: SideTables, x: int, i: int) -> dict[int, Sides]:
    """For A = (x, I) and each number, the sides B for which it is both a move and a sum."""
    shape, pure = tables.shapes[i], tables.shapes[-1]
    missing = {}
    for g in pure:  # 3g is in A + B
        in_a = (a for a in range(x, 3 * g - x, 3) if (a - x) // 3 not in shape)
        missing[3 * g] = any_of(tables.holding(3 * g - a) for a in in_a)
    for j in shape:  # x + 3j is in B + B
        missing[x + 3 * j] = tables.summing_to(x + 3 * j)
    for j in range(tables.f + 1):  # 2x + 3j is in A + A
        if j not in tables.doubles[i]:
            missing[2 * x + 3 * j] = ~tables.holding(2 * x + 3 * j)
    return missing


def check_row(block: Gcd3Block, children: dict[int, Gcd3Block], tables: SideTables, x: int) -> None:
    """Conditions 6 and 7, for all the cells of a line at once."""
    # Every target comes before its cell in the order of docs/mathematics.md, so the first false
    # cell meets only true targets. All its missing sums then agree, and any one may show it P.
    for i, smaller in enumerate(smaller_partners(block, x)):
        wins = moves_to_p(block, children, tables, x, i, smaller)
        missing = missing_sums(tables, x, i)
        unclosed_p = any_of(sides & wins[move] for move, sides in missing.items())
        closed_p = ~any_of(missing.values()) & ~any_of(wins.values())
        false_cells = (block.rows[x][i] ^ (unclosed_p | closed_p)) & tables.line(x)
        require(not false_cells, f"a false cell in row {x}")


def check_gcd3_segment(body: Reader, blocks: dict[Position, Gcd3Block]) -> None:
    block, children, shapes, winning_rows = begin_segment(body, blocks, Gcd3Block)
    block.shapes = shapes
    n, f, e = len(shapes), max(block.pure, default=0), first_gcd3_row(block.index + 1)

    # Condition 9 comes first, as the tail says how many rows there are.
    require(block.tail != Tail.PERIODIC, "a periodic tail with gcd 3")
    death = 2 * block.winning_rows[0] + 3 * f + 1 if block.winning_rows else None
    if block.tail == Tail.OPEN:
        require(death is None or e < death, "an open tail after the block's death")
    else:
        require(block.start == death and block.start <= e, "a false death")
    rows = range(first_gcd3_row(block.index), e if block.tail == Tail.OPEN else block.start)
    limit_size(n * rows.stop, "shapes times rows", MAX_LINES)
    tables = SideTables(shapes, children)

    # Conditions 4 to 7.
    for x in rows:
        lines = [read_line(body, n, x) for _ in range(n if x % 3 else 0)]
        require(not any_of(lines) & ~tables.line(x), f"a side outside its line in row {x}")
        block.rows.append([tables.with_unwritten(x, line) for line in lines])
        if x == 1:
            require(not any(lines), "a false cell in row 1")
        elif x % 3:
            check_row(block, children, tables, x)

    # Condition 8. The pure shape is the last, so the side (2x, H) is the last bit of its height.
    pure_p_rows = (x for x in rows if x % 3 and block.rows[x][-1] >> (n * (2 * x // 3) + n - 1) & 1)
    require(winning_rows == tuple(pure_p_rows), "false winning rows")

    # Condition 10.
    if block.tail == Tail.OPEN:
        for residue in (1, 2):
            ended = any_of(
                block.rows[x][-1] & tables.between(residue, e, 2 * x + 3 * f)
                for x in range(3 - residue, e - 3 * f, 3)
            )
            require(read_line(body, n, e) == ended, "false ended sides")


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
        self.gcd2_blocks: dict[Position, Gcd2Block] = {}
        self.gcd3_blocks: dict[Position, Gcd3Block] = {}
        self.members: set[Position] = set()
        # In a branch whose assumptions are false, a position may be here as both P and N.
        self.facts: set[Fact] = set()
        self.cases: dict[Position, list[int]] = {}  # the last moves of the first record for each
        self.assumed: list[Position] = []  # by the implication that is being checked

    def check_segment(self, body: Reader, g: int) -> None:
        require(g in (2, 3), "a segment with an unknown gcd")
        if g == 2:
            check_gcd2_segment(body, self.gcd2_blocks)
        else:
            check_gcd3_segment(body, self.gcd3_blocks)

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

    def gcd2_cell_is_p(self, t: Position) -> bool | None:
        """The value of the cell of t, or None if t is infinite or no block gives it."""
        if gcd(*t) != 1 or not self.gcd2_blocks:
            return None
        odd = [n for n in t if n % 2]
        # An even member is a sum of even generators and of pairs of odd ones.
        evens = [n for n in t if n % 2 == 0] + [a + b for a in odd for b in odd]
        block = self.gcd2_blocks.get(plus((), *(n // 2 for n in evens)))
        if block is None:
            return None
        x = odd[0]
        return block.is_p(frozenset(j for j in block.pure if not contains(t, x + 2 * j)), x // 2)

    def gcd3_cell_is_p(self, t: Position) -> bool | None:
        """The value of the gcd-3 cell of t, or None if t has none or no block gives it."""
        coprime = [n for n in t if n % 3]
        if gcd(*t) != 1 or len(coprime) != 1 or not self.gcd3_blocks:
            return None
        x = coprime[0]
        block = self.gcd3_blocks.get(plus((x,), *(n // 3 for n in t if n != x)))
        if block is None or (block.tail == Tail.OPEN and x >= len(block.rows)):
            return None
        return x in block.winning_rows

    def cell_values(self, t: Position) -> tuple[bool | None, bool | None]:
        return self.gcd2_cell_is_p(t), self.gcd3_cell_is_p(t)

    def block_of(self, t: Position) -> Gcd2Block | Gcd3Block | None:
        """The block of the core of t, with the gcd of t."""
        if gcd(*t) == 2:
            return self.gcd2_blocks.get(core_of(t))
        return self.gcd3_blocks.get(core_of(t)) if gcd(*t) == 3 else None

    def known_p(self, t: Position) -> bool:
        return (t, Outcome.P) in self.facts or t in self.members or True in self.cell_values(t)

    def known_n(self, t: Position) -> bool:
        if (t, Outcome.N) in self.facts or is_n_by_symmetry(t) or False in self.cell_values(t):
            return True
        block = self.block_of(t)
        return block is not None and bool(block.winning_rows)

    def step_holds(self, t: Position, step: Step, move: int) -> bool:
        g, core = gcd(*t), core_of(t)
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
                block = self.block_of(t)
                periodic = block is not None and block.tail == Tail.PERIODIC
                return g == 2 and periodic and all(self.known_n(plus(t, 2 * u)) for u in gaps(core))
            case Step.CELL:
                return True in self.cell_values(t)
            case Step.JOURNAL:
                return t in self.members
            case Step.CASES:
                return t in self.cases
            case Step.ASSUMED:
                return t in self.assumed and all(self.known_n(plus(t, 3 * u)) for u in gaps(core))

    def check_claim(self, t: Position, step: Step, move: int) -> str:
        outcome = Outcome.N if step in (Step.MOVE, Step.SYMMETRIC, Step.CASES) else Outcome.P
        statement = f"{named(t)} is {outcome.name}"
        if moves := {Step.MOVE: [move], Step.CASES: self.cases.get(t)}.get(step):
            statement += " by " + one_of(map(str, moves))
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

    def check_bound(self, t: Position, bound: int) -> str:
        g, core, block = gcd(*t), core_of(t), self.block_of(t)
        require(g in (2, 3), f"a bound on {named(t)}, whose gcd is not 2 or 3")
        last = min(bound, max(largest_gap(core), 3)) if is_symmetric(core) else bound

        # A bound may be huge, so only the moves that the block does not show to lose are tried.
        winners, beyond_block = [], range(2, last + 1)
        if block is not None:
            winners = [row if g == 3 else 2 * row + 1 for row in block.winning_rows]
            first = len(block.rows) if g == 3 else 2 * len(block.rows) + 1
            beyond_block = range(first, last + 1) if block.tail == Tail.OPEN else range(0)
        for x in chain(winners, beyond_block):
            if x <= last and x % g:
                require(
                    self.known_n(plus(t, x)), f"the move {x} is not shown to lose in {named(t)}"
                )
        return f"No move up to {bound} that is coprime to {g} wins in {named(t)}"

    def check_implication(self, assumptions: list[Position], steps: list[Claim]) -> str:
        for t in assumptions:
            is_long = gcd(*t) == 3 and not is_symmetric(core_of(t))
            require(is_long, f"the assumption {named(t)} is not a long position with gcd 3")
        outside = self.facts
        self.facts, self.assumed = set(outside), assumptions
        statements = [self.check_claim(*step) for step in steps]
        self.facts, self.assumed = outside, []
        if not assumptions:
            return f"With no assumption, {statements[-1]}"
        positions = one_of(map(named, assumptions))
        return f"If no move coprime to 3 wins in {positions}, then {statements[-1]}"


def check_proof(file: Reader) -> list[str]:
    """Returns a statement of each goal if the whole proof holds, or raises an exception."""
    if file.read(len(MAGIC)) != MAGIC or (version := file.number()) not in (1, 2, 3):
        raise NoVerdictError("not a proof file of version 1, 2 or 3")
    kind, body = file.record()
    require(kind == Record.HEADING, "the heading is not first")
    claims = [body.claim()] if version == 1 else body.list_of(body.claim)
    bounds = body.list_of(body.bound) if version == 3 else []
    implications = body.list_of(body.implication) if version == 3 else []
    has_recipe = body.number()
    require((claims or bounds or implications) and has_recipe in (0, 1), "the heading is malformed")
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
                checker.check_segment(body, body.number() if version == 3 else 2)
            elif kind == Record.BATCH:
                checker.check_batch(body)
            elif kind == Record.CLAIM:
                checker.check_claim(*body.claim())
            elif kind == Record.CASES:
                require(version >= 2, "cases in version 1")
                checker.check_cases(body)
        except ValueError as fault:
            raise ValueError(f"the record at byte {offset}: {fault}") from fault
    body.finish()
    file.finish()
    return [
        *(f"{checker.check_claim(*each)} (verified)" for each in claims),
        *(f"{checker.check_bound(*each)} (verified)" for each in bounds),
        *(
            f"{checker.check_implication(*each)} (verified as an implication)"
            for each in implications
        ),
    ]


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
        print(statement)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
