//! Restriction: an array of which only some rows are gathered is computed on those rows alone.
//!
//! Each row is computed as before, so nothing changes but that the array need not be stored, and that
//! the other rewrites see through the gather.

use rustc_hash::FxHashMap;

use crate::graph::tables::Indexes;
use crate::graph::{Graph, Op, Real};

/// Computing fewer rows than this takes as long as this many.
const MIN_ROWS: usize = 32;

#[derive(Default)]
struct Demands {
    is_whole: bool,
    rows: Vec<Indexes>,
    /// How many rows those have in all. It stops growing once that is too many.
    size: usize,
}

impl Demands {
    fn add(&mut self, rows: &Indexes, of: usize, least: usize) {
        if self.size <= of && !self.rows.contains(rows) {
            self.size += rows.len().max(least);
            self.rows.push(rows.clone());
        }
    }
}

impl Graph {
    /// An equivalent graph, and `outputs` in it.
    pub(in crate::simplify) fn restricted(mut self, outputs: &[Real]) -> (Graph, Vec<Real>) {
        if !self.has_arrays() {
            return (self, outputs.to_vec());
        }
        let outputs = self.extend(|| Vec::from_iter(outputs.iter().map(|x| x.scalar())));
        let uses = self.uses(&outputs);
        self.free_tables(&uses);
        let demands = self.demands(&uses);
        let mut parts = FxHashMap::<(Real, Indexes), Real>::default();
        self.recopied(&outputs, &uses, |node, images| {
            let part = |parts: &FxHashMap<_, Real>, images: &[Real], x: Real, rows: Indexes| {
                let key = (x, rows);
                parts.get(&key).copied().unwrap_or_else(|| x.image(images).gather(key.1))
            };
            let (x, own) = (self.operands(node), demands.get(&node));
            for rows in own.iter().flat_map(|own| &own.rows) {
                let image = match self.op(node) {
                    Op::Column(number) => Real::column(self.columns.get(number).at(rows)),
                    Op::Gather(number) => {
                        part(&parts, images, x[0], self.indexes.get(number).at(rows))
                    }
                    op => Real::operation(
                        op,
                        &Vec::from_iter(x.iter().map(|&x| part(&parts, images, x, rows.clone()))),
                    ),
                };
                parts.insert((Real::of_node(node), rows.clone()), image);
            }
            match self.gathered(node) {
                _ if own.is_some_and(|own| !own.is_whole) => {}
                Some(rows) => images[node] = part(&parts, images, x[0], rows),
                None => self.repeat_for_every_point(node, images),
            }
        })
    }

    /// The rows that a node takes from its operand, if it takes only some.
    fn gathered(&self, node: usize) -> Option<Indexes> {
        match self.op(node) {
            Op::Gather(number) => Some(self.indexes.get(number).clone()),
            Op::Element => Some(vec![self.operands(node)[1].number() as u32].into()),
            _ => None,
        }
    }

    /// For each array that has rows of its own, on which lists of them it is to be computed.
    fn demands(&self, uses: &[u32]) -> FxHashMap<usize, Demands> {
        let least = if self.policy.is_eager() { 1 } else { MIN_ROWS };
        let mut all = FxHashMap::<usize, Demands>::default();
        for node in (self.inputs()..self.nodes()).rev().filter(|&node| uses[node] > 0) {
            let rows = self.rows(Real::of_node(node));
            let mut own = all
                .remove(&node)
                .unwrap_or(Demands { is_whole: !self.is_by_rows(node), ..Demands::default() });
            if own.size > if own.is_whole { rows / 2 } else { rows } {
                own = Demands { is_whole: true, ..Demands::default() };
            }
            let arrays =
                self.operands(node).iter().filter(|x| x.node().is_some_and(|x| self.is_by_rows(x)));
            for &x in arrays {
                let (theirs, of) = (all.entry(x.index()).or_default(), self.rows(x));
                match self.gathered(node) {
                    Some(indexes) => {
                        own.rows.iter().for_each(|rows| theirs.add(&indexes.at(rows), of, least));
                        own.is_whole.then(|| theirs.add(&indexes, of, least));
                    }
                    None => {
                        own.rows.iter().for_each(|rows| theirs.add(rows, of, least));
                        theirs.is_whole |= own.is_whole;
                    }
                }
            }
            if self.is_by_rows(node) {
                all.insert(node, own);
            }
        }
        all
    }
}
