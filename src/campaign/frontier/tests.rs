//! The frontier's choices, on the simulated executor.

use super::agenda::{AgendaKind, Draft};
use super::appraiser::Appraiser;
use super::checkpoint::{Checkpoint, ConditionalWay, GoalState};
use super::chooser::Aim;
use super::goals::{ConditionalUse, Goals};
use super::leaves::{Pricing, Terms};
use super::moves::{Moves, is_hopeless_from};
use super::odds::{self, BetClass, BetKind, BetTally, OddsTable};
use super::state::FrontierState;
use super::ways::{Action, Appraisal, Way};
use crate::budget::Budget;
use crate::campaign::certifier::Vigilance;
use crate::campaign::executor::simulated::{Simulated, Trace, World};
use crate::campaign::knowledge::lookup::TablebaseUse;
use crate::campaign::knowledge::{Knowledge, hinges};
use crate::campaign::status::{ReplyState, Status};
use crate::campaign::task::{BlockMemory, Job, Stage};
use crate::campaign::{Bounds, Campaign, Observer, Settings, Silent};
use crate::error::Error;
use crate::format::claim::{Claim, Step};
use crate::position::{Position, theorems};
use crate::questions::{self, Stopped, Target};
use crate::stop::Stop;
use crate::store::Store;
use crate::testing::position;
use rustc_hash::FxHashSet;
use std::sync::Arc;

fn scratch() -> Arc<Store> {
    Arc::new(Store::open_scratch(None, None).unwrap())
}

struct Run {
    campaign: Campaign,
    status: Status,
    stopped: Stopped,
    trace: Trace,
}

#[derive(Default)]
struct Activities(parking_lot::Mutex<Vec<String>>);

impl Observer for Activities {
    fn begin(&self, activity: &str, _: Option<u64>) {
        self.0.lock().push(activity.into());
    }
}

fn campaign_on(store: Arc<Store>, executor: Simulated) -> Campaign {
    observed_on(store, executor, Arc::new(Silent))
}

fn observed_on(store: Arc<Store>, executor: Simulated, observer: Arc<dyn Observer>) -> Campaign {
    let budget = Budget::single(1 << 28);
    let settings = Settings { verify_as_it_goes: true, ..Settings::default() };
    let mut campaign = Campaign::new(store, budget, settings, observer).unwrap();
    campaign.set_executor(Box::new(executor));
    campaign
}

fn run_on(store: Arc<Store>, executor: Simulated, target: Target) -> Run {
    let (trace, mut campaign) = (executor.trace.clone(), campaign_on(store, executor));
    let stopped =
        questions::search(&mut campaign, &[target], Bounds::default(), &Stop::default()).unwrap();
    let trace = std::mem::take(&mut *trace.lock());
    Run { status: campaign.status(), campaign, stopped, trace }
}

fn run(world: World, core_seconds: f64, target: Target) -> Run {
    let store = scratch();
    run_on(store.clone(), Simulated::new(store, world, 2, core_seconds), target)
}

fn main_job() -> Target {
    Target::Products { primes: vec![2, 3], max_opening: None, max_reply: None }
}

impl Run {
    fn builds(&self) -> Vec<(Vec<u32>, u32)> {
        let build = |job: &Job| match job {
            Job::Segment(job) if job.stage == Stage::Build => {
                Some((job.segment.position().generators().to_vec(), job.segment.index))
            }
            _ => None,
        };
        self.trace.jobs.iter().filter_map(build).collect()
    }
}

fn appraise(knowledge: &Knowledge, record: &[BetTally], goal: &[u32], ceiling: f64) -> Appraisal {
    let terms = Terms {
        room: u64::MAX,
        knowledge,
        odds: &OddsTable::of(record),
        bounds: Bounds::default(),
        memory: BlockMemory { pool: 1 << 32, budget: 1 << 34 },
        stop: &Stop::default(),
        stalled: &FxHashSet::default(),
        pricing: Pricing::ForWork,
    };
    Appraiser::new(terms, &mut FrontierState::default()).goal(&position(goal), ceiling).unwrap()
}

