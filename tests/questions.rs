//! New questions of stored draws: edited programs, computed quantities, expected values, new groups
//! and scores.

use std::f64::consts::TAU;

use crate::harness::{Scratch, assert_mean, statistic};

const DATA: &str = "data { int N, J; array[N] int<lower=1, upper=J> site; vector[N] y; }";
/// One hierarchy, centred and not.
pub const HIERARCHIES: [&str; 2] = [
    "parameters { real mu; vector[J] a; }
     model { mu ~ normal(0, 10); a ~ normal(mu, 2); y ~ normal(a[site], 1); }",
    "parameters { real mu; vector[J] z; } transformed parameters { vector[J] a = mu + 2 * z; }
     model { mu ~ normal(0, 10); z ~ std_normal(); y ~ normal(a[site], 1); }",
];
/// Each site has two rows, one below its mean here and one above.
pub const MEANS: [f64; 3] = [2.0, 6.0, 0.0];

pub fn hierarchy(rest: &str) -> Scratch {
    let scratch = Scratch::with(&format!("{DATA} {rest}"));
    scratch.write("m.data.csv", "site,y\nash,1\nash,3\nbeech,5\nbeech,7\ncedar,-1\ncedar,1\n");
    scratch.hmcc("run m.hmc --seed 1 -o fit", 0);
    scratch
}

/// The posterior mean and variance of `mu`, given these sites' means, whose variance about it is 4.5.
pub fn mu_given(means: &[f64]) -> (f64, f64) {
    let variance = 1.0 / (0.01 + means.len() as f64 / 4.5);
    (means.iter().sum::<f64>() / 4.5 * variance, variance)
}

pub fn log_normal(x: f64, mean: f64, variance: f64) -> f64 {
    -0.5 * ((x - mean).powi(2) / variance + (TAU * variance).ln())
}

#[test]
fn a_new_group_has_the_fitted_distribution_and_its_rows_are_scored() {
    let (mean, variance) = mu_given(&MEANS);
    for model in HIERARCHIES {
        let scratch = hierarchy(model);
        scratch.write("new.csv", "site,y\nalder,4\nbeech,6\nalder,0\nyew,1\n");
        scratch.hmcc("predict fit --data new.csv", 1).complains(&["--new-groups site"]);
        for (option, noise) in [("", 1.0), ("--expected --output means.csv", 0.0)] {
            let command = format!("predict fit --data new.csv --new-groups site --json {option}");
            let report = scratch.hmcc(&command, 0).json();
            assert_mean(&report, "y[1]", mean);
            assert_mean(&report, "y[2]", (8.0 * 6.0 + mean) / 9.0);
            let ratio = statistic(&report, "y[4]", "sd") / (variance + 4.0 + noise).sqrt();
            assert!((ratio - 1.0).abs() < 0.06, "{ratio}");
            let score = report["score"]["pointwise"][0].as_f64().unwrap();
            assert!((score - log_normal(4.0, mean, variance + 5.0)).abs() < 0.08, "{score}");
        }
        let means = scratch.csv("means.csv");
        assert_eq!(means.column("y.1"), means.column("y.3"));
        assert_ne!(means.column("y.1"), means.column("y.4"));
    }
}

#[test]
fn a_new_group_needs_a_distribution_of_its_own() {
    let scratch = hierarchy(
        "parameters { sum_to_zero_vector[J] a; } model { a ~ normal(0, 5); y ~ normal(a[site], 1); }",
    );
    scratch.write("new.csv", "site\nyew\n");
    scratch
        .hmcc("predict fit --data new.csv --new-groups site", 1)
        .complains(&["ties all the groups"]);
}

