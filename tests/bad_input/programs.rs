//! Damaged programs, for the parser, the checker and the evaluator.

use std::fs;

use hmcc::compiler::{Data, Model, Options, Program, SourceFile, SyntaxLimits};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::fuzz::{Rng, fuzz, ok};
use crate::mutate::{self, pick, runs};
use crate::{check, repository};

/// The programs of the examples and the language tests that parse, each with its data.
pub fn samples() -> Vec<(String, Option<String>)> {
    let folders = ["examples", "tests/language/programs", "tests/language/faults"];
    let entries = folders.iter().flat_map(|folder| fs::read_dir(repository(folder)).unwrap());
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "hmc"));
    paths.sort();
    let read = |path: &std::path::PathBuf| {
        let text = fs::read_to_string(path).unwrap();
        let code: String = text
            .lines()
            .map(|line| line.split("//").next().unwrap().trim().to_owned() + "\n")
            .collect();
        (code, fs::read_to_string(path.with_extension("data.json")).ok())
    };
    paths.iter().map(read).filter(|(text, _)| parses(text)).collect()
}

/// A sample, short ones more often, so that each takes about the same time in all.
pub fn short<'a, T>(samples: &'a [(String, T)], rng: &mut Rng) -> &'a (String, T) {
    samples.choose_weighted(rng, |sample| 1.0 / (100 + sample.0.len()) as f64).unwrap()
}

fn parses(text: &str) -> bool {
    let mut sources = hmcc_parser::Sources::new(SourceFile::new("m.hmc", text));
    let resolver = &mut |name: &str, _: &str| Ok(SourceFile::new(name, "real a; // é"));
    let parsed = hmcc_parser::parse(&mut sources, resolver, SyntaxLimits::default());
    if let Err(error) = &parsed {
        // This panics unless the span lies on characters of its file.
        std::hint::black_box((sources.text(error.span), error.to_string(), error.fault.help()));
    }
    parsed.is_ok()
}

#[rustfmt::skip]
const TYPES: &[&str] = &[
    "int", "real", "vector[2]", "row_vector[0]", "matrix[2, 3]", "array[2] int", "array[0, 2] real", "simplex[1]",
    "tuple(real, array[1] int)", "array[2] tuple(vector[1], real)", "cov_matrix[2]", "cholesky_factor_corr[0]", "real<lower=0>",
];
#[rustfmt::skip]
const NUMBERS: &[&str] = &["0", "1", "2", "3", "-1", "0.5", "1e308", "1e-320", "2147483647", "46341", "33"];
#[rustfmt::skip]
const OPERATORS: &[&str] = &["+", "-", "*", "/", ".*", "./", "^", ".^", "%", "%/%", "\\", "==", "&&", "<="];
/// `@` is the operand, and `$` another.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "(-@)", "(!@)", "@'", "@[$]", "@[:]", "@[$:$]", "@[{1, 1}]", "@[$, $]", "(@).1", "{@}", "{@, $}", "[@]", "[@, $]",
    "(@, $)", "($ ? @ : $)", "(@ + $)", "(@ * $)", "exp(@)", "sum(@)", "size(@)", "rep_array(@, $)", "to_vector(@)", "target()",
    "normal_rng(@, 1)", "normal_lupdf(@ | $, 1)", "(@ > $)", "(@ / 0)",
];
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "break;", "continue;", "return;", "return $;", "print($);", "reject($);", "target += $;", "jacobian += $;", "$ = $;",
    "$[$] += $;", "($, $) = ($, $);", "$ ~ normal($, 1) T[$, ];", "while ($) ", "if ($ > 0) ", "for (z in $) ", "for (z in $:$) ",
];

