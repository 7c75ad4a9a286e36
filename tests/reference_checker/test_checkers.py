"""Both checkers must give the same, right verdict. SYLVER is the path of the `sylver` binary."""

import random
import subprocess
import sys
from dataclasses import replace

import pytest

import reference_checker
from both_checkers import HOLDS, NO_VERDICT, REJECTED, sylver
from proof_file import (
    FIXTURES,
    Batch,
    Branch,
    Cases,
    Claim,
    Member,
    Proof,
    Segment,
    compress,
    encode,
    record,
    version_2,
)
from reference_checker import MAGIC, Outcome, Record, Step, Tail


def blocks():
    return Proof.fixture("8-10-22").all(Segment)


def batch():
    return Proof.fixture("12-15-18").all(Batch)


def with_two_segments(only_half=None):
    """The proof of {8,10,22}, with periods declared only by a second segment."""
    proof = Proof.fixture("8-10-22")
    for first in proof.all(Segment):
        if first.tail[0] == Tail.PERIODIC and only_half in (None, first.half):
            _, start, period = first.tail
            rows = [first.rows[start + (r - start) % period] for r in range(256, 512)]
            proof.records.insert(proof.records.index(first) + 1, replace(first, index=1, rows=rows))
            first.tail = [Tail.OPEN]
    return proof


def with_open_blocks(goal):
    segments = blocks()
    for segment in segments:
        if segment.tail[0] == Tail.PERIODIC:
            segment.tail = [Tail.OPEN]
    return Proof(goal, segments)


CLAIM_STEPS = [step for step in Step if step != Step.ASSUMED]
TWELVE = Proof(Claim((12,), Step.MOVE, 8), [Claim((8, 12), Step.PAIRING)])

TRUE_PROOFS = {
    **{path.stem: Proof.fixture(path.stem) for path in sorted(FIXTURES.glob("*.proof"))},
    "the example in the docs": TWELVE,
    "the start of the game": Proof(Claim((), Step.MOVE, 5), [Claim((5,), Step.PRIME)]),
    "a large prime": Proof(Claim((1_999_999_973,), Step.PRIME)),
    "a prime as a short position": Proof(Claim((7,), Step.SHORT)),
    "a large pair": Proof(Claim((1_000_003, 1_000_004), Step.SYMMETRIC)),
    "a symmetric triple": Proof(Claim((4, 5, 6), Step.SYMMETRIC)),
    "odd and even pairs": Proof(Claim((8, 12, 18, 22, 41, 43), Step.PAIRING)),
    "a member": Proof(Claim((4, 5, 11), Step.JOURNAL), batch()),
    "a batch twice": Proof(Claim((4, 5, 11), Step.JOURNAL), batch() + batch()),
    "an empty batch": Proof(Claim((5,), Step.PRIME), [Batch([])]),
    "a cell of an open block": with_open_blocks(Claim((4, 6, 401, 403), Step.CELL)),
    "a cell given by a period": Proof(Claim((4, 6, 4001, 4003), Step.CELL), blocks()),
    "two segments": with_two_segments(),
}


@pytest.mark.parametrize("name", TRUE_PROOFS)
def test_true_proofs_hold(name, verdict):
    code, message = verdict(TRUE_PROOFS[name])
    assert code == HOLDS, message


def test_true_proofs_use_every_record_step_and_tail():
    proofs = TRUE_PROOFS.values()
    kinds = set()
    for proof in proofs:
        file = reference_checker.Reader(proof.encoded()[len(MAGIC) + 1 :])
        kinds |= {file.record()[0] for _ in range(len(proof.records) + 2)}
    assert kinds == set(Record)
    claims = [each for p in proofs for each in [p.goal, *p.records] if isinstance(each, Claim)]
    assert {claim.step for claim in claims} == set(CLAIM_STEPS)
    assert {segment.tail[0] for p in proofs for segment in p.all(Segment)} == set(Tail)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.proof")), ids=lambda path: path.stem)
