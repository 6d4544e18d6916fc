//! The ends of supports, special values, vectorisation and argument checks.

use std::f64::consts::{LN_2, PI};

use super::{bind, evaluate, is_close};
use crate::Options;

const INF: f64 = f64::INFINITY;

fn check(cases: &[(&str, f64)]) {
    for &(expression, want) in cases {
        let got = evaluate(
            &expression.replace("INF", "positive_infinity()").replace("NAN", "not_a_number()"),
        )
        .unwrap();
        assert!(is_close(got, want, 1e-13, 1e-300), "{expression} is {got}, not {want}");
    }
}

#[test]
fn densities_at_and_beyond_the_ends_of_their_supports() {
    check(&[
        ("gumbel_lpdf(-INF | 0, 1)", -INF),
        ("lognormal_lpdf(0 | 0, 1)", -INF),
        ("chi_square_lpdf(0 | 2)", -LN_2),
        ("inv_gamma_lpdf(-1 | 2, 3)", -INF),
        ("weibull_lpdf(-1 | 2, 3)", -INF),
        ("weibull_lpdf(0 | 1, 2)", -LN_2),
        ("pareto_lpdf(0.5 | 1, 2)", -INF),
        ("beta_lpdf(0 | 1, 2)", LN_2),
        ("beta_lpdf(1 | 2, 1)", LN_2),
        ("beta_lpdf(1 | 2, 2)", -INF),
        ("uniform_lpdf(2 | 0, 2)", -LN_2),
        ("uniform_lpdf(3 | 0, 2)", -INF),
        ("von_mises_lpdf(1 | 0, 0)", -(2.0 * PI).ln()),
        ("bernoulli_lpmf(1 | 1)", 0.0),
        ("bernoulli_logit_lpmf(0 | -INF)", 0.0),
        ("binomial_lpmf(5 | 5, 1)", 0.0),
        ("binomial_lpmf(0 | 0, 0.3)", 0.0),
        ("beta_binomial_lpmf(6 | 5, 1, 1)", -INF),
        ("discrete_range_lpmf(0 | 1, 2)", -INF),
        ("poisson_lpmf(0 | 0)", 0.0),
        ("poisson_lpmf(1 | 0)", -INF),
        ("poisson_lpmf(2 | INF)", -INF),
        ("poisson_log_lpmf(0 | -INF)", 0.0),
        ("poisson_log_lpmf(2 | INF)", -INF),
    ]);
}

#[test]
fn cdfs_are_zero_below_the_support_and_one_above_it() {
    let far = "positive_infinity()";
    for (name, parameters, below, above) in [
        ("skew_normal", "1, 2, 3", "negative_infinity()", far),
        ("exp_mod_normal", "1, 2, 3", "negative_infinity()", far),
        ("student_t", "1, 2, 3", "negative_infinity()", far),
        ("gamma", "2, 3", "0", far),
        ("inv_gamma", "2, 3", "0", far),
        ("weibull", "2, 3", "0", far),
        ("pareto", "2, 3", "1", far),
        ("beta", "2, 3", "0", "1"),
        ("uniform", "2, 3", "1", "4"),
        ("von_mises", "2, 3", "-pi()", "pi()"),
        ("bernoulli", "0.3", "-1", "1"),
        ("binomial", "4, 0.3", "-1", "4"),
        ("beta_binomial", "4, 2, 3", "-1", "9"),
        ("discrete_range", "2, 3", "1", "3"),
        ("poisson", "3", "-1", "2147483647"),
        ("neg_binomial_2", "3, 2", "-1", "2147483647"),
        ("yule_simon", "100", "0", "2147483647"),
    ] {
        let at = |suffix, y| evaluate(&format!("{name}_{suffix}({y} | {parameters})")).unwrap();
        assert_eq!(
            [at("cdf", below), at("lcdf", below), at("lccdf", below)],
            [0.0, -INF, 0.0],
            "{name}"
        );
        assert_eq!(
            [at("cdf", above), at("lcdf", above), at("lccdf", above).exp()],
            [1.0, 0.0, 0.0],
            "{name}"
        );
    }
}

#[test]
fn exact_and_special_values_of_functions() {
    check(&[
        ("to_int(log10(1000)) + to_int(-3.9)", 0.0),
        ("round(-2.5) + floor(-0.5) + ceil(0.2) + trunc(-1.7)", -4.0),
        ("fmod(-7, 2) + fmod(5, INF)", 4.0),
        ("fmax(NAN, 2) + fmin(3, NAN) + fdim(1, 2)", 5.0),
        ("step(0) + step(NAN) + int_step(0) + int_step(NAN)", 2.0),
        ("is_inf(-INF) + is_nan(NAN) + is_nan(INF)", 2.0),
        ("abs(-7) %/% max(2, min(1, 5))", 3.0),
        ("choose(33, 16)", 1166803110.0),
        ("choose(2, 3) + choose(0, 0)", 1.0),
        ("lchoose(3, 4)", -INF),
        ("falling_factorial(5, 3) + rising_factorial(-2.0, 2)", 62.0),
        ("rising_factorial(-600.0, 1000)", 0.0),
        ("rising_factorial(-0.5, 2000000000)", -INF),
        ("ldexp(0.25, 1025)", 2f64.powi(1023)),
        ("lmultiply(0, 0)", 0.0),
        ("log_diff_exp(-INF, -INF)", -INF),
        ("log_diff_exp(1, 2)", f64::NAN),
        ("log_mix(0, 1, 2)", 2.0),
        ("log1p(NAN)", f64::NAN),
        ("binary_log_loss(0, 0.5)", LN_2),
        ("inv_Phi(0.5)", 0.0),
        ("inv_Phi(1)", INF),
        ("inv_erfc(0)", INF),
        ("gamma_p(2, 0) + gamma_q(2, 0)", 1.0),
        ("inc_beta(2, 3, 1) + inv_inc_beta(2, 3, 0)", 1.0),
        ("owens_t(0, INF)", 0.25),
        ("lambert_w0(-exp(-1))", -1.0),
        ("lambert_w0(e())", 1.0),
        ("modified_bessel_first_kind(0, 0) + modified_bessel_first_kind(2, 0)", 1.0),
    ]);
}

