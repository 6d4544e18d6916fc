//! The special functions on vectors.
//!
//! These are fast paths for the definitions in [`crate::special`]. Each covers the ordinary
//! arguments and gives NaN in any other lane, which the definition then computes. What a lane gets
//! depends on its own operands alone: a branch only skips a formula that no lane takes, and an
//! iteration stops in each lane by itself.
//!
//! The polynomials and rational functions are least-squares fits of the relative error at Chebyshev
//! nodes. Before rounding, they are off by less than 2e-16.

/// A select that computes a side only if some lane takes it.
macro_rules! branch {
    ($mask:expr, $yes:expr, $no:expr $(,)?) => {{
        let mask = $mask;
        let yes = if V::any(mask) { $yes } else { V::splat(0.0) };
        if V::all(mask) { yes } else { V::select(mask, yes, $no) }
    }};
}

mod elementary;
mod gamma;
mod incomplete;
mod normal;
mod series;
mod skew;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::instruction::KernelOp;
use super::math::polynomial;
use super::sources::{MAX_OPERANDS, Sources, doubles};
use super::vector::{Pair, Vector, WIDEST};
use crate::special::Special;

/// `result` in the lanes of the mask. The others are left to the definition.
#[inline(always)]
fn only_where<V: Vector>(mask: V::Mask, result: V) -> V {
    V::select(mask, result, V::splat(f64::NAN))
}

/// An odd function of `x`, given its value at `|x|`.
#[inline(always)]
fn odd<V: Vector>(x: V, at_magnitude: V) -> V {
    V::select(x.less(V::splat(0.0)), at_magnitude.negated(), at_magnitude)
}

/// The coefficients of a numerator and a denominator, each from the constant up.
type Rational<const M: usize, const N: usize> = ([f64; M], [f64; N]);

#[inline(always)]
fn rational<V: Vector, const M: usize, const N: usize>(x: V, fit: &Rational<M, N>) -> V {
    polynomial(x, &fit.0) / polynomial(x, &fit.1)
}

