//! Progress bars, which are drawn only on a terminal.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hmcc::compiler::Printer;
use hmcc::inference::{Progress, Settings};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::output::say;

/// A run that ends sooner than this draws nothing.
const DELAY: Duration = Duration::from_millis(150);
const TEMPLATE: &str = "chain {prefix} {msg:8} {wide_bar} {pos:>6}/{len:6} {eta:>4} left";

/// One bar for each chain that is at work.
pub struct Bars {
    all: MultiProgress,
    bars: Vec<OnceLock<ProgressBar>>,
    first_chain: usize,
    /// When to start drawing; never, in a pipe.
    from: Option<Instant>,
}

impl Bars {
    pub fn new(settings: &Settings) -> Self {
        let all = MultiProgress::new();
        let from = (!all.is_hidden()).then(|| Instant::now() + DELAY);
        let bars = vec![OnceLock::new(); settings.chains];
        Self { all, bars, first_chain: settings.first_chain, from }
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
        let phase = if progress.warmup { "warmup" } else { "sampling" };
        let bar = self.bars[chain - self.first_chain].get_or_init(|| {
            let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
            self.all.add(ProgressBar::no_length().with_style(style).with_prefix(chain.to_string()))
        });
        let planned = progress.planned as u64;
        if progress.done == 1 || bar.length() != Some(planned) {
            bar.set_length(planned);
            bar.set_position(progress.done as u64);
            bar.set_message(phase);
            bar.reset_eta();
        }
        bar.set_position(progress.done as u64);
        if progress.done == progress.planned {
            bar.tick();
        }
    }
}

impl Drop for Bars {
    fn drop(&mut self) {
        self.bars.iter().filter_map(OnceLock::get).for_each(ProgressBar::finish_and_clear);
    }
}