def test_fixtures_hold_as_they_are(path, verdict):
    assert verdict(path.read_bytes(), compressed=True)[0] == HOLDS
    # Otherwise a forgery might be rejected for a fault of the writer.
    assert Proof.fixture(path.stem).encoded() == reference_checker.decompress(path)


@pytest.mark.parametrize("position", ["6,9", "7,9,11", "10,16,24,28", "8,10,22"])
def test_fresh_proofs_hold(position, verdict, tmp_path):
    path = tmp_path / "fresh.proof"
    proved = sylver("prove", position, "--out", path, "--store", tmp_path / "store")
    assert proved.returncode == 0, proved.stderr
    assert verdict(path.read_bytes(), compressed=True)[0] == HOLDS
    # The tests' own reader and writer must understand what `sylver` writes.
    assert verdict(Proof.read(reference_checker.decompress(path)))[0] == HOLDS


def without_claim(fixture, *position):
    proof = Proof.fixture(fixture)
    proof.records.remove(next(claim for claim in proof.all(Claim) if claim.position == position))
    return proof


FALSE_STEPS = {
    "a move to nothing known": Proof(TWELVE.goal),
    "a move to N": Proof(Claim((5,), Step.MOVE, 7), [Claim((5, 7), Step.SYMMETRIC)]),
    "a member as a move": Proof(Claim((8, 12), Step.MOVE, 20), TWELVE.records),
    "the move 0": Proof(Claim((8, 12), Step.MOVE, 0), TWELVE.records),
    "the move 1": Proof(Claim((2, 3), Step.MOVE, 1), blocks()),
    "a claim before its ground": Proof(TWELVE.goal, [TWELVE.goal, *TWELVE.records]),
    "{2,3} as symmetric": Proof(Claim((2, 3), Step.SYMMETRIC)),
    "not symmetric": Proof(Claim((4, 5, 11), Step.SYMMETRIC)),
    "an infinite pair as symmetric": Proof(Claim((4, 6), Step.SYMMETRIC)),
    "the prime 3": Proof(Claim((3,), Step.PRIME)),
    "a square as a prime": Proof(Claim((25,), Step.PRIME)),
    "two primes": Proof(Claim((5, 7), Step.PRIME)),
    "half an even pair": Proof(Claim((8, 12, 22, 26), Step.PAIRING)),
    "half an odd pair": Proof(Claim((8, 12, 15, 17), Step.PAIRING)),
    "4 without 6": Proof(Claim((4,), Step.PAIRING)),
    "2 without 3": Proof(Claim((2,), Step.PAIRING)),
    "pairs without 12": Proof(Claim((8, 10, 14), Step.PAIRING)),
    "{2} as short": Proof(Claim((2,), Step.SHORT)),
    "{3} as short": Proof(Claim((3,), Step.SHORT)),
    "a composite gcd as short": Proof(Claim((25,), Step.SHORT)),
    "a long position as short": replace(
        Proof.fixture("8-10-22"), goal=Claim((8, 10, 22), Step.SHORT)
    ),
    "short without a multiple": without_claim("12-15-18", 9, 12, 15),
    "short without a coprime move": without_claim("12-15-18", 7, 12, 15, 18),
    "periodic without an even move": without_claim("8-10-22", 8, 10, 12),
    "periodic without a block": Proof(Claim((4, 6), Step.PERIODIC)),
    "periodic with a dead block": Proof(Claim((2,), Step.PERIODIC), blocks()),
    "periodic with an open block": with_open_blocks(Claim((4, 6), Step.PERIODIC)),
    "periodic with gcd 3": Proof(Claim((6, 9), Step.PERIODIC), blocks()),
    "an N cell": Proof(Claim((4, 6, 4003, 4005), Step.CELL), blocks()),
    "a cell of a dead row": Proof(Claim((2, 4001), Step.CELL), blocks()),
    "a cell beyond an open block": with_open_blocks(Claim((4, 6, 4001, 4003), Step.CELL)),
    "an infinite cell": Proof(Claim((4, 6), Step.CELL), blocks()),
    "no member": Proof(Claim((4, 5, 6), Step.JOURNAL), batch()),
    "a P cell as a member": Proof(Claim((2, 3), Step.JOURNAL), blocks()),
    **{f"the start by {step.name}": Proof(Claim((), step)) for step in CLAIM_STEPS},
}


