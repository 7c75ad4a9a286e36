//! Kills, cuts and flipped bits, on a store whose packs and tables are tiny.

use crate::budget::Budget;
use crate::campaign::{Bounds, Campaign, Observer, Settings};
use crate::disk::DiskBudget;
use crate::error::Result;
use crate::format::claim::{Claim, Step};
use crate::position::Position;
use crate::proof::{NeededMembers, totals_of};
use crate::questions::compact::{Holding, Keep, compact};
use crate::questions::{self, Question};
use crate::stop::Stop;
use crate::store::frame::crash;
use crate::store::{Store, StoreOptions};
use crate::testing::{Naive, position};
use parking_lot::Mutex;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const EARLIER: [&[u32]; 9] = [
    &[9, 11, 25],
    &[12, 15, 18],
    &[13, 17, 27],
    &[8, 14],
    &[11, 13, 29],
    &[9, 10, 12, 17],
    &[11, 17, 71],
    &[13, 15, 17],
    &[13, 15, 19],
];
const LATER: [&[u32]; 3] = [&[13, 19, 42, 53], &[13, 14, 24], &[12, 17, 21]];

/// Packs are a small part of the budget, so this gives many of them.
const AMPLE_BUDGET: u64 = 16 << 20;

/// Less than the store takes once it is filled.
const EVICTING_BUDGET: u64 = 300 << 10;

#[derive(Default)]
struct Messages(Mutex<Vec<String>>);

impl Observer for Messages {
    fn warn(&self, message: &str) {
        self.0.lock().push(message.into());
    }

    fn announce(&self, message: &str) {
        self.warn(message);
    }
}

fn open(root: &Path, heard: &Arc<Messages>) -> Result<Campaign> {
    open_within(root, AMPLE_BUDGET, heard)
}

fn open_within(root: &Path, disk: u64, heard: &Arc<Messages>) -> Result<Campaign> {
    let disk = Some(DiskBudget::new(Some(disk)));
    let options = StoreOptions { is_thorough: true, disk, ..Default::default() };
    let store = Store::open_writer(root, &options)?;
    let budget = Budget::single(64 << 20);
    let settings = Settings { verify_as_it_goes: true, ..Settings::default() };
    Campaign::new(store, budget, settings, heard.clone())
}

/// Notes each result that is verified.
fn solve_all(
    mut campaign: Campaign,
    positions: &[&[u32]],
    verified: &mut Vec<Claim>,
) -> Result<()> {
    for numbers in positions {
        let question = Question::verified();
        questions::solve(&mut campaign, &position(numbers), question, &Stop::default())?;
        *verified = verified_claims(campaign.store());
    }
    campaign.close()
}

fn verified_claims(store: &Store) -> Vec<Claim> {
    let catalogue = store.catalogue();
    let verified = catalogue.claims().iter().filter(|stored| catalogue.is_verified(stored));
    verified.map(|stored| stored.claim.clone()).collect()
}

fn files(root: &Path) -> Vec<PathBuf> {
    let folders = [root.into(), root.join("ledger"), root.join("packs"), root.join("tables")];
    let paths = folders.iter().flat_map(fs::read_dir).flatten().map(|file| file.unwrap().path());
    let has_data = |path: &PathBuf| !path.ends_with("lock") && !path.ends_with("guard");
    let mut paths = Vec::from_iter(paths.filter(|path| path.is_file() && has_data(path)));
    paths.sort();
    paths
}

fn copy_of(root: &Path) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for file in files(root) {
        let target = copy.path().join(file.strip_prefix(root).unwrap());
        fs::create_dir_all(target.parent().unwrap()).and_then(|()| fs::copy(file, target)).unwrap();
    }
    copy
}

fn filled() -> (tempfile::TempDir, Vec<Claim>) {
    let (folder, mut verified) = (tempfile::tempdir().unwrap(), vec![]);
    for some in EARLIER.chunks(3) {
        solve_all(open(folder.path(), &Arc::default()).unwrap(), some, &mut verified).unwrap();
    }
    let count =
        |extension| files(folder.path()).iter().filter(|f| f.extension() == extension).count();
    assert!(count(Some("pack".as_ref())) > 1 && count(Some("table".as_ref())) > 0);
    (folder, verified)
}

