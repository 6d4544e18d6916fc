//! Several tables together.

use serde_json::json;

use super::{Case, case, table};
use crate::harness::has;

pub const POLL: &str = "data {
      int N, J, R, P;
      array[N] int<lower=1, upper=J> state; array[N] int<lower=0, upper=1> y;
      vector[J] income; array[J] int<lower=1, upper=R> region;
      array[P] int<lower=1, upper=J> cell_state; vector[P] count;
    } parameters { vector[J] a; vector[R] b; }
    model { a ~ normal(b[region] + income, 1); y ~ bernoulli_logit(a[state]); }";
pub const SURVEY: &str = "state,y,income\nUtah,1,7\nIowa,0,8\nUtah,0,9\n";
pub const STATES: &str = "state,income,region\nUtah,0.3,west\nIowa,0.1,mid\nOhio,0.2,mid\n";
pub const CENSUS: &str = "state,count\nOhio,20\nUtah,30\nIowa,10\n";

const SITES: &str =
    "data { int N, J; array[N] int<lower=1, upper=J> site; vector[N] y; vector[J] u; }";

fn sites(rows: &str, groups: &str) -> Case {
    case(SITES, &[("rows.csv", &format!("site,y\n{rows}")), ("sites.csv", groups)])
}

/// All three have three rows and a column `state`, and two have `income`.
#[test]
fn a_survey_its_states_and_a_census_fit_together_in_any_order() {
    let mut files = [("survey.csv", SURVEY), ("states.csv", STATES), ("census.csv", CENSUS)];
    let expected = json!({
        "N": 3, "J": 3, "R": 2, "P": 3, "state": [3, 1, 3], "y": [1, 0, 0],
        "income": [0.1, 0.2, 0.3], "region": [1, 1, 2],
        "cell_state": [2, 3, 1], "count": [20, 30, 10],
    });
    for turn in 0..6 {
        files.swap(turn % 2, 2);
        case(POLL, &files).gives("", expected.clone());
    }
    let renamed = case(&POLL.replace("cell_state", "s"), &files);
    renamed.refuses("", &["nothing for `s`"]);
    renamed.gives("--columns s=state", json!({"s": [2, 3, 1], "state": [3, 1, 3]}));
}

#[test]
fn a_key_is_found_by_its_name_its_labels_or_an_option() {
    let expected = json!({"J": 3, "site": [2, 1], "u": [10, 20, 30]});
    has(
        &sites("b,0\na,0\n", "u,Site\n30,c\n20,b\n10,a\n").gives("", expected.clone()),
        &["1 group that no row"],
    );
    sites("b,0\na,0\n", "name,u\nc,30\nb,20\na,10\n").gives("", expected.clone());
    sites("2,0\n1,0\n", "site,u\n3,30\n2,20\n1,10\n").gives("", expected.clone());
    let fips = sites("6001,0\n1001,0\n", "fips,u\n27001,30\n06001,20\n01001,10\n");
    fips.refuses("", &["no column says", "--key site=COLUMN"]);
    fips.gives("--key site=fips", expected.clone());
    fips.gives("--key J=fips --set J=3", expected);
    sites("1,0\n2,0\n", "u\n10\n20\n").refuses("", &["never by their order"]);
    sites("a,0\nb,0\n", "x,z,u\na,b,1\nb,a,2\n").refuses("", &["each of `x` and `z`"]);
}

