use super::*;
use crate::format::name::Engine;
use crate::format::segment::{SegmentHead, Tail};
use std::io::Write;

fn compress(contents: &[u8]) -> Vec<u8> {
    zstd::encode_all(contents, 1).unwrap()
}

fn contents(file: &[u8]) -> Vec<u8> {
    zstd::decode_all(file).unwrap()
}

/// A proof that {4,6} is P, with every kind of piece.
fn sample() -> Vec<u8> {
    let mut pieces = pieces_of(&cone(&[8, 10, 22], 0));
    pieces.extend(journal(&mut finite_engine(), &[4, 5, 11]).into_iter().map(Piece::Batch));
    pieces.push(Piece::Claim(claim(&[2], Step::Move(3))));
    write(&claim(&[4, 6], Step::Short), &pieces)
}

/// The start of a proof of [`any_goal`], and then `records`.
fn with_records(records: &[u8]) -> Vec<u8> {
    compress(&[b"sylver proof\n\x01\x01\x04\x01\x05\x02\x00", records].concat())
}

fn error_of(file: &[u8]) -> Error {
    read(file).err().expect("a bad file is accepted")
}

#[test]
fn the_example_in_the_manual_is_what_is_written() {
    let manual = include_str!("../../../docs/proof-format.md");
    let example = manual.split("```").nth(1).unwrap().lines().skip(1);
    let digits = example.flat_map(|line| line.split("    ").next().unwrap().split_whitespace());
    let bytes: Vec<u8> = digits.map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();
    let pairing = Piece::Claim(claim(&[8, 12], Step::Pairing));
    assert_eq!(contents(&write(&claim(&[12], Step::Move(8)), &[pairing])), bytes);
}

#[test]
fn every_truncation_and_addition_is_refused() {
    let file = sample();
    assert!(read(&file).is_ok());
    let contents = contents(&file);
    (0..file.len()).for_each(|length| _ = error_of(&file[..length]));
    (0..contents.len()).step_by(5).for_each(|length| _ = error_of(&compress(&contents[..length])));
    for longer in [[&file[..], b"x"].concat(), file.repeat(2), compress(&contents.repeat(2))] {
        assert!(matches!(error_of(&longer), Error::Rejected(_)));
    }
}

