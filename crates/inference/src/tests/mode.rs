//! The search for a mode. `tests/optimize.rs` in the workspace has the modes of whole models.

use std::sync::atomic::AtomicBool;

use super::targets::autoregression;
use crate::mode::{Shape, find};
use crate::{Fault, Target};

/// A normal with correlation 0.6, whose Hessian has this entry off its diagonal.
struct Pair(f64);

impl Target for Pair {
    fn dimension(&self) -> usize {
        2
    }

    fn log_density(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, Fault> {
        Ok(autoregression(0.6, x, gradient))
    }

    fn hessian(&mut self, _: &[f64], hessian: &mut [f64]) -> Result<(), Fault> {
        hessian.copy_from_slice(&[-1.0 / 0.64, self.0, self.0, -1.0 / 0.64]);
        Ok(())
    }
}

#[test]
fn only_a_hessian_that_is_finite_gives_a_covariance() {
    let shape =
        |entry| find(&mut Pair(entry), &[vec![1.0, -2.0]], &AtomicBool::new(false)).unwrap().shape;
    let Shape::Peak(directions) = shape(0.6 / 0.64) else { panic!("a normal has a mode") };
    let covariance: f64 = directions.iter().map(|direction| direction[0] * direction[1]).sum();
    assert!((covariance - 0.6).abs() < 1e-12, "{covariance}");
    assert_eq!(shape(f64::NAN), Shape::Level);
}
