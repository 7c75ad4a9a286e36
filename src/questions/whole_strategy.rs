//! A whole strategy for a P-position: few P-positions, in each of which every move has an answer that leads to another.
//!
//! The moves are taken from the smallest position up. One that no listed position answers adds the smallest
//! that would. At the end, each position that the others make needless is dropped.

use super::answer::Question;
use super::outline::{Family, Outline, RuledAnswer};
use super::solve::{solve, solve_at_price};
use crate::campaign::Campaign;
use crate::error::{Error, Result};
use crate::position::{ListedMoves, Position, theorems};
use crate::stop::Stop;
use crate::units::{show_count, show_counted, show_joined};
use crate::verify::{ClaimChecker, StrategyAnswer, StrategyEntry};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::time::{Duration, Instant};

/// A strategy with more moves than this is too long to print.
const MOST_MOVES: usize = 50_000;

/// A strategy beyond `MOST_MOVES` is still followed for this long, so that the error can tell its size.
const COUNTING_TIME: Duration = Duration::from_secs(5);

/// An infinite position's further winning moves are looked for only where that takes about so many seconds.
const FURTHER_MOVES_PRICE: f64 = 0.02;

#[derive(Serialize)]
pub struct NumberedPosition {
    /// The position's number in the strategy, from 1. An answer always leads to a higher number.
    pub number: usize,
    pub position: Position,
    /// The answers, by ascending move. In a paired position they lead to paired ones, which are not all
    /// listed.
    pub responses: Vec<StrategyAnswer>,
    pub families: Vec<Family>,
}

impl NumberedPosition {
    /// Whether its families rest on the period of its block, which no reader can check by hand.
    pub fn is_periodic(&self) -> bool {
        self.families.iter().any(|it| it.progression.is_some())
            && !theorems::is_paired(&self.position)
    }
}

/// The whole strategy for `root`, which the store must have as P. A strategy that is too long is an
/// `Error::TooLarge`, with its size.
pub fn whole_strategy(
    campaign: &mut Campaign,
    root: &Position,
    stop: &Stop,
) -> Result<Vec<NumberedPosition>> {
    let mut draft = StrategyDraft::default();
    draft.add(campaign, root.clone(), stop)?;
    let mut too_long_since = None;
    while let Some(Reverse((_, child))) = draft.unanswered.pop() {
        stop.check()?;
        if draft.moves > MOST_MOVES
            && too_long_since.get_or_insert_with(Instant::now).elapsed() > COUNTING_TIME
        {
            return Err(too_long(root, "more than ", draft.entries.len(), draft.moves));
        }
        if draft.answers_in(&child).is_empty() {
            let target = best_target(campaign, &child, stop)?;
            draft.add(campaign, target, stop)?;
        }
    }
    let strategy = draft.finish();
    match strategy.iter().map(|it| it.responses.len() + it.families.len()).sum() {
        moves if moves > MOST_MOVES => Err(too_long(root, "", strategy.len(), moves)),
        _ => Ok(strategy),
    }
}

fn too_long(root: &Position, qualifier: &str, positions: usize, moves: usize) -> Error {
    let positions = show_counted(positions as u64, "P-position");
    let [moves, most] = [moves, MOST_MOVES].map(|count| show_count(count as u64));
    Error::TooLarge(format!(
        "the strategy for {root} has {qualifier}{positions} with {moves} moves, and at most {most} \
         moves are printed; `sylver prove` writes a proof for a computer to check"
    ))
}

