//! Faults in the engines, and forgeries in a store whose checksums and marks look right.

use super::*;
use crate::campaign::{self, Answer, Campaign, Question, Settings, Silent};
use crate::export::Filter;
use crate::format::segment::{Rows, SegmentSource};
use crate::position::{Outcome, Position};
use crate::store::Store;
use crate::testing::{Fault, Naive};
use std::sync::Arc;

const BUDGET: Budget = Budget::single(1 << 28);

pub fn campaign(settings: Settings) -> Campaign {
    let store = Store::open_scratch(None, None).unwrap();
    Campaign::new(store, BUDGET, settings, Arc::new(Silent)).unwrap()
}

fn solve(campaign: &mut Campaign, numbers: &[u32], verify: bool) -> Result<Answer> {
    campaign::solve(
        campaign,
        &position(numbers),
        Question { all_moves: false, verify },
        &Stop::default(),
    )
}

pub fn exported(store: &Store, gcd: Option<u32>) -> Vec<Position> {
    let mut positions = vec![];
    let keep = |position: &Position| {
        positions.push(position.clone());
        Ok(())
    };
    Filter { gcd, ..Filter::default() }.for_each(store, &Stop::default(), keep).unwrap();
    positions
}

fn check_afresh(store: &Store) -> Result<Checked> {
    let stop = Stop::default();
    let mut checker = Checker::new(limits(), &stop)?;
    for_each_in_store(store, &mut |piece| checker.take(piece))?;
    checker.finish()
}

fn audit(campaign: &mut Campaign) -> Vec<String> {
    let mut faults = vec![];
    campaign::audit(campaign, &mut faults, &Stop::default()).unwrap();
    faults
}

/// The cone of {8,10,22}, whose last block has lost all its P cells.
fn add_false_cone(store: &Store) {
    let mut cone = cone(&[8, 10, 22], 0);
    let (last, mut rows) = (cone.last_mut().unwrap(), Rows::default());
    last.head.rows().for_each(|_| rows.end_row());
    last.packed_rows = rows.pack();
    cone.into_iter().for_each(|segment| store.add_segment(segment).unwrap());
}

fn mark_everything(store: &Store) {
    let catalogue = store.catalogue();
    let segments = catalogue.blocks().flat_map(|(_, block)| block.digests_from(0));
    let digests: Vec<_> = segments.chain(catalogue.claims().iter().map(|c| c.digest)).collect();
    drop(catalogue);
    digests.into_iter().for_each(|digest| store.mark(digest).unwrap());
}

#[test]
fn a_fault_planted_in_each_engine_is_caught_and_its_results_are_made_again() {
    let blocks_only = Settings::default();
    let search_only = Settings { use_tablebase: false, ..Settings::default() };
    for (fault, settings, numbers) in [
        (Fault::EvenMoveForgotten, blocks_only, &[8, 14][..]),
        (Fault::WinOverlooked, search_only, &[9, 10, 12, 17]),
    ] {
        let mut naive = Naive::default();
        fault.plant_in_this_thread();
        let mut campaign = campaign(settings);

        let verdict = solve(&mut campaign, numbers, true);
        assert!(matches!(verdict, Err(Error::Rejected(_))), "{fault:?}: {verdict:?}");
        let mut verified = exported(campaign.store(), Some(1));
        verified.retain(|position| position.reduced().unwrap().frobenius() < 100);
        assert!(verified.iter().all(|position| naive.is_p(position.generators())));

        Fault::remove_from_this_thread();
        let mut campaign =
            Campaign::new(campaign.store().clone(), BUDGET, settings, Arc::new(Silent)).unwrap();
        let answer = solve(&mut campaign, numbers, true).unwrap();
        assert!(answer.verified && answer.outcome == Some(Outcome::P));
    }
}

#[test]
fn false_marks_do_not_survive_a_fresh_check() {
    for is_block_false in [true, false] {
        let mut campaign = campaign(Settings::default());
        if is_block_false {
            add_false_cone(campaign.store());
        } else {
            campaign.store().add_claim(claim(&[10, 16, 24, 28], Step::Short)).unwrap();
        }
        solve(&mut campaign, &[6, 9], false).unwrap();
        solve(&mut campaign, &[12], false).unwrap();
        mark_everything(campaign.store());
        assert!(matches!(check_afresh(campaign.store()), Err(Error::Rejected(_))));

        let faults = audit(&mut campaign);
        let why = if is_block_false { "the half {4,5,11}" } else { "Quiet End does not apply" };
        assert!(faults.len() == 1 && faults[0].contains(why), "{faults:?}");
        let listed = exported(campaign.store(), None);
        assert!(listed.contains(&position(&[6, 9])) && listed.contains(&position(&[8, 12])));
        assert!(!listed.contains(&position(&[10, 16, 24, 28])));
        assert!(audit(&mut campaign).is_empty());
    }
}

