use super::knowledge::half_of;
use super::*;
use crate::budget::Budget;
use crate::error::Error;
use crate::format::segment::{SegmentSource, Tail};
use crate::position::{Outcome, Position};
use crate::stop::Stop;
use crate::store::Store;
use crate::tablebase::cone;
use crate::testing::{Fault, Naive, random_finite};
use parking_lot::Mutex;
use std::sync::Arc;

pub(super) fn session(settings: Settings) -> Session {
    let (store, budget) =
        (Store::open_scratch(None, None), Budget::new(Some(2), Some(1 << 30), None));
    Session::new(store.unwrap(), budget.unwrap(), (settings, true), Arc::new(Silent)).unwrap()
}

fn with_cone(root: &str, rows: u32) -> Session {
    let mut session = session(Settings { rows: Some(rows), ..Settings::default() });
    let half = half_of(&root.parse().unwrap()).unwrap();
    session.search(&[Target::WholeCone(half)], &Stop::default()).unwrap();
    session
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect())
}

fn period(session: &Session, position: &Position) -> String {
    match session.store.summary(half_of(position).unwrap().generators()).tail {
        Tail::Periodic { period, .. } => (2 * period).to_string(),
        _ => String::new(),
    }
}

fn assert_cone_agrees(root: &str, table: &str) {
    let mut session = with_cone(root, 4096);
    assert_eq!(session.status().blocks as usize, rows(table).count());
    for row in rows(table) {
        let position: Position = row[0].parse().unwrap();
        let half = half_of(&position).unwrap();
        let list = |moves: Vec<u32>| Vec::from_iter(moves.iter().map(u32::to_string)).join(",");
        let odd = session.store.summary(half.generators()).winning_rows;
        let mut is_p = |n: &u32| session.known(&position.after(*n)).unwrap() == Some(Outcome::P);
        let even = list(half.gaps().map(|gap| 2 * gap).filter(&mut is_p).collect());
        let outcome =
            status::outcome_name(session.known(&position).unwrap()).replace("unknown", "?");
        let odd = list(odd.iter().map(|row| 2 * row + 1).collect());
        assert_eq!([outcome, odd, even, period(&session, &position)], row[1..], "{position}");
    }
}

#[test]
fn a_whole_cone_agrees_with_another_program() {
    assert_cone_agrees("14,26", include_str!("../../data/cones/14-26.tsv"));
}

#[test]
#[ignore = "slow; `scripts/test -- --include-ignored` runs it"]
fn larger_cones_agree_with_another_program() {
    assert_cone_agrees("16,26", include_str!("../../data/cones/16-26.tsv"));
    assert_cone_agrees("18,22", include_str!("../../data/cones/18-22.tsv"));
}

#[test]
fn periods_agree_with_the_published_ones() {
    for row in rows(include_str!("../../data/published/periods.tsv")) {
        assert_eq!(period(&with_cone(row[0], 1 << 20), &row[0].parse().unwrap()), row[1]);
    }
}

#[test]
fn every_winning_move_matches_play_whichever_engine_is_used() {
    let (mut random, mut naive) = (fastrand::Rng::with_seed(4), Naive::default());
    let sessions = [
        session(Settings { use_tablebase: false, ..Settings::default() }),
        with_cone("10,14", 256),
    ];
    for mut session in sessions {
        for _ in 0..150 {
            let position = random_finite(&mut random, 10, 45);
            let question = Question { all_moves: true, verify: true };
            let answer = session.solve(&position, question, &Stop::default()).unwrap();
            let moves = naive.winning_moves(position.generators());
            let outcome = if moves.is_empty() { Outcome::P } else { Outcome::N };
            assert_eq!(
                (answer.outcome, answer.winning_moves),
                (Some(outcome), moves),
                "{position}"
            );
            assert!(answer.complete && answer.verified, "{position}");
        }
    }
}

