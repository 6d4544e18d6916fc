//! How far rounding can move an answer: Monte Carlo arithmetic on the graph as it was written.
//!
//! The graph is run again with a small random error in each operand and each result. A sound
//! rewrite is backward stable, so its answer lies no farther from the plain one than these do. The
//! allowance thus follows the conditioning of each program, point and coordinate, and owes nothing
//! to the engine under test.

use hmcc_autodiff::{Graph, Interval, Op, Real, record_at};
use hmcc_compiler::Model;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// The relative error that each operation is allowed: a few units in the last place for a kernel,
/// times the hundred or so terms of a sum whose errors may all have one sign.
pub const ERROR: f64 = 256.0 * f64::EPSILON;
const TRIALS: usize = 18;

/// The direction of differentiation. Through a nearly singular matrix the two lose different digits.
#[derive(Clone, Copy)]
pub enum Mode {
    Forward,
    Reverse,
}

/// One run of a graph.
struct Run {
    /// The value and the gradient, unless the point is rejected.
    answer: Option<Vec<f64>>,
    comparisons: Vec<Option<f64>>,
}

/// The most that rounding moves the value and each coordinate of the gradient. There is no answer if
/// it decides a comparison or whether the point is rejected.
pub fn spread(graph: &Graph, target: Option<Real>, point: &[f64], mode: Mode) -> Option<Vec<f64>> {
    let plain = run(graph, target, point, mode, &mut || 0.0);
    let mut spread = vec![0.0; 1 + point.len()];
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    for trial in 0..TRIALS {
        // Near a singularity large errors move the answer less than in proportion, so small ones
        // are tried too, and their effect scaled up.
        let scale = [1.0, 8.0, 64.0][trial % 3];
        let shaken =
            run(graph, target, point, mode, &mut || rng.random_range(-ERROR..ERROR) / scale);
        if shaken.comparisons != plain.comparisons
            || shaken.answer.is_some() != plain.answer.is_some()
        {
            return None;
        }
        let pairs = shaken.answer.iter().flatten().zip(plain.answer.iter().flatten());
        for (spread, (a, b)) in spread.iter_mut().zip(pairs) {
            let moved = scale * (a - b).abs();
            *spread = if moved.is_nan() { f64::INFINITY } else { moved.max(*spread) };
        }
    }
    Some(spread)
}

/// The most that each number of an answer jumps between points that touch, as where `sort_asc`
/// meets a tie. There the gradient is not defined, but the value still is.
pub fn kinks(model: &Model, point: &[f64]) -> Vec<f64> {
    let gradient = |point: &[f64]| {
        let (mut graph, target) = model.graph(Some(point));
        target.map_or(Vec::new(), |target| graph.recorded_gradient(target))
    };
    let (plain, mut jumps) = (gradient(point), vec![0f64; 1 + point.len()]);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    for _ in 0..TRIALS {
        let beside =
            point.iter().map(|x| x + x.abs().max(1.0) * rng.random_range(-4.0..4.0) * f64::EPSILON);
        for (jump, (a, b)) in
            jumps[1..].iter_mut().zip(gradient(&beside.collect::<Vec<_>>()).iter().zip(&plain))
        {
            *jump = jump.max((a - b).abs());
        }
    }
    jumps
}

/// `x` with one relative error in its value and another in its derivative.
fn shake(x: Real, error: &mut dyn FnMut() -> f64) -> Real {
    match x.value() {
        // A sum does not keep the sign of a zero, which `atan2(0, x)` and `1 / x` can see.
        Some(0.0) if error() > 0.0 => x + 1.0 - 1.0,
        Some(value) if value.is_finite() => x * (1.0 + error()) + value * error(),
        _ => x,
    }
}

