use super::*;
use crate::format::claim::Step;
use crate::format::segment::SegmentHead;
use std::fs;

const PIECES: u32 = 40;

/// Incompressible, and large enough that the pieces fill several packs.
fn segment(number: u32) -> Segment {
    let mut random = fastrand::Rng::with_seed(number.into());
    let head = SegmentHead {
        half: vec![2, 2 * number + 3],
        index: 0,
        shapes: number + 2,
        winning_rows: vec![],
        tail: Default::default(),
    };
    Segment { head, packed_rows: (0..3000).map(|_| random.u8(..)).collect() }
}

fn claim() -> Claim {
    Claim { position: vec![5], step: Step::Prime }
}

fn filled() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open_writer(folder.path(), &Default::default()).unwrap();
    (0..PIECES).for_each(|number| store.add_segment(segment(number)).unwrap());
    (1..=3).for_each(|n| store.add_batch(Batch { members: n, packed: vec![n as u8; 50] }).unwrap());
    store.add_claim(claim()).unwrap();
    store.sync(Some(b"frontier".to_vec())).unwrap();
    store.close().unwrap();
    folder
}

/// How many of the segments the store has. Each that it has must be right.
fn held(store: &Store) -> u32 {
    let held = (0..PIECES).map(segment).filter(|s| store.summary(&s.head.half).segments == 1);
    held.inspect(|s| assert_eq!(store.segment(&s.head.half, 0).unwrap(), *s)).count() as u32
}

fn files(root: &Path) -> Vec<PathBuf> {
    let packs = fs::read_dir(root.join("packs")).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> = packs.chain([root.join("manifest")]).collect();
    files.sort();
    files
}

#[test]
fn everything_is_there_after_reopening() {
    let folder = filled();
    assert!(files(folder.path()).len() > 6);
    for store in
        [Store::open_reader(folder.path()), Store::open_writer(folder.path(), &Default::default())]
    {
        let store = store.unwrap();
        assert_eq!((held(&store), store.checkpoint()), (PIECES, &b"frontier"[..]));
        assert_eq!(store.batch(2).unwrap().packed, [3; 50]);
        assert_eq!(store.catalogue().claims()[0].claim, claim());
        assert!(store.take_damage().is_empty());
    }
}

#[test]
fn any_damage_to_any_file_is_named_once_and_takes_no_more_than_that_file() {
    let mut random = fastrand::Rng::with_seed(1);
    for place in 0..files(filled().path()).len() {
        for harm in ["cut", "flip", "remove"] {
            let folder = filled();
            let path = &files(folder.path())[place];
            let mut bytes = fs::read(path).unwrap();
            let at = random.usize(frame::HEADER_BYTES..bytes.len());
            bytes[at] ^= 1 << random.u8(..8);
            match harm {
                "cut" => fs::write(path, &bytes[..at]).unwrap(),
                "flip" => fs::write(path, &bytes).unwrap(),
                _ => fs::remove_file(path).unwrap(),
            }
            let store = Store::open_writer(folder.path(), &Default::default()).unwrap();
            let damage = store.take_damage();
            assert!(
                matches!(&damage[..], [Error::Damaged { path: p, .. }] if p == path),
                "{harm} {damage:?}"
            );
            let is_pack = path.extension().is_some_and(|extension| extension == "pack");
            assert!(held(&store) >= PIECES - if is_pack { 11 } else { 0 }, "{harm} {path:?}");
            assert_eq!(store.catalogue().claims().is_empty(), is_pack);
            assert_eq!(store.catalogue().to_mend().is_some(), is_pack);

            (0..PIECES).for_each(|number| store.add_segment(segment(number)).unwrap());
            drop(store);
            let store = Store::open_writer(folder.path(), &Default::default()).unwrap();
            assert_eq!((held(&store), store.take_damage().len()), (PIECES, 0), "{harm} {path:?}");
        }
    }
}

#[test]
fn a_write_that_a_crash_cut_short_is_dropped_quietly() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open_writer(folder.path(), &Default::default()).unwrap();
    (0..3).for_each(|number| store.add_segment(segment(number)).unwrap());
    drop(store);
    let pack = File::options().write(true).open(&files(folder.path())[1]).unwrap();
    pack.set_len(pack.metadata().unwrap().len() - 100).unwrap();
    let store = Store::open_writer(folder.path(), &Default::default()).unwrap();
    assert_eq!((held(&store), store.take_damage().len()), (2, 0));
}

