//! What each variable and statement of a program may depend on, whatever the order of statements.
//!
//! A [`Flow`] misses no dependence, so a refusal can rest on it. A call's result depends on all of
//! its arguments, and inside a function an argument depends on what any caller passes. [`Axes`]
//! infers which dimensions run over the same things, and whether their order matters.

mod axes;
mod reader;

use hmcc_parser::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::typed::{Callee, Expr, ExprKind, Slot, Statement, StatementKind, Typed};
pub use axes::{Axes, VariableAxes};

/// The kinds of dependence, as bit flags.
pub type Ways = u8;
pub const VALUE: Ways = 1;
pub const INDEX: Ways = 2;
/// Through a condition or the ends of a loop.
pub const CONTROL: Ways = 4;
/// A variable on its own sizes.
pub const SIZE: Ways = 8;
/// A parameter on its own sizes.
pub const PARAMETER_SIZE: Ways = 16;
/// A parameter on its bounds, offset or multiplier.
pub const BOUND: Ways = 32;
pub const ANY: Ways = 63;
/// A [`VALUE`] that passes through no density or CDF, other than as its outcome.
pub const NOT_GIVEN: Ways = 64;
/// A [`VALUE`] that passes through no density or CDF at all.
pub const ARITHMETIC: Ways = 128;

/// The functions that reduce a container to one number.
pub const REDUCTIONS: [&str; 10] =
    ["mean", "sd", "variance", "min", "max", "quantile", "norm1", "norm2", "dot_self", "sum"];

/// The functions that read nothing but sizes.
const MEASURES: [&str; 5] = ["size", "rows", "cols", "num_elements", "dims"];

/// The nodes that something depends on directly.
pub type Reads = Vec<(Ways, usize)>;

/// The node of a variable's value. Those of the blocks come first, by slot.
pub fn value(slot: Slot) -> usize {
    2 * slot
}

/// The node of a variable's sizes.
pub fn sizes(slot: Slot) -> usize {
    2 * slot + 1
}

/// A call of a density, as it is written.
pub struct DensityCall {
    pub outcome: Reads,
    pub others: Reads,
    /// Whether it lies in a density of the user's.
    pub nested: bool,
    pub generated: bool,
}

#[derive(Default)]
pub struct Flow {
    edges: Vec<Reads>,
    /// The first slot of each function, which is followed by one for what controls its calls.
    frames: Vec<usize>,
    /// The node that every random draw depends on.
    pub random: usize,
    /// What each statement reads, and what decides whether it runs.
    pub statements: FxHashMap<Span, Reads>,
    pub densities: FxHashMap<Span, DensityCall>,
    /// What each call of one of the [`REDUCTIONS`] reads, and the loop variables around it.
    pub reductions: FxHashMap<Span, (Reads, Vec<Slot>)>,
}

impl Flow {
    pub fn new(typed: &Typed) -> Self {
        Self::with_constants(typed, &FxHashSet::default())
    }

    /// The calls at the spans in `constant` depend on nothing.
    pub fn with_constants(typed: &Typed, constant: &FxHashSet<Span>) -> Self {
        let (mut frames, mut slots) = (Vec::new(), typed.names.len());
        for function in &typed.functions {
            frames.push(slots);
            slots += function.names.len() + 1;
        }
        let mut edges: Vec<Reads> = vec![Vec::new(); 2 * slots + 2];
        (0..slots).for_each(|slot| edges[value(slot)].push((SIZE, sizes(slot))));
        let mut flow = Self { edges, frames, random: 2 * slots, ..Self::default() };
        reader::read(&mut flow, typed, constant);
        flow
    }

    /// Whether `roots` depend on each node, in these ways alone.
    pub fn reach(&self, roots: &[(Ways, usize)], ways: Ways) -> Vec<bool> {
        let (mut reached, mut pending) = (vec![false; self.edges.len()], roots.to_vec());
        while let Some((way, node)) = pending.pop() {
            if way & ways != 0 && !std::mem::replace(&mut reached[node], true) {
                pending.extend(&self.edges[node]);
            }
        }
        reached
    }

    /// Whether each node depends on any of `sources`.
    pub fn spread(&self, sources: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut readers = vec![Vec::new(); self.edges.len()];
        for (reader, reads) in self.edges.iter().enumerate() {
            reads.iter().for_each(|&(_, node)| readers[node].push(reader));
        }
        let (mut reached, mut pending) = (vec![false; readers.len()], Vec::from_iter(sources));
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reached[node], true) {
                pending.append(&mut readers[node]);
            }
        }
        reached
    }

    /// What these statements, and those inside them, read.
    pub fn reads<'a>(&self, statements: impl Iterator<Item = &'a Statement>) -> Reads {
        statements.flat_map(|statement| &self.statements[&statement.span]).copied().collect()
    }

    /// Whether the log density depends on each node.
    pub fn of_density(&self, typed: &Typed) -> Vec<bool> {
        let adds = |statement: &&Statement| adds_to_target(typed, statement);
        let adding = Statement::walk(&typed.transformed_parameters).filter(adds);
        let mut roots = self.reads(Statement::walk(&typed.model).chain(adding));
        roots.extend(typed.parameters.iter().map(|parameter| (VALUE, value(parameter.slot))));
        self.reach(&roots, ANY)
    }
}

/// Whether a statement itself, or a function that it calls, may add to the target.
pub fn adds_to_target(typed: &Typed, statement: &Statement) -> bool {
    use StatementKind::*;
    matches!(statement.kind, Target(_) | Jacobian(_) | Tilde(_))
        || statement.calls().any(|(&callee, _)| typed.suffix(callee).adds_to_target())
}

/// The variables whose values an expression reads, and not only their sizes, each with its place.
pub fn values_read(expr: &Expr) -> Vec<(Slot, Span)> {
    let measured = |part: &Expr| match &part.kind {
        ExprKind::Call(Callee::Builtin(builtin), arguments)
            if MEASURES.contains(&&*builtin.name) =>
        {
            Some(arguments[0].span)
        }
        _ => None,
    };
    let measured: Vec<Span> = expr.walk().filter_map(measured).collect();
    expr.variables().filter(|(_, span)| !measured.contains(span)).collect()
}

/// The variables to which a statement itself gives a value.
pub fn stores(statement: &Statement) -> Vec<Slot> {
    match statement.kind {
        StatementKind::For { slot, .. } => vec![slot],
        _ => statement.assignments().into_iter().map(|(slot, _)| slot).collect(),
    }
}

#[test]
fn a_users_function_with_the_name_of_a_measure_reads_its_arguments() {
    let text = "functions { real size(real a, real b) { return a * b; } }
        data { real a, b; vector[2] c; } transformed data { real x = size(a, b) + size(c); }";
    let program = crate::program::Program::new("model.hmc", text).unwrap();
    let flow = Flow::new(program.typed());
    let reached = flow.reach(&[(VALUE, value(3))], ANY);
    assert_eq!([0, 1, 2].map(|slot| reached[value(slot)]), [true, true, false]);
}
