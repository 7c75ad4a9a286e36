//! What a store knows, summed up. It reads only the catalogue, so it is quick beside a writer.

mod finding;
mod openings;
mod outlook;

pub use crate::units::trust_name;
pub use finding::{Finding, outcome_name, serialize_outcome};
pub use openings::{OpeningStatus, ReplyState, ReplyStatus, RuledOut, opening};
pub use outlook::{Hinge, Outlook};

use super::frontier::checkpoint::{Checkpoint, RunGains, Sample, TimeSpent};
use super::frontier::withdraw_spent_ways;
use super::knowledge::assuming::Assuming;
use super::knowledge::conditional::Conditional;
use crate::position::Position;
use crate::store::{ClaimState, Store};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub openings: Vec<OpeningStatus>,
    /// The positions given to `search --position`.
    pub positions: Vec<PositionStatus>,
    pub blocks: u64,
    pub shapes: u64,
    pub verified_blocks: u64,
    /// How many P-positions with gcd above 1 are claimed.
    pub p_positions: u64,
    pub verified_p_positions: u64,
    /// The journal's members, and those that have been evicted from it.
    pub finite_p_positions: u64,
    pub verified_finite_p_positions: u64,
    pub core_seconds: f64,
    pub core_seconds_by_kind: TimeSpent,
    pub disk_bytes: u64,
    /// The part of `disk_bytes` that the ledger takes, which is never evicted.
    pub ledger_bytes: u64,
    /// The disk budget of the running search, or else of the last one, or else the default budget.
    pub disk_budget_bytes: u64,
    /// The search that is running, or else the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_run: Option<RunGains>,
    /// All the runs that are kept, in order, ending with `latest_run`.
    #[serde(skip)]
    pub runs: Vec<RunGains>,
    /// How many positions cited tables answer, and where the engine contradicts those tables.
    pub citations: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub contradicted_citations: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PositionStatus {
    pub position: Vec<u32>,
    #[serde(flatten)]
    pub finding: Finding,
    #[serde(flatten)]
    pub outlook: Outlook,
}

impl Status {
    pub fn of(store: &Store) -> Self {
        Self::in_full(store, Checkpoint::decode(store.checkpoint()))
    }

    /// The status with just one opening, whether or not a search has taken it up, and with none of the
    /// positions given to `search --position`.
    pub fn of_opening(store: &Store, opening: u32) -> Self {
        let mut checkpoint = Checkpoint::decode(store.checkpoint());
        checkpoint.openings.entry(opening).or_default();
        checkpoint.positions.clear();
        let mut status = Self::in_full(store, checkpoint);
        status.openings.retain(|it| it.opening == opening);
        status
    }

    /// The status with its bounds and conditional results. The checkpoint may be older than the ledger, so
    /// it is first brought up to date.
    pub(super) fn in_full(store: &Store, mut checkpoint: Checkpoint) -> Self {
        withdraw_spent_ways(&mut checkpoint, &store.catalogue());
        checkpoint.citations.review(&store.catalogue());
        let mut status = Self::with_checkpoint(store, &checkpoint);
        let (catalogue, mut assuming) = (&*store.catalogue(), Assuming::default());
        status.openings.iter_mut().for_each(|it| it.add_evidence(catalogue, &mut assuming));
        for given in status.positions.iter_mut().filter(|given| given.finding.outcome.is_none()) {
            let position = Position::named(given.position.clone());
            given.outlook.add_evidence(catalogue, &mut assuming, &position);
        }
        status
    }

    /// The status without bounds and conditional results, which take longer to work out.
    pub(super) fn with_checkpoint(store: &Store, checkpoint: &Checkpoint) -> Self {
        let catalogue = &*store.catalogue();
        let openings = checkpoint.openings.keys();
        let positions = checkpoint.positions.iter().filter_map(|p| Position::new(p).ok());
        let blocks = || catalogue.blocks().filter(|b| b.found.segments > 0);
        let mut p_positions: Vec<(&[u32], ClaimState)> = (catalogue.claims().iter())
            .filter(|stored| stored.claim.step.proves_p())
            .filter(|stored| {
                stored.claim.position.iter().copied().reduce(num_integer::gcd) > Some(1)
            })
            .map(|stored| (&stored.claim.position[..], catalogue.state_of(stored)))
            .collect();
        p_positions.sort_unstable();
        p_positions.dedup_by_key(|(position, _)| *position);
        let dropped = catalogue.dropped_members();
        Status {
            openings: openings.map(|&n| opening(catalogue, checkpoint, n)).collect(),
            positions: positions
                .map(|position| {
                    let finding = Finding::of(catalogue, &position);
                    let outlook = Outlook::of(checkpoint, &position, &finding);
                    PositionStatus { position: position.generators().to_vec(), finding, outlook }
                })
                .collect(),
            blocks: blocks().count() as u64,
            shapes: blocks().map(|block| u64::from(block.found.shapes)).sum(),
            verified_blocks: blocks().filter(|b| b.verified.segments == b.found.segments).count()
                as u64,
            p_positions: p_positions.len() as u64,
            verified_p_positions: p_positions
                .iter()
                .filter(|(_, state)| *state == ClaimState::Verified)
                .count() as u64,
            finite_p_positions: catalogue.members_in(usize::MAX).saturating_add(dropped.evicted),
            verified_finite_p_positions: catalogue
                .members_in(catalogue.verified_batches())
                .saturating_add(dropped.evicted_verified),
            core_seconds: checkpoint.core_seconds,
            core_seconds_by_kind: checkpoint.core_seconds_by_kind,
            disk_bytes: store.disk_bytes(),
            ledger_bytes: store.ledger_bytes(),
            disk_budget_bytes: checkpoint
                .disk_budget_bytes
                .unwrap_or_else(|| store.default_budget()),
            latest_run: checkpoint.latest_run.clone(),
            runs: checkpoint.runs(),
            citations: checkpoint.citations.len() as u64,
            contradicted_citations: checkpoint.citations.contradictions(),
        }
    }

    /// Each position that has a conditional result, once, with the openings first.
    pub fn conditional_results(&self) -> Vec<(Position, Conditional)> {
        let openings = self.openings.iter().map(|it| (vec![it.opening], &it.conditional));
        let replies = self.openings.iter().flat_map(|opening| {
            opening
                .replies
                .iter()
                .map(|it| (vec![opening.opening, it.reply], &it.outlook.conditional))
        });
        let given = self.positions.iter().map(|it| (it.position.clone(), &it.outlook.conditional));
        let all = openings.chain(replies).chain(given);
        let results = all.filter_map(|(numbers, result)| {
            Some((Position::generated_by(numbers), result.clone()?))
        });
        let mut seen = rustc_hash::FxHashSet::default();
        results.filter(|(position, _)| seen.insert(position.clone())).collect()
    }

    /// Each answered reply, paired with its opening.
    pub fn answered_replies(&self) -> impl Iterator<Item = (u32, &ReplyStatus)> {
        let replies = self.openings.iter().flat_map(|o| o.replies.iter().map(|r| (o.opening, r)));
        replies.filter(|(_, reply)| reply.status == ReplyState::Answered)
    }

    pub fn sample(&self) -> Sample {
        let Status { core_seconds, blocks, shapes, p_positions, finite_p_positions, .. } = *self;
        let answered_replies = self.answered_replies().count() as u64;
        Sample { core_seconds, blocks, shapes, p_positions, finite_p_positions, answered_replies }
    }
}
