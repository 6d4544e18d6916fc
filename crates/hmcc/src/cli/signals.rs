//! Ctrl-C and SIGTERM.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::Status;

/// Once these are registered, either signal ends the process at once, except while there is work
/// to save.
pub struct Signals {
    immediate: Arc<AtomicBool>,
    raised: Arc<AtomicBool>,
}

impl Signals {
    pub fn register() -> std::io::Result<Self> {
        let signals = Self { immediate: Arc::new(true.into()), raised: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            let status = Status::Interrupted as i32;
            flag::register_conditional_shutdown(signal, status, signals.immediate.clone())?;
            flag::register(signal, signals.raised.clone())?;
        }
        // A write past the limit on a file's size then fails as on a full disk.
        #[cfg(unix)]
        flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
        Ok(signals)
    }

    /// Does `work`, during which a signal only raises the flag that it is given.
    pub fn deferred<T>(&self, work: impl FnOnce(&AtomicBool) -> T) -> T {
        self.immediate.store(false, Ordering::SeqCst);
        let result = work(&self.raised);
        self.immediate.store(true, Ordering::SeqCst);
        result
    }
}
