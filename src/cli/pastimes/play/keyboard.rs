//! Lines of standard input, read on a thread of their own so that a signal can end the wait.

use crate::error::{AtPath, Result};
use crate::stop::Stop;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_LINE: usize = 4096;

pub struct Keyboard {
    lines: Receiver<io::Result<String>>,
    prompts: bool,
}

impl Keyboard {
    /// There is a prompt only if it is wanted and someone is typing.
    pub fn open(wants_prompt: bool) -> Result<Self> {
        let (sender, lines) = sync_channel(0);
        let forward = move || {
            let mut input = io::stdin().lock();
            std::iter::from_fn(|| read_line(&mut input).transpose())
                .try_for_each(|line| sender.send(line).map_err(drop))
        };
        std::thread::Builder::new().spawn(forward).at(Path::new("standard input"))?;
        Ok(Keyboard { lines, prompts: wants_prompt && io::stdin().is_terminal() })
    }

    /// `None` at the end of the input, or on a signal.
    pub fn next_line(&self, stop: &Stop) -> Result<Option<String>> {
        if !stop.signalled() {
            self.prompt("> ");
        }
        while !stop.signalled() {
            match self.lines.recv_timeout(SIGNAL_POLL_INTERVAL) {
                Ok(line) => return line.map(Some).at(Path::new("standard input")),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.prompt("\n");
        Ok(None)
    }

    /// On standard error, which keeps it out of a transcript.
    fn prompt(&self, text: &str) {
        if self.prompts {
            let _ = io::stderr().write_all(text.as_bytes());
        }
    }
}

fn read_line(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = vec![];
    input.take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut line)?;
    if line.len() > LONGEST_LINE && !line.ends_with(b"\n") {
        return Err(io::Error::other(format!("a line is longer than {LONGEST_LINE} bytes")));
    }
    let text = String::from_utf8_lossy(&line);
    Ok((!line.is_empty()).then(|| text.trim_start_matches('\u{feff}').into()))
}
