//! Finds the cells of a gcd-2 segment that have a move to a P cell.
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

/// Given a gap g and the count of shapes of the child H + ⟨g⟩, returns that child's P cells in the same bands
/// as the segment under check. There may be fewer bands if the child is dead.
pub type ChildCells<'a> = &'a (dyn Fn(u32, usize) -> Result<Arc<Cells>> + Sync);

/// Everything that is needed to follow the moves from the cells of one segment.
pub struct Moves<'a, const W: usize> {
    half: &'a Half,
    shapes: &'a Shapes<W>,
    additions: &'a Additions,
    first_row: u32,
    /// The cells that the segment says are P.
    stated: &'a Cells,
    children: ChildCells<'a>,
    /// For the band before the segment and then each of its own: the cells that are P, or lead to
    /// one by a move x − 2km.
    down_by_m: Cells,
    /// For each shape I, the place of I + I. It is empty if the rows are so high that every cell is closed.
    doubled: Vec<u32>,
}

/// What following the moves of some residue classes has found.
pub struct Found {
    /// The cells with a move to a P cell.
    pub wins: Cells,
    /// The cells that are not closed, and so are not positions themselves.
    pub unclosed: Cells,
}

/// The even move 2g, where g is `gap`, as played from some of the shapes.
struct EvenMove {
    gap: u32,
    /// The shapes I with g + I ⊆ I. They are the shapes of the child, in its order.
    kept: Vec<u32>,
    /// The other shapes, which the move enlarges.
    joined: Vec<u32>,
    /// For each I in `joined`, the earlier shape I ∪ {n}, where n is the greatest member of g + I that I
    /// lacks. The move takes both to the same shape of the child.
    larger: Vec<u32>,
}

impl<'a, const W: usize> Moves<'a, W> {
    /// `earlier` has the P cells of the whole bands just before `first_row`. Those bands must cover at least
    /// f rows, or else all the earlier rows.
    pub fn new(
        half: &'a Half,
        shapes: &'a Shapes<W>,
        additions: &'a Additions,
        earlier: Cells,
        first_row: u32,
        stated: &'a Cells,
        children: ChildCells<'a>,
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

    /// Follows every move whose g or j lies in one of these residue classes.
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

    /// For each shape I, the place of H ∪ (j + I), since the move x − 2j leads to (H, H ∪ (j + I), r − j).
    /// When I gains a member a, its target gains j + a, so each target follows from that of the shape's
    /// parent.
    fn targets_down(&self, j: u32) -> Vec<u32> {
        let h = self.shapes.sets[self.shapes.pure()];
        let of_pure = self.shapes.places_of([h | h.plus(j)].into_iter())[0];
        self.shapes.derive(of_pure, |target, _, a| self.additions.with(target, j + a))
    }

    /// Adds to `band` the cells that lead to one of its cells, or to one in the band `before`, by moves down
    /// by m rows. Such a move leads to a later shape, except that the pure shape leads to itself.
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

    /// Adds to `wins` the cells that reach a P cell by a move down by j + km rows, for any k ≥ 0. That move
    /// leads where a move down by j and then one by km do. Moves down by more than f may be left out: they
    /// lead to pure cells, and the block is dead before such a move can win.
    fn odd_moves_down(&self, j: u32, wins: &mut Cells) {
        let targets = self.targets_down(j);
        for (wins, bands) in wins.iter_mut().zip(self.down_by_m.windows(2)) {
            for (wins, &target) in wins.iter_mut().zip(&targets) {
                *wins |= rows_above(&bands[1], &bands[0], target as usize, j);
            }
        }
    }

    /// Adds to `wins` the cells that reach a P cell by a move x + 2j with j in this class. For j not in I,
    /// that move leads to the earlier shape I ∪ (j + H). After the largest such j, the other moves of the
    /// class are still legal, and lead where they did.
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

    /// Follows the moves 2g for the `gaps` g of one class, which descend. The move 2g leads to (H + ⟨g⟩, I +
    /// ⟨g⟩, r), whether or not 2(g + m) is played first. So it need be followed only from the shapes of the
    /// child by g + m.
    fn even_moves(
        &self,
        gaps: &[u32],
        reached: &mut Cells,
        found: &mut Found,
        stop: &Stop,
    ) -> Result<()> {
        let mut moves =
            vec![self.even_move(gaps[0], &Vec::from_iter(0..self.shapes.count() as u32))];
        for &gap in &gaps[1..] {
            stop.check()?;
            moves.push(self.even_move(gap, &moves[moves.len() - 1].kept));
        }
        // x + I + I is closed under adding H, so if it holds any gap, it holds a pseudo-Frobenius number.
        if 2 * self.first_row < gaps[0] && self.half.is_pseudo_frobenius(gaps[0]) {
            self.follow(&moves[..1], reached, stop)?;
            self.closure(gaps[0], reached, &mut found.unclosed)?;
        }
        self.follow(&moves, reached, stop)?;
        join(&mut found.wins, reached);
        Ok(())
    }

    fn even_move(&self, gap: u32, among: &[u32]) -> EvenMove {
        let (sets, mut kept, mut joined) = (&self.shapes.sets[..], among.to_vec(), among.to_vec());
        // The shapes are divided between the two lists with no branch, as the processor could not predict it.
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
        EvenMove { gap, kept, joined, larger }
    }

    /// Sets `reached` to the cells from which one of `moves` leads to a P cell.
    fn follow(&self, moves: &[EvenMove], reached: &mut Cells, stop: &Stop) -> Result<()> {
        for band in &mut *reached {
            moves[moves.len() - 1].kept.iter().for_each(|&at| band[at as usize] = Band::NONE);
        }
        for EvenMove { gap, kept, joined, larger } in moves.iter().rev() {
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

    /// Checks the cells for which the gap g lies in x + I + I, and adds them to `unclosed`. The position of
    /// such a cell holds 2g already, so the cell must equal the one that the move 2g leads to. `reached` has
    /// the cells from which that move leads to a P cell.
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

/// The rows r of this band for which `shape` has row r − j set, either in `band` or in the band `before` it.
/// `before` is empty if there is no earlier band.
fn rows_above(band: &[Band], before: &[Band], shape: usize, j: u32) -> Band {
    band[shape].plus_after(before.get(shape).unwrap_or(&Band::NONE), j)
}

/// Adds the cells of `more` to `cells`.
pub fn join(cells: &mut Cells, more: &Cells) {
    for (band, more) in cells.iter_mut().zip(more) {
        band.iter_mut().zip(more).for_each(|(rows, &more)| *rows |= more);
    }
}
