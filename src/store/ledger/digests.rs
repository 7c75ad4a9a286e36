//! The digests that marks name. They depend on what a piece says, and not on how it is stored.

use crate::format::Digest;
use crate::format::claim::{Cases, Claim};
use crate::format::segment::Segment;
use serde::Serialize;
use std::cell::RefCell;
use zstd::zstd_safe::{DCtx, ResetDirective};

thread_local! {
    /// Making a decompressor takes longer than a small segment does to read.
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

fn hasher_with(kind: &str, facts: &impl Serialize) -> blake3::Hasher {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&postcard::to_stdvec(&(kind, facts)).expect("these types can all be written"));
    hasher
}

/// The cells count uncompressed, so another release of the compressor gives the same digest.
pub fn of_segment(Segment { head, packed_rows }: &Segment) -> Digest {
    let facts = (head.name(), head.shapes, &head.winning_rows, head.tail);
    let mut hasher = hasher_with("segment", &facts);
    let unpacked = DECOMPRESSOR.with_borrow_mut(|context| {
        // Resetting a session never fails.
        let _ = context.reset(ResetDirective::SessionOnly);
        hasher.update_reader(zstd::Decoder::with_context(&packed_rows[..], context)).map(drop)
    });
    match unpacked {
        Ok(()) => hasher.finalize().into(),
        // The store judges nothing, so it names even what the checker is sure to reject.
        Err(_) => hasher_with("malformed segment", &facts).update(packed_rows).finalize().into(),
    }
}

pub fn of_claim(claim: &Claim, cases: Option<&Cases>) -> Digest {
    hasher_with("claim", &(claim, cases)).finalize().into()
}
