//! Decides positions, and writes one proof file for them all.

use super::bulk::{for_each_batch, for_each_segment, lacking_members, seconds_to_find};
use super::mend::mend;
use super::solve::{Answer, Question, solve};
use super::steps::{establish, lack_of_room};
use crate::campaign::Campaign;
use crate::campaign::knowledge::grounds::{self, Ground};
use crate::engines::SegmentId;
use crate::error::Result;
use crate::format::claim::{Claim, Step};
use crate::output::Destination;
use crate::position::Position;
use crate::proof::{Heading, Piece, ProofWriter, Recipe, Selection, Totals, needed_segments};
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
    match campaign.recovering(stop, |campaign| decide(campaign, positions, stop))? {
        Ok(goals) => write(campaign, goals, out, is_recipe, stop).map(Ok),
        Err(unproved) => Ok(Err(unproved)),
    }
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

/// What the goals rest on, all of it verified.
fn select(campaign: &mut Campaign, goals: &[Claim], stop: &Stop) -> Result<Selection> {
    let grounds_of = |stored: &_| grounds::of_stored(campaign.knowledge(), stored);
    let selection = Selection::of(campaign.store(), goals, &grounds_of, stop)?;
    // Grounds that were worked out for a claim from an older store need not be those that its check used.
    let claims = selection.claims.iter().map(|it| Ground::Claim(it.stored.clone()));
    let segments =
        selection.claims.iter().flat_map(|it| &it.grounds.segments).filter_map(SegmentId::named);
    let grounds = Vec::from_iter(claims.chain(segments.map(Ground::Segment)));
    if establish(campaign, &grounds, stop)? {
        Ok(selection)
    } else {
        Err(lack_of_room(campaign, "the proof"))
    }
}

fn write(
    campaign: &mut Campaign,
    goals: Vec<Goal>,
    out: &Destination,
    is_recipe: bool,
    stop: &Stop,
) -> Result<Proof> {
    let claimed = Vec::from_iter(goals.iter().map(|(claim, _)| claim.clone()));
    let selection = campaign.recovering(stop, |campaign| select(campaign, &claimed, stop))?;
    // The engines are done, and their memory is needed.
    campaign.forget();
    let (claims, recipe) = (selection.pieces(), selection.recipe());
    let heading = Heading { goals: claimed, recipe: is_recipe.then(|| recipe.clone()) };
    let bulk = if is_recipe { Recipe::default() } else { recipe };
    let mut segments = needed_segments(&bulk, campaign.store(), stop)?;
    let lacking =
        campaign.recovering(stop, |campaign| lacking_members(campaign, &bulk.members, stop))?;
    let shapes =
        campaign.announce_rebuilding(segments.iter().cloned(), seconds_to_find(&lacking), stop)?;
    campaign.observer().begin("writing the proof", Some(shapes).filter(|&shapes| shapes > 0));

    let mut totals = Totals { claims: goals.len() as u64, ..Totals::default() };
    let ((), bytes) = out.write(|output| {
        let has_cases = claims.iter().any(|piece| matches!(piece, Piece::Cases(_)));
        let mut writer = ProofWriter::new(output, out.name(), &heading, has_cases)?;
        let mut write = |piece: Piece| {
            stop.check()?;
            totals.count(&piece);
            writer.write(&piece)
        };
        for_each_segment(campaign, &mut segments, stop, |segment| write(Piece::Segment(segment)))?;
        for_each_batch(campaign, &bulk.members, stop, &mut |batch| write(Piece::Batch(batch)))?;
        claims.into_iter().try_for_each(write)?;
        writer.finish().map(drop)
    })?;
    Ok(Proof { goals, totals, bytes })
}
