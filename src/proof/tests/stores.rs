//! Faults in the engines, and forgeries in a store whose checksums and marks look right.

use super::*;
use crate::campaign::knowledge::grounds;
use crate::campaign::{Campaign, Settings, Silent};
use crate::export::Filter;
use crate::format::name::SegmentName;
use crate::format::segment::Rows;
use crate::position::{Outcome, Position};
use crate::questions::recheck::{Opened, Recheck, RecheckVerdict};
use crate::questions::{self, Answer, Question};
use crate::store::Store;
use crate::store::seal::TEST_SEAL;
use crate::testing::{Fault, Naive};
use std::sync::Arc;

const BUDGET: Budget = Budget::single(1 << 28);

pub fn campaign(settings: Settings) -> Campaign {
    let store = Store::open_scratch(None, None).unwrap();
    Campaign::new(store, BUDGET, settings, Arc::new(Silent)).unwrap()
}

fn kept_campaign() -> (tempfile::TempDir, Campaign) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open_writer(folder.path(), &Default::default()).unwrap();
    (folder, Campaign::new(store, BUDGET, Settings::default(), Arc::new(Silent)).unwrap())
}

fn solve(campaign: &mut Campaign, numbers: &[u32], verify: bool) -> Result<Answer> {
    questions::solve(
        campaign,
        &position(numbers),
        Question { all_moves: false, verify, ..Question::default() },
        &Stop::default(),
    )
}

pub fn exported(campaign: &mut Campaign, gcd: Option<u32>) -> Vec<Position> {
    let mut positions = vec![];
    let keep = |position: &Position| {
        positions.push(position.clone());
        Ok(())
    };
    let filter = Filter { gcd, ..Filter::default() };
    questions::for_each_p_position(campaign, &filter, &Stop::default(), keep).unwrap();
    positions
}

fn recheck(stop: &Stop) -> Recheck<'_> {
    let (observer, disk) = (Arc::new(Silent), Default::default());
    Recheck { budget: BUDGET, observer, disk, destination: None, stop }
}

fn check_afresh(store: &Path) -> Result<RecheckVerdict> {
    recheck(&Stop::default()).store(store)
}

fn audit(campaign: &mut Campaign) -> Vec<String> {
    let mut faults = vec![];
    questions::audit(campaign, &mut faults, &Stop::default()).unwrap();
    faults
}

/// The cone of {8,10,22}, whose last block has lost all its P cells.
fn add_false_cone(store: &Store) {
    let mut cone = cone(&[8, 10, 22], 0);
    let (last, mut rows) = (cone.last_mut().unwrap(), Rows::default());
    last.head.rows().for_each(|_| rows.end_row());
    last.packed_rows = rows.pack();
    for segment in cone {
        store.add_segment(segment).unwrap();
    }
}

fn mark_everything(store: &Store) {
    for name in all_segments(store).iter().map(|segment| segment.name()) {
        let digest = store.catalogue().segment(&name).unwrap().facts.digest;
        store.mark_segment(TEST_SEAL, name, digest).unwrap();
    }
    let claims = store.catalogue().claims().to_vec();
    for stored in claims {
        let grounds = Arc::unwrap_or_clone(stored.grounds.unwrap());
        store.mark_claim(TEST_SEAL, &stored.claim.position, stored.digest, grounds).unwrap();
    }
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
        let mut verified = exported(&mut campaign, Some(1));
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
        let (folder, mut campaign) = kept_campaign();
        if is_block_false {
            add_false_cone(campaign.store());
        } else {
            let forged = claim(&[10, 16, 24, 28], Step::Short);
            campaign.store().add_claim(forged, None, Default::default()).unwrap();
        }
        solve(&mut campaign, &[6, 9], false).unwrap();
        solve(&mut campaign, &[12], false).unwrap();
        mark_everything(campaign.store());
        assert!(matches!(check_afresh(folder.path()), Err(Error::Rejected(_))));

        let faults = audit(&mut campaign);
        let why = if is_block_false { "the half {4,5,11}" } else { "Quiet End does not apply" };
        assert!(faults.len() == 1 && faults[0].contains(why), "{faults:?}");
        let listed = exported(&mut campaign, None);
        assert!(listed.contains(&position(&[6, 9])) && listed.contains(&position(&[8, 12])));
        assert!(!listed.contains(&position(&[10, 16, 24, 28])));
        assert!(audit(&mut campaign).is_empty());
    }
}

