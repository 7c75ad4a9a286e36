//! Blocks in memory for tests, built on demand by one thread.

use super::{Builder, SegmentId, children};
use crate::error::Result;
use crate::format::name::Engine;
use crate::format::segment::{BlockSummary, Segment, SegmentSource};
use crate::pool::Pool;
use crate::stop::Stop;
use crate::verify::genus;
use parking_lot::Mutex;
use std::collections::HashMap;

/// An engine, and the generators of a core.
type BlockKey = (Engine, Vec<u32>);

pub struct Blocks {
    pub segments: Mutex<HashMap<BlockKey, Vec<Segment>>>,
    pub(super) builder: Builder,
}

impl Default for Blocks {
    fn default() -> Self {
        Blocks { segments: Mutex::default(), builder: Builder::new(&Pool::new(1 << 28)) }
    }
}

impl SegmentSource for Blocks {
    fn summary(&self, engine: Engine, core: &[u32]) -> BlockSummary {
        let (mut summary, all) = (BlockSummary::empty(engine), self.segments.lock());
        all.get(&(engine, core.to_vec()))
            .into_iter()
            .flatten()
            .for_each(|it| summary.extend(&it.head));
        summary
    }

    fn segment(&self, engine: Engine, core: &[u32], index: u32) -> Result<Segment> {
        Ok(self.segments.lock()[&(engine, core.to_vec())][index as usize].clone())
    }
}

impl Blocks {
    pub fn cover(&self, wanted: &SegmentId) -> BlockSummary {
        let (engine, core) = wanted.block();
        loop {
            let summary = self.summary(engine, core);
            if summary.covers(wanted.index) {
                return summary;
            }
            let next = wanted.at(summary.segments);
            children(&next.core).for_each(|core| _ = self.cover(&SegmentId { core, ..next }));
            let segment = self.builder.build(self, &next, &Stop::default()).unwrap();
            self.segments.lock().entry((engine, core.to_vec())).or_default().push(segment);
        }
    }

    /// Returns all the segments, each after those that it needs.
    pub fn into_ordered(self) -> Vec<Segment> {
        let mut segments = Vec::from_iter(self.segments.into_inner().into_values().flatten());
        segments.sort_by_cached_key(|it| (genus(&it.head.core).unwrap(), it.head.name()));
        segments
    }
}
