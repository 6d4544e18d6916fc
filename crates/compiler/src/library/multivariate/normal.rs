//! The multivariate normal and Student distributions, and Gaussian processes with many outputs.

use std::borrow::Cow;

use hmcc_autodiff::linalg::{cholesky, column_dots, inverse_from_factor, solve_lower};
use hmcc_autodiff::{Interval, Real, product};

use super::{Each, chi_square, observations, standard_normal};
use crate::library::family::{self, Support};
use crate::library::require::{self, matching};
use crate::library::scalar::math::{LN_SQRT_2PI, log_gamma_ratio};
use crate::library::vectors::log_diagonal_sum;
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Matrix, Value};

/// How a matrix argument gives the covariance.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MatrixForm {
    Covariance,
    Cholesky,
    Precision,
}

impl MatrixForm {
    /// The lower triangular factor of the matrix, which must be valid.
    pub(super) fn factor(self, call: &mut Call, name: &str, x: &Value) -> Result<Matrix> {
        let x = x.matrix();
        if self != MatrixForm::Cholesky {
            return require::positive_definite(call, name, &x);
        }
        require::square(name, &x)?;
        require::cholesky_factor(call, name, &x)?;
        Ok(x.into_owned())
    }

    /// The squared Mahalanobis length of each column, and the log normal density at the mean.
    fn measure(self, l: &Matrix, residuals: &Matrix) -> (Vec<Real>, Real) {
        let (whitened, log_scale) = match self {
            MatrixForm::Precision => (product(&l.transpose(), residuals), -log_diagonal_sum(l)),
            _ => (solve_lower(l, residuals), log_diagonal_sum(l)),
        };
        (column_dots(&whitened, &whitened), -(l.nrows() as f64) * LN_SQRT_2PI - log_scale)
    }
}

pub(super) fn register(library: &mut Library) {
    let forms = [
        ("", MatrixForm::Covariance, "Sigma", "`Sigma`"),
        ("_cholesky", MatrixForm::Cholesky, "L", "`L * L'`"),
        ("_prec", MatrixForm::Precision, "Omega", "`inverse(Omega)`"),
    ];
    for (ending, form, name, covariance) in forms {
        let signature = format!("(vectors y, vectors mu, matrix {name}) -> real");
        let doc = format!("The normal distribution with mean `mu` and covariance {covariance}.");
        let elliptical = (form != MatrixForm::Precision)
            .then_some(family::Form::Elliptical { is_cholesky: form == MatrixForm::Cholesky });
        let normal = library
            .density(&format!("multi_normal{ending}_lpdf"), &signature, &doc, move |call| {
                let (lengths, log_constant) = distances(call, form, name)?;
                Ok(Real::elementwise([&lengths], |[length]| log_constant - 0.5 * length))
            })
            .ranks(&[1, 1, 2])
            .mean(Some(family::Mean::Vector(|p| p[0].reals().into_owned())))
            .support(Support::Unbounded)
            .form(elliptical);
        if form == MatrixForm::Precision {
            normal.drawn_as("multi_normal", |x| {
                vec![x[1].clone(), inverse_from_factor(&cholesky(&x[2].matrix())).into()]
            });
            continue;
        }
        let signature = format!("(vectors y, real nu, vectors mu, matrix {name}) -> real");
        let doc = format!(
            "Student's t with `nu` degrees of freedom, location `mu` and scale matrix {covariance}."
        );
        library
            .density(&format!("multi_student_t{ending}_lpdf"), &signature, &doc, move |call| {
                student(call, form, name)
            })
            .ranks(&[1, 0, 1, 2])
            .support(Support::Unbounded)
            .form(elliptical);

        let signature = format!("(matrix y, matrix {name}, vector w) -> real");
        let doc = format!(
            "Row `i` of `y` is normal with mean zero and covariance {covariance} over `w[i]`."
        );
        library
            .density(&format!("multi_gp{ending}_lpdf"), &signature, &doc, move |call| {
                processes(call, form, name)
            })
            .ranks(&[2, 2, 1])
            .support(Support::Unbounded);

        for (family, nu) in [("multi_normal", ""), ("multi_student_t", "real nu, ")] {
            let (signature, doc) = (
                format!("({nu}vectors mu, matrix {name}) -> vector_draws"),
                format!("Draws from `{family}{ending}`."),
            );
            library.function(&format!("{family}{ending}_rng"), &signature, &doc, move |call| {
                draws(call, form, name)
            });
        }
    }
}

