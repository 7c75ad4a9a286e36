//! Explains a position: its invariants, its moves with their outcomes, and what it hinges on.

use super::answer::{Answer, Question};
use super::solve::{describe_step, solve_at_price};
use super::steps::{blocked_on, deciding, establish, limit_reached};
use super::unknown::{describe_unknown, verify_evidence};
use crate::campaign::Campaign;
use crate::campaign::certifier::Vigilance;
use crate::campaign::knowledge::assuming::Assuming;
use crate::campaign::knowledge::bounds::Bound;
use crate::campaign::knowledge::conditional::{self, Conditional};
use crate::campaign::knowledge::grounds::Ground;
use crate::campaign::knowledge::lookup::{moves_into_claims, outcome_of};
use crate::campaign::knowledge::{hinges, prospects};
use crate::campaign::status::{Finding, Hinge, serialize_outcome};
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

/// The most moves that an explanation lists, over all depths.
const MOST_MOVES: usize = 20_000;

/// How many moves are sampled in a position whose moves no rule bounds.
const SAMPLED_MOVES: usize = 48;

/// The time for working on the moves if there is no time limit.
const TIME_FOR_MOVES: Duration = Duration::from_secs(10);

/// After the time limit or a signal, what is known gets this long to be gathered and checked.
const LAST_LOOKS: Duration = Duration::from_millis(700);

#[derive(Debug, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub line: LineOfPlay,
    pub gcd: u32,
    pub kind: &'static str,
    /// The invariants of the position divided by its gcd. They are `None` if that is too large to tabulate.
    pub genus: Option<u64>,
    pub frobenius: Option<u64>,
    pub symmetric: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<Bound>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conditional: Option<Conditional>,
    /// The steps from the assumptions to the conditional result, in words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub argument: Vec<String>,
    pub hinges: Vec<Hinge>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_decide: Option<String>,
}

/// A position, and the play from it as deep as was asked.
#[derive(Debug, Serialize)]
pub struct LineOfPlay {
    /// The move that leads to this position, or `None` at the root.
    #[serde(rename = "move", skip_serializing_if = "Option::is_none")]
    pub by_move: Option<u32>,
    pub position: Position,
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: String,
    /// The lines after each listed move, or `None` beyond the depth asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moves: Option<Vec<LineOfPlay>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub families: Vec<UnlistedMoves>,
}

/// Moves that are not listed singly. The checker has not confirmed these words.
#[derive(Debug, Serialize)]
pub struct UnlistedMoves {
    pub moves: String,
    /// The outcome of the positions that these moves lead to: N, or `None` if it is unknown.
    #[serde(serialize_with = "serialize_outcome")]
    pub outcome: Option<Outcome>,
    pub rule: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<u32>,
}

impl UnlistedMoves {
    fn losing(moves: impl Into<String>, rule: impl Into<String>) -> Self {
        UnlistedMoves {
            moves: moves.into(),
            outcome: Some(Outcome::N),
            rule: rule.into(),
            period: None,
        }
    }

    fn unknown(moves: impl Into<String>, rule: impl Into<String>) -> Self {
        UnlistedMoves { outcome: None, ..UnlistedMoves::losing(moves, rule) }
    }
}

impl LineOfPlay {
    fn new(by_move: Option<u32>, position: Position) -> Self {
        let (finding, reason, families) = Default::default();
        LineOfPlay { by_move, position, finding, reason, moves: None, families }
    }

    /// Calls `visit` on this line and on every line after it.
    fn for_each(&mut self, visit: &mut impl FnMut(&mut LineOfPlay) -> Result<()>) -> Result<()> {
        visit(self)?;
        self.moves.iter_mut().flatten().try_for_each(|line| line.for_each(visit))
    }
}

