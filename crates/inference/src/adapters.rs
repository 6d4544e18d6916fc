//! Targets made from plain Rust functions.

use num_dual::{Dual64, DualNum, HyperDual64, HyperHyperDual64};

use crate::error::Fault;
use crate::target::Target;

/// A target from a closure that returns the log density and writes its gradient.
///
/// The gradient starts as zeros, so terms may be added to it. Minus infinity rejects a point.
#[derive(Clone, Debug)]
pub struct WithGradient<F> {
    dimension: usize,
    function: F,
}

impl<F: FnMut(&[f64], &mut [f64]) -> f64 + Send> WithGradient<F> {
    /// A target over `dimension` unconstrained coordinates.
    pub fn new(dimension: usize, function: F) -> Self {
        Self { dimension, function }
    }
}

impl<F: FnMut(&[f64], &mut [f64]) -> f64 + Send> Target for WithGradient<F> {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        require_lengths([(position, self.dimension), (gradient, self.dimension)])?;
        gradient.fill(0.0);
        Ok((self.function)(position, gradient))
    }
}

/// A log density that is written once, for any of [`num_dual`]'s numbers.
pub trait DualDensity: Send {
    /// The number of unconstrained coordinates.
    fn dimension(&self) -> usize;

    /// The log density at `x`. Minus infinity rejects the point.
    fn log_density<D: DualNum<Primitive = f64> + Copy>(&self, x: &[D]) -> D;
}

/// A target whose derivatives come from dual numbers. A gradient evaluates the density once for each
/// coordinate, so with many coordinates [`WithGradient`] is far faster.
///
/// ```
/// use hmcc_inference::num_dual::DualNum;
/// use hmcc_inference::{Differentiated, DualDensity, Target};
///
/// struct Banana;
///
/// impl DualDensity for Banana {
///     fn dimension(&self) -> usize {
///         2
///     }
///     fn log_density<D: DualNum<Primitive = f64> + Copy>(&self, x: &[D]) -> D {
///         -(x[0].powi(2) + (x[1] - x[0].powi(2)).powi(2)) / 2.0
///     }
/// }
///
/// let mut gradient = [0.0; 2];
/// assert_eq!(Differentiated::new(Banana).log_density(&[1.0, 3.0], &mut gradient)?, -2.5);
/// assert_eq!(gradient, [3.0, -2.0]);
/// # Ok::<(), hmcc_inference::Fault>(())
/// ```
#[derive(Clone, Debug)]
pub struct Differentiated<T> {
    density: T,
    duals: Vec<Dual64>,
}

impl<T: DualDensity> Differentiated<T> {
    /// The target of a density.
    pub fn new(density: T) -> Self {
        Self { density, duals: Vec::new() }
    }
}

impl<T: DualDensity> Target for Differentiated<T> {
    fn dimension(&self) -> usize {
        self.density.dimension()
    }

    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        require_lengths([(position, self.dimension()), (gradient, self.dimension())])?;
        self.duals.clear();
        self.duals.extend(position.iter().map(|&x| Dual64::from_re(x)));
        for (at, slope) in gradient.iter_mut().enumerate() {
            self.duals[at].eps = 1.0;
            *slope = self.density.log_density(&self.duals).eps;
            self.duals[at].eps = 0.0;
        }
        Ok(self.density.log_density(position))
    }

    fn hessian(&mut self, position: &[f64], hessian: &mut [f64]) -> Result<(), Fault> {
        let size = self.dimension();
        require_lengths([(position, size), (hessian, size.pow(2))])?;
        for (at, entry) in hessian.iter_mut().enumerate() {
            let mut x: Vec<HyperDual64> = position.iter().map(|&x| x.into()).collect();
            (x[at / size].eps1, x[at % size].eps2) = (1.0, 1.0);
            let y = self.density.log_density(&x);
            *entry = if y.re.is_finite() { y.eps1eps2 } else { f64::NAN };
        }
        Ok(())
    }

    fn third_derivatives(&mut self, position: &[f64], third: &mut [f64]) -> Result<(), Fault> {
        let size = self.dimension();
        require_lengths([(position, size), (third, size.pow(3))])?;
        for (at, entry) in third.iter_mut().enumerate() {
            let mut x: Vec<HyperHyperDual64> = position.iter().map(|&x| x.into()).collect();
            (x[at / size / size].eps1, x[at / size % size].eps2, x[at % size].eps3) =
                (1.0, 1.0, 1.0);
            let y = self.density.log_density(&x);
            *entry = if y.re.is_finite() { y.eps1eps2eps3 } else { f64::NAN };
        }
        Ok(())
    }
}

fn require_lengths<const N: usize>(slices: [(&[f64], usize); N]) -> Result<(), Fault> {
    match slices.iter().find(|(slice, needed)| slice.len() != *needed) {
        None => Ok(()),
        Some((slice, needed)) => {
            Err(format!("a slice has length {}, and the target needs {needed}", slice.len()).into())
        }
    }
}
