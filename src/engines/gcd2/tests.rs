use super::cells::Cell;
use super::even_moves::EvenMoves;
use super::*;
use crate::engines::SegmentId;
use crate::engines::testing::Blocks;
use crate::format::name::Engine;
use crate::format::segment::BlockSummary;
use crate::position::Outcome;
use crate::testing::{Naive, position, random_finite};

fn half_of(numbers: &[u32]) -> Semigroup {
    position(numbers).reduced().unwrap()
}

fn block(numbers: &[u32], index: u32) -> BlockSummary {
    Blocks::default().cover(&SegmentId::of_half(half_of(numbers), index))
}

#[test]
fn every_low_cell_matches_play_closed_or_not() {
    let blocks = Blocks::default();
    let mut random = fastrand::Rng::with_seed(4);
    let mut naive = Naive::default();
    let (mut p_cells, mut unclosed_p_cells) = (0, 0);
    for _ in 0..40 {
        let half = random_finite(&mut random, 6, 17).reduced().unwrap();
        blocks.cover(&SegmentId::of_half(half.clone(), 0));
        let shapes = Shapes::new(&half, usize::MAX).unwrap();
        let mut reader = RowReader::new(&blocks, half.generators());
        assert_eq!(reader.row(0).unwrap(), [0u32; 0]);
        for (row, rank) in (1..30).flat_map(|r| (0..shapes.len() as u32).map(move |s| (r, s))) {
            let odd = shapes.generators(rank).chain([0]).map(|a| 2 * (row + a) + 1);
            let numbers: Vec<u32> = half.generators().iter().map(|n| 2 * n).chain(odd).collect();
            let is_p = reader.row(row).unwrap().contains(&rank);
            assert_eq!(is_p, naive.is_p(&numbers), "{numbers:?}");
            p_cells += usize::from(is_p);
            let is_unclosed = Cell::of(&position(&numbers)).unwrap().half != half;
            unclosed_p_cells += usize::from(is_p && is_unclosed);
        }
    }
    assert!(p_cells > unclosed_p_cells && unclosed_p_cells > 100);
}

#[test]
fn a_child_whose_segment_has_no_rows_gives_no_winning_move() {
    let (half, gap) = (half_of(&[5, 7]), 9);
    let shapes_of = |half: &Semigroup| Shapes::new(half, usize::MAX).unwrap();
    let child = ChildPlanes::from_rows(shapes_of(&half.adjoin(gap)), &Rows::default());
    let (shapes, mut moves) = (shapes_of(&half), EvenMoves::default());
    moves.reset(&half, &shapes, rows_of_segment(1));
    moves.add(&half, &shapes, gap, &child);
    assert!(moves.winning(0).iter().chain(moves.winning(1)).all(|band| band.0 == [0, 0]));
}

#[test]
fn look_ups_and_likely_moves_match_play() {
    let blocks = Blocks::default();
    let mut random = fastrand::Rng::with_seed(5);
    let mut naive = Naive::default();
    for _ in 0..400 {
        let position = random_finite(&mut random, 9, 45);
        let cell = Cell::of(&position).unwrap();
        let summary = blocks.cover(&SegmentId::of_half(cell.half.clone(), 0));
        let winners = naive.winning_moves(position.generators());
        let expected = if winners.is_empty() { Outcome::P } else { Outcome::N };
        assert_eq!(cell.outcome(&blocks).unwrap(), Some(expected), "{position}");
        let likely = cell.likely_moves(&position, &summary.winning_rows);
        assert!(winners.iter().all(|n| likely.contains(n)), "{position}");
    }
}

#[test]
fn listed_cells_are_p_positions_of_their_own_block() {
    let (blocks, half) = (Blocks::default(), half_of(&[10, 12]));
    blocks.cover(&SegmentId::of_half(half.clone(), 0));
    let (mut naive, mut count) = (Naive::default(), 0);
    crate::verify::for_each_p_cell(
        &blocks.segment(Engine::Gcd2, half.generators(), 0).unwrap(),
        u32::MAX,
        &Stop::default(),
        &mut |name| {
            let position = Position::new(&name).unwrap();
            assert_eq!(position.generators(), name);
            assert_eq!(Cell::of(&position).unwrap().half, half);
            if position.reduced().unwrap().frobenius() < 100 {
                assert!(naive.is_p(position.generators()), "{position}");
                count += 1;
            }
            Ok(())
        },
    )
    .unwrap();
    assert!(count > 5);
}

#[test]
fn shapes_are_in_the_order_of_the_format_and_counted_alike() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..60 {
        let half = random_finite(&mut random, 6, 70).reduced().unwrap();
        let shapes = Shapes::new(&half, usize::MAX).unwrap();
        assert_eq!(cone::count_shapes(&half), shapes.len() as u64);
        assert!(cone::fewest_shapes(&half) <= shapes.len() as u64);
        let lacks = |rank: u32| -> Vec<bool> {
            let generators: Vec<u32> = shapes.generators(rank).collect();
            let holds =
                |n: u32| generators.iter().any(|&a| a <= n && half.contains((n - a).into()));
            half.gaps().map(|gap| !holds(gap)).collect()
        };
        assert!((0..shapes.len() as u32).map(lacks).is_sorted_by(|a, b| a < b));
    }
}

#[test]
fn cones_have_their_known_sizes() {
    for (root, blocks, shapes) in
        [(&[8, 10, 22][..], 8, 50), (&[6, 44, 82], 51, 1936), (&[16, 26], 1825, 5_493_288)]
    {
        let halves: Vec<Semigroup> = cone::cores(&half_of(root), |_| true).collect();
        assert_eq!((halves.len(), halves.iter().map(cone::count_shapes).sum()), (blocks, shapes));
    }
}

