//! New data for a fitted model.

use hmcc::{DataSources, Inputs, Rebound, Source};
use serde_json::{Value, json};

use super::COUNTIES;
use super::groups::{CENSUS, POLL, STATES, SURVEY};
use crate::harness::{Scratch, has};

fn sources(files: &[&str]) -> DataSources {
    let (scratch, mut given) = (Scratch::with(""), DataSources::default());
    for (at, text) in files.iter().enumerate() {
        scratch.write(&at.to_string(), text);
        given.add_file(&scratch.path(&at.to_string())).unwrap();
    }
    given
}

fn fitted(model: &str, given: &DataSources) -> Inputs {
    Inputs::bind(Source::new("m.hmc", model).unwrap(), given).unwrap()
}

#[track_caller]
fn gives(fit: &Inputs, files: &[&str], expected: Value) -> Rebound {
    let new = fit.rebind(&sources(files), &["y".to_owned()]).unwrap();
    new.inputs.compile(&Default::default()).unwrap();
    let (expected, mut written) = (expected.as_object().unwrap(), Vec::new());
    new.inputs.data.write_json(expected.keys().map(String::as_str), &mut written).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&written).unwrap().as_object().unwrap(), expected);
    new
}

#[track_caller]
fn refuses(fit: &Inputs, files: &[&str], phrases: &[&str]) {
    has(&fit.rebind(&sources(files), &["y".to_owned()]).unwrap_err().to_string(), phrases);
}

#[test]
fn new_rows_keep_the_codes_and_the_tables_that_they_do_not_replace() {
    let fit = fitted(POLL, &sources(&[SURVEY, STATES, CENSUS]));
    let new = gives(
        &fit,
        &["state\nUtah\n"],
        json!({"N": 1, "J": 3, "state": [3], "count": [20, 30, 10]}),
    );
    assert_eq!(new.absent, ["y"]);
    assert_eq!(new.kept, ["R", "P", "income", "region", "cell_state", "count"]);
    assert_eq!(new.inputs.coding, fit.coding);
    assert_eq!(gives(&fit, &["state,y\nOhio,\nIowa,1\n"], json!({"state": [2, 1]})).absent, ["y"]);
    assert_eq!(gives(&fit, &["state\nOhio\nIowa\nOhio\n"], json!({"N": 3})).absent, ["y"]);
    assert!(gives(&fit, &["state,y\nOhio,1\n"], json!({"y": [1]})).absent.is_empty());

    gives(&fit, &["state,count\nUtah,5\n"], json!({"P": 1, "cell_state": [3], "state": [3, 1, 3]}));
    let richer = "state,income\nUtah,3\nIowa,1\nOhio,2\nGuam,4\n";
    gives(&fit, &[richer], json!({"income": [1, 2, 3], "region": [1, 1, 2], "state": [3, 1, 3]}));
    gives(&fit, &[r#"{"state": [2, 2]}"#], json!({"N": 2, "J": 3}));

    refuses(&fit, &["state\nUtah\nGuam\n"], &[":3, column `state`", "`Guam` is not among"]);
    refuses(&fit, &["state\nutah\n"], &["only in case, spacing or punctuation from `Utah`"]);
    refuses(&fit, &["place\nUtah\n"], &["no column that the model uses"]);
}

#[test]
fn a_value_for_each_row_is_never_kept() {
    let mut given = sources(&["a,b,w,y\n1,2,3,4\n"]);
    given.choices.columns.insert("X".into(), vec!["b".into(), "a".into()]);
    given.add_assignment("scale=2").unwrap();
    let fit = fitted("data { int N, K; matrix[N, K] X; vector[N] w, y; real scale; }", &given);
    gives(&fit, &["w,a,b\n7,5,6\n"], json!({"X": [[6, 5]], "scale": 2}));
    refuses(&fit, &["a,b\n5,6\n"], &["nothing for `w`"]);
    refuses(&fit, &["a,w\n5,6\n"], &["nothing for `X`", "from `b` and `a`"]);
}

#[test]
fn numbers_mean_what_they_meant_in_the_fit() {
    let identifiers = fitted(COUNTIES, &sources(&["county,y\n2,0\n7,0\n"]));
    gives(&identifiers, &["county\n2\n"], json!({"J": 2, "county": [1]}));
    refuses(&identifiers, &["county\n1\n"], &["`1` is not among"]);
    refuses(&identifiers, &[r#"{"county": [2]}"#], &["labels or codes"]);
    let codes = fitted(COUNTIES, &sources(&["county,y\n1,0\n2,0\n3,0\n"]));
    gives(&codes, &["county\n2\n"], json!({"J": 3, "county": [2]}));
    refuses(&codes, &["county\n4\n"], &["no such group"]);
    refuses(&codes, &["county\nAitkin\n"], &["the fit had numbers"]);
}

#[test]
fn levels_and_repeated_group_values_carry_over() {
    let model = "data { int N, J; array[N] int<lower=1, upper=J> site; vector[J] u;
        array[N] int<lower=0, upper=1> sex; }";
    let mut given = sources(&["site,u,sex\na,1,m\nb,2,f\n"]);
    given.choices.levels.insert("sex".into(), vec!["m".into(), "f".into()]);
    let fit = fitted(model, &given);
    gives(&fit, &["site,u,sex\nb,2,f\n"], json!({"site": [2], "u": [1, 2], "sex": [1]}));
}

#[test]
fn a_group_without_new_rows_keeps_each_value_in_its_own_column() {
    let model = "data { int N, J, K; array[N] int<lower=1, upper=J> site;
        array[N] int<lower=1, upper=K> mode; matrix[J, K] price; }";
    let mut given = sources(&["site,mode,car,bus\na,car,9,2\nb,bus,8,3\n"]);
    given.choices.columns.insert("price".into(), vec!["car".into(), "bus".into()]);
    let new = "site,mode,car,bus\nb,bus,7,4\n";
    gives(&fitted(model, &given), &[new], json!({"price": [[2, 9], [4, 7]]}));

    let model = "data { int N, J, K; array[N] int<lower=1, upper=J> site; matrix[J, K] u; }";
    let fit = fitted(model, &sources(&["site,u1,u2\na,1,2\nb,3,4\n"]));
    refuses(&fit, &["site,u1\na,5\n"], &["no row whose `site` is `b`"]);
}

#[test]
fn a_table_that_was_matched_by_its_key_is_matched_again() {
    let model = "data { int N; array[N] int<lower=1, upper=2> site; vector[N] y; vector[2] u; }";
    let fit = fitted(model, &sources(&["site,y\na,0\nb,0\na,0\n", "site,u\na,1\nb,2\n"]));
    gives(&fit, &["site,u\nb,20\na,10\n"], json!({"site": [1, 2, 1], "u": [10, 20]}));
}
