//! Observations: their pointwise terms, their replicates, the prior without them, and new rows.

mod ancestral;
mod new_rows;
mod pointwise;
mod prior;
mod replicates;

use hmcc_compiler::{Data, Error, Model, Options, Program};

const Y: [f64; 4] = [0.5, 2.0, 1.25, 3.0];
const X: [f64; 4] = [-1.0, 0.5, 2.0, 4.0];
const K: [f64; 4] = [0.0, 3.0, 1.0, 2.0];
/// `a`, `b`, `log(s)` and `logit(w)`.
const POINT: [f64; 4] = [0.7, 0.2, 0.4, -1.0];

/// The blocks of a program around the same data and parameters. Each block has a line of its own.
#[derive(Clone, Copy, Default)]
struct Blocks<'a> {
    /// Line 1.
    functions: &'a str,
    /// Line 3.
    data: &'a str,
    /// Line 4, after the four of [`POINT`].
    parameters: &'a str,
    /// Line 5.
    transformed: &'a str,
    /// Line 7, after the priors.
    model: &'a str,
    /// Line 8.
    generated: &'a str,
}

fn model(model: &str) -> Blocks<'_> {
    Blocks { model, ..Blocks::default() }
}

fn rows(rows: &[usize]) -> Data {
    let pick = |all: [f64; 4]| rows.iter().map(|&row| all[row]).collect::<Vec<_>>();
    let pairs: Vec<_> = rows.iter().map(|&row| vec![Y[row], X[row]]).collect();
    let data = Data::default().with("N", rows.len()).with("y", pick(Y)).with("x", pick(X));
    data.with("k", pick(K)).with("v", pairs)
}

impl Blocks<'_> {
    fn bind_with(self, data: &Data, options: &Options) -> Result<Model, Error> {
        let Self { functions, data: derived, parameters, transformed, model, generated } = self;
        let source = format!(
            "functions {{ {functions} }}
             data {{ int N; vector[N] y, x; array[N] int<lower=0> k; array[N] vector[2] v; }}
             transformed data {{ {derived} }}
             parameters {{ real a, b; real<lower=0> s; real<lower=0, upper=1> w; {parameters} }}
             transformed parameters {{ {transformed} }}
             model {{ a ~ normal(0, 3); b ~ std_normal(); s ~ exponential(1);
             {model} }}
             generated quantities {{ {generated} }}"
        );
        Model::new(
            &Program::new("m.hmc", &source).unwrap_or_else(|why| panic!("{why}")),
            data,
            options,
        )
    }

    fn bind(self) -> Model {
        self.bind_with(&rows(&[0, 1, 2, 3]), &Options::default())
            .unwrap_or_else(|why| panic!("{why}"))
    }
}

fn point(model: &Model) -> Vec<f64> {
    POINT.into_iter().chain(std::iter::repeat(0.3)).take(model.dimension()).collect()
}

/// The values of `a`, `b`, `s` and `w`.
fn parameters() -> [f64; 4] {
    [POINT[0], POINT[1], POINT[2].exp(), 1.0 / (1.0 + (-POINT[3]).exp())]
}

fn normal(y: f64, mean: f64, sd: f64) -> f64 {
    -0.5 * ((y - mean) / sd).powi(2) - (sd * std::f64::consts::TAU.sqrt()).ln()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-10);
    assert!(close && found.len() == expected.len(), "{what}: {found:?}, not {expected:?}");
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, line: usize, cause: &str, what: &str) {
    let Err(error) = result else { panic!("{what}: not refused") };
    let text = error.to_string();
    assert!(text.contains(&format!("m.hmc:{line}:")) && text.contains(cause), "{what}: {text}");
}
