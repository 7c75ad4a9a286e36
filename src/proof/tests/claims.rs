use super::*;
use crate::testing::{Naive, random_finite};
use crate::verify::{ClaimChecker, JournalChecker, Theorem};
use Step::*;

fn claims(claims: &[(&[u32], Step)]) -> Vec<Piece> {
    claims.iter().map(|&(position, step)| Piece::Claim(claim(position, step))).collect()
}

#[test]
fn large_numbers_need_no_table() {
    let five = claims(&[(&[5], Prime), (&[999_999_937], Prime)]);
    for (position, step) in [
        (&[999_999_937, 1_000_000_000][..], Symmetric),
        (&[], Move(5)),
        (&[1_000_000_000], Move(5)),
        (&[1_999_999_874], Move(999_999_937)),
        (&[1_000_000_000, 1_000_000_005, 1_000_000_010], Move(5)),
        (&[8, 12, 1_999_999_997, 1_999_999_999], Pairing),
        (&[999_999_937], Short),
    ] {
        assert_accepted(&claim(position, step), &five);
    }
}

#[test]
fn theorems_are_refused_where_they_do_not_apply() {
    for (position, step, why) in [
        (&[10, 16, 24, 28][..], Short, "Quiet End does not apply"),
        (&[8, 12], Short, "prime gcd"),
        (&[4, 5], Short, "prime gcd"),
        (&[], Short, "prime gcd"),
        (&[2], Short, "{2,3}"),
        (&[3], Short, "{2,3}"),
        (&[4, 6], Short, "2 leads to {2}, not known to be N"),
        (&[8, 12, 22, 26], Pairing, "it has 22 without 18"),
        (&[4], Pairing, "it has 4 without 6"),
        (&[8, 20], Pairing, "it lacks 12"),
        (&[12, 16], Pairing, "it lacks 8"),
        (&[], Pairing, "it lacks 8"),
        (&[2, 3], Symmetric, "other than {2,3}"),
        (&[4, 5, 11], Symmetric, "symmetric"),
        (&[4, 6], Symmetric, "finite"),
        (&[3], Prime, "prime"),
        (&[25], Prime, "prime"),
        (&[5, 7], Prime, "prime"),
        (&[6, 9], Periodic, "gcd 2"),
        (&[8, 10, 22], Periodic, "not periodic"),
        (&[4, 6], Cell, "cell"),
        (&[], Journal, "journal"),
        (&[2, 3], Move(1), "naming 1"),
        (&[1], Prime, "above 1"),
        (&[0, 5], Prime, "above 1"),
        (&[5, 10], Move(7), "not minimal"),
        (&[7, 5], Symmetric, "ascending"),
    ] {
        assert_rejected(&claim(position, step), &[], why);
    }
}

#[test]
fn a_cycle_is_rejected() {
    // A move that changes nothing would lead from a position back to itself.
    for n in [5, 10] {
        assert_rejected(&claim(&[5], Move(n)), &claims(&[(&[5], Prime)]), "is illegal");
    }
    let goal = claim(&[12], Move(8));
    assert_rejected(&goal, &[Piece::Claim(goal.clone())], "not known to be P");
    let circle = claims(&[(&[4], Move(6)), (&[4, 6], Short), (&[2], Move(4))]);
    assert_rejected(&any_goal(), &circle, "{4} is not shown N");
}

#[test]
fn a_proof_of_a_different_claim_is_rejected() {
    let mut pieces = pieces_of(&cone(&[8, 10, 22], 0));
    pieces.extend(claims(&[(&[4, 6], Short), (&[4, 10], Move(6)), (&[6, 8, 10], Move(4))]));
    let (_, checked) = read(&write(&claim(&[4], Move(6)), &pieces)).unwrap();
    assert!(checked.conclusions.theorems.contains(&Theorem::QuietEnd));
    for goal in [claim(&[8, 10], Short), claim(&[4], Move(10)), claim(&[6, 8, 10], Periodic)] {
        assert_rejected(&goal, &pieces, "is not shown");
    }
}

#[test]
fn finite_claims_are_accepted_exactly_when_true() {
    let (mut random, mut naive) = (fastrand::Rng::with_seed(5), Naive::default());
    let (blocks, none) = (Blocks::default(), JournalChecker::default());
    let mut p_positions = 0;
    for _ in 0..300 {
        let finite = random_finite(&mut random, 8, 35);
        let half = crate::engines::gcd2::cells::Cell::of(&finite).unwrap().half;
        blocks.cover(&SegmentId::of_half(half.clone(), 0));
        let holds = |numbers: &[u32], step| {
            ClaimChecker::default().check(&claim(numbers, step), &blocks, &none).is_ok()
        };
        let wins = naive.winning_moves(finite.generators());
        let accepted = (0..40).filter(|&n| holds(finite.generators(), Move(n)));
        assert_eq!(accepted.collect::<Vec<_>>(), wins, "{finite}");
        assert_eq!(holds(finite.generators(), Cell), wins.is_empty(), "{finite}");
        assert!(!holds(finite.generators(), Symmetric) || !wins.is_empty(), "{finite}");
        p_positions += usize::from(wins.is_empty());
    }
    assert!(p_positions > 10);
}

#[test]
fn pairing_is_accepted_exactly_where_every_pair_is_whole() {
    let (mut random, mut naive) = (fastrand::Rng::with_seed(6), Naive::default());
    let mut pairs = vec![(2, 3), (4, 6)];
    pairs.extend((1..20).flat_map(|k| [(4 * k + 1, 4 * k + 3), (8 * k + 2, 8 * k + 6)]));
    let mut paired = 0;
    for _ in 0..400 {
        let mut numbers = vec![8, 12];
        for &(a, b) in random.choose_multiple(&pairs[..14], 2) {
            numbers.extend(&[a, b][random.usize(..4) / 3..]);
        }
        let position = position(&numbers);
        let is_whole = pairs.iter().all(|&(a, b)| position.is_legal(a) == position.is_legal(b));
        let verdict = rejection(&claim(position.generators(), Pairing), &[]);
        assert_eq!(verdict.is_none(), is_whole, "{position}");
        assert!(!is_whole || position.gcd() > 1 || naive.is_p(&numbers), "{position}");
        paired += usize::from(is_whole);
    }
    assert!((100..350).contains(&paired));
}

#[test]
fn cells_far_beyond_the_last_segment_follow_from_the_tail() {
    let pieces = pieces_of(&cone(&[8, 12, 18, 22], 3));
    let mut naive = Naive::default();
    // Rows repeat every 20, so the winning moves near x do so too.
    let far = 40 * 24_000_000;
    for x in [61, 63, 65, 67] {
        let wins = naive.winning_moves(&[8, 12, 18, 22, x]);
        assert!(!wins.is_empty());
        for y in (x - 10..x + 10).step_by(2) {
            let goal = claim(&[8, 12, 18, 22, far + x], Move(far + y));
            assert_eq!(rejection(&goal, &pieces).is_none(), wins.contains(&y), "{x} {y}");
        }
    }
    let open = pieces_of(&cone(&[6, 44, 82], 0));
    let four = [open, claims(&[(&[4, 6], Short)])].concat();
    assert_rejected(&claim(&[6, 44, 82, 999_999_999], Cell), &four, "no checked P cell");
    assert_rejected(&claim(&[6, 44, 82], Periodic), &four, "not periodic");
    assert_accepted(&claim(&[6, 44, 82], Move(4)), &four);
}
