mod durability;
mod progress;

use super::*;
use crate::budget::Budget;
use crate::campaign::frontier::costs::stock;
use crate::campaign::{Bounds, Campaign, Observer, Settings, Silent, status};
use crate::engines::estimates::rough_shapes;
use crate::engines::gcd2::cost;
use crate::engines::{SegmentId, cone};
use crate::error::Error;
use crate::format::name::Engine;
use crate::format::segment::{SegmentSource, Tail};
use crate::position::{Outcome, Position};
use crate::stop::Stop;
use crate::store::Store;
use crate::testing::{Fault, Naive, random_finite};
use parking_lot::Mutex;
use std::sync::Arc;

fn campaign(settings: Settings) -> Campaign {
    observed(settings, Arc::new(Silent))
}

fn observed(settings: Settings, observer: Arc<dyn Observer>) -> Campaign {
    let (store, budget) =
        (Store::open_scratch(None, None), Budget::new(Some(2), Some(1 << 30), None));
    Campaign::new(store.unwrap(), budget.unwrap(), settings, observer).unwrap()
}

fn with_cone(root: &str, rows: u32) -> Campaign {
    let mut campaign = campaign(Settings::default());
    let half = root.parse::<Position>().unwrap().half().unwrap();
    let bounds = Bounds { rows: Some(rows), max_answer: None };
    search(
        &mut campaign,
        &[Target::WholeCone(SegmentId::of_half(half, 0))],
        bounds,
        &Stop::default(),
    )
    .unwrap();
    campaign
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(1).map(|line| line.split('\t').collect())
}

fn period(campaign: &Campaign, position: &Position) -> String {
    match campaign.store().summary(Engine::Gcd2, position.half().unwrap().generators()).tail {
        Tail::Periodic { period, .. } => (2 * period).to_string(),
        _ => String::new(),
    }
}

