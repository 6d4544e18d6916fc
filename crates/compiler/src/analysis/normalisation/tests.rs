//! Each case is a program's blocks after its data, and the flaws that it has.

use super::{Flaw, Normalisation};
use crate::data::Data;
use crate::model::{Model, Options};
use crate::program::Program;

const DECLARED: &str = "
    functions {
        real own_lpdf(real x, real m) { return -square(x - m) / 2; }
        real wrapped_lpdf(real x) { return normal_lpdf(x | 0, 1); }
        real counted_lpmf(int k, real x) { int i = 0; while (i < k) i += 1; return poisson_log_lpmf(i | x); }
        void prior_lp(real x) { x ~ normal(0, 1); }
    }
    data { vector[3] y; vector[3] z; array[4] int n; real h; int K; }";
const DATA: &str = r#"{"y": [0.5, 1, 2], "z": [0.5, 1, 3], "n": [0, 3, 0, 2], "h": 2.5, "K": 3}"#;

fn read_with(data: &str, parameters: &str, blocks: &str) -> Normalisation {
    let blocks = if blocks.contains("model {") { blocks } else { &format!("model {{ {blocks} }}") };
    let source = format!("{DECLARED} parameters {{ {parameters} }} {blocks}");
    let program = Program::new("m.hmc", &source).unwrap_or_else(|error| panic!("{error}"));
    let data = Data::from_json("data", data).unwrap();
    let model = Model::new(&program, &data, &Options::default()).unwrap();
    let point = |step: f64| (1..=model.dimension()).map(|i| 0.9 - step * i as f64).collect();
    model.normalisation(&[point(0.03), point(0.07)])
}

fn read(parameters: &str, blocks: &str) -> Normalisation {
    read_with(DATA, parameters, blocks)
}

#[track_caller]
fn expect(parameters: &str, blocks: &str, flaws: &[(&str, Flaw)]) {
    let found = read(parameters, blocks).unnormalised;
    let found: Vec<_> =
        found.iter().map(|one| (one.parameter.as_deref().unwrap_or_default(), one.flaw)).collect();
    assert_eq!(found, flaws, "{parameters} {blocks}");
}

const S: &str = "real<lower=0> s;";