#[test]
fn damage_after_opening_is_caught_on_reading() {
    let folder = filled();
    let store = Store::open_reader(folder.path()).unwrap();
    let pack = folder.path().join("packs/000001.pack");
    File::options().write(true).open(&pack).unwrap().write_all_at(b"xx", 1000).unwrap();
    let read = store.segment(&segment(0).head.half, 0);
    assert!(matches!(read, Err(Error::Damaged { path, .. }) if path == pack));
}

#[test]
fn the_journal_ends_at_a_voided_batch_and_marks_go_with_their_pieces() {
    let folder = filled();
    let store = Store::open_writer(folder.path(), &Default::default()).unwrap();
    let digests: Vec<Digest> = store.catalogue().batches().iter().map(|b| b.place.digest).collect();
    digests.iter().for_each(|&digest| store.mark(digest).unwrap());
    assert_eq!(store.catalogue().verified_batches(), 3);
    store.void(vec![digests[1]]).unwrap();
    store.add_batch(Batch { members: 2, packed: vec![2; 50] }).unwrap();
    drop(store);
    let store = Store::open_reader(folder.path()).unwrap();
    assert_eq!((store.catalogue().batches().len(), store.catalogue().verified_batches()), (2, 1));
}

#[test]
fn a_block_counts_its_segments_and_marks_up_to_the_first_that_is_missing() {
    let store = Store::open_scratch(None, None).unwrap();
    let numbered = |index: u32| {
        let head = SegmentHead { index, winning_rows: vec![300 * index], ..segment(0).head };
        Segment { head, ..segment(0) }
    };
    let digest = |index| store.catalogue().block(&[2, 3]).unwrap().digest(index).unwrap();
    let rows =
        || [store.summary(&[2, 3]), store.verified().summary(&[2, 3])].map(|it| it.winning_rows);
    [0, 2, 3].into_iter().for_each(|index| store.add_segment(numbered(index)).unwrap());
    [0, 2].into_iter().for_each(|index| store.mark(digest(index)).unwrap());
    assert_eq!(rows(), [[0], [0]]);
    store.add_segment(numbered(1)).unwrap();
    assert_eq!(rows(), [vec![0, 300, 600, 900], vec![0]]);
    let second = digest(1);
    store.mark(second).unwrap();
    assert_eq!(rows()[1], [0, 300, 600]);
    assert_eq!(store.segment(&[2, 3], 2).unwrap(), numbered(2));

    store.void(vec![second]).unwrap();
    assert!(!store.catalogue().is_marked(&second) && store.catalogue().is_marked(&digest(2)));
    store.add_segment(numbered(1)).unwrap();
    assert_eq!(rows()[1], [0], "the same segment again needs a new mark");
    store.begin_audit().unwrap();
    assert!(rows()[1].is_empty() && !store.catalogue().is_marked(&digest(2)));
}

#[test]
fn a_scratch_store_reads_its_base_and_leaves_it_alone() {
    let folder = filled();
    let contents = || Vec::from_iter(files(folder.path()).iter().map(|f| fs::read(f).unwrap()));
    let before = contents();
    let store = Store::open_scratch(Some(folder.path()), None).unwrap();
    let new = segment(PIECES);
    store.add_segment(new.clone()).unwrap();
    store.close().unwrap();
    assert_eq!((held(&store), store.segment(&new.head.half, 0).unwrap()), (PIECES, new));
    assert!(contents() == before);
}

#[test]
fn unchecked_batches_are_passed_over_unless_a_claim_may_rest_on_them() {
    let folder = filled();
    let batches_left = |claim_is_checked: bool| {
        let store = Store::open_scratch(Some(folder.path()), None).unwrap();
        let batch = store.catalogue().batches()[0].place.digest;
        let claim = store.catalogue().claims()[0].digest;
        store.mark(batch).unwrap();
        if claim_is_checked {
            store.mark(claim).unwrap();
        }
        let needed = store.catalogue().needed_batches() as u32;
        assert_eq!(store.length_to_seal(needed), if claim_is_checked { 1 } else { 3 });
        store.pass_over_unchecked_tail().unwrap();
        (store.catalogue().batches().len(), store.catalogue().verified_batches())
    };
    assert_eq!((batches_left(true), batches_left(false)), ((1, 1), (3, 1)));
}

#[test]
fn the_disk_budget_refuses_bulk_before_it_is_exceeded() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open_writer(
        folder.path(),
        &StoreOptions { disk: Some(50_000), ..Default::default() },
    )
    .unwrap();
    let added = (0..PIECES).try_for_each(|number| store.add_segment(segment(number)));
    assert!(matches!(added, Err(Error::Disk(_))));
    store.close().unwrap();
    let size: u64 = files(folder.path()).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!((40_000..=50_000).contains(&size), "{size}");
}
