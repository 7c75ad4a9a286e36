//! Turns the bytes of a file into text.

use crate::error::{AtPath, Error, Result};
use crate::units::show_size;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use std::fs::File;
use std::io::Read;
use std::path::Path;

pub(super) const MAX_FILE: u64 = 64 << 20;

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
    let name = name_of(path);
    let refuse = |what: &str| Error::Input(format!("{} is {what}", name.display()));
    let too_large = || refuse(&format!("larger than the limit of {}", show_size(MAX_FILE)));
    let source: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        let file = File::open(path).at(name)?;
        match file.metadata().at(name)? {
            about if about.is_dir() => return Err(refuse("a directory, not a file")),
            about if about.len() > MAX_FILE => return Err(too_large()),
            _ => Box::new(file),
        }
    };
    let mut bytes = vec![];
    source.take(MAX_FILE + 1).read_to_end(&mut bytes).at(name)?;
    if bytes.len() as u64 > MAX_FILE {
        return Err(too_large());
    }
    decode(&bytes).map_err(refuse)
}

fn decode(bytes: &[u8]) -> Result<String, &'static str> {
    if let Some((_, what)) = NOT_TEXT.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(what);
    }
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess_encoding(bytes), 0));
    let bytes = &bytes[mark..];
    let text: String = if encoding == UTF_8 {
        // Line by line, since a file that two editors touched can hold both encodings.
        let decode_line = |line| match std::str::from_utf8(line) {
            Ok(line) => line.into(),
            Err(_) => WINDOWS_1252.decode_without_bom_handling(line).0,
        };
        bytes.split_inclusive(|byte| b"\r\n".contains(byte)).map(decode_line).collect()
    } else {
        let text = encoding.decode_without_bom_handling_and_without_replacement(bytes);
        text.ok_or("binary data, or UTF-16 text that is cut short or damaged")?.into_owned()
    };
    // DOS ends a file with Ctrl-Z.
    let text = text.trim_end_matches('\x1a');
    if text.contains(|c| c < '\t') {
        return Err("binary data, not text");
    }
    // Joined files have byte order marks inside, and text written twice in text mode has CR CR LF.
    let text = text.replace('\u{feff}', "").replace("\r\r\n", "\n").replace("\r\n", "\n");
    Ok(text.replace(['\r', '\u{85}', '\u{2028}', '\u{2029}'], "\n"))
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