fn assert_cone_agrees(root: &str, table: &str) {
    let campaign = with_cone(root, 4096);
    assert_eq!(campaign.status().blocks as usize, rows(table).count());
    for row in rows(table) {
        let position: Position = row[0].parse().unwrap();
        let half = position.half().unwrap();
        let list = |moves: Vec<u32>| Vec::from_iter(moves.iter().map(u32::to_string)).join(",");
        let odd = campaign.store().summary(Engine::Gcd2, half.generators()).winning_rows;
        let is_p = |n: &u32| {
            campaign.knowledge().outcome(&position.adjoin(*n)).unwrap() == Some(Outcome::P)
        };
        let even = list(half.gaps().map(|gap| 2 * gap).filter(is_p).collect());
        let outcome = status::outcome_name(campaign.knowledge().outcome(&position).unwrap())
            .replace("unknown", "?");
        let odd = list(odd.iter().map(|row| 2 * row + 1).collect());
        assert_eq!([outcome, odd, even, period(&campaign, &position)], row[1..], "{position}");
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
    let campaigns = [
        campaign(Settings { use_tablebase: false, ..Settings::default() }),
        with_cone("10,14", 256),
    ];
    for mut campaign in campaigns {
        for _ in 0..150 {
            let position = random_finite(&mut random, 10, 45);
            let question = Question { all_moves: true, verify: true, ..Question::default() };
            let answer = solve(&mut campaign, &position, question, &Stop::default()).unwrap();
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
    let budget = Budget::single(1 << 20);
    let settings = Settings { use_tablebase: false, ..Settings::default() };
    let store = Store::open_scratch(None, None).unwrap();
    let mut campaign = Campaign::new(store, budget, settings, Arc::new(Silent)).unwrap();
    let question = Question { all_moves: true, verify: true, ..Question::default() };
    let answer =
        solve(&mut campaign, &"16,23,36".parse().unwrap(), question, &Stop::default()).unwrap();
    assert_eq!((answer.outcome, answer.verified), (Some(Outcome::P), true));

    const LEAST_BYTES_A_MEMBER: u64 = 28;
    assert!(campaign.status().verified_finite_p_positions * LEAST_BYTES_A_MEMBER > budget.memory);
}

#[test]
fn a_journal_is_loaded_again_after_it_was_forgotten() {
    let settings =
        Settings { use_tablebase: false, verify_as_it_goes: true, ..Settings::default() };
    let (mut campaign, stop) = (campaign(settings), Stop::default());
    let question = Question { all_moves: true, verify: true, ..Question::default() };
    solve(&mut campaign, &"11,13".parse().unwrap(), question, &stop).unwrap();
    let members = campaign.status().finite_p_positions;
    campaign.forget();
    solve(&mut campaign, &"11,13".parse().unwrap(), question, &stop).unwrap();
    assert_eq!(campaign.status().finite_p_positions, members);
    let answer = solve(&mut campaign, &"11,17".parse().unwrap(), question, &stop).unwrap();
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
    Fault::EvenMoveForgotten.plant_in_this_thread();
    let heard = Arc::new(Announcements::default());
    let mut campaign =
        observed(Settings { verify_as_it_goes: true, ..Settings::default() }, heard.clone());
    let target = Target::Opening { opening: 16, max_reply: Some(14) };
    assert!(matches!(
        search(&mut campaign, &[target], Bounds::default(), &Stop::default()),
        Err(Error::Rejected(_))
    ));
    let heard = heard.0.lock();
    assert!(heard.iter().all(|line| !line.starts_with("opening")), "{heard:?}");

    Fault::remove_from_this_thread();
    let heard = Arc::new(Announcements::default());
    let mut campaign =
        observed(Settings { verify_as_it_goes: true, ..Settings::default() }, heard.clone());
    let target = Target::Opening { opening: 16, max_reply: Some(14) };
    search(&mut campaign, &[target], Bounds::default(), &Stop::default()).unwrap();
    assert!(heard.0.lock().iter().any(|line| line.starts_with("opening 16: 10 is answered")));
}

#[test]
fn a_cone_is_costed_by_what_the_store_lacks() {
    let campaign = with_cone("16,20,34", 256);
    let (store, half) = (&|half: &_| stock(campaign.store(), Engine::Gcd2, half), |root: &str| {
        root.parse::<Position>().unwrap().half().unwrap()
    });
    let estimate = |root| {
        cost::estimate_cone(store, &half(root), 0, f64::INFINITY, rough_shapes, &Stop::default())
    };
    assert_eq!(estimate("16,20,34").seconds, 0.0);

    let stored: Vec<_> = cone::cores(&half("16,20,34"), |_| true).collect();
    let lacking: Vec<_> = cone::cores(&half("16,26"), |half| !stored.contains(half)).collect();
    let (counted, shapes) = (
        cost::count_cone(store, &half("16,26"), || false),
        lacking.iter().map(cone::count_shapes).sum(),
    );
    assert_eq!(
        (counted.blocks, counted.shapes, counted.is_partial),
        (lacking.len() as u64, shapes, false)
    );
    assert!((0.6..1.6).contains(&(estimate("16,26").seconds / counted.seconds)));
}

#[test]
fn look_ups_write_nothing() {
    let campaign = with_cone("8,10,22", 256);
    let claims = || campaign.store().catalogue().claims().len();
    let before = claims();
    for (position, outcome) in [
        ("8,12", Some(Outcome::P)),
        ("7", Some(Outcome::P)),
        ("4,5,11", Some(Outcome::P)),
        ("8", None),
    ] {
        assert_eq!(
            campaign.knowledge().outcome_with_cells(&position.parse().unwrap()).unwrap(),
            outcome,
            "{position}"
        );
    }
    assert_eq!(claims(), before);
}

#[test]
fn a_panic_in_a_task_is_an_internal_error_and_no_outcome() {
    Fault::Panic.plant_in_this_thread();
    let mut campaign = campaign(Settings::default());
    let answer =
        solve(&mut campaign, &"8,14".parse().unwrap(), Question::default(), &Stop::default());
    assert!(matches!(answer, Err(Error::Internal(_))), "{answer:?}");
    assert_eq!(campaign.status().blocks, 0);
}
