//! `hmcc predict` and `hmcc run --prior-only`.

use crate::harness::{Scratch, assert_mean, statistic};

const MODEL: &str = "
    data { int N, J; vector[N] x, y; array[N] int<lower=1, upper=J> plot; }
    transformed data { vector[N] z = (x - mean(x)) / sd(x); }
    parameters { vector[J] a; real b; }
    model { a ~ normal(1, 3); b ~ normal(0, 2);
      y ~ normal(a[plot] + b * z, 0.5); }
    generated quantities {
      vector[N] mu = a[plot] + b * z, residual = y - mu;
      real noise = normal_rng(0, 1);
    }";
/// `x` has mean 4 and standard deviation 2.
const TABLE: &str = "plot,x,y\nnorth,2,0.1\nnorth,6,2.2\nsouth,2,3.1\nsouth,4,3.8\nsouth,6,5.0\n";
const RUN: &str = "run m.hmc --data d.csv --seed 3 --chains 2";

fn fitted(options: &str) -> Scratch {
    let scratch = Scratch::with(MODEL);
    scratch.write("d.csv", TABLE);
    scratch.hmcc(&format!("{RUN} {options} -o fit"), 0);
    scratch
}

#[test]
fn the_same_data_give_the_stored_values_again_and_replicates() {
    let scratch = fitted("--thin 2");
    scratch.hmcc("predict fit -o p.csv", 0).prints(&["new values of `y` (line 6)", "residual[5]"]);
    let predicted = scratch.csv("p.csv");
    for name in ["noise", "mu.3", "residual.1"] {
        let stored =
            [1, 2].map(|chain| scratch.csv(&format!("fit/chain-{chain}.csv")).column(name));
        assert_eq!(predicted.column(name), stored.concat());
    }
    let errors = predicted.column("y.2").into_iter().zip(predicted.column("mu.2"));
    let variance = errors.map(|(y, mu)| (y - mu).powi(2)).sum::<f64>() / 1000.0;
    assert!((variance / 0.25 - 1.0).abs() < 4.5 * (2.0f64 / 1000.0).sqrt(), "{variance}");

    scratch.hmcc("predict fit -o p.csv", 1).complains(&["--force"]);
    scratch.hmcc("predict fit -o p.csv --force --seed 4 --keep noise", 0);
    assert_eq!(scratch.csv("p.csv").names, ["chain__", "draw__", "noise"]);
    assert_ne!(scratch.csv("p.csv").column("noise"), predicted.column("noise"));
    scratch.hmcc("predict fit --keep nose", 2).complains(&["`nose`"]);
}

#[test]
fn a_new_row_is_the_same_alone_with_others_and_permuted() {
    let scratch = fitted("");
    let chains = [1, 2].map(|chain| scratch.csv(&format!("fit/chain-{chain}.csv")));
    let [a, b] = ["a.2", "b"].map(|name| chains.each_ref().map(|one| one.column(name)).concat());
    for (rows, at) in
        [("south,10", 1), ("south,10\nnorth,-5\nnorth,0", 1), ("north,0\nnorth,-5\nsouth,10", 3)]
    {
        scratch.write("new.csv", format!("plot,x\n{rows}\n"));
        let said = scratch.hmcc("predict fit --data new.csv -o p.csv --force", 0);
        said.prints(&["`mean(x)` (line 3)", "lack `y`: `residual`"]);
        for (draw, mu) in scratch.csv("p.csv").column(&format!("mu.{at}")).into_iter().enumerate() {
            assert!((mu - (a[draw] + 3.0 * b[draw])).abs() < 1e-12);
        }
    }
    let report = scratch.hmcc("predict fit --data new.csv --json", 0).json();
    assert_mean(&report, "y[3]", statistic(&report, "mu[3]", "mean"));

    scratch.write("m.hmc", MODEL.replace("mean(x)", "sum(x) / N"));
    scratch.hmcc(&format!("{RUN} -o pooled"), 0);
    scratch.hmcc("predict pooled --data new.csv", 1).complains(&["m.hmc:3", "other rows"]);
}

