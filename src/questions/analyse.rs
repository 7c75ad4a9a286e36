//! Explains a position: its invariants, its moves with their outcomes, and what it hinges on.

use super::solve::{Question, describe_step, solve_at_price};
use super::steps::{blocked_on, deciding, establish, limit_reached};
use crate::campaign::Campaign;
use crate::campaign::certifier::Vigilance;
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::knowledge::lookup::{moves_into_claims, outcome_of};
use crate::campaign::knowledge::{hinges, prospects};
use crate::campaign::status::Finding;
use crate::error::Result;
use crate::format::claim::Step;
use crate::format::segment::Tail;
use crate::position::{Kind, ListedMoves, Outcome, Position, theorems};
use crate::stop::Stop;
use crate::units::show_count;
use serde::Serialize;
use std::collections::BTreeSet;
use std::time::Duration;

pub const MOST_DEPTH: u32 = 16;

/// Over all depths.
const MOST_MOVES: usize = 20_000;

/// Of a position whose moves no rule bounds.
const SAMPLED_MOVES: usize = 48;

/// What the moves get if there is no time limit.
const TIME_FOR_MOVES: Duration = Duration::from_secs(10);

/// After the time limit or a signal, what is known gets this long to be gathered and checked.
const LAST_LOOKS: Duration = Duration::from_millis(700);

#[derive(Debug, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub line: Line,
    pub gcd: u32,
    pub kind: &'static str,
    /// Of the position over its gcd, unless that is too large to tabulate.
    pub genus: Option<u64>,
    pub frobenius: Option<u64>,
    pub symmetric: Option<bool>,
    pub hinges: Vec<Hinge>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_decide: Option<String>,
}

/// A position, and the play from it as deep as was asked.
#[derive(Debug, Serialize)]
pub struct Line {
    /// The move that leads to it.
    #[serde(rename = "move", skip_serializing_if = "Option::is_none")]
    pub by_move: Option<u32>,
    pub position: Position,
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: String,
    /// `None` below the depth asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moves: Option<Vec<Line>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub families: Vec<Family>,
}

/// Moves that are not listed singly. The checker has not confirmed these words.
#[derive(Debug, Serialize)]
pub struct Family {
    pub moves: String,
    /// Of the positions that they lead to: N or unknown.
    pub outcome: &'static str,
    pub rule: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Hinge {
    pub position: Position,
    pub no_winner_up_to: u32,
}

impl Family {
    fn losing(moves: impl Into<String>, rule: impl Into<String>) -> Self {
        Family { moves: moves.into(), outcome: "N", rule: rule.into(), period: None }
    }

    fn unknown(moves: impl Into<String>, rule: impl Into<String>) -> Self {
        Family { outcome: "unknown", ..Family::losing(moves, rule) }
    }
}

impl Line {
    fn new(by_move: Option<u32>, position: Position) -> Self {
        let (finding, reason, families) = Default::default();
        Line { by_move, position, finding, reason, moves: None, families }
    }

