//! The vector kernels against the definitions, with dual numbers for the derivatives.

use std::cell::Cell;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::graph::{Op, Real, record};
use crate::kernels::tests::run_eight_wide;
use crate::settings::{Kernels, Settings};
use crate::special::Special::{self, *};
use crate::tape::Tape;

thread_local! {
    /// How many lanes the kernels have not computed themselves.
    pub static LEFT_TO_DEFINITION: Cell<usize> = const { Cell::new(0) };
}

/// The range in which an argument usually lies. One that starts above zero is sampled by its logarithm.
type Usual = (f64, f64);
const LINE: Usual = (-8.0, 8.0);
const UNIT: Usual = (-1.0, 1.0);
const SHAPE: Usual = (0.2, 200.0);

/// Functions, their usual arguments, and the errors that are allowed in values and in derivatives.
/// An error is relative to the result plus the `floor`, which is zero unless terms cancel in both ways
/// of computing it.
struct Case {
    functions: &'static [Special],
    usual: &'static [Usual],
    errors: [f64; 2],
    floor: f64,
}

const fn case(
    functions: &'static [Special],
    usual: &'static [Usual],
    errors: [f64; 2],
    floor: f64,
) -> Case {
    Case { functions, usual, errors, floor }
}

const CASES: &[Case] = &[
    case(&[Expm1, Sin, Cos, Tan, Atan, Sinh, Cosh, Asinh, Erf], &[LINE], [1e-15, 1e-12], 0.0),
    case(&[Asin, Acos, Atanh], &[UNIT], [1e-15, 1e-9], 0.0),
    case(&[Log2, Log10, Acosh], &[(1.0, 1e4)], [1e-15, 1e-14], 0.0),
    case(&[Log1mExp], &[(-8.0, 0.0)], [1e-15, 1e-12], 0.0),
    case(&[Hypot, Atan2], &[LINE, LINE], [1e-15, 1e-14], 1e-9),
    case(&[Erfc], &[(-6.0, 27.0)], [2e-15, 1e-12], 0.0),
    case(&[NormalLcdf], &[(-40.0, 10.0)], [5e-13, 1e-12], 0.0),
    case(&[ScaledNormalLcdf], &[(-40.0, 10.0)], [5e-13, 2e-10], 0.0),
    case(&[NormalInterval], &[LINE, LINE], [1e-12, 1e-10], 0.0),
    case(&[SkewNormalLcdf], &[(-5.0, 5.0), (-6.0, 6.0)], [1e-11, 1e-8], 1e-9),
    case(&[Tgamma], &[(0.2, 8.0)], [5e-15, 1e-11], 0.0),
    case(&[NormalQuantile], &[(0.0, 1.0)], [5e-15, 1e-9], 0.0),
    case(&[NormalLogQuantile], &[(-8.0, 0.0)], [5e-15, 1e-9], 0.1),
    case(&[Lgamma], &[SHAPE], [2e-15, 1e-12], 0.0),
    case(&[Digamma, Trigamma], &[SHAPE], [3e-15, 1e-13], 1.0),
    case(&[Lbeta, LogGammaRatio, LogRising, GammaKernel], &[SHAPE, SHAPE], [1e-13, 1e-12], 1.0),
    case(&[BetaKernel], &[SHAPE, SHAPE, LINE], [1e-12, 1e-12], 1.0),
    case(&[LogGammaP, LogGammaQ], &[SHAPE, SHAPE], [2e-12, 1e-11], 0.0),
    case(&[LogIncBeta], &[SHAPE, SHAPE, LINE], [2e-12, 1e-10], 0.0),
    case(&[StudentLcdf], &[LINE, (1.0, 100.0)], [2e-12, 1e-9], 0.0),
];

#[rustfmt::skip]
const EDGES: [f64; 20] = [
    0.0, 5e-324, 1e-300, 1e-140, 1e-9, 0.5, 1.0, 2.0, 3.0, 10.0, 25.0, 600.0, 709.0, 745.0, 1e6, 1e25,
    1e150, f64::MAX, f64::INFINITY, f64::NAN,
];

fn usual(rng: &mut SmallRng, (low, high): Usual) -> f64 {
    if low > 0.0 {
        rng.random_range(low.ln()..high.ln()).exp()
    } else {
        rng.random_range(low..high)
    }
}

