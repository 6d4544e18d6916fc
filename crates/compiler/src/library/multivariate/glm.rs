//! Generalised linear models: a pointwise density at the predictor `alpha + x * beta`.

use hmcc_autodiff::{Interval, Real, product};

use super::categorical::category;
use super::ordered::Noise;
use super::{Each, observations};
use crate::constraint::check;
use crate::library::containers::{log_softmax, matching};
use crate::library::univariate::{
    bernoulli_logit_lpmf, binomial_logit_lpmf, neg_binomial_2_log_lpmf, normal_lpdf,
    poisson_log_lpmf, random,
};
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Matrix, Value, show};

const LINEAR: &str = "matrix|row_vector x, real|vector alpha, vector beta";

pub(super) fn register(library: &mut Library) {
    let doc = |family: &str, rest: &str| format!("`{family}(alpha + x * beta{rest})`.");
    let signature = format!("(real|vector y, {LINEAR}, real|vector sigma) -> real");
    library.density("normal_id_glm_lpdf", &signature, &doc("normal", ", sigma"), |call| {
        with_dispersion(call, Interval::FINITE, "sigma", normal_lpdf)
    });
    let signature = format!("(ints y, {LINEAR}, real phi) -> real");
    library.density(
        "neg_binomial_2_log_glm_lpmf",
        &signature,
        &doc("neg_binomial_2_log", ", phi"),
        |call| with_dispersion(call, Interval::NON_NEGATIVE, "phi", neg_binomial_2_log_lpmf),
    );
    let signature = format!("(ints y, {LINEAR}) -> real");
    library.density("bernoulli_logit_glm_lpmf", &signature, &doc("bernoulli_logit", ""), |call| {
        plain(call, Interval::UNIT, bernoulli_logit_lpmf)
    });
    library.density("poisson_log_glm_lpmf", &signature, &doc("poisson_log", ""), |call| {
        plain(call, Interval::NON_NEGATIVE, poisson_log_lpmf)
    });
    let signature = format!("(ints y, ints N, {LINEAR}) -> real");
    library.density(
        "binomial_logit_glm_lpmf",
        &signature,
        "`binomial_logit(N, alpha + x * beta)`.",
        binomial,
    );
    let signature = "(ints y, matrix|row_vector x, vector beta, vector c) -> real";
    library.density(
        "ordered_logistic_glm_lpmf",
        signature,
        "`ordered_logistic(x * beta, c)`.",
        |call| {
            let eta = predictor(call, &call.args[1], &0.0.into(), &call.args[2])?;
            Noise::Logistic.terms(
                call,
                &Each::numbers("y", &call.args[0]),
                &eta,
                &Each::vectors("c", &call.args[3]),
            )
        },
    );
    let signature = "(ints y, matrix|row_vector x, vector alpha, matrix beta) -> real";
    library.density(
        "categorical_logit_glm_lpmf",
        signature,
        "`categorical_logit(alpha + (x[n] * beta)')`.",
        categorical,
    );

    let signature = "(matrix|row_vector x, vector alpha, vector beta) -> array[] int";
    library.function(
        "bernoulli_logit_glm_rng",
        signature,
        "Draws from `bernoulli_logit_glm`.",
        |call| {
            let eta = predictor(call, &call.args[0], &call.args[1], &call.args[2])?;
            let draw = |eta: Real| {
                Value::int_of(call.draw(&[eta.inv_logit()], |rng, p| random::bernoulli(rng, p[0])))
            };
            Ok(Value::array(eta.items.into_iter().map(draw)))
        },
    );
}

/// `x * beta`, with a row for each row of `x`.
fn linear(x: &Value, beta: &Value) -> Result<Matrix> {
    let (x, beta) = (x.matrix(), beta.matrix());
    matching("the columns of x", x.ncols(), "the rows of beta", beta.nrows())?;
    Ok(product(&x, &beta))
}

