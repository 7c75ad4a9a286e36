use super::*;
use crate::error::Result;
use crate::position::{Naming, Position};
use std::path::Path;

fn read_as(arrival: Arrival, bytes: &[u8]) -> Result<Vec<(usize, Result<Position>)>> {
    let (mut rows, name) = (vec![], Path::new("list"));
    let text = Text::of(std::io::Cursor::new(bytes.to_vec()), name)?;
    read_positions_from(text, name, Naming::Generators, arrival, &mut |row| {
        rows.push((row.line, row.position));
        Ok(())
    })?;
    Ok(rows)
}

fn read(bytes: &[u8]) -> Result<Vec<(usize, Result<Position>)>> {
    read_as(Arrival::Whole, bytes)
}

/// Each row as `line:position`, with `!` for an error.
fn rows(bytes: impl AsRef<[u8]>) -> String {
    let show = |(line, row): (usize, Result<Position>)| {
        format!("{line}:{}", row.map_or("!".into(), |position| position.to_string()))
    };
    read(bytes.as_ref()).unwrap().into_iter().map(show).collect::<Vec<_>>().join(" ")
}

fn refusal(bytes: &[u8]) -> String {
    read(bytes).unwrap_err().to_string()
}

fn first_error(bytes: impl AsRef<[u8]>) -> String {
    read(bytes.as_ref()).unwrap().remove(0).1.unwrap_err().to_string()
}

#[test]
fn reads_every_encoding_and_line_end() {
    for line_end in ["\n", "\r\n", "\r", "\r\r\n"] {
        for mark in ["", "\u{feff}"] {
            let text = format!("{mark}# é\n⟨16,26⟩\n\n7").replace('\n', line_end);
            let utf16 =
                |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(bytes));
            assert_eq!(rows(&text), "2:{16,26} 4:{7}");
            for bytes in [u16::to_le_bytes, u16::to_be_bytes].map(utf16) {
                match mark {
                    "" => assert!(refusal(&bytes).contains("UTF-16 text with no byte order mark")),
                    _ => assert_eq!(rows(bytes), "2:{16,26} 4:{7}"),
                }
            }
        }
    }
    assert_eq!(rows(b"# caf\xe9\nnote,position\nd\xe9j\xe0,16 26\n\x1a"), "3:{16,26}");
    for bytes in [&b"16,\xa026\n"[..], b"\xff\xfe1\x006\0,\x002"] {
        assert!(first_error(bytes).contains("is not UTF-8"));
    }
}

#[test]
fn reads_lists() {
    let list = "16 26\n{4, 6} # P\n\"6,9\",,\n,,\n8\t12\t\nsix\n'5,7\n{}\n#N/A\n4,6, 9\n";
    assert_eq!(rows(list), "1:{16,26} 2:{4,6} 3:{6,9} 5:{8,12} 6:! 7:{5,7} 8:{} 9:! 10:{4,6,9}");
    assert_eq!(rows("Position,,\n16,26,\n"), "2:{16,26}");
    assert_eq!(rows("# position, then nothing\n16,26\n"), "2:{16,26}");
    assert_eq!(rows(""), "");
}

#[test]
fn reads_tables() {
    for table in [
        "My list\n\nid\tPOSITION\tmove\n1\t16,26\t88\n2\t7\t3\n",
        "sep=;\nMy list;;\n Position ;move;\n16,26;88;\n7;3;\n;;\n",
        "\"My list, 2026\",\n,\n\"position\",\"move\"\n\"16,26\",88\n7,3\n",
        "\n\nposition,move\n{16,26},88\n=\"7\",3\n",
        "\n\n# position\tmove\n16,26\t88\n7\n",
        "Position\n\nnote,position\nposition,16 26\n\"a \"\"b\"\", c\",7\n",
    ] {
        assert_eq!(rows(table), "4:{16,26} 5:{7}", "{table}");
    }
    assert_eq!(rows("note,position\n\"two\n5,lines\",7\nx,11\n"), "2:{7} 4:{11}");
    assert_eq!(rows("note,position\n\"stray,7\nx,\"4,6\"\n"), "2:{7} 3:{4,6}");
    assert_eq!(rows("position\tx\n7\ta\nx\tposition\nb\t11\n"), "2:{7} 4:{11}");
}

