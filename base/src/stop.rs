//! When long work must give up: at a deadline, or when a signal arrives.

use crate::error::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// A deadline and a shared flag. The default never stops.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    deadline: Option<Instant>,
    signal: Arc<AtomicBool>,
}

impl Stop {
    /// Stops once `signal` is set.
    pub fn on_signal(signal: Arc<AtomicBool>) -> Self {
        Stop { deadline: None, signal }
    }

    /// Stops when `self` does, and after `limit` from now at the latest.
    pub fn within(&self, limit: Option<Duration>) -> Self {
        let own = limit.and_then(|limit| Instant::now().checked_add(limit));
        Stop { deadline: own.into_iter().chain(self.deadline).min(), signal: self.signal.clone() }
    }

    /// Stops on the same signal, and `grace` later than `self`.
    pub fn with_grace(&self, grace: Duration) -> Self {
        Stop {
            deadline: self.deadline.and_then(|deadline| deadline.checked_add(grace)),
            signal: self.signal.clone(),
        }
    }

    pub fn signalled(&self) -> bool {
        self.signal.load(Ordering::Relaxed)
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Whether the signal has arrived or the deadline has passed. This reads the clock, so hot loops should
    /// ask only now and then.
    pub fn is_due(&self) -> bool {
        self.signalled() || self.time_left() == Some(Duration::ZERO)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_due() { Err(Error::Stopped) } else { Ok(()) }
    }
}
