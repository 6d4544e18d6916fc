//! Which entries of a Hessian can differ from zero, read from the gradient's graph.

use std::rc::Rc;

use super::differentiated::Differentiated;
use crate::graph::{Op, Real, parts};

/// For each row of a node, a bit for each of 64 inputs that it depends on. A single row serves for all.
type Dependence = Rc<[u64]>;

fn at(dependence: &[u64], row: usize) -> u64 {
    dependence[row.min(dependence.len() - 1)]
}

fn any_row(dependence: &[u64]) -> u64 {
    dependence.iter().fold(0, |all, row| all | row)
}

impl Differentiated {
    /// For each input, the elements of the gradient that depend on it, in ascending order.
    pub fn pattern(&self) -> Vec<Vec<u32>> {
        let size = self.graph.inputs();
        let mut columns = vec![Vec::new(); size];
        for (first, columns) in (0..).step_by(64).zip(columns.chunks_mut(64)) {
            let none: Dependence = Rc::new([0]);
            let mut table = vec![none; self.graph.nodes()];
            (0..columns.len()).for_each(|bit| table[first + bit] = Rc::new([1 << bit]));
            for &node in &self.live {
                table[node] = self.dependence(node, &table);
                if let Op::Block(_) = self.graph.op(node) {
                    self.graph
                        .block_outputs(node)
                        .for_each(|output| table[output] = table[node].clone());
                }
            }
            for (row, x) in (0..).zip(&self.gradient) {
                let bits = x.node().map_or(0, |node| table[node][0]);
                let reached =
                    columns.iter_mut().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
                reached.for_each(|(_, column)| column.push(row));
            }
        }
        columns
    }

    fn dependence(&self, node: usize, table: &[Dependence]) -> Dependence {
        let (graph, x) = (&self.graph, self.graph.operands(node));
        let (op, rows) = (graph.op(node), graph.rows(Real::of_node(node)));
        let of = |x: Real| x.node().map_or(&[0][..], |node| &table[node]);
        // The table starts out with no dependence.
        let none = || table[node].clone();
        let x = match op {
            Op::Less | Op::LessEqual | Op::Equal | Op::LogSumExpShift => return none(),
            Op::Select => &x[1..],
            _ => x,
        };
        let mut moving =
            x.iter().filter_map(|x| x.node()).map(|x| &table[x]).filter(|x| x[..] != [0]);
        let Some(first) = moving.next() else { return none() };
        match op {
            Op::Pack => x.iter().map(|&x| of(x)[0]).collect(),
            Op::Element => Rc::new([at(first, x[1].number() as usize)]),
            Op::Gather(number) if first.len() > 1 => {
                graph.indexes.get(number).iter().map(|&row| first[row as usize]).collect()
            }
            Op::Scatter => {
                let mut all = vec![0; rows];
                for (number, part) in parts(x) {
                    for (row, &index) in graph.indexes.get(number).iter().enumerate() {
                        all[index as usize] |= at(of(part), row);
                    }
                }
                all.into()
            }
            Op::Total | Op::Block(_) | Op::ArrayBlock(_) => {
                Rc::new([moving.fold(any_row(first), |all, x| all | any_row(x))])
            }
            _ => moving.fold(first.clone(), |all, x| match Rc::ptr_eq(&all, x) {
                true => all,
                false => {
                    (0..all.len().max(x.len())).map(|row| at(&all, row) | at(x, row)).collect()
                }
            }),
        }
    }
}
