//! Special functions, each written once over any [`Scalar`], so that dual numbers give its derivatives.
//!
//! Each returns promptly for any input, with NaN outside its domain.

mod bessel;
mod elementary;
pub(crate) mod gamma;
mod hypergeometric;
mod incomplete;
pub(crate) mod normal;
mod numerics;
mod range;
#[cfg(test)]
mod tests;
mod variadic;
mod wiener;

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LN_10, TAU};

use num_dual::Dual;

use crate::dual::Scalar;
use crate::graph::{Op, Real};
use gamma::Split;
pub use variadic::Variadic;

/// A function of a few real arguments. [`Real::special`] applies one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    /// `exp(x) - 1`.
    Expm1,
    /// `ln(1 - exp(x))`.
    Log1mExp,
    /// The logarithm to base 2.
    Log2,
    /// The logarithm to base 10.
    Log10,
    /// The cube root.
    Cbrt,
    /// `sqrt(x^2 + y^2)`.
    Hypot,
    /// The sine.
    Sin,
    /// The cosine.
    Cos,
    /// The tangent.
    Tan,
    /// The inverse sine.
    Asin,
    /// The inverse cosine.
    Acos,
    /// The inverse tangent.
    Atan,
    /// Of `(y, x)`: the angle of the point `(x, y)`.
    Atan2,
    /// The hyperbolic sine.
    Sinh,
    /// The hyperbolic cosine.
    Cosh,
    /// The hyperbolic tangent.
    Tanh,
    /// The inverse hyperbolic sine.
    Asinh,
    /// The inverse hyperbolic cosine.
    Acosh,
    /// The inverse hyperbolic tangent.
    Atanh,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds to the nearest whole number, and halves away from zero.
    Round,
    /// Rounds toward zero.
    Trunc,
    /// The remainder of `x / y`, with the sign of `x`.
    Fmod,
    /// The branch of Lambert's W above -1.
    LambertW0,
    /// The branch of Lambert's W below -1.
    LambertWm1,
    /// The gamma function.
    Tgamma,
    /// The logarithm of the gamma function's absolute value.
    Lgamma,
    /// The derivative of `Lgamma`.
    Digamma,
    /// The derivative of `Digamma`.
    Trigamma,
    /// The logarithm of the beta function.
    Lbeta,
    /// Of `(x, n)`: `lgamma(x + n) - lgamma(x) - n ln(x)`.
    LogGammaRatio,
    /// Of `(x, n)`: `lgamma(x + n) - lgamma(x)`.
    LogRising,
    /// Of `(x, n)`: `x (x + 1) ... (x + n - 1)`, for whole `n`.
    RisingFactorial,
    /// Of `(a, x)`: `a ln(x) - x - lgamma(a)`, exact for large `a`.
    GammaKernel,
    /// Of `(a, b, logit(x))`: `a ln(x) + b ln(1 - x) - lbeta(a, b)`, exact for large `a` and `b`.
    BetaKernel,
    /// Of `(a, x)`: the logarithm of the regularised lower incomplete gamma function.
    LogGammaP,
    /// Of `(a, x)`: the logarithm of the regularised upper incomplete gamma function.
    LogGammaQ,
    /// Of `(a, b, logit(x))`: the logarithm of the regularised incomplete beta function.
    LogIncBeta,
    /// Of `(a, b, p)`: the log odds of the `p` quantile of `beta(a, b)`.
    BetaQuantile,
    /// Of `(a, b, c, d)`: the log probability that a `beta(a, b)` draw is below a `beta(c, d)` draw.
    LogBetaOrder,
    /// Of `(t, nu)`: the log CDF of Student's t.
    StudentLcdf,
    /// Of `(p, nu)`: the quantile of Student's t.
    StudentQuantile,
    /// The error function.
    Erf,
    /// One less the error function.
    Erfc,
    /// The log CDF of the standard normal.
    NormalLcdf,
    /// `NormalLcdf(z) + min(z, 0)^2 / 2`, which stays modest in both tails.
    ScaledNormalLcdf,
    /// Of `(low, high)`: the log probability that a standard normal lies between them.
    NormalInterval,
    /// The inverse of the standard normal CDF.
    NormalQuantile,
    /// The inverse of `NormalLcdf`.
    NormalLogQuantile,
    /// Of `(h, a)`: Owen's T.
    OwensT,
    /// Of `(z, alpha)`: the log CDF of the standard skew normal.
    SkewNormalLcdf,
    /// Of `(n, x)`: the Bessel function of the first kind, for whole `n` up to [`Special::MAX_BESSEL_ORDER`].
    BesselJ,
    /// Of `(n, x)`: the Bessel function of the second kind, likewise.
    BesselY,
    /// Of `(n, x)`: the modified Bessel function of the first kind, for whole `n`.
    BesselI,
    /// Of `(n, x)`: the modified Bessel function of the second kind, for whole `n`.
    BesselK,
    /// Of `(v, x)`: the logarithm of `BesselI`, for any order from zero up.
    LogBesselI,
    /// `LogBesselI(v, x) - x`.
    ScaledLogBesselI,
    /// Of `(start, length, kappa)`: the log probability of an arc under a von Mises about zero.
    VonMisesArc,
    /// Of `(t, w)`: the log density of the time at which a standard Wiener process that starts at `w`
    /// reaches 0, and has not reached 1.
    WienerDensity,
    /// Of `(t, w, v)`: the log probability that it does so before `t`, under drift `v`.
    WienerBefore,
    /// Of `(t, w, v)`: the log probability that it does so after `t`.
    WienerAfter,
}

