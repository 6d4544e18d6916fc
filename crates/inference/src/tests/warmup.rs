//! Warmup must find what the defaults promise.

use super::Fit;
use super::targets::{BlockFunnel, Funnel, autoregression, funnel, standard_normal};
use crate::{MetricChoice, Settings, Target, WithGradient};

fn correlated(dimension: usize, rho: f64) -> impl Target + Clone {
    WithGradient::new(dimension, move |x, gradient| autoregression(rho, x, gradient))
}

#[test]
fn every_metric_gives_the_right_moments() {
    use MetricChoice::*;
    for (metric, ranks) in
        [(Unit, 0..=0), (Diag, 0..=0), (LowRank, 1..=6), (Dense, 6..=6), (Auto, 1..=6)]
    {
        let fit = Fit::new(correlated(6, 0.8), &Settings { metric, ..Settings::default() });
        assert!(ranks.contains(&fit.adaptation().metric.rank()), "{metric:?}");
        fit.expect(|x| x[2], 0.0, 400.0);
        fit.expect(|x| x[0] * x[2], 0.64, 400.0);
    }
}

#[test]
fn the_dense_metric_of_a_normal_is_its_covariance() {
    let fit = Fit::new(
        correlated(20, 0.99),
        &Settings { metric: MetricChoice::Dense, ..Settings::default() },
    );
    for variance in fit.adaptation().metric.inverse_diagonal() {
        assert!((variance - 1.0).abs() < 1e-4, "{variance}");
    }
    assert!(fit.report.gradients.sampling < 4000 * 8, "{:?}", fit.report.gradients);
}

#[test]
fn auto_corrects_only_the_directions_that_need_it() {
    let settings = Settings { draws: 1, ..Settings::default() };
    assert_eq!(
        Fit::new(WithGradient::new(300, standard_normal), &settings).adaptation().metric.rank(),
        0
    );
    let pinned_sum = WithGradient::new(300, |x, gradient| {
        let (prior, sum) = (standard_normal(x, gradient), x.iter().sum::<f64>());
        gradient.iter_mut().for_each(|g| *g -= sum);
        prior - 0.5 * sum * sum
    });
    let fit = Fit::new(pinned_sum, &settings);
    assert!(
        (1..10).contains(&fit.adaptation().metric.rank()),
        "{}",
        fit.adaptation().metric.rank()
    );
    assert!(fit.adaptation().step_size > 0.2, "{}", fit.adaptation().step_size);
}

#[test]
fn warmup_is_short_on_a_normal_and_long_on_a_funnel() {
    let settings = Settings { draws: 1, ..Settings::default() };
    assert!(Fit::new(WithGradient::new(10, standard_normal), &settings).adaptation().warmup < 150);
    assert!(Fit::new(WithGradient::new(10, funnel), &settings).adaptation().warmup > 300);
}

#[test]
fn any_length_of_warmup_works() {
    for warmup in (0..12).chain([19, 20, 33, 57, 150, 3000]) {
        let fit = Fit::new(
            Funnel::new(&[0.0]),
            &Settings { warmup: Some(warmup), draws: 2, ..Settings::default() },
        );
        assert!(fit.report.chains.iter().all(|chain| chain.warmup == warmup));
        let fit = Fit::new(
            WithGradient::new(2, standard_normal),
            &Settings { warmup: Some(warmup), ..Settings::default() },
        );
        fit.expect(|x| x[0] * x[0], 1.0, 200.0);
    }
}

#[test]
fn mass_is_found_far_away_and_on_a_tiny_scale() {
    let target = WithGradient::new(3, |x, gradient| {
        let (a, b, c) = (x[0] - 5000.0, (x[1] - 1e7) / 1e-3, x[2] / 1e8);
        gradient.copy_from_slice(&[-a.signum(), -b / 1e-3, -c / 1e8]);
        -a.abs() - 0.5 * (b * b + c * c)
    });
    for seed in 0..4 {
        let fit = Fit::new(target.clone(), &Settings { seed, ..Settings::default() });
        fit.expect(|x| (x[0] - 5000.0).abs(), 1.0, 400.0);
        fit.expect(|x| ((x[1] - 1e7) / 1e-3).powi(2), 1.0, 400.0);
        fit.expect(|x| (x[2] / 1e8).powi(2), 1.0, 400.0);
    }
}

#[test]
fn centring_finds_the_precision_of_each_elements_data() {
    let observed = [0.0, 0.0, 0.5, 400.0];
    let fit = Fit::new(Funnel::new(&observed), &Settings::default());
    for (fitted, exact) in
        fit.adaptation().centring.as_ref().unwrap().precision.iter().zip(observed)
    {
        assert!((fitted - exact).abs() < 1e-6 * (1.0 + exact), "{fitted} for {exact}");
    }
}

