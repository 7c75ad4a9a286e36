//! What other people's tables say of replies. A search leaves those replies alone.
//!
//! Citations are kept in the checkpoint, apart from the ledger. The knowledge cannot see them, so none can
//! become the ground of a result.

use crate::campaign::knowledge::grounds::in_ledger;
use crate::campaign::knowledge::lookup::{claimed_p_positions, p_by_theorem};
use crate::error::{Error, Result};
use crate::position::{Outcome, Position, theorems};
use crate::store::Catalogue;
use crate::units::{show_count, show_winners};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The most citations that a store keeps. The checkpoint is written every few seconds, so it must stay
/// small.
const MOST_CITATIONS: usize = 20_000;

/// A table says that a position is N.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Citation {
    /// The winning move, if the table names one.
    pub answer: Option<u32>,
    /// The table's file, as the user named it.
    pub from: String,
    /// What the engine has found to the contrary. The citation then counts for nothing.
    contradiction: Option<String>,
}

/// All of a store's citations, keyed by the name of the position that a reply leads to. A position has
/// one citation from each table that answers it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Citations(BTreeMap<String, Vec<Citation>>);

impl Citations {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// A citation on a position that the engine has not contradicted, and if possible one that names an answer.
    pub fn on(&self, position: &Position) -> Option<&Citation> {
        let all = (!self.0.is_empty()).then(|| self.0.get(&position.to_string()))??;
        all.iter().filter(|it| it.contradiction.is_none()).min_by_key(|it| it.answer.is_none())
    }

    /// Adds to the citations of one table that a position is N, if a reply can lead to it. An answer that the
    /// table has given already stays.
    pub fn add_answer(&mut self, position: &Position, answer: Option<u32>, from: &str) {
        let is_after_reply = position.gcd() > 1 && position.generators().len() <= 2;
        if is_after_reply && self.on(position).is_none_or(|earlier| earlier.answer.is_none()) {
            let citation = Citation { answer, from: from.into(), contradiction: None };
            self.0.insert(position.to_string(), vec![citation]);
        }
    }

    /// Cites the answers that a P-position gives: each of its generators wins in the position of the others.
    pub fn add_p_position(&mut self, position: &Position, from: &str) {
        let generators = position.generators();
        for &answer in generators.iter().filter(|_| matches!(generators.len(), 2 | 3)) {
            let others = generators.iter().copied().filter(|&n| n != answer);
            self.add_answer(&Position::generated_by(others), Some(answer), from);
        }
    }

    /// Takes in the citations of one table, in place of those that the same file gave before.
    pub fn replace_table(&mut self, from: &str, table: Citations) -> Result<()> {
        self.0.values_mut().for_each(|all| all.retain(|citation| citation.from != from));
        self.0.retain(|_, all| !all.is_empty());
        table.0.into_iter().for_each(|(name, new)| self.0.entry(name).or_default().extend(new));
        if self.0.len() <= MOST_CITATIONS {
            return Ok(());
        }
        let most = show_count(MOST_CITATIONS as u64);
        Err(Error::Input(format!("{from}: a store can cite at most {most} replies")))
    }

    /// Holds each citation against what the store knows, and returns the contradictions that are new.
    pub fn review(&mut self, catalogue: &Catalogue) -> Vec<String> {
        // A position after an answer has up to three generators, and one more move adds at most one.
        let small = claimed_p_positions(catalogue, 0).filter(|it| it.len() <= 4);
        let p_positions = if self.0.is_empty() { vec![] } else { Vec::from_iter(small) };
        let mut news = vec![];
        let citations =
            self.0.iter_mut().flat_map(|(name, all)| all.iter_mut().map(move |it| (name, it)));
        for (name, citation) in citations {
            let Ok(position) = name.parse::<Position>() else { continue };
            let finding = contrary_finding(catalogue, &p_positions, &position, citation.answer);
            let contradiction = finding.map(|finding| {
                let claim = show_winners(citation.answer.as_slice(), &[]);
                format!(
                    "A CITED RESULT IS CONTRADICTED: {} has {name} as N{claim}, but {finding}",
                    citation.from
                )
            });
            news.extend(contradiction.clone().filter(|_| citation.contradiction.is_none()));
            citation.contradiction = contradiction;
        }
        news
    }

    /// The contradictions that the last review found, in words.
    pub fn contradictions(&self) -> Vec<String> {
        self.0.values().flatten().filter_map(|citation| citation.contradiction.clone()).collect()
    }
}

/// What the engine knows against a position being N by this answer.
fn contrary_finding(
    catalogue: &Catalogue,
    p_positions: &[&[u32]],
    position: &Position,
    answer: Option<u32>,
) -> Option<String> {
    let known = |position: &Position| in_ledger(catalogue, position).map(|(outcome, _)| outcome);
    if p_by_theorem(position).is_some() || known(position) == Some(Outcome::P) {
        return Some("the engine finds it P".into());
    }
    let child = position.adjoin(answer?);
    let refutation = p_positions.iter().find_map(|target| child.move_to(target));
    (refutation.is_some() || theorems::is_ender(&child) || known(&child) == Some(Outcome::N))
        .then(|| format!("the engine finds {child} N{}", show_winners(refutation.as_slice(), &[])))
}