fn unusual(rng: &mut SmallRng, range: Usual) -> f64 {
    let sign = if rng.random_bool(if range.0 > 0.0 { 0.05 } else { 0.5 }) { -1.0 } else { 1.0 };
    match rng.random_range(0..8) {
        0 | 1 => sign * EDGES[rng.random_range(0..EDGES.len())],
        2 => sign * usual(rng, (1e-300, 1e300)),
        3..6 => sign * usual(rng, (1e-6, 1e9)),
        _ => usual(rng, range),
    }
}

/// A function at some points, with each value followed by the derivatives as a gradient has them.
struct Lanes {
    tapes: Vec<Tape>,
}

impl Lanes {
    fn new(op: Op, arity: usize, points: usize) -> Self {
        let (graph, outputs) = record(points * arity, |x| {
            let mut outputs = Vec::new();
            for x in x.chunks(arity) {
                let result = Real::apply_to_slice(op, x);
                outputs.push(result);
                if let Op::Special(function) = op {
                    outputs.extend((0..arity).map(|i| {
                        let partial = || Real::apply_to_slice(Op::Partial(function, i as u8), x);
                        function.derivative(i, x, result).unwrap_or_else(partial)
                    }));
                }
            }
            outputs
        });
        let tape = |kernels| {
            Tape::new(graph.clone(), &outputs, Settings::default().with_kernels(kernels).unwrap())
        };
        Self { tapes: Kernels::available().into_iter().map(tape).collect() }
    }

    /// The results at each kernel width.
    fn run(&self, x: &[f64]) -> Vec<Vec<f64>> {
        let own = self.tapes.iter().map(|tape| tape.run(&mut tape.arena(), x).unwrap().to_vec());
        own.chain(run_eight_wide(&self.tapes[0], x)).collect()
    }
}

fn is_close(got: f64, want: f64, error: f64, floor: f64) -> bool {
    got == want
        || got.is_nan() && want.is_nan()
        || want.is_finite() && (got - want).abs() <= error * (want.abs() + floor) + 1e-290
}

fn draw(
    ranges: &[Usual],
    points: usize,
    seed: u64,
    how: fn(&mut SmallRng, Usual) -> f64,
) -> Vec<f64> {
    let mut rng = SmallRng::seed_from_u64(seed);
    ranges.iter().cycle().take(points * ranges.len()).map(|&range| how(&mut rng, range)).collect()
}

