//! Every example runs at the default settings and gives the answer that it should.

use std::fs;

use serde_json::Value;

use crate::harness::{Said, Scratch, assert_mean, repository, statistic};

fn run(name: &str) -> Value {
    let scratch = Scratch::with("");
    let model = repository(&format!("examples/{name}.hmc"));
    let output = scratch.command("run --seed 1 --json").arg(model).output().unwrap();
    Said::new(output, 0).json()
}

/// The values that the data were simulated from lie well inside the posterior.
fn recovers(name: &str, truths: &[(&str, f64)]) {
    let report = run(name);
    for &(name, truth) in truths {
        let (mean, sd) = (statistic(&report, name, "mean"), statistic(&report, name, "sd"));
        assert!(
            sd < 0.35 && (mean - truth).abs() < 3.5 * sd,
            "{name} is {mean} ± {sd}, from {truth}"
        );
    }
}

#[test]
fn each_example_has_a_test_here_and_no_warning() {
    for path in fs::read_dir(repository("examples")).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|extension| extension == "hmc") {
            let name = path.file_stem().unwrap().to_str().unwrap();
            assert!(include_str!("examples.rs").contains(&format!("fn {name}()")), "{name}");
            let checked = Scratch::with("").command("check").arg(&path).output().unwrap();
            assert_eq!(Said::new(checked, 0).err, "");
        }
    }
}

/// Given tau the model is normal, so the exact means are integrals over tau alone.
#[test]
fn eight_schools() {
    let y = [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0];
    let sigma = [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0];
    let (mut mass, mut sums) = (0.0, [0.0; 3]);
    for tau in (0..20_000).map(|step| 0.01 * (f64::from(step) + 0.5)) {
        let weights = sigma.map(|sigma: f64| 1.0 / (sigma * sigma + tau * tau));
        let moment =
            |power| weights.iter().zip(y).map(|(w, y): (_, f64)| w * y.powi(power)).sum::<f64>();
        let precision = moment(0) + 1.0 / 25.0;
        let mu = moment(1) / precision;
        let density = (weights.iter().product::<f64>() / precision).sqrt()
            * (-0.5 * (moment(2) - mu * moment(1))).exp()
            / (1.0 + tau * tau / 25.0);
        let first = mu + (y[0] - mu) * tau * tau * weights[0];
        mass += density;
        sums.iter_mut().zip([mu, tau, first]).for_each(|(sum, x)| *sum += density * x);
    }
    let report = run("eight_schools");
    for (name, sum) in ["mu", "tau", "theta[1]"].into_iter().zip(sums) {
        assert_mean(&report, name, sum / mass);
    }
    assert_eq!(report["verdict"]["trust"], "sound");
}

/// The posteriors are beta(32, 90) and beta(43, 74).
#[test]
fn two_rates() {
    let report = run("two_rates");
    assert_mean(&report, "rate[1]", 32.0 / 122.0);
    assert_mean(&report, "gain", 43.0 / 117.0 - 32.0 / 122.0);
}

#[test]
fn birthdays() {
    let all_differ: f64 = (0..23).map(|taken| 1.0 - f64::from(taken) / 365.0).product();
    assert_mean(&run("birthdays"), "shared", 1.0 - all_differ);
}

#[test]
fn regression() {
    recovers("regression", &[("alpha", 2.0), ("beta[1]", 1.5), ("beta[2]", -0.8), ("sigma", 0.7)]);
}

#[test]
fn clinics() {
    recovers("clinics", &[("mu", -0.5), ("tau", 0.6), ("slope", 0.9)]);
}

#[test]
fn mixture() {
    recovers("mixture", &[("share", 0.35), ("mu[1]", -2.0), ("mu[2]", 1.5), ("sigma[2]", 0.9)]);
}

/// The priors are conjugate, so each time's probability is a product of two ratios of gamma functions.
#[test]
fn change_point() {
    let text = fs::read_to_string(repository("examples/change_point.data.json")).unwrap();
    let counts: Vec<u32> =
        serde_json::from_value(serde_json::from_str::<Value>(&text).unwrap()["count"].take())
            .unwrap();
    let evidence = |part: &[u32]| {
        let total: u32 = part.iter().sum();
        (1..=total).map(|k| f64::from(k).ln()).sum::<f64>()
            - f64::from(total + 1) * (0.5 + part.len() as f64).ln()
    };
    let weights = Vec::from_iter(
        (0..counts.len()).map(|at| (evidence(&counts[..at]) + evidence(&counts[at..])).exp()),
    );
    let moment: f64 = (1..).zip(&weights).map(|(time, weight)| f64::from(time) * weight).sum();
    assert_mean(&run("change_point"), "change", moment / weights.iter().sum::<f64>());
}

#[test]
fn occupancy() {
    recovers("occupancy", &[("alpha", 0.3), ("detection", 0.4)]);
}

#[test]
fn forecast() {
    recovers("forecast", &[("level", 10.0), ("persistence", 0.7), ("sigma", 0.5)]);
}
