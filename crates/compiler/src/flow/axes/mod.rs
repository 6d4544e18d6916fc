//! Which dimensions of a program run over the same things, and whether their order can matter.
//!
//! This is type inference by unification. Each dimension of a value has an *axis*, such as the
//! counties, and an int is either a plain number or a *label* of an axis. Relabelling an axis
//! permutes every dimension along it and renumbers its labels. These uses commute with that:
//!
//! - indexing by a label of the dimension's own axis, and storing or comparing labels for equality;
//! - the built-in functions that `rules` lists;
//! - a loop over the whole axis whose iterations commute, as `loops` decides.
//!
//! Any other use marks the axis as *ordered*. By induction over the program, relabelling an axis
//! that is not ordered leaves the density unchanged and permutes the outputs.

mod infer;
mod loops;
mod rules;
mod solve;
#[cfg(test)]
mod tests;

use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use crate::typed::{Slot, Typed};
use solve::{AxisId, Constraints, LabelId};

/// The inferred type of a value.
#[derive(Clone, Debug, Default)]
struct Inferred {
    /// The axis of each dimension.
    dims: Vec<AxisId>,
    /// Present if its ints may be labels.
    labels: Option<LabelId>,
    /// For a scalar int, the axis whose length it is.
    length: Option<AxisId>,
}

/// How the program uses the values of an array of ints.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uses {
    pub index: bool,
    /// As the outcome of a categorical or an ordinal distribution.
    pub category: bool,
    /// Where they are first used as numbers.
    pub quantity: Option<Span>,
}

/// The axes of one data or output variable, as indexes into [`Axes::ordered`].
#[derive(Debug)]
pub struct VariableAxes {
    pub dims: Vec<usize>,
    /// For a scalar int of the data, the axis whose length it is.
    pub length: Option<usize>,
    /// For a data array of ints, the axis that its values may label.
    pub values: Option<usize>,
    pub uses: Uses,
}

/// The axes of a program's data and outputs.
#[derive(Debug)]
pub struct Axes {
    /// For each axis, the first use that may depend on its order.
    pub ordered: Vec<Option<Span>>,
    pub variables: FxHashMap<Slot, VariableAxes>,
}

impl Axes {
    pub fn new(typed: &Typed) -> Self {
        let (mut constraints, globals) = infer::program(typed);
        constraints.solve();
        let (mut numbers, mut ordered) = (FxHashMap::default(), Vec::new());
        let mut number = |constraints: &mut Constraints, axis| {
            *numbers.entry(constraints.root(axis)).or_insert_with(|| {
                ordered.push(constraints.ordered(axis));
                ordered.len() - 1
            })
        };
        let mut variables = FxHashMap::default();
        for (position, declared) in typed.data.iter().chain(typed.outputs()).enumerate() {
            let (inferred, is_data) = (&globals[declared.slot], position < typed.data.len());
            let labels = inferred.labels.filter(|_| is_data).map(|id| *constraints.labels(id));
            let mut number = |axis| number(&mut constraints, axis);
            let axes = VariableAxes {
                dims: inferred.dims.iter().map(|&axis| number(axis)).collect(),
                length: inferred.length.filter(|_| is_data).map(&mut number),
                values: labels.map(|labels| number(labels.axis)),
                uses: labels.map(|labels| labels.uses).unwrap_or_default(),
            };
            variables.insert(declared.slot, axes);
        }
        Self { ordered, variables }
    }
}
