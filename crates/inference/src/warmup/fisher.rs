//! The metric that minimises the Fisher divergence from a standard normal (Seyboldt et al.,
//! arXiv:2603.18845).
//!
//! It is the one under which the draws and their gradients have the same covariance. For a normal
//! target that holds for any few draws, well mixed or not, which is why warmup can be short.
//! Deviations are taken from each chain's own mean, so separate modes do not inflate the metric.

use nalgebra::{DMatrix, SymmetricEigen};

use super::rank;
use super::window::{Window, moments};
use crate::density::Point;
use crate::metric::Metric;
use crate::settings::MetricChoice;
use crate::vector::dot;

/// The metric for these windows. `operations` is the cost of one gradient.
pub(crate) fn estimate(
    choice: MetricChoice,
    windows: &[Window],
    previous: &Metric,
    operations: usize,
) -> Metric {
    if choice == MetricChoice::Unit {
        return previous.clone();
    }
    let scales = scales(windows, previous.scales());
    let draws: usize = windows.iter().map(|window| window.points.len()).sum();
    let dimension = scales.len();
    if choice == MetricChoice::Diag || dimension == 1 || draws < 12 {
        return Metric::diagonal(scales);
    }
    // With few draws for the dimension, directions fit noise. So their variances come from other draws.
    let is_plentiful = draws >= 10 * dimension;
    let cut = |length: usize| if is_plentiful { length } else { length - length / 4 };
    let fitted = Deviations::new(windows, &scales, |length| 0..cut(length));
    let held_out =
        (!is_plentiful).then(|| Deviations::new(windows, &scales, |length| cut(length)..length));
    let most = if choice == MetricChoice::Dense {
        dimension
    } else {
        rank::search_width(dimension, draws)
    };
    let Some(directions) = fitted.directions(most) else { return Metric::diagonal(scales) };

    let variances = held_out.as_ref().unwrap_or(&fitted).variances(&directions);
    let eigenpairs: Vec<(&[f64], f64)> = (rank::choose(choice, &variances, dimension, operations)
        .into_iter())
    .map(|j| (&directions.as_slice()[j * dimension..][..dimension], variances[j].sqrt()))
    .collect();
    Metric::corrected(scales, &eigenpairs)
}

/// The best diagonal: the fourth root of the draws' variance over the gradients'.
fn scales(windows: &[Window], previous: &[f64]) -> Vec<f64> {
    let pooled = |part: fn(&Point) -> &Vec<f64>| {
        let mut total = vec![0.0; previous.len()];
        for window in windows {
            total
                .iter_mut()
                .zip(moments(window.points.iter().map(|point| part(point))).1)
                .for_each(|(sum, x)| *sum += x);
        }
        total
    };
    let (positions, gradients) = (pooled(|point| &point.position), pooled(|point| &point.gradient));
    let draws = windows.iter().map(|window| window.points.len()).sum::<usize>() as f64;
    let scale = |((position, gradient), &previous): ((f64, f64), &f64)| {
        let spread = (position / draws).sqrt();
        // A gradient that barely changes says little of how far the slope goes on.
        let scale = match gradient {
            0.0 => previous.max(spread),
            _ => (position.sqrt() / gradient.sqrt()).sqrt().min(previous.max(100.0 * spread)),
        };
        if scale.is_normal() { scale.clamp(1e-100, 1e100) } else { previous }
    };
    positions.into_iter().zip(gradients).zip(previous).map(scale).collect()
}

/// Draws and gradients about their chains' means, after diagonal scaling, one in each column.
struct Deviations {
    positions: DMatrix<f64>,
    gradients: DMatrix<f64>,
}

impl Deviations {
    fn new(
        windows: &[Window],
        scales: &[f64],
        part: impl Fn(usize) -> std::ops::Range<usize>,
    ) -> Self {
        let draws: usize = windows.iter().map(|window| part(window.points.len()).len()).sum();
        let gather = |field: fn(&Point) -> &Vec<f64>, factors: &[f64]| {
            let mut columns = Vec::with_capacity(draws * scales.len());
            for Window { points, .. } in windows {
                let means = moments(points.iter().map(|point| field(point))).0;
                for point in &points[part(points.len())] {
                    columns.extend(
                        field(point).iter().zip(&means).zip(factors).map(|((x, m), f)| (x - m) * f),
                    );
                }
            }
            DMatrix::from_vec(scales.len(), draws, columns)
        };
        let inverses: Vec<f64> = scales.iter().map(|scale| scale.recip()).collect();
        Deviations {
            positions: gather(|point| &point.position, &inverses),
            gradients: gather(|point| &point.gradient, scales),
        }
    }

