//! One campaign, kept for many questions.

use super::messages::{reword, reword_error};
use super::options::Options;
use super::results::{Event, Explanation, Relay};
use crate::campaign::{Campaign, Observer, Settings};
use crate::error::{Error, Result};
use crate::export::Filter;
use crate::output::Destination;
use crate::position::Position;
use crate::proof::MAX_LIST;
use crate::questions::{self, Answer, analyse, prove};
use crate::store::{Store, StoreOptions};
use rustc_hash::FxHashSet;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The bytes that a position takes in a list, here and in a caller that copies it.
const BYTES_PER_LISTED: u64 = 256;

/// Finds the outcome of a position. A limit reached is no error: the outcome is then `None`.
///
/// ```
/// let mut options = sylver::Options::default();
/// options.all_moves = true;
/// options.verify = true;
/// let answer = sylver::solve(&"9,10,12".parse()?, &options)?;
/// assert_eq!(answer.outcome, Some(sylver::Outcome::N));
/// assert_eq!(answer.winning_moves, [11, 13, 14, 17]);
/// assert!(answer.complete && answer.verified);
/// # Ok::<(), sylver::Error>(())
/// ```
pub fn solve(position: &Position, options: &Options) -> Result<Answer> {
    Solver::new(options)?.solve(position, options)
}

/// Answers questions, each with all that the earlier ones worked out.
///
/// ```
/// let options = sylver::Options::default();
/// let mut solver = sylver::Solver::new(&options)?;
/// let mut answers = vec![];
/// for n in [6, 10, 14] {
///     answers.push(solver.solve(&sylver::Position::new(&[4, n])?, &options)?.winning_moves);
/// }
/// assert_eq!(answers, [vec![], vec![6], vec![6]]);
/// # Ok::<(), sylver::Error>(())
/// ```
pub struct Solver {
    /// The campaign is in a cell because `p_positions` takes `&self`, and may have to build evicted blocks
    /// again.
    campaign: RefCell<Campaign>,
    relay: Arc<Relay>,
    store: PathBuf,
    memory: u64,
    is_closed: bool,
}

impl Solver {
    /// A solver that starts from nothing, and leaves nothing on disk.
    ///
    /// ```
    /// assert!(!sylver::Solver::new(&Default::default())?.keeps_work());
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn new(options: &Options) -> Result<Self> {
        Self::over(|| Store::open_scratch(None, None), Path::new(""), options)
    }

    /// A solver that keeps its work in a store, which is made if it is not there. If another process
    /// is writing to the store, or it is read-only, this warns, and only [reads](Solver::read) it.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// let (store, options) = (folder.path().join("store"), sylver::Options::default());
    /// let first = sylver::Solver::open(&store, &options)?;
    /// let second = sylver::Solver::open(&store, &options)?;
    /// assert!(first.keeps_work() && !second.keeps_work());
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn open(store: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let root = store.as_ref();
        options.budget().map_err(reword_error)?;
        let opened = Store::open_writer_or_scratch(root, &StoreOptions::default());
        let refusal = opened.as_ref().ok().and_then(|(_, refusal)| refusal.clone());
        let solver = Self::over(|| opened.map(|(store, _)| store), root, options)?;
        if let Some(refusal) = refusal {
            // The advice after the cause is about the command's flags.
            let cause = refusal.rsplit_once(". ").map_or(&refusal[..], |(cause, _advice)| cause);
            solver.relay.warn(&format!("this solver's work will not be kept, as {cause}"));
        }
        Ok(solver)
    }

    /// A solver that starts from what a store holds now, also beside a search, and never changes it.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let store = folder.path();
    /// let options = sylver::Options::default();
    /// assert!(sylver::Solver::read(store, &options).is_err());
    /// sylver::Solver::open(store, &options)?.solve(&"8,14".parse()?, &options)?;
    /// let answer = sylver::Solver::read(store, &options)?.known(&"8,14".parse()?)?;
    /// assert_eq!(answer.outcome, Some(sylver::Outcome::P));
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn read(store: impl AsRef<Path>, options: &Options) -> Result<Self> {
        let root = store.as_ref();
        let open = || Store::require(root).and_then(|()| Store::open_scratch(Some(root), None));
        Self::over(open, root, options)
    }

    fn over(open: impl FnOnce() -> Result<Store>, root: &Path, options: &Options) -> Result<Self> {
        let (budget, relay) = (options.budget().map_err(reword_error)?, Arc::new(Relay::default()));
        let campaign =
            open().and_then(|it| Campaign::new(it, budget, Settings::default(), relay.clone()));
        let (store, memory) = (root.into(), budget.memory);
        Ok(Solver {
            campaign: campaign.map_err(reword_error)?.into(),
            relay,
            store,
            memory,
            is_closed: false,
        })
    }

    /// Whether its work goes into a store that outlives it. See [`Solver::open`] for an example.
    pub fn keeps_work(&self) -> bool {
        self.campaign.borrow().store().is_kept()
    }

    /// Tells `watcher` of all progress from now on, and of any warnings so far.
    ///
    /// ```
    /// let options = sylver::Options::default();
    /// let mut solver = sylver::Solver::new(&options)?;
    /// let (sender, events) = std::sync::mpsc::channel();
    /// solver.watch(move |event| _ = sender.send(event));
    /// solver.solve(&"8,14".parse()?, &options)?;
    /// assert!(events.try_iter().any(|event| matches!(event, sylver::Event::Shapes(_))));
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn watch(&mut self, watcher: impl FnMut(Event) + Send + 'static) {
        self.relay.watch(Box::new(watcher));
    }

