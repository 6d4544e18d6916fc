//! What crosses to and from C: pointers, errors, and what a program prints. No panic does.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use hmcc_common::error::Error;
use hmcc_compiler::Printer;

pub type PrintCallback = Option<unsafe extern "C" fn(text: *const c_char, length: usize)>;

/// It is held during a call, so the callback need not be safe for threads.
pub static PRINT: Mutex<PrintCallback> = Mutex::new(None);

pub fn printer() -> Printer {
    Printer(Arc::new(|line| {
        let line = format!("{}\n", line.trim_end_matches('\n'));
        match *PRINT.lock().unwrap_or_else(PoisonError::into_inner) {
            // SAFETY: the caller gave a function that takes a text and its length.
            Some(print) => unsafe { print(line.as_ptr().cast(), line.len()) },
            None => _ = std::io::stdout().write_all(line.as_bytes()),
        }
    }))
}

pub fn c_string(text: impl AsRef<str>) -> CString {
    CString::new(text.as_ref().replace('\0', " ")).unwrap_or_default()
}

/// Does `work`. If that fails or panics, it gives nothing, and the reason goes to `error`.
///
/// # Safety
/// `error` is null or can be written.
pub unsafe fn attempt<T>(
    error: *mut *mut c_char,
    work: impl FnOnce() -> Result<T, Error>,
) -> Option<T> {
    let reason = match catch_unwind(AssertUnwindSafe(|| work().map_err(|why| why.to_string()))) {
        Ok(Ok(result)) => return Some(result),
        Ok(Err(reason)) => reason,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            format!(
                "this is a bug in hmcc: {}",
                text.or(panic.downcast_ref().copied()).unwrap_or("a panic")
            )
        }
    };
    // SAFETY: as the caller promised.
    if let Some(error) = unsafe { error.as_mut() } {
        *error = c_string(reason).into_raw();
    }
    None
}

/// Like [`attempt`], with 0 for success and -1 for failure.
///
/// # Safety
/// As for [`attempt`].
pub unsafe fn status(error: *mut *mut c_char, work: impl FnOnce() -> Result<(), Error>) -> c_int {
    // SAFETY: as the caller promised.
    unsafe { attempt(error, work) }.map_or(-1, |()| 0)
}

pub fn null() -> Error {
    Error::setting("an argument is a null pointer")
}

/// # Safety
/// `text` is null, which counts as empty, or ends in a zero.
pub unsafe fn text<'a>(text: *const c_char) -> Cow<'a, str> {
    // SAFETY: as the caller promised.
    if text.is_null() { "".into() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy() }
}

/// A copy of some numbers, so that C may give one array as both an input and an output.
///
/// # Safety
/// `start` is null or points to `length` numbers.
pub unsafe fn read(start: *const f64, length: usize) -> Result<Vec<f64>, Error> {
    match length {
        0 => Ok(Vec::new()),
        _ if start.is_null() => Err(null()),
        // SAFETY: as the caller promised.
        _ => Ok(unsafe { std::slice::from_raw_parts(start, length) }.to_vec()),
    }
}

/// # Safety
/// `start` is null or has room for the numbers.
pub unsafe fn write(start: *mut f64, numbers: &[f64]) -> Result<(), Error> {
    match numbers.len() {
        0 => {}
        _ if start.is_null() => return Err(null()),
        // SAFETY: as the caller promised.
        length => unsafe { start.copy_from(numbers.as_ptr(), length) },
    }
    Ok(())
}
