"""Both checkers must give the same, right verdict on what version 3 adds to the format."""

import random
from dataclasses import replace

import pytest

import reference_checker
from both_checkers import HOLDS, NO_VERDICT, REJECTED
from gcd3_blocks import cone, segment
from proof_file import (
    FIXTURES,
    Batch,
    Bound,
    Branch,
    Cases,
    Claim,
    Implication,
    Proof,
    Segment,
    compress,
    encode,
    read_sides,
    record,
    run,
    runs_of,
    version_3,
)
from reference_checker import MAGIC, Reader, Record, Step, Tail

FIVE = Claim((5,), Step.PRIME)
LARGEST_NUMBER = 2**32 - 1
LAST_CHUNK = 178_956_969

# Each core is named after the position whose block it has.
OF_3 = (1,)  # 2 wins, and the block is dead from row 5 on
OF_6_9 = (2, 3)  # its lines have long runs
OF_6_15 = (2, 5)
OF_9_12_15 = (3, 4, 5)  # 7 and 8 win, and the block is dead from row 21 on
OF_12_15_21 = (4, 5, 7)
OF_12_18_21_27 = (4, 6, 7, 9)  # 22 and 28 win, but the block dies only in segment 1, at row 60
OF_15_24_27_33_36 = (5, 8, 9, 11, 12)  # its 36 shapes need the byte 255


def gcd2_blocks(*, left_open=False):
    """The cone of {8,10,22}."""
    segments = Proof.fixture("8-10-22").all(Segment)
    if left_open:
        return [replace(s, tail=[Tail.OPEN]) if s.tail[0] == Tail.PERIODIC else s for s in segments]
    return segments


def having(*records):
    return version_3([FIVE], records)


def ending_in(last):
    """The segment after the true ones that it rests on, under a goal that needs none."""
    *earlier, _ = cone(last.core, last.index)
    return having(*earlier, last)


def changed(core, index=0, **changes):
    return ending_in(replace(segment(core, index), **changes))


def segment_with_row(core, x):
    return segment(core, next(k for k in range(9) if x < reference_checker.first_gcd3_row(k + 1)))


def with_line(core, x, shape, line):
    original = segment_with_row(core, x)
    return ending_in(replace(original, lines=original.lines | {(x, shape): line}))


def line_of(core, x, shape):
    return segment_with_row(core, x).lines[x, shape]


def as_p(core, x, shape, y, other_shape):
    assert (y, other_shape) not in line_of(core, x, shape)
    return with_line(core, x, shape, line_of(core, x, shape) | {(y, other_shape)})


def as_n(core, x, shape, y, other_shape):
    assert (y, other_shape) in line_of(core, x, shape)
    return with_line(core, x, shape, line_of(core, x, shape) - {(y, other_shape)})


def with_more_runs(core, x, shape, runs):
    return with_line(core, x, shape, runs_of(line_of(core, x, shape), x, shapes_in(core)) + runs)


def shapes_in(core):
    return segment(core, 0).shapes


def without(core, index, segments):
    return having(*(each for each in segments if (each.core, each.index) != (core, index)))


