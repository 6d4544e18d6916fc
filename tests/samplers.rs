//! Each sampler on targets with exact answers, and what it says when it cannot serve.

use std::fs;

use serde_json::Value;

use crate::harness::{BELL, Scratch, assert_mean, has, repository, statistic};

fn example(name: &str) -> Scratch {
    Scratch::with(
        &fs::read_to_string(repository(&format!("examples/tutorial/{name}.hmc"))).unwrap(),
    )
}

fn report(scratch: &Scratch, flags: &str, status: i32) -> Value {
    scratch.hmcc(&format!("run m.hmc --seed 1 --json {flags}"), status).json()
}

#[track_caller]
fn assert_means(report: &Value, means: &[(&str, f64)], effective_draws: f64) {
    for &(name, exact) in means {
        assert_mean(report, name, exact);
        assert!(statistic(report, name, "ess_bulk") > effective_draws, "{name}: {report}");
    }
}

fn gets_the_means(sampler: &str, draws: usize) {
    let targets: [(&str, &[(&str, f64)]); 3] = [
        ("bell", &[("x", 0.0), ("x_squared", 1.0)]),
        ("coin", &[("p", 0.5 / 42.5)]),
        ("three_hills", &[("x[1]", 1.4 / 3.0), ("x[2]", -0.8)]),
    ];
    for (name, means) in targets {
        let report = report(&example(name), &format!("--sampler {sampler} --draws {draws}"), 0);
        assert_means(&report, means, 300.0);
        assert_eq!(report["sampler"], sampler);
    }
}

#[test]
fn nuts_gets_the_means() {
    gets_the_means("nuts", 1000);
}

#[test]
fn hmc_gets_the_means() {
    gets_the_means("hmc", 2000);
}

#[test]
fn metropolis_gets_the_means() {
    gets_the_means("metropolis", 10_000);
}

#[test]
fn riemannian_gets_the_means() {
    gets_the_means("riemannian", 500);
}

#[test]
fn riemannian_gets_the_means_of_a_funnel_as_it_is_written() {
    // The distribution of v is the same in five dimensions as in ten, and the work far less.
    let scratch = example("funnel");
    scratch.write("m.hmc", scratch.read("m.hmc").replace("vector[9]", "vector[4]"));
    let report = report(&scratch, "--sampler riemannian --no-centring --draws 150 --no-fail", 0);
    let means = [("v", 0.0), ("v_squared", 9.0), ("in_neck", 0.047_790_352_272_814_7)];
    assert_means(&report, &means, 100.0);
    assert!(!report["notes"].to_string().contains("re-centred"));
}

#[test]
fn a_seed_gives_the_same_draws_on_any_number_of_threads() {
    let scratch = example("three_hills");
    for sampler in ["hmc", "metropolis", "riemannian"] {
        let [one, two] = [1, 2].map(|threads| {
            let flags = format!("--sampler {sampler} --draws 20 --warmup 30 --threads {threads}");
            report(&scratch, &format!("{flags} --no-fail --force -o out"), 0);
            scratch.csv("out/chain-2.csv")
        });
        assert_eq!(one, two);
    }
}

#[test]
fn hmc_takes_the_steps_that_it_is_given() {
    let scratch = Scratch::with(BELL);
    let report = report(&scratch, "--sampler hmc --steps 7 --step-size 0.2 -o out", 0);
    assert_eq!(report["gradients"]["sampling"], 4 * 1000 * 7);
    let csv = scratch.csv("out/chain-1.csv");
    assert!(csv.column("n_leapfrog__").iter().all(|&steps| steps == 7.0));
    assert!(csv.column("stepsize__").iter().all(|size| (0.139..0.261).contains(size)));
    scratch.hmcc("run m.hmc --steps 7", 2).complains(&["hmc or riemannian"]);
}

#[test]
fn the_advice_suits_the_sampler() {
    let flags = "--sampler metropolis --set D=100 --warmup 2000 --max-depth 1";
    let slow = report(&example("normal"), flags, 3);
    let verdict = slow["verdict"].to_string();
    has(&verdict, &["too few effective draws", "--sampler nuts"]);
    assert!(
        ["E-BFMI", "depth", "improper"].iter().all(|word| !verdict.contains(word)),
        "{verdict}"
    );
    assert_eq!((&slow["gradients"]["sampling"], &slow["e_bfmi"][0]), (&4000.into(), &"nan".into()));

    for sampler in ["hmc --steps 20 --step-size 5", "metropolis --step-size 1000"] {
        let stuck = report(&Scratch::with(BELL), &format!("--sampler {sampler}"), 3);
        has(&stuck["verdict"]["advice"].to_string(), &["smaller --step-size"]);
    }
}

#[test]
fn an_improper_posterior_is_named_by_every_sampler() {
    let scratch = Scratch::with("parameters { real x; } model {}");
    for sampler in ["metropolis", "hmc --steps 2", "riemannian --steps 2"] {
        let report = report(&scratch, &format!("--sampler {sampler} --draws 300"), 3);
        has(&report["verdict"]["advice"].to_string(), &["improper"]);
    }
}

/// The starts climb to the mode, which is at the wall.
#[test]
fn metropolis_leaves_a_wall_at_which_it_starts() {
    let model = r#"parameters { real x; } model { if (x < 0) reject("no"); x ~ std_normal(); }"#;
    let report = report(&Scratch::with(model), "--sampler metropolis --draws 3000", 0);
    assert_means(&report, &[("x", std::f64::consts::FRAC_2_PI.sqrt())], 400.0);
}

#[test]
fn unsolved_riemannian_steps_are_counted() {
    let flags = "--sampler riemannian --step-size 1 --steps 3 --draws 100 --no-fail";
    let report = report(&example("three_hills"), flags, 0);
    assert!(report["unsolved"].as_u64().unwrap() > 40, "{report}");
    has(&report["notes"].to_string(), &["did not converge"]);
    has(&report["verdict"].to_string(), &["could not be solved"]);
}

#[test]
fn riemannian_refuses_many_dimensions_and_solvers_and_leaves_no_folder() {
    let scratch = example("normal");
    scratch.hmcc("run m.hmc --sampler riemannian --set D=101", 2).complains(&["at most 100"]);
    let model = "functions { vector decay(real t, vector y) { return -y; } }
        parameters { vector[1] y; } model { y ~ std_normal();
        target += ode_rk45(decay, y, 0, {1})[1, 1]; }";
    scratch.write("m.hmc", model);
    scratch.hmcc("run m.hmc --sampler riemannian", 1).complains(&["m.hmc:3", "third derivatives"]);
    assert_eq!(scratch.list(""), ["m.hmc"]);

    scratch.write("m.hmc", model.replace("model {", "model { while (y[1] > 99) {}"));
    scratch.hmcc("run m.hmc --sampler riemannian", 1).complains(&["m.hmc:3", "third derivatives"]);
}
