//! Results as `_results.py` takes them.

use std::collections::BTreeMap;
use std::fmt::Display;

use pyo3::prelude::*;
use serde::Serialize;

use crate::hints::respell_verdict;

/// A result as its command prints it, without `--json` and with it.
#[derive(IntoPyObject)]
pub struct Reported(String, String);

impl Reported {
    pub fn of(result: &(impl Display + Serialize)) -> Self {
        Self(result.to_string(), serde_json::to_string(result).expect("results are JSON"))
    }
}

#[derive(IntoPyObject)]
pub struct Summary {
    text: String,
    rows: Vec<Row>,
    verdict: Reported,
    notes: Vec<String>,
    divergences: usize,
    irreversible: Option<usize>,
    depth_limited: usize,
    e_bfmi: Vec<f64>,
}

#[derive(IntoPyObject)]
struct Row {
    name: String,
    mean: f64,
    mcse: f64,
    sd: f64,
    q5: f64,
    q50: f64,
    q95: f64,
    ess_bulk: f64,
    ess_tail: f64,
    rhat: f64,
    probabilities: BTreeMap<i32, f64>,
}

impl Summary {
    pub fn of(mut summary: hmcc::Summary) -> Self {
        respell_verdict(&mut summary.verdict);
        let row = |hmcc::Row { name, statistics, probabilities, .. }: &hmcc::Row| Row {
            name: name.clone(),
            mean: statistics.mean,
            mcse: statistics.mcse,
            sd: statistics.sd,
            q5: statistics.quantiles[0],
            q50: statistics.quantiles[1],
            q95: statistics.quantiles[2],
            ess_bulk: statistics.ess_bulk,
            ess_tail: statistics.ess_tail,
            rhat: statistics.rhat,
            probabilities: probabilities.iter().copied().collect(),
        };
        Self {
            text: summary.to_string(),
            rows: summary
                .rows
                .iter()
                .filter(|one| one.printed || one.is_parameter || !one.probabilities.is_empty())
                .map(row)
                .collect(),
            verdict: Reported::of(&summary.verdict),
            notes: summary.notes.clone(),
            divergences: summary.transitions.divergent,
            irreversible: summary.transitions.irreversible,
            depth_limited: summary.transitions.depth_limited,
            e_bfmi: summary.transitions.e_bfmi.clone(),
        }
    }
}
