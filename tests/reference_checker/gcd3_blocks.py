"""Makes true gcd-3 segments by playing out the position of each cell.

It uses only the rules of the game, and none of the lemmas that the checkers rest on. A finite
position is an integer whose set bits are its gaps.
"""

from functools import cache
from itertools import combinations

from proof_file import Gcd3Segment
from reference_checker import Tail, first_gcd3_row, gaps, plus


def after(position, *moves):
    for move in moves:
        # The complement has the members. Each round doubles how many multiples have been added.
        while position >> move:
            position &= ~(~position << move)
            move *= 2
    return position


outcomes = {}
recent_winners = []


def is_p(position):
    if position not in outcomes:
        # Neighbouring cells are often won by the same move, so recent winners are tried first.
        moves = (*recent_winners, *range(2, position.bit_length()))
        wins = (n for n in moves if position >> n & 1 and is_p(after(position, n)))
        winner = next(wins, None)
        if winner and winner not in recent_winners:
            recent_winners[:] = [winner, *recent_winners[:15]]
        outcomes[position] = winner is None
    return outcomes[position]


@cache
def shapes(core):
    """The shapes in order, each as 0 and the gaps of the core that it holds."""
    holes = gaps(core)
    subsets = ({0, *each} for size in range(len(holes) + 1) for each in combinations(holes, size))
    ideals = [s for s in subsets if all(i + h in s for i in s for h in core if i + h in holes)]
    return sorted(ideals, key=lambda shape: [gap not in shape for gap in holes])


@cache
def with_side(core, x, shape):
    """The position that three times the core generates with the side (x, shape)."""
    position = sum(1 << gap for gap in gaps(plus((x,), *(3 * h for h in core))))
    return after(position, *(x + 3 * i for i in shapes(core)[shape]))


def p_sides(core, x, shape, first, last):
    """The sides (y, J) with y from `first` to `last` whose cell with (x, shape) is P."""
    if x == 1:
        return frozenset()
    position = with_side(core, x, shape)
    return frozenset(
        (y, number)
        for y in range(first, last + 1)
        if (x + y) % 3 == 0
        for number, other in enumerate(shapes(core))
        if is_p(after(position, *[y + 3 * j for j in other]))
    )


@cache
def segment(core, index, tail=None):
    """The true segment. If a tail is given, it has the true cells for that tail instead."""
    n, f = len(shapes(core)), max(gaps(core), default=0)
    first, e = first_gcd3_row(index), first_gcd3_row(index + 1)
    lines, winners = {}, [w for k in range(index) for w in segment(core, k).winning_rows]
    end = e if tail is None or tail[0] != Tail.DEAD else tail[1]
    for x in range(first, end):
        if tail is None and winners and x > 2 * winners[0] + 3 * f:
            break
        if x % 3:
            lines |= {(x, shape): p_sides(core, x, shape, x + 1, 2 * x) for shape in range(n)}
            winners += [x] if (2 * x, n - 1) in lines[x, n - 1] else []
    if tail is None:
        is_dead = winners and 2 * winners[0] + 3 * f < e
        tail = (Tail.DEAD, 2 * winners[0] + 3 * f + 1) if is_dead else (Tail.OPEN,)
    ended = [
        frozenset().union(
            *(p_sides(core, x, n - 1, e, 2 * x + 3 * f) for x in range(3 - residue, e - 3 * f, 3))
        )
        for residue in (1, 2)
        if tail[0] != Tail.DEAD
    ]
    return Gcd3Segment(core, index, n, [w for w in winners if w >= first], [*tail], lines, ended)


@cache
def cores_of_cone(core):
    """Each core comes after its children."""
    cores = {core}.union(*(cores_of_cone(plus(core, gap)) for gap in gaps(core)))
    return sorted(cores, key=lambda each: (len(gaps(each)), each))


def cone(core, last_index):
    """The segments of the block of `core` through an index, after all that they rest on."""
    segments = []
    for each in cores_of_cone(core):
        for index in range(last_index + 1):
            segments.append(segment(each, index))
            if segments[-1].tail[0] == Tail.DEAD:
                break
    return segments
