//! A mode, as people read it.

use std::fmt;

use hmcc_common::words::{aligned_with, counted, grouped, listed, model_line, wrapped};

use super::{Estimate, Mode};
use crate::summary::finding::{Trust, write_verdict};

/// How many elements of a variable are shown, unless all are asked for.
const SHOWN: usize = 10;

/// `x` rounded to so many digits, without trailing zeros.
pub(super) fn significant(x: f64, digits: usize) -> String {
    let rounded: f64 = format!("{x:.*e}", digits - 1).parse().unwrap_or(x);
    let is_plain = x == 0.0 || (1e-4..1e9).contains(&x.abs());
    if is_plain { rounded.to_string() } else { format!("{rounded:e}") }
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
        for variable in self.estimates.chunk_by(|a, b| a.variable == b.variable) {
            let shown =
                if f.alternate() || variable.len() <= SHOWN + 1 { variable.len() } else { SHOWN };
            lines.extend(variable[..shown].iter().map(cells));
            if shown < variable.len() {
                let more = format!("... {} more", grouped(variable.len() - shown));
                lines.push(vec![more, String::new(), String::new()]);
            }
        }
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
