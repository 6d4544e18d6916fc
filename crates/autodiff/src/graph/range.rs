//! Range analysis: an interval for each node that is finite at every point, but for overflow.
//!
//! An infinite end means that the node is unbounded, and might overflow. Underflow is set aside
//! too: `exp(x)` is positive. So a range can show that a guard or a zero term is needless, but
//! must not decide a comparison with zero.

use super::{Graph, Interval, Op, Real, terms};

/// Stands for no range in a table of ranges.
pub const UNKNOWN: Interval = Interval::new(f64::NAN, f64::NAN);

const TINY: f64 = Interval::POSITIVE.low;

pub fn of_number(x: f64) -> Option<Interval> {
    x.is_finite().then(|| Interval::new(x, x))
}

/// The range of a graph's node, given those of earlier nodes.
pub fn of_node(
    graph: &Graph,
    node: usize,
    earlier: impl Fn(usize) -> Option<Interval>,
) -> Option<Interval> {
    match graph.op(node) {
        Op::Input => graph.input_range(node),
        op => of(op, graph.operands(node), |x| x.node().map_or(of_number(x.number()), &earlier)),
    }
}

/// The range of an operation, given those of its operands.
pub fn of(op: Op, x: &[Real], range: impl Fn(Real) -> Option<Interval>) -> Option<Interval> {
    let rising = |a: Interval, f: fn(f64) -> f64| Interval::new(f(a.low), f(a.high));
    let both = || Some((range(x[0])?, range(x[1])?));
    let result = match op {
        Op::Sum => terms(x).try_fold(range(x[0])?, |sum, (weight, term)| {
            let term = product(range(weight.into())?, range(term)?);
            Some(Interval::new(sum.low + term.low, sum.high + term.high))
        })?,
        Op::Add => both().map(|(a, b)| Interval::new(a.low + b.low, a.high + b.high))?,
        Op::Sub => both().map(|(a, b)| Interval::new(a.low - b.high, a.high - b.low))?,
        Op::Mul if x[0] == x[1] => magnitude(range(x[0])?, |a| times(a, a)),
        Op::Mul => both().map(|(a, b)| product(a, b))?,
        Op::Div => {
            let (a, b) = both().filter(|(_, b)| !b.contains(0.0))?;
            let invert =
                |end: f64| if end.is_infinite() { TINY.copysign(end) } else { end.recip() };
            product(a, Interval::new(invert(b.high), invert(b.low)))
        }
        Op::Sqrt => rising(range(x[0]).filter(|a| a.low >= 0.0)?, f64::sqrt),
        Op::Exp => rising(range(x[0])?, |a| a.exp().max(TINY)),
        Op::Log => rising(range(x[0]).filter(|a| a.low > 0.0)?, |a| {
            if a < 1e-300 { f64::NEG_INFINITY } else { a.ln() }
        }),
        Op::Log1p => rising(range(x[0]).filter(|a| a.low > -1.0)?, f64::ln_1p),
        Op::Special(function) => function.range(x, range)?,
        Op::Abs => magnitude(range(x[0])?, |a| a),
        Op::LogSumExp => {
            both().map(|(a, b)| Interval::new(a.low.max(b.low), a.high.max(b.high) + 1.0))?
        }
        Op::LogSumExpShift => {
            both().map(|(a, b)| Interval::new(a.low.max(b.low), a.high.max(b.high)))?
        }
        Op::Softmax2 => both().map(|_| Interval::new(TINY, 1.0))?,
        Op::Less | Op::LessEqual | Op::Equal => Interval::UNIT,
        Op::Select => range(x[1])?.hull(range(x[2])?),
        Op::Column(_) => both().map(|(low, high)| low.hull(high))?,
        Op::Pack => x.iter().try_fold(range(x[0])?, |all, &x| Some(all.hull(range(x)?)))?,
        Op::Element | Op::Gather(_) => range(x[0])?,
        Op::Scatter => terms(x).all(|part| range(part.1).is_some()).then_some(Interval::NUMBER)?,
        Op::Total => both().map(|(a, rows)| product(a, rows))?,
        _ => return None,
    };
    (result.low <= result.high).then_some(result)
}

/// A product of ends, which is zero only if one of them is.
fn times(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { (a * b).abs().max(TINY).copysign(a * b) }
}

fn product(a: Interval, b: Interval) -> Interval {
    let ends =
        [times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)];
    Interval::new(
        ends[0].min(ends[1]).min(ends[2].min(ends[3])),
        ends[0].max(ends[1]).max(ends[2].max(ends[3])),
    )
}

/// The range of a rising function of the absolute value.
fn magnitude(a: Interval, f: impl Fn(f64) -> f64) -> Interval {
    let least = if a.contains(0.0) { 0.0 } else { a.low.abs().min(a.high.abs()) };
    Interval::new(f(least), f(a.low.abs().max(a.high.abs())))
}
