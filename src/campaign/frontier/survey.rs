//! The halves of a survey, cheapest first.
//!
//! Every half but the naturals comes from one other by removing a generator above that one's
//! Frobenius number, and has more shapes than it. So this walks that tree.

use crate::position::Semigroup;
use crate::tablebase::{self, cone, cost};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Survey {
    max_genus: Option<u32>,
    max_shapes: Option<u64>,
    /// Each half's microseconds, generators and shapes.
    waiting: BinaryHeap<Reverse<(u64, Vec<u32>, u64)>>,
}

impl Survey {
    pub fn new(max_genus: Option<u32>, max_shapes: Option<u64>) -> Self {
        Survey { max_genus, max_shapes, waiting: BinaryHeap::from([Reverse((0, vec![1], 1))]) }
    }

    /// The next half, and its shapes.
    pub fn pop(&mut self) -> Option<(Semigroup, u64)> {
        let Reverse((_, generators, shapes)) = self.waiting.pop()?;
        Some((Semigroup::generated_by(generators).expect("these were a half's"), shapes))
    }

    /// Goes on to the halves that come from this one.
    pub fn descend(&mut self, half: &Semigroup) {
        let is_last = self.max_genus.is_some_and(|most| half.genus() >= most.into());
        for next in half.descendants().filter(|next| !is_last && tablebase::accepts(next).is_ok()) {
            let shapes = cone::count_shapes(&next);
            if self.max_shapes.is_none_or(|most| shapes <= most) {
                let microseconds = (1e6 * cost::build_seconds(&next, shapes, 0)) as u64;
                self.waiting.push(Reverse((microseconds, next.generators().to_vec(), shapes)));
            }
        }
    }
}
