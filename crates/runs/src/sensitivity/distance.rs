//! The cumulative Jensen-Shannon distance between a sample and the same sample with weights
//! (Nguyen and Vreeken, 2015), scaled to lie between zero and one.

/// Draws in ascending order, each with its index.
pub(super) struct Sample(Vec<(f64, usize)>);

impl Sample {
    pub fn new(draws: &[f64]) -> Self {
        let mut sorted: Vec<(f64, usize)> = draws.iter().copied().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        Self(sorted)
    }

    /// The greater of the distances between the CDFs and between their complements, so that the
    /// sign of a quantity makes no difference. The weights add up to one.
    pub fn distance(&self, weights: &[f64]) -> f64 {
        let (mut weighted, mut divergences, mut areas) = (0.0, [0.0; 2], [0.0; 2]);
        for (pair, rank) in self.0.windows(2).zip(1..) {
            weighted += weights[pair[0].1];
            let (plain, width) = (f64::from(rank) / self.0.len() as f64, pair[1].0 - pair[0].0);
            for (side, (p, q)) in
                [(plain, weighted), (1.0 - plain, 1.0 - weighted)].into_iter().enumerate()
            {
                let part = |x: f64| if x > 0.0 { x * (2.0 * x / (p + q)).log2() } else { 0.0 };
                divergences[side] += width * (part(p) + part(q));
                areas[side] += width * (p + q);
            }
        }
        (divergences[0] / areas[0]).max(divergences[1] / areas[1]).max(0.0).sqrt()
    }
}