#[test]
fn normalised_priors_pass() {
    for (parameters, blocks) in [
        ("", "y ~ normal(0, 1);"),
        ("real x;", "x ~ normal(0, h); y ~ normal(x, 1);"),
        ("real x;", "prior_lp(x);"),
        ("real x;", "x ~ normal(0, 1); print(x);"),
        ("real x;", "x ~ wrapped();"),
        ("real x;", "x ~ exponential(1);"),
        ("real x;", "x ~ uniform(0, 1);"),
        ("real x;", "x ~ normal(0, 1) T[0, ];"),
        ("real<offset=3, multiplier=2> x;", "x ~ cauchy(0, 1);"),
        (S, "s ~ gamma(0.001, 0.001);"),
        (S, "s ~ loglogistic(1, 2);"),
        (S, "s ~ normal(50, 1);"),
        (S, "s ~ cauchy(0, 5) T[0, ];"),
        (S, "s ~ normal(0, 1); target += log(2);"),
        (S, "target += normal_lpdf(s | 1, h) - normal_lccdf(0 | 1, h); y ~ normal(0, s);"),
        (S, "s ~ normal(1, h); target += -normal_lccdf(0 | 1, h); y ~ normal(0, s);"),
        (
            S,
            "transformed parameters { real p = student_t_lpdf(s | 3, 0, 2); \
             p -= 1 * student_t_lccdf(0 | 3, 0, 2); } model { target += p; }",
        ),
        ("real<upper=1> x;", "x ~ normal(0, 1); target += -normal_lcdf(1 | 0, 1);"),
        ("real<lower=8, upper=9> x;", "x ~ normal(0, 1) T[8, 9];"),
        (
            "real<lower=0, upper=2> x;",
            "x ~ normal(0, 1); target += -log_diff_exp(normal_lcdf(2 | 0, 1), normal_lcdf(0 | 0, 1));",
        ),
        ("real m; vector<lower=0>[K] x;", "m ~ normal(0, 1); x ~ normal(m, 1) T[0, ];"),
        (
            "real m; vector<lower=0>[K] x;",
            "m ~ normal(0, 1); x ~ normal(m, 1); target += -K * normal_lccdf(0 | m, 1);",
        ),
        ("real<lower=0, upper=1> p;", "n ~ binomial(5, p);"),
        ("real<lower=0, upper=1> p;", "p ~ beta(1, 1);"),
        ("real<lower=-2, upper=3> x;", "x ~ uniform(-2, 3);"),
        ("real<lower=-2, upper=3> x;", "target += -log(5);"),
        ("real<lower=0> s; real<lower=0, upper=s> x;", "s ~ exponential(1); x ~ uniform(0, s);"),
        ("real<lower=-pi(), upper=pi()> x;", "x ~ von_mises(0, 2);"),
        ("vector[3] x;", "x[1] ~ normal(0, 1); x[2:] ~ normal(x[:2], 1);"),
        ("array[2] vector[3] x;", "x ~ multi_normal(y, identity_matrix(3));"),
        ("array[3] vector[1] x;", "x[1] ~ std_normal(); x[2:] ~ multi_normal(x[:2], [[1]]);"),
        ("real x;", "append_row(y, x) ~ normal(0, 1);"),
        ("tuple(real, real<lower=0>) t;", "t.1 ~ normal(0, 1); t.2 ~ exponential(1);"),
        ("simplex[3] w;", "w ~ dirichlet([1, 1, 1]');"),
        ("simplex[2] w; simplex[1] one;", ""),
        ("row_stochastic_matrix[2, 3] w;", "for (i in 1:2) w[i] ~ dirichlet(y);"),
        ("corr_matrix[3] c;", "c ~ lkj_corr(1);"),
        ("cholesky_factor_corr[3] c;", "c ~ lkj_corr_cholesky(2);"),
        ("cov_matrix[2] c;", "c ~ inv_wishart(4, identity_matrix(2));"),
        ("ordered[K] x;", "x ~ normal(0, 1); target += lgamma(K + 1); y ~ normal(x, 1);"),
        ("positive_ordered[2] x;", "x ~ normal(0, 1); target += log(8);"),
        ("ordered[2] x;", "x[1] ~ normal(0, 1); x[2] ~ normal(1, 1) T[x[1], ];"),
        ("sum_to_zero_vector[3] x;", "x ~ normal(0, 2); target += log(2 * sqrt(2 * pi()));"),
        (
            "real x;",
            "transformed parameters { real<lower=0> e = exp(x); } model { x ~ normal(0, 1); }",
        ),
        ("real x;", "x ~ normal(0, 9); y ~ gamma(2, exp(-900 * x^2 + 700));"),
        ("real x;", "x ~ normal(1, 0.1); y ~ normal(0, x);"),
        ("real x;", "x ~ normal(0, 1); if (x > 20) reject(x);"),
        ("real x;", "x ~ exponential(1); y ~ normal(log(x), sqrt(x));"),
        ("real x;", "x ~ cauchy(0, 1); y ~ normal(0, fmax(x, 0.1)); n ~ binomial(5, Phi(x));"),
        ("real x;", "x ~ normal(0, 9); n ~ beta_binomial(5, inv_logit(x), 1 - inv_logit(x));"),
        ("ordered[3] c;", "c ~ normal(0, 1); target += log(6); n[2] ~ ordered_logistic(0, c);"),
        ("simplex[3] w;", "w ~ dirichlet(y); n[2] ~ categorical(w); n[1] ~ bernoulli(w[1]);"),
        ("cov_matrix[3] c;", "c ~ wishart(4, identity_matrix(3)); y ~ multi_normal(z, c);"),
        (
            "cholesky_factor_corr[3] c; vector<lower=0>[3] s;",
            "c ~ lkj_corr_cholesky(2); s ~ exponential(1); y ~ multi_normal_cholesky(z, diag_pre_multiply(s, c));",
        ),
        ("real<lower=0, upper=1> p; real x;", "x ~ normal(0, 9); n ~ binomial(5, p + (1 - p) * inv_logit(x * z[3]));"),
        ("vector<lower=0, upper=1>[3] p;", "n ~ binomial(5, p[1] * p[2] + (1 - p[1]) * (1 - p[3]));"),
        ("ordered[2] c; real x;", "c ~ normal(0, 1); target += log(2); x ~ normal(0, 1);
          n ~ binomial(5, Phi(c[2] - h * x) - Phi(c[1] - h * x)); n[1] ~ bernoulli(inv_logit(x - c[1]) - inv_logit(x - c[2]));"),
        ("vector<lower=0>[2] k;", "k ~ exponential(1); y ~ exponential(exp(-k[1] * z) - exp(-(k[1] + k[2]) * z));"),
        ("real x;", "x ~ normal(0, 1); for (k in n) k ~ counted(x);"),
        // The likelihood is zero beyond these bounds.
        ("real<lower=max(y)> x;", "x ~ exponential(1); y ~ uniform(0, x);"),
        ("real<lower=2> x;", "x ~ exponential(1); y ~ uniform(0, x);"),
        ("real<lower=max(y)> x;", "x ~ exponential(1) T[max(y), ]; y ~ uniform(0, x);"),
        ("real<lower=0, upper=min(y)> x;", "x ~ gamma(2, 1); y ~ pareto(x, 2);"),
        ("real<upper=min(y)> x;", "x ~ normal(0, 1); y - x ~ lognormal(0, 1);"),
        ("real m; real<upper=0> x;", "m ~ normal(0, 1); y ~ normal(m, 1); x ~ normal(m, 1);"),
    ] {
        expect(parameters, blocks, &[]);
    }
}

#[test]
fn each_flaw_names_its_parameter() {
    use Flaw::*;
    for (parameters, blocks, flaw) in [
        ("real x;", "y ~ normal(x, 1);", Improper),
        ("real<lower=0> x;", "y ~ normal(0, x);", Improper),
        ("vector[3] x;", "x[:2] ~ normal(0, 1); y ~ normal(x, 1);", Improper),
        ("real x;", "real unused = normal_lpdf(x | 0, 1); y ~ normal(x, 1);", Improper),
        ("cov_matrix[2] x;", "", Improper),
        ("real<lower=0, upper=2> x;", "y ~ normal(x, 1);", Flat),
        ("simplex[3] x;", "", Flat),
        ("cholesky_factor_corr[2] x;", "", Flat),
        ("real<lower=0> x;", "x ~ normal(0, 1);", Cut),
        ("real<lower=0> x;", "x ~ cauchy(0, h); y ~ normal(0, x);", Cut),
        ("real<lower=1> x;", "x ~ gamma(2, 0.1);", Cut),
        ("real<lower=0, upper=0.5> x;", "x ~ beta(1, 1);", Cut),
        ("real<lower=0, upper=1> x;", "x ~ normal(0, 1) T[0, ];", Cut),
        ("real<lower=-1> x;", "x ~ normal(0, 1) T[, 1];", Cut),
        ("real<lower=0> x;", "x ~ normal(1, 1); target += -normal_lcdf(0 | 1, 1);", Cut),
        ("vector<lower=0>[2] x;", "x ~ normal(0, 1); target += -normal_lccdf(0 | 0, 1);", Cut),
        ("real m; real<lower=0> x;", "m ~ normal(0, 1); x ~ normal(m, 1); target += log(2);", Cut),
        (
            "real<lower=0> s; real<lower=0> x;",
            "s ~ normal(0, 1); x ~ normal(0, 2); target += -normal_lccdf(0 | 0, 1);",
            Cut,
        ),
        ("ordered[2] x;", "x ~ normal(0, 1);", Constrained),
        ("ordered[2] x;", "x ~ normal([0, 1]', 1); target += log(2);", Constrained),
        ("sum_to_zero_vector[3] x;", "x ~ normal(0, 1);", Constrained),
        ("simplex[3] x;", "x ~ beta(2, 2);", Constrained),
        ("real x;", "x ~ normal(0, 1); x ~ cauchy(0, 1);", Repeated),
        ("real x;", "x ~ normal(y, 1);", Repeated),
        ("vector[2] x;", "x[{1, 1, 2}] ~ normal(0, 1);", Repeated),
        ("real x;", "x ~ normal(0, 1); target += -h * abs(x); y ~ normal(x, 1);", Repeated),
        ("real x;", "x ~ normal(0, 1); if (x < 0) target += negative_infinity();", Repeated),
        ("vector[K] x;", "x ~ normal(0, 1); sum(x) ~ normal(0, 0.01 * K);", Repeated),
        ("real x;", "target += -square(x) / 2;", Unread),
        ("real x;", "x ~ own(0);", Unread),
        ("real x;", "target += 2 * normal_lpdf(x | 0, 1);", Unread),
        ("real x;", "2 * x ~ normal(0, 1);", Unread),
        ("real<lower=0> x;", "log(x) ~ normal(0, 1);", Unread),
        ("real<lower=0, upper=1> x;", "logit(x) ~ normal(0, 1);", Unread),
        ("real x;", "if (x > 0) x ~ normal(0, 1); else x ~ exponential(1);", Unread),
        ("real x;", "target += log_sum_exp(normal_lpdf(x | 0, 1), normal_lpdf(x | 0, h));", Unread),
        ("real x;", "x ~ von_mises(0, 2);", Unread),
        ("vector<lower=0>[3] x;", "x ~ multi_normal(y, identity_matrix(3));", Unread),
        ("unit_vector[3] x;", "", Unread),
        ("real x;", "x ~ normal(x / 2, 1);", Circular),
        ("vector[2] x;", "x ~ normal(reverse(x) / 2, 1);", Circular),
        ("real x;", "x ~ normal(0, 1); if (x < 0) reject(\"no\");", Rejected),
        ("real x;", "x ~ normal(0, 1); y ~ normal(0, x);", Rejected),
        ("real x;", "x ~ normal(0, 100); if (x > 20) reject(x); y ~ normal(x, 1);", Rejected),
        ("real x;", "x ~ normal(0, 1); if (x > 2 && x < 2.01) reject(x);", Rejected),
        ("real x;", "x ~ normal(0, 1000); y ~ normal(log(x + 500), 1);", Rejected),
        ("real x;", "x ~ normal(0, 1); y[:2] ~ multi_normal([0, 0], [[1, x], [x, 1]]);", Rejected),
        ("real m; real<lower=0> x;", "m ~ gamma(2, 1); x ~ normal(m, m); y ~ normal(x, m);", Cut),
        ("real<lower=min(y)> x;", "x ~ normal(0, 1); y ~ normal(x, 1);", Cut),
        ("real<lower=max(y) + 1> x;", "x ~ exponential(1); y ~ uniform(0, x);", Cut),
        ("vector<lower=0, upper=1>[2] x;", "n ~ binomial(5, x[1] + (1 - x[2]) * 0.5);", Rejected),
        (
            "vector<lower=0, upper=1>[2] x;",
            "n ~ binomial(5, x[1] + (1 - x[1]) * (h * x[2]));",
            Rejected,
        ),
        (
            "vector<lower=0, upper=1>[2] x;",
            "n ~ binomial(5, Phi(x[1]) - Phi(x[1] + x[2]));",
            Rejected,
        ),
        (
            "vector<lower=0, upper=1>[2] x;",
            "n ~ poisson(exp(x[1] * (x[2] - 0.5)) - exp(2 * x[1] * (x[2] - 0.5)));",
            Rejected,
        ),
        ("real x; real m;", "x ~ cauchy(0, 1); m ~ normal(0, x);", Rejected),
        (
            "real x;",
            "transformed parameters { real<upper=1> d = x; } model { x ~ normal(0, 1); }",
            Rejected,
        ),
    ] {
        expect(parameters, blocks, &[("x", flaw)]);
    }
    expect("real x;", "x ~ normal(0, 1); target += 3;", &[("", Constant)]);
    let halving = "x ~ normal(0, 1); real r = x; while (r > 1) r /= 2;";
    expect("real x;", halving, &[("", Retraced)]);
    expect("real a; real<lower=0> s;", "s ~ normal(0, 1);", &[("a", Improper), ("s", Cut)]);
}

#[test]
fn a_covariance_is_proved_positive_definite_by_how_it_is_built() {
    let parameters = "vector<lower=0>[3] s; real x; corr_matrix[3] c; cholesky_factor_corr[3] l;";
    let passes = |matrix: &str, usage: &str| {
        let blocks = format!(
            "transformed parameters {{ matrix[3, 3] k = gp_exp_quad_cov(to_array_1d(z), s[1], s[2]), m;
               {matrix} }}
             model {{ s ~ exponential(1); x ~ normal(0, 1); c ~ lkj_corr(2); l ~ lkj_corr_cholesky(2);
               {usage} }}"
        );
        let found = read(parameters, &blocks).unnormalised;
        assert!(found.iter().all(|one| one.flaw == Flaw::Rejected), "{matrix}");
        found.is_empty()
    };
    for (matrix, is_definite) in [
        ("m = add_diag(k, 1e-9);", true),
        ("m = k + diag_matrix(rep_vector(square(s[3]), 3));", true),
        ("m = k; for (i in 1:3) m[i, i] = m[i, i] + s[3]^2 + 1e-9;", true),
        (
            "m = add_diag(k .* gp_periodic_cov(to_array_1d(z), 1, s[1], h) + exp(x) * k + h, s);",
            true,
        ),
        ("m = c;", true),
        ("m = quad_form_diag(c, s);", true),
        ("m = diag_matrix(s);", true),
        ("m = multiply_lower_tri_self_transpose(diag_pre_multiply(s, l));", true),
        ("m = l * l' / s[1];", true),
        ("m = s[1] * [[2, 1, 0], [1, 2, 1], [0, 1, 2]];", true),
        ("m = tcrossprod(cholesky_decompose(c));", true),
        ("m = inverse_spd(c) + rep_matrix(s[1], 3, 3);", true),
        ("m = add_diag([x, 1, 2]' * [x, 1, 2], s);", true),
        ("m = diag_matrix(s) * c * diag_matrix(s);", true),
        ("m = add_diag(k * c * k', s);", true),
        ("m = add_diag(diag_matrix(s) * c * diag_matrix(z), 9);", false),
        ("m = k;", false),
        ("m = add_diag(k, x);", false),
        ("m = x * c;", false),
        ("m = 9 * c - k;", false),
        ("m = c + x / 9;", false),
        ("m = c; m[1, 1] = s[1];", false),
        ("m = c; m[1, 2] = 0; m[2, 1] = 0;", false),
        ("m = add_diag(gp_exp_quad_cov(to_array_1d(z), to_array_1d(y), s[1], s[2]), 9);", false),
        ("m = add_diag(gp_periodic_cov({[0, 0]', [1, 0]', [0, 1]'}, s[1], s[2], h), 1e-9);", false),
        ("m = tcrossprod(l[, :2]);", false),
        ("m = add_diag(s[1] * [[1, 2, 0], [2, 1, 0], [0, 0, 1]], 9);", false),
    ] {
        for usage in
            ["y ~ multi_normal(z, m);", "y ~ multi_normal_cholesky(z, cholesky_decompose(m));"]
        {
            assert_eq!(passes(matrix, usage), is_definite, "{matrix} {usage}");
        }
    }
    // So large a matrix is factored by one block of the graph.
    let large = "x ~ exponential(1); rep_vector(y[1], 40) ~ multi_normal(zeros_vector(40),
        add_diag(gp_matern32_cov(linspaced_array(40, 0, 1), x, 1), x));";
    expect("real<lower=0> x;", large, &[]);
}