def changed_segment(of, **changes):
    """Sound blocks up to that of the half `of`, which is changed, under a goal that needs none."""
    segments = blocks()
    last = [segment.half for segment in segments].index(of)
    return Proof(Claim((5,), Step.PRIME), [*segments[:last], replace(segments[last], **changes)])


def rows_of(*half):
    return Proof.fixture("8-10-22").segment(*half).rows


def flipped(half, row, shape):
    rows = rows_of(*half)
    rows[row] ^= {shape}
    return changed_segment(half, rows=rows)


def changed_child_tail(start, period):
    """The new tail of {2,3} is true, but no longer bears out that of {2,5}."""
    proof = changed_segment((2, 5))
    proof.segment(2, 3).tail = [Tail.PERIODIC, start, period]
    return proof


def child_too_short():
    proof = with_two_segments()
    proof.records.remove(proof.segment(2, 3, index=1))
    return proof


def having(*records):
    return Proof(Claim((5,), Step.PRIME), list(records))


def members(*later):
    return having(Batch([Member([1], []), *later]))


def twelve_with(old, new):
    assert TWELVE.encoded().count(old) == 1
    return TWELVE.encoded().replace(old, new)


HEADING = record(Record.HEADING, 1, 12, Step.MOVE, 8, 0)
PAIRING = TWELVE.records[0].encoded()
END = record(Record.END)
ALL_ROWS_OF_NATURALS = [set(), {0}, *[set()] * 254]

