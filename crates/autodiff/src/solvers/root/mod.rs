//! Roots of systems of equations, by Newton's method with a line search. Where that finds no
//! descent it takes a Levenberg-Marquardt step, and where the search stalls it starts again nearby.
//! The derivatives are those of the implicit function.

mod newton;

use nalgebra::{DMatrix, DVector};

use newton::Newton;

use super::budget::take_evaluation;
use super::compiled::Form;
use super::problem::{Call, Problem};
use super::system::{Evaluator, System, all_finite};
use crate::graph::{Real, Scratch};
use crate::kernels::lanes;

/// How often a step is shortened before it is given up.
const SHORTENINGS: i32 = 30;
/// A step this small, relative to the point, leaves only rounding error behind.
const NEGLIGIBLE_STEP: f64 = 1e-14;
/// An equation that is off by this fraction of the size of its terms is solved, however large they are.
const ROUNDING: f64 = 1e-11;
/// One that is off by more than this fraction is not, however small they are, unless the tolerance is wider.
const RELATIVE_TOLERANCE: f64 = 1e-6;
/// An unknown counts as at least this large, so that a root at zero has a scale.
const MIN_SIZE: f64 = 1e-8;
/// How far a search that has stalled is moved before each new start, relative to each unknown.
const RESTARTS: [f64; 4] = [0.01, -0.01, 1.0, -2.0];

/// A point near `guess` at which each output of `system` is within `tolerance` of zero, both as it
/// stands and relative to the size of its terms, or as near as their rounding allows. The search goes
/// on to full precision where it can, for at most `max_steps`.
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

/// A point and the system's outputs there, with the entries of its Jacobian.
struct Iterate {
    x: DVector<f64>,
    residual: DVector<f64>,
    entries: Vec<f64>,
}

/// A point with the system's Jacobians there, in the unknowns and in the parameters.
struct Linearised {
    at: Iterate,
    in_unknowns: DMatrix<f64>,
    in_parameters: DMatrix<f64>,
}

/// For each equation, how much it changes as each number `x` changes by its own size.
fn term_sizes(jacobian: &DMatrix<f64>, x: impl Fn(usize) -> f64) -> DVector<f64> {
    let terms = jacobian.map_with_location(|_, j, entry| (entry * x(j)).abs());
    terms.map(|term| if term.is_finite() { term } else { 0.0 }).column_sum()
}

impl Linearised {
    fn sizes(&self) -> DVector<f64> {
        term_sizes(&self.in_unknowns, |j| self.at.x[j].abs() + MIN_SIZE)
    }
}

impl Problem for Root {
    fn system(&self) -> &System {
        &self.system
    }

    fn size(&self) -> (usize, usize) {
        (self.unknowns, self.parameters)
    }

    fn input(&self, _: usize, k: usize) -> usize {
        self.unknowns + k
    }

    fn likeness(&self) -> Vec<u64> {
        vec![self.unknowns as u64, self.tolerance.to_bits(), self.max_steps]
    }

    fn form(&self, calls: usize, _: bool) -> Form {
        let numbers = self.unknowns * (self.unknowns + self.parameters);
        Form { lanes: self.system.lanes_for(calls, numbers), with_jacobian: true }
    }

    fn solve<'a>(
        &self,
        calls: &mut dyn Iterator<Item = Call<'a, Self>>,
        _: bool,
        evaluator: &mut Evaluator,
        memory: &mut Scratch,
    ) -> Result<(), String> {
        loop {
            let mut some: Vec<_> = calls.take(evaluator.lanes()).collect();
            if some.is_empty() {
                return Ok(());
            }
            let newton = Newton { calls: &mut some, evaluator, memory };
            let solved = lanes::run(self.system.settings, newton);
            for (_, call) in some.into_iter().enumerate().filter(|(k, _)| solved >> k & 1 == 0) {
                call.problem.find(call, evaluator)?;
            }
        }
    }
}

impl Root {
    /// The full search, in the first lane.
    fn find(&self, call: Call<Self>, evaluator: &mut Evaluator) -> Result<(), String> {
        let Call { inputs, solution, partials, .. } = call;
        evaluator.load(0, &self.system, inputs);
        let Some(guess) = self.at(evaluator, DVector::from_column_slice(&inputs[..self.unknowns]))
        else {
            return Err(format!(
                "the system fails at the guess: {}",
                self.system.fault(inputs).unwrap_or_default()
            ));
        };
        let (parameters, mut steps) = (&inputs[self.unknowns..], 0);
        let stalled = self.search(evaluator, guess, parameters, &mut steps);
        let mut restarted = None;
        if let Some(fault) = self.fault(&stalled, parameters) {
            let made = steps;
            let mut restarts = RESTARTS.into_iter().filter(|_| made < self.max_steps);
            restarted = restarts.find_map(|distance| {
                let start = self.at(evaluator, displaced(&stalled.at.x, distance))?;
                let end = self.search(evaluator, start, parameters, &mut steps);
                self.unsolved(&end, parameters).is_none().then_some(end)
            });
            if restarted.is_none() {
                return Err(format!("after {made} steps from the guess {fault}"));
            }
        }
        let Linearised { at, in_unknowns, in_parameters } = restarted.unwrap_or(stalled);
        solution.copy_from_slice(at.x.as_slice());
        if !partials.is_empty() {
            let derivatives = in_unknowns.lu().solve(&-in_parameters);
            let derivatives = derivatives
                .ok_or("the Jacobian is singular at the root, so the root has no derivative")?;
            partials.copy_from_slice(derivatives.transpose().as_slice());
        }
        Ok(())
    }
}

