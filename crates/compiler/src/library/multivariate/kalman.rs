//! The Gaussian dynamic linear model, with its states integrated out by the Kalman filter.

use hmcc_autodiff::linalg::{cholesky, gram, mirrored, solve_lower};
use hmcc_autodiff::{Interval, Real, product};

use crate::library::family::Support;
use crate::library::require;
use crate::library::scalar::math::LN_SQRT_2PI;
use crate::library::vectors::{diagonal_matrix, log_diagonal_sum, sum_of_squares};
use crate::library::{Call, Library};
use crate::stop::{Result, Stop};
use crate::value::{Matrix, Value};

pub(super) fn register(library: &mut Library) {
    let signature =
        "(matrix y, matrix F, matrix G, matrix|vector V, matrix W, vector m0, matrix C0) -> real";
    let doc = "Column `t` of `y` is normal about `F' * x[t]` with covariance `V`, where `x[t]` is normal about \
        `G * x[t - 1]` with covariance `W`, and `x[0]` about `m0` with covariance `C0`.";
    library
        .density("gaussian_dlm_obs_lpdf", signature, doc, filter)
        .ranks(&[2; 7])
        .support(Support::Unbounded);
}

fn filter(call: &mut Call) -> Result<Vec<Real>> {
    let [y, f, g, mut v, w, mut mean, mut covariance] =
        std::array::from_fn(|i| call.args[i].matrix().into_owned());
    if let Value::Vector(diagonal) = &call.args[3] {
        call.elements(&[diagonal.len(); 2])?;
        v = diagonal_matrix(diagonal);
    }
    let (outputs, states) = (y.nrows(), g.nrows());
    let arguments = [
        ("y", &y, y.shape(), false),
        ("F", &f, (states, outputs), false),
        ("G", &g, (states, states), false),
        ("V", &v, (outputs, outputs), true),
        ("W", &w, (states, states), true),
        ("m0", &mean, (states, 1), false),
        ("C0", &covariance, (states, states), true),
    ];
    for (name, x, (rows, columns), is_covariance) in arguments {
        if x.shape() != (rows, columns) {
            return Err(Stop::fault(format!(
                "{name} is {} by {}, but must be {rows} by {columns}",
                x.nrows(),
                x.ncols()
            )));
        }
        require::each_cell(call, name, x, Interval::FINITE)?;
        if is_covariance {
            check_semidefinite(call, name, x)?;
        }
    }

    let plus = |a: &Matrix, b: &Matrix| a.zip_map(b, |a, b| a + b);
    let (f_t, g_t) = (f.transpose(), g.transpose());
    let step = |t: usize| {
        let prior_mean = product(&g, &mean);
        let prior = mirrored(&plus(&product(&product(&g, &covariance), &g_t), &w));
        let cross = product(&f_t, &prior);
        let l = require::positive_definite(
            call,
            "the covariance of a forecast",
            &mirrored(&plus(&product(&cross, &f), &v)),
        )?;
        let error =
            product(&f_t, &prior_mean).map_with_location(|i, _, forecast| y[(i, t)] - forecast);
        let (white, gain) = (solve_lower(&l, &error), solve_lower(&l, &cross).transpose());
        mean = plus(&prior_mean, &product(&gain, &white));
        covariance = prior.zip_map(&gram(&gain), |prior, learnt| prior - learnt);
        Ok(-(outputs as f64) * LN_SQRT_2PI
            - log_diagonal_sum(&l)
            - 0.5 * sum_of_squares(white.as_slice()))
    };
    (0..y.ncols()).map(step).collect()
}

/// A matrix is semidefinite, to rounding, if a slightly larger diagonal makes it definite.
fn check_semidefinite(call: &mut Call, name: &str, x: &Matrix) -> Result<()> {
    require::symmetric(call, name, x)?;
    let l = cholesky(
        &x.map_with_location(|i, j, x| if i == j { x * (1.0 + 1e-10) + 1e-300 } else { x }),
    );
    (0..l.nrows()).try_for_each(|k| {
        call.require_within(l[(k, k)], Interval::POSITIVE, || {
            format!("{name} must be positive semidefinite")
        })
    })
}
