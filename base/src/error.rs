//! Everything that can go wrong. No error ever says that a position is P or N.

use std::io;
use std::path::{Path, PathBuf};

/// Why a piece of work did not finish.
///
/// ```
/// # use sylver_base::error::{Error, Result};
/// let is_worth_more_time = |result: Result<()>| matches!(result, Err(Error::Stopped));
/// assert!(is_worth_more_time(Err(Error::Stopped)));
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request cannot be carried out as given; the text names the cause.
    #[error("{0}")]
    Input(String),
    /// The operating system refused to read or write a file.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// What the operating system said.
        source: io::Error,
    },
    /// A stored file does not hold what was written to it.
    #[error("{} is damaged: {detail}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        detail: String,
    },
    /// Data is malformed, or does not prove what it claims.
    #[error("{0}")]
    Rejected(String),
    /// Two results in the store contradict each other. Trying again cannot help, and only a fresh check can tell
    /// which of them is false.
    #[error("the store contradicts itself: {0}; run `sylver verify`")]
    Inconsistent(String),
    /// The work does not fit a limit or the memory budget; the text says what it would need.
    #[error("{0}")]
    TooLarge(String),
    /// The disk budget is used up, or the disk is nearly full.
    #[error("{0}")]
    Disk(String),
    /// Work had to read cells that the store has evicted. A campaign builds them again and goes on.
    #[error("segment {index} of the block of {gcd}·{core:?} has been evicted from the store")]
    Evicted {
        /// The gcd of the block's position.
        gcd: u32,
        /// The minimal generators of that position divided by its gcd.
        core: Vec<u32>,
        /// Which of the block's segments it is.
        index: u32,
    },
    /// A thread could not be started or has panicked, or the program broke one of its own rules.
    #[error("{0}")]
    Internal(String),
    /// The time ran out, or a signal arrived.
    #[error("stopped before the work was done")]
    Stopped,
}

/// The result type of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the file in an I/O error.
pub trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}
