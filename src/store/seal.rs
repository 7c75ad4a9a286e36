//! What it takes to mark a piece as verified, or to void it.
//!
//! The store cannot name the certifier, which lies above it. So it declares a trait, and leaves the type of the
//! seal to its implementation. The compiler allows just one of those. That one is in the certifier, and gives a
//! type that no other code can make.

/// It is implemented once, for [`TheCertifier`].
pub trait HasSeal {
    type Seal;

    #[cfg(test)]
    const FOR_TESTS: Self::Seal;
}

pub enum TheCertifier {}

pub type Seal = <TheCertifier as HasSeal>::Seal;

#[cfg(test)]
pub const TEST_SEAL: Seal = TheCertifier::FOR_TESTS;
