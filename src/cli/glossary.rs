//! Ends each command's `--help` with the meaning of the special words that it uses.

use clap::Command;

/// Each word's forms, and its meaning. A meaning may use only the words after it.
const WORDS: [(&[&str], &str); 26] = [
    (
        &["conditional", "assumptions", "implication"],
        "a conditional result holds if no move coprime to 3 wins in some long positions; those assumptions are not proved",
    ),
    (&["coprime"], "with no divisor above 1 in common with the position's gcd"),
    (&["blocked"], "undecided, where only a large winning move in a hinge could still help"),
    (
        &["hinge", "hinges"],
        "an undecided long position with an odd prime gcd, on which another's outcome depends",
    ),
    (
        &["short position", "long position"],
        "with a prime gcd, and symmetric (short) or not (long) when divided by it",
    ),
    (
        &["symmetric"],
        "finite, with exactly half of the numbers from 0 to the Frobenius number as gaps",
    ),
    (&["cone"], "the positions that can be reached from one and keep its gcd, with their blocks"),
    (
        &["shape", "shapes"],
        "one pattern of the other numbers in a block; their count measures its size",
    ),
    (&["tablebase"], "all the blocks built so far"),
    (
        &["block", "blocks"],
        "the outcomes of all finite positions that have the same even numbers, or the same multiples of 3; with gcd 2, its row r has those whose least odd number is 2r+1; a segment is a run of rows",
    ),
    (&["recipe"], "a proof file that names its bulk, to be computed again, instead of holding it"),
    (&["genus"], "the count of gaps, after dividing the position by its gcd"),
    (&["Frobenius"], "the Frobenius number is the largest gap"),
    (&["gap", "gaps"], "a positive number that is no sum of the position's numbers"),
    (&["finite"], "with gcd 1, so that only finitely many moves are left"),
    (&["gcd"], "the greatest common divisor of the position's numbers"),
    (&["generators"], "numbers whose sums make up the position"),
    (
        &["nim-value", "nim-values"],
        "the least number from 0 on that is not the nim-value after any move; it is 0 just for P",
    ),
    (&["conjecture"], "that every opening with no prime factors but 2 and 3 is N"),
    (
        &["opening", "openings", "reply", "replies"],
        "the first and the second move of a game; an answer is a third move that wins",
    ),
    (&["campaign"], "all the searches in one store"),
    (
        &["verified", "checker"],
        "accepted by the checker, a small program that shares no search code with the rest",
    ),
    (&["store"], "the directory in which results are kept"),
    (&["outcome", "outcomes"], "P or N"),
    (
        &["P", "N", "P-position", "P-positions", "N-position"],
        "the player to move loses (P) or wins (N) with best play; after an option, N is a number",
    ),
    (
        &["position", "positions"],
        "the numbers named so far, such as 5,7; none of their sums may be named again, and whoever names 1 loses",
    ),
];

pub fn with_words_defined(command: Command) -> Command {
    let command = command.mut_subcommands(with_words_defined);
    let after = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let values = command.get_arguments().flat_map(clap::Arg::get_possible_values);
    let mut text =
        String::from_iter(values.filter_map(|value| Some(format!("{} ", value.get_help()?))));
    let abouts = command.get_subcommands().chain([&command]).filter_map(Command::get_about);
    let options = command.get_arguments().filter_map(clap::Arg::get_help);
    text.extend(abouts.chain(options).map(|words| format!("{words} ")));
    // Every command has the option --store.
    text += &format!("{after} store");

    let mut lines = vec![];
    for (forms, meaning) in WORDS {
        let mut words = text.split(|c: char| !c.is_alphabetic() && c != '-');
        let is_used = forms.iter().any(|form| form.contains(' ') && text.contains(form))
            || words.any(|word| forms.contains(&word.trim_start_matches('-')));
        // The companion games have positions of their own.
        if is_used
            && !(forms[0] == "position" && ["games", "nim", "matrix"].contains(&command.get_name()))
        {
            let is_form_of = |form: &&&str| {
                !forms.iter().any(|other| {
                    form.len() > other.len() && form.starts_with(&other[..other.len().min(4)])
                })
            };
            let names = Vec::from_iter(forms.iter().filter(is_form_of).copied()).join(", ");
            lines.push(format!("  {names}: {meaning}"));
            text += &format!(" {meaning}");
        }
    }
    lines.reverse();
    command.after_long_help(format!("{after}\n\nWords:\n{}", lines.join("\n")))
}
