//! Categories, states and transitions that have probability zero.

use hmcc_compiler::{Engine, RejectionKind};

use crate::{assert_close, bind, evaluate};

/// The value of `expression` and its gradient in `a` and `b`, on which the engines must agree.
#[track_caller]
fn check(expression: &str, point: [f64; 2], expected: Result<[f64; 3], &str>) {
    let source = format!(
        "transformed data {{ real never = negative_infinity(); }}
        parameters {{ real a, b; }} model {{ target += {expression}; }}"
    );
    for engine in [Engine::Compiled, Engine::Dual] {
        match (evaluate(&bind(&source, "{}", engine).unwrap(), &point), expected) {
            (Ok(found), Ok(expected)) => assert_close(&found, &expected, 1e-12),
            (Err((RejectionKind::Domain, said)), Err(reason)) if said.contains(reason) => {}
            (found, _) => panic!("{expression} on {engine:?} gives {found:?}"),
        }
    }
}

#[test]
fn log_odds_of_minus_infinity_rule_a_category_out() {
    let (point, log_quarter) = ([0.0, 3f64.ln()], 0.25f64.ln());
    for ruled_out in ["never", "a < 9 ? never : a"] {
        let beta = format!("[{ruled_out}, a, b]'");
        for expression in [
            format!("categorical_logit_lpmf(2 | {beta})"),
            format!("multinomial_logit_lpmf({{0, 1, 0}} | {beta})"),
            format!("categorical_logit_glm_lpmf(2 | [1], {beta}, [[0, 0, 0]])"),
            format!("log_softmax({beta})[2]"),
            format!("log(softmax({beta})[2])"),
            format!("a - log_sum_exp({beta})"),
        ] {
            check(&expression, point, Ok([log_quarter, 0.75, -0.75]));
        }
    }
    let none = "categorical_logit_lpmf(1 | [never, a < 9 ? never : a]')";
    check(none, point, Err("no category is possible"));
    let certain = "a + bernoulli_logit_lpmf(0 | never) + binomial_logit_lpmf(0 | 3, never)";
    check(certain, point, Ok([0.0, 1.0, 0.0]));
}

#[test]
fn a_state_that_cannot_be_reached_does_not_hide_the_others() {
    // The chain starts in state 1, and then stays with odds of 9 or moves on.
    let (stays, moves) = (0.9 * f64::exp(-1.0), 0.1 * f64::exp(-2.0));
    let expected = Ok([-901.0 + (stays + moves).ln(), 1.0, moves / (stays + moves)]);
    for second_row in ["[0, 1]", "[0.5, 0.5]", "[0 * a, 1]", "softmax([never, b]')'"] {
        for rho in ["[1, 0]'", "[1, 0 * b]'"] {
            let arguments = format!("[[a - 900, -1], [0, b]], [[0.9, 0.1], {second_row}], {rho}");
            check(&format!("hmm_marginal({arguments})"), [-1.0, -2.0], expected);
        }
    }
}

/// The state never changes, so there are two paths, of weights `exp(a - 900)` and `exp(b - 900)`.
#[test]
fn a_state_comes_back_from_underflow() {
    let point = [0.0, 3f64.ln()];
    for gamma in ["identity_matrix(2)", "[[1, 0 * a], [0 * b, 1]]"] {
        let arguments = format!("[[a - 900, 0, 0], [0, 0, b - 900]], {gamma}, [0.5, 0.5]'");
        check(&format!("hmm_marginal({arguments})"), point, Ok([2f64.ln() - 900.0, 0.25, 0.75]));
        for time in 1..=3 {
            let first = format!("hmm_hidden_state_prob({arguments})[1, {time}]");
            check(&first, point, Ok([0.25, 0.1875, -0.1875]));
        }
    }
    let none =
        "hmm_hidden_state_prob([[a, never], [never, b]], identity_matrix(2), [0.5, 0.5]')[1, 1]";
    check(none, point, Err("no sequence of states"));
}

/// Multiplying by a comparison hides from the compiler that every transition is possible.
#[test]
fn the_scaled_and_the_logarithmic_forward_algorithm_agree() {
    let [scaled, logarithmic] = ["", "* (p[1] < 99)"].map(|factor| {
        let source = format!(
            "parameters {{ vector[30] p; row_stochastic_matrix[3, 3] G; simplex[3] rho; }}
            model {{ target += hmm_marginal(to_matrix(40 * p, 3, 10), G {factor}, rho); }}"
        );
        let point: Vec<f64> = (0..38).map(|i| f64::from(i * i).sin()).collect();
        let model = bind(&source, "{}", Engine::Compiled).unwrap();
        (model.cost(), evaluate(&model, &point).unwrap())
    });
    assert!(scaled.0 < logarithmic.0);
    assert_close(&scaled.1, &logarithmic.1, 1e-11);
}
