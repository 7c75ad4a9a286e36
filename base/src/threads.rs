//! Shares one large block among threads.

use crate::error::{Error, Result};

/// The results of `work` on each part, in order. Each has a thread, and the first has this one.
///
/// These are no rayon tasks, as a thread that waited for one could take up another block, and then
/// wait for the memory that it holds itself.
pub fn side_by_side<T: Send, R: Send>(
    parts: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (mut parts, work) = (parts.into_iter(), &work);
    let first = parts.next();
    std::thread::scope(|scope| {
        let start = |part| std::thread::Builder::new().spawn_scoped(scope, move || work(part));
        let helpers = parts.map(start).collect::<std::io::Result<Vec<_>>>();
        let helpers =
            helpers.map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))?;
        let others = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        first.into_iter().map(work).chain(others).collect()
    })
}