impl Special {
    /// The largest order of `BesselJ` and `BesselY`, whose cost grows with it.
    pub const MAX_BESSEL_ORDER: f64 = bessel::MAX_BESSEL_ORDER;

    /// The function's value.
    pub(crate) fn evaluate<S: Scalar>(self, x: &[S]) -> S {
        match self {
            Self::Expm1 => x[0].exp_m1(),
            Self::Log1mExp => numerics::log1m_exp(x[0]),
            Self::Log2 => x[0].log2(),
            Self::Log10 => x[0].log10(),
            Self::Cbrt => x[0].cbrt(),
            Self::Hypot => elementary::hypot(x[0], x[1]),
            Self::Sin => x[0].sin(),
            Self::Cos => x[0].cos(),
            Self::Tan => x[0].tan(),
            Self::Asin => x[0].asin(),
            Self::Acos => x[0].acos(),
            Self::Atan => x[0].atan(),
            Self::Atan2 => elementary::atan2(x[0], x[1]),
            Self::Sinh => x[0].sinh(),
            Self::Cosh => x[0].cosh(),
            Self::Tanh => elementary::tanh(x[0]),
            Self::Asinh => elementary::asinh(x[0]),
            Self::Acosh => elementary::acosh(x[0]),
            Self::Atanh => elementary::atanh(x[0]),
            Self::Floor => x[0].re().floor().into(),
            Self::Ceil => x[0].re().ceil().into(),
            Self::Round => x[0].re().round().into(),
            Self::Trunc => x[0].re().trunc().into(),
            Self::Fmod => elementary::fmod(x[0], x[1]),
            Self::LambertW0 | Self::LambertWm1 => {
                elementary::lambert_w(x[0], self == Self::LambertW0)
            }
            Self::Tgamma => gamma::tgamma(x[0]),
            Self::Lgamma => gamma::lgamma(x[0]),
            Self::Digamma => gamma::digamma(x[0]),
            Self::Trigamma => gamma::trigamma(x[0]),
            Self::Lbeta => gamma::lbeta(x[0], x[1]),
            Self::LogGammaRatio => gamma::log_gamma_ratio(x[0], x[1]),
            Self::LogRising => gamma::log_rising(x[0], x[1]),
            Self::RisingFactorial => gamma::rising_factorial(x[0], x[1].re()),
            Self::GammaKernel => gamma::gamma_kernel(x[0], x[1]),
            Self::BetaKernel => gamma::beta_kernel(x[0], x[1], Split::from_log_odds(x[2])),
            Self::LogGammaP | Self::LogGammaQ => {
                incomplete::log_gamma_tail(x[0], x[1], self == Self::LogGammaQ)
            }
            Self::LogIncBeta => incomplete::log_inc_beta(x[0], x[1], x[2]),
            Self::BetaQuantile => incomplete::beta_quantile(x[0], x[1], x[2]),
            Self::LogBetaOrder => incomplete::log_beta_order([x[0], x[1], x[2], x[3]]),
            Self::StudentLcdf => incomplete::student_lcdf(x[0], x[1]),
            Self::StudentQuantile => incomplete::student_quantile(x[0], x[1]),
            Self::Erf => normal::erf(x[0]),
            Self::Erfc => normal::erfc(x[0]),
            Self::NormalLcdf => normal::lcdf(x[0]),
            Self::ScaledNormalLcdf => normal::scaled_lcdf(x[0]),
            Self::NormalInterval => normal::log_interval(x[0], x[1]),
            Self::NormalQuantile => normal::quantile(x[0]),
            Self::NormalLogQuantile => normal::log_quantile(x[0]),
            Self::OwensT => normal::owens_t(x[0], x[1]),
            Self::SkewNormalLcdf => normal::skew_lcdf(x[0], x[1]),
            Self::BesselJ | Self::BesselY => {
                bessel::ordinary(x[0].re(), x[1], self == Self::BesselJ)
            }
            Self::BesselI => bessel::modified_first(x[0].re(), x[1]),
            Self::BesselK => bessel::modified_second(x[0].re(), x[1]),
            Self::LogBesselI | Self::ScaledLogBesselI => {
                bessel::log_modified_first(x[0], x[1], self != Self::LogBesselI)
            }
            Self::VonMisesArc => bessel::von_mises_arc(x[0], x[1], x[2]),
            Self::WienerDensity => wiener::density(x[0], x[1]),
            Self::WienerBefore | Self::WienerAfter => {
                wiener::tail(x[0], x[1], x[2], self == Self::WienerAfter)
            }
        }
    }

