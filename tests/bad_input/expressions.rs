//! Damaged expressions from the command line: formulas for `--columns`, and `--compute`.

use std::fs;
use std::sync::atomic::AtomicBool;

use hmcc::inference::Settings;
use hmcc::{
    Column, DataSources, Destination, Inputs, PredictOptions, Run, RunOptions, Source, StoredRun,
    Table, predict,
};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;

use crate::fuzz::{Rng, fuzz, fuzz_fewer, ok};
use crate::mutate::{self, pick};
use crate::repository;

/// Replaces some operands by others, each alone or in one of `wrappers`, where `@` is the operand
/// and `$` another.
fn edited(sample: &str, operands: &[&str], wrappers: &[&str], rng: &mut Rng) -> Vec<u8> {
    let mut text = sample.to_owned();
    for _ in 0..1 + usize::from(rng.random_bool(0.25)) {
        let mut words = mutate::runs(&text, |byte| byte.is_ascii_alphanumeric() || byte == b'.');
        words.retain(|word| word.start > 0 && !text[word.end..].starts_with('('));
        let Some(at) = words.choose(rng) else { break };
        let wrapper = if rng.random_bool(0.4) { "$" } else { pick(wrappers, rng) };
        let new = wrapper.replace('@', &text[at.clone()]).replace('$', pick(operands, rng));
        text.replace_range(at.clone(), &new);
    }
    mutate::sometimes_bytes(text, rng)
}

#[test]
fn formulas() {
    #[rustfmt::skip]
    const OPERANDS: &[&str] = &[
        "age", "sex", "dose", "site", "stage", "smoker", "`body mass`", ".", "0", "1", "2", "-1", "0.5", "11", "1e308", "2147483648",
        "'west'", "''", "TRUE", "NA", "pi", "c()", "c('M', 'M')", "c(1, 2)", "other",
    ];
    #[rustfmt::skip]
    const WRAPPERS: &[&str] = &[
        "(@ + $)", "@:$", "@ * $", "@ - $", "(@)^$", "@ / $", "@ %in% $", "@ %% $", "(@ | $)", "-@", "!@", "I(@ > $)", "I(@ == $)",
        "log(@)", "log(@, $)", "factor(@)", "factor(@, levels = $)", "ordered(@)", "relevel(@, ref = $)", "scale(@)",
        "scale(@, center = $)", "poly(@, $)", "poly(@, $, raw = TRUE)", "mean(@)", "sd(@)", "pmin(@, $)", "ifelse(@, $, @)",
        "as.numeric(@)", "c(@, $)", "offset(@)",
    ];
    let folder = repository("tests/tables/formulas");
    let cases: Vec<Value> =
        serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let samples = Vec::from_iter(cases.iter().map(|case| case["formula"].as_str().unwrap()));
    let mut patients = DataSources::default();
    patients.add_file(&folder.join("patients.csv")).unwrap();
    let sources = ["data { int N, K; matrix[N, K] X; }", "data { int N; vector[N] X; }"]
        .map(|text| Source::new("m.hmc", text).unwrap());

    let make = |rng: &mut Rng| (edited(pick(&samples, rng), OPERANDS, WRAPPERS, rng), ());
    fuzz("formulas", &[("bound", 0.15)], make, |input, (), rng| {
        let mut given = patients.clone();
        given.choices.columns.insert("X".into(), vec![String::from_utf8_lossy(input).into()]);
        let source = &sources[usize::from(rng.random_ratio(1, 8))];
        let Some(fit) = ok(Inputs::bind(source.clone(), &given)) else { return 0 };
        // The same rows, given as new ones, must get the same design.
        let again = fit.rebind(&patients, &[]).unwrap().inputs;
        assert_eq!(again.data.get("X").unwrap().dims(), fit.data.get("X").unwrap().dims());
        1
    });
}

#[test]
fn computed_quantities() {
    const SAMPLES: &[&str] = &[
        "gap = a[north] - a[\"b, c\"]",
        "odds = exp(a[site[1]] * tau) > 1;",
        "all = a[2:J] / tau",
        "twice = 2 * tau + 1",
        "pair = m[north, 2]",
    ];
    #[rustfmt::skip]
    const OPERANDS: &[&str] = &[
        "a", "m", "tau", "site", "J", "before", "north", "\"north\"", "\"3\"", "\"é\"", "é", "0", "1", "3", "-1", "0.5", "2147483647",
        "lp__", "target()",
    ];
    #[rustfmt::skip]
    const WRAPPERS: &[&str] = &[
        "(@ + $)", "(@ * $)", "(@ %/% $)", "@[$]", "@[$, $]", "@[$:]", "@[{$}]", "@'", "{@, $}", "[@, $]", "(@, $)", "sum(@)",
        "rep_array(@, 0)", "normal_rng(@, $)", "(@ ? $ : @)", "@; real z = $", "@; }", "@ // $",
        "abs(@)", "(@ - 1)", "(2 * @)", "(J > 1 ? @ : @)",
    ];
    static GO_ON: AtomicBool = AtomicBool::new(false);
    let text = "data { int N, J; array[N] int<lower=1, upper=J> site; }
        parameters { real<lower=0> tau; vector[J] a; matrix[J, 2] m; }
        model { tau ~ normal(0, 1); a[site] ~ normal(0, 1); to_vector(m) ~ normal(0, 1); }";
    let mut given = DataSources::default();
    let sites = Column::text("site", ["north", "b, c", "3"].map(Some));
    given.add_table(Table::new("sites", vec![sites]).unwrap());
    let inputs = Inputs::bind(Source::new("m.hmc", text).unwrap(), &given).unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("run");
    let mut options = RunOptions::new(Destination::Folder(folder.clone()));
    options.settings = Settings { chains: 1, warmup: Some(20), draws: 4, ..options.settings };
    Run::new(&inputs, options).unwrap().sample(&|_, _| {}, &GO_ON).unwrap();
    let run = StoredRun::open(&folder).unwrap();

    let make = |rng: &mut Rng| (edited(pick(SAMPLES, rng), OPERANDS, WRAPPERS, rng), ());
    fuzz_fewer(5, "--compute", &[("computed", 0.1)], make, |input, (), rng| {
        let before = rng.random_ratio(1, 8).then(|| "before = 2 * a".to_owned());
        let compute = before.into_iter().chain([String::from_utf8_lossy(input).into()]).collect();
        let options = PredictOptions { compute, ..PredictOptions::default() };
        ok(predict(&run, &options, &GO_ON)).is_some().into()
    });
}
