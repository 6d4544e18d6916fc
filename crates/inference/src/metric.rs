//! The metric, as a linear map from whitened coordinates.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::vector::{add_four, add_scaled, dot, four_dots};

/// A factor `A = S C` of the inverse metric `A Aᵀ`, which approximates the covariance in the sampler's
/// coordinates. `S` is diagonal, and `C` is symmetric and scales some orthogonal directions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    scales: Vec<f64>,
    correction: Correction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Correction {
    None,
    /// `C = I + Σ excess u uᵀ`, with the unit vectors `u` end to end.
    LowRank {
        directions: Vec<f64>,
        excess: Vec<f64>,
    },
    /// The rows of `C`, end to end.
    Dense(Vec<f64>),
}

impl Metric {
    pub(crate) fn diagonal(scales: Vec<f64>) -> Self {
        Metric { scales, correction: Correction::None }
    }

    /// The metric that scales each of some orthonormal directions by its factor, and then each coordinate.
    pub(crate) fn corrected(scales: Vec<f64>, eigenpairs: &[(&[f64], f64)]) -> Self {
        let dimension = scales.len();
        let correction = if eigenpairs.is_empty() {
            Correction::None
        } else if 2 * eigenpairs.len() < dimension {
            Correction::LowRank {
                directions: eigenpairs.iter().flat_map(|pair| pair.0).copied().collect(),
                excess: eigenpairs.iter().map(|pair| pair.1 - 1.0).collect(),
            }
        } else {
            let mut rows = vec![0.0; dimension * dimension];
            for (i, row) in rows.chunks_exact_mut(dimension).enumerate() {
                row[i] = 1.0;
                for (direction, factor) in eigenpairs {
                    add_scaled(row, (factor - 1.0) * direction[i], direction);
                }
            }
            Correction::Dense(rows)
        };
        Metric { scales, correction }
    }

    /// What a correction of this rank adds to a leapfrog step. Its multiply-adds are contiguous, and
    /// cheaper than the target's operations.
    pub(crate) fn correction_operations(dimension: usize, rank: usize) -> f64 {
        (2 * dimension * dimension.min(2 * rank)) as f64 / 3.0
    }

    pub(crate) fn operations(&self) -> usize {
        Self::correction_operations(self.scales.len(), self.rank()) as usize
    }

    /// Whether a metric that was read from a file has the sizes for this dimension.
    pub(crate) fn fits(&self, dimension: usize) -> bool {
        let is_rows = |all: &[f64], rows: usize| rows > 0 && all.len() == rows * dimension;
        self.scales.len() == dimension
            && match &self.correction {
                Correction::None => true,
                Correction::LowRank { directions, excess } => {
                    dimension > 0 && is_rows(directions, excess.len())
                }
                Correction::Dense(rows) => is_rows(rows, dimension),
            }
    }

    pub(crate) fn scales(&self) -> &[f64] {
        &self.scales
    }

    /// Multiplies each scale by its factor.
    pub(crate) fn widen(&mut self, factors: impl Iterator<Item = f64>) {
        self.scales.iter_mut().zip(factors).for_each(|(scale, factor)| *scale *= factor);
    }

    /// `A` as a matrix.
    pub(crate) fn factor(&self) -> DMatrix<f64> {
        let size = self.scales.len();
        let (mut factor, mut column) = (DMatrix::identity(size, size), vec![0.0; size]);
        for axis in factor.as_mut_slice().chunks_exact_mut(size) {
            self.correction.apply(axis, &mut column);
            axis.iter_mut().zip(&column).zip(&self.scales).for_each(|((a, c), s)| *a = s * c);
        }
        factor
    }

    /// The metric whose inverse has this diagonal, if that is positive.
    pub fn from_inverse_diagonal(variances: &[f64]) -> Option<Self> {
        let are_positive = variances.iter().all(|&x| x > 0.0 && x.is_finite());
        are_positive.then(|| Self::diagonal(variances.iter().map(|x| x.sqrt()).collect()))
    }

    /// The metric whose inverse has these rows, if they make a symmetric positive definite matrix.
    pub fn from_inverse(rows: &[f64]) -> Option<Self> {
        let size =
            Some(rows.len().isqrt()).filter(|&size| size > 0 && size * size == rows.len())?;
        let inverse = DMatrix::from_row_slice(size, size, rows);
        let scales = Self::from_inverse_diagonal(inverse.diagonal().as_slice())?.scales;
        let correlation = inverse.map_with_location(|i, j, x| x / scales[i] / scales[j]);
        (&correlation - correlation.transpose()).iter().all(|x| x.abs() < 1e-6).then_some(())?;
        let eigen = correlation.symmetric_eigen();
        let roots = eigen.eigenvalues.iter().map(|x| x.sqrt());
        let pairs: Vec<_> = eigen.eigenvectors.as_slice().chunks(size).zip(roots).collect();
        pairs.iter().all(|pair| pair.1 > 0.0).then(|| Self::corrected(scales, &pairs))
    }