/// One edit that mostly leaves the syntax whole.
fn edit(text: &mut String, rng: &mut Rng) {
    let words = runs(text, |byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte));
    let after = |word: &std::ops::Range<usize>| {
        text[word.end..].trim_start().bytes().next().unwrap_or(b' ')
    };
    let is_operand = |word: &&std::ops::Range<usize>| {
        let before = text[..word.start].trim_end().bytes().last().unwrap_or(b' ');
        b"=([,+-*/|:?^".contains(&before) && b";)],+-*/|:?^['".contains(&after(word))
    };
    let operands: Vec<_> = words.iter().filter(is_operand).cloned().collect();
    let calls: Vec<_> =
        words.iter().filter(|word| after(word) == b'(' && word.len() > 3).cloned().collect();
    let operand =
        |rng: &mut Rng| operands.choose(rng).map_or("1", |at| &text[at.clone()]).to_owned();
    let fill = |rule: &str, rng: &mut Rng| -> String {
        rule.chars().map(|c| if c == '$' { operand(rng) } else { c.into() }).collect()
    };
    let after_a_statement =
        |rng: &mut Rng| runs(text, |byte| byte == b';').choose(rng).map(|at| at.end..at.end);
    let (at, new) = match rng.random_range(0..12) {
        0..3 => (operands.choose(rng).cloned(), operand(rng)),
        3..5 => (operands.choose(rng).cloned(), pick(NUMBERS, rng).to_owned()),
        5..7 => {
            let Some(at) = operands.choose(rng) else { return };
            (Some(at.clone()), fill(pick(WRAPPERS, rng), rng).replace('@', &text[at.clone()]))
        }
        7 => {
            let name = calls.choose(rng).map_or("", |at| &text[at.clone()]);
            let stem = name.rsplit_once('_').map_or(name, |parts| parts.0);
            let suffix =
                pick(&["", "", "_lpdf", "_lupmf", "_rng", "_lp", "_lccdf", "_jacobian"], rng);
            (
                calls.choose(rng).cloned(),
                if suffix.is_empty() { name } else { stem }.to_owned() + suffix,
            )
        }
        8 => (
            runs(text, |byte| b"+-*/^".contains(&byte)).choose(rng).cloned(),
            pick(OPERATORS, rng).to_owned(),
        ),
        9 => {
            let scalars: Vec<_> = words
                .iter()
                .filter(|&at| ["int", "real"].contains(&&text[at.clone()]) && after(at) != b'<')
                .collect();
            (scalars.choose(rng).map(|&at| at.clone()), pick(TYPES, rng).to_owned())
        }
        10 => (after_a_statement(rng), fill(pick(STATEMENTS, rng), rng)),
        _ => return mutate::lines(text, rng, |line| line.ends_with(";\n")),
    };
    if let Some(at) = at {
        text.replace_range(at, &new);
    }
}

/// Binds a checked program and does all that can be done with a model. Tells whether it bound.
pub fn exercise(program: &Program, data: &Data, rng: &mut Rng) -> bool {
    let Some(model) = ok(Model::new(program, data, &Options::default())) else { return false };
    let radius = *[0.0, 1.0, 1.0, 1000.0].choose(rng).unwrap();
    let point: Vec<f64> =
        (0..model.dimension()).map(|_| radius * rng.random_range(-1.0..1.0)).collect();
    let mut workspace = model.workspace();
    if workspace.log_density(&point, &mut point.clone()).is_err() {
        model.diagnose(&point).map(|diagnostic| program.render(&diagnostic));
    }
    ok(workspace.outputs(&point, [0, 0], &mut vec![0.0; model.width()]));
    if rng.random_ratio(1, 8) {
        std::hint::black_box((model.columns(), model.explain(), model.hierarchy()));
    }
    true
}

#[test]
fn parser() {
    let samples = samples();
    let make = |rng: &mut Rng| {
        let mut text = short(&samples, rng).0.clone();
        edit(&mut text, rng);
        let mut input = text.into_bytes();
        (0..rng.random_range(1..=2)).for_each(|_| mutate::bytes(&mut input, rng));
        (input, ())
    };
    fuzz("parser", &[("parsed", 0.05)], make, |input, (), _| {
        parses(&String::from_utf8_lossy(input)).into()
    });
}

#[test]
fn checker() {
    let data = |json: Option<String>| {
        json.and_then(|json| Data::from_json("data", &json).ok()).unwrap_or_default()
    };
    let samples: Vec<_> = samples().into_iter().map(|(text, json)| (text, data(json))).collect();
    let make = |rng: &mut Rng| {
        let (mut text, data) = short(&samples, rng).clone();
        (0..rng.random_range(1..=2)).for_each(|_| edit(&mut text, rng));
        (text.into_bytes(), data)
    };
    fuzz(
        "checker",
        &[("parsed", 0.6), ("well typed", 0.1), ("bound", 0.05)],
        make,
        |input, data, rng| {
            let text = str::from_utf8(input).unwrap();
            let Some(program) = ok(check(text)) else { return parses(text).into() };
            program.lint().iter().for_each(|caution| drop(program.render(caution)));
            program.schema();
            2 + usize::from(exercise(&program, &data, rng))
        },
    );
}
