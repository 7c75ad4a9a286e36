//! Decides positions, and writes one proof file for them all.

use super::bulk::{for_each_batch, for_each_segment, lacking_members, seconds_to_find};
use super::judge::{Assertion, Ruling, judge};
use super::mend::mend;
use super::recheck::ProvedGoal;
use super::solve::{Answer, Question, solve};
use super::steps::{establish, lack_of_room};
use crate::campaign::Campaign;
use crate::campaign::knowledge::grounds::{self, Ground};
use crate::engines::SegmentId;
use crate::error::Result;
use crate::format::claim::Claim;
use crate::input::Claimed;
use crate::output::Destination;
use crate::position::Position;
use crate::proof::{Heading, Piece, ProofWriter, Recipe, Selection, Totals, needed_segments};
use crate::stop::Stop;
use rustc_hash::FxHashSet;

/// A position to prove. If the claim is empty, whatever is true of it will do.
pub struct Request {
    pub position: Position,
    pub claim: Claimed,
}

#[derive(Default)]
pub struct Proof {
    pub goals: Vec<ProvedGoal>,
    /// What `solve` says of each request's position.
    pub answers: Vec<Answer>,
    pub totals: Totals,
    pub bytes: u64,
}

/// A request that stands in the way of a proof.
pub struct Unproved {
    pub position: Position,
    /// The claim, in words, if it is false.
    pub refuted: Option<String>,
    pub reason: String,
}

impl Unproved {
    pub fn unknown(position: &Position, reason: impl ToString) -> Self {
        Unproved { position: position.clone(), refuted: None, reason: reason.to_string() }
    }
}

/// No file is written unless every request is proved.
pub fn prove(
    campaign: &mut Campaign,
    requests: &[Request],
    out: &Destination,
    is_recipe: bool,
    stop: &Stop,
) -> Result<Result<Proof, Vec<Unproved>>> {
    match campaign.recovering(stop, |campaign| decide_all(campaign, requests, stop))? {
        Ok(proof) => write(campaign, proof, out, is_recipe, stop).map(Ok),
        Err(unproved) => Ok(Err(unproved)),
    }
}

/// The proof has no file yet.
fn decide_all(
    campaign: &mut Campaign,
    requests: &[Request],
    stop: &Stop,
) -> Result<Result<Proof, Vec<Unproved>>> {
    // After a loss, a block may be held without the blocks that it rests on.
    mend(campaign, stop)?;
    let (mut proof, mut unproved, mut seen) = (Proof::default(), vec![], FxHashSet::default());
    for request in requests {
        if stop.is_due() && !unproved.is_empty() {
            unproved.push(Unproved::unknown(&request.position, "it was not tried"));
            continue;
        }
        match decide(campaign, request, stop)? {
            Ok((goals, answer)) => {
                proof.goals.extend(goals.into_iter().filter(|it| seen.insert(it.claim.clone())));
                proof.answers.push(answer);
            }
            Err(obstacle) => unproved.push(obstacle),
        }
    }
    Ok(if unproved.is_empty() { Ok(proof) } else { Err(unproved) })
}

/// The verified claims that amount to the request, and the answer for its position.
fn decide(
    campaign: &mut Campaign,
    Request { position, claim }: &Request,
    stop: &Stop,
) -> Result<Result<(Vec<ProvedGoal>, Answer), Unproved>> {
    let assertion = Assertion::of(claim);
    match assertion.map(|it| judge(campaign, position, it, stop)).transpose()? {
        None | Some((Ruling::Confirmed, _)) => {}
        Some((ruling, reason)) => {
            let refuted = assertion.filter(|_| ruling == Ruling::Refuted).map(|it| it.to_string());
            return Ok(Err(Unproved { position: position.clone(), refuted, reason }));
        }
    }
    let answer = solve(campaign, position, Question { all_moves: false, verify: true }, stop)?;
    let (store, catalogue) = (campaign.store(), campaign.store().catalogue());
    let verified =
        catalogue.claims_on(position.generators()).filter(|it| catalogue.is_verified(it));
    let proved = Vec::from_iter(
        verified.map(|it| ProvedGoal::of(&it.claim, it.cases.as_deref(), &store.verified())),
    );
    Ok(match Assertion::proved_by(assertion, &proved) {
        Some(goals) => Ok((goals.into_iter().cloned().collect(), answer)),
        None => Err(Unproved::unknown(position, answer.reason)),
    })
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
    proof: Proof,
    out: &Destination,
    is_recipe: bool,
    stop: &Stop,
) -> Result<Proof> {
    let claimed = Vec::from_iter(proof.goals.iter().map(|goal| goal.claim.clone()));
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

    let mut totals = Totals { claims: proof.goals.len() as u64, ..Totals::default() };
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
    Ok(Proof { totals, bytes, ..proof })
}