    /// The rows of the inverse metric, end to end.
    pub fn inverse(&self) -> Vec<f64> {
        let factor = self.factor();
        (&factor * factor.transpose()).data.into()
    }

    /// The diagonal of the inverse metric.
    pub fn inverse_diagonal(&self) -> Vec<f64> {
        let dimension = self.scales.len();
        let mut diagonal = vec![1.0; dimension];
        match &self.correction {
            Correction::None => {}
            Correction::LowRank { directions, excess } => {
                for (direction, excess) in directions.chunks_exact(dimension).zip(excess) {
                    diagonal
                        .iter_mut()
                        .zip(direction)
                        .for_each(|(v, u)| *v += excess * (2.0 + excess) * u * u);
                }
            }
            Correction::Dense(rows) => {
                diagonal = rows.chunks_exact(dimension).map(|row| dot(row, row)).collect()
            }
        }
        diagonal.iter().zip(&self.scales).map(|(v, s)| v * s * s).collect()
    }

    /// How many directions correct the diagonal; the dimension, for a dense metric.
    pub(crate) fn rank(&self) -> usize {
        match &self.correction {
            Correction::None => 0,
            Correction::LowRank { excess, .. } => excess.len(),
            Correction::Dense(_) => self.scales.len(),
        }
    }

    /// The map `A⁻¹`, and `log det A`.
    pub(crate) fn inverse_factor(&self) -> (impl Fn(&[f64]) -> Vec<f64>, f64) {
        let dimension = self.scales.len();
        let (inverse, log_determinant) = match &self.correction {
            Correction::None => (Correction::None, 0.0),
            Correction::LowRank { directions, excess } => {
                let undone = excess.iter().map(|excess| -excess / (1.0 + excess)).collect();
                let inverse =
                    Correction::LowRank { directions: directions.clone(), excess: undone };
                (inverse, excess.iter().map(|excess| excess.ln_1p()).sum())
            }
            Correction::Dense(rows) => {
                match nalgebra::DMatrix::from_row_slice(dimension, dimension, rows).cholesky() {
                    Some(l) => (Correction::Dense(l.inverse().data.into()), l.ln_determinant()),
                    None => (Correction::None, f64::NAN),
                }
            }
        };
        let map = move |position: &[f64]| {
            let scaled: Vec<f64> = position.iter().zip(&self.scales).map(|(x, s)| x / s).collect();
            let mut whitened = vec![0.0; dimension];
            inverse.apply(&scaled, &mut whitened);
            whitened
        };
        (map, log_determinant + self.scales.iter().map(|scale| scale.ln()).sum::<f64>())
    }

    /// `to = from + step A momentum`.
    #[inline(always)]
    pub(crate) fn drift(
        &self,
        from: &[f64],
        step: f64,
        momentum: &[f64],
        to: &mut [f64],
        scratch: &mut [f64],
    ) {
        let velocity = if let Correction::None = self.correction {
            momentum
        } else {
            self.correction.apply(momentum, scratch);
            scratch
        };
        for (((to, from), scale), v) in to.iter_mut().zip(from).zip(&self.scales).zip(velocity) {
            *to = from + step * scale * v;
        }
    }

    /// `force = Aᵀ gradient`.
    #[inline(always)]
    pub(crate) fn whiten(&self, gradient: &[f64], force: &mut [f64], scratch: &mut [f64]) {
        let is_diagonal = matches!(self.correction, Correction::None);
        let scaled = if is_diagonal { &mut *force } else { &mut *scratch };
        for ((scaled, scale), g) in scaled.iter_mut().zip(&self.scales).zip(gradient) {
            *scaled = scale * g;
        }
        if !is_diagonal {
            self.correction.apply(scratch, force);
        }
    }
}

impl Correction {
    /// `out = C vector`.
    #[inline(always)]
    fn apply(&self, vector: &[f64], out: &mut [f64]) {
        match self {
            Correction::None => out.copy_from_slice(vector),
            Correction::LowRank { directions, excess } => {
                out.copy_from_slice(vector);
                let (fours, rest) = directions.split_at(excess.len() / 4 * 4 * vector.len());
                let (excesses, last) = excess.as_chunks::<4>();
                for (four, excess) in fours.chunks_exact(4 * vector.len()).zip(excesses) {
                    let dots = four_dots(four, vector);
                    add_four(out, std::array::from_fn(|k| excess[k] * dots[k]), four);
                }
                for (direction, excess) in rest.chunks_exact(vector.len()).zip(last) {
                    add_scaled(out, excess * dot(direction, vector), direction);
                }
            }
            Correction::Dense(rows) => {
                // It is symmetric, so its rows are its columns.
                out.fill(0.0);
                let (fours, rest) = rows.split_at(vector.len() / 4 * 4 * vector.len());
                let (weights, last) = vector.as_chunks::<4>();
                for (four, &weights) in fours.chunks_exact(4 * vector.len()).zip(weights) {
                    add_four(out, weights, four);
                }
                for (row, &weight) in rest.chunks_exact(vector.len()).zip(last) {
                    add_scaled(out, weight, row);
                }
            }
        }
    }
}
