//! Turns the bytes of a file into text.

use crate::error::{AtPath, Error, Result};
use crate::units::show_size;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

pub(super) const MAX_FILE: u64 = 64 << 20;

/// The encoding is told from this much, and no piece of text is much longer.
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
    if path == "-" { Path::new("standard input") } else { path }
}

/// The text of a file, or of standard input for `-`, with `\n` for every line end.
///
/// It may be UTF-8, UTF-16 or legacy 8-bit text, with or without a byte order mark, up to 64 MiB.
pub fn read_text(path: &Path) -> Result<String> {
    Text::open(path)?.collect()
}

/// That text in pieces, as they arrive. A piece ends with a line, unless the line is very long.
pub struct Text {
    name: PathBuf,
    /// UTF-16 has become UTF-8 here.
    source: Box<dyn BufRead>,
    is_utf16: bool,
}

fn refusal(name: &Path, what: &str) -> Error {
    Error::Input(format!("{} is {what}", name.display()))
}

fn too_large() -> String {
    format!("larger than the limit of {}", show_size(MAX_FILE))
}

impl Text {
    pub fn open(path: &Path) -> Result<Self> {
        if path == "-" {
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
        let (encoding, mark) =
            Encoding::for_bom(start).unwrap_or_else(|| (guess_encoding(start), 0));
        bytes.consume(mark);
        let is_utf16 = encoding != UTF_8;
        let source: Box<dyn BufRead> = match is_utf16 {
            true => Box::new(BufReader::new(
                DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(bytes),
            )),
            false => Box::new(bytes),
        };
        Ok(Text { name: name.into(), source, is_utf16 })
    }

    fn next_bytes(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![];
        self.source.by_ref().take(PIECE_BYTES as u64).read_until(b'\n', &mut bytes)?;
        // Neither a character nor a line end may be cut in two.
        while bytes.last().is_some_and(|&last| last == b'\r' || !last.is_ascii())
            && self.source.by_ref().take(1).read_to_end(&mut bytes)? > 0
        {}
        Ok(bytes)
    }

    fn decode(&self, bytes: &[u8]) -> Result<String, &'static str> {
        // Line by line, since a file that two editors touched can hold both encodings.
        let decode_line = |line| match std::str::from_utf8(line) {
            Ok(line) => line.into(),
            Err(_) => WINDOWS_1252.decode_without_bom_handling(line).0,
        };
        let lines = bytes.split_inclusive(|&byte| byte == b'\r');
        let text: String = lines.map(decode_line).collect();
        if self.is_utf16 && text.contains(char::REPLACEMENT_CHARACTER) {
            return Err("binary data, or UTF-16 text that is cut short or damaged");
        }
        // DOS ends a file with Ctrl-Z.
        let text = text.trim_end_matches('\x1a');
        if text.contains(|c| c < '\t') {
            return Err("binary data, not text");
        }
        // Joined files have byte order marks inside, and text written twice in text mode has CR CR LF.
        let text = text.replace('\u{feff}', "").replace("\r\r\n", "\n").replace("\r\n", "\n");
        Ok(text.replace(['\r', '\u{85}', '\u{2028}', '\u{2029}'], "\n"))
    }
}

impl Iterator for Text {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Result<String>> {
        match self.next_bytes().at(&self.name) {
            Ok(bytes) if bytes.is_empty() => None,
            Ok(bytes) => Some(self.decode(&bytes).map_err(|what| refusal(&self.name, what))),
            Err(error) => Some(Err(error)),
        }
    }
}

/// Fails where a plain `Take` would end.
struct Limited<R>(io::Take<R>);

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if self.0.limit() == 0 { Err(io::Error::other(too_large())) } else { Ok(count) }
    }
}

/// Digits and line ends in UTF-16 have a zero byte, on the side that tells the byte order.
fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    let zeros = |side| bytes.iter().skip(side).step_by(2).filter(|&&byte| byte == 0).count();
    match (zeros(0), zeros(1)) {
        (even, odd) if odd > bytes.len() / 8 + 2 * even => UTF_16LE,
        (even, odd) if even > bytes.len() / 8 + 2 * odd => UTF_16BE,
        _ => UTF_8,
    }
}
