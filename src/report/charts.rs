//! Progress against the time searched, as small SVG charts.

use super::placeholder;
use crate::campaign::checkpoint::Sample;
use crate::units::show_count;
use maud::{Markup, html};

/// The picture's size, and the edges of the plot within it.
const SIZE: (f64, f64) = (240.0, 132.0);
const LEFT: f64 = 40.0;
const RIGHT: f64 = 226.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = 112.0;

pub fn html(history: &[Sample], now: Sample) -> Markup {
    if history.is_empty() || now.core_seconds <= 0.0 {
        return placeholder("No search has run in this store.");
    }
    let samples = [history, &[now]].concat();
    let charts = [
        chart("Replies answered", &samples, |sample| sample.answered_replies),
        chart("P-positions, gcd above 1", &samples, |sample| sample.p_positions),
        chart("Tablebase shapes", &samples, |sample| sample.shapes),
        chart("P-positions by finite search", &samples, |sample| sample.finite_p_positions),
    ];
    html! { .charts { @for chart in charts { (chart) } } }
}

/// Draws one count against time. There must be a sample, and the last must be at a positive time.
fn chart(title: &str, samples: &[Sample], count: fn(&Sample) -> u64) -> Markup {
    let seconds = samples.iter().map(|sample| sample.core_seconds).fold(0.0, f64::max);
    let most = samples.iter().map(count).max().unwrap_or(0).max(1) as f64;
    let step = round_step(most).max(1.0);
    let steps = (most / step).ceil();
    let x = |time: f64| LEFT + (RIGHT - LEFT) * time / seconds;
    let y = |value: f64| BOTTOM - (BOTTOM - TOP) * value / (steps * step);

    let values = (0..=steps as u32).map(|tick| f64::from(tick) * step);
    let (unit, unit_name) = time_unit(seconds);
    let time_step = round_step(seconds / unit);
    let times = (0..=(seconds / unit / time_step) as u32).map(|tick| f64::from(tick) * time_step);
    let rounded = |coordinate: f64| format!("{coordinate:.1}");

    let place = |sample: &Sample| (x(sample.core_seconds), y(count(sample) as f64));
    let points = samples.iter().map(place).map(|(x, y)| format!("{x:.1},{y:.1}"));
    let line = Vec::from_iter(points).join(" ");
    let last = &samples[samples.len() - 1];
    let ((first_x, _), (last_x, last_y)) = (place(&samples[0]), place(last));
    let ((width, height), total) = (SIZE, show_count(count(last)));
    html! {
        figure {
            figcaption { (title) " " b { (total) } }
            svg viewBox=(format!("0 0 {width} {height}")) role="img"
                aria-label=(format!("{title} over time, now {total}")) {
                @for value in values {
                    path.grid d=(format!("M{LEFT} {:.1}H{RIGHT}", y(value))) {}
                    text x=(LEFT - 6.0) y=(rounded(y(value))) dy="3" text-anchor="end" {
                        (abbreviate(value))
                    }
                }
                @for time in times {
                    text x=(rounded(x(time * unit))) y=(BOTTOM + 15.0) text-anchor="middle" {
                        (time as f32) " " (unit_name)
                    }
                }
                polygon points=(format!("{first_x:.1},{BOTTOM} {line} {last_x:.1},{BOTTOM}")) {}
                polyline points=(line) {}
                circle cx=(rounded(last_x)) cy=(rounded(last_y)) r="3" {}
            }
        }
    }
}

/// The least of 1, 2 or 5 times a power of ten that covers `range` in four steps.
fn round_step(range: f64) -> f64 {
    let least = range / 4.0;
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].map(|n| n * power).into_iter().find(|&s| s >= least).unwrap_or(10.0 * power)
}

fn time_unit(seconds: f64) -> (f64, &'static str) {
    match seconds {
        ..180.0 => (1.0, "s"),
        ..10_800.0 => (60.0, "min"),
        ..345_600.0 => (3600.0, "h"),
        _ => (86_400.0, "d"),
    }
}

fn abbreviate(value: f64) -> String {
    let prefixes = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (unit, prefix) = prefixes.into_iter().find(|&(unit, _)| value >= unit).unwrap_or((1.0, ""));
    format!("{}{prefix}", (value / unit) as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_have_round_labels() {
        assert_eq!([4.0, 7.0, 102.0, 390.0].map(round_step), [1.0, 2.0, 50.0, 100.0]);
        assert_eq!([0.0, 500.0, 1500.0, 2e10].map(abbreviate), ["0", "500", "1.5k", "20G"]);
    }

    #[test]
    fn a_line_ends_in_the_corner_at_any_scale() {
        for (core_seconds, shapes) in [(0.003, 1), (100.0, 40), (3e8, 20_000_000_000)] {
            let now = Sample { core_seconds, shapes, ..Sample::default() };
            let html = html(&[Sample::default()], now).into_string();
            assert!(html.contains(r#"<polyline points="40.0,112.0 226.0,8.0">"#), "{html}");
            assert!(!html.contains("NaN") && !html.contains("inf"), "{html}");
        }
    }
}