/// Works on the position until it is decided or blocked, and then on its moves for the time that is left.
pub fn explain(
    campaign: &mut Campaign,
    position: &Position,
    depth: u32,
    question: Question,
    stop: &Stop,
) -> Result<Explanation> {
    // Any finite price leaves out the far moves, of which there is no end unless a last one is given.
    let most_price = if question.max_answer.is_some() { f64::INFINITY } else { f64::MAX };
    let question = Question { all_moves: false, ..question };
    let answer = solve_at_price(campaign, position, question, most_price, stop)?;
    let limit = limit_reached(stop.check(), stop)?.err();
    let for_moves = stop.within(stop.time_left().is_none().then_some(TIME_FOR_MOVES));
    let mut line = campaign
        .recovering(stop, |campaign| lines(campaign, position, depth, question, &for_moves))?;
    let (mut hinges, mut would_decide, mut argument, core) =
        (vec![], None, vec![], position.reduced());
    // Work on the moves can have added to the evidence.
    let mut answer =
        Answer { outcome: line.finding.outcome, bound: None, conditional: None, ..answer };
    if answer.outcome.is_none() {
        if question.verify {
            verify_evidence(campaign, position, &stop.with_grace(LAST_LOOKS))?;
        }
        answer = answer.with_evidence(&campaign.knowledge);
        line.reason = describe_unknown(campaign, &answer, limit, stop);
        let long = hinges::among(&campaign.knowledge.undecided_graph(position)?);
        would_decide = prospects::if_hinges_lose(&campaign.knowledge, position)?;
        let catalogue = campaign.store().catalogue();
        hinges.extend(long.into_iter().filter_map(|it| Hinge::of(&catalogue, it)));
        let result = Assuming::default().result(&catalogue, position);
        argument.extend(result.iter().flat_map(|it| conditional::argument(&catalogue, it)));
    }
    Ok(Explanation {
        bound: answer.bound,
        conditional: answer.conditional,
        argument,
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
    question: Question,
    stop: &Stop,
) -> Result<LineOfPlay> {
    let Question { verify, .. } = question;
    let (mut root, mut room, mut grace) =
        (LineOfPlay::new(None, position.clone()), MOST_MOVES, stop.with_grace(LAST_LOOKS));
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
        let vigilance = if verify { Vigilance::Searches } else { Vigilance::Nothing };
        let _ = limit_reached(
            campaign.pursue(
                deciding(Vec::from_iter(children), question.bounds(), most_price),
                vigilance,
                stop,
            ),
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
    let (catalogue, mut assuming) = (campaign.store().catalogue(), Assuming::default());
    root.for_each(&mut |line| {
        line.finding = Finding::of(&catalogue, &line.position);
        let steps = catalogue
            .steps(line.position.generators())
            .filter(|it| it.is_verified == line.finding.verified);
        let best =
            steps.map(|it| it.step).min_by_key(|step| step.winning_move().unwrap_or(u32::MAX));
        let best = best.or(theorems::is_ender(&line.position).then_some(Step::Symmetric));
        line.finding.outcome = best.map(outcome_of);
        let has_time = best.is_none() && !grace.is_due();
        let result = has_time.then(|| assuming.result(&catalogue, &line.position)).flatten();
        line.reason = match (best, result.map(|it| Conditional::by(&catalogue, &it))) {
            (Some(step), _) => describe_step(&line.position, step),
            (None, Some(result)) => {
                format!("it is {} if {}", result.conclusion(), result.condition())
            }
            _ if hinges::is_hinge(&line.position) => {
                "a hinge: no winning move is known, and no rule can prove it P".into()
            }
            _ => blocked_on(campaign, &line.position)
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
fn expand(campaign: &Campaign, line: &mut LineOfPlay, room: &mut usize, stop: &Stop) {
    let position = &line.position;
    let (mut moves, mut families) =
        if stop.is_due() { (vec![], vec![]) } else { moves_of(campaign, position) };
    if line.by_move.is_none() {
        moves.extend(moves_into_claims(&campaign.store().catalogue(), position));
    }
    let moves = BTreeSet::from_iter(moves);
    let listed = moves.iter().take(*room).take_while(|_| !stop.is_due());
    let listed = Vec::from_iter(listed.map(|&n| LineOfPlay::new(Some(n), position.adjoin(n))));
    *room -= listed.len();
    if listed.len() < moves.len() || stop.is_due() {
        families = vec![UnlistedMoves::unknown("any other move", "not listed within the limits")];
    }
    (line.moves, line.families) = (Some(listed), families);
}

/// The moves to list singly, and the rest in families.
fn moves_of(campaign: &Campaign, position: &Position) -> (Vec<u32>, Vec<UnlistedMoves>) {
    const OTHERS: &str = "every other move";
    let gcd = position.gcd();
    let listed = ListedMoves::of(position).filter(|moves| moves.same_gcd.len() <= MOST_MOVES);
    let can_be_listed = listed.is_some();
    let same_gcd = match listed {
        Some(moves) if moves.are_all_that_can_win => {
            let rule =
                "by Quiet End it makes a symmetric position, which is N by Hutchings' theorem";
            return (
                moves.all(),
                Vec::from_iter((gcd > 1).then(|| UnlistedMoves::losing(OTHERS, rule))),
            );
        }
        listed => listed.unwrap_or_default().same_gcd,
    };
    let block =
        campaign.knowledge.first_segment(position).map(|it| campaign.knowledge.block_of(&it));
    if let Some(block) = block.filter(|block| block.segments > 0 && can_be_listed) {
        let kind = if gcd == 2 { "odd" } else { "coprime" };
        let bound = Bound::of(&campaign.store().catalogue(), position);
        let reach = bound.map_or(block.engine.last_move(block.segments), |it| it.no_winner_up_to);
        let reach = show_count(reach.into());
        let families = match block.tail {
            Tail::Dead { .. } => vec![UnlistedMoves::losing(
                format!("every other {kind} move"),
                format!("the tablebase has all the {kind} winners"),
            )],
            Tail::Periodic { period, .. } => vec![UnlistedMoves {
                period: Some(2 * period),
                ..UnlistedMoves::losing(
                    "every odd move",
                    format!("the outcomes repeat with period {}, with no winner", 2 * period),
                )
            }],
            Tail::Open => vec![
                UnlistedMoves::losing(
                    format!("every other {kind} move up to {reach}"),
                    "by the tablebase",
                ),
                UnlistedMoves::unknown(format!("the {kind} moves above {reach}"), "not searched"),
            ],
        };
        return (same_gcd.into_iter().chain(block.winning_moves()).collect(), families);
    }
    let is_opening = position.generators().len() == 1;
    let is_reply = |&n: &u32| !is_opening || num_integer::gcd(n, gcd) > 1;
    // The moves beyond one that would win are beside the point.
    let conditional = Conditional::of(&campaign.store().catalogue(), position);
    let would_win = conditional.and_then(|it| it.winning_moves.first().copied());
    let last = would_win.map_or(4 * SAMPLED_MOVES as u32, |n| n + 1);
    let first = (2..last).filter(is_reply).filter(|&n| position.is_legal(n)).take(SAMPLED_MOVES);
    let coprime = is_opening.then(|| {
        UnlistedMoves::losing(
            format!("every move coprime to {gcd}"),
            "it makes a coprime pair, which is N by Hutchings' theorem",
        )
    });
    let rest = match campaign.knowledge.claimed(position) {
        Some(Outcome::P) => UnlistedMoves::losing(OTHERS, "the position is P"),
        _ if would_win.is_some() => {
            UnlistedMoves::unknown(OTHERS, "the conditional result does not need them")
        }
        _ => UnlistedMoves::unknown(OTHERS, "they are too many to list"),
    };
    (same_gcd.into_iter().chain(first).collect(), coprime.into_iter().chain([rest]).collect())
}