    /// The partial derivative in one argument, by dual numbers. The function's value may follow the
    /// arguments. A vector kernel starts from it, and it is not read here.
    pub(crate) fn partial<S: Scalar>(self, argument: usize, x: &[S]) -> S {
        let mut seeded = [Dual::from(0.0); 4];
        for (i, &x) in x.iter().enumerate() {
            seeded[i] = Dual::new(x, S::from(f64::from(i == argument)));
        }
        self.evaluate(&seeded[..x.len()]).eps
    }

    /// The same partial derivative as a formula, where there is one that is cheaper or more exact,
    /// or that can start from the result.
    pub(crate) fn derivative(self, argument: usize, x: &[Real], result: Real) -> Option<Real> {
        let of = |function: Special| Real::special(function, x);
        let from_result =
            || Real::apply_to_slice(Op::Partial(self, argument as u8), &[x, &[result]].concat());
        let one_less_square = || (1.0 - x[0]) * (1.0 + x[0]);
        let log_normal_density = |z: Real| -0.5 * z.square() - normal::LN_SQRT_2PI;
        Some(match self {
            Self::Floor | Self::Ceil | Self::Round | Self::Trunc => Real::ZERO,
            Self::Expm1 => x[0].exp(),
            Self::Log1mExp => -(x[0] - result).exp(),
            Self::Log2 => LN_2.recip() / x[0],
            Self::Log10 => LN_10.recip() / x[0],
            Self::Cbrt => (1.0 / 3.0) / result.square(),
            Self::Hypot => result.select(x[argument] / result, 0.0),
            Self::Sin => of(Self::Cos),
            Self::Cos => -of(Self::Sin),
            Self::Tan => 1.0 + result.square(),
            Self::Asin => one_less_square().sqrt().recip(),
            Self::Acos => -one_less_square().sqrt().recip(),
            Self::Atan => (1.0 + x[0].square()).recip(),
            Self::Sinh => of(Self::Cosh),
            Self::Cosh => of(Self::Sinh),
            Self::Tanh => 1.0 - result.square(),
            Self::Atanh => one_less_square().recip(),
            Self::LambertW0 => (-result).exp() / (1.0 + result),
            Self::LambertWm1 => result / (1.0 + result) / x[0],
            Self::Tgamma => result * of(Self::Digamma),
            Self::Lgamma => of(Self::Digamma),
            Self::Digamma => of(Self::Trigamma),
            Self::Erf => FRAC_2_SQRT_PI * (-x[0].square()).exp(),
            Self::Erfc => -FRAC_2_SQRT_PI * (-x[0].square()).exp(),
            Self::NormalLcdf | Self::ScaledNormalLcdf | Self::LogGammaP | Self::LogGammaQ => {
                from_result()
            }
            Self::NormalInterval | Self::SkewNormalLcdf => from_result(),
            Self::LogIncBeta if argument == 2 => from_result(),
            Self::StudentLcdf if argument == 0 => from_result(),
            Self::NormalQuantile => (-log_normal_density(result)).exp(),
            Self::OwensT if argument == 0 => {
                -0.5 * log_normal_density(x[0]).exp()
                    * Real::special(Self::Erf, &[x[0] * x[1] * FRAC_1_SQRT_2])
            }
            Self::OwensT => {
                (-0.5 * (x[0].square() + (x[0] * x[1]).square())).exp()
                    / (TAU * (1.0 + x[1].square()))
            }
            _ => return None,
        })
    }
}
