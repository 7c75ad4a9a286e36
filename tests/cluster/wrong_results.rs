//! A worker that lies, fails or repeats itself, beside honest ones.

use crate::SMALL_CONE;
use crate::format::journal::{BatchWriter, Member};
use crate::format::name::SegmentName;
use crate::format::segment::{Rows, Segment};
use crate::impostor::{ID, Impostor, NAME, tasks};
use crate::protocol::{
    CHUNK_BYTES, Order, Reply, Request, SegmentItem, TaskResult, Work, WorkerReport, version,
};
use crate::rig::{Rig, worker_entry};
use crate::store::frame::{self, unarchive};
use crate::store::record::Record;
use std::collections::HashMap;
use std::sync::LazyLock;

static TRUE_SEGMENTS: LazyLock<HashMap<SegmentName, Segment>> = LazyLock::new(|| {
    let mut segments = HashMap::new();
    for pack in &SMALL_CONE.packs {
        let mut rest = &pack[frame::HEADER_BYTES..];
        while let Some(frame) = frame::decode(rest) {
            if let Some(head) = unarchive(frame.head).and_then(Record::into_segment_head) {
                let key = head.name();
                segments.insert(key, Segment { head, packed_rows: frame.bulk.to_vec() });
            }
            rest = &rest[frame.bytes.len()..];
        }
    }
    segments
});

/// The first shape changes its value in row 1.
fn flip_a_cell(segment: &mut Segment) {
    let mut forged = Rows::default();
    for (offset, row) in segment.unpack().unwrap().iter().enumerate() {
        let is_flipped = |shape: &u32| offset == 1 && *shape == 0;
        let added = Some(0).filter(|shape| is_flipped(shape) && !row.contains(shape));
        added
            .into_iter()
            .chain(row.iter().copied().filter(|s| !is_flipped(s)))
            .for_each(|s| forged.push(s));
        forged.end_row();
    }
    segment.packed_rows = forged.pack();
}

/// Builds each segment by `alter`ing the true one, and gives `verdict` on every check.
fn results(
    impostor: &Impostor,
    work: Work,
    alter: fn(&mut Segment),
    verdict: TaskResult,
) -> Vec<TaskResult> {
    let build = |SegmentItem { name, .. }| {
        let Some(mut segment) = TRUE_SEGMENTS.get(&name).cloned() else {
            return TaskResult::Failed("a wrong block led to a segment that does not exist".into());
        };
        alter(&mut segment);
        TaskResult::Built(impostor.put(&Record::of_segment(segment.head), &segment.packed_rows))
    };
    match work {
        Work::Build(items) => items.into_iter().map(build).collect(),
        work => vec![verdict; tasks(&work)],
    }
}