/// Has the checker confirm each position, move, answer and number of a strategy.
pub fn verify_strategy(
    campaign: &mut Campaign,
    strategy: &mut [NumberedPosition],
    stop: &Stop,
) -> Result<()> {
    for periodic in strategy.iter().filter(|it| it.is_periodic()) {
        let answer = solve(campaign, &periodic.position, Question::verified(), stop)?;
        if !answer.verified {
            stop.check()?;
            return Err(Error::TooLarge(format!("{}: {}", periodic.position, answer.reason)));
        }
    }
    let entry = |it: &NumberedPosition| StrategyEntry {
        position: it.position.generators().to_vec(),
        answers: it.responses.clone(),
        families: it.families.iter().filter_map(|family| family.progression).collect(),
        uses_quiet_end: it.families.iter().any(|family| family.progression.is_none()),
    };
    let entries = Vec::from_iter(strategy.iter().map(entry));
    campaign.recovering(stop, |campaign| {
        match ClaimChecker::default().confirm_strategy(&entries, &campaign.store().verified(), stop)
        {
            // Evicted cells are built again, but a false strategy would only be rejected again.
            Err(evicted @ Error::Evicted { .. }) => Err(evicted),
            verdict => Ok(verdict),
        }
    })??;
    strategy.iter_mut().flat_map(|it| &mut it.families).for_each(|family| family.verified = true);
    Ok(())
}

/// An order on positions in which a move always leads to a smaller size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PositionSize {
    gcd: u32,
    genus: u64,
}

impl PositionSize {
    fn of(position: &Position) -> Self {
        PositionSize {
            gcd: position.gcd(),
            genus: position.reduced().map_or(u64::MAX, |core| core.genus()),
        }
    }
}

/// A guess at how much a P-position adds to a strategy. Only its order matters.
fn burden(position: &Position) -> u64 {
    let PositionSize { gcd, genus } = PositionSize::of(position);
    if theorems::is_paired(position) || theorems::is_winning_prime(position) {
        0
    } else if gcd == 1 || theorems::is_short(position) {
        genus.saturating_mul(gcd.into())
    } else {
        // A period cannot be checked by hand, so it is the last resort.
        genus.saturating_add(u32::MAX.into())
    }
}

/// The least burdensome P-position that a move in `child` leads to.
fn best_target(campaign: &mut Campaign, child: &Position, stop: &Stop) -> Result<Position> {
    let all_moves = Question { all_moves: true, ..Question::default() };
    let answer = if child.gcd() == 1 {
        solve(campaign, child, all_moves, stop)?
    } else {
        solve(campaign, child, Question::default(), stop)?;
        solve_at_price(campaign, child, all_moves, FURTHER_MOVES_PRICE, stop)?
    };
    stop.check()?;
    let best = answer.winning_moves.iter().map(|&n| child.adjoin(n)).min_by_key(burden);
    best.ok_or_else(|| {
        Error::TooLarge(match &answer.one_of[..] {
            [] => format!("no winning move in {child} is found: {}", answer.reason),
            moves => format!(
                "{child} is N by cases, by {}, so no answer can be named",
                show_joined(moves, "or")
            ),
        })
    })
}

struct DraftedPosition {
    position: Position,
    /// Each move that needs an answer within the list, with the position after it.
    children: Vec<(u32, Position)>,
    outline: Outline,
}

/// An answer, and the place among the entries of the position that it leads to.
#[derive(Clone, Copy)]
struct AnswerLink {
    answer: u32,
    place: usize,
}

#[derive(Default)]
struct StrategyDraft {
    /// The P-positions listed so far, starting with the root.
    entries: Vec<DraftedPosition>,
    places: FxHashMap<Position, usize>,
    unanswered: BinaryHeap<Reverse<(PositionSize, Position)>>,
    children_seen: FxHashSet<Position>,
    moves: usize,
}