/// Each unknown moves by another fraction of `distance`, which takes the point off any plane of symmetry.
fn displaced(x: &DVector<f64>, distance: f64) -> DVector<f64> {
    const GOLDEN_RATIO: f64 = 0.618033988749895;
    x.map_with_location(|i, _, x| {
        let fraction = 1.0 - 0.5 * (i as f64 * GOLDEN_RATIO).fract();
        x + distance
            * fraction
            * if distance.abs() < 1.0 && x != 0.0 { x.abs() } else { x.abs().max(1.0) }
    })
}

impl Root {
    fn at(&self, evaluator: &mut Evaluator, x: DVector<f64>) -> Option<Iterate> {
        (take_evaluation() && all_finite(x.as_slice())).then_some(())?;
        let lanes = evaluator.lanes();
        evaluator.inputs().iter_mut().step_by(lanes).zip(&x).for_each(|(input, &x)| *input = x);
        let mut results = evaluator.run(&self.system).iter().step_by(lanes).copied();
        let residual = DVector::from_iterator(self.unknowns, results.by_ref().take(self.unknowns));
        let entries = results.collect();
        all_finite(residual.as_slice()).then_some(Iterate { x, residual, entries })
    }

    fn linearise(&self, evaluator: &Evaluator, at: Iterate) -> Linearised {
        let n = self.unknowns;
        let mut both = DMatrix::zeros(n, n + self.parameters);
        evaluator.compiled.entries.iter().zip(&at.entries).for_each(|(&at, &x)| both[at] = x);
        let in_unknowns = both.columns(0, n).into_owned();
        Linearised { at, in_unknowns, in_parameters: both.remove_columns(0, n) }
    }

    /// Why a point is no root, if it is not.
    fn fault(&self, point: &Linearised, parameters: &[f64]) -> Option<String> {
        let (residual, size) = self.unsolved(point, parameters)?;
        Some(if residual > self.tolerance {
            format!("an equation is off by {residual:e}, which is over {:e}", self.tolerance)
        } else {
            format!(
                "an equation is off by {residual:e}, which is not small beside its terms of {size:e}"
            )
        })
    }

    /// The residual and the size of the terms of the first equation that is not solved.
    fn unsolved(&self, point: &Linearised, parameters: &[f64]) -> Option<(f64, f64)> {
        let (sizes, others) = (point.sizes(), term_sizes(&point.in_parameters, |j| parameters[j]));
        (0..self.unknowns).find_map(|i| {
            let (residual, size) = (point.at.residual[i].abs(), sizes[i]);
            let tolerance = self.tolerance.min(size * self.tolerance.max(RELATIVE_TOLERANCE));
            (residual > tolerance.max(ROUNDING * (size + others[i]))).then_some((residual, size))
        })
    }

    /// Improves on `start` while that is possible and there are steps left.
    fn search(
        &self,
        evaluator: &mut Evaluator,
        start: Iterate,
        parameters: &[f64],
        steps: &mut u64,
    ) -> Linearised {
        let mut best = self.linearise(evaluator, start);
        while *steps < self.max_steps
            && let Some(better) =
                self.improve(evaluator, &best, self.unsolved(&best, parameters).is_none())
        {
            (best, *steps) = (self.linearise(evaluator, better), *steps + 1);
        }
        best
    }

    /// A point with a smaller residual, unless there is none nearby or none is needed.
    fn improve(
        &self,
        evaluator: &mut Evaluator,
        from: &Linearised,
        solved: bool,
    ) -> Option<Iterate> {
        let Linearised { at: Iterate { x, residual, .. }, in_unknowns: jacobian, .. } = from;
        // The rounding error of a large equation can hide all progress in a small one, unless each
        // is measured against its own terms.
        let weights =
            (from.sizes() + residual.abs()).map(|size| if size > 0.0 { size.recip() } else { 0.0 });
        let merit = |residual: &DVector<f64>, weighted| match weighted {
            true => residual.component_mul(&weights).norm(),
            false => residual.norm(),
        };
        let mut descend = |step: DVector<f64>, weighted| {
            self.at(evaluator, x - step)
                .filter(|to| merit(&to.residual, weighted) < merit(residual, weighted))
        };
        let matters = |step: &DVector<f64>| {
            !step.iter().zip(x).all(|(step, x)| step.abs() <= NEGLIGIBLE_STEP * x.abs())
        };
        let newton = jacobian.clone().lu().solve(residual).filter(matters);
        let mut line_search = |weighted, tries| {
            let step = newton.as_ref()?;
            (0..tries).find_map(|k| descend(step * 0.5f64.powi(k), weighted))
        };
        if solved {
            let is_close = newton.as_ref()?.amax() <= NEGLIGIBLE_STEP.sqrt() * x.amax();
            return line_search(true, if is_close { 1 } else { SHORTENINGS });
        }
        line_search(false, SHORTENINGS).or_else(|| line_search(true, SHORTENINGS)).or_else(|| {
            let (curvature, gradient) = (jacobian.tr_mul(jacobian), jacobian.tr_mul(residual));
            let ridge = DMatrix::from_diagonal_element(
                self.unknowns,
                self.unknowns,
                1e-10 * curvature.trace(),
            );
            (0..SHORTENINGS).find_map(|k| {
                descend((&curvature + &ridge * 10f64.powi(k)).cholesky()?.solve(&gradient), false)
            })
        })
    }
}
