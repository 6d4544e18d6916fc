//! The shape of a set of numbers: the axis that shows it, and its density along that axis.

use std::ops::RangeInclusive;

use super::axis::Axis;
use super::figure::Point;

/// The finite numbers of a set, in order.
#[derive(Clone, Debug)]
pub(crate) struct Sample {
    sorted: Vec<f64>,
    /// How many were NaN or infinite.
    pub not_finite: usize,
}

impl Sample {
    pub fn new<'a>(values: impl IntoIterator<Item = &'a f64>) -> Self {
        let mut sorted: Vec<f64> = values.into_iter().copied().collect();
        let all = sorted.len();
        sorted.retain(|x| x.is_finite());
        sorted.sort_unstable_by(f64::total_cmp);
        Self { not_finite: all - sorted.len(), sorted }
    }

    pub fn values(&self) -> &[f64] {
        &self.sorted
    }

    /// A quantile, interpolated linearly. It is NaN if there is no finite number.
    pub fn quantile(&self, probability: f64) -> f64 {
        let Some(last) = self.sorted.len().checked_sub(1) else { return f64::NAN };
        let place = probability * last as f64;
        let [below, above] = [place.floor(), place.ceil()].map(|at| self.sorted[at as usize]);
        if below == above { below } else { below * (1.0 - place.fract()) + above * place.fract() }
    }

    pub fn range(&self) -> [f64; 2] {
        [self.quantile(0.0), self.quantile(1.0)]
    }

    /// How many are below a value, and how many are not above it.
    pub fn ranks(&self, value: f64) -> [usize; 2] {
        [self.sorted.partition_point(|&x| x < value), self.sorted.partition_point(|&x| x <= value)]
    }

    /// The share that equals a value.
    pub fn share_at(&self, value: f64) -> f64 {
        let [below, through] = self.ranks(value);
        (through - below) as f64 / self.sorted.len().max(1) as f64
    }

    /// The share that an axis does not reach.
    pub fn share_beyond(&self, axis: &Axis) -> f64 {
        let beyond = self.sorted.iter().filter(|&&x| !axis.holds(x));
        beyond.count() as f64 / self.sorted.len().max(1) as f64
    }

    /// Whether all are positive, and the upper tail is `ratio` times as long as the lower.
    pub fn is_skewed(&self, ratio: f64) -> bool {
        let [least, low, middle, high] = [0.0, 0.01, 0.5, 0.99].map(|p| self.quantile(p));
        least > 0.0 && high > 20.0 * low && high - middle > ratio * (middle - low)
    }

    /// The range, without tails so long that they would squash the rest.
    pub fn bulk(&self, log: bool) -> [f64; 2] {
        let scale = |x: f64| if log { x.ln() } else { x };
        let [least, low, high, most] = [0.0, 0.05, 0.95, 1.0].map(|p| scale(self.quantile(p)));
        let reach = if high > low { high - low } else { f64::INFINITY };
        [least.max(low - reach), most.min(high + reach)].map(|x| if log { x.exp() } else { x })
    }

    /// An axis over the bulk of the numbers.
    pub fn axis(&self, label: &str, log: bool) -> Axis {
        let scale = if log { Axis::log } else { Axis::new };
        scale(label, self.bulk(log)).padded(0.03)
    }

    /// The whole numbers that span the bulk, if all are whole and few enough for a bar each.
    pub fn bars(&self) -> Option<RangeInclusive<i64>> {
        const MAX_BARS: f64 = 50.0;
        let is_whole = self.sorted.iter().all(|x| x.fract() == 0.0 && x.abs() < 1e15);
        let mut ranges = [self.range(), self.bulk(false)].into_iter();
        let [low, high] = ranges.find(|[low, high]| is_whole && high - low <= MAX_BARS)?;
        Some(low.ceil() as i64..=high.floor() as i64)
    }

    /// A Gaussian kernel estimate of the density, for a unit length of the axis.
    ///
    /// The kernels are reflected at the extremes, so that none spills over a bound. Numbers that
    /// are all equal give a spike of two points.
    pub fn density(&self, axis: &Axis) -> Vec<Point> {
        const CELLS: usize = 100;
        let [least, most] = self.range().map(|x| axis.share(x));
        if most < 0.0 || least > 1.0 || self.sorted.is_empty() {
            return Vec::new();
        }
        let (low, high) = (least.max(0.0), most.min(1.0));
        if high - low < 1e-4 {
            return vec![[axis.at(low), 0.0], [axis.at(low), 1e4]];
        }
        let cell = (high - low) / CELLS as f64;
        let mut counts = [0.0; CELLS];
        for share in self.sorted.iter().map(|&x| axis.share(x)).filter(|x| (low..=high).contains(x))
        {
            counts[(((share - low) / cell) as usize).min(CELLS - 1)] += 1.0;
        }
        let width = (self.bandwidth(axis) / cell).clamp(0.8, CELLS as f64 / 4.0);
        let kernel = |distance: f64| (-0.5 * (distance / width).powi(2)).exp();
        let scale = self.sorted.len() as f64 * cell * width * std::f64::consts::TAU.sqrt();
        let height = |node: f64| {
            let part = |(index, count): (usize, &f64)| {
                let centre = index as f64 + 0.5;
                let images = [centre, -centre, 2.0 * CELLS as f64 - centre];
                count * images.map(|image| kernel(node - image)).iter().sum::<f64>()
            };
            counts.iter().enumerate().map(part).sum::<f64>() / scale
        };
        (0..=CELLS).map(|node| [axis.at(low + node as f64 * cell), height(node as f64)]).collect()
    }

    /// Silverman's rule of thumb, as a share of the axis.
    fn bandwidth(&self, axis: &Axis) -> f64 {
        let between = |p: f64| axis.share(self.quantile(1.0 - p)) - axis.share(self.quantile(p));
        // Each is the standard deviation of a normal sample. The second is less for two modes.
        let spreads = [between(0.25) / 1.349, between(0.05) / 3.29];
        let spread = spreads.into_iter().filter(|&spread| spread > 0.0).reduce(f64::min);
        0.9 * spread.unwrap_or(0.0) * (self.sorted.len() as f64).powf(-0.2)
    }
}

/// The height of the tallest density that is not a spike.
pub(crate) fn tallest<'a>(curves: impl IntoIterator<Item = &'a Vec<Point>>) -> f64 {
    let points = curves.into_iter().filter(|curve| curve.len() > 2).flatten();
    points.map(|point| point[1]).reduce(f64::max).unwrap_or(1.0)
}
