//! Hidden Markov models, by the forward algorithm.
//!
//! Where some transitions are impossible, a state whose probability has underflowed may later be the
//! only one that explains the data, so the algorithm works with logarithms. Where every transition
//! is possible the faster scaled form is as exact, and serves for the density.

use hmcc_autodiff::{Interval, Real};

use super::categorical::{LOG_WEIGHT, draw_category};
use crate::library::require::{self, matching};
use crate::library::vectors::{dot, softmax};
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Matrix, Value};

pub(super) fn register(library: &mut Library) {
    let signature = |result| format!("(matrix log_omega, matrix Gamma, vector rho) -> {result}");
    let doc = "The log density of all the observations, where `log_omega[k, t]` is that of observation `t` in state \
        `k`, row `k` of `Gamma` gives the state after `k`, and `rho` the first.";
    library.function("hmm_marginal", &signature("real"), doc, |call| {
        Ok(Hmm::new(call)?.log_density().into())
    });
    let doc = "The probability of each state at each time, given all the observations.";
    library.function("hmm_hidden_state_prob", &signature("matrix"), doc, |call| {
        Ok(Hmm::new(call)?.smoothed(call)?.into())
    });
    library.function(
        "hmm_latent_rng",
        &signature("array[] int"),
        "A draw of the states, given all the observations.",
        |call| Hmm::new(call)?.draw(call),
    );
}

/// The scaled form loses less than 1e-300 of a state's probability, which is nothing beside this.
const MIN_TRANSITION: f64 = 1e-100;
/// `exp` of this is still finite.
const LARGEST_EXPONENT: f64 = 709.0;

struct Hmm {
    /// At each time, the log likelihood of each state.
    log_omega: Vec<Vec<Real>>,
    /// The rows of the transition matrix, and its columns.
    from: Vec<Vec<Real>>,
    into: Vec<Vec<Real>>,
    rho: Vec<Real>,
}

fn columns(x: &Matrix) -> Vec<Vec<Real>> {
    x.as_slice().chunks_exact(x.nrows()).map(<[Real]>::to_vec).collect()
}

fn plus(a: &[Real], b: &[Real]) -> Vec<Real> {
    a.iter().zip(b).map(|(&a, &b)| a + b).collect()
}

/// The logarithms less the largest, and that largest.
fn shifted(logs: &[Real]) -> (Vec<Real>, Real) {
    let shift = Real::log_sum_exp_shift(logs);
    (logs.iter().map(|&x| x - shift).collect(), shift)
}

/// Each `weight * exp(log)` over the largest of them, and the logarithm of that largest.
fn scaled_products(weights: &[Real], logs: &[Real]) -> (Vec<Real>, Real) {
    let pairs = || weights.iter().copied().zip(logs.iter().copied());
    let possible = pairs().filter(|&(weight, _)| !weight.is_known_to(|weight| weight == 0.0));
    let shift = Real::log_sum_exp_shift(
        &possible.map(|(weight, log)| weight.ln() + log).collect::<Vec<_>>(),
    );
    let product = |(weight, log): (Real, Real)| {
        if weight.is_known_to(|weight| weight == 0.0) {
            return Real::ZERO;
        }
        // The exponent is larger only beside a weight of zero, where the product must be zero.
        let exponent = log - shift;
        weight * exponent.less(LARGEST_EXPONENT).select(exponent, LARGEST_EXPONENT).exp()
    };
    (pairs().map(product).collect(), shift)
}

/// `ln(x)`, with no derivative at zero to spoil the gradient.
fn log_probability(x: Real) -> Real {
    x.select(x.ln(), f64::NEG_INFINITY)
}

/// The logarithm of the sum of `weight * exp(log)`.
fn log_dot(weights: &[Real], logs: &[Real]) -> Real {
    let (products, shift) = scaled_products(weights, logs);
    shift + log_probability(products.into_iter().sum())
}

