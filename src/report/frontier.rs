//! The open goals, each with its cheapest task and what that should cost.

use super::{escape, placeholder};
use crate::campaign::checkpoint::{Checkpoint, GoalState};
use crate::campaign::status::{ReplyState, Status};
use crate::position::Position;
use crate::units::show_seconds;

/// A full bar: about eleven days. The scale is logarithmic, from one second.
const FULL_BAR_SECONDS: f64 = 1e6;

pub fn html(status: &Status, checkpoint: &Checkpoint) -> String {
    let replies = status.openings.iter().flat_map(|opening| {
        let open = opening.replies.iter().filter(|reply| reply.status == ReplyState::Open);
        open.map(|reply| vec![opening.opening, reply.reply])
    });
    let given = status.positions.iter().filter(|given| given.finding.outcome.is_none());
    let mut goals = Vec::from_iter(
        replies.chain(given.map(|given| given.position.clone())).map(Position::generated_by),
    );
    // {16,18} is a reply to both 16 and 18.
    let mut seen = rustc_hash::FxHashSet::default();
    goals.retain(|goal| seen.insert(goal.clone()));
    if goals.is_empty() {
        return placeholder("No goal is open.");
    }
    let rows: String =
        goals.iter().map(|goal| row(goal, checkpoint.goals.get(&goal.to_string()))).collect();
    let count = goals.len();
    format!(
        "<div class=\"scroll\" tabindex=\"0\"><table><thead><tr><th>Goals ({count})<th>Cheapest task\
         <th class=\"number\">Spent<th class=\"number\">Estimate</thead>\n{rows}</table></div>"
    )
}

fn row(goal: &Position, state: Option<&GoalState>) -> String {
    let task = state.and_then(|state| state.next_task.as_deref());
    let task =
        escape(task.unwrap_or(if state.is_some() { "not chosen yet" } else { "not taken up yet" }));
    let spent = state.map_or("–".into(), |state| show_seconds(state.core_seconds));
    let estimate = state.and_then(|state| state.next_seconds).map_or("–".into(), |seconds| {
        let percent = (100.0 * seconds.max(1.0).log(FULL_BAR_SECONDS)).clamp(3.0, 100.0);
        let bar = format!("<span class=\"bar\"><i style=\"width:{percent:.0}%\"></i></span>");
        show_seconds(seconds) + &bar
    });
    format!(
        "<tr><td class=\"position\">{goal}<td>{task}<td class=\"number\">{spent}\
         <td class=\"number\">{estimate}\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::position;

    #[test]
    fn a_row_has_the_task_as_text_and_its_cost() {
        let state = GoalState {
            next_task: Some("<b> & co".into()),
            next_seconds: Some(1000.0),
            ..GoalState::default()
        };
        let row = row(&position(&[16, 40]), Some(&state));
        for part in ["{16,40}", "&lt;b&gt; &amp; co", "17 min", "width:50%"] {
            assert!(row.contains(part), "{row}");
        }
    }
}
