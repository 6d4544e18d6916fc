//! The Wishart and inverse Wishart distributions, of matrices and of their Cholesky factors.

use std::f64::consts::LN_2;

use hmcc_autodiff::linalg::{gram, lower_triangle, solve_lower, solve_lower_transposed};
use hmcc_autodiff::{Interval, Real, product};

use super::normal::MatrixForm;
use super::{chi_square, standard_normal};
use crate::library::family::Support;
use crate::library::require::{matching, not_empty};
use crate::library::scalar::math::lmgamma;
use crate::library::vectors::{log_diagonal_sum, sum_of_squares};
use crate::library::{Call, Library};
use crate::shape::Structure;
use crate::stop::Result;
use crate::value::{Matrix, Value};

#[derive(Clone, Copy)]
struct Wishart {
    inverse: bool,
    form: MatrixForm,
}

pub(super) fn register(library: &mut Library) {
    for (prefix, title, inverse) in [("", "Wishart", false), ("inv_", "inverse Wishart", true)] {
        let plain =
            format!("The {title} distribution with `nu` degrees of freedom and scale matrix `S`.");
        let factored =
            format!("The density of the Cholesky factor of `{prefix}wishart(nu, S * S')`.");
        for (ending, doc, form, structure) in [
            ("", plain, MatrixForm::Covariance, Structure::CovMatrix),
            ("_cholesky", factored, MatrixForm::Cholesky, Structure::CholeskyFactorCov),
        ] {
            let (name, family) = (format!("{prefix}wishart{ending}"), Wishart { inverse, form });
            library
                .density(
                    &format!("{name}_lpdf"),
                    "(matrix y, real nu, matrix S) -> real",
                    &doc,
                    move |call| Ok(vec![family.log_density(call)?]),
                )
                .ranks(&[2, 0, 2])
                .support(Support::Structure(structure));
            let doc = format!("A draw from `{name}`.");
            library.function(
                &format!("{name}_rng"),
                "(real nu, matrix S) -> matrix",
                &doc,
                move |call| family.draw(call),
            );
        }
    }
}

impl Wishart {
    /// The degrees of freedom and the factor of the scale, which are the last two arguments.
    fn parameters(self, call: &mut Call) -> Result<(Real, Matrix)> {
        let last = call.args.len() - 1;
        let (nu, scale) = (call.real(last - 1), self.form.factor(call, "S", &call.args[last])?);
        not_empty("S", scale.len())?;
        call.require(nu, Interval::new((scale.nrows() as f64 - 1.0).next_up(), f64::MAX), "nu")?;
        Ok((nu, scale))
    }

    fn log_density(self, call: &mut Call) -> Result<Real> {
        let (l, (nu, scale)) =
            (self.form.factor(call, "y", &call.args[0])?, self.parameters(call)?);
        let size = l.nrows();
        matching("the rows of y", size, "those of S", scale.nrows())?;
        let (over, under) = if self.inverse { (&scale, &l) } else { (&l, &scale) };
        let trace = sum_of_squares(lower_triangle(&solve_lower(under, over)).as_slice());
        let log_ratio = log_diagonal_sum(over) - log_diagonal_sum(under) - 0.5 * size as f64 * LN_2;
        let density = nu * log_ratio
            - (size + 1) as f64 * log_diagonal_sum(&l)
            - 0.5 * trace
            - lmgamma(size, 0.5 * nu);
        let jacobian = (0..size).map(|k| LN_2 + (size - k) as f64 * l[(k, k)].ln());
        Ok(if self.form == MatrixForm::Cholesky {
            density + jacobian.sum::<Real>()
        } else {
            density
        })
    }

    /// Bartlett's triangle `B` makes `B * B'` standard Wishart, or `B' * B` if its diagonal is reversed.
    fn draw(self, call: &mut Call) -> Result<Value> {
        let (nu, scale) = self.parameters(call)?;
        let size = scale.nrows();
        let triangle = Matrix::from_fn(size, size, |i, j| match i.checked_sub(j) {
            None => Real::ZERO,
            Some(0) => {
                chi_square(call, nu - (if self.inverse { size - 1 - i } else { i }) as f64).sqrt()
            }
            Some(_) => standard_normal(call),
        });
        let l = lower_triangle(&if self.inverse {
            solve_lower_transposed(&triangle, &scale.transpose()).transpose()
        } else {
            product(&scale, &triangle)
        });
        Ok(if self.form == MatrixForm::Cholesky { l } else { gram(&l) }.into())
    }
}