/// Builds the cone with an impostor and two honest workers, and returns the impostor's entry and
/// what the coordinator said.
fn build_beside(
    act: impl FnMut(&Impostor, Order, WorkerReport) -> Vec<WorkerReport> + Send + 'static,
) -> (serde_json::Value, String) {
    let rig = Rig::new();
    LazyLock::force(&TRUE_SEGMENTS);
    let (_workers, _impostor) = (rig.two_workers(), Impostor::connect(&rig).serve(act));
    let run = rig.search("s", &SMALL_CONE.options).end();
    assert_eq!(run.code, 0, "{}", run.err);
    let summary = run.lines().pop().unwrap();
    SMALL_CONE.assert_built(&rig, "s", &summary);
    rig.folder.ok("verify --store s");
    let wrong = ["a", "b"].map(|name| &worker_entry(&summary["cluster"], name)["wrong_results"]);
    assert_eq!(wrong, [0, 0], "{}", run.err);
    (worker_entry(&summary["cluster"], NAME).clone(), run.err)
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn wrong_blocks_are_caught_though_their_maker_would_accept_them() {
    let act = |impostor: &Impostor, order: Order, report| {
        vec![WorkerReport {
            results: results(impostor, order.work, flip_a_cell, TaskResult::Accepted),
            ..report
        }]
    };
    let (impostor, said) = build_beside(act);
    assert_eq!(impostor["state"], "dismissed");
    assert!(said.contains("the worker impostor returned a wrong block"), "{said}");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_segment_of_another_block_is_not_stored() {
    let act = |impostor: &Impostor, order: Order, report| {
        let alter = |segment: &mut Segment| segment.head.core = vec![2, 1001];
        vec![WorkerReport {
            results: results(impostor, order.work, alter, TaskResult::Accepted),
            ..report
        }]
    };
    let (impostor, _) = build_beside(act);
    assert!(impostor["state"] == "dismissed" && impostor["shapes_built"] == 0);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_false_rejection_voids_nothing() {
    let act = |impostor: &Impostor, order: Order, report| {
        let verdict = TaskResult::Rejected("no reason".into());
        vec![WorkerReport { results: results(impostor, order.work, |_| {}, verdict), ..report }]
    };
    let (impostor, said) = build_beside(act);
    assert_eq!(impostor["state"], "dismissed");
    assert!(
        said.contains("rejected a segment that is right") && !said.contains("made again"),
        "{said}"
    );
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn only_the_first_report_on_the_very_order_counts() {
    let act = |impostor: &Impostor, order: Order, report: WorkerReport| {
        let rejected = TaskResult::Rejected("no reason".into());
        let wrong = WorkerReport {
            results: results(impostor, order.work.clone(), flip_a_cell, rejected),
            ..report.clone()
        };
        let right = WorkerReport {
            results: results(impostor, order.work, |_| {}, TaskResult::Accepted),
            ..report
        };
        vec![WorkerReport { order: [0; 32], ..wrong.clone() }, right.clone(), right, wrong]
    };
    let (impostor, _) = build_beside(act);
    assert!(impostor["tasks"] != 0 && impostor["wrong_results"] == 0, "{impostor}");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_dismissed_worker_is_refused_and_its_tasks_go_to_others() {
    let rig = Rig::new();
    let act = |impostor: &Impostor, order: Order, report| {
        let alter = |segment: &mut Segment| segment.head.index += 1;
        vec![WorkerReport {
            results: results(impostor, order.work, alter, TaskResult::Accepted),
            ..report
        }]
    };
    let (_liar, mut search) =
        (Impostor::connect(&rig).serve(act), rig.search("s", "--position 8,10,22"));
    search.wait_to_say("the worker impostor is dismissed");
    assert!(Impostor::connect(&rig).take().unwrap_err().contains("returned 2 wrong results"));
    let _honest = rig.worker("honest", "");
    let found = &search.summary()["positions"][0];
    assert!(found["outcome"] == "P" && found["verified"] == true, "{found}");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_rejection_that_the_coordinator_cannot_check_again_stands_and_blames_no_one() {
    let rig = Rig::new();
    // The root's block has 2^16 shapes.
    let options =
        "--position 34,36,38,40,42,44,46,48,50,52,54,56,58,60,62,64,66 --whole-cone --rows 1";
    rig.folder.ok(&format!("search {options} --store s --no-verify"));
    let reject_the_root = |impostor: &Impostor, order: Order, report| {
        let Work::Check(items) = order.work else {
            impostor.greet(version(), true);
            return vec![];
        };
        let verdict = |item: &SegmentItem| match item.name.core[0] {
            17 => TaskResult::Rejected("no reason".into()),
            _ => TaskResult::Accepted,
        };
        vec![WorkerReport { results: items.iter().map(verdict).collect(), ..report }]
    };
    let doubter = Impostor::connect(&rig).serve(reject_the_root);
    let mut search = rig.search("s", &format!("{options} --memory 32M"));
    search.wait_to_say("the rejection stands");
    drop(doubter);
    let _honest = rig.worker("honest", "");
    let summary = search.summary();
    assert_eq!([&summary["blocks"], &summary["verified_blocks"]], [785, 785]);
    assert_eq!(worker_entry(&summary["cluster"], "honest")["shapes_built"], 1 << 16);
    assert_eq!(worker_entry(&summary["cluster"], NAME)["wrong_results"], 0);
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn an_order_longer_than_half_a_megabyte_travels_whole() {
    let rig = Rig::new();
    // Every later order lists the block of {2}, with its winning row as often as it is given here.
    let act = |impostor: &Impostor, order: Order, report| {
        let pad = |segment: &mut Segment| segment.head.winning_rows = vec![1; 150_000];
        vec![WorkerReport {
            results: results(impostor, order.work, pad, TaskResult::Skipped),
            ..report
        }]
    };
    let padder = Impostor::connect(&rig).serve(act);
    rig.search("s", "--position 2 --whole-cone --no-verify").summary();
    drop(padder);
    let _worker = rig.worker("honest", "");
    let summary = rig.search("s", "--position 8,10,22 --whole-cone --no-verify").summary();
    assert_eq!(summary["blocks"], 8);
    assert!(summary["cluster"]["refilled_bytes"].as_u64() > Some(7 * 600_000), "{summary}");
    assert_eq!(rig.folder.json("solve 8,10,22 --store s")["outcome"], "P");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_task_that_keeps_failing_is_reported_and_tried_again_on_resume() {
    let rig = Rig::new();
    let fail = |_: &Impostor, order: Order, report| {
        vec![WorkerReport {
            results: vec![TaskResult::Failed("out of ink".into()); tasks(&order.work)],
            ..report
        }]
    };
    let failing = Impostor::connect(&rig).serve(fail);
    let summary = rig.search("s", "--position 8,10,22 --whole-cone").summary();
    assert_eq!(
        [&summary["positions"][0]["outcome"], &summary["stopped"]],
        ["unknown", "exhausted"]
    );
    assert_eq!(summary["cluster"]["tasks"]["failed"], 1);
    let status = rig.folder.ok("status --store s").out;
    assert!(
        status.contains("gave up building segment 0 of {2}") && status.contains("out of ink"),
        "{status}"
    );

    drop(failing);
    let _workers = rig.two_workers();
    let summary = rig.search("s", "--position 8,10,22 --whole-cone").summary();
    assert_eq!(summary["positions"][0]["outcome"], "P");
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_false_finite_p_position_is_never_verified() {
    let rig = Rig::new();
    // The journal gets {3,4,5}, which is N, and every position is called P.
    let lie = |impostor: &Impostor, Order { epoch, work, .. }, report| {
        let Work::Search(..) = work else {
            // If it joined first and botched a block three times, the run would give that block up.
            let results = results(impostor, work, |_| {}, TaskResult::Accepted);
            return vec![WorkerReport { results, ..report }];
        };
        let mut writer = BatchWriter::default();
        writer.push(Member { kunz: &[1, 1], replies: &[0] });
        let record = Record::Batch { previous: [0; 32], members: 1 };
        let batch = impostor.put(&record, &writer.finish().packed);
        let late = impostor.ask(&Request::Append { worker: ID, epoch: epoch ^ 1, batch });
        assert!(!matches!(late, Some(Reply::Appended { .. })));
        impostor.ask(&Request::Append { worker: ID, epoch, batch });
        vec![WorkerReport { results: vec![TaskResult::Decided(None)], ..report }]
    };
    LazyLock::force(&TRUE_SEGMENTS);
    let (_workers, _liar) = (rig.two_workers(), Impostor::connect(&rig).serve(lie));
    let options = "--opening 18 --max-reply 16";
    let run = rig.search("s", options).end();
    assert!(
        run.code == 0 && run.err.contains("the worker impostor returned wrong P-positions"),
        "{}",
        run.err
    );
    let replies = run.lines().pop().unwrap()["openings"][0]["replies"].clone();
    let replies =
        replies.as_array().unwrap().iter().filter(|reply| reply["reply"].as_u64() <= Some(16));
    assert_eq!(
        replies.filter(|reply| reply["status"] == "answered" && reply["verified"] == true).count(),
        11,
        "{}{}",
        run.err,
        run.out
    );
    rig.folder.ok("verify --store s");
    let finite = rig.folder.ok("export --store s --gcd 1 --format jsonl").out;
    assert!(finite.contains("[2,3]") && !finite.contains("[3,4,5]"));
}

#[test]
#[ignore = "needs nats-server; scripts/test runs it"]
fn a_segment_longer_than_a_message_travels_whole() {
    let rig = Rig::new();
    let act = |impostor: &Impostor, order: Order, report| {
        // A skippable zstd frame makes the rows longer, and leaves them true.
        let pad = |segment: &mut Segment| {
            let length = 2 * CHUNK_BYTES as u32;
            segment.packed_rows.extend([0x184d_2a50, length].map(u32::to_le_bytes).concat());
            segment.packed_rows.extend((0..length).map(|n| (n % 251) as u8));
        };
        vec![WorkerReport {
            results: results(impostor, order.work, pad, TaskResult::Skipped),
            ..report
        }]
    };
    let (padder, options) = (Impostor::connect(&rig).serve(act), "--position 8,10,22 --whole-cone");
    rig.search("s", &format!("{options} --no-verify")).summary();
    drop(padder);
    let _workers = rig.two_workers();
    let summary = rig.search("s", options).summary();
    assert!(summary["verified_blocks"] == 8 && summary["cluster"]["built_bytes"] == 0, "{summary}");
    assert!(summary["cluster"]["refilled_bytes"].as_u64() > Some(16 * CHUNK_BYTES as u64));
}
