//! Puts a proof file, or all of another store, through a checker that starts from nothing.

use super::audit;
use crate::budget::Budget;
use crate::campaign::main_loop::Campaign;
use crate::campaign::observer::Observer;
use crate::campaign::settings::Settings;
use crate::disk::DiskBudget;
use crate::error::{AtPath, Result};
use crate::format::claim::Claim;
use crate::proof::{
    Checked, Checker, Limits, Piece, ProofReader, Recipe, Sink, for_each_in_store, for_each_needed,
};
use crate::stop::Stop;
use crate::store::Store;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

pub struct Check<'a> {
    pub budget: Budget,
    pub observer: Arc<dyn Observer>,
    /// Where the pieces wait in a temporary file.
    pub directory: &'a Path,
    /// Counts that file, what a recipe computes, and the store that will take the pieces, if any.
    pub disk: DiskBudget,
    pub stop: &'a Stop,
}

impl Check<'_> {
    /// What the file proves. `-` is standard input.
    pub fn proof(&self, path: &Path) -> Result<(Vec<Claim>, Checked)> {
        let budget = self.budget;
        let (input, name): (Box<dyn Read + Send>, _) = if path == Path::new("-") {
            (Box::new(std::io::stdin()), Path::new("standard input"))
        } else {
            (Box::new(std::fs::File::open(path).at(path)?), path)
        };
        let file = ProofReader::new(input, name, budget.memory)?;
        let follow = |recipe: &Recipe, sink: Sink<'_>| {
            let store = Store::open_scratch_within(None, self.disk.clone())?;
            let campaign =
                Campaign::new(store, budget, Settings::default(), self.observer.clone())?;
            let store = audit::follow(campaign, recipe, self.stop)?;
            self.observer.begin("checking the proof", None);
            for_each_needed(recipe, &store, budget.memory / 4, self.stop, sink)
        };
        self.observer.begin("checking the proof", None);
        self.with_checker(|checker| checker.check_file(file, follow, |piece| self.show(piece)))
    }

    /// The other store's marks count for nothing.
    pub fn store(&self, path: &Path) -> Result<Checked> {
        let other = Store::open_reader(path)?;
        other.take_damage().iter().for_each(|damage| self.observer.warn(&damage.to_string()));
        self.observer.begin("checking the other store", None);
        self.with_checker(|mut checker| {
            for_each_in_store(&other, &mut |piece| {
                self.show(&piece);
                checker.take(piece)
            })?;
            checker.finish()
        })
    }

    fn with_checker<T: Send>(
        &self,
        work: impl FnOnce(Checker<'_>) -> Result<T> + Send,
    ) -> Result<T> {
        let budget = self.budget;
        let limits = Limits {
            memory: budget.memory,
            disk: self.disk.clone(),
            directory: self.directory.into(),
        };
        budget.thread_pool()?.install(|| work(Checker::new(limits, self.stop)?))
    }

    fn show(&self, piece: &Piece) {
        match piece {
            Piece::Segment(segment) => {
                self.observer.advance(segment.head.shapes.into());
                if segment.head.index == 0 {
                    self.observer.found_block(segment.head.shapes.into());
                }
            }
            Piece::Batch(batch) => self.observer.found_finite(batch.members.into()),
            Piece::Claim(_) | Piece::Cases(_) => {}
        }
    }
}