#[test]
fn never_reads_a_row_as_another_position() {
    for (text, expected) in [
        ("position,note\n16,26,open\n", "2:!"),
        ("position,note\n\"4,6\",P\n16,26\n", "2:{4,6} 3:!"),
        ("position,move,note\n\"4,5\",11,\n16,26,88,\n", "2:{4,5} 3:!"),
        ("position;note\n16;26\n", "2:!"),
        ("id,position\n1,16,26\n", "2:!"),
        ("id\tposition\t\n1\t16\t26\n", "2:!"),
        ("id,position\n16\n", "2:!"),
        ("position\tmove\n16,26 88\n", "2:!"),
        ("16,26\t88\n16,26;88\n\"16,26\",88\n16,26   88\n", "1:! 2:! 3:! 4:!"),
        ("2026\nposition\n7\n", "1:! 3:{7}"),
    ] {
        assert_eq!(rows(text), expected, "{text}");
    }
    assert!(refusal(b"opening,reply\n16,26\n").contains("no column is named `position`"));
    assert!(refusal(b"position,Position\n5,7\n").contains("two columns"));
}

#[test]
fn refuses_what_is_not_a_text_file_within_the_limits() {
    assert!(refusal(b"PK\x03\x04\x14\0").contains(".xlsx"));
    assert!(refusal(b"\x1f\x8b\x08\0").contains("gzip"));
    assert!(refusal(b"\x7fELF\x02\x01\x01\0\0\0\0\0").contains("binary"));
    assert_eq!(rows("7,".repeat(cells::MAX_LINE) + "\n5"), "1:! 2:{5}");

    let directory = tempfile::tempdir().unwrap();
    let error = |path: &Path| read_text(path).unwrap_err().to_string();
    let path = directory.path().join("list.txt");
    assert!(error(directory.path()).contains("is a directory"));
    assert!(error(&path).contains("list.txt"));
    std::fs::File::create(&path).unwrap().set_len(text::MAX_FILE + 1).unwrap();
    assert!(error(&path).contains("limit of 64"));
}

#[test]
fn random_text_gives_ascending_line_numbers() {
    let pieces =
        ["position", "\"", ",", ";", "\t", "\n", "\n", "7", " ", "#", "{", "}", "é", "sep="];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text: String = (0..20).map(|_| random.choice(pieces).unwrap()).collect();
        let [whole, streamed] =
            [Arrival::Whole, Arrival::Streamed].map(|arrival| read_as(arrival, text.as_bytes()));
        let lines = Vec::from_iter(whole.iter().flatten().map(|row| row.0));
        let has_title = format!("{streamed:?}").contains("above the header");
        assert!(
            has_title
                || whole.is_err() && streamed.is_err()
                || format!("{whole:?}") == format!("{streamed:?}"),
            "{text:?}"
        );
        assert!(lines.is_sorted_by(|a, b| a < b), "{text:?}");
        assert!(lines.iter().all(|&line| line <= text.lines().count()), "{text:?}");
    }
}

#[test]
fn a_long_file_reads_like_a_short_one_whatever_its_line_ends() {
    let table = format!("note,position\n{}", "\"é\n5,\",⟨6,9⟩\n".repeat(30_000));
    for line_end in ["\n", "\r\n", "\r"] {
        let rows = read(table.replace('\n', line_end).as_bytes()).unwrap();
        let is_right = |(place, (line, row)): (usize, &(usize, Result<Position>))| {
            *line == 2 + 2 * place && row.as_ref().is_ok_and(|row| row.generators() == [6, 9])
        };
        assert!(rows.len() == 30_000 && rows.iter().enumerate().all(is_right), "{line_end:?}");
    }
}

#[test]
fn a_header_that_comes_late_in_a_stream_is_not_passed_over() {
    let rows = read_as(Arrival::Streamed, b"2026\nposition,move\n{7},3\n").unwrap();
    let shown = Vec::from_iter(rows.iter().map(|(line, row)| (*line, row.is_ok())));
    assert_eq!(shown, [(1, true), (1, false), (3, true)]);
}

/// Each row as its position and claim, with `!` for what cannot be read.
fn claims(naming: Naming, text: &str) -> String {
    let (mut rows, name) = (vec![], Path::new("list"));
    let text = Text::of(std::io::Cursor::new(text.to_owned()), name).unwrap();
    let read = read_positions_from(text, name, naming, Arrival::Whole, &mut |row| {
        let claim = row.claim.map_or("!".into(), |claim| {
            let outcome = claim.outcome.iter().map(|it| format!("{it:?}"));
            let moves = claim.moves.iter().map(|n| format!("+{n}"));
            let one_of = claim.one_of.iter().map(|n| format!("|{n}"));
            let unknown = claim.is_marked_unknown.then(|| "?".into());
            String::from_iter(outcome.chain(moves).chain(one_of).chain(unknown))
        });
        rows.push(row.position.map_or("!".into(), |position| format!("{position}{claim}")));
        Ok(())
    });
    read.map_or_else(|error| error.to_string(), |()| rows.join(" "))
}