#[test]
fn a_table_of_groups_is_matched_however_its_size_is_declared() {
    let files = [("rows.csv", "site,y\nb,0\na,0\n"), ("sites.csv", "site,u\nb,20\na,10\n")];
    let models = [
        "data { int N; array[N] int<lower=1, upper=2> site; vector[N] y; vector[2] u; }",
        "data { int N, J, S; array[N] int<lower=1, upper=J> site; vector[N] y; vector[S] u; }",
        "data { int N, J; array[N] int site; vector[N] y; vector[J] u; }
         model { y ~ normal(u[site], 1); }",
    ];
    for model in models {
        case(model, &files).gives("", json!({"site": [2, 1], "u": [10, 20]}));
    }
    case(
        SITES,
        &[
            ("d.json", r#"{"N": 2, "site": [2, 1], "y": [0, 0]}"#),
            ("s.csv", "site,u\n2,20\n1,10\n"),
        ],
    )
    .gives("", json!({"J": 2, "u": [10, 20]}));
    case(super::COUNTIES, &[("rows.csv", "county,y\nb,0\nb,0\n"), ("all.csv", "county\nb\na\n")])
        .gives("", json!({"J": 2, "county": [2, 2]}));
}

#[test]
fn keys_must_be_there_once_each() {
    let rows = "a,0\nb,0\n";
    sites(rows, "site,u\na,1\nc,3\n")
        .refuses("", &["sites.csv", "no row whose `site` is `b`", "it has `c`"]);
    sites("1,0\n2,0\n", "site,u\n1,1\n3,3\n").refuses("", &["no row whose `site` is `2`"]);
    sites(rows, "site,u\na,1\nb,2\na,1\n").refuses("", &["sites.csv:4", "already, on line 2"]);
    sites(rows, "site,u\na,1\nB,2\n").refuses("", &["sites.csv:3", "only in case", "of rows.csv"]);
    sites(rows, "site,u\n1,1\n2,2\n").refuses("", &["sites.csv:2", "is a number, but"]);
    sites(rows, "site,u\na,1\nb,NA\n").refuses("--drop-incomplete", &["no complete row", "`b`"]);
    sites("a,0\nb,\n", "site,u\na,1\nb,NA\n").gives("--drop-incomplete", json!({"J": 1, "u": [1]}));
}

#[test]
fn a_group_s_value_may_be_repeated_in_its_rows() {
    let long = |text| case(SITES, &[("t.csv", text)]);
    long("site,y,u\nb,0,2\na,0,1\nb,0,2\n").gives("", json!({"N": 3, "J": 2, "u": [1, 2]}));
    long("site,y,u\nb,0,2\na,0,1\n").gives("", json!({"u": [1, 2]}));
    long("site,y,u\nb,0,2\na,0,1\nb,0,3\n")
        .refuses("", &["t.csv:4, column `u`", "one value for `b`"]);
}

#[test]
fn values_without_labels_need_the_order_of_the_labels() {
    let mixed = case(SITES, &[("t.csv", "site,y\nb,0\na,0\n"), ("d.json", r#"{"u": [20, 10]}"#)]);
    mixed.refuses("", &["`u` goes by their numbers", "--levels"]);
    mixed.gives("--levels site=b,a", json!({"site": [1, 2], "u": [20, 10]}));

    let choice = "int N, K; array[N] int<lower=1, upper=K> mode; matrix[N, K] price;";
    table(choice, "mode,car,bus\ncar,9,2\nbus,8,3\n")
        .gives("--columns price=car,bus", json!({"mode": [2, 1], "price": [[2, 9], [3, 8]]}));
    table(choice, "mode,price1,price2\ncar,9,2\nbus,8,3\n").refuses("", &["`price` goes by"]);
}

#[test]
fn a_table_with_a_row_for_each_column_is_matched_to_the_headings() {
    let rows = ("rows.csv", "Age,income\n1,2\n3,4\n");
    let priors =
        |text| case("data { int N, K; matrix[N, K] X; vector[K] m; }", &[rows, ("p.csv", text)]);
    let both = "--columns X=age,income";
    priors("term,m\nincome,-1\nage,2\n").gives(both, json!({"X": [[1, 2], [3, 4]], "m": [2, -1]}));
    priors("id,term,m\n1,age,2\n2,(Intercept),7\n")
        .gives("--columns X=1,age", json!({"m": [7, 2]}));
    priors("m\n-1\n2\n").refuses(both, &["each column of `X`", "`Age` and `income`"]);
    priors("term,m\nwage,-1\nage,2\n").refuses(both, &["p.csv:2", "`wage` is not one of"]);
    priors("term,m\nage,2\n").refuses(both, &["no row whose `term` is `income`"]);
    priors("term,m\nage,2\nincome,1\nage,3\n").refuses(both, &["p.csv:4", "has a row already"]);
    let rivals = priors("a,b,m\nage,income,1\nincome,age,2\n");
    rivals.refuses(both, &["--key K=COLUMN"]);
    rivals.gives(&format!("{both} --key K=b"), json!({"m": [2, 1]}));

    let numbered = |text| {
        case(
            "data { int N, K; matrix[N, K] X; vector[K] m; }",
            &[("t.csv", "X1,X2\n1,2\n"), ("p.csv", text)],
        )
    };
    numbered("k,m\n1,5\n2,6\n").gives("", json!({"m": [5, 6]}));
    numbered("k,m\nX2,5\nX1,6\n").gives("", json!({"m": [6, 5]}));
    numbered("k,m\n2,5\n1,6\n").refuses("", &["`X1` and `X2`"]);
    numbered("k,m\n2,5\n1,6\n").gives("--key K=k", json!({"m": [6, 5]}));

    let model = "data { int N, K, P; matrix[N, K] X; vector[P] m; matrix[P, P] S; }
        parameters { vector[K] b; } model { b ~ multi_normal(m, S); }";
    case(model, &[rows, ("p.csv", "term,m,income,Age\nincome,-1,9,1\nage,2,1,4\n")]).gives(
        "--columns X=rows:age,income --columns S=p:income,age",
        json!({"m": [2, -1], "S": [[4, 1], [1, 9]]}),
    );
}

#[test]
fn tables_of_the_same_rows_must_not_be_out_of_step() {
    let pair = |a, b| case("data { int N; vector[N] x, y; }", &[("a.csv", a), ("b.csv", b)]);
    pair("x\n1\n2\n", "y\n3\n4\n").gives("", json!({"x": [1, 2], "y": [3, 4]}));
    pair("x\n1\nNA\n5\n", "y\nNA\n4\n6\n").gives("--drop-incomplete", json!({"x": [5], "y": [6]}));
    pair("x\n1\n2\n", "y\n3\n").refuses("", &["1 and 2 rows"]);
    pair("who,x\np,1\nq,2\n", "name,y\nq,4\np,3\n").refuses("", &["`name` is `q` on line 2"]);
    let shuffled = pair("id,x\n9,1\n7,2\n", "id,y\n7,4\n9,3\n");
    shuffled.refuses("", &["`id` is `7` on line 2", "--key N=COLUMN"]);
    shuffled.gives("--key N=id", json!({"x": [1, 2], "y": [3, 4]}));
}
