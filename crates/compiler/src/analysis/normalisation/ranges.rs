//! Where each node of a graph lies, given where some do. Overflow and underflow are set aside, and so
//! are poles, which have no probability.

use hmcc_autodiff::{Graph, Interval, Op, Real, Special};
use rustc_hash::FxHashMap;

const TINY: f64 = Interval::POSITIVE.low;
const BELOW_ONE: f64 = 1f64.next_down();
/// How many operations deep two expressions are compared.
const DEEPEST: usize = 12;

/// A node has no range if it may be NaN.
pub(super) struct Ranges<'g> {
    graph: &'g Graph,
    ranges: Vec<Option<Interval>>,
    /// For each node, the first that is the same expression.
    firsts: Vec<Real>,
}

impl<'g> Ranges<'g> {
    /// `adjust` has the last word on each node.
    pub fn new(
        graph: &'g Graph,
        adjust: impl Fn(usize, Option<Interval>) -> Option<Interval>,
    ) -> Self {
        let mut this = Self { graph, ranges: Vec::new(), firsts: Vec::new() };
        let mut expressions = FxHashMap::default();
        for node in 0..graph.nodes() {
            let (x, op) = (Real::of_node(node), graph.op(node));
            this.firsts.push(match op {
                Op::Input | Op::Output | Op::Block(_) | Op::Guard => x,
                _ => {
                    let operands = graph.operands(node).iter().map(|&x| this.first(x));
                    *expressions.entry((op, Vec::from_iter(operands))).or_insert(x)
                }
            });
            let range = adjust(node, this.of_operation(graph.op(node), graph.operands(node)));
            this.ranges.push(range);
        }
        this
    }

    pub fn of(&self, x: Real) -> Option<Interval> {
        match x.node() {
            Some(node) => self.ranges[node],
            None => x.known().filter(|x| !x.is_nan()).map(|x| Interval::new(x, x)),
        }
    }

    fn first(&self, x: Real) -> Real {
        x.node().map_or(x, |node| self.firsts[node])
    }

    /// Whether a condition holds, if that is the same everywhere.
    fn truth(&self, condition: Real) -> Option<bool> {
        let range = self.of(condition)?;
        (!range.contains(0.0) || range.low == range.high).then_some(!range.contains(0.0))
    }

    /// The operation behind a number, past the selects that always go one way.
    fn parts(&self, mut x: Real) -> Option<(Op, &'g [Real])> {
        loop {
            let parts = x.node().map(|node| (self.graph.op(node), self.graph.operands(node)))?;
            let (Op::Select, &[condition, yes, no]) = parts else { return Some(parts) };
            x = if self.truth(condition)? { yes } else { no };
        }
    }

    /// The range of `a - b`.
    pub fn difference(&self, a: Real, b: Real) -> Option<Interval> {
        let (first, second) = (self.of(a)?, self.of(b)?);
        let plain = if first.low == f64::INFINITY || second.high == f64::NEG_INFINITY {
            Interval::new(f64::MAX, f64::INFINITY)
        } else if first.high == f64::NEG_INFINITY || second.low == f64::INFINITY {
            return self.of(f64::NEG_INFINITY.into());
        } else {
            Op::Sub.range(&[a, b], |x| self.of(x))?
        };
        Some(self.by_form(a, b, DEEPEST).map_or(plain, |range| {
            Interval::new(range.low.max(plain.low), range.high.min(plain.high))
        }))
    }

    /// The range of what was added to `b` to make `a`, as with the elements of an ordered vector.
    fn excess(&self, mut a: Real, b: Real) -> Option<Interval> {
        let mut added = Interval::new(0.0, 0.0);
        for _ in 0..DEEPEST {
            if self.first(a) == self.first(b) {
                return Some(added);
            }
            let (Op::Add, &[left, right]) = self.parts(a)? else { return None };
            let step;
            (a, step) =
                if self.first(right) == self.first(b) { (right, left) } else { (left, right) };
            added = Interval::new(added.low + self.of(step)?.low, added.high + self.of(step)?.high);
        }
        None
    }