#[test]
fn a_run_is_the_same_every_time_and_builds_nothing_twice() {
    let [first, second] = [(); 2].map(|()| run(World::Invented, 0.5, main_job()));
    assert_eq!(format!("{:?}", first.trace.jobs), format!("{:?}", second.trace.jobs));
    assert!(first.builds().len() > 100);
    assert_eq!(FxHashSet::from_iter(first.builds()).len(), first.builds().len());
}

#[test]
fn low_openings_and_low_replies_are_worth_more_and_a_shared_goal_counts_for_both() {
    let knowledge = Knowledge::new(scratch(), TablebaseUse::On);
    let mut goals = Goals::of_openings(Box::new([16, 18, 36, 54].into_iter()), Some(60));
    goals.weigh(1e6, &knowledge, &mut FrontierState::default());
    let worth = |numbers: &[u32]| goals.open[&position(numbers)].worth;
    assert!(worth(&[16, 20]) > worth(&[16, 22]) && worth(&[16, 22]) > worth(&[36, 22]));
    assert!(worth(&[16, 54]) > worth(&[16, 52]), "it is a reply to 16 and to 54");
    assert_eq!(goals.replies_served(&position(&[16, 54])), [(16, 54), (54, 16)]);
    // The reply 18 to 36 and to 54 is the opening 18.
    assert!(!goals.open.contains_key(&position(&[18])));
}

#[test]
fn the_time_of_the_goals_and_of_the_kinds_adds_up() {
    let Run { campaign, status, .. } = run(World::Invented, 2.0, main_job());
    let time = status.core_seconds_by_kind;
    assert!(
        (time.total() - status.core_seconds).abs() < 1e-9 && (1.99..2.1).contains(&time.total())
    );
    let of_goals: f64 =
        campaign.frontier.checkpoint().goals.values().map(|goal| goal.core_seconds).sum();
    // A goal that is decided takes its account with it, and most are.
    let of_tasks = time.total() - time.idle;
    assert!((0.05 * of_tasks..=of_tasks).contains(&of_goals), "{of_goals} {time:?}");
}

#[test]
fn an_open_reply_shows_a_likely_way_and_not_its_cheapest_long_shot() {
    let run = run(World::Invented, 6.0, Target::Opening { opening: 32, max_reply: Some(50) });
    let open = run.status.openings[0].replies.iter().filter(|r| r.status == ReplyState::Open);
    let outlooks = open.map(|reply| &reply.outlook);
    let outlooks = Vec::from_iter(outlooks.filter(|it| it.next_task_core_seconds.is_some()));
    assert!(outlooks.len() >= 2, "{:?}", run.status.openings[0]);
    for outlook in outlooks {
        let way = outlook.next_task.as_deref().unwrap();
        assert!(
            way.contains("the cone of") && outlook.next_task_chance > Some(0.02),
            "{outlook:?}"
        );
    }
}

#[test]
fn a_reply_whose_proof_is_out_of_reach_shows_its_way_to_a_conditional_result() {
    let run = run(World::Real, 1.0, Target::Position(position(&[27, 48])));
    let outlook = &run.status.positions[0].outlook;
    let by_15 = "the move 15, conditionally, by the cone of {15,27,48}";
    assert_eq!(outlook.next_task.as_deref(), Some(by_15));
    assert!(outlook.next_task_core_seconds > Some(0.0), "{outlook:?}");
    assert!(outlook.next_task_chance >= Some(0.1), "{outlook:?}");
}

#[test]
fn a_conditional_way_is_shown_only_in_place_of_an_unlikely_or_far_dearer_proof() {
    let conditional_way = Some(ConditionalWay { by_move: None, seconds: 100.0, chance: 1.0 });
    let with_proof = |seconds, chance| GoalState {
        next_seconds: Some(seconds),
        chance: Some(chance),
        conditional_way,
        ..GoalState::default()
    };
    assert_eq!(with_proof(200.0, 0.25).better_conditional_way(), None);
    assert_eq!(with_proof(300.0, 0.25).better_conditional_way(), conditional_way);
    assert_eq!(with_proof(0.01, 1e-4).better_conditional_way(), conditional_way);
    let unpriced = with_proof(1.0, 0.5).saying("no estimate yet".into());
    assert_eq!(unpriced.better_conditional_way(), conditional_way);
    let blocked = GoalState { blocked_on: vec![vec![15, 24, 42]], ..unpriced };
    assert_eq!(blocked.better_conditional_way(), None);
}

