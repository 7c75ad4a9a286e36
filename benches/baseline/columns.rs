//! The gcd-3 tablebase, a column at a time, keeping only the columns that are still needed.
//!
//! A cell is 3H ∪ (3A + 1) ∪ (3B + 2), with A = a + I and B = b + J for shapes I and J. A *column* is all
//! the cells of one A, and a *row* those of one b. A set of naturals is held as the bits of what it
//! lacks, so the position over 3 must have its Frobenius number below 64.

use std::collections::{BTreeMap, HashSet, VecDeque};

/// Columns are stored, and read ahead, so many rows at a time.
const ROWS: usize = 8;

/// A number that no column reaches.
const NEVER: usize = usize::MAX / 8;

fn shifted(set: u64, by: usize) -> u64 {
    if by >= 64 { !0 } else { (set << by) | ((1 << by) - 1) }
}

fn has(set: u64, n: i64) -> bool {
    n >= 64 || (n >= 0 && set >> n & 1 == 0)
}

fn sum(x: u64, y: u64) -> u64 {
    (0..64).filter(|&n| has(x, n)).fold(!0, |all, n| all & shifted(y, n as usize))
}

fn adjoin(semigroup: u64, n: usize) -> u64 {
    (0..64).step_by(n).fold(semigroup, |all, multiple| all & shifted(semigroup, multiple))
}

fn gaps(set: u64) -> impl Iterator<Item = usize> {
    (1..64).filter(move |n| set >> n & 1 == 1)
}

/// All the sets that `add`ing gaps leads to from the root.
fn all_above(root: u64, add: impl Fn(u64, usize) -> u64) -> Vec<u64> {
    let (mut all, mut seen, mut done) = (vec![root], HashSet::new(), 0);
    while let Some(&set) = all.get(done) {
        all.extend(gaps(set).map(|gap| add(set, gap)).filter(|&next| seen.insert(next)));
        done += 1;
    }
    all
}

#[inline(always)]
fn or(into: &mut [u64], from: &[u64]) {
    into.iter_mut().zip(from).for_each(|(into, from)| *into |= from);
}

/// The P cells of a column, as bits by shape, in the chunks of rows that have any.
#[derive(Default, Clone)]
struct Column {
    chunks: Vec<usize>,
    words: Vec<u64>,
}

/// A child's column in its parent's shapes, and how many of the child's chunks it has so far.
type MappedColumn = (Column, usize);

impl Column {
    fn row(&self, b: usize, width: usize) -> Option<&[u64]> {
        let place = self.chunks.binary_search(&(b / ROWS)).ok()?;
        Some(&self.words[(place * ROWS + b % ROWS) * width..][..width])
    }
}

struct Child {
    gap: usize,
    block: usize,
    /// For each of the parent's shapes, the child's; and for each of the child's, the bits of the parent's.
    images: Vec<usize>,
    preimages: Vec<u64>,
}

/// A move adds `number` to a shape, and leads to the shape `target`. A negative one lowers the least member.
#[derive(Clone, Copy)]
struct Move {
    number: i64,
    target: usize,
}

/// The shapes that lead to some shape by one move, as a place in [`Block::masks`].
#[derive(Clone, Copy)]
struct Strike {
    /// How many rows above they lie, or for a move within a row its number.
    distance: usize,
    mask: usize,
}

#[derive(Default)]
struct Block {
    core: u64,
    multiplicity: i64,
    /// No near move lowers a least member by more than this.
    reach: usize,
    /// The words in a set of shapes.
    width: usize,
    shapes: Vec<u64>,
    /// I + I, for each shape I.
    doubled: Vec<u64>,
    children: Vec<Child>,
    moves: Vec<Vec<Move>>,
    /// For each shape, what leads to it: by rows above it, and within its row by the move.
    strikes: Vec<Vec<Strike>>,
    strikes_by_move: Vec<Vec<Strike>>,
    masks: Vec<u64>,
    /// For each n, the shapes J that hold it, and those for which J + J does.
    holding: Vec<u64>,
    holding_doubled: Vec<u64>,
    /// The columns of the last values of a, the latest first.
    window: VecDeque<Vec<Column>>,
    /// The B that no far move has ended, by row; and the chunks of rows that have any.
    live: Vec<u64>,
    live_chunks: Vec<usize>,
    winners: Vec<usize>,
    least_winning_a: usize,
    least_winning_b: usize,
}