def one_run_for_each_chunk(core, x, shape):
    line = line_of(core, x, shape)
    chunks = range(x // 24, 2 * x // 24 + 1)
    assert {y // 24 for y, _ in line} == set(chunks)
    return b"".join(
        runs_of({side for side in line if side[0] // 24 == chunk}, 24 * chunk, shapes_in(core))
        for chunk in chunks
    )


# Segments

TRUE_SEGMENTS = {
    "{3}": having(*cone(OF_3, 0)),
    "{6,9} through 300": having(*cone(OF_6_9, 4)),
    "{6,15} through 300": having(*cone(OF_6_15, 4)),
    "{9,12,15}": having(*cone(OF_9_12_15, 0)),
    "{12,15,21} through 150": having(*cone(OF_12_15_21, 2)),
    "an open block with winners": having(*cone(OF_12_18_21_27, 0)),
    "a death in a later segment": having(*cone(OF_12_18_21_27, 1)),
    "more than 255 places in a chunk": having(*cone(OF_15_24_27_33_36, 0)),
    "segments in the order of their indices": having(
        *sorted(cone(OF_12_15_21, 1), key=lambda each: each.index)
    ),
    "a child that is further on": having(*cone(OF_6_9, 2), segment(OF_6_15, 0)),
    "both gcds for the same cores": having(
        *gcd2_blocks()[:2], *cone(OF_6_15, 0), *gcd2_blocks()[2:]
    ),
    "a long run in pieces": with_line(OF_6_9, 299, 0, one_run_for_each_chunk(OF_6_9, 299, 0)),
}


@pytest.mark.parametrize("name", TRUE_SEGMENTS)
def test_true_segments_hold(name, verdict):
    code, message = verdict(TRUE_SEGMENTS[name])
    assert code == HOLDS, message


def test_the_true_segments_have_what_they_are_chosen_for():
    assert segment(OF_9_12_15, 0).winning_rows == [7, 8]
    assert segment(OF_12_18_21_27, 0).winning_rows == [22, 28]
    assert segment(OF_12_18_21_27, 1).tail == [Tail.DEAD, 60]
    runs = Reader(runs_of(line_of(OF_6_9, 299, 0), 299, 2))
    first_run = (runs.number(), runs.number(), runs.counted_bytes())
    second_run = (runs.number(), runs.number(), runs.counted_bytes())
    assert max(first_run[1], second_run[1]) >= 10
    wide = segment(OF_15_24_27_33_36, 0)
    assert any(255 in runs_of(line, x, wide.shapes) for (x, _), line in wide.lines.items())


def test_the_example_line_in_the_docs_is_read_and_written():
    example = bytes.fromhex("05 00 01 02 05 00")
    assert read_sides(Reader(example), 4, 2, residue=2) == {(8, 1), (11, 0)}
    assert runs_of({(8, 1), (11, 0)}, 4, 2) == example[1:]
    assert reference_checker.read_line(Reader(example), 2, 4) == 0b1100000


def with_winner_flipped(core, w, tail, winning_rows):
    """Hides a winner in both its cell and the winning rows, under the tail that would follow."""
    original = segment(core, 0, tail)
    pure = original.shapes - 1
    lines = original.lines | {(w, pure): original.lines[w, pure] ^ {(2 * w, pure)}}
    return ending_in(replace(original, lines=lines, winning_rows=winning_rows))


def with_ended(core, index, residue, change):
    ended = list(segment(core, index).ended)
    ended[residue - 1] = change(ended[residue - 1])
    assert ended != segment(core, index).ended
    return changed(core, index, ended=ended)


# A cell is given by its core, x, I, y and J.
FLIPPED_CELLS = {
    "a closed P cell": as_n(OF_12_15_21, 8, 1, 13, 0),
    "a closed P cell that starts its line": as_n(OF_12_15_21, 49, 4, 50, 0),
    "a closed P cell at the edge": as_n(OF_6_9, 149, 0, 298, 0),
    "a closed P cell in the last row of a later segment": as_n(OF_12_15_21, 100, 9, 134, 8),
    "a closed N cell at the edge": as_p(OF_12_15_21, 50, 8, 100, 2),
    "an unclosed P cell in an early row": as_n(OF_12_15_21, 8, 9, 10, 7),
    "an unclosed N cell in an early row": as_p(OF_12_15_21, 7, 9, 8, 8),
    "an unclosed P cell at the edge": as_n(OF_6_15, 50, 0, 100, 2),
    "an unclosed N cell at the edge": as_p(OF_12_15_21, 100, 8, 200, 9),
    "an unclosed P cell near the edge": as_n(OF_12_15_21, 100, 5, 194, 9),
    "an unclosed N cell near the edge": as_p(OF_12_15_21, 100, 9, 197, 9),
    "a P cell inside a long run": as_n(OF_6_9, 299, 0, 448, 0),
    "an N cell inside a long run": as_p(OF_6_9, 299, 0, 451, 0),
    "a P cell in the last row of a dead block": as_n(OF_9_12_15, 20, 0, 22, 0),
    "an N cell in the last row of a later death": as_p(OF_12_18_21_27, 59, 0, 61, 0),
    "a cell of row 1": as_p(OF_6_9, 1, 0, 2, 0),
    # Each of these cells is closed, and is won by no other kind of move.
    "a cell won in a child": as_p(OF_12_15_21, 100, 5, 113, 2),
    "a cell won above its smaller side": as_p(OF_12_15_21, 100, 9, 122, 4),
    "a cell won just below its smaller side": as_p(OF_12_15_21, 100, 9, 125, 9),
    "a cell won far below its smaller side": as_p(OF_12_15_21, 100, 9, 125, 8),
    "a cell won above its larger side": as_p(OF_12_15_21, 100, 9, 134, 9),
    "a cell won just below its larger side": as_p(OF_12_15_21, 100, 9, 134, 1),
    "a cell won far below its larger side": as_p(OF_12_15_21, 100, 2, 152, 7),
    "a cell won by a near move that swaps its sides": as_p(OF_12_15_21, 100, 6, 104, 3),
    "a cell won by a far move that swaps its sides": as_p(OF_12_15_21, 100, 7, 200, 6),
    "a cell won by a near move to an unwritten cell": as_p(OF_12_15_21, 50, 8, 88, 5),
    "a cell won by a far move to an unwritten cell": as_p(OF_12_15_21, 50, 1, 52, 5),
    "a cell won by a far swap to an unwritten cell": as_p(OF_12_15_21, 49, 0, 50, 0),
    "a cell won by an unwritten cell of an earlier segment": as_p(OF_12_15_21, 58, 9, 68, 7),
    "a cell won by an unwritten cell two segments on": as_p(OF_6_15, 149, 2, 157, 2),
}

FALSE_SEGMENTS = {
    **{f"flipped: {name}": ("a false cell", contents) for name, contents in FLIPPED_CELLS.items()},
    "no first segment": ("not the next", without(OF_6_9, 0, cone(OF_6_9, 1))),
    "a segment left out": ("not the next", without(OF_6_9, 1, cone(OF_6_9, 2))),
    "a segment twice": ("not the next", having(*cone(OF_6_9, 0), segment(OF_6_9, 0))),
    "a segment after a death": (
        "not the next",
        having(*cone(OF_3, 0), replace(segment(OF_3, 0), index=1, winning_rows=[], lines={})),
    ),
    "a child left out": ("child is missing", without(OF_6_15, 0, cone(OF_12_15_21, 0))),
    "a dead child left out": ("child is missing", without(OF_9_12_15, 0, cone(OF_12_15_21, 0))),
    "a child too short": ("child is too short", without(OF_6_9, 1, cone(OF_6_15, 1))),
    "a child after its parent": ("child is missing", having(*cone(OF_6_9, 0)[::-1])),
    "a segment after a claim": ("too late", having(FIVE, segment(OF_3, 0))),
    "a core with a spare generator": (
        "not minimal",
        having(replace(segment(OF_3, 0), core=(1, 2))),
    ),
    "an infinite core": ("not finite", having(replace(segment(OF_3, 0), core=(3,)))),
    "a shape too many": ("count of shapes", changed(OF_6_9, shapes=3)),
    **{
        f"the gcd {gcd}": ("unknown gcd", changed(OF_3, gcd=gcd))
        for gcd in (0, 1, 4, 6, 256 + 3)  # the last would be 3 if it were cut to a byte
    },
    "an early death": ("false death", ending_in(segment(OF_9_12_15, 0, (Tail.DEAD, 20)))),
    "a death as for gcd 2": ("false death", ending_in(segment(OF_9_12_15, 0, (Tail.DEAD, 10)))),
    "a late death": ("false death", ending_in(segment(OF_9_12_15, 0, (Tail.DEAD, 22)))),
    "a death by the second winner": (
        "false death",
        ending_in(segment(OF_9_12_15, 0, (Tail.DEAD, 23))),
    ),
    "a death without a winner": ("false death", ending_in(segment(OF_6_9, 0, (Tail.DEAD, 51)))),
    "a death at the end of a segment with winners": (
        "false death",
        ending_in(segment(OF_12_18_21_27, 0, (Tail.DEAD, 51))),
    ),
    "a true death in too early a segment": (
        "false death",
        ending_in(segment(OF_12_18_21_27, 0, (Tail.DEAD, 60))),
    ),
    "an early death in a later segment": (
        "false death",
        ending_in(segment(OF_12_18_21_27, 1, (Tail.DEAD, 59))),
    ),
    "a death before its segment": (
        "false death",
        ending_in(segment(OF_12_18_21_27, 1, (Tail.DEAD, 45))),
    ),
    "a death in a huge row": ("false death", changed(OF_3, tail=[Tail.DEAD, LARGEST_NUMBER])),
    "a dead block as open": ("open tail", ending_in(segment(OF_9_12_15, 0, (Tail.OPEN,)))),
    "a later death as open": ("open tail", ending_in(segment(OF_12_18_21_27, 1, (Tail.OPEN,)))),
    "a periodic tail": ("periodic tail", changed(OF_6_9, tail=[Tail.PERIODIC, 7, 6])),
    "a periodic tail without ended sides": (
        "periodic tail",
        changed(OF_6_9, tail=[Tail.PERIODIC, 7, 6], ended=[]),
    ),
    "the second winner left out": ("winning rows", changed(OF_9_12_15, winning_rows=[7])),
    "the first winner left out": (
        "winning rows",
        ending_in(replace(segment(OF_9_12_15, 0, (Tail.DEAD, 23)), winning_rows=[8])),
    ),
    "all winners left out": ("winning rows", changed(OF_12_18_21_27, winning_rows=[])),
    "the second winner hidden in its cell too": (
        "false cell in row 8",
        with_winner_flipped(OF_9_12_15, 8, (Tail.DEAD, 21), [7]),
    ),
    "the first winner hidden in its cell too": (
        "false cell in row 7",
        with_winner_flipped(OF_9_12_15, 7, (Tail.DEAD, 23), [8]),
    ),
    "the only winner hidden in its cell too": (
        "false cell in row 2",
        with_winner_flipped(OF_3, 2, (Tail.OPEN,), []),
    ),
    "a false winner": ("winning rows", changed(OF_9_12_15, winning_rows=[7, 8, 10])),
    "a false winner with its cell": (
        "false cell in row 50",
        with_winner_flipped(OF_6_15, 50, (Tail.OPEN,), [50]),
    ),
    "a multiple of 3 as a winner": ("winning rows", changed(OF_9_12_15, winning_rows=[7, 8, 9])),
    "winners out of order": ("winning rows", changed(OF_12_18_21_27, winning_rows=[28, 22])),
    "a winner twice": ("winning rows", changed(OF_9_12_15, winning_rows=[7, 8, 8])),
    "a winner of an earlier segment": (
        "winning rows",
        changed(OF_12_18_21_27, 1, winning_rows=[22]),
    ),
    **{
        f"{what} in the class of {residue}": (
            "ended sides",
            with_ended(OF_12_15_21, index, residue, change),
        )
        for what, index, change in [
            ("the first ended side missing", 0, lambda sides: sides - {min(sides)}),
            ("the last ended side missing", 1, lambda sides: sides - {max(sides)}),
            ("no ended sides", 0, lambda sides: frozenset()),
            ("a false ended side", 0, lambda sides: sides | {(max(sides)[0] + 3, 0)}),
            ("an ended side below the next row", 0, lambda sides: sides | {(49, 0)}),
        ]
        for residue in (1, 2)
    },
    "the ended sides swapped": (
        "ended sides",
        changed(OF_12_15_21, ended=segment(OF_12_15_21, 0).ended[::-1]),
    ),
    "a huge run of ended sides": (
        "outside its line",
        with_ended(OF_6_9, 0, 1, lambda _: run(0, LAST_CHUNK - 2, [7])),
    ),
    "an open segment without ended sides": ("cut short", changed(OF_6_9, ended=[])),
    "a third line of ended sides": ("to spare", changed(OF_6_9, ended=[b""] * 3)),
    "a dead segment with ended sides": ("to spare", changed(OF_3, ended=[b""] * 2)),
    "the example line in the docs": (
        "outside its line",
        with_line(OF_6_9, 4, 0, bytes.fromhex("00 01 02 05 00")),
    ),
    "a side just beyond 2x": ("outside its line", as_p(OF_6_9, 50, 0, 103, 0)),
    "a true P cell beyond 2x": ("outside its line", as_p(OF_3, 2, 0, 7, 0)),
    "a side just below x": ("outside its line", as_p(OF_6_9, 50, 0, 49, 0)),
    "a side below x at the same height": ("outside its line", as_p(OF_6_9, 47, 1, 46, 1)),
    "a side in a far chunk": ("outside its line", with_more_runs(OF_6_9, 50, 0, run(999, 1, [0]))),
    "a run with a huge count": (
        "outside its line",
        with_line(OF_6_9, 50, 0, run(0, LAST_CHUNK - 2, [7])),
    ),
    "a run of no chunks": ("empty run", with_line(OF_3, 4, 0, run(0, 0, [2]))),
    "a run of no places": ("empty run", with_line(OF_3, 4, 0, run(0, 1, []))),
    "a run that ends in the byte 255": (
        "ends in the byte 255",
        with_line(OF_15_24_27_33_36, 1, 0, run(0, 1, [255])),
    ),
    "a run past the last chunk": (
        "outside its line",
        with_line(OF_3, 4, 0, run(0, LAST_CHUNK + 2, [2])),
    ),
    "a skip that would wrap around": (
        "outside its line",
        with_line(OF_3, 2, 0, run(0, 1, [1]) + run(LARGEST_NUMBER, 1, [1])),
    ),
    "a count that would wrap around": (
        "outside its line",
        with_line(OF_3, 4, 0, run(1, LARGEST_NUMBER, [2])),
    ),
    "a place in the next chunk": ("beyond its chunk", with_line(OF_6_9, 50, 0, run(0, 1, [16]))),
    "a second place in the next chunk": (
        "beyond its chunk",
        with_line(OF_6_9, 50, 0, run(0, 1, [15, 0])),
    ),
    "the byte 255 beyond its chunk": (
        "beyond its chunk",
        with_line(OF_3, 4, 0, run(0, 1, [255, 0])),
    ),
    "a run without its count": ("cut short", with_line(OF_3, 4, 0, encode(0))),
    "a run without its places": ("cut short", with_line(OF_3, 4, 0, encode(0, 1))),
    "places beyond the bytes of the line": ("cut short", with_line(OF_3, 1, 0, encode(0, 1, 1))),
    "a byte after the last run": ("cut short", with_more_runs(OF_6_9, 50, 0, b"\0")),
    "a line too few": (
        "cut short",
        changed(OF_3, lines=dict([*segment(OF_3, 0).lines.items()][:-1])),
    ),
    "a line for a multiple of 3": (
        "to spare",
        changed(OF_3, lines=dict(sorted((segment(OF_3, 0).lines | {(3, 0): b""}).items()))),
    ),
    "a child with gcd 2": ("child is missing", having(*gcd2_blocks(), segment(OF_6_9, 0))),
    "a child with gcd 3": ("child is missing", having(segment(OF_3, 0), *gcd2_blocks()[1:])),
    "a first segment with gcd 2": (
        "not the next",
        having(*gcd2_blocks(left_open=True), segment(OF_3, 0), segment(OF_6_9, 1)),
    ),
}


@pytest.mark.parametrize("name", FALSE_SEGMENTS)
def test_false_segments_are_rejected(name, verdict):
    fault, contents = FALSE_SEGMENTS[name]
    code, message = verdict(contents)
    assert code == REJECTED
    assert fault in message


@pytest.mark.parametrize(
    ("core", "index"), [(OF_6_9, 4), (OF_6_15, 2), (OF_12_15_21, 1), (OF_12_18_21_27, 0)], ids=str
)
def test_random_cells_cannot_be_flipped(core, index, verdict):
    generator = random.Random(str(core))
    lines = segment(core, index).lines
    p_cells = sorted((*line, *side) for line, sides in lines.items() for side in sides)
    for _ in range(10):
        cell = generator.choice(p_cells)
        assert verdict(as_n(core, *cell))[0] == REJECTED, cell
    for _ in range(10):
        x, shape = generator.choice(list(lines))
        side = generator.randrange(2 * x, x, -3), generator.randrange(shapes_in(core))
        contents = with_line(core, x, shape, lines[x, shape] ^ {side})
        assert verdict(contents)[0] == REJECTED, (x, shape, side)


def test_checkers_agree_on_random_changes(verdict):
    generator = random.Random("gcd 3")
    original = having(*cone(OF_12_15_21, 0))
    for _ in range(60):
        contents = bytearray(original)
        offset = generator.randrange(len(MAGIC) + 16, len(contents))
        contents[offset] = (contents[offset] + generator.choice([-2, -1, 1, 2])) % 128
        verdict(bytes(contents))


def test_too_many_lines_get_no_verdict(tmp_path, monkeypatch, capsys):
    path = tmp_path / "large.proof"
    path.write_bytes(compress(having(*cone(OF_6_9, 1))))
    monkeypatch.setattr(reference_checker, "MAX_LINES", 200)
    assert reference_checker.main([str(path)]) == NO_VERDICT
    assert "more than 200 shapes times rows" in capsys.readouterr().err


# Goals

BLOCKS = cone(OF_12_15_21, 0)
SHORT_6_9 = Claim((6, 9), Step.SHORT)
BATCHES = Proof.fixture("12-15-18").all(Batch)
SEVEN_LOSES = next(
    claim for claim in Proof.fixture("12-15-18").all(Claim) if claim.position == (7, 12, 15, 18)
)

# The moves of {12,15,21} that keep the gcd lead to {6,15}, and to three blocks with winning rows.
LONG = (12, 15, 21)
ASSUMED = Claim(LONG, Step.ASSUMED)
GROUND_STEPS = [SHORT_6_9, Claim((6, 15), Step.MOVE, 9)]
BY_21 = Claim((12, 15), Step.MOVE, 21)
LONG_IS_P = Implication([LONG], [*GROUND_STEPS, ASSUMED])
ON_LONG = Implication([LONG], [*GROUND_STEPS, ASSUMED, BY_21])


def on_blocks(*goals):
    return version_3(goals, BLOCKS)


def assuming(*assumptions):
    return on_blocks(replace(ON_LONG, assumptions=list(assumptions)))


def no_move(bound, gcd, position):
    return f"No move up to {bound} that is coprime to {gcd} wins in {position} (verified)"


def implied(assumptions, conclusion):
    condition = f"If no move coprime to 3 wins in {assumptions}, then"
    opening = condition if assumptions else "With no assumption,"
    return f"{opening} {conclusion} (verified as an implication)"


TRUE_GOALS = {
    "a gcd-3 cell": (on_blocks(Claim((7, 9, 12, 15), Step.CELL)), ["{7,9,12,15} is P (verified)"]),
    "a gcd-3 cell whose move changes the core": (
        on_blocks(Claim((4, 15, 18, 21), Step.CELL), Claim((2, 3), Step.CELL)),
        ["{4,15,18,21} is P (verified)", "{2,3} is P (verified)"],
    ),
    "a move to a gcd-3 cell": (
        on_blocks(Claim((9, 12, 15), Step.MOVE, 8)),
        ["{9,12,15} is N by 8 (verified)"],
    ),
    "short by winning rows and an N cell": (
        version_3([Claim((12, 15, 18), Step.SHORT)], [*BLOCKS, *GROUND_STEPS]),
        ["{12,15,18} is P (verified)"],
    ),
    "a bound through a block": (
        version_3([Bound(LONG, 150)], cone(OF_12_15_21, 2)),
        [no_move(150, 3, "{12,15,21}")],
    ),
    "a bound through the multiple of 3 after a block": (
        on_blocks(Bound(LONG, 51)),
        [no_move(51, 3, "{12,15,21}")],
    ),
    "a bound just below a winner": (
        on_blocks(Bound((9, 12, 15), 6), Bound((3,), 1)),
        [no_move(6, 3, "{9,12,15}"), no_move(1, 3, "{3}")],
    ),
    "a bound with no move": (version_3([Bound(LONG, 0)]), [no_move(0, 3, "{12,15,21}")]),
    "a bound by symmetric positions": (version_3([Bound(LONG, 3)]), [no_move(3, 3, "{12,15,21}")]),
    "a bound by Quiet End": (
        version_3([Bound((6, 9), LARGEST_NUMBER), Bound((4, 6), 1000)]),
        [no_move(LARGEST_NUMBER, 3, "{6,9}"), no_move(1000, 2, "{4,6}")],
    ),
    "a bound by the gcd-3 cell of another block": (
        on_blocks(Bound((12, 15, 18), 1000)),
        [no_move(1000, 3, "{12,15,18}")],
    ),
    "a bound on an earlier goal": (
        version_3([SEVEN_LOSES, Bound((12, 15, 18), 1000)], BATCHES),
        [f"{{7,12,15,18}} is N by {SEVEN_LOSES.move} (verified)", no_move(1000, 3, "{12,15,18}")],
    ),
    "a bound through an open block with gcd 2": (
        version_3([Bound((8, 10, 22), 512)], gcd2_blocks(left_open=True)),
        [no_move(512, 2, "{8,10,22}")],
    ),
    "a bound by a period": (
        version_3([Bound((8, 10, 22), LARGEST_NUMBER)], gcd2_blocks()),
        [no_move(LARGEST_NUMBER, 2, "{8,10,22}")],
    ),
    "a bound just below an odd winner": (
        version_3([Bound((6, 8, 10), 6), Bound((2,), 2)], gcd2_blocks()),
        [no_move(6, 2, "{6,8,10}"), no_move(2, 2, "{2}")],
    ),
    "an implication of P": (on_blocks(LONG_IS_P), [implied("{12,15,21}", "{12,15,21} is P")]),
    "an implication of N": (on_blocks(ON_LONG), [implied("{12,15,21}", "{12,15} is N by 21")]),
    "no assumption": (
        on_blocks(Implication([], GROUND_STEPS), Implication([], [SHORT_6_9])),
        [implied("", "{6,15} is N by 9"), implied("", "{6,9} is P")],
    ),
    "an unused and false assumption": (
        assuming((9, 12, 15), LONG),
        [implied("{9,12,15} or {12,15,21}", "{12,15} is N by 21")],
    ),
    "three assumptions": (
        assuming((15, 27, 39, 48), LONG, (15, 27, 63, 66)),
        [implied("{15,27,39,48}, {12,15,21} or {15,27,63,66}", "{12,15} is N by 21")],
    ),
    "an assumption twice": (
        assuming(LONG, LONG),
        [implied("{12,15,21} or {12,15,21}", "{12,15} is N by 21")],
    ),
    "goals of each kind": (
        version_3(
            [GROUND_STEPS[1], Bound(LONG, 50), Implication([LONG], [ASSUMED])],
            [*BLOCKS, SHORT_6_9],
        ),
        [
            "{6,15} is N by 9 (verified)",
            no_move(50, 3, "{12,15,21}"),
            implied("{12,15,21}", "{12,15,21} is P"),
        ],
    ),
}

NOT_LONG = "not a long position with gcd 3"
OUTSIDE = "ASSUMED outside an implication"

FALSE_GOALS = {
    "no goal": ("heading is malformed", on_blocks()),
    "a heading of version 2": (
        "cut short",
        MAGIC + encode(3) + record(Record.HEADING, 1, *FIVE.numbers(), 0) + record(Record.END),
    ),
    "an N cell with gcd 3": ("CELL does not", on_blocks(Claim((9, 10, 12, 15), Step.CELL))),
    "a cell of a dead row": ("CELL does not", on_blocks(Claim((3, 1000), Step.CELL))),
    "a cell beyond an open block": ("CELL does not", on_blocks(Claim((6, 9, 52), Step.CELL))),
    "a P-position with two coprime generators": (
        "CELL does not",
        on_blocks(Claim((6, 9, 13, 14), Step.CELL)),
    ),
    "a winner beside another coprime generator": (
        "CELL does not",
        on_blocks(Claim((7, 9, 10, 12, 15), Step.CELL)),
    ),
    "an infinite position as a cell": ("CELL does not", on_blocks(Claim((2,), Step.CELL))),
    "a move to an N cell": ("MOVE does not", on_blocks(Claim((9, 12, 15), Step.MOVE, 10))),
    "an open block as known N": ("ASSUMED does not", on_blocks(Implication([LONG], [ASSUMED]))),
    "a gcd-2 block for known N with gcd 3": (
        "not show {6,9}",
        version_3([SHORT_6_9], gcd2_blocks()),
    ),
    "a gcd-3 block for known N with gcd 2": (
        "not show {4,6}",
        on_blocks(Claim((4, 6), Step.SHORT)),
    ),
    "a gcd-2 block for a gcd-3 cell": (
        "CELL does not",
        version_3([Claim((7, 9, 12, 15), Step.CELL)], gcd2_blocks()),
    ),
    "a gcd-2 block for a bound with gcd 3": (
        "not shown to lose",
        version_3([Bound((12, 15, 33), 50)], gcd2_blocks()),
    ),
    "a gcd-3 block for a bound with gcd 2": (
        "not shown to lose",
        on_blocks(Bound((8, 10, 14), 50)),
    ),
    "a bound beyond its block": ("move 52 is not shown", on_blocks(Bound(LONG, 52))),
    "a bound beyond a later segment": (
        "move 101 is not shown",
        version_3([Bound(LONG, 101)], cone(OF_12_15_21, 1)),
    ),
    "a huge bound": ("move 52 is not shown", on_blocks(Bound(LONG, LARGEST_NUMBER))),
    "a bound without a block": ("not shown to lose", version_3([Bound(LONG, 50)])),
    "a bound at a winner": ("move 7 is not shown", on_blocks(Bound((9, 12, 15), 7))),
    "a bound past a death": ("move 7 is not shown", on_blocks(Bound((9, 12, 15), 1000))),
    "a bound past a winner of an earlier segment": (
        "move 22 is not shown",
        version_3([Bound((12, 18, 21, 27), 55)], cone(OF_12_18_21_27, 1)),
    ),
    "a bound beyond an open block with gcd 2": (
        "move 513 is not shown",
        version_3([Bound((8, 10, 22), 513)], gcd2_blocks(left_open=True)),
    ),
    "a bound at an odd winner": (
        "move 7 is not shown",
        version_3([Bound((6, 8, 10), 7)], gcd2_blocks()),
    ),
    "a bound past a death with gcd 2": (
        "move 7 is not shown",
        version_3([Bound((6, 8, 10), 1000)], gcd2_blocks()),
    ),
    "a bound on {2} by Quiet End": ("move 3 is not shown", version_3([Bound((2,), 3)])),
    "a bound on {3} by Quiet End": ("move 2 is not shown", version_3([Bound((3,), 2)])),
    "a bound without the largest gap of a symmetric core": (
        "move 7 is not shown",
        version_3([Bound((12, 15, 18), 1000)]),
    ),
    **{
        f"a bound on {reference_checker.named(t)}": ("not 2 or 3", on_blocks(Bound(t, 1)))
        for t in [(), (2, 3), (4,), (5,), (12, 18), (18, 27)]
    },
    "a bound on a name that is not minimal": ("not minimal", on_blocks(Bound((6, 9, 12), 1))),
    "a false bound after true goals": (
        "move 52 is not shown",
        on_blocks(FIVE, Bound(LONG, 50), Bound(LONG, 52), ON_LONG),
    ),
    "an assumption that is not listed": ("ASSUMED does not", assuming()),
    "another assumption listed": ("ASSUMED does not", assuming((9, 12, 15))),
    "an assumption of another implication": (
        "ASSUMED does not",
        on_blocks(LONG_IS_P, replace(LONG_IS_P, assumptions=[])),
    ),
    "an assumption as P without its step": (
        "MOVE does not",
        on_blocks(Implication([LONG], [*GROUND_STEPS, BY_21])),
    ),
    "an assumption with a move to P": (
        "ASSUMED does not",
        on_blocks(Implication([(9, 12, 15)], [SHORT_6_9, Claim((9, 12, 15), Step.ASSUMED)])),
    ),
    "an assumption as short": (
        "SHORT does not",
        on_blocks(Implication([LONG], [*GROUND_STEPS, Claim(LONG, Step.SHORT)])),
    ),
    **{
        f"the assumption {reference_checker.named(t)}": (NOT_LONG, assuming(LONG, t))
        for t in [(), (4, 5, 11), (8, 10, 22), (18, 24, 30), (27, 36, 45), (3,), (12, 15, 18)]
    },
    "a short assumption that is used": (
        NOT_LONG,
        on_blocks(Implication([(6, 9)], [Claim((6, 9), Step.ASSUMED)])),
    ),
    "an assumption that is not minimal": ("not minimal", assuming(LONG, (12, 15, 21, 24))),
    "an implication without steps": ("without steps", on_blocks(Implication([LONG], []))),
    "steps out of order": (
        "not show {12,15}",
        on_blocks(Implication([LONG], [*GROUND_STEPS, BY_21, ASSUMED])),
    ),
    "a false step before the conclusion": (
        "not show {9}",
        on_blocks(Implication([], [Claim((9,), Step.SHORT), SHORT_6_9])),
    ),
    **{
        f"the step {claim.step.name} in an implication": (
            "in an implication",
            on_blocks(Implication([], [claim])),
        )
        for claim in [
            FIVE,
            Claim((5, 7), Step.SYMMETRIC),
            Claim((8, 12), Step.PAIRING),
            Claim((2, 3), Step.CELL),
        ]
    },
    "a step used by a goal": ("not show {12,15}", on_blocks(LONG_IS_P, BY_21)),
    "a step without assumptions used by a goal": (
        "not show {6,15}",
        on_blocks(Implication([], [SHORT_6_9]), GROUND_STEPS[1]),
    ),
    "a step used by a bound": (
        "move 7 is not shown",
        version_3([Implication([], [SEVEN_LOSES]), Bound((12, 15, 18), 7)], BATCHES),
    ),
    "a conclusion used by the next implication": (
        "not show {12,15}",
        on_blocks(LONG_IS_P, Implication([], [BY_21])),
    ),
    "a conclusion used under the same assumption": (
        "not show {12,15}",
        on_blocks(LONG_IS_P, Implication([LONG], [BY_21])),
    ),
    "a step used by the next implication": (
        "ASSUMED does not",
        on_blocks(ON_LONG, Implication([LONG], [ASSUMED])),
    ),
    "the code 9 in a goal": (OUTSIDE, on_blocks(*GROUND_STEPS, ASSUMED, LONG_IS_P)),
    "the code 9 in a record": (OUTSIDE, version_3([LONG_IS_P], [*BLOCKS, *GROUND_STEPS, ASSUMED])),
    "the code 9 in a branch": (
        OUTSIDE,
        version_3([LONG_IS_P], [*BLOCKS, Cases((12, 15), [Branch([], ON_LONG.steps)])]),
    ),
}


@pytest.mark.parametrize("name", TRUE_GOALS)
def test_true_goals_are_stated_in_order(name, verdict):
    contents, lines = TRUE_GOALS[name]
    assert verdict(contents) == (HOLDS, "".join(f"{line}\n" for line in lines))


@pytest.mark.parametrize("name", FALSE_GOALS)
def test_false_goals_are_rejected(name, verdict):
    fault, contents = FALSE_GOALS[name]
    code, message = verdict(contents)
    assert code == REJECTED
    assert fault in message
    assert "(verified" not in message


def test_the_example_proof_in_the_docs_holds(verdict):
    example = MAGIC + bytes.fromhex("03  01 08 01 01 0c 00 08 00 00 00  04 04 02 08 0c 03  00 00")
    assert verdict(example) == (HOLDS, "{12} is N by 8 (verified)\n")


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.proof")), ids=lambda path: path.stem)
def test_fixtures_hold_in_version_3(path, verdict):
    assert verdict(replace(Proof.fixture(path.stem), version=3))[0] == HOLDS


def test_version_3_is_read_as_it_was_written():
    goals = [FIVE, Bound(LONG, 50), ON_LONG]
    records = [*gcd2_blocks(), *cone(OF_15_24_27_33_36, 0), *cone(OF_6_9, 4), SHORT_6_9]
    assert Proof.read(version_3(goals, records)) == Proof(FIVE, records, 3, goals[1:])


def test_truncated_contents_are_rejected(verdict):
    contents = version_3([Bound((3,), 1), Implication([LONG], [SHORT_6_9])], cone(OF_3, 0))
    assert verdict(contents)[0] == HOLDS
    for length in range(len(MAGIC), len(contents)):
        assert verdict(contents[:length])[0] == REJECTED, length