#[test]
fn the_prior_alone_is_sampled_resumed_and_predicted_from() {
    let scratch = fitted("--prior-only");
    let report = scratch.hmcc("resume fit --draws 2000 --json", 0).json();
    assert_eq!(report["prior_only"], true);
    assert_mean(&report, "b", 0.0);
    scratch.hmcc("summary fit", 0).prints(&["of the prior alone"]);
    let report = scratch.hmcc("predict fit --json", 0).json();
    assert_mean(&report, "y[5]", 1.0);
    // The mean of a replicate is 0.4 a[1] + 0.6 a[2] and the mean of five errors.
    let (mean, sd) = (&report["checks"][0], (0.52 * 9.0 + 0.05f64).sqrt());
    assert!((mean["observed"].as_f64().unwrap() - 2.84).abs() < 1e-12);
    assert!((mean["q95"].as_f64().unwrap() - (1.0 + 1.645 * sd)).abs() < 0.25 * sd);
    assert!((statistic(&report, "y[5]", "sd") / (9.0 + 4.0 + 0.25f64).sqrt() - 1.0).abs() < 0.1);

    scratch.write("m.hmc", MODEL.replace("b ~ normal(0, 2);", ""));
    scratch.hmcc(&format!("{RUN} --prior-only"), 1).complains(&["improper", "`b`", "m.hmc:4"]);
}

#[test]
fn new_data_that_are_at_fault_give_no_prediction_and_no_file() {
    let scratch = Scratch::with(
        "data { int N; array[N] int<lower=1> g; vector[N] s, y; vector<upper=9>[N] x; }
         parameters { vector[2] a; }
         model { a ~ std_normal(); y ~ normal(a[g] + x, s); }
         generated quantities { real gap = a[2] - a[1]; }",
    );
    scratch.write(
        "d.json",
        r#"{"N": 3, "g": [1, 2, 2], "s": [1, 1, 1], "x": [0, 1, 2], "y": [0, 1, 2]}"#,
    );
    scratch.hmcc("run m.hmc --data d.json --seed 1 -o fit", 0);
    let new = |g: i32, s: i32, x: i32| {
        scratch.write(
            "new.json",
            format!(r#"{{"N": 2, "g": [1, {g}], "s": [1, {s}], "x": [0, {x}]}}"#),
        );
        "predict fit --data new.json -o p.csv"
    };
    for (g, s, x, line) in [(3, 1, 0, "m.hmc:3"), (1, -1, 0, "m.hmc:3"), (1, 1, 10, "m.hmc:1")] {
        assert_eq!(scratch.hmcc(new(g, s, x), 1).complains(&[line]).out, "");
        assert_eq!(scratch.list(""), ["d.json", "fit", "m.hmc", "new.json"]);
    }
    scratch.hmcc(new(2, 1, 0), 0).prints(&["gap", "y[2]"]);
}

#[test]
fn an_index_that_is_out_of_range_at_only_some_draws_gives_no_prediction() {
    let mean = "(a[1] > 2 ? a[h[i]] : 0)";
    for (model, generated) in [
        (format!("for (i in 1:N) y[i] ~ lognormal({mean}, 1e3);"), String::new()),
        (String::new(), format!("vector[N] mu; for (i in 1:N) mu[i] = {mean};")),
    ] {
        let scratch = Scratch::with(&format!(
            "data {{ int N; array[N] int<lower=1> h; vector[N] y; }} parameters {{ vector[2] a; }}
             model {{ a ~ std_normal(); {model} }} generated quantities {{ {generated} }}"
        ));
        scratch.write("d.json", r#"{"N": 2, "h": [1, 2], "y": [1, 2]}"#);
        let outcomes = if model.is_empty() { r#", "y": [1, 2]"# } else { "" };
        scratch.write("new.json", format!(r#"{{"N": 2, "h": [1, 3]{outcomes}}}"#));
        scratch.hmcc("run m.hmc --data d.json --seed 1 --no-fail -o fit", 0);
        scratch.hmcc("predict fit --data new.json -o p.csv", 1).complains(&["m.hmc:2", "index"]);
        assert_eq!(scratch.list(""), ["d.json", "fit", "m.hmc", "new.json"]);
    }
}

#[test]
fn new_rows_may_be_of_any_groups_however_many_rows_each_had_in_the_fit() {
    let scratch = Scratch::with(MODEL);
    scratch.write("d.csv", "plot,x,y\n1,2,0.1\n2,4,3.8\n3,6,5.0\n");
    scratch.hmcc(&format!("{RUN} -o fit"), 0);
    let chains = [1, 2].map(|chain| scratch.csv(&format!("fit/chain-{chain}.csv")));
    for plots in [&[3, 1, 2][..], &[2, 2, 2], &[1, 2], &[3, 3, 1, 3]] {
        // At the fit's mean of `x`, a row's mean is its plot's effect.
        let rows: String = plots.iter().map(|plot| format!("{plot},4\n")).collect();
        scratch.write("new.csv", format!("plot,x\n{rows}"));
        scratch.hmcc("predict fit --data new.csv -o p.csv --force", 0);
        for (plot, row) in plots.iter().zip(1..) {
            let effect = chains.each_ref().map(|one| one.column(&format!("a.{plot}"))).concat();
            assert_eq!(scratch.csv("p.csv").column(&format!("mu.{row}")), effect);
        }
    }
}
