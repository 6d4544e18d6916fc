//! The LKJ distribution: Lewandowski, Kurowicka and Joe, Journal of Multivariate Analysis 100 (2009).

use std::f64::consts::PI;

use hmcc_autodiff::linalg::gram;
use hmcc_autodiff::{Interval, Real};

use crate::library::family::Support;
use crate::library::require::{self, matching, not_empty};
use crate::library::scalar::math::log_rising;
use crate::library::univariate::{normal_lpdf, random};
use crate::library::vectors::log_diagonal_sum;
use crate::library::{Call, Library};
use crate::shape::Structure;
use crate::stop::Result;
use crate::value::{Matrix, Value};

fn size_and_shape(x: &[Value]) -> Vec<Value> {
    vec![Value::Int(x[0].dims()[0] as i32), x[1].clone()]
}

pub(super) fn register(library: &mut Library) {
    let doc = "The density on correlation matrices in proportion to `determinant(y)^(eta - 1)`.";
    library
        .density("lkj_corr_lpdf", "(matrix y, real eta) -> real", doc, |call| {
            let l = require::correlation(call, "y", &call.args[0].matrix())?;
            Ok(vec![log_density(call, l.nrows(), log_diagonal_sum(&l))?])
        })
        .ranks(&[2])
        .support(Support::Structure(Structure::CorrMatrix))
        .drawn_as("lkj_corr", size_and_shape);
    let doc = "The density of the Cholesky factor of an `lkj_corr` matrix.";
    library
        .density("lkj_corr_cholesky_lpdf", "(matrix L, real eta) -> real", doc, |call| {
            let l = call.args[0].matrix();
            let size = require::square("L", &l)?;
            require::cholesky_factor(call, "L", &l)?;
            let logs: Vec<Real> = (1..size).map(|k| l[(k, k)].ln()).collect();
            let jacobian = Real::dot(
                logs.iter()
                    .rev()
                    .enumerate()
                    .skip(1)
                    .map(|(power, &log)| ((power as f64).into(), log)),
            );
            Ok(vec![log_density(call, size, logs.into_iter().sum())? + jacobian])
        })
        .ranks(&[2])
        .support(Support::Structure(Structure::CholeskyFactorCorr))
        .drawn_as("lkj_corr_cholesky", size_and_shape);
    let doc = "`lkj_corr` for the correlations of `y`, times `lognormal(mu, sigma)` for its standard deviations.";
    library
        .density(
            "lkj_cov_lpdf",
            "(matrix y, vector mu, vector sigma, real eta) -> real",
            doc,
            covariance,
        )
        .ranks(&[2, 1, 1]);

    library.function(
        "lkj_corr_rng",
        "(int K, real eta) -> matrix",
        "A draw from `lkj_corr`.",
        |call| {
            let mut x = gram(&draw_factor(call)?);
            x.fill_diagonal(Real::ONE);
            Ok(x.into())
        },
    );
    library.function(
        "lkj_corr_cholesky_rng",
        "(int K, real eta) -> matrix",
        "A draw from `lkj_corr_cholesky`.",
        |call| Ok(draw_factor(call)?.into()),
    );
}

/// The shape, which is the last argument.
fn shape(call: &mut Call) -> Result<Real> {
    let eta = call.real(call.args.len() - 1);
    call.require(eta, Interval::POSITIVE_FINITE, "eta")?;
    Ok(eta)
}

/// The log density of a correlation matrix whose Cholesky factor has this log determinant.
fn log_density(call: &mut Call, size: usize, log_determinant: Real) -> Result<Real> {
    let eta = shape(call)?;
    let constant = |k: usize| {
        let half = 0.5 * k as f64;
        log_rising(eta + 0.5 * (size - 1 - k) as f64, half.into()) - half * PI.ln()
    };
    let kernel = if eta.is_known_to(|eta| eta == 1.0) {
        Real::ZERO
    } else {
        2.0 * (eta - 1.0) * log_determinant
    };
    Ok((1..size).map(constant).sum::<Real>() + kernel)
}

fn covariance(call: &mut Call) -> Result<Vec<Real>> {
    let (y, mu, sigma) = (call.args[0].matrix(), call.args[1].reals(), call.args[2].reals());
    let l = require::positive_definite(call, "y", &y)?;
    matching("the size of mu", mu.len(), "the rows of y", y.nrows())?;
    matching("the size of sigma", sigma.len(), "the rows of y", y.nrows())?;
    require::each(call, "mu", &mu, Interval::FINITE)?;
    require::each(call, "sigma", &sigma, Interval::POSITIVE_FINITE)?;
    let log_scales: Vec<Real> = (0..y.nrows()).map(|k| 0.5 * y[(k, k)].ln()).collect();
    let scales: Real =
        log_scales.iter().enumerate().map(|(k, &x)| normal_lpdf(x, mu[k], sigma[k]) - x).sum();
    Ok(vec![
        scales
            + log_density(
                call,
                y.nrows(),
                log_diagonal_sum(&l) - log_scales.into_iter().sum::<Real>(),
            )?,
    ])
}

/// The canonical partial correlations are independent, each a beta variate stretched over (-1, 1).
fn draw_factor(call: &mut Call) -> Result<Matrix> {
    let (size, eta) = (call.size(0)?, shape(call)?);
    not_empty("a correlation matrix", call.elements(&[size, size])?)?;
    let mut l = Matrix::from_element(size, size, Real::ZERO);
    for i in 0..size {
        let mut left = Real::ONE;
        for j in 0..i {
            let share = call
                .draw(&[eta + 0.5 * (size - 2 - j) as f64], |rng, p| random::beta(rng, p[0], p[0]));
            l[(i, j)] = (2.0 * share - 1.0) * left;
            left *= 2.0 * (share * (1.0 - share)).sqrt();
        }
        l[(i, i)] = left;
    }
    Ok(l)
}
