//! Algebra: folding, and identities that save an operation.
//!
//! Each identity holds wherever its condition on ranges does, for NaN and infinities too. Known
//! factors move out of products and quotients, so that they join the weights of the sum above.

use super::builder::{Builder, Form};
use crate::graph::{Op, Operation, Real};
use crate::settings::Optimisation;

impl<O: Operation> Builder<O> {
    /// The value of an operation that is not a sum, a guard or a block.
    pub fn apply(&mut self, op: Op, x: &[Real]) -> Real {
        if x.iter().all(|x| x.known().is_some()) {
            return Real::apply_to_slice(op, x);
        }
        if self.settings.uses(Optimisation::Algebra)
            && let Some(simpler) = self.identity(op, x)
        {
            return simpler;
        }
        match (op, x) {
            (Op::Mul, &[a, b]) => self.multiply(a, b),
            (Op::Div, &[a, b]) => self.divide(a, b),
            (Op::Select, &[condition, yes, no]) if condition.known().is_some() || yes == no => {
                condition.select(yes, no)
            }
            _ => self.node(op, x),
        }
    }

    pub fn square(&mut self, x: Real) -> Real {
        self.apply(Op::Mul, &[x, x])
    }

    fn multiply(&mut self, a: Real, b: Real) -> Real {
        match (a.known(), b.known(), self.unscaled(a), self.unscaled(b)) {
            (Some(weight), ..) => self.scale(weight, b),
            (_, Some(weight), ..) => self.scale(weight, a),
            (.., (1.0, _), (1.0, _)) => {
                self.node(Op::Mul, &if a.index() < b.index() { [a, b] } else { [b, a] })
            }
            (.., (left, a), (right, b)) => self.scaled(left * right, Op::Mul, &[a, b]),
        }
    }

    fn divide(&mut self, a: Real, b: Real) -> Real {
        let numerator = match a.known() {
            Some(k)
                if self.settings.uses(Optimisation::Sums) && (1e-60..1e60).contains(&k.abs()) =>
            {
                (k, Real::ONE)
            }
            _ => self.unscaled(a),
        };
        match (numerator, self.unscaled(b)) {
            ((1.0, _), (1.0, _)) => self.node(Op::Div, &[a, b]),
            ((above, a), (below, b)) => self.scaled(above / below, Op::Div, &[a, b]),
        }
    }

    fn scaled(&mut self, weight: f64, op: Op, x: &[Real]) -> Real {
        let result = self.apply(op, x);
        self.scale(weight, result)
    }

    fn identity(&mut self, op: Op, x: &[Real]) -> Option<Real> {
        let a = x[0];
        let inside = |x: Real, op: Op| self.operands_of(x, op).map(|operands| operands[0]);
        let positive = |x: &Real| self.range(*x).is_some_and(|range| range.low > 0.0);
        let root_of = |x: Real| {
            inside(x, Op::Sqrt).filter(|x| self.range(*x).is_some_and(|range| range.low >= 0.0))
        };
        let inverse_of =
            |x: Real| self.pair(x, Op::Div).filter(|pair| pair.0 == Real::ONE).map(|pair| pair.1);
        match op {
            Op::Exp => inside(a, Op::Log).filter(positive),
            Op::Log => {
                if let Some(x) = inside(a, Op::Sqrt) {
                    Some(self.scaled(0.5, Op::Log, &[x]))
                } else if let Some(x) = inverse_of(a).filter(positive) {
                    Some(self.scaled(-1.0, Op::Log, &[x]))
                } else if let (weight @ 0.0.., x) = self.unscaled(a)
                    && let Some(x) = inside(x, Op::Exp)
                {
                    Some(self.sum(&mut Form { offset: weight.ln(), terms: vec![(1.0, x)] }))
                } else {
                    inside(a, Op::Exp)
                }
            }
            Op::Mul if a == x[1] => match self
                .pair(a, Op::Div)
                .and_then(|(above, below)| Some((above, root_of(below)?)))
            {
                Some((above, below)) => {
                    let above = self.square(above);
                    Some(self.apply(Op::Div, &[above, below]))
                }
                None => root_of(a),
            },
            Op::Div if a == Real::ONE => inverse_of(x[1]),
            Op::Pow if positive(&a) && self.range(x[1]).is_some() => {
                let log = self.apply(Op::Log, &[a]);
                let exponent = self.apply(Op::Mul, &[log, x[1]]);
                Some(self.apply(Op::Exp, &[exponent]))
            }
            Op::LessEqual => {
                // An end that is next to zero may be there only because underflow is set aside.
                let (high, low) = (self.range(a)?.high, self.range(x[1])?.low);
                let is_firm = |end: f64| end == 0.0 || end.is_normal();
                (is_firm(high) && is_firm(low) && high <= low).then_some(Real::ONE)
            }
            Op::Equal => {
                let never = |x: Real, end: Real| {
                    end.number().is_infinite()
                        && self.range(x).is_some_and(|range| !range.contains(end.number()))
                };
                (never(a, x[1]) || never(x[1], a)).then_some(Real::ZERO)
            }
            _ => None,
        }
    }
}
