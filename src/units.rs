//! Sizes, times and counts, as people write and read them.

use std::time::Duration;
pub use sylver_base::units::show_size;

/// Reads `512M`, `1.5G` or `8GiB`. Each step is a factor of 1,024, as in Slurm.
pub fn parse_size(text: &str) -> Result<u64, String> {
    // The leading zero lets `.5G` pass.
    let number = format!("0{}", text.trim().trim_start_matches('+'));
    let bytes =
        parse_size::Config::new().with_binary().parse_size(number).ok().filter(|&bytes| bytes > 0);
    bytes.ok_or_else(|| format!("`{text}` is not a size such as 512M or 8G"))
}

/// Reads `90s`, `10m`, `1.5h` or `1h30m`. A bare number is seconds.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().and_then(|s| Duration::try_from_secs_f64(s).ok());
    // Lower case first, or `10M` would be ten months.
    let time = seconds.or_else(|| humantime::parse_duration(&text.trim().to_lowercase()).ok());
    let time = time.filter(|time| !time.is_zero());
    time.ok_or_else(|| format!("`{text}` is not a time such as 90s, 10m or 8h"))
}

pub fn show_count(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// `1 block` or `2,048 blocks`.
pub fn show_counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", show_count(count), if count == 1 { "" } else { "s" })
}

pub fn show_seconds(seconds: f64) -> String {
    const YEAR: f64 = 31_557_600.0;
    match seconds {
        ..1.0 => "under 1 s".into(),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.1} h", seconds / 3600.0),
        ..1e8 => format!("{:.0} days", seconds / 86_400.0),
        ..1e15 => format!("{} years", show_count((seconds / YEAR).round() as u64)),
        _ => format!("10^{:.0} years", (seconds / YEAR).log10()),
    }
}

pub fn show_estimate(seconds: f64) -> String {
    if seconds < 1.0 { show_seconds(seconds) } else { format!("about {}", show_seconds(seconds)) }
}

pub fn show_chance(chance: f64) -> String {
    match chance {
        0.9.. => "likely to succeed".into(),
        0.6.. => "more likely to succeed than not".into(),
        _ => format!("a chance of 1 in {}", show_count(chance.recip().round() as u64)),
    }
}

/// Joins items with commas, as in `a, b, c`.
pub fn show_list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A list such as `a, b and 7 more`, with as many of the items as fit `width` characters, and at least one.
pub fn show_some(items: &[String], width: usize) -> String {
    let mut used = 0;
    let fits = |item: &&String| {
        used += item.chars().count() + ", ".len();
        used <= width
    };
    let shown = items.iter().take_while(fits).count().max(1).min(items.len());
    match items.len() - shown {
        0 => show_list(items),
        more => format!("{} and {} more", show_list(&items[..shown]), show_count(more as u64)),
    }
}

/// A list such as `a, b or c`, with `word` before the last item.
pub fn show_joined<T: ToString>(items: &[T], word: &str) -> String {
    let shown = |items: &[T]| show_list(items.iter().map(T::to_string));
    match items {
        [first @ .., last] if !first.is_empty() => {
            format!("{} {word} {}", shown(first), last.to_string())
        }
        _ => shown(items),
    }
}

/// What follows "is N": the moves that win, or else those of which one does.
pub fn show_winners(winning_moves: &[u32], one_of: &[u32]) -> String {
    match (winning_moves, one_of) {
        ([], []) => String::new(),
        ([], _) => format!(" by {}", show_joined(one_of, "or")),
        _ => format!(" by {}", show_list(winning_moves)),
    }
}

pub fn trust_name(is_verified: bool) -> &'static str {
    if is_verified { "verified" } else { "found, not verified" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_times_are_in_plain_years() {
        assert_eq!(
            [6.6e9, 1e11, 3e20].map(show_seconds),
            ["209 years", "3,169 years", "10^13 years"]
        );
    }

    #[test]
    fn only_a_count_of_one_takes_the_singular() {
        let shown = [0, 1, 1001].map(|count| show_counted(count, "answer"));
        assert_eq!(shown, ["0 answers", "1 answer", "1,001 answers"]);
    }

    #[test]
    fn reads_sizes_and_times() {
        for text in ["1.5G", "1536m", "1.5 GiB", "1.5gb", "1610612736"] {
            assert_eq!(parse_size(text), Ok(3 << 29), "{text}");
        }
        assert_eq!(parse_size(".5G"), Ok(1 << 29));
        for text in ["90m", "90M", "1.5h", "1h30m", "5400"] {
            assert_eq!(parse_time(text), Ok(Duration::from_secs(5400)), "{text}");
        }
        for text in ["", "0", "-1", "lots", "nan", "inf", "8X"] {
            assert!(parse_size(text).is_err() && parse_time(text).is_err(), "{text}");
        }
    }
}
