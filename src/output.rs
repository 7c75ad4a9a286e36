//! Writes every command's output file: in full or not at all, and never into a store.

use crate::error::{AtPath, Error, Result};
use crate::store::layout::Layout;
use atomic_write_file::AtomicWriteFile;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Where `--out` points.
pub enum Destination {
    StandardOutput,
    /// A device or a pipe, which must be written to and not replaced.
    Stream(PathBuf),
    File(PathBuf),
}

impl Destination {
    /// Refuses now, before any work, a path that could not be written later. `store` is the one
    /// that the command uses, which may not have its files yet.
    pub fn of(path: &Path, store: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Destination::StandardOutput);
        }
        if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(Error::Input(format!("{} is a directory, not a file", path.display())));
        }
        if path.exists() && !path.is_file() {
            return Ok(Destination::Stream(path.into()));
        }
        let directory =
            path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let in_directory = directory.canonicalize().at(directory)?;
        // A symbolic link keeps pointing to the file.
        let file = path.canonicalize();
        let file = file.unwrap_or_else(|_| in_directory.join(path.file_name().unwrap_or_default()));
        let own = store.canonicalize().ok();
        let layouts = file.ancestors().skip(1).map(|root| Layout { root: root.into() });
        let mut layouts = layouts.filter(|layout| layout.claims_name(&file));
        if let Some(owner) = layouts.find(|l| Some(&l.root) == own.as_ref() || l.has_own_files()) {
            return Err(Error::Input(format!(
                "{} is among the files of the store {}; write somewhere else",
                path.display(),
                owner.root.display()
            )));
        }
        AtomicWriteFile::open(&file).at(path)?;
        Ok(Destination::File(file))
    }

    /// What messages call this destination.
    pub fn name(&self) -> &Path {
        match self {
            Destination::StandardOutput => Path::new("standard output"),
            Destination::Stream(path) | Destination::File(path) => path,
        }
    }

    pub fn is_standard_output(&self) -> bool {
        matches!(self, Destination::StandardOutput)
    }

    /// Runs `write` on the destination, and returns its value with the number of bytes written. An existing
    /// file stays as it is unless that succeeds, and then keeps its mode.
    pub fn write<T>(&self, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<(T, u64)> {
        let counting = |output: &mut dyn Write| {
            let mut counted = Counted { output, bytes: 0 };
            let value = write(&mut counted)?;
            counted.flush().at(self.name()).map(|()| (value, counted.bytes))
        };
        match self {
            Destination::StandardOutput => counting(&mut io::stdout().lock()),
            Destination::Stream(path) => {
                counting(&mut File::options().append(true).open(path).at(path)?)
            }
            Destination::File(path) => {
                let mut draft = AtomicWriteFile::open(path).at(path)?;
                let written = counting(&mut draft)?;
                draft.commit().at(path).map(|()| written)
            }
        }
    }
}

struct Counted<'a> {
    output: &'a mut dyn Write,
    bytes: u64,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.write(bytes).inspect(|&written| self.bytes += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