impl Hmm {
    fn new(call: &mut Call) -> Result<Self> {
        let (log_omega, gamma, rho) =
            (call.args[0].matrix(), call.args[1].matrix(), call.args[2].reals());
        let states = log_omega.nrows();
        matching(
            "the rows of log_omega",
            states,
            "those of Gamma",
            require::square("Gamma", &gamma)?,
        )?;
        matching("the rows of log_omega", states, "the size of rho", rho.len())?;
        require::simplex(call, "rho", &rho)?;
        require::rows(call, "Gamma", &gamma, require::simplex)?;
        require::each_cell(call, "log_omega", &log_omega, LOG_WEIGHT)?;
        Ok(Self {
            log_omega: columns(&log_omega),
            from: columns(&gamma.transpose()),
            into: columns(&gamma),
            rho: rho.into_owned(),
        })
    }

    fn log_density(&self) -> Real {
        let is_possible = |p: &Real| {
            if p.is_data() {
                p.is_known_to(|p| p >= MIN_TRANSITION)
            } else {
                p.is_surely_positive()
            }
        };
        match self.from.iter().flatten().all(is_possible) {
            true => self.scaled_forward(),
            false => self.log_forward().1,
        }
    }

    fn scaled_forward(&self) -> Real {
        let (mut filtered, mut terms) = (Vec::new(), Vec::new());
        for (t, log_omega) in self.log_omega.iter().enumerate() {
            let (joint, shift) = if t == 0 {
                scaled_products(&self.rho, log_omega)
            } else {
                let (logs, shift) = shifted(log_omega);
                let states = self.into.iter().zip(logs);
                (states.map(|(into, log)| dot(&filtered, into) * log.exp()).collect(), shift)
            };
            let total: Real = joint.iter().copied().sum();
            let scale = total.recip();
            filtered = joint.into_iter().map(|p| p * scale).collect();
            terms.extend([shift, total.ln()]);
        }
        terms.into_iter().sum()
    }

    /// At each time, the log probability of each state given the observations so far, up to a
    /// constant. Then the log density of them all.
    fn log_forward(&self) -> (Vec<Vec<Real>>, Real) {
        let (mut filtered, mut terms) = (Vec::<Vec<Real>>::new(), Vec::new());
        for log_omega in &self.log_omega {
            let predicted: Vec<Real> = match filtered.last() {
                None => self.rho.iter().map(|&p| log_probability(p)).collect(),
                Some(before) => self.into.iter().map(|into| log_dot(into, before)).collect(),
            };
            let (logs, shift) = shifted(&plus(&predicted, log_omega));
            filtered.push(logs);
            terms.push(shift);
        }
        terms.extend(filtered.last().map(|last| Real::log_sum_exp(last)));
        (filtered, terms.into_iter().sum())
    }

    /// The first part of [`Self::log_forward`], where the observations are possible.
    fn filtered(&self, call: &mut Call) -> Result<Vec<Vec<Real>>> {
        let (filtered, log_density) = self.log_forward();
        call.require_within(log_density, Interval::FINITE, || {
            "no sequence of states can give these observations".to_owned()
        })?;
        Ok(filtered)
    }

    fn smoothed(&self, call: &mut Call) -> Result<Matrix> {
        let mut smoothed = self.filtered(call)?;
        // The log density of the later observations given each state, up to a constant.
        let mut later = vec![Real::ZERO; self.rho.len()];
        for (column, log_omega) in smoothed.iter_mut().zip(&self.log_omega).rev() {
            *column = softmax(&plus(column, &later));
            let (from_here, _) = shifted(&plus(log_omega, &later));
            later = self.from.iter().map(|from| log_dot(from, &from_here)).collect();
        }
        Ok(Matrix::from_vec(self.rho.len(), smoothed.len(), smoothed.concat()))
    }

    /// Draws the last state, and then each state given the one after it.
    fn draw(&self, call: &mut Call) -> Result<Value> {
        let mut states = Vec::new();
        let mut reaching = vec![Real::ONE; self.rho.len()];
        for filtered in self.filtered(call)?.iter().rev() {
            let state = draw_category(call, &scaled_products(&reaching, filtered).0);
            let chosen: Vec<Real> = (1..=self.rho.len()).map(|k| state.equals(k as f64)).collect();
            reaching = self.from.iter().map(|from| dot(from, &chosen)).collect();
            states.push(Value::int_of(state));
        }
        Ok(Value::array(states.into_iter().rev()))
    }
}
