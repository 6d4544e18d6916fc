//! A model's output variables, as far as a run folder must describe them without the model.

use std::ops::Range;

use hmcc_common::error::Error;
use hmcc_compiler::{Model, Role};
use serde::{Deserialize, Serialize};

/// The output variables, in the order of their columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Layout(pub Vec<Variable>);

/// A variable that has output columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Where it is declared.
    pub block: Block,
    /// The array dimensions, then a vector's length or a matrix's rows and columns.
    pub dims: Vec<usize>,
    /// How many columns it has.
    pub columns: usize,
    /// How many unconstrained coordinates it has.
    pub coordinates: usize,
    /// Whether it is declared with both bounds. Early runs do not say.
    #[serde(default)]
    pub bounded: bool,
    /// Whether it is a parameter of ints, which are summed out and then drawn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub summed: bool,
    /// Whether it is in the CSV files.
    pub kept: bool,
}

/// A block whose variables are output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    /// `parameters`
    Parameters,
    /// `transformed parameters`
    TransformedParameters,
    /// `generated quantities`
    GeneratedQuantities,
}

impl Layout {
    /// The variables of a model. Those named in `keep` are kept, or all of them if it is empty.
    pub fn new(model: &Model, keep: &[String]) -> Result<Self, Error> {
        let variables = model.variables().iter().map(|variable| Variable {
            name: variable.name.clone(),
            block: match variable.role {
                Role::Parameter => Block::Parameters,
                Role::Transformed => Block::TransformedParameters,
                Role::Generated => Block::GeneratedQuantities,
            },
            dims: variable.dims(),
            columns: variable.columns.len(),
            coordinates: variable.coordinates.len(),
            bounded: variable.bounded,
            summed: variable.is_summed(),
            kept: keep.is_empty() || keep.contains(&variable.name),
        });
        let layout = Self(variables.collect());
        layout.require(keep)?;
        Ok(layout)
    }

    /// Refuses a name that is neither a variable's nor `lp__`.
    pub(crate) fn require(&self, names: &[String]) -> Result<(), Error> {
        let known: Vec<&str> = self.0.iter().map(|variable| variable.name.as_str()).collect();
        match names.iter().find(|name| *name != "lp__" && !known.contains(&name.as_str())) {
            None => Ok(()),
            Some(name) => Err(Error::setting(format!(
                "the model has no output variable `{name}`; it has {}",
                [&["lp__"], &known[..]].concat().join(", ")
            ))),
        }
    }

    /// How many unconstrained coordinates there are.
    pub fn dimension(&self) -> usize {
        self.0.iter().map(|variable| variable.coordinates).sum()
    }

    /// How many output columns there are.
    pub fn width(&self) -> usize {
        self.0.iter().map(|variable| variable.columns).sum()
    }

    /// Each variable with its columns in a whole row of outputs.
    pub fn ranges(&self) -> impl Iterator<Item = (&Variable, Range<usize>)> {
        self.0.iter().scan(0, |end, variable| {
            let start = std::mem::replace(end, *end + variable.columns);
            Some((variable, start..*end))
        })
    }

    /// The columns that go into the CSV files.
    pub(crate) fn kept(&self) -> Columns {
        Columns(self.ranges().filter(|(variable, _)| variable.kept).map(|(_, at)| at).collect())
    }
}

/// Some of the columns of a row, in ascending order.
#[derive(Clone, Debug)]
pub(crate) struct Columns(pub Vec<Range<usize>>);

impl Columns {
    /// The columns that are in any of these ranges.
    pub fn union(mut ranges: Vec<Range<usize>>) -> Self {
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
        Self(ranges)
    }

    /// How many of them lie in a range.
    pub fn count_in(&self, range: Range<usize>) -> usize {
        let from = self.0.partition_point(|own| own.end <= range.start);
        let near = self.0[from..].iter().take_while(|own| own.start < range.end);
        near.map(|own| own.end.min(range.end).saturating_sub(own.start.max(range.start))).sum()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    pub fn indices(&self) -> impl Iterator<Item = usize> {
        self.0.iter().cloned().flatten()
    }

    pub fn contains(&self, column: usize) -> bool {
        let at = self.0.partition_point(|range| range.end <= column);
        self.0.get(at).is_some_and(|range| range.contains(&column))
    }

    pub fn lie_in(&self, others: &Self) -> bool {
        self.0.iter().all(|range| others.count_in(range.clone()) == range.len())
    }

    pub fn ascend_below(&self, width: usize) -> bool {
        self.0.iter().flat_map(|range| [range.start, range.end]).chain([width]).is_sorted()
    }

    pub fn of<'a, T>(&'a self, row: &'a [T]) -> impl Iterator<Item = &'a T> {
        self.slices(row).flatten()
    }

    /// The same in runs of neighbours, which are quicker to go through.
    pub fn slices<'a, T>(&'a self, row: &'a [T]) -> impl Iterator<Item = &'a [T]> {
        self.0.iter().map(|range| &row[range.clone()])
    }
}
