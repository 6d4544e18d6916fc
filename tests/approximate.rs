//! `hmcc pathfinder` and `hmcc laplace`.

use crate::harness::{Scratch, statistic};

/// On the log scale it is skewed, so the normal's own draws would have a mean of 3.1.
const GAMMA: &str = "parameters { real<lower=0> x; } model { x ~ gamma(15, 5); }";

#[test]
fn resampling_corrects_a_skewed_posterior() {
    let scratch = Scratch::with(GAMMA);
    for method in ["pathfinder", "laplace"] {
        let line = format!("{method} m.hmc --seed 1 --draws 10000 --json -o {method}.csv");
        let report = scratch.hmcc(&line, 0).json();
        assert!((statistic(&report, "x", "mean") - 3.0).abs() < 0.035, "{report}");
        assert!((statistic(&report, "x", "sd") - 0.6f64.sqrt()).abs() < 0.03, "{report}");
        assert_eq!(report["trust"], "sound");
        let draws = scratch.csv(&format!("{method}.csv"));
        assert_eq!(draws.column("x").len(), 10000);
        scratch.hmcc(&line, 1).complains(&["--force"]);
        scratch.hmcc(&format!("{line} --force --threads 1"), 0);
        assert_eq!(scratch.csv(&format!("{method}.csv")), draws);
    }
}

#[test]
fn pareto_k_shows_a_posterior_that_no_normal_fits() {
    let scratch = Scratch::with("parameters { vector[10] x; } model { x ~ cauchy(0, 1); }");
    for method in ["pathfinder", "laplace"] {
        scratch
            .hmcc(&format!("{method} m.hmc --seed 1"), 3)
            .prints(&["Do not trust", "Pareto k is"]);
    }
}

/// The noise is about 42,000 and the intercept's sd about 0.54 times that. A climb from near zero
/// levels off long before the intercept has moved.
#[test]
fn draws_that_are_far_too_narrow_are_not_trusted() {
    let scratch = Scratch::with(
        "transformed data { vector[25] x = linspaced_vector(25, 600, 3000), y = 8e4 + 190 * x + 6e4 * sin(x); }
         parameters { real a, b; real<lower=0> s; } model { y ~ normal(a + b * x, s); }",
    );
    for seed in 1..=8 {
        let report =
            scratch.hmcc(&format!("pathfinder m.hmc --seed {seed} --json --no-fail"), 0).json();
        let is_right = statistic(&report, "a", "sd") > 15_000.0;
        assert!(is_right || report["trust"] == "untrusted", "{report}");
    }
}

#[test]
fn what_has_no_approximation_is_refused() {
    let scratch = Scratch::with("parameters { real x, y; } model { x ~ normal(0, 1); }");
    scratch.hmcc("laplace m.hmc", 1).complains(&["no mode to approximate"]);
    scratch.write("m.hmc", "generated quantities { real x = 1; }");
    scratch.hmcc("pathfinder m.hmc", 2).complains(&["no continuous parameters"]);
}

#[test]
#[cfg(unix)]
fn the_commands_of_the_manual_run() {
    crate::manual::Transcript::of("docs/approximate.md")
        .said("laplace")
        .prints(&["No sign of trouble"]);
}
