//! Text and identifiers become codes, but never by a guess that would change the answer.

use serde_json::json;

use super::{COUNTIES, Case, case, table};
use crate::harness::has;

fn counties(labels: &str) -> Case {
    let rows: String = labels.split(',').map(|label| format!("{label},0\n")).collect();
    case(COUNTIES, &[("t.csv", &format!("county,y\n{rows}"))])
}

/// A model whose `g` is low, high, mid, with these functions and statements.
fn using(functions: &str, statements: &str) -> Case {
    let model = format!(
        "functions {{ {functions} }} data {{ int N, J; array[N] int<lower=1, upper=J> g; }}
         parameters {{ vector[J] a; }} model {{ {statements} }}"
    );
    case(&model, &[("t.csv", "g\nlow\nhigh\nmid\n")])
}

#[test]
fn labels_are_sorted_unless_levels_say_otherwise() {
    let sites = counties("site 10,Site 2,east,site 10");
    sites.gives("", json!({"J": 3, "county": [3, 2, 1, 3]}));
    sites.gives("--levels J=west,east,...", json!({"J": 4, "county": [4, 3, 2, 4]}));
    sites.gives("--levels county=t.csv:county", json!({"county": [1, 2, 3, 1]}));
    sites.refuses("--levels county=east", &["t.csv:2", "`site 10` is not among"]);
    sites.refuses("--levels county=east,east", &["listed twice"]);
    sites.refuses("--set J=5", &["it is 5 in --set", "3 labels"]);
    counties("EU,NA").gives("--levels county=NA,EU", json!({"county": [2, 1]}));
    has(&counties("2,1").gives("--levels county=a,b", json!({"county": [2, 1]})), &["2=b"]);
}

#[test]
fn slips_are_not_labels() {
    counties("a,b,A").refuses("", &["t.csv:4", "`A` differs only in case from `a` on line 2"]);
    counties("a,b,A").gives("--levels county=a,A,b", json!({"county": [1, 3, 2]}));
    counties("é,e\u{301}").gives("--levels county=x,e\u{301}", json!({"county": [2, 2]}));
    counties("Elm,Elm.").refuses("", &["t.csv:3", "punctuation"]);
    counties("a b,a  b").refuses("", &["t.csv:3", "spacing"]);
    counties("1.1,1.10").refuses("--levels county=...", &["t.csv:3", "`1.10` differs only"]);
    counties("1.10,1.1").gives("--levels county=1.1,1.10", json!({"county": [2, 1]}));
    counties("1,2,2,three").refuses("", &["t.csv:5", "`three` is a word in a column of numbers"]);
    counties("1,2,2,3+").gives("--levels county=...", json!({"county": [1, 2, 2, 3]}));
    counties("a,Total,b,Total,c").refuses("", &["t.csv:3", "sums up"]);
    counties("1.23457E+15,1.23458E+15").refuses("", &["rounded"]);
    counties("1,1.5").refuses("", &["t.csv:3", "not a whole number"]);
    table("int N; vector[N] x;", "x\nred\n").refuses("", &["t.csv:2, column `x`", "reals"]);
}

#[test]
fn identifiers_that_are_numbers_become_labels() {
    counties("2,1,3.0").gives("", json!({"J": 3, "county": [2, 1, 3]}));
    has(&counties("1,0,2").gives("", json!({"J": 3, "county": [2, 1, 3]})), &["1=0"]);
    has(
        &counties("27003,01001,1001").gives("", json!({"J": 2, "county": [2, 1, 1]})),
        &["2=27003"],
    );
    counties("9007199254740993,9007199254740992").gives("", json!({"J": 2, "county": [2, 1]}));
    counties("1,4").gives("--set J=5", json!({"J": 5, "county": [1, 4]}));
    counties("1,0").refuses("--set J=2", &["t.csv:3", "below 1"]);

    let walk = "data { int N, T; array[N] int<lower=1, upper=T> t; } parameters { vector[T] a; }
        model { a[2:T] ~ normal(a[1:T - 1], 1); a[t] ~ normal(0, 1); }";
    let times = |text| case(walk, &[("t.csv", text)]);
    times("t\n2002\n2001\n").gives("", json!({"T": 2, "t": [2, 1]}));
    times("t\n1\n4\n").gives("", json!({"T": 4, "t": [1, 4]}));
    times("t\n2001\n2004\n").refuses("", &["order of the labels matters"]);
}

