//! A proof file: one zstd stream of a magic, a version, and records.

use super::encoding::{
    END, HEADING, decode_heading, decode_piece, encode_heading, encode_piece, malformed,
};
use super::{Heading, Piece, Sink};
use crate::error::{AtPath, Error, Result};
use crate::format::varint;
use crate::units::show_size;
use std::io::{self, BufReader, Read, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

const MAGIC: &[u8] = b"sylver proof\n";
/// The versions of the format that can be read. The last is the one that is written.
pub const VERSIONS: RangeInclusive<u32> = 1..=3;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// The zstd level. Higher levels take several times as long and save a few percent.
const LEVEL: i32 = 7;

/// A window of 8 MiB, which is all the memory that a file can make the decompressor use.
const WINDOW_LOG: u32 = 23;

pub struct ProofWriter<W: Write> {
    stream: zstd::Encoder<'static, W>,
    /// The file's path, which is used only in error messages.
    path: PathBuf,
}

impl<W: Write> ProofWriter<W> {
    pub fn new(out: W, path: &Path, heading: &Heading) -> Result<Self> {
        let mut stream = zstd::Encoder::new(out, LEVEL).at(path)?;
        stream.include_checksum(true).and_then(|()| stream.window_log(WINDOW_LOG)).at(path)?;
        let (mut start, heading) = (MAGIC.to_vec(), encode_heading(heading)?);
        varint::write(&mut start, *VERSIONS.end());
        stream.write_all(&start).at(path)?;
        let mut writer = ProofWriter { stream, path: path.into() };
        writer.record(HEADING, &heading)?;
        Ok(writer)
    }

    pub fn write(&mut self, piece: &Piece) -> Result<()> {
        let (kind, body) = encode_piece(piece)?;
        self.record(kind, &body)
    }

    pub fn finish(mut self) -> Result<W> {
        self.record(END, &[])?;
        self.stream.finish().at(&self.path)
    }

    fn record(&mut self, kind: u32, body: &[u8]) -> Result<()> {
        let length = u32::try_from(body.len())
            .map_err(|_| Error::TooLarge("a record of a proof holds at most 4 GiB".into()))?;
        let mut start = vec![];
        [kind, length].into_iter().for_each(|n| varint::write(&mut start, n));
        self.stream.write_all(&start).and_then(|()| self.stream.write_all(body)).at(&self.path)
    }
}

/// The input, with the zstd magic that was read off it put back in front.
type Restored<R> = io::Chain<&'static [u8], R>;

pub struct ProofReader<R: Read> {
    stream: BufReader<zstd::Decoder<'static, BufReader<Restored<R>>>>,
    path: PathBuf,
    longest_record: u64,
    version: u32,
}

impl<R: Read> ProofReader<R> {
    /// Reads the heading. Records too long to handle within `memory` are refused.
    pub fn new(mut input: R, path: &Path, memory: u64) -> Result<(Self, Heading)> {
        let no_proof = || Error::Input(format!("{} is not a sylver proof file", path.display()));
        let mut start = vec![];
        input.by_ref().take(ZSTD_MAGIC.len() as u64).read_to_end(&mut start).at(path)?;
        if start != ZSTD_MAGIC {
            return Err(no_proof());
        }
        let restored: &'static [u8] = &ZSTD_MAGIC;
        let mut stream = zstd::Decoder::new(restored.chain(input)).at(path)?;
        stream.window_log_max(WINDOW_LOG).at(path)?;
        let stream = BufReader::new(stream);
        let mut reader =
            ProofReader { stream, path: path.into(), longest_record: memory / 16, version: 0 };
        if reader.up_to(MAGIC.len() as u64)? != MAGIC {
            return Err(no_proof());
        }
        let version = reader.number()?;
        if !VERSIONS.contains(&version) {
            return Err(Error::Input(format!(
                "{} is a proof of format {version}, and this sylver reads formats up to {}",
                path.display(),
                VERSIONS.end()
            )));
        }
        reader.version = version;
        match reader.record()? {
            (HEADING, body) => Ok((reader, decode_heading(version, &body, memory / 4)?)),
            _ => Err(malformed("it does not start with its claim")),
        }
    }

    /// Passes each piece to `sink`. Success means that the checksum held too, and that no data follows the
    /// end.
    pub fn for_each(mut self, sink: Sink<'_>) -> Result<()> {
        loop {
            match self.record()? {
                (END, body) if body.is_empty() && self.up_to(1)?.is_empty() => return Ok(()),
                (END, _) => return Err(malformed("data follows its end")),
                (kind, body) => {
                    sink(decode_piece(self.version, kind, &body, 4 * self.longest_record)?)?
                }
            }
        }
    }

    /// Reads the next record, and returns its kind and its body.
    fn record(&mut self) -> Result<(u32, Vec<u8>)> {
        let (kind, length) = (self.number()?, u64::from(self.number()?));
        if length > self.longest_record {
            return Err(Error::TooLarge(format!(
                "{} has a record of {}, which needs a --memory of {}",
                self.path.display(),
                show_size(length),
                show_size(16 * length)
            )));
        }
        Ok((kind, self.exactly(length)?))
    }

    fn number(&mut self) -> Result<u32> {
        let mut bytes = self.exactly(1)?;
        while bytes.len() < 5 && bytes[bytes.len() - 1] >= 0x80 {
            bytes.extend(self.exactly(1)?);
        }
        varint::read(&mut &bytes[..])
    }

    fn exactly(&mut self, length: u64) -> Result<Vec<u8>> {
        let bytes = self.up_to(length)?;
        if (bytes.len() as u64) < length { Err(malformed("it is cut short")) } else { Ok(bytes) }
    }

    /// Reads `length` decompressed bytes, or fewer if the stream ends first.
    fn up_to(&mut self, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![];
        match self.stream.by_ref().take(length).read_to_end(&mut bytes) {
            Ok(_) => Ok(bytes),
            Err(error) if error.raw_os_error().is_some() => Err(error).at(&self.path),
            Err(error) => Err(Error::Rejected(format!(
                "{} is cut short or altered: {error}",
                self.path.display()
            ))),
        }
    }
}
