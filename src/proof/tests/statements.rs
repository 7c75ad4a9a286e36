//! What a verified line says beyond an outcome, with a fault planted in each path to it.

use super::stores::{campaign, exported};
use super::*;
use crate::campaign::{Bounds, Campaign, Settings};
use crate::questions::outline::Outline;
use crate::questions::responses::{Strategy, strategy_from};
use crate::questions::{self, Answer, Question, Target};
use crate::testing::{Fault, Naive, random_finite};
use crate::verify::{ClaimChecker, Progression, Statement};

#[test]
fn a_whole_strategy_is_accepted_only_as_it_is() {
    use crate::questions::whole_strategy::{NumberedPosition, verify_strategy, whole_strategy};
    let (mut campaign, stop, root) =
        (campaign(Settings::default()), Stop::default(), position(&[12, 15, 18]));
    questions::solve(&mut campaign, &root, Question::default(), &stop).unwrap();
    let forgeries: [fn(&mut Vec<NumberedPosition>); 9] = [
        |all| all[0].responses[2].answer += 1,
        |all| all[0].responses[2].leads_to = Some(1),
        |all| all[0].responses[2].leads_to = None,
        |all| _ = all[0].responses.pop(),
        |all| _ = all[2].responses.pop(),
        |all| all[0].families.clear(),
        |all| _ = all.pop(),
        |all| all.swap(3, 4),
        |all| all[2].families = all[0].families.clone(),
    ];
    let mut verdict = |forge: fn(&mut Vec<NumberedPosition>)| {
        let mut strategy = whole_strategy(&mut campaign, &root, &stop).unwrap();
        forge(&mut strategy);
        verify_strategy(&mut campaign, &mut strategy, &stop)
    };
    verdict(|_| ()).unwrap();
    for (place, forge) in forgeries.into_iter().enumerate() {
        assert!(matches!(verdict(forge), Err(Error::Rejected(_))), "forgery {place}");
    }
}

fn with_verified_cone(root: &[u32]) -> Campaign {
    let mut campaign = campaign(Settings { verify_as_it_goes: true, ..Settings::default() });
    let cone = Target::WholeCone(SegmentId::first_of(&position(root)).unwrap());
    questions::search(&mut campaign, &[cone], Bounds::default(), &Stop::default()).unwrap();
    campaign.settings.verify_as_it_goes = false;
    campaign
}

fn all_moves(campaign: &mut Campaign, numbers: &[u32], verify: bool) -> Result<Answer> {
    let question = Question { all_moves: true, verify, ..Question::default() };
    questions::solve(campaign, &position(numbers), question, &Stop::default())
}

fn responses(numbers: &[u32], spoil: fn(&mut Outline)) -> Result<Strategy> {
    let (mut campaign, stop) = (campaign(Settings::default()), Stop::default());
    let question = Question::verified();
    let solved = questions::solve(&mut campaign, &position(numbers), question, &stop)?;
    let spoiled = |store: &_| {
        let mut outline = Outline::of(store, &solved.position)?;
        spoil(&mut outline);
        Ok(outline)
    };
    strategy_from(spoiled, &mut campaign, &solved, true, &stop)
}

fn holds(campaign: &Campaign, numbers: &[u32], statement: Statement) -> bool {
    let (mut checker, store) = (ClaimChecker::default(), campaign.store());
    store.catalogue().claims().iter().for_each(|stored| checker.recall(&stored.claim));
    match checker.confirm(numbers, &statement, &store.verified(), &Stop::default()) {
        Ok(()) => true,
        Err(Error::Rejected(_)) => false,
        Err(error) => panic!("no verdict: {error}"),
    }
}

#[test]
fn a_false_claim_without_a_mark_hides_no_winning_move() {
    for step in [Step::Symmetric, Step::Move(7)] {
        for verify in [true, false] {
            let mut campaign = with_verified_cone(&[6, 10]);
            campaign
                .store()
                .add_claim(claim(&[6, 10, 11, 13], step), None, Default::default())
                .unwrap();
            let answer = all_moves(&mut campaign, &[6, 10, 11], verify).unwrap();
            assert_eq!(answer.verified, verify);
            assert!(!verify || answer.winning_moves == [8, 13] && answer.complete, "{answer:?}");
        }
    }
}

#[test]
fn a_list_that_the_engine_cut_short_is_not_verified() {
    Fault::MoveLeftOut.plant_in_this_thread();
    let answer = all_moves(&mut with_verified_cone(&[6, 10]), &[6, 10, 11], true);
    assert!(
        matches!(&answer, Err(Error::Rejected(why)) if why.contains("13 may win")),
        "{answer:?}"
    );
}

