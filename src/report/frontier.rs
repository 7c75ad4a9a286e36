//! The open goals, each with its likeliest way to an answer and the whole cost of that, or its hinges.

use super::placeholder;
use crate::campaign::knowledge::Knowledge;
use crate::campaign::knowledge::prospects::what_is_established;
use crate::campaign::status::{Hinge, Outlook, ReplyState, Status};
use crate::position::Position;
use crate::stop::Stop;
use crate::units::show_seconds;
use maud::{Markup, html};
use std::time::Duration;

/// A full bar: about eleven days. The scale is logarithmic, from one second.
const FULL_BAR_SECONDS: f64 = 1e6;

/// The time allowed for looking up what is established of the goals. The least goals are looked up first.
const LOOKING_TIME: Duration = Duration::from_secs(3);

pub struct ReportedGoal {
    position: Position,
    outlook: Outlook,
    /// Sentences on what is established of the goal's moves or its hinges.
    established: Vec<String>,
}

pub fn goals(status: &Status, knowledge: &Knowledge) -> Vec<ReportedGoal> {
    let replies = status.openings.iter().flat_map(|opening| {
        let open = opening.replies.iter().filter(|reply| reply.status == ReplyState::Open);
        open.map(|reply| (vec![opening.opening, reply.reply], &reply.outlook))
    });
    let given = status.positions.iter().filter(|given| given.finding.outcome.is_none());
    let goals = replies.chain(given.map(|given| (given.position.clone(), &given.outlook)));
    let mut goals =
        Vec::from_iter(goals.map(|(numbers, outlook)| (Position::generated_by(numbers), outlook)));
    // {16,54} is a reply to both 16 and 54.
    let mut seen = rustc_hash::FxHashSet::default();
    goals.retain(|(goal, _)| seen.insert(goal.clone()));
    let stop = Stop::default().within(Some(LOOKING_TIME));
    let goal = |(position, outlook): (Position, &Outlook)| {
        let mut established = what_is_established(knowledge, &position, &stop);
        established.extend(outlook.conditional.iter().map(|it| format!("it is {}", it.describe())));
        established.extend(outlook.hinges.iter().map(Hinge::describe));
        ReportedGoal { position, outlook: outlook.clone(), established }
    };
    goals.into_iter().map(goal).collect()
}

pub fn html(goals: &[ReportedGoal]) -> Markup {
    if goals.is_empty() {
        return placeholder("No reply is open.");
    }
    html! {
        .scroll tabindex="0" {
            table {
                thead { tr {
                    th { "Positions (" (goals.len()) ")" }
                    th { "Most promising attempt" }
                    @for title in ["Spent", "Chance", "Cost"] { th.number { (title) } }
                } }
                tbody { @for goal in goals { (row(goal)) } }
            }
        }
    }
}

fn row(ReportedGoal { position: goal, outlook, established }: &ReportedGoal) -> Markup {
    let spent = outlook.core_seconds.map_or("–".into(), show_seconds);
    let chance = outlook.next_task_chance.map_or("–".into(), |chance| match 100.0 * chance {
        ..1.0 => "under 1%".into(),
        percent => format!("{percent:.0}%"),
    });
    let cost = outlook.next_task_core_seconds.map_or(html! { "–" }, |seconds| {
        let percent = (100.0 * seconds.max(1.0).log(FULL_BAR_SECONDS)).clamp(3.0, 100.0);
        html! { (show_seconds(seconds)) span.bar { i style=(format!("width:{percent:.0}%")) {} } }
    });
    html! {
        tr {
            td.position { (goal) }
            td {
                (outlook.next_task.as_deref().unwrap_or("not taken up yet"))
                @for words in established { p.note { (words) } }
            }
            td.number data-label="spent" { (spent) }
            td.number data-label="chance" { (chance) }
            td.number data-label="cost" { (cost) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::position;

    #[test]
    fn a_row_has_the_way_as_text_with_its_chance_and_cost() {
        let outlook = Outlook {
            next_task: Some("<b> & co".into()),
            next_task_core_seconds: Some(1000.0),
            next_task_chance: Some(0.25),
            ..Outlook::default()
        };
        let row = row(&ReportedGoal {
            position: position(&[16, 40]),
            outlook,
            established: vec!["up to 61".into()],
        })
        .into_string();
        for part in ["{16,40}", "&lt;b&gt; &amp; co", "up to 61", "25%", "17 min", "width:50%"] {
            assert!(row.contains(part), "{row}");
        }
    }
}