#[test]
fn a_journal_that_outgrows_the_memory_is_still_verified() {
    let budget = Budget { threads: 1, memory: 1 << 20, disk: None };
    let settings = Settings { use_tablebase: false, ..Settings::default() };
    let store = Store::open_scratch(None, None).unwrap();
    let mut session = Session::new(store, budget, (settings, true), Arc::new(Silent)).unwrap();
    let question = Question { all_moves: true, verify: true };
    let answer = session.solve(&"13,17".parse().unwrap(), question, &Stop::default()).unwrap();
    assert_eq!((answer.winning_moves, answer.verified), (vec![15, 27], true));

    let share = session::Shares::of(budget.memory, settings, true).journal_checker;
    const LEAST_BYTES_A_MEMBER: u64 = 28;
    assert!(session.status().verified_finite_p_positions * LEAST_BYTES_A_MEMBER > share);
}

#[test]
fn the_checker_loads_the_journal_beside_the_first_search() {
    let settings =
        Settings { use_tablebase: false, verify_as_it_goes: true, ..Settings::default() };
    let (mut session, stop) = (session(settings), Stop::default());
    let question = Question { all_moves: true, verify: true };
    session.solve(&"11,13".parse().unwrap(), question, &stop).unwrap();
    session.forget();
    assert!(session.journal.is_behind(&session.store));

    let next: Position = "11,17".parse().unwrap();
    session.search_finite(std::slice::from_ref(&next), std::time::Duration::ZERO, &stop).unwrap();
    assert!(!session.journal.is_behind(&session.store));
    let answer = session.solve(&next, question, &stop).unwrap();
    assert_eq!((answer.winning_moves, answer.verified), (vec![24, 71], true));
}

#[derive(Default)]
struct Announcements(Mutex<Vec<String>>);

impl Observer for Announcements {
    fn announce(&self, message: &str) {
        self.0.lock().push(message.into());
    }
}

#[test]
fn a_reply_that_the_checker_rejects_is_not_announced() {
    let mut session = session(Settings { verify_as_it_goes: true, ..Settings::default() });
    let heard = Arc::new(Announcements::default());
    session.observer = heard.clone();
    let plant = |_| Fault::EvenMoveForgotten.plant_in_this_thread();
    let faulty = rayon::ThreadPoolBuilder::new().num_threads(1).start_handler(plant);
    session.pool = faulty.build().unwrap();

    let target = Target::Opening { opening: 16, max_reply: Some(14) };
    assert!(matches!(session.search(&[target], &Stop::default()), Err(Error::Rejected(_))));
    let heard = heard.0.lock();
    assert!(heard.contains(&"opening 16: 2 is answered by 3 (verified)".into()), "{heard:?}");
    assert!(heard.iter().all(|line| line.ends_with("(verified)")), "{heard:?}");
}

#[test]
fn long_shots_use_up_a_share_faster_than_likely_jobs() {
    let work = explore::Work::Search("5,7,8".parse().unwrap());
    let job = |odds: f64| explore::Job { work: work.clone(), seconds: 2.0, odds, path: vec![] };
    assert_eq!([1.0, 3.0, 12.0, 1e6].map(|odds| job(odds).weight()), [1.0, 1.0, 2.0, 10.0]);
}

#[test]
fn a_cone_is_costed_by_what_the_store_lacks() {
    let mut session = with_cone("16,20,34", 256);
    let mut cost = |root: &str, most_seconds| {
        let half = half_of(&root.parse().unwrap()).unwrap();
        let Session { costs, store, pool, .. } = &mut session;
        let cost = costs.cone((store, pool), (&half, 0), most_seconds, &Stop::default());
        (cost.blocks, cost.shapes, cost.is_partial)
    };
    assert_eq!(cost("16,20,34", f64::INFINITY), (0, 0, false));
    // Its largest block alone shows that the cone takes more than a millisecond.
    assert!(matches!(cost("16,26", 0.001), (1, _, true)));

    let stored: Vec<_> =
        cone::halves(&half_of(&"16,20,34".parse().unwrap()).unwrap(), |_| true).collect();
    let root = half_of(&"16,26".parse().unwrap()).unwrap();
    let lacking: Vec<_> = cone::halves(&root, |half| !stored.contains(half)).collect();
    let shapes = lacking.iter().map(cone::count_shapes).sum();
    assert_eq!(cost("16,26", f64::INFINITY), (lacking.len() as u64, shapes, false));
}