/// Runs a power, a special function or a partial derivative of one.
#[inline(always)]
pub(super) fn map<V: Vector>(op: KernelOp, sources: &Sources) {
    use KernelOp::{Partial, Pow, Special as Value};
    use Special::*;
    macro_rules! each {
        (|$($x:ident),+| $result:expr) => {
            V::apart(
                #[inline(always)]
                move || run::<V, _>(op, sources, 0..sources.lanes, #[inline(always)] |[$($x),+]| $result),
            )
        };
    }
    // For the most used of the kernels that are one long chain of steps.
    macro_rules! each_doubled {
        (|$($x:ident),+| $result:expr) => {
            V::apart(
                #[inline(always)]
                move || {
                    let doubled = sources.doubled_lanes::<V>();
                    if const { doubles::<V>() } {
                        run::<Pair<V>, _>(op, sources, 0..doubled, #[inline(always)] |[$($x),+]| $result);
                    }
                    run::<V, _>(op, sources, doubled..sources.lanes, #[inline(always)] |[$($x),+]| $result)
                },
            )
        };
    }
    match op {
        Pow => each!(|x, y| elementary::pow(x, y)),
        Value(Expm1) => each!(|x| elementary::expm1(x)),
        Value(Log1mExp) => each_doubled!(|x| elementary::log1m_exp(x)),
        Value(f @ (Log2 | Log10)) => each!(|x| elementary::log_to_base(x, f == Log2)),
        Value(Hypot) => each!(|x, y| elementary::hypot(x, y)),
        Value(f @ (Sin | Cos | Tan)) => each!(|x| elementary::circular(f, x)),
        Value(f @ (Asin | Acos | Atan)) => each!(|x| elementary::inverse_circular(f, x)),
        Value(Atan2) => each!(|y, x| elementary::atan2(y, x)),
        Partial(Atan2, i) => each!(|y, x| elementary::atan2_partial(i, y, x)),
        Value(f @ (Sinh | Cosh)) => each!(|x| elementary::hyperbolic(f, x)),
        Value(f @ (Asinh | Acosh | Atanh)) => each!(|x| elementary::inverse_hyperbolic(f, x)),
        Partial(f @ (Asinh | Acosh), _) => each!(|x| elementary::inverse_hyperbolic_partial(f, x)),

        Value(Erf) => each!(|x| normal::erf(x)),
        Value(Erfc) => each!(|x| normal::erfc(x)),
        Value(f @ (NormalLcdf | ScaledNormalLcdf)) => {
            each_doubled!(|z| normal::lcdf(z, f != NormalLcdf))
        }
        Partial(f @ (NormalLcdf | ScaledNormalLcdf), _) => {
            each_doubled!(|z, result| normal::lcdf_partial(z, result, f != NormalLcdf))
        }
        Value(NormalInterval) => each!(|low, high| normal::log_interval(low, high)),
        Partial(NormalInterval, i) => {
            each_doubled!(|low, high, result| normal::log_interval_partial(i, low, high, result))
        }
        Value(SkewNormalLcdf) => each!(|z, alpha| skew::skew_lcdf(z, alpha)),
        Partial(SkewNormalLcdf, i) => {
            each!(|z, alpha, result| skew::skew_lcdf_partial(i, z, alpha, result))
        }
        Value(f @ (NormalQuantile | NormalLogQuantile)) => {
            each!(|p| normal::quantile(p, f != NormalQuantile))
        }

        Value(Tgamma) => each!(|x| gamma::tgamma(x)),
        Value(Lgamma) => each!(|x| only_where(gamma::is_ordinary(x), gamma::lgamma(x))),
        Value(Digamma) => each!(|x| only_where(gamma::is_ordinary(x), gamma::digamma(x))),
        Value(Trigamma) => each!(|x| only_where(gamma::is_ordinary(x), gamma::trigamma(x))),
        Value(Lbeta) => each!(|a, b| only_where(gamma::are_shapes(a, b), gamma::lbeta(a, b))),
        Partial(Lbeta, i) => each!(|a, b| gamma::lbeta_partial(i, a, b)),
        Value(f @ (LogGammaRatio | LogRising)) => {
            each!(|x, n| only_where(gamma::is_step(x, n), gamma::log_rising(x, n, f != LogRising)))
        }
        Partial(f @ (LogGammaRatio | LogRising), i) => {
            each!(|x, n| gamma::log_rising_partial(i, x, n, f != LogRising))
        }
        Value(GammaKernel) => each!(|a, x| gamma::gamma_kernel(a, x)),
        Partial(GammaKernel, i) => each!(|a, x| gamma::gamma_kernel_partial(i, a, x)),
        Value(BetaKernel) => each!(|a, b, z| gamma::beta_kernel(a, b, &gamma::Split::new(z))),
        Partial(BetaKernel, i) => {
            each!(|a, b, z| gamma::beta_kernel_partial(i, a, b, &gamma::Split::new(z)))
        }

        Value(f @ (LogGammaP | LogGammaQ)) => {
            each!(|a, x| incomplete::log_gamma_tail(a, x, f == LogGammaQ))
        }
        Partial(f @ (LogGammaP | LogGammaQ), 0) => {
            each!(|a, x, result| incomplete::log_gamma_tail_in_shape(a, x, result, f == LogGammaQ))
        }
        Partial(f @ (LogGammaP | LogGammaQ), _) => {
            each!(|a, x, result| incomplete::log_gamma_tail_in_x(a, x, result, f == LogGammaQ))
        }
        Value(LogIncBeta) => each!(|a, b, z| incomplete::log_inc_beta(a, b, z)),
        Partial(LogIncBeta, 2) => {
            each!(|a, b, z, result| incomplete::log_inc_beta_in_z(a, b, z, result))
        }
        Partial(LogIncBeta, i) => each!(|a, b, z| incomplete::log_inc_beta_in_shape(i, a, b, z)),
        Value(StudentLcdf) => each!(|t, nu| incomplete::student_lcdf(t, nu)),
        Partial(StudentLcdf, 0) => {
            each!(|t, nu, result| incomplete::student_lcdf_in_t(t, nu, result))
        }
        Partial(StudentLcdf, _) => each!(|t, nu| incomplete::student_lcdf_in_nu(t, nu)),

        _ => (0..sources.lanes).for_each(|lane| {
            sources.memory.set(sources.to + lane, by_definition(op, sources, lane))
        }),
    }
}

#[inline(always)]
fn run<V: Vector, const N: usize>(
    op: KernelOp,
    sources: &Sources,
    lanes: Range<usize>,
    kernel: impl Fn([V; N]) -> V,
) {
    assert!(sources.operands == N, "wrong number of operands");
    let mut lane = lanes.start;
    while lane < lanes.end {
        let (mut x, left) = ([V::splat(0.0); N], lanes.end - lane);
        for (operand, x) in x.iter_mut().enumerate() {
            *x = sources.read(operand, lane);
            // What lies past the end could be slow to compute.
            if left < V::LANES {
                *x = x.first(left, V::splat(sources.read_one(operand, lane)));
            }
        }
        let mut result = kernel(x);
        if !V::all(result.equal(result)) {
            let mut results = [0.0; 2 * WIDEST];
            // SAFETY: the slice has a vector's lanes.
            unsafe { result.store(results[..V::LANES].as_mut_ptr()) };
            complete(op, sources, lane, &mut results[..left.min(V::LANES)]);
            result = sources.memory.load(results.as_ptr(), 0);
        }
        sources.memory.store(sources.to, lane, result);
        lane += V::LANES;
    }
}

/// Computes those of the lanes from `first` on that a kernel has left.
#[cold]
#[inline(never)]
fn complete(op: KernelOp, sources: &Sources, first: usize, results: &mut [f64]) {
    for (lane, result) in (first..).zip(results).filter(|(_, result)| result.is_nan()) {
        #[cfg(test)]
        tests::LEFT_TO_DEFINITION.set(tests::LEFT_TO_DEFINITION.get() + 1);
        *result = by_definition(op, sources, lane);
    }
}

#[inline(never)]
fn by_definition(op: KernelOp, sources: &Sources, lane: usize) -> f64 {
    let mut buffer = [0.0; MAX_OPERANDS];
    let x = &mut buffer[..sources.operands];
    x.iter_mut().enumerate().for_each(|(operand, x)| *x = sources.read_one(operand, lane));
    match op {
        KernelOp::Pow => x[0].powf(x[1]),
        KernelOp::Special(function) => function.evaluate(x),
        KernelOp::Partial(function, argument) => function.partial(argument.into(), x),
        _ => unreachable!("{op:?} is no special function"),
    }
}