#[test]
fn a_list_that_a_limit_left_unconfirmed_is_not_both_complete_and_verified() {
    Fault::ListUnconfirmed.plant_in_this_thread();
    let mut campaign = with_verified_cone(&[6, 10]);
    // The first call verifies all that the list rests on, which must not pass for the list itself.
    for verify in [true, false] {
        let answer = all_moves(&mut campaign, &[6, 10, 11], verify).unwrap();
        assert_eq!((answer.verified, answer.complete), (verify, !verify), "{answer:?}");
    }
}

#[test]
fn a_list_of_winners_is_confirmed_only_if_it_is_whole() {
    let (mut random, mut naive) = (fastrand::Rng::with_seed(13), Naive::default());
    let campaign = with_verified_cone(&[10, 14]);
    let mut lists = vec![(vec![2], vec![3]), (vec![2, 1_000_001], vec![3])];
    for _ in 0..300 {
        let more = random_finite(&mut random, 30, 60);
        let finite = position(&[more.generators(), &[10, 14]].concat()).generators().to_vec();
        lists.push((finite.clone(), naive.winning_moves(&finite)));
    }
    for (numbers, winners) in lists {
        assert!(holds(&campaign, &numbers, Statement::OnlyWinners(winners.clone())), "{numbers:?}");
        for left_out in &winners {
            let others = winners.iter().copied().filter(|n| n != left_out).collect();
            assert!(!holds(&campaign, &numbers, Statement::OnlyWinners(others)), "{numbers:?}");
        }
    }
    // It is long, and its block is dead. Nothing bounds the winners of the other two.
    let long = all_moves(&mut { campaign }, &[10, 14, 22, 26], true).unwrap();
    let campaign = with_verified_cone(&[10, 14]);
    for left_out in &long.winning_moves {
        let others = long.winning_moves.iter().copied().filter(|n| n != left_out).collect();
        assert!(!holds(&campaign, &[10, 14, 22, 26], Statement::OnlyWinners(others)));
    }
    assert!(long.verified && long.complete && long.winning_moves == [83, 101], "{long:?}");
    for numbers in [&[4][..], &[16, 22, 24, 26]] {
        assert!(!holds(&campaign, numbers, Statement::OnlyWinners((2..100).collect())));
    }
}

#[test]
fn every_kind_of_strategy_is_verified_and_none_with_a_fault() {
    let (periodic, paired, short, finite) =
        (&[8, 10, 22][..], &[8, 12][..], &[8, 14][..], &[4, 5, 11][..]);
    for numbers in [periodic, paired, short, finite, &[7], &[2, 3], &[4, 6], &[8, 12, 17, 19]] {
        let strategy = responses(numbers, |_| ()).unwrap();
        assert!(strategy.verified && strategy.shortfall.is_none(), "{numbers:?}");
    }
    let halve_steps: fn(&mut Outline) = |outline| {
        outline.families.iter_mut().flat_map(|it| &mut it.progression).for_each(|it| it.step /= 2)
    };
    for (spoil, positions) in [
        (halve_steps, &[periodic, paired][..]),
        (|outline| outline.answers[0].answer += 8, &[paired]),
        (|outline| outline.open_moves.retain(|&n| n != 2), &[periodic, short, finite]),
    ] {
        for numbers in positions {
            assert!(matches!(responses(numbers, spoil), Err(Error::Rejected(_))), "{numbers:?}");
        }
    }
}

#[test]
fn a_family_is_confirmed_only_if_all_its_members_win() {
    let (campaign, mut naive, mut confirmed) =
        (with_verified_cone(&[8, 10, 22]), Naive::default(), 0);
    for (first, step) in
        (3..45).step_by(2).flat_map(|first| [2, 4, 8, 16].map(|step| (first, step)))
    {
        for offset in -8..=8 {
            if holds(
                &campaign,
                &[8, 10, 22],
                Statement::Family(Progression { first, step, offset }),
            ) {
                confirmed += 1;
                for x in (first..90).step_by(step as usize) {
                    assert!(
                        naive.is_p(&[8, 10, 22, x, (i64::from(x) + offset) as u32]),
                        "{x} {offset}"
                    );
                }
            }
        }
    }
    assert!(confirmed >= 8, "{confirmed}");
}

#[test]
fn an_export_does_not_depend_on_how_the_engine_reads_cells() {
    let (mut campaign, mut naive) = (with_verified_cone(&[10, 12]), Naive::default());
    let listed = exported(&mut campaign, Some(1));
    Fault::ShapeMisread.plant_in_this_thread();
    assert_eq!(exported(&mut campaign, Some(1)), listed);
    let small = Vec::from_iter(listed.iter().filter(|p| p.reduced().unwrap().frobenius() < 100));
    assert!(small.len() > 100 && small.iter().all(|position| naive.is_p(position.generators())));
}
