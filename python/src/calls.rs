//! Long calls that leave Python free, and errors as Python's exceptions.

use pyo3::exceptions::{PyException, PyMemoryError, PyOSError, PyTimeoutError, PyValueError};
use pyo3::prelude::*;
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
        sylver::Error::Rejected(_) | sylver::Error::Damaged { .. } => {
            VerificationError::new_err(text)
        }
        sylver::Error::Stopped => PyTimeoutError::new_err(text),
        _ => Error::new_err(text),
    }
}

/// Runs `work` on a thread of its own, without the GIL. Meanwhile this thread handles signals and calls
/// `attend`. If either raises, the work is cancelled, and the exception comes once it has stopped.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    cancel: &Cancel,
    attend: impl Fn(Python<'_>) -> PyResult<()> + Sync,
    work: impl FnOnce() -> sylver::Result<T> + Send,
) -> PyResult<T> {
    let look = || Python::attach(|py| py.check_signals().and_then(|()| attend(py)));
    py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, ended) = channel();
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let thread = thread.spawn_scoped(scope, move || _ = sender.send(work()));
            thread.map_err(|error| {
                PyMemoryError::new_err(format!("cannot start a thread: {error}"))
            })?;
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