    /// At most `most` principal axes of the best metric, as orthonormal columns.
    fn directions(&self, most: usize) -> Option<DMatrix<f64>> {
        let (dimension, draws) = self.positions.shape();
        if dimension <= most.min(2 * draws) {
            return principal_axes(&self.positions, &self.gradients);
        }
        let basis =
            if 2 * draws <= most { self.span() } else { self.worst_subspace(most.min(draws)) };
        let project = basis.transpose();
        Some(basis * principal_axes(&(&project * &self.positions), &(&project * &self.gradients))?)
    }

    /// A basis of every direction of which the draws say anything.
    fn span(&self) -> DMatrix<f64> {
        let (dimension, draws) = self.positions.shape();
        let both = self.positions.iter().chain(&self.gradients).copied();
        DMatrix::from_iterator(dimension, 2 * draws, both).qr().q()
    }

    /// Where the two covariances differ most, by subspace iteration. In directions that are already
    /// white, a gradient is minus its draw, so sampling noise cancels in the difference.
    fn worst_subspace(&self, width: usize) -> DMatrix<f64> {
        let (dimension, draws) = self.positions.shape();
        let misfit = |i, j: usize| {
            self.positions[(i, j * draws / width)] + self.gradients[(i, j * draws / width)]
        };
        let mut basis = DMatrix::from_fn(dimension, width, misfit);
        for _ in 0..2 {
            let rows = basis.transpose();
            let covariance_times = |data: &DMatrix<f64>| data * (&rows * data).transpose();
            basis =
                (covariance_times(&self.positions) - covariance_times(&self.gradients)).qr().q();
        }
        basis
    }

    /// The best variance along each direction, drawn towards 1 by twice its standard error.
    fn variances(&self, directions: &DMatrix<f64>) -> Vec<f64> {
        let draws = self.positions.ncols();
        let project = |data: &DMatrix<f64>| (directions.transpose() * data).transpose();
        let (positions, gradients) = (project(&self.positions), project(&self.gradients));
        let variance = |j: usize| {
            let (x, g) = (
                &positions.as_slice()[j * draws..][..draws],
                &gradients.as_slice()[j * draws..][..draws],
            );
            let (xx, gg, xg) = (dot(x, x), dot(g, g), dot(x, g));
            let log = 0.5 * (xx / gg).ln();
            let error = 2.0 * ((1.0 - xg * xg / (xx * gg)).max(0.0) / draws as f64).sqrt();
            if log.is_finite() {
                (log.abs() - error).clamp(0.0, 25.0).copysign(log).exp()
            } else {
                1.0
            }
        };
        (0..directions.ncols()).map(variance).collect()
    }
}

/// The eigenvectors of the `Σ` that solves `Σ G Σ = X`, for the covariances `X` of the draws and `G`
/// of the gradients. With `G = L Lᵀ`, it is `L⁻ᵀ (Lᵀ X L)^½ L⁻¹`.
fn principal_axes(positions: &DMatrix<f64>, gradients: &DMatrix<f64>) -> Option<DMatrix<f64>> {
    let (size, draws) = positions.shape();
    let (positions, gradients) =
        (positions * positions.transpose(), gradients * gradients.transpose());
    // The same ridge on both leaves a direction that neither has seen at variance 1.
    let level = positions.diagonal().min().min(gradients.diagonal().min());
    let floor = 1e-13 * (positions.trace() + gradients.trace());
    let ridge = floor + level * if draws > 2 * size { 0.0 } else { 1e-4 };
    let ridge = DMatrix::from_diagonal_element(size, size, ridge);
    let factor = (gradients + &ridge).cholesky()?.unpack();
    let inner = eigen(factor.transpose() * (positions + ridge) * &factor)?;
    let mut root = factor.tr_solve_lower_triangular(&inner.eigenvectors)?;
    for (mut column, value) in root.column_iter_mut().zip(&inner.eigenvalues) {
        column *= value.max(0.0).powf(0.25);
    }
    Some(eigen(&root * root.transpose())?.eigenvectors)
}

fn eigen(matrix: DMatrix<f64>) -> Option<SymmetricEigen<f64, nalgebra::Dyn>> {
    let most_sweeps = 100 * matrix.nrows();
    matrix.iter().all(|x| x.is_finite()).then(|| matrix.try_symmetric_eigen(1e-14, most_sweeps))?
}
