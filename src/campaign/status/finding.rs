//! A position's outcome as the claims have it, and its name in JSON.

use crate::campaign::knowledge::lookup::outcome_of;
use crate::position::{Outcome, Position};
use crate::store::{Catalogue, StoredClaim};
use serde::Serialize;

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

impl Finding {
    /// What the claims on a position say.
    pub fn of(catalogue: &Catalogue, position: &Position) -> Self {
        let claims = Self::claims_behind(catalogue, position);
        let verified = claims.first().is_some_and(|stored| catalogue.is_verified(stored));
        Finding { verified, ..Finding::by(claims) }
    }

    /// The verified claims on a position, or all of its claims if none is verified.
    pub fn claims_behind<'a>(
        catalogue: &'a Catalogue,
        position: &Position,
    ) -> Vec<&'a StoredClaim> {
        let mut claims = Vec::from_iter(catalogue.claims_on(position.generators()));
        let is_any_verified = claims.iter().any(|stored| catalogue.is_verified(stored));
        claims.retain(|stored| catalogue.is_verified(stored) == is_any_verified);
        claims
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