#[test]
fn reads_claims_beside_positions() {
    for (text, expected) in [
        ("{4,7}: N [13]\n{4,7,13}: P\n{8,10,22}*\n", "{4,7}N+13 {4,7,13}P {8,10,22}"),
        (
            "4 7 13\tP\n4 7 9\tN\n5,7,n,8\n\"5,7\";N-position;8\n",
            "{4,7,13}P {4,7,9}N {5,7}N+8 {5,7}N+8",
        ),
        ("{5,7} is N by 8\n{9,10,12} [11, 13]\n[5,7]: N # 8\n", "{5,7}N+8 {9,10,12}+11+13 {5,7}N"),
        ("{6,7,16} 1\n{4 7 13}  1.5 note\n{5,7}: P [8]\n", "{6,7,16}! {4,7,13}! {5,7}!"),
        (
            "Winning move(s);Position;RESULT\n8.0;5,7;n\n-;{4,6}*;P\n;7;won\n",
            "{5,7}N+8 {4,6}P {7}!",
        ),
        ("position\tmove\n8,30,34\t49,337\n8,30,34\t[49,337]\n", "{8,30,34}! {8,30,34}+49+337"),
        (
            "{\"position\":[5,7],\"outcome\":\"N\",\"winning_moves\":[8]}\n{\"gaps\":[1,3]}",
            "{5,7}N+8 {2,5}",
        ),
        ("position,outcome,moves,,,note\n{5,7},N,8,9,11,12\n", "{5,7}N+8+9+11"),
        ("position,move 1,winner,move 2,# moves\n{5,7},8,1,9,2\n", "{5,7}+8+9"),
        ("position,outcome,winner\n{5,7},N,9\n{5,7},N,first\n", "{5,7}! {5,7}N"),
        ("position,status\n{5,7,8},N\n", "{5,7,8}!"),
        ("{5,7} n=12\n{4,7} U 13\n{4}, 7, 13\n", "{5,7}! ! !"),
        ("6,7,16 1\n4 7 13  1.5 note\n(2) 5,7\n{4,6} {6,9}\n{4,7} + 13\n5,7 nice\n", "! ! ! ! ! !"),
    ] {
        assert_eq!(claims(Naming::Generators, text), expected, "{text}");
    }
    for line in ["6,7,16 1", "4 7 13  1.5 note"] {
        let error = read(line.as_bytes()).unwrap().remove(0).1.unwrap_err().to_string();
        assert!(error.contains("braces") && error.contains("header"), "{error}");
    }
}

#[test]
fn every_column_that_is_plainly_about_moves_or_outcomes_is_part_of_the_claim() {
    for name in ["reply", "Response", "best move", "winning move (ours)", "refutations", "Replies"]
    {
        let table = format!("position,outcome,{name}\n{{4,5}},N,6\n");
        assert_eq!(claims(Naming::Generators, &table), "{4,5}N+6", "{name}");
    }
    for (text, expected) in [
        (
            "position,outcome,their outcome\n{4,5},N,N\n{4,5},N,P\n{4,5},,P\n",
            "{4,5}N {4,5}! {4,5}P",
        ),
        ("position,outcome,result\n{4,5},N,checked\n{4,5},N,P\n", "{4,5}N {4,5}!"),
        ("position,status,test result\n{4,5},N,\n", "{4,5}!"),
        ("position,note\n{4,5},open\n", "{4,5}"),
        ("position,best move,winners\n{4,5},6,11\n", "{4,5}+6+11"),
        (
            "position,winning move,reply\n{4,5},11,11\n{4,5},11,6\n{4,5},,6\n",
            "{4,5}+11 {4,5}! {4,5}!",
        ),
        ("position,move,answer\n{4,6},9,11\n", "{4,6}!"),
        ("position,outcome,first move,losing moves\n{4,5},N,6,7\n{4,5},N,,7\n", "{4,5}! {4,5}N"),
        (
            "opening,reply,position,answer\n16,20,{16 20},34\n16,20,{16 22},34\n",
            "{16,20}+34 {16,22}!",
        ),
        (
            "opening\treply\tstatus\tanswer\n16\t20\tanswered\t34\n16\t40\topen\t\n",
            "{16,20}+34 {16,40}?",
        ),
        ("{8,12,1999999998}: N [2000000002]\n", "{8,12,1999999998}N+2000000002"),
        ("{4,7,13} 𝓟\n{4,7,9} 𝓝\n{16} unknown\n", "{4,7,13}P {4,7,9}N {16}?"),
        ("[4, 7, 13] P\n[4, 7, 9] largest=10 N\n", "{4,7,13}P {4,7,9}!"),
    ] {
        assert_eq!(claims(Naming::Generators, text), expected, "{text}");
    }
}

