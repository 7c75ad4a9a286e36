use super::*;
use crate::engines::cpu::FORCE_PORTABLE;
use crate::engines::finite::{FiniteEngine, Verdict};
use crate::engines::testing::Blocks;
use crate::engines::{SegmentId, cone};
use crate::format::lines::{CHUNK_HEIGHTS, LineWriter};
use crate::testing::{Naive, position, random_finite};
use std::collections::BTreeSet;

/// The P cells of each line of a segment, as heights and shapes. The ended sides are lines too.
pub struct Unpacked(pub Vec<(u32, BTreeSet<(u32, u32)>)>);

impl Unpacked {
    pub fn of(Segment { head, packed_rows }: &Segment) -> Self {
        let bytes = lines::unpack(packed_rows).unwrap();
        let rows = head.rows().filter(|x| x % 3 != 0);
        let rows = rows.flat_map(|x| std::iter::repeat_n(x, head.shapes as usize));
        let ended =
            std::iter::repeat_n(head.rows().end, if head.tail == Tail::Open { 2 } else { 0 });
        let mut lines = Lines(&bytes);
        let line = |x: u32| {
            let (mut runs, mut cells) = (lines.next_line(x).unwrap(), BTreeSet::new());
            while let Some(run) = runs.next_run().unwrap() {
                let heights = run.chunks.clone().map(|chunk| chunk * CHUNK_HEIGHTS);
                let insert = |offset: usize, shape: usize| {
                    cells.extend(heights.clone().map(|base| (base + offset as u32, shape as u32)));
                };
                run.for_each_cell(head.shapes, insert).unwrap();
            }
            (x, cells)
        };
        Unpacked(rows.chain(ended).map(line).collect())
    }

    pub fn pack(&self, shapes: u32) -> Vec<u8> {
        let mut writer = LineWriter::default();
        for (x, cells) in &self.0 {
            writer.begin_line(*x);
            let cells = Vec::from_iter(cells);
            for chunk in cells.chunk_by(|a, b| a.0 / CHUNK_HEIGHTS == b.0 / CHUNK_HEIGHTS) {
                let places = chunk.iter().map(|it| (it.0 % CHUNK_HEIGHTS * shapes + it.1) as u16);
                writer.push_chunk(chunk[0].0 / CHUNK_HEIGHTS, &Vec::from_iter(places));
            }
            writer.end_line();
        }
        writer.pack()
    }
}

fn segment_of(numbers: &[u32], last_move: u32) -> SegmentId {
    SegmentId::first_of(&position(numbers)).unwrap().at(segment_of_row(last_move))
}

/// The numbers that generate a cell, and whether the block has it as P.
struct Cell {
    numbers: Vec<u32>,
    is_p: bool,
}

/// Shows the lines of a block in these rows: for each, its cells by ascending height.
fn for_each_line(
    blocks: &Blocks,
    root: &SegmentId,
    rows: Range<u32>,
    mut visit: impl FnMut(Vec<Cell>),
) {
    let summary = blocks.cover(root);
    let shapes = RankedShapes::new(&root.core, usize::MAX).unwrap();
    let side = |least: u32, shape| shapes.generators(shape).iter().map(move |n| least + 3 * n);
    for index in 0..summary.segments.min(root.index + 1) {
        let segment = blocks.segment(Engine::Gcd3, root.core.generators(), index).unwrap();
        let lines = Unpacked::of(&segment).0.into_iter().zip((0..shapes.len()).cycle());
        for ((x, found), own) in
            lines.filter(|((x, _), _)| rows.contains(x) && segment.head.rows().contains(x))
        {
            let larger = (x + 1..=2 * x).filter(|y| y % 3 == 2 * x % 3);
            let cells = larger.flat_map(|y| (0..shapes.len()).map(move |shape| (y, shape)));
            let cell = |(y, shape): (u32, usize)| {
                let thirds = root.core.generators().iter().map(|n| 3 * n);
                let numbers = thirds.chain(side(x, own)).chain(side(y, shape)).collect();
                Cell { numbers, is_p: found.contains(&(y / 3, shape as u32)) }
            };
            visit(cells.map(cell).collect());
        }
    }
}

#[test]
fn every_low_cell_matches_play_closed_or_not() {
    let (blocks, mut naive) = (Blocks::default(), Naive::default());
    let (mut random, mut p_cells) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..16 {
        let core = random_finite(&mut random, 4, 9).reduced().unwrap();
        let root = SegmentId { engine: Engine::Gcd3, core, index: 0 };
        for_each_line(&blocks, &root, 2..21, |line| {
            for Cell { numbers, is_p } in line {
                assert_eq!(is_p, naive.is_p(&numbers), "{numbers:?}");
                p_cells += usize::from(is_p);
            }
        });
    }
    assert!(p_cells > 2000, "{p_cells}");
}

