//! Finds out what a store's directory holds, in any format, and gets it ready for its writer.

use super::cache::packs::PackReader;
use super::cache::space::is_out_of_space;
use super::frame;
use super::layout::Layout;
use super::ledger::catalogue::Catalogue;
use super::ledger::log::{Edition, Log, LogFile, Reading};
use super::ledger::manifest::{Manifest, ManifestHead, Promise};
use super::released::ReleasedStore;
use super::{Role, StoreOptions};
use crate::error::{AtPath, Error, Result};

/// What opening a store has read from its files.
#[derive(Default)]
pub struct StoreContents {
    pub catalogue: Catalogue,
    pub checkpoint: Vec<u8>,
    /// An [`Error::Damaged`] for each file that was found cut, altered or missing.
    pub damage: Vec<Error>,
}

/// The store's results as they were read: from a ledger, with the manifest's promise if that is readable, or
/// from the packs of format 1 or 2.
enum StoredResults {
    Ledger(Box<Reading>, Option<Promise>),
    Released(Box<ReleasedStore>),
}

/// Reads the store's files. The catalogue in the returned [`StoreContents`] is empty, for the caller to
/// fill from the [`StoredResults`].
fn read(layout: &Layout, role: Role) -> Result<(StoredResults, StoreContents)> {
    // The manifest comes first: beside a writer, the other files only ever run ahead of it.
    let Manifest { head, checkpoint, flaw } = Manifest::read(layout)?;
    let released =
        |manifest| ReleasedStore::read(layout, manifest).map(Box::new).map(StoredResults::Released);
    let mut results = match head {
        ManifestHead::Released(manifest) => released(Some(manifest))?,
        ManifestHead::Current(promise) => {
            StoredResults::Ledger(Reading::of(layout, Some(promise), role)?.into(), Some(promise))
        }
        ManifestHead::Unknown => match Reading::of(layout, None, role)? {
            reading if !reading.is_present() && !layout.pack_numbers()?.is_empty() => {
                released(None)?
            }
            reading => StoredResults::Ledger(reading.into(), None),
        },
    };
    let is_new = matches!(&results, StoredResults::Ledger(reading, None) if !reading.is_present());
    let flaw = flaw.filter(|&flaw| !(is_new && flaw == frame::MISSING));
    let mut damage = Vec::from_iter(
        flaw.map(|it| Error::Damaged { path: layout.manifest(), detail: it.into() }),
    );
    if let StoredResults::Ledger(reading, _) = &mut results {
        damage.append(&mut reading.damage);
        if reading.has_loss {
            // Any claim may have rested on what is lost.
            let entries = Catalogue::withdrawing(reading.catalogue.claims());
            entries.into_iter().for_each(|entry| reading.catalogue.apply(entry));
        }
    }
    Ok((results, StoreContents { checkpoint, damage, ..StoreContents::default() }))
}

/// Reads the store without changing it, even while a writer is at work.
pub fn to_read(layout: &Layout) -> Result<StoreContents> {
    let (results, mut found) = read(layout, Role::Reader)?;
    match results {
        StoredResults::Ledger(reading, _) => found.catalogue = reading.catalogue,
        StoredResults::Released(mut store) => {
            // A writer that has migrated the store meanwhile has deleted the files that were being read.
            if matches!(Manifest::read(layout)?.head, ManifestHead::Current(_)) {
                return to_read(layout);
            }
            found.catalogue = store.catalogue_to_read();
            found.damage.append(&mut store.damage);
        }
    }
    Ok(found)
}

/// Starts, mends or migrates the ledger, as needed. The caller holds the store's lock. A whole store of
/// the present format is opened without writing to it, so that this works on a full disk.
pub fn to_write(
    layout: &Layout,
    packs: &PackReader,
    options: &StoreOptions,
) -> Result<(StoreContents, Log)> {
    let (results, mut found) = read(layout, Role::Writer)?;
    layout.discard_drafts();
    if matches!(&results, StoredResults::Ledger(reading, None) if !reading.is_present()) {
        // The manifest comes first, as it is what shows the directory to be a store.
        Manifest::write(layout, Promise::default(), &[])?;
    }
    for directory in [layout.ledger(), layout.packs()] {
        std::fs::create_dir_all(&directory).at(&directory)?;
    }
    let (log, promise) = match results {
        StoredResults::Ledger(reading, promise) => {
            let log = making_room(
                layout,
                || Log::resume(layout, &reading, promise),
                Expendable::AlsoPacks,
            )?;
            found.catalogue = reading.catalogue;
            (log, promise)
        }
        StoredResults::Released(mut store) => {
            let tell = options.tell.unwrap_or(|_| {});
            found.catalogue = store.catalogue_to_keep(packs, tell, &options.stop)?;
            found.damage.append(&mut store.damage);
            let edition = Edition::of(&found.catalogue, 0);
            (
                making_room(
                    layout,
                    || Log::create(layout, &edition),
                    Expendable::TablesAndIndexes,
                )?,
                None,
            )
        }
    };
    // Until a migration has written the manifest, the store keeps its old format.
    if promise.map(|it| it.edition) != Some(log.promise().edition) || !found.damage.is_empty() {
        log.files().iter().try_for_each(LogFile::sync)?;
        Manifest::write(layout, log.promise(), &found.checkpoint)?;
    }
    layout.discard_indexes();
    Ok((found, log))
}

/// Which files may be deleted to make room for the ledger on a full disk.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expendable {
    /// These hold nothing that the packs do not.
    TablesAndIndexes,
    /// Packs may go too once the store has a ledger, as they then hold no results.
    AlsoPacks,
}

/// Calls `write`. While that fails on a full disk, it deletes what is expendable and tries again: first the
/// tables and the indexes, and then one pack at a time, oldest first.
fn making_room(
    layout: &Layout,
    write: impl Fn() -> Result<Log>,
    expendable: Expendable,
) -> Result<Log> {
    let is_full = |written: &Result<Log>| written.as_ref().is_err_and(is_out_of_space);
    let mut written = write();
    if is_full(&written) {
        layout.discard_tables();
        layout.discard_indexes();
        written = write();
    }
    let packs_may_go = expendable == Expendable::AlsoPacks;
    let mut packs = if is_full(&written) && packs_may_go { layout.pack_numbers()? } else { vec![] };
    packs.sort_unstable_by(|a, b| b.cmp(a));
    while let Some(oldest) = packs.pop().filter(|_| is_full(&written)) {
        let pack = layout.pack(oldest);
        frame::discard(&pack).at(&pack)?;
        written = write();
    }
    written
}
