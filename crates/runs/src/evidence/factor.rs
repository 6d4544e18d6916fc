//! The ratio of two models' evidence.

use std::fmt;

use hmcc_common::json::number;
use hmcc_common::words::{listed, wrapped};
use serde::Serialize;

use super::Evidence;
use super::words::with_error;
use crate::summary::finding::Trust;

/// How much more probable the data are under one model than under another.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BayesFactor {
    /// The two models' names. A positive logarithm favours the first.
    pub models: [String; 2],
    /// The first's log evidence less the second's.
    #[serde(serialize_with = "number")]
    pub log_bayes_factor: f64,
    /// Its Monte Carlo standard error.
    #[serde(serialize_with = "number")]
    pub standard_error: f64,
    /// The worse of the two estimates'.
    pub trust: Trust,
}

/// Why two integrals have no Bayes factor.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoBayesFactor {
    /// An integral is not its model's evidence.
    #[error("the integral of {model} is not its evidence{}", because_of(parameters))]
    Unnormalised {
        /// The model's name.
        model: String,
        /// The parameters whose priors are not known to integrate to one.
        parameters: Vec<String>,
    },
    /// The models are not of the same observed data, for this reason.
    #[error("the models must be of the same observed data, but {0}")]
    OtherData(String),
}

fn because_of(parameters: &[String]) -> String {
    let names: Vec<String> = parameters.iter().map(|name| format!("`{name}`")).collect();
    if names.is_empty() { String::new() } else { format!(", because of {}", listed(&names)) }
}

/// The Bayes factor of `first` over `second`.
pub fn bayes_factor(first: &Evidence, second: &Evidence) -> Result<BayesFactor, NoBayesFactor> {
    if let Some(one) = [first, second].into_iter().find(|one| !one.is_evidence) {
        let parameters = one.unnormalised.iter().filter_map(|why| why.parameter.clone()).collect();
        return Err(NoBayesFactor::Unnormalised { model: one.model.clone(), parameters });
    }
    first
        .normalisation
        .require_same_data(&second.normalisation)
        .map_err(NoBayesFactor::OtherData)?;
    Ok(BayesFactor {
        models: [first.model.clone(), second.model.clone()],
        log_bayes_factor: first.log_evidence - second.log_evidence,
        standard_error: first.standard_error.hypot(second.standard_error),
        trust: first.trust.max(second.trust),
    })
}

impl fmt::Display for BayesFactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([first, second], log) = (&self.models, self.log_bayes_factor);
        writeln!(f, "Log Bayes factor  {}", with_error(log, self.standard_error))?;
        writeln!(f, "Bayes factor      {}, of {first} over {second}", exponential(log))?;
        let (favoured, which) = if log > 0.0 { (first, "first") } else { (second, "second") };
        let favoured = if first == second { format!("the {which}") } else { favoured.clone() };
        let reading = if self.trust == Trust::Untrusted {
            "Do not trust this Bayes factor.".to_owned()
        } else if log.abs() <= 2.0 * self.standard_error {
            "The data favour neither model, within the error.".to_owned()
        } else {
            format!("The data are {} times as probable under {favoured}.", exponential(log.abs()))
        };
        writeln!(f, "\n{}", wrapped("Verdict: ", &reading))
    }
}

/// `exp(log)` to three digits, however far beyond the floating-point numbers it is.
pub(super) fn exponential(log: f64) -> String {
    let digits = log / std::f64::consts::LN_10;
    let power = (digits + 2e-4).floor();
    if (-3.0..6.0).contains(&power) || !log.is_finite() {
        format!("{:.*}", (2.0 - power).clamp(0.0, 5.0) as usize, log.exp())
    } else {
        format!("{:.2}e{power}", 10f64.powf(digits - power))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn factors_have_three_digits_at_any_size() {
        let logs = [2.5f64.ln(), 0.01234f64.ln(), 12345f64.ln(), 9.9999e7f64.ln(), -1000.0];
        assert_eq!(
            logs.map(super::exponential),
            ["2.50", "0.0123", "12345", "1.00e8", "5.08e-435"]
        );
    }
}
