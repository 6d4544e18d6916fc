//! Values are checked against mpmath through the compiler's library. These tests hold the
//! derivatives to those values.

use num_dual::{Dual, Dual64};

use super::Special::{self, *};
use crate::graph::Real;

/// Each function at points that reach its different methods. Ints are whole numbers with no derivative.
#[rustfmt::skip]
const POINTS: &[(&[Special], &[&[f64]])] = &[
    (&[Expm1, Sin, Cos, Tan, Atan, Sinh, Cosh, Tanh, Asinh, Cbrt, Erf, Erfc], &[&[0.3], &[-2.2]]),
    (&[Floor, Ceil, Round, Trunc], &[&[0.3], &[-2.7]]),
    (&[Asin, Acos, Atanh, NormalQuantile], &[&[0.02], &[0.5], &[0.9]]),
    (&[Log2, Log10, Acosh, LambertW0], &[&[1.5], &[40.0]]),
    (&[LambertW0, LambertWm1, NormalLogQuantile], &[&[-0.3], &[-0.01]]),
    (&[Log1mExp], &[&[-0.3], &[-4.0]]),
    (&[Tgamma, Lgamma, Digamma, Trigamma], &[&[0.2], &[3.0], &[25.0], &[-1.4]]),
    (&[NormalLcdf, ScaledNormalLcdf], &[&[-300.0], &[-30.0], &[-3.0], &[0.1], &[2.0]]),
    (&[NormalLcdf], &[&[0.0]]),
    (&[Hypot, Atan2, Fmod, OwensT, SkewNormalLcdf], &[&[0.7, -1.3], &[-2.5, 0.4], &[0.0, 2.0]]),
    (&[Lbeta, LogGammaRatio, LogRising, GammaKernel, LogGammaP, LogGammaQ],
        &[&[0.1, 0.005], &[2.0, 5.0], &[3.0, 1.0], &[30.0, 20.0], &[2000.0, 2030.0], &[2000.0, 1950.0]]),
    (&[NormalInterval], &[&[-1.0, 0.5], &[-0.7, 0.7], &[3.0, 3.5], &[-40.0, -39.9]]),
    (&[RisingFactorial], &[&[-2.0, 4.0], &[1.5, 3.0]]),
    (&[BetaKernel, LogIncBeta],
        &[&[2.0, 3.0, -1.0], &[1.0, 1.0, 0.4], &[0.1, 2.0, -2.0], &[20.0, 30.0, 0.0], &[2000.0, 3000.0, -0.4]]),
    (&[BetaQuantile], &[&[2.0, 3.0, 0.1], &[0.5, 9.0, 0.8]]),
    (&[LogBetaOrder], &[&[2.0, 3.0, 4.0, 1.5], &[2.5, 3.5, 0.7, 1.5]]),
    (&[StudentLcdf], &[&[0.0, 3.0], &[-4.0, 2.0], &[0.6, 50.0]]),
    (&[BesselJ, BesselY, BesselI, BesselK], &[&[0.0, 0.8], &[3.0, 6.0], &[-1.0, 2.0]]),
    (&[LogBesselI, ScaledLogBesselI], &[&[0.5, 2.0], &[3.0, 400.0], &[400.0, 30.0]]),
    (&[StudentQuantile], &[&[0.03, 2.5], &[0.7, 30.0]]),
    (&[WienerDensity], &[&[0.03, 0.4], &[0.2, 0.9], &[1.5, 0.2]]),
    (&[WienerBefore, WienerAfter],
        &[&[0.1, 0.4, 0.0], &[0.1, 0.7, -6.0], &[0.2, 0.3, 1.0], &[0.6, 0.5, 0.0], &[0.4, 0.2, 2.0]]),
    (&[VonMisesArc], &[&[0.0, 1.0, 2.0], &[-4.0, 5.5, 0.3], &[1.0, 0.5, 60.0]]),
];

fn each_slope(mut check: impl FnMut(Special, &[f64], usize)) {
    for &(functions, points) in POINTS {
        for (&function, &point) in
            functions.iter().flat_map(|f| points.iter().map(move |point| (f, point)))
        {
            let whole = |i| {
                matches!(
                    (function, i),
                    (RisingFactorial, 1) | (BesselJ | BesselY | BesselI | BesselK, 0)
                )
            };
            (0..point.len()).filter(|&i| !whole(i)).for_each(|i| check(function, point, i));
        }
    }
}

