//! Damaged data: JSON, R's dump format, tables in CSV and TSV, and missing cells.

use std::fs;

use hmcc::compiler::{Data, Model, Options};
use hmcc::{Choices, DataSources, Decimal, Inputs, Source};
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;

use crate::check;
use crate::fuzz::{Rng, fuzz, ok};
use crate::mutate::{self, pick};
use crate::programs::{samples, short};

#[test]
fn json() {
    // Only the `data` block is kept, since the rest would take most of the time.
    let sample = |(text, json): (String, Option<String>)| {
        let (block, json) = (text.split_once("data {")?.1.split_once('}')?.0, json?);
        let document: Value = serde_json::from_str(&json).ok()?;
        Some((json, (check(&format!("data {{ {block} }}")).ok()?, document)))
    };
    let samples: Vec<_> = samples().into_iter().filter_map(sample).collect();
    let make = |rng: &mut Rng| {
        let (program, document) = &short(&samples, rng).1;
        (mutate::document(document, rng), program)
    };
    fuzz("JSON data", &[("read", 0.6), ("bound", 0.05)], make, |input, program, _| {
        let text = String::from_utf8_lossy(input);
        ok(Data::from_assignment(&text.replacen(':', "=", 1)));
        let Some(data) = ok(Data::from_json("data.json", &text)) else { return 0 };
        let write = |data: &Data| {
            let mut text = Vec::new();
            data.write_json(data.names(), &mut text).unwrap();
            String::from_utf8(text).unwrap()
        };
        let written = write(&data);
        assert_eq!(write(&Data::from_json("again", &written).unwrap()), written);
        1 + usize::from(ok(Model::new(program, &data, &Options::default())).is_some())
    });
}

pub fn damaged_dump(sample: &str, rng: &mut Rng) -> Vec<u8> {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "0", "1", "2L", "-3", "0.5", "1e308", "1e999", "NaN", "NA", "TRUE", "4294967296", "1:3", "3:0", "1:99999999", "0.5:2", "c()",
        "c(0, 4294967296)", "integer(0)", "structure", "N", "#",
    ];
    let mut text = sample.to_owned();
    for _ in 0..1 + usize::from(rng.random_bool(0.2)) {
        let mut words = mutate::runs(&text, |byte| byte.is_ascii_alphanumeric() || byte == b'.');
        if rng.random_bool(0.7) {
            words.retain(|word| text.as_bytes()[word.start].is_ascii_digit());
        }
        text.replace_range(words.choose(rng).unwrap().clone(), pick(WORDS, rng));
    }
    mutate::sometimes_bytes(text, rng)
}

#[test]
fn dump() {
    const SAMPLE: &str = "N <- 3L\n\"y\" <- c(1.5e-3, -2, Inf)\n`k` = 3:1; none <- integer(0)\n\
        m <- structure(c(1, 2, 3, 4, 5, 6), .Dim = c(2L, 3L))\na <- structure(1:6, dim = c(1, 3, 2))";
    let text = "data { int N; vector[N] y; array[N] int<lower=0> k; vector[0] none;
        matrix[2, N] m; array[1] matrix[N, 2] a; }";
    let (program, make) = (check(text).unwrap(), |rng: &mut Rng| (damaged_dump(SAMPLE, rng), ()));
    fuzz("R dump", &[("read", 0.15), ("bound", 0.03)], make, |input, (), _| {
        let data = Data::from_dump("data.R", &String::from_utf8_lossy(input));
        let Some(data) = ok(data) else { return 0 };
        1 + usize::from(ok(Model::new(&program, &data, &Options::default())).is_some())
    });
}

