//! The options of `hmcc run` and `hmcc summary`.

use crate::harness::{BELL, Scratch, assert_mean, has};

const DERIVED: &str = "parameters { real x; vector<lower=0>[2] s; }
transformed parameters { real t = x + s[1]; }
model { x ~ normal(3, 2); s ~ gamma(3, 1); }
generated quantities { real y = normal_rng(x, 1); }";

/// Stays where it starts, to many digits.
const FROZEN: &str = "--warmup 0 --step-size 1e-12 --max-depth 1 --draws 4 --no-fail --seed 1";

#[test]
fn a_seed_gives_the_same_draws_on_any_number_of_threads() {
    let scratch = Scratch::with(DERIVED);
    let seed =
        scratch.hmcc("run m.hmc --output a --threads 1 --json", 0).json()["seed"].as_u64().unwrap();
    scratch.hmcc(&format!("run m.hmc --output b --threads 3 --seed {seed}"), 0);
    scratch.hmcc(&format!("run m.hmc --output c --seed {}", seed + 1), 0);
    assert_eq!(scratch.csv("a/chain-4.csv"), scratch.csv("b/chain-4.csv"));
    assert_ne!(scratch.csv("a/chain-4.csv"), scratch.csv("a/chain-3.csv"));
    assert_ne!(scratch.csv("a/chain-4.csv"), scratch.csv("c/chain-4.csv"));
}

#[test]
fn every_metric_samples_and_counts_its_gradients() {
    let scratch = Scratch::with(DERIVED);
    for metric in ["auto", "unit", "diag", "dense", "low-rank"] {
        let said = scratch
            .hmcc(&format!("run m.hmc --metric {metric} --output {metric} --seed 2 --json"), 0);
        let report = said.json();
        assert_mean(&report, "y", 3.0);
        assert_mean(&report, "t", 6.0);
        let steps = (1..=4).flat_map(|chain| {
            scratch.csv(&format!("{metric}/chain-{chain}.csv")).column("n_leapfrog__")
        });
        assert!(report["gradients"]["sampling"].as_f64().unwrap() >= steps.sum());
        assert!(report["gradients"]["warmup"].as_u64().unwrap() > 0);
        assert_eq!(said.err, "");
    }
}

#[test]
fn thinning_and_saved_warmup_choose_rows_of_the_same_chain() {
    let scratch = Scratch::with(DERIVED);
    let run = "run m.hmc --seed 1 --warmup 100 --draws 50 --no-fail --output";
    scratch.hmcc(&format!("{run} all"), 0);
    let said = scratch.hmcc(&format!("{run} some --thin 3 --save-warmup"), 0);
    let every_third: Vec<_> = scratch.csv("all/chain-2.csv").rows.into_iter().step_by(3).collect();
    assert_eq!(scratch.csv("some/chain-2.csv").rows[34..], every_third);
    has(
        &scratch.read("some/chain-2.csv"),
        &["num_samples = 50 ", "num_warmup = 102 ", "save_warmup = 1", "thin = 3"],
    );
    assert_eq!(scratch.hmcc("summary some --no-fail", 0).out, said.out);
}

#[test]
fn variables_that_were_not_kept_are_computed_again() {
    let scratch = Scratch::with("#include body.stan\n");
    scratch.write("body.stan", DERIVED);
    let whole = scratch.hmcc("run m.hmc --seed 1 --output whole --json", 0).json();
    scratch.hmcc("run m.hmc --seed 1 --output part --keep t", 0);
    std::fs::remove_file(scratch.path("body.stan")).unwrap();
    assert_eq!(scratch.csv("part/chain-1.csv").names[7..], ["t"]);
    assert_eq!(scratch.hmcc("summary part --all --json", 0).json()["summary"], whole["summary"]);
    scratch.hmcc("run whole/include-1.hmc --keep z", 2).complains(&["`z`", "x, s, t, y"]);
}

