//! Times whole commands beside the baselines, and prints the table of docs/performance.md.
//!
//! `cargo bench -- WORD` runs only the rows with that word in their name. Times drift on a shared machine,
//! so the programs of a row take turns, and each ratio is the median of the rounds' ratios.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const SYLVER: &str = env!("CARGO_BIN_EXE_sylver");

struct Row {
    name: &'static str,
    /// Makes what `command` works on, and is not timed.
    preparation: Option<&'static str>,
    command: &'static str,
    baseline: Option<&'static str>,
}

const fn row(name: &'static str, command: &'static str, baseline: Option<&'static str>) -> Row {
    Row { name, preparation: None, command, baseline }
}

const BUILD: &str = "search --position 16,30 --whole-cone --rows 512 --no-verify";
const DEEP_GCD_3: &str = "search --position 15,27 --whole-cone --max-answer 3000 --no-verify";
const WIDE_GCD_3: &str = "search --position 21,24 --whole-cone --max-answer 600 --no-verify";
const PROVE: &str = "prove 16,21,156 --out finite.proof";

const ROWS: [Row; 11] = [
    row("Build the cone of {16,30}", BUILD, Some("cone 512 16 30")),
    Row { preparation: Some(BUILD), ..row("Check that cone", "verify", None) },
    row("Deep rows of {6,44,82}", "solve 6,44,82 --all-moves", Some("cone 3000000 6 44 82")),
    row("Build the gcd-3 cone of {15,27} to 3,000", DEEP_GCD_3, Some("columns 3000 15 27")),
    Row { preparation: Some(DEEP_GCD_3), ..row("Check that gcd-3 cone", "verify", None) },
    row("Build the gcd-3 cone of {21,24} to 600", WIDE_GCD_3, Some("columns 600 21 24")),
    Row { preparation: Some(WIDE_GCD_3), ..row("Check that wider gcd-3 cone", "verify", None) },
    row("Search {16,21,156}", "solve 16,21,156 --engine finite", Some("plain 16 21 156")),
    Row { preparation: Some(PROVE), ..row("Check its proof", "verify finite.proof", None) },
    row("Search {16,37,40,70}", "solve 16,37,40,70 --engine finite", Some("plain 16 37 40 70")),
    row("Search {18,22,79}", "solve 18,22,79 --engine finite", None),
];

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    /// The peak, where the system shows it.
    private_mib: u64,
}

fn private_mib(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let field = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(field.split_whitespace().next()?.parse::<u64>().ok()? / 1024)
}

fn run(program: &Path, line: &str, folder: &Path) -> Cost {
    let (start, mut peak) = (Instant::now(), 0);
    let mut command = Command::new(program);
    command.args(line.split(' ')).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().expect("the program starts");
    while child.try_wait().expect("it is our child").is_none() {
        peak = peak.max(private_mib(child.id()).unwrap_or(0));
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(child.wait().expect("it has ended").success(), "`{line}` failed");
    Cost { seconds: start.elapsed().as_secs_f64(), private_mib: peak }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

fn measure(row: &Row, baseline: &Path, rounds: usize) -> String {
    let new_folder = || tempfile::tempdir().expect("a temporary folder");
    let prepared = new_folder();
    row.preparation.map(|line| run(SYLVER.as_ref(), line, prepared.path()));
    let on_threads = |threads: u32| {
        let empty = new_folder();
        let folder = if row.preparation.is_some() { &prepared } else { &empty };
        run(SYLVER.as_ref(), &format!("{} --threads {threads}", row.command), folder.path())
    };
    let plainly = || row.baseline.map(|line| run(baseline, line, prepared.path()));
    let rounds = Vec::from_iter((0..rounds).map(|_| (on_threads(2), on_threads(1), plainly())));

    let seconds = median(rounds.iter().map(|(_, one, _)| one.seconds));
    let gain = median(rounds.iter().map(|(two, one, _)| one.seconds / two.seconds));
    let (_, one, plain) = rounds[0];
    let against_baseline = plain.map_or("|".to_owned(), |plain| {
        let ratios = rounds
            .iter()
            .flat_map(|(_, one, plain)| plain.map(|plain| plain.seconds / one.seconds));
        format!("{:.1} | {} MiB", median(ratios), plain.private_mib)
    });
    format!(
        "| {} | {seconds:.1} s | {} MiB | {gain:.2} | {against_baseline} |",
        row.name, one.private_mib
    )
}

fn main() {
    // Compiled for this very processor, which `sylver` is not, so that no ratio flatters it.
    let baseline = Path::new(env!("CARGO_TARGET_TMPDIR")).join("baseline");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/baseline/main.rs");
    let flags = ["--edition=2024", "-Copt-level=3", "-Ctarget-cpu=native", source, "-o"];
    let compiled = Command::new("rustc").args(flags).arg(&baseline).status().expect("rustc starts");
    assert!(compiled.success(), "the baselines do not compile");

    let rounds =
        std::env::var("ROUNDS").map_or(3, |count| count.parse().expect("ROUNDS is a count"));
    let word = std::env::args().skip(1).find(|word| !word.starts_with("--")).unwrap_or_default();
    println!(
        "| Work | One thread | Memory | Speed-up on two threads | Times as fast as the baseline | Its memory |"
    );
    println!("|---|---:|---:|---:|---:|---:|");
    for row in ROWS.iter().filter(|row| row.name.contains(&word)) {
        println!("{}", measure(row, &baseline, usize::max(rounds, 1)));
    }
}