/// Any number may be missing: a size, an index, a bound, an outcome or a predictor.
#[test]
fn missing_cells() {
    #[rustfmt::skip]
    const SAMPLES: &[(&str, &str)] = &[
        (
            "data { int N; real low; vector<lower=low>[N] x; vector[N] y; } transformed data { vector[N] z = log(x) - mean(x); }
             parameters { real b; } model { x ~ lognormal(0, 1); y ~ normal(b * z, 1); }",
            r#"{"N": 3, "low": 0.5, "x": [1.5, 2.5, 3.5], "y": [0.5, -1.5, 2.5]}"#,
        ),
        (
            "data { int N, J; array[N] int<lower=1, upper=J> g; array[N] int<lower=0, upper=1> y; simplex[J] p; }
             parameters { vector[J] a; } model { g ~ categorical(p); y ~ bernoulli_logit(a[g]); }
             generated quantities { array[N] int same = g; }",
            r#"{"N": 3, "J": 2, "g": [1, 2, 1], "y": [0, 1, 1], "p": [0.5, 0.5]}"#,
        ),
        (
            "data { array[2] vector[2] y; matrix[2, 2] S; tuple(real, int) t; real<lower=0, upper=1> w; }
             parameters { real<lower=w> m; } model { w ~ beta(2, 2); y ~ multi_normal([m, t.1]', S); if (y[1, 1] > 0) target += t.2; }",
            r#"{"y": [[0.5, 1.5], [2.5, 0.5]], "S": [[1.5, 0.5], [0.5, 1.5]], "t": {"1": 0.5, "2": 1}, "w": 0.5}"#,
        ),
    ];
    let samples = Vec::from_iter(SAMPLES.iter().map(|(text, json)| (check(text).unwrap(), json)));
    let make = |rng: &mut Rng| {
        let (program, json) = samples.choose(rng).unwrap();
        let mut json = json.to_string();
        for _ in 0..rng.random_range(1..=3) {
            let numbers =
                mutate::runs(&json, |byte| byte.is_ascii_digit() || b"-.".contains(&byte));
            let gap = pick(&["null", "null", "null", "\"NA\"", "NaN", "0"], rng);
            json.replace_range(numbers.choose(rng).unwrap().clone(), gap);
        }
        (mutate::sometimes_bytes(json, rng), program)
    };
    fuzz("missing cells", &[("imputed", 0.15)], make, |input, program, rng| {
        let data = ok(Data::from_json("data.json", &String::from_utf8_lossy(input)));
        let data = data.map(|data| data.with_nan_as_missing().imputed(true));
        let model = data.and_then(|data| ok(Model::new(program, &data, &Options::default())));
        let Some(model) = model else { return 0 };
        let point = Vec::from_iter((0..model.dimension()).map(|_| rng.random_range(-2.0..2.0)));
        let mut workspace = model.workspace();
        if workspace.log_density(&point, &mut point.clone()).is_ok() {
            let _ = workspace.outputs(&point, [0, 0], &mut vec![0.0; model.width()]);
        }
        1
    });
}

/// Programs with their tables.
const TABLES: &[(&str, &[&str])] = &[
    ("data { int N; vector[N] x, y; }", &["x,y,note\n1.5,2,a\n-3,4e2,\"b, c\"\n0,1,\n"]),
    ("data { int N; vector<lower=0>[N] y; }", &["A title\n\nday;y\n1;1,5\n2;1.234,5\n"]),
    ("data { int N; array[N] int<lower=0, upper=1> y; }", &["y\nTRUE\nFALSE\nTRUE\n"]),
    ("data { int N, K; matrix[N, K] x; array[N] int y; }", &["x1\tx2\ty\n1\t2\t0\n3\t4\t7\n"]),
    (
        "data { int N, J; array[N] int<lower=1, upper=J> site; vector[N] y; }",
        &["\"site\",\"y\"\n\"1\",\"Zoë\",1\n\"2\",\"b10\",2\n\"3\",\"b9\",3\n"],
    ),
    (
        "data { int N, J; array[N] int<lower=1, upper=J> x, site; array[N] int y; }",
        &["x,site,y\n10,30,1\n30,20,0\n20,10,1\n"],
    ),
    (
        "data { int N, K; array[N] int<lower=1, upper=K> y; } parameters { ordered[K - 1] c; }
         model { for (n in 1:N) y[n] ~ ordered_logistic(0, c); }",
        &["y,x\n1,0\n3,1\n2,1\n"],
    ),
    (
        "data { int N, J, R; array[N] int<lower=1, upper=J> site; vector[N] y; vector[J] x;
           array[J] int<lower=1, upper=R> region; }",
        &["site,y\nb,1\na,0\nb,2\n", "site,x,region\nb,0.3,west\na,0.1,mid\nc,0.2,mid\n"],
    ),
];

#[rustfmt::skip]
pub const CELLS: &[&str] = &[
    "", "NA", "NaN", "inf", "0", "-1", "2", "1.0", "01", "2147483647", "2147483648", "99999999999999999999", "1e999", "1,000",
    "\"1,5\"", "\"a\nb\"", "\"", "50%", "−1", " a ", "A", "e\u{301}", "ß", "İ", "true", "x", "y", "N", "site", "x3", "x[1]", "x.0",
    "x99999999999999999999", "Total", "2024-01-31", "=1+1", "...", "\u{a0}", "\u{feff}",
];

fn choices(rng: &mut Rng) -> Choices {
    let words = [
        "x", "y", "site", "x1..x2", "x2..x1", "..", "...", "1", "a", "b", "t0:site", "t1.csv:",
        ":", "",
    ];
    let name = |rng: &mut Rng| pick(&["x", "y", "site", "J", "N", "K"], rng).to_owned();
    let list =
        |rng: &mut Rng| (0..rng.random_range(0..4)).map(|_| pick(&words, rng).to_owned()).collect();
    let mut choices = Choices { drop_incomplete: rng.random_bool(0.3), ..Choices::default() };
    match rng.random_range(0..16) {
        0 => drop(choices.columns.insert(name(rng), list(rng))),
        1 => drop(choices.levels.insert(name(rng), list(rng))),
        2 => drop(choices.keys.insert(name(rng), pick(&words, rng).to_owned())),
        3 => choices.decimal = Some(Decimal::Comma),
        4..7 => choices.impute = true,
        _ => {}
    }
    choices
}

#[test]
fn tables() {
    let folder = tempfile::tempdir().unwrap();
    let given = |tables: &[&[u8]]| {
        let mut given = DataSources::default();
        for (i, table) in tables.iter().enumerate() {
            let path = folder.path().join(format!("t{i}.csv"));
            fs::write(&path, table).unwrap();
            ok(given.add_file(&path))?;
        }
        Some(given)
    };
    let sample = |(text, tables): &(&str, &[&'static str])| {
        let tables: Vec<&[u8]> = tables.iter().map(|table| table.as_bytes()).collect();
        let source = Source::new("m.hmc", text).unwrap();
        (Inputs::bind(source, &given(&tables).unwrap()).unwrap(), tables)
    };
    let samples: Vec<_> = TABLES.iter().map(sample).collect();
    let make = |rng: &mut Rng| {
        let sample = samples.choose(rng).unwrap();
        let at = rng.random_range(0..sample.1.len());
        let mut text = String::from_utf8(sample.1[at].to_vec()).unwrap();
        (0..rng.random_range(1..=2)).for_each(|_| mutate::cells(&mut text, CELLS, rng));
        (mutate::sometimes_bytes(text, rng), (sample, at))
    };
    fuzz("tables", &[("bound", 0.25)], make, |input, ((whole, tables), at), rng| {
        let mut tables: Vec<&[u8]> = tables.clone();
        tables[at] = input;
        let Some(mut given) = given(&tables) else { return 0 };
        given.choices = choices(rng);
        if rng.random_ratio(1, 4) {
            return ok(whole.rebind(&given, &["y".to_owned()])).is_some().into();
        }
        let Some(inputs) = ok(Inputs::bind(whole.source.clone(), &given)) else { return 0 };
        inputs.coding.spell("c.1");
        1
    });
}
