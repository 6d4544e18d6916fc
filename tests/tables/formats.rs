//! Workbooks, Parquet, gzip and standard input. `formats/write.py` made the files.

use std::fs::{self, File};

use serde_json::{Value, json};

use super::{Case, case};
use crate::harness::{Said, repository};

const MODEL: &str = "data { int N, J; array[N] int<lower=1, upper=J> county; vector[N] y;
    array[N] int<lower=0, upper=1> seen; }";

fn with_files(model: &str) -> Case {
    let case = case(model, &[]);
    case.scratch.copy_in("tests/tables/formats", ".");
    case
}

fn assert_is_the_table(data: &Value) {
    assert_eq!([&data["county"], &data["seen"]], [&json!([2, 1, 2]), &json!([1, 0, 1])]);
    let y: Vec<f64> = serde_json::from_value(data["y"].clone()).unwrap();
    assert_eq!(y, [1.234, -987.0, 0.1 + 0.7]);
}

#[test]
fn every_format_gives_the_same_data() {
    let (whole, gaps, days) = (
        with_files(MODEL),
        with_files("data { int N; vector[N] gaps; }"),
        with_files("data { int N; vector[N] day; }"),
    );
    for file in [
        "table.csv.gz",
        "snappy.parquet",
        "zstd.parquet",
        "notes_first.xlsx",
        "two_years.xlsx:2020",
        "table.xls",
        "table.ods",
    ] {
        let said = whole.scratch.hmcc(&format!("data m.hmc --data {file}"), 0);
        assert_is_the_table(&said.complains(&["1=Aitkin and 2=Åre"]).json());
        gaps.refuses(&format!("--data {file}"), &["column `gaps`", "--drop-incomplete"]);
        gaps.gives(&format!("--data {file} --drop-incomplete"), json!({"gaps": [1, 3]}));
        days.refuses(&format!("--data {file}"), &["column `day`", "2020-01-02"]);
    }
    gaps.refuses("--data notes_first.xlsx", &["notes_first.xlsx:5"]);
}

#[test]
fn standard_input_may_hold_any_of_them() {
    let scratch = with_files(MODEL).scratch;
    for file in ["table.csv.gz", "snappy.parquet", "notes_first.xlsx"] {
        let input = File::open(scratch.path(file)).unwrap();
        let output = scratch.command("data m.hmc --data -").stdin(input).output().unwrap();
        assert_is_the_table(&Said::new(output, 0).complains(&["standard input has 3 rows"]).json());
    }
}

#[test]
fn a_sheet_is_never_guessed_and_damage_is_named() {
    let case = with_files(MODEL);
    case.refuses("--data two_years.xlsx", &["`2019` and `2020`", "`two_years.xlsx:2019`"]);
    case.refuses("--data two_years.xlsx:2021", &["no sheet `2021`"]);
    for (file, cause) in [
        ("table.csv.gz", "cannot read"),
        ("zstd.parquet", "Parquet"),
        ("two_years.xlsx", "workbook"),
    ] {
        let bytes = fs::read(repository("tests/tables/formats").join(file)).unwrap();
        case.scratch.write("half", &bytes[..bytes.len() / 2]);
        case.refuses("--data half", &["half", cause]);
    }
}
