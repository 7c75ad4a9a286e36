//! What a store knows, summed up. It reads only the catalogue, so it is quick beside a writer.

use super::frontier::checkpoint::{Checkpoint, GoalState, RunGains, Sample, TimeSpent};
use super::frontier::withdraw_spent_ways;
use super::knowledge::assuming::Assuming;
use super::knowledge::bounds::Bound;
use super::knowledge::conditional::Conditional;
use super::knowledge::lookup::{moves_into_claims, outcome_of};
use crate::position::theorems::{needs_replies, replies};
use crate::position::{Outcome, Position};
use crate::store::{Catalogue, Store, StoredClaim};
pub use crate::units::trust_name;
use crate::units::{show_chance, show_estimate};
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

/// A position's outcome as the claims have it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Finding {
    #[serde(serialize_with = "serialize_outcome")]
    pub outcome: Option<Outcome>,
    pub winning_moves: Vec<u32>,
    /// For an N by cases, the moves of which one wins.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub one_of: Vec<u32>,
    pub verified: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct PositionStatus {
    pub position: Vec<u32>,
    #[serde(flatten)]
    pub finding: Finding,
    #[serde(flatten)]
    pub outlook: Outlook,
}

#[derive(Clone, Debug, Serialize)]
pub struct OpeningStatus {
    pub opening: u32,
    #[serde(flatten)]
    pub finding: Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_open_reply: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conditional: Option<Conditional>,
    /// The replies as far as the search has looked. It is empty once the opening is decided.
    pub replies: Vec<ReplyStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ruled_out: Vec<RuledOut>,
}

/// A reply that loses by cases, so that no answer to it can be named.
#[derive(Clone, Debug, Serialize)]
pub struct RuledOut {
    pub reply: u32,
    pub one_of: Vec<u32>,
    pub verified: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ReplyState {
    Answered,
    Wins,
    /// A cited table answers it, and the engine has no outcome of its own.
    Cited,
    Open,
}

#[derive(Clone, Debug, Serialize)]
pub struct ReplyStatus {
    pub reply: u32,
    pub status: ReplyState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<u32>,
    pub verified: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cited_from: Option<String>,
    #[serde(flatten)]
    pub outlook: Outlook,
}

impl ReplyStatus {
    /// A reply of which nothing is known.
    pub fn open(reply: u32) -> Self {
        let (answer, verified, cited_from, outlook) = Default::default();
        ReplyStatus { reply, status: ReplyState::Open, answer, verified, cited_from, outlook }
    }
}

/// The time spent on an open position, and what it still needs. It is empty for a decided position.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outlook {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub core_seconds: Option<f64>,
    /// The position's likeliest way to an answer, or why it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_task: Option<String>,
    /// The whole cost of that way, and its chance of success.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_task_core_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_task_chance: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked_on: Vec<Vec<u32>>,
    /// How far its own coprime moves have been searched, and those of each position that it is blocked on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<Bound>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hinges: Vec<Hinge>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conditional: Option<Conditional>,
}

/// A long position that another hinges on, with its bound.
#[derive(Clone, Debug, Serialize)]
pub struct Hinge {
    pub position: Position,
    #[serde(flatten)]
    pub bound: Bound,
}

impl Hinge {
    /// The hinge with its bound, or `None` if it has no bound, as when a coprime move has been found to win
    /// in it.
    pub fn of(catalogue: &Catalogue, position: Position) -> Option<Self> {
        Some(Hinge { bound: Bound::of(catalogue, &position)?, position })
    }

    pub fn describe(&self) -> String {
        format!("in {}, {}", self.position, self.bound.describe(self.position.gcd()))
    }
}

impl Outlook {
    /// Adds what the ledger shows of an open position, short of its outcome.
    fn add_evidence(
        &mut self,
        catalogue: &Catalogue,
        assuming: &mut Assuming,
        position: &Position,
    ) {
        let hinges = self.blocked_on.iter().filter_map(|hinge| Position::new(hinge).ok());
        let hinges = hinges.filter(|hinge| hinge != position);
        self.hinges = hinges.filter_map(|hinge| Hinge::of(catalogue, hinge)).collect();
        self.bound = Bound::of(catalogue, position);
        self.conditional =
            assuming.result(catalogue, position).map(|it| Conditional::by(catalogue, &it));
    }

    /// What the frontier last made of a position.
    fn of(checkpoint: &Checkpoint, position: &Position, finding: &Finding) -> Self {
        let state = checkpoint.goals.get(&position.to_string()).cloned();
        match (state, position.generators()) {
            _ if finding.outcome.is_some() => Outlook::default(),
            (_, [n]) if checkpoint.openings.get(n).is_some_and(|&highest| highest > 0) => Outlook {
                next_task: Some(format!("a winning reply to the opening {n}")),
                ..Outlook::default()
            },
            (
                Some(GoalState {
                    core_seconds, next_task, next_seconds, chance, blocked_on, ..
                }),
                _,
            ) => Outlook {
                core_seconds: Some(core_seconds),
                next_task,
                next_task_core_seconds: next_seconds,
                next_task_chance: chance,
                blocked_on,
                ..Outlook::default()
            },
            (None, _) => Outlook::default(),
        }
    }

    /// The way's cost and chance, in words.
    pub fn price(&self) -> Option<String> {
        let cost = format!("{} of one core", show_estimate(self.next_task_core_seconds?));
        Some(match self.next_task_chance.map(show_chance) {
            Some(chance) => format!("{cost}, {chance}"),
            None => cost,
        })
    }
}

