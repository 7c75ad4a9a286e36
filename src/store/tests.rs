use super::*;
use crate::format::claim::Step;
use crate::format::journal::Batch;
use crate::format::name::Engine;
use crate::format::segment::{Rows, Segment, SegmentHead, SegmentSource};
use crate::store::seal::TEST_SEAL;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

const PIECES: u32 = 40;

/// Incompressible, and large enough that the pieces fill several packs.
fn segment(number: u32) -> Segment {
    let (mut random, mut rows) = (fastrand::Rng::with_seed(number.into()), Rows::default());
    let head = SegmentHead {
        engine: Engine::Gcd2,
        core: vec![2, 2 * number + 3],
        index: 0,
        shapes: 1 << 30,
        winning_rows: vec![],
        tail: Default::default(),
    };
    for _ in head.rows() {
        (0..4).for_each(|part| rows.push(part << 28 | random.u32(..1 << 28)));
        rows.end_row();
    }
    Segment { head, packed_rows: rows.pack() }
}

fn name(number: u32) -> SegmentName {
    SegmentName::of_half(&[2, 2 * number + 3], 0)
}

fn claim() -> Claim {
    Claim { position: vec![5], step: Step::Prime }
}

/// Its budget is ample, and yet so small that a pack holds only some ten segments.
fn writer(root: &Path) -> Store {
    writer_within(root, 32 << 20)
}

fn writer_within(root: &Path, bytes: u64) -> Store {
    let options = StoreOptions { disk: Some(DiskBudget::new(Some(bytes))), ..Default::default() };
    Store::open_writer(root, &options).unwrap()
}

fn add_verified(store: &Store, segment: Segment) {
    let name = segment.head.name();
    let digest = digest_of(&segment);
    assert_ne!(store.add_segment(segment).unwrap(), Added::Different);
    store.mark_segment(TEST_SEAL, name, digest).unwrap();
}

fn filled() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let store = writer(folder.path());
    (0..PIECES).for_each(|number| add_verified(&store, segment(number)));
    for members in 1..=3 {
        store.add_batch(Batch { members, packed: vec![members as u8; 50] }).unwrap();
    }
    store.add_claim(claim(), None, Grounds::default()).unwrap();
    store.sync(Some(b"frontier".to_vec())).unwrap();
    folder
}

/// How many of the segments are verified, and how many can be read. Each that is read must be right.
fn verified_and_readable(store: &Store) -> (u32, u32) {
    let verified = (0..PIECES)
        .filter(|&n| store.verified().summary(Engine::Gcd2, &name(n).core).segments == 1);
    let readable = (0..PIECES).filter(|&number| match store.read_segment(&name(number)) {
        Ok(read) => read == segment(number) || panic!("segment {number} is wrong"),
        Err(_) => false,
    });
    (verified.count() as u32, readable.count() as u32)
}

fn files(root: &Path) -> Vec<PathBuf> {
    let packs = fs::read_dir(root.join("packs")).unwrap().map(|entry| entry.unwrap().path());
    let others = ["manifest", "ledger/first", "ledger/second"].map(|name| root.join(name));
    let mut files: Vec<PathBuf> = packs.chain(others).collect();
    files.sort();
    files
}

fn size(root: &Path) -> u64 {
    files(root).iter().map(|file| file.metadata().unwrap().len()).sum()
}

fn flip(path: &Path, byte: usize, bit: u8) {
    let mut bytes = fs::read(path).unwrap();
    bytes[byte] ^= 1 << bit;
    fs::write(path, bytes).unwrap();
}

#[test]
fn everything_is_there_after_reopening() {
    let folder = filled();
    assert!(files(folder.path()).len() > 6);
    for store in [Store::open_reader(folder.path()).unwrap(), writer(folder.path())] {
        assert_eq!(verified_and_readable(&store), (PIECES, PIECES));
        assert_eq!(store.checkpoint(), b"frontier");
        assert_eq!(store.batch(2).unwrap().packed, [3; 50]);
        assert_eq!(store.catalogue().claims()[0].claim, claim());
        assert!(store.take_damage().is_empty());
    }
}

