//! The records that engines write and the checker reads. Nothing here knows a move of the game.
//!
//! A change to any of these types or encodings is a new format version: see docs/store.md.

pub mod claim;
pub mod evidence;
pub mod journal;
pub mod lines;
pub mod name;
pub mod segment;
pub mod varint;

use crate::error::{Error, Result};
use std::cell::RefCell;
use zstd::bulk::{Compressor, Decompressor};

/// A BLAKE3 hash of a stored record.
pub type Digest = [u8; 32];

/// The version of the checks of batches and claims. A store marks a piece as verified together with this
/// number, and a mark with any other version does not count. Raise it when a fault is mended in those checks,
/// or in the check of either kind of segment, since claims rest on segments.
pub const CHECKER_VERSION: u32 = 1;

thread_local! {
    // Making a context asks the processor what it can do. In a virtual machine that takes longer than
    // packing or unpacking a small block, so each thread keeps its own.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub(crate) fn compress(bytes: &[u8]) -> Vec<u8> {
    // Higher levels cost several times the time and save a few percent on these small numbers.
    compress_at_level(bytes, 1)
}

fn compress_at_level(bytes: &[u8], level: i32) -> Vec<u8> {
    let packed = COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(level).and_then(|()| compressor.compress(bytes))
    });
    packed.expect("compressing from memory to memory cannot fail")
}

/// The contents of one zstd frame that states its size, if that is at most `limit` bytes.
fn decompress(packed: &[u8], limit: u64) -> Result<Vec<u8>> {
    let size = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten();
    let size = size.ok_or_else(|| malformed("compressed data does not state its size"))?;
    if size > limit {
        return Err(malformed(&format!("{size} bytes of data where at most {limit} belong")));
    }
    let unpacked = DECOMPRESSOR.with_borrow_mut(|it| it.decompress(packed, size as usize));
    unpacked.map_err(|error| malformed(&error.to_string()))
}

fn malformed(detail: &str) -> Error {
    Error::Rejected(format!("malformed record: {detail}"))
}
