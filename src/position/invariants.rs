//! A position's invariants and moves, for the library's users.

use super::{Position, Semigroup};
use crate::error::{Error, Result};

/// The most gaps that [`Position::gaps`] will list.
const MOST_GAPS: u64 = 1 << 24;

impl Position {
    /// Whether `n` is a sum of the generators, as 0 always is.
    ///
    /// ```
    /// let position = sylver::Position::new(&[4, 5])?;
    /// assert!(position.contains(9) && position.contains(0) && !position.contains(11));
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn contains(&self, n: u32) -> bool {
        n != 1 && !self.is_legal(n)
    }

    /// The position after the move `n`, which must be legal and keep within the limits of [`Position::new`].
    ///
    /// ```
    /// let position = sylver::Position::new(&[4, 5])?;
    /// assert_eq!(position.after(11)?.generators(), [4, 5, 11]);
    /// assert!(position.after(9).is_err());
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn after(&self, n: u32) -> Result<Self> {
        let next = Position::new(&[self.generators(), &[n]].concat())?;
        if next == *self {
            return Err(Error::Input(format!("{n} cannot be named: it is a sum of {self}")));
        }
        Ok(next)
    }

    /// The number of gaps of the position divided by its gcd. Fails at the start of the game, or if the
    /// least number divided by the gcd is above 262,144.
    ///
    /// ```
    /// assert_eq!(sylver::Position::new(&[4, 5])?.genus()?, 6);
    /// assert_eq!(sylver::Position::new(&[8, 10])?.genus()?, 6);
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn genus(&self) -> Result<u64> {
        self.tabulated().map(|semigroup| semigroup.genus())
    }

    /// The largest gap of the position divided by its gcd, or 0 if that has none. Fails where
    /// [`Position::genus`] does.
    ///
    /// ```
    /// assert_eq!(sylver::Position::new(&[4, 5])?.frobenius()?, 11);
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn frobenius(&self) -> Result<u64> {
        self.tabulated().map(|semigroup| semigroup.frobenius())
    }

    /// The positive numbers that are not sums of the generators, ascending. The gcd must be 1, and the
    /// genus at most 16,777,216.
    ///
    /// ```
    /// assert_eq!(sylver::Position::new(&[4, 5])?.gaps()?, [1, 2, 3, 6, 7, 11]);
    /// assert!(sylver::Position::new(&[4, 6])?.gaps().is_err());
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn gaps(&self) -> Result<Vec<u32>> {
        if self.gcd() != 1 {
            return Err(Error::Input(format!(
                "{self} has infinitely many gaps and moves, since its gcd is not 1"
            )));
        }
        let semigroup = self.tabulated()?;
        if semigroup.genus() > MOST_GAPS {
            let genus = semigroup.genus();
            return Err(Error::TooLarge(format!(
                "{self} has {genus} gaps, and a list takes {MOST_GAPS}"
            )));
        }
        Ok(semigroup.gaps().collect())
    }

    /// The numbers that may be named, which are the [gaps](Position::gaps) other than 1.
    ///
    /// ```
    /// assert_eq!(sylver::Position::new(&[4, 5])?.moves()?, [2, 3, 6, 7, 11]);
    /// # Ok::<(), sylver::Error>(())
    /// ```
    pub fn moves(&self) -> Result<Vec<u32>> {
        self.gaps().map(|mut gaps| gaps.split_off(1))
    }

    fn tabulated(&self) -> Result<Semigroup> {
        self.reduced().ok_or_else(|| match self.generators() {
            [] => Error::Input("the start of the game has no genus and no Frobenius number".into()),
            _ => Error::TooLarge(format!("{self} has too large a least number to tabulate")),
        })
    }
}
