//! What `hmcc summary` prints, and what it reads.

use serde_json::Value;

use crate::harness::{Scratch, statistic};

const GRID: &str = "parameters { matrix[2, 2] b; real s_a; real s_b; }
    model { to_vector(b) ~ std_normal(); s_a ~ std_normal(); s_b ~ std_normal(); }
    generated quantities { array[3] real y = normal_rng({1, 2, 3}, 1); real one = 1; }";

fn names(report: &Value) -> String {
    let rows = report["summary"].as_array().unwrap().iter();
    rows.map(|row| row["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn patterns_choose_columns_whatever_was_kept() {
    let scratch = Scratch::with(GRID);
    scratch.hmcc("run m.hmc --seed 1 --thin 2 -o all", 0);
    scratch.hmcc("run m.hmc --seed 1 --thin 2 --keep s_a -o few", 0);
    for (patterns, chosen) in [
        ("s_*", "lp__ s_a s_b"),
        ("y[3],b[2,*],s_?", "lp__ b[2,1] b[2,2] s_a s_b y[3]"),
        ("b.1.2 --show y --show y[1]", "lp__ b[1,2] y[1] y[2] y[3]"),
    ] {
        let [all, few] = ["all", "few"]
            .map(|run| scratch.hmcc(&format!("summary {run} --json --show {patterns}"), 0).json());
        assert_eq!(names(&all), chosen);
        assert_eq!(all["summary"], few["summary"]);
    }
    let said = scratch.hmcc("summary few --show y[2]", 0);
    assert!(said.out.contains("y[2] ") && !said.out.contains("y[1]") && !said.out.contains("more"));
    scratch.hmcc("summary all --show t*", 2).complains(&["no output variable `t*`", "s_a, s_b"]);
    scratch.hmcc("summary all --show y[4]", 2).complains(&["from y[1] to y[3]"]);
}

#[test]
fn quantiles_are_chosen_for_the_table_the_json_and_the_csv() {
    let scratch = Scratch::with(GRID);
    scratch.hmcc("run m.hmc --seed 1 --chains 1 --draws 1001 -o r", 0);
    let mut draws = scratch.csv("r/chain-1.csv").column("b.2.1");
    draws.sort_by(f64::total_cmp);
    let line = "summary r --quantiles 0,2.5%,0.07,100%";
    scratch.hmcc(line, 0).prints(&["sd 0% 2.5% 7% 100% ess_bulk"]);
    let report = scratch.hmcc(&format!("{line} --json"), 0).json();
    for (key, rank) in [("q0", 0), ("q2.5", 25), ("q7", 70), ("q100", 1000)] {
        assert!((statistic(&report, "b[2,1]", key) - draws[rank]).abs() < 1e-12);
    }
    let said = scratch.hmcc(&format!("{line} --csv"), 0);
    let lines: Vec<&str> = said.complains(&["Verdict"]).out.lines().collect();
    assert_eq!(lines[0], "name,mean,mcse,sd,q0,q2.5,q7,q100,ess_bulk,ess_tail,rhat");
    assert_eq!(lines[11], "one,1.0,nan,0.0,1.0,1.0,1.0,1.0,nan,nan,nan");
    let mean = lines[3].strip_prefix("\"b[2,1]\",").unwrap().split(',').next().unwrap();
    assert_eq!(mean.parse(), Ok(statistic(&report, "b[2,1]", "mean")));
    scratch.hmcc("summary r --quantiles 5,95", 2).complains(&["2.5%"]);
    scratch.hmcc("summary r --csv --json", 2);
}

#[test]
fn a_runs_own_csv_files_give_its_summary() {
    let scratch = Scratch::with(GRID);
    let run = scratch.hmcc("run m.hmc --seed 1 --chains 2 --save-warmup --json -o r", 0).json();
    let files = scratch.hmcc("summary r/chain-1.csv r/chain-2.csv --json", 0).json();
    for key in ["summary", "verdict", "e_bfmi", "draws"] {
        assert_eq!(files[key], run[key]);
    }
    scratch.hmcc("summary r/chain-1.csv r/chain-1.csv", 1).complains(&["repeat a random stream"]);
}

/// A simulated file in CmdStan's layout, with two rows of warmup.
fn cmdstan(rows: &[&str]) -> String {
    let head = "# model = toy_model\n# method = sample (Default)\n#   sample\n#     num_samples = 4\n\
                #     save_warmup = true\n#     thin = 1 (Default)\n#     algorithm = hmc (Default)\n\
                #             max_depth = 3\n\
                lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__,a.1,a.2,z\n\
                -1,1,1,1,1,1,1,900,900,0\n-1,1,1,1,1,1,1,900,900,0\n# Adaptation terminated\n\
                # Step size = 0.9\n# Diagonal elements of inverse mass matrix:\n# 1.1, 0.9\n";
    format!("{head}{}\n# \n#  Elapsed Time: 0.01 seconds (Warm-up)\n", rows.join("\n"))
}

#[test]
fn cmdstans_files_are_read() {
    let scratch = Scratch::with("");
    let rows = [
        "-7,0.9,0.9,2,3,0,8,1,1e-2,0",
        "-6,0.9,0.9,3,7,0,7,2,2e-2,0",
        "-8,0.9,0.9,2,3,1,9,3,3e-2,+inf",
        "-7,0.9,0.9,2,3,0,7,6,4e-2,NaN",
    ];
    scratch.write("1.csv", cmdstan(&rows));
    scratch.write("2.csv", cmdstan(&[rows[1], rows[0], rows[0], rows[0]]).replace('\n', "\r\n"));
    let report = scratch.hmcc("summary 1.csv 2.csv --json", 3).json();
    assert_eq!(names(&report), "lp__ a[1] a[2] z");
    assert_eq!(statistic(&report, "a[1]", "mean"), 17.0 / 8.0);
    let counts = ["chains", "draws", "divergences", "depth_limited"].map(|key| &report[key]);
    assert_eq!(counts, [2, 4, 1, 2]);

    // CmdStan has shown a model without parameters in both these ways.
    let head = "# algorithm = hmc\n# save_warmup = true\nlp__,accept_stat__,n,y\n";
    let no_sampler = format!("{head}0,0,7,1\n0,0,7,3\n");
    for text in [
        no_sampler,
        cmdstan(&rows).replace("# 1.1, 0.9", "# ").replace("NaN", "0").replace("+inf", "0"),
    ] {
        scratch.write("none.csv", text);
        scratch.hmcc("summary none.csv", 0).prints(&["no parameters"]);
    }

    scratch.write("short.csv", cmdstan(&rows[1..]));
    scratch.hmcc("summary short.csv", 3).prints(&["has not finished"]);
    for (from, to, why) in [
        ("a.2,z", "a.2,w", "columns differ"),
        ("sample (Default)", "optimize", "`optimize`"),
        ("lp__,", "id,", "nor a CSV file of Stan's draws"),
        ("a.2,z", "a.2,=z", "nor a CSV file of Stan's draws"),
        ("3e-2", "three", "line 18 has `three`"),
    ] {
        scratch.write("bad.csv", cmdstan(&rows).replace(from, to));
        scratch.hmcc("summary 2.csv bad.csv", 1).complains(&["bad.csv", why]);
    }
}

#[test]
fn shells_get_completions() {
    let scratch = Scratch::with("");
    for shell in ["bash", "zsh", "fish"] {
        scratch.hmcc(&format!("completions {shell}"), 0).prints(&["resume", "until-ess"]);
    }
}
