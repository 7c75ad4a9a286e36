//! Long calls that leave Python free, and errors as Python's exceptions.

use pyo3::exceptions::{PyException, PyMemoryError, PyOSError, PyTimeoutError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;
use sylver::Cancel;

/// How often Python gets to handle a signal.
const TICK: Duration = Duration::from_millis(50);
const STACK_BYTES: usize = 16 << 20;

pyo3::create_exception!(
    sylver,
    Error,
    PyException,
    "A limit or a fault kept the work from being done."
);
pyo3::create_exception!(
    sylver,
    VerificationError,
    Error,
    "A proof or a store is false or damaged."
);

pub fn exception(error: sylver::Error) -> PyErr {
    let text = error.to_string();
    match error {
        sylver::Error::Input(_) => PyValueError::new_err(text),
        sylver::Error::Io { path, source } => match source.raw_os_error() {
            Some(code) => {
                PyOSError::new_err((code, source.kind().to_string(), path.into_os_string()))
            }
            None => PyOSError::new_err(text),
        },
        sylver::Error::Rejected(_)
        | sylver::Error::Inconsistent(_)
        | sylver::Error::Damaged { .. } => VerificationError::new_err(text),
        sylver::Error::Stopped => PyTimeoutError::new_err(text),
        _ => Error::new_err(text),
    }
}

/// The thread that does the work of calls, while their own looks out for Ctrl-C. To start one for each
/// call would take as long as a small question does.
pub struct Runner(ThreadPool);

impl Runner {
    pub fn new() -> PyResult<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).build();
        pool.map(Runner)
            .map_err(|error| PyMemoryError::new_err(format!("cannot start a thread: {error}")))
    }

    /// Runs `work` without the GIL. Meanwhile this thread handles signals and calls `attend`. If either
    /// raises, the work is cancelled, and the exception comes once it has stopped.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        cancel: &Cancel,
        attend: impl Fn(Python<'_>) -> PyResult<()> + Sync,
        work: impl FnOnce() -> sylver::Result<T> + Send,
    ) -> PyResult<T> {
        let look = || Python::attach(|py| py.check_signals().and_then(|()| attend(py)));
        py.detach(|| {
            self.0.in_place_scope(|scope| {
                let (sender, ended) = channel();
                scope.spawn(move |_| _ = sender.send(work()));
                loop {
                    let result = ended.recv_timeout(TICK);
                    look().inspect_err(|_| cancel.cancel())?;
                    match result {
                        Err(RecvTimeoutError::Timeout) => {}
                        Err(RecvTimeoutError::Disconnected) => {
                            return Err(Error::new_err("an internal error"));
                        }
                        Ok(result) => return result.map_err(exception),
                    }
                }
            })
        })
    }
}
