//! The file that says which format a store has, and how much of its ledger is known to be on disk.
//! It also holds the frontier's checkpoint.

use crate::error::{Error, Result};
use crate::store::frame::{self, FORMAT_VERSION, HEADER_BYTES};
use crate::store::layout::Layout;
use crate::store::record::ReleasedManifest;

/// The head of a manifest's frame starts with this and the format's version, from format 3 on. That
/// puts the version under the checksum.
const TAG: &[u8] = b"sylver manifest\n";

/// How much of the ledger is known to be on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Promise {
    /// The ledger's edition, or 0 if the store has no ledger yet.
    pub edition: u64,
    /// The length that each file of that edition had when it was last synced.
    pub bytes: u64,
}

/// What the head of the manifest's frame says, which depends on the store's format.
pub enum ManifestHead {
    Current(Promise),
    /// The store has format 1 or 2.
    Released(ReleasedManifest),
    /// The file is missing or damaged.
    Unknown,
}

pub struct Manifest {
    pub head: ManifestHead,
    pub checkpoint: Vec<u8>,
    /// What is wrong with the file, if anything.
    pub flaw: Option<&'static str>,
}

impl Manifest {
    /// A store of a later format is refused, as it must not be mistaken for a damaged one.
    pub fn read(layout: &Layout) -> Result<Self> {
        let path = layout.manifest();
        let unknown =
            |flaw| Manifest { head: ManifestHead::Unknown, checkpoint: vec![], flaw: Some(flaw) };
        let Some(bytes) = frame::read_if_present(&path)? else {
            return Ok(unknown(frame::MISSING));
        };
        let body = bytes.get(HEADER_BYTES..).unwrap_or_default();
        let frame = frame::decode(body).filter(|frame| frame.bytes.len() == body.len());
        let stated = frame::version_of(&bytes);
        let (head, true_versions) =
            frame.as_ref().map_or((ManifestHead::Unknown, &[][..]), |it| decode(it.head));
        let is_flipped =
            |stated: u32| true_versions.iter().any(|it| (it ^ stated).count_ones() == 1);
        if let Some(version) =
            stated.filter(|&stated| stated > FORMAT_VERSION && !is_flipped(stated))
        {
            return Err(Error::Input(format!(
                "{} has store format {version}, and this release reads formats up to \
                 {FORMAT_VERSION}; use a later release of sylver, or another --store",
                path.display()
            )));
        }
        match (head, frame) {
            (ManifestHead::Unknown, _) | (_, None) => {
                layout.refuse_foreign().map(|()| unknown(frame::CHECKSUM_FAILS))
            }
            (head, Some(frame)) => {
                let is_whole = stated.is_some_and(|stated| true_versions.contains(&stated));
                let flaw = (!is_whole).then_some("its format's version has been altered");
                Ok(Manifest { head, checkpoint: frame.bulk.to_vec(), flaw })
            }
        }
    }

    pub fn write(layout: &Layout, promise: Promise, checkpoint: &[u8]) -> Result<()> {
        let start = [TAG, &FORMAT_VERSION.to_le_bytes()].concat();
        let head = postcard::to_extend(&promise, start).expect("two numbers can be written");
        let (frame, _) = frame::encode(&head, checkpoint)?;
        frame::replace_file(&layout.manifest(), &[frame::header(), frame].concat())
    }
}

/// What the head of a manifest's frame says, and the versions of the format that write such a head.
fn decode(head: &[u8]) -> (ManifestHead, &'static [u32]) {
    let known = match head.strip_prefix(TAG) {
        Some(rest) => rest
            .strip_prefix(&FORMAT_VERSION.to_le_bytes())
            .and_then(|rest| postcard::from_bytes(rest).ok())
            .map(|promise| (ManifestHead::Current(promise), &[FORMAT_VERSION][..])),
        None => frame::unarchive(head).map(|packs| (ManifestHead::Released(packs), &[1, 2][..])),
    };
    known.unwrap_or((ManifestHead::Unknown, &[]))
}