/// The locations and the factor, which are the last two arguments.
fn location_and_factor<'a>(
    call: &mut Call<'a, '_>,
    form: MatrixForm,
    name: &str,
) -> Result<(Each<Cow<'a, [Real]>>, Matrix)> {
    let last = call.args.len() - 1;
    let (mu, l) =
        (Each::vectors("mu", &call.args[last - 1]), form.factor(call, name, &call.args[last])?);
    check_vectors(call, &mu, l.nrows(), Interval::FINITE)?;
    Ok((mu, l))
}

fn check_vectors(
    call: &mut Call,
    x: &Each<Cow<[Real]>>,
    size: usize,
    interval: Interval,
) -> Result<()> {
    if let Some(first) = x.items.first() {
        matching(&format!("the size of {}", x.name), first.len(), "the rows of the matrix", size)?;
    }
    x.try_map(|name, x| require::each(call, name, x, interval)).map(drop)
}

fn distances(call: &mut Call, form: MatrixForm, name: &str) -> Result<(Vec<Real>, Real)> {
    let (y, (mu, l)) = (Each::vectors("y", &call.args[0]), location_and_factor(call, form, name)?);
    let count = observations(&[y.size(), mu.size()])?;
    check_vectors(call, &y, l.nrows(), Interval::NUMBER)?;
    let [y, mu] = [y, mu].map(|x| (0..count).map(|i| &x[i][..]).collect::<Vec<_>>().concat());
    let residuals = Real::elementwise([&y, &mu], |[y, mu]| y - mu);
    Ok(form.measure(&l, &Matrix::from_vec(l.nrows(), count, residuals)))
}

fn student(call: &mut Call, form: MatrixForm, name: &str) -> Result<Vec<Real>> {
    let (nu, half_size) = (call.real(1), 0.5 * call.args[3].matrix().nrows() as f64);
    call.require(nu, Interval::POSITIVE_FINITE, "nu")?;
    let (lengths, normal_constant) = distances(call, form, name)?;
    let (log_constant, power) =
        (normal_constant + log_gamma_ratio(0.5 * nu, half_size.into()), 0.5 * nu + half_size);
    Ok(Real::elementwise([&lengths], |[length]| log_constant - power * (length / nu).ln_1p()))
}

fn processes(call: &mut Call, form: MatrixForm, name: &str) -> Result<Vec<Real>> {
    let (y, l, w) =
        (call.args[0].matrix(), form.factor(call, name, &call.args[1])?, call.args[2].reals());
    matching("the columns of y", y.ncols(), "the rows of the matrix", l.nrows())?;
    matching("the rows of y", y.nrows(), "the size of w", w.len())?;
    require::each_cell(call, "y", &y, Interval::FINITE)?;
    require::each(call, "w", &w, Interval::POSITIVE_FINITE)?;
    let (lengths, log_constant) = form.measure(&l, &y.transpose());
    Ok(lengths
        .into_iter()
        .zip(w.iter())
        .map(|(length, &w)| log_constant + 0.5 * (l.nrows() as f64 * w.ln() - w * length))
        .collect())
}

fn draws(call: &mut Call, form: MatrixForm, name: &str) -> Result<Value> {
    let nu = (call.args.len() == 3).then(|| call.real(0));
    nu.map_or(Ok(()), |nu| call.require(nu, Interval::POSITIVE_FINITE, "nu"))?;
    let (mu, l) = location_and_factor(call, form, name)?;
    let noise =
        product(&l, &Matrix::from_fn(l.nrows(), mu.items.len(), |_, _| standard_normal(call)));
    let mut draw = |i: usize| {
        let spread = nu.map_or(Real::ONE, |nu| (nu / chi_square(call, nu)).sqrt());
        Value::vector((0..l.nrows()).map(|k| mu[i][k] + spread * noise[(k, i)]))
    };
    Ok(if mu.shared { draw(0) } else { Value::array((0..mu.items.len()).map(draw)) })
}