#[test]
fn a_move_that_loses_conditionally_is_not_shown_as_a_way() {
    let by_12 = GoalState {
        hoped_for: Some((12, vec![12, 39])),
        next_seconds: Some(9.0),
        chance: Some(0.5),
        conditional_way: Some(ConditionalWay { by_move: Some(30), seconds: 100.0, chance: 0.1 }),
        ..GoalState::default().saying("as priced".into())
    };
    let shown = |losing: &[u32]| {
        let loses = |n| losing.contains(&n);
        let state = by_12.clone().in_view_of_conditions(&position(&[24, 39]), false, loses);
        (state.next_task.unwrap(), state.next_seconds)
    };
    assert_eq!(shown(&[]), ("as priced".into(), Some(9.0)));
    let by_30 = "the move 30, conditionally, by the cone of {24,30,39}";
    assert_eq!(shown(&[12]), (by_30.into(), Some(100.0)));
    let none = "the move 12 loses conditionally, and no other has an estimate yet";
    assert_eq!(shown(&[12, 30]), (none.into(), None));
}

#[test]
fn a_way_that_has_since_been_refuted_or_blocked_loses_its_price() {
    let run = run(World::Invented, 6.0, Target::Opening { opening: 32, max_reply: Some(50) });
    let states = run.campaign.frontier.checkpoint().goals.values();
    let mut hopes =
        states.filter_map(|it| it.hoped_for.clone().zip(it.next_task.clone())).peekable();
    assert!(hopes.peek().is_some());
    assert!(hopes.all(|((n, _), words)| words.starts_with(&format!("the move {n},"))));

    let store = scratch();
    store
        .add_claim(
            Claim { position: vec![18, 20, 70], step: Step::Short },
            None,
            Default::default(),
        )
        .unwrap();
    store
        .add_claim(Claim { position: vec![18, 56], step: Step::Move(42) }, None, Default::default())
        .unwrap();
    let mut checkpoint = Checkpoint::default();
    let blocked = GoalState { blocked_on: vec![vec![15, 24, 42]], ..GoalState::default() };
    checkpoint.goals.insert("{15,24}".into(), blocked);
    let cases = [
        ([18, 60], 70, "the move 70 loses, and no other has an estimate yet"),
        ([36, 56], 18, "the move 18 loses, and no other has an estimate yet"),
        ([24, 39], 15, "the move 15, to the blocked position {15,24}"),
        ([18, 50], 66, "as priced"),
    ];
    for (goal, n, _) in cases {
        let hoped_for = Some((n, position(&goal).adjoin(n).generators().to_vec()));
        let state = GoalState::default().saying("as priced".into());
        let state = GoalState { hoped_for, next_seconds: Some(9.0), ..state };
        checkpoint.goals.insert(position(&goal).to_string(), state);
    }
    super::withdraw_spent_ways(&mut checkpoint, &store.catalogue());
    for (goal, _, words) in cases {
        let state = &checkpoint.goals[&position(&goal).to_string()];
        assert_eq!(state.next_task.as_deref(), Some(words));
        assert_eq!(state.next_seconds.is_some(), words == "as priced");
    }
}

#[test]
fn ways_come_cheapest_first_and_none_is_above_the_ceiling() {
    let knowledge = Knowledge::new(scratch(), TablebaseUse::On);
    let [low, high] = [0.5, 10.0].map(|ceiling| appraise(&knowledge, &[], &[16, 40], ceiling));
    assert!(high.ways.is_sorted_by(|a, b| a.price <= b.price) && high.ways.len() > low.ways.len());
    assert!(low.ways.iter().all(|way| way.price <= 0.5) && low.beyond > Some(0.5));
    assert!(high.ways.iter().all(|way| way.price >= way.seconds && way.by_move.is_some()));
}

