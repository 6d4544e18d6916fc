//! Where the special functions lie, on operands for which they are finite but for overflow and underflow.

use std::f64::consts::{FRAC_PI_2, PI};

use super::Special;
use crate::graph::{Interval, Real};

impl Special {
    /// See [`Op::range`](crate::Op::range). The ends hold for the vector kernels' rounding too.
    pub(crate) fn range(
        self,
        x: &[Real],
        range: impl Fn(Real) -> Option<Interval>,
    ) -> Option<Interval> {
        const INFINITY: f64 = f64::INFINITY;
        let first = range(x[0])?;
        if !x[1..].iter().all(|&x| range(x).is_some()) {
            return None;
        }
        let low = |i: usize| range(x[i]).map_or(f64::NAN, |range| range.low);
        let positive = |i: usize| low(i) > 0.0;
        let (low, high) = match self {
            Self::Sin | Self::Cos | Self::Tanh | Self::Erf => (-1.0, 1.0),
            Self::Erfc => (0.0, 2.0),
            Self::Atan => (-FRAC_PI_2, FRAC_PI_2),
            Self::Atan2 => (-PI, PI),
            Self::Expm1 => (-1.0, INFINITY),
            Self::Cosh => (1.0, INFINITY),
            Self::Hypot => (0.0, INFINITY),
            Self::Sinh | Self::Asinh | Self::Cbrt | Self::Tan => (-INFINITY, INFINITY),
            Self::NormalLcdf | Self::ScaledNormalLcdf => (-INFINITY, 0.0),
            Self::Log1mExp if first.high < 0.0 => (-INFINITY, 0.0),
            Self::Tgamma if positive(0) => (0.88, INFINITY),
            Self::StudentLcdf if positive(1) => (-INFINITY, 0.0),
            Self::Log2 | Self::Log10 | Self::Lgamma | Self::Digamma if positive(0) => {
                (-INFINITY, INFINITY)
            }
            Self::Lbeta | Self::GammaKernel | Self::BetaKernel if positive(0) && positive(1) => {
                (-INFINITY, INFINITY)
            }
            Self::LogGammaRatio | Self::LogRising if positive(0) && low(1) >= 0.0 => {
                (-INFINITY, INFINITY)
            }
            _ => return None,
        };
        Some(Interval::new(low, high))
    }
}