#[test]
fn seeded_changes_of_bytes_prove_nothing_false() {
    let mut random = fastrand::Rng::with_seed(7);
    let (original, mut refused) = (contents(&sample()), 0);
    for _ in 0..1500 {
        let mut changed = original.clone();
        let place = random.usize(..changed.len());
        match random.u8(..4) {
            0 => changed[place] ^= 1 << random.u8(..8),
            1 => changed[place] = random.u8(..),
            2 => _ = changed.splice(place..=place, [0xff, 0xff, 0xff, 0xff, 0x0f]),
            _ => changed.swap(place, random.usize(..original.len())),
        }
        match read(&compress(&changed)) {
            Ok((goal, _)) => assert!(goal.position == [4, 6] && goal.step.proves_p(), "{goal:?}"),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 1200);
}

#[test]
fn other_files_and_versions_are_named_as_such() {
    for file in [vec![], b"16,26\n".to_vec(), compress(b"some other compressed file")] {
        assert!(
            matches!(error_of(&file), Error::Input(text) if text.contains("not a sylver proof"))
        );
    }
    let later = error_of(&compress(b"sylver proof\n\x04"));
    assert!(matches!(later, Error::Input(text) if text.contains("format 4")));
}

#[test]
fn malformed_records_are_rejected() {
    assert!(read(&with_records(b"\0\0")).is_ok());
    for records in [
        &b"\x09\0\0\0"[..],
        b"\x01\x04\x01\x05\x02\0\0\0",
        b"\x04\x03\x01\x05\x09\0\0",
        b"\x04\x04\x01\x05\x02\x02\0\0",
        b"\x04\x05\xff\xff\xff\xff\x0f\0\0",
        b"\x03\x05\xff\xff\xff\xff\x0f\0\0",
        b"\x03\x07\x01\x02\xff\xff\xff\xff\x0f\0\0",
        b"\x04\xff\xff\xff\xff\xff\xff",
        b"\0\x01\0",
    ] {
        let error = error_of(&with_records(records));
        assert!(matches!(&error, Error::Rejected(text) if text.contains("malformed")), "{error}");
    }
}

#[test]
fn oversized_files_are_refused_within_the_memory() {
    assert!(matches!(error_of(&with_records(b"\x02\xff\xff\xff\xff\x0f")), Error::TooLarge(_)));
    let endless_claims = with_records(&b"\x04\x03\x01\x05\x02".repeat(100_000));
    assert!(matches!(error_of(&endless_claims), Error::TooLarge(_)));

    let mut wide = zstd::Encoder::new(vec![], 1).unwrap();
    wide.window_log(30).unwrap();
    wide.write_all(&contents(&sample())).and_then(|()| wide.flush()).unwrap();
    assert!(matches!(error_of(&wide.finish().unwrap()), Error::Rejected(_)));

    let halves =
        [(33..66).collect(), (32..64).collect(), vec![31, 32], vec![2, 65_535], vec![2, u32::MAX]];
    for (half, shapes) in halves.into_iter().zip([0, 1 << 31, u32::MAX, 32_768, 1 << 31]) {
        let head = SegmentHead {
            engine: Engine::Gcd2,
            core: half,
            index: 0,
            shapes,
            winning_rows: vec![],
            tail: Tail::Open,
        };
        let segment = Piece::Segment(Segment { head, packed_rows: compress(&[0; 256]) });
        assert!(matches!(error_of(&write(&any_goal(), &[segment])), Error::TooLarge(_)));
    }
}

#[test]
fn a_file_of_many_goals_holds_only_if_each_does() {
    let write = |goals: &[Claim]| {
        let heading = Heading { goals: Goals::of_claims(goals.to_vec()), recipe: None };
        ProofWriter::new(vec![], Path::new("test.proof"), &heading).unwrap().finish().unwrap()
    };
    let goals = [claim(&[8, 12], Step::Pairing), claim(&[12], Step::Move(8)), any_goal()];
    assert_eq!(read_all(&write(&goals)).unwrap().0.claims, goals);
    assert!(contents(&write(&goals)).starts_with(b"sylver proof\n\x03"));
    for place in 0..3 {
        let mut false_goals = goals.to_vec();
        false_goals.insert(place, claim(&[9], Step::Prime));
        assert!(matches!(error_of(&write(&false_goals)), Error::Rejected(_)));
    }
    assert!(matches!(error_of(&write(&goals[1..])), Error::Rejected(_)));
    assert!(matches!(error_of(&write(&[])), Error::Rejected(_)));
}

fn shipped(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("data").join(name)
}

fn goals_of_shipped(recipe: &str) -> Vec<Claim> {
    let file = std::fs::read(shipped(recipe)).unwrap();
    ProofReader::new(&file[..], Path::new(recipe), MEMORY).unwrap().1.goals.claims
}

/// Holds the P-positions among the goals to be just those of a list.
fn assert_p_goals_are_listed(goals: &[Claim], list: &str) {
    let mut listed = vec![];
    crate::input::read_positions(&shipped(list), Default::default(), &mut |row| {
        row.position.map(|p| listed.push(p.generators().to_vec()))
    })
    .unwrap();
    let p_goals = goals.iter().filter(|goal| goal.step.proves_p());
    let mut claimed = Vec::from_iter(p_goals.map(|goal| goal.position.to_vec()));
    claimed.sort();
    listed.sort();
    assert_eq!(claimed, listed);
}

#[test]
fn the_shipped_recipe_for_the_published_list_claims_just_that() {
    let goals = goals_of_shipped("sicherman_gcd2.recipe");
    assert_eq!(goals.len(), 251);
    assert!(goals.iter().all(|goal| goal.step.proves_p()));
    assert_p_goals_are_listed(&goals, "published/sicherman_gcd2.tsv");
}

#[test]
fn the_shipped_recipes_for_our_results_claim_each_p_position_and_answer() {
    let recipes = ["results.recipe", "later_replies.recipe", "night.recipe"];
    let mut goals = recipes.map(goals_of_shipped).concat();
    // A recipe also claims {2,3}, which decides two openings. The list has only those with gcd above 1.
    goals.retain(|goal| goal.position != [2, 3]);
    assert_p_goals_are_listed(&goals, "p-positions.tsv");
    let table = std::fs::read_to_string(shipped("replies.tsv")).unwrap();
    let rows = table.lines().map(|line| Vec::from_iter(line.split('\t')));
    let answered = Vec::from_iter(rows.filter(|row| row[2] == "answered"));
    assert!(answered.len() > 100);
    for row in answered {
        let [opening, reply, answer] = [row[0], row[1], row[3]].map(|n| n.parse().unwrap());
        let position = crate::testing::position(&[opening, reply]);
        assert!(goals.contains(&claim(position.generators(), Step::Move(answer))), "{row:?}");
    }
    assert!(goals.contains(&claim(&[12, 27], Step::Cases)));
}
