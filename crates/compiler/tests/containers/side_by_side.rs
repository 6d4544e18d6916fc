//! Like calls that run side by side, against exact solutions and against the same calls made alone.

use hmcc_compiler::{
    Data, Engine, Kernels, Model, Optimisation, Options, Program, RejectionKind, Settings,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::{assert_close, close, evaluate};

const FUNCTIONS: &str = "functions {
    vector oral(real t, vector y, real k, real w) { return [-w * y[1], w * y[1] - k * y[2]]'; }
    vector infused(real t, vector y, real k, real lag, real dose) {
        return (t > lag && t < lag + 0.25 ? dose : 0) - k * y;
    }
    vector checked(real t, vector y, real k) { if (y[1] < 0) reject(\"ran dry\"); return -k * y; }
    vector drained(real t, vector y, real k) { if (y[1] < 0) reject(\"ran dry\"); return [-k]'; }
    vector rooted(real t, vector y, real k) { return [0, k + sqrt(y[1]) + y[1] ^ 0.7]'; }
    vector chain(real t, vector y, real k) { return k * (append_row(0, y[:rows(y) - 1]) - y); }
    vector turning(real t, vector y, real k) { return matrix_exp([[0, k], [-k, 0]])[1, 1] * y; }
    array[] real old(real t, array[] real y, array[] real p, array[] real r, array[] int i) {
        return {r[1] > 1 ? -p[1] * y[1] : -r[1] * p[1] * y[1]};
    }
    real tail(real x, real xc, array[] real p, array[] real r, array[] int i) {
        return r[1] * exp(-p[1] * x);
    }
    vector pair(vector y, real k, real w) { return [y[2] - w * y[1], y[1] * y[2] - k]'; }
    vector flat(vector y, real k) { return y .^ 3 - k; }
}";

/// A call for subject `j`, and its exact value. `k` and `lag` are its parameters, and `w` is data.
const CALLS: [(&str, &str); 15] = [
    (
        "sum(ode_METHOD_tol(oral, [10 * w, 0]', 0, times[:n], 1e-10, 1e-12, 9999, k, w + 3)[:, 2])",
        "10 * w * (w + 3) / (w + 3 - k) * sum(exp(-k * t) - exp(-(w + 3) * t))",
    ),
    (
        "sum(ode_METHOD_tol(infused, [0]', 0, times[:n], 1e-10, 1e-12, 9999, k, lag, w)[:, 1])",
        "w / k * expm1(k / 4) * sum(exp(-k * (t - lag)))",
    ),
    (
        "sum(ode_METHOD_tol(infused, [0]', 0, times[:n], 1e-10, 1e-12, 9999, k, w / 4, w)[:, 1])",
        "w / k * expm1(k / 4) * sum(exp(-k * (t - w / 4)))",
    ),
    (
        "ode_METHOD_tol(checked, [k]', lag, {1, w + k + 1}, 1e-10, 1e-12, 9999, k)[2, 1]",
        "k * exp(-k * (w + k + 1 - lag))",
    ),
    ("ode_METHOD_tol(checked, [1]', 0, {0.1}, 1e-10, 1e-12, 9999, 30 * k)[1, 1]", "exp(-3 * k)"),
    ("ode_METHOD_tol(rooted, [0, w]', 0, {w}, 1e-10, 1e-12, 9999, k)[1, 2]", "w + k * w"),
    (
        "ode_METHOD_tol(chain, one_hot_vector(20, 1), 0, {9 * w}, 1e-10, 1e-12, 9999, k)[1, 8]",
        "exp(poisson_lpmf(7 | 9 * w * k))",
    ),
    ("ode_METHOD_tol(turning, [1]', 0, {w}, 1e-10, 1e-12, 9999, k)[1, 1]", "exp(w * cos(k))"),
    (
        "ode_METHOD_tol(checked, ode_METHOD_tol(checked, [w]', 0, {1}, 1e-10, 1e-12, 9999, k)[1], 1, {2},
         1e-10, 1e-12, 9999, lag)[1, 1]",
        "w * exp(-k - lag)",
    ),
    (
        "integrate_ode_METHOD(old, {1.0}, 0, {2.0}, {k}, {ws[j]}, {0}, 1e-10, 1e-12, 9999)[1, 1]",
        "exp(-2 * fmin(w, 1) * k)",
    ),
    ("integrate_1d(tail, 0, n, {k}, {ws[j]}, {0})", "-w * expm1(-k * n) / k"),
    ("integrate_1d(tail, lag, positive_infinity(), {k}, {ws[j]}, {0})", "w * exp(-k * lag) / k"),
    ("solve_newton(pair, [n, 1]', k, w)[1]", "sqrt(k / w)"),
    // The Jacobian is singular at some of these guesses.
    ("solve_newton(flat, [n - 1]', k)[1]", "cbrt(k)"),
    (
        "scale_matrix_exp_multiply(n * w, [[-k, 0, 0], [k, -k, 0], [0, k, -k]], [[1], [0], [0]])[3, 1]",
        "square(n * w * k) / 2 * exp(-n * w * k)",
    ),
];

fn model(term: &str, data: &Data, engine: Engine, settings: Settings) -> Model {
    let source = format!(
        "{FUNCTIONS} data {{ int J; vector[J] ws; array[J] int ns; array[4] real times; }}
        parameters {{ vector<lower=0>[J] ks; vector<lower=0, upper=0.7>[J] lags; }}
        model {{ for (j in 1:J) {{
            real k = ks[j], lag = lags[j], w = ws[j]; int n = ns[j]; vector[n] t = to_vector(times[:n]);
            target += {term};
        }} }}"
    );
    let program = Program::new("test.hmc", &source).unwrap_or_else(|error| panic!("{error}"));
    Model::new(&program, data, &Options { engine, settings, ..Options::default() }).unwrap()
}

fn compiled(term: &str, data: &Data) -> Model {
    model(term, data, Engine::Compiled, Settings::default())
}

/// Data for so many subjects, and a point.
fn subjects(count: usize, seed: u64) -> (Data, Vec<f64>) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let ws: Vec<f64> = (0..count).map(|_| rng.random_range(0.3..2.0)).collect();
    let ns: Vec<i32> = (0..count).map(|_| rng.random_range(1..=4)).collect();
    let json = format!(r#"{{"J": {count}, "ws": {ws:?}, "ns": {ns:?}, "times": [1, 2, 2, 7]}}"#);
    let point = (0..2 * count).map(|_| rng.random_range(-1.0..1.0)).collect();
    (Data::from_json("test.json", &json).unwrap(), point)
}

fn is_merged(model: &Model) -> bool {
    model.explain().iter().any(|line| line.contains("side by side"))
}

fn terms() -> impl Iterator<Item = (String, &'static str)> {
    CALLS.into_iter().flat_map(|(call, exact)| {
        let methods = if call.contains("METHOD") { &["rk45", "bdf"][..] } else { &[""] };
        methods.iter().map(move |method| (call.replace("METHOD", method), exact))
    })
}

#[test]
fn like_calls_have_their_exact_values_and_gradients() {
    let all = Settings::default();
    for (seed, (term, exact)) in (0..).zip(terms()) {
        for count in [2, 5, 41, 70] {
            let (data, point) = subjects(count, seed);
            let expected = evaluate(&compiled(exact, &data), &point).unwrap();
            let alone = model(&term, &data, Engine::Compiled, all.without(Optimisation::Lanes));
            let kernels = Kernels::available().into_iter().filter_map(|one| all.with_kernels(one));
            let mut models: Vec<_> =
                kernels.map(|settings| model(&term, &data, Engine::Compiled, settings)).collect();
            assert!(count < 41 || models.iter().all(is_merged) && !is_merged(&alone), "{term}");
            models.extend((count <= 5).then(|| model(&term, &data, Engine::Dual, all)));
            let alone = evaluate(&alone, &point).expect(&term);
            assert!(close(&alone, &expected, 1e-7), "{term}\n{alone:?}\n{expected:?}");
            for model in &models {
                let found = evaluate(model, &point).expect(&term);
                assert!(close(&found, &alone, 2e-9), "{term}\n{found:?}\n{alone:?}");
            }
        }
    }
}

/// At loose tolerances, a step size that was shared would show.
#[test]
fn a_solution_depends_neither_on_its_neighbours_nor_on_earlier_points() {
    let (data, point) = subjects(41, 0);
    for method in ["rk45", "bdf"] {
        let term =
            format!("ode_{method}_tol(oral, [10, 0]', 0, times[:n], 1e-3, 1e-3, 999, k, w)[n, 2]");
        let model = compiled(&term, &data);
        let (fresh, mut workspace) = (evaluate(&model, &point).unwrap(), model.workspace());
        let (mut other, mut gradient) = (point.clone(), point.clone());
        other[..41].iter_mut().step_by(2).for_each(|x| *x += 3.0);
        workspace.log_density(&other, &mut gradient).unwrap();
        (1..41).step_by(2).for_each(|j| assert_close(&[gradient[j]], &[fresh[1 + j]], 1e-13));
        other[7] = 700.0;
        let _ = workspace.log_density(&other, &mut gradient);
        assert_eq!(workspace.log_density(&point, &mut gradient), Ok(fresh[0]));
        assert_eq!(gradient, fresh[1..]);
    }
}

#[test]
fn one_call_that_fails_rejects_the_point_with_its_reason() {
    let (data, _) = subjects(41, 0);
    for (term, reason) in [
        ("ode_rk45(drained, [w]', 0, {1}, k)[1, 1]", "ran dry"),
        ("ode_bdf(drained, [w]', 0, {1}, k)[1, 1]", "ran dry"),
        ("ode_rk45_tol(checked, [w]', 0, {1}, 1e-6, 1e-6, 20, k ^ 3)[1, 1]", "20 steps"),
        ("solve_newton(pair, [1, 1]', 1 - k, w)[1]", "is off by"),
    ] {
        let (model, mut point) = (compiled(term, &data), [-3.0; 82]);
        assert!(is_merged(&model) && evaluate(&model, &point).is_ok(), "{term}");
        point[38] = 3.0;
        let (kind, said) = evaluate(&model, &point).unwrap_err();
        assert!(kind == RejectionKind::Solver && said.contains(reason), "{term}: {said}");
    }
}

#[test]
fn the_budget_counts_each_call_as_if_it_were_alone() {
    let (data, point) = subjects(70, 0);
    let term = "ode_rk45(oral, [10, 0]', 0, times[:n], k, w)[n, 2]";
    let needed =
        [Settings::default().without(Optimisation::Lanes), Settings::default()].map(|settings| {
            let mut workspace = model(term, &data, Engine::Compiled, settings).workspace();
            let mut gradient = point.clone();
            workspace.log_density(&point, &mut gradient).unwrap();
            let needed = workspace.solver_evaluations();
            for budget in [needed - 1, needed] {
                workspace.set_solver_budget(Some(budget));
                assert_eq!(workspace.log_density(&point, &mut gradient).is_ok(), budget == needed);
                assert_eq!(workspace.solver_evaluations(), budget);
            }
            needed
        });
    assert_eq!(needed[0], needed[1]);
}
