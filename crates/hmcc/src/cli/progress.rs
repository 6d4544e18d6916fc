//! Progress bars, which are drawn only on a terminal.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hmcc_compiler::Printer;
use hmcc_inference::{Progress, Settings};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::output::say;

/// A run that ends sooner than this draws nothing.
const DELAY: Duration = Duration::from_millis(150);
const TEMPLATE: &str = "chain {prefix:2} {msg:8} {bar:32} {pos:>6}/{len:6} {eta:>4} left";

/// One bar for each chain.
pub struct Bars {
    all: MultiProgress,
    bars: OnceLock<Vec<ProgressBar>>,
    chains: Range<usize>,
    /// When to start drawing; never, in a pipe.
    from: Option<Instant>,
}

impl Bars {
    pub fn new(settings: &Settings) -> Self {
        let all = MultiProgress::new();
        let from = (!all.is_hidden()).then(|| Instant::now() + DELAY);
        let chains = settings.first_chain..settings.first_chain + settings.chains;
        Self { all, bars: OnceLock::new(), chains, from }
    }

    /// Prints the program's lines above the bars.
    pub fn printer(&self) -> Printer {
        let all = self.all.clone();
        Printer(Arc::new(move |line| all.suspend(|| say(line))))
    }

    pub fn update(&self, chain: usize, progress: Progress) {
        if self.from.is_none_or(|from| Instant::now() < from) {
            return;
        }
        let bar = &self.bars.get_or_init(|| self.make())[chain - self.chains.start];
        let (done, planned) = (progress.done as u64, progress.planned as u64);
        bar.set_position(done);
        if done == 1 || bar.length() != Some(planned) {
            bar.set_length(planned);
            bar.set_message(if progress.warmup { "warmup" } else { "sampling" });
            bar.reset_eta();
        }
        if done == planned {
            bar.set_message(if progress.warmup { "waiting" } else { "done" });
        }
    }

    /// Leaves the bars as they are. After an echoed `^C` has moved the cursor
    /// they cannot be cleared.
    pub fn freeze(&self) {
        self.all.set_draw_target(ProgressDrawTarget::hidden());
        if self.bars.get().is_some() {
            say("");
        }
    }

    fn make(&self) -> Vec<ProgressBar> {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = |chain: usize| {
            ProgressBar::no_length().with_style(style.clone()).with_prefix(chain.to_string())
        };
        self.chains.clone().map(|chain| self.all.add(bar(chain))).collect()
    }
}

/// A bar for so many fits. It is cleared when it is dropped.
pub fn fits(label: &str, count: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:32} {pos:>4}/{len:4} {eta:>4} left");
    let bar = if count == 0 { ProgressBar::hidden() } else { ProgressBar::new(count as u64) };
    let bar = bar.with_style(style.expect("the template is valid")).with_prefix(label.to_owned());
    bar.tick();
    bar
}

impl Drop for Bars {
    fn drop(&mut self) {
        self.bars.get().into_iter().flatten().for_each(ProgressBar::finish_and_clear);
        // A terminal that has gone needs no clearing.
        let _ = self.all.clear();
    }
}
