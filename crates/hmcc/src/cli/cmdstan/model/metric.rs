//! The metric in CmdStan's files.

use std::path::Path;

use hmcc_common::error::Error;
use hmcc_inference::{Adaptation, Metric};
use hmcc_runs::folder::chain_files::cmdstan::{METRIC_FOLLOWS, WARMUP_ENDS};
use hmcc_tables::inputs::read_data;
use serde_json::{Value, json};

/// Reads `inv_metric` for a metric of this `form`, such as `diag_e`.
pub fn read(path: &Path, form: &str) -> Result<Metric, Error> {
    let value = read_data(path)?.get("inv_metric");
    let parts = value.and_then(|value| Some((value.dims(), value.numbers()?)));
    let (metric, wanted) = match (form, parts) {
        ("unit_e", _) => (None, "no use for a metric_file"),
        ("diag_e", parts) => (
            parts
                .filter(|(dims, _)| dims.len() <= 1)
                .and_then(|(_, all)| Metric::from_inverse_diagonal(&all)),
            "an `inv_metric` that is a vector of positive numbers",
        ),
        (_, parts) => (
            parts
                .filter(|(dims, _)| matches!(dims[..], [a, b] if a == b))
                .and_then(|(_, all)| Metric::from_inverse(&all)),
            "an `inv_metric` that is a symmetric, positive definite matrix",
        ),
    };
    metric.ok_or_else(|| Error::content(path, format!("metric={form} has {wanted}")))
}

/// What warmup settled on, in the form that the arguments name.
pub struct Adapted<'a> {
    form: &'a str,
    step_size: f64,
    /// The inverse metric's rows, or its diagonal as one row.
    rows: Vec<Vec<f64>>,
}

impl<'a> Adapted<'a> {
    /// There is no adaptation where there are no coordinates.
    pub fn new(form: &'a str, adaptation: Option<&Adaptation>) -> Self {
        let Some(Adaptation { metric, step_size, .. }) = adaptation else {
            return Self { form, step_size: 1.0, rows: vec![Vec::new()] };
        };
        let diagonal = metric.inverse_diagonal();
        let rows = match form {
            "dense_e" => metric.inverse().chunks(diagonal.len()).map(Vec::from).collect(),
            _ => vec![diagonal],
        };
        Self { form, step_size: *step_size, rows }
    }

    /// The comments between warmup and the draws.
    pub fn comments(&self) -> String {
        let row = |row: &Vec<f64>| {
            format!("# {}\n", row.iter().map(|x| format!("{x:?}")).collect::<Vec<_>>().join(", "))
        };
        let rows: String = self.rows.iter().map(row).collect();
        let metric = match self.form {
            "unit_e" => "# No free parameters for unit metric\n".to_owned(),
            "dense_e" => format!("# Elements of inverse mass matrix:\n{rows}"),
            _ => format!("{METRIC_FOLLOWS}\n{rows}"),
        };
        format!("{WARMUP_ENDS}\n# Step size = {}\n{metric}", self.step_size)
    }

    pub fn json(&self) -> Value {
        let is_matrix = self.form == "dense_e" && !self.rows[0].is_empty();
        let inverse = if is_matrix { json!(self.rows) } else { json!(self.rows[0]) };
        json!({ "stepsize": self.step_size, "metric_type": self.form, "inv_metric": inverse })
    }
}
