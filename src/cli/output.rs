//! A file that is written in full or not at all.

use crate::error::{AtPath, Error, Result};
use std::fs::{File, Permissions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Whatever is at the path stays as it is until [`OutputFile::keep`].
pub struct OutputFile {
    draft: NamedTempFile,
    path: PathBuf,
    /// A device or a pipe, which must be written to and not replaced.
    is_special: bool,
}

impl OutputFile {
    pub fn create(path: &Path) -> Result<Self> {
        if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(Error::Input(format!("{} is a directory, not a file", path.display())));
        }
        let is_special = path.exists() && !path.is_file();
        // A symbolic link keeps pointing to the file.
        let path = if path.is_file() { path.canonicalize().at(path)? } else { path.into() };
        let directory = match path.parent() {
            _ if is_special => std::env::temp_dir(),
            Some(parent) if parent != Path::new("") => parent.into(),
            _ => ".".into(),
        };
        directory.metadata().at(&directory)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".sylver-").permissions(Permissions::from_mode(0o666));
        Ok(OutputFile { draft: builder.tempfile_in(directory).at(&path)?, path, is_special })
    }

    /// Puts the file in its place, and returns its size.
    pub fn keep(self) -> Result<u64> {
        let OutputFile { mut draft, path, is_special } = self;
        let bytes = draft.stream_position().at(&path)?;
        if is_special {
            let mut target = File::options().append(true).open(&path).at(&path)?;
            draft.rewind().and_then(|()| io::copy(&mut draft, &mut target)).at(&path)?;
        } else {
            draft.as_file().sync_all().at(&path)?;
            draft.persist(&path).map_err(|error| error.error).at(&path)?;
        }
        Ok(bytes)
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.as_file_mut().flush()
    }
}
