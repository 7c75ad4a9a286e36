//! The executor that needs no server: the engines and the checker, on this process's threads.

use super::engines::Engines;
use super::interface::Executor;
use super::queue::{Backlog, Cores, TaskQueue};
use crate::budget::{self, Budget};
use crate::campaign::task::{BlockMemory, Capacity, Done, Ending, Job, Task};
use crate::error::{Error, Result};
use crate::pool::Pool;
use crate::stop::Stop;
use crate::store::Store;
use parking_lot::{Condvar, Mutex, MutexGuard};
use rayon::ThreadPool;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// The longest wait for a result, after which the campaign looks for a signal.
const TICK: Duration = Duration::from_millis(20);

pub struct Local {
    shared: Arc<SharedByThreads>,
    threads: Vec<JoinHandle<()>>,
    pool: Arc<Pool>,
    start: Instant,
}

struct SharedByThreads {
    store: Arc<Store>,
    budget: Budget,
    state: Mutex<LocalState>,
    has_work: Condvar,
    has_results: Condvar,
    /// While this flag is set, running tasks stop and no new one starts.
    is_cancelling: Arc<AtomicBool>,
    /// Thread pools for the jobs that take several threads, keyed by their number of threads. Each is made
    /// when it is first needed.
    pools: Mutex<FxHashMap<usize, Arc<ThreadPool>>>,
}

struct LocalState {
    queue: TaskQueue,
    cores: Cores,
    engines: Arc<Engines>,
    error: Option<Error>,
    is_closing: bool,
}

impl Local {
    pub fn new(store: Arc<Store>, budget: Budget) -> Result<Self> {
        let pool = budget.memory_pool(0);
        let state = LocalState {
            queue: TaskQueue::default(),
            cores: Cores::new(budget.threads),
            engines: Arc::new(Engines::new(&pool)),
            error: None,
            is_closing: false,
        };
        let (has_work, has_results, is_cancelling, pools) = Default::default();
        let state = Mutex::new(state);
        let shared = Arc::new(SharedByThreads {
            store,
            budget,
            state,
            has_work,
            has_results,
            is_cancelling,
            pools,
        });
        let mut local = Local { shared, threads: vec![], pool, start: Instant::now() };
        for _ in 0..budget.threads {
            let shared = local.shared.clone();
            let thread = budget::spawn(move || shared.serve());
            local.threads.push(thread.map_err(|error| budget.thread_failure(&error))?);
        }
        Ok(local)
    }
}

impl SharedByThreads {
    fn serve(&self) {
        let stop = Stop::on_signal(self.is_cancelling.clone());
        let mut state = self.state.lock();
        while !state.is_closing {
            let LocalState { queue, cores, engines, error, .. } = &mut *state;
            let may_start = error.is_none() && !stop.signalled();
            let Some((id, width)) = may_start.then(|| cores.start(queue)).flatten() else {
                self.has_work.wait(&mut state);
                continue;
            };
            // More may be ready. The thread that this wakes passes the word on in turn.
            self.has_work.notify_one();
            let (job, engines, start) =
                (queue.task(id).job.clone(), engines.clone(), Instant::now());
            let ending =
                MutexGuard::unlocked(&mut state, || self.run(&engines, &job, width, &stop));
            let ending = ending.unwrap_or_else(|error| {
                state.error.get_or_insert(error);
                Ending::Cancelled
            });
            state.cores.release(&job, width);
            state.queue.finish(id, ending, start.elapsed().as_secs_f64() * width as f64);
            self.has_results.notify_one();
        }
    }

    fn run(&self, engines: &Engines, job: &Job, width: usize, stop: &Stop) -> Result<Ending> {
        let run = || engines.run(job, &*self.store, stop);
        if let Job::Segment(_) = job {
            return run();
        }
        let known = self.pools.lock().get(&width).cloned();
        let pool = known.map_or_else(
            || Budget { threads: width, ..self.budget }.thread_pool().map(Arc::new),
            Ok,
        )?;
        self.pools.lock().insert(width, pool.clone());
        pool.install(run)
    }
}

impl Executor for Local {
    fn capacity(&mut self) -> Capacity {
        let (state, Budget { threads, memory, .. }) =
            (self.shared.state.lock(), self.shared.budget);
        Capacity {
            cores: threads,
            core_seconds: self.start.elapsed().as_secs_f64() * threads as f64,
            is_idle: state.queue.is_idle() && state.error.is_none(),
            takes_segments: state.queue.takes_segments(threads, Backlog::default()),
            takes_searches: state.queue.takes_searches(1),
            has_finite_tasks: state.queue.has_finite_tasks(),
            memory: BlockMemory { pool: self.pool.size(), budget: memory },
        }
    }

    fn submit(&mut self, task: Task) {
        self.shared.state.lock().queue.push(task);
        self.shared.has_work.notify_one();
    }

    fn results(&mut self, stop: &Stop) -> Result<Vec<Done>> {
        let mut state = self.shared.state.lock();
        if !state.queue.has_results() && !state.queue.is_idle() && state.error.is_none() {
            let patience = stop.time_left().map_or(TICK, |left| left.min(TICK));
            self.shared.has_results.wait_for(&mut state, patience);
        }
        state.error.take().map_or_else(|| Ok(state.queue.take_results()), Err)
    }

    fn cancel(&mut self) -> Vec<Done> {
        self.shared.is_cancelling.store(true, Relaxed);
        let mut state = self.shared.state.lock();
        self.shared.has_results.wait_while(&mut state, |state| state.cores.busy > 0);
        self.shared.is_cancelling.store(false, Relaxed);
        // An error that matters comes up again when its task is tried again.
        state.error = None;
        state.queue.clear()
    }

    fn forget(&mut self) {
        let engines = Engines::new(&self.pool);
        self.shared.state.lock().engines = Arc::new(engines);
    }

    fn forget_journal(&mut self) {
        let engines = self.shared.state.lock().engines.clone();
        engines.forget_journal();
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.shared.is_cancelling.store(true, Relaxed);
        self.shared.state.lock().is_closing = true;
        self.shared.has_work.notify_all();
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}
