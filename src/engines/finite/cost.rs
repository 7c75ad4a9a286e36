//! What a search costs. The estimate only orders the work.

use crate::position::Semigroup;

/// Checking what a search has found takes this part of the time that the search did.
pub const CHECK_RATIO: f64 = 0.7;

/// Seconds of one core to prove the position P; most N-positions take far less. The positions that
/// contain it fill part of the box below its Kunz coordinates, and the search visits a part of those.
pub fn proof_seconds(position: &Semigroup) -> f64 {
    let log_box: f64 = position.kunz().map(|count| (count as f64 + 1.0).ln()).sum();
    2e-5 + 2e-9 * position.genus() as f64 * (0.55 * log_box).min(200.0).exp()
}