/// The next run. Says what it told the user, and how many members it then has.
fn resume_and_check(root: &Path, verified: &[Claim], naive: &mut Naive) -> (Vec<String>, u64) {
    let (heard, stop) = (Arc::default(), Stop::default());
    let mut campaign = open(root, &heard).unwrap();
    questions::search(&mut campaign, &[], Bounds::default(), &stop).unwrap();
    let (store, now) = (campaign.store().clone(), verified_claims(campaign.store()));
    for claim in verified {
        let is_again = |it: &Claim| {
            it.position == claim.position && it.step.proves_p() == claim.step.proves_p()
        };
        assert!(now.iter().any(is_again), "{claim:?} is lost");
    }
    for Claim { position, step } in &now {
        let finite =
            Position::named(position.clone()).reduced().filter(|all| all.generators() == position);
        if finite.is_some_and(|all| all.genus() < 25) {
            assert_eq!(naive.is_p(position), step.proves_p(), "{position:?}");
        }
    }
    let (messages, mut faults) = (heard.0.lock().clone(), vec![]);
    questions::audit(&mut campaign, &mut faults, &stop).unwrap();
    assert_eq!(faults, [""; 0]);
    let members = now.iter().filter(|claim| claim.step == Step::Journal);
    let members = Vec::from_iter(members.map(|claim| claim.position.clone()));
    NeededMembers::of(&store, &members, 1 << 26, &stop).unwrap();
    (messages, totals_of(&store).finite_positions)
}

fn harm(root: &Path, random: &mut fastrand::Rng) -> PathBuf {
    let file = random.choice(files(root)).unwrap();
    let mut bytes = fs::read(&file).unwrap();
    let place = random.usize(..bytes.len());
    bytes[place] ^= 1 << random.u8(..8);
    match random.u8(..5) {
        0 => fs::remove_file(&file).unwrap(),
        1 => fs::write(&file, &bytes[..place]).unwrap(),
        _ => fs::write(&file, bytes).unwrap(),
    }
    file
}

/// Kills `work` at a step drawn from all that it takes.
fn kill(root: &Path, random: &mut fastrand::Rng, mut work: impl FnMut(&Path, bool) -> Result<()>) {
    let rehearsal = copy_of(root);
    crash::after(usize::MAX, rehearsal.path());
    work(rehearsal.path(), false).unwrap();
    let steps = usize::MAX - crash::after(usize::MAX, rehearsal.path()).unwrap();
    crash::after(random.usize(..steps), root);
    let _ = work(root, true);
    crash::after(usize::MAX, root);
}

fn trials(seeds: std::ops::Range<u64>) {
    let ((base, earlier), mut naive, stop) = (filled(), Naive::default(), Stop::default());
    for seed in seeds {
        println!("trial {seed}");
        let (folder, mut verified) = (copy_of(base.path()), earlier.clone());
        let (root, random) = (folder.path(), &mut fastrand::Rng::with_seed(seed));
        let mut harmed = None;
        let kind = seed % 8;
        match kind {
            0 | 1 => kill(root, random, |root, is_real| {
                // With the small budget both blocks and the journal are evicted on the way.
                let disk = if kind == 1 { EVICTING_BUDGET } else { AMPLE_BUDGET };
                let mut rehearsed = vec![];
                let verified = if is_real { &mut verified } else { &mut rehearsed };
                solve_all(open_within(root, disk, &Arc::default())?, &LATER, verified)
            }),
            2 | 3 => kill(root, random, |root, _| {
                let keep = if kind == 2 { Keep::WhatIsNeeded } else { Keep::ResultsOnly };
                let mut campaign = open(root, &Arc::default())?;
                let before = Holding::of(campaign.store());
                compact(&mut campaign, keep, before, &stop).map(drop)
            }),
            4 | 5 => {
                harm(root, random);
                kill(root, random, |root, _| {
                    let disk = if kind == 5 { EVICTING_BUDGET } else { AMPLE_BUDGET };
                    let mut campaign = open_within(root, disk, &Arc::default())?;
                    questions::search(&mut campaign, &[], Bounds::default(), &stop).map(drop)
                });
            }
            _ => harmed = Some(harm(root, random)),
        }
        let (messages, _) = resume_and_check(root, &verified, &mut naive);
        let names = |file: &PathBuf| match file.extension() {
            Some(extension) if extension == "table" => ".table is".into(),
            _ => format!("{} is damaged", file.display()),
        };
        let is_named =
            harmed.iter().all(|file| messages.iter().any(|it| it.contains(&names(file))));
        assert!(is_named, "{harmed:?}: {messages:?}");
        let is_quiet =
            messages.iter().all(|it| !it.contains("damaged") && !it.contains("rejected"));
        assert!(kind > 3 || is_quiet, "{messages:?}");
    }
}

#[test]
fn seeded_kills_and_damage_lose_no_verified_result_and_give_no_wrong_one() {
    trials(0..40);
}

#[test]
#[ignore = "slow; `scripts/test -- --include-ignored` runs it"]
fn many_more_seeded_kills_and_damage() {
    trials(40..240);
}

