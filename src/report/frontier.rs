//! The open goals, each with its likeliest way to an answer and the whole cost of that, or its hinges.

use super::{escape, placeholder};
use crate::campaign::status::{Outlook, ReplyState, Status};
use crate::position::Position;
use crate::units::show_seconds;

/// A full bar: about eleven days. The scale is logarithmic, from one second.
const FULL_BAR_SECONDS: f64 = 1e6;

pub fn html(status: &Status) -> String {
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
    if goals.is_empty() {
        return placeholder("No goal is open.");
    }
    let rows: String = goals.iter().map(|(goal, outlook)| row(goal, outlook)).collect();
    let count = goals.len();
    format!(
        "<div class=\"scroll\" tabindex=\"0\"><table><thead><tr><th>Goals ({count})<th>Likeliest way\
         <th class=\"number\">Spent<th class=\"number\">Chance<th class=\"number\">Cost</thead>\n{rows}</table></div>"
    )
}

fn row(goal: &Position, outlook: &Outlook) -> String {
    let way = escape(outlook.next_task.as_deref().unwrap_or("not taken up yet"));
    let spent = outlook.core_seconds.map_or("–".into(), show_seconds);
    let chance = outlook.next_task_chance.map_or("–".into(), |chance| match 100.0 * chance {
        ..1.0 => "under 1%".into(),
        percent => format!("{percent:.0}%"),
    });
    let cost = outlook.next_task_core_seconds.map_or("–".into(), |seconds| {
        let percent = (100.0 * seconds.max(1.0).log(FULL_BAR_SECONDS)).clamp(3.0, 100.0);
        let bar = format!("<span class=\"bar\"><i style=\"width:{percent:.0}%\"></i></span>");
        show_seconds(seconds) + &bar
    });
    format!(
        "<tr><td class=\"position\">{goal}<td>{way}<td class=\"number\">{spent}\
         <td class=\"number\">{chance}<td class=\"number\">{cost}\n"
    )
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
        let row = row(&position(&[16, 40]), &outlook);
        for part in ["{16,40}", "&lt;b&gt; &amp; co", "25%", "17 min", "width:50%"] {
            assert!(row.contains(part), "{row}");
        }
    }
}