#[test]
fn one_chain_runs_alone() {
    let scratch = Scratch::with(BELL);
    scratch.hmcc("run m.hmc --chain 7", 2).complains(&["--seed"]);
    scratch.hmcc("run m.hmc --chain 7 --seed 1 --output a", 0).prints(&["chain 7"]);
    scratch.hmcc("run m.hmc --chain 8 --seed 1 --output b", 0);
    assert_ne!(scratch.csv("a/chain-7.csv"), scratch.csv("b/chain-8.csv"));
    assert!(!scratch.path("a/chain-1.csv").exists());
}

#[test]
fn chains_start_where_they_are_told() {
    let scratch = Scratch::with(
        "parameters { real low; real<lower=low> x; real free; }
         model { low ~ normal(0, 1); x ~ normal(0, 1); free ~ normal(0, 1); }",
    );
    scratch.write("a.json", r#"{"x": 0.75}"#);
    scratch.write("b.json", r#"{"low": -7, "x": -5, "fre": 1}"#);
    let start = |chain, name| scratch.csv(&format!("r/chain-{chain}.csv")).column(name)[0];
    let run = |flags, status| {
        scratch.hmcc(&format!("run m.hmc {FROZEN} --output r --force {flags}"), status)
    };
    run("--init 0", 0);
    assert!(start(3, "free").abs() < 1e-9 && (start(3, "x") - 1.0).abs() < 1e-9);
    run("--init a.json", 0);
    assert!((1..=4).all(|chain| (start(chain, "x") - 0.75).abs() < 1e-9));
    assert!((start(1, "free") - start(2, "free")).abs() > 1e-3);
    run("--chains 2 --init a.json --init b.json", 0).complains(&["b.json", "`fre`"]);
    assert!((start(1, "x") - 0.75).abs() < 1e-9 && (start(2, "x") + 5.0).abs() < 1e-9);
    run("--init a.json --init b.json", 2).complains(&["4 chains"]);
    scratch.write("a.json", r#"{"low": 1, "x": 0}"#);
    run("--init a.json", 1).complains(&["m.hmc:1", "initial values"]);
}

#[test]
fn options_out_of_range_are_the_command_lines_fault() {
    let scratch = Scratch::with(BELL);
    for flags in [
        "--chains 0",
        "--draws -5",
        "--thin 0",
        "--target-accept 1",
        "--max-depth 0",
        "--step-size nan",
        "--init -1",
    ] {
        scratch.hmcc(&format!("run m.hmc {flags}"), 2);
    }
    assert_eq!(scratch.list(""), ["m.hmc"]);
}

#[test]
fn a_model_without_parameters_is_a_simulation() {
    let scratch = Scratch::with(
        "transformed data { real once = normal_rng(0, 1); }
        generated quantities { real shared = once; real y = normal_rng(5, 1); }",
    );
    assert_mean(&scratch.hmcc("run m.hmc --seed 1 --output r --json", 0).json(), "y", 5.0);
    assert_eq!(
        scratch.csv("r/chain-1.csv").column("shared"),
        scratch.csv("r/chain-2.csv").column("shared")
    );
    scratch.hmcc("run m.hmc --chains 1 --draws 1 --save-warmup --output one", 0);
    scratch.hmcc("summary one", 0).prints(&["no parameters"]);
    scratch.hmcc("summary r/chain-1.csv", 0).prints(&["no parameters"]);
}

#[test]
fn ten_thousand_columns_fit_a_screen() {
    let scratch = Scratch::with(
        "parameters { vector[40] x; } model { x ~ std_normal(); }
         generated quantities { vector[10000] wide = rep_vector(x[1], 10000); }",
    );
    let said = scratch.hmcc("run m.hmc --seed 1 --chains 2 --draws 200 --no-fail --output r", 0);
    assert!(
        said.out.lines().count() < 48 && said.out.lines().all(|line| line.len() <= 80),
        "{}",
        said.out
    );
    said.prints(&["abridged", "(17 more) worst:", "(9,997 more)"]);
    let report = scratch.hmcc("summary r --json --no-fail", 0).json();
    assert_eq!(report["summary"].as_array().unwrap().len(), 1 + 40 + 10_000);
    let chosen = scratch.hmcc("summary r --show x --no-fail", 0);
    assert!(chosen.out.contains("x[40]") && !chosen.out.contains("abridged"));
}
