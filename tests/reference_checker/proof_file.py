"""Reads and writes proof files without judging them, so that the tests can forge them."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

from reference_checker import MAGIC, Reader, Record, Step, Tail, decompress, first_row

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
    body = encode(*numbers)
    return encode(kind, len(body)) + body


def counted(numbers):
    return [len(numbers), *numbers]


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
class Segment:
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

    def encoded(self):
        numbers = [*counted(self.half), self.index, self.shapes, *counted(self.winning_rows)]
        numbers += self.tail
        for row in map(sorted, self.rows):
            numbers += counted([b - a - 1 for a, b in zip([-1, *row], row, strict=False)])
        return record(Record.SEGMENT, *numbers)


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


@dataclass
class Proof:
    goal: Claim
    records: list[Segment | Batch | Claim | Cases] = field(default_factory=list)
    version: int = 1
    later_goals: list[Claim] = field(default_factory=list)

    @classmethod
    def fixture(cls, name):
        file = Reader(decompress(FIXTURES / f"{name}.proof").removeprefix(MAGIC))
        version, (_, heading) = file.number(), file.record()
        count = 1 if version == 1 else heading.number()
        goal, *later_goals = (Claim.read(heading) for _ in range(count))
        proof = cls(goal, version=version, later_goals=later_goals)
        types = {Record[each.__name__.upper()]: each for each in (Segment, Batch, Claim, Cases)}
        kind, body = file.record()
        while kind != Record.END:
            proof.records.append(types[kind].read(body))
            kind, body = file.record()
        return proof

    def all(self, record_type):
        return [each for each in self.records if isinstance(each, record_type)]

    def segment(self, *half, index=0):
        return next(s for s in self.all(Segment) if (s.half, s.index) == (half, index))

    def encoded(self):
        if self.version == 2:
            return version_2([self.goal, *self.later_goals], self.records)
        return file_contents(1, self.goal.numbers(), self.records)


def file_contents(version, goal_numbers, records):
    heading = record(Record.HEADING, *goal_numbers, 0)
    body = b"".join(each.encoded() for each in records)
    return MAGIC + encode(version) + heading + body + record(Record.END)


def version_2(goals, records=()):
    return file_contents(2, listed(goals), records)
