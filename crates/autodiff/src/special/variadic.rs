//! Special functions with more arguments than a kernel takes. Each call is a block.

use num_dual::{Dual, Dual64};

use super::{hypergeometric, wiener};
use crate::dual::Scalar;
use crate::graph::{Block, Real, Scratch};

/// A function of a list of reals. Like a [`Special`](super::Special) it returns promptly for any
/// input, with NaN outside its domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variadic {
    /// The generalised hypergeometric function, of this many upper parameters, then the lower
    /// ones, then its argument. It is NaN also where its series cannot be summed to eight digits.
    Hypergeometric(usize),
    /// Of `(t, w, v, sd_v, range_w, range_t)`: [`Special::WienerDensity`](super::Special) with a
    /// drift `v`. From trial to trial the drift is normal, the start is uniform about `w`, and the
    /// time is less by a uniform delay.
    WienerDensity,
    /// Likewise for [`Special::WienerBefore`](super::Special).
    WienerBefore,
    /// Likewise for [`Special::WienerAfter`](super::Special).
    WienerAfter,
}

impl Variadic {
    /// The function at these arguments.
    pub fn apply(self, arguments: &[Real]) -> Real {
        Partial { function: self, along: Vec::new() }.apply(arguments)
    }

    fn evaluate<S: Scalar>(self, x: &[S]) -> S {
        let six = || x.try_into().expect("a Wiener function has six arguments");
        match self {
            Self::Hypergeometric(upper) => {
                let last = x.len() - 1;
                hypergeometric::generalised(&x[..upper], &x[upper..last], x[last])
            }
            Self::WienerDensity => wiener::varying_density(six()),
            Self::WienerBefore => wiener::varying_tail(six(), false),
            Self::WienerAfter => wiener::varying_tail(six(), true),
        }
    }
}

/// A function, differentiated once in each of the arguments `along`.
#[derive(Debug)]
struct Partial {
    function: Variadic,
    along: Vec<usize>,
}

impl Partial {
    fn apply(self, arguments: &[Real]) -> Real {
        Real::block(self, arguments).expect("it gives NaN where it fails")[0]
    }

    fn further(&self, argument: usize) -> Self {
        Self { function: self.function, along: [&self.along[..], &[argument]].concat() }
    }

    fn at(&self, x: &[f64]) -> f64 {
        fn seeded<S: Scalar>(x: &[S], along: usize) -> Vec<Dual<S>> {
            let seed = |(i, &x)| Dual::new(x, S::from(f64::from(i == along)));
            x.iter().enumerate().map(seed).collect()
        }
        let function = self.function;
        match self.along[..] {
            [] => function.evaluate(x),
            [i] => function.evaluate(&seeded(x, i)).eps,
            [i, j] => function.evaluate(&seeded(&seeded(x, i), j)).eps.eps,
            [i, j, k] => function.evaluate(&seeded(&seeded(&seeded(x, i), j), k)).eps.eps.eps,
            _ => f64::NAN,
        }
    }
}

impl Block for Partial {
    fn outputs(&self) -> usize {
        1
    }

    fn evaluate(&self, x: &[f64], outputs: &mut [f64], _: &mut Scratch) -> Result<(), String> {
        outputs.iter_mut().for_each(|output| *output = self.at(x));
        Ok(())
    }

    fn evaluate_dual(&self, inputs: &[Dual64], outputs: &mut [Dual64]) -> Result<(), String> {
        let x: Vec<f64> = inputs.iter().map(|x| x.re).collect();
        let moving = inputs.iter().enumerate().filter(|(_, input)| input.eps != 0.0);
        let change = moving.map(|(i, input)| input.eps * self.further(i).at(&x)).sum();
        outputs[0] = Dual64::new(self.at(&x), change);
        Ok(())
    }

    fn pull_back(&self, x: &[Real], _: &[Real], adjoints: &[Real], wanted: &[bool]) -> Vec<Real> {
        let adjoint = |(i, &is_wanted): (usize, &bool)| match is_wanted {
            true => adjoints[0] * self.further(i).apply(x),
            false => Real::ZERO,
        };
        wanted.iter().enumerate().map(adjoint).collect()
    }

    fn cost(&self) -> usize {
        if let Variadic::Hypergeometric(_) = self.function { 2_000 } else { 50_000 }
    }
}
