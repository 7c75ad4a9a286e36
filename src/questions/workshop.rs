//! The directory in which a recipe is checked. It outlives a stop, so that the check can go on.
//!
//! The checks that are recorded there are trusted. So it counts only if this user made it, in this
//! place, and no one else can write to it.

use crate::campaign::Observer;
use crate::disk::DiskBudget;
use crate::error::Result;
use crate::format::Digest;
use crate::store::{Store, StoreOptions};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

pub struct Workshop {
    directory: PathBuf,
}

impl Workshop {
    /// The store for checking the recipe with this digest. If its directory cannot be had, as when
    /// another run is using it, the store is a temporary one and there is no workshop.
    pub fn open(recipe: Digest, disk: &DiskBudget) -> Result<(Option<Self>, Store)> {
        let (user, recipe) =
            (rustix::process::geteuid().as_raw(), blake3::Hash::from(recipe).to_hex());
        let directory =
            tempfile::env::temp_dir().join(format!("sylver-recipe-{user}-{}", &recipe[..16]));
        match open_own_store(&directory, user, disk) {
            Some(store) => Ok((Some(Workshop { directory }), store)),
            None => Ok((None, Store::open_scratch(None, Some(disk.clone()))?)),
        }
    }

    pub fn introduce(&self, is_resumed: bool, observer: &dyn Observer) {
        if is_resumed {
            observer.announce(&format!(
                "going on with the check that was stopped, in {}",
                self.directory.display()
            ));
        }
    }

    pub fn say_it_is_kept(&self, observer: &dyn Observer) {
        let directory = self.directory.display();
        observer.warn(&format!(
            "the work so far is kept in {directory}, and the same command goes on from there"
        ));
    }

    /// Deletes the workshop's directory. Its store must have been closed.
    pub fn clear_away(self) {
        // The verdict stands even if some of the work is left behind.
        let _ = fs::remove_dir_all(&self.directory);
    }
}

fn open_own_store(directory: &Path, user: u32, disk: &DiskBudget) -> Option<Store> {
    // If it is there already, the tests below decide.
    let _ = DirBuilder::new().mode(0o700).create(directory);
    let found = directory.symlink_metadata().ok()?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o022 != 0 {
        return None;
    }
    let (root, disk) = (directory.join("store"), Some(disk.clone()));
    let (is_new, options) = (!root.exists(), StoreOptions { disk, ..StoreOptions::default() });
    let store = Store::open_writer(&root, &options).ok()?;
    if is_new || store.has_stopped_audit() {
        return Some(store);
    }
    // A false piece in a copy from elsewhere would be held against the recipe.
    drop(store);
    fs::remove_dir_all(&root).ok()?;
    Store::open_writer(&root, &options).ok()
}
