//! Limits the bulk on its way over one connection to what that carried in the last moment. So a
//! slow link holds little, and a lease's renewal is never long in line behind it.

use super::protocol::CHUNK_BYTES;
use parking_lot::Mutex;
use std::time::Instant;
use tokio::sync::Notify;

/// The moment, and so about the longest that anything waits in line.
const SECONDS: f64 = 0.3;

/// Far below what makes the server drop a client as too slow.
const MOST_BYTES: f64 = 4e6;

#[derive(Default)]
pub struct Window {
    /// Transfers are admitted in the order in which they come.
    line: tokio::sync::Mutex<()>,
    flow: Mutex<Flow>,
    has_room: Notify,
}

#[derive(Default)]
struct Flow {
    in_flight: usize,
    /// The bytes carried, fading with time, and when that was worked out.
    carried: Option<(f64, Instant)>,
}

impl Flow {
    fn carried(&self) -> f64 {
        self.carried
            .map_or(0.0, |(bytes, at)| bytes * (-at.elapsed().as_secs_f64() / SECONDS).exp())
    }
}

/// It holds its room until it is dropped.
pub struct Transfer<'a> {
    window: &'a Window,
    bytes: usize,
}

impl Window {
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
        flow.carried = Some((flow.carried() + carried as f64, Instant::now()));
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        self.window.flow.lock().in_flight -= self.bytes;
        self.window.has_room.notify_one();
    }
}