    /// The range of `a - b` if one is the other plus something, or they are one monotone function at two points.
    fn by_form(&self, a: Real, b: Real, depth: usize) -> Option<Interval> {
        let negated = |range: Interval| Interval::new(-range.high, -range.low);
        if let Some(gap) = self.excess(a, b).or_else(|| self.excess(b, a).map(negated)) {
            return Some(gap);
        }
        let (depth, (op, x)) = (depth.checked_sub(1)?, self.parts(a)?);
        let (_, y) = self.parts(b).filter(|&(other, y)| other == op && y.len() == x.len())?;
        let mut differing = (0..x.len()).filter(|&i| self.first(x[i]) != self.first(y[i]));
        let i = differing.next().filter(|_| differing.next().is_none())?;
        let gap = self
            .by_form(x[i], y[i], depth)
            .or_else(|| Op::Sub.range(&[x[i], y[i]], |x| self.of(x)))?;
        let scaled =
            |op: Op, by: Real| op.range(&[a, by], |x| if x == a { Some(gap) } else { self.of(x) });
        // A strictly increasing function keeps the sign of a difference, and nothing else of it.
        let sign = |end: f64, inner: f64| {
            if end == 0.0 {
                0.0
            } else if end.signum() == inner.signum() {
                inner
            } else {
                f64::INFINITY.copysign(end)
            }
        };
        let signs = Interval::new(sign(gap.low, TINY), sign(gap.high, -TINY));
        match (op, i) {
            (Op::Add, _) | (Op::Sub, 0) => Some(gap),
            (Op::Sub, _) => Some(negated(gap)),
            (Op::Mul, _) | (Op::Div, 0) => scaled(op, x[1 - i]),
            (Op::Sum, 2..) if i % 2 == 0 => scaled(Op::Mul, x[i - 1]),
            (Op::Exp | Op::Log | Op::Log1p | Op::Sqrt | Op::LogSumExp, _) | (Op::Softmax2, 0) => {
                Some(signs)
            }
            (Op::Special(Special::Erf | Special::Tanh | Special::NormalLcdf), _) => Some(signs),
            (Op::Special(Special::Erfc), _) => Some(negated(signs)),
            _ => None,
        }
    }

    /// The range of `u + v`, if that is `w * a + (1 - w) * b` for a weight between zero and one.
    fn weighted_mean(&self, u: Real, v: Real) -> Option<Interval> {
        let factors = |x: Real| match self.parts(x) {
            Some((Op::Mul, &[a, b])) => vec![(a, b), (b, a), (x, Real::ONE)],
            _ => vec![(x, Real::ONE)],
        };
        let is_complement = |rest: Real, w: Real| {
            matches!(self.parts(rest), Some((Op::Sub, &[Real::ONE, x])) if self.first(x) == self.first(w))
                && self.of(w).is_some_and(|w| 0.0 <= w.low && w.high <= 1.0)
        };
        let mut pairs =
            factors(u).into_iter().flat_map(|u| factors(v).into_iter().map(move |v| (u, v)));
        let ((_, a), (_, b)) =
            pairs.find(|&((u, _), (v, _))| is_complement(u, v) || is_complement(v, u))?;
        let ((a, b), plain) = ((self.of(a)?, self.of(b)?), Op::Add.range(&[u, v], |x| self.of(x))?);
        Some(Interval::new(a.low.min(b.low).max(plain.low), a.high.max(b.high).min(plain.high)))
    }

    /// The range of one side of a select, where its condition `holds` or does not.
    fn given(&self, x: Real, condition: Real, holds: bool) -> Option<Interval> {
        let range = self.of(x)?;
        let Some((op @ (Op::Less | Op::LessEqual), &[a, b])) = self.parts(condition) else {
            return Some(range);
        };
        let (below, above) = if holds { (a, b) } else { (b, a) };
        let (low, high) = (self.of(below)?.low, self.of(above)?.high);
        let (low, high) =
            if (op == Op::Less) == holds { (low.next_up(), high.next_down()) } else { (low, high) };
        Some(Interval::new(
            if x == above { range.low.max(low) } else { range.low },
            if x == below { range.high.min(high) } else { range.high },
        ))
    }

