//! What a proof file proves, as a sentence and as the JSON of `solve` has it.

use crate::campaign::knowledge::bounds::Bound;
use crate::campaign::knowledge::conditional::Conditional;
use crate::format::evidence::{self, Implication};
use crate::position::Position;
use crate::questions::describe_step;
use crate::questions::recheck::ProvedGoal;
use crate::units::{show_count, show_winners};
use crate::verify::name;
use num_integer::Integer;
use std::fmt;

#[derive(serde::Serialize)]
pub struct ProvedStatement {
    position: Vec<u32>,
    outcome: &'static str,
    winning_moves: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    one_of: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    period: Option<u64>,
    /// Whether the outcome is verified. It is false whenever the outcome is unknown.
    verified: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    bound: Option<Bound>,
    #[serde(skip_serializing_if = "Option::is_none")]
    conditional: Option<Conditional>,
    /// The last step of the proof of an outcome, or else the whole sentence.
    pub reason: String,
}

impl ProvedStatement {
    /// The statements for all the goals of a file that the checker has accepted.
    pub fn all(
        claims: &[ProvedGoal],
        bounds: &[evidence::Bound],
        implications: &[Implication],
    ) -> Vec<Self> {
        let implications = implications.iter().filter_map(|it| Self::of_implication(it, bounds));
        claims
            .iter()
            .map(Self::of_claim)
            .chain(bounds.iter().map(Self::of_bound))
            .chain(implications)
            .collect()
    }

    pub fn has_outcome(&self) -> bool {
        self.verified
    }

    fn unknown(position: &[u32], reason: String) -> Self {
        let (position, (winning_moves, one_of, period, bound, conditional)) =
            (position.to_vec(), Default::default());
        ProvedStatement {
            position,
            outcome: "unknown",
            winning_moves,
            one_of,
            period,
            verified: false,
            bound,
            conditional,
            reason,
        }
    }

    fn of_claim(ProvedGoal { claim, period, one_of }: &ProvedGoal) -> Self {
        let position = Position::new(&claim.position);
        let reason =
            position.map_or("by its last step".into(), |it| describe_step(&it, claim.step));
        ProvedStatement {
            outcome: if claim.step.proves_p() { "P" } else { "N" },
            winning_moves: Vec::from_iter(claim.step.winning_move()),
            one_of: one_of.clone(),
            period: *period,
            verified: true,
            ..Self::unknown(&claim.position, reason)
        }
    }

    fn of_implication(implication: &Implication, bounds: &[evidence::Bound]) -> Option<Self> {
        let (position, result) =
            (&implication.steps.last()?.position, Conditional::checked(implication, bounds));
        let sentence = result.sentence(&Position::named(position.clone()));
        Some(ProvedStatement { conditional: Some(result), ..Self::unknown(position, sentence) })
    }

    fn of_bound(evidence::Bound { position, up_to }: &evidence::Bound) -> Self {
        let (last, gcd) =
            (show_count((*up_to).into()), position.iter().fold(0, |gcd, n| n.gcd(&gcd)));
        let sentence = format!(
            "No move up to {last} that is coprime to {gcd} wins in {} (verified)",
            name(position)
        );
        ProvedStatement { bound: Some(Bound::checked(*up_to)), ..Self::unknown(position, sentence) }
    }
}

impl fmt::Display for ProvedStatement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.has_outcome() {
            return formatter.write_str(&self.reason);
        }
        let numbers: Vec<String> = self.position.iter().map(u32::to_string).collect();
        write!(formatter, "{{{}}} is {}", numbers.join(","), self.outcome)?;
        formatter.write_str(&show_winners(&self.winning_moves, &self.one_of))?;
        self.period.iter().try_for_each(|period| write!(formatter, ", with period {period}"))?;
        formatter.write_str(" (verified)")
    }
}
