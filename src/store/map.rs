//! Read-only maps of pack files.
#![allow(unsafe_code)]

use crate::error::{AtPath, Result};
use memmap2::Mmap;
use std::path::Path;

pub fn map_file(path: &Path) -> Result<Mmap> {
    let file = std::fs::File::open(path).at(path)?;
    // SAFETY: a pack is never shortened or rewritten in place. It grows past the end of the map,
    // or is replaced by a rename, which leaves the mapped file as it was.
    unsafe { Mmap::map(&file) }.at(path)
}
