//! Input that is read on a thread of its own, so that a signal can end the wait for it.

use crate::error::{Error, Result};
use crate::input::{InputRow, name_of, read_positions};
use crate::position::Naming;
use crate::stop::Stop;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(50);
const ROWS_READ_AHEAD: usize = 64;

pub struct Feed<T>(Receiver<Result<T>>);

impl<T: Send + 'static> Feed<T> {
    /// Runs `read` on a new thread. It hands over each item, and gets at most `ahead` items ahead. If it
    /// fails, its error is the last item.
    pub fn start(
        ahead: usize,
        read: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let (sender, items) = sync_channel(ahead);
        let forward = move || {
            let ending = read(&mut |item| sender.send(Ok(item)).map_err(|_| Error::Stopped));
            ending.or_else(|error| sender.send(Err(error)).map_err(drop))
        };
        let thread = std::thread::Builder::new().spawn(forward);
        thread.map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))?;
        Ok(Feed(items))
    }

    /// Waits for the next item. Returns `None` at the end of the input, and `Error::Stopped` once the stop
    /// is due.
    pub fn next(&self, stop: &Stop) -> Result<Option<T>> {
        loop {
            stop.check()?;
            match self.0.recv_timeout(SIGNAL_POLL_INTERVAL) {
                Ok(item) => return item.map(Some),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
            }
        }
    }
}

impl Feed<InputRow> {
    pub fn of_rows(path: PathBuf, naming: Naming) -> Result<Self> {
        Feed::start(ROWS_READ_AHEAD, move |send| read_positions(&path, naming, send))
    }

    /// As [`Self::of_rows`], but the error for a bad position names the file and the line.
    pub fn of_positions(path: PathBuf, naming: Naming) -> Result<Self> {
        Feed::start(ROWS_READ_AHEAD, move |send| {
            let name = name_of(&path).display();
            read_positions(&path, naming, &mut |row| {
                let locate = |error| Error::Input(format!("{name}, line {}: {error}", row.line));
                send(InputRow { position: row.position.map_err(locate), ..row })
            })
        })
    }
}
