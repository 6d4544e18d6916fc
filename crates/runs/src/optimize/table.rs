//! A mode, as people read it.

use std::fmt;

use hmcc_common::words::{
    self, abridged, aligned_with, counted, grouped, listed, model_line, wrapped,
};

use super::{Estimate, Mode};
use crate::summary::finding::{Trust, write_verdict};

/// `x` rounded to so many digits, without trailing zeros.
pub(super) fn significant(x: f64, digits: usize) -> String {
    words::significant(x, digits, 1e-4..1e9)
}

/// The estimate has six digits, or more if it needs them to reach the second of its error.
fn cells(one: &Estimate) -> Vec<String> {
    let (value, error) = (one.estimate, one.standard_error);
    let needed = if error > 0.0 { (value.abs() / error).log10() + 3.0 } else { 0.0 };
    let error = if error.is_nan() { "-".to_owned() } else { significant(error, 4) };
    vec![one.name.clone(), significant(value, needed.clamp(6.0, 16.0) as usize), error]
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", model_line(&self.model, &self.data))?;
        let (starts, gradients) = (counted(self.starts, "start"), grouped(self.gradients));
        let method = format!("L-BFGS from {starts}, {gradients} gradients, seed {}", self.seed);
        writeln!(f, "{}", wrapped("Method  ", &method))?;
        let with = if self.jacobian { "with" } else { "without" };
        let height = significant(self.log_density, 8);
        let summed = match self.summed[..] {
            [] => String::new(),
            _ => format!(", summed over {}", listed(&self.summed)),
        };
        writeln!(f, "Height  log density {height}, {with} the Jacobian{summed}\n")?;

        let mut lines = vec![["", "estimate", "std. error"].map(String::from).to_vec()];
        let variables = self.estimates.chunk_by(|a, b| a.variable == b.variable);
        lines.extend(abridged(variables, f.alternate(), cells));
        write!(f, "{}", aligned_with(&lines, "  "))?;
        let verdict = match self.trust {
            Trust::Sound => {
                "This is a mode: the gradient vanishes, and the density curves down all around."
            }
            Trust::Caution => "Use this mode with caution.",
            Trust::Untrusted => "This is not a mode, only where the climb ended.",
        };
        writeln!(f)?;
        write_verdict(f, verdict, &self.findings)
    }
}
