//! How a campaign tells of its progress.

/// Receives a campaign's progress and messages, from many threads. Each method does nothing unless
/// overridden.
pub trait Observer: Send + Sync {
    /// Something that the user should know even when quiet, such as damage to the store.
    fn warn(&self, _message: &str) {}

    /// A result, or what some work will cost.
    fn announce(&self, _message: &str) {}

    /// What is being worked on now, with its length if that is known. The unit is the activity's own, and
    /// mostly a shape.
    fn begin(&self, _activity: &str, _length: Option<u64>) {}

    /// This much more of the current activity is done, in the unit of its length.
    fn advance(&self, _length: u64) {}

    /// A block with this many shapes was begun.
    fn found_block(&self, _shapes: u64) {}

    /// This many finite P-positions were found.
    fn found_finite(&self, _members: u64) {}

    /// Lines on what a search has gained and spent so far. They stand in for the counts above.
    fn sum_up(&self, _lines: Vec<String>) {}
}

/// Shows nothing.
pub struct Silent;

impl Observer for Silent {}
