//! The labels that codes stand for, as a run stores them.

use std::collections::BTreeMap;

use hmcc_common::words::{plain, series, spelled};
use hmcc_compiler::Program;
use serde::{Deserialize, Serialize};

use crate::formula::Design;

/// How tables became a program's data: the labels of its groups, and the columns that were chosen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coding {
    /// Each set of labels.
    pub sets: Vec<LabelSet>,
    /// The headings of each variable that is not read from a column of its own name.
    pub(crate) columns: BTreeMap<String, Vec<String>>,
    /// The levels and centres of each variable whose columns are a formula.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) designs: BTreeMap<String, Design>,
    /// The heading of the key, for each size or int whose groups have a table.
    pub(crate) keys: BTreeMap<String, String>,
    /// The variables that are matched to an int's groups though their size does not say so, each
    /// with that int.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) matched: BTreeMap<String, String>,
}

/// The labels of one kind of thing, such as counties, or the columns of a matrix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LabelSet {
    /// What they label: the first int that holds them, a key's heading, or a size.
    pub name: String,
    /// The labels, in the order of their codes.
    pub labels: Vec<String>,
    /// The code of the first label: 1, unless the int has another lower bound.
    pub first: i32,
    /// The data ints whose values are these codes.
    pub variables: Vec<String>,
    /// The variables that have an element for each label, each with that dimension, from zero.
    pub dimensions: Vec<(String, usize)>,
}

impl LabelSet {
    /// A sentence with the first `most` codes and their labels.
    pub fn describe(&self, most: usize) -> String {
        let pairs = (i64::from(self.first)..)
            .zip(&self.labels)
            .map(|(code, label)| format!("{code}={}", plain(label)));
        let holders = match self.variables.is_empty() {
            true => self.name.clone(),
            false => series(self.variables.iter().cloned(), 4),
        };
        format!("Labels of {}: {}.", plain(&holders), series(pairs, most))
    }

    /// The label that a code stands for.
    pub fn label(&self, code: i64) -> Option<&str> {
        let at = usize::try_from(code.checked_sub(self.first.into())?).ok()?;
        self.labels.get(at).map(String::as_str)
    }
}

impl Coding {
    /// Whether the data needed no labels and no choices.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The labels of each dimension of a data or output variable whose sizes are `dims`.
    pub fn dimensions(&self, variable: &str, dims: &[usize]) -> Vec<Option<&LabelSet>> {
        let labelled = |(dimension, &size): (usize, &usize)| {
            self.along(variable, dimension).filter(|set| set.labels.len() == size)
        };
        dims.iter().enumerate().map(labelled).collect()
    }

    /// The headings that new data are read from, beside the names of the variables.
    pub fn headings(&self) -> Vec<String> {
        let listed = self.columns.iter().filter(|(name, _)| !self.designs.contains_key(*name));
        let listed = listed.flat_map(|(_, headings)| headings).chain(self.keys.values()).cloned();
        listed.chain(self.designs.values().flat_map(Design::names)).collect()
    }

    /// Gives the labels also to the variables that an edited program adds.
    pub(super) fn extend_to(&mut self, program: &Program) {
        for axis in program.schema().axes {
            let is_along = |set: &&mut LabelSet| {
                set.dimensions.iter().any(|dimension| axis.dimensions.contains(dimension))
            };
            if let Some(set) = self.sets.iter_mut().find(is_along) {
                let new = axis.dimensions.into_iter().filter(|one| !set.dimensions.contains(one));
                set.dimensions.extend(Vec::from_iter(new));
            }
        }
    }

    /// The labels that the values of a data int stand for.
    pub fn values(&self, variable: &str) -> Option<&LabelSet> {
        self.sets.iter().find(|set| set.variables.iter().any(|name| name == variable))
    }

    /// A CSV column's name as people read it: `alpha.1` is `alpha[Aitkin]`, or else `alpha[1]`.
    pub fn spell(&self, column: &str) -> String {
        let (outer, fields) = column.split_at(column.find(':').unwrap_or(column.len()));
        let Some((variable, indices)) = outer.split_once('.') else {
            return spelled(column);
        };
        let index = |(dimension, index): (usize, &str)| {
            let set = self.along(variable, dimension);
            plain(set.and_then(|set| set.label(index.parse().ok()?)).unwrap_or(index))
        };
        let indices: Vec<String> = indices.split('.').enumerate().map(index).collect();
        format!("{variable}[{}]{}", indices.join(","), spelled(fields))
    }

    /// The labels along one dimension of a variable, counted from zero.
    pub fn along(&self, variable: &str, dimension: usize) -> Option<&LabelSet> {
        let is_ours = |(name, at): &(String, usize)| name == variable && *at == dimension;
        self.sets.iter().find(|set| set.dimensions.iter().any(is_ours))
    }
}
