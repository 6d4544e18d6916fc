//! Densities written by hand.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::{BlockMap, Centring, Coupling, Element, Fault, Hierarchy, LatentBlock, Stream, Target};

pub fn standard_normal(x: &[f64], gradient: &mut [f64]) -> f64 {
    gradient.iter_mut().zip(x).for_each(|(g, x)| *g = -x);
    -0.5 * x.iter().map(|x| x * x).sum::<f64>()
}

/// Unit variances, with correlation `rho^|i - j|`.
pub fn autoregression(rho: f64, x: &[f64], gradient: &mut [f64]) -> f64 {
    let mut total = -0.5 * x[0] * x[0];
    gradient[0] = -x[0];
    for i in 1..x.len() {
        let innovation = x[i] - rho * x[i - 1];
        gradient[i] = -innovation / (1.0 - rho * rho);
        gradient[i - 1] -= rho * gradient[i];
        total += 0.5 * innovation * gradient[i];
    }
    total
}

/// Neal's funnel: `v ~ normal(0, 3)`, and the other coordinates `~ normal(0, exp(v / 2))`.
pub fn funnel(x: &[f64], gradient: &mut [f64]) -> f64 {
    let (precision, count) = ((-x[0]).exp(), (x.len() - 1) as f64);
    let squares = precision * x[1..].iter().map(|x| x * x).sum::<f64>();
    gradient.iter_mut().zip(x).for_each(|(g, x)| *g = -precision * x);
    gradient[0] = -x[0] / 9.0 + 0.5 * (squares - count);
    -x[0] * x[0] / 18.0 - 0.5 * (squares + count * x[0])
}

/// The funnel in this many dimensions, with its second and third derivatives.
#[derive(Clone)]
pub struct CurvedFunnel(pub usize);

impl CurvedFunnel {
    /// The derivative of `-exp(-v) |x|² / 2` in these coordinates. Each one in `v` only turns its sign.
    fn derivative(x: &[f64], coordinates: &[usize]) -> f64 {
        let others: Vec<usize> = coordinates.iter().copied().filter(|&i| i > 0).collect();
        let of_squares = match others[..] {
            [] => 0.5 * x[1..].iter().map(|x| x * x).sum::<f64>(),
            [i] => x[i],
            [i, j] => f64::from(i == j),
            _ => 0.0,
        };
        -(-x[0]).exp() * of_squares * (-1f64).powi((coordinates.len() - others.len()) as i32)
    }
}

impl Target for CurvedFunnel {
    fn dimension(&self) -> usize {
        self.0
    }

    fn log_density(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        Ok(funnel(x, gradient))
    }

    fn hessian(&mut self, x: &[f64], hessian: &mut [f64]) -> Result<(), Fault> {
        for (at, entry) in hessian.iter_mut().enumerate() {
            *entry = Self::derivative(x, &[at / self.0, at % self.0]);
        }
        hessian[0] -= 1.0 / 9.0;
        Ok(())
    }

    fn third_derivatives(&mut self, x: &[f64], third: &mut [f64]) -> Result<(), Fault> {
        for (at, entry) in third.iter_mut().enumerate() {
            *entry =
                Self::derivative(x, &[at / self.0 / self.0, at / self.0 % self.0, at % self.0]);
        }
        Ok(())
    }
}

pub fn normal(rng: &mut Stream) -> f64 {
    rng.sample(StandardNormal)
}

/// The funnel with its hierarchy, and an observation of 0 with some precision for each element.
#[derive(Clone)]
pub struct Funnel {
    observed: Vec<f64>,
    coordinates: Vec<usize>,
    centring: Option<Centring>,
    last: Vec<f64>,
    /// A planted bias.
    pub drops_jacobian: bool,
}

impl Funnel {
    pub fn new(observed: &[f64]) -> Self {
        let coordinates = (1..=observed.len()).collect();
        Funnel {
            observed: observed.to_vec(),
            coordinates,
            centring: None,
            last: Vec::new(),
            drops_jacobian: false,
        }
    }

    /// An element's `w`, `m` and `s`.
    fn map(&self, element: usize, v: f64) -> [f64; 3] {
        let centring = self.centring.as_ref().unwrap();
        let (w, y) =
            (1.0 / (1.0 + centring.precision[element] * v.exp()), centring.centre[element]);
        [w, (1.0 - w) * y, (w * v.exp()).sqrt()]
    }
}

impl Target for Funnel {
    fn dimension(&self) -> usize {
        1 + self.observed.len()
    }

    fn log_density(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        let mut total = funnel(x, gradient);
        for (i, precision) in self.observed.iter().enumerate() {
            total -= 0.5 * precision * x[i + 1].powi(2);
            gradient[i + 1] -= precision * x[i + 1];
        }
        Ok(total)
    }

    fn hierarchy(&mut self) -> Option<&mut dyn Hierarchy> {
        Some(self)
    }
}

impl Hierarchy for Funnel {
    fn coordinates(&self) -> &[usize] {
        &self.coordinates
    }

    fn set_centring(&mut self, centring: &Centring) {
        self.centring = Some(centring.clone());
    }

    fn expand(&mut self, z: &[f64], position: &mut [f64]) -> f64 {
        self.last = z.to_vec();
        position[0] = z[0];
        let mut log_jacobian = 0.0;
        for i in 1..z.len() {
            let [_, shift, spread] = self.map(i - 1, z[0]);
            position[i] = shift + spread * z[i];
            log_jacobian += spread.ln();
        }
        if self.drops_jacobian { 0.0 } else { log_jacobian }
    }