#[test]
fn any_damage_to_any_one_file_is_named_once_and_takes_no_result() {
    let mut random = fastrand::Rng::with_seed(1);
    for place in 0..files(filled().path()).len() {
        for harm in ["cut", "flip", "remove"] {
            let folder = filled();
            let path = &files(folder.path())[place];
            let bytes = fs::read(path).unwrap();
            let at = random.usize(frame::HEADER_BYTES..bytes.len());
            match harm {
                "cut" => fs::write(path, &bytes[..at]).unwrap(),
                "flip" => flip(path, at, random.u8(..8)),
                _ => fs::remove_file(path).unwrap(),
            }
            let store = writer(folder.path());
            let damage = store.take_damage();
            assert!(
                matches!(&damage[..], [Error::Damaged { path: p, .. }] if p == path),
                "{harm} {damage:?}"
            );
            let is_pack = path.extension().is_some_and(|extension| extension == "pack");
            let (verified, readable) = verified_and_readable(&store);
            assert!(readable >= PIECES - if is_pack { 11 } else { 0 }, "{harm} {path:?}");
            assert_eq!((verified, store.catalogue().claims().len()), (PIECES, 1));

            for number in 0..PIECES {
                assert_eq!(store.add_segment(segment(number)).unwrap(), Added::Same);
            }
            drop(store);
            let store = writer(folder.path());
            assert_eq!(verified_and_readable(&store), (PIECES, PIECES), "{harm} {path:?}");
            assert!(store.take_damage().is_empty(), "{harm} {path:?}");
        }
    }
}

#[test]
fn the_same_loss_in_both_files_of_the_ledger_has_the_claims_derived_again() {
    let folder = filled();
    for file in ["ledger/first", "ledger/second"] {
        flip(&folder.path().join(file), 100, 0);
    }
    let store = writer(folder.path());
    assert_eq!(store.take_damage().len(), 2);
    assert!(store.catalogue().claims().is_empty());
    assert_eq!(store.catalogue().to_mend(), Some(&[claim()][..]));
}

#[test]
fn every_flipped_bit_in_the_version_of_the_manifest_is_damage() {
    for bit in 0..32 {
        let folder = filled();
        let manifest = folder.path().join("manifest");
        flip(&manifest, frame::HEADER_BYTES - 4 + bit / 8, bit as u8 % 8);
        let store = writer(folder.path());
        let damage = store.take_damage();
        assert!(matches!(&damage[..], [Error::Damaged { path, .. }] if *path == manifest));
        assert_eq!(verified_and_readable(&store), (PIECES, PIECES));
        drop(store);
        assert!(writer(folder.path()).take_damage().is_empty());
    }
}

#[test]
fn a_write_that_a_crash_cut_short_is_dropped_quietly() {
    let folder = tempfile::tempdir().unwrap();
    let store = writer(folder.path());
    (0..3).for_each(|number| assert_eq!(store.add_segment(segment(number)).unwrap(), Added::New));
    drop(store);
    for file in ["ledger/first", "ledger/second"] {
        let file = File::options().write(true).open(folder.path().join(file)).unwrap();
        file.set_len(file.metadata().unwrap().len() - 10).unwrap();
    }
    let store = writer(folder.path());
    assert_eq!((verified_and_readable(&store), store.take_damage().len()), ((0, 2), 0));
}

#[test]
fn damage_after_opening_is_caught_on_reading() {
    let folder = filled();
    let store = Store::open_reader(folder.path()).unwrap();
    let pack = folder.path().join("packs/000001.pack");
    File::options().write(true).open(&pack).unwrap().write_all_at(b"xx", 1000).unwrap();
    let read = store.read_segment(&name(0));
    assert!(matches!(read, Err(Error::Damaged { path, .. }) if path == pack));
}