#[test]
fn a_way_costs_all_that_must_fall_and_not_just_its_next_step() {
    let knowledge = Knowledge::new(scratch(), TablebaseUse::On);
    let ways = appraise(&knowledge, &[], &[18, 27], 100.0).ways;
    let way = ways.iter().find(|way| way.by_move == Some(24)).unwrap();
    let is_own_search = |line: &[Position]| line.len() == 3 && line[0].gcd() == 1;
    let steps =
        Vec::from_iter(way.attempts.iter().filter(|a| is_own_search(&a.line)).map(|a| a.seconds));
    assert!(steps.len() >= 5 && steps.iter().all(|&step| way.seconds > 2.0 * step), "{way:?}");
}

#[test]
fn no_way_is_priced_below_what_its_success_would_cost() {
    let knowledge = Knowledge::new(scratch(), TablebaseUse::On);
    // Both have many short children with gcd 3, whose finite children are the least of their cost.
    for goal in [[18, 24], [18, 48]] {
        let ways = appraise(&knowledge, &[], &goal, 100.0).ways;
        assert!(!ways.is_empty());
        for Way { price, seconds, by_move, .. } in ways {
            assert!(price >= seconds, "{goal:?} by {by_move:?}: {price} < {seconds}");
        }
    }
}

#[test]
fn a_record_of_lost_bets_raises_their_price() {
    let (knowledge, mut record) = (Knowledge::new(scratch(), TablebaseUse::On), vec![]);
    let price_of_34 = |record: &[BetTally]| {
        let ways = appraise(&knowledge, record, &[16, 20], 20.0).ways;
        ways.iter().find(|way| way.by_move == Some(34)).map(|way| way.price)
    };
    let before = price_of_34(&record).unwrap();
    for size in (0..5).cycle().take(1000) {
        odds::tally(&mut record, BetClass { kind: BetKind::ShortEven, size }, false, 1.0, 1.0);
    }
    assert_eq!((record.len(), record[0].bets, record[0].wins), (5, 200, 0));
    assert!(price_of_34(&record).is_none_or(|after| after > 2.0 * before));
}

#[test]
fn the_priors_favour_short_positions() {
    let table = OddsTable::of(&[]);
    for size in 2..5 {
        let chance = |kind| table.get(BetClass { kind, size }).chance;
        assert!(chance(BetKind::ShortEven) > 3.0 * chance(BetKind::LongEven), "{size}");
        assert!(chance(BetKind::ShortEven) > 3.0 * chance(BetKind::Finite), "{size}");
    }
}

#[test]
fn an_attempt_that_serves_two_goals_comes_before_a_better_one_for_one() {
    let attempt = |goal: &[u32], n| {
        let (goal, child) = (position(goal), position(goal).adjoin(n));
        Way::direct(&child, Action::Search(child.clone()), 1.0, 0.5)
            .as_move(&goal, n)
            .attempts
            .remove(0)
    };
    let mut draft = Draft::default();
    // The second attempt for one goal adds nothing.
    for (goal, n, rate) in
        [([16, 22], 9, 0.9), ([16, 22], 9, 0.9), ([16, 21], 24, 0.6), ([21, 24], 16, 0.6)]
    {
        draft.add(&attempt(&goal, n), rate);
    }
    let (agenda, best_left_out) = draft.finish(1.0, AgendaKind::Main);
    assert_eq!((agenda.seconds, best_left_out), (1.0, Some(0.9)));
}

#[test]
fn a_hinge_is_blocked_once_its_near_moves_lose_and_then_gets_all_the_time_if_it_is_named() {
    let hinge = position(&[12, 15, 21]);
    let run = run(World::Real, 0.5, Target::Position(hinge.clone()));
    assert_eq!(run.status.positions[0].outlook.blocked_on, [hinge.generators()]);
    let bound = run.status.positions[0].outlook.bound.unwrap();
    assert!(bound.no_winner_up_to >= 4000, "{bound:?}");
    assert!(run.status.core_seconds_by_kind.blocked > 0.5 * run.status.core_seconds);
    assert_eq!(run.stopped, Stopped::Time);
}