#[test]
fn centring_samples_the_neck_of_a_funnel_in_declared_coordinates() {
    let fit = Fit::new(Funnel::new(&[0.0; 9]), &Settings::default());
    fit.expect(|x| x[0] * x[0], 9.0, 1000.0);
    fit.expect(|x| x[1] * x[1] * (-x[0]).exp(), 1.0, 1000.0);
    assert_eq!(fit.total(|chain| chain.divergences), 0);
    let chain = &fit.chains[0];
    assert!(
        (chain.statistics[5].log_density - funnel(&chain.positions[5], &mut [0.0; 10])).abs()
            < 1e-9
    );

    let off = Settings { centring: false, warmup: Some(50), draws: 1, ..Settings::default() };
    assert_eq!(Fit::new(Funnel::new(&[0.0; 9]), &off).adaptation().centring, None);
}

#[test]
fn a_map_over_a_block_is_chosen_where_it_straightens_a_funnel() {
    let fit = Fit::new(BlockFunnel::default(), &Settings::default());
    assert_eq!(fit.adaptation().centring.as_ref().unwrap().block, Some(BlockFunnel::map()));
    fit.expect(|x| x[0] * x[0], 9.0, 800.0);
    let off = Settings { centring: false, draws: 1, ..Settings::default() };
    assert_eq!(Fit::new(BlockFunnel::default(), &off).adaptation().centring, None);
}

#[test]
fn refinement_samples_the_neck_of_a_funnel_with_no_hierarchy() {
    let fit =
        Fit::new(WithGradient::new(3, funnel), &Settings { draws: 4000, ..Settings::default() });
    fit.expect(|x| x[0], 0.0, 200.0);
    fit.expect(|x| f64::from(x[0] < -5.0), 0.047_790_352_272_814_7, 200.0);
    assert!(fit.total(|chain| chain.divergences) <= 4 && fit.adaptation().varies_step_size);
}

#[test]
fn refinement_is_all_but_idle_on_a_normal() {
    let fit = Fit::new(WithGradient::new(50, standard_normal), &Settings::default());
    assert!(!fit.adaptation().varies_step_size);
    assert!(fit.total(|chain| chain.refined) < 4, "{:?}", fit.report.chains);
}

/// A density of one coordinate, which is a logarithm.
#[derive(Clone)]
struct LogScale(fn(f64) -> [f64; 2]);

impl Target for LogScale {
    fn dimension(&self) -> usize {
        1
    }

    fn log_density(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64, crate::Fault> {
        let [value, derivative] = self.0(x[0]);
        gradient[0] = derivative;
        Ok(value)
    }

    fn is_logarithmic(&self, _: usize) -> bool {
        true
    }
}

#[test]
fn a_scale_that_may_be_zero_is_warped() {
    let half_normal = LogScale(|x| [x - 0.5 * (2.0 * x).exp(), 1.0 - (2.0 * x).exp()]);
    let fit = Fit::new(half_normal, &Settings::default());
    assert_eq!(fit.adaptation().warps.len(), 1);
    fit.expect(|x| (2.0 * x[0]).exp(), 1.0, 1000.0);
    // Minus half of Euler's constant and of log 2.
    fit.expect(|x| x[0], -0.635_181_422_730_739, 1000.0);
}

#[test]
fn a_level_tail_is_visited_often() {
    // A standard normal, and 2% of a normal that is ten times as wide.
    let mixture = LogScale(|x| {
        let (narrow, wide) = (0.98 * (-x * x / 2.0).exp(), 0.002 * (-x * x / 200.0).exp());
        [(narrow + wide).ln(), -x * (narrow + wide / 100.0) / (narrow + wide)]
    });
    let fit = Fit::new(mixture, &Settings::default());
    assert_eq!(fit.adaptation().shelves.len(), 1);
    fit.expect(|x| f64::from(x[0].abs() > 5.0), 0.02 * 0.617_075, 1500.0);
    let normal = Fit::new(LogScale(|x| [-x * x / 2.0, -x]), &Settings::default());
    assert_eq!(normal.adaptation().shelves, []);
}

#[test]
fn trajectories_stop_early_on_a_normal_in_many_dimensions() {
    let fit = Fit::new(WithGradient::new(600, standard_normal), &Settings::default());
    assert_eq!(fit.adaptation().usual_depth, Some(3));
    assert_eq!(fit.total(|chain| chain.depth_limited), 0);
    assert!(fit.report.gradients.sampling < 4000 * 10, "{:?}", fit.report.gradients);
    fit.expect(|x| x[0] * x[0], 1.0, 1000.0);
}