/// The cells of the column at hand that can move to a P cell, and those that are P by a sum that they lack.
struct Marks {
    struck: Vec<u64>,
    forced: Vec<u64>,
}

impl Block {
    fn new(core: u64, earlier: &[Block]) -> Block {
        let multiplicity = (1..).find(|&n| has(core, n)).expect("it has a positive member");
        let reach = gaps(core).last().unwrap_or(0).max(multiplicity as usize);
        let mut shapes = all_above(core, |set, gap| set & shifted(core, gap));
        shapes.sort_by_key(|set| set.reverse_bits());
        let (count, width) = (shapes.len(), shapes.len().div_ceil(64).next_power_of_two());
        let rank = |shapes: &[u64], set: u64| {
            shapes.partition_point(|it| it.reverse_bits() < set.reverse_bits())
        };
        let moves_of = |&set: &u64| {
            let down = (1..=reach).map(|by| (-(by as i64), core & shifted(set, by)));
            let moves = down.chain(gaps(set).map(|gap| (gap as i64, set & shifted(core, gap))));
            moves.map(|(number, set)| Move { number, target: rank(&shapes, set) }).collect()
        };
        let moves: Vec<Vec<Move>> = shapes.iter().map(moves_of).collect();
        let (mut masks, mut places) = (vec![], BTreeMap::new());
        let (mut strikes, mut strikes_by_move) = (vec![vec![]; count], vec![vec![]; count]);
        for (shape, moves) in moves.iter().enumerate() {
            for (target, number) in
                moves.iter().flat_map(|it| [it.number.min(0), it.number].map(|n| (it.target, n)))
            {
                let mask = *places.entry((target, number)).or_insert_with(|| {
                    let strike =
                        Strike { distance: number.unsigned_abs() as usize, mask: masks.len() };
                    let lists = if number > 0 { &mut strikes_by_move } else { &mut strikes };
                    lists[target].push(strike);
                    masks.resize(masks.len() + width, 0u64);
                    strike.mask
                });
                masks[mask + shape / 64] |= 1 << (shape % 64);
            }
        }
        let doubled = Vec::from_iter(shapes.iter().map(|&set| sum(set, set)));
        let holders = |sets: &[u64]| {
            let mut table = vec![0; 65 * width];
            for (shape, n) in (0..count).flat_map(|shape| (0..65).map(move |n| (shape, n))) {
                table[n * width + shape / 64] |=
                    u64::from(has(sets[shape], n as i64)) << (shape % 64);
            }
            table
        };
        let child = |gap: usize| {
            let block = earlier
                .iter()
                .position(|it| it.core == adjoin(core, gap))
                .expect("it is in the cone");
            let Block { shapes: theirs, core, .. } = &earlier[block];
            let images = Vec::from_iter(shapes.iter().map(|&set| rank(theirs, sum(set, *core))));
            let mut preimages = vec![0; theirs.len() * width];
            for (shape, image) in images.iter().enumerate() {
                preimages[image * width + shape / 64] |= 1 << (shape % 64);
            }
            Child { gap, block, images, preimages }
        };
        Block {
            children: gaps(core).map(child).collect(),
            holding: holders(&shapes),
            holding_doubled: holders(&doubled),
            least_winning_a: NEVER,
            least_winning_b: NEVER,
            core,
            multiplicity,
            reach,
            width,
            shapes,
            doubled,
            moves,
            strikes,
            strikes_by_move,
            masks,
            ..Block::default()
        }
    }

    /// Whether a winner has made every later column N.
    fn is_dead_at(&self, a: usize) -> bool {
        a >= 4 * self.least_winning_a.min(self.least_winning_b) + 8 * self.reach + 12
    }

