//! Progress on standard error: bars on a terminal, and a plain line now and then in a log.

use super::common::{Common, warn};
use crate::campaign::Observer;
use crate::units::{show_count, show_seconds};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
const LOG_INTERVAL: Duration = Duration::from_secs(30);

/// Work that ends sooner than this shows no bars, so quick answers do not flicker.
const BARS_APPEAR_AFTER: Duration = Duration::from_millis(500);

const MEASURED: &str = "{wide_msg} {bar:24} {percent:>3}%, {eta} left";
const UNMEASURED: &str = "{spinner} {wide_msg}";
const DETAIL: &str = "  {wide_msg}";

pub struct Progress {
    is_quiet: bool,
    state: Mutex<State>,
}

struct State {
    start: Instant,
    limit: Option<Duration>,
    activity: String,
    /// The activity's shapes: those done, and all of them if that is known.
    done: u64,
    length: Option<u64>,
    began: Instant,
    shapes: u64,
    finite: u64,
    /// A search's own summary of its progress. If there is one, it is shown in place of `shapes` and
    /// `finite`.
    summary: Vec<String>,
    bars: Option<Bars>,
}

struct Bars {
    all: MultiProgress,
    activity: ProgressBar,
    run: ProgressBar,
    /// The lines of the summary after its first.
    details: Vec<ProgressBar>,
}

impl Progress {
    /// Shows progress until the last reference is dropped.
    pub fn start(common: &Common) -> Arc<Self> {
        let now = Instant::now();
        let state = State {
            start: now,
            limit: common.time,
            activity: "starting".into(),
            done: 0,
            length: None,
            began: now,
            shapes: 0,
            finite: 0,
            summary: vec![],
            bars: None,
        };
        let progress = Arc::new(Progress { is_quiet: common.quiet, state: Mutex::new(state) });
        let (is_terminal, watched) = (std::io::stderr().is_terminal(), Arc::downgrade(&progress));
        let show = move || {
            loop {
                std::thread::sleep(if is_terminal { REDRAW_INTERVAL } else { LOG_INTERVAL });
                let Some(progress) = watched.upgrade() else { return };
                let mut state = progress.state.lock();
                if is_terminal { state.draw() } else { state.log() }
            }
        };
        if !common.quiet {
            // The work matters more than its display, so it goes on if there is no thread to spare.
            let _ = std::thread::Builder::new().spawn(show);
        }
        progress
    }

    /// Takes the bars off the screen, and starts the clock and the counts afresh.
    pub fn clear(&self) {
        let mut state = self.state.lock();
        (state.start, state.shapes, state.finite) = (Instant::now(), 0, 0);
        state.bars = None;
    }

    fn print(&self, line: &str) {
        match &self.state.lock().bars {
            // `suspend` would panic if the terminal had gone.
            Some(bars) if !bars.all.is_hidden() => _ = bars.all.println(line),
            _ => warn(line),
        }
    }
}

impl Drop for Bars {
    fn drop(&mut self) {
        self.activity.finish_and_clear();
        self.run.finish_and_clear();
        self.details.iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl State {
    fn totals(&self) -> String {
        let seconds = self.start.elapsed().as_secs_f64();
        if let Some(headline) = self.summary.first() {
            return format!("{}: {headline}", show_seconds(seconds));
        }
        let count = |count: u64, what: &str| {
            let rate = show_count((count as f64 / seconds) as u64);
            (count > 0).then(|| format!("{} {what} ({rate}/s)", show_count(count)))
        };
        let counts = [count(self.shapes, "shapes"), count(self.finite, "finite P-positions")];
        let parts = [Some(show_seconds(seconds))].into_iter().chain(counts).flatten();
        parts.collect::<Vec<_>>().join(", ")
    }

    fn log(&self) {
        let share = self.length.filter(|_| self.done > 0).map(|all| self.done as f64 / all as f64);
        let share = share.filter(|&share| share < 1.0).map_or(String::new(), |share| {
            let left = self.began.elapsed().as_secs_f64() * (1.0 - share) / share;
            format!(", {:.0}% done, {} left", 100.0 * share, show_seconds(left))
        });
        warn(&format!("{}; {}{share}", self.totals(), self.activity));
        self.summary.iter().skip(1).for_each(|line| warn(&format!("  {line}")));
    }

    fn draw(&mut self) {
        let elapsed = self.start.elapsed();
        if elapsed < BARS_APPEAR_AFTER {
            return;
        }
        let totals = self.totals();
        let bars = self.bars.get_or_insert_with(|| {
            let all = MultiProgress::new();
            let [activity, run] = [(); 2].map(|()| all.add(ProgressBar::no_length()));
            Bars { all, activity, run, details: vec![] }
        });
        let milliseconds = |time: Duration| time.as_millis() as u64;
        update(&bars.activity, self.activity.clone(), self.done, self.length);
        update(&bars.run, totals, milliseconds(elapsed), self.limit.map(milliseconds));
        let lines = self.summary.get(1..).unwrap_or_default();
        bars.details.resize_with(lines.len(), || {
            bars.all.add(ProgressBar::no_length().with_style(style(DETAIL)))
        });
        bars.details.iter().zip(lines).for_each(|(bar, line)| bar.set_message(line.clone()));
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid")
}

fn update(bar: &ProgressBar, message: String, done: u64, length: Option<u64>) {
    bar.set_style(style(if length.is_some() { MEASURED } else { UNMEASURED }));
    if bar.length() != length {
        bar.reset();
    }
    length.map_or_else(|| bar.unset_length(), |length| bar.set_length(length));
    bar.set_message(message);
    bar.set_position(done);
    bar.tick();
}

impl Observer for Progress {
    fn warn(&self, message: &str) {
        self.print(&format!("warning: {message}"));
    }

    fn announce(&self, message: &str) {
        if !self.is_quiet {
            self.print(message);
        }
    }

    fn begin(&self, activity: &str, shapes: Option<u64>) {
        let mut state = self.state.lock();
        activity.clone_into(&mut state.activity);
        (state.done, state.length, state.began) = (0, shapes, Instant::now());
    }

    fn advance(&self, shapes: u64) {
        self.state.lock().done += shapes;
    }

    fn found_block(&self, shapes: u64) {
        self.state.lock().shapes += shapes;
    }

    fn found_finite(&self, members: u64) {
        self.state.lock().finite += members;
    }

    fn sum_up(&self, lines: Vec<String>) {
        self.state.lock().summary = lines;
    }
}