#[test]
fn a_short_position_is_blocked_on_the_hinges_that_it_leads_to() {
    let goal = position(&[12, 27, 42]);
    let run = run(World::Real, 1.5, Target::Position(goal.clone()));
    let hinges = hinges::hinges(run.campaign.knowledge(), &goal).unwrap();
    assert!(
        hinges.contains(&position(&[12, 21, 27, 30]))
            && hinges.iter().all(|h| !theorems::is_short(h))
    );
    assert!(
        run.status.positions[0]
            .outlook
            .blocked_on
            .iter()
            .eq(hinges.iter().map(Position::generators))
    );
}

#[test]
fn a_goal_that_cases_decide_is_not_blocked() {
    let run = run(World::Real, 60.0, Target::Opening { opening: 27, max_reply: Some(12) });
    assert_eq!(run.status.openings[0].ruled_out[0].one_of, [30, 42]);
    assert_eq!(run.status.core_seconds_by_kind.blocked, 0.0);
}

#[test]
fn blocked_goals_get_a_small_share_while_others_are_open() {
    let (store, hinge, endless) = (scratch(), position(&[12, 15, 21]), position(&[50, 51, 53]));
    let executor = Simulated::new(store.clone(), World::Real, 2, 40.0);
    let (trace, shown) = (executor.trace.clone(), Arc::new(Activities::default()));
    let mut campaign = observed_on(store, executor, shown.clone());
    let goals = Goals::named(vec![hinge.clone(), endless], ConditionalUse::Progress);
    let aim = Aim::Goals { goals, bounds: Bounds::default(), most_price: f64::INFINITY };
    assert!(matches!(
        campaign.pursue(aim, Vigilance::Nothing, &Stop::default()),
        Err(Error::Stopped)
    ));
    let checkpoint = campaign.frontier.checkpoint();
    let time = checkpoint.core_seconds_by_kind;
    assert_eq!(checkpoint.goals[&hinge.to_string()].blocked_on, [hinge.generators()]);
    assert!((0.03..0.06).contains(&(time.blocked / 40.0)) && time.finite_search > 30.0, "{time:?}");
    // The far moves are tried, and yet the other goal stays the activity that the user sees.
    let is_far = |job: &Job| matches!(job, Job::Segment(job) if job.segment.engine.last_move(job.segment.index) > 4000);
    assert!(trace.lock().jobs.iter().any(is_far));
    assert!(shown.0.lock().iter().rev().take(10).all(|it| it.starts_with("{50,51,53}")));
}

#[test]
fn a_resumed_run_repeats_no_segment_and_keeps_its_bets_and_its_time() {
    let directory = tempfile::tempdir().unwrap();
    let resume = |target| {
        let store = Arc::new(Store::open_writer(directory.path(), &Default::default()).unwrap());
        let run = run_on(store.clone(), Simulated::new(store, World::Invented, 2, 1.0), target);
        (run.builds(), run.status.clone(), run.campaign.frontier.checkpoint().bets.clone())
    };
    let bets = |record: &[BetTally]| record.iter().map(|tally| tally.bets).sum::<u64>();
    let (mut first_builds, first, first_record) = resume(main_job());
    let (builds, second, record) = resume(main_job());
    // The stop cancelled at most one build for each core.
    first_builds.retain(|build| builds.contains(build));
    assert!(first_builds.len() <= 2 && second.blocks > first.blocks);
    assert!(0 < bets(&first_record) && bets(&first_record) < bets(&record));
    assert!(
        (second.core_seconds
            - first.core_seconds
            - second.latest_run.as_ref().unwrap().core_seconds)
            .abs()
            < 1e-9
    );
}