#[test]
fn counts_are_never_recoded_and_give_no_size() {
    let counts = table("int N, M; array[N] int<lower=0, upper=M> y;", "y\n0\n7\n");
    counts.gives("--set M=9", json!({"y": [0, 7]}));
    counts.refuses("", &["`M` is missing"]);
    counts.refuses("--set M=5", &["t.csv:3", "above 5"]);
    table("int N; array[N] int y;", "y\n3\nno\n").refuses("", &["t.csv:3", "`no` is not a number"]);
}

#[test]
fn two_values_need_to_be_truths_or_to_have_levels() {
    let binary = |text| table("int N; array[N] int<lower=0, upper=1> y;", text);
    binary("y\nTRUE\nno\nYes\nFalse\n").gives("", json!({"y": [1, 0, 1, 0]}));
    table("int N; vector[N] x;", "x\nyes\nno\n").gives("", json!({"x": [1, 0]}));
    let fates = binary("y\ndead\nalive\n");
    fates.refuses("", &["t.csv:2", "--levels y=alive,dead"]);
    fates.gives("--levels y=dead,alive", json!({"y": [0, 1]}));
    fates.refuses("--levels y=dead,alive,lost", &["from 0 to 1"]);
    counties("yes,no").gives("", json!({"county": [2, 1]}));
}

#[test]
fn labels_are_sorted_only_if_the_program_treats_them_alike() {
    let slice = "real f(array[] int h, int first, int last, vector b) { return sum(b[h]); }";
    let alike = [
        ("", "a[g] ~ normal(0, 1);"),
        ("", "g ~ categorical_logit(a);"),
        ("", "for (n in 1:N) { int k = g[n]; a[k] ~ normal(0, 1); }"),
        ("", "for (j in 1:J) for (k in g) if (k == j) a[j] ~ normal(0, 1);"),
        (slice, "target += reduce_sum(f, g, 1, a);"),
    ];
    for (functions, statements) in alike {
        using(functions, statements).gives("", json!({"g": [2, 1, 3]}));
    }
    let ordered = [
        ("", "g ~ ordered_logistic(rep_vector(0, N), sort_asc(a[2:]));"),
        ("real f(int k) { return 2.0 * k; }", "target += f(g[1]) * sum(a);"),
        ("", "to_vector(g) ~ normal(sum(a), 1);"),
        ("", "for (n in 1:N) if (g[n] == 2) a ~ normal(0, 1);"),
        ("", "a[g] ~ normal(a[2] - a[1], 1);"),
        ("", "for (j in 1:J) a[j] ~ normal(j, 1);"),
        ("", "target += [-0.5, 0, 0.5] * a;"),
        ("", "cumulative_sum(a)[g] ~ normal(0, 1);"),
        ("", "vector[J] b = [1, 2, 4]'; a[g] ~ normal(b[g], 1);"),
    ];
    for (functions, statements) in ordered {
        let case = using(functions, statements);
        case.refuses("", &["t.csv:2", "m.hmc:", "--levels g=high,low,mid"]);
        case.gives("--levels g=low,mid,high", json!({"g": [1, 3, 2]}));
    }
}

#[test]
fn an_outcome_that_is_a_number_keeps_it() {
    let model =
        "data { int N, K; array[N] int<lower=1, upper=K> y; } parameters { ordered[K - 1] c; }
        model { for (n in 1:N) y[n] ~ ordered_logistic(0, c); }";
    case(model, &[("t.csv", "y\n2\n5\n")]).gives("", json!({"K": 5, "y": [2, 5]}));
    let from_zero = case(model, &[("t.csv", "y\n0\n2\n")]);
    from_zero.refuses("", &["t.csv:2", "below 1"]);
    from_zero.gives("--levels y=0,1,2", json!({"K": 3, "y": [1, 3]}));
}

#[test]
fn ints_that_index_the_same_thing_share_their_labels() {
    let games = "home,away\nb,c\nb,a\n";
    let expected = json!({"home": [2, 2], "away": [3, 1]});
    table("int N, T; array[N] int<lower=1, upper=T> home, away;", games)
        .gives("", expected.clone());
    let unbounded = "data { int N; array[N] int home, away; } parameters { vector[3] a; }
        model { a[home] ~ normal(a[away], 1); }";
    case(unbounded, &[("t.csv", games)]).gives("", expected);
}
