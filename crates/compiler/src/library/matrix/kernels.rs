//! The covariance kernels of Gaussian processes.

use std::borrow::Cow;
use std::f64::consts::PI;

use hmcc_autodiff::{Interval, Real, Special};

use crate::library::require::{self, matching};
use crate::library::vectors::dot;
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Matrix, Value};

pub(super) fn register(library: &mut Library) {
    library.section("Covariance kernels");
    let scaled = signatures(&["real", "vector"], "real sigma, real length_scale")
        + "; "
        + &signatures(&["vector"], "real sigma, array[] real length_scale");
    let mut stationary = |name, formula: &str, correlation: fn(Distance) -> Real| {
        let doc = format!("`sigma^2 * {formula}`, where `r` is the distance in length scales.");
        library.function(name, &scaled, &doc, move |call| stationary(call, correlation));
    };
    stationary("gp_exp_quad_cov", "exp(-r^2 / 2)", |r| (-0.5 * r.squared).exp());
    stationary("gp_exponential_cov", "exp(-r)", |r| (-r.plain()).exp());
    stationary("gp_matern32_cov", "(1 + sqrt(3) r) exp(-sqrt(3) r)", |r| {
        let r = 3f64.sqrt() * r.plain();
        (1.0 + r) * (-r).exp()
    });
    stationary("gp_matern52_cov", "(1 + sqrt(5) r + 5 r^2 / 3) exp(-sqrt(5) r)", |r| {
        let (squared, r) = (r.squared, 5f64.sqrt() * r.plain());
        (1.0 + r + 5.0 / 3.0 * squared) * (-r).exp()
    });

    let periodic = signatures(&["real", "vector"], "real sigma, real length_scale, real period");
    let doc =
        "`sigma^2 * exp(-2 sin(pi d / period)^2 / length_scale^2)`, where `d` is the distance.";
    library.function("gp_periodic_cov", &periodic, doc, |call| {
        let (points, parameters) = call.args.split_at(call.args.len() - 3);
        let [sigma, length, period] = [0, 1, 2].map(|i| parameters[i].real());
        for (x, name) in [(sigma, "sigma"), (length, "length_scale"), (period, "period")] {
            call.require(x, Interval::POSITIVE, name)?;
        }
        let (variance, rate, frequency) = (sigma.square(), -2.0 / length.square(), PI / period);
        covariance(call, points, |x, y| match squared_differences(x, y).sum::<Real>() {
            Real::ZERO => variance,
            squared => {
                variance
                    * (rate * Real::special(Special::Sin, &[frequency * squared.sqrt()]).square())
                        .exp()
            }
        })
    });
    let doc = "`sigma^2` plus the dot product of the two points.";
    library.function(
        "gp_dot_prod_cov",
        &signatures(&["real", "vector"], "real sigma"),
        doc,
        |call| {
            let (points, sigma) =
                (&call.args[..call.args.len() - 1], call.real(call.args.len() - 1));
            call.require(sigma, Interval::NON_NEGATIVE_FINITE, "sigma")?;
            let variance = sigma.square();
            covariance(call, points, |x, y| variance + dot(x, y))
        },
    );
}

fn signatures(points: &[&str], parameters: &str) -> String {
    let both = |ty| {
        format!(
            "(array[] {ty} x, {parameters}) -> matrix; (array[] {ty} x1, array[] {ty} x2, {parameters}) -> matrix"
        )
    };
    points.iter().map(both).collect::<Vec<_>>().join("; ")
}

/// A distance in length scales.
#[derive(Clone, Copy)]
struct Distance {
    squared: Real,
    /// The squared distance before scaling and the reciprocal length scale, if there is just one.
    /// Between points that are data, that saves a square root.
    isotropic: Option<(Real, Real)>,
}

impl Distance {
    fn plain(self) -> Real {
        self.isotropic
            .map_or_else(|| self.squared.sqrt(), |(squared, scale)| squared.sqrt() * scale)
    }
}

fn stationary(call: &mut Call, correlation: fn(Distance) -> Real) -> Result<Value> {
    let (points, parameters) = call.args.split_at(call.args.len() - 2);
    let (sigma, lengths, isotropic) =
        (parameters[0].real(), parameters[1].reals(), parameters[1].is_scalar());
    call.require(sigma, Interval::POSITIVE_FINITE, "sigma")?;
    lengths
        .iter()
        .try_for_each(|&length| call.require(length, Interval::POSITIVE_FINITE, "length_scale"))?;
    if !isotropic && let Some(point) = points[0].items().first() {
        matching(
            "the size of length_scale",
            lengths.len(),
            "that of a point",
            point.reals().len(),
        )?;
    }
    let scales: Vec<Real> = lengths.iter().map(|length| length.recip()).collect();
    let weights: Vec<Real> = scales.iter().map(|scale| scale.square()).collect();
    let variance = sigma.square();
    covariance(call, points, |x, y| {
        let differences = squared_differences(x, y);
        let distance = if x == y {
            return variance;
        } else if isotropic {
            let squared: Real = differences.sum();
            Distance { squared: squared * weights[0], isotropic: Some((squared, scales[0])) }
        } else {
            Distance {
                squared: Real::dot(differences.zip(weights.iter().copied())),
                isotropic: None,
            }
        };
        variance * correlation(distance)
    })
}

fn squared_differences(x: &[Real], y: &[Real]) -> impl Iterator<Item = Real> {
    x.iter().zip(y).map(|(&x, &y)| if x == y { Real::ZERO } else { (x - y).square() })
}

/// The kernel between each point of the first array and each of the last, which may be the same.
fn covariance(
    call: &mut Call,
    points: &[Value],
    kernel: impl Fn(&[Real], &[Real]) -> Real,
) -> Result<Value> {
    for (points, name) in points.iter().zip(if points.len() == 1 { ["x"; 2] } else { ["x1", "x2"] })
    {
        require::each(call, name, &points.reals(), Interval::NUMBER)?;
    }
    let [x, y]: [Vec<Cow<[Real]>>; 2] =
        [0, points.len() - 1].map(|i| points[i].items().iter().map(Value::reals).collect());
    if let (Some(x), Some(y)) = (x.first(), y.first()) {
        matching("the size of a point of x1", x.len(), "that of x2", y.len())?;
    }
    call.elements(&[x.len(), y.len()])?;
    let mut covariance = Matrix::from_element(x.len(), y.len(), Real::ZERO);
    for j in 0..y.len() {
        for i in 0..x.len() {
            covariance[(i, j)] =
                if points.len() == 1 && i < j { covariance[(j, i)] } else { kernel(&x[i], &y[j]) };
        }
    }
    Ok(covariance.into())
}
