//! Recording array nodes. An array has two rows or more; a scalar stands for one of any length.

use std::sync::Arc;

use super::{policy, rows, unroll};
use crate::graph::tables::{Column, Indexes};
use crate::graph::{Block, Graph, Interval, Op, Real, parts, recorder};

/// Records a structural node.
fn structural(op: Op, operands: &[Real], rows: usize) -> Real {
    recorder::with(|recorder| {
        let x = recorder.push(op, operands);
        if x.node().is_some() {
            recorder.graph.set_rows(x, rows);
        }
        x
    })
}

/// The number of a list of indexes in the graph that is being recorded.
fn number(indexes: Indexes) -> u32 {
    recorder::with(|recorder| {
        recorder.allowance.take_nodes(0, indexes.len() / 2);
        recorder.graph.indexes.number(indexes)
    })
}

impl Real {
    /// How many rows this has, in the graph that is being recorded.
    pub(crate) fn rows(self) -> usize {
        Graph::recording(|graph| graph.rows(self))
    }

    /// Whether this is an array, as the numbers within [`by_rows`](super::by_rows) may be.
    pub fn is_array(self) -> bool {
        self.rows() > 1
    }

    /// The numbers of an array of known numbers.
    pub(crate) fn as_column(self) -> Option<Column> {
        self.node()?;
        Graph::recording(|graph| graph.column(self).cloned())
    }

    /// Whether this is the same at every point: a known number, or an array of them.
    pub fn is_data(self) -> bool {
        self.known().is_some() || self.as_column().is_some()
    }

    /// The numbers of an array of known numbers.
    pub fn data(self) -> Option<impl std::ops::Deref<Target = [f64]>> {
        self.as_column()
    }

    /// The array of these numbers, of which there is at least one.
    pub(crate) fn column(numbers: impl Into<Column>) -> Real {
        let numbers = numbers.into();
        let (first, rows) = (Real::new(numbers[0]), numbers.len());
        if numbers.iter().all(|&x| Real::new(x) == first) {
            return first;
        }
        let Interval { low, high } = numbers.bounds();
        let number = recorder::with(|recorder| {
            recorder.allowance.take_nodes(0, rows);
            recorder.graph.columns.number(numbers)
        });
        structural(Op::Column(number), &[low.into(), high.into()], rows)
    }

    /// The array of these scalars, none of which is an element.
    pub(crate) fn pack(scalars: &[Real]) -> Real {
        if scalars.iter().all(|&x| x == scalars[0]) {
            scalars[0]
        } else if scalars.iter().all(|x| x.known().is_some()) {
            Real::column(Column::from_iter(scalars.iter().map(|x| x.number())))
        } else {
            structural(Op::Pack, scalars, scalars.len())
        }
    }

    /// The node of one row.
    pub(crate) fn row(self, row: u32) -> Real {
        let at_hand = Graph::recording(|graph| match graph.column(self) {
            _ if graph.rows(self) == 1 => Some(self),
            Some(column) => Some(column[row as usize].into()),
            None => {
                graph.is(self.index(), Op::Pack).then(|| graph.operands(self.index())[row as usize])
            }
        });
        at_hand.unwrap_or_else(|| match policy().is_lazy {
            true => unroll::row(self, row),
            false => self.opaque_row(row),
        })
    }

    pub(super) fn opaque_row(self, row: u32) -> Real {
        structural(Op::Element, &[self, f64::from(row).into()], 1)
    }

    /// This number with a node of its own, if it is an element of an array.
    #[inline]
    pub fn scalar(self) -> Real {
        match self.element() {
            Some((array, row)) => Graph::recording(|graph| graph.listed[array]).row(row),
            None => self,
        }
    }

    /// The array of these rows, of which there is at least one.
    pub(crate) fn gather(self, indexes: Indexes) -> Real {
        let rows = self.rows();
        if rows == 1 || is_identity(&indexes, rows) {
            self
        } else if indexes.iter().all(|&row| row == indexes[0]) {
            self.row(indexes[0])
        } else if let Some(column) = self.as_column() {
            Real::column(column.at(&indexes))
        } else {
            let length = indexes.len();
            structural(Op::Gather(number(indexes)), &[self], length)
        }
    }

    /// The array of so many zeros, with each part added at its indexes.
    pub(crate) fn scatter(rows: usize, mut parts: Vec<(Indexes, Real)>) -> Real {
        parts.retain(|part| part.1 != Real::ZERO);
        match &parts[..] {
            [] => return Real::ZERO,
            [(indexes, x)] if is_identity(indexes, rows) => return *x,
            _ if rows == 1 => return parts.iter().map(|(at, x)| x.total(at.len())).sum(),
            _ => {}
        }
        if parts.iter().all(|part| part.1.is_data()) {
            let mut sums = vec![0.0; rows];
            for (indexes, x) in parts {
                let column = x.as_column();
                for (row, &index) in indexes.iter().enumerate() {
                    sums[index as usize] +=
                        column.as_ref().map_or(x.number(), |column| column[row]);
                }
            }
            return Real::column(sums);
        }
        let parts =
            parts.into_iter().flat_map(|(indexes, x)| [f64::from(number(indexes)).into(), x]);
        let operands: Vec<Real> = [Real::new(rows as f64)].into_iter().chain(parts).collect();
        structural(Op::Scatter, &operands, rows)
    }