#[test]
fn a_claim_is_not_verified_by_the_cases_of_another() {
    let (folder, mut campaign) = kept_campaign();
    solve(&mut campaign, &[12, 27], true).unwrap();
    let true_one = campaign.store().catalogue().claims_on(&[12, 27]).next().unwrap().clone();
    let cases = true_one.cases.as_deref().cloned();
    let grounds = Arc::unwrap_or_clone(true_one.grounds.unwrap());
    campaign.store().add_claim(claim(&[16], Step::Prime), cases, grounds).unwrap();
    assert!(matches!(check_afresh(folder.path()), Err(Error::Rejected(_))));
    assert!(audit(&mut campaign)[0].contains("the cases of another"));
    assert!(!exported(&mut campaign, None).contains(&position(&[16])));
}

#[test]
fn an_import_replaces_a_false_segment() {
    let ((folder, mut other), mut own) = (kept_campaign(), campaign(Settings::default()));
    solve(&mut other, &[8, 10, 22], false).unwrap();
    add_false_cone(own.store());
    questions::import(&mut own, &check_afresh(folder.path()).unwrap(), &Stop::default()).unwrap();
    assert_eq!(
        own.store().read_segment(&SegmentName::of_half(&[4, 5, 11], 0)).ok(),
        other.store().read_segment(&SegmentName::of_half(&[4, 5, 11], 0)).ok()
    );
    assert!(exported(&mut own, None).contains(&position(&[8, 10, 22])));
    assert!(audit(&mut own).is_empty());
}

#[test]
fn a_false_recipe_is_rejected() {
    let follow = |recipe| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let heading = Heading { goals: Goals::of_claims(vec![any_goal()]), recipe: Some(recipe) };
        ProofWriter::new(file.as_file(), file.path(), &heading)?.finish()?;
        recheck(&Stop::default()).file(Opened::of(file.path(), MEMORY)?)
    };
    for members in [[4, 5], [4, 6], [1, 5]] {
        let recipe = Recipe { members: vec![members.to_vec()], blocks: vec![] };
        assert!(matches!(follow(recipe), Err(Error::Rejected(_))), "{members:?}");
    }
    for (half, index) in [(vec![], 0), (vec![2, 4], 0), (vec![2, 3, 4], 0)] {
        let recipe = Recipe { blocks: vec![SegmentName::of_half(&half, index)], members: vec![] };
        assert!(matches!(follow(recipe), Err(Error::Rejected(_))));
    }
    for (half, index) in [(vec![31, 32], 0), ((33..66).collect(), 0), (vec![2, 3], u32::MAX)] {
        let huge = Recipe { blocks: vec![SegmentName::of_half(&half, index)], members: vec![] };
        assert!(matches!(follow(huge), Err(Error::TooLarge(_))));
    }
}

fn proof_of(campaign: &mut Campaign, numbers: &[u32]) -> (Claim, Vec<Piece>) {
    assert!(solve(campaign, numbers, true).unwrap().verified);
    let (store, stop) = (campaign.store(), Stop::default());
    let goal = claim(numbers, store.catalogue().steps(numbers).next().unwrap().step);
    let grounds_of = |stored: &_| grounds::of_stored(campaign.knowledge(), stored);
    let selection =
        Selection::of(store, std::slice::from_ref(&goal), Default::default(), &grounds_of, &stop)
            .unwrap();
    let (recipe, mut pieces) = (selection.recipe(), vec![]);
    for segment in needed_segments(&recipe, store, &stop).unwrap() {
        pieces.push(Piece::Segment(store.read_segment(&segment.name()).unwrap()));
    }
    let mut keep = |batch| {
        pieces.push(Piece::Batch(batch));
        Ok(())
    };
    let members = NeededMembers::of(store, &recipe.members, MEMORY, &stop).unwrap();
    members.for_each(store, &stop, &mut keep).unwrap();
    pieces.extend(selection.pieces());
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