#[test]
fn cells_of_later_segments_match_finite_search() {
    let (blocks, mut random) = (Blocks::default(), fastrand::Rng::with_seed(5));
    let (pool, stop) = (Pool::new(1 << 28), Stop::default());
    let mut finite = FiniteEngine::new(pool.borrow(1 << 28, &stop).unwrap());
    let mut compared = [0, 0];
    for numbers in [&[6, 9][..], &[6, 15], &[12, 15, 21], &[9, 15], &[15, 24, 27], &[12, 27, 45]] {
        for_each_line(&blocks, &segment_of(numbers, 200), 40..165, |line| {
            let (p, n): (Vec<Cell>, Vec<Cell>) = line.into_iter().partition(|cell| cell.is_p);
            // The first N cells lie among the P cells, where a fault is likeliest.
            let near = n.len().min(40 * (p.len() + 1));
            let drawn = [random.choice(&p), random.choice(&n[..near]), random.choice(&n)];
            for Cell { numbers, is_p } in
                drawn.into_iter().flatten().filter(|_| random.u32(..8) == 0)
            {
                let verdict = finite.solve(&position(numbers), &[], &stop, &|_| Ok(())).unwrap();
                assert_eq!(verdict == Verdict::P, *is_p, "{numbers:?}");
                compared[usize::from(*is_p)] += 1;
            }
        });
    }
    assert!(compared.iter().all(|&count| count > 300), "{compared:?}");
}

fn assert_winners_of_cone(table: &str, root: &[u32], last_move: u32) {
    let (blocks, root) = (Blocks::default(), segment_of(root, last_move));
    let rows = Vec::from_iter(table.lines().skip(1).map(|row| Vec::from_iter(row.split('\t'))));
    assert_eq!(rows.len(), cone::cores(&root.core, |_| true).count());
    for row in rows {
        let first = SegmentId::first_of(&row[0].parse().unwrap()).unwrap();
        let winners = blocks.cover(&first.at(root.index)).winning_rows;
        let winners = Vec::from_iter(winners.iter().map(u32::to_string));
        assert_eq!(winners.join(","), row[3], "{}", row[0]);
    }
}

#[test]
fn the_cones_of_12_27_and_15_27_have_the_listed_winners() {
    assert_winners_of_cone(include_str!("../../../data/cones/gcd3-12-27.tsv"), &[12, 27], 3000);
    assert_winners_of_cone(include_str!("../../../data/cones/gcd3-15-27.tsv"), &[15, 27], 400);
}

#[test]
#[ignore = "slow"]
fn the_cone_of_15_27_has_no_other_winner_up_to_3000() {
    assert_winners_of_cone(include_str!("../../../data/cones/gcd3-15-27.tsv"), &[15, 27], 3000);
}

#[test]
fn a_block_is_dead_just_after_its_last_possible_winner() {
    let summary = Blocks::default().cover(&segment_of(&[15, 24, 27], 1000));
    assert_eq!(summary.winning_rows, [14, 47, 64]);
    assert_eq!((summary.tail, summary.segments), (Tail::Dead { preperiod: 65 }, 2));
}

#[test]
fn a_line_that_repeats_takes_the_same_room_however_long_it_is() {
    let (blocks, root) = (Blocks::default(), segment_of(&[6, 9], 20_000));
    blocks.cover(&root);
    let size = |index| {
        lines::unpacked_size(&blocks.segment(Engine::Gcd3, &[2, 3], index).unwrap().packed_rows)
    };
    assert!(size(root.index) < size(12) * 5 / 4, "{} and {}", size(root.index), size(12));
}

#[test]
fn vector_and_portable_code_give_the_same_bytes_which_are_the_only_way_to_write_them() {
    let build = |is_portable: bool| {
        FORCE_PORTABLE.set(is_portable);
        let blocks = Blocks::default();
        blocks.cover(&segment_of(&[15, 27, 39, 48], 150));
        blocks.into_ordered()
    };
    let segments = build(true);
    assert_eq!(segments, build(false));
    let mut p_cells = 0;
    for segment in segments {
        let unpacked = Unpacked::of(&segment);
        assert!(unpacked.pack(segment.head.shapes) == segment.packed_rows);
        p_cells += unpacked.0.iter().map(|(_, cells)| cells.len()).sum::<usize>();
    }
    assert_eq!(p_cells, 1_201_431);
}

#[test]
fn work_beyond_the_limits_is_refused_at_once() {
    let refusal = |numbers: &[u32], pool: u64| {
        let core = position(numbers).reduced().unwrap();
        build(&Blocks::default(), &core, 0, &Pool::new(pool), &Stop::default())
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(&[99, 102], 1 << 40).contains("multiplicity 33"));
    assert!(refusal(&[6, 3 * 4099], 1 << 40).contains("Frobenius number 4097"));
    assert!(refusal(&[27, 30], 1 << 40).contains("more than 4,096 shapes"));
    assert!(refusal(&[21, 24], 1 << 20).contains("429 shapes"));
}
