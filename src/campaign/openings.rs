//! Shares the time among the openings of a target, and among the replies to each.

use super::goal::{Goal, Standing};
use super::session::Session;
use super::status::{Finding, trust_name};
use crate::error::{Error, Result};
use crate::position::{MAX_NUMBER, Outcome, Position, theorems};
use crate::stop::Stop;
use crate::units::show_list;
use num_integer::Integer;
use std::collections::BTreeSet;

/// Each open opening gets this many times the time of the next, and each open reply this many
/// times the effort.
const OPENING_RATIO: f64 = 2.0;
const REPLY_RATIO: f64 = 1.5;

/// Seconds that a newcomer counts as having had, so that it joins when its share is worth a turn.
const OPENING_ENTRY: f64 = 0.1;
const REPLY_ENTRY: f64 = 0.01;

/// Whether an opening can only be decided through its replies: a product of several 2s and 3s.
pub(super) fn needs_replies(opening: u32) -> bool {
    opening > 3 && theorems::prime_factors(opening).iter().all(|&p| p < 5)
}

/// The legal replies that Hutchings' theorem does not rule out, ascending.
pub(super) fn replies(opening: u32) -> impl Iterator<Item = u32> {
    (2..=MAX_NUMBER).filter(move |reply| reply.gcd(&opening) > 1 && !reply.is_multiple_of(&opening))
}

/// The numbers above 1 whose prime factors are all among `primes`, ascending.
pub fn products(primes: Vec<u32>) -> impl Iterator<Item = u32> {
    let mut next: BTreeSet<u32> = primes.iter().copied().collect();
    std::iter::from_fn(move || {
        let n = next.pop_first()?;
        next.extend(primes.iter().filter_map(|p| p.checked_mul(n)).filter(|&m| m <= MAX_NUMBER));
        Some(n)
    })
}

/// Open work in order of importance, and more that has not been taken up yet.
struct Queue<T> {
    open: Vec<T>,
    waiting: std::iter::Peekable<Box<dyn Iterator<Item = u32>>>,
}

impl<T> Queue<T> {
    fn new(numbers: impl Iterator<Item = u32> + 'static) -> Self {
        let numbers: Box<dyn Iterator<Item = u32>> = Box::new(numbers);
        Queue { open: vec![], waiting: numbers.peekable() }
    }

    /// The place of the item furthest behind its share, which may be one just taken up.
    fn choose(
        &mut self,
        (ratio, entry): (f64, f64),
        had: impl Fn(&T) -> f64,
        take_up: impl FnOnce(u32) -> T,
    ) -> Option<usize> {
        let times = self.open.iter().map(had).chain(self.waiting.peek().map(|_| 0.0));
        let lag = times
            .enumerate()
            .map(|(place, time)| (place, (time + entry) * ratio.powi(place as i32)));
        let (place, _) = lag.min_by(|a, b| a.1.total_cmp(&b.1))?;
        if place == self.open.len() {
            self.open.push(take_up(self.waiting.next()?));
        }
        Some(place)
    }
}

struct Opening {
    number: u32,
    replies: Queue<(u32, Goal)>,
    /// Not effort, or the long shots of one reply would starve the others.
    seconds: f64,
    claims_seen: usize,
}

impl Session {
    /// Works until every opening is decided or has nothing left to try, and says whether all are
    /// decided.
    pub(super) fn search_openings(
        &mut self,
        numbers: impl Iterator<Item = u32> + 'static,
        max_reply: Option<u32>,
        stop: &Stop,
    ) -> Result<bool> {
        let last_reply = max_reply.unwrap_or(MAX_NUMBER);
        let take_up = |number| {
            let replies = Queue::new(replies(number).take_while(move |&reply| reply <= last_reply));
            Opening { number, replies, seconds: 0.0, claims_seen: 0 }
        };
        let mut openings: Queue<Opening> = Queue::new(numbers);
        let mut all_decided = true;
        while let Some(place) =
            openings.choose((OPENING_RATIO, OPENING_ENTRY), |o| o.seconds, take_up)
        {
            stop.check()?;
            let standing = self.opening_turn(&mut openings.open[place], stop)?;
            if standing != Standing::Open {
                openings.open.remove(place);
                all_decided &= standing != Standing::Exhausted;
            }
        }
        Ok(all_decided)
    }

    fn opening_turn(&mut self, opening: &mut Opening, stop: &Stop) -> Result<Standing> {
        let number = opening.number;
        let position = Position::generated_by([number]);
        self.checkpoint.openings.entry(number).or_default();
        if !needs_replies(number) {
            let mut goal = Goal::new(self, position);
            goal.pursue(self, f64::INFINITY, stop)?;
            return Ok(goal.standing);
        }
        if let Some(outcome) = self.look(&position, &mut opening.claims_seen)? {
            return Ok(Standing::Decided(outcome));
        }
        let take_up = |reply| (reply, Goal::new(self, position.after(reply)));
        let chosen = opening.replies.choose((REPLY_RATIO, REPLY_ENTRY), |(_, g)| g.effort, take_up);
        let Some(place) = chosen else { return Ok(Standing::Exhausted) };
        let (reply, goal) = &mut opening.replies.open[place];
        let highest = self.checkpoint.openings.entry(number).or_default();
        let was_known = *reply <= *highest && self.known(&goal.position)?.is_some();
        self.checkpoint
            .openings
            .entry(number)
            .and_modify(|highest| *highest = (*reply).max(*highest));

        let before = goal.seconds;
        let turn = goal.take_turn(self, stop);
        opening.seconds += goal.seconds - before;
        // After any other error, such as a rejection, the goal's standing is not to be believed.
        if !matches!(turn, Ok(()) | Err(Error::Stopped)) {
            return turn.map(|()| Standing::Open);
        }
        let finding = Finding::of(&self.store.catalogue(), &goal.position);
        let trust = trust_name(finding.verified);
        match goal.standing {
            Standing::Open => return turn.map(|()| Standing::Open),
            Standing::Decided(Outcome::P) => {
                self.try_move(&position, *reply)?;
                self.observer.announce(&format!(
                    "the opening {number} loses to the reply {reply} ({trust})"
                ));
            }
            Standing::Decided(Outcome::N) if was_known => {}
            Standing::Decided(Outcome::N) => {
                let answers = show_list(finding.winning_moves);
                self.observer.announce(&format!(
                    "opening {number}: {reply} is answered by {answers} ({trust})"
                ));
            }
            Standing::Exhausted => {
                let why = goal.state.next_task.as_deref().unwrap_or_default();
                self.observer.announce(&format!("opening {number}: {reply} is left open: {why}"));
            }
        }
        opening.replies.open.remove(place);
        turn.map(|()| Standing::Open)
    }
}
