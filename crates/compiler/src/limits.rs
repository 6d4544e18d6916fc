//! Bounds on what a program may take. `docs/limits.md` explains them to users.

use std::hint::black_box;
use std::sync::LazyLock;

use hmcc_parser::SyntaxLimits;

/// Bounds on a program and on each run through it, so that a runaway ends in a message.
///
/// A step is a statement, a pass of a loop or an operation. Work on containers, matrix algebra and
/// growth of the graph count as the steps that would take about as long.
///
/// ```
/// use hmcc_compiler::{Data, Limits, Model, Options, Program};
///
/// let limits = Limits { elements: 100, ..Limits::default() };
/// let no_includes = &mut |_: &str, _: &str| Err("no other files".into());
/// let program = Program::with_limits("m.hmc", "parameters { vector[101] x; }", no_includes, limits)?;
/// let error = Model::new(&program, &Data::default(), &Options::default()).unwrap_err();
/// assert!(error.to_string().contains("over the limit of 100"));
/// # Ok::<(), hmcc_compiler::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bounds on the text.
    pub syntax: SyntaxLimits,
    /// Numbers in one variable or result. Anything over the largest int counts as that.
    pub elements: usize,
    /// Bytes of variables, intermediate results and the recorded graph together. Compiling may take
    /// twice as much besides. Anything over 16 GiB counts as that.
    pub memory: usize,
    /// Calls of users' functions that are under way at once.
    pub call_depth: usize,
    /// Steps of one run through the program.
    pub steps: u64,
    /// Steps of one `while` loop or one recursion, which might never end.
    pub loop_steps: u64,
    /// The same, in a part of the program that every chain traces again at every point or draw.
    pub retraced_loop_steps: u64,
}

impl Default for Limits {
    /// The limit on memory is lowered to a third of what the process can have, if that is less.
    /// The `hmcc` crate lowers it further under a cgroup's quota.
    fn default() -> Self {
        Self {
            syntax: SyntaxLimits::default(),
            elements: 1 << 28,
            memory: *MEMORY,
            call_depth: 20_000,
            steps: 3_000_000_000,
            loop_steps: 300_000_000,
            retraced_loop_steps: 50_000_000,
        }
    }
}

impl Limits {
    /// Allows so many steps in all. The limits on one loop get the shares of it that they have by default.
    pub fn with_steps(self, steps: u64) -> Self {
        let (loop_steps, retraced_loop_steps) = (steps.div_ceil(10), steps.div_ceil(60));
        Self { steps, loop_steps, retraced_loop_steps, ..self }
    }
}

/// An amount of memory, as messages give it.
pub(crate) fn amount(bytes: usize) -> String {
    if bytes < 16 << 20 { format!("{bytes} bytes") } else { format!("{} MiB", bytes >> 20) }
}

/// The allocator knows of every kind of cap on the address space, and of a machine with less memory.
/// The trial blocks are never written, so they cost nothing.
static MEMORY: LazyLock<usize> = LazyLock::new(|| {
    let is_granted = |bytes: &u64| {
        let mut block = Vec::<u8>::new();
        let granted =
            usize::try_from(3 * bytes).is_ok_and(|all| block.try_reserve_exact(all).is_ok());
        black_box(block);
        granted
    };
    let mut trials = std::iter::successors(Some(8 << 30), |bytes: &u64| Some(bytes / 16 * 15));
    trials.find(is_granted).unwrap_or_default() as usize
});
