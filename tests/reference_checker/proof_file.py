"""Reads and writes proof files without judging them, so that the tests can forge them."""

import sys
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from reference_checker import (
    MAGIC,
    Reader,
    Record,
    Step,
    Tail,
    decompress,
    first_gcd3_row,
    first_row,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FIXTURES = Path(__file__).parents[1] / "fixtures"


def encode(*numbers):
    encoded = bytearray()
    for number in numbers:
        while number >= 128:
            encoded.append(128 + number % 128)
            number //= 128
        encoded.append(number)
    return bytes(encoded)


def record(kind, *numbers):
    return encode(kind) + counted_bytes(encode(*numbers))


def counted(numbers):
    return [len(numbers), *numbers]


def counted_bytes(contents):
    return encode(len(contents)) + contents


def listed(entries):
    return [len(entries), *(n for entry in entries for n in entry.numbers())]


def compress(contents):
    return zstd.compress(contents, options={zstd.CompressionParameter.checksum_flag: 1})


@dataclass
class Claim:
    position: tuple[int, ...]
    step: int
    move: int = 0

    @classmethod
    def read(cls, body):
        position, step = body.numbers(), body.number()
        return cls(position, step, body.number() if step == Step.MOVE else 0)

    def numbers(self):
        return [
            *counted(self.position),
            self.step,
            *([self.move] if self.step == Step.MOVE else []),
        ]

    def encoded(self):
        return record(Record.CLAIM, *self.numbers())


@dataclass
class Bound:
    position: tuple[int, ...]
    last_move: int

    @classmethod
    def read(cls, body):
        return cls(body.numbers(), body.number())

    def numbers(self):
        return [*counted(self.position), self.last_move]


@dataclass
class Implication:
    assumptions: list[tuple[int, ...]]
    steps: list[Claim]

    @classmethod
    def read(cls, body):
        return cls(body.list_of(body.numbers), body.list_of(lambda: Claim.read(body)))

    def numbers(self):
        assumed = [n for t in self.assumptions for n in counted(t)]
        return [len(self.assumptions), *assumed, *listed(self.steps)]


@dataclass
class Segment:
    """A segment with gcd 2."""

    half: tuple[int, ...]
    index: int
    shapes: int
    winning_rows: list[int]
    tail: list[int]  # the kind, and then its numbers
    rows: list[set[int]]  # the numbers of the P shapes

    @classmethod
    def read(cls, body):
        half, index, shapes = body.numbers(), body.number(), body.number()
        winning_rows, kind = list(body.numbers()), Tail(body.number())
        tail = [kind, *(body.number() for _ in range(kind))]
        rows = []
        for _ in range(first_row(index), tail[1] if kind == Tail.DEAD else first_row(index + 1)):
            skips = body.numbers()
            rows.append({sum(skips[: i + 1]) + i for i in range(len(skips))})
        return cls(half, index, shapes, winning_rows, tail, rows)

    def encoded(self, version):
        numbers = [2] if version >= 3 else []
        numbers += [*counted(self.half), self.index, self.shapes, *counted(self.winning_rows)]
        numbers += self.tail
        for row in map(sorted, self.rows):
            numbers += counted([b - a - 1 for a, b in zip([-1, *row], row, strict=False)])
        return record(Record.SEGMENT, *numbers)


def run(skip, count, place_bytes):
    return encode(skip, count) + counted_bytes(bytes(place_bytes))


def runs_of(sides, x, shapes):
    """The runs of a line of row x, each as long as it can be."""
    places = {}
    for y, shape in sorted(sides):
        places.setdefault(y // 24, []).append(shapes * (y // 3 % 8) + shape)
    runs, skip = b"", 0
    for group, chunks in groupby(range(x // 24, max(places, default=0) + 1), places.get):
        count = len(list(chunks))
        if group is None:
            skip = count
            continue
        steps = [b - a - 1 for a, b in zip([-1, *group], group, strict=False)]
        runs += run(skip, count, [b for n in steps for b in [255] * (n // 255) + [n % 255]])
        skip = 0
    return runs


def read_sides(body, x, shapes, residue):
    contents = body.counted_bytes()
    runs, chunk, sides = Reader(contents), x // 24, set()
    while runs.tell() < len(contents):
        chunk, count, place = chunk + runs.number(), runs.number(), 0
        for byte in runs.counted_bytes():
            place += byte
            if byte != 255:
                height, shape = divmod(place, shapes)
                heights = range(8 * chunk + height, 8 * (chunk + count), 8)
                sides |= {(3 * each + residue, shape) for each in heights}
                place += 1
        chunk += count
    return frozenset(sides)


@dataclass
class Gcd3Segment:
    """A line is a set of sides (y, shape), or else the bytes of its runs."""

    core: tuple[int, ...]
    index: int
    shapes: int
    winning_rows: list[int]
    tail: list[int]  # the kind, and then its numbers
    lines: dict[tuple[int, int], frozenset | bytes]  # by row and shape, in order
    ended: list[frozenset | bytes]  # for each class, or empty if the segment is dead
    gcd: int = 3

    @classmethod
    def read(cls, body):
        core, index, shapes = body.numbers(), body.number(), body.number()
        winning_rows, kind = list(body.numbers()), Tail(body.number())
        tail = [kind, *(body.number() for _ in range(kind))]
        end = tail[1] if kind == Tail.DEAD else first_gcd3_row(index + 1)
        lines = {
            (x, shape): read_sides(body, x, shapes, -x % 3)
            for x in range(first_gcd3_row(index), end)
            for shape in range(shapes if x % 3 else 0)
        }
        ended = [read_sides(body, end, shapes, each) for each in (1, 2) if kind == Tail.OPEN]
        return cls(core, index, shapes, winning_rows, tail, lines, ended)

    def encoded(self):
        body = encode(self.gcd, *counted(self.core), self.index, self.shapes)
        body += encode(*counted(self.winning_rows), *self.tail)
        lines = [(x, line) for (x, _), line in self.lines.items()]
        lines += [(first_gcd3_row(self.index + 1), line) for line in self.ended]
        body += b"".join(
            counted_bytes(line if isinstance(line, bytes) else runs_of(line, x, self.shapes))
            for x, line in lines
        )
        return encode(Record.SEGMENT) + counted_bytes(body)


@dataclass
class Member:
    gap_counts: list[int]
    replies: list[int]

    @classmethod
    def read(cls, body):
        gap_counts = [body.number() for _ in range(body.number() - 1)]
        return cls(gap_counts, [body.number() for _ in range(sum(gap_counts) - 1)])


@dataclass
class Batch:
    members: list[Member]

    @classmethod
    def read(cls, body):
        return cls([Member.read(body) for _ in range(body.number())])

    def encoded(self):
        numbers = [len(self.members)]
        for member in self.members:
            numbers += [len(member.gap_counts) + 1, *member.gap_counts, *member.replies]
        return record(Record.BATCH, *numbers)


@dataclass
class Branch:
    assumptions: list[tuple[tuple[int, ...], int]]  # a position and its outcome
    claims: list[Claim]

    @classmethod
    def read(cls, body):
        assumptions = body.list_of(lambda: (body.numbers(), body.number()))
        return cls(assumptions, body.list_of(lambda: Claim.read(body)))

    def numbers(self):
        assumed = [n for t, outcome in self.assumptions for n in (*counted(t), outcome)]
        return [len(self.assumptions), *assumed, *listed(self.claims)]


@dataclass
class Cases:
    position: tuple[int, ...]
    branches: list[Branch]

    @classmethod
    def read(cls, body):
        return cls(body.numbers(), body.list_of(lambda: Branch.read(body)))

    def encoded(self):
        return record(Record.CASES, *counted(self.position), *listed(self.branches))


GOAL_TYPES = (Claim, Bound, Implication)


@dataclass
class Proof:
    goal: Claim | Bound | Implication
    records: list[Segment | Gcd3Segment | Batch | Claim | Cases] = field(default_factory=list)
    version: int = 1
    later_goals: list[Claim | Bound | Implication] = field(default_factory=list)

    @classmethod
    def fixture(cls, name):
        return cls.read(decompress(FIXTURES / f"{name}.proof"))

    @classmethod
    def read(cls, contents):
        file = Reader(contents.removeprefix(MAGIC))
        version, (_, heading) = file.number(), file.record()
        goal, *later_goals = (
            goal_type.read(heading)
            for goal_type in (GOAL_TYPES if version >= 3 else [Claim])
            for _ in range(1 if version == 1 else heading.number())
        )
        proof = cls(goal, version=version, later_goals=later_goals)
        types = {Record[each.__name__.upper()]: each for each in (Segment, Batch, Claim, Cases)}
        kind, body = file.record()
        while kind != Record.END:
            has_gcd_3 = kind == Record.SEGMENT and version >= 3 and body.number() == 3
            proof.records.append((Gcd3Segment if has_gcd_3 else types[kind]).read(body))
            kind, body = file.record()
        return proof

    def all(self, record_type):
        return [each for each in self.records if isinstance(each, record_type)]

    def segment(self, *half, index=0):
        return next(s for s in self.all(Segment) if (s.half, s.index) == (half, index))

    def encoded(self):
        if self.version == 3:
            return version_3([self.goal, *self.later_goals], self.records)
        if self.version == 2:
            return version_2([self.goal, *self.later_goals], self.records)
        return file_contents(1, self.goal.numbers(), self.records)


def file_contents(version, goal_numbers, records):
    heading = record(Record.HEADING, *goal_numbers, 0)
    body = b"".join(
        each.encoded(version) if isinstance(each, Segment) else each.encoded() for each in records
    )
    return MAGIC + encode(version) + heading + body + record(Record.END)


def version_2(goals, records=()):
    return file_contents(2, listed(goals), records)


def version_3(goals, records=()):
    lists = (listed([goal for goal in goals if isinstance(goal, each)]) for each in GOAL_TYPES)
    return file_contents(3, [n for numbers in lists for n in numbers], records)
