//! The conjecture, where each opening stands, and the assumptions that the conditional results rest on.

use super::placeholder;
use super::wedge::Wedge;
use crate::campaign::knowledge::bounds::Bound;
use crate::campaign::status::{Finding, OpeningStatus, Status};
use crate::engines::SegmentId;
use crate::error::Result;
use crate::position::{Outcome, Position, theorems};
use crate::store::Store;
use crate::units::{show_joined, show_list, show_winners};
use maud::{Markup, html};

/// So many assumptions are shown unfolded, and so many at all have a picture.
const UNFOLDED_ASSUMPTIONS: usize = 4;
pub const MOST_PICTURES: usize = 24;

pub fn html(status: &Status) -> Markup {
    let is_of_conjecture =
        |it: &&OpeningStatus| theorems::prime_factors(it.opening).iter().all(|&prime| prime <= 3);
    let openings = Vec::from_iter(status.openings.iter().filter(is_of_conjecture));
    let proved = openings.iter().filter(|it| it.finding.outcome.is_some()).map(|it| {
        let Finding { outcome, winning_moves, one_of, verified } = &it.finding;
        let star = if *verified { "" } else { " (found, not verified)" };
        match outcome {
            Some(Outcome::P) => format!("{} wins, against the conjecture{star}", it.opening),
            _ => format!(
                "{}{}{star}",
                it.opening,
                show_winners(&winning_moves[..winning_moves.len().min(1)], one_of)
                    .replace(" by ", " to ")
            ),
        }
    });
    let conditional = openings.iter().filter_map(|it| Some((it.opening, it.conditional.as_ref()?)));
    let open =
        openings.iter().filter(|it| it.finding.outcome.is_none() && it.conditional.is_none());
    let (proved, conditional, open) = (
        Vec::from_iter(proved),
        Vec::from_iter(conditional),
        Vec::from_iter(open.map(|it| it.opening)),
    );
    html! {
        p.statement {
            "Every opening 2" sup { "a" } "·3" sup { "b" } " loses: whoever names such a number first can be beaten."
        }
        dl.standing {
            dt { span.badge.verified { "proved" } }
            dd.text { @if proved.is_empty() { "None in this store." } @else { "These lose, each to a reply: " (show_list(proved)) "." } }
            dt { span.badge.conditional { "conditional" } }
            dd.text {
                @if conditional.is_empty() { "None." }
                @for (opening, result) in conditional {
                    p { b { "The opening " (opening) } " is " (result.describe()) "." }
                }
            }
            dt { span.badge.open { "open" } }
            dd.text {
                @if open.is_empty() { "Every opening that is not listed above." }
                @else { (show_list(open)) ", and every other opening that is not listed above." }
            }
        }
    }
}

pub struct AssumptionCard {
    position: Position,
    bound: Option<Bound>,
    /// The openings and positions whose results depend on it.
    dependents: Vec<Position>,
    wedge: Option<Wedge>,
}

/// The assumptions of all conditional results, with those of the openings first, and what depends on each.
pub fn assumptions(status: &Status) -> Vec<(Position, Vec<Position>)> {
    let mut assumptions: Vec<(Position, Vec<Position>)> = vec![];
    for (position, result) in status.conditional_results() {
        for assumed in result.assumes.iter().map(|it| &it.position) {
            let known = assumptions.iter().position(|(it, _)| it == assumed);
            assumptions.extend(known.is_none().then(|| (assumed.clone(), vec![])));
            let place = known.unwrap_or(assumptions.len() - 1);
            assumptions[place].1.push(position.clone());
        }
    }
    assumptions
}

pub fn cards(status: &Status, store: &Store) -> Result<Vec<AssumptionCard>> {
    let card = |(place, (position, dependents)): (usize, (Position, _))| {
        let bound = Bound::of(&store.catalogue(), &position);
        let first = SegmentId::first_of(&position).filter(|_| place < MOST_PICTURES);
        let wedge =
            first.zip(bound).map(|(first, bound)| Wedge::of(store, &first, bound.no_winner_up_to));
        Ok(AssumptionCard { position, bound, dependents, wedge: wedge.transpose()? })
    };
    assumptions(status).into_iter().enumerate().map(card).collect()
}

pub fn html_of_assumptions(cards: &[AssumptionCard]) -> Markup {
    const MOST_NAMED: usize = 6;
    if cards.is_empty() {
        return placeholder("No result rests on an assumption.");
    }
    let card = |AssumptionCard { position, bound, dependents, wedge }: &AssumptionCard| {
        let more = (dependents.len() > MOST_NAMED)
            .then(|| format!("{} more", dependents.len() - MOST_NAMED));
        let named =
            Vec::from_iter(dependents.iter().take(MOST_NAMED).map(Position::to_string).chain(more));
        html! {
            figure {
                h3 { (position) }
                figcaption {
                    @if let Some(bound) = bound { "So far, " (bound.describe(3)) ". " }
                    "Assumed for " (show_joined(&named, "and")) "."
                }
                @if let Some(wedge) = wedge { (wedge.html()) }
            }
        }
    };
    let (first, later) = cards.split_at(cards.len().min(UNFOLDED_ASSUMPTIONS));
    html! {
        .wedges { @for it in first { (card(it)) } }
        @if !later.is_empty() {
            details { summary { (later.len()) " more" } .wedges { @for it in later { (card(it)) } } }
        }
        p.note {
            "Each picture has the finite P-positions that can follow, by their least number x that 3 does not "
            "divide. They lie in the " span.key-band { "blue band" } ", further from the middle the later the "
            "other class modulo 3 begins. A " span.key-pure { "dot" } " is the farthest of them in which x is the "
            "only generator of its class, and x can win only if its dot is on an edge. One that seems "
            "to touch an edge falls short of it by less than the picture can show. Beyond 1,000 the "
            "picture is a sample, and a grey stretch is no longer in the store."
        }
    }
}