#[test]
fn a_flaw_is_found_without_a_point() {
    let source = "parameters { real x; } model { x ~ normal(0, 1); if (x < 0) reject(\"no\"); }";
    let program = Program::new("m.hmc", source).unwrap();
    let model = Model::new(&program, &Data::default(), &Options::default()).unwrap();
    for points in [&[][..], &[Vec::new()]] {
        let found = model.normalisation(points).unnormalised;
        assert_eq!(found.iter().map(|one| one.flaw).collect::<Vec<_>>(), [Flaw::Rejected]);
    }
}

const RATE: &str = "real<lower=0> s; real<lower=0, upper=1> p;";
const NORMAL: &str = "y ~ normal(0, s);";
const MIXTURE: &str =
    "for (v in y) target += log_mix(p, normal_lpdf(v | 0, 1), normal_lpdf(v | 0, s));";
const INFLATED: &str = "for (k in n) {
    if (k == 0) target += log_sum_exp(bernoulli_lpmf(1 | p), bernoulli_lpmf(0 | p) + poisson_lpmf(k | s));
    else target += bernoulli_lpmf(0 | p) + poisson_lpmf(k | s);
}";
const BY_HAND: &str = "target += -dot_self(y) / (2 * s^2) - 3 * log(s * sqrt(2 * pi()));";

