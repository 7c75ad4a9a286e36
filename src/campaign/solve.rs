//! Answers one question about one position.

use super::goal::{Goal, Standing};
use super::knowledge::{half_of, moves_into_claims, outcome_of, short_moves};
use super::session::Session;
use super::verification::Ground;
use crate::error::{Error, Result};
use crate::format::claim::Step;
use crate::format::segment::{SegmentSource, Tail, segment_of_row};
use crate::position::{Outcome, Position, Semigroup, theorems};
use crate::stop::Stop;
use crate::tablebase::cells::Cell;
use crate::units::{show_count, show_seconds};

/// A finite position with more gaps than this has its moves listed only through its block.
const MOST_MOVES_LISTED: u64 = 1 << 20;

/// Where the moves are infinitely many and nothing bounds the winners, this many are tried, each
/// as far as jobs of this many seconds.
const SAMPLED_MOVES: usize = 64;
const SAMPLED_SECONDS: f64 = 0.2;

/// What is known of a position.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// The position asked about.
    pub position: Position,
    /// `None` if it is unknown.
    pub outcome: Option<Outcome>,
    /// Ascending. It may be empty for an N-position that rests on a theorem.
    pub winning_moves: Vec<u32>,
    /// Whether no other move wins.
    pub complete: bool,
    /// Whether the checker has accepted everything that this answer rests on.
    pub verified: bool,
    /// The period in the odd move, where the proof used one.
    pub period: Option<u32>,
    /// How the outcome is known, or what is missing, in words.
    pub reason: String,
}

