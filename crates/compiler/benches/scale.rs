//! How compile time, memory and gradient time grow with the data: `cargo bench -p hmcc-compiler`.

use std::error::Error;
use std::hint::black_box;
use std::io::{Write, stdin};
use std::process::{Command, Stdio};
use std::time::Instant;

use hmcc_compiler::{Data, Model, Options, Program};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const GROUPS: usize = 100;
const PREDICTORS: usize = 5;

/// Each model's name, likelihood and numbers of rows.
const MODELS: [(&str, &str, &[usize]); 5] = [
    (
        "logistic, loop",
        "for (n in 1:N) {
           real eta = alpha[group[n]];
           for (k in 1:K) eta += x[n, k] * beta[k];
           success[n] ~ bernoulli_logit(eta);
         }",
        &[10_000, 100_000, 1_000_000],
    ),
    (
        "logistic, vectorised",
        "success ~ bernoulli_logit(alpha[group] + x * beta);",
        &[10_000, 100_000, 1_000_000],
    ),
    ("normal", "y ~ normal(mu + x * beta, sigma);", &[10_000, 1_000_000]),
    (
        "Gaussian process",
        "matrix[N, N] C = gp_exp_quad_cov(to_array_1d(x[:, 1]), exp(beta[1]), exp(beta[2]));
         y ~ multi_normal_cholesky(rep_vector(mu, N), cholesky_decompose(add_diag(C, sigma)));",
        &[500, 2_500],
    ),
    (
        "Kalman filter",
        "vector[K] m = rep_vector(0, K);
         matrix[K, K] P = identity_matrix(K);
         for (n in 1:N) {
           m = tanh(beta) .* m;
           P = quad_form_diag(P, tanh(beta)) + diag_matrix(exp(alpha[:K]));
           vector[K] gain = P * x[n]';
           real variance = x[n] * gain + sigma;
           y[n] ~ normal(x[n] * m, sqrt(variance));
           m += gain * (y[n] - x[n] * m) / variance;
           P -= gain * gain' / variance;
         }",
        &[20_000],
    ),
];

fn source(likelihood: &str) -> String {
    format!(
        "data {{
           int N; int J; int K;
           matrix[N, K] x; array[N] int group; array[N] int success; vector[N] y;
         }}
         parameters {{ real mu; real<lower=0> sigma; vector[J] alpha; vector[K] beta; }}
         model {{ alpha ~ normal(mu, sigma); beta ~ normal(0, 2); {likelihood} }}"
    )
}

fn data(rows: usize) -> String {
    let mut rng = SmallRng::seed_from_u64(1);
    let x: Vec<[f64; PREDICTORS]> = (0..rows).map(|_| rng.random()).collect();
    let group: Vec<usize> = (0..rows).map(|_| rng.random_range(1..=GROUPS)).collect();
    let success: Vec<u8> = (0..rows).map(|_| rng.random_range(0..2)).collect();
    let y: Vec<f64> = (0..rows).map(|_| rng.random()).collect();
    format!(
        r#"{{"N": {rows}, "J": {GROUPS}, "K": {PREDICTORS}, "x": {x:?}, "group": {group:?}, "success": {success:?}, "y": {y:?}}}"#
    )
}

/// The process's peak resident memory, where the system tells it as Linux does.
fn peak_megabytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<usize>().ok()? / 1000)
}

/// Prints a row of the table, for the data on standard input.
fn measure(name: &str, likelihood: &str, rows: usize) -> Result<(), Box<dyn Error>> {
    let start = Instant::now();
    let data = Data::read_json("data", stdin().lock())??;
    let reading = start.elapsed().as_secs_f64();
    let model = Model::new(&Program::new(name, &source(likelihood))?, &data, &Options::default())?;
    let compiling = start.elapsed().as_secs_f64() - reading;

    let (mut workspace, point) = (model.workspace(), vec![0.1; model.dimension()]);
    let mut gradient = point.clone();
    let batch = |_| {
        let (start, mut count) = (Instant::now(), 0);
        while start.elapsed().as_millis() < 50 {
            for _ in 0..=count {
                black_box(workspace.log_density(&point, &mut gradient))
                    .expect("the point is valid");
            }
            count = 2 * count + 1;
        }
        start.elapsed().as_secs_f64() * 1e6 / f64::from(count)
    };
    let micros = (0..5).map(batch).fold(f64::INFINITY, f64::min);
    let megabytes = peak_megabytes().map_or("?".to_owned(), |peak| peak.to_string());
    println!("| {name} | {rows} | {reading:.3} | {compiling:.3} | {megabytes} | {micros:.1} |");
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    if let [_, model, rows] = &std::env::args().collect::<Vec<_>>()[..]
        && let (Ok(model), Ok(rows)) = (model.parse::<usize>(), rows.parse())
    {
        return measure(MODELS[model].0, MODELS[model].1, rows);
    }
    println!("| model | rows | reading, s | compiling, s | peak memory, MB | gradient, µs |");
    println!("| --- | --- | --- | --- | --- | --- |");
    for (model, (.., sizes)) in MODELS.into_iter().enumerate() {
        for &rows in sizes {
            // A process for each case gives each its own peak of memory.
            let (json, mut command) = (data(rows), Command::new(std::env::current_exe()?));
            command.args([model.to_string(), rows.to_string()]).stdin(Stdio::piped());
            let mut child = command.spawn()?;
            child.stdin.take().ok_or("no pipe")?.write_all(json.as_bytes())?;
            child.wait()?;
        }
    }
    Ok(())
}