fn likelihood(data: &str, statements: &str) -> Normalisation {
    let read = read_with(data, RATE, &format!("s ~ exponential(1); {statements}"));
    assert_eq!(read.unnormalised, [], "{statements}");
    read
}

#[test]
fn a_likelihood_by_hand_is_noted() {
    for (statements, noted) in [
        (NORMAL, 0),
        (MIXTURE, 0),
        (INFLATED, 0),
        ("y ~ normal(0, s); target += 2 * normal_lccdf(h | 0, s);", 0),
        ("y ~ normal(0, s) T[0, ];", 0),
        ("y[1] ~ normal(0, s); y[2:] ~ normal(p * y[:2], s);", 0),
        ("target += 0.5 * normal_lpdf(y | 0, s);", 1),
        ("y ~ normal(0, s); y ~ normal(1, s);", 1),
        ("y ~ normal(p, s); p ~ beta(y[1], 1);", 1),
        (
            "for (v in y) target += log_sum_exp(normal_lpdf(v | 0, 1), normal_lpdf(v | 0, s)) - log(2);",
            1,
        ),
        ("y ~ normal(0, s); 0 ~ normal(s - p, 0.1);", 1),
        ("0 ~ binomial(40, p);", 0),
        ("for (v in y) v ~ wrapped();", 1),
        (BY_HAND, 1),
        ("for (v in y) v ~ own(s);", 1),
        ("for (i in 1:4) target += log([p, 0, 0.5 - p / 2, 0.5 - p / 2][n[i] + 1]);", 1),
        ("y - s ~ normal(0, 1);", 1),
        (
            "for (k in n) if (k == 0) target += log(p); else { 0 ~ bernoulli(p); k ~ poisson(s) T[1, ]; }",
            1,
        ),
    ] {
        assert_eq!(likelihood(DATA, statements).by_hand.len(), noted, "{statements}");
    }
}