#[test]
fn blocks_die_and_repeat_where_they_should() {
    assert!(matches!(block(&[8, 10, 22], 0).tail, Tail::Periodic { period: 4, .. }));
    assert!(matches!(block(&[8, 12, 34, 38], 4).tail, Tail::Periodic { period: 360, .. }));
    let deep = block(&[8, 30, 34], 9);
    assert_eq!(deep.winning_rows, [49_337 / 2]);
    assert_eq!(deep.tail, Tail::Dead { preperiod: 49_337 / 2 + 26 + 1 });
}

#[test]
fn cells_do_not_depend_on_the_instructions_or_the_cache() {
    let half = half_of(&[6, 148]);
    let build = |memory: u64| {
        let mut blocks = Blocks::default();
        blocks.builder.gcd2.children = ChildCache::new(&crate::pool::Pool::new(memory));
        blocks.cover(&SegmentId::of_half(half.adjoin(100), 1));
        blocks.cover(&SegmentId::of_half(half_of(&[12, 14]), 1));
        blocks.into_ordered()
    };
    let vectorised = build(1 << 28);
    crate::engines::cpu::FORCE_PORTABLE.set(true);
    assert!(vectorised == build(1 << 16));
}

#[test]
fn a_block_beyond_the_budget_says_what_it_needs() {
    let half = Semigroup::generated_by(20..40).unwrap();
    let error = Tablebase::new(&crate::pool::Pool::new(1 << 20)).build(
        &Blocks::default(),
        &half,
        0,
        &Stop::default(),
    );
    assert!(error.unwrap_err().to_string().contains("524,288 shapes"));
}

#[test]
fn the_lower_bound_on_shapes_grows_with_the_gaps() {
    let fewest = |numbers: &[u32]| cone::fewest_shapes(&half_of(numbers));
    // Exact where the gaps form a chain, or where none forces another.
    assert_eq!([fewest(&[2, 9]), fewest(&[5, 6, 7, 8, 9])], [5, 16]);
    // Some 300 gaps each have 7 others within the multiplicity.
    assert!(fewest(&[12, 15, 508, 1001]) > 300 << 7);
}

#[test]
fn the_lists_of_moves_stay_within_their_estimate() {
    for generators in [&[8, 15][..], &[10, 11, 24], &[6, 37], &[5, 63], &[13, 14, 15, 16, 17]] {
        let half = Semigroup::generated_by(generators.iter().copied()).unwrap();
        let (shapes, m) = (Shapes::new(&half, usize::MAX).unwrap(), half.multiplicity());
        let (mut up, mut down) = (MovesUp::default(), MovesDown::default());
        up.compute(&shapes);
        down.compute((&shapes, m), 1..=m, &Stop::default()).unwrap();
        let estimate = MovesUp::bytes_per_shape(&half)
            + MovesDown::bytes_per_shape(&half)
            + MovesDown::OWN_BYTES_PER_SHAPE;
        let measured = (up.bytes() + down.bytes()) / shapes.len();
        assert!(measured as u64 <= estimate, "{generators:?}: {measured} > {estimate}");
    }
}

#[test]
fn a_shape_needs_at_most_two_kilobytes_up_to_frobenius_number_250() {
    let pairs =
        (2..=crate::engines::MAX_MULTIPLICITY).flat_map(|m| (m + 1..252).map(move |n| [m, n]));
    let halves = pairs.filter_map(Semigroup::generated_by).filter(|half| half.frobenius() <= 250);
    let most = halves.map(|half| Tablebase::memory_needed(&half, 1, 0)).max().unwrap();
    assert!(most <= 2000, "{most}");
}

#[test]
fn threads_that_share_a_block_build_and_check_the_same_cells() {
    let (blocks, half, stop) = (Blocks::default(), half_of(&[14, 18]), Stop::default());
    blocks.cover(&SegmentId::of_half(half.clone(), 0));
    let alone = blocks.segment(Engine::Gcd2, half.generators(), 0).unwrap();
    let needed = Tablebase::memory_needed(&half, alone.head.shapes.into(), 0);
    let pool = Pool::for_threads(2 * needed - 1, 3);
    let BytesPerShape { shared, per_thread: own } = bytes_per_shape(&half, 0);
    let shapes = u64::from(alone.head.shapes);
    assert_eq!(pool.threads_for(shared * shapes, own * shapes), 3);
    assert!(Tablebase::new(&pool).build(&blocks, &half, 0, &stop).unwrap() == alone);

    let checker = crate::verify::BlockChecker::new(&Pool::for_threads(2 * needed, 16));
    checker.check(&blocks, &alone.head.name(), &stop).unwrap();
    let (rows, mut forged) = (alone.unpack().unwrap(), Rows::default());
    let last = rows.iter().enumerate().filter(|(_, ranks)| !ranks.is_empty()).last().unwrap().0;
    for (row, ranks) in rows.iter().enumerate() {
        ranks.iter().skip(usize::from(row == last)).for_each(|&rank| forged.push(rank));
        forged.end_row();
    }
    blocks.segments.lock().get_mut(&(Engine::Gcd2, half.generators().to_vec())).unwrap()[0]
        .packed_rows = forged.pack();
    assert!(matches!(checker.check(&blocks, &alone.head.name(), &stop), Err(Error::Rejected(_))));
}
