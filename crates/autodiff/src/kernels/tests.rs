//! The vector functions against libm, and the eight-lane logic on any processor.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::instruction::Slot;
use super::{Portable, run};
use crate::graph::{Real, record};
use crate::settings::{Kernels, Settings};
use crate::special::Special;
use crate::tape::Tape;

/// Runs a tape on eight portable lanes: all of the AVX-512 path but its intrinsics.
pub fn run_eight_wide(tape: &Tape, inputs: &[f64]) -> Option<Vec<f64>> {
    let mut arena = tape.arena();
    arena.slots(Slot::FIRST, inputs.len()).copy_from_slice(inputs);
    let code = &tape.program.code;
    // SAFETY: the code was verified, the arena is its own, and portable lanes run anywhere.
    unsafe { run::<Portable<8>>(code, 0..code.instructions.len(), &mut arena) }.ok()?;
    Some(arena.slots(tape.outputs.0, tape.outputs.1).to_vec())
}

#[test]
fn vector_functions_are_within_four_units_of_libm() {
    type Pair = (&'static str, fn(Real) -> Real, fn(f64) -> f64);
    let functions: [Pair; 6] = [
        ("exp", Real::exp, f64::exp),
        ("log", Real::ln, f64::ln),
        ("log1p", Real::ln_1p, f64::ln_1p),
        ("tanh", |x| Real::special(Special::Tanh, &[x]), f64::tanh),
        ("softplus", Real::softplus, |x| x.max(0.0) + (-x.abs()).exp().ln_1p()),
        ("inv_logit", Real::inv_logit, |x| {
            if x < 0.0 { x.exp() / (1.0 + x.exp()) } else { 1.0 / (1.0 + (-x).exp()) }
        }),
    ];
    let mut rng = SmallRng::seed_from_u64(1);
    let mut points = vec![
        0.0,
        1.0,
        5e-324,
        1e-310,
        709.7,
        709.9,
        745.0,
        745.2,
        1e308,
        f64::MAX,
        f64::INFINITY,
        f64::NAN,
    ];
    points.extend((0..3000).map(|_| rng.random_range(-45.0..7.0f64).exp()));
    points.extend((0..3000).map(|_| rng.random_range(0.0..3.0)));
    points.extend((0..1000).map(|_| rng.random_range(-744.0..709.0f64).exp()));
    points.extend(points.clone().iter().map(|x| -x));
    for (name, ours, libm) in functions {
        for kernels in Kernels::available() {
            let (graph, outputs) =
                record(points.len(), |x| x.iter().map(|&x| ours(x)).collect::<Vec<_>>());
            let tape =
                Tape::new(graph, &outputs, Settings::default().with_kernels(kernels).unwrap());
            for (&x, &got) in points.iter().zip(tape.run(&mut tape.arena(), &points).unwrap()) {
                let want = libm(x);
                let close = want.is_finite()
                    && (got - want).abs() <= 4.0 * (want.abs().next_up() - want.abs());
                assert!(
                    close || got == want || got.is_nan() && want.is_nan(),
                    "{name}({x:e}) is {got:e} on {kernels:?}, not {want:e}"
                );
            }
        }
    }
}
