//! Random programs must mean the same on the compiled engine, with any optimisation off and on any
//! kernels, as on the dual engine. `docs/testing.md` has the method.
//!
//! `HMCC_PROGRAMS=5000` sets the count, and `HMCC_FIRST_SEED` where it starts.

mod author;
mod compare;
mod data;
mod grammar;
mod rounding;

use std::panic::{AssertUnwindSafe, catch_unwind};

use author::Case;
use compare::{ARRAY_NODES, Tally, compare};
use hmcc_compiler::{Data, Optimisation, Program};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

fn program(text: &str) -> Program {
    Program::new("random.hmc", text).unwrap_or_else(|error| panic!("{error}"))
}

fn check(case: &Case, seed: u64, tally: &mut Tally) -> Result<(), String> {
    let (text, json) = case.render();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let program = program(&text);
        compare(&program, &program, &Data::from_json("random.json", &json).unwrap(), seed, tally)
    }));
    outcome
        .unwrap_or_else(|_| Err("a panic".to_owned()))
        .map_err(|fault| format!("seed {seed}, {fault}\n{text}{json}\n"))
}

/// The report of a failure, after dropping the statements that it does not need.
fn shrink(mut case: Case, seed: u64, mut report: String) -> String {
    for i in (0..case.statements.len()).rev() {
        let mut smaller = case.clone();
        smaller.statements.remove(i);
        if let Err(shorter) = check(&smaller, seed, &mut Tally::default()) {
            (case, report) = (smaller, shorter);
        }
    }
    report
}

#[test]
fn random_programs_agree_with_the_dual_engine() {
    let (first, count) = (setting("HMCC_FIRST_SEED", 0), setting("HMCC_PROGRAMS", 400));
    let (mut tally, mut failed) = (Tally::default(), Vec::new());
    for seed in first..first + count {
        let case = Case::new(seed);
        if let Err(report) = check(&case, seed, &mut tally) {
            println!("{}", shrink(case, seed, report));
            failed.push(seed);
        }
    }
    println!("{tally:#?}");
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");

    // A generator that had drifted into trivial programs, or a judge that excused all, would pass.
    if count >= 400 {
        for one in Optimisation::ALL {
            let changed = tally.get(&format!("programs changed by without {}", one.name()));
            assert!(changed >= count / 400, "{one:?} seldom fires: add its pattern to MOTIFS");
        }
        for node in ARRAY_NODES {
            assert!(tally.get(&format!("tapes with {node}")) > 0, "no tape has {node}");
        }
        assert!(
            tally.get("points accepted") > 3 * count && tally.get("points rejected") > count / 10
        );
        assert!(
            tally.get("programs compiled") > count * 3 / 4 && tally.get("programs retraced") > 0
        );
        assert!(tally.get("programs with regions") > count / 10);
        assert!(tally.get("programs whose regions gave up") < count / 40);
        let excused =
            tally.0.iter().filter(|entry| entry.0.contains("excused")).map(|entry| entry.1);
        assert!(excused.sum::<u64>() < tally.get("answers that agree closely") / 100);
    }
}

/// Each pair is a model and what a faulty optimiser might make of it.
#[test]
fn planted_faults_are_caught() {
    let data = r#"{"y": [100000000.5, 99999999.25, 100000001, 99999999.75]}"#;
    let data = Data::from_json("planted.json", data).unwrap();
    let model = |body: &str| {
        program(&format!(
            "data {{ vector[4] y; }} parameters {{ real a, far; }} model {{ {body} }}"
        ))
    };
    for (right, wrong) in [
        ("target += exp(a);", "target += exp(a) + 1e-11;"),
        ("target += exp(a);", "target += exp(a * (1 + 1e-11));"),
        (
            "target += -dot_self(y - far);",
            "target += 2 * far * sum(y) - dot_self(y) - 4 * far ^ 2;",
        ),
        ("real unused = normal_lpdf(1 | 0, a);", ""),
        ("target += exp(log(a));", "target += a;"),
        ("target += a > 0 ? sqrt(a) : 0;", "target += (a > 0) * sqrt(a);"),
        ("target += log1p_exp(200 * a);", "target += log(1 + exp(200 * a));"),
        // The right value with no gradient.
        ("target += a;", "target += round(a * 2 ^ 60) / 2 ^ 60;"),
    ] {
        let caught = |tested| {
            (0..4).any(|seed| {
                compare(&model(right), &model(tested), &data, seed, &mut Tally::default()).is_err()
            })
        };
        assert!(caught(wrong) && !caught(right), "{wrong}");
    }
}