#[test]
fn the_budget_of_the_trials_makes_the_store_evict_both_kinds_of_bulk() {
    let (folder, mut verified) = filled();
    let campaign = open_within(folder.path(), EVICTING_BUDGET, &Arc::default()).unwrap();
    let store = campaign.store().clone();
    solve_all(campaign, &LATER, &mut verified).unwrap();
    let catalogue = store.catalogue();
    assert!(catalogue.dropped_members().evicted > 0);
    assert!(catalogue.blocks().any(|block| block.is_evicted(0)));
}

#[test]
fn a_migration_survives_a_kill_at_every_step() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    for name in ["store-format-1", "store-format-2", "store-with-table"] {
        let whole = Store::open_reader(&fixtures.join(name)).unwrap();
        let (verified, totals) = (verified_claims(&whole), totals_of(&whole));
        for steps in 0.. {
            let folder = copy_of(&fixtures.join(name));
            crash::after(steps, folder.path());
            let has_ended = Store::open_writer(folder.path(), &Default::default()).is_ok();
            crash::after(usize::MAX, folder.path());
            let reader = Store::open_reader(folder.path()).unwrap();
            let writer = Store::open_writer(folder.path(), &Default::default()).unwrap();
            for store in [reader, writer] {
                assert_eq!(
                    (verified_claims(&store), totals_of(&store)),
                    (verified.clone(), totals)
                );
                assert!(store.take_damage().is_empty(), "{name} after {steps} steps");
            }
            if has_ended {
                assert!(steps > 2);
                break;
            }
        }
    }
}

#[test]
fn a_lost_batch_takes_none_of_the_later_ones_with_it() {
    let (folder, verified) = filled();
    // The second loss lies before the record that says that the first is mended.
    for _ in 0..2 {
        let store = Store::open_reader(folder.path()).unwrap();
        let (first, members) = (store.catalogue().batches()[0], totals_of(&store).finite_positions);
        let pack = folder.path().join(format!("packs/{:06}.pack", first.place.pack));
        let (mut bytes, size) = (fs::read(&pack).unwrap(), store.disk_bytes());
        bytes[first.place.offset as usize + first.place.length as usize - 1] ^= 1;
        let later_batches = store.catalogue().batches().len() - 1;
        drop(store);
        fs::write(pack, bytes).unwrap();
        let orphans =
            open(folder.path(), &Arc::default()).unwrap().store().catalogue().orphans().len();
        assert_eq!(orphans, later_batches);

        let (_, after) = resume_and_check(folder.path(), &verified, &mut Naive::default());
        assert!(after.abs_diff(members) <= first.members.into(), "{members} became {after}");
        assert!(Store::open_reader(folder.path()).unwrap().disk_bytes() < size / 2 * 3);
    }
}

#[test]
fn a_table_that_is_altered_or_cut_while_it_is_in_use_is_named_and_rejects_nothing() {
    harm_tables_in_use(|file| {
        let zeros = vec![0; file.metadata().unwrap().len() as usize / 2];
        std::os::unix::fs::FileExt::write_all_at(&file, &zeros, 16).unwrap();
    });
    harm_tables_in_use(|file| file.set_len(0).unwrap());
}

fn harm_tables_in_use(harm: fn(fs::File)) {
    let ((folder, _), heard) = (filled(), Arc::default());
    let mut campaign = open(folder.path(), &heard).unwrap();
    let unchecked = Question::default();
    campaign.settings.verify_as_it_goes = false;
    questions::solve(&mut campaign, &position(LATER[0]), unchecked, &Stop::default()).unwrap();
    for table in
        files(folder.path()).iter().filter(|file| file.extension() == Some("table".as_ref()))
    {
        harm(fs::File::options().write(true).open(table).unwrap());
    }
    let checked = Question { verify: true, ..unchecked };
    let answer = questions::solve(&mut campaign, &position(LATER[0]), checked, &Stop::default());
    let heard = heard.0.lock();
    assert!(answer.unwrap().verified && heard.iter().any(|it| it.contains(".table is damaged")));
    assert!(heard.iter().all(|message| !message.contains("rejected")), "{heard:?}");
}

#[test]
fn a_sealed_member_counts_only_if_its_batch_is_an_earlier_one() {
    use crate::store::tables::{Journal, Sealing};
    let ((folder, _), stop) = (filled(), Stop::default());
    let store = Store::open_reader(folder.path()).unwrap();
    let (length, sealing) = (store.journal_length(), Sealing::within(1 << 26).leaving_no_tail());
    let tables = store.tables().cover(&store, length, sealing, &stop).unwrap();
    let last = store.batch(length as usize - 1).unwrap();
    for (limit, is_accepted) in [(length - 1, true), (0, false)] {
        let mut checker = crate::verify::JournalChecker::default();
        checker.rely_on(tables.clone(), limit);
        assert_eq!(checker.check(&last, &stop).is_ok(), is_accepted);
    }
}
