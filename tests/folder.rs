//! The run folder: what it holds, and what a run may and may not destroy.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{BELL, Scratch, assert_mean, has};

#[test]
fn the_files_are_as_documented() {
    let scratch = Scratch::with(
        "data { real rate; } parameters { real<lower=0> s; } model { s ~ exponential(rate); }
         generated quantities { matrix[2, 2] a = [[1, 2], [3, 4]]; tuple(int, real) t = (5, s); }",
    );
    scratch.write("m.data.json", r#"{"rate": 2, "private": [1]}"#);
    scratch.hmcc("run m.hmc --chains 1 --warmup 200 --draws 30 --seed 1 --no-fail --output r", 0);
    assert_eq!(
        scratch.list("r").join(" "),
        ".hmcc-lock adaptation.json chain-1.bin chain-1.csv chain-1_config.json checkpoint.json model.data.json model.hmc \
         outcome.json run.json"
    );
    assert_eq!(scratch.read("r/model.hmc"), scratch.read("m.hmc"));
    assert_eq!(
        serde_json::from_str::<Value>(&scratch.read("r/model.data.json")).unwrap(),
        json!({"rate": 2})
    );
    has(
        &scratch.read("r/chain-1.csv"),
        &[
            "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__,s,a.1.1,a.2.1,a.1.2,a.2.2,t:1,t:2 \
         # Adaptation terminated # Step size =",
            ",1,3,2,4,5,",
            "num_warmup = 200 ",
            "seconds (Total)",
        ],
    );

    let (csv, bytes) =
        (scratch.csv("r/chain-1.csv"), fs::read(scratch.path("r/chain-1.bin")).unwrap());
    assert_eq!(bytes[..16], *b"hmccdraw\x09\0\0\0\0\0\0\0");
    let numbers: Vec<f64> =
        bytes[16..].as_chunks().0.iter().map(|&x| f64::from_le_bytes(x)).collect();
    assert_eq!((numbers.len(), csv.rows.len()), (30 * 9, 30));
    for ((record, row), iteration) in numbers.chunks(9).zip(&csv.rows).zip(200..) {
        assert_eq!((record[0], &record[1..8]), (f64::from(iteration), &row[..7]));
        let s = record[8].exp();
        assert!(
            (s - row[7]).abs() < 1e-12 && (2f64.ln() - 2.0 * s + s.ln() - row[0]).abs() < 1e-12
        );
    }
}

/// This folder was written when format 1 was fixed. It is never to be made again.
#[test]
fn format_1_is_still_read() {
    let scratch = Scratch::with("");
    scratch.copy_in("tests/format-1", "r");
    for flags in ["", "--all"] {
        let report = scratch.hmcc(&format!("summary r --json --no-fail {flags}"), 0).json();
        assert_eq!(
            (&report["chains"], &report["draws"], &report["seed"]),
            (&json!(2), &json!(40), &json!(1))
        );
        assert_mean(&report, "x", 3.0);
        if !flags.is_empty() {
            assert_mean(&report, "twice", 6.0);
        }
    }
}

#[test]
fn a_newer_format_is_neither_read_nor_replaced() {
    let scratch = Scratch::with(BELL);
    scratch.write("r/run.json", r#"{"format": 2, "hmcc": "9.0.0", "settings": "changed"}"#);
    for command in ["summary r", "resume r", "run m.hmc --output r --force"] {
        scratch.hmcc(command, 1).complains(&["format 2", "9.0.0", "newer hmcc"]);
    }
}

#[test]
fn force_replaces_a_run_and_nothing_else() {
    let scratch = Scratch::with(BELL);
    scratch.hmcc("run m.hmc --seed 1 --output r", 0);
    scratch.write("r/notes.txt", "mine");
    scratch.write("r/chain-9.csv", "mine");
    let before = scratch.read("r/chain-1.csv");
    scratch.hmcc("run m.hmc --output r", 1).complains(&["--force"]);
    scratch.hmcc("run m.hmc --output r --force --chains 9", 1).complains(&["chain-9.csv"]);
    for broken in
        ["parameters { real x }", "parameters { real x; } model { target += log(-1 - x^2); }"]
    {
        scratch.write("broken.hmc", broken);
        scratch.hmcc("run broken.hmc --output r --force", 1);
    }
    assert_eq!(scratch.read("r/chain-1.csv"), before);

    scratch.hmcc("run m.hmc --seed 2 --output r --force --chains 2", 0);
    assert_ne!(scratch.read("r/chain-1.csv"), before);
    assert!(!scratch.path("r/chain-3.csv").exists());
    assert_eq!([scratch.read("r/notes.txt"), scratch.read("r/chain-9.csv")], ["mine", "mine"]);
}

#[test]
fn a_users_files_are_never_taken_for_a_run() {
    let scratch = Scratch::with(BELL);
    for name in ["a/model.hmc", "b/run.json"] {
        scratch.write(name, "{}");
        scratch
            .hmcc(&format!("run m.hmc --force --output {}", &name[..1]), 1)
            .complains(&[&name[2..]]);
        assert_eq!(scratch.list(&name[..1]), [&name[2..]]);
        assert_eq!(scratch.read(name), "{}");
    }
    scratch.hmcc("summary a", 1).complains(&["not a run folder"]);
}

#[test]
fn runs_that_start_together_get_different_folders() {
    let scratch = Scratch::with(BELL);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| scratch.hmcc("run m.hmc --seed 1", 0));
        }
    });
    assert_eq!(scratch.list("hmcc-runs"), [".gitignore", "m-1", "m-2", "m-3", "m-4"]);
    assert!(scratch.read("hmcc-runs/.gitignore").lines().any(|line| line == "*"));
}

#[test]
fn a_failed_compile_leaves_no_folder() {
    let scratch = Scratch::with("parameters { real x; } model { x ~ normal(0, -1); }");
    scratch.hmcc("run m.hmc", 1);
    assert_eq!(scratch.list(""), ["m.hmc"]);
}

#[test]
fn a_cut_file_is_damage_in_a_finished_run_and_expected_in_a_killed_one() {
    let scratch = Scratch::with(BELL);
    scratch.hmcc("run m.hmc --seed 1 --output r", 0);
    let text = scratch.read("r/chain-2.csv");
    scratch.write("r/chain-2.csv", &text[..text.len() * 9 / 10]);
    scratch.hmcc("summary r", 1).complains(&["chain-2.csv", "the run wrote 1000"]);
    fs::remove_file(scratch.path("r/outcome.json")).unwrap();
    fs::remove_file(scratch.path("r/chain-4.csv")).unwrap();
    scratch.hmcc("summary r", 0).prints(&["has not finished", "3 chains of"]);
    scratch.write("r/chain-2.csv", text + "1,2,3\n");
    scratch.hmcc("summary r", 1).complains(&["chain-2.csv", "3 cells for 8 columns"]);
}
