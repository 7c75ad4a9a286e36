//! Decides positions, and writes one proof file for them all.

use super::answer::{Answer, Question};
use super::bulk::{for_each_batch, for_each_segment, lacking_members, seconds_to_find};
use super::implied::{Examined, Implied};
use super::judge::{Assertion, Ruling, judge};
use super::mend::mend;
use super::recheck::ProvedGoal;
use super::solve::solve;
use super::steps::{establish, lack_of_room};
use crate::campaign::Campaign;
use crate::campaign::certifier::statements::confirm_bound;
use crate::campaign::knowledge::assuming::{Assuming, Derivation};
use crate::campaign::knowledge::bounds::Reach;
use crate::campaign::knowledge::conditional;
use crate::campaign::knowledge::grounds::{self, Ground};
use crate::engines::SegmentId;
use crate::error::Result;
use crate::format::claim::Claim;
use crate::format::evidence::{self, Implication};
use crate::input::Claimed;
use crate::output::Destination;
use crate::position::Position;
use crate::proof::{
    Goals, Heading, Piece, ProofWriter, Recipe, Selection, Totals, needed_segments,
};
use crate::stop::Stop;
use crate::units::show_count;
use rustc_hash::FxHashSet;

/// A position to prove. If the claim is empty, whatever is true of it will do.
pub struct ProofRequest {
    pub position: Position,
    pub claim: Claimed,
}

/// What kind of file is wanted, and what will do for a position whose outcome stays unknown.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub is_recipe: bool,
    pub max_answer: Option<u32>,
    /// Whether it is enough to prove that no coprime move up to `max_answer` wins.
    pub takes_bound: bool,
    /// Whether it is enough to prove a conditional result. With `max_answer`, its assumptions are proved
    /// that far.
    pub takes_conditional: bool,
}

#[derive(Default)]
pub struct Proof {
    pub goals: Vec<ProvedGoal>,
    pub bounds: Vec<evidence::Bound>,
    pub implications: Vec<Implication>,
    /// What the bounds and the implications use directly.
    grounds_of_evidence: Vec<Ground>,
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

/// Proves the requests and writes the file. If any request is not proved, it writes nothing and returns
/// those that are not.
pub fn prove(
    campaign: &mut Campaign,
    requests: &[ProofRequest],
    out: &Destination,
    manner: Manner,
    stop: &Stop,
) -> Result<Result<Proof, Vec<Unproved>>> {
    match campaign.recovering(stop, |campaign| decide_all(campaign, requests, manner, stop))? {
        Ok(proof) => write(campaign, proof, out, manner.is_recipe, stop).map(Ok),
        Err(unproved) => Ok(Err(unproved)),
    }
}

/// Decides and verifies every request, but writes no file.
fn decide_all(
    campaign: &mut Campaign,
    requests: &[ProofRequest],
    manner: Manner,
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
        unproved.extend(proof.add(campaign, request, manner, stop)?.err());
    }
    proof.goals.retain(|goal| seen.insert(goal.claim.clone()));
    Ok(if unproved.is_empty() { Ok(proof) } else { Err(unproved) })
}

impl Proof {
    /// Adds the goals that amount to a request, or says what stands in the way.
    fn add(
        &mut self,
        campaign: &mut Campaign,
        ProofRequest { position, claim }: &ProofRequest,
        manner: Manner,
        stop: &Stop,
    ) -> Result<Result<(), Unproved>> {
        let mut assertion = Assertion::of(claim);
        if let Some(implied) = Implied::of(claim, None) {
            match implied.examine(campaign, position, stop)? {
                Examined::HoldsOutright(_) => assertion = Some(implied.conclusion),
                Examined::NotShown(_, reason) => {
                    return Ok(Err(Unproved::unknown(position, reason)));
                }
                Examined::Follows(derivations) => {
                    for derivation in derivations {
                        if let lacking @ Err(_) =
                            self.add_implication(campaign, derivation, manner, stop)?
                        {
                            return Ok(lacking);
                        }
                    }
                    return Ok(Ok(()));
                }
            }
        }
        match assertion.map(|it| judge(campaign, position, it, stop)).transpose()? {
            None | Some((Ruling::Confirmed, _)) => {}
            Some((ruling, reason)) => {
                let refuted =
                    assertion.filter(|_| ruling == Ruling::Refuted).map(|it| it.to_string());
                return Ok(Err(Unproved { position: position.clone(), refuted, reason }));
            }
        }
        // A conditional result needs its least bound, whatever the bound that is to be stated.
        let max_answer = manner.max_answer.filter(|_| !manner.takes_conditional);
        let answer =
            solve(campaign, position, Question { max_answer, ..Question::verified() }, stop)?;
        let goals = proved_goals(campaign, position, assertion);
        let derivation = Assuming::default().result(&campaign.store().catalogue(), position);
        let added = match (derivation, manner.max_answer) {
            _ if !goals.is_empty() => {
                self.goals.extend(goals);
                Ok(())
            }
            _ if assertion.is_some() || answer.outcome.is_some() => {
                Err(Unproved::unknown(position, &answer.reason))
            }
            (Some(derivation), _) if manner.takes_conditional => {
                self.add_implication(campaign, derivation, manner, stop)?
            }
            (_, Some(up_to)) if manner.takes_bound => {
                self.add_bound(campaign, position, up_to, stop)?
            }
            (derivation, _) => {
                let advice = if derivation.is_some() {
                    "; --conditional proves that implication"
                } else {
                    ""
                };
                Err(Unproved::unknown(position, answer.reason.clone() + advice))
            }
        };
        self.answers.push(answer);
        Ok(added)
    }