/// Compares every lane that `counts`, and fails with the first few that differ for each function.
fn compare(how: fn(&mut SmallRng, Usual) -> f64, slack: f64, check_left: impl Fn(Special, f64)) {
    const POINTS: usize = 2000;
    let mut failures = Vec::new();
    for &Case { functions, usual, errors, floor } in CASES {
        for &function in functions {
            let (arity, x) = (usual.len(), draw(usual, POINTS, 1, how));
            LEFT_TO_DEFINITION.set(0);
            let widths = Lanes::new(Op::Special(function), arity, POINTS).run(&x);
            check_left(function, LEFT_TO_DEFINITION.get() as f64 / widths.concat().len() as f64);
            let mut wrong = Vec::new();
            for (point, x) in x.chunks(arity).enumerate() {
                let value = function.evaluate(x);
                for i in 0..=arity {
                    let want = if i == 0 { value } else { function.partial(i - 1, x) };
                    // A derivative means nothing at a pole or outside the domain.
                    let counts = i == 0 || [value, want].iter().chain(x).all(|x| x.is_finite());
                    let got = widths.iter().map(|results| results[point * (arity + 1) + i]);
                    let error = slack * errors[i.min(1)];
                    if let Some(got) =
                        got.into_iter().find(|&got| counts && !is_close(got, want, error, floor))
                    {
                        wrong.push(format!(
                            "{function:?} at {x:?}, output {i}: {got:e}, not {want:e}"
                        ));
                    }
                }
            }
            failures.extend(wrong.into_iter().take(6));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn usual_arguments_stay_in_the_kernels_and_match_the_definitions() {
    compare(usual, 1.0, |function, share| {
        // Half of the intervals are the wrong way round.
        let most = if function == NormalInterval { 0.53 } else { 0.03 };
        assert!(share < most, "{function:?} leaves {share}");
    });
}

#[test]
fn extreme_arguments_match_the_definitions() {
    compare(unusual, 10.0, |_, _| {});
}

#[test]
fn powers_match_libm_and_are_exact_where_it_is() {
    let power = |x: &[f64]| Lanes::new(Op::Pow, 2, x.len() / 2).run(x);
    for how in [usual, unusual] {
        let x = draw(&[SHAPE, LINE], 3000, 2, how);
        for (x, &got) in power(&x).iter().flat_map(|results| x.chunks(2).zip(results)) {
            assert!(is_close(got, x[0].powf(x[1]), 4e-15, 0.0), "{x:?}: {got:e}");
        }
    }
    for results in power(&[4.0, 1.5, 3.0, 33.0, 1.5, 5.0, 6.25, 0.5, 2.0, -1074.0, -2.0, 3.0]) {
        assert_eq!(results, [8.0, 5_559_060_566_555_523.0, 7.59375, 2.5, 5e-324, -8.0]);
    }
    for (function, base) in [(Log2, 2f64), (Log10, 10.0)] {
        let x: Vec<f64> = (0..23).map(|n| base.powi(n)).collect();
        for results in Lanes::new(Op::Special(function), 1, x.len()).run(&x) {
            assert!(results.iter().step_by(2).copied().eq((0..23).map(f64::from)));
        }
    }
}

#[test]
fn a_lane_has_the_same_bits_alone_and_among_any_others() {
    const POINTS: usize = 150;
    let common = [Op::Exp, Op::Log, Op::Log1p, Op::Special(Tanh)].map(|op| (op, &[SHAPE][..]));
    let binary = [Op::Pow, Op::LogSumExp, Op::Softmax2].map(|op| (op, &[SHAPE, LINE][..]));
    let special =
        CASES.iter().flat_map(|case| case.functions.iter().map(|&f| (Op::Special(f), case.usual)));
    for (op, ranges) in special.chain(common).chain(binary) {
        let arity = ranges.len();
        // A derivative that is a formula goes through the kernels for sums too.
        let is_one_kernel = |output: usize| match (op, output) {
            (Op::Special(function), 1..) => {
                let derivative = |x: &[Real]| function.derivative(output - 1, x, x[0]);
                let (graph, y) = record(arity, derivative);
                y.is_none_or(|y| matches!(graph.op(y.index()), Op::Partial(..)))
            }
            _ => true,
        };
        let outputs: Vec<bool> = (0..=arity).map(is_one_kernel).collect();
        let bits = |x: &[f64]| -> Vec<Real> {
            x.iter().zip(&outputs).filter(|(_, counts)| **counts).map(|(&x, _)| x.into()).collect()
        };
        let (one, all) = (Lanes::new(op, arity, 1), Lanes::new(op, arity, POINTS));
        for how in [usual, unusual] {
            let x = draw(ranges, POINTS, 3, how);
            let together = all.run(&x);
            for (point, x) in x.chunks(arity).enumerate() {
                for (alone, together) in one.run(x).iter().zip(&together) {
                    let among = &together[point * alone.len()..][..alone.len()];
                    assert_eq!(bits(alone), bits(among), "{op:?} at {x:?}");
                }
            }
        }
    }
}

/// The Poisson and normal limits rest on these differences.
#[test]
fn differences_of_lgamma_keep_their_digits_at_large_arguments() {
    let x = draw(&[(10.0, 1e15), (2.0, 1e3)], 500, 4, usual);
    for function in [LogGammaRatio, LogRising] {
        for results in Lanes::new(Op::Special(function), 2, 500).run(&x) {
            for (x, got) in x.chunks(2).zip(results.chunks(3)) {
                let want = [function.evaluate(x), function.partial(0, x), function.partial(1, x)];
                let agree =
                    got.iter().zip(want).all(|(&got, want)| is_close(got, want, 1e-13, 0.0));
                assert!(agree, "{function:?} at {x:?}: {got:?}, not {want:?}");
            }
        }
    }
}

#[test]
fn results_lie_in_their_ranges() {
    for case in CASES {
        let (arity, x) = (case.usual.len(), draw(case.usual, 500, 5, unusual));
        for &function in case.functions {
            let op = Op::Special(function);
            for results in Lanes::new(op, arity, 500).run(&x) {
                for (x, got) in x.chunks(arity).zip(results.chunks(arity + 1)) {
                    let known: Vec<Real> = x.iter().map(|&x| x.into()).collect();
                    let is_moderate = x.iter().all(|x| (1e-100..1e100).contains(&x.abs()));
                    let range = op.range(&known, |x| crate::graph::range::of_number(x.number()));
                    assert!(
                        !is_moderate || range.is_none_or(|range| range.contains(got[0])),
                        "{function:?} at {x:?} is {}",
                        got[0]
                    );
                }
            }
        }
    }
}
