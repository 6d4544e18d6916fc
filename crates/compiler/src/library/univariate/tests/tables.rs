//! Values and gradients against tables that mpmath computed at 50 digits or more.

use serde::Deserialize;
use serde_json::Number;

use super::{bind, is_close, names};
use crate::model::{Engine, Options};

const CHOSEN: &str = include_str!("chosen.jsonl");
const RANDOM: &str = include_str!("random.jsonl");

#[derive(Deserialize)]
struct Row {
    call: String,
    args: Vec<Number>,
    value: f64,
    /// Null for an int.
    gradient: Vec<Option<f64>>,
    /// Errors are relative to at least this. It is zero where the point of a row is a tiny answer.
    floor: Option<f64>,
}

impl Row {
    /// Checks the row with these arguments as parameters and the rest as literals.
    fn check(&self, varying: &[usize], engine: Engine, tolerance: f64) {
        let spell = |i: usize| {
            varying
                .iter()
                .position(|&j| j == i)
                .map_or(self.args[i].to_string(), |k| format!("x[{}]", k + 1))
        };
        let mut arguments = (0..self.args.len()).map(spell).collect::<Vec<_>>().join(", ");
        if ["lpdf", "lpmf", "cdf"].iter().any(|suffix| self.call.ends_with(suffix)) {
            arguments = if self.args.len() == 1 {
                arguments + " |"
            } else {
                arguments.replacen(',', " |", 1)
            };
        }
        let call = format!("{}({arguments})", self.call);
        let source =
            format!("parameters {{ vector[{}] x; }} model {{ target += {call}; }}", varying.len());
        let model = bind(&source, &Options { engine, ..Options::default() }).unwrap();
        let point: Vec<f64> = varying.iter().map(|&i| self.args[i].as_f64().unwrap()).collect();
        let mut gradient = vec![0.0; point.len()];
        let value = model.workspace().log_density(&point, &mut gradient).unwrap_or(f64::NAN);

        let floor = self.floor.unwrap_or(1e-3);
        assert!(
            is_close(value, self.value, tolerance, floor),
            "{call} at {point:?} is {value}, not {}",
            self.value
        );
        for (&i, got) in varying.iter().zip(gradient) {
            let want = self.gradient[i].unwrap();
            assert!(
                is_close(got, want, 10.0 * tolerance, floor),
                "{call} at {point:?} has derivative {got}, not {want}"
            );
        }
    }
}

/// Known arguments choose other formulas, so each real argument also varies alone.
fn check_table(table: &str, tolerance: f64) {
    for line in table.lines() {
        let row: Row = serde_json::from_str(line).unwrap();
        let reals: Vec<usize> =
            (0..row.args.len()).filter(|&i| row.gradient[i].is_some()).collect();
        row.check(&reals, Engine::Dual, tolerance);
        row.check(&reals, Engine::Compiled, tolerance);
        row.check(&[], Engine::Compiled, tolerance);
        reals.iter().for_each(|&i| row.check(&[i], Engine::Compiled, tolerance));
    }
}

#[test]
fn chosen_points_in_the_bulk_and_the_tails() {
    check_table(CHOSEN, 1e-8);
}

#[test]
fn random_points_over_many_orders_of_magnitude() {
    check_table(RANDOM, 1e-6);
}

/// A `_cdf` is the exponential of an `_lcdf`, and the generators have tests of their own.
#[test]
fn every_density_and_log_cdf_has_a_row() {
    for name in names().iter().filter(|name| !name.ends_with("_cdf") && !name.ends_with("_rng")) {
        let call = format!("\"{name}\"");
        assert!(CHOSEN.contains(&call) || RANDOM.contains(&call), "{name} is not tested");
    }
}
