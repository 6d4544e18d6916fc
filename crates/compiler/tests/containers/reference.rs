//! Each line of `cases/*.txt` is an expression for `cases/frame.hmc`, after the declaration of a
//! further parameter if it needs one. The answer is `fails`, or else the log density at the point
//! `sin(0.7 i^2)` and its slope in the direction `cos(i)`.
//!
//! The answers are from stanli 0.24, which runs Stan's own library. Where it lacks a function they
//! are from the function's definition in NumPy and SciPy, with differences of order eight.

use hmcc_compiler::{Engine, RejectionKind};

use crate::{bind, close, evaluate};

const FRAME: &str = include_str!("cases/frame.hmc");

/// The ways in which a function can meet its arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Compiled,
    Dual,
    Retraced,
    Known,
}

fn point(size: usize) -> Vec<f64> {
    (1..=size).map(|i| (0.7 * i as f64 * i as f64).sin()).collect()
}

fn answer(declaration: &str, expression: &str, mode: Mode) -> Result<Vec<f64>, String> {
    let block = if mode == Mode::Known { "data" } else { "parameters" };
    let mut source = FRAME
        .replace("INPUTS", &format!("{block} {{ vector[26] p; {declaration} }}"))
        .replace("CASE", expression);
    if mode == Mode::Retraced {
        source = source.replace("model {", "model { while (p[1] > 9) {}");
    }
    let engine = if mode == Mode::Dual { Engine::Dual } else { Engine::Compiled };
    let model = bind(&source, &format!("{{\"p\": {:?}}}", point(26)), engine)?;
    match evaluate(&model, &point(model.dimension())) {
        Ok(found) => {
            Ok(vec![found[0], (1..found.len()).map(|i| found[i] * (i as f64).cos()).sum()])
        }
        // A bad argument must be named, and not just spoil the density.
        Err((RejectionKind::NotFinite, _)) => Ok(vec![f64::NAN; 2]),
        Err((_, reason)) => Err(reason),
    }
}

fn check(cases: &str, tolerance: f64) {
    let mut faults = Vec::new();
    for line in cases.lines() {
        let (case, expected) = line.split_once(" => ").unwrap();
        let (declaration, expression) = case.split_at(case.find(';').map_or(0, |end| end + 1));
        let expected: Option<Vec<f64>> = (expected != "fails")
            .then(|| expected.split(' ').map(|x| x.parse().unwrap()).collect());
        let modes = [Mode::Compiled, Mode::Dual, Mode::Retraced, Mode::Known];
        for mode in modes.into_iter().filter(|&mode| mode != Mode::Known || declaration.is_empty())
        {
            let (found, compared) =
                (answer(declaration, expression, mode), if mode == Mode::Known { 1 } else { 2 });
            match (&found, &expected) {
                (Ok(found), Some(expected))
                    if close(&found[..compared], &expected[..compared], tolerance) => {}
                (Err(_), None) => {}
                _ => faults.push(format!("{line}\n    {mode:?} gives {found:?}")),
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn containers() {
    check(include_str!("cases/containers.txt"), 1e-9);
}

#[test]
fn matrices() {
    check(include_str!("cases/matrices.txt"), 1e-9);
}

#[test]
fn constraints() {
    check(include_str!("cases/constraints.txt"), 1e-9);
}

#[test]
fn densities() {
    check(include_str!("cases/densities.txt"), 1e-9);
}

#[test]
fn solvers() {
    check(include_str!("cases/solvers.txt"), 1e-7);
}
