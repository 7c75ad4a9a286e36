//! What the fuzzers of `fuzz/` call. Any input may be refused, and none may cause a panic.

use crate::campaign::status::Status;
use crate::input::{Arrival, Text, read_positions_from};
use crate::position::{Naming, Position};
use crate::proof::{Checker, Limits, ProofReader};
use crate::stop::Stop;
use crate::store::{Store, frame};
use std::path::Path;
use std::time::Duration;

const MEMORY: u64 = 32 << 20;

/// A position that is read must read the same from its own name.
pub fn position(bytes: &[u8]) {
    if let Ok(position) = String::from_utf8_lossy(bytes).parse::<Position>() {
        assert_eq!(position.to_string().parse::<Position>().ok(), Some(position));
    }
}

/// The first byte says whether the rest comes through a pipe, and whether it lists gaps.
pub fn list(bytes: &[u8]) {
    let (Some((first, rest)), name) = (bytes.split_first(), Path::new("list")) else { return };
    let arrival = if first % 2 == 1 { Arrival::Streamed } else { Arrival::Whole };
    let mut last_line = 0;
    let naming = if first & 2 == 0 { Naming::Generators } else { Naming::Gaps };
    let _ = Text::of(std::io::Cursor::new(rest.to_vec()), name).and_then(|text| {
        read_positions_from(text, name, naming, arrival, &mut |row| {
            assert!(arrival == Arrival::Streamed || row.line >= last_line);
            last_line = row.line;
            Ok(())
        })
    });
}

/// The bytes are a proof's contents before compression, so that its checksum holds.
pub fn proof(bytes: &[u8]) {
    let file = zstd::bulk::compress(bytes, 1).expect("it compresses in memory");
    let stop = Stop::default().within(Some(Duration::from_millis(200)));
    let limits =
        Limits { memory: MEMORY, disk: Default::default(), directory: tempfile::env::temp_dir() };
    let _ = ProofReader::new(&file[..], Path::new("proof"), MEMORY)
        .and_then(|file| Checker::new(limits, &stop)?.check_file(file, |_| ()));
}

/// The bytes take the place of one file of a small store, with the checksums of their frames mended.
pub fn store(bytes: &[u8]) {
    const FILES: [&str; 3] = ["packs/000001.pack", "packs/000001.index", "manifest"];
    let Some((first, rest)) = bytes.split_first() else { return };
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/store-format-1");
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::fs::create_dir(folder.path().join("packs")).expect("a folder in it");
    // An index would stand in for a changed pack, so only the files before this one are there.
    let changed = usize::from(*first) % FILES.len();
    for name in &FILES[..changed] {
        std::fs::copy(fixture.join(name), folder.path().join(name)).expect("the fixture is there");
    }
    std::fs::write(folder.path().join(FILES[changed]), with_checksums(rest)).expect("a file");

    let Ok(store) = Store::open_reader(folder.path()) else { return };
    Status::of(&store);
    let catalogue = store.catalogue();
    for block in catalogue.blocks() {
        for index in 0..block.found.segments {
            let segment = store.read_segment(&block.name_of(index));
            let _ = segment.and_then(|segment| crate::verify::unpack(&segment, MEMORY));
        }
    }
    for index in 0..catalogue.batches().len() {
        let _ = store.batch(index).and_then(|batch| batch.for_each(|_| Ok(())));
    }
}

fn with_checksums(bytes: &[u8]) -> Vec<u8> {
    let (mut mended, mut offset) = (bytes.to_vec(), 0);
    while let Some(start) = frame::next_marker(bytes, offset) {
        let parts = frame::split(&bytes[start..]);
        if let Some((frame, _)) = parts.and_then(|it| frame::encode(it.head, it.bulk).ok()) {
            mended[start..][..frame.len()].copy_from_slice(&frame);
        }
        offset = start;
    }
    mended
}