    /// Adds the rows up to `last_row`. Forgets those that a far move has ended, and those beyond the wedge.
    fn update_rows(&mut self, a: usize, last_row: usize) {
        let (width, reach) = (self.width, self.reach);
        for chunk in self.live.len() / width / ROWS..=last_row / ROWS {
            self.live_chunks.push(chunk);
            (0..ROWS).for_each(|_| self.live.extend(&self.holding[64 * width..]));
        }
        let mut spent = vec![];
        if self.window.len() > reach {
            let pure = self.window.pop_back().and_then(|mut all| all.pop()).expect("it is there");
            for (&chunk, words) in pure.chunks.iter().zip(pure.words.chunks(ROWS * width)) {
                let live = &mut self.live[chunk * ROWS * width..][..ROWS * width];
                let is_legal = |word: &usize| a - reach - 1 < 2 * (chunk * ROWS + word / width) + 1;
                (0..ROWS * width).filter(is_legal).for_each(|word| live[word] &= !words[word]);
                spent.extend(live.iter().all(|&word| word == 0).then_some(chunk));
            }
        }
        self.live_chunks
            .retain(|chunk| a <= 2 * (chunk + 1) * ROWS + 2 * reach && !spent.contains(chunk));
    }

    /// The column of `theirs`, a block, as the cells of this one that can move to its P cells, below a chunk.
    fn map_child<const W: usize>(
        &self,
        child: &Child,
        theirs: &Block,
        shape: usize,
        into: &mut MappedColumn,
        end: usize,
    ) {
        let (column, (ours, done)) = (&theirs.window[0][shape], into);
        while let Some(&chunk) = column.chunks.get(*done).filter(|&&chunk| chunk < end) {
            if self.live_chunks.binary_search(&chunk).is_ok() {
                ours.chunks.push(chunk);
                for row in column.words[*done * ROWS * theirs.width..][..ROWS * theirs.width]
                    .chunks(theirs.width)
                {
                    let mut all = [0; W];
                    for (place, &(mut word)) in row.iter().enumerate() {
                        while word != 0 {
                            or(
                                &mut all,
                                &child.preimages
                                    [(place * 64 + word.trailing_zeros() as usize) * W..][..W],
                            );
                            word &= word - 1;
                        }
                    }
                    ours.words.extend(all);
                }
            }
            *done += 1;
        }
    }

