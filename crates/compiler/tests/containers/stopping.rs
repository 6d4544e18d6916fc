//! Budgets for solvers, and interruptions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hmcc_compiler::{
    Data, Engine, Interrupted, Model, Options, Printer, Program, RejectionKind, interruptible,
};

use crate::bind;

const FUNCTIONS: &str = "functions {
    vector decay(real t, vector y, real a) { return -a * y; }
    vector cube(vector y, real a) { return y .^ 3 - a; }
    real tail(real x, real xc, array[] real p, array[] real r, array[] int i) { return exp(-p[1] * x); }
}";

const CALLS: [&str; 4] = [
    "ode_rk45(decay, [1]', 0, {2}, a)[1, 1]",
    "ode_bdf(decay, [1]', 0, {2}, a)[1, 1]",
    "solve_newton(cube, [5]', a)[1]",
    "integrate_1d(tail, 0, positive_infinity(), {a}, {0.0}, {0})",
];

fn model(blocks: &str, engine: Engine) -> Model {
    bind(&format!("{FUNCTIONS} parameters {{ real a; }} {blocks}"), "{}", engine).unwrap()
}

#[test]
fn a_budget_covers_all_the_solvers_of_one_gradient() {
    for engine in [Engine::Compiled, Engine::Dual] {
        let mut total = 0;
        for call in CALLS.into_iter().chain([CALLS.join(" + ").as_str()]) {
            let mut workspace =
                model(&format!("model {{ target += {call}; }}"), engine).workspace();
            let value = workspace.log_density(&[1.5], &mut [0.0]).unwrap();
            let needed = workspace.solver_evaluations();
            assert!(needed > 5);
            assert!(!call.contains('+') || needed == total, "{needed} is not {total}");
            total += needed;
            for budget in [0, needed / 2, needed - 1] {
                workspace.set_solver_budget(Some(budget));
                let rejection = workspace.log_density(&[1.5], &mut [0.0]).unwrap_err();
                assert_eq!(rejection.kind, RejectionKind::Solver, "{call}");
                assert_eq!(workspace.solver_evaluations(), budget);
            }
            workspace.set_solver_budget(Some(needed));
            assert_eq!(workspace.log_density(&[1.5], &mut [0.0]), Ok(value));
        }
    }
}

#[test]
fn an_interrupted_solver_has_no_result_and_leaves_no_trace() {
    let raised = &AtomicBool::new(true);
    for call in CALLS {
        let blocks =
            format!("transformed parameters {{ real x = {call}; }} model {{ target += x; }}");
        let (mut workspace, mut row) = (model(&blocks, Engine::Compiled).workspace(), [0.0; 2]);
        let density = interruptible(raised, || workspace.log_density(&[1.5], &mut [0.0]));
        let outputs = interruptible(raised, || workspace.outputs(&[1.5], [0, 0], &mut row));
        assert_eq!((density, outputs), (Err(Interrupted), Err(Interrupted)));
        workspace.model().check_outputs().unwrap();
        let fresh = model(&blocks, Engine::Compiled).workspace().log_density(&[1.5], &mut [0.0]);
        assert_eq!(workspace.log_density(&[1.5], &mut [0.0]), Ok(fresh.unwrap()));
    }
}

#[test]
fn a_loop_is_interrupted_while_it_runs() {
    let source = "parameters { real a; } model { if (a > 0) print(1); while (a > 0) {} }";
    let flag = Arc::new(AtomicBool::new(false));
    let raise = flag.clone();
    let printer = Printer(Arc::new(move |_| raise.store(true, Ordering::Relaxed)));
    let (program, options) =
        (Program::new("loop.hmc", source).unwrap(), Options { printer, ..Options::default() });
    let mut workspace = Model::new(&program, &Data::default(), &options).unwrap().workspace();
    flag.store(false, Ordering::Relaxed);
    assert_eq!(
        interruptible(&flag, || workspace.log_density(&[1.0], &mut [0.0])),
        Err(Interrupted)
    );
}
