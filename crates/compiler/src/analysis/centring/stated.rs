//! Priors that a density call states, with a parameter as its outcome.

use hmcc_autodiff::linalg::cholesky;
use hmcc_autodiff::{Graph, Op, Real};
use rustc_hash::FxHashSet;

use super::prior::{Claims, Prior, Shape, coordinate, log_coordinate, log_gamma_moments, parts};
use crate::analysis::graph::{self, Call};
use crate::library::family::Form;
use crate::value::Value;

/// The longest vector whose multivariate prior is taken apart; the map grows as its square.
const LONGEST_VECTOR: usize = 200;

/// One term of a call in a location and scale family.
pub(super) struct Term {
    pub outcome: Real,
    pub location: Real,
    pub scale: Real,
    pub shape: Shape,
}

/// The arguments of one term for each outcome, in a univariate family.
pub(super) fn rows(call: &Call) -> impl Iterator<Item = Vec<Real>> {
    let rows = 0..call.terms.len().min(call.arguments[0].reals().len());
    rows.map(move |row| graph::Term { call, row }.arguments().iter().map(Value::real).collect())
}

fn form(call: &Call) -> Option<Form> {
    call.family()?.form
}

/// The terms of a call, if its family has a location and a scale.
pub(super) fn terms(call: &Call) -> impl Iterator<Item = Term> {
    let form = form(call).filter(|form| !matches!(form, Form::Elliptical { .. } | Form::Dirichlet));
    let rows = form.into_iter().flat_map(|form| rows(call).map(move |row| (form, row)));
    rows.map_while(|(form, row)| {
        let (shape, location, scale) = match (form, &row[1..]) {
            (Form::Normal | Form::SkewNormal, &[location, scale, ..]) => {
                (Shape::Normal, location, scale)
            }
            (Form::Student, &[freedom, location, scale]) => {
                (Shape::Student(freedom), location, scale)
            }
            (Form::Cauchy, &[location, scale]) => (Shape::Student(Real::ONE), location, scale),
            (Form::Laplace, &[location, scale]) => (Shape::Laplace, location, scale),
            (Form::Logistic, &[location, scale]) => (Shape::Logistic, location, scale),
            (Form::Gumbel, &[location, scale]) => (Shape::Gumbel, location, scale),
            _ => return None,
        };
        Some(Term { outcome: row[0], location, scale, shape })
    })
}

pub(super) fn read(graph: &Graph, call: &Call, claims: &mut Claims) {
    for Term { outcome, location, scale, shape } in terms(call) {
        if let Some(coordinate) = coordinate(graph, outcome) {
            let prior = || Prior::new(coordinate, -location / scale, scale.recip(), shape);
            claims.claim(coordinate, &[location, scale], prior);
        } else if let (Some(coordinate), Some(0.0)) =
            (log_coordinate(graph, outcome), location.known())
        {
            // The scale of a folded distribution is a location for its logarithm.
            let gradient = || 1.0 + outcome / scale * shape.score(outcome / scale);
            let prior = || Prior {
                coordinate,
                intercept: -scale.ln(),
                slope: Real::ONE,
                gradient: gradient(),
            };
            claims.claim(coordinate, &[scale], prior);
        }
    }
    match form(call) {
        Some(
            form @ (Form::LogNormal
            | Form::Exponential
            | Form::Gamma
            | Form::InverseGamma
            | Form::Weibull),
        ) => positive(graph, call, form, claims),
        Some(Form::Elliptical { is_cholesky }) => multivariate(graph, call, is_cholesky, claims),
        Some(Form::Normal) => constrained_block(graph, call, claims),
        _ => {}
    }
    for coordinate in
        call.arguments[0].reals().iter().filter_map(|&outcome| coordinate(graph, outcome))
    {
        claims.note(coordinate);
    }
}