    /// Finds the outcome of a position. A limit reached is no error: the outcome is then `None`.
    ///
    /// ```
    /// let options = sylver::Options::default();
    /// let mut solver = sylver::Solver::new(&options)?;
    /// assert_eq!(solver.solve(&"4,10".parse()?, &options)?.winning_moves, [6]);
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn solve(&mut self, position: &Position, options: &Options) -> Result<Answer> {
        let answer = questions::solve(
            self.campaign.get_mut(),
            position,
            options.question(),
            &options.stop(),
        );
        answer
            .map(|answer| Answer { reason: reword(&answer.reason), ..answer })
            .map_err(reword_error)
    }

    /// What is known of a position already, from a result, the tablebase or a theorem. It computes nothing.
    ///
    /// ```
    /// let options = sylver::Options::default();
    /// let mut solver = sylver::Solver::new(&options)?;
    /// let position = "8,10,22".parse()?;
    /// assert_eq!(solver.known(&position)?.outcome, None);
    /// solver.solve(&position, &options)?;
    /// assert_eq!(solver.known(&position)?.outcome, Some(sylver::Outcome::P));
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn known(&self, position: &Position) -> Result<Answer> {
        questions::known(self.campaign.borrow().knowledge(), position).map_err(reword_error)
    }

    /// Works on a position until it is decided or blocked, and then on its moves, to a `depth` of at most
    /// 16. Without a time limit, the moves get 10 seconds.
    ///
    /// ```
    /// let options = sylver::Options::default();
    /// let mut solver = sylver::Solver::new(&options)?;
    /// let explanation = solver.explain(&"6,9".parse()?, 2, &options)?;
    /// assert!(explanation.to_string().starts_with("{6,9} is P"));
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn explain(
        &mut self,
        position: &Position,
        depth: u32,
        options: &Options,
    ) -> Result<Explanation> {
        if depth > analyse::MOST_DEPTH {
            return Err(Error::Input(format!(
                "the depth is at most {}, not {depth}",
                analyse::MOST_DEPTH
            )));
        }
        let explained = analyse::explain(
            self.campaign.get_mut(),
            position,
            depth,
            options.question(),
            &options.stop(),
        );
        let mut explained = explained.map_err(reword_error)?;
        explained.line.reason = reword(&explained.line.reason);
        Ok(Explanation(explained))
    }

    /// The verified P-positions that pass the filter, ascending. The list must fit in `memory`. See
    /// [`Filter`] for an example.
    pub fn p_positions(&self, filter: &Filter, options: &Options) -> Result<Vec<Position>> {
        let (mut listed, most) = (vec![], self.memory / BYTES_PER_LISTED);
        let list = |position: &Position| {
            if listed.len() as u64 >= most {
                let advice = "narrow the list, or let `sylver export` write it to a file";
                return Err(Error::TooLarge(format!(
                    "`memory` holds only {most} positions; {advice}"
                )));
            }
            listed.push(position.clone());
            Ok(())
        };
        questions::for_each_p_position(
            &mut self.campaign.borrow_mut(),
            filter,
            &options.stop(),
            list,
        )
        .map_err(reword_error)?;
        listed.sort_unstable();
        Ok(listed)
    }

    /// Decides and verifies up to 65,536 positions, and writes one proof file for them all. If one stays
    /// unknown, no file is written, and the error is [`Error::Stopped`] or [`Error::TooLarge`].
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let file = folder.path().join("my.proof");
    /// let options = sylver::Options::default();
    /// let mut solver = sylver::Solver::new(&options)?;
    /// let answers = solver.prove(&["8,14".parse()?, "5,7".parse()?], &file, &options)?;
    /// assert!(answers.iter().all(|answer| answer.verified) && file.exists());
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn prove(
        &mut self,
        positions: &[Position],
        file: impl AsRef<Path>,
        options: &Options,
    ) -> Result<Vec<Answer>> {
        let (mut seen, stop) = (FxHashSet::default(), options.stop());
        let positions = Vec::from_iter(positions.iter().filter(|it| seen.insert(*it)).cloned());
        if !(1..=MAX_LIST as usize).contains(&positions.len()) {
            let count = positions.len();
            return Err(Error::Input(format!(
                "a file proves 1 to {MAX_LIST} positions, not {count}"
            )));
        }
        let out = Destination::of(file.as_ref(), &self.store)?;
        let request = |position| prove::ProofRequest { position, claim: Default::default() };
        let manner = prove::Manner {
            max_answer: options.max_answer,
            takes_conditional: options.conditional,
            ..Default::default()
        };
        let requests = Vec::from_iter(positions.into_iter().map(request));
        match prove::prove(self.campaign.get_mut(), &requests, &out, manner, &stop)
            .map_err(reword_error)?
        {
            Ok(proof) => Ok(proof.answers),
            Err(_) if stop.is_due() => Err(Error::Stopped),
            Err(unproved) => {
                let prove::Unproved { position, reason, .. } = &unproved[0];
                Err(Error::TooLarge(format!("{position} is not proved: {}", reword(reason))))
            }
        }
    }

    /// Leaves the store on disk. Dropping a solver does the same, but cannot tell of an error.
    ///
    /// ```
    /// # let folder = tempfile::tempdir().unwrap();
    /// sylver::Solver::open(folder.path(), &Default::default())?.close()?;
    /// assert!(sylver::Solver::open(folder.path(), &Default::default())?.keeps_work());
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn close(mut self) -> Result<()> {
        self.is_closed = true;
        self.campaign.get_mut().close().map_err(reword_error)
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        if !self.is_closed && self.keeps_work() {
            // A store that is left unclosed is mended when it is next opened.
            let _ = self.campaign.get_mut().close();
        }
    }
}