fn run(
    graph: &Graph,
    target: Option<Real>,
    point: &[f64],
    mode: Mode,
    error: &mut dyn FnMut() -> f64,
) -> Run {
    let mut comparisons = Vec::new();
    let (mut copy, target) = record_at(point, |inputs| {
        let mut images = inputs.to_vec();
        images.resize(graph.nodes(), Real::ZERO);
        for node in inputs.len()..graph.nodes() {
            let operands = graph.operands(node);
            let x: Vec<Real> = operands.iter().map(|x| x.image(&images)).collect();
            let result = match graph.op(node) {
                Op::Guard => Interval::new(x[1].value()?, x[2].value()?)
                    .contains(x[0].value()?)
                    .then_some(Real::ZERO)?,
                op @ (Op::Select
                | Op::Abs
                | Op::LogSumExpShift
                | Op::Less
                | Op::LessEqual
                | Op::Equal) => {
                    graph.repeat(node, &mut images).ok()?;
                    if matches!(op, Op::Less | Op::LessEqual | Op::Equal) {
                        comparisons.push(images[node].value());
                    }
                    // Sides that rounding can swap could also be equal, though no trial hits that.
                    if op == Op::Equal {
                        comparisons.push(x[0].less(x[1]).value());
                    }
                    continue;
                }
                Op::Output => images[node],
                // One node may stand on both sides, or twice in a sum, and each use is rounded apart.
                Op::Sub => shake(x[0], error) - shake(x[1], error),
                Op::Div => shake(x[0], error) / shake(x[1], error),
                Op::Sum => {
                    x[0] + x[1..]
                        .chunks(2)
                        .map(|term| shake(term[0] * term[1], error))
                        .sum::<Real>()
                }
                op => {
                    let nodes =
                        || operands.iter().zip(&x).filter_map(|(at, &x)| Some((at.node()?, x)));
                    // A factorisation is stable in the norm of its matrix, and not element by element.
                    let sizes = x.iter().filter_map(|x| x.value()).map(f64::abs);
                    let norm = if let Op::Block(_) = op { sizes.fold(0.0, f64::max) } else { 0.0 };
                    nodes().for_each(|(at, x)| images[at] = shake(x, error) + norm * error());
                    graph.repeat(node, &mut images).ok()?;
                    nodes().for_each(|(at, x)| images[at] = x);
                    // A slope may come from the rounded result, as `1 - tanh(x)^2` does.
                    match (op, images[node].value()?, x[0].value()?) {
                        (Op::Special(_), result, at) if (result + at).is_finite() => {
                            images[node] + (x[0] - at) * (result * error())
                        }
                        _ => images[node],
                    }
                }
            };
            images[node] = shake(result, error);
        }
        target.map(|target| target.image(&images))
    });
    let answer = target.and_then(|target| {
        let value = copy.value(target).filter(|value| value.is_finite())?;
        let gradient = match mode {
            Mode::Forward => copy.dual_gradient(point, target).ok()?,
            Mode::Reverse => copy.recorded_gradient(target),
        };
        Some([vec![value], gradient].concat())
    });
    Run { answer, comparisons }
}

/// Whether a graph that was recorded at a point overflows or underflows there, or would on squaring.
/// Rewrites make no promise about such points.
pub fn leaves_the_range(graph: &Graph) -> bool {
    (0..graph.nodes()).any(|node| {
        let size = |x: Real| graph.value(x).unwrap_or_default().abs();
        let ordinary = |x: &Real| size(*x).is_normal();
        let (result, operands) = (size(Real::of_node(node)), graph.operands(node));
        match graph.op(node) {
            _ if result.is_finite() && result != 0.0 => !(1e-150..1e150).contains(&result),
            Op::Exp | Op::Mul | Op::Div | Op::Pow => {
                !result.is_nan() && operands.iter().all(ordinary)
            }
            Op::Softmax2 | Op::LogSumExp => result == 0.0 && ordinary(&operands[0]),
            Op::Special(_) => result.is_infinite() && operands.iter().all(ordinary),
            _ => false,
        }
    })
}