/// The value and the first three derivatives along one argument.
fn derivatives(function: Special, point: &[f64], along: usize, shift: f64) -> [f64; 4] {
    let seed = |(i, &x): (usize, &f64)| {
        let rate = f64::from(i == along);
        Dual::new(Dual::new(Dual64::new(x + rate * shift, rate), rate.into()), rate.into())
    };
    let y =
        function.evaluate(&point.iter().enumerate().map(seed).collect::<Vec<Dual<Dual<Dual64>>>>());
    [y.re.re.re, y.re.re.eps, y.re.eps.eps, y.eps.eps.eps]
}

#[test]
fn each_derivative_is_the_slope_of_the_one_before() {
    each_slope(|function, point, i| {
        let step = 2e-5 * if point[i] == 0.0 { 1.0 } else { point[i].abs().min(1.0) };
        let [before, at, after] =
            [-step, 0.0, step].map(|shift| derivatives(function, point, i, shift));
        assert!(
            (at[0] - function.evaluate(point)).abs() <= 1e-12 * at[0].abs().max(1.0),
            "{function:?} at {point:?}"
        );
        // The series at the centre of Student's t is exact to the third order only at the centre itself.
        let orders = if function == StudentLcdf && point[0] == 0.0 { 2 } else { 3 };
        for order in 0..orders {
            let (got, want) = (at[order + 1], (after[order] - before[order]) / (2.0 * step));
            let tolerance = 1e-5 * want.abs() + 1e-12 / step * at[order].abs().max(0.1);
            assert!(
                (got - want).abs() <= tolerance,
                "{function:?} at {point:?}, {i}, order {order}: {got} or {want}"
            );
        }
    });
}

#[test]
fn formulas_for_slopes_agree_with_dual_numbers() {
    each_slope(|function, point, i| {
        let x: Vec<Real> = point.iter().map(|&x| x.into()).collect();
        if let Some(derivative) = function.derivative(i, &x, function.evaluate(point).into()) {
            let (got, want) = (derivative.known().unwrap(), function.partial(i, point));
            assert!(
                (got - want).abs() <= 1e-11 * want.abs(),
                "{function:?} at {point:?}, {i}: {got} or {want}"
            );
        }
    });
}

/// A sampler's first steps and the untaken sides of branches send anything at all.
#[test]
fn any_input_returns_and_log_probabilities_stay_below_zero() {
    let extremes = [
        f64::NAN,
        f64::INFINITY,
        -f64::INFINITY,
        f64::MAX,
        -1e300,
        1e18,
        2e9,
        -1.0,
        0.0,
        5e-324,
        1e-200,
        2.5,
    ];
    for &(functions, points) in POINTS {
        let arity = points[0].len() as u32;
        // A prime stride samples the largest grids evenly.
        for index in (0..extremes.len().pow(arity)).step_by(if arity > 3 { 101 } else { 1 }) {
            let x: Vec<f64> = (0..arity)
                .map(|i| extremes[index / extremes.len().pow(i) % extremes.len()])
                .collect();
            for &function in functions {
                let value = function.evaluate(&x);
                function.partial(x.len() - 1, &x);
                if matches!(
                    function,
                    LogGammaP | LogGammaQ | LogIncBeta | StudentLcdf | SkewNormalLcdf | VonMisesArc
                ) {
                    assert!(value.is_nan() || value <= 1e-9, "{function:?} at {x:?} is {value}");
                }
            }
        }
    }
}

/// A whole second shape is summed, and one next to it is integrated.
#[test]
fn the_order_of_two_betas_is_the_same_by_sum_and_by_quadrature() {
    let shapes = [1e-6, 0.08, 6.9, 350.5, 12_000_000.5, 1_800_000_000.5];
    for (index, b) in
        (0..shapes.len().pow(3)).zip([1.0f64, 18.0, 700.0, 2.0, 5.0].into_iter().cycle())
    {
        let [a, c, d] = [0, 1, 2].map(|i| shapes[index / shapes.len().pow(i) % shapes.len()]);
        let [sum, integral] = [b, b.next_up()].map(|b| LogBetaOrder.evaluate(&[a, b, c, d]));
        assert!(
            (sum - integral).abs() <= 1e-6 * sum.abs().max(1e-3),
            "{a}, {b}, {c}, {d}: {sum} or {integral}"
        );
    }
}
