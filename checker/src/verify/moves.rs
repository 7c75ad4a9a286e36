//! The cells of a segment that have a move to a P cell.
//!
//! The moves are 2g, x + 2j and x − 2j. They are taken by the residue class of g or j modulo the
//! multiplicity m, since within a class each move is the one before it and a step of m more.
//! docs/mathematics.md has the table of moves, and the three steps.

use super::additions::Additions;
use super::cells::{BAND, Band, Cells};
use super::require;
use super::shapes::{Half, Shapes};
use crate::error::Result;
use crate::stop::Stop;
use std::sync::Arc;

/// The P cells, in the same bands, of the child by a gap, which has this many shapes. Its bands may
/// end early if it is dead.
pub type Children<'a> = &'a (dyn Fn(u32, usize) -> Result<Arc<Cells>> + Sync);

pub struct Moves<'a, const W: usize> {
    half: &'a Half,
    shapes: &'a Shapes<W>,
    additions: &'a Additions,
    first_row: u32,
    /// The cells that the segment says are P.
    stated: &'a Cells,
    children: Children<'a>,
    /// For the band before the segment and then each of its own: the cells that are P, or lead to
    /// one by a move x − 2km.
    down_by_m: Cells,
    doubled: Vec<u32>,
}

/// What some of the moves show.
pub struct Found {
    /// The cells with a move to a P cell.
    pub wins: Cells,
    /// The cells that are no positions.
    pub unclosed: Cells,
}

/// The even move 2g, from some of the shapes.
struct Step {
    gap: u32,
    /// Those with g + I ⊆ I. They are the shapes of the child, in its order.
    kept: Vec<u32>,
    /// Each other I, and for each the earlier shape with one more member of g + I, the greatest that
    /// I lacks. That has the same image in the child.
    joined: Vec<u32>,
    larger: Vec<u32>,
}

