//! The value that the store demands before it marks or voids a piece. Only the certifier can name it.

use crate::store::seal::{HasSeal, TheCertifier};

/// Its private field keeps all other code from making one.
pub struct CertifiersSeal(());

pub(super) const SEAL: CertifiersSeal = CertifiersSeal(());

impl HasSeal for TheCertifier {
    type Seal = CertifiersSeal;

    #[cfg(test)]
    const FOR_TESTS: CertifiersSeal = SEAL;
}
