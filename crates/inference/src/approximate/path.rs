//! One plain climb, with the settings and the stopping rules of Stan's optimisers.

use std::sync::atomic::AtomicBool;

use nalgebra::{DMatrix, DVector};

use crate::climb::Climb;
use crate::density::{Density, Point};
use crate::error::{Halt, Stopped};
use crate::target::Target;
use crate::vector::dot;

/// How a climb steps, and when it stops. The defaults are Stan's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ascent {
    /// How many steps L-BFGS remembers. With none, each step is Newton's, and needs the Hessian.
    pub history: usize,
    /// The multiple of the gradient that the first line search starts from.
    pub first_step: f64,
    /// The most steps.
    pub iterations: usize,
    /// What counts as having arrived.
    pub tolerances: Tolerances,
}

/// A climb has converged when any one of these is met.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerances {
    /// For a step's gain in log density.
    pub gain: f64,
    /// For that gain over the log density, in machine epsilons.
    pub relative_gain: f64,
    /// For the gradient's length.
    pub gradient: f64,
    /// For the slope along the next step over the log density, in machine epsilons.
    pub relative_gradient: f64,
    /// For a step's length.
    pub step: f64,
}

impl Default for Ascent {
    fn default() -> Self {
        let tolerances = Tolerances {
            gain: 1e-12,
            relative_gain: 1e4,
            gradient: 1e-8,
            relative_gradient: 1e7,
            step: 1e-8,
        };
        Self { history: 5, first_step: 1e-3, iterations: 1000, tolerances }
    }
}

/// Why a climb stopped: at one of the [`Tolerances`], or short of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Termination {
    Gain,
    RelativeGain,
    Gradient,
    RelativeGradient,
    Step,
    /// It took the most steps that it may.
    Iterations,
    /// No step along the slope gains.
    LineSearch,
}

/// Climbs from `start`, and shows `visit` each position and its log density, the start's too.
///
/// # Errors
/// If `cancel` is raised or the target fails.
pub fn ascend(
    target: &mut dyn Target,
    start: &[f64],
    ascent: Ascent,
    cancel: &AtomicBool,
    mut visit: impl FnMut(&[f64], f64),
) -> Result<Termination, Stopped> {
    let visit = &mut |_: &mut Density, point: &Point| {
        visit(&point.position, point.log_density);
        Ok(())
    };
    Ok(ascent.run(&mut Density::new(target, cancel), start, visit)?)
}

type Visitor<'a> = &'a mut dyn FnMut(&mut Density, &Point) -> Result<(), Halt>;

impl Ascent {
    pub(super) fn run(
        self,
        density: &mut Density,
        start: &[f64],
        visit: Visitor,
    ) -> Result<Termination, Halt> {
        let mut point = density.point_at(start.to_vec())?;
        let mut climb = Climb::to_the_mode(start.len()).remembering(self.history);
        let Tolerances { gain, relative_gain, gradient, relative_gradient, step } = self.tolerances;
        visit(density, &point)?;
        for iteration in 0..self.iterations {
            let newton =
                (self.history == 0).then(|| inverse_curvature(density, &point)).transpose()?;
            let precondition = |slope: &[f64]| match &newton {
                Some(inverse) => (inverse * DVector::from_column_slice(slope)).data.into(),
                None => slope.iter().map(|x| x * self.first_step).collect(),
            };
            let rounding = f64::EPSILON * point.log_density.abs().max(1.0);
            let slope = dot(&point.gradient, &climb.ascent(&point.gradient, &precondition));
            if dot(&point.gradient, &point.gradient).sqrt() < gradient {
                return Ok(Termination::Gradient);
            } else if iteration > 0 && slope < relative_gradient * rounding {
                return Ok(Termination::RelativeGradient);
            }
            // A step that fails forgets the earlier ones, so the second try follows the gradient.
            let next = match climb.step(density, &point, &precondition)? {
                None => climb.step(density, &point, &precondition)?,
                next => next,
            };
            let Some(next) = next else { return Ok(Termination::LineSearch) };
            let gained = (next.log_density - point.log_density).abs();
            let squares = next.position.iter().zip(&point.position).map(|(a, b)| (a - b).powi(2));
            let tests = [
                (gained < gain, Termination::Gain),
                (gained < relative_gain * rounding, Termination::RelativeGain),
                (squares.sum::<f64>().sqrt() < step, Termination::Step),
            ];
            point = next;
            visit(density, &point)?;
            if let Some((_, termination)) = tests.into_iter().find(|&(is_met, _)| is_met) {
                return Ok(termination);
            }
        }
        Ok(Termination::Iterations)
    }
}

/// The inverse of the negative Hessian, with each eigenvalue made positive.
fn inverse_curvature(density: &mut Density, point: &Point) -> Result<DMatrix<f64>, Halt> {
    let size = point.position.len();
    let mut hessian = DMatrix::zeros(size, size);
    density.hessian(&point.position, hessian.as_mut_slice())?;
    let is_usable = size > 0 && hessian.iter().all(|x: &f64| x.is_finite());
    let eigen = is_usable.then(|| hessian.try_symmetric_eigen(f64::EPSILON, 1000 * size)).flatten();
    let Some(mut eigen) = eigen else { return Ok(DMatrix::identity(size, size)) };
    let least = (1e-14 * eigen.eigenvalues.amax()).max(1e-100);
    eigen.eigenvalues.apply(|x| *x = x.abs().max(least).recip());
    Ok(eigen.recompose())
}
