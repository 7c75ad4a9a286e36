//! Puts a proof file, or all of another store, through a checker that starts from nothing.

use crate::campaign::{self, Campaign, Observer, Settings};
use crate::cli::Common;
use crate::cli::progress::Progress;
use crate::error::{AtPath, Result};
use crate::format::claim::Claim;
use crate::input::name_of;
use crate::proof::{Checked, Checker, Heading, Piece, ProofReader, Sink, for_each_in_store};
use crate::stop::Stop;
use crate::store::Store;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

pub struct Check<'a> {
    pub common: &'a Common,
    pub progress: &'a Arc<Progress>,
    /// Where the pieces wait in a temporary file.
    pub directory: &'a Path,
    pub stop: &'a Stop,
}

impl Check<'_> {
    /// What the file proves. `-` is standard input.
    pub fn proof(&self, path: &Path) -> Result<(Claim, Checked)> {
        let budget = self.common.budget()?;
        let input: Box<dyn Read + Send> = if path == Path::new("-") {
            Box::new(std::io::stdin())
        } else {
            Box::new(std::fs::File::open(path).at(path)?)
        };
        let (file, Heading { goal, recipe }) =
            ProofReader::new(input, name_of(path), budget.memory)?;
        let recompute = |recipe| -> Result<_> {
            let (store, settings) = (Store::open_scratch(None, budget.disk)?, Settings::default());
            let campaign = Campaign::new(store, budget, settings, false, self.progress.clone())?;
            Ok((campaign::follow(campaign, &recipe, self.stop)?, recipe))
        };
        let recomputed = recipe.map(recompute).transpose()?;
        let checked = self.stream("checking the proof", |sink| {
            if let Some((store, recipe)) = recomputed {
                let batches = store.catalogue().batches().len();
                recipe.for_each(&store, batches, budget.memory / 4, self.stop, sink)?;
            }
            file.for_each(sink)?;
            sink(Piece::Claim(goal.clone()))
        })?;
        Ok((goal, checked))
    }

    /// The other store's marks count for nothing.
    pub fn store(&self, path: &Path) -> Result<Checked> {
        let other = Store::open_reader(path)?;
        other.take_damage().iter().for_each(|damage| self.progress.warn(&damage.to_string()));
        self.stream("checking the other store", |sink| for_each_in_store(&other, sink))
    }

    fn stream(
        &self,
        activity: &str,
        pieces: impl FnOnce(Sink<'_>) -> Result<()> + Send,
    ) -> Result<Checked> {
        let budget = self.common.budget()?;
        self.progress.begin(activity, None);
        budget.thread_pool()?.install(|| {
            let mut checker = Checker::new(budget, self.directory, self.stop)?;
            pieces(&mut |piece| {
                match &piece {
                    Piece::Segment(segment) => self.progress.advance(segment.head.shapes.into()),
                    Piece::Batch(batch) => self.progress.found_finite(batch.members.into()),
                    Piece::Claim(_) => {}
                }
                checker.take(piece)
            })?;
            checker.finish()
        })
    }
}
