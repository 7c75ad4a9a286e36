//! The positions to decide, and how much each is worth.

use super::state::{FrontierState, News};
use super::ways::Way;
use crate::campaign::knowledge::Knowledge;
use crate::position::theorems::{self, needs_replies};
use crate::position::{MAX_NUMBER, Position};
use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;

/// Each open reply is worth this fraction of the open reply below it. `OPENING_RATIO` does the same for
/// openings.
const REPLY_RATIO: f64 = 0.96;
const OPENING_RATIO: f64 = 0.8;

/// The least open replies to the least openings mark how far the game is solved, so they get a bonus. It
/// falls with rank by the two ratios below.
const RECORD_BONUS: f64 = 1.0;
const RECORD_REPLY_RATIO: f64 = 0.4;
const RECORD_OPENING_RATIO: f64 = 0.4;

/// A goal that has a conditional result, or whose opening has, keeps this part of its worth.
const WORTH_IF_CONDITIONAL: f64 = 0.3;

/// A goal is taken up once the allowance reaches this over the square of its worth. Every goal
/// takes time to appraise, so their number must grow more slowly than the time does.
const ENTRY_SECONDS: f64 = 0.05;

fn worth(opening_rank: i32, reply_rank: i32) -> f64 {
    let record = RECORD_OPENING_RATIO.powi(opening_rank) * RECORD_REPLY_RATIO.powi(reply_rank);
    OPENING_RATIO.powi(opening_rank) * REPLY_RATIO.powi(reply_rank) + RECORD_BONUS * record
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Prospect {
    #[default]
    Open,
    /// Only a far winner in a hinge could help.
    Blocked,
    /// Nothing can be tried within the bounds and budgets.
    Exhausted,
}

#[derive(Clone, Debug, Default)]
pub struct Goal {
    /// The goal's worth, summed over the openings that it serves.
    pub worth: f64,
    pub prospect: Prospect,
    /// No way had a lower price than this, when the clock stood at `appraised_at`.
    pub least_price: f64,
    pub appraised_at: f64,
    /// When the goal's likeliest way was last looked for.
    pub described_at: Option<f64>,
    /// The position that the likeliest way is to decide, or `None` if no likely way was found.
    pub likeliest: Option<Position>,
    /// Whether the cost of the likeliest way is only a guess.
    pub is_roughly_priced: bool,
    /// The best of the goal's unlikely ways, to show if it has no other.
    pub long_shot: Option<Way>,
    /// When a way to a conditional result was last looked for, to show.
    pub conditional_way_priced_at: Option<f64>,
    /// The assumptions of the goal's conditional result, if it has one.
    pub assumes: Vec<Position>,
    /// Whether the goal's conditional result is P. Each opening that it is a reply to then has a
    /// conditional result too.
    pub would_be_p: bool,
}

/// What a conditional result is good for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConditionalUse {
    /// Conditional results are of no use, so none is looked for.
    Nothing,
    /// A conditional result answers the question, unless a proof is at hand.
    Answer,
    /// A conditional result counts as progress, and its assumptions are searched further and further.
    Progress,
}

pub type Numbers = Box<dyn Iterator<Item = u32> + Send>;

struct Opening {
    number: u32,
    /// The replies that have been taken up and are still open, ascending, each with the position after it.
    replies: Vec<(u32, Position)>,
    /// The replies that were passed over because a cited table answers them.
    cited_replies: Vec<(u32, Position)>,
    later_replies: Peekable<Numbers>,
}

/// The positions that the frontier works to decide. Each is one goal, however many openings it serves.
pub struct Goals {
    pub open: BTreeMap<Position, Goal>,
    pub conditional_use: ConditionalUse,
    openings: Vec<Opening>,
    later_openings: Peekable<Numbers>,
    last_reply: u32,
    /// The goals and openings taken up since this was last emptied.
    pub newcomers: Vec<Position>,
}