impl StrategyDraft {
    fn add(&mut self, campaign: &mut Campaign, position: Position, stop: &Stop) -> Result<()> {
        let mut outline =
            campaign.recovering(stop, |campaign| Outline::of(campaign.store(), &position))?;
        if !theorems::is_paired(&position) {
            outline.open_moves.extend(outline.answers.drain(..).map(|it| it.first_move));
        }
        self.moves += outline.open_moves.len() + outline.answers.len() + outline.families.len();
        if outline.open_moves.len() > MOST_MOVES {
            let root = self.entries.first().map_or(&position, |root| &root.position);
            return Err(too_long(root, "more than ", self.entries.len() + 1, self.moves));
        }
        let children = Vec::from_iter(outline.open_moves.iter().map(|&n| (n, position.adjoin(n))));
        for (_, child) in
            children.iter().filter(|(_, child)| self.children_seen.insert(child.clone()))
        {
            self.unanswered.push(Reverse((PositionSize::of(child), child.clone())));
        }
        self.places.insert(position.clone(), self.entries.len());
        self.entries.push(DraftedPosition { position, children, outline });
        Ok(())
    }

    /// The moves in `child` that lead to a listed position.
    fn answers_in(&self, child: &Position) -> Vec<AnswerLink> {
        let few_moves = (child.gcd() == 1
            && PositionSize::of(child).genus < self.entries.len() as u64 / 16)
            .then(|| ListedMoves::of(child))
            .flatten();
        let by_move =
            |answer| Some(AnswerLink { answer, place: *self.places.get(&child.adjoin(answer))? });
        let by_entry = |(place, entry): (usize, &DraftedPosition)| {
            Some(AnswerLink { answer: child.move_to(entry.position.generators())?, place })
        };
        match few_moves {
            Some(moves) => moves.all().into_iter().filter_map(by_move).collect(),
            None => self.entries.iter().enumerate().filter_map(by_entry).collect(),
        }
    }

    /// The places of the entries that are needed, from the largest position down. Each is dropped in turn if
    /// every move that it answers has another answer.
    fn needed_places(&self, links: &mut FxHashMap<&Position, Vec<AnswerLink>>) -> Vec<usize> {
        let mut answered_by = vec![vec![]; self.entries.len()];
        for (&child, links) in links.iter() {
            links.iter().for_each(|link| answered_by[link.place].push(child));
        }
        let mut places = Vec::from_iter(0..self.entries.len());
        places.sort_by_cached_key(|&it| {
            (Reverse(PositionSize::of(&self.entries[it].position)), &self.entries[it].position)
        });
        // A position comes after all that can lead to it, so those have been kept or dropped by then.
        let mut needed_children = BTreeSet::new();
        places.retain(|&place| {
            let has_no_other =
                |child: &&Position| needed_children.contains(*child) && links[child].len() == 1;
            let is_needed = place == 0 || answered_by[place].iter().any(has_no_other);
            if is_needed {
                needed_children.extend(self.entries[place].children.iter().map(|(_, child)| child));
            } else {
                for child in &answered_by[place] {
                    links
                        .get_mut(child)
                        .expect("every child has links")
                        .retain(|link| link.place != place);
                }
            }
            is_needed
        });
        places
    }

    fn finish(self) -> Vec<NumberedPosition> {
        let mut links =
            FxHashMap::from_iter(self.children_seen.iter().map(|it| (it, self.answers_in(it))));
        let places = self.needed_places(&mut links);
        let numbers = FxHashMap::from_iter(places.iter().copied().zip(1..));
        let numbered = |&place: &usize| {
            let DraftedPosition { position, children, outline } = &self.entries[place];
            let within_list = children.iter().map(|(first_move, child)| {
                let link = links[child].iter().min_by_key(|link| link.answer);
                let AnswerLink { answer, place } = *link.expect("a needed child keeps an answer");
                StrategyAnswer { first_move: *first_move, answer, leads_to: Some(numbers[&place]) }
            });
            let by_pairing = outline.answers.iter().map(|&RuledAnswer { first_move, answer }| {
                StrategyAnswer { first_move, answer, leads_to: None }
            });
            let mut responses = Vec::from_iter(within_list.chain(by_pairing));
            responses.sort_by_key(|response| response.first_move);
            let (position, families) = (position.clone(), outline.families.clone());
            NumberedPosition { number: numbers[&place], position, responses, families }
        };
        places.iter().map(numbered).collect()
    }
}