# Each forgery comes with the fault that the Python checker must find, so that it cannot pass by
# failing for another reason.
FORGERIES = {
    **{name: ("does not show", proof) for name, proof in FALSE_STEPS.items()},
    "a spare generator": ("not minimal", Proof(Claim((8, 12, 20), Step.PAIRING))),
    "a repeated generator": ("not minimal", Proof(Claim((8, 8, 12), Step.PAIRING))),
    "descending generators": ("not minimal", Proof(Claim((3, 2), Step.SYMMETRIC))),
    "{2,3} under another name": ("not minimal", Proof(Claim((2, 3, 4), Step.SYMMETRIC))),
    "the generator 0": ("not minimal", Proof(Claim((0, 5), Step.PRIME))),
    "the naturals as a position": ("no position", Proof(Claim((1,), Step.SYMMETRIC))),
    "a half with a spare generator": ("not minimal", changed_segment((2, 3), half=(2, 3, 4))),
    "an infinite half": ("not finite", changed_segment((2, 3), half=(4, 6))),
    "an empty half": ("not finite", changed_segment((1,), half=())),
    "a segment twice": ("not the next", having(*blocks(), blocks()[-1])),
    "a segment left out": ("not the next", changed_segment((2, 3), index=1)),
    "a segment after a period": (
        "not the next",
        having(*blocks(), with_two_segments().segment(2, 3, index=1)),
    ),
    "a child left out": ("child is missing", having(*blocks()[1:])),
    "a child too short": ("child is too short", child_too_short()),
    "a shape too many": ("count of shapes", changed_segment((2, 5), shapes=4)),
    "a cell beyond the shapes": ("beyond the last shape", flipped((2, 5), 2, 3)),
    "a win by naming 1": ("false cell in row 0", flipped((2, 5), 0, 0)),
    "an unclosed P cell as N": ("false cell in row 2", flipped((4, 5, 11), 2, 0)),
    "an unclosed N cell as P": ("false cell in row 1", flipped((4, 5, 11), 1, 0)),
    "a closed P cell as N": ("false cell in row 254", flipped((2, 3), 254, 0)),
    "a closed N cell as P": ("false cell in row 255", flipped((2, 3), 255, 0)),
    "a winning row left out": ("winning rows", changed_segment((3, 4, 5), winning_rows=[3])),
    "a false winning row": ("winning rows", changed_segment((3, 4, 5), winning_rows=[3, 4, 5])),
    "an early death": (
        "false death",
        changed_segment(
            (3, 4, 5), tail=[Tail.DEAD, 5], rows=rows_of(3, 4, 5)[:5], winning_rows=[3]
        ),
    ),
    "a late death": (
        "false death",
        changed_segment((1,), tail=[Tail.DEAD, 3], rows=ALL_ROWS_OF_NATURALS[:3]),
    ),
    "a death without a win": ("false death", changed_segment((2, 3), tail=[Tail.DEAD, 256])),
    "a dead block as open": (
        "open tail",
        changed_segment((1,), tail=[Tail.OPEN], rows=ALL_ROWS_OF_NATURALS),
    ),
    "a dead block as periodic": (
        "in spite of a winning row",
        changed_segment((1,), tail=[Tail.PERIODIC, 2, 1], rows=ALL_ROWS_OF_NATURALS),
    ),
    "a false period": ("do not repeat", changed_segment((2, 5), tail=[Tail.PERIODIC, 1, 2])),
    "an early period": ("do not repeat", changed_segment((4, 5, 6), tail=[Tail.PERIODIC, 14, 4])),
    "the period 0": ("out of range", changed_segment((2, 3), tail=[Tail.PERIODIC, 1, 0])),
    "a period from row 0": ("out of range", changed_segment((2, 3), tail=[Tail.PERIODIC, 0, 2])),
    "a period too late": ("out of range", changed_segment((2, 3), tail=[Tail.PERIODIC, 254, 2])),
    "a periodic segment without all rows": (
        "cut short",
        changed_segment((2, 3), rows=rows_of(2, 3)[:4]),
    ),
    "a child with a longer period": ("out of step", changed_child_tail(1, 8)),
    "a child with a later period": ("out of step", changed_child_tail(5, 2)),
    "a child periodic by a later segment": ("out of step", with_two_segments(only_half=(2, 3))),
    "a reply to no member": ("false reply", having(Batch([Member([1, 1, 1], [3, 2])]))),
    "a reply to a later member": ("false reply", having(Batch(batch()[0].members[::-1]))),
    "a reply that passes": ("illegal reply", members(Member([1, 1], [2]))),
    "the reply 1": ("illegal reply", members(Member([1, 1, 1], [3, 1]))),
    "a move to {2,3} as symmetric": ("false symmetry", members(Member([1, 1], [0]))),
    "a move to no symmetry": ("false symmetry", members(Member([1, 1, 1], [0, 0]))),
    "a member that is not closed": ("not closed", members(Member([1, 3], [0, 0, 0]))),
    "a member with 1": ("below the multiplicity", members(Member([0], []))),
    "the naturals as a member": ("multiplicity below 2", members(Member([], []))),
    "a segment after a claim": ("too late", having(*TWELVE.records, *blocks())),
    "a segment after a batch": ("too late", having(*batch(), *blocks())),
    "no heading": ("not first", twelve_with(HEADING, b"")),
    "two headings": ("second heading", twelve_with(HEADING, HEADING * 2)),
    "a recipe flag of 2": ("heading is malformed", twelve_with(HEADING, HEADING[:-1] + b"\2")),
    "an unknown record": ("valid Record", twelve_with(PAIRING, PAIRING + record(6))),
    "an unknown step": ("valid Step", Proof(Claim((5,), 10))),
    "an unknown tail": ("valid Tail", changed_segment((2, 3), tail=[3])),
    "a long body": ("to spare", twelve_with(PAIRING, record(Record.CLAIM, 2, 8, 12, 3, 0))),
    "an end with a body": ("to spare", twelve_with(END, record(Record.END, 0))),
    "a record after the end": ("to spare", TWELVE.encoded() + PAIRING),
    "a number of 33 bits": ("too large", Proof(Claim(((1 << 32) + 5,), Step.PRIME))),
    "a number of 6 bytes": ("too long", twelve_with(END, b"\x80" * 5 + END)),
    "a long list": ("too long", Proof(Claim(tuple(range(65537, 2 * 65537)), Step.SYMMETRIC))),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_forgeries_are_rejected(name, verdict):
    fault, proof = FORGERIES[name]
    code, message = verdict(proof)
    assert code == REJECTED
    assert fault in message


FIVE = Claim((5,), Step.PRIME)
PAIR = Claim((5, 7), Step.SYMMETRIC)
FALSE_GOAL = Claim((25,), Step.PRIME)

TRUE_GOALS = {
    "one goal": (version_2([FIVE]), ["{5} is P"]),
    "a goal twice": (version_2([FIVE, FIVE]), ["{5} is P", "{5} is P"]),
    "goals on records": (
        version_2(
            [TWELVE.goal, Claim((4, 6), Step.PERIODIC), PAIR, Claim((4, 5, 11), Step.JOURNAL)],
            [*blocks(), *batch(), *TWELVE.records],
        ),
        ["{12} is N by 8", "{4,6} is P", "{5,7} is N", "{4,5,11} is P"],
    ),
    "a goal on an earlier goal": (
        version_2([*TWELVE.records, TWELVE.goal]),
        ["{8,12} is P", "{12} is N by 8"],
    ),
}

FALSE_GOALS = {
    "a false goal first": ("not show {25}", version_2([FALSE_GOAL, FIVE, PAIR])),
    "a false goal in the middle": ("not show {25}", version_2([FIVE, FALSE_GOAL, PAIR])),
    "a false goal last": ("not show {25}", version_2([FIVE, PAIR, FALSE_GOAL])),
    "a false record under true goals": ("not show {25}", version_2([FIVE, PAIR], [FALSE_GOAL])),
    "a goal on a later goal": ("not show {12}", version_2([TWELVE.goal, *TWELVE.records])),
    "a record on a goal": ("not show {12}", version_2(TWELVE.records, [TWELVE.goal])),
    "no goal": ("heading is malformed", version_2([])),
    "no goal above true records": ("heading is malformed", version_2([], TWELVE.records)),
    "too many goals": ("too long", version_2([FIVE] * 65537)),
}


@pytest.mark.parametrize("name", TRUE_GOALS)
def test_version_2_states_each_goal_in_order(name, verdict):
    contents, statements = TRUE_GOALS[name]
    assert verdict(contents) == (HOLDS, "".join(f"{each} (verified)\n" for each in statements))


@pytest.mark.parametrize("name", FALSE_GOALS)
def test_version_2_states_no_goal_unless_all_holds(name, verdict):
    fault, contents = FALSE_GOALS[name]
    code, message = verdict(contents)
    assert code == REJECTED
    assert fault in message
    assert "(verified)" not in message


N, P = Outcome
# {4} is N by cases: if {4,6} is P then 6 wins. If it is N, then {4,10} is P by Short, since its
# other moves to check lead to {2}, which is N by 3, and to {3,4}.
GROUND = [Batch([Member([1], [])]), Claim((2,), Step.MOVE, 3)]
FOUR = Claim((4,), Step.CASES)
BY_6, BY_10 = Claim((4,), Step.MOVE, 6), Claim((4,), Step.MOVE, 10)
SHORT = Claim((4, 10), Step.SHORT)
IF_N, IF_P = Branch([((4, 6), N)], [SHORT, BY_10]), Branch([((4, 6), P)], [BY_6])
SPLIT = Cases((4,), [IF_N, IF_P])
NO_SPLIT = Cases((4,), [Branch([], [Claim((4, 6), Step.SHORT), BY_6])])


def four(*branches, position=(4,), after=(), goals=(FOUR,)):
    return version_2(goals, [*GROUND, Cases(position, list(branches)), *after])


def under(branch, *assumptions):
    return replace(branch, assumptions=[*branch.assumptions, *assumptions])


def split_on(position, branch=IF_P):
    return [under(branch, (position, N)), under(branch, (position, P))]


def nested(depth):
    """Each split but the first is needless, and its branch for P is split again."""
    chain = [((100 + i,), P) for i in range(depth - 1)]
    sides = [under(IF_P, *chain[:i], (t, N)) for i, (t, _) in enumerate(chain)]
    return four(IF_N, *sides, under(IF_P, *chain))


# {6,9} is P by Short once {3} is known N, which only this record shows.
THREE = Cases((3,), split_on((6,), Branch([], [Claim((3,), Step.MOVE, 2)])))

TRUE_CASES = {
    "one split": (four(IF_N, IF_P), ["{4} is N by 6 or 10"]),
    "P before N": (four(IF_P, IF_N), ["{4} is N by 6 or 10"]),
    "no split": (four(*NO_SPLIT.branches), ["{4} is N by 6"]),
    "nested splits": (
        four(*split_on((6,), IF_N), *split_on((9,))),
        ["{4} is N by 6 or 10"],
    ),
    "branches of a split apart": (
        four(under(IF_P, ((9,), P)), IF_N, under(IF_P, ((9,), N))),
        ["{4} is N by 6 or 10"],
    ),
    "32 assumptions": (nested(32), ["{4} is N by 6 or 10"]),
    "three moves": (
        four(
            IF_P,
            under(IF_N, ((4, 14), N)),
            Branch([((4, 6), N), ((4, 14), P)], [Claim((4,), Step.MOVE, 14)]),
        ),
        ["{4} is N by 6, 10 or 14"],
    ),
    "a position assumed both ways": (four(IF_N, *split_on((4, 6))), ["{4} is N by 6 or 10"]),
    "an assumption against a claim": (
        version_2(
            [FOUR],
            [*GROUND, Claim((4, 6), Step.SHORT), Cases((4,), split_on((4, 6), Branch([], [BY_6])))],
        ),
        ["{4} is N by 6"],
    ),
    "the start as an assumption": (four(IF_N, *split_on(())), ["{4} is N by 6 or 10"]),
    "two records for a position": (four(IF_N, IF_P, after=[NO_SPLIT]), ["{4} is N by 6 or 10"]),
    "a batch and a claim after cases": (
        four(IF_N, IF_P, after=[*batch(), FOUR], goals=[FIVE, FOUR]),
        ["{5} is P", "{4} is N by 6 or 10"],
    ),
    "a later claim on cases": (
        version_2([FIVE], [*GROUND, THREE, Claim((6, 9), Step.SHORT)]),
        ["{5} is P"],
    ),
    "a goal on cases": (version_2([Claim((6, 9), Step.SHORT)], [*GROUND, THREE]), ["{6,9} is P"]),
    "a branch on earlier cases": (
        version_2(
            [FOUR],
            [
                *GROUND,
                THREE,
                Cases((4,), [IF_N, replace(IF_P, claims=[Claim((3,), Step.CASES), BY_6])]),
            ],
        ),
        ["{4} is N by 6 or 10"],
    ),
}

FALSE_CASES = {
    "no branch": ("not cover", four()),
    "no branch for P": ("not cover", four(IF_N)),
    "no branch for N": ("not cover", four(IF_P)),
    "a nested branch missing": ("not cover", four(IF_N, under(IF_P, ((9,), N)))),
    "a branch twice": ("not cover", four(IF_N, IF_P, IF_P)),
    "a branch in place of its sibling": ("not cover", four(IF_P, IF_P)),
    "no split twice": ("not cover", four(*NO_SPLIT.branches * 2)),
    "a branch beside its own split": ("not cover", four(IF_N, IF_P, *split_on((9,)))),
    "a split beside no split": ("not cover", four(IF_N, IF_P, *NO_SPLIT.branches)),
    "siblings about different positions": (
        "not cover",
        four(IF_N, Branch([((4, 10), P)], [BY_10])),
    ),
    "a branch beside a whole split": (
        "not cover",
        four(IF_N, IF_P, Branch([((4, 10), P)], [BY_10])),
    ),
    "assumptions in another order": (
        "not cover",
        four(IF_N, *(replace(b, assumptions=b.assumptions[::-1]) for b in split_on((9,)))),
    ),
    "33 assumptions": ("too long", nested(33)),
    "branches for different positions": (
        "no move of",
        four(IF_N, replace(IF_P, claims=[GROUND[1]])),
    ),
    "branches for another position": ("no move of", four(IF_N, IF_P, position=(6,), goals=[FIVE])),
    "a branch without claims": ("no move of", four(IF_N, replace(IF_P, claims=[]))),
    "a claim after the move": ("no move of", four(IF_N, replace(IF_P, claims=[BY_6, FIVE]))),
    "a branch that ends in symmetry": (
        "no move of",
        four(Branch([], [PAIR]), position=(5, 7), goals=[FIVE]),
    ),
    "a branch that ends in cases": (
        "no move of",
        four(IF_N, IF_P, after=[Cases((4,), [Branch([], [FOUR])])]),
    ),
    "a false claim in a branch": (
        "not show {25}",
        four(IF_N, replace(IF_P, claims=[FALSE_GOAL, BY_6])),
    ),
    "a move to a position assumed N": (
        "not show {4} is N by 6",
        four(replace(IF_N, claims=[BY_6]), IF_P),
    ),
    "a branch on its own record": (
        "CASES does not",
        four(IF_N, replace(IF_P, claims=[FOUR, BY_6])),
    ),
    "an assumption in a sibling": (
        "not show {4} is N by 6",
        four(IF_P, replace(IF_N, claims=[BY_6])),
    ),
    "a claim in a sibling": ("not show {4} is N by 10", four(IF_N, replace(IF_P, claims=[BY_10]))),
    **{
        f"{what} of the {order} branch in {where}": (fault, four(*branches, **{key: [claim]}))
        for what, fault, claim, own, other in [
            ("an assumed P", "not show {4} is N by 6", BY_6, IF_P, IF_N),
            ("an assumed N", "not show {4,10}", SHORT, IF_N, IF_P),
            ("a claim", "not show {4} is N by 10", BY_10, IF_N, IF_P),
        ]
        for order, branches in [("first", [own, other]), ("last", [other, own])]
        for where, key in [("a later claim", "after"), ("a goal", "goals")]
    },
    "an assumption in later cases": (
        "not show {4} is N by 6",
        four(IF_N, IF_P, after=[Cases((4,), [Branch([], [BY_6])])]),
    ),
    "a goal with no record": ("CASES does not", version_2([FOUR], GROUND)),
    "a goal with another's record": ("CASES does not", version_2([FOUR], [*GROUND, THREE])),
    "a goal with only a claim": ("CASES does not", version_2([Claim((2,), Step.CASES)], GROUND)),
    "a claim before its record": ("CASES does not", version_2([FOUR], [*GROUND, FOUR, SPLIT])),
    "a claim without the cases it needs": (
        "not show {6,9}",
        version_2([Claim((6, 9), Step.SHORT)], GROUND),
    ),
    "cases in version 1": ("in version 1", Proof(FOUR, [*GROUND, SPLIT])),
    "unused cases in version 1": ("in version 1", Proof(FIVE, [*GROUND, SPLIT])),
    "the outcome 2": ("valid Outcome", four(IF_N, Branch([((4, 6), 2)], [BY_6]))),
    "an assumption that is not minimal": ("not minimal", four(IF_N, *split_on((4, 6, 8)))),
    "a position that is not minimal": (
        "not minimal",
        four(IF_N, IF_P, position=(4, 8), goals=[FIVE]),
    ),
    "a claim that is not minimal": (
        "not minimal",
        four(IF_N, replace(IF_P, claims=[Claim((2, 4), Step.MOVE, 3), BY_6])),
    ),
    "the naturals as an assumption": ("no position", four(IF_N, *split_on((1,)))),
    "a segment after cases": (
        "too late",
        version_2([FIVE], [Cases((), [Branch([], [FIVE, Claim((), Step.MOVE, 5)])]), *blocks()]),
    ),
}


@pytest.mark.parametrize("name", TRUE_CASES)
def test_true_cases_hold(name, verdict):
    contents, statements = TRUE_CASES[name]
    assert verdict(contents) == (HOLDS, "".join(f"{each} (verified)\n" for each in statements))


def test_the_fixture_with_cases_states_both_moves(verdict):
    assert verdict(Proof.fixture("12-27")) == (HOLDS, "{12,27} is N by 30 or 42 (verified)\n")


@pytest.mark.parametrize("name", FALSE_CASES)
def test_false_cases_are_rejected(name, verdict):
    fault, contents = FALSE_CASES[name]
    code, message = verdict(contents)
    assert code == REJECTED
    assert fault in message


@pytest.mark.parametrize(
    "contents",
    [TWELVE.encoded(), version_2([FIVE, PAIR]), four(IF_N, IF_P)],
    ids=["version 1", "version 2", "cases"],
)
def test_truncated_contents_are_rejected(contents, verdict):
    for length in range(len(MAGIC), len(contents)):
        assert verdict(contents[:length])[0] == REJECTED, length


def test_damaged_streams_are_rejected(verdict):
    stream = (FIXTURES / "8-14.proof").read_bytes()
    false_checksum = stream[:-1] + bytes([stream[-1] ^ 1])
    for damaged in (stream[:-1], stream[:-4], stream[:100], false_checksum, stream + b"more"):
        assert verdict(damaged, compressed=True)[0] == REJECTED


def test_frames_are_joined_and_numbers_may_be_padded(verdict):
    contents = twelve_with(END, b"\x80" + END)
    assert verdict(compress(contents[:20]) + compress(contents[20:]), compressed=True)[0] == HOLDS


@pytest.mark.parametrize("fixture", ["8-10-22", "12-15-18"])
def test_checkers_agree_on_random_changes(fixture, verdict):
    generator = random.Random(fixture)
    original = Proof.fixture(fixture).encoded()
    for _ in range(50):
        contents = bytearray(original)
        offset = generator.randrange(len(MAGIC) + 16, len(contents))
        contents[offset] = (contents[offset] + generator.choice([-2, -1, 1, 2])) % 128
        verdict(bytes(contents))


def test_other_files_get_no_verdict(verdict):
    assert verdict(b"a letter, not a proof", compressed=True)[0] == NO_VERDICT
    assert verdict(b"a letter, not a proof")[0] == NO_VERDICT
    assert verdict(Proof(Claim((1_000_003, 1_000_004, 1_000_005), Step.SYMMETRIC)))[0] == NO_VERDICT


@pytest.mark.parametrize("version", [0, 4])
def test_other_versions_get_no_verdict(version, verdict):
    for contents in (TWELVE.encoded(), version_2([FIVE, PAIR])):
        records = contents[len(MAGIC) + 1 :]
        assert verdict(MAGIC + encode(version) + records)[0] == NO_VERDICT


@pytest.mark.parametrize(
    ("multiplicity", "expected", "reason"),
    [(19, REJECTED, "child is missing"), (33, NO_VERDICT, "shapes")],
)
def test_a_half_without_children_is_judged_only_within_the_limits(
    multiplicity, expected, reason, verdict
):
    half = tuple(range(multiplicity, 2 * multiplicity))
    # The true count for multiplicity 33 is 2³², which no number can hold.
    shapes = min(2 ** (multiplicity - 1), 2**32 - 1)
    code, message = verdict(having(Segment(half, 0, shapes, [], [Tail.OPEN], [set()] * 256)))
    assert code == expected
    assert reason in message


def test_the_script_exits_with_its_verdict(tmp_path):
    forged = tmp_path / "forged.proof"
    forged.write_bytes(compress(FALSE_STEPS["the prime 3"].encoded()))
    for arguments, code in [
        ([FIXTURES / "8-14.proof"], HOLDS),
        ([forged], REJECTED),
        ([FIXTURES / "12-15-18.recipe"], NO_VERDICT),
        ([tmp_path / "missing.proof"], NO_VERDICT),
        ([], NO_VERDICT),
    ]:
        command = [sys.executable, reference_checker.__file__, *arguments]
        assert subprocess.run(command, capture_output=True, check=False).returncode == code
