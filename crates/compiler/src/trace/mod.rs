//! The one evaluator of the language.
//!
//! Its real numbers are known or graph nodes, so the same code runs transformed data, records the
//! log density once for all points, and retraces at a point what no single graph can express.
//!
//! An analysis follows a trace, or stands in for its calls and terms, as a [`Watcher`].

mod blame;
mod branch;
mod cases;
mod declare;
mod draw;
mod expression;
mod footprint;
mod function;
mod index;
mod least_steps;
mod loops;
mod meter;
mod parts;
mod regions;
mod rows;
mod statement;
mod tilde;
mod watch;

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use hmcc_autodiff::solvers::Shapes;
use hmcc_autodiff::{Interval, Real, Settings};
use hmcc_parser::Span;

pub use draw::draw;
pub use function::Callback;
pub use meter::STEPS_BETWEEN_CHECKS;
pub use regions::Regions;
pub use tilde::{Truncated, total};
pub use watch::{Increment, Invocation, Watcher};

use self::meter::Meter;
use crate::library::Call;
use crate::program::Program;
use crate::stop::Result;
use crate::types::Type;
use crate::value::Value;

/// Receives each line that a program prints.
#[derive(Clone)]
pub struct Printer(pub Arc<dyn Fn(&str) + Send + Sync>);

impl Default for Printer {
    /// Discards the lines.
    fn default() -> Self {
        Self(Arc::new(|_| {}))
    }
}

impl fmt::Debug for Printer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Printer")
    }
}

/// What stays the same over every trace of a model.
#[derive(Clone, Debug)]
pub struct Context {
    pub program: Program,
    pub settings: Settings,
    pub shapes: Shapes,
    pub printer: Printer,
    pub without_jacobian: bool,
}

/// The variables of the blocks, or of one call of a function.
struct Frame<'p> {
    values: Vec<Value>,
    /// How many open branches on parameters surrounded each variable's declaration.
    depths: Vec<u32>,
    names: &'p [String],
    /// While a loop is traced for many passes at once, what stands for the variables that it fills.
    windows: Vec<loops::Window>,
    /// While ints are summed out, what has been done to the variables.
    changes: Vec<cases::Change>,
}

impl<'p> Frame<'p> {
    /// A frame whose first slots hold `values`.
    fn new(mut values: Vec<Value>, names: &'p [String]) -> Self {
        values.resize(names.len(), Value::Int(0));
        Self {
            values,
            depths: vec![0; names.len()],
            names,
            windows: Vec::new(),
            changes: Vec::new(),
        }
    }
}

/// The state of one run through a program.
pub struct Tracer<'p> {
    context: &'p Context,
    frame: Frame<'p>,
    /// Zero at the points where execution does not come this way.
    path: Real,
    /// How many branches on parameters are open.
    depth: u32,
    /// The terms of the log density so far.
    target: Vec<Real>,
    watchers: Vec<Rc<dyn Watcher + 'p>>,
    /// The latest statement outside any function.
    in_block: Span,
    /// The users' functions that are under way.
    calls: Vec<usize>,
    /// How many more are under way around the solver that this tracer serves.
    outer_calls: usize,
    /// The key of this run's random draws, and how many there have been.
    stream: (Real, u64),
    /// The number that all draws share, once [`Tracer::draw_in_lockstep`] has been called.
    lockstep: Option<u64>,
    meter: Meter,
    regions: regions::Role<'p>,
    ints: cases::Ints,
    /// Whether `print` runs, where that does not depend on the kind of trace.
    pub prints: Option<bool>,
    /// The bodies of the loops that could not be traced for all their passes at once.
    plain_loops: Vec<*const crate::typed::Statement>,
    spare_arguments: Vec<Vec<Value>>,
    spare_picks: Vec<Vec<parts::Pick>>,
}

impl<'p> Tracer<'p> {
    /// A tracer whose blocks start with these variables.
    pub fn new(context: &'p Context, variables: Vec<Value>) -> Self {
        function::forget_runaway();
        let held = variables.iter().map(Value::bytes).fold(0, usize::saturating_add);
        Self::in_frame(context, Frame::new(variables, &context.program.typed().names), held)
    }

    fn in_frame(context: &'p Context, frame: Frame<'p>, held: usize) -> Self {
        Self {
            context,
            frame,
            path: Real::ONE,
            depth: 0,
            target: Vec::new(),
            watchers: Vec::new(),
            in_block: Span::default(),
            calls: Vec::new(),
            outer_calls: 0,
            stream: (Real::ZERO, 0),
            lockstep: None,
            meter: Meter::new(context.program.limits(), held),
            regions: regions::Role::None,
            ints: cases::Ints::default(),
            prints: None,
            plain_loops: Vec::new(),
            spare_arguments: Vec::new(),
            spare_picks: Vec::new(),
        }
    }

    /// The variables of the blocks, by slot.
    pub fn variables(&mut self) -> &mut Vec<Value> {
        &mut self.frame.values
    }

    /// Runs library code, such as a transform, on behalf of the source at `span`.
    pub fn library<T>(
        &mut self,
        span: Span,
        run: impl FnOnce(&mut Call) -> Result<T>,
    ) -> Result<T> {
        hmcc_autodiff::set_site(label(span));
        self.capped(|tracer| run(&mut Call::new(tracer, &[], &Type::Real)))
            .map_err(|stop| stop.at(span))
    }

    /// The log density so far.
    pub fn target(&mut self) -> Real {
        if self.ints.are_summed() {
            // The latest terms may yet be withdrawn.
            return self.target.iter().copied().sum();
        }
        let total = self.target.drain(..).sum();
        self.target.push(total);
        total
    }

    pub fn add_jacobian(&mut self, term: Real) {
        if !self.context.without_jacobian {
            self.add_to_target(None, term);
        }
    }

    /// Without its Jacobian, nothing holds the length of a unit vector's coordinates. This holds it
    /// at one, and changes neither the direction nor the height of a mode.
    pub fn hold_length(&mut self, coordinates: &[Real]) {
        if self.context.without_jacobian {
            let squared: Real = coordinates.iter().map(|x| x.square()).sum();
            self.add_to_target(None, -squared.ln().square());
        }
    }

    /// Rejects the points at which execution comes this way with `x` outside `interval`.
    pub fn guard(&mut self, x: Real, interval: Interval) {
        self.path.select(x, interval.low.max(interval.high.min(1.0))).guard(interval);
    }

    pub fn settings(&self) -> Settings {
        self.context.settings
    }
}

const OFFSET_BITS: u32 = 24;

/// The label of the graph nodes that come from the source at `span`: its file and its last byte,
/// which tells nested operations apart better than its first. Labels only group nodes and pick
/// lines for `--explain`, so one that wraps in an enormous source does no harm.
fn label(span: Span) -> hmcc_autodiff::Site {
    span.file << OFFSET_BITS | span.end.saturating_sub(1) & ((1 << OFFSET_BITS) - 1)
}

/// The place that a label stands for.
pub fn labelled(label: hmcc_autodiff::Site) -> Span {
    let start = label & ((1 << OFFSET_BITS) - 1);
    Span { file: label >> OFFSET_BITS, start, end: start + 1 }
}

/// Runs `descend` with room on the stack, however deeply the program nests or recurses.
#[inline]
pub fn with_stack<T>(descend: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, descend)
}
