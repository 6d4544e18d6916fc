//! Runs that are stopped, resumed and extended.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use hmcc::inference::{Purpose, stream};
use rand::RngExt;
use serde_json::{Value, json};

use crate::harness::{BELL, Scratch, assert_mean, results, statistic};

/// It is re-centred, rejects points, diverges at that wall, and has outputs that are random or fail.
pub const AWKWARD: &str = "
    transformed data { real shift = normal_rng(0, 1); }
    parameters { real<lower=0> tau; vector[3] theta; real wall; }
    model {
      tau ~ lognormal(0, 1);
      theta ~ normal(shift, tau);
      wall ~ std_normal();
      if (wall > 2) reject(\"past the wall\");
    }
    generated quantities { real y = normal_rng(theta[1], wall + 2); }";

#[track_caller]
pub fn assert_same(scratch: &Scratch, folder: &str, whole: &str) {
    let (found, expected) = (results(scratch, folder), results(scratch, whole));
    assert_eq!(found.1, expected.1);
    assert!(found.0 == expected.0, "the files of {folder} differ from those of {whole}");
}

pub fn edit(scratch: &Scratch, name: &str, change: impl FnOnce(&mut Value)) {
    let mut json = serde_json::from_str(&scratch.read(name)).unwrap();
    change(&mut json);
    scratch.write(name, json.to_string());
}

/// Signals a command once it `is_due`, and says whether it was still running.
fn stop(scratch: &Scratch, line: &str, signal: &str, is_due: impl Fn() -> bool) -> bool {
    let mut child =
        scratch.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        if is_due() {
            let kill = format!("kill -{signal} {}", child.id());
            Command::new("sh").args(["-c", &kill]).status().unwrap();
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    let status = child.wait().unwrap();
    assert!(matches!(status.code(), None | Some(0 | 130)), "{line}: {status}");
    !status.success()
}

/// `HMCC_KILL_ROUNDS=50` makes this test longer.
#[test]
fn runs_that_are_killed_at_random_moments_make_the_same_draws() {
    let rounds = std::env::var("HMCC_KILL_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let cases = [
        "--warmup 2000 --draws 4000",
        "--warmup 1000 --draws 6000 --thin 3 --save-warmup --keep y,tau",
        "--until-ess 3000 --metric dense",
        "--sampler metropolis --draws 30000 --thin 7",
        "--sampler hmc --draws 3000",
        "--sampler riemannian --warmup 100 --draws 200 --steps 3",
    ];
    let mut stopped = 0;
    for (seed, flags) in cases.iter().cycle().take(rounds * cases.len()).enumerate() {
        let (scratch, mut rng) =
            (Scratch::with(AWKWARD), stream(seed as u64, 0, 0, Purpose::Start));
        let run = format!("run m.hmc --no-fail --chains 3 --seed {seed} {flags}");
        scratch.hmcc(&format!("{run} --threads 1 -o whole"), 0);
        let size = |name| scratch.path(name).metadata().map_or(0, |file| file.len());
        let mut marks = [0.0, rng.random(), rng.random(), rng.random::<f64>()];
        marks.sort_by(f64::total_cmp);
        let mut line = format!("{run} -o r");
        for mark in marks.map(|share| share * size("whole/chain-2.bin") as f64) {
            let is_due = || size("r/run.json") > 0 && size("r/chain-2.bin") >= mark as u64;
            let signal = ["KILL", "KILL", "INT", "TERM"][rng.random_range(0..4)];
            stopped += usize::from(stop(&scratch, &line, signal, is_due));
            line = format!("resume r --no-fail --threads {}", rng.random_range(1..4));
        }
        scratch.hmcc(&line, 0);
        assert_same(&scratch, "r", "whole");
    }
    assert!(stopped > 0);
}

#[test]
fn an_extended_run_is_the_longer_run() {
    let independent = "generated quantities { real y = normal_rng(0, 1); }";
    for (model, flags) in
        [(AWKWARD, ""), (AWKWARD, "--thin 4 --save-warmup --keep y"), (independent, "")]
    {
        let scratch = Scratch::with(model);
        let run = format!("run m.hmc --no-fail --json --chains 2 --seed 3 {flags}");
        let whole = scratch.hmcc(&format!("{run} --draws 900 -o whole"), 0).json();
        scratch.hmcc(&format!("{run} --draws 301 -o r"), 0);
        scratch.hmcc("resume r --draws 300", 2).complains(&["already has 301 draws"]);
        scratch.hmcc("resume r --draws 302 --no-fail", 0);
        let longer = scratch.hmcc("resume r --draws 900 --no-fail --json", 0).json();
        assert_same(&scratch, "r", "whole");
        for key in ["summary", "verdict", "notes", "divergences", "transitions", "gradients"] {
            assert_eq!(longer[key], whole[key]);
        }
        if model == AWKWARD {
            assert_eq!(whole["incidents"].as_array().unwrap().len(), 2);
            assert!(whole["divergences"] != 0 && whole["notes"].to_string().contains("re-centred"));
        }
        let before = scratch.read("r/outcome.json");
        assert_eq!(scratch.hmcc("resume r --no-fail --json", 0).json(), longer);
        assert_eq!(scratch.read("r/outcome.json"), before);
    }
}

#[test]
fn a_report_goes_when_its_draws_change() {
    let scratch = Scratch::with(BELL);
    let hmcc = |line: &str| drop(scratch.hmcc(line, 0));
    let job = |chain| {
        hmcc(&format!(
            "run m.hmc --seed 1 --chain {chain} --draws 20 --no-fail --force -o fit/{chain}"
        ))
    };
    let pages = [
        "fit/1/report.html",
        "fit/2/report.html",
        "fit/report.html",
        "fit/1/kept.html",
        "report.html",
    ];
    let left = || pages.map(|page| scratch.path(page).exists());
    [1, 2].into_iter().for_each(job);
    for runs in ["fit/1", "fit/2", "fit", "fit/1 -o fit/1/kept.html", "fit/1 fit/2"] {
        hmcc(&format!("report {runs}"));
    }
    hmcc("resume fit/1 --no-fail");
    assert_eq!(left(), [true; 5]);
    hmcc("resume fit/1 --draws 30 --no-fail");
    assert_eq!(left(), [false, true, false, true, true]);
    // One job is replaced, and one is added.
    for chain in [2, 3] {
        hmcc("report fit");
        job(chain);
        assert_eq!(left(), [false, false, false, true, true]);
    }

    scratch.write("fit/1/report.html", "mine");
    scratch.write("fit/report.html", "mine");
    hmcc("resume fit/1 --draws 40 --no-fail");
    assert_eq!(
        ["fit/1/report.html", "fit/report.html"].map(|page| scratch.read(page)),
        ["mine"; 2]
    );
}

#[test]
fn another_build_does_not_pass_for_the_same() {
    for (key, value, words) in
        [("hmcc", "0.0.1", "hmcc 0.0.1 began it"), ("kernels", "neon", "began with neon kernels")]
    {
        let scratch = Scratch::with(BELL);
        scratch.hmcc("run m.hmc --seed 1 -o r", 0);
        let before = scratch.csv("r/chain-1.csv").rows;
        edit(&scratch, "r/run.json", |manifest| manifest[key] = value.into());
        for line in ["resume r --draws 1500", "summary r"] {
            scratch.hmcc(line, 0).prints(&["may differ from an unbroken run's", words]);
        }
        assert_eq!(scratch.csv("r/chain-1.csv").rows[..1000], before);
    }
}

#[test]
fn what_does_not_belong_to_the_run_is_refused_and_changes_nothing() {
    let scratch = Scratch::with(BELL);
    scratch.hmcc("run m.hmc --seed 1 -o r", 0);
    let before = results(&scratch, "r");
    scratch.write("r/model.hmc", BELL.replace("3, 2", "30, 2"));
    scratch.hmcc("resume r --draws 2000", 1).complains(&["changed after the run"]);
    scratch.write("r/model.hmc", BELL);
    edit(&scratch, "r/adaptation.json", |all| all["metric"]["scales"] = json!([1, 2]));
    scratch.hmcc("resume r --draws 2000", 1).complains(&["do not fit its model"]);
    fs::remove_file(scratch.path("r/adaptation.json")).unwrap();
    scratch.hmcc("resume r --draws 2000", 1).complains(&["adaptation.json is missing"]);
    assert!(results(&scratch, "r") == before);
}

#[test]
fn a_run_of_format_1_is_extended() {
    for killed in [false, true] {
        let scratch = Scratch::with("");
        scratch.copy_in("tests/format-1", "r");
        let before = scratch.csv("r/chain-2.csv").rows;
        if killed {
            fs::remove_file(scratch.path("r/outcome.json")).unwrap();
        }
        scratch.hmcc("resume r --draws 2000", 0).prints(&["went on from its last draws"]);
        assert_eq!(scratch.csv("r/chain-2.csv").rows[..40], before);
        let report = scratch.hmcc("summary r --all --json", 0).json();
        assert_eq!(
            [&report["draws"], &report["transitions"], &report["warmup"]],
            [2000, 4000, 230]
        );
        assert_mean(&report, "twice", 6.0);
        assert!((statistic(&report, "x", "sd") - 2.0).abs() < 0.2);
    }
}

/// The first release re-centred `x` alone, and wrote no checkpoint.
#[test]
fn a_run_that_centred_fewer_elements_is_extended_and_integrated() {
    let scratch = Scratch::with(
        "parameters { real v; vector[2] x; real<lower=0, upper=1> p; }
         model { v ~ normal(0, 1); x ~ normal(0, exp(v / 2)); p ~ beta(2 + exp(v), 3); }",
    );
    scratch.hmcc("run m.hmc --seed 1 --draws 1000 -o r", 0);
    edit(&scratch, "r/adaptation.json", |all| {
        all["centring"] = json!({"precision": [0, 0], "centre": [0, 0], "influence": [1, 1]});
    });
    fs::remove_file(scratch.path("r/checkpoint.json")).unwrap();
    let evidence = scratch.hmcc("evidence r --json", 0).json();
    let [log, error] =
        ["log_evidence", "standard_error"].map(|key| evidence[key].as_f64().unwrap());
    assert!(log.abs() < 4.5 * error && error < 0.05, "{evidence}");
    for draws in [1500, 2000] {
        let report = scratch.hmcc(&format!("resume r --draws {draws} --json"), 0).json();
        assert_mean(&report, "v", 0.0);
    }
}

#[test]
fn a_centred_run_goes_on_soundly_without_a_checkpoint() {
    let scratch = Scratch::with(
        "parameters { real v; vector[4] x; } model { v ~ normal(0, 3); x ~ normal(0, exp(v / 2)); }",
    );
    scratch
        .hmcc("run m.hmc --seed 1 --draws 50 --thin 2 --no-fail -o r", 0)
        .prints(&["re-centred"]);
    fs::remove_file(scratch.path("r/checkpoint.json")).unwrap();
    let report = scratch.hmcc("resume r --draws 2000 --json", 0).json();
    assert_mean(&report, "v", 0.0);
    assert!((statistic(&report, "v", "sd") - 3.0).abs() < 0.2);
}

#[test]
fn a_run_goes_on_until_its_effective_sample_size() {
    let scratch = Scratch::with(BELL);
    let least = |report: &Value| {
        let sizes = ["x", "lp__"]
            .map(|name| ["ess_bulk", "ess_tail"].map(|key| statistic(report, name, key)));
        sizes.concat().into_iter().fold(f64::MAX, f64::min)
    };
    let report =
        scratch.hmcc("run m.hmc --seed 1 --until-ess 6000 --threads 3 -o r --json", 0).json();
    assert!((6000.0..9000.0).contains(&least(&report)) && report["ending"] == "ess");
    scratch.hmcc("run m.hmc --seed 1 --until-ess 6000 --threads 1 -o again", 0);
    assert_same(&scratch, "again", "r");
    scratch.hmcc(&format!("run m.hmc --seed 1 --draws {} -o plain", report["draws"]), 0);
    assert!(results(&scratch, "plain").0 == results(&scratch, "r").0);
    assert!(least(&scratch.hmcc("resume r --until-ess 10000 --json", 0).json()) >= 10000.0);
}

#[test]
fn a_run_of_no_stated_length_goes_on_only_for_too_few_effective_draws() {
    let scratch = Scratch::with(BELL);
    let run = |flags: &str| {
        scratch.hmcc(&format!("run m.hmc --seed 1 --json --no-fail {flags}"), 0).json()
    };
    assert_eq!(run("")["draws"], 1000);
    // Thinning leaves 288 of the first draws.
    let report = run("--thin 14 -o r");
    let kept = report["draws"].as_u64().unwrap();
    assert!([143, 286, 572].contains(&kept) && report["verdict"]["trust"] == "sound", "{report}");
    assert!(report["notes"].to_string().contains("too few effective draws, so the run went on to"));
    run(&format!("--thin 14 --draws {} -o plain", kept * 14 / 1000 * 1000));
    assert!(results(&scratch, "plain").0 == results(&scratch, "r").0);
    assert_eq!(run("--thin 14 --draws 1000")["draws"], 72);
    assert_eq!(run("--thin 14 --chain 2")["draws"], 72);

    scratch.write(
        "m.hmc",
        "parameters { real x; } model { x ~ std_normal(); if (x > 3) reject(\"no\"); }",
    );
    assert_eq!(run("--thin 14")["draws"], 72);
    scratch.write("m.hmc", "parameters { real x; } model { abs(x) ~ normal(1, 0.01); }");
    scratch.write("low.json", r#"{"x": -1}"#);
    scratch.write("high.json", r#"{"x": 1}"#);
    assert_eq!(run("--starts 0 --chains 2 --init low.json --init high.json")["draws"], 1000);
}

#[test]
fn an_effective_sample_size_that_is_out_of_reach_ends_the_run() {
    let scratch = Scratch::with(BELL);
    let said = scratch.hmcc("run m.hmc --seed 1 --until-ess 9000 --draws 1200", 0);
    said.prints(&["4 chains of 1,200 draws", "short of an ESS of 9,000", "most that were allowed"]);
    scratch.hmcc("run m.hmc --seed 1 --until-ess 2000000000", 0).prints(&["far too few"]);
    scratch.write("m.hmc", "parameters { real x; } model { abs(x) ~ normal(1, 0.01); }");
    scratch.write("low.json", r#"{"x": -1}"#);
    scratch.write("high.json", r#"{"x": 1}"#);
    let line =
        "run m.hmc --seed 1 --until-ess 400 --starts 0 --chains 2 --init low.json --init high.json";
    scratch.hmcc(line, 3).prints(&["hardly grows", "separate modes"]);
}

#[test]
fn a_time_limit_leaves_a_run_that_can_go_on() {
    let scratch = Scratch::with(BELL);
    let run = "run m.hmc --seed 1 --chains 3 --threads 1 --thin 50 --no-fail";
    let said = scratch.hmcc(&format!("{run} --draws 2000000000 --time-limit 0.4s -o r --json"), 0);
    assert_eq!(said.json()["ending"], "time_limit");
    let outcome = results(&scratch, "r").1;
    let made = outcome["chains"].as_array().unwrap().iter().map(|chain| chain["draws"].as_u64());
    let draws = made.max().flatten().unwrap() + 1;
    said.complains(&["time limit", "hmcc resume r"]);
    scratch.hmcc(&format!("resume r --no-fail --draws {draws}"), 0);
    scratch.hmcc(&format!("{run} --draws {draws} -o whole"), 0);
    assert_same(&scratch, "r", "whole");

    let said = scratch.hmcc("run m.hmc --warmup 2000000000 --time-limit 0.1", 3);
    said.complains(&["before the first draw"]);
    scratch.hmcc("run m.hmc --time-limit soon", 2).complains(&["such as 90s"]);
}

#[test]
fn a_run_remembers_its_limit_on_steps() {
    let scratch = Scratch::with(
        "transformed data { real s = 0; for (i in 1:1000) s += 0.001; }
        parameters { real x; } model { x ~ normal(s, 1); }",
    );
    let refusal = ["at least 3000 steps", "limit of 2000 steps", "with --step-limit"];
    scratch.hmcc("run m.hmc --step-limit 2000", 1).complains(&refusal);
    scratch.hmcc("run m.hmc --seed 1 --output fit --step-limit 5000", 0);
    edit(&scratch, "fit/run.json", |run| {
        assert_eq!(run["step_limit"], 5000);
        run["step_limit"] = json!(2000);
    });
    scratch.hmcc("resume fit --draws 2000", 1).complains(&refusal[..2]);
}
