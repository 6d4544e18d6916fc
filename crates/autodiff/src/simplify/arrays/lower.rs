//! Lowering structural operations: an array that is indexed must be stored, and a scatter onto fewer
//! rows is added up while its own rows are computed.

use crate::graph::{Op, Real, parts};
use crate::simplify::Lowered;
use crate::simplify::builder::Builder;

impl Builder<Lowered> {
    pub fn lower_structure(&mut self, op: Op, x: &[Real], rows: usize) -> Real {
        match op {
            Op::Element | Op::Gather(_) if self.graph.rows(x[0]) > 1 => {
                let source = self.stored(x[0], self.graph.rows(x[0]));
                self.structure(op, &[&[source], &x[1..]].concat(), rows)
            }
            Op::ArrayBlock(_) => {
                let stored = |x: &[Real]| [self.stored(x[0], x[1].number() as usize), x[1]];
                let operands: Vec<Real> = x.chunks(2).flat_map(stored).collect();
                self.structure(op, &operands, rows)
            }
            Op::Scatter => self.lower_scatter(x, rows),
            Op::Total => self.lower_total(x[0], x[1]),
            _ => self.structure(op, x, rows),
        }
    }

    /// A node that holds all the rows of `x`.
    fn stored(&mut self, x: Real, rows: usize) -> Real {
        match x.node().map(|node| self.graph.op(node)) {
            Some(op) if op.is_stored() => x,
            _ => self.structure(Lowered::Store, &[x, Real::new(rows as f64)], rows),
        }
    }

    fn lower_scatter(&mut self, x: &[Real], rows: usize) -> Real {
        let (mut terms, mut placed) = (Vec::new(), vec![x[0]]);
        for (number, part) in parts(x) {
            let (length, number) = (self.graph.indexes.get(number).len(), f64::from(number).into());
            let is_stored = part.node().is_some_and(|node| self.graph.op(node).is_stored());
            if !is_stored && (length >= rows || x.len() <= 5) && self.graph.rows(part) > 1 {
                terms.push((1.0, self.structure(Lowered::Reduce, &[x[0], number, part], rows)));
            } else {
                placed.extend([number, self.stored(part, length)]);
            }
        }
        if placed.len() > 1 {
            terms.push((1.0, self.structure(Op::Scatter, &placed, rows)));
        }
        self.sum_of(terms)
    }

    /// A log-sum-exp has become a maximum and a logarithm, whose total may be taken apart.
    fn lower_total(&mut self, x: Real, rows: Real) -> Real {
        let terms: Vec<_> =
            self.affine(x).filter(|sum| sum.0 == 0.0).into_iter().flat_map(|sum| sum.1).collect();
        if terms.len() != 2
            || !self.graph.is(terms[1].1.index(), Op::Log1p)
            || !self.used_at_most(x, 1)
        {
            return self.structure(Op::Total, &[x, rows], 1);
        }
        let totals: Vec<_> = terms
            .into_iter()
            .map(|(weight, x)| (weight, self.structure(Op::Total, &[x, rows], 1)))
            .collect();
        self.sum_of(totals)
    }
}

impl Lowered {
    /// Whether all the rows of such a node are in memory at once.
    pub fn is_stored(self) -> bool {
        matches!(
            self,
            Self::Store | Self::Reduce | Self::Recorded(Op::Pack | Op::Scatter | Op::ArrayBlock(_))
        )
    }
}
