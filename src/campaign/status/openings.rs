//! The status of an opening, and of each reply to it.

use super::finding::Finding;
use super::outlook::Outlook;
use crate::campaign::frontier::checkpoint::Checkpoint;
use crate::campaign::knowledge::assuming::Assuming;
use crate::campaign::knowledge::conditional::Conditional;
use crate::campaign::knowledge::lookup::moves_into_claims;
use crate::position::theorems::{needs_replies, replies};
use crate::position::{Outcome, Position};
use crate::store::Catalogue;
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct OpeningStatus {
    pub opening: u32,
    #[serde(flatten)]
    pub finding: Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_open_reply: Option<u32>,
    /// The least reply that is only cited, if that is below the least open one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_unproved_reply: Option<u32>,
    /// The listed replies that a cited table answers, whether or not the engine does too.
    #[serde(skip)]
    pub in_cited_tables: Vec<u32>,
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

impl OpeningStatus {
    /// The least open reply in words, which say if it is that only by citations.
    pub fn show_least_open(&self) -> Option<String> {
        let on_trust =
            if self.least_unproved_reply.is_some() { ", going by citations" } else { "" };
        Some(format!("{}{on_trust}", self.least_open_reply?))
    }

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
        return OpeningStatus { opening, finding, ..OpeningStatus::default() };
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
    let (mut replies, mut ruled_out, mut in_cited_tables) = (vec![], vec![], vec![]);
    for status in listed.map(reply) {
        let ReplyStatus { reply, verified, .. } = status;
        in_cited_tables.extend(checkpoint.citations.on(&position.adjoin(reply)).map(|_| reply));
        if status.status == ReplyState::Answered && status.answer.is_none() {
            let one_of = Finding::of(catalogue, &position.adjoin(reply)).one_of;
            ruled_out.push(RuledOut { reply, one_of, verified });
        } else {
            replies.push(status);
        }
    }
    let least_cited = replies.iter().find(|it| it.status == ReplyState::Cited).map(|it| it.reply);
    OpeningStatus {
        opening,
        finding,
        least_open_reply: least_open,
        least_unproved_reply: least_cited.filter(|&reply| Some(reply) < least_open),
        in_cited_tables,
        conditional: None,
        replies,
        ruled_out,
    }
}