#[test]
fn reads_tables_that_are_meant_for_readers() {
    let pairs = "{2,3}P {4,5}N+11 {12,27}N|30|42 {14,16}?";
    for (text, expected) in [
        (
            "| position | outcome | winning moves |\n|---|:-:|---|\n| {2,3} | P | none |\n\
             | `{4,5}` | N\\* | 11, … |\n| 12,27 | N | 30 or 42 † |\n| {14,16} | unknown |  |\n\n\
             \\* Found, and not verified.\n",
            pairs,
        ),
        (
            "position  outcome  winning moves\n{2,3}     P        none\n{4,5}     N*       11, …\n\
             {12,27}   N        30 or 42 †\n{14,16}   unknown\n† By cases: one of these wins.\n",
            pairs,
        ),
        (
            "opening  reply  answer\n12       8      none: the reply wins\n16       20     34*\n\
             27       15     unknown, blocked on {15,27,48}\n",
            "{8,12}P {16,20}+34 {15,27}?",
        ),
        ("position  note  move\n{4,5}           6\n", "!"),
        ("| position | outcome |\n| {4,5} | N |\n{4,6} is N.\n", "{4,5}N !"),
    ] {
        assert_eq!(claims(Naming::Generators, text), expected, "{text}");
    }
}

#[test]
fn an_entry_that_is_no_position_is_described() {
    let other_fields = first_error("{\"move\": 7, \"child\": \"4,7\"}\n{\"left_out\": []}");
    assert!(other_fields.contains("`position`") && other_fields.contains("`child` and `move`"));
    for text in ["[ [ [ 4 .. 7 ], [ 0, 4 ] ] ]", "[[[4, 7], [13]], [[4, 5], [11]]]"] {
        assert!(first_error(text).contains("a pair of lists, where one list"), "{text}");
    }
}

#[test]
fn reads_lists_of_lists_in_json_and_gap() {
    for (text, expected) in [
        (
            "{\n \"list\": [\n [4, 7, 13],\n [6, 9]\n ], \"years\": [2025, 2026]\n}",
            "3:{4,7,13} 4:{6,9}",
        ),
        ("[\n [\n 4,\n 7\n ],\n [\n 6,\n 9\n ]\n]\n", "2:{4,7} 6:{6,9}"),
        (
            "[ [ 4, 7, 13 ], [ 4 .. 7 ],\n  [ 6, 7,\n 16 ], [ 4, 6 .. 10 ] ]",
            "1:{4,7,13} 1:{4,5,6,7} 2:{6,7,16} 3:{4,6}",
        ),
        ("# ours\nList := [\n [2,3],\n [7]\n];\n", "3:{2,3} 4:{7}"),
        ("[ NumericalSemigroup(4,7), (6, 9) ]", "1:{4,7} 1:{6,9}"),
        ("[ 4 .. 7 ]\n[ 7 .. 4 ]\n[2 .. 2000000000]\n", "1:{4,5,6,7} 2:! 3:!"),
        ("[\n4,\n7\n]", "1:{4,7}"),
        ("[\n]", ""),
        ("[\"4,7\", \"5\", null, {\"a\": [[5]]}]", "1:{4,7} 1:{5} 1:! 1:!"),
        ("[[[4,7],[13]],[\"4,7\",\"13\"]]", "1:! 1:!"),
        ("{\"pos\": [4,7], \"winners\": [[13]]}", "1:!"),
        ("[ 4\n, 7\n, 13\n]", "1:{4,7,13}"),
        ("[\"4,7\"]\n6 9\n[(5,7)]", "1:{4,7} 2:{6,9} 3:{5,7}"),
        ("[[4, 7], 13]\n[\"4\", \"7\"]", "1:! 2:!"),
        ("My list\n[\n4,\n7\n]\n5\n", "1:! 2:! 3:! 4:! 5:! 6:{5}"),
    ] {
        assert_eq!(rows(text), expected, "{text}");
    }
    let long_line = format!("[{}[5,7]]", "[4,6],".repeat(40_000));
    assert_eq!(
        read(long_line.as_bytes()).unwrap().iter().filter(|row| row.1.is_ok()).count(),
        40_001
    );
    for several in
        ["L := [[4,7]];\nW := [[13]];", "n := 12;\nL := [4,7];", "[[4,7],[13]]\n[[5,7],[8]]"]
    {
        assert!(refusal(several.as_bytes()).contains("several things"), "{several}");
    }
    assert!(refusal(b"[\n[4,\n7],\n[6,\n").contains("cut short"));
    assert!(refusal(b"{\"p\": [[4,6]], \"n\": [[5,7]]}").contains("`n` and `p`"));
}

#[test]
fn reads_sets_of_gaps_only_when_told_to() {
    let text = "[1, 2, 3]\n[1, 2, 3, 4, 6]\n[1, 4]\n[4, 6]\n[1 .. 2]\n";
    assert_eq!(claims(Naming::Gaps, text), "{4,5,6,7} {5,7,8,9,11} ! ! {3,4,5}");
    assert!(
        read(text.as_bytes()).unwrap()[0].1.as_ref().unwrap_err().to_string().contains("--gaps")
    );
}