#[test]
fn an_import_replaces_a_false_segment() {
    let (mut other, mut own) = (campaign(Settings::default()), campaign(Settings::default()));
    solve(&mut other, &[8, 10, 22], false).unwrap();
    add_false_cone(own.store());
    campaign::import(&mut own, &check_afresh(other.store()).unwrap(), &Stop::default()).unwrap();
    assert_eq!(
        own.store().segment(&[4, 5, 11], 0).ok(),
        other.store().segment(&[4, 5, 11], 0).ok()
    );
    assert!(exported(own.store(), None).contains(&position(&[8, 10, 22])));
    assert!(audit(&mut own).is_empty());
}

#[test]
fn a_false_recipe_is_rejected() {
    let follow =
        |recipe| campaign::follow(campaign(Settings::default()), &recipe, &Stop::default());
    for members in [[4, 5], [4, 6], [1, 5]] {
        let recipe = Recipe { members: vec![members.to_vec()], blocks: vec![] };
        assert!(matches!(follow(recipe), Err(Error::Rejected(_))), "{members:?}");
    }
    for block in [(vec![], 0), (vec![2, 4], 0), (vec![2, 3, 4], 0)] {
        let recipe = Recipe { blocks: vec![block], members: vec![] };
        assert!(matches!(follow(recipe), Err(Error::Rejected(_))));
    }
    for block in [(vec![31, 32], 0), ((33..66).collect(), 0), (vec![2, 3], u32::MAX)] {
        let huge = Recipe { blocks: vec![block], members: vec![] };
        assert!(matches!(follow(huge), Err(Error::TooLarge(_))));
    }
}

fn proof_of(campaign: &mut Campaign, numbers: &[u32]) -> (Claim, Vec<Piece>) {
    assert!(solve(campaign, numbers, true).unwrap().verified);
    let (store, stop) = (campaign.store(), Stop::default());
    let goal = claim(numbers, store.catalogue().steps(numbers).next().unwrap().0);
    let Selection { claims, recipe } =
        Selection::of(store, std::slice::from_ref(&goal), MEMORY, &stop).unwrap();
    let mut pieces = vec![];
    let mut keep = |piece| {
        pieces.push(piece);
        Ok(())
    };
    for_each_needed(&recipe, store, MEMORY, &stop, &mut keep).unwrap();
    pieces.extend(claims);
    (goal, pieces)
}

#[test]
fn a_proof_holds_no_segment_that_it_can_do_without() {
    let mut campaign = campaign(Settings::default());
    solve(&mut campaign, &[8, 30, 34], true).unwrap();
    solve(&mut campaign, &[10, 14], true).unwrap();
    let (goal, pieces) = proof_of(&mut campaign, &[8, 10, 22]);
    assert_accepted(&goal, &pieces);
    for place in (0..pieces.len()).filter(|&place| matches!(pieces[place], Piece::Segment(_))) {
        assert!(rejection(&goal, &[&pieces[..place], &pieces[place + 1..]].concat()).is_some());
    }
}

#[test]
fn seeded_changes_of_claims_are_accepted_only_if_true() {
    use Step::*;
    let (mut random, mut truth) = (fastrand::Rng::with_seed(9), campaign(Settings::default()));
    let (mut accepted, mut rejected) = (0, 0);
    for numbers in [&[12, 15, 18][..], &[8, 10, 22], &[8, 14]] {
        let (goal, mut pieces) = proof_of(&mut campaign(Settings::default()), numbers);
        pieces.push(Piece::Claim(goal));
        let first = pieces.iter().position(|piece| matches!(piece, Piece::Claim(_))).unwrap();
        for _ in 0..250 {
            let Piece::Claim(mut forged) = pieces[random.usize(first..pieces.len())].clone() else {
                unreachable!("the claims come last")
            };
            let steps = [Symmetric, Prime, Pairing, Short, Periodic, Cell, Journal];
            match random.u8(..3) {
                0 => forged.step = random.choice(steps).unwrap(),
                1 => forged.step = Move(random.u32(..24)),
                _ => {
                    *random.choice(&mut forged.position).unwrap() = random.u32(2..28);
                    forged.position = position(&forged.position).generators().to_vec();
                }
            }
            if rejection(&forged, &pieces).is_some() {
                rejected += 1;
                continue;
            }
            accepted += 1;
            let played = if let Move(n) = forged.step { vec![n] } else { vec![] };
            let answer = solve(&mut truth, &[forged.position, played].concat(), false).unwrap();
            let expected = if forged.step == Symmetric { Outcome::N } else { Outcome::P };
            assert_eq!(answer.outcome, Some(expected), "{answer:?}");
        }
    }
    assert!(accepted > 30 && rejected > 400, "{accepted} {rejected}");
}
