//! Opens the store as each kind of command should.

use super::common::{Common, scratch_warning, warn};
use super::progress::Progress;
use crate::campaign::{Campaign, Observer, Settings};
use crate::error::Result;
use crate::position::{Position, theorems};
use crate::store::Store;
use std::sync::Arc;
use std::time::Duration;

/// Work that has lasted this long is worth keeping.
const LONG_WORK: Duration = Duration::from_secs(2);

/// A campaign for a command that answers questions. It starts from the default store if there is one, and
/// writes only to a store that is named, if it can.
///
/// Call [`Progress::clear`] before printing a result, and [`Campaign::close`] at the end.
pub fn for_questions(common: &Common, settings: Settings) -> Result<(Campaign, Arc<Progress>)> {
    // A bad budget must be reported before a store is made.
    common.budget()?;
    let store = match &common.store {
        Some(named) => {
            let (store, refusal) = Store::open_writer_or_scratch(named, &common.store_options())?;
            if let Some(why) = refusal {
                warn(&format!("warning: this work will not be kept, as {why}"));
            }
            store
        }
        None => Store::open_scratch(Some(common.store_path()), common.disk_budget())?,
    };
    if !store.is_kept() {
        store.pass_over_unchecked_tail()?;
    }
    over(store, common, settings)
}

/// If no store is named and the work goes on for long, says that it will be lost.
pub fn remind_of_store(common: &Common, progress: &Arc<Progress>) {
    let progress = Arc::downgrade(progress);
    let has_scratch = common.scratch.is_some();
    let remind = move || {
        std::thread::sleep(LONG_WORK);
        if let Some(progress) = progress.upgrade() {
            progress.announce("note: this work will not be kept; add --store DIR to keep it, and to go on from it later");
            scratch_warning()
                .filter(|_| !has_scratch)
                .into_iter()
                .for_each(|it| progress.announce(&format!("note: {it}")));
        }
    };
    if common.store.is_none() {
        // The work matters more than the reminder, so it goes on if there is no thread to spare.
        let _ = std::thread::Builder::new().spawn(remind);
    }
}

/// Tells the user if the position is an opening whose outcome is an open problem. Call it before the work
/// begins.
pub fn tell_if_open_problem(campaign: &Campaign, position: &Position) {
    if let [opening] = *position.generators()
        && opening >= theorems::LEAST_OPEN_OPENING
        && theorems::needs_replies(opening)
        && campaign.knowledge().claimed(position).is_none()
    {
        let prospect = if opening % 3 == 0 {
            "never end, or end with a conditional result"
        } else {
            "never end"
        };
        campaign.observer().announce(&format!(
            "note: the outcome of {position} is an open problem, so this may {prospect}; `sylver search \
             --opening {opening} --resume` works on it, and keeps what it finds"
        ));
    }
}

/// A campaign over a store that is already open.
pub fn over(
    store: Store,
    common: &Common,
    settings: Settings,
) -> Result<(Campaign, Arc<Progress>)> {
    let progress = Progress::start(common);
    let campaign = Campaign::new(store, common.budget()?, settings, progress.clone())?;
    Ok((campaign, progress))
}

/// Opens the store for a command that only reads, which is safe beside a writer.
pub fn reader(common: &Common) -> Result<Store> {
    Store::require(common.store_path())?;
    let store = Store::open_scratch(Some(common.store_path()), common.disk_budget())?;
    for damage in store.take_damage() {
        warn(&format!("warning: {damage}; `sylver search --resume` rebuilds what was lost"));
    }
    if store.catalogue().to_mend().is_some() {
        warn(
            "warning: results were withdrawn after damage or a failed check; `sylver search --resume` derives them again",
        );
    }
    Ok(store)
}
