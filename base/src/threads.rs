//! Shares one large block among threads.

use crate::error::{Error, Result};

/// Runs `work` on all the parts at once, and returns the results in order. The first part runs on the calling
/// thread, and each other part on a new thread.
///
/// Rayon tasks would not do: a thread that waited for one could take up another block meanwhile, and then
/// wait for ever for memory that it holds itself.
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
