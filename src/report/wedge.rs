//! A picture of the P cells of a gcd-3 block, between the two edges on which a winner would lie.
//!
//! A cell has two least members x < y that 3 does not divide. The picture has x from left to right on a
//! logarithmic scale, and y/x from 1 on the middle line to 2 on an edge: the upper one if x is 1 modulo 3.

use crate::engines::SegmentId;
use crate::engines::gcd3::cells::{PCell, for_each_p_cell};
use crate::error::{Error, Result};
use crate::store::Store;
use crate::units::show_count;
use maud::{Markup, html};

/// The picture's size, and the edges of the plot within it.
const SIZE: (f64, f64) = (340.0, 190.0);
const LEFT: f64 = 4.0;
const RIGHT: f64 = 336.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = 160.0;

const FIRST_MOVE: f64 = 16.0;
const COLUMNS: usize = 48;

/// The bands from the middle line to one edge.
const BANDS: usize = 18;

/// A band is drawn darker for each of these parts of its column's cells that it has.
const SHADES: [f64; 3] = [0.0, 0.01, 0.1];

/// One stretch of x. Each array is for the upper and the lower half.
#[derive(Clone, Default)]
struct Stretch {
    cells: [[u64; BANDS]; 2],
    /// How far toward the edge a pure line has a P cell, from 0 to 1.
    pure_reach: [Option<f64>; 2],
}

pub struct Wedge {
    last_move: u32,
    columns: Vec<Stretch>,
}

impl Wedge {
    /// Makes the picture of the block that `first` begins. It reads all the early segments and a sample of
    /// the later ones, as far as the cache still has them.
    pub fn of(store: &Store, first: &SegmentId, last_move: u32) -> Result<Self> {
        let mut wedge = Wedge { last_move, columns: vec![Stretch::default(); COLUMNS] };
        let is_cached = |index: &u32| {
            store.catalogue().segment(&first.at(*index).name()).is_some_and(|it| it.place.is_some())
        };
        let segment_at =
            |column: usize| first.engine.segment_of_move(wedge.move_at(column).min(last_move));
        let sample = (0..COLUMNS).filter_map(|column| {
            (segment_at(column)..=segment_at(column + 1)).rev().find(is_cached)
        });
        let early = (0..=first.engine.segment_of_move(last_move.min(1000))).filter(is_cached);
        for index in std::collections::BTreeSet::from_iter(early.chain(sample)) {
            match store.read_segment(&first.at(index).name()) {
                Ok(segment) => for_each_p_cell(&segment, |cell| wedge.add(cell))?,
                // A search beside this one may have evicted it just now.
                Err(Error::Evicted { .. } | Error::Damaged { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(wedge)
    }

    /// Where a move lies across the plot, from 0 to 1.
    fn across(&self, x: f64) -> f64 {
        (x / FIRST_MOVE).ln() / (f64::from(self.last_move) / FIRST_MOVE).ln()
    }

    fn move_at(&self, column: usize) -> u32 {
        (FIRST_MOVE * (f64::from(self.last_move) / FIRST_MOVE).powf(column as f64 / COLUMNS as f64))
            as u32
    }

    fn add(&mut self, PCell { x, y, is_in_pure_line }: PCell) {
        if f64::from(x) < FIRST_MOVE || x > self.last_move {
            return;
        }
        let (place, reach) =
            (self.across(x.into()) * COLUMNS as f64, f64::from(y) / f64::from(x) - 1.0);
        let (column, half) =
            (&mut self.columns[(place as usize).min(COLUMNS - 1)], x as usize % 3 - 1);
        column.cells[half][((reach * BANDS as f64) as usize).min(BANDS - 1)] += 1;
        if is_in_pure_line {
            column.pure_reach[half] =
                Some(column.pure_reach[half].map_or(reach, |most| most.max(reach)));
        }
    }

    pub fn html(&self) -> Markup {
        let (width, middle) = ((RIGHT - LEFT) / COLUMNS as f64, TOP.midpoint(BOTTOM));
        let height = |half: usize, reach: f64| middle + [-1.0, 1.0][half] * reach * (middle - TOP);
        let (mut shades, mut dots, mut gaps) =
            (SHADES.map(|_| String::new()), String::new(), String::new());
        for (place, column) in self.columns.iter().enumerate() {
            let (left, total) =
                (LEFT + place as f64 * width, column.cells.as_flattened().iter().sum::<u64>());
            if total == 0 && self.move_at(place + 1) > self.move_at(place) + 2 {
                gaps += &format!("M{left:.1} {TOP}h{width:.1}V{BOTTOM}h-{width:.1}z");
            }
            for (half, band) in (0..2).flat_map(|half| (0..BANDS).map(move |band| (half, band))) {
                let share = column.cells[half][band] as f64 / total.max(1) as f64;
                if let Some(shade) = SHADES.iter().rposition(|&least| share > least) {
                    let [near, far] =
                        [band, band + 1].map(|it| height(half, it as f64 / BANDS as f64));
                    shades[shade] +=
                        &format!("M{left:.1} {near:.0}h{width:.1}V{far:.0}h-{width:.1}z");
                }
            }
            for (half, reach) in (0..2).filter_map(|half| Some((half, column.pure_reach[half]?))) {
                dots += &format!("M{:.1} {:.1}h0", left + width / 2.0, height(half, reach));
            }
        }
        let ticks =
            (2..10).map(|power| 10u32.pow(power)).take_while(|&tick| tick <= self.last_move);
        let label = format!("The P cells up to the move {}", show_count(self.last_move.into()));
        html! {
            svg.wedge viewBox=(format!("0 0 {} {}", SIZE.0, SIZE.1)) role="img" aria-label=(label) {
                path.gap d=(gaps) {}
                @for (shade, path) in shades.iter().enumerate() { path.(format!("shade{shade}")) d=(path) {} }
                path.edge d=(format!("M{LEFT} {TOP}H{RIGHT}M{LEFT} {BOTTOM}H{RIGHT}")) {}
                path.pure d=(dots) {}
                text x=(RIGHT) y=(TOP - 5.0) text-anchor="end" { "a winning move 3a + 1 would lie on this edge" }
                text x=(RIGHT) y=(BOTTOM + 12.0) text-anchor="end" { "and a move 3b + 2 on this one" }
                @for tick in ticks {
                    @let across = self.across(tick.into());
                    @let x = format!("{:.1}", LEFT + (RIGHT - LEFT) * across);
                    path.grid d=(format!("M{x} {}v4", BOTTOM + 15.0)) {}
                    text x=(x) y=(BOTTOM + 28.0) text-anchor=(if across > 0.93 { "end" } else { "middle" }) {
                        (show_count(tick.into()))
                    }
                }
            }
        }
    }
}
