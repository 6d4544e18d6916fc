//! Where each node of a graph lies, given where some do. Overflow and underflow are set aside, and so
//! are poles, which have no probability.

use hmcc_autodiff::{Graph, Interval, Op, Real, Special};

const TINY: f64 = Interval::POSITIVE.low;
const BELOW_ONE: f64 = 1f64.next_down();

/// A node has no range if it may be NaN.
pub(super) struct Ranges<'g> {
    graph: &'g Graph,
    ranges: Vec<Option<Interval>>,
}

impl<'g> Ranges<'g> {
    /// `adjust` has the last word on each node.
    pub fn new(
        graph: &'g Graph,
        adjust: impl Fn(usize, Option<Interval>) -> Option<Interval>,
    ) -> Self {
        let mut this = Self { graph, ranges: Vec::with_capacity(graph.nodes()) };
        for node in 0..graph.nodes() {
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
        match self.parts(a) {
            _ if a == b && a.node().is_some() => self.of(Real::ZERO),
            // As with the elements of an ordered vector, or a parameter and its lower bound.
            Some((Op::Add, &[base, step] | &[step, base])) if base == b => self.of(step),
            // As with a variance to which two others are added.
            Some((Op::Add, &[inner, last])) if matches!(self.parts(inner), Some((Op::Add, terms)) if terms.contains(&b)) =>
            {
                let (step, last) = (self.difference(inner, b)?, self.of(last)?);
                Some(Interval::new(step.low + last.low, step.high + last.high))
            }
            _ if first.low == f64::INFINITY || second.high == f64::NEG_INFINITY => {
                Some(Interval::new(f64::MAX, f64::INFINITY))
            }
            _ if first.high == f64::NEG_INFINITY || second.low == f64::INFINITY => {
                self.of(f64::NEG_INFINITY.into())
            }
            _ => Op::Sub.range(&[a, b], |x| self.of(x)),
        }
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