    fn pull_back(&mut self, gradient: &mut [f64]) {
        for i in 1..gradient.len() {
            let [w, shift, spread] = self.map(i - 1, self.last[0]);
            gradient[0] += gradient[i] * w * (shift + 0.5 * spread * self.last[i]);
            gradient[0] += if self.drops_jacobian { 0.0 } else { 0.5 * w };
            gradient[i] *= spread;
        }
    }

    fn describe(&mut self, x: &[f64], elements: &mut [Element]) {
        for (i, element) in elements.iter_mut().enumerate() {
            let [_, shift, spread] = self.map(i, x[0]);
            *element = Element { shift, spread, prior_gradient: -x[i + 1] * (-x[0]).exp() };
        }
    }
}

/// A mixture of two normals that integrates to one. The heavier lies at `offset` in every coordinate, with
/// a scale of a half and an autocorrelation of 0.9. The other is standard normal about `-offset`.
#[derive(Clone)]
pub struct Mixture {
    pub dimension: usize,
    pub offset: f64,
}

impl Mixture {
    pub const WEIGHT: f64 = 0.7;
    const RHO: f64 = 0.9;

    /// One whose first coordinate is positive just in the heavier mode, but for one draw in a million.
    pub fn apart(dimension: usize) -> Self {
        Mixture { dimension, offset: 5.0 }
    }

    pub fn draw(&self, rng: &mut Stream) -> Vec<f64> {
        let mut x: Vec<f64> = (0..self.dimension).map(|_| normal(rng)).collect();
        if !rng.random_bool(Self::WEIGHT) {
            return x.iter().map(|x| x - self.offset).collect();
        }
        (1..x.len())
            .for_each(|i| x[i] = Self::RHO * x[i - 1] + (1.0 - Self::RHO.powi(2)).sqrt() * x[i]);
        x.iter().map(|x| self.offset + 0.5 * x).collect()
    }
}

impl Target for Mixture {
    fn dimension(&self) -> usize {
        self.dimension
    }

    fn log_density(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        let (size, mut other) = (x.len() as f64, vec![0.0; x.len()]);
        let scaled: Vec<f64> = x.iter().map(|x| 2.0 * (x - self.offset)).collect();
        let shifted: Vec<f64> = x.iter().map(|x| x + self.offset).collect();
        let log_volume = 0.5 * (size - 1.0) * (1.0 - Self::RHO.powi(2)).ln() - size * 2f64.ln();
        let heavy = Self::WEIGHT.ln() + autoregression(Self::RHO, &scaled, gradient) - log_volume;
        let light = (1.0 - Self::WEIGHT).ln() + standard_normal(&shifted, &mut other);
        let total = crate::psis::log_sum_exp(&[heavy, light]);
        for (g, other) in gradient.iter_mut().zip(other) {
            *g = 2.0 * *g * (heavy - total).exp() + other * (light - total).exp();
        }
        Ok(total - 0.5 * size * std::f64::consts::TAU.ln())
    }
}

/// Neal's funnel in three dimensions, whose latent block has a map that is far from exact.
#[derive(Clone, Default)]
pub struct BlockFunnel {
    /// The power of the prior's variance that scales the block, and how the second element follows the first.
    coefficients: [f64; 2],
    last: Vec<f64>,
    /// A planted bias.
    pub drops_jacobian: bool,
}

impl BlockFunnel {
    pub fn map() -> BlockMap {
        BlockMap { coupling: Coupling::Joint, coefficients: vec![0.45, 0.5] }
    }
}

impl Target for BlockFunnel {
    fn dimension(&self) -> usize {
        3
    }

    fn log_density(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        Ok(funnel(x, gradient))
    }

    fn latent_block(&mut self) -> Option<&mut dyn LatentBlock> {
        Some(self)
    }
}

impl LatentBlock for BlockFunnel {
    fn analysis_operations(&self) -> usize {
        0
    }

    fn operations(&self, coupling: Coupling) -> Option<usize> {
        (coupling == Coupling::Joint).then_some(20)
    }

    fn fit(&self, couplings: &[Coupling], _: &[&[f64]]) -> Vec<BlockMap> {
        couplings.iter().map(|_| Self::map()).collect()
    }

    fn set_map(&mut self, map: &BlockMap) -> bool {
        map.coefficients[..].try_into().map(|all| self.coefficients = all).is_ok()
    }

    fn expand(&mut self, x: &mut [f64]) -> f64 {
        let [power, link] = self.coefficients;
        let scale = (power * x[0]).exp();
        (x[1], x[2]) = (scale * x[1], scale * (x[2] + link * x[1]));
        self.last = x.to_vec();
        if self.drops_jacobian { 0.0 } else { 2.0 * power * x[0] }
    }

    fn pull_back(&mut self, gradient: &mut [f64]) {
        let ([power, link], x) = (self.coefficients, &self.last);
        let (scale, jacobian) = ((power * x[0]).exp(), if self.drops_jacobian { 0.0 } else { 2.0 });
        gradient[0] += power * (gradient[1] * x[1] + gradient[2] * x[2] + jacobian);
        (gradient[1], gradient[2]) =
            (scale * (gradient[1] + link * gradient[2]), scale * gradient[2]);
    }

    fn standardise(&mut self, x: &mut [f64]) -> f64 {
        let [power, link] = self.coefficients;
        let scale = (power * x[0]).exp();
        (x[1], x[2]) = (x[1] / scale, (x[2] - link * x[1]) / scale);
        2.0 * power * x[0]
    }
}
