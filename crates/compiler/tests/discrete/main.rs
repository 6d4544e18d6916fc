//! Int parameters and missing cells.

mod analyses;
mod enumeration;
mod missing;
mod random;
mod refusals;
mod shapes;

use hmcc_compiler::{Data, Error, Model, Options, Program};

fn compile_with(text: &str, data: &Data, options: &Options) -> Result<Model, Error> {
    Model::new(&Program::new("m.hmc", text)?, data, options)
}

fn json(text: &str) -> Data {
    Data::from_json("m.json", text).unwrap()
}

fn compile(text: &str, data: &Data) -> Model {
    compile_with(text, data, &Options::default()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The message of a program that must not compile.
fn refusal(text: &str, data: &Data) -> String {
    compile_with(text, data, &Options::default()).expect_err(text).to_string()
}

/// The log density, and then its gradient.
fn evaluate(model: &Model, point: &[f64]) -> Option<Vec<f64>> {
    let mut gradient = vec![0.0; point.len()];
    let log_density = model.workspace().log_density(point, &mut gradient).ok()?;
    Some([log_density].into_iter().chain(gradient).collect())
}

#[track_caller]
fn assert_near(got: &[f64], wanted: &[f64], what: &str) {
    let near = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * b.abs().max(1.0);
    assert!(
        got.len() == wanted.len() && got.iter().zip(wanted).all(near),
        "{got:?}\n{wanted:?}\n{what}"
    );
}

/// Two ways to write a model have the same density at a point that is nothing special.
#[track_caller]
fn assert_same(ours: &Model, theirs: &Model) {
    let point: Vec<f64> = (0..ours.dimension()).map(|i| (1.0 + 2.3 * i as f64).sin()).collect();
    let [got, wanted] =
        [ours, theirs].map(|model| evaluate(model, &point).expect("it has a density"));
    assert_near(&got, &wanted, "the log density and its gradient");
}
