//! Damaged data: JSON, and tables in CSV and TSV.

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
const CELLS: &[&str] = &[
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
