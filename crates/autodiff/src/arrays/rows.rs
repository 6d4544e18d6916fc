//! Tracing the same code for many rows at once.
//!
//! Where the code needs the value of a column of data, as in a branch, the rows are split by that value
//! and each group is traced again. So each row gets the very operations that it would have had alone.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{least_rows, lists, policy};
use crate::graph::{Graph, Op, Real, recorder};

/// The fewest rows that a group has on average, while there are up to [`FEW_GROUPS`] groups.
const MIN_ROWS_OF_FEW_GROUPS: usize = 24;
/// The same where there are more groups.
const MIN_ROWS_OF_MANY_GROUPS: usize = 200;
pub(super) const FEW_GROUPS: usize = 128;

/// The first thing that went against tracing the rows at once.
#[derive(Default)]
pub(super) enum Attempt {
    #[default]
    Unhindered,
    /// The rows differ in a known number that the code must know. This is its value in each.
    Split(Vec<u64>),
    Refused,
}

/// Rows that were traced as one.
#[derive(Debug)]
pub struct Group<T> {
    /// Their numbers, in ascending order.
    pub rows: Vec<u32>,
    /// What the trace gave. Each array in it has these rows.
    pub value: T,
    pub(super) nodes: Range<usize>,
}

/// Whether a call of [`by_rows`] is under way, so that numbers may be arrays.
pub fn is_in_rows() -> bool {
    recorder::with(|recorder| recorder.arrays.attempt.is_some())
}

/// Whether the rows that are being traced will be split or given up, so that it is no use going on.
pub fn is_hindered() -> bool {
    recorder::with(|recorder| {
        matches!(recorder.arrays.attempt, Some(Attempt::Split(_) | Attempt::Refused))
    })
}

/// Whether so many rows, which read these lists, are best traced at once.
pub fn pays_for(rows: usize, lists: &[&[Real]]) -> bool {
    let least = least_rows();
    let continues = || least < usize::MAX && lists.iter().any(|list| lists::is_of_array(list));
    (rows >= least || continues()) && !is_in_rows()
}

fn hinder(obstacle: impl FnOnce() -> Attempt) {
    recorder::with(|recorder| {
        if let Some(attempt @ Attempt::Unhindered) = &mut recorder.arrays.attempt {
            *attempt = obstacle();
        }
    });
}

pub(super) fn split_by(values: impl Iterator<Item = u64>) {
    hinder(|| Attempt::Split(values.collect()));
}

/// Gives up the rows that are being traced at once, and tells whether any are.
pub fn refuse() -> bool {
    hinder(|| Attempt::Refused);
    is_in_rows()
}

impl Real {
    /// If this is a column of data, asks for the rows to be split by its value.
    pub fn split_rows(self) {
        self.as_column().inspect(|column| split_by(column.iter().map(|x| x.to_bits())));
    }

    /// Whether this is not zero, if that is known or the graph is being recorded at a point. Rows of data
    /// that differ in that are split.
    #[inline]
    pub fn truth(self) -> Option<bool> {
        match self.value() {
            Some(value) => Some(value != 0.0),
            None => self.is_data().then(|| self.is_known_to(|x| x != 0.0)),
        }
    }

    /// Whether this is data that passes a test. Rows that differ in that are split.
    #[inline]
    pub fn is_known_to(self, test: impl Fn(f64) -> bool) -> bool {
        let Some(column) = self.as_column() else { return self.known().is_some_and(test) };
        let first = test(column[0]);
        if column.iter().any(|&x| test(x) != first) {
            split_by(column.iter().map(|&x| test(x).into()));
        }
        first
    }
}

/// Traces `count` rows in a few groups. `trace` is given the numbers of some rows, and makes its arrays
/// with [`Real::array`]. It may be called again for the same rows, so it must have no lasting effect.
///
/// If it gives nothing, and no split would help, the graph is left as good as unchanged.
pub fn by_rows<T>(
    count: usize,
    mut trace: impl FnMut(&[u32]) -> Option<T>,
) -> Option<Vec<Group<T>>> {
    let start = nodes();
    let groups = groups(count, &mut trace)?;
    let has_block =
        |graph: &Graph| (start..graph.nodes()).any(|node| is_block_of_rows(graph, node));
    if Graph::recording(has_block) {
        abandon(start);
        return None;
    }
    Some(groups)
}

/// Whether a node is a block that would have to run for each row, which only a scan can do.
pub(super) fn is_block_of_rows(graph: &Graph, node: usize) -> bool {
    matches!(graph.op(node), Op::Block(_)) && graph.rows(Real::of_node(node)) > 1
}

pub(super) fn nodes() -> usize {
    Graph::recording(Graph::nodes)
}

/// Gives up the nodes from `start` on.
pub(super) fn abandon(start: usize) {
    recorder::with(|recorder| recorder.graph.abandon(start..recorder.graph.nodes()));
}

pub(super) fn groups<T>(
    count: usize,
    trace: &mut dyn FnMut(&[u32]) -> Option<T>,
) -> Option<Vec<Group<T>>> {
    let (few, many) = (count / MIN_ROWS_OF_FEW_GROUPS, count / MIN_ROWS_OF_MANY_GROUPS);
    let most = if policy().is_eager() { count } else { few.min(FEW_GROUPS).max(many) };
    let (first, mut groups, mut pending) =
        (nodes(), Vec::new(), vec![Vec::from_iter(0..count as u32)]);
    while let Some(rows) = pending.pop() {
        let start = nodes();
        recorder::with(|recorder| recorder.arrays.attempt = Some(Attempt::default()));
        let value = trace(&rows);
        match (recorder::with(|recorder| recorder.arrays.attempt.take()), value) {
            (Some(Attempt::Unhindered), Some(value)) => {
                groups.push(Group { rows, value, nodes: start..nodes() })
            }
            (Some(Attempt::Split(values)), _) if values.len() == rows.len() => {
                abandon(start);
                let mut parts = BTreeMap::<u64, Vec<u32>>::new();
                for (row, value) in rows.into_iter().zip(values) {
                    parts.entry(value).or_default().push(row);
                    if groups.len() + pending.len() + parts.len() > most {
                        abandon(first);
                        return None;
                    }
                }
                pending.extend(parts.into_values().rev());
            }
            _ => {
                abandon(first);
                return None;
            }
        }
    }
    Some(groups)
}

impl Group<Real> {
    /// The number that each of `count` rows was given by its group.
    pub fn joined(count: usize, groups: Vec<Self>) -> Vec<Real> {
        if let [only] = &groups[..] {
            return only.value.elements(count);
        }
        let mut list = vec![Real::NAN; count];
        for Group { rows, value, .. } in groups {
            rows.iter()
                .zip(value.elements(rows.len()))
                .for_each(|(&row, x)| list[row as usize] = x);
        }
        list
    }
}
