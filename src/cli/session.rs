//! Opens the store as each kind of command should.

use super::common::{Common, warn};
use super::progress::Progress;
use crate::campaign::{Session, Settings};
use crate::error::Result;
use crate::store::Store;
use std::sync::Arc;

/// For a command that answers questions. It starts from the default store if there is one, and
/// writes only to a store that is named. `checks` says whether the checker will be used.
///
/// Call [`Progress::clear`] before printing a result, and [`Session::close`] at the end.
pub fn for_questions(
    common: &Common,
    settings: Settings,
    checks: bool,
) -> Result<(Session, Arc<Progress>)> {
    let budget = common.budget()?;
    let store = match &common.store {
        Some(named) => Store::open_writer(named, budget.disk)?,
        None => Store::open_scratch(Some(common.store_path()), budget.disk)?,
    };
    over(store, common, settings, checks)
}

/// A session over a store that is already open.
pub fn over(
    store: Store,
    common: &Common,
    settings: Settings,
    checks: bool,
) -> Result<(Session, Arc<Progress>)> {
    let progress = Progress::start(common);
    let session = Session::new(store, common.budget()?, (settings, checks), progress.clone())?;
    Ok((session, progress))
}

/// For a command that only reads, also beside a writer.
pub fn reader(common: &Common) -> Result<Store> {
    let store = Store::open_reader(common.store_path())?;
    for damage in store.take_damage() {
        warn(&format!("warning: {damage}; `sylver search --resume` rebuilds what was lost"));
    }
    if store.catalogue().to_mend().is_some() {
        warn(
            "warning: results were withdrawn after damage; `sylver search --resume` derives them again",
        );
    }
    Ok(store)
}