    /// The column that a move on A leads to. `columns` are the earlier ones with the same a.
    fn target<'a>(
        &'a self,
        Move { number, target }: Move,
        columns: &'a [Column],
    ) -> Option<&'a Column> {
        if number > 0 {
            columns.get(target)
        } else {
            Some(&self.window.get(-number as usize - 1)?[target])
        }
    }

    /// The closed cells of a row near the wedge's edge. Of the others, those that a sum in another column
    /// shows P go into `forced`.
    fn closed_cells<const W: usize>(
        &self,
        (a, shape, b): (usize, usize, usize),
        columns: &[Column],
        mapped: &[Vec<MappedColumn>],
        forced: &mut [u64],
    ) -> [u64; W] {
        let holders = |table: &[u64], n: i64| -> [u64; W] {
            std::array::from_fn(|word| if n < 0 { 0 } else { table[n.min(64) as usize * W + word] })
        };
        let (set, x, y, m, mut closed) =
            (self.shapes[shape], a as i64, b as i64, self.multiplicity, [!0; W]);
        let mut exclude = |open: [u64; W], values: Option<&[u64]>| {
            for word in 0..W {
                closed[word] &= !open[word];
                forced[word] |= values.map_or(0, |values| values[word] & open[word]);
            }
        };
        for &it in
            self.moves[shape].iter().filter(|it| has(set, it.number + m) && x + it.number > 2 * y)
        {
            let values = self.target(it, columns).and_then(|column| column.row(b, W));
            exclude(holders(&self.holding_doubled, x + it.number - 1 - 2 * y), values);
        }
        for (child, mapped) in self.children.iter().zip(mapped) {
            let (rest, mut open) = (child.gap as i64 - 1 - x - y, [0; W]);
            if rest >= 0 && has(self.core, child.gap as i64 + m) {
                let least = (0..=rest).filter(|&n| has(set, n) && !has(set, n - m));
                least.for_each(|n| or(&mut open, &holders(&self.holding, rest - n)));
                exclude(open, mapped.get(child.images[shape]).and_then(|it| it.0.row(b, W)));
            }
        }
        let (doubled, last) =
            (self.doubled[shape], if 2 * a <= b + self.reach { self.reach as i64 + m } else { -1 });
        for n in (0..=last).filter(|&n| has(doubled, n) && !has(doubled, n - m)) {
            exclude(holders(&self.holding, 2 * x + n - y).map(|word| !word), None);
        }
        closed
    }

    /// Marks the later cells of a column that can move to its P cell in row `b` with the shape `found`.
    #[inline(always)]
    fn strike<const W: usize>(
        &self,
        (a, shape, b): (usize, usize, usize),
        found: usize,
        marks: &mut Marks,
    ) {
        for strike in &self.strikes[found] {
            or(
                &mut marks.struck[(b + strike.distance) * W..][..W],
                &self.masks[strike.mask..][..W],
            );
        }
        if 2 * a <= b + self.reach {
            let is_sum = |n: usize| has(self.doubled[shape], (b + n) as i64 - 2 * a as i64);
            let down = self.strikes[found]
                .iter()
                .filter(|it| it.distance > 0 && is_sum(0))
                .map(|it| (it.distance, it.mask));
            let level = self.strikes_by_move[found]
                .iter()
                .filter(|it| is_sum(it.distance))
                .map(|it| (0, it.mask));
            for (rows, mask) in down.chain(level) {
                or(&mut marks.forced[(b + rows) * W..][..W], &self.masks[mask..][..W]);
            }
        }
    }

    /// Builds the column of `a` and the next shape after those of `columns`, up to the row `last`.
    fn column<const W: usize>(
        &self,
        (a, mut last): (usize, usize),
        columns: &[Column],
        (earlier, mapped): (&[Block], &mut [Vec<MappedColumn>]),
        marks: &mut Marks,
    ) -> Column {
        let (shape, reach, mut column) = (columns.len(), self.reach, Column::default());
        let mut cursors = vec![0; self.moves[shape].len() + self.children.len()];
        // Most columns end early, so the options are read in growing batches of chunks.
        let (mut batch_end, mut batch) = (0, 12);
        for (place, &chunk) in self.live_chunks.iter().enumerate() {
            if chunk * ROWS > last {
                break;
            } else if place == batch_end {
                (batch_end, batch) = (self.live_chunks.len().min(place + batch), batch + batch / 4);
                let wanted = &self.live_chunks[place..batch_end];
                let end = wanted[wanted.len() - 1] + 1;
                for (child, mapped) in
                    self.children.iter().zip(&mut *mapped).filter(|it| !it.1.is_empty())
                {
                    let image = child.images[shape];
                    self.map_child::<W>(
                        child,
                        &earlier[child.block],
                        image,
                        &mut mapped[image],
                        end,
                    );
                }
                let of_children = self
                    .children
                    .iter()
                    .zip(&*mapped)
                    .map(|(child, it)| Some(&it.get(child.images[shape])?.0));
                let options =
                    self.moves[shape].iter().map(|&it| self.target(it, columns)).chain(of_children);
                for (option, cursor) in
                    options.zip(&mut cursors).filter_map(|(it, cursor)| Some((it?, cursor)))
                {
                    while let Some(&chunk) =
                        option.chunks.get(*cursor).filter(|&&chunk| chunk < end)
                    {
                        if wanted.contains(&chunk) {
                            let words = &option.words[*cursor * ROWS * W..][..ROWS * W];
                            or(&mut marks.struck[chunk * ROWS * W..][..ROWS * W], words);
                        }
                        *cursor += 1;
                    }
                }
            }
            let mut found = [[0; W]; ROWS];
            for b in (chunk * ROWS..(chunk + 1) * ROWS).filter(|b| a <= 2 * b + 2 * reach + 2) {
                let mut live: [u64; W] = std::array::from_fn(|word| self.live[b * W + word]);
                if b > last || live == [0; W] {
                    continue;
                }
                let is_near_edge = 2 * a <= b + reach || 2 * b < a + reach || a + b < reach;
                let closed = match is_near_edge {
                    true => self.closed_cells(
                        (a, shape, b),
                        columns,
                        mapped,
                        &mut marks.forced[b * W..],
                    ),
                    false => [!0; W],
                };
                for word in 0..W {
                    loop {
                        let forced = if is_near_edge {
                            !closed[word] & marks.forced[b * W + word]
                        } else {
                            0
                        };
                        let open =
                            live[word] & (closed[word] & !marks.struck[b * W + word] | forced);
                        if open == 0 {
                            break;
                        }
                        let larger = word * 64 + open.trailing_zeros() as usize;
                        live[word] &= !(open ^ (open - 1));
                        found[b % ROWS][word] |= 1 << (larger % 64);
                        self.strike::<W>((a, shape, b), larger, marks);
                        if larger == self.shapes.len() - 1 && b < 2 * a {
                            last = last.min(b + reach);
                        }
                    }
                }
            }
            if found != [[0; W]; ROWS] {
                column.chunks.push(chunk);
                column.words.extend(found.as_flattened());
            }
        }
        let mut cleared = 0;
        for chunk in &self.live_chunks[..batch_end] {
            let words = (chunk * ROWS * W).max(cleared)..((chunk + 1) * ROWS + reach) * W;
            cleared = words.end;
            marks.struck[words.clone()].fill(0);
            if 2 * a <= words.end / W + reach || 2 * words.start / W <= a + reach || a <= reach {
                marks.forced[words].fill(0);
            }
        }
        column
    }

    /// Builds the columns of every A whose least member is `a`.
    fn advance<const W: usize>(&mut self, a: usize, earlier: &[Block], marks: &mut Marks) {
        let (pure, reach) = (self.shapes.len() - 1, self.reach);
        let winning_a = if a > self.least_winning_a + reach { self.least_winning_a } else { a };
        let winning_b =
            if a > 2 * self.least_winning_b + 2 * reach + 2 { self.least_winning_b } else { NEVER };
        let last_row = (2 * winning_a + 2 * reach + 1).min(winning_b + reach);
        self.update_rows(a, last_row);
        let alive_shapes = |it: &Block| if it.window.is_empty() { 0 } else { it.shapes.len() };
        let mapped = self
            .children
            .iter()
            .map(|it| vec![Default::default(); alive_shapes(&earlier[it.block])]);
        let (mut mapped, mut columns) = (Vec::from_iter(mapped), vec![]);
        while columns.len() <= pure {
            columns.push(self.column::<W>((a, last_row), &columns, (earlier, &mut mapped), marks));
        }
        let is_p = |b: usize| {
            columns[pure].row(b, W).is_some_and(|row| row[pure / 64] >> (pure % 64) & 1 == 1)
        };
        if is_p(2 * a) {
            self.winners.push(3 * a + 1);
            self.least_winning_a = self.least_winning_a.min(a);
        }
        if a % 2 == 1 && is_p(a / 2) {
            self.winners.push(3 * (a / 2) + 2);
            self.least_winning_b = self.least_winning_b.min(a / 2);
        }
        self.window.push_front(columns);
    }
}

