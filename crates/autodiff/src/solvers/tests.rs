//! Merged calls on threads, and what calls share. The compiler's tests have the solutions.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rayon::ThreadPoolBuilder;

use super::{Method, Ode, Shapes, System, budgeted};
use crate::graph::{Real, record};
use crate::interrupt::{Interrupted, interruptible};
use crate::settings::Settings;
use crate::tape::Tape;

/// `dy/dt = rate * k * y^2`, whose inputs are `y`, `k` and `t`.
fn system(rate: f64, shapes: &Shapes) -> System {
    let function = move |x: &[Real]| vec![rate * x[1] * x[0].square()];
    let (graph, outputs) = record(3, function);
    let trace = Box::new(move |x: &[Real]| Ok(function(x)));
    System::compiled(graph, &outputs, 2, shapes, Settings::default(), trace)
}

#[test]
fn functions_that_differ_only_in_their_data_have_one_shape() {
    let shapes = Shapes::default();
    let [a, b, c] = [2.0, 3.0, f64::INFINITY].map(|rate| system(rate, &shapes).shape.unwrap());
    assert!(Arc::ptr_eq(&a, &b) && !Arc::ptr_eq(&a, &c));
}

#[test]
fn threads_change_neither_the_result_nor_the_count() {
    const CALLS: usize = 300;
    let (method, shapes) = (Method::DormandPrince, Shapes::default());
    let ode = Ode { method, relative_tolerance: 1e-8, absolute_tolerance: 1e-8, max_steps: 999 };
    let (graph, total) = record(CALLS, |k| {
        let solve =
            |k| ode.solve(system(-2.0, &shapes), &[Real::ONE], &[k], Real::ZERO, &[Real::ONE]);
        k.iter().map(|&k| solve(k).unwrap()[0]).sum::<Real>()
    });
    let tape = Tape::gradient(graph, total, CALLS, Settings::default());
    let run = |point: &[f64], budget| {
        budgeted(budget, || tape.run(&mut tape.arena(), point).map(<[f64]>::to_vec))
    };
    let good: Vec<f64> = (0..CALLS).map(|i| 0.01 * i as f64).collect();
    let mut bad = good.clone();
    bad[170] = -1.0;
    let (found, usage) = run(&good, None);
    let exact: f64 = good.iter().map(|k| 1.0 / (1.0 + 2.0 * k)).sum();
    assert!((found.unwrap()[0] / exact - 1.0).abs() < 1e-7 && run(&bad, None).0.is_err());

    let (pool, needed) =
        (ThreadPoolBuilder::new().num_threads(3).build().unwrap(), usage.evaluations);
    for point in [&good, &bad] {
        for budget in [None, Some(0), Some(needed / 2), Some(needed - 1), Some(needed)] {
            assert_eq!(pool.install(|| run(point, budget)), run(point, budget));
        }
    }
    let raised = AtomicBool::new(true);
    assert_eq!(pool.install(|| interruptible(&raised, || run(&good, None))), Err(Interrupted));
}
