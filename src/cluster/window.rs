//! Limits the bulk in flight on one connection to about what the connection carried in the last moment. A
//! slow link thus has a short queue, and a lease's renewal never waits long behind it.

use super::protocol::CHUNK_BYTES;
use parking_lot::Mutex;
use std::time::Instant;
use tokio::sync::Notify;

/// How long carried bytes take to fade from the count, and so about the longest that anything waits in line.
const DECAY_SECONDS: f64 = 0.3;

/// The most bytes in flight. It is far below what makes the server drop a client as too slow.
const MOST_BYTES: f64 = 4e6;

#[derive(Default)]
pub struct TransferWindow {
    /// Transfers are admitted in the order in which they come.
    line: tokio::sync::Mutex<()>,
    flow: Mutex<Flow>,
    has_room: Notify,
}

#[derive(Default)]
struct Flow {
    in_flight: usize,
    /// What the connection has carried lately, or `None` before the first transfer has finished.
    carried: Option<Carried>,
}

/// A count of the bytes carried, as it stood at one moment. It decays exponentially from then on.
#[derive(Clone, Copy)]
struct Carried {
    bytes: f64,
    at: Instant,
}

impl Flow {
    fn carried(&self) -> f64 {
        self.carried.map_or(0.0, |Carried { bytes, at }| {
            bytes * (-at.elapsed().as_secs_f64() / DECAY_SECONDS).exp()
        })
    }
}

/// A transfer that the window has admitted. Its bytes count as in flight until it is dropped.
pub struct Transfer<'a> {
    window: &'a TransferWindow,
    bytes: usize,
}

impl TransferWindow {
    pub async fn admit(&self, bytes: usize) -> Transfer<'_> {
        let _turn = self.line.lock().await;
        let is_admitted = || {
            let mut flow = self.flow.lock();
            let room = flow.carried().clamp(1.5 * CHUNK_BYTES as f64, MOST_BYTES) as usize;
            let fits = flow.in_flight == 0 || flow.in_flight + bytes <= room;
            flow.in_flight += if fits { bytes } else { 0 };
            fits
        };
        while !is_admitted() {
            self.has_room.notified().await;
        }
        Transfer { window: self, bytes }
    }

    pub fn is_busy(&self) -> bool {
        self.flow.lock().in_flight > 0
    }
}

impl Transfer<'_> {
    pub fn finish(self, carried: usize) {
        let mut flow = self.window.flow.lock();
        flow.carried = Some(Carried { bytes: flow.carried() + carried as f64, at: Instant::now() });
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        self.window.flow.lock().in_flight -= self.bytes;
        self.window.has_room.notify_one();
    }
}
