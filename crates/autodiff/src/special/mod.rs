//! Special functions, each written once over any [`Scalar`], so that dual numbers give its derivatives.

use num_dual::Dual;

use crate::{Real, Scalar};

/// A function of a few real arguments. [`Real::special`] applies one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    /// `exp(x) - 1`.
    Expm1,
    /// The hyperbolic tangent.
    Tanh,
}

impl Special {
    /// The function's value.
    pub(crate) fn evaluate<S: Scalar>(self, x: &[S]) -> S {
        match self {
            Special::Expm1 => x[0].exp_m1(),
            Special::Tanh if x[0].re().abs() > 300.0 => S::from(x[0].re().signum()),
            Special::Tanh => x[0].tanh(),
        }
    }

    /// The partial derivative in one argument, by dual numbers.
    pub(crate) fn partial<S: Scalar>(self, argument: usize, x: &[S]) -> S {
        let mut seeded = [Dual::from(0.0); 6];
        for (i, &x) in x.iter().enumerate() {
            seeded[i] = Dual::new(x, S::from(f64::from(i == argument)));
        }
        self.evaluate(&seeded[..x.len()]).eps
    }

    /// The same partial derivative as a formula, where there is one that is cheaper.
    pub(crate) fn slope(self, _argument: usize, x: &[Real], result: Real) -> Option<Real> {
        match self {
            Special::Expm1 => Some(x[0].exp()),
            Special::Tanh => Some(1.0 - result.square()),
        }
    }
}