    fn of_operation(&self, op: Op, x: &[Real]) -> Option<Interval> {
        let verdict =
            |always: bool, never: bool| Some(Interval::new(always.into(), (!never).into()));
        let positive = |x: Real| {
            self.of(x).map(|a| if a.low == 0.0 { Interval::new(TINY, a.high.max(TINY)) } else { a })
        };
        match op {
            Op::Select => match self.truth(x[0]) {
                Some(holds) => self.of(x[if holds { 1 } else { 2 }]),
                None => {
                    let (yes, no) = (self.given(x[1], x[0], true)?, self.given(x[2], x[0], false)?);
                    Some(Interval::new(yes.low.min(no.low), yes.high.max(no.high)))
                }
            },
            Op::Less | Op::LessEqual | Op::Equal => match (op, self.difference(x[1], x[0])) {
                (_, None) => Some(Interval::UNIT),
                (Op::Less, Some(gap)) => verdict(gap.low > 0.0, gap.high <= 0.0),
                (Op::LessEqual, Some(gap)) => verdict(gap.low >= 0.0, gap.high < 0.0),
                (_, Some(gap)) => verdict(gap.low == 0.0 && gap.high == 0.0, !gap.contains(0.0)),
            },
            Op::Sub if self.of(x[0]).is_some_and(|a| a.high == f64::NEG_INFINITY) => self.of(x[0]),
            _ if x.iter().any(|&x| self.of(x).is_none()) => None,
            Op::Input | Op::Block(_) | Op::Output | Op::Guard => Some(Interval::NUMBER),
            Op::Sub => self.difference(x[0], x[1]),
            Op::Add => self.weighted_mean(x[0], x[1]).or_else(|| op.range(x, |x| self.of(x))),
            Op::Log => op.range(x, positive),
            Op::Div => op
                .range(x, |y| if y == x[1] { positive(y) } else { self.of(y) })
                .or(Some(Interval::NUMBER)),
            Op::Softmax2 => Some(Interval::new(TINY, BELOW_ONE)),
            Op::Pow => match (self.of(x[0])?, self.of(x[1])?) {
                (base, exponent) if base.low >= 0.0 => {
                    let is_shrunk = base.high <= 1.0 && exponent.low >= 0.0;
                    Some(Interval::new(
                        base.low.min(TINY),
                        if is_shrunk { 1.0 } else { f64::INFINITY },
                    ))
                }
                _ => x[1].known().filter(|power| power.fract() == 0.0).map(|_| Interval::NUMBER),
            },
            Op::Special(function) => self.of_special(function, x),
            _ => op.range(x, |x| self.of(x)),
        }
    }

    fn of_special(&self, function: Special, x: &[Real]) -> Option<Interval> {
        use Special::*;
        let &[only] = x else {
            return x
                .iter()
                .all(|&x| self.of(x).is_some_and(|range| range.low >= 0.0))
                .then_some(Interval::NUMBER);
        };
        // A function of one number is defined on an interval, so the ends tell.
        let range = self.of(only)?;
        let at = |end: f64| {
            Real::special(function, &[end.clamp(-1e300, 1e300).into()])
                .known()
                .filter(|x| !x.is_nan())
        };
        Some(match function {
            Sin | Cos => Interval::new(-1.0, 1.0),
            Erfc => Interval::new(1e-300, 2.0 * BELOW_ONE),
            Tanh => Interval::new(at(range.low)?.max(-BELOW_ONE), at(range.high)?.min(BELOW_ONE)),
            Tgamma | Cosh if range.low > 0.0 => Interval::POSITIVE,
            Expm1 | Log2 | Log10 | Cbrt | Atan | Sinh | Asinh | Erf | Floor | Ceil | Round
            | NormalLcdf => Interval::new(at(range.low)?, at(range.high)?),
            _ => at(range.low).and(at(range.high)).map(|_| Interval::NUMBER)?,
        })
    }
}
