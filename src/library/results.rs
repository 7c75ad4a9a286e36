//! What a solver tells, beside its answers.

use super::messages::reword;
use crate::campaign::Observer;
use crate::campaign::knowledge::conditional::Conditional;
use crate::position::Outcome;
use crate::questions::{analyse, wording};
use parking_lot::Mutex;
use serde::Serialize;
use std::fmt;

/// Why a position is P or N, or what is known of it. It prints as `sylver explain` does, and serialises
/// as `sylver explain --json`.
///
/// ```
/// let options = sylver::Options::default();
/// let explanation = sylver::Solver::new(&options)?.explain(&"4,5".parse()?, 1, &options)?;
/// assert_eq!(explanation.outcome(), Some(sylver::Outcome::N));
/// assert!(explanation.to_string().contains("11 wins"));
/// assert_eq!(serde_json::json!(explanation)["moves"][4]["move"], 11);
/// # Ok::<(), sylver::Error>(())
/// ```
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Explanation(pub(super) analyse::Explanation);

impl Explanation {
    /// The position's outcome, or `None` if it is unknown. See [`Explanation`] for an example.
    pub fn outcome(&self) -> Option<Outcome> {
        self.0.line.finding.outcome
    }

    /// What an unknown position is on some assumptions. See [`Conditional`] for an example.
    pub fn conditional(&self) -> Option<&Conditional> {
        self.0.conditional.as_ref()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&wording::text(&self.0).join("\n"))
    }
}

/// What [`Solver::watch`](crate::Solver::watch) hears.
///
/// ```
/// let json = serde_json::to_string(&sylver::Event::Shapes(50)).unwrap();
/// assert_eq!(json, r#"{"kind":"shapes","value":50}"#);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "value", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// Something that the user should know, such as damage to the store.
    Warning(String),
    /// What is being worked on, or what has been found.
    Note(String),
    /// So many more shapes of the tablebase have been built or checked.
    Shapes(u64),
    /// So many more finite P-positions have been found.
    FinitePositions(u64),
}

type Watcher = Box<dyn FnMut(Event) + Send>;

/// Passes a campaign's news on to the watcher, as events. Warnings are kept until there is a watcher.
#[derive(Default)]
pub struct Relay(Mutex<Audience>);

#[derive(Default)]
struct Audience {
    watcher: Option<Watcher>,
    /// The warnings that came before there was a watcher.
    waiting: Vec<Event>,
}

impl Relay {
    pub fn watch(&self, mut watcher: Watcher) {
        let mut audience = self.0.lock();
        audience.waiting.drain(..).for_each(&mut watcher);
        audience.watcher = Some(watcher);
    }

    fn tell(&self, event: Event) {
        let Audience { watcher, waiting } = &mut *self.0.lock();
        match watcher {
            Some(watcher) => watcher(event),
            None => waiting.extend(matches!(event, Event::Warning(_)).then_some(event)),
        }
    }
}

impl Observer for Relay {
    fn warn(&self, message: &str) {
        self.tell(Event::Warning(reword(message)));
    }

    fn announce(&self, message: &str) {
        self.tell(Event::Note(reword(message)));
    }

    fn begin(&self, activity: &str, _: Option<u64>) {
        self.announce(activity);
    }

    fn advance(&self, shapes: u64) {
        self.tell(Event::Shapes(shapes));
    }

    fn found_finite(&self, members: u64) {
        self.tell(Event::FinitePositions(members));
    }
}
