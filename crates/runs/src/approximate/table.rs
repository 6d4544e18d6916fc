//! An approximation, as people read it.

use std::fmt;

use hmcc_common::words::{aligned_with, counted, grouped, model_line, wrapped};

use super::{ApproximateMethod, ApproximateRow, Approximation};
use crate::summary::table::{number, spread};

/// How many elements of a variable are shown, unless all are asked for.
const SHOWN: usize = 10;

fn cells(row: &ApproximateRow) -> Vec<String> {
    let spread = spread(row.mean, row.sd, [row.q5, row.q95]);
    let numbers = [row.mean, row.sd, row.q5, row.q50, row.q95].map(|x| number(x, spread));
    [row.name.clone()].into_iter().chain(numbers).collect()
}

impl fmt::Display for Approximation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", model_line(&self.model, &self.data))?;
        let source = match self.method {
            ApproximateMethod::Pathfinder => "Pathfinder",
            ApproximateMethod::Laplace => "the Laplace approximation",
        };
        let (draws, proposals) = (grouped(self.draws), counted(self.proposals, "proposal"));
        let method = format!("{draws}, resampled from {proposals} of {source}, seed {}", self.seed);
        writeln!(f, "{}\n", wrapped("Draws   ", &method))?;

        let mut lines = vec![["", "mean", "sd", "5%", "50%", "95%"].map(String::from).to_vec()];
        for variable in self.summary.chunk_by(|a, b| a.variable == b.variable) {
            let shown =
                if f.alternate() || variable.len() <= SHOWN + 1 { variable.len() } else { SHOWN };
            lines.extend(variable[..shown].iter().map(cells));
            if shown < variable.len() {
                let mut more = vec![String::new(); lines[0].len()];
                more[0] = format!("... {} more", grouped(variable.len() - shown));
                lines.push(more);
            }
        }
        write!(f, "{}\n{}", aligned_with(&lines, "  "), self.verdict)
    }
}
