//! An approximation, as people read it.

use std::fmt;

use hmcc_common::words::{abridged, aligned_with, counted, grouped, model_line, wrapped};

use super::{ApproximateMethod, ApproximateRow, Approximation};
use crate::summary::table::{number, spread};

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
        let variables = self.summary.chunk_by(|a, b| a.variable == b.variable);
        lines.extend(abridged(variables, f.alternate(), cells));
        write!(f, "{}\n{}", aligned_with(&lines, "  "), self.verdict)
    }
}
