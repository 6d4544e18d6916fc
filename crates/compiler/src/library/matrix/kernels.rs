//! The covariance kernels of Gaussian processes.

use std::f64::consts::PI;

use hmcc_autodiff::linalg::{cellwise, gram, symmetric};
use hmcc_autodiff::{Interval, Real, Special, product};

use crate::library::require::{self, matching};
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
        let pairs = Pairs::new(call, points)?;
        Ok(pairs.covariance(
            variance,
            &pairs.squared_distances(None),
            [rate, frequency],
            |squared, [rate, frequency]| {
                let sine = Real::special(Special::Sin, &[frequency * squared.sqrt()]);
                (rate * sine.square()).exp()
            },
        ))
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
            let Pairs { x, y } = Pairs::new(call, points)?;
            let dots = y.map_or_else(|| gram(&x), |y| product(&x, &y.transpose()));
            Ok(cellwise(dots.shape(), [dots.as_slice(), &[variance]], |[dot, variance]| {
                variance + dot
            })
            .into())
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
    let pairs = Pairs::new(call, points)?;
    let squared = pairs.squared_distances((!isotropic).then_some(&weights));
    let common = if isotropic { [weights[0], scales[0]] } else { [Real::ONE; 2] };
    Ok(pairs.covariance(sigma.square(), &squared, common, |squared, [weight, scale]| {
        correlation(match isotropic {
            true => Distance { squared: squared * weight, isotropic: Some((squared, scale)) },
            false => Distance { squared, isotropic: None },
        })
    }))
}

/// Each point of `x` with each of `y`, or with each earlier point of `x`. A point is a row.
struct Pairs {
    x: Matrix,
    y: Option<Matrix>,
}

impl Pairs {
    /// The pairs of one array of points, or of two.
    fn new(call: &mut Call, points: &[Value]) -> Result<Self> {
        for (points, name) in
            points.iter().zip(if points.len() == 1 { ["x"; 2] } else { ["x1", "x2"] })
        {
            require::each(call, name, &points.reals(), Interval::NUMBER)?;
        }
        let (x, y) = (&points[0], &points[points.len() - 1]);
        let width = |x: &Value| x.items().first().map(|point| point.reals().len());
        if let (Some(x), Some(y)) = (width(x), width(y)) {
            matching("the size of a point of x1", x, "that of x2", y)?;
        }
        call.elements(&[x.items().len(), y.items().len()])?;
        let width = width(x).or(width(y)).unwrap_or(0);
        let rows = |x: &Value| Matrix::from_row_slice(x.items().len(), width, &x.reals());
        Ok(Self { x: rows(x), y: points.get(1).map(rows) })
    }

    /// The squared distance of each pair, with a weight for each coordinate if there are any.
    fn squared_distances(&self, weights: Option<&[Real]>) -> Vec<Real> {
        let (n, y) = (self.x.nrows(), self.y.as_ref().unwrap_or(&self.x));
        let count = if self.y.is_some() { n * y.nrows() } else { n * n.saturating_sub(1) / 2 };
        let coordinate = |d: usize| {
            let (mut left, mut right) = (Vec::with_capacity(count), Vec::with_capacity(count));
            for j in 0..y.nrows() {
                let first = if self.y.is_some() { 0 } else { j + 1 };
                left.extend_from_slice(&self.x.as_slice()[n * d..][first..n]);
                right.resize(left.len(), y[(j, d)]);
            }
            let squares = Real::elementwise([&left, &right], |[x, y]| {
                if x == y { Real::ZERO } else { (x - y).square() }
            });
            match weights {
                Some(weights) => Real::elementwise([&squares, &weights[d..=d]], |[x, weight]| {
                    if x == Real::ZERO { x } else { x * weight }
                }),
                None => squares,
            }
        };
        let coordinates = if count == 0 { 0 } else { self.x.ncols() };
        let sums = (0..coordinates)
            .map(coordinate)
            .reduce(|a, b| Real::elementwise([&a, &b], |[a, b]| a + b));
        sums.unwrap_or_else(|| vec![Real::ZERO; count])
    }

    /// The covariance matrix, given the correlation at a squared distance and two parameters.
    fn covariance(
        &self,
        variance: Real,
        squared: &[Real],
        [a, b]: [Real; 2],
        correlation: impl Fn(Real, [Real; 2]) -> Real,
    ) -> Value {
        let cells =
            Real::elementwise([squared, &[variance], &[a], &[b]], |[squared, variance, a, b]| {
                match squared {
                    Real::ZERO => variance,
                    _ => variance * correlation(squared, [a, b]),
                }
            });
        match &self.y {
            Some(y) => Matrix::from_vec(self.x.nrows(), y.nrows(), cells).into(),
            None => symmetric(&vec![variance; self.x.nrows()], &cells).into(),
        }
    }
}