#[test]
fn a_search_that_was_paused_is_priced_by_the_time_that_it_has_had() {
    let (knowledge, goal) = (Knowledge::new(scratch(), TablebaseUse::Off), position(&[11, 13, 29]));
    let terms = Terms {
        room: u64::MAX,
        knowledge: &knowledge,
        odds: &OddsTable::of(&[]),
        bounds: Bounds::default(),
        memory: BlockMemory { pool: 0, budget: 0 },
        stop: &Stop::default(),
        stalled: &FxHashSet::default(),
        pricing: Pricing::ForWork,
    };
    let mut state = FrontierState::default();
    assert!(Appraiser::new(terms, &mut state).goal(&goal, 1.0).unwrap().ways[0].price < 0.1);
    state.checkpoint.finite_seconds.insert(goal.to_string(), 30.0);
    assert!(Appraiser::new(terms, &mut state).goal(&goal, 1.0).unwrap().beyond >= Some(60.0));
}

#[test]
fn a_residue_class_ends_alone() {
    let mut moves = Moves::up_to(&position(&[4, 6]), 30);
    moves.end_class(4);
    moves.end_class(3);
    assert_eq!(Vec::from_iter(moves.by_ref().take(5)), [2, 5, 6, 9, 10]);
    moves.end_class(9);
    assert_eq!((moves.next(), moves.all_classes_have_ended()), (Some(14), false));
    moves.end_class(14);
    assert_eq!((moves.next(), moves.all_classes_have_ended()), (None, true));
}

/// Whether any rule of docs/mathematics.md could show the position P.
fn could_be_shown_p(position: &Position) -> bool {
    match position.gcd() {
        1 => !theorems::is_ender(position),
        2 => true,
        _ => theorems::is_short(position) || theorems::is_paired(position),
    }
}

#[test]
fn a_residue_class_is_discarded_only_if_no_move_in_it_could_be_shown_to_win() {
    let (mut random, mut discarded) = (fastrand::Rng::with_seed(12), FxHashSet::default());
    for _ in 0..400 {
        let gcd = random.choice([2, 3, 4, 6, 8, 9, 12]).unwrap();
        let parent = Position::generated_by(
            (0..random.usize(1..5)).map(|_| gcd * random.u32(2..14)).collect::<Vec<_>>(),
        );
        // The frontier wins these at once, by a prime of at least 5.
        if theorems::prime_factors(parent.gcd()).iter().any(|&p| p >= 5) {
            continue;
        }
        let (core, modulus) = (parent.reduced(), parent.generators()[0]);
        for n in
            (2..150).filter(|&n| is_hopeless_from(&parent, core.as_ref(), n, &parent.adjoin(n)))
        {
            discarded.extend(parent.is_legal(n).then(|| parent.adjoin(n).gcd().min(4)));
            for later in (n..400).step_by(modulus as usize).filter(|&later| parent.is_legal(later))
            {
                assert!(!could_be_shown_p(&parent.adjoin(later)), "{parent}: {n}, then {later}");
            }
        }
    }
    assert_eq!(discarded, FxHashSet::from_iter([1, 3, 4]));
}

#[test]
fn the_known_winners_that_a_careless_rule_would_discard_are_kept() {
    for (parent, n) in [
        (&[10, 16, 24, 28][..], 5),
        (&[8], 12),
        (&[12], 8),
        (&[18, 33], 24),
        (&[18, 22], 79),
        (&[9], 6),
    ] {
        let parent = position(parent);
        let mut class =
            (2..=n).filter(|m| m % parent.generators()[0] == n % parent.generators()[0]);
        assert!(
            !class.any(|m| is_hopeless_from(
                &parent,
                parent.reduced().as_ref(),
                m,
                &parent.adjoin(m)
            )),
            "{parent}"
        );
    }
}

fn busy_share(cores: usize, core_seconds: f64) -> f64 {
    let store = scratch();
    let executor = Simulated::new(store.clone(), World::Invented, cores, core_seconds);
    run_on(store, executor, main_job()).trace.busy_core_seconds / core_seconds
}

#[test]
fn eight_cores_stay_busy() {
    let share = busy_share(8, 8.0);
    assert!(share > 0.85, "{share}");
}

#[test]
#[ignore = "slow; `scripts/test -- --include-ignored` runs it"]
fn sixty_four_cores_stay_busy_for_a_core_hour() {
    let share = busy_share(64, 3600.0);
    println!("busy: {share:.3}");
    assert!(share > 0.85, "{share}");
}
