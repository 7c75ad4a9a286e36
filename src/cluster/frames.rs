//! Pieces as frames, byte for byte those of the store, so one digest names a piece everywhere.

use super::protocol::{Blob, Order};
use crate::error::Result;
use crate::format::Digest;
use crate::format::journal::Batch;
use crate::format::segment::Segment;
use crate::store::frame::{self, archive, unarchive};
use crate::store::record::Record;
use bytes::Bytes;

/// A frame whose bytes have been found to match its digest.
#[derive(Clone)]
pub struct CheckedFrame {
    digest: Digest,
    bytes: Bytes,
}

impl CheckedFrame {
    /// `None` unless `bytes` are exactly the frame that `blob` names.
    pub fn matching(Blob { digest, .. }: Blob, bytes: Bytes) -> Option<Self> {
        let frame = frame::decode(&bytes)?;
        (frame.digest == digest && frame.bytes.len() == bytes.len())
            .then_some(CheckedFrame { digest, bytes })
    }

    fn new(head: &[u8], bulk: &[u8]) -> Result<Self> {
        frame::encode(head, bulk)
            .map(|(bytes, digest)| CheckedFrame { digest, bytes: bytes.into() })
    }

    pub fn of_segment(Segment { head, packed_rows }: Segment) -> Result<Self> {
        Self::new(&archive(&Record::of_segment(head)), &packed_rows)
    }

    /// `previous` is the digest of the batch before it in the journal.
    pub fn of_batch(previous: Digest, batch: &Batch) -> Result<Self> {
        Self::new(&archive(&Record::Batch { previous, members: batch.members }), &batch.packed)
    }

    pub fn of_order(order: &Order) -> Result<Self> {
        Self::new(&archive(order), &[])
    }

    pub fn segment(&self) -> Option<Segment> {
        let frame = frame::split(&self.bytes)?;
        let head = Record::into_segment_head(unarchive(frame.head)?)?;
        Some(Segment { head, packed_rows: frame.bulk.to_vec() })
    }

    /// The digest of the previous batch, and the batch in this frame. `None` if the frame holds something else.
    pub fn batch(&self) -> Option<(Digest, Batch)> {
        let frame = frame::split(&self.bytes)?;
        let Record::Batch { previous, members } = unarchive(frame.head)? else { return None };
        Some((previous, Batch { members, packed: frame.bulk.to_vec() }))
    }

    pub fn order(&self) -> Option<Order> {
        unarchive(frame::split(&self.bytes)?.head)
    }

    pub fn blob(&self) -> Blob {
        Blob { digest: self.digest, length: self.bytes.len() as u32 }
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::name::Engine;
    use crate::format::segment::{SegmentHead, Tail};
    use crate::store::Store;

    fn segment() -> Segment {
        let tail = Tail::Dead { preperiod: 3 };
        let head = SegmentHead {
            engine: Engine::Gcd2,
            core: vec![2, 3],
            index: 0,
            shapes: 2,
            winning_rows: vec![1],
            tail,
        };
        Segment { head, packed_rows: vec![7; 50] }
    }

    #[test]
    fn a_piece_has_the_digest_that_the_store_gives_it() {
        let store = Store::open_scratch(None, None).unwrap();
        let batch = Batch { members: 1, packed: vec![1, 2, 3] };
        store.add_segment(segment()).unwrap();
        store.add_batch(batch.clone()).unwrap();
        store.add_batch(batch.clone()).unwrap();
        let catalogue = store.catalogue();
        let stored = catalogue.blocks().next().unwrap().segment(0).unwrap().place.unwrap();
        assert_eq!(CheckedFrame::of_segment(segment()).unwrap().blob(), stored.into());
        let [first, second] = [0, 1].map(|index| catalogue.batches()[index].place);
        assert_eq!(CheckedFrame::of_batch(first.digest, &batch).unwrap().blob(), second.into());
    }

    #[test]
    fn no_other_bytes_pass_for_a_frame() {
        let frame = CheckedFrame::of_segment(segment()).unwrap();
        let read = |bytes: Vec<u8>| CheckedFrame::matching(frame.blob(), bytes.into());
        assert_eq!(read(frame.bytes().to_vec()).unwrap().segment(), Some(segment()));
        for place in 0..frame.bytes().len() {
            let mut bytes = frame.bytes().to_vec();
            assert!(read(bytes[..place].to_vec()).is_none());
            bytes[place] ^= 1;
            assert!(read(bytes).is_none());
        }
        let other =
            CheckedFrame::of_segment(Segment { packed_rows: vec![8; 50], ..segment() }).unwrap();
        assert!(read(other.bytes().to_vec()).is_none());
    }
}