    /// The sum over so many rows.
    pub(crate) fn total(self, rows: usize) -> Real {
        if !self.is_array() {
            self * rows as f64
        } else if let Some(column) = self.as_column() {
            column.iter().sum::<f64>().into()
        } else if policy().is_lazy {
            (0..rows as u32).map(|row| self.row(row)).sum()
        } else {
            structural(Op::Total, &[self, Real::new(rows as f64)], 1)
        }
    }

    /// The array of a block's outputs, where this is the array of its `inputs` inputs.
    pub(crate) fn through(self, inputs: usize, block: Arc<dyn Block>) -> Real {
        Real::array_block(block, &[self, Real::new(inputs as f64)])
    }

    /// The same, from each array of inputs and its length.
    pub(super) fn array_block(block: Arc<dyn Block>, operands: &[Real]) -> Real {
        let rows = block.outputs();
        let number = recorder::with(|recorder| {
            recorder.graph.array_blocks.push(block);
            recorder.graph.array_blocks.len() as u32 - 1
        });
        structural(Op::ArrayBlock(number), operands, rows)
    }

    /// A placeholder for what each of so many passes of a loop starts with.
    pub(super) fn state(number: usize, rows: usize) -> Real {
        structural(Op::State, &[Real::new(number as f64)], rows)
    }
}

pub(crate) fn is_identity(indexes: &[u32], rows: usize) -> bool {
    indexes.len() == rows && (0..).zip(indexes).all(|(row, &index)| row == index)
}

/// Records an operation that applies row by row, in a graph that has arrays.
pub(crate) fn operation(op: Op, x: &[Real]) -> Real {
    if x.iter().any(|x| x.element().is_some()) {
        return Real::operation(op, &x.iter().map(|x| x.scalar()).collect::<Vec<_>>());
    }
    let is_data = |graph: &Graph, x: Real| x.known().is_some() || graph.column(x).is_some();
    if Graph::recording(|graph| x.iter().all(|&x| is_data(graph, x))) {
        return Real::column(fold(op, x));
    }
    if op == Op::Select && super::is_in_rows() && x[0].is_data() {
        return if x[0].is_known_to(|x| x != 0.0) { x[1] } else { x[2] };
    }
    recorder::with(|recorder| recorder.push(op, x))
}

/// An operation's value in each row of its operands, which are known numbers and columns.
fn fold(op: Op, x: &[Real]) -> Vec<f64> {
    let columns = Vec::from_iter((0..x.len()).filter_map(|i| Some((i, x[i].as_column()?))));
    let columns = Vec::from_iter(columns.iter().map(|(i, column)| (*i, &**column)));
    let mut operands: Vec<f64> = x.iter().map(|x| x.number()).collect();
    let value = |row: usize| {
        columns.iter().for_each(|&(i, column)| operands[i] = column[row]);
        op.evaluate(&operands)
    };
    (0..columns.first().map_or(1, |column| column.1.len())).map(value).collect()
}

/// The node that must be guarded so that `x` lies in `interval`, if any must.
pub(crate) fn guarded(x: Real, interval: Interval) -> Option<Real> {
    if !Graph::recording(Graph::has_arrays) {
        return Some(x);
    }
    if x.as_column().is_some() {
        let [low, high] =
            Graph::recording(|graph| [0, 1].map(|end| graph.operands(x.index())[end]));
        if interval.contains(low.number()) && interval.contains(high.number()) {
            return None;
        }
        // Tracing row by row finds the number at fault.
        rows::refuse();
    }
    let is_skipped = policy().is_lazy && (x.element().is_some() || x.is_array());
    (!is_skipped).then(|| x.scalar())
}

/// Records a copy of a structural node of `graph`, with the operands `x`.
pub(crate) fn repeat(graph: &Graph, node: usize, x: &[Real]) -> Real {
    let rows = graph.rows(Real::of_node(node));
    match graph.op(node) {
        Op::Column(number) => {
            let column = graph.columns.get(number).clone();
            structural(Op::Column(recorder::with(|new| new.graph.columns.number(column))), x, rows)
        }
        Op::Pack => Real::pack(x),
        Op::Element => x[0].row(x[1].number() as u32),
        Op::Gather(number) => x[0].gather(graph.indexes.get(number).clone()),
        Op::Scatter => {
            let part = |(number, x)| (graph.indexes.get(number).clone(), x);
            Real::scatter(rows, parts(x).map(part).collect())
        }
        Op::Total => x[0].total(x[1].number() as usize),
        Op::ArrayBlock(number) => Real::array_block(graph.array_blocks[number as usize].clone(), x),
        op => unreachable!("{op:?} outlives no loop"),
    }
}