/// Prints each position of the cone, with its winning moves coprime to 3 up to `last_move`.
pub fn run(last_move: usize, position: &[usize]) {
    let mut cone = all_above(position.iter().fold(!1, |core, n| adjoin(core, n / 3)), adjoin);
    cone.sort_by_key(|&core| (core.count_ones(), core));
    let mut blocks: Vec<Block> = vec![];
    for core in cone {
        blocks.push(Block::new(core, &blocks));
    }
    let last_column = last_move * 2 / 3 + 1;
    let words = vec![0; (2 * last_column + 600) * 16];
    let mut marks = Marks { struck: words.clone(), forced: words };
    for (a, place) in (1..=last_column)
        .flat_map(|a| (0..blocks.len()).map(move |place| (a, place)))
        .collect::<Vec<_>>()
    {
        let (earlier, later) = blocks.split_at_mut(place);
        let advance = match later[0].width {
            1 => Block::advance::<1>,
            2 => Block::advance::<2>,
            4 => Block::advance::<4>,
            8 => Block::advance::<8>,
            16 => Block::advance::<16>,
            _ => panic!("a block has more than 1,024 shapes"),
        };
        if later[0].is_dead_at(a) {
            later[0].window.clear()
        } else {
            advance(&mut later[0], a, earlier, &mut marks)
        }
    }
    println!("position\tcoprime_winners");
    for Block { core, mut winners, .. } in blocks {
        let is_generator =
            |&n: &i64| has(core, n) && !(1..n).any(|part| has(core, part) && has(core, n - part));
        let name = Vec::from_iter((1..130).filter(is_generator).map(|n| (3 * n).to_string()));
        winners.sort_unstable();
        let winners =
            Vec::from_iter(winners.iter().filter(|&&n| n <= last_move).map(usize::to_string));
        println!("{}\t{}", name.join(","), winners.join(","));
    }
}
