//! The usual models, against sums by hand, and at sizes where only a good order of the sums will do.

use hmcc_compiler::Data;

use super::enumeration::{Case, Ints};
use super::{assert_near, assert_same, compile, evaluate, json};

fn series(length: usize) -> Data {
    let y = (0..length).map(|t| (1.7 * t as f64).sin() + (t / 40) as f64);
    Data::default().with("T", length).with("y", Vec::from_iter(y))
}

/// The two agree, and the first costs at most half as much again.
#[track_caller]
fn assert_as_by_hand(reals: &str, ints: &str, natural: &str, by_hand: &str, data: &Data) {
    let text = |ints: &str, model: &str| {
        format!(
            "data {{ int T; vector[T] y; }} parameters {{ {reals} {ints} }} model {{ {model} }}"
        )
    };
    let (ours, theirs) = (compile(&text(ints, natural), data), compile(&text("", by_hand), data));
    assert_same(&ours, &theirs);
    assert!(2 * ours.cost() <= 3 * theirs.cost(), "{} against {}", ours.cost(), theirs.cost());
}

#[test]
fn a_change_point_costs_what_running_totals_do_however_it_is_written() {
    let by_hand = "vector[T + 1] terms; terms[1] = normal_lpdf(y | b, s);
        for (t in 1:T) terms[t + 1] = terms[t] + normal_lpdf(y[t] | a, s) - normal_lpdf(y[t] | b, s);
        target += log_sum_exp(terms);";
    for natural in [
        "for (t in 1:T) y[t] ~ normal(t <= last ? a : b, s);",
        "for (t in 1:T) if (t <= last) y[t] ~ normal(a, s); else y[t] ~ normal(b, s);",
        "y[:last] ~ normal(a, s); y[last + 1:] ~ normal(b, s);",
        "for (t in 1:last) y[t] ~ normal(a, s); for (t in last + 1:T) y[t] ~ normal(b, s);",
        "y ~ normal(append_row(rep_vector(a, last), rep_vector(b, T - last)), s);",
    ] {
        let ints = "int<lower=0, upper=T> last;";
        assert_as_by_hand("real a, b; real<lower=0> s;", ints, natural, by_hand, &series(80));
    }
}

#[test]
fn a_chain_is_the_forward_algorithm() {
    assert_as_by_hand(
        "array[3] simplex[3] move; vector[3] mu;",
        "array[T] int<lower=1, upper=3> z;",
        "for (t in 2:T) z[t] ~ categorical(move[z[t - 1]]); y ~ normal(mu[z], 1);",
        "vector[3] now = zeros_vector(3);
         for (t in 1:T) {
           vector[3] before = now;
           for (k in 1:3) {
             if (t > 1) now[k] = log_sum_exp(before + log(to_vector(move[:, k])));
             now[k] += normal_lpdf(y[t] | mu[k], 1);
           }
         }
         target += log_sum_exp(now);",
        &series(120),
    );
}

#[test]
fn animals_that_are_not_seen_again_cost_a_recurrence_of_probabilities() {
    assert_as_by_hand(
        "real a; real<lower=0, upper=1> p;",
        "array[T, 6] int<lower=0, upper=1> alive;",
        "for (n in 1:T) for (t in 1:6) {
           alive[n, t] ~ bernoulli(inv_logit(a * y[n]) * (t == 1 ? 1 : alive[n, t - 1]));
           0 ~ bernoulli(p * alive[n, t]);
         }",
        "for (n in 1:T) {
           real s = inv_logit(a * y[n]), unseen = 1;
           for (t in 1:6) unseen = 1 - s + s * (1 - p) * unseen;
           target += log(unseen);
         }",
        &series(30),
    );
}

/// Each state has the same weight, so the sum is a power, of about `exp(-1500)`.
#[test]
fn a_long_chain_of_probabilities_does_not_underflow() {
    let reals = "real<lower=0, upper=1> p;";
    let text = format!(
        "parameters {{ {reals} array[700] int<lower=0, upper=1> z; }}
         model {{ for (t in 2:700) target += z[t] == z[t - 1] ? log(0.1) : log(p); }}"
    );
    let by_hand =
        format!("parameters {{ {reals} }} model {{ target += log2() + 699 * log(0.1 + p); }}");
    let [got, wanted] =
        [text, by_hand].map(|text| evaluate(&compile(&text, &Data::default()), &[-4.0]).unwrap());
    assert_near(&got, &wanted, "a chain");
}

#[test]
fn indicators_that_all_meet_are_summed_at_once() {
    assert_as_by_hand(
        "vector[6] b; real<lower=0, upper=1> p;",
        "array[6] int<lower=0, upper=1> used;",
        "used ~ bernoulli(p); y[1] ~ cauchy(dot_product(to_vector(used), b), 1);",
        "vector[64] terms;
         for (m in 1:64) {
           array[6] int on;
           for (k in 1:6) on[k] = (m - 1) %/% to_int(2 ^ (k - 1)) % 2;
           terms[m] = bernoulli_lpmf(on | p) + cauchy_lpdf(y[1] | dot_product(to_vector(on), b), 1);
         }
         target += log_sum_exp(terms);",
        &series(1),
    );
}