#[test]
fn a_likelihood_that_is_no_proper_mixture_gives_no_evidence() {
    for term in [
        "log_sum_exp(normal_lpdf(v | 0, 1), normal_lpdf(v | 0, s))",
        "log_sum_exp(log(p) + normal_lpdf(v | 0, 1), log(p) + normal_lpdf(v | 0, s))",
        "fmax(normal_lpdf(v | 0, 1), normal_lpdf(v | 0, s))",
        "p * normal_lpdf(v | 0, 1) + (1 - p) * normal_lpdf(v | 0, s)",
    ] {
        let statements = format!("s ~ exponential(1); for (v in y) target += {term};");
        expect(RATE, &statements, &[("", Flaw::Mixture)]);
    }
}

#[test]
fn a_hurdle_gives_the_evidence_only_if_its_count_is_truncated() {
    for (truncation, flaws) in [("", &[("", Flaw::Mixture)][..]), ("T[1, ]", &[])] {
        let statements = format!(
            "s ~ exponential(1);
            for (k in n) if (k == 0) 1 ~ bernoulli(p); else {{ 0 ~ bernoulli(p); k ~ poisson(s) {truncation}; }}"
        );
        expect(RATE, &statements, flaws);
    }
}

#[test]
fn models_agree_only_on_the_same_observations() {
    let agree = |first, data: &str, second| {
        let [a, b] = [likelihood(DATA, first), likelihood(data, second)];
        assert_eq!(a.require_same_data(&b).is_ok(), b.require_same_data(&a).is_ok());
        a.require_same_data(&b).is_ok()
    };
    let (logged, other) = ("log(y) ~ normal(0, s);", DATA.replace("1, 2]", "1, 2.5]"));
    let other = other.replace("[0, 3, 0, 2]", "[0, 3, 2, 2]");
    for (first, second) in [
        (NORMAL, "for (i in 1:3) y[4 - i] ~ lognormal(z[i], s);"),
        (NORMAL, "y ~ multi_normal(z, identity_matrix(3));"),
        (NORMAL, "y ~ normal(0, 1);"),
        (NORMAL, MIXTURE),
        (NORMAL, BY_HAND),
        (NORMAL, "log(y) ~ normal(0, s); target += -sum(log(2 * y));"),
        ("n ~ poisson(s);", INFLATED),
    ] {
        assert!(agree(first, DATA, second), "{first} {second}");
        assert!(!agree(first, &other, second), "{first} {second}");
    }
    for (first, second) in [
        (NORMAL, "z ~ normal(0, s);"),
        (NORMAL, "y[:2] ~ normal(0, s);"),
        (NORMAL, "y ~ normal(0, s); y ~ normal(0, s);"),
        (NORMAL, logged),
        (MIXTURE, logged),
        (BY_HAND, logged),
        (MIXTURE, "y ~ normal(0, s); n ~ poisson(s);"),
        ("n ~ poisson(s);", "n ~ normal(s, 1);"),
        ("", ""),
    ] {
        assert!(!agree(first, DATA, second), "{first} {second}");
    }
}