/// Priors of positive parameters, read on the log scale with its Jacobian.
fn positive(graph: &Graph, call: &Call, form: Form, claims: &mut Claims) {
    for row in rows(call) {
        let Some(coordinate) = log_coordinate(graph, row[0]) else { continue };
        let log_gamma = |sign: f64, shape: Real, rate: Real| {
            let (mean, variance) = log_gamma_moments(shape);
            let gradient = sign * (shape - rate * (sign * Real::of_node(coordinate)).exp());
            Prior::with_moments(coordinate, sign * (mean - rate.ln()), variance, gradient)
        };
        claims.claim(coordinate, &row[1..], || match form {
            Form::Exponential => log_gamma(1.0, Real::ONE, row[1]),
            Form::Gamma => log_gamma(1.0, row[1], row[2]),
            Form::InverseGamma => log_gamma(-1.0, row[1], row[2]),
            Form::Weibull => Prior::new(coordinate, row[1] * row[2].ln(), -row[1], Shape::Gumbel),
            _ => Prior::new(coordinate, -row[1] / row[2], row[2].recip(), Shape::Normal),
        });
    }
}

/// A multivariate normal is a chain of conditional normals, one for each row of its Cholesky factor.
fn multivariate(graph: &Graph, call: &Call, is_cholesky: bool, claims: &mut Claims) {
    let first = call.arguments.len() - 2;
    let (outcomes, locations) = (call.arguments[0].reals(), call.arguments[first].reals());
    let matrix = call.arguments[first + 1].matrix();
    let size = matrix.nrows();
    let is_fixed = locations.iter().chain(matrix.iter()).all(|x| x.node().is_none());
    if is_fixed || !(1..=LONGEST_VECTOR).contains(&size) || locations.is_empty() {
        return;
    }
    let factor = if is_cholesky { matrix.into_owned() } else { cholesky(&matrix) };
    for (outcome, location) in outcomes.chunks_exact(size).zip(locations.chunks_exact(size).cycle())
    {
        let mut residuals: Vec<Real> = Vec::with_capacity(size);
        for (k, &value) in outcome.iter().enumerate() {
            let mean = location[k]
                + Real::dot(residuals.iter().enumerate().map(|(j, &w)| (factor[(k, j)], w)));
            let slope = factor[(k, k)].recip();
            residuals.push((value - mean) * slope);
            if let Some(coordinate) = coordinate(graph, value) {
                claims.claim(coordinate, &[mean, slope], || {
                    Prior::new(coordinate, -mean * slope, slope, Shape::Normal)
                });
            }
        }
    }
}

/// Outcomes with one scale that are linear in fewer coordinates, such as a vector that sums to zero.
/// The scale then applies to each of those coordinates.
fn constrained_block(graph: &Graph, call: &Call, claims: &mut Claims) {
    let [outcomes, location, Value::Real(scale)] = &call.arguments[..] else { return };
    if scale.node().is_none() || location.reals().iter().any(|x| x.known() != Some(0.0)) {
        return;
    }
    let mut pending = outcomes.reals().into_owned();
    let (count, mut seen, mut coordinates) = (pending.len(), FxHashSet::default(), Vec::new());
    while let Some(x) = pending.pop() {
        match parts(graph, x) {
            None if x.known() == Some(0.0) => {}
            Some(_) if !seen.insert(x) => {}
            Some((Op::Input, _)) => coordinates.extend(x.node()),
            Some((Op::Add | Op::Sub, operands)) => pending.extend(operands),
            Some((Op::Sum, operands)) => pending.extend(operands.iter().step_by(2)),
            Some((Op::Mul | Op::Div, &[a, b])) if b.known().is_some() => pending.push(a),
            Some((Op::Mul, &[a, b])) if a.known().is_some() => pending.push(b),
            _ => return,
        }
    }
    if coordinates.len() < count {
        for coordinate in coordinates {
            claims.claim(coordinate, &[*scale], || {
                Prior::new(coordinate, Real::ZERO, scale.recip(), Shape::Normal)
            });
        }
    }
}
