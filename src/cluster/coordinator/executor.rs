//! The campaign's queue of tasks, served by a cluster.

use super::blocks::SegmentOrders;
use super::dispatcher::Dispatcher;
use super::finite::FiniteOrders;
use super::terms::Terms;
use crate::campaign::Observer;
use crate::campaign::executor::Executor;
use crate::campaign::executor::queue::TaskQueue;
use crate::campaign::task::{BlockMemory, Capacity, Done, Task};
use crate::cluster::link::Access;
use crate::error::Result;
use crate::stop::Stop;
use crate::store::Store;
use std::sync::Arc;
use std::time::Instant;

pub struct Coordinator {
    dispatcher: Dispatcher,
    queue: TaskQueue,
    segments: SegmentOrders,
    finite: FiniteOrders,
    /// The core-seconds of the workers that were present, up to this moment.
    clock: (f64, Instant),
}

impl Coordinator {
    /// Connects, and sets up the run on the server. Dropping it clears the run away again.
    pub fn start(
        access: &Access,
        terms: Terms,
        store: Arc<Store>,
        observer: Arc<dyn Observer>,
    ) -> Result<Self> {
        let (queue, segments, finite) = Default::default();
        let dispatcher = Dispatcher::open(access, terms, store, observer)?;
        Ok(Coordinator { dispatcher, queue, segments, finite, clock: (0.0, Instant::now()) })
    }

    fn send_orders(&mut self, stop: &Stop) -> Result<()> {
        let Coordinator { dispatcher, queue, segments, finite, .. } = self;
        segments.send(dispatcher, queue)?;
        finite.send(dispatcher, queue, stop)?;
        dispatcher.roster().set_backlog(queue.len(), segments.failing() + finite.failing());
        Ok(())
    }
}

impl Executor for Coordinator {
    fn capacity(&mut self) -> Capacity {
        let (crew, is_settled) = (self.dispatcher.crew(), self.dispatcher.roster().is_settled());
        let cores = crew.iter().map(|slot| slot.threads).sum::<usize>().max(1);
        self.clock =
            (self.clock.0 + self.clock.1.elapsed().as_secs_f64() * cores as f64, Instant::now());
        // Until it is known who the workers are, no block is too large.
        let memory = crew.iter().map(|slot| slot.memory).max_by_key(|memory| memory.pool);
        Capacity {
            cores,
            core_seconds: self.clock.0,
            is_idle: self.queue.is_idle(),
            takes_segments: self.queue.takes_segments(cores, self.segments.unsent()),
            takes_searches: self.queue.takes_searches(crew.len().max(1)),
            memory: memory
                .filter(|_| is_settled)
                .unwrap_or(BlockMemory { pool: u64::MAX, budget: u64::MAX }),
        }
    }

    fn submit(&mut self, task: Task) {
        self.queue.push(task);
    }

    /// It returns after each report. The marks that follow from one are then in the store before the
    /// next is judged by them.
    fn results(&mut self, stop: &Stop) -> Result<Vec<Done>> {
        self.send_orders(stop)?;
        if !self.queue.has_results()
            && !self.queue.is_idle()
            && let Some(finished) = self.dispatcher.next(stop)?
        {
            let Coordinator { dispatcher, queue, segments, finite, .. } = self;
            match segments.has_sent(finished.number) {
                true => segments.take_in(finished, dispatcher, queue, stop)?,
                false => finite.take_in(finished, dispatcher, queue, stop)?,
            }
        }
        Ok(self.queue.take_results())
    }

    /// No order is out afterwards, so a late report finds nothing to act on.
    fn cancel(&mut self) -> Vec<Done> {
        self.dispatcher.withdraw_orders();
        (self.segments, self.finite) = Default::default();
        self.queue.clear()
    }

    fn forget(&mut self) {
        self.dispatcher.begin_epoch();
    }
}
