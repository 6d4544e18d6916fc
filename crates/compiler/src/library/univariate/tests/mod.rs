//! Tests of the scalar functions and the univariate distributions, through whole programs.

mod edges;
mod generators;
mod tables;

use crate::data::Data;
use crate::library::Library;
use crate::model::{Model, Options};
use crate::program::Program;

/// The names of the univariate distributions' functions.
fn names() -> Vec<String> {
    let mut library = Library::default();
    super::register(&mut library);
    library.entries().iter().map(|entry| entry.name.clone()).collect()
}

fn bind(source: &str, options: &Options) -> Result<Model, String> {
    let program = Program::new("test.hmc", source).map_err(|error| error.to_string())?;
    Model::new(&program, &Data::default(), options).map_err(|error| error.to_string())
}

/// The output columns of a program at a point, or the message that it fails with.
fn outputs(source: &str, point: &[f64]) -> Result<Vec<f64>, String> {
    let model = bind(source, &Options::default())?;
    let mut row = vec![0.0; model.width()];
    model.workspace().outputs(point, [0, 0], &mut row).map_err(|failure| failure.to_string())?;
    Ok(row)
}

/// The value of an expression of constants.
fn evaluate(expression: &str) -> Result<f64, String> {
    Ok(outputs(&format!("generated quantities {{ real value = {expression}; }}"), &[])?[0])
}

fn is_close(got: f64, want: f64, tolerance: f64, floor: f64) -> bool {
    let near = want.is_finite() && (got - want).abs() <= tolerance * want.abs().max(floor);
    near || got == want || (got.is_nan() && want.is_nan())
}