    /// Shows this line and all after it.
    fn for_each(&mut self, visit: &mut impl FnMut(&mut Line) -> Result<()>) -> Result<()> {
        visit(self)?;
        self.moves.iter_mut().flatten().try_for_each(|line| line.for_each(visit))
    }
}

/// Works on the position until it is decided or blocked, and then on its moves, as long as is left.
pub fn explain(
    campaign: &mut Campaign,
    position: &Position,
    depth: u32,
    verify: bool,
    stop: &Stop,
) -> Result<Explanation> {
    let answer =
        solve_at_price(campaign, position, Question { all_moves: false, verify }, f64::MAX, stop)?;
    let for_moves = stop.within(stop.time_left().is_none().then_some(TIME_FOR_MOVES));
    let mut line = campaign
        .recovering(stop, |campaign| lines(campaign, position, depth, verify, &for_moves))?;
    let (knowledge, core) = (&campaign.knowledge, position.reduced());
    let (mut hinges, mut would_decide) = (vec![], None);
    if line.finding.outcome.is_none() {
        let looking = Stop::default().within(Some(LAST_LOOKS));
        for position in hinges::among(&knowledge.undecided_graph(position)?) {
            let no_winner_up_to = prospects::no_winner_up_to(knowledge, &position, &looking)?;
            hinges.push(Hinge { position, no_winner_up_to });
        }
        would_decide = prospects::if_hinges_lose(knowledge, position)?;
        // It stands apart here.
        let repeated = would_decide.as_ref().map(|words| format!("; {words}")).unwrap_or_default();
        line.reason = answer.reason.strip_suffix(&repeated).unwrap_or(&answer.reason).into();
    }
    Ok(Explanation {
        line,
        gcd: position.gcd(),
        kind: Kind::of(position).name(),
        genus: core.as_ref().map(|core| core.genus()),
        frobenius: core.as_ref().map(|core| core.frobenius()),
        symmetric: core.as_ref().map(|core| core.is_symmetric()),
        hinges,
        would_decide,
    })
}

fn lines(
    campaign: &mut Campaign,
    position: &Position,
    depth: u32,
    verify: bool,
    stop: &Stop,
) -> Result<Line> {
    let (mut root, mut room, mut grace) =
        (Line::new(None, position.clone()), MOST_MOVES, stop.with_grace(LAST_LOOKS));
    let most_price = stop.time_left().unwrap_or_default().as_secs_f64();
    for _ in 0..depth {
        outlast_signal(&mut grace);
        let mut children = BTreeSet::new();
        let mut unexpanded = vec![&mut root];
        while let Some(line) = unexpanded.pop() {
            if line.moves.is_none() {
                expand(campaign, line, &mut room, &grace);
                children.extend(line.moves.iter().flatten().map(|child| child.position.clone()));
            } else {
                unexpanded.extend(line.moves.iter_mut().flatten().rev());
            }
        }
        let vigilance = if verify { Vigilance::Journal } else { Vigilance::Nothing };
        let _ = limit_reached(
            campaign.pursue(deciding(Vec::from_iter(children), most_price), vigilance, stop),
            stop,
        )?;
    }

    outlast_signal(&mut grace);
    let mut grounds = vec![];
    root.for_each(&mut |line| {
        let knowledge = &mut campaign.knowledge;
        if !grace.is_due() && knowledge.derive(&line.position)?.is_some() {
            knowledge.derive_along(std::slice::from_ref(&line.position))?;
        }
        for child in line.moves.iter().flatten().take_while(|_| !grace.is_due()) {
            child.by_move.map(|n| knowledge.derive_move(&line.position, n)).transpose()?;
        }
        grounds.extend(
            knowledge
                .store()
                .catalogue()
                .claims_on(line.position.generators())
                .cloned()
                .map(Ground::Claim),
        );
        Ok(())
    })?;
    if verify {
        let _ = limit_reached(establish(campaign, &grounds, &grace), stop)?;
    }
    let catalogue = campaign.store().catalogue();
    root.for_each(&mut |line| {
        line.finding = Finding::of(&catalogue, &line.position);
        let steps =
            catalogue.steps(line.position.generators()).filter(|it| it.1 == line.finding.verified);
        let best =
            steps.map(|(step, _)| step).min_by_key(|step| step.winning_move().unwrap_or(u32::MAX));
        let best = best.or(theorems::is_ender(&line.position).then_some(Step::Symmetric));
        line.finding.outcome = best.map(outcome_of);
        line.reason = match best {
            Some(step) => describe_step(&line.position, step),
            None if hinges::is_hinge(&line.position) => {
                "a hinge: no winning move is known, and no rule can prove it P".into()
            }
            None => blocked_on(campaign, &line.position)
                .unwrap_or("not decided within the limits".into()),
        };
        Ok(())
    })?;
    Ok(root)
}

/// A signal ends the work, but must leave time to show what is known.
fn outlast_signal(grace: &mut Stop) {
    if grace.signalled() {
        *grace = Stop::default().within(Some(LAST_LOOKS));
    }
}

/// Lists a position's moves, as far as there is room.
fn expand(campaign: &Campaign, line: &mut Line, room: &mut usize, stop: &Stop) {
    let position = &line.position;
    let (mut moves, mut families) =
        if stop.is_due() { (vec![], vec![]) } else { moves_of(campaign, position) };
    if line.by_move.is_none() {
        moves.extend(moves_into_claims(&campaign.store().catalogue(), position));
    }
    let moves = BTreeSet::from_iter(moves);
    let listed = moves.iter().take(*room).take_while(|_| !stop.is_due());
    let listed = Vec::from_iter(listed.map(|&n| Line::new(Some(n), position.adjoin(n))));
    *room -= listed.len();
    if listed.len() < moves.len() || stop.is_due() {
        families = vec![Family::unknown("any other move", "not listed within the limits")];
    }
    (line.moves, line.families) = (Some(listed), families);
}

/// The moves to list singly, and the rest in families.
fn moves_of(campaign: &Campaign, position: &Position) -> (Vec<u32>, Vec<Family>) {
    const OTHERS: &str = "every other move";
    let gcd = position.gcd();
    let listed = ListedMoves::of(position).filter(|moves| moves.same_gcd.len() <= MOST_MOVES);
    let can_be_listed = listed.is_some();
    let same_gcd = match listed {
        Some(moves) if moves.are_all_that_can_win => {
            let rule =
                "by Quiet End it makes a symmetric position, which is N by Hutchings' theorem";
            return (moves.all(), Vec::from_iter((gcd > 1).then(|| Family::losing(OTHERS, rule))));
        }
        listed => listed.unwrap_or_default().same_gcd,
    };
    let block = campaign.knowledge.half(position).map(|half| campaign.knowledge.block(&half));
    if let Some(block) = block.filter(|block| block.segments > 0 && can_be_listed) {
        let winners = block.winning_rows.iter().map(|row| 2 * row + 1);
        let reach = show_count(2 * u64::from(block.horizon()));
        let families = match block.tail {
            Tail::Dead { .. } => vec![Family::losing(
                "every other odd move",
                "the tablebase has all the odd winners",
            )],
            Tail::Periodic { period, .. } => vec![Family {
                period: Some(2 * period),
                ..Family::losing(
                    "every odd move",
                    format!("the outcomes repeat with period {}, with no winner", 2 * period),
                )
            }],
            Tail::Open => vec![
                Family::losing(format!("every other odd move below {reach}"), "by the tablebase"),
                Family::unknown(format!("the odd moves above {reach}"), "not searched"),
            ],
        };
        return (same_gcd.into_iter().chain(winners).collect(), families);
    }
    let is_opening = position.generators().len() == 1;
    let is_reply = |&n: &u32| !is_opening || num_integer::gcd(n, gcd) > 1;
    let last = 4 * SAMPLED_MOVES as u32;
    let first = (2..last).filter(is_reply).filter(|&n| position.is_legal(n)).take(SAMPLED_MOVES);
    let coprime = is_opening.then(|| {
        Family::losing(
            format!("every move coprime to {gcd}"),
            "it makes a coprime pair, which is N by Hutchings' theorem",
        )
    });
    let rest = match campaign.knowledge.claimed(position) {
        Some(Outcome::P) => Family::losing(OTHERS, "the position is P"),
        _ => Family::unknown(OTHERS, "they are too many to list"),
    };
    (same_gcd.into_iter().chain(first).collect(), coprime.into_iter().chain([rest]).collect())
}
