use super::*;
use crate::format::name::Engine;
use crate::format::segment::{BlockSummary, Rows, SegmentHead, SegmentSource, Tail};
use crate::testing::random_finite;
use crate::verify::BlockChecker;
use std::time::Duration;

/// Changes the P cells of each row.
fn edit_rows(segment: &mut Segment, mut edit: impl FnMut(u32, &mut Vec<u32>)) {
    let mut rows = Rows::default();
    for (row, shapes) in segment.head.rows().zip(segment.unpack().unwrap().iter()) {
        let mut shapes = shapes.to_vec();
        edit(row, &mut shapes);
        shapes.into_iter().for_each(|shape| rows.push(shape));
        rows.end_row();
    }
    segment.packed_rows = rows.pack();
}

/// Flips one cell, and says whether it was P.
fn flip(segment: &mut Segment, row: u32, shape: u32) -> bool {
    let mut was_p = false;
    edit_rows(segment, |at, shapes| match shapes.binary_search(&shape) {
        _ if at != row => {}
        Ok(place) => was_p = shapes.remove(place) == shape,
        Err(place) => shapes.insert(place, shape),
    });
    was_p
}

/// Gives the segment another tail, and as many rows as that calls for.
fn set_tail(segment: &mut Segment, tail: Tail) {
    let (old, mut rows) = (segment.unpack().unwrap(), Rows::default());
    segment.head.tail = tail;
    for offset in 0..segment.head.rows().len() {
        old.iter().nth(offset).into_iter().flatten().for_each(|&shape| rows.push(shape));
        rows.end_row();
    }
    segment.packed_rows = rows.pack();
}

/// The cone with its last segment changed.
fn forged(cone: &[Segment], forge: impl FnOnce(&mut Segment)) -> Vec<Piece> {
    let mut cone = cone.to_vec();
    forge(cone.last_mut().unwrap());
    pieces_of(&cone)
}

#[test]
fn true_cones_are_accepted() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..25 {
        let half = random_finite(&mut random, 6, 23);
        let numbers: Vec<u32> = half.generators().iter().map(|n| 2 * n).collect();
        assert_accepted(&any_goal(), &pieces_of(&cone(&numbers, 2)));
    }
    // Gaps beyond one band, a death in a later segment than its win, and long segments.
    for (numbers, index) in [(&[4, 402][..], 2), (&[6, 44, 82], 7), (&[8, 30, 34], 8)] {
        assert_accepted(&any_goal(), &pieces_of(&cone(numbers, index)));
    }
}

#[test]
fn every_single_flip_in_a_block_is_rejected() {
    let cone = cone(&[6, 14], 0);
    let head = &cone.last().unwrap().head;
    let mut p_cells = 0;
    for (row, shape) in head.rows().take(24).flat_map(|r| (0..head.shapes).map(move |s| (r, s))) {
        let pieces = forged(&cone, |segment| p_cells += u32::from(flip(segment, row, shape)));
        assert_rejected(&any_goal(), &pieces, "of the half {3,7}");
    }
    assert!(p_cells > 10);
}

#[test]
fn seeded_flips_are_rejected_where_they_are() {
    let mut random = fastrand::Rng::with_seed(2);
    for cone in [cone(&[8, 14, 18], 1), cone(&[6, 26, 46], 3), cone(&[4, 150], 1)] {
        for turn in 0..60 {
            let mut forgery = cone[..random.usize(1..=cone.len())].to_vec();
            let segment = forgery.last_mut().unwrap();
            let mut cells =
                vec![(random.u32(segment.head.rows()), random.u32(..segment.head.shapes))];
            if turn % 2 == 0 {
                edit_rows(segment, |row, shapes| cells.extend(shapes.iter().map(|&s| (row, s))));
            }
            let (row, shape) = random.choice(cells).unwrap();
            flip(segment, row, shape);
            let place = crate::verify::name(&segment.head.core);
            let place = format!("segment {} of the half {place}", segment.head.index);
            assert_rejected(&any_goal(), &pieces_of(&forgery), &place);
        }
    }
}

#[test]
fn a_win_by_naming_one_is_rejected() {
    let pieces = forged(&cone(&[2], 0), |segment| {
        flip(segment, 0, 0);
        flip(segment, 1, 0);
        segment.head.winning_rows = vec![0];
        set_tail(segment, Tail::Dead { preperiod: 1 });
    });
    assert_rejected(&any_goal(), &pieces, "a win by naming 1");
}

#[test]
fn a_shape_left_out_or_made_up_is_rejected() {
    let cone = cone(&[8, 10, 22], 0);
    let pieces = forged(&cone, |segment| {
        edit_rows(segment, |_, shapes| {
            *shapes = shapes.iter().flat_map(|s| s.checked_sub(1)).collect()
        });
        segment.head.shapes -= 1;
    });
    assert_rejected(&any_goal(), &pieces, "shapes");
    for extra in [1, 4_000_000_000] {
        assert_rejected(&any_goal(), &forged(&cone, |s| s.head.shapes += extra), "shapes");
    }
}

#[test]
fn a_segment_left_out_repeated_or_out_of_order_is_rejected() {
    let pieces = pieces_of(&cone(&[6, 44, 82], 1));
    for place in 0..pieces.len() - 1 {
        let mut forgery = pieces.clone();
        let piece = forgery.remove(place);
        assert!(rejection(&any_goal(), &forgery).is_some());
        forgery.push(piece.clone());
        assert!(rejection(&any_goal(), &forgery).is_some());
        assert_rejected(&any_goal(), &[&pieces[..=place], &[piece]].concat(), "not the next");
    }
}

