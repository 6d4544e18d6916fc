//! Job arrays: the folders of `--chain K`, read as one run.

use std::sync::atomic::AtomicBool;

use hmcc::StoredRun;

use crate::harness::{BELL, Scratch, assert_mean, statistic};

const NOISY: &str = "data { real centre; } parameters { real x; } model { x ~ normal(centre, 2); }
                     generated quantities { array[2] real y = normal_rng({x, -x}, 1); }";

fn job(scratch: &Scratch, flags: &str) {
    scratch.hmcc(&format!("run m.hmc --no-fail {flags}"), 0);
}

#[test]
fn jobs_lie_side_by_side_and_are_summarised_together() {
    let scratch = Scratch::with(BELL);
    for chain in [10, 2, 3, 2] {
        job(&scratch, &format!("--seed 5 --chain {chain}"));
    }
    assert_eq!(scratch.list("hmcc-runs"), [".gitignore", "m-seed-5", "m-seed-5-2"]);
    let said = scratch.hmcc("summary hmcc-runs/m-seed-5 --json", 0).json();
    assert_eq!([&said["chains"], &said["draws"], &said["transitions"]], [3, 1000, 3000]);
    assert_mean(&said, "x", 3.0);
    let mixed = "summary hmcc-runs/m-seed-5/chain-2 m.hmc";
    scratch.hmcc(mixed, 1).complains(&["m.hmc: not a run folder"]);
    let draws = [2, 3, 10]
        .map(|k| scratch.csv(&format!("hmcc-runs/m-seed-5/chain-{k}/chain-{k}.csv")).column("x"));
    let mean = draws.concat().iter().sum::<f64>() / 3000.0;
    assert!((statistic(&said, "x", "mean") - mean).abs() < 1e-12);
}

#[test]
fn only_chains_of_one_posterior_are_joined() {
    let scratch = Scratch::with(NOISY);
    job(&scratch, "--set centre=1 --seed 1 --chain 1 -o a");
    job(&scratch, "--set centre=2 --seed 1 --chain 2 -o data");
    job(&scratch, "--set centre=1 --seed 1 --chains 2 -o again");
    job(&scratch, "--set centre=1 --seed 1 --chain 2 --thin 2 -o thin");
    job(&scratch, "--set centre=1.0 --seed 1 --chain 2 --draws 700 --keep x -o b");
    scratch.write("m.hmc", NOISY.replace("centre, 2", "centre, 3"));
    job(&scratch, "--set centre=1 --seed 1 --chain 2 -o model");
    for (other, why) in [
        ("data", "data differ"),
        ("model", "models differ"),
        ("again", "chain 1 of seed 1"),
        ("a", "repeat a random stream"),
        ("thin", "thinned differently"),
    ] {
        scratch.hmcc(&format!("summary a {other}"), 1).complains(&[why]);
    }
    let line = "run m.hmc --set centre=1 --seed 1 --chain 2 -o a";
    scratch.hmcc(line, 1).complains(&["a folder of its own"]);
    scratch.hmcc("summary b a --all", 0).prints(&["cut to 700 draws", "y[2]"]);
    let runs = StoredRun::open_each(&["a", "model", "b", "again"].map(|name| scratch.path(name)));
    let chains: Vec<usize> = runs.unwrap().iter().map(|run| run.chains().len()).collect();
    assert_eq!(chains, [2, 1, 2]);
}

#[test]
fn seeds_may_differ_unless_they_make_the_data() {
    let scratch = Scratch::with(NOISY);
    for seed in [1, 2] {
        job(&scratch, &format!("--set centre=1 --seed {seed} --chains 1 -o all/{seed}"));
        job(&scratch, &format!("--set centre=1 --seed {seed} --chains 1 --keep x -o few/{seed}"));
    }
    let written = [1, 2].map(|seed| scratch.csv(&format!("all/{seed}/chain-1.csv")).column("y.2"));
    for folder in ["all", "few"] {
        let run = StoredRun::open(&scratch.path(folder)).unwrap();
        let draws = run.draws(&[0..1, 2..3], 2, &AtomicBool::new(false)).unwrap();
        assert_eq!(draws.names(), ["x", "y.2"]);
        assert_eq!((draws.chains(), draws.column(1).unwrap()), (vec![1, 2], written.to_vec()));
    }

    let random =
        NOISY.replace("data { real centre; }", "transformed data { real centre = f_rng(); }");
    scratch.write(
        "m.hmc",
        format!("functions {{ real f_rng() {{ return normal_rng(0, 9); }} }} {random}"),
    );
    for (seed, chain) in [(1, 1), (1, 2), (2, 3)] {
        job(&scratch, &format!("--seed {seed} --chain {chain} --keep x -o {chain}"));
    }
    scratch.hmcc("summary 1 2 --all", 0);
    scratch.hmcc("summary 1 3", 1).complains(&["transformed data", "seeds"]);
}

#[test]
fn outputs_are_not_computed_from_edited_data() {
    let scratch = Scratch::with(NOISY);
    job(&scratch, "--set centre=1 --seed 1 --keep x -o r");
    scratch.write("r/model.data.json", r#"{"centre": 50}"#);
    scratch.hmcc("summary r --all", 1).complains(&["changed after the run"]);
}
