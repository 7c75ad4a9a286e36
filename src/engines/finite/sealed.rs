//! The store's sealed tables, as a search reads them. The search asks them about a position only where it
//! would otherwise descend into it, and copies what it finds into its own table.

use super::kunz::{Kunz, Lane, MAX_MULTIPLICITY};
use crate::table::{Section, Table, hash};
use std::sync::Arc;

/// The sections of all tables, oldest first, in one list for each multiplicity and width of lane.
pub struct Sealed<'a>(Vec<Vec<Section<'a>>>);

impl<'a> Sealed<'a> {
    pub fn new(tables: &'a [Arc<Table>]) -> Self {
        let mut classes =
            vec![vec![]; if tables.is_empty() { 0 } else { 2 * MAX_MULTIPLICITY + 2 }];
        // A key is a vector's own bytes only where those are little-endian.
        let widest = if cfg!(target_endian = "little") { 2 } else { 1 };
        for section in tables.iter().flat_map(|table| table.sections()) {
            let (multiplicity, width) = (section.class.multiplicity, section.class.width);
            let place = place(multiplicity as usize, width as usize);
            if let Some(class) = classes.get_mut(place).filter(|_| (1..=widest).contains(&width)) {
                class.push(section);
            }
        }
        Sealed(classes)
    }

    /// The sealed positions whose keys are vectors with this modulus and lanes of type `L`.
    #[inline(always)]
    pub fn with_modulus<L: Lane>(&self, modulus: usize) -> SealedMembers<'_> {
        let sections = self.0.get(place(modulus, size_of::<L>()));
        SealedMembers { sections: sections.map_or(&[], Vec::as_slice), modulus }
    }
}

fn place(multiplicity: usize, width: usize) -> usize {
    (2 * multiplicity + width).wrapping_sub(1)
}

/// The sealed P-positions of one multiplicity and width of lane.
#[derive(Clone, Copy)]
pub struct SealedMembers<'a> {
    sections: &'a [Section<'a>],
    modulus: usize,
}

impl SealedMembers<'_> {
    #[inline(always)]
    pub fn are_none(self) -> bool {
        self.sections.is_empty()
    }

    #[inline(always)]
    pub fn contain<L: Lane, const N: usize>(self, kunz: &Kunz<L, N>) -> bool {
        !self.are_none() && {
            let key = bytemuck::cast_slice(&kunz.0[1..self.modulus]);
            let hash = hash(key);
            self.sections.iter().any(|section| section.batch_of(key, hash).is_some())
        }
    }
}
