//! The bodies of a proof file's records.

use super::{Goals, Heading, Piece, Recipe};
use crate::error::{Error, Result};
use crate::format::claim::{Assumption, Branch, Cases, Claim, Step};
use crate::format::evidence::{Bound, ConditionalClaim, ConditionalStep, Implication};
use crate::format::journal::Batch;
use crate::format::name::{Engine, SegmentName};
use crate::format::segment::{Segment, SegmentHead, Tail};
use crate::format::varint;

/// The kinds of record.
pub const END: u32 = 0;
pub const HEADING: u32 = 1;
const SEGMENT: u32 = 2;
const BATCH: u32 = 3;
const CLAIM: u32 = 4;
const CASES: u32 = 5;

/// The steps with the codes 1, 2 and so on. A move has the code 0.
const STEPS: [Step; 8] = [
    Step::Symmetric,
    Step::Prime,
    Step::Pairing,
    Step::Short,
    Step::Periodic,
    Step::Cell,
    Step::Journal,
    Step::Cases,
];

/// The codes of the steps of an implication. `Move` and `Short` have the same codes as in a claim, and
/// `Assumed` has the first code that no step of a claim uses.
const SHORT: u32 = 4;
const ASSUMED: u32 = 9;

/// The most entries in any list.
pub const MAX_LIST: u32 = 1 << 16;

/// Builds a record's body.
#[derive(Default)]
struct BodyWriter(Vec<u8>);

impl BodyWriter {
    fn numbers(&mut self, numbers: &[u32]) {
        numbers.iter().for_each(|&n| varint::write(&mut self.0, n));
    }

    fn list(&mut self, numbers: &[u32]) {
        self.numbers(&[numbers.len() as u32]);
        self.numbers(numbers);
    }

    fn list_of<T>(&mut self, entries: &[T], write: impl Fn(&mut Self, &T)) {
        self.numbers(&[entries.len() as u32]);
        entries.iter().for_each(|entry| write(self, entry));
    }

    fn implication(&mut self, Implication { assumes, steps }: &Implication) {
        self.list_of(assumes, |body, position| body.list(position));
        self.list_of(steps, |body, ConditionalClaim { position, step }| {
            body.list(position);
            match step {
                ConditionalStep::Move(n) => body.numbers(&[0, *n]),
                ConditionalStep::Short => body.numbers(&[SHORT]),
                ConditionalStep::Assumed => body.numbers(&[ASSUMED]),
            }
        });
    }

    fn claim(&mut self, Claim { position, step }: &Claim) {
        self.list(position);
        match step {
            Step::Move(n) => self.numbers(&[0, *n]),
            _ => {
                self.numbers(&[STEPS.iter().take_while(|&other| other != step).count() as u32 + 1])
            }
        }
    }

    fn branch(&mut self, Branch { assumptions, claims }: &Branch) {
        self.list_of(assumptions, |body, Assumption { position, is_p }| {
            body.list(position);
            body.numbers(&[u32::from(*is_p)]);
        });
        self.list_of(claims, BodyWriter::claim);
    }

    /// Bulk data goes in unpacked, so that the file has just one layer of compression.
    fn bulk(&mut self, packed: &[u8]) -> Result<()> {
        zstd::stream::copy_decode(packed, &mut self.0)
            .map_err(|error| malformed(&error.to_string()))
    }
}

/// The heading's body, in the latest version.
pub fn encode_heading(Heading { goals, recipe }: &Heading) -> Result<Vec<u8>> {
    let Goals { claims, bounds, implications } = goals;
    let named = recipe.iter().flat_map(|recipe| [recipe.blocks.len(), recipe.members.len()]);
    let steps = implications.iter().map(|implication| implication.steps.len());
    let mut lengths = named.chain(steps).chain([claims.len(), bounds.len(), implications.len()]);
    if lengths.any(|length| length > MAX_LIST as usize) {
        return Err(Error::TooLarge(format!(
            "a proof holds at most {MAX_LIST} goals, and a recipe as many blocks or positions"
        )));
    }
    let mut body = BodyWriter::default();
    body.list_of(claims, BodyWriter::claim);
    body.list_of(bounds, |body, Bound { position, up_to }| {
        body.list(position);
        body.numbers(&[*up_to]);
    });
    body.list_of(implications, BodyWriter::implication);
    body.numbers(&[recipe.is_some().into()]);
    if let Some(Recipe { blocks, members }) = recipe {
        body.list_of(blocks, |body, SegmentName { engine, core, index }| {
            body.numbers(&[engine.gcd()]);
            body.list(core);
            body.numbers(&[*index]);
        });
        body.list_of(members, |body, member| body.list(member));
    }
    Ok(body.0)
}

/// The record's kind and body.
pub fn encode_piece(piece: &Piece) -> Result<(u32, Vec<u8>)> {
    let mut body = BodyWriter::default();
    let kind = match piece {
        Piece::Segment(Segment { head, packed_rows }) => {
            body.numbers(&[head.engine.gcd()]);
            body.list(&head.core);
            body.numbers(&[head.index, head.shapes]);
            body.list(&head.winning_rows);
            match head.tail {
                Tail::Open => body.numbers(&[0]),
                Tail::Dead { preperiod } => body.numbers(&[1, preperiod]),
                Tail::Periodic { preperiod, period } => body.numbers(&[2, preperiod, period]),
            }
            body.bulk(packed_rows)?;
            SEGMENT
        }
        Piece::Batch(Batch { members, packed }) => {
            body.numbers(&[*members]);
            body.bulk(packed)?;
            BATCH
        }
        Piece::Claim(claim) => {
            body.claim(claim);
            CLAIM
        }
        Piece::Cases(Cases { position, branches }) => {
            body.list(position);
            body.list_of(branches, BodyWriter::branch);
            CASES
        }
    };
    Ok((kind, body.0))
}

