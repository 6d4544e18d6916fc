//! What a loop does in each tile.

use super::{Layout, Tiles};
use crate::kernels::instruction::KernelOp;

/// A tile's rows of a result, or of something that is [given](super::Given).
#[derive(Clone, Copy, Debug, Default)]
pub struct Stream {
    pub place: u32,
    pub is_given: bool,
}

/// A coefficient times up to three streams.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub coefficient: u32,
    pub(super) count: u32,
    pub(super) streams: [Stream; 3],
}

impl Term {
    pub fn new(coefficient: u32, factors: &[Stream]) -> Self {
        let mut streams = [Stream::default(); 3];
        streams[..factors.len()].copy_from_slice(factors);
        Self { coefficient, count: factors.len() as u32, streams }
    }
}

/// An operand of an elementwise kernel.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    Tile(u32),
    Coefficient(u32),
}

/// `to` is a place in the tile, unless it is said to be one among the outputs.
#[derive(Clone, Debug)]
pub enum Step {
    Gather {
        to: u32,
        source: u32,
        indexes: u32,
    },
    Sum {
        to: u32,
        terms: Vec<Term>,
    },
    /// Weighted sums of the same streams. The coefficients of one follow those of another.
    Product {
        to: Vec<u32>,
        from: Vec<Stream>,
        coefficients: u32,
    },
    Map {
        op: KernelOp,
        to: u32,
        inputs: Vec<Input>,
    },
    /// The total of a term, without its coefficient.
    Total {
        term: Term,
        total: u32,
    },
    /// For each stream on the left in turn, the total of its product with each on the right.
    Dots {
        left: Vec<Stream>,
        right: Vec<Stream>,
        totals: u32,
    },
    TotalLog {
        from: u32,
        plus_one: bool,
        total: u32,
    },
    /// A total that is zero if every row is within the limits.
    Guard {
        from: Stream,
        low: f64,
        high: f64,
        total: u32,
    },
    /// Adds a multiple of each row to its index in the array that starts at `to` among the outputs.
    Reduce {
        from: Stream,
        coefficient: u32,
        indexes: u32,
        to: u32,
    },
    /// Copies the rows to the array that starts at `to` among the outputs.
    Store {
        from: Stream,
        to: u32,
    },
}

impl Step {
    /// Visits each place in the tile that is read, and then each that is written, telling which it is.
    pub fn visit(&mut self, mut visit: impl FnMut(&mut u32, bool)) {
        self.visit_streams(|stream| {
            if !stream.is_given {
                visit(&mut stream.place, false);
            }
        });
        match self {
            Step::Gather { to, .. } | Step::Sum { to, .. } => visit(to, true),
            Step::Product { to, .. } => to.iter_mut().for_each(|to| visit(to, true)),
            Step::Map { to, inputs, .. } => {
                for input in inputs {
                    if let Input::Tile(place) = input {
                        visit(place, false);
                    }
                }
                visit(to, true);
            }
            Step::TotalLog { from, .. } => visit(from, false),
            _ => {}
        }
    }

    fn visit_streams(&mut self, mut visit: impl FnMut(&mut Stream)) {
        let mut of_term =
            |term: &mut Term| term.streams[..term.count as usize].iter_mut().for_each(&mut visit);
        match self {
            Step::Sum { terms, .. } => terms.iter_mut().for_each(of_term),
            Step::Total { term, .. } => of_term(term),
            Step::Product { from, .. } => from.iter_mut().for_each(visit),
            Step::Dots { left, right, .. } => left.iter_mut().chain(right).for_each(visit),
            Step::Guard { from, .. } | Step::Reduce { from, .. } | Step::Store { from, .. } => {
                visit(from)
            }
            Step::Gather { .. } | Step::Map { .. } | Step::TotalLog { .. } => {}
        }
    }

    /// Whether all that the step names is there.
    pub(super) fn fits(&self, tiles: &Tiles) -> bool {
        let Layout { rows, places, ref given, totals, reduced, outputs, coefficients, .. } =
            tiles.layout;
        let (mut fits, mut copy) = (true, self.clone());
        copy.visit(|&mut place, _| fits &= (place as usize) < places);
        copy.visit_streams(|stream| {
            fits &= !stream.is_given || (stream.place as usize) < given.len()
        });
        let within = |first: u32, count: usize, end: usize| first as usize + count <= end;
        let indexed = |number: u32| tiles.indexes[number as usize].1;
        let has_coefficient = |number: u32| within(number, 1, coefficients);
        let rest_fits = match *self {
            Step::Gather { source, indexes, .. } => {
                indexed(indexes) <= tiles.sources[source as usize]
            }
            Step::Sum { ref terms, .. } => {
                terms.iter().all(|term| has_coefficient(term.coefficient))
            }
            Step::Product { ref to, ref from, coefficients: first } => {
                within(first, to.len() * from.len(), coefficients)
            }
            Step::Map { ref inputs, .. } => {
                let is_there = |input: &Input| match *input {
                    Input::Coefficient(number) => has_coefficient(number),
                    Input::Tile(_) => true,
                };
                inputs.len() <= super::steps::SCALARS && inputs.iter().all(is_there)
            }
            Step::Dots { ref left, ref right, totals: first } => {
                within(first, left.len() * right.len(), totals)
            }
            Step::Total { total, .. }
            | Step::TotalLog { total, .. }
            | Step::Guard { total, .. } => within(total, 1, totals),
            Step::Reduce { coefficient, indexes, to, .. } => {
                has_coefficient(coefficient) && within(to, indexed(indexes), reduced)
            }
            Step::Store { to, .. } => to as usize >= reduced && within(to, rows, outputs),
        };
        fits && rest_fits
    }
}
