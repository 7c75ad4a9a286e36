//! A small numerical semigroup, as the bitset of its gaps.

/// Bit `n` is set if `n` is a gap. Every number from `64 * WORDS` on is a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Gaps<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Gaps<WORDS> {
    pub const MAX_GAP: u32 = 64 * WORDS as u32 - 1;

    pub fn new(gaps: impl IntoIterator<Item = u32>) -> Self {
        gaps.into_iter().fold(Gaps([0; WORDS]), Self::with)
    }

    pub fn with(mut self, gap: u32) -> Self {
        self.0[gap as usize / 64] |= 1 << (gap % 64);
        self
    }

    pub fn has(&self, n: u32) -> bool {
        self.0[n as usize / 64] >> (n % 64) & 1 == 1
    }

    pub fn genus(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// The gaps above `bound`, ascending.
    pub fn above(&self, bound: u32) -> impl Iterator<Item = u32> + '_ {
        let mut index = bound as usize / 64;
        let mut word = self.0[index] & (!1 << (bound % 64));
        std::iter::from_fn(move || {
            while word == 0 {
                index += 1;
                word = *self.0.get(index)?;
            }
            let gap = 64 * index as u32 + word.trailing_zeros();
            word &= word - 1;
            Some(gap)
        })
    }

    pub fn moves(&self) -> impl Iterator<Item = u32> + '_ {
        self.above(1)
    }

    /// The semigroup after `n` is named. Adding n, 2n, 4n, … in turn adds every multiple of n.
    pub fn after(self, n: u32) -> Self {
        let mut members = self.0.map(|gaps| !gaps);
        let mut step = n as usize;
        while step < 64 * WORDS {
            let (words, bits) = (step / 64, step % 64);
            for to in (words..WORDS).rev() {
                let below = if to > words { members[to - words - 1] } else { 0 };
                members[to] |= members[to - words] << bits | below >> 1 >> (63 - bits);
            }
            step *= 2;
        }
        Gaps(members.map(|members| !members))
    }
}