pub fn outcome_name(outcome: Option<Outcome>) -> &'static str {
    match outcome {
        Some(Outcome::P) => "P",
        Some(Outcome::N) => "N",
        None => "unknown",
    }
}

pub fn serialize_outcome<S: serde::Serializer>(
    outcome: &Option<Outcome>,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.serialize_str(outcome_name(*outcome))
}

impl Finding {
    /// What the claims on a position say. If any of them is verified, the unverified ones are ignored.
    pub fn of(catalogue: &Catalogue, position: &Position) -> Self {
        let mut claims = Vec::from_iter(catalogue.claims_on(position.generators()));
        let verified = claims.iter().any(|stored| catalogue.is_verified(stored));
        claims.retain(|stored| catalogue.is_verified(stored) == verified);
        Finding { verified, ..Finding::by(claims) }
    }

    /// What these claims on one position say, with `verified` left false.
    pub fn by<'a>(claims: impl IntoIterator<Item = &'a StoredClaim>) -> Self {
        let claims = Vec::from_iter(claims);
        let mut winning_moves =
            Vec::from_iter(claims.iter().filter_map(|it| it.claim.step.winning_move()));
        winning_moves.sort_unstable();
        let cases =
            claims.iter().find_map(|it| it.cases.as_ref()).filter(|_| winning_moves.is_empty());
        Finding {
            outcome: claims.first().map(|it| outcome_of(it.claim.step)),
            winning_moves,
            one_of: cases.map(|cases| cases.one_of()).unwrap_or_default(),
            verified: false,
        }
    }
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
        let mut p_positions: Vec<(&[u32], bool)> = (catalogue.claims().iter())
            .filter(|stored| stored.claim.step.proves_p())
            .filter(|stored| {
                stored.claim.position.iter().copied().reduce(num_integer::gcd) > Some(1)
            })
            .map(|stored| (&stored.claim.position[..], !catalogue.is_verified(stored)))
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
            verified_p_positions: p_positions.iter().filter(|(_, unverified)| !unverified).count()
                as u64,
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

impl OpeningStatus {
    /// Adds the bounds and conditional results of the opening and its open replies.
    pub fn add_evidence(&mut self, catalogue: &Catalogue, assuming: &mut Assuming) {
        let own = Position::generated_by([self.opening]);
        let result =
            self.finding.outcome.is_none().then(|| assuming.result(catalogue, &own)).flatten();
        self.conditional = result.map(|derivation| Conditional::by(catalogue, &derivation));
        for reply in self.replies.iter_mut().filter(|reply| reply.status == ReplyState::Open) {
            reply.outlook.add_evidence(catalogue, assuming, &own.adjoin(reply.reply));
        }
    }
}

pub fn opening(catalogue: &Catalogue, checkpoint: &Checkpoint, opening: u32) -> OpeningStatus {
    let last = checkpoint.openings.get(&opening).copied().unwrap_or(0);
    let position = Position::generated_by([opening]);
    let mut finding = Finding::of(catalogue, &position);
    // A winning reply counts whichever run found it, and is verified once the opening is claimed.
    let winning_moves = moves_into_claims(catalogue, &position);
    if finding.outcome.is_none() && !winning_moves.is_empty() {
        finding = Finding { outcome: Some(Outcome::N), winning_moves, ..Finding::default() };
    }
    if finding.outcome.is_some() || !needs_replies(opening) {
        return OpeningStatus {
            opening,
            finding,
            least_open_reply: None,
            conditional: None,
            replies: vec![],
            ruled_out: vec![],
        };
    }
    let reply = |reply: u32| {
        let position = position.adjoin(reply);
        let finding = Finding::of(catalogue, &position);
        if let (None, Some(citation)) = (finding.outcome, checkpoint.citations.on(&position)) {
            let (answer, cited_from) = (citation.answer, Some(citation.from.clone()));
            let status = ReplyState::Cited;
            return ReplyStatus { status, answer, cited_from, ..ReplyStatus::open(reply) };
        }
        let outlook = Outlook::of(checkpoint, &position, &finding);
        let Finding { outcome, winning_moves, verified, .. } = finding;
        ReplyStatus {
            reply,
            status: match outcome {
                Some(Outcome::N) => ReplyState::Answered,
                Some(Outcome::P) => ReplyState::Wins,
                None => ReplyState::Open,
            },
            answer: winning_moves.first().copied(),
            verified,
            cited_from: None,
            outlook,
        }
    };
    let least_open = replies(opening).find(|&r| reply(r).status == ReplyState::Open);
    // The checkpoint can be some seconds behind the claims.
    let listed = replies(opening).take_while(|&r| r <= last || Some(r) < least_open);
    let (mut replies, mut ruled_out) = (vec![], vec![]);
    for status in listed.map(reply) {
        let ReplyStatus { reply, verified, .. } = status;
        if status.status == ReplyState::Answered && status.answer.is_none() {
            let one_of = Finding::of(catalogue, &position.adjoin(reply)).one_of;
            ruled_out.push(RuledOut { reply, one_of, verified });
        } else {
            replies.push(status);
        }
    }
    OpeningStatus {
        opening,
        finding,
        least_open_reply: least_open,
        conditional: None,
        replies,
        ruled_out,
    }
}
