//! Turns the bytes of a file into text.

use crate::error::{AtPath, Error, Result};
use crate::units::show_size;
use encoding_rs::{Decoder, UTF_8};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

pub(super) const MAX_FILE: u64 = 64 << 20;

/// How many bytes are read at a time.
const PIECE_BYTES: usize = 1 << 17;

const NOT_TEXT: [(&[u8], &str); 7] = [
    (b"PK\x03\x04", "a workbook (.xlsx, .ods) or zip archive; save it as CSV or plain text"),
    (b"\xd0\xcf\x11\xe0", "an Excel or Word document; save it as CSV or plain text"),
    (b"{\\rtf", "a rich text document; save it as plain text"),
    (b"%PDF-", "a PDF document, not plain text"),
    (b"\x1f\x8b", "compressed with gzip; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"),
    (b"\xff\xfe\0\0", "UTF-32 text; save it as UTF-8"),
];

/// What messages call `path`.
pub fn name_of(path: &Path) -> &Path {
    if path == Path::new("-") { Path::new("standard input") } else { path }
}

/// The text of a file, or of standard input for `-`, with `\n` for every line end.
///
/// It is UTF-8, or what its byte order mark says, up to 64 MiB. Any other byte becomes U+FFFD.
pub fn read_text(path: &Path) -> Result<String> {
    Text::open(path)?.collect()
}

/// The text that [`read_text`] gives, in pieces as they arrive. A piece ends at a line end, unless the line
/// is very long.
pub struct Text {
    name: PathBuf,
    source: Box<dyn BufRead>,
    /// The decoder, or `None` once the source has ended.
    decoder: Option<Decoder>,
    /// The text that has been decoded, and not yet handed on.
    waiting: String,
}

fn refusal(name: &Path, what: &str) -> Error {
    Error::Input(format!("{} is {what}", name.display()))
}

fn too_large() -> String {
    format!("larger than the limit of {}", show_size(MAX_FILE))
}

impl Text {
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Text::of(io::stdin(), name_of(path));
        }
        let file = File::open(path).at(path)?;
        match file.metadata().at(path)? {
            about if about.is_dir() => Err(refusal(path, "a directory, not a file")),
            about if about.len() > MAX_FILE => Err(refusal(path, &too_large())),
            _ => Text::of(file, path),
        }
    }

    pub fn of(source: impl Read + 'static, name: &Path) -> Result<Self> {
        let mut bytes = BufReader::with_capacity(PIECE_BYTES, Limited(source.take(MAX_FILE + 1)));
        let start = bytes.fill_buf().at(name)?;
        if let Some((_, what)) = NOT_TEXT.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(refusal(name, what));
        }
        let (source, decoder) = (Box::new(bytes), Some(UTF_8.new_decoder()));
        Ok(Text { name: name.into(), source, decoder, waiting: String::new() })
    }

    /// Where the next piece ends, if enough is waiting. A line end is never cut in two.
    fn end_of_piece(&self) -> Option<usize> {
        let is_long = self.waiting.len() >= PIECE_BYTES;
        let inside_line = is_long.then(|| self.waiting.trim_end_matches('\r').len());
        self.waiting.rfind('\n').map(|last| last + 1).or(inside_line).filter(|&end| end > 0)
    }

    /// The next piece of text, which is empty only at the end.
    fn next_piece(&mut self) -> io::Result<String> {
        loop {
            if let Some(end) = self.end_of_piece() {
                return Ok(self.waiting.drain(..end).collect());
            }
            let Some(decoder) = &mut self.decoder else {
                return Ok(std::mem::take(&mut self.waiting));
            };
            let bytes = self.source.fill_buf()?;
            self.waiting.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
            let has_ended = bytes.is_empty();
            let (_, read, _) = decoder.decode_to_string(bytes, &mut self.waiting, has_ended);
            self.source.consume(read);
            self.decoder.take_if(|_| has_ended);
        }
    }

    fn with_plain_line_ends(&self, piece: &str) -> Result<String> {
        // DOS ends a file with Ctrl-Z.
        let text = piece.trim_end_matches('\x1a');
        if text.contains(|c| c < '\t') {
            let what = "binary data, or UTF-16 text with no byte order mark; save text as UTF-8";
            return Err(refusal(&self.name, what));
        }
        // Joined files have byte order marks inside, and text written twice in text mode has CR CR LF.
        let text = text.replace('\u{feff}', "").replace("\r\r\n", "\n").replace("\r\n", "\n");
        Ok(text.replace(['\r', '\u{85}', '\u{2028}', '\u{2029}'], "\n"))
    }
}

impl Iterator for Text {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Result<String>> {
        match self.next_piece().at(&self.name) {
            Ok(piece) if piece.is_empty() => None,
            piece => Some(piece.and_then(|piece| self.with_plain_line_ends(&piece))),
        }
    }
}

/// A reader that fails at its limit, where a plain `Take` would silently end.
struct Limited<R>(io::Take<R>);

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if self.0.limit() == 0 { Err(io::Error::other(too_large())) } else { Ok(count) }
    }
}
