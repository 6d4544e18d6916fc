//! Long work runs on a thread of its own, while the caller's thread looks for Ctrl-C and shows progress.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use hmcc::compiler::Printer;
use hmcc::inference::Progress;
use pyo3::prelude::*;

use crate::error::exception;
use crate::results::Summary;

const TICK: Duration = Duration::from_millis(50);
/// How long cancelled work gets to close its files. Work that heeds no flag is left to run out.
const GRACE: Duration = Duration::from_millis(800);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a program has printed, until a thread that has the GIL takes it.
#[derive(Clone, Default)]
pub struct Printed(Arc<Mutex<String>>);

impl Printed {
    pub fn printer(&self) -> Printer {
        let lines = self.0.clone();
        Printer(Arc::new(move |line| locked(&lines).extend([line.trim_end_matches('\n'), "\n"])))
    }

    /// Writes it to the watcher, or else to `sys.stderr`, which a notebook shows.
    pub fn flush(&self, py: Python<'_>, watcher: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let lines = std::mem::take(&mut *locked(&self.0));
        if !lines.is_empty() {
            let stderr = py.import("sys")?.getattr("stderr")?;
            watcher.unwrap_or(&stderr).call_method1("write", (lines,))?;
        }
        Ok(())
    }
}

/// What the work and its caller share.
#[derive(Default)]
pub struct Watch {
    pub cancel: AtomicBool,
    pub printed: Printed,
    chains: OnceLock<Vec<Mutex<Option<Progress>>>>,
}

impl Watch {
    /// Notes the progress of one of so many chains, counted from zero.
    fn note(&self, chain: usize, chains: usize, progress: Progress) {
        let all = self.chains.get_or_init(|| (0..chains).map(|_| Mutex::default()).collect());
        *locked(&all[chain]) = Some(progress);
    }

    /// Notes how many of some whole fits are done.
    pub fn count(&self, done: usize, planned: usize) {
        self.note(0, 1, Progress { warmup: false, done, planned });
    }

    /// Samples, and notes each chain's progress.
    pub fn sample(&self, run: hmcc::Run) -> Result<Summary, hmcc::Error> {
        let chains = run.manifest().chains();
        let progress = |chain, progress| self.note(chain - chains.start, chains.len(), progress);
        let fit = run.sample(&progress, &self.cancel)?;
        hmcc::Error::unless_cancelled(&self.cancel)?;
        if fit.draws() == 0 {
            return Err(hmcc::Error::setting("the time limit came before the first draw"));
        }
        Ok(Summary::of(fit.summary()?))
    }

    fn tell(&self, py: Python<'_>, watcher: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        self.printed.flush(py, watcher)?;
        let Some(watcher) = watcher else { return Ok(()) };
        let chains = self.chains.get().map_or(&[][..], Vec::as_slice);
        let mut begun: Vec<Progress> = chains.iter().filter_map(|chain| *locked(chain)).collect();
        // Chains that wait for a thread still show the end of their warmup.
        let warmup = begun.iter().all(|chain| chain.warmup);
        begun.retain(|chain| chain.warmup == warmup);
        let done: usize = begun.iter().map(|chain| chain.done).sum();
        let planned = begun.iter().map(|chain| chain.planned).max().unwrap_or(0);
        let phase = if warmup { "warmup" } else { "sampling" };
        watcher.call_method1("show", (phase, done, planned.saturating_mul(chains.len()))).map(drop)
    }
}

/// Does `work` without the GIL. An exception from a signal or from the watcher cancels it.
pub fn watched<T: Send + 'static>(
    py: Python<'_>,
    watcher: Option<&Bound<'_, PyAny>>,
    work: impl FnOnce(&Watch) -> Result<T, hmcc::Error> + Send + 'static,
) -> PyResult<T> {
    let (watch, (sender, mut receiver)) = (Arc::<Watch>::default(), mpsc::channel());
    let shared = watch.clone();
    let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
    let worker = builder.spawn(move || _ = sender.send(work(&shared)))?;
    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time))
    };
    loop {
        match wait(TICK) {
            Ok(result) => return watch.printed.flush(py, watcher).and(result.map_err(exception)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                std::panic::resume_unwind(worker.join().expect_err("it sent no result"))
            }
        }
        if let Err(interruption) = py.check_signals().and_then(|()| watch.tell(py, watcher)) {
            watch.cancel.store(true, Ordering::Relaxed);
            drop(wait(GRACE));
            return Err(interruption);
        }
    }
}