#[test]
fn a_covariance_that_its_prior_has_checked_is_not_checked_in_each_row() {
    let prior = "for (k in 1:2) S[k] ~ inv_wishart(4, identity_matrix(2));";
    let term = |k: &str| format!("multi_normal_lpdf(y[t - 1:t] | [0, 1], S[{k}])");
    assert_as_by_hand(
        "array[2] cov_matrix[2] S;",
        "array[T - 1] int<lower=1, upper=2> z;",
        &format!("{prior} for (t in 2:T) target += {};", term("z[t - 1]")),
        &format!("{prior} for (t in 2:T) target += log_sum_exp({}, {});", term("1"), term("2")),
        &series(40),
    );
}

#[test]
fn ints_of_one_row_each_stay_apart_under_a_weight_a_condition_or_a_running_total() {
    let by_hand = "for (t in 1:T) target += log_sum_exp(-square(y[t] - a) / s, -square(y[t]) / s);";
    for natural in [
        "target += -dot_self(y - a * to_vector(z)) / s;",
        "if (s > 0) target += -square(y - a * to_vector(z)) / s;",
        "real sum_of_squares = 0;
         for (t in 1:T) if (z[t]) sum_of_squares += square(y[t] - a); else sum_of_squares += square(y[t]);
         target += -sum_of_squares / s;",
    ] {
        let ints = "array[T] int<lower=0, upper=1> z;";
        let text = |ints: &str, model: &str| {
            let reals = "real a; real<lower=0> s;";
            format!("data {{ int T; vector[T] y; }} parameters {{ {reals} {ints} }} model {{ {model} }}")
        };
        assert_same(&compile(&text(ints, natural), &series(60)), &compile(&text("", by_hand), &series(60)));
    }
}

#[test]
fn a_bound_may_be_an_earlier_int() {
    let text = |ints: &str, model: &str| {
        format!(
            "data {{ int T; vector[T] y; }} parameters {{ vector[3] mu; {ints} }} model {{ {model} }}"
        )
    };
    let ours = text(
        "int<lower=1, upper=T - 1> first; int<lower=first + 1, upper=T> second;",
        "for (t in 1:T) y[t] ~ normal(mu[1 + (t >= first) + (t >= second)], 1);",
    );
    let theirs = text(
        "",
        "real total = negative_infinity();
         for (i in 1:T - 1) for (j in i + 1:T)
           total = log_sum_exp(total, normal_lpdf(y[:i - 1] | mu[1], 1)
             + normal_lpdf(y[i:j - 1] | mu[2], 1) + normal_lpdf(y[j:] | mu[3], 1));
         target += total;",
    );
    assert_same(&compile(&ours, &series(24)), &compile(&theirs, &series(24)));
}

#[test]
fn a_grid_with_loops_and_no_real_parameter_is_exact() {
    let rest = "model {
        for (i in 0:2) for (j in 1:3) {
          if (j < 3) target += 0.7 * (s[3 * i + j] == s[3 * i + j + 1]);
          if (i < 2) target += 0.7 * (s[3 * i + j] == s[3 * i + j + 3]);
        }
        s[1] ~ bernoulli(0.9);
      }";
    let ints = vec![Ints { name: "s", length: Some(9), bounds: [0, 1] }];
    let case =
        Case { functions: "", data: "", values: json("{}"), ints, reals: "", rest: rest.into() };
    assert!(case.check(&[]));
}

#[test]
fn a_solver_runs_for_each_value() {
    let functions = "vector decay(real t, vector x, real rate) { return -rate * x; }";
    let model = |level: &str| {
        let text = format!(
            "functions {{ {functions} }} parameters {{ real<lower=0> r; int<lower=1, upper=3> k; }}
             model {{ 0.3 ~ normal({level}, 1); }}"
        );
        compile(&text, &json("{}"))
    };
    assert_same(
        &model("ode_rk45_tol(decay, [1]', 0, {1}, 1e-12, 1e-12, 10000, k * r)[1, 1]"),
        &model("exp(-k * r)"),
    );
}

#[test]
fn the_priors_that_read_no_int_are_still_centred_and_drawn_from() {
    let text = "data { int T; vector[T] y; }
        parameters { real<lower=0> tau; vector[T] u; array[T] int<lower=0, upper=1> z; }
        model { tau ~ exponential(1); u ~ normal(0, tau); y ~ normal(u .* to_vector(z), 1); }";
    let model = compile(text, &series(4));
    assert_eq!(model.hierarchy().unwrap().coordinates(), [1, 2, 3, 4]);
    assert_eq!(model.prior().unwrap().is_stated(), [true; 5]);
}