#[test]
fn the_journal_ends_at_a_voided_batch_and_marks_go_with_their_pieces() {
    let folder = filled();
    let store = writer(folder.path());
    let digests: Vec<Digest> = store.catalogue().batches().iter().map(|b| b.place.digest).collect();
    (0..)
        .zip(digests)
        .for_each(|(index, digest)| store.mark_batch(TEST_SEAL, index, digest).unwrap());
    assert_eq!(store.catalogue().verified_batches(), 3);
    store.void(TEST_SEAL, Voided { batches_from: Some(1), ..Voided::default() }).unwrap();
    store.add_batch(Batch { members: 2, packed: vec![2; 50] }).unwrap();
    drop(store);
    let store = Store::open_reader(folder.path()).unwrap();
    assert_eq!((store.catalogue().batches().len(), store.catalogue().verified_batches()), (2, 1));
}

#[test]
fn a_mark_counts_only_for_the_digest_that_it_names() {
    let store = Store::open_scratch(None, None).unwrap();
    store.add_segment(segment(0)).unwrap();
    store.mark_segment(TEST_SEAL, name(0), digest_of(&segment(1))).unwrap();
    store.add_batch(Batch { members: 1, packed: vec![1; 50] }).unwrap();
    store.mark_batch(TEST_SEAL, 0, Digest::default()).unwrap();
    store.add_claim(claim(), None, Grounds::default()).unwrap();
    store.mark_claim(TEST_SEAL, &claim().position, Digest::default(), Grounds::default()).unwrap();
    assert_eq!(verified_and_readable(&store), (0, 1));
    let catalogue = store.catalogue();
    assert!(catalogue.verified_batches() == 0 && !catalogue.is_verified(&catalogue.claims()[0]));
}

#[test]
fn a_block_counts_its_segments_and_marks_up_to_the_first_that_is_missing() {
    let store = Store::open_scratch(None, None).unwrap();
    let numbered = |index: u32| {
        // A segment has no say about the row 5, unless that is its own.
        let winning_rows = if index == 3 { vec![5, 1200] } else { vec![300 * index] };
        let head = SegmentHead { index, winning_rows, ..segment(0).head };
        Segment { head, ..segment(0) }
    };
    let rows = || {
        [store.summary(Engine::Gcd2, &[2, 3]), store.verified().summary(Engine::Gcd2, &[2, 3])]
            .map(|it| it.winning_rows)
    };
    [0, 2].into_iter().for_each(|index| add_verified(&store, numbered(index)));
    store.add_segment(numbered(3)).unwrap();
    assert_eq!(rows(), [[0], [0]]);
    store.add_segment(numbered(1)).unwrap();
    assert_eq!(rows(), [vec![0, 300, 600, 1200], vec![0]]);
    add_verified(&store, numbered(1));
    assert_eq!(rows()[1], [0, 300, 600]);
    assert_eq!(store.segment(Engine::Gcd2, &[2, 3], 2).unwrap(), numbered(2));

    let second = SegmentName::of_half(&[2, 3], 1);
    store.void(TEST_SEAL, Voided { segments: vec![second], ..Voided::default() }).unwrap();
    store.add_segment(numbered(1)).unwrap();
    assert_eq!(rows()[1], [0], "the same segment again needs a new mark");
}

#[test]
fn an_audit_counts_only_its_own_checks_and_hides_no_mark_from_anyone_else() {
    let folder = filled();
    let audits =
        [(0..5, AuditExit::Stopped, 5), (5..8, AuditExit::Ended, 8), (0..2, AuditExit::Stopped, 2)];
    for (checked, exit, expected) in audits {
        let store = writer(folder.path());
        store.begin_audit().unwrap();
        checked.for_each(|number| add_verified(&store, segment(number)));
        assert_eq!(verified_and_readable(&store).0, expected);
        assert_eq!(verified_and_readable(&Store::open_reader(folder.path()).unwrap()).0, PIECES);
        store.leave_audit(exit).unwrap();
        // These marks are those of a search in between.
        (0..PIECES).for_each(|number| add_verified(&store, segment(number)));
        store.shorten_ledger().unwrap();
    }
}