impl Goals {
    /// Makes goals of just these positions, all of equal worth.
    pub fn named(positions: Vec<Position>, conditional_use: ConditionalUse) -> Self {
        let goal = Goal { worth: 1.0, ..Goal::default() };
        let open = positions.iter().map(|position| (position.clone(), goal.clone())).collect();
        Goals {
            open,
            newcomers: positions,
            conditional_use,
            ..Goals::of_openings(Box::new(std::iter::empty()), None)
        }
    }

    pub fn of_openings(numbers: Numbers, max_reply: Option<u32>) -> Self {
        let (open, openings, newcomers) = Default::default();
        let last_reply = max_reply.unwrap_or(MAX_NUMBER);
        let (later_openings, conditional_use) = (numbers.peekable(), ConditionalUse::Progress);
        Goals { open, conditional_use, openings, later_openings, last_reply, newcomers }
    }

    pub fn are_all_decided(&mut self) -> bool {
        self.open.is_empty() && self.openings.is_empty() && self.later_openings.peek().is_none()
    }

    /// Whether no goal is open, and none is left to take up.
    pub fn have_run_out(&mut self) -> bool {
        let has_more = |opening: &mut Opening| {
            !needs_replies(opening.number) || opening.later_replies.peek().is_some()
        };
        self.open.is_empty()
            && self.later_openings.peek().is_none()
            && !self.openings.iter_mut().any(has_more)
    }

    /// The goals, and the openings that they serve.
    pub fn watched(&self) -> Vec<Position> {
        let openings = self.openings.iter().map(|opening| Position::generated_by([opening.number]));
        self.open.keys().cloned().chain(openings).collect()
    }

    /// The openings that a goal is a reply to, each with that reply.
    pub fn replies_served(&self, goal: &Position) -> Vec<(u32, u32)> {
        let served = |opening: &Opening| {
            Some((opening.number, opening.replies.iter().find(|(_, p)| p == goal)?.0))
        };
        self.openings.iter().filter_map(served).collect()
    }

    /// Drops a position that is decided, be it a goal, an opening or neither.
    pub fn settle(&mut self, position: &Position, state: &mut FrontierState) {
        let served = self.replies_served(position).into_iter();
        state.news.extend(served.map(|(opening, reply)| News::ReplyDecided { opening, reply }));
        if self.open.remove(position).is_some() {
            state.checkpoint.goals.remove(&position.to_string());
        }
        self.openings.iter_mut().for_each(|opening| opening.replies.retain(|(_, p)| p != position));
        let place =
            self.openings.iter().position(|opening| position.generators() == [opening.number]);
        for (_, reply) in place.map_or(vec![], |place| self.openings.remove(place).replies) {
            if self.replies_served(&reply).is_empty() && self.open.remove(&reply).is_some() {
                state.checkpoint.goals.remove(&reply.to_string());
            }
        }
    }

    /// Takes up the goals that `allowance` lets in, and sets the worth of all. Returns the least
    /// allowance that would let in another.
    pub fn weigh(
        &mut self,
        allowance: f64,
        knowledge: &Knowledge,
        state: &mut FrontierState,
    ) -> Option<f64> {
        if self.openings.is_empty() && self.later_openings.peek().is_none() {
            return None;
        }
        self.open.values_mut().for_each(|goal| goal.worth = 0.0);
        let mut next_entry: Option<f64> = None;
        let mut lets_in = |worth: f64| {
            let entry = ENTRY_SECONDS / (worth * worth);
            if entry > allowance {
                next_entry = Some(next_entry.map_or(entry, |least| least.min(entry)));
            }
            entry <= allowance
        };
        let (mut place, mut rank) = (0, 0);
        while place < self.openings.len()
            || (self.later_openings.peek().is_some() && lets_in(worth(rank, 0)))
        {
            if place == self.openings.len() && !self.take_up_opening(knowledge, state) {
                continue;
            }
            rank += i32::from(self.weigh_replies(place, rank, &mut lets_in, knowledge, state));
            place += 1;
        }
        next_entry
    }

