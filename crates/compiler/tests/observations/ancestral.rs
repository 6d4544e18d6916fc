//! Draws from the prior, against the moments of the distributions that are stated.

use hmcc_compiler::{Data, Model, Options, Program};

const DRAWS: u64 = 4000;
const FALLBACK: f64 = 0.25;

fn model(source: &str) -> Model {
    Model::new(&Program::new("m.hmc", source).unwrap(), &Data::default(), &Options::default())
        .unwrap()
}

fn draws(model: &Model) -> Vec<Vec<f64>> {
    let mut prior = model.prior().unwrap();
    let draw = |key| {
        let mut point = vec![FALLBACK; model.dimension()];
        prior.draw(key, &mut point);
        model.constrain(&point).unwrap()
    };
    (0..DRAWS).map(draw).collect()
}

#[track_caller]
fn assert_mean(draws: &[Vec<f64>], f: impl Fn(&[f64]) -> f64, expected: f64) {
    let n = draws.len() as f64;
    let mean = draws.iter().map(|x| f(x)).sum::<f64>() / n;
    let error = draws.iter().map(|x| (f(x) - mean).powi(2)).sum::<f64>().sqrt() / n;
    assert!((mean - expected).abs() <= 4.0 * error + 1e-12, "{mean} for {expected}");
}

#[test]
fn children_follow_their_parents_in_any_order_of_statements() {
    let model = model(
        "functions { void effects_lp(vector x, real m, real s) { for (e in x) e ~ normal(m, s); } }
         parameters { vector[2] x; real flat; real<lower=0> tau; real mu; real child; }
         transformed parameters {
           real lprior = normal_lpdf(mu | 170, 10);
           lprior += normal_lpdf(tau | 0, 2) - normal_lccdf(0 | 0, 2);
         }
         model { effects_lp(x, mu, tau); target += lprior; child ~ normal(8 * flat, 1); 3 ~ normal(flat, 1); }",
    );
    assert_eq!(model.prior().unwrap().is_stated(), [true, true, false, true, true, true]);
    let draws = draws(&model);
    assert_mean(&draws, |x| x[4], 170.0);
    assert_mean(&draws, |x| x[3], 2.0 * std::f64::consts::FRAC_2_PI.sqrt());
    assert_mean(&draws, |x| ((x[1] - x[4]) / x[3]).powi(2), 1.0);
    assert_mean(&draws, |x| x[2], FALLBACK);
    assert_mean(&draws, |x| x[5], 8.0 * FALLBACK);
}

#[test]
fn types_and_truncation_are_respected() {
    let draws = draws(&model(
        "parameters {
           ordered[2] c; simplex[2] p; cholesky_factor_corr[2] L; vector[2] v; real t;
           real<offset=t, multiplier=3> a; sum_to_zero_vector[2] z;
         }
         model {
           c ~ std_normal(); p ~ dirichlet([1, 3]'); L ~ lkj_corr_cholesky(2);
           v ~ multi_normal([1, 2]', [[1, 0.5], [0.5, 1]]); t ~ exponential(1) T[0.5, ];
           a ~ normal(t, 1); z ~ normal(0, 2);
         }",
    ));
    assert_mean(&draws, |x| x[1], std::f64::consts::PI.sqrt().recip());
    assert_mean(&draws, |x| x[2], 0.25);
    assert_mean(&draws, |x| x[5] * x[5], 0.2);
    assert_mean(&draws, |x| x[8] * x[9], 2.5);
    assert_mean(&draws, |x| x[10], 1.5);
    assert_mean(&draws, |x| (x[11] - x[10]).powi(2), 1.0);
    assert_mean(&draws, |x| x[12] * x[12], 2.0);
}

#[test]
fn each_row_of_a_stochastic_matrix_gets_its_own_coordinates() {
    let draws = draws(&model(
        "parameters { row_stochastic_matrix[2, 3] p; }
         model { p[1] ~ dirichlet([1, 2, 7]'); p[2] ~ dirichlet([5, 4, 1]'); }",
    ));
    for (column, mean) in [0.1, 0.5, 0.2, 0.4, 0.7, 0.1].into_iter().enumerate() {
        assert_mean(&draws, |x| x[column], mean);
    }
}

#[test]
fn a_draw_that_underflows_or_misses_its_bounds_keeps_the_fallback() {
    let draws = draws(&model(
        "parameters { real<lower=0> tau; real<lower=50> far; }
         model { tau ~ gamma(0.001, 0.001); far ~ std_normal(); }",
    ));
    assert!(draws.iter().all(|x| x[0] > 1e-31 && x[1] == 50.0 + FALLBACK.exp()));
    assert!(draws.iter().filter(|x| x[0] == FALLBACK.exp()).count() > draws.len() * 9 / 10);
    assert!(model("parameters { real x; } model { 1 ~ normal(x, 1); }").prior().is_none());
}