#[test]
fn a_scratch_store_reads_its_base_and_leaves_it_alone() {
    let folder = filled();
    let contents = || Vec::from_iter(files(folder.path()).iter().map(|f| fs::read(f).unwrap()));
    let before = contents();
    let store = Store::open_scratch(Some(folder.path()), None).unwrap();
    store.add_segment(segment(PIECES)).unwrap();
    assert_eq!(store.read_segment(&name(PIECES)).unwrap(), segment(PIECES));
    store.evict_segments(u64::MAX).unwrap();
    store.sync(None).unwrap();
    assert_eq!(verified_and_readable(&store), (PIECES, PIECES));
    assert!(contents() == before);
}

#[test]
fn unchecked_batches_are_passed_over_unless_a_claim_may_rest_on_them() {
    let folder = filled();
    let batches_left = |claim_is_checked: bool| {
        let store = Store::open_scratch(Some(folder.path()), None).unwrap();
        let batch = store.catalogue().batches()[0].place.digest;
        let digest = store.catalogue().claims()[0].digest;
        store.mark_batch(TEST_SEAL, 0, batch).unwrap();
        if claim_is_checked {
            store.mark_claim(TEST_SEAL, &claim().position, digest, Grounds::default()).unwrap();
        }
        store.pass_over_unchecked_tail().unwrap();
        (store.catalogue().batches().len(), store.catalogue().verified_batches())
    };
    assert_eq!((batches_left(true), batches_left(false)), ((1, 1), (3, 1)));
}

#[test]
fn a_store_evicts_to_stay_within_its_budget_and_keeps_every_mark() {
    const BUDGET: u64 = 90_000;
    let folder = tempfile::tempdir().unwrap();
    let store = writer_within(folder.path(), BUDGET);
    for number in 0..PIECES {
        add_verified(&store, segment(number));
        store.sync(None).unwrap();
        assert!(size(folder.path()) <= BUDGET);
    }
    let (verified, readable) = verified_and_readable(&store);
    assert!(verified == PIECES && (1..PIECES).contains(&readable), "{readable}");
    assert!(matches!(store.read_segment(&name(0)), Err(Error::Evicted { .. })));
    drop(store);

    let store = writer_within(folder.path(), BUDGET);
    assert_eq!(verified_and_readable(&store), (verified, readable));
    let other = Segment { head: segment(0).head, ..segment(1) };
    assert_eq!(store.add_segment(other).unwrap(), Added::Different);
    assert_eq!(store.add_segment(segment(0)).unwrap(), Added::Same);
    assert_eq!(store.verified().segment(Engine::Gcd2, &name(0).core, 0).unwrap(), segment(0));
    assert!(store.take_damage().is_empty());
}

#[test]
fn a_held_block_is_evicted_last() {
    let folder = filled();
    let (store, oldest) = (writer(folder.path()), name(0));
    let _hold = store.hold([(oldest.engine, &oldest.core[..])].into_iter());
    store.evict_segments(size(folder.path()) / 2).unwrap();
    assert!(store.read_segment(&oldest).is_ok() && verified_and_readable(&store).1 < PIECES / 2);
}

#[test]
fn what_cannot_fit_is_refused_and_evicts_nothing() {
    let folder = filled();
    let store = writer_within(folder.path(), 2 * size(folder.path()));
    assert!(matches!(store.make_room(3 * size(folder.path())), Err(Error::Disk(_))));
    assert_eq!(verified_and_readable(&store), (PIECES, PIECES));
}
