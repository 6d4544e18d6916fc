//! What the analyses know of the built-in families: their supports, how they divide into
//! observations, and what draws each one.
//!
//! A univariate family needs no line here: it has one observation for each number, is drawn by
//! the generator of its name, and has the masses that its CDF gives.

use hmcc_autodiff::Real;

use crate::library::LIBRARY;
use crate::shape::Structure;
use crate::typed::Callee;
use crate::value::Value;

pub fn builtin(name: &str) -> Option<Callee> {
    LIBRARY.named(name).next().map(Callee::Builtin)
}

/// Whether this is a distribution of one number.
pub fn has_cdf(family: &str) -> bool {
    ["cdf", "lcdf"].iter().any(|suffix| builtin(&format!("{family}_{suffix}")).is_some())
}

/// The type over which a multivariate family is a density.
pub fn structure(family: &str) -> Option<Structure> {
    Some(match family {
        "dirichlet" => Structure::Simplex,
        "lkj_corr" => Structure::CorrMatrix,
        "lkj_corr_cholesky" => Structure::CholeskyFactorCorr,
        "wishart" | "inv_wishart" => Structure::CovMatrix,
        "wishart_cholesky" | "inv_wishart_cholesky" => Structure::CholeskyFactorCov,
        _ => return None,
    })
}

/// Whether a multivariate family is a density over all the reals.
pub fn is_unbounded(family: &str) -> bool {
    family.starts_with("multi_") || matches!(family, "normal_id_glm" | "gaussian_dlm_obs")
}

fn family(density: &str) -> &str {
    density.rsplit_once('_').map_or(density, |(family, _)| family)
}

/// Whether the whole of a density's first argument is one outcome.
pub fn is_joint(density: &str) -> bool {
    ["multinomial", "wishart", "lkj", "multi_gp", "gaussian_dlm"]
        .iter()
        .any(|one| density.contains(one))
}

fn is_of_vectors(density: &str) -> bool {
    density.starts_with("multi_") || density.starts_with("dirichlet")
}

/// How many observations a density makes of this outcome.
pub fn pieces(density: &str, outcome: &Value) -> usize {
    match outcome {
        _ if is_joint(density) || outcome.is_scalar() => 1,
        Value::Array(items) => items.len(),
        _ if is_of_vectors(density) => 1,
        _ => outcome.dims()[0],
    }
}

/// One of the `count` observations of a density.
#[derive(Clone, Copy)]
pub struct Piece {
    pub index: usize,
    pub count: usize,
}

impl Piece {
    /// Its own element of an array, or what all the observations share.
    fn item(self, x: &Value) -> Option<Value> {
        match x {
            Value::Array(items) => (items.len() == self.count).then(|| items[self.index].clone()),
            shared => Some(shared.clone()),
        }
    }

    /// Its own number.
    fn number(self, x: &Value) -> Option<Value> {
        match x {
            Value::Vector(v) | Value::RowVector(v) => {
                (v.len() == self.count).then(|| v[self.index].into())
            }
            other => self.item(other),
        }
    }

    /// Its row of `x` times each column of `beta`.
    fn slopes(self, x: &Value, beta: &Value) -> Option<Vec<Real>> {
        let row = if matches!(x, Value::RowVector(_)) { 0 } else { self.index };
        let fits = matches!(x, Value::RowVector(_)) || x.dims()[0] == self.count;
        let (x, beta) = (x.matrix(), beta.matrix());
        let column = |j| Real::dot((0..x.ncols()).map(|k| (x[(row, k)], beta[(k, j)])));
        (fits && x.ncols() == beta.nrows()).then(|| (0..beta.ncols()).map(column).collect())
    }

    fn predictor(self, x: &[Value]) -> Option<Value> {
        Some((self.number(&x[1])?.real() + self.slopes(&x[0], &x[2])?[0]).into())
    }

    /// The family whose generator draws it, with that generator's arguments. There is none if the
    /// sizes of the density's `arguments` do not agree.
    pub fn distribution<'a>(
        self,
        density: &'a str,
        arguments: &[Value],
    ) -> Option<(&'a str, Vec<Value>)> {
        let (family, x) = (family(density), &arguments[1..]);
        let chance = |eta: Value| Value::from(eta.real().inv_logit());
        Some(match family {
            "normal_id_glm" => ("normal", vec![self.predictor(x)?, self.number(&x[3])?]),
            "neg_binomial_2_log_glm" => {
                ("neg_binomial_2_log", vec![self.predictor(x)?, self.number(&x[3])?])
            }
            "bernoulli_logit_glm" => ("bernoulli_logit", vec![self.predictor(x)?]),
            "poisson_log_glm" => ("poisson_log", vec![self.predictor(x)?]),
            "binomial_logit_glm" => {
                ("binomial", vec![self.number(&x[0])?, chance(self.predictor(&x[1..])?)])
            }
            "binomial_logit" => {
                ("binomial", vec![self.number(&x[0])?, chance(self.number(&x[1])?)])
            }
            "ordered_logistic_glm" => {
                ("ordered_logistic", vec![self.slopes(&x[0], &x[1])?[0].into(), x[2].clone()])
            }
            "categorical_logit_glm" => {
                let (slopes, alpha) = (self.slopes(&x[0], &x[2])?, x[1].reals());
                let logits = slopes.into_iter().zip(alpha.iter()).map(|(slope, &a)| a + slope);
                ("categorical_logit", vec![Value::vector(logits)])
            }
            "ordered_logistic" | "ordered_probit" => {
                (family, vec![self.number(&x[0])?, self.item(&x[1])?])
            }
            "categorical" | "categorical_logit" => (family, x.to_vec()),
            "lkj_corr" | "lkj_corr_cholesky" => {
                (family, vec![Value::Int(arguments[0].dims()[0] as i32), x[0].clone()])
            }
            _ if family.contains("multinomial") => {
                let trials = arguments[0].reals().iter().copied().sum();
                (family, vec![x[0].clone(), Value::int_of(trials)])
            }
            _ if is_joint(family) => (family, x.to_vec()),
            _ if is_of_vectors(family) => {
                (family, x.iter().map(|one| self.item(one)).collect::<Option<_>>()?)
            }
            _ => (family, x.iter().map(|one| self.number(one)).collect::<Option<_>>()?),
        })
    }
}