    /// Takes up the next opening, or passes it over and returns false if it is decided already.
    fn take_up_opening(&mut self, knowledge: &Knowledge, state: &mut FrontierState) -> bool {
        let (number, last) = (self.later_openings.next().expect("there is one"), self.last_reply);
        let position = Position::generated_by([number]);
        state.checkpoint.openings.entry(number).or_default();
        if knowledge.claimed(&position).is_some() {
            return false;
        }
        let replies = theorems::replies(number).take_while(move |&reply| reply <= last);
        let later_replies: Numbers =
            if needs_replies(number) { Box::new(replies) } else { Box::new(std::iter::empty()) };
        self.openings.push(Opening {
            number,
            replies: vec![],
            cited_replies: vec![],
            later_replies: later_replies.peekable(),
        });
        self.newcomers.push(position);
        true
    }

    /// Takes up more replies to the opening at `place`, and adds to the worth of their goals. Returns
    /// whether the opening holds a rank: it does while it has replies left to take up, or a goal that is
    /// not blocked, exhausted or conditional.
    fn weigh_replies(
        &mut self,
        place: usize,
        opening_rank: i32,
        lets_in: &mut impl FnMut(f64) -> bool,
        knowledge: &Knowledge,
        state: &mut FrontierState,
    ) -> bool {
        let Goals { open, openings, newcomers, .. } = self;
        let (lower, [Opening { number, replies, cited_replies, later_replies }, ..]) =
            openings.split_at_mut(place)
        else {
            unreachable!("the opening has been taken up");
        };
        let own = Position::generated_by([*number]);
        let citations = &state.checkpoint.citations;
        for (reply, position) in cited_replies.extract_if(.., |it| citations.on(&it.1).is_none()) {
            if knowledge.claimed(&position).is_none() {
                newcomers.push(position.clone());
                replies.insert(replies.partition_point(|it| it.0 < reply), (reply, position));
            }
        }
        let would_win =
            |(_, reply): &(u32, Position)| open.get(reply).is_some_and(|it| it.would_be_p);
        let has_conditional_result = replies.iter().any(would_win);
        // A reply such as 18 to 36 is itself an opening, and is worked on through its own replies.
        let mut add_worth = |position: &Position, rank: i32| {
            if lower.iter().any(|opening| {
                position.generators() == [opening.number] && needs_replies(opening.number)
            }) {
                return 0;
            }
            let goal = open.entry(position.clone()).or_default();
            let is_conditional = has_conditional_result || !goal.assumes.is_empty();
            goal.worth +=
                worth(opening_rank, rank) * if is_conditional { WORTH_IF_CONDITIONAL } else { 1.0 };
            // A reply that would win would also answer nearly all the others. The others must then keep
            // their ranks, or ever more of them would be taken up.
            let holds_rank = goal.assumes.is_empty() || has_conditional_result && !goal.would_be_p;
            i32::from(goal.prospect == Prospect::Open && holds_rank)
        };
        if !needs_replies(*number) {
            return add_worth(&own, 0) > 0;
        }
        let mut rank =
            replies.iter().fold(0, |rank, (_, position)| rank + add_worth(position, rank));
        while let Some(reply) = later_replies.next_if(|_| lets_in(worth(opening_rank, rank))) {
            let (position, highest) =
                (own.adjoin(reply), state.checkpoint.openings.entry(*number).or_default());
            if citations.on(&position).is_some() {
                cited_replies.push((reply, position));
            } else if knowledge.claimed(&position).is_none() {
                rank += add_worth(&position, rank);
                newcomers.push(position.clone());
                replies.push((reply, position));
            } else if reply > *highest {
                state.news.push(News::ReplyDecided { opening: *number, reply });
            }
            *highest = reply.max(*highest);
        }
        rank > 0 || later_replies.peek().is_some()
    }
}
