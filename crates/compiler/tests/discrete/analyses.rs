//! Leave-one-out, replicates, the prior alone and the evidence, for models with ints or missing cells.

use hmcc_compiler::analysis::Flaw;
use hmcc_compiler::{Data, Options};

use super::{assert_near, assert_same, compile, compile_with, evaluate, json};

const COUNTS: &str = r#"{"y": [0, 2, 1, 0, 3], "skip": 0}"#;

/// Each term is the density over that of the model without the observation.
#[track_caller]
fn assert_leaves_out(ints: &str, prior: &str, observation: &str) {
    let text = format!(
        "data {{ array[5] int y; int skip; }} parameters {{ real<lower=0, upper=1> p; real<lower=0> r; {ints} }}
         model {{ {prior} for (n in 1:5) if (n != skip) {{ {observation} }} }}"
    );
    let (point, without) = ([0.3, -0.4], |n: i32| compile(&text, &json(COUNTS).with("skip", n)));
    let [all, others @ ..] = [0, 1, 2, 3, 4, 5].map(|n| evaluate(&without(n), &point).unwrap()[0]);
    let pointwise = without(0).pointwise(&point).unwrap_or_else(|error| panic!("{error}"));
    assert_near(&pointwise.evaluator()(&point).unwrap(), &others.map(|other| all - other), &text);
}

#[test]
fn an_observation_is_scored_given_the_others_with_the_ints_summed_out() {
    let bits = "array[5] int<lower=0, upper=1> z;";
    assert_leaves_out(bits, "z ~ bernoulli(p);", "y[n] ~ poisson(z[n] * r);");
    assert_leaves_out(
        bits,
        "for (n in 2:5) z[n] ~ bernoulli(z[n - 1] ? p : 0.2);",
        "y[n] ~ poisson(r + z[n]);",
    );
    assert_leaves_out(
        bits,
        "z ~ bernoulli(p);",
        "if (z[n]) y[n] ~ poisson(r); else y[n] ~ binomial(4, p);",
    );
    assert_leaves_out("int<lower=1, upper=5> k;", "", "y[n] ~ poisson(n < k ? r : p);");
    // Without the largest count, the number may be less than any draw of it.
    assert_leaves_out("int<lower=0, upper=12> k;", "k ~ poisson(r);", "y[n] ~ binomial(k, p);");
}

#[test]
fn only_observed_cells_are_scored() {
    let text = "data { vector[3] y; array[3] int<lower=0, upper=1> b; } parameters { real mu; }
        model { y ~ normal(mu, 1); b ~ bernoulli_logit(mu); }";
    let model = compile(text, &json(r#"{"y": [1, null, 2], "b": [null, 1, 0]}"#).imputed(true));
    let pointwise = model.pointwise(&[0.0, 5.0]).unwrap();
    assert_eq!(pointwise.names(), ["b.2", "b.3", "y.1", "y.3"]);
    let (half, normal) = (0.5f64.ln(), -0.5 * std::f64::consts::TAU.ln());
    assert_near(
        &pointwise.evaluator()(&[0.0, 5.0]).unwrap(),
        &[half, half, normal - 0.5, normal - 2.0],
        text,
    );
}

const MIXTURE: &str = "data { vector[2] y; } parameters { real mu; array[2] int<lower=0, upper=1> z; }
    model { mu ~ normal(0, 1); z ~ bernoulli(0.3); y ~ normal(mu + 100 * to_vector(z), 1 + 50 * to_vector(z)); }";

#[test]
fn replicates_go_with_the_ints_of_the_same_draw() {
    let text = MIXTURE.replace(
        "y ~ normal(mu + 100 * to_vector(z), 1 + 50 * to_vector(z))",
        "y ~ normal(100 * to_vector(z), 1)",
    );
    let model = compile(&text, &Data::default().with("y", [50.0, 50.0]));
    let predictor = model.predictor(&[vec![0.0]], None, &["z".into(), "y".into()]).unwrap();
    let (replicates, mut ones) = (model.replicates(&[0.0]).unwrap(), 0.0);
    let (mut predict, mut replicate) = (predictor.sampler(), replicates.sampler());
    for draw in 0..1000 {
        let (row, mut outputs) = (predict(&[0.0], 0, [1, draw]).0, [0.0; 3]);
        model.workspace().outputs(&[0.0], [1, draw], &mut outputs).unwrap();
        assert_eq!((&row[..2], &row[2..]), (&outputs[1..], &replicate(&[0.0], 0, [1, draw]).0[..]));
        assert!((row[2] - 100.0 * row[0]).abs() < 6.0);
        ones += row[0];
    }
    assert!((ones - 300.0f64).abs() < 60.0, "{ones}");
}

#[test]
fn the_prior_alone_leaves_the_observations_out_of_the_sum() {
    let options = Options { prior_only: true, ..Options::default() };
    let prior = compile_with(MIXTURE, &Data::default().with("y", [0.5, 90.0]), &options).unwrap();
    assert_same(
        &prior,
        &compile("parameters { real mu; } model { mu ~ normal(0, 1); }", &json("{}")),
    );
}

#[test]
fn an_ints_prior_must_add_up_to_one_for_the_evidence() {
    let flaws = |prior: &str| {
        let text = format!(
            "data {{ int y; }} parameters {{ real<lower=0, upper=1> p; int<lower=0, upper=6> n; }}
             model {{ p ~ beta(2, 2); {prior} y ~ binomial(n, p); }}"
        );
        let found = compile(&text, &json(r#"{"y": 2}"#)).normalisation(&[vec![0.2]]).unnormalised;
        Vec::from_iter(found.into_iter().map(|one| one.flaw))
    };
    assert_eq!(flaws("n ~ binomial(6, p);"), []);
    assert_eq!(flaws("n ~ poisson(5) T[0, 6];"), []);
    assert_eq!(flaws("n ~ poisson(5);"), [Flaw::Cut]);
    assert_eq!(flaws(""), [Flaw::Flat]);
    assert_eq!(flaws("n ~ binomial(6, p); if (n == 6) reject(\"six\");"), [Flaw::Rejected]);
}
