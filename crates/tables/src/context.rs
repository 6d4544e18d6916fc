//! A program with the tables and values that were given as its data.

use hmcc_common::words::file_and_line;
use hmcc_compiler::{Data, DataVariable, Extent, Program, Schema, Span};

use crate::plan::designs::Designs;
use crate::sources::Choices;
use crate::table::Table;
use crate::training::Training;

/// The program and everything that was given as its data.
pub(crate) struct Context<'a> {
    pub program: &'a Program,
    pub schema: Schema,
    pub tables: Vec<&'a Table>,
    /// What did not come in a table.
    pub values: &'a Data,
    pub choices: &'a Choices,
    pub designs: Designs,
    /// The data and labels of an earlier fit, if these are new data for it.
    pub training: Option<Training<'a>>,
}

impl Context<'_> {
    pub fn variables(&self) -> impl Iterator<Item = (usize, &DataVariable)> {
        self.schema.data.iter().enumerate()
    }

    /// The arrays of ints whose values are the groups of an axis.
    pub fn group_indexes(&self, axis: usize) -> impl Iterator<Item = (usize, &DataVariable)> {
        self.variables().filter(move |(_, one)| one.values == Some(axis) && is_group_index(one))
    }

    /// Whether a name in `--levels` or `--key` refers to this axis.
    pub fn names_axis(&self, name: &str, axis: usize) -> bool {
        self.schema.axes[axis].sizes.iter().any(|size| size == name)
            || self.variables().any(|(_, one)| one.name == name && one.values == Some(axis))
    }

    /// Whether this scalar is the size of some variable, or the number of some int's groups.
    pub fn is_size(&self, name: &str) -> bool {
        self.schema.axes.iter().enumerate().any(|(at, axis)| {
            axis.sizes.iter().any(|size| size == name)
                && (!axis.dimensions.is_empty() || self.group_indexes(at).next().is_some())
        })
    }

    pub fn place(&self, span: Span) -> String {
        file_and_line(self.program, span)
    }
}

/// Whether an int's values say which group a row is in, rather than a count or an amount.
pub(crate) fn is_group_index(variable: &DataVariable) -> bool {
    let from_one = matches!(variable.lower, None | Some(Extent::Constant(1.0)));
    let bounded = match variable.upper {
        Some(Extent::Variable(_)) => from_one,
        Some(Extent::Constant(_)) => from_one && variable.lower.is_some(),
        _ => false,
    };
    let is_array = variable.values.is_some();
    is_array && (variable.index || variable.category || (bounded && variable.quantity.is_none()))
}

/// The value of a size or a bound, if it is a literal or a scalar that `data` has.
pub(crate) fn value_of(extent: &Extent, data: &Data) -> Option<f64> {
    match extent {
        Extent::Constant(x) => Some(*x),
        Extent::Variable(name) => data.get(name)?.number(),
        Extent::Computed { .. } => None,
    }
}
