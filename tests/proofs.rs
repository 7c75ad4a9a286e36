//! `prove`, `verify` and `import`, as a user runs them.

mod common;

use common::{Folder, Run, rows};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Stdio;

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

fn files(folder: &Folder) -> Vec<String> {
    let entries = fs::read_dir(folder.path("")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn claim(line: &Value) -> Value {
    json!([line["position"], line["outcome"], line["winning_moves"], line["period"]])
}

/// The fixture with other bytes in its place, under a valid checksum.
fn forged(name: &str, from: &[u8], to: &[u8]) -> Vec<u8> {
    let mut contents = zstd::decode_all(&fixture(name)[..]).unwrap();
    let place = contents.windows(from.len()).position(|bytes| bytes == from).unwrap();
    contents.splice(place..place + from.len(), to.iter().copied());
    zstd::encode_all(&contents[..], 1).unwrap()
}

#[test]
fn proofs_and_recipes_are_verified_in_another_folder() {
    for (position, expected) in [
        ("8,10,22", json!([[8, 10, 22], "P", [], 8])),
        ("8,30,34", json!([[8, 30, 34], "N", [49337], null])),
        ("8,12", json!([[8, 12], "P", [], null])),
        ("6,9", json!([[6, 9], "P", [], null])),
        ("12,15,18", json!([[12, 15, 18], "P", [], null])),
        ("12", json!([[12], "N", [8], null])),
        ("9,10,12,17", json!([[9, 10, 12, 17], "P", [], null])),
        ("1000003,1000033", json!([[1000003, 1000033], "N", [], null])),
        ("18,24,39", json!([[18, 24, 39], "N", [10], null])),
        ("7", json!([[7], "P", [], null])),
        ("{}", json!([[], "N", [5], null])),
    ] {
        for option in ["", "--recipe"] {
            let (author, referee) = (Folder::new(), Folder::new());
            let proved = author.json(&format!("prove {position} --out p {option}"));
            assert_eq!((claim(&proved), files(&author)), (expected.clone(), vec!["p".into()]));
            referee.write("p", fs::read(author.path("p")).unwrap());
            let verified = referee.json("verify p");
            assert_eq!((claim(&verified), &verified["verified"]), (expected.clone(), &json!(true)));
            assert_eq!(files(&referee), ["p"]);
        }
    }
}

#[test]
#[ignore = "slow; `scripts/test -- --include-ignored` runs it"]
fn the_cone_of_16_26_gives_its_list_and_small_proofs() {
    let (author, referee) = (Folder::new(), Folder::new());
    author.ok("search --position 16,26 --whole-cone --rows 4096");
    let known = rows(include_str!("../data/cones/16-26.tsv")).filter(|row| row[1] == "P");
    let known: BTreeSet<String> = known.map(|row| format!("{{{}}}", row[0])).collect();
    let listed = author.ok("export --within 16,26 --gcd 2").out;
    assert_eq!(rows(&listed).map(|row| row[0].to_owned()).collect::<BTreeSet<_>>(), known);

    let won = author.json("prove 16,26,82,88 --out p --recipe");
    assert_eq!(won["winning_moves"], json!([701]));
    assert!(author.json("prove 16,26,88 --out p")["bytes"].as_u64().unwrap() < 10_000_000);
    referee.write("p", fs::read(author.path("p")).unwrap());
    assert_eq!(claim(&referee.json("verify p")), json!([[16, 26, 88], "P", [], null]));
}

#[test]
fn one_file_proves_many_positions_and_they_share_their_work() {
    let folder = Folder::new();
    folder.write("list.csv", "note,position\na,\"8,10,22\"\nb,{12}\nagain,{14 8}\n");
    let expected = [
        json!([[8, 14], "P", [], null]),
        json!([[8, 10, 22], "P", [], 8]),
        json!([[12], "N", [8], null]),
    ];
    for option in ["--recipe", ""] {
        let proved = folder.ok(&format!("prove 8,14 --file list.csv --out all {option} --json"));
        assert_eq!(Vec::from_iter(proved.lines().iter().map(claim)), expected);
        let verified = folder.json("verify all");
        assert_eq!(
            Vec::from_iter(verified["proves"].as_array().unwrap().iter().map(claim)),
            expected
        );
        assert_eq!(verified["verified"], true);
    }
    let blocks = |positions: &str| {
        folder.ok(&format!("prove {positions} --out p"));
        folder.json("verify p")["blocks"].as_u64().unwrap()
    };
    assert!(blocks("8,14 8,10,22") < blocks("8,14") + blocks("8,10,22"));
    assert_eq!(folder.json("import all")["proves"].as_array().unwrap().len(), 3);

    folder.write("bad.txt", "8,14\nsix\n");
    assert!(folder.run("prove --file bad.txt --out none").err.contains("line 2"));
    let run = folder.run("prove 4,6 {16} --out none --time 0.3s");
    assert!(run.code == 3 && run.out.starts_with("{16} is not proved"), "{}", run.out);
    assert!(!folder.path("none").exists());
}

#[test]
#[ignore = "slow; `scripts/test -- --include-ignored` runs it"]
fn the_recipe_for_sichermans_list_holds() {
    let folder = Folder::new();
    folder.write("recipe", include_bytes!("../data/sicherman_gcd2.recipe"));
    assert_eq!(folder.json("verify recipe")["proves"].as_array().unwrap().len(), 251);
}

#[test]
fn files_of_each_format_still_open() {
    let folder = Folder::new();
    for (name, expected, theorem) in [
        ("8-10-22.proof", "{8,10,22} is P, with period 8 (verified)", "Periodicity"),
        ("8-14.proof", "{8,14} is P (verified)", "Quiet End"),
        ("12-15-18.proof", "{12,15,18} is P (verified)", "Symmetric"),
        ("12-15-18.recipe", "{12,15,18} is P (verified)", "Pairing"),
        ("10-16-24-28.recipe", "{10,16,24,28} is N by 5 (verified)", "Theorems used"),
        ("three-goals.proof", "{8,14} is P (verified)", "{12} is N by 8 (verified)"),
    ] {
        folder.write(name, fixture(name));
        let out = folder.ok(&format!("verify {name}")).out;
        assert!(out.starts_with(expected) && out.contains(theorem), "{out}");
        let piped = fs::File::open(folder.path(name)).unwrap();
        assert_eq!(Run::of(folder.command("verify -").stdin(piped)).out, out);
    }
}

#[test]
fn only_a_whole_true_proof_exits_0() {
    let (folder, proof) = (Folder::new(), fixture("8-10-22.proof"));
    folder.write("other-claim", forged("8-10-22.proof", &[3, 8, 10, 22], &[3, 8, 14, 18]));
    folder.write("cut", &proof[..proof.len() - 1]);
    folder.write("text", "8,10,22\n");
    folder.write("later", forged("8-10-22.proof", b"proof\n\x01", b"proof\n\x04"));
    for (name, code, why) in [
        ("other-claim", 1, "{8,14,18} is not shown P"),
        ("cut", 1, "cut short"),
        ("text", 2, "not a sylver proof"),
        ("later", 2, "format 4"),
        ("missing", 2, "missing"),
    ] {
        let run = folder.run(&format!("verify {name} --json"));
        assert!(run.code == code && run.err.contains(why), "{name}: {} {}", run.code, run.err);
        assert_eq!(run.lines()[0]["verified"], false);
        assert_eq!(folder.run(&format!("import {name}")).code, code);
        assert!(!folder.path("sylver-store").exists());
    }
    assert!(folder.run("verify .").err.contains("--store"));
    assert_eq!(folder.run("verify").code, 2);

    folder.write("true", proof);
    assert_eq!(folder.run("verify true --time 1ns").code, 3);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut unheard = folder.command("verify other-claim --json");
    assert_eq!(unheard.stdout(writer).stderr(Stdio::null()).status().unwrap().code(), Some(1));
}

/// Each is a few kilobytes, and would take a gigabyte or more if it were believed.
#[test]
#[cfg(target_os = "linux")]
fn oversized_files_are_refused_under_a_cap_on_memory() {
    let folder = Folder::new();
    let start = b"sylver proof\n\x01\x01\x04\x01\x05\x02\x00";
    // The half {31,32} with 2^32 − 1 shapes, and 256 empty rows.
    let block = [&b"\x02\x8b\x02\x02\x1f\x20\0\xff\xff\xff\xff\x0f\0\0"[..], &[0; 256]].concat();
    for (records, filling) in [
        (&b"\x02\xff\xff\xff\xff\x0f"[..], &[0][..]),
        (&b""[..], b"\x04\x03\x01\x05\x02"),
        (&[&block[..], b"\0\0"].concat(), &[]),
    ] {
        let head = zstd::encode_all(&[start, records].concat()[..], 1).unwrap();
        let more = zstd::encode_all(&filling.repeat(1 << 20)[..], 1).unwrap();
        folder.write("p", [head, more.repeat(1024)].concat());
        let mut capped = std::process::Command::new("sh");
        capped.args(["-c", "ulimit -d 200000 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_sylver")]);
        let run = Run::of(
            capped.arg("verify").arg(folder.path("p")).args(["--memory=64M", "--threads=2"]),
        );
        assert!(run.code == 2 && run.err.contains("--memory"), "{} {}", run.code, run.err);
    }
}

#[test]
fn a_heading_of_very_many_short_lists_is_refused_within_the_memory() {
    let implication = [&b"\x80\x80\x04"[..], &[0; 65536], &[0]].concat();
    let heading = [&[0, 0, 30][..], &implication.repeat(30), &[0]].concat();
    let length =
        [0, 7, 14].map(|shift| (heading.len() >> shift) as u8 & 127 | u8::from(shift < 14) << 7);
    let (folder, file) =
        (Folder::new(), [&b"sylver proof\n\x03\x01"[..], &length, &heading].concat());
    folder.write("p", zstd::encode_all(&file[..], 1).unwrap());
    let run = folder.run("verify p --memory 64M");
    assert!(run.code == 2 && run.err.contains("lists that need more --memory"), "{}", run.err);
}

#[test]
fn an_unknown_position_or_a_bad_path_leaves_the_files_as_they_were() {
    let folder = Folder::new();
    folder.write("p", "earlier");
    let run = folder.run("prove 16 --out p --time 0.2s --json");
    assert_eq!((run.code, &run.lines()[0]["outcome"]), (3, &json!("unknown")));
    for line in ["prove 16 --out nowhere/p", "prove 16 --out .", "prove 1,4 --out p"] {
        assert_eq!(folder.run(line).code, 2, "{line}");
    }
    assert_eq!(
        (files(&folder), fs::read(folder.path("p")).unwrap()),
        (vec!["p".into()], "earlier".into())
    );
}

#[test]
fn a_damaged_store_fails_once_and_is_mended() {
    let folder = Folder::new();
    folder.ok("search --position 10,14 --whole-cone");
    let before = folder.ok("export").out;
    let pack = fs::read_dir(folder.path("sylver-store/packs")).unwrap().map(|f| f.unwrap().path());
    let pack = pack.filter(|path| path.extension().unwrap() == "pack").min().unwrap();
    let mut bytes = fs::read(&pack).unwrap();
    let place = bytes.len() / 3;
    bytes[place] ^= 1;
    fs::write(&pack, bytes).unwrap();

    let run = folder.run("verify");
    let name = pack.file_name().unwrap().to_str().unwrap();
    assert!(run.code == 1 && run.err.contains(name), "{} {}", run.code, run.err);
    folder.ok("verify");
    assert_eq!(folder.ok("export").out, before);
}

#[test]
fn an_imported_proof_is_verified_knowledge() {
    let folder = Folder::new();
    for name in ["8-10-22.proof", "12-15-18.recipe"] {
        folder.write(name, fixture(name));
        assert_ne!(folder.json(&format!("import {name}"))["added"]["claims"], 0);
        let again = folder.json(&format!("import {name}"));
        assert!(again["added"].as_object().unwrap().values().all(|count| count == 0), "{again}");
    }
    for position in ["8,10,22", "12,15,18"] {
        assert_eq!(folder.json(&format!("solve {position}"))["verified"], true);
        folder.ok(&format!("prove {position} --out again"));
        folder.ok("verify again");
    }
    assert!(folder.run("import sylver-store").err.contains("itself"));
    folder.ok("verify");
}
