//! Densities written as plain Rust, and callers' mistakes.

use num_dual::DualNum;

use super::Fit;
use crate::diagnostics::Summariser;
use crate::{Differentiated, DualDensity, Recorder, Settings, Target, WithGradient};

/// The logarithm of a gamma variable of shape 3, and a normal about that variable.
#[derive(Clone)]
struct Shifted;

impl DualDensity for Shifted {
    fn dimension(&self) -> usize {
        2
    }

    fn log_density<D: DualNum<Primitive = f64> + Copy>(&self, x: &[D]) -> D {
        x[0] * 3.0 - x[0].exp() - (x[1] - x[0].exp()).powi(2) / 8.0
    }
}

fn by_hand() -> impl Target + Clone {
    WithGradient::new(2, |x, gradient| {
        let (gamma, residual) = (x[0].exp(), x[1] - x[0].exp());
        gradient[0] += 3.0 - gamma + gamma * residual / 4.0;
        gradient[1] -= residual / 4.0;
        3.0 * x[0] - gamma - residual * residual / 8.0
    })
}

#[test]
fn both_forms_sample_the_exact_moments() {
    let settings = Settings::default();
    for fit in [Fit::new(Differentiated::new(Shifted), &settings), Fit::new(by_hand(), &settings)] {
        fit.expect(|x| x[0].exp(), 3.0, 400.0);
        fit.expect(|x| (x[1] - 3.0).powi(2), 7.0, 400.0);
    }
}

#[test]
fn mistakes_do_not_panic() {
    assert!(by_hand().log_density(&[0.0], &mut [0.0; 2]).is_err());
    assert!(Differentiated::new(Shifted).log_density(&[0.0; 2], &mut [0.0; 3]).is_err());
    let recorder = Recorder { positions: vec![vec![1.0]], ..Recorder::default() };
    assert!(recorder.coordinate(1).is_empty());
    let summary = Summariser::new(&[-0.1, 2.0, f64::NAN]).summarise(&[[1.0, 2.0, 3.0]]);
    assert!(summary.quantiles.iter().all(|quantile| quantile.is_nan()));
    assert!(Summariser::new(&[0.5]).summarise(&[[0.0; 0]; 0]).mean.is_nan());
}