impl Answer {
    /// Whether the question is answered as far as any rule allows, with no limit in the way.
    pub(crate) fn settles(&self, question: Question) -> bool {
        let position = &self.position;
        let can_be_listed = matches!(position.gcd(), 1 | 2) || theorems::is_short(position);
        self.outcome.is_some()
            && (self.verified || !question.verify)
            && (self.complete || !question.all_moves || !can_be_listed)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Question {
    pub all_moves: bool,
    pub verify: bool,
}

/// The moves that can win, and what rules out the rest.
struct Candidates {
    moves: Vec<u32>,
    /// Why there may be others.
    shortfall: Option<String>,
    block: Option<Ground>,
}

impl Session {
    /// A limit reached gives an unknown outcome, not an error.
    pub fn solve(
        &mut self,
        position: &Position,
        question: Question,
        stop: &Stop,
    ) -> Result<Answer> {
        self.recovering(|session| session.answer(position, question, stop))
    }

    fn answer(&mut self, position: &Position, question: Question, stop: &Stop) -> Result<Answer> {
        let mut answer = Answer {
            position: position.clone(),
            outcome: None,
            winning_moves: vec![],
            complete: false,
            verified: false,
            period: None,
            reason: String::new(),
        };
        let mut goal = Goal::new(self, position.clone());
        let limit = limit_reached(self.decide(&mut goal, question, stop), stop)?;
        let Standing::Decided(outcome) = goal.standing else {
            answer.reason = self.what_is_missing(&goal, limit, stop);
            return Ok(answer);
        };
        (answer.outcome, answer.complete) = (Some(outcome), outcome == Outcome::P);

        let mut grounds = vec![];
        let mut notes = vec![];
        if question.all_moves && outcome == Outcome::N {
            let listing = self.list_moves(position, &mut grounds, stop);
            let shortfall = match listing {
                Ok(shortfall) => shortfall,
                Err(error) => limit_reached(Err(error), stop)?,
            };
            answer.complete = shortfall.is_none();
            notes.push(shortfall.map_or("no other move wins".into(), |why| {
                format!("other moves may win too: {why}")
            }));
            grounds.retain(|_| answer.complete);
        }

        let claims =
            Vec::from_iter(self.store.catalogue().claims_on(position.generators()).cloned());
        let steps: Vec<Step> = claims.iter().map(|stored| stored.claim.step).collect();
        if steps.iter().any(|&step| outcome_of(step) != outcome) {
            return Err(Error::Rejected(format!(
                "the store has {position} as both P and N; run `sylver verify`"
            )));
        }
        let named = |step: &Step| if let Step::Move(n) = step { Some(*n) } else { None };
        answer.winning_moves = steps.iter().filter_map(named).collect();
        answer.winning_moves.sort_unstable();
        let uses_block = steps.contains(&Step::Periodic)
            || grounds.iter().any(|g| matches!(g, Ground::Segment(half, _) if Some(half) == half_of(position).as_ref()));
        answer.period =
            half_of(position).filter(|_| uses_block).and_then(|half| self.period(&half));
        grounds.extend(claims.into_iter().map(Ground::Claim));

        if question.verify {
            let checked = grounds.iter().try_for_each(|g| self.establish(g, stop).map(drop));
            notes.extend(limit_reached(checked, stop)?.map(|why| format!("not verified: {why}")));
        }
        answer.verified = grounds.iter().all(|ground| self.is_verified(ground));
        let best = answer.winning_moves.first().map(|&n| Step::Move(n)).or(steps.last().copied());
        let reasons = best.map(|step| explain(position, step)).into_iter().chain(notes);
        answer.reason = reasons.collect::<Vec<_>>().join("; ");
        Ok(answer)
    }

    /// Checks the journal as it grows, or a search left unfinished would use up the time of the
    /// next position to be verified.
    fn decide(&mut self, goal: &mut Goal, question: Question, stop: &Stop) -> Result<()> {
        while goal.standing == Standing::Open {
            let batches = self.store.catalogue().batches().len();
            goal.take_turn(self, stop)?;
            let has_grown = self.store.catalogue().batches().len() > batches;
            if question.verify && has_grown && goal.standing == Standing::Open {
                self.establish(&Ground::Journal, stop)?;
            }
        }
        Ok(())
    }

    fn period(&self, half: &Semigroup) -> Option<u32> {
        match self.store.summary(half.generators()).tail {
            Tail::Periodic { period, .. } => Some(2 * period),
            _ => None,
        }
    }

    fn what_is_missing(&mut self, goal: &Goal, limit: Option<String>, stop: &Stop) -> String {
        let mut parts: Vec<String> = limit.into_iter().collect();
        match (&goal.state.next_task, goal.state.next_seconds) {
            (Some(task), Some(seconds)) => {
                parts.push(format!("the next task, {task}, needs {} of one core", about(seconds)));
            }
            (task, _) => parts.extend(task.clone()),
        }
        let position = &goal.position;
        if let Some(half) = half_of(position).filter(|_| self.settings.use_tablebase) {
            let built = self.store.summary(half.generators());
            match self.admit(&half, 0) {
                _ if built.segments > 0 => {
                    let reached = show_count(2 * u64::from(built.horizon()));
                    parts.push(format!("no odd move below {reached} wins"));
                }
                Ok(()) if !stop.signalled() => parts.push(self.describe_cone(&half, 0.3)),
                Err(error) if !parts.iter().any(|part| part.contains(&error.to_string())) => {
                    parts.push(error.to_string());
                }
                _ => {}
            }
        } else if position.gcd() > 2 && !theorems::is_short(position) {
            parts.push("only a winning move could decide it, as no rule can prove it P".into());
        }
        parts.join("; ")
    }

    /// Claims every winning move that it can, adds what rules out the others to `grounds`, and
    /// says why the list may be incomplete.
    fn list_moves(
        &mut self,
        position: &Position,
        grounds: &mut Vec<Ground>,
        stop: &Stop,
    ) -> Result<Option<String>> {
        let claimed = moves_into_claims(&self.store.catalogue(), position, 0);
        for n in claimed {
            self.try_move(position, n)?;
        }
        let Candidates { moves, mut shortfall, block } = self.candidates(position, stop)?;
        grounds.extend(block);
        let mut open = vec![];
        let mut settle = |session: &mut Self, n: u32, outcome: Outcome| match outcome {
            Outcome::P => session.claim(position, Step::Move(n)).map(drop),
            Outcome::N => {
                grounds.extend(session.ground_of(&position.after(n), outcome));
                Ok(())
            }
        };
        for n in moves {
            let child = position.after(n);
            match self.known(&child)? {
                Some(outcome) => settle(self, n, outcome)?,
                None => open.push((n, Goal::new(self, child))),
            }
            stop.check()?;
        }
        // Round by round, so that one hard move does not keep the easy ones waiting.
        let last_round = if shortfall.is_some() { SAMPLED_SECONDS } else { f64::INFINITY };
        let mut seconds = SAMPLED_SECONDS;
        while !open.is_empty() && seconds <= last_round {
            for (n, goal) in &mut open {
                goal.pursue(self, seconds, stop)?;
                match goal.standing {
                    Standing::Decided(outcome) => settle(self, *n, outcome)?,
                    Standing::Exhausted => {
                        let why = goal.state.next_task.as_deref().unwrap_or_default();
                        shortfall.get_or_insert(format!("the move {n} is undecided ({why})"));
                    }
                    Standing::Open => {}
                }
            }
            open.retain(|(_, goal)| goal.standing == Standing::Open);
            seconds *= 4.0;
        }
        Ok(shortfall)
    }

    fn candidates(&mut self, position: &Position, stop: &Stop) -> Result<Candidates> {
        let all = |moves| Candidates { moves, shortfall: None, block: None };
        let some = |why: String| {
            let moves = (2..).filter(|&n| position.is_legal(n)).take(SAMPLED_MOVES).collect();
            Candidates { moves, shortfall: Some(why), block: None }
        };
        if position.gcd() == 1 {
            let listable = position.reduced().filter(|all| all.genus() <= MOST_MOVES_LISTED);
            let cell = Cell::of(position).filter(|_| self.settings.use_tablebase);
            let is_narrower = |cell: &Cell| {
                listable.as_ref().is_none_or(|all| all.genus() > 8 * cell.half.frobenius() + 256)
            };
            if let Some(cell) = cell.filter(is_narrower) {
                let index = segment_of_row(cell.row);
                if self.deepen(&cell.half, index, stop)?.is_none() {
                    let rows = self.store.summary(cell.half.generators()).winning_rows;
                    let moves = cell.likely_moves(position, &rows);
                    return Ok(Candidates {
                        block: Some(Ground::Segment(cell.half, index)),
                        ..all(moves)
                    });
                }
            }
            return Ok(match listable {
                Some(semigroup) => all(semigroup.gaps().skip(1).collect()),
                None => some("it has too many moves to try them all".into()),
            });
        }
        if let Some((same_gcd, loud)) =
            short_moves(position).filter(|_| theorems::is_short(position))
        {
            let to_terminal = [2, 3].into_iter().filter(|&n| position.generators() == [5 - n]);
            return Ok(all(same_gcd.into_iter().chain(loud).chain(to_terminal).collect()));
        }
        let Some(half) = half_of(position).filter(|_| self.settings.use_tablebase) else {
            return Ok(some("it has infinitely many, and no rule bounds the winners".into()));
        };
        let deepened = self.deepen(&half, u32::MAX, stop);
        let block = self.store.summary(half.generators());
        for row in block.winning_rows {
            self.try_move(position, 2 * row + 1)?;
        }
        Ok(match deepened? {
            Some(why) if block.segments == 0 => some(why),
            shortfall => Candidates {
                moves: half.gaps().map(|gap| 2 * gap).collect(),
                shortfall,
                block: Some(Ground::Segment(half, block.segments.saturating_sub(1))),
            },
        })
    }

    /// Extends a block until it covers segment `index`, or says what prevents that.
    fn deepen(&mut self, half: &Semigroup, index: u32, stop: &Stop) -> Result<Option<String>> {
        while !self.store.summary(half.generators()).covers(index) {
            let next = self.next_depth(half).min(index);
            if let Err(error) = self.admit(half, next) {
                return Ok(Some(error.to_string()));
            }
            self.observer.begin(&format!("the rows of {}", Position::scaled(half, 2)), None);
            if let Some(obstacle) = self.cover(self.kinds(), &[(half.clone(), next)], stop)? {
                return Ok(Some(obstacle));
            }
        }
        Ok(None)
    }
}

/// The words for a limit that ended some work. Any other error stays one.
fn limit_reached(result: Result<()>, stop: &Stop) -> Result<Option<String>> {
    match result {
        Ok(()) => Ok(None),
        Err(Error::Stopped) if stop.signalled() => Ok(Some("stopped by a signal".into())),
        Err(Error::Stopped) => Ok(Some("the time limit was reached".into())),
        Err(Error::Disk(reason) | Error::TooLarge(reason)) => Ok(Some(reason)),
        Err(error) => Err(error),
    }
}

pub(super) fn about(seconds: f64) -> String {
    if seconds < 1.0 { show_seconds(seconds) } else { format!("about {}", show_seconds(seconds)) }
}

/// One step of a proof, in words.
pub fn explain(position: &Position, step: Step) -> String {
    match step {
        Step::Move(n) => format!("{n} leads to the P-position {}", position.after(n)),
        Step::Symmetric => "finite and symmetric, so N by Hutchings' theorem".into(),
        Step::Prime => "a prime of at least 5, so P by Hutchings' theorem".into(),
        Step::Pairing if position.generators() == [2, 3] => "no move is left".into(),
        Step::Pairing => "P by the pairing strategy".into(),
        Step::Short => "short, and every move that Quiet End leaves leads to N".into(),
        Step::Periodic => "every even move loses, and the odd moves repeat with no winner".into(),
        Step::Cell => "a P cell of the tablebase".into(),
        Step::Journal => "finite search found a reply to every move".into(),
    }
}
