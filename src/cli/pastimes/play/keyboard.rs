//! Lines of standard input, with a prompt.

use crate::cli::feed::Feed;
use crate::error::{AtPath, Error, Result};
use crate::stop::Stop;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::path::Path;

const LONGEST_LINE: usize = 4096;

pub struct Keyboard {
    lines: Feed<String>,
    prompts: bool,
}

impl Keyboard {
    /// Starts reading standard input. There is a prompt only if it is wanted and someone is typing.
    pub fn open(wants_prompt: bool) -> Result<Self> {
        let lines = Feed::start(0, |send| {
            let mut input = io::stdin().lock();
            let mut lines = std::iter::from_fn(|| read_line(&mut input).transpose());
            lines.try_for_each(|line| send(line.at(Path::new("standard input"))?))
        })?;
        Ok(Keyboard { lines, prompts: wants_prompt && io::stdin().is_terminal() })
    }

    /// The next line, or `None` at the end of the input or on a signal.
    pub fn next_line(&self, stop: &Stop) -> Result<Option<String>> {
        if !stop.signalled() {
            self.prompt("> ");
        }
        match self.lines.next(stop) {
            Ok(None) | Err(Error::Stopped) => {
                self.prompt("\n");
                Ok(None)
            }
            line => line,
        }
    }

    /// Writes the prompt to standard error, which keeps it out of a transcript.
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
