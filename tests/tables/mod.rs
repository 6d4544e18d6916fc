//! Tables as data. Each case states the values that its text means, or words of its refusal.

mod formats;
mod formulas;
mod groups;
mod labels;
mod new_rows;
mod saved_again;

use hmcc::compiler::DataValue;
use hmcc::{Column, DataSources, Inputs, Source, Table};
use serde_json::{Value, json};

use crate::harness::{Scratch, assert_mean, has};

const COUNTIES: &str = "data { int N, J; array[N] int<lower=1, upper=J> county; vector[N] y; }
    parameters { vector[J] alpha; } model { alpha ~ normal(0, 1); y ~ normal(alpha[county], 1); }";

/// A model, its files and the options that `hmcc data` gets after `--data` for each.
struct Case {
    scratch: Scratch,
    arguments: String,
}

fn case(model: &str, files: &[(&str, &str)]) -> Case {
    let scratch = Scratch::with(model);
    files.iter().for_each(|(name, text)| scratch.write(name, text));
    let options: String = files.iter().map(|(name, _)| format!(" --data {name}")).collect();
    Case { scratch, arguments: format!("data m.hmc{options}") }
}

/// A model that has only these declarations, and one table.
fn table(declarations: &str, text: &str) -> Case {
    case(&format!("data {{ {declarations} }}"), &[("t.csv", text)])
}

impl Case {
    /// These variables have these values. It returns what was said.
    #[track_caller]
    fn gives(&self, options: &str, expected: Value) -> String {
        let said = self.scratch.hmcc(&format!("{} {options}", self.arguments), 0);
        for (name, value) in expected.as_object().unwrap() {
            assert_eq!(said.json()[name], *value, "{name}\n{}", said.err);
        }
        said.err
    }

    #[track_caller]
    fn refuses(&self, options: &str, phrases: &[&str]) {
        self.scratch.hmcc(&format!("{} {options}", self.arguments), 1).complains(phrases);
    }
}

#[test]
fn columns_bind_by_name_and_sizes_follow() {
    let xy = "int N; vector[N] x; array[N] int y;";
    table(xy, " X ,note,Y\n0.5,a,3.0\n-2,,1e2\n")
        .gives("", json!({"N": 2, "x": [0.5, -2], "y": [3, 100]}));
    table(xy, "x,X,y\n1,2,3\n").gives("", json!({"x": [1]}));
    table("int N; vector[N] log_y;", "Log Y\n4\n").gives("", json!({"log_y": [4]}));
    table("int N; array[N] int n, y;", "N,y\n9,1\n9,2\n").gives("", json!({"N": 2, "n": [9, 9]}));
    table(xy, "dose,y\n1,2\n").gives("--columns x=dose", json!({"x": [1]}));
    table("int N; vector[N] y; real s;", "y,s\n1,2.5\n2,\n").gives("", json!({"s": 2.5}));

    table(xy, "x,y,x\n1,2,3\n").refuses("", &["column 1 (`x`) and column 3 (`x`) differ"]);
    table("int N; vector[N] age;", "Age,AGE\n1,2\n").refuses("", &["either could be `age`"]);
    table("int N; vector[N] ab, AB;", "Ab\n1\n").refuses("", &["nothing for `ab` and `AB`"]);
    table(xy, "dose,y\n1,2\n").refuses("", &["m.hmc:1", "`x`", "`dose` and `y`", "--columns x="]);
    table(xy, "x,y\n1,2\n").refuses("--columns x=dose", &["t.csv has no `dose`"]);
    table("int N; vector[N] y; real s;", "y,s\n1,2\n2,3\n").refuses("", &["t.csv:3", "one number"]);
    table("int N, M; vector[N] y;", "y,m\n1,2\n2,3\n").gives("--set M=7", json!({"M": 7}));
    for misplaced in ["--levels z=a,b", "--levels x=a,b", "--key x=y"] {
        table(xy, "x,y\n1,2\n").scratch.hmcc(&format!("data m.hmc --data t.csv {misplaced}"), 2);
    }
}

#[test]
fn a_matrix_is_made_of_named_or_numbered_columns() {
    let matrix = "int N, K; matrix[N, K] X;";
    let named = table(matrix, "a,b,c\n1,2,3\n4,5,6\n");
    named.gives("--columns X=c,a", json!({"K": 2, "X": [[3, 1], [6, 4]]}));
    named.gives("--columns X=1,b..c", json!({"K": 3, "X": [[1, 2, 3], [1, 5, 6]]}));
    named.refuses("", &["--columns X=A,B,C"]);
    named.refuses("--columns X=a,b --set K=3", &["`K` has two values", "2 columns"]);
    table(matrix, "X2,X1\n1,2\n").gives("", json!({"X": [[2, 1]]}));
    table(matrix, "x_0,x_1\n1,2\n").gives("", json!({"X": [[1, 2]]}));
    table(matrix, "X1,X3\n1,2\n").refuses("", &["no column 2 of `X`"]);
    table(matrix, "a,b\n1,red\n").refuses("--columns X=a,b", &["t.csv:2, column `b`", "`red`"]);
}

