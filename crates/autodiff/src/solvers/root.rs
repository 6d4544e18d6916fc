//! Roots of systems of equations, by Newton's method with a line search. Where that finds no
//! descent it takes a Levenberg-Marquardt step. The derivatives are those of the implicit function.

use nalgebra::{DMatrix, DVector};

use super::problem::Problem;
use super::system::{Evaluator, System, all_finite};
use crate::Real;

/// How often a step is shortened before it is given up.
const SHORTENINGS: i32 = 30;
/// A step this small, relative to the point, leaves only rounding error behind.
const NEGLIGIBLE_STEP: f64 = 1e-14;

/// A point near `guess` at which no output of `system` is further than `tolerance` from zero. The
/// search goes on to full precision where it can, for at most `max_steps`.
///
/// The inputs of `system` are the point and then `parameters`, and it is differentiated in all of them.
pub fn find_root(
    system: System,
    guess: &[Real],
    parameters: &[Real],
    tolerance: f64,
    max_steps: u64,
) -> Result<Vec<Real>, String> {
    let root =
        Root { system, unknowns: guess.len(), parameters: parameters.len(), tolerance, max_steps };
    root.apply(&[guess, parameters].concat())
}

#[derive(Debug)]
struct Root {
    system: System,
    unknowns: usize,
    parameters: usize,
    tolerance: f64,
    max_steps: u64,
}

/// A point and the system's outputs there.
struct Iterate {
    x: DVector<f64>,
    residual: DVector<f64>,
}

impl Problem for Root {
    type Memory = ();

    fn system(&self) -> &System {
        &self.system
    }

    fn size(&self) -> (usize, usize) {
        (self.unknowns, self.parameters)
    }

    fn input(&self, _: usize, k: usize) -> usize {
        self.unknowns + k
    }

    fn solve(
        &self,
        inputs: &[f64],
        solution: &mut [f64],
        partials: &mut [f64],
        evaluator: &mut Evaluator,
        _: &mut (),
    ) -> Result<(), String> {
        inputs.clone_into(&mut evaluator.inputs);
        let Some(mut best) =
            self.at(evaluator, DVector::from_column_slice(&inputs[..self.unknowns]))
        else {
            return Err(format!(
                "the system fails at the guess: {}",
                self.system.fault(inputs).unwrap_or_default()
            ));
        };
        let mut steps = 0;
        while steps < self.max_steps
            && let Some(better) = self.improve(evaluator, &best)
        {
            (best, steps) = (better, steps + 1);
        }
        let residual = best.residual.amax();
        if residual > self.tolerance {
            let tolerance = self.tolerance;
            return Err(format!(
                "after {steps} steps from the guess an equation is off by {residual:e}, which is over {tolerance:e}"
            ));
        }
        solution.copy_from_slice(best.x.as_slice());
        if !partials.is_empty() {
            let slopes = self
                .jacobians(evaluator, &best.x)
                .and_then(|(in_point, in_parameters)| in_point.lu().solve(&-in_parameters));
            let slopes = slopes
                .ok_or("the Jacobian is singular at the root, so the root has no derivative")?;
            partials.copy_from_slice(slopes.transpose().as_slice());
        }
        Ok(())
    }
}

impl Root {
    fn at(&self, evaluator: &mut Evaluator, x: DVector<f64>) -> Option<Iterate> {
        evaluator.inputs[..self.unknowns].copy_from_slice(x.as_slice());
        let residual =
            self.system.evaluate(evaluator, false).filter(|residual| all_finite(residual))?;
        Some(Iterate { x, residual: DVector::from_column_slice(residual) })
    }

    /// The Jacobians in the point and in the parameters.
    fn jacobians(
        &self,
        evaluator: &mut Evaluator,
        x: &DVector<f64>,
    ) -> Option<(DMatrix<f64>, DMatrix<f64>)> {
        let n = self.unknowns;
        evaluator.inputs[..n].copy_from_slice(x.as_slice());
        let mut both = DMatrix::zeros(n, n + self.parameters);
        self.system
            .entries
            .iter()
            .zip(&self.system.evaluate(evaluator, true)?[n..])
            .for_each(|(&at, &entry)| both[at] = entry);
        Some((both.columns(0, n).into_owned(), both.remove_columns(0, n)))
    }

    /// A point with a smaller residual, unless there is none nearby or none is needed.
    fn improve(&self, evaluator: &mut Evaluator, from: &Iterate) -> Option<Iterate> {
        let (jacobian, _) = self.jacobians(evaluator, &from.x)?;
        let newton = jacobian.clone().lu().solve(&from.residual);
        let mut descend = |step: DVector<f64>| {
            self.at(evaluator, &from.x - step)
                .filter(|to| to.residual.norm() < from.residual.norm())
        };
        let solved = from.residual.amax() <= self.tolerance;
        let shortened = newton.and_then(|step| {
            if step.iter().zip(&from.x).all(|(step, x)| step.abs() <= NEGLIGIBLE_STEP * x.abs()) {
                return None;
            }
            // A residual within the tolerance may only mean that the equations have a small scale.
            let polishing = solved && step.amax() <= NEGLIGIBLE_STEP.sqrt() * from.x.amax();
            (0..if polishing { 1 } else { SHORTENINGS })
                .find_map(|k| descend(&step * 0.5f64.powi(k)))
        });
        if solved {
            return shortened;
        }
        shortened.or_else(|| {
            let (curvature, gradient) =
                (jacobian.tr_mul(&jacobian), jacobian.tr_mul(&from.residual));
            let ridge = DMatrix::from_diagonal_element(
                self.unknowns,
                self.unknowns,
                1e-10 * curvature.trace(),
            );
            (0..SHORTENINGS).find_map(|k| {
                descend((&curvature + &ridge * 10f64.powi(k)).cholesky()?.solve(&gradient))
            })
        })
    }
}