/// Reads a record's body from the front. `bytes` is the part that is still unread.
struct BodyReader<'a> {
    bytes: &'a [u8],
    /// The memory that decoded lists may still take. Short lists take many times their size in the file.
    room: u64,
}

impl BodyReader<'_> {
    fn number(&mut self) -> Result<u32> {
        varint::read(&mut self.bytes)
    }

    fn list_of<T>(&mut self, entry: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let length = self.number()?;
        if length > MAX_LIST {
            return Err(malformed(&format!("a list of {length}, where {MAX_LIST} is the most")));
        }
        let size = u64::from(length) * size_of::<T>() as u64;
        self.room = self.room.checked_sub(size).ok_or_else(|| {
            Error::TooLarge("a record of the proof has lists that need more --memory".into())
        })?;
        let mut list = Vec::with_capacity(length as usize);
        (0..length).try_for_each(|_| entry(self).map(|it| list.push(it))).map(|()| list)
    }

    fn list(&mut self) -> Result<Vec<u32>> {
        self.list_of(Self::number)
    }

    fn claim(&mut self) -> Result<Claim> {
        let position = self.list()?;
        let step = match self.number()? {
            0 => Step::Move(self.number()?),
            code => *STEPS.get(code as usize - 1).ok_or_else(|| unknown("step", code))?,
        };
        Ok(Claim { position, step })
    }

    /// Before version 3 every block has gcd 2, and does not say so.
    fn segment_name(&mut self, version: u32) -> Result<SegmentName> {
        let gcd = if version >= 3 { self.number()? } else { 2 };
        let engine = Engine::for_gcd(gcd).ok_or_else(|| unknown("kind of block", gcd))?;
        Ok(SegmentName { engine, core: self.list()?, index: self.number()? })
    }

    fn implication(&mut self) -> Result<Implication> {
        let claim = |reader: &mut Self| {
            let position = reader.list()?;
            let step = match reader.number()? {
                0 => ConditionalStep::Move(reader.number()?),
                SHORT => ConditionalStep::Short,
                ASSUMED => ConditionalStep::Assumed,
                code => return Err(unknown("step of an implication", code)),
            };
            Ok(ConditionalClaim { position, step })
        };
        Ok(Implication { assumes: self.list_of(Self::list)?, steps: self.list_of(claim)? })
    }

    fn assumption(&mut self) -> Result<Assumption> {
        match (self.list()?, self.number()?) {
            (position, code @ (0 | 1)) => Ok(Assumption { position, is_p: code == 1 }),
            (_, code) => Err(unknown("outcome", code)),
        }
    }

    fn branch(&mut self) -> Result<Branch> {
        Ok(Branch {
            assumptions: self.list_of(Self::assumption)?,
            claims: self.list_of(Self::claim)?,
        })
    }

    /// All the unread bytes, compressed into one zstd frame, as a segment or a batch holds them.
    fn bulk(&self) -> Vec<u8> {
        crate::format::compress(self.bytes)
    }

    /// Returns `value` if the whole body has been read.
    fn end<T>(self, value: T) -> Result<T> {
        if self.bytes.is_empty() {
            Ok(value)
        } else {
            Err(malformed("data follows a record's last field"))
        }
    }
}

pub fn malformed(detail: &str) -> Error {
    Error::Rejected(format!("malformed proof: {detail}"))
}

fn unknown(what: &str, code: u32) -> Error {
    malformed(&format!("no {what} has the code {code}"))
}

pub fn decode_heading(version: u32, body: &[u8], room: u64) -> Result<Heading> {
    let mut reader = BodyReader { bytes: body, room };
    let claims =
        if version == 1 { vec![reader.claim()?] } else { reader.list_of(BodyReader::claim)? };
    let mut goals = Goals::of_claims(claims);
    if version >= 3 {
        goals.bounds = reader
            .list_of(|reader| Ok(Bound { position: reader.list()?, up_to: reader.number()? }))?;
        goals.implications = reader.list_of(BodyReader::implication)?;
    }
    if goals == Goals::default() {
        return Err(malformed("it has no goal"));
    }
    let recipe = match reader.number()? {
        0 => None,
        1 => Some(Recipe {
            blocks: reader.list_of(|reader| reader.segment_name(version))?,
            members: reader.list_of(BodyReader::list)?,
        }),
        code => return Err(unknown("kind of proof", code)),
    };
    reader.end(Heading { goals, recipe })
}

pub fn decode_piece(version: u32, kind: u32, body: &[u8], room: u64) -> Result<Piece> {
    let mut reader = BodyReader { bytes: body, room };
    match kind {
        SEGMENT => {
            let SegmentName { engine, core, index } = reader.segment_name(version)?;
            let head = SegmentHead {
                engine,
                core,
                index,
                shapes: reader.number()?,
                winning_rows: reader.list()?,
                tail: match reader.number()? {
                    0 => Tail::Open,
                    1 => Tail::Dead { preperiod: reader.number()? },
                    2 => Tail::Periodic { preperiod: reader.number()?, period: reader.number()? },
                    code => return Err(unknown("tail", code)),
                },
            };
            Ok(Piece::Segment(Segment { head, packed_rows: reader.bulk() }))
        }
        BATCH => Ok(Piece::Batch(Batch { members: reader.number()?, packed: reader.bulk() })),
        CLAIM => reader.claim().and_then(|claim| reader.end(Piece::Claim(claim))),
        CASES if version > 1 => {
            let cases =
                Cases { position: reader.list()?, branches: reader.list_of(BodyReader::branch)? };
            reader.end(Piece::Cases(cases))
        }
        _ => Err(unknown("piece", kind)),
    }
}
