//! What unit tests share: a solver written straight from the rules, and seeded positions.

use crate::position::Position;
use std::collections::HashMap;

pub fn position(numbers: &[u32]) -> Position {
    Position::new(numbers).unwrap()
}

/// A finite position with multiplicity and Frobenius number at most as given.
pub fn random_finite(random: &mut fastrand::Rng, multiplicity: u32, frobenius: u32) -> Position {
    loop {
        let least = random.u32(2..=multiplicity);
        let others: Vec<u32> =
            (0..random.usize(1..7)).map(|_| random.u32(least..frobenius + least)).collect();
        let position = position(&[&[least], &others[..]].concat());
        if position.gcd() == 1 && position.reduced().unwrap().frobenius() <= frobenius.into() {
            return position;
        }
    }
}

/// A bug that an engine has on some threads, for the checker to catch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The tablebase forgets the move 6.
    EvenMoveForgotten,
    /// The finite search takes a child that it has just found P for an N-position.
    WinOverlooked,
    /// A list of moves lacks one.
    MoveLeftOut,
    /// The tablebase puts a position into the cell of another shape.
    ShapeMisread,
    /// The checker lacks the room to confirm a list of moves.
    ListUnconfirmed,
    /// The paths of a finite search ask for larger stacks than any system has.
    StacksRefused,
    /// Every task panics.
    Panic,
}

thread_local! {
    static PLANTED: std::cell::Cell<Option<Fault>> = const { std::cell::Cell::new(None) };
}

impl Fault {
    pub fn plant_in_this_thread(self) {
        PLANTED.set(Some(self));
    }

    /// `work`, for a new thread that is to have the fault of this one.
    pub fn handed_down(work: impl FnOnce() + Send) -> impl FnOnce() + Send {
        let fault = PLANTED.get();
        move || {
            PLANTED.set(fault);
            work();
        }
    }

    pub fn remove_from_this_thread() {
        PLANTED.set(None);
    }

    pub fn spoil<T>(self, mut value: T, harm: impl FnOnce(&mut T)) -> T {
        if self.is_planted() {
            harm(&mut value);
        }
        value
    }

    pub fn is_planted(self) -> bool {
        PLANTED.get() == Some(self)
    }
}

/// Plays out finite positions whose gaps are all below 128. It knows no theorem.
#[derive(Default)]
pub struct Naive {
    is_p: HashMap<u128, bool>,
}

impl Naive {
    pub fn is_p(&mut self, numbers: &[u32]) -> bool {
        self.loses(Self::members(numbers))
    }

    pub fn winning_moves(&mut self, numbers: &[u32]) -> Vec<u32> {
        let members = Self::members(numbers);
        Self::moves(members).filter(|&n| self.loses(Self::after(members, n))).collect()
    }

    fn members(numbers: &[u32]) -> u128 {
        let members = numbers.iter().fold(1, |members, &n| Self::after(members, n));
        let least = numbers.iter().min().unwrap();
        assert!(members.leading_ones() >= *least, "{numbers:?} is too large");
        members
    }

    fn after(members: u128, n: u32) -> u128 {
        (0..128).step_by(n as usize).fold(0, |sums, multiple| sums | members << multiple)
    }

    fn moves(members: u128) -> impl Iterator<Item = u32> {
        (2..128).filter(move |n| members >> n & 1 == 0)
    }

    fn loses(&mut self, members: u128) -> bool {
        if let Some(&known) = self.is_p.get(&members) {
            return known;
        }
        let loses = !Self::moves(members).any(|n| self.loses(Self::after(members, n)));
        self.is_p.insert(members, loses);
        loses
    }
}
