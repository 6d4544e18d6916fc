//! How compile time, memory and gradient time grow with the data: `cargo bench -p hmcc-compiler`.

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use hmcc_compiler::{Data, Model, Options, Program};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const GROUPS: usize = 100;
const PREDICTORS: usize = 5;

/// Each model's name, likelihood and least number of rows.
const MODELS: [(&str, &str, usize); 3] = [
    (
        "logistic, loop",
        "for (n in 1:N) {
           real eta = alpha[group[n]];
           for (k in 1:K) eta += x[n, k] * beta[k];
           success[n] ~ bernoulli_logit(eta);
         }",
        10_000,
    ),
    ("logistic, vectorised", "success ~ bernoulli_logit(alpha[group] + x * beta);", 10_000),
    ("normal", "y ~ normal(mu + x * beta, sigma);", 1_000),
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

fn measure(name: &str, likelihood: &str, rows: usize) -> Result<(), Box<dyn std::error::Error>> {
    let json = data(rows);
    let start = Instant::now();
    let (program, data) =
        (Program::new(name, &source(likelihood))?, Data::from_json("data", &json)?);
    drop(json);
    let model = Model::new(&program, &data, &Options::default())?;
    let seconds = start.elapsed().as_secs_f64();

    let (mut workspace, point) = (model.workspace(), vec![0.1; model.dimension()]);
    let mut gradient = point.clone();
    let batch = |_| {
        let (start, mut count) = (Instant::now(), 0);
        while start.elapsed().as_millis() < 50 {
            for _ in 0..10 {
                black_box(workspace.log_density(&point, &mut gradient))
                    .expect("the point is valid");
            }
            count += 10;
        }
        start.elapsed().as_secs_f64() * 1e6 / f64::from(count)
    };
    let micros = (0..5).map(batch).fold(f64::INFINITY, f64::min);
    let megabytes = peak_megabytes().map_or("?".to_owned(), |peak| peak.to_string());
    println!("| {name} | {rows} | {seconds:.3} | {megabytes} | {micros:.2} |");
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if let [_, model, rows] = &std::env::args().collect::<Vec<_>>()[..]
        && let (Ok(model), Ok(rows)) = (model.parse::<usize>(), rows.parse())
    {
        return measure(MODELS[model].0, MODELS[model].1, rows);
    }
    println!(
        "| model | rows | compile, s | peak memory, MB | gradient, µs |\n| --- | --- | --- | --- | --- |"
    );
    for (model, (.., least)) in MODELS.into_iter().enumerate() {
        for rows in [1_000, 10_000, 100_000, 1_000_000].into_iter().filter(|&rows| rows >= least) {
            // A process for each case gives each its own peak of memory.
            Command::new(std::env::current_exe()?)
                .args([model.to_string(), rows.to_string()])
                .status()?;
        }
    }
    Ok(())
}
