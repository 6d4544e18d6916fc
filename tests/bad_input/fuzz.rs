//! Tries seeded inputs, and watches for panics, hangs and great allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use rand::SeedableRng;

pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// No input is over a few dozen kilobytes, but a summary reserves up to 64 MiB before it spills.
const MOST_BYTES: isize = 128 << 20;
/// An input takes well under a millisecond, so this tells a hang even on a crowded machine.
const HANG: Duration = Duration::from_secs(60);

thread_local! {
    /// The bytes that this thread's input holds, and the most that it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

fn count(bytes: isize) {
    let (held, most) = HELD.get();
    HELD.set((held + bytes, most.max(held + bytes)));
}

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        unsafe { System.realloc(pointer, layout, size) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The result of `work`, and the most bytes that it held at once.
pub fn with_peak<T>(work: impl FnOnce() -> T) -> (T, isize) {
    // The first default makes trial allocations.
    hmcc::compiler::Limits::default();
    HELD.set((0, 0));
    (work(), HELD.get().1)
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

/// Gives `read` the inputs that `make` makes. It answers how many of `stages` the input passed, each
/// of which must be passed by at least its share of the inputs, or the later code would go untried.
pub fn fuzz<T>(
    name: &str,
    stages: &[(&str, f64)],
    make: impl FnMut(&mut Rng) -> (Vec<u8>, T),
    read: impl FnMut(&[u8], T, &mut Rng) -> usize,
) {
    fuzz_fewer(1, name, stages, make, read);
}

/// The same for a slow reader, which gets one input for every `divisor` that the others get.
pub fn fuzz_fewer<T>(
    divisor: u64,
    name: &str,
    stages: &[(&str, f64)],
    mut make: impl FnMut(&mut Rng) -> (Vec<u8>, T),
    mut read: impl FnMut(&[u8], T, &mut Rng) -> usize,
) {
    let (first, asked) = (setting("HMCC_FIRST_SEED", 0), setting("HMCC_INPUTS", 1000));
    let inputs = asked.div_ceil(divisor);
    let (mut passed, mut failures) = (vec![0; stages.len()], BTreeMap::<String, Vec<u64>>::new());
    let current = AtomicU64::new(first);
    std::thread::scope(|scope| {
        let (_running, ended) = channel::<()>();
        let current = &current;
        scope.spawn(move || {
            let mut last = None;
            while ended.recv_timeout(HANG) == Err(RecvTimeoutError::Timeout) {
                let seed = current.load(Ordering::Relaxed);
                if last.replace(seed) == Some(seed) {
                    let _ = writeln!(std::io::stderr(), "{name}: seed {seed} hangs");
                    std::process::abort();
                }
            }
        });
        for seed in first..first + inputs {
            current.store(seed, Ordering::Relaxed);
            let mut rng = Rng::seed_from_u64(seed);
            let (input, context) = make(&mut rng);
            if inputs == 1 {
                println!("{}", String::from_utf8_lossy(&input));
            }
            let fault = match with_peak(|| {
                catch_unwind(AssertUnwindSafe(|| read(&input, context, &mut rng)))
            }) {
                (Ok(count), ..MOST_BYTES) => {
                    passed[..count].iter_mut().for_each(|passed| *passed += 1);
                    continue;
                }
                (Ok(_), _) => "a great allocation".to_owned(),
                (Err(panic), _) => {
                    let text = panic.downcast_ref::<String>().map(String::as_str);
                    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                    format!("{:.40}", text.replace(char::is_numeric, ""))
                }
            };
            let seeds = failures.entry(fault.clone()).or_default();
            if seeds.len() < 3 {
                println!(
                    "{name}: seed {seed}: {fault}\n{:.3000}\n",
                    String::from_utf8_lossy(&input)
                );
                seeds.push(seed);
            }
        }
    });
    let share = |stage: usize| passed[stage] as f64 / inputs as f64;
    let shares =
        stages.iter().enumerate().map(|(i, stage)| format!("{:.0}% {}", 100.0 * share(i), stage.0));
    println!("{name}: {inputs} inputs; {}", shares.collect::<Vec<_>>().join(", "));
    assert!(failures.is_empty(), "{name}: {failures:#?}");
    for (i, (stage, least)) in stages.iter().enumerate() {
        assert!(asked < 1000 || share(i) >= *least, "{name}: too few inputs are {stage}");
    }
}

/// A result's value. An error must be able to put itself into words.
pub fn ok<T>(result: Result<T, impl ToString>) -> Option<T> {
    result.map_err(|error| assert!(!error.to_string().is_empty())).ok()
}

#[test]
fn the_fuzzer_notices_panics_and_great_allocations() {
    let faults: [fn(); 2] =
        [|| panic!("planted"), || drop(std::hint::black_box(vec![0u8; 1 << 28]))];
    for fault in faults {
        let mut fault = Some(fault);
        let read = move |_: &[u8], (), _: &mut Rng| fault.take().map_or(0, |fault| (fault(), 0).1);
        assert!(catch_unwind(move || fuzz("planted", &[], |_| (Vec::new(), ()), read)).is_err());
    }
}
