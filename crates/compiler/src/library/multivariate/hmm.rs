//! Hidden Markov models, by the scaled forward algorithm.

use hmcc_autodiff::{Interval, Real};

use super::categorical::draw_category;
use crate::library::require::{self, matching};
use crate::library::vectors::dot;
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Matrix, Value};

pub(super) fn register(library: &mut Library) {
    let signature = |result| format!("(matrix log_omega, matrix Gamma, vector rho) -> {result}");
    let doc = "The log density of all the observations, where `log_omega[k, t]` is that of observation `t` in state \
        `k`, row `k` of `Gamma` gives the state after `k`, and `rho` the first.";
    library.function("hmm_marginal", &signature("real"), doc, |call| {
        Ok(Filter::new(call)?.log_density.into())
    });
    let doc = "The probability of each state at each time, given all the observations.";
    library.function("hmm_hidden_state_prob", &signature("matrix"), doc, |call| {
        Ok(Filter::new(call)?.smoothed().into())
    });
    library.function(
        "hmm_latent_rng",
        &signature("array[] int"),
        "A draw of the states, given all the observations.",
        |call| Ok(Filter::new(call)?.draw(call)),
    );
}

struct Filter {
    /// Row `k` of the transition matrix.
    from: Vec<Vec<Real>>,
    /// At each time, the likelihood of each state, up to a common factor.
    likelihoods: Vec<Vec<Real>>,
    /// At each time, the probability of each state given the observations so far.
    filtered: Vec<Vec<Real>>,
    log_density: Real,
}

fn times(a: &[Real], b: &[Real]) -> Vec<Real> {
    a.iter().zip(b).map(|(&a, &b)| a * b).collect()
}

/// The weights over their sum, and that sum.
fn normalised(weights: Vec<Real>) -> (Vec<Real>, Real) {
    let total: Real = weights.iter().copied().sum();
    let scale = total.recip();
    (weights.into_iter().map(|weight| weight * scale).collect(), total)
}

impl Filter {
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
        require::each_cell(
            call,
            "log_omega",
            &log_omega,
            Interval::new(f64::NEG_INFINITY, f64::MAX),
        )?;

        let (mut likelihoods, mut filtered, mut logs) = (Vec::new(), Vec::new(), Vec::new());
        let mut predicted = rho.into_owned();
        for column in log_omega.as_slice().chunks_exact(states) {
            let peak = Real::peak(column);
            let likelihood: Vec<Real> = column.iter().map(|&x| (x - peak).exp()).collect();
            let (posterior, total) = normalised(times(&predicted, &likelihood));
            predicted =
                gamma.as_slice().chunks_exact(states).map(|into| dot(&posterior, into)).collect();
            logs.extend([peak, total.ln()]);
            likelihoods.push(likelihood);
            filtered.push(posterior);
        }
        let from =
            gamma.transpose().as_slice().chunks_exact(states).map(<[Real]>::to_vec).collect();
        Ok(Self { from, likelihoods, filtered, log_density: logs.into_iter().sum() })
    }

    fn smoothed(&self) -> Matrix {
        let mut smoothed = self.filtered.clone();
        let mut later = vec![Real::ONE; self.from.len()];
        for t in (1..smoothed.len()).rev() {
            let next = times(&later, &self.likelihoods[t]);
            later = normalised(self.from.iter().map(|row| dot(row, &next)).collect()).0;
            smoothed[t - 1] = normalised(times(&self.filtered[t - 1], &later)).0;
        }
        Matrix::from_vec(self.from.len(), smoothed.len(), smoothed.concat())
    }

    /// Draws the last state, and then each state given the one after it.
    fn draw(&self, call: &mut Call) -> Value {
        let mut states = Vec::new();
        let mut reaching = vec![Real::ONE; self.from.len()];
        for filtered in self.filtered.iter().rev() {
            let state = draw_category(call, &times(filtered, &reaching));
            let chosen: Vec<Real> = (1..=self.from.len()).map(|k| state.equals(k as f64)).collect();
            reaching = self.from.iter().map(|row| dot(row, &chosen)).collect();
            states.push(Value::int_of(state));
        }
        Value::array(states.into_iter().rev())
    }
}
