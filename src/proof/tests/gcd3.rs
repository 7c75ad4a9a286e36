//! Forgeries of gcd-3 segments that the engine has written.

use super::*;
use crate::engines::gcd3::tests::Unpacked;
use crate::format::evidence::Bound;
use crate::format::segment::Tail;

fn last_mut(segments: &mut [Segment]) -> &mut Segment {
    segments.last_mut().unwrap()
}

#[test]
fn any_cell_or_ended_side_flipped_either_way_is_rejected() {
    let mut random = fastrand::Rng::with_seed(8);
    for (numbers, index) in
        [(&[6, 9][..], 6), (&[6, 15], 5), (&[12, 15, 21], 0), (&[12, 15, 21], 3), (&[9, 12, 15], 0)]
    {
        let segments = cone(numbers, index);
        assert_accepted(&any_goal(), &pieces_of(&segments));
        let (head, lines) =
            (&segments.last().unwrap().head, Unpacked::of(segments.last().unwrap()));
        for trial in 0..40 {
            let mut forged = Unpacked(lines.0.clone());
            let ended_sides = forged.0.len() - 2;
            let place = random.usize(if trial % 8 == 0 { ended_sides } else { 0 }..forged.0.len());
            let (x, cells) = &mut forged.0[place];
            let near = random.choice(Vec::from_iter(cells.iter().copied()));
            let cell = match (near, trial % 3) {
                (Some(cell), 0) => cell,
                (Some((height, _)), 1) => (height + random.u32(..2), random.u32(..head.shapes)),
                _ => (random.u32(*x / 3..=2 * *x / 3), random.u32(..head.shapes)),
            };
            if !cells.remove(&cell) {
                cells.insert(cell);
            }
            let mut segments = segments.clone();
            last_mut(&mut segments).packed_rows = forged.pack(head.shapes);
            let reason = rejection(&any_goal(), &pieces_of(&segments));
            assert!(reason.is_some(), "{numbers:?}, line {place}: {cell:?}");
        }
    }
}

#[test]
fn a_segment_left_out_is_rejected() {
    let segments = cone(&[9, 15], 1);
    for left_out in 0..segments.len() - 1 {
        let mut rest = segments.clone();
        rest.remove(left_out);
        assert!(rejection(&any_goal(), &pieces_of(&rest)).is_some(), "{left_out}");
    }
}

#[test]
fn a_false_end_or_a_hidden_winner_is_rejected() {
    let forge = |numbers: &[u32], change: &dyn Fn(&mut Segment), why: &str| {
        let mut segments = cone(numbers, 0);
        change(last_mut(&mut segments));
        assert_rejected(&any_goal(), &pieces_of(&segments), why);
    };
    forge(&[12, 15, 21], &|it| it.head.tail = Tail::Dead { preperiod: 51 }, "tail is false");
    forge(
        &[12, 15, 21],
        &|it| it.head.tail = Tail::Periodic { preperiod: 1, period: 4 },
        "tail is false",
    );
    forge(&[9, 12, 15], &|it| it.head.tail = Tail::Dead { preperiod: 12 }, "dead from row 21");
    forge(&[9, 12, 15], &|it| it.head.winning_rows = vec![7], "winning rows");
    forge(&[9, 12, 15], &|it| it.head.winning_rows.clear(), "winning rows");
    forge(&[12, 15, 21], &|it| it.head.winning_rows = vec![7], "winning rows");
}

#[test]
fn a_block_that_dies_just_at_the_end_of_a_segment_has_no_later_one() {
    let root = position(&[15, 33]).reduced().unwrap();
    let cores = crate::engines::cone::cores(&root, |_| true);
    let (blocks, mut found) = (Blocks::default(), 0);
    for core in cores.filter(|core| core.genus() <= 11) {
        let first = SegmentId { engine: crate::format::name::Engine::Gcd3, core, index: 1 };
        let summary = blocks.cover(&first);
        if matches!(summary.tail, Tail::Dead { preperiod } if preperiod == summary.horizon()) {
            assert_accepted(&any_goal(), &pieces_of(&cone(first.position().generators(), 2)));
            found += 1;
        }
    }
    assert!(found > 0);
}

#[test]
fn a_bound_holds_up_to_the_last_row_or_the_first_winner_and_no_further() {
    let holds = |numbers: &[u32], index: u32, up_to: u32| {
        let bounds = vec![Bound { position: numbers.to_vec(), up_to }];
        let heading = Heading { goals: Goals { bounds, ..Goals::default() }, recipe: None };
        let mut writer = ProofWriter::new(vec![], Path::new("test.proof"), &heading).unwrap();
        pieces_of(&cone(numbers, index)).iter().for_each(|piece| writer.write(piece).unwrap());
        match read_all(&writer.finish().unwrap()) {
            Err(Error::Rejected(_)) => false,
            checked => checked.map(|_| true).unwrap(),
        }
    };
    assert!(holds(&[12, 15, 21], 1, 100) && !holds(&[12, 15, 21], 1, 101));
    assert!(holds(&[15, 24, 27], 0, 13) && !holds(&[15, 24, 27], 0, 14));
    assert!(holds(&[8, 30, 34], 0, 512) && !holds(&[8, 30, 34], 0, 513));
    assert!(holds(&[12, 15, 18], 0, u32::MAX));
}
