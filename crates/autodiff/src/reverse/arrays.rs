//! The reverse rules of the operations that make arrays and take them apart.

use rustc_hash::FxHashMap;

use super::{Adjoints, END};
use crate::graph::tables::Indexes;
use crate::graph::{Graph, Op, Real, parts};

/// For each array, the adjoints of some of its rows.
pub(super) type Pieces = FxHashMap<usize, Vec<Piece>>;

pub(super) struct Piece {
    rows: Rows,
    adjoint: Real,
    always_used: bool,
}

enum Rows {
    One(u32),
    Many(Indexes),
}

impl Adjoints {
    fn add_piece(&mut self, to: Real, piece: Piece) {
        if self.wants(to) {
            self.newest[to.index()] = self.newest[to.index()].min(END);
            self.pieces.entry(to.index()).or_default().push(piece);
        }
    }

    /// Adds an array's pieces to its adjoint. A row that nothing reads may have any derivative, so the
    /// array counts as always used only if all of its rows are. A block is run whole in any case.
    pub(super) fn join_pieces(&mut self, node: usize, op: Op, rows: usize) {
        let Some(pieces) = self.pieces.remove(&node) else { return };
        let (mut is_used, mut singles, mut parts) = (vec![false; rows], Vec::new(), Vec::new());
        for Piece { rows, adjoint, always_used } in pieces {
            match rows {
                Rows::One(row) => {
                    is_used[row as usize] |= always_used;
                    singles.push((row, adjoint));
                }
                Rows::Many(indexes) => {
                    indexes.iter().for_each(|&row| is_used[row as usize] |= always_used);
                    parts.push((indexes, adjoint));
                }
            }
        }
        if !singles.is_empty() {
            singles.sort_by_key(|single| single.0);
            let (indexes, adjoints): (Vec<u32>, Vec<Real>) = singles.into_iter().unzip();
            parts.push((indexes.into(), Real::pack(&adjoints)));
        }
        let is_block = matches!(op, Op::ArrayBlock(_));
        let always = if is_block { is_used.contains(&true) } else { !is_used.contains(&false) };
        self.add(Real::of_node(node), 1.0, Real::scatter(rows, parts), always);
    }

    pub(super) fn through_structure(&mut self, node: usize, op: Op, x: &[Real]) {
        let (this, always_used) = (Real::of_node(node), self.always_used[node]);
        let (rows, adjoint) = (this.rows(), self.total(node).unwrap_or_default().scalar());
        let indexes = |number| Graph::recording(|graph| graph.indexes.get(number).clone());
        match op {
            Op::Total => self.add(x[0], 1.0, adjoint, always_used),
            Op::Element => {
                let rows = Rows::One(x[1].number() as u32);
                self.add_piece(x[0], Piece { rows, adjoint, always_used });
            }
            Op::Gather(number) => {
                let rows = Rows::Many(indexes(number));
                self.add_piece(x[0], Piece { rows, adjoint, always_used });
            }
            Op::Pack => {
                for (&scalar, adjoint) in x.iter().zip(adjoint.elements(rows)).rev() {
                    self.add(scalar, 1.0, adjoint, always_used);
                }
            }
            Op::Scatter => {
                let all = adjoint.elements(rows);
                for (number, part) in parts(x) {
                    if self.wants(part) {
                        let own: Vec<Real> =
                            indexes(number).iter().map(|&row| all[row as usize]).collect();
                        self.add_rows(part, &own, Real::ONE, always_used);
                    }
                }
            }
            Op::ArrayBlock(number) => {
                let block = Graph::recording(|graph| graph.array_blocks[number as usize].clone());
                let arrays = || x.chunks(2).map(|pair| (pair[0], pair[1].number() as usize));
                let mut inputs = x[0].elements(x[1].number() as usize);
                arrays().skip(1).for_each(|(array, length)| inputs.extend(array.elements(length)));
                let wanted: Vec<bool> = inputs.iter().map(|x| x.node().is_some()).collect();
                let used = if always_used { Real::ONE } else { adjoint.abs().total(rows) };
                let passed = block.pull_back(
                    &inputs,
                    &this.elements(rows),
                    &adjoint.elements(rows),
                    &wanted,
                );
                drop(inputs);
                let mut rest = &passed[..];
                for (array, length) in arrays() {
                    let own = rest.split_off(..length).expect("each input has an adjoint");
                    if self.wants(array) {
                        self.add_rows(array, own, used, always_used && !block.may_ignore_inputs());
                    }
                }
            }
            _ => unreachable!("{op:?} depends on no input"),
        }
    }

    /// Adds a list to the adjoint of an array, or of a scalar that stands for one, where `used` is not zero.
    fn add_rows(&mut self, to: Real, list: &[Real], used: Real, always_used: bool) {
        let adjoint = Real::array(list).expect("only the lists within rows have arrays");
        self.rows = list.len();
        self.add(to, 1.0, used.select(adjoint, 0.0), always_used);
    }
}
