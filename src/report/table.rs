//! The P-positions with gcd above 1, as data for `table.js`.

use super::placeholder;
use crate::format::claim::Step;
use crate::position::{Kind, Position};
use crate::store::Catalogue;
use maud::{Markup, PreEscaped, html};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Default, Serialize)]
pub struct Table {
    classes: Vec<Class>,
    /// Each row is the index of a position's class in `classes`, followed by its generators. The rows are
    /// sorted by the generators.
    rows: Vec<Vec<u32>>,
}

/// All that a row says besides its position. Many rows share one, which keeps the page small.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Class {
    gcd: u32,
    kind: &'static str,
    rule: &'static str,
    verified: bool,
}

impl Table {
    pub fn of(catalogue: &Catalogue) -> Self {
        let claims = catalogue.claims().iter().filter(|stored| stored.claim.step.proves_p());
        let claims = claims.map(|stored| (&stored.claim, catalogue.is_verified(stored)));
        let mut claims = Vec::from_iter(claims);
        // Of several claims on one position, a verified one is kept.
        claims.sort_by_key(|&(claim, verified)| (&claim.position, !verified));
        claims.dedup_by_key(|&mut (claim, _)| &claim.position);

        let (mut table, mut places) = (Table::default(), BTreeMap::new());
        for (claim, verified) in claims {
            let position = Position::new(&claim.position).unwrap_or_default();
            if position.gcd() > 1 {
                let (kind, rule) = (Kind::of(&position).name(), rule_name(claim.step));
                let class = Class { gcd: position.gcd(), kind, rule, verified };
                let place = *places.entry(class).or_insert_with(|| {
                    table.classes.push(class);
                    table.classes.len() as u32 - 1
                });
                table.rows.push([&[place], position.generators()].concat());
            }
        }
        table
    }

    pub fn html(&self) -> Markup {
        if self.rows.is_empty() {
            return placeholder("The store holds no P-position with gcd above 1.");
        }
        let data = serde_json::to_string(self).expect("a table holds only numbers and fixed words");
        let any = html! { option value="" { "any" } };
        html! {
            form #filters {
                label.wide {
                    "Generators "
                    input #query type="search" placeholder="such as 16, 26" autocomplete="off";
                }
                label { "gcd " select #gcd { (any) } }
                label { "Kind " select #kind { (any) } }
                label { "Status " select #verified {
                    (any)
                    option value="true" { "verified" }
                    option value="false" { "found, not verified" }
                } }
            }
            noscript { (placeholder(html! {
                "This table needs JavaScript. " code { "sylver export" } " lists its verified rows."
            })) }
            .scroll.whole { table {
                thead { tr {
                    @for title in ["Position", "gcd", "Kind", "Proved by", "Status"] { th { (title) } }
                } }
                tbody #rows {}
            } }
            .pager {
                p #count .note role="status" {}
                button #previous type="button" { "Previous" }
                label.note {
                    "Page " input #page type="number" min="1" value="1"; " of " span #pages { "1" }
                }
                button #next type="button" { "Next" }
            }
            script #data type="application/json" { (PreEscaped(data)) }
            script { (PreEscaped(include_str!("table.js"))) }
        }
    }
}

/// The rule's name in docs/mathematics.md.
fn rule_name(step: Step) -> &'static str {
    match step {
        Step::Prime => "Prime",
        Step::Pairing => "Pairing",
        Step::Short => "Short",
        Step::Periodic => "Periodicity",
        Step::Cell | Step::Journal | Step::Move(_) | Step::Symmetric | Step::Cases => "–",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::claim::Claim;
    use crate::store::Store;

    #[test]
    fn a_hundred_thousand_positions_are_listed_once_each_in_little_space() {
        let store = Store::open_scratch(None, None).unwrap();
        let paired = (2..100_001).rev().map(|k| (vec![8, 12, 8 * k + 2, 8 * k + 6], Step::Pairing));
        let others = [
            (vec![4, 6], Step::Pairing),
            (vec![4, 6], Step::Short),
            (vec![2, 3], Step::Journal),
            (vec![4], Step::Move(6)),
        ];
        for (position, step) in paired.chain(others) {
            store.add_claim(Claim { position, step }, None, Default::default()).unwrap();
        }
        let table = Table::of(&store.catalogue());
        assert_eq!(table.rows.len(), 100_000);
        assert_eq!(table.rows[..2], [vec![0, 4, 6], vec![1, 8, 12, 18, 22]]);
        assert!(table.html().into_string().len() < 3 << 20);
    }
}