fn predictor(call: &mut Call, x: &Value, alpha: &Value, beta: &Value) -> Result<Each<Real>> {
    let slopes = Each {
        name: "x",
        items: linear(x, beta)?.data.into(),
        shared: matches!(x, Value::RowVector(_)),
    };
    let alpha = Each::numbers("alpha", alpha);
    let items: Vec<Real> =
        (0..observations(&[slopes.size(), alpha.size()])?).map(|i| alpha[i] + slopes[i]).collect();
    check::each(call, "(alpha + x * beta)", &items, Interval::FINITE)?;
    Ok(Each { name: "the predictor", items, shared: slopes.shared && alpha.shared })
}

fn checked(
    call: &mut Call,
    i: usize,
    name: &'static str,
    interval: Interval,
) -> Result<Each<Real>> {
    let x = Each::numbers(name, &call.args[i]);
    if x.shared {
        call.require(x[0], interval, name)
    } else {
        check::each(call, name, &x.items, interval)
    }?;
    Ok(x)
}

/// The outcome, and the predictor whose three arguments begin at `first`.
fn outcome_and_predictor(
    call: &mut Call,
    support: Interval,
    first: usize,
) -> Result<(Each<Real>, Each<Real>)> {
    let args = &call.args[first..];
    Ok((checked(call, 0, "y", support)?, predictor(call, &args[0], &args[1], &args[2])?))
}

fn plain(call: &mut Call, support: Interval, term: fn(Real, Real) -> Real) -> Result<Vec<Real>> {
    let (y, eta) = outcome_and_predictor(call, support, 1)?;
    Ok((0..observations(&[y.size(), eta.size()])?).map(|i| term(y[i], eta[i])).collect())
}

fn with_dispersion(
    call: &mut Call,
    support: Interval,
    name: &'static str,
    term: fn(Real, Real, Real) -> Real,
) -> Result<Vec<Real>> {
    let (y, eta) = outcome_and_predictor(call, support, 1)?;
    let dispersion = checked(call, 4, name, Interval::POSITIVE_FINITE)?;
    Ok((0..observations(&[y.size(), eta.size(), dispersion.size()])?)
        .map(|i| term(y[i], eta[i], dispersion[i]))
        .collect())
}

fn binomial(call: &mut Call) -> Result<Vec<Real>> {
    let ((y, eta), trials) = (
        outcome_and_predictor(call, Interval::NON_NEGATIVE, 2)?,
        Each::numbers("N", &call.args[1]),
    );
    let term = |i: usize| {
        let (y, trials) = (y[i], trials[i]);
        call.require_that(y.less_equal(trials), || {
            format!("y is {}, but must be at most N, {}", show(y), show(trials))
        })?;
        Ok(binomial_logit_lpmf(y, trials, eta[i]))
    };
    (0..observations(&[y.size(), trials.size(), eta.size()])?).map(term).collect()
}

fn categorical(call: &mut Call) -> Result<Vec<Real>> {
    let (y, alpha) = (Each::numbers("y", &call.args[0]), call.args[2].reals());
    call.elements(&[call.args[1].matrix().nrows(), call.args[3].matrix().ncols()])?;
    let slopes = linear(&call.args[1], &call.args[3])?;
    matching("the size of alpha", alpha.len(), "the columns of beta", slopes.ncols())?;
    let eta = slopes.map_with_location(|_, k, slope| alpha[k] + slope);
    check::each_cell(call, "(alpha + x * beta)", &eta, Interval::FINITE)?;
    let items = (0..eta.nrows())
        .map(|i| log_softmax(&(0..eta.ncols()).map(|k| eta[(i, k)]).collect::<Vec<_>>()))
        .collect();
    let log_theta = Each { name: "x", items, shared: matches!(call.args[1], Value::RowVector(_)) };
    (0..observations(&[y.size(), log_theta.size()])?)
        .map(|i| Ok(log_theta[i][category(call, y[i], alpha.len())?]))
        .collect()
}
