//! Random draws as graph nodes.
//!
//! A draw is a pure function of its parameters, the key of the run and its own number in that run.
//! No two draws share a number, so none is merged with another, and their order does not matter.

use hmcc_autodiff::{Block, Dual64, Real, Scratch};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::Tracer;

type Sample = fn(&mut Xoshiro256PlusPlus, &[f64]) -> f64;

impl Tracer<'_> {
    /// Sets the key of the draws, which is a number of any size.
    pub fn set_key(&mut self, key: Real) {
        self.stream = (key, 0);
    }

    /// Runs `run` with another key, and then goes on with the draws where they were.
    pub fn with_key<T>(&mut self, key: Real, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.stream, (key, 0));
        let result = run(self);
        self.stream = outer;
        result
    }

    pub fn next_stream(&mut self) -> (Real, u64) {
        self.stream.1 += 1;
        (self.stream.0, self.lockstep.unwrap_or(self.stream.1))
    }

    /// Gives all draws one number, so that none depends on how many came before it. The number
    /// changes only with each pass of a `while` loop, which may be waiting for another value.
    pub fn draw_in_lockstep(&mut self) {
        self.lockstep = Some(0);
    }
}

/// The draw with this key and number from the distribution that `sample` simulates.
pub fn draw((key, number): (Real, u64), parameters: &[Real], sample: Sample) -> Real {
    let inputs: Vec<Real> = parameters.iter().copied().chain([key]).collect();
    Real::block(Draw { number, sample }, &inputs).expect("a draw cannot fail")[0]
}

#[derive(Debug)]
struct Draw {
    number: u64,
    sample: Sample,
}

impl Block for Draw {
    fn outputs(&self) -> usize {
        1
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64], _: &mut Scratch) -> Result<(), String> {
        let (key, parameters) = inputs.split_last().expect("the key is the last input");
        // Keys are scrambled before they get here. An odd multiplier spreads the numbers apart.
        let seed = key.to_bits() ^ self.number.wrapping_mul(0xd1b5_4a32_d192_ed03);
        outputs[0] = (self.sample)(&mut Xoshiro256PlusPlus::seed_from_u64(seed), parameters);
        Ok(())
    }

    fn evaluate_dual(&self, inputs: &[Dual64], outputs: &mut [Dual64]) -> Result<(), String> {
        let mut value = [0.0];
        self.evaluate(
            &inputs.iter().map(|x| x.re).collect::<Vec<_>>(),
            &mut value,
            &mut Scratch::default(),
        )?;
        outputs[0] = value[0].into();
        Ok(())
    }

    fn pull_back(&self, inputs: &[Real], _: &[Real], _: &[Real], _: &[bool]) -> Vec<Real> {
        vec![Real::ZERO; inputs.len()]
    }

    fn cost(&self) -> usize {
        100
    }
}
