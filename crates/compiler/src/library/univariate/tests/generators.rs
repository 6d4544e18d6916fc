//! Every generator against its distribution's CDF.

use super::{evaluate, names, outputs};
use crate::library::LIBRARY;

const DRAWS: usize = 20_000;

/// A generator's call and, if it is not simply its own, the CDF of its draw `y`.
const CASES: &[(&str, &str, Option<&str>)] = &[
    ("normal", "1, 2", None),
    ("std_normal", "", None),
    ("exp_mod_normal", "1, 2, 0.4", None),
    ("skew_normal", "1, 2, -3", None),
    ("student_t", "0.7, 1, 2", None),
    ("student_t", "9, 1, 2", None),
    ("cauchy", "1, 2", None),
    ("double_exponential", "1, 2", None),
    ("skew_double_exponential", "1, 2, 0.2", None),
    ("logistic", "1, 2", None),
    ("gumbel", "1, 2", None),
    ("exponential", "3", None),
    ("gamma", "0.3, 2", None),
    ("gamma", "5000, 2", None),
    ("chi_square", "3", None),
    ("inv_gamma", "3, 2", None),
    ("inv_chi_square", "3", None),
    ("scaled_inv_chi_square", "3, 2", None),
    ("rayleigh", "2", None),
    ("lognormal", "1, 2", None),
    ("weibull", "3, 2", None),
    ("frechet", "3, 2", None),
    ("loglogistic", "3, 2", None),
    ("pareto", "3, 2", None),
    ("pareto_type_2", "-1, 3, 2", None),
    ("beta", "0.05, 2", None),
    ("beta", "30, 4", None),
    ("beta_proportion", "0.2, 7", Some("beta_cdf(y | 1.4, 5.6)")),
    ("uniform", "-1, 3", None),
    ("von_mises", "0, 0.3", None),
    ("von_mises", "7, 4", Some("von_mises_cdf(y - (7 - 2 * pi()) | 0, 4)")),
    ("von_mises", "0, 1e6", None),
    ("bernoulli", "0.3", None),
    ("bernoulli_logit", "1.2", Some("bernoulli_cdf(y | inv_logit(1.2))")),
    ("binomial", "9, 0.3", None),
    ("binomial", "2000000000, 0.7", None),
    ("beta_binomial", "20, 0.7, 2", None),
    ("hypergeometric", "3, 2, 2", Some("y == 1 ? 0.5 : y > 1")),
    ("hypergeometric", "1000, 300000000, 700000000", Some("binomial_cdf(y | 1000, 0.3)")),
    ("discrete_range", "-2, 4", None),
    ("poisson", "2.5", None),
    ("poisson", "1e9", None),
    ("poisson_log", "3", Some("poisson_cdf(y | exp(3))")),
    ("neg_binomial", "3, 0.4", None),
    ("neg_binomial_2", "7, 0.4", None),
    ("neg_binomial_2_log", "2, 3", Some("neg_binomial_2_cdf(y | exp(2), 3)")),
    ("beta_neg_binomial", "4.5, 3, 2", None),
    ("yule_simon", "1.6", None),
];

#[test]
fn draws_follow_the_cdf() {
    // By the Dvoretzky-Kiefer-Wolfowitz inequality, a right generator fails with probability 1e-5.
    let bound = (2e5f64.ln() / (2.0 * DRAWS as f64)).sqrt();
    for &(name, parameters, cdf) in CASES {
        let source = format!(
            "generated quantities {{ vector[{DRAWS}] y; for (i in 1:{DRAWS}) y[i] = {name}_rng({parameters}); }}"
        );
        let mut draws = outputs(&source, &[]).unwrap();
        draws.sort_by(f64::total_cmp);
        let kind = if LIBRARY.named(&format!("{name}_lpmf")).count() > 0 { "int" } else { "real" };
        let cdf = cdf.map_or(format!("{name}_cdf(y | {parameters})"), str::to_owned);
        for &y in draws.iter().skip(DRAWS / 50).step_by(DRAWS / 25) {
            let literal = if kind == "int" { y.to_string() } else { format!("{y:e}") };
            let want = outputs(
                &format!("generated quantities {{ {kind} y = {literal}; real p = {cdf}; }}"),
                &[],
            )
            .unwrap()[1];
            let got = draws.partition_point(|&draw| draw <= y) as f64 / DRAWS as f64;
            assert!(
                (got - want).abs() < bound,
                "{name}_rng({parameters}): {got} of draws are up to {y}, not {want}"
            );
        }
    }
}

