//! `sylver.Position`.

use crate::calls::exception;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple, PyType};

/// The numbers that can no longer be named, known by their minimal generators.
///
/// `Position(16, 26)`, `Position([16, 26])` and `Position("{16,26}")` are the same. Integers of any
/// kind will do, such as Sage's and NumPy's. Bad input raises `ValueError`.
#[pyclass(module = "sylver", frozen, eq, ord, hash)]
#[derive(PartialEq, Eq, PartialOrd, Hash)]
pub struct Position(pub sylver::Position);

/// Whatever has `__index__`.
fn number(given: &Bound<'_, PyAny>) -> PyResult<u32> {
    given.extract().map_err(|error: PyErr| {
        let is_integer = !error.is_instance_of::<PyTypeError>(given.py());
        let fault = if is_integer { "is out of range" } else { "is not an integer" };
        PyValueError::new_err(format!("{given:?} {fault}; the numbers go from 2 to 2,000,000,000"))
    })
}

/// One more than a position may have, so that an endless iterable is refused too.
const MOST_READ: usize = 1001;

#[pymethods]
impl Position {
    #[new]
    #[pyo3(signature = (*numbers))]
    fn new(numbers: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let only = numbers.get_item(0).ok().filter(|_| numbers.len() == 1);
        let items = match only {
            Some(only) if only.is_instance_of::<Position>() => {
                return Ok(Position(only.cast::<Position>()?.get().0.clone()));
            }
            Some(only) if only.is_instance_of::<PyString>() => {
                return only.extract::<String>()?.parse().map(Position).map_err(exception);
            }
            // Bytes would iterate as their codes.
            Some(only) if !only.is_instance_of::<PyBytes>() => {
                only.try_iter().or(numbers.try_iter())?
            }
            _ => numbers.try_iter()?,
        };
        let numbers: PyResult<Vec<u32>> =
            items.take(MOST_READ).map(|item| number(&item?)).collect();
        sylver::Position::new(&numbers?).map(Position).map_err(exception)
    }

    /// The minimal generators, ascending.
    #[getter]
    fn generators<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.generators())
    }

    /// The greatest common divisor: 1 for a finite position, and 0 at the start of the game.
    #[getter]
    fn gcd(&self) -> u32 {
        self.0.gcd()
    }

    /// The positive numbers that are no sums, ascending. The gcd must be 1.
    #[getter]
    fn gaps(&self) -> PyResult<Vec<u32>> {
        self.0.gaps().map_err(refusal)
    }

    /// The count of the gaps of the position over its gcd.
    #[getter]
    fn genus(&self) -> PyResult<u64> {
        self.0.genus().map_err(refusal)
    }

    /// The largest gap of the position over its gcd, or 0 if that has none.
    #[getter]
    fn frobenius(&self) -> PyResult<u64> {
        self.0.frobenius().map_err(refusal)
    }

    /// The numbers that may be named: the gaps but 1. The gcd must be 1.
    fn moves(&self) -> PyResult<Vec<u32>> {
        self.0.moves().map_err(refusal)
    }

    /// The position after the legal move `n`.
    fn after(&self, n: &Bound<'_, PyAny>) -> PyResult<Self> {
        self.0.after(number(n)?).map(Position).map_err(exception)
    }

    fn __contains__(&self, n: &Bound<'_, PyAny>) -> PyResult<bool> {
        let is_negative = n.extract::<i64>().is_ok_and(|n| n < 0);
        Ok(!is_negative && self.0.contains(number(n)?))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        let numbers = Vec::from_iter(self.0.generators().iter().map(u32::to_string));
        format!("Position({})", numbers.join(", "))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyTuple>)> {
        Ok((py.get_type::<Position>(), self.generators(py)?))
    }
}

/// A position beyond a stated limit is bad input too.
fn refusal(error: sylver::Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}
