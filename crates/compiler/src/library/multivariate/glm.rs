//! Generalised linear models: another density of the library, at the predictor `alpha + x * beta`.

use hmcc_autodiff::{Interval, Real, product};

use super::categorical::{LOG_WEIGHT, of_category, require_a_category};
use super::{Each, observations};
use crate::library::family::{Conversion, Support};
use crate::library::require::{self, matching};
use crate::library::univariate::random;
use crate::library::vectors::log_softmax;
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Matrix, Value};

pub(super) fn register(library: &mut Library) {
    // The arguments before and after those of the predictor, the density that gets them, and how one
    // outcome is drawn.
    let plain: Conversion = |x| [&[one_predictor(&x[1..]).into()], &x[4..]].concat();
    let trials: Conversion = |x| vec![x[1].clone(), one_predictor(&x[2..]).inv_logit().into()];
    for (name, before, after, density, doc, (family, convert)) in [
        (
            "normal_id_glm_lpdf",
            "real|vector y",
            ", real|vector sigma",
            "normal_lpdf",
            "normal(ETA, sigma)",
            ("normal", plain),
        ),
        (
            "neg_binomial_2_log_glm_lpmf",
            "ints y",
            ", real phi",
            "neg_binomial_2_log_lpmf",
            "neg_binomial_2_log(ETA, phi)",
            ("neg_binomial_2_log", plain),
        ),
        (
            "bernoulli_logit_glm_lpmf",
            "ints y",
            "",
            "bernoulli_logit_lpmf",
            "bernoulli_logit(ETA)",
            ("bernoulli_logit", plain),
        ),
        (
            "poisson_log_glm_lpmf",
            "ints y",
            "",
            "poisson_log_lpmf",
            "poisson_log(ETA)",
            ("poisson_log", plain),
        ),
        (
            "binomial_logit_glm_lpmf",
            "ints y, ints N",
            "",
            "binomial_logit_lpmf",
            "binomial_logit(N, ETA)",
            ("binomial", trials),
        ),
    ] {
        let signature = format!(
            "({before}, matrix|row_vector x, real|vector alpha, vector beta{after}) -> real"
        );
        let doc = format!("`{}`.", doc.replace("ETA", "alpha + x * beta"));
        let first = before.split(',').count();
        let support = if before.starts_with("real") { Support::Unbounded } else { Support::Other };
        library
            .density(name, &signature, &doc, move |call| {
                let (before, [x, alpha, beta, after @ ..]) = call.args.split_at(first) else {
                    unreachable!("the signature has the predictor's arguments")
                };
                let eta = predictor(call, &before[0], x, alpha, beta)?;
                call.terms(density, &[before, &[eta], after].concat())
            })
            .ranks(&[0, 0, 1, 0, 1][2 - first..])
            .support(support)
            .drawn_as(family, convert);
    }
    let signature = "(ints y, matrix|row_vector x, vector beta, vector c) -> real";
    library
        .density(
            "ordered_logistic_glm_lpmf",
            signature,
            "`ordered_logistic(x * beta, c)`.",
            |call| {
                let [y, x, beta, cuts] = [0, 1, 2, 3].map(|i| &call.args[i]);
                let eta = predictor(call, y, x, &0.0.into(), beta)?;
                call.terms("ordered_logistic_lpmf", &[y.clone(), eta, cuts.clone()])
            },
        )
        .ranks(&[0, 1, 1, 1])
        .drawn_as("ordered_logistic", |x| vec![products(&x[1], &x[2])[0].into(), x[3].clone()]);
    let signature = "(ints y, matrix|row_vector x, vector alpha, matrix beta) -> real";
    let doc = "`categorical_logit(alpha + (x[n] * beta)')`.";
    library
        .density("categorical_logit_glm_lpmf", signature, doc, categorical)
        .ranks(&[0, 1, 1, 2])
        .drawn_as("categorical_logit", |x| {
            let (products, alpha) = (products(&x[1], &x[3]), x[2].reals());
            vec![Value::vector(
                products.into_iter().zip(alpha.iter()).map(|(product, &a)| a + product),
            )]
        });

    let signature = "(matrix|row_vector x, vector alpha, vector beta) -> array[] int";
    library.function(
        "bernoulli_logit_glm_rng",
        signature,
        "Draws from `bernoulli_logit_glm`.",
        |call| {
            let [x, alpha, beta] = [0, 1, 2].map(|i| &call.args[i]);
            let eta = predictor(call, &Value::Int(0), x, alpha, beta)?;
            let draw = |eta: &Real| {
                Value::int_of(call.draw(&[eta.inv_logit()], |rng, p| random::bernoulli(rng, p[0])))
            };
            Ok(Value::array(eta.reals().iter().map(draw)))
        },
    );
}

/// One row of `x` times each column of `beta`.
fn products(x: &Value, beta: &Value) -> Vec<Real> {
    product(&x.matrix(), &beta.matrix()).data.into()
}

/// The predictor of one outcome, from its `x`, `alpha` and `beta`.
fn one_predictor(x: &[Value]) -> Real {
    x[1].real() + products(&x[0], &x[2])[0]
}

/// `x * beta`, with a row for each row of `x`.
fn linear(x: &Value, beta: &Value) -> Result<Matrix> {
    let (x, beta) = (x.matrix(), beta.matrix());
    matching("the columns of x", x.ncols(), "the rows of beta", beta.nrows())?;
    Ok(product(&x, &beta))
}

/// A vector with an element for each of the outcomes `y`, or a real that serves them all.
fn predictor(call: &mut Call, y: &Value, x: &Value, alpha: &Value, beta: &Value) -> Result<Value> {
    let shared = matches!(x, Value::RowVector(_));
    let products = Each { name: "x", items: linear(x, beta)?.data.into(), shared };
    let alpha = Each::numbers("alpha", alpha);
    observations(&[Each::numbers("y", y).size(), products.size(), alpha.size()])?;
    observations(&[products.size(), alpha.size()])?;
    let eta =
        Real::elementwise([&alpha.items, &products.items], |[alpha, product]| alpha + product);
    require::each(call, "(alpha + x * beta)", &eta, Interval::FINITE)?;
    Ok(if shared && alpha.shared { eta[0].into() } else { Value::vector(eta) })
}

fn categorical(call: &mut Call) -> Result<Vec<Real>> {
    let (y, alpha) = (Each::numbers("y", &call.args[0]), call.args[2].reals());
    call.elements(&[call.args[1].matrix().nrows(), call.args[3].matrix().ncols()])?;
    let products = linear(&call.args[1], &call.args[3])?;
    matching("the size of alpha", alpha.len(), "the columns of beta", products.ncols())?;
    let eta = products.map_with_location(|_, k, product| alpha[k] + product);
    require::each_cell(call, "(alpha + x * beta)", &eta, LOG_WEIGHT)?;
    let items = (0..eta.nrows())
        .map(|i| log_softmax(&(0..eta.ncols()).map(|k| eta[(i, k)]).collect::<Vec<_>>()))
        .map(|row| require_a_category(call, "a row of (alpha + x * beta)", row))
        .collect::<Result<_>>()?;
    let log_theta = Each { name: "x", items, shared: matches!(call.args[1], Value::RowVector(_)) };
    (0..observations(&[y.size(), log_theta.size()])?)
        .map(|i| of_category(call, y[i], alpha.len(), |k| log_theta[i][k]))
        .collect()
}