#[test]
fn scalars_pair_with_every_element_of_containers() {
    check(&[
        ("exponential_lpdf([1, 2]' | {1, 2})", LN_2 - 5.0),
        ("exponential_lpdf(3 | [1, 2])", LN_2 - 9.0),
        ("exponential_lpdf(rep_vector(1, 0) | 2)", 0.0),
        ("uniform_cdf({1, 2} | 0, 4)", 0.125),
        ("uniform_cdf(rep_vector(1, 0) | 0, 4)", 1.0),
        ("sum(fmax([1, 5], 3))", 8.0),
        ("sum(choose({4, 5}, 2)) %/% 3", 5.0),
        ("sum(falling_factorial({4, 5}, 2)) %/% 3", 10.0),
        ("sum(abs({-4, 5})) %/% 2", 4.0),
        ("sum(to_int({1.5, 2.5})) %/% 2", 1.0),
        ("sum(ldexp([1, 3]', {1, 2}))", 14.0),
        ("sum(fma([1, 2], 3, [4, 5]))", 18.0),
    ]);
}

#[test]
fn messages_name_the_argument_and_its_value() {
    for (expression, message) in [
        ("normal_lpdf(0 | 0, -2.5)", "normal_lpdf: the scale sigma is -2.5, but must be positive"),
        ("normal_lpdf(0 | 0, [1, 0])", "the scale sigma[2] is 0"),
        (
            "normal_lpdf([1, 2] | [1, 2, 3], 1)",
            "the outcome y has 2 elements and the location mu has 3",
        ),
        ("normal_lpdf(not_a_number() | 0, 1)", "the outcome y is nan"),
        ("gamma_lpdf(0 | 1, 1)", "the outcome y is 0, but must be positive"),
        ("exponential_lccdf(-1 | 1)", "the outcome y is -1, but must be at least 0"),
        (
            "pareto_type_2_lccdf(1 | 2, 1, 1)",
            "the location mu is 2, but must be at most the outcome y, which is 1",
        ),
        ("uniform_rng(2, 2)", "the upper bound beta is 2, but must be above"),
        ("bernoulli_lpmf(2 | 0.5)", "the outcome y is 2"),
        (
            "binomial_lpmf({1, 7} | 5, 0.5)",
            "the outcome n is 7, but must be at most the number of trials N, which is 5",
        ),
        ("hypergeometric_rng(9, 3, 4)", "the number of draws N is 9"),
        ("log1m(2)", "log1m: x is 2, but must be at most 1"),
        ("tgamma(-2)", "x is -2"),
        ("lchoose(1, 3)", "n - k is -2"),
        ("log_mix(1.5, 0, 0)", "theta is 1.5"),
        ("choose(40, 20)", "integer overflow"),
        ("to_int(3e9)", "integer overflow"),
        ("bessel_first_kind(2000000000, 1)", "at most 100000"),
    ] {
        let found = evaluate(expression).unwrap_err();
        assert!(found.contains(message), "{expression}: {found}");
    }
}

#[test]
fn gradients_are_finite_where_a_formula_has_a_seam() {
    for (expression, point, derivative) in [
        ("student_t_lcdf(x | 1, 0, 1)", 0.0, 2.0 / PI),
        ("cauchy_lcdf(x | 0, 1)", 0.0, 2.0 / PI),
        ("double_exponential_lccdf(x | 0, 1)", 0.0, -1.0),
        ("skew_normal_lcdf(x | 0, 1, 0)", 0.0, (2.0 / PI).sqrt()),
        ("von_mises_lcdf(x | 0, 0)", 0.0, 1.0 / PI),
        ("von_mises_lpdf(0 | 0, x)", 0.0, 1.0),
        ("lognormal_lccdf(0 | x, 1) + normal_lcdf(positive_infinity() | 0, x)", 1.0, 0.0),
        ("gumbel_lccdf(x | 0, 1)", -800.0, 0.0),
        ("poisson_lpmf(0 | x)", 0.0, -1.0),
        ("log_mix(inv_logit(x), x, 0)", 40.0, 1.0),
        ("log_mix(inv_logit(x), 0, x)", -800.0, 1.0),
        ("binomial_lccdf(3 | 9, inv_logit(x))", 40.0, 0.0),
        ("inv_Phi(x)", 0.5, (2.0 * PI).sqrt()),
        ("inv_cloglog(x) + floor(x)", 800.0, 0.0),
        ("fmax(x, 1) + fmin(1, x)", 1.0, 2.0),
        ("log_sum_exp(x, exponential_lcdf(0 | x))", 1.0, 1.0),
    ] {
        let model = bind(
            &format!("parameters {{ real x; }} model {{ target += {expression}; }}"),
            &Options::default(),
        );
        let mut gradient = [0.0];
        model.unwrap().workspace().log_density(&[point], &mut gradient).unwrap();
        assert!(
            is_close(gradient[0], derivative, 1e-12, 1.0),
            "{expression} has derivative {}, not {derivative}",
            gradient[0]
        );
    }
}