    /// Adds an implication to the proof. If `manner` has a `max_answer`, it also adds that bound for each
    /// assumption.
    fn add_implication(
        &mut self,
        campaign: &mut Campaign,
        derivation: Derivation,
        manner: Manner,
        stop: &Stop,
    ) -> Result<Result<(), Unproved>> {
        if !establish(campaign, &derivation.grounds, stop)? {
            return Err(lack_of_room(campaign, "the proof"));
        }
        conditional::check(&campaign.store().catalogue(), &derivation)?;
        for (assumption, up_to) in
            derivation.assumptions().filter_map(|it| Some((it, manner.max_answer?)))
        {
            if let lacking @ Err(_) = self.add_bound(campaign, &assumption, up_to, stop)? {
                return Ok(lacking);
            }
        }
        if !self.implications.contains(&derivation.implication) {
            self.implications.push(derivation.implication);
            self.grounds_of_evidence.extend(derivation.grounds);
        }
        Ok(Ok(()))
    }

    /// Searches the position up to the move `up_to`, and adds that bound to the proof.
    fn add_bound(
        &mut self,
        campaign: &mut Campaign,
        position: &Position,
        up_to: u32,
        stop: &Stop,
    ) -> Result<Result<(), Unproved>> {
        let answer = solve(
            campaign,
            position,
            Question { max_answer: Some(up_to), ..Question::verified() },
            stop,
        )?;
        let reach = Reach::found(&campaign.store().catalogue(), position, up_to);
        let Some(Reach { grounds, .. }) = reach.filter(|reach| reach.last_move >= up_to) else {
            let reason =
                format!("it has no bound of {}: {}", show_count(up_to.into()), answer.reason);
            return Ok(Err(Unproved::unknown(position, reason)));
        };
        if !establish(campaign, &grounds, stop)? {
            return Err(lack_of_room(campaign, "the proof"));
        }
        let bound = evidence::Bound { position: position.generators().to_vec(), up_to };
        confirm_bound(campaign.knowledge(), &bound, &grounds, stop)?;
        if !self.bounds.contains(&bound) {
            self.bounds.push(bound);
            self.grounds_of_evidence.extend(grounds);
        }
        Ok(Ok(()))
    }
}

/// The verified claims that amount to the assertion, if there are any.
fn proved_goals(
    campaign: &Campaign,
    position: &Position,
    assertion: Option<Assertion<'_>>,
) -> Vec<ProvedGoal> {
    let (store, catalogue) = (campaign.store(), campaign.store().catalogue());
    let verified =
        catalogue.claims_on(position.generators()).filter(|it| catalogue.is_verified(it));
    let proved = Vec::from_iter(
        verified.map(|it| ProvedGoal::of(&it.claim, it.cases.as_deref(), &store.verified())),
    );
    let goals = Assertion::proved_by(assertion, &proved).unwrap_or_default();
    goals.into_iter().cloned().collect()
}

/// Selects the pieces that the goals rest on, and makes sure that all of them are verified.
fn select(
    campaign: &mut Campaign,
    goals: &[Claim],
    of_evidence: &[Ground],
    stop: &Stop,
) -> Result<Selection> {
    let grounds_of = |stored: &_| grounds::of_stored(campaign.knowledge(), stored);
    let selection =
        Selection::of(campaign.store(), goals, grounds::named(of_evidence), &grounds_of, stop)?;
    // Grounds that were worked out for a claim from an older store need not be those that its check used.
    let claims = selection.claims.iter().map(|it| Ground::Claim(it.stored.clone()));
    let segments = selection.grounds().flat_map(|it| &it.segments).filter_map(SegmentId::named);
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
    let selection = campaign.recovering(stop, |campaign| {
        select(campaign, &claimed, &proof.grounds_of_evidence, stop)
    })?;
    // The engines are done, and their memory is needed.
    campaign.forget();
    let (claims, recipe) = (selection.pieces(), selection.recipe());
    let (bounds, implications) = (proof.bounds.clone(), proof.implications.clone());
    let goals = Goals { claims: claimed, bounds, implications };
    let heading = Heading { goals, recipe: is_recipe.then(|| recipe.clone()) };
    let bulk = if is_recipe { Recipe::default() } else { recipe };
    let mut segments = needed_segments(&bulk, campaign.store(), stop)?;
    let lacking =
        campaign.recovering(stop, |campaign| lacking_members(campaign, &bulk.members, stop))?;
    let shapes =
        campaign.announce_rebuilding(segments.iter().cloned(), seconds_to_find(&lacking), stop)?;
    campaign.observer().begin("writing the proof", Some(shapes).filter(|&shapes| shapes > 0));

    let mut totals = Totals { claims: proof.goals.len() as u64, ..Totals::default() };
    let ((), bytes) = out.write(|output| {
        let mut writer = ProofWriter::new(output, out.name(), &heading)?;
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
