//! The constraints, and the library's functions of containers, through whole programs.

mod constraints;
mod higher;
mod impossible;
mod large;
mod random;
mod reference;
mod regions;
mod side_by_side;
mod solvers;
mod stopping;
mod switches;

use hmcc_compiler::{Data, Engine, Model, Options, Program, RejectionKind};

fn bind(source: &str, data: &str, engine: Engine) -> Result<Model, String> {
    let program = Program::new("test.hmc", source).unwrap_or_else(|error| panic!("{error}"));
    let data = Data::from_json("test.json", data).unwrap();
    Model::new(&program, &data, &Options { engine, ..Options::default() })
        .map_err(|error| error.to_string())
}

fn compile(source: &str) -> Model {
    bind(source, "{}", Engine::Compiled).unwrap_or_else(|error| panic!("{error}"))
}

/// The log density and then its gradient, or the kind of rejection and its reason.
fn evaluate(model: &Model, point: &[f64]) -> Result<Vec<f64>, (RejectionKind, String)> {
    let mut gradient = vec![0.0; point.len()];
    match model.workspace().log_density(point, &mut gradient) {
        Ok(value) => Ok([vec![value], gradient].concat()),
        Err(rejection) => {
            Err((rejection.kind, model.diagnose(point).expect("a rejection has a reason").message))
        }
    }
}

fn close(found: &[f64], expected: &[f64], tolerance: f64) -> bool {
    let near = |(found, expected): (&f64, &f64)| {
        (found - expected).abs() <= tolerance * expected.abs().max(1.0)
    };
    found.len() == expected.len() && found.iter().zip(expected).all(near)
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert!(close(found, expected, tolerance), "found {found:?}, expected {expected:?}");
}
