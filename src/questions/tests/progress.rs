//! What long work tells its observer.

use super::*;

#[derive(Default)]
struct Counts {
    /// Each activity, with its length and how much of it was done.
    activities: Mutex<Vec<(String, Option<u64>, u64)>>,
    shapes: Mutex<u64>,
}

impl Observer for Counts {
    fn begin(&self, activity: &str, length: Option<u64>) {
        self.activities.lock().push((activity.into(), length, 0));
    }

    fn advance(&self, length: u64) {
        self.activities.lock().last_mut().into_iter().for_each(|(.., done)| *done += length);
    }

    fn found_block(&self, shapes: u64) {
        *self.shapes.lock() += shapes;
    }
}

#[test]
fn tracing_the_journal_for_compact_counts_up_to_its_length() {
    let (counts, stop) = (Arc::new(Counts::default()), Stop::default());
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open_writer(&folder.path().join("store"), &Default::default()).unwrap();
    let settings = Settings { use_tablebase: false, ..Settings::default() };
    let mut campaign =
        Campaign::new(store, Budget::single(1 << 28), settings, counts.clone()).unwrap();
    for position in ["9,11", "10,13,27", "11,17,24"] {
        solve(&mut campaign, &position.parse().unwrap(), Question::default(), &stop).unwrap();
    }
    let batches = campaign.store().catalogue().batches().len() as u64;
    let before = compact::Holding::of(campaign.store());
    compact::compact(&mut campaign, compact::Keep::WhatIsNeeded, before, &stop).unwrap();
    let activities = counts.activities.lock();
    let tracing = ("finding what the results rest on".into(), Some(batches), batches);
    assert!(batches > 1 && activities.contains(&tracing), "{activities:?}");
}

#[test]
fn checking_a_proof_counts_its_shapes() {
    let (counts, stop) = (Arc::new(Counts::default()), Stop::default());
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/8-14.proof");
    let check = recheck::Recheck {
        budget: Budget::single(1 << 28),
        observer: counts.clone(),
        destination: None,
        disk: Default::default(),
        stop: &stop,
    };
    let checked = check.file(recheck::Opened::of(fixture.as_ref(), 1 << 28).unwrap()).unwrap();
    assert!(checked.totals.shapes > 0);
    assert_eq!(*counts.shapes.lock(), checked.totals.shapes);
}