#[test]
fn a_false_death_or_winning_row_is_rejected() {
    let (alive, dead) = (cone(&[8, 10, 22], 0), cone(&[8, 10], 0));
    let pieces = forged(&alive, |segment| set_tail(segment, Tail::Dead { preperiod: 100 }));
    assert_rejected(&any_goal(), &pieces, "dead");
    let pieces = forged(&alive, |segment| segment.head.winning_rows.push(30));
    assert_rejected(&any_goal(), &pieces, "winning rows");

    let dead = &dead[..=dead.iter().rposition(|s| !s.head.winning_rows.is_empty()).unwrap()];
    let end = dead.last().unwrap().head.rows().end;
    assert_rejected(&any_goal(), &forged(dead, |s| s.head.winning_rows.clear()), "winning rows");
    let periodic = Tail::Periodic { preperiod: end, period: 24 };
    let [early, late] = [end - 1, end + 1].map(|preperiod| Tail::Dead { preperiod });
    for tail in [early, late, Tail::Open, periodic] {
        assert!(rejection(&any_goal(), &forged(dead, |s| set_tail(s, tail))).is_some(), "{tail:?}");
    }
    let mut beyond = dead.last().unwrap().clone();
    beyond.head = SegmentHead { index: 1, winning_rows: vec![], ..beyond.head };
    assert!(rejection(&any_goal(), &pieces_of(&[dead, &[beyond]].concat())).is_some());
}

#[test]
fn only_true_periods_are_accepted() {
    let cone = cone(&[8, 10, 22], 0);
    let Tail::Periodic { preperiod: least, period: 4 } = cone.last().unwrap().head.tail else {
        panic!("{{8,10,22}} has the period 8")
    };
    for preperiod in [0, least - 1, least, least + 5, 250, u32::MAX] {
        for period in [0, 1, 2, 3, 4, 6, 8, 252, u32::MAX] {
            let pieces = forged(&cone, |s| s.head.tail = Tail::Periodic { preperiod, period });
            let is_true = [least, least + 5].contains(&preperiod) && [4, 8].contains(&period);
            assert_eq!(rejection(&any_goal(), &pieces).is_none(), is_true, "{preperiod} {period}");
        }
    }
    // {6,44,82} has no odd winner for millions of rows, and still no period.
    let long = super::cone(&[6, 44, 82], 0);
    for period in 1..100 {
        let pieces = forged(&long, |s| s.head.tail = Tail::Periodic { preperiod: 100, period });
        assert!(rejection(&any_goal(), &pieces).is_some());
    }
}

#[test]
fn a_period_needs_the_children_to_repeat() {
    let mut cone = cone(&[8, 10, 22], 0);
    let child = cone.iter_mut().find(|segment| segment.head.core == [2, 3]).unwrap();
    child.head.tail = Tail::Open;
    assert_rejected(&any_goal(), &pieces_of(&cone), "not shown to repeat");
}

/// Blocks in which one half's P cells are lost, as if the builder forgot an even move.
struct Forgetful<'a>(&'a Blocks, &'a [u32]);

impl SegmentSource for Forgetful<'_> {
    fn summary(&self, engine: Engine, core: &[u32]) -> BlockSummary {
        self.0.summary(engine, core)
    }

    fn segment(&self, engine: Engine, core: &[u32], index: u32) -> Result<Segment> {
        let mut segment = self.0.segment(engine, core, index)?;
        edit_rows(&mut segment, |_, shapes| shapes.retain(|_| core != self.1));
        Ok(segment)
    }
}

#[test]
fn a_fault_in_the_tablebase_is_caught() {
    let (blocks, half) = (Blocks::default(), position(&[8, 10, 22]).reduced().unwrap());
    blocks.cover(&SegmentId::of_half(half.clone(), 0));
    let (cone, mut caught) = (cone(&[8, 10, 22], 0), 0);
    for gap in half.gaps() {
        let child = half.adjoin(gap);
        let faulty = Forgetful(&blocks, child.generators());
        let built = crate::engines::gcd2::Tablebase::new(&crate::pool::Pool::new(MEMORY))
            .build(&faulty, &half, 0, &Stop::default())
            .unwrap();
        let is_wrong = built.unpack().unwrap() != cone.last().unwrap().unpack().unwrap();
        let pieces = forged(&cone, |segment| *segment = built);
        assert_eq!(rejection(&any_goal(), &pieces).is_some(), is_wrong);
        caught += u32::from(is_wrong);
    }
    assert!(caught >= 3);
}

#[test]
fn a_limit_is_no_verdict() {
    let (blocks, half) = (Blocks::default(), position(&[10, 14]).reduced().unwrap());
    blocks.cover(&SegmentId::of_half(half.clone(), 0));
    let check = |memory, stop| {
        BlockChecker::new(&crate::pool::Pool::new(memory)).check(
            &blocks,
            &SegmentId::of_half(half.clone(), 0).name(),
            &stop,
        )
    };
    assert!(check(MEMORY, Stop::default()).is_ok());
    assert!(matches!(check(4096, Stop::default()), Err(Error::TooLarge(_))));
    let due = Stop::default().within(Some(Duration::ZERO));
    assert!(matches!(check(MEMORY, due), Err(Error::Stopped)));
}