#[test]
fn the_mean_is_that_of_the_draws() {
    // Tails that are lighter than those of `CASES`, so that the draws have a standard error.
    let light = [
        ("student_t", "9, 1, 2"),
        ("inv_gamma", "7, 2"),
        ("inv_chi_square", "15"),
        ("scaled_inv_chi_square", "15, 2"),
        ("lognormal", "1, 0.5"),
        ("frechet", "7, 2"),
        ("loglogistic", "3, 6"),
        ("pareto", "3, 6"),
        ("pareto_type_2", "-1, 3, 6"),
        ("beta_neg_binomial", "4.5, 7, 2"),
        ("yule_simon", "6"),
    ];
    let usual = CASES.iter().filter(|case| light.iter().all(|one| one.0 != case.0));
    for (name, parameters) in usual.map(|case| (case.0, case.1)).chain(light) {
        let densities = ["lpdf", "lpmf"].map(|suffix| format!("{name}_{suffix}"));
        let mut entries = densities.iter().flat_map(|name| LIBRARY.named(name));
        let Some(mean) = entries.find_map(|entry| entry.family.as_ref()?.mean) else { continue };
        let values = parameters.split_terminator(", ").map(|x| x.parse::<f64>().unwrap().into());
        let mean = mean.of(&Vec::from_iter(values))[0].known().unwrap();
        let source = format!(
            "generated quantities {{ vector[{DRAWS}] y; for (i in 1:{DRAWS}) y[i] = {name}_rng({parameters}); }}"
        );
        let errors = Vec::from_iter(outputs(&source, &[]).unwrap().iter().map(|y| y - mean));
        let z = errors.iter().sum::<f64>() / errors.iter().map(|e| e * e).sum::<f64>().sqrt();
        assert!(z.abs() < 4.5, "{name}({parameters}) is {z} standard errors from {mean}");
    }
}

#[test]
fn every_generator_has_a_case() {
    for name in names().iter().filter_map(|name| name.strip_suffix("_rng")) {
        assert!(CASES.iter().any(|case| case.0 == name), "{name}_rng is not tested");
    }
}

#[test]
fn containers_give_one_independent_draw_for_each_element() {
    let draws =
        outputs("generated quantities { array[3] real y = normal_rng([0, 0, 100]', 1); }", &[])
            .unwrap();
    assert!(
        draws[0] != draws[1] && draws[0].abs() < 6.0 && (draws[2] - 100.0).abs() < 6.0,
        "{draws:?}"
    );
}

#[test]
fn a_count_too_large_for_an_int_is_an_error() {
    for call in [
        "poisson_rng(1e10)",
        "poisson_log_rng(800)",
        "neg_binomial_2_rng(1e30, 5)",
        "yule_simon_rng(1e-9)",
    ] {
        let message = evaluate(call).unwrap_err();
        assert!(message.contains("integer overflow"), "{call}: {message}");
    }
}

#[test]
fn invalid_parameters_on_an_untaken_branch_do_no_harm() {
    for &(name, parameters, _) in CASES {
        for invalid in ["-3 * x", "x / 0.0", "sqrt(-x)", "1e300 * x"] {
            // Whole numbers may have to be ints, and stay as they are.
            let spoil = |(i, text): (usize, &str)| match name {
                "hypergeometric" | "discrete_range" => format!("(x > 0) * -{text}"),
                "binomial" | "beta_binomial" if i == 0 => text.to_owned(),
                _ => invalid.to_owned(),
            };
            let spoilt: Vec<String> =
                parameters.split_terminator(", ").enumerate().map(spoil).collect();
            let draw = format!("{name}_rng({})", spoilt.join(", "));
            let source = format!(
                "parameters {{ real x; }} generated quantities {{ real y = x > 0 ? 5.0 : {draw}; }}"
            );
            assert_eq!(outputs(&source, &[1.0]), Ok(vec![1.0, 5.0]), "{draw}");
        }
    }
}
