//! The native part of the Python package. Results cross as JSON, and `sylver/_results.py` gives them
//! their types.

mod calls;
mod position;
mod solver;

use pyo3::prelude::*;

/// The command's allocator, for the reasons that its `main.rs` gives.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::calls::{Error, VerificationError};
    #[pymodule_export]
    use crate::position::Position;
    #[pymodule_export]
    use crate::solver::{Solver, verify};
    use pyo3::prelude::*;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 25);
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }

    #[pyfunction]
    fn run_command_line(py: Python<'_>, words: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| sylver::run_command_line_with(words))
    }
}