impl<'a, const W: usize> Moves<'a, W> {
    /// `earlier` is the P cells of whole bands just before `first_row`, which hold f rows or all.
    pub fn new(
        (half, shapes, additions): (&'a Half, &'a Shapes<W>, &'a Additions),
        (earlier, first_row, stated): (Cells, u32, &'a Cells),
        children: Children<'a>,
    ) -> Self {
        let doubled = if 2 * first_row < half.frobenius { shapes.doubled() } else { vec![] };
        let mut moves = Moves {
            half,
            shapes,
            additions,
            first_row,
            stated,
            children,
            down_by_m: vec![],
            doubled,
        };
        let (mut bands, targets) =
            (vec![vec![]], moves.targets_down(half.semigroup.multiplicity()));
        for band in earlier.into_iter().chain(stated.iter().cloned()) {
            bands.push(moves.spread_down_by_m(band, &bands[bands.len() - 1], &targets));
        }
        moves.down_by_m = bands.split_off(bands.len() - stated.len() - 1);
        moves
    }

    /// Takes in all moves of these residue classes.
    pub fn of_classes(&self, classes: impl Iterator<Item = u32>, stop: &Stop) -> Result<Found> {
        let none = |bands: usize| vec![vec![Band::NONE; self.shapes.count()]; bands];
        let low_rows = self.half.frobenius.div_ceil(2).saturating_sub(self.first_row);
        let low_bands = self.stated.len().min(low_rows.div_ceil(BAND) as usize);
        let mut found = Found { wins: none(self.stated.len()), unclosed: none(low_bands) };
        let mut reached = none(self.stated.len());
        for class in classes {
            stop.check()?;
            self.odd_moves_down(class + 1, &mut found.wins);
            let gaps = self.half.gaps_of_class(class);
            if !gaps.is_empty() {
                self.odd_moves_up(class, &mut reached[0], &mut found.wins);
                self.even_moves(&gaps, &mut reached, &mut found, stop)?;
            }
        }
        Ok(found)
    }

    /// The move x − 2j leads to (H, H ∪ (j + I), r − j). When I gains a, that shape gains j + a.
    fn targets_down(&self, j: u32) -> Vec<u32> {
        let h = self.shapes.sets[self.shapes.pure()];
        let of_pure = self.shapes.places_of([h | h.plus(j)].into_iter())[0];
        self.shapes.derive(of_pure, |target, _, a| self.additions.with(target, j + a))
    }

    /// A move down by m leads to a later shape, except from the pure shape, which stays.
    fn spread_down_by_m(&self, mut band: Vec<Band>, before: &[Band], targets: &[u32]) -> Vec<Band> {
        let (m, pure) = (self.half.semigroup.multiplicity(), self.shapes.pure());
        for _ in 0..BAND.div_ceil(m) {
            band[pure] = band[pure] | rows_above(&band, before, pure, m);
        }
        for (shape, &target) in targets.iter().enumerate().rev() {
            band[shape] = band[shape] | rows_above(&band, before, target as usize, m);
        }
        band
    }

    /// The move down by j + km leads where that by j does, and then that by km. Those beyond f may
    /// be left out, as they lead to pure cells, and the rows end before such a move can win.
    fn odd_moves_down(&self, j: u32, wins: &mut Cells) {
        let targets = self.targets_down(j);
        for (wins, bands) in wins.iter_mut().zip(self.down_by_m.windows(2)) {
            for (wins, &target) in wins.iter_mut().zip(&targets) {
                *wins |= rows_above(&bands[1], &bands[0], target as usize, j);
            }
        }
    }

    /// The move x + 2j, for j not in I, leads to the earlier shape I ∪ (j + H). After the largest such j
    /// of a class, its other moves are still legal, and lead where they did.
    fn odd_moves_up(&self, class: u32, reached: &mut [Band], wins: &mut Cells) {
        for (wins, stated) in wins.iter_mut().zip(self.stated) {
            for (shape, &target) in self.additions.of_class(class).iter().enumerate() {
                reached[shape] = Band::NONE;
                let won = reached[target as usize];
                wins[shape] |= won;
                reached[shape] = won | stated[shape];
            }
        }
    }

    /// The move 2g leads to (H + ⟨g⟩, I + ⟨g⟩, r), whether or not 2(g + m) is played first. So only the
    /// shapes of the child by g + m need to be followed further. `gaps` descend.
    fn even_moves(
        &self,
        gaps: &[u32],
        reached: &mut Cells,
        found: &mut Found,
        stop: &Stop,
    ) -> Result<()> {
        let mut steps = vec![self.step(gaps[0], &Vec::from_iter(0..self.shapes.count() as u32))];
        for &gap in &gaps[1..] {
            stop.check()?;
            steps.push(self.step(gap, &steps[steps.len() - 1].kept));
        }
        // x + I + I is closed under adding H, so if it holds a gap, it holds one of these.
        if 2 * self.first_row < gaps[0] && self.half.is_pseudo_frobenius(gaps[0]) {
            self.follow(&steps[..1], reached, stop)?;
            self.closure(gaps[0], reached, &mut found.unclosed)?;
        }
        self.follow(&steps, reached, stop)?;
        join(&mut found.wins, reached);
        Ok(())
    }

    fn step(&self, gap: u32, among: &[u32]) -> Step {
        let (sets, mut kept, mut joined) = (&self.shapes.sets[..], among.to_vec(), among.to_vec());
        // Sorted with no branch, as none could be foreseen.
        let (mut kept_count, mut joined_count) = (0, 0);
        for &shape in among {
            let set = sets[shape as usize];
            let is_kept = set | set.plus(gap) == set;
            (kept[kept_count], joined[joined_count]) = (shape, shape);
            kept_count += usize::from(is_kept);
            joined_count += usize::from(!is_kept);
        }
        kept.truncate(kept_count);
        joined.truncate(joined_count);
        joined.shrink_to_fit();
        let larger = |&shape: &u32| {
            let set = sets[shape as usize];
            self.additions.with(shape, (set.plus(gap) & !set).greatest())
        };
        let larger = joined.iter().map(larger).collect();
        Step { gap, kept, joined, larger }
    }

    /// Sets `reached` to the cells from which the move of one of the steps leads to P.
    fn follow(&self, steps: &[Step], reached: &mut Cells, stop: &Stop) -> Result<()> {
        for band in &mut *reached {
            steps[steps.len() - 1].kept.iter().for_each(|&at| band[at as usize] = Band::NONE);
        }
        for Step { gap, kept, joined, larger } in steps.iter().rev() {
            stop.check()?;
            for (band, child) in reached.iter_mut().zip(&*(self.children)(*gap, kept.len())?) {
                kept.iter().zip(child).for_each(|(&at, &p_cells)| band[at as usize] |= p_cells);
            }
            for band in &mut *reached {
                joined
                    .iter()
                    .zip(larger)
                    .for_each(|(&at, &to)| band[at as usize] = band[to as usize]);
            }
        }
        Ok(())
    }

    /// Where the gap g lies in x + I + I, the move 2g is made already, and the cell must equal the
    /// one that this move leads to.
    fn closure(&self, g: u32, reached: &Cells, unclosed: &mut Cells) -> Result<()> {
        for (band, all_unclosed) in unclosed.iter_mut().enumerate() {
            let first = self.first_row + BAND * band as u32;
            // For each a, the band's rows in which g lies in x + a + H.
            let rows_for = |a: u32| {
                let rest =
                    |offset: u32| Some((offset, g.checked_sub(2 * (first + offset) + 1 + a)?));
                let (mut rows, rests) = (Band::NONE, (0..BAND).map_while(rest));
                rests.filter(|&(_, n)| self.half.contains(n)).for_each(|(at, _)| rows.insert(at));
                rows
            };
            let rows_for = Vec::from_iter((0..=self.half.frobenius).map(rows_for));
            // For each shape J, the rows in which g lies in x + J.
            let rows = self.shapes.derive(rows_for[0], |rows, _, a| rows | rows_for[a as usize]);
            for (shape, &doubled) in self.doubled.iter().enumerate() {
                let (unclosed, stated) = (rows[doubled as usize], self.stated[band][shape]);
                let is_equal = unclosed & stated == unclosed & reached[band][shape];
                require!(is_equal, "shape {shape} is unlike its closure, in a row from {first} on");
                all_unclosed[shape] |= unclosed;
            }
        }
        Ok(())
    }
}

/// The rows that lie j above those of a shape in `band`, or in the band `before` if there is one.
fn rows_above(band: &[Band], before: &[Band], shape: usize, j: u32) -> Band {
    band[shape].plus_after(before.get(shape).unwrap_or(&Band::NONE), j)
}

pub fn join(cells: &mut Cells, more: &Cells) {
    for (band, more) in cells.iter_mut().zip(more) {
        band.iter_mut().zip(more).for_each(|(rows, &more)| *rows |= more);
    }
}
