//! Tables with tabs or commas between their cells.

use std::io::{Error, Result, Write};

pub struct Delimited<W: Write>(csv::Writer<W>);

impl<W: Write> Delimited<W> {
    pub fn new(delimiter: u8, output: W) -> Self {
        Delimited(
            csv::WriterBuilder::new()
                .delimiter(delimiter)
                .buffer_capacity(1 << 16)
                .from_writer(output),
        )
    }

    /// Writes one row. An I/O error keeps its kind, since a closed pipe and a full disk have exit codes of
    /// their own.
    pub fn write(&mut self, cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<()> {
        self.0.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => Error::other(format!("{other:?}")),
        })
    }

    pub fn flush(&mut self) -> Result<()> {
        self.0.flush()
    }
}
