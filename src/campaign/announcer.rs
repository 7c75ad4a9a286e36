//! Tells the observer what the campaign finds.

use super::frontier::News;
use super::knowledge::conditional::Conditional;
use super::observer::Observer;
use super::status::{Finding, trust_name};
use super::task::{Done, Ending, Job, Stage};
use crate::position::{Outcome, Position, theorems};
use crate::store::Store;
use crate::store::tables::Journal;
use crate::units::{show_count, show_estimate, show_joined, show_list};
use rustc_hash::FxHashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Rebuilding that takes at most this many core-seconds is not announced.
const QUICK_REBUILDING: f64 = 3.0;

/// Deriving a conditional result takes a moment, so one that awaits its checks is looked at only this often.
const CONDITIONAL_INTERVAL: Duration = Duration::from_millis(200);

/// Whether a result is announced as soon as it is found, or only once it is verified.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WhenToTell {
    AtOnce,
    /// It is held back until it is verified, as the checker might yet reject it.
    OnceVerified,
}

pub struct Announcer {
    observer: Arc<dyn Observer>,
    when: WhenToTell,
    /// The decided replies that are still to be announced, as (opening, reply).
    held_back: Vec<(u32, u32)>,
    /// The positions whose conditional results are still to be told, and when those were last looked at.
    conditional: Vec<Position>,
    last_look: Instant,
    /// The messages given so far that must not be repeated.
    said: FxHashSet<String>,
    batches_seen: Option<usize>,
}

impl Announcer {
    pub fn new(observer: Arc<dyn Observer>, when: WhenToTell) -> Self {
        let (held_back, said, batches_seen) = Default::default();
        let (conditional, last_look) = (vec![], Instant::now());
        Announcer { observer, when, held_back, conditional, last_look, said, batches_seen }
    }

    pub fn observer(&self) -> &Arc<dyn Observer> {
        &self.observer
    }

    fn warn_once(&mut self, message: String) {
        if self.said.insert(message.clone()) {
            self.observer.warn(&message);
        }
    }

    pub fn tell_of_damage(&mut self, store: &Store) {
        for error in store.take_damage() {
            self.warn_once(format!("{error}; what was lost will be rebuilt"));
        }
        let orphans: u64 = store.catalogue().orphans().iter().map(|it| u64::from(it.members)).sum();
        if orphans > 0 {
            self.warn_once(format!(
                "{} finite P-positions may rest on lost ones; `search`, `verify` and `compact` find those again",
                show_count(orphans)
            ));
        }
        self.tell_of_tables(store);
    }

    pub fn tell_of_tables(&mut self, store: &Store) {
        for error in store.tables().take_damage() {
            self.warn_once(format!("{error}; what was lost will be rebuilt"));
        }
        store.tables().take_notices().iter().for_each(|notice| self.observer.announce(notice));
    }

    pub fn tell_of_task(&mut self, Done { task, ending, .. }: &Done) {
        match (&task.job, ending) {
            (Job::Segment(job), &Ending::Built(shapes)) => {
                self.observer.advance(shapes);
                if job.segment.index == 0 && !task.is_rebuilding {
                    self.observer.found_block(shapes);
                }
            }
            (Job::Segment(_), Ending::Accepted(_)) => self.observer.advance(task.shapes),
            (job, Ending::Failed(reason)) if job.stage() == Stage::Check => {
                self.warn_once(format!("some results stay unverified: {reason}"));
            }
            _ => {}
        }
    }

    /// Says what building evicted blocks again will cost, if that is more than a few seconds.
    pub fn tell_of_rebuilding(&self, core_seconds: f64) {
        if core_seconds > QUICK_REBUILDING {
            let cost = show_estimate(core_seconds);
            self.observer.announce(&format!("some of what this needs has been evicted from the store, and making it again takes {cost} of one core"));
        }
    }

    /// Announces the frontier's news, and any results held back that are now ready.
    pub fn tell(&mut self, news: Vec<News>, store: &Store) {
        for news in news {
            match news {
                News::Activity(activity) => self.observer.begin(&activity, None),
                News::ReplyDecided { opening, reply }
                    if self.held_back.contains(&(opening, reply)) => {}
                News::ReplyDecided { opening, reply } => self.held_back.push((opening, reply)),
                News::ReplyStalled { opening, reply, why } => {
                    self.observer
                        .announce(&format!("opening {opening}: {reply} is left open: {why}"));
                }
                News::Rebuilding { seconds } => self.tell_of_rebuilding(seconds),
                News::Conditional(position) => self.conditional.push(position),
                News::PositionBlocked { why } if self.said.insert(why.clone()) => {
                    self.observer.announce(&why)
                }
                News::PositionBlocked { .. } => {}
            }
        }
        self.tell_of_replies(store, self.when);
        if self.last_look.elapsed() > CONDITIONAL_INTERVAL {
            self.tell_of_conditional_results(store, self.when);
        }
        self.tell_of_tables(store);
        let catalogue = store.catalogue();
        let seen = self.batches_seen.replace(catalogue.batches().len());
        let new = catalogue.batches().iter().skip(seen.unwrap_or(usize::MAX));
        new.for_each(|batch| self.observer.found_finite(batch.members.into()));
    }

    pub fn tell_of_conditional_results(&mut self, store: &Store, when: WhenToTell) {
        self.conditional.retain(|position| match Conditional::of(&store.catalogue(), position) {
            Some(result) if result.is_routine(position) => false,
            Some(result) if when == WhenToTell::OnceVerified && !result.verified => true,
            Some(result) => {
                let name = match position.generators() {
                    [opening] => format!("the opening {opening}"),
                    _ => position.to_string(),
                };
                self.observer
                    .announce(&format!("conditional result: {name} is {}", result.describe()));
                false
            }
            None => false,
        });
        self.last_look = Instant::now();
    }

    pub fn tell_of_replies(&mut self, store: &Store, when: WhenToTell) {
        self.held_back.retain(|&(opening, reply)| {
            let position = Position::generated_by([opening, reply]);
            let Finding { outcome, winning_moves, one_of, verified } =
                Finding::of(&store.catalogue(), &position);
            if winning_moves.iter().any(|&answer| theorems::is_routine_answer(&position, answer)) {
                return false;
            }
            let (trust, answers) = (trust_name(verified), show_list(winning_moves));
            let is_due = verified || when == WhenToTell::AtOnce;
            self.observer.announce(&match outcome.filter(|_| is_due) {
                Some(Outcome::P) => {
                    format!("the opening {opening} loses to the reply {reply} ({trust})")
                }
                Some(Outcome::N) if !one_of.is_empty() => {
                    let answers = show_joined(&one_of, "or");
                    format!("opening {opening}: {reply} loses by cases, to {answers} ({trust})")
                }
                Some(Outcome::N) => {
                    format!("opening {opening}: {reply} is answered by {answers} ({trust})")
                }
                None => return true,
            });
            false
        });
    }
}
