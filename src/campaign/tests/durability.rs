//! Kills, cuts and flipped bits, on a store whose packs and tables are tiny.

use crate::budget::Budget;
use crate::campaign::{self, Bounds, Campaign, Observer, Question, Settings};
use crate::error::Result;
use crate::format::claim::{Claim, Step};
use crate::position::Position;
use crate::proof::{NeededMembers, totals_of};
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
    let store =
        Store::open_writer(root, &StoreOptions { is_thorough: true, ..Default::default() })?;
    let budget = Budget::single(64 << 20);
    let settings = Settings { verify_as_it_goes: true, ..Settings::default() };
    Campaign::new(store, budget, settings, heard.clone())
}

/// Notes each result that is verified.
fn solve_all(root: &Path, positions: &[&[u32]], verified: &mut Vec<Claim>) -> Result<()> {
    let mut campaign = open(root, &Arc::default())?;
    for numbers in positions {
        let question = Question { all_moves: false, verify: true };
        campaign::solve(&mut campaign, &position(numbers), question, &Stop::default())?;
        *verified = verified_claims(campaign.store());
    }
    campaign.close()
}

fn verified_claims(store: &Store) -> Vec<Claim> {
    let catalogue = store.catalogue();
    let verified = catalogue.claims().iter().filter(|stored| catalogue.is_marked(&stored.digest));
    verified.map(|stored| stored.claim.clone()).collect()
}

fn files(root: &Path) -> Vec<PathBuf> {
    let folders = [root.into(), root.join("packs"), root.join("tables")];
    let paths = folders.iter().flat_map(fs::read_dir).flatten().map(|file| file.unwrap().path());
    let mut paths = Vec::from_iter(paths.filter(|path| path.is_file() && !path.ends_with("lock")));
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
    EARLIER.chunks(3).for_each(|some| solve_all(folder.path(), some, &mut verified).unwrap());
    let count =
        |extension| files(folder.path()).iter().filter(|f| f.extension() == extension).count();
    assert!(count(Some("pack".as_ref())) > 1 && count(Some("table".as_ref())) > 0);
    (folder, verified)
}

/// The next run. Says what it told the user, and how many members it then has.
fn resume_and_check(root: &Path, verified: &[Claim], naive: &mut Naive) -> (Vec<String>, u64) {
    let (heard, stop) = (Arc::default(), Stop::default());
    let mut campaign = open(root, &heard).unwrap();
    campaign::search(&mut campaign, &[], Bounds::default(), &stop).unwrap();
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
    let members = now.iter().filter(|claim| claim.step == Step::Journal);
    let members = Vec::from_iter(members.map(|claim| claim.position.clone()));
    NeededMembers::of(&store, &members, 1 << 26, &stop).unwrap();
    let (messages, mut faults) = (heard.0.lock().clone(), vec![]);
    campaign::audit(&mut campaign, &mut faults, &stop).unwrap();
    assert_eq!(faults, [""; 0]);
    (messages, totals_of(&store).finite_positions)
}

fn harm(root: &Path, random: &mut fastrand::Rng) -> PathBuf {
    let file = random.choice(files(root)).unwrap();
    let mut bytes = fs::read(&file).unwrap();
    // A changed version is a later format, which is refused.
    let place = random.usize(12..bytes.len());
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
        match seed % 5 {
            0 => kill(root, random, |root, is_real| {
                let mut rehearsed = vec![];
                solve_all(root, &LATER, if is_real { &mut verified } else { &mut rehearsed })
            }),
            1 => kill(root, random, |root, _| {
                campaign::compact(&mut open(root, &Arc::default())?, &stop).map(drop)
            }),
            2 => {
                harm(root, random);
                kill(root, random, |root, _| {
                    let mut campaign = open(root, &Arc::default())?;
                    campaign::search(&mut campaign, &[], Bounds::default(), &stop).map(drop)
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
        assert!(seed % 5 > 1 || is_quiet, "{messages:?}");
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
        fs::remove_dir_all(folder.path().join("damaged")).unwrap();
        assert!(Store::open_reader(folder.path()).unwrap().disk_bytes() < size / 2 * 3);
    }
}

#[test]
fn a_table_that_is_damaged_while_it_is_in_use_is_named_and_rejects_nothing() {
    let ((folder, _), heard) = (filled(), Arc::default());
    let mut campaign = open(folder.path(), &heard).unwrap();
    let unchecked = Question::default();
    campaign.settings.verify_as_it_goes = false;
    campaign::solve(&mut campaign, &position(LATER[0]), unchecked, &Stop::default()).unwrap();
    for table in
        files(folder.path()).iter().filter(|file| file.extension() == Some("table".as_ref()))
    {
        let file = fs::File::options().write(true).open(table).unwrap();
        let zeros = vec![0; file.metadata().unwrap().len() as usize / 2];
        std::os::unix::fs::FileExt::write_all_at(&file, &zeros, 16).unwrap();
    }
    let checked = Question { verify: true, ..unchecked };
    let answer = campaign::solve(&mut campaign, &position(LATER[0]), checked, &Stop::default());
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
