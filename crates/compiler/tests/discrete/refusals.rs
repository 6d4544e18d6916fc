//! What cannot be summed out says why.

use super::{compile, json, refusal};

#[track_caller]
fn assert_refused(text: &str, words: &[&str]) {
    let message = refusal(text, &json("{}"));
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn a_large_grid_names_the_ints_that_are_tied() {
    assert_refused(
        "parameters { real beta; array[30, 30] int<lower=0, upper=1> spin; }
         model {
           for (i in 1:30) for (j in 2:30)
             target += beta * ((spin[i, j] == spin[i, j - 1]) + (spin[j, i] == spin[j - 1, i]));
         }",
        &["the model ties `spin[", "over the limit of 1000000"],
    );
}

#[test]
fn one_term_of_many_ints_is_named() {
    let ints = "parameters { array[40] int<lower=0, upper=1> z; }";
    assert_refused(
        &format!("{ints}\nmodel {{ sum(z) ~ poisson(3); }}"),
        &["m.hmc:2", "`z[1]`", "34 more", "1.1e12"],
    );
    assert_refused(
        &format!("{ints}\nmodel {{ target += sum(z) % 2; }}"),
        &["m.hmc:2", "so many ints at once"],
    );
    compile(
        &format!("{ints} transformed parameters {{ int<lower=0> total = sum(z); }}"),
        &json("{}"),
    );
}

#[test]
fn bounds_must_allow_some_values_and_not_too_many() {
    assert_refused("parameters { int<lower=0> n; }", &["needs both bounds", "upper=200"]);
    assert_refused("parameters { int<lower=3, upper=2> n; }", &["n: the lower bound is 3"]);
    assert_refused(
        "parameters { int<lower=0, upper=2000000000> n; }",
        &["more values than the limit"],
    );
    assert_refused(
        "parameters { int<lower=0, upper=2> n; real<upper=n> x; }",
        &["cannot depend on an int"],
    );
    assert_refused("parameters { tuple(int<lower=0, upper=2>, real) n; }", &["part of a tuple"]);
    assert_refused("transformed parameters { int n = 1; }", &["unless a parameter is"]);
}

#[test]
fn an_int_with_no_possible_value_is_named() {
    assert_refused(
        "parameters { array[2] int<lower=0, upper=3> n; } model { 2 ~ binomial(n[2], 0.5); n ~ bernoulli(0.5); }",
        &["every value of `n[2]` from 0 to 3 has probability zero"],
    );
}

#[test]
fn a_fault_is_not_taken_for_a_probability_of_zero() {
    let start = "parameters { vector[2] mu; int<lower=1, upper=3> k; } model";
    assert_refused(
        &format!("{start} {{ 0 ~ normal(mu[k], 1); }}"),
        &["out of range", "when `k` is 3"],
    );
    assert_refused(
        &format!("{start} {{ mu[1:k] ~ normal(0, 1); }}"),
        &["out of range", "when `k` is 3"],
    );
    assert_refused(
        &format!("{start} {{ if (k == 2) fatal_error(\"two\"); }}"),
        &["two", "when `k` is 2"],
    );
    compile(&format!("{start} {{ k ~ discrete_range(1, 2); 0 ~ normal(mu[k], 1); }}"), &json("{}"));
}

#[test]
fn what_is_traced_at_each_point_cannot_be_summed_out() {
    let start = "parameters { real x; int<lower=1, upper=3> k; } model";
    assert_refused(
        &format!("{start} {{ real y = x; while (y < k) y += 1; }}"),
        &["`while` loop depends on a real parameter"],
    );
    assert_refused(
        &format!("{start} {{ print(k); }}"),
        &["cannot be summed out, because it prints"],
    );
}

#[test]
fn a_rejected_point_is_explained_in_the_programs_words() {
    let start = "parameters { real x; int<lower=1, upper=3> k; } model";
    let why = |model: &str| {
        compile(&format!("{start} {{ {model} }}"), &json("{}")).diagnose(&[-2.0]).unwrap().message
    };
    assert_eq!(
        why("0 ~ normal(k, x);"),
        "normal_lpdf: the scale sigma is -2, but must be positive"
    );
    assert!(
        why("0 ~ normal(0, k * x);").ends_with("other values of the ints give no density either")
    );
}