#[test]
fn sources_that_disagree_are_refused() {
    let model = "data { int N; vector[N] y; }";
    let one = case(model, &[("t.csv", "y\n1\n2\n")]);
    one.gives("--set N=2 --set y=[1,2]", json!({"N": 2}));
    one.refuses("--set N=3", &["it is 3 in --set", "t.csv has 2 rows"]);
    one.refuses("--set y=[1,3]", &["`y` is given twice", "--set"]);
    table("vector[3] y;", "y\n1\n2\n").refuses("", &["declared with size 3", "2 rows"]);
    table("int N; vector[N] y;", "N,y\n3,1\n3,2\n").refuses("", &["`N` has two values"]);
    case(model, &[("a.csv", "y\n1\n2\n"), ("b.csv", "Y\n2\n1\n")])
        .refuses("", &["`y` is given twice"]);
    case(model, &[("t.csv", "y\n1\n2\n"), ("d.json", r#"{"y": [2, 1]}"#)]).refuses("", &["d.json"]);
}

#[test]
fn missing_values_are_dropped_only_on_request() {
    let gaps = case(COUNTIES, &[("t.csv", "county,y,note\nb,1,\na,NA,x\n,3,x\nc,4,\n")]);
    gaps.refuses("", &["t.csv:4, column `county`", "empty", "--drop-incomplete"]);
    let said =
        gaps.gives("--drop-incomplete", json!({"N": 2, "J": 2, "county": [1, 2], "y": [1, 4]}));
    has(&said, &["dropped 2 of 4 rows (line 3 and line 4)"]);
    gaps.gives("--drop-incomplete --levels county=a,b,c", json!({"J": 3, "county": [2, 3]}));
    gaps.refuses("--drop-incomplete --set N=4", &["2 complete rows"]);

    let lone = table("int N; vector[N] y;", "y\n1\n\n3\n\n");
    lone.refuses("", &["t.csv:3", "empty"]);
    lone.gives("--drop-incomplete", json!({"y": [1, 3]}));
    table("int M, N; vector[M] a; vector[N] b;", "a,b\n1,2\n3,\n")
        .gives("--drop-incomplete", json!({"a": [1, 3], "b": [2]}));
    table("int N; vector[N] a; vector[size(a)] b;", "a,b\n,2\n3,\n5,6\n")
        .gives("--drop-incomplete", json!({"a": [5], "b": [6]}));
    table("int N; vector[N] a, w;", "a\n1\nNA\n")
        .refuses("--drop-incomplete --set w=[1]", &["`w` goes by"]);
}

/// With n observations, alpha is normal with mean sum(y) / (n + 1).
#[test]
fn a_run_shows_and_stores_the_labels() {
    let scratch = Scratch::with(COUNTIES);
    scratch.write("m.data.csv", "county,y\n\"St. Louis, MN\",6\nAitkin,-4\n\"St. Louis, MN\",3\n");
    let said = scratch.hmcc("run m.hmc --seed 1 -o fit", 0);
    said.prints(&["m.data.csv", "alpha[Aitkin]"]).complains(&["1=Aitkin and 2=St. Louis, MN"]);
    assert!(scratch.csv("fit/chain-1.csv").names.ends_with(&["alpha.1".into(), "alpha.2".into()]));
    let report = scratch.hmcc("summary fit --json", 0).json();
    assert_mean(&report, "alpha[Aitkin]", -2.0);
    assert_mean(&report, "alpha[St. Louis, MN]", 3.0);
}

#[test]
fn a_frame_binds_as_a_file_does() {
    let model = "data { int N, K; array[N] int<lower=1, upper=K> y; vector[N] x; }
        parameters { ordered[K - 1] c; } model { y ~ ordered_logistic(x, c); }";
    let bind = |y: Column, x: [f64; 2]| {
        let mut given = DataSources::default();
        given.add_table(Table::new("frame", vec![y, Column::numbers("x", x.to_vec())])?);
        Inputs::bind(Source::new("m.hmc", model)?, &given)
    };
    let grades = |ordered| {
        Column::text("y", [Some("high"), Some("low")]).with_levels(["low", "mid", "high"], ordered)
    };
    let data = bind(grades(true), [0.1, 1e-300]).unwrap().data;
    let expected: [DataValue; 3] = [[3, 1].into(), 3.into(), [0.1, 1e-300].into()];
    assert_eq!(["y", "K", "x"].map(|name| data.get(name).unwrap()), expected);
    let unclear = Column::text("y", [Some("NA"), Some("low")]);
    has(&bind(unclear, [0.0; 2]).unwrap_err().to_string(), &["a label or a missing value"]);
    has(&bind(grades(false), [0.0; 2]).unwrap_err().to_string(), &["ordinal"]);
    has(
        &bind(grades(true), [0.0, f64::NAN]).unwrap_err().to_string(),
        &["frame, row 2, column `x`"],
    );
    has(&bind(Column::numbers("y", vec![1.0]), [0.0; 2]).unwrap_err().to_string(), &["`x` has 2"]);
}
