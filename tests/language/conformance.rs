//! Programs whose log density, gradient and outputs were recorded from Stan 2.39.

use std::path::Path;

use hmcc_compiler::{Engine, Options};
use serde_json::Value;

use crate::{bind, file_name, programs};

/// A list of numbers, in which those that are not finite are strings.
fn numbers(list: &Value) -> Vec<f64> {
    let number = |x: &Value| x.as_f64().unwrap_or_else(|| x.as_str().unwrap().parse().unwrap());
    list.as_array().unwrap().iter().map(number).collect()
}

/// Compares relative to the larger of each expected value and `floor`.
fn agree(
    what: &str,
    found: &[f64],
    expected: &[f64],
    tolerance: f64,
    floor: f64,
) -> Result<(), String> {
    let close = |(&x, &y): (&f64, &f64)| {
        let near = y.is_finite() && (x - y).abs() <= tolerance * y.abs().max(floor);
        near || x == y || (x.is_nan() && y.is_nan())
    };
    match found.len() == expected.len() && found.iter().zip(expected).all(close) {
        true => Ok(()),
        false => Err(format!("the {what} is {found:?}, but Stan's is {expected:?}")),
    }
}

fn compare(path: &Path, engine: Engine) -> Result<(), String> {
    let expected = std::fs::read_to_string(path.with_extension("expected.json")).unwrap();
    let expected: Value = serde_json::from_str(&expected).unwrap();
    let tolerance = expected["tolerance"].as_f64().unwrap_or(1e-8);
    let model = bind(path, &Options { engine, ..Options::default() })?;
    if expected["names"] != Value::from(model.columns()) {
        return Err(format!("the columns are {:?}", model.columns()));
    }
    let mut workspace = model.workspace();
    for (i, log_density) in numbers(&expected["log_density"]).into_iter().enumerate() {
        let point = numbers(&expected["points"][i]);
        let (mut gradient, mut row) = (vec![0.0; point.len()], vec![0.0; model.width()]);
        let found = workspace.log_density(&point, &mut gradient).unwrap_or(f64::NEG_INFINITY);
        agree("log density", &[found], &[log_density], tolerance, 1.0)?;
        if found == f64::NEG_INFINITY {
            continue;
        }
        let wanted = numbers(&expected["gradient"][i]);
        let floor = wanted.iter().fold(1.0, |floor: f64, x| floor.max(1e-3 * x.abs()));
        agree("gradient", &gradient, &wanted, tolerance, floor)?;
        workspace.outputs(&point, [0, 0], &mut row).map_err(|fault| format!("{fault:?}"))?;
        agree("output", &row, &numbers(&expected["values"][i]), tolerance, 1.0)?;
    }
    Ok(())
}

fn compare_all(engine: Engine) {
    let failure =
        |path: &Path| Some(format!("{}: {}", file_name(path), compare(path, engine).err()?));
    let failures: Vec<_> = programs("programs").iter().filter_map(|path| failure(path)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_compiled_engine_agrees_with_stan() {
    compare_all(Engine::Compiled);
}

#[test]
fn the_dual_engine_agrees_with_stan() {
    compare_all(Engine::Dual);
}
