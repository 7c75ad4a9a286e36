//! The solver's calls. `sylver.Solver` wraps them.

use crate::calls::{Error, Runner, exception};
use crate::position::Position;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::json;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::Duration;
use sylver::{Cancel, Event, Filter, Options};

const WAIT_FOR_TURN: Duration = Duration::from_millis(2);

/// `sylver._solver.Limits`.
#[derive(FromPyObject)]
pub struct Limits {
    time: Option<f64>,
    threads: Option<usize>,
    memory: Option<u64>,
    max_answer: Option<u32>,
}

impl Limits {
    fn options(&self) -> Options {
        let mut options = Options::default();
        options.time = self.time.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        (options.threads, options.memory) = (self.threads, self.memory);
        options.max_answer = self.max_answer;
        options
    }
}

/// `None` once it is closed.
type Open = Option<(sylver::Solver, Runner)>;

#[pyclass(module = "sylver._native", frozen)]
pub struct Solver {
    /// The call whose turn it is holds the lock.
    solver: Mutex<Open>,
    /// That of the latest call.
    cancel: Mutex<Cancel>,
    /// A forked process has a copy of the solver, but none of its threads.
    process: u32,
    events: Arc<Mutex<Vec<Event>>>,
    watcher: Py<PyAny>,
    #[pyo3(get)]
    keeps_work: bool,
}

impl Solver {
    fn call<T: Send>(
        &self,
        py: Python<'_>,
        options: &Options,
        work: impl FnOnce(&mut sylver::Solver) -> sylver::Result<T> + Send,
    ) -> PyResult<T> {
        let mut turn = self.take_turn(py, || ())?;
        let (solver, runner) =
            turn.as_mut().ok_or_else(|| PyValueError::new_err("the solver is closed"))?;
        let _ = self.cancel.lock().map(|mut cancel| *cancel = options.cancel.clone());
        let result = runner.run(py, &options.cancel, |py| self.pass_on_events(py), || work(solver));
        // The last progress of a call that was cut short must not be told during the next.
        let _ =
            self.events.lock().map(|mut left| left.retain(|it| matches!(it, Event::Warning(_))));
        result
    }

    /// Waits without the GIL, and heeds Ctrl-C.
    fn take_turn(&self, py: Python<'_>, meanwhile: impl Fn()) -> PyResult<MutexGuard<'_, Open>> {
        if self.process != std::process::id() {
            return Err(PyValueError::new_err(
                "the solver belongs to the process that made it; make a new one after a fork",
            ));
        }
        loop {
            match self.solver.try_lock() {
                Ok(turn) => return Ok(turn),
                Err(TryLockError::WouldBlock) => meanwhile(),
                Err(TryLockError::Poisoned(_)) => return Err(Error::new_err("an internal error")),
            }
            py.detach(|| std::thread::sleep(WAIT_FOR_TURN));
            py.check_signals()?;
        }
    }

    fn pass_on_events(&self, py: Python<'_>) -> PyResult<()> {
        let events =
            self.events.lock().map(|mut events| std::mem::take(&mut *events)).unwrap_or_default();
        if !events.is_empty() {
            self.watcher.call1(py, (json!(events).to_string(),))?;
        }
        Ok(())
    }
}

impl Drop for Solver {
    /// In a forked process it would wait for threads that are not there, and write to the store.
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(std::mem::take(&mut self.solver));
        }
    }
}

#[pymethods]
impl Solver {
    #[new]
    fn new(
        py: Python<'_>,
        store: Option<PathBuf>,
        read_only: bool,
        limits: Limits,
        watcher: Py<PyAny>,
    ) -> PyResult<Self> {
        let options = limits.options();
        let open = || match store {
            None => sylver::Solver::new(&options),
            Some(store) if read_only => sylver::Solver::read(store, &options),
            Some(store) => sylver::Solver::open(store, &options),
        };
        let (mut solver, events) =
            (py.detach(open).map_err(exception)?, Arc::new(Mutex::new(vec![])));
        let heard = events.clone();
        solver.watch(move |event| _ = heard.lock().map(|mut events| events.push(event)));
        let solver = Solver {
            keeps_work: solver.keeps_work(),
            solver: Some((solver, Runner::new()?)).into(),
            cancel: Mutex::default(),
            process: std::process::id(),
            events,
            watcher,
        };
        solver.pass_on_events(py).map(|()| solver)
    }

    fn solve(
        &self,
        py: Python<'_>,
        position: &Position,
        all_moves: bool,
        verify: bool,
        limits: Limits,
    ) -> PyResult<String> {
        let mut options = limits.options();
        (options.all_moves, options.verify) = (all_moves, verify);
        Ok(json!(self.call(py, &options, |solver| solver.solve(&position.0, &options))?)
            .to_string())
    }

    fn known(&self, py: Python<'_>, position: &Position) -> PyResult<String> {
        Ok(json!(self.call(py, &Options::default(), |solver| solver.known(&position.0))?)
            .to_string())
    }

    /// As JSON, and as text.
    fn explain(
        &self,
        py: Python<'_>,
        position: &Position,
        depth: u32,
        verify: bool,
        limits: Limits,
    ) -> PyResult<(String, String)> {
        let mut options = limits.options();
        options.verify = verify;
        let explained =
            self.call(py, &options, |solver| solver.explain(&position.0, depth, &options))?;
        Ok((json!(explained).to_string(), explained.to_string()))
    }

    fn p_positions(
        &self,
        py: Python<'_>,
        within: &Position,
        gcd: Option<u32>,
        max_genus: Option<u32>,
    ) -> PyResult<Vec<Position>> {
        let (mut filter, options) = (Filter::default(), Options::default());
        (filter.within, filter.gcd, filter.max_genus) = (within.0.clone(), gcd, max_genus);
        let listed = self.call(py, &options, |solver| solver.p_positions(&filter, &options))?;
        Ok(listed.into_iter().map(Position).collect())
    }

    fn prove(
        &self,
        py: Python<'_>,
        positions: Vec<Py<Position>>,
        file: PathBuf,
        conditional: bool,
        limits: Limits,
    ) -> PyResult<String> {
        let (positions, mut options) =
            (Vec::from_iter(positions.iter().map(|it| it.get().0.clone())), limits.options());
        options.conditional = conditional;
        Ok(json!(self.call(py, &options, |solver| solver.prove(&positions, file, &options))?)
            .to_string())
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let stop_the_call = || _ = self.cancel.lock().map(|cancel| cancel.cancel());
        if let Some((solver, _)) = self.take_turn(py, stop_the_call)?.take() {
            py.detach(|| solver.close()).map_err(exception)?;
        }
        self.pass_on_events(py)
    }
}

#[pyfunction]
pub fn verify(py: Python<'_>, file: PathBuf, limits: Limits) -> PyResult<String> {
    let options = limits.options();
    let proved =
        Runner::new()?.run(py, &options.cancel, |_| Ok(()), || sylver::verify(file, &options))?;
    Ok(json!(proved).to_string())
}