#[test]
fn quantities_are_computed_from_each_draw() {
    let scratch = hierarchy(HIERARCHIES[0]);
    let definitions =
        ["gap = a[beech] - a[\"ash\"]", "large = gap > 4", "apart = a - mu", "row = a'"];
    let options = definitions.map(|one| ["--compute", one]).concat();
    scratch.hmcc_with("predict fit -o new.csv", &options, 0).prints(&["apart[cedar]", "row[ash]"]);
    let (stored, new) = (scratch.csv("fit/chain-1.csv"), scratch.csv("new.csv"));
    let [ash, beech, mu] = ["a.1", "a.2", "mu"].map(|name| stored.column(name));
    let [gap, large, apart] = ["gap", "large", "apart.2"].map(|name| new.column(name));
    for at in 0..ash.len() {
        assert!((gap[at] - (beech[at] - ash[at])).abs() < 1e-12);
        assert!((apart[at] - (beech[at] - mu[at])).abs() < 1e-12);
        assert_eq!(large[at], f64::from(gap[at] > 4.0));
    }
    for (definition, status, cause) in [
        ("mu > 0", 2, "NAME = EXPRESSION"),
        ("b = a[\"yew\"]", 2, "no label `yew`"),
        ("b = nu", 1, "`nu`"),
        ("mu = 1", 1, "`mu`"),
    ] {
        scratch.hmcc_with("predict fit --compute", &[definition], status).complains(&[cause]);
    }
}

#[test]
fn an_edited_program_must_keep_the_density() {
    let scratch = hierarchy(HIERARCHIES[0]);
    let edited = format!(
        "{DATA} {} generated quantities {{ real twice = 2 * mu; vector[N] log_lik;
         for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | a[site[n]], 1); }}",
        HIERARCHIES[0]
    );
    scratch
        .write("e.hmc", edited.replace("a ~ normal(mu, 2)", "for (j in 1:J) a[j] ~ normal(mu, 2)"));
    let report = scratch.hmcc("predict fit --program e.hmc --json", 0).json();
    assert_mean(&report, "twice", 2.0 * mu_given(&MEANS).0);
    scratch.hmcc("loo fit --program e.hmc", 0).prints(&["6 observations", "`log_lik`"]);

    for (old, new) in [
        ("normal(0, 10)", "normal(0, 11)"),
        ("real mu; vector[J] a;", "vector[J] a; real mu;"),
        ("real mu;", "real<offset=1> mu;"),
        ("model {", "model { if (mu > 9) reject(\"too large\");"),
    ] {
        scratch.write("e.hmc", edited.replace(old, new));
        for command in ["predict", "loo"] {
            let said = scratch.hmcc(&format!("{command} fit --program e.hmc"), 1);
            said.complains(&["not of this program"]);
        }
    }
}

#[test]
fn expected_values_allow_for_a_hurdle_and_need_only_their_predictors() {
    let scratch = Scratch::with(
        "data { int N; vector[N] x, y, w, z; } parameters { real<lower=0, upper=1> p; real b; }
         model { b ~ std_normal();
           for (n in 1:N)
             if (y[n] == 0) target += w[n] * log(p);
             else target += w[n] * (log1m(p) + lognormal_lpdf(y[n] | b * x[n], 2)); }
         generated quantities { vector[N] line = b * x, other = b * z; }",
    );
    scratch.write("m.data.csv", "x,y,w,z\n1,0,1,1\n2,3,2,2\n-1,0.5,1,3\n0,0,3,4\n");
    scratch.write("new.csv", "x\n0.5\n");
    scratch.hmcc("run m.hmc --seed 1 -o fit", 0);
    scratch.hmcc("predict fit --data new.csv", 1).complains(&["`z`"]);
    scratch.hmcc("predict fit --data new.csv --keep line,y --expected -o means.csv", 0);
    let (stored, means) = (scratch.csv("fit/chain-1.csv"), scratch.csv("means.csv").column("y.1"));
    for ((p, b), mean) in stored.column("p").into_iter().zip(stored.column("b")).zip(means) {
        let exact = (1.0 - p) * (0.5 * b + 2.0).exp();
        assert!((mean / exact - 1.0).abs() < 1e-10, "{mean}, not {exact}");
    }
}
