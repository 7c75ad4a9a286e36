//! Conditional results, on ledgers that are made from the tables of solved cones.

use super::Knowledge;
use super::conditional::{Conditional, ConditionalOutcome};
use super::lookup::TablebaseUse;
use crate::engines::SegmentId;
use crate::format::segment::Tail;
use crate::position::{Position, theorems};
use crate::store::seal::TEST_SEAL;
use crate::store::{SegmentFacts, Store, Voided};
use crate::testing::position;
use std::sync::Arc;

struct Solved {
    position: Position,
    /// The small letters hold if no position of the cone has a farther winner.
    outcome: char,
    winners: Vec<u32>,
}

fn solved(table: &str) -> Vec<Solved> {
    let rows = table.lines().skip(1).map(|row| Vec::from_iter(row.split('\t')));
    let row = |row: Vec<&str>| Solved {
        position: row[0].parse().unwrap(),
        outcome: row[2].parse().unwrap(),
        winners: row[3].split(',').filter_map(|n| n.parse().ok()).collect(),
    };
    rows.map(row).collect()
}

fn cone_of_15_27() -> Vec<Solved> {
    solved(include_str!("../../../data/cones/gcd3-15-27.tsv"))
}

/// Puts the segments of a block with these winners into the ledger, verified, up to a move.
fn record(store: &Store, position: &Position, winners: &[u32], last_move: u32) {
    let first = SegmentId::first_of(position).unwrap();
    let dead_from =
        winners.first().map(|winner| 2 * winner + 3 * first.core.frobenius() as u32 + 1);
    for index in 0..=first.engine.segment_of_move(last_move) {
        let (rows, name) = (first.engine.rows_of_segment(index), first.at(index).name());
        let dead_from = dead_from.filter(|&row| row <= rows.end);
        let tail = dead_from.map_or(Tail::Open, |preperiod| Tail::Dead { preperiod });
        let winning_rows = winners.iter().copied().filter(|winner| rows.contains(winner)).collect();
        let facts = SegmentFacts {
            shapes: 1,
            winning_rows,
            tail,
            digest: [1 + winners.len() as u8; 32],
            bytes: 0,
        };
        store.add_evicted_segment(name.clone(), facts.clone()).unwrap();
        store.mark_segment(TEST_SEAL, name, facts.digest).unwrap();
        if tail.ends_block() {
            return;
        }
    }
}

fn store_of(cone: &[Solved], hidden: &[&Position], last_move: u32) -> Arc<Store> {
    let store = Store::open_scratch(None, None).unwrap();
    for Solved { position, winners, .. } in cone {
        record(&store, position, if hidden.contains(&position) { &[] } else { winners }, last_move);
    }
    Arc::new(store)
}

fn agrees(result: &Conditional, solved: &Solved) -> bool {
    (result.outcome == ConditionalOutcome::P) == solved.outcome.eq_ignore_ascii_case(&'p')
}

#[test]
fn the_conditional_results_of_a_cone_are_its_small_letters() {
    for cone in [cone_of_15_27(), solved(include_str!("../../../data/cones/gcd3-12-27.tsv"))] {
        let store = store_of(&cone, &[], 1000);
        for it in &cone {
            let result = Conditional::of(&store.catalogue(), &it.position);
            assert_eq!(result.is_some(), it.outcome.is_lowercase(), "{}", it.position);
            assert!(
                result.is_none_or(|result| result.verified && agrees(&result, it)),
                "{}",
                it.position
            );
        }
    }
}

#[test]
fn nothing_is_stated_below_the_least_bound() {
    let cone = cone_of_15_27();
    let opening =
        |last_move| Conditional::of(&store_of(&cone, &[], last_move).catalogue(), &position(&[27]));
    assert_eq!(opening(800), None);
    let result = opening(1000).unwrap();
    let assumed = Vec::from_iter(result.assumes.iter().map(|it| it.position.to_string()));
    assert_eq!(
        (result.conclusion(), assumed.join(" ")),
        ("N by 15".into(), "{15,27,39,48} {15,27,63,66}".into())
    );
}

#[test]
fn a_result_on_hidden_winners_is_true_or_has_a_false_assumption_and_is_corrected() {
    let (cone, mut random) = (cone_of_15_27(), fastrand::Rng::with_seed(27));
    // An earlier winner may be a move that Short needs, and hiding that would be no assumption but a lie.
    let can_hide =
        |it: &&Solved| !theorems::is_short(&it.position) && it.winners.first() > Some(&31);
    let (mut true_results, mut false_results) = (0, 0);
    for _ in 0..40 {
        let hidden = Vec::from_iter(
            cone.iter().filter(can_hide).filter(|_| random.bool()).map(|it| &it.position),
        );
        let store = store_of(&cone, &hidden, 1000);
        let mut knowledge = Knowledge::new(store.clone(), TablebaseUse::On);
        for it in &cone {
            let Some(result) = Conditional::of(&store.catalogue(), &it.position) else { continue };
            let has_false_assumption =
                result.assumes.iter().any(|it| hidden.contains(&&it.position));
            assert!(
                result.verified && (agrees(&result, it) || has_false_assumption),
                "{}",
                it.position
            );
            *(if agrees(&result, it) { &mut true_results } else { &mut false_results }) += 1;
            assert_eq!(knowledge.derive(&it.position).unwrap(), None, "{}", it.position);
        }
        for it in cone.iter().filter(|it| hidden.contains(&&it.position)) {
            let first = SegmentId::first_of(&it.position).unwrap();
            let segments = (0..10).map(|index| first.at(index).name()).collect();
            store.void(TEST_SEAL, Voided { segments, ..Voided::default() }).unwrap();
            record(&store, &it.position, &it.winners, 1000);
        }
        for it in &cone {
            let result = Conditional::of(&store.catalogue(), &it.position);
            assert_eq!(result.is_some(), it.outcome.is_lowercase(), "{}", it.position);
            assert!(result.is_none_or(|result| agrees(&result, it)), "{}", it.position);
        }
    }
    assert!(true_results > 100 && false_results > 20, "{true_results} and {false_results}");
}
