//! Decides positions, and writes one proof file for them all.

use super::mend::mend;
use super::solve::{Answer, Question, solve};
use crate::campaign::main_loop::Campaign;
use crate::error::Result;
use crate::format::claim::{Claim, Step};
use crate::output::Destination;
use crate::position::Position;
use crate::proof::{Heading, Piece, ProofWriter, Selection, Totals, for_each_needed};
use crate::stop::Stop;

/// A verified claim, with the answer that it is from.
pub type Goal = (Claim, Answer);

pub struct Proof {
    pub goals: Vec<Goal>,
    pub totals: Totals,
    pub bytes: u64,
}

/// The positions that stand in the way of a proof, each with what is missing.
pub type Unproved = Vec<(Position, String)>;

/// No file is written unless every position is proved.
pub fn prove(
    campaign: &mut Campaign,
    positions: &[Position],
    out: &Destination,
    is_recipe: bool,
    stop: &Stop,
) -> Result<Result<Proof, Unproved>> {
    campaign.recovering(|campaign| match decide(campaign, positions, stop)? {
        Ok(goals) => write(campaign, goals, out, is_recipe, stop).map(Ok),
        Err(unproved) => Ok(Err(unproved)),
    })
}

fn decide(
    campaign: &mut Campaign,
    positions: &[Position],
    stop: &Stop,
) -> Result<Result<Vec<Goal>, Unproved>> {
    // After a loss, a block may be held without the blocks that it rests on.
    mend(campaign, stop)?;
    let (mut goals, mut unproved) = (vec![], vec![]);
    for position in positions {
        if stop.is_due() && !unproved.is_empty() {
            unproved.push((position.clone(), "it was not tried".into()));
            continue;
        }
        let question = Question { all_moves: false, verify: true };
        let answer = solve(campaign, position, question, stop)?;
        let catalogue = campaign.store().catalogue();
        let verified = catalogue.steps(position.generators()).filter(|step| step.1);
        let least_move = |step: &Step| step.winning_move().unwrap_or(u32::MAX);
        match verified.map(|(step, _)| step).min_by_key(least_move) {
            Some(step) => {
                goals.push((Claim { position: position.generators().to_vec(), step }, answer))
            }
            None => unproved.push((answer.position, answer.reason)),
        }
    }
    Ok(if unproved.is_empty() { Ok(goals) } else { Err(unproved) })
}

fn write(
    campaign: &mut Campaign,
    goals: Vec<Goal>,
    out: &Destination,
    is_recipe: bool,
    stop: &Stop,
) -> Result<Proof> {
    // The engines are done, and their memory is needed.
    campaign.forget();
    let memory = campaign.budget.memory;
    campaign.observer().begin("writing the proof", None);
    let (store, claimed) = (campaign.store(), Vec::from_iter(goals.iter().map(|g| g.0.clone())));
    let Selection { claims, recipe } = Selection::of(store, &claimed, memory / 2, stop)?;
    let heading = Heading { goals: claimed, recipe: is_recipe.then(|| recipe.clone()) };
    let mut totals = Totals { claims: goals.len() as u64, ..Totals::default() };
    let ((), bytes) = out.write(|output| {
        let has_cases = claims.iter().any(|piece| matches!(piece, Piece::Cases(_)));
        let mut writer = ProofWriter::new(output, out.name(), &heading, has_cases)?;
        let mut write = |piece: Piece| {
            stop.check()?;
            totals.count(&piece);
            writer.write(&piece)
        };
        if !is_recipe {
            for_each_needed(&recipe, store, memory / 2, stop, &mut write)?;
        }
        claims.into_iter().try_for_each(write)?;
        writer.finish().map(drop)
    })?;
    Ok(Proof { goals, totals, bytes })
}
