//! Loops on parameters, which run again at each point while the model around them does not.

use hmcc_compiler::{
    Data, Engine, Kernels, Limits, Model, Optimisation, Options, Program, RejectionKind, Settings,
};

use crate::{assert_close, bind, close, compile, evaluate};

const FUNCTIONS: &str = "functions {
    real root(real c) {
        real r = 1;
        while (abs(r * r - c) > 1e-13 * c) r -= (r * r - c) / (2 * r);
        return r;
    }
    real series(real x) {
        vector[2000] terms;
        int k = 1;
        terms[1] = 1;
        while (terms[k] > 1e-18 || k < x) { terms[k + 1] = terms[k] * x / k; k += 1; }
        return sum(terms[1:k]);
    }
    real wrapped(real x) { return x < 1 ? x : wrapped(x - 1); }
    int steps(real x) { for (k in 0:99) if (k >= x) return k; return 100; }
    vector roots(vector c) {
        vector[rows(c)] r = c;
        while (max(abs(r .* r - c)) > 1e-13) r = (r + c ./ r) / 2;
        return r;
    }
    real halve_lp(real x) { real y = x; while (y > 1) { y /= 2; target += y; } return y; }
    real forever(real x) { real y = x; while (y > 0) y += 1; return y; }
}";

/// A model of `a` and `b`, with 70 rows `x` from 0.1 to 7.
fn source(blocks: &str) -> String {
    format!(
        "{FUNCTIONS} transformed data {{ int N = 70; vector[N] x = linspaced_vector(N, 0.1, 7); }}
        parameters {{ real a, b; }} {blocks}"
    )
}

fn with_regions(body: &str) -> Model {
    let model = compile(&source(&format!("model {{ {body} }}")));
    assert!(!model.is_retraced(), "{body}: {:?}", model.explain());
    assert!(model.explain().iter().any(|line| line.contains("runs again at each point")), "{body}");
    model
}

const POINTS: [[f64; 2]; 4] = [[1.3, 0.45], [0.23, 2.1], [3.7, 1.15], [1.3001, 0.45]];

#[test]
fn loops_have_the_values_and_gradients_of_their_closed_forms() {
    for (looped, closed) in [
        ("for (n in 1:N) target += b * root(a * x[n]);", "target += b * sqrt(a * x);"),
        ("for (n in 1:N) target += log(series(a * x[n] + b));", "target += a * x + b;"),
        ("target += b * wrapped(5 * a);", "target += b * fmod(5 * a, 1);"),
        ("for (n in 1:N) target += b * steps(a * x[n]);", "target += b * ceil(a * x);"),
        ("target += [1, b] * roots([a, a * b]');", "target += sqrt(a) + b * sqrt(a * b);"),
        (
            "target += b * halve_lp(9 * a);",
            "target += 9 * a + (b - 1) * 9 * a / 2 ^ ceil(log2(9 * a));",
        ),
        // Each call waits for the one before.
        (
            "real s = a; for (n in 1:N) s = root(s + b * x[n]); target += s;",
            "real s = a; for (n in 1:N) s = sqrt(s + b * x[n]); target += s;",
        ),
        // Statements, which read and write single elements.
        (
            "vector[N] r = x; for (n in 1:N) for (i in 1:99) {
                r[n] = (r[n] + a * x[n] / r[n]) / 2; if (abs(r[n] ^ 2 - a * x[n]) < 1e-13) break; }
             target += b * r;",
            "target += b * sqrt(a * x);",
        ),
        (
            "vector[N] r = x; for (n in 1:N) while (abs(r[n] ^ 2 - (n > 1 ? r[n - 1] : a) - b) > 1e-13)
                r[n] = (r[n] + ((n > 1 ? r[n - 1] : a) + b) / r[n]) / 2;
             target += r;",
            "real s = a; for (n in 1:N) { s = sqrt(s + b); target += s; }",
        ),
        // Two names for one element.
        (
            "vector[2] v = [a, b]'; int i = 1, j = 1; while (v[j] < 50) v[i] *= 2; target += v;",
            "target += b + a * 2 ^ ceil(log2(50 / a));",
        ),
        // A search through a table.
        (
            "vector[500] grid = linspaced_vector(500, 0.0625, 31.25); for (n in 1:N) { int i = 1;
                while (grid[i] < a * x[n] + 0.001) i += 1; real above = grid[i]; target += b * above; }",
            "target += b * ceil(16 * (a * x + 0.001)) / 16;",
        ),
        // Matrix algebra in the loop.
        (
            "matrix[2, 2] A = [[a + 1, 0], [b, 4]], S = A;
             while (max(abs(S * S - A)) > 1e-13) S = (S + S \\ A) / 2; target += S;",
            "target += sqrt(a + 1) + 2 + b / (sqrt(a + 1) + 2);",
        ),
        // Where the branch is not taken, the loop would never end.
        ("if (a < 0) target += forever(-a); else target += b;", "target += b;"),
        ("target += a > 1 ? root(a - 1) * b : b;", "target += a > 1 ? sqrt(a - 1) * b : b;"),
    ] {
        let closed = bind(&source(&format!("model {{ {closed} }}")), "{}", Engine::Dual).unwrap();
        let mut workspace = with_regions(looped).workspace();
        for point in POINTS {
            let (mut found, expected) = ([0.0; 3], evaluate(&closed, &point).unwrap());
            found[0] = workspace.log_density(&point, &mut found[1..]).unwrap();
            assert!(close(&found, &expected, 1e-9), "{looped}: {found:?}, not {expected:?}");
        }
        assert_eq!(workspace.retraced_points(), 0, "{looped}");
    }
}

#[test]
fn results_and_work_do_not_depend_on_the_paths_that_are_kept() {
    let text = source("model { for (n in 1:N) target += log(series(a * x[n])) * root(b * x[n]); }");
    let program = Program::new("test.hmc", &text).unwrap();
    for kernels in Kernels::available() {
        let settings = Settings::default().with_kernels(kernels).unwrap();
        let options = Options { settings, ..Options::default() };
        let bound = || Model::new(&program, &Data::default(), &options).unwrap().workspace();
        let mut used = bound();
        for point in [[4.0, 1e9], [1.0, -1.0], [1e-9, 1e-9]].into_iter().chain(POINTS) {
            let [again, fresh] = [&mut used, &mut bound()].map(|workspace| {
                workspace.set_solver_budget(Some(100_000));
                let mut gradient = [0.0; 2];
                let value = workspace.log_density(&point, &mut gradient).map(|x| (x, gradient));
                (value, workspace.solver_evaluations())
            });
            assert_eq!(again, fresh);
        }
    }
}

#[test]
fn a_path_of_any_length_gives_the_right_answer() {
    let model =
        with_regions("for (n in 1:9) { real y = a * n; while (y > 1) y -= 1; target += b * y; }");
    for a in [1.25, 200.25, 9_000.25] {
        let rests: f64 = (1..=9).map(|n| 1.0 - (-a * f64::from(n)).rem_euclid(1.0)).sum();
        assert_close(&evaluate(&model, &[a, 2.0]).unwrap(), &[2.0 * rests, 90.0, rests], 1e-12);
    }
    let model = with_regions("real y = a; while (y > 1) y -= 1; target += b * y;");
    assert_close(&evaluate(&model, &[200_000.25, 2.0]).unwrap(), &[0.5, 2.0, 0.25], 1e-12);
}

#[test]
fn failures_are_those_of_the_program_as_it_is_written() {
    let text = source(
        "model { if (b < -5) reject(\"first\"); real y = a; int k = 0;
            while (y > 0 || b < -5) { k += 1; y -= b;
                if (y > 1e3 && b < -2) fatal_error(\"far after \", k);
                if (k == 3 && b > 1) reject(\"third at \", y);
                target += normal_lpdf(0 | 0, y + 1 + (b < 0)); } }",
    );
    let limits = Limits { retraced_loop_steps: 100_000, ..Limits::default() };
    let program =
        Program::with_limits("test.hmc", &text, &mut |_, _| unreachable!(), limits).unwrap();
    let model = Model::new(&program, &Data::default(), &Options::default()).unwrap();
    assert!(!model.is_retraced());
    for (point, kind, words) in [
        ([9.0, 2.0], RejectionKind::Domain, "third at 3"),
        ([1.0, 3.0], RejectionKind::Domain, "is -1, but must be positive"),
        ([995.0, -3.0], RejectionKind::Fatal, "far after 2"),
        ([995.0, -6.0], RejectionKind::Domain, "first"),
        ([1.0, 0.0], RejectionKind::Fatal, "has not ended after 100000 steps"),
    ] {
        let (found, message) = evaluate(&model, &point).unwrap_err();
        assert!(found == kind && message.contains(words), "{point:?}: {found:?}, {message}");
    }
}

#[test]
fn an_endless_loop_runs_out_of_budget() {
    let mut workspace = with_regions("target += forever(a);").workspace();
    workspace.set_solver_budget(Some(500));
    assert_eq!(
        workspace.log_density(&[1.0, 0.0], &mut [0.0; 2]).unwrap_err().kind,
        RejectionKind::Solver
    );
    assert_eq!(workspace.log_density(&[-1.0, 0.0], &mut [0.0; 2]), Ok(-1.0));
}

#[test]
fn outputs_and_second_derivatives_go_through_a_loop() {
    let model = compile(&source(
        "transformed parameters { real r = root(a); } model { target += r * b; }
        generated quantities { real e = series(b); int k = steps(a); real z = normal_rng(r, 1e-20); }",
    ));
    assert!(!model.explain().iter().any(|line| line.contains("slow")), "{:?}", model.explain());
    let (mut workspace, mut row, mut hessian) = (model.workspace(), [0.0; 6], [0.0; 4]);
    workspace.outputs(&[4.0, 1.5], [0, 0], &mut row).unwrap();
    assert_close(&row, &[4.0, 1.5, 2.0, 1.5f64.exp(), 4.0, 2.0], 1e-12);
    workspace.hessian(&[4.0, 1.5], &mut hessian).unwrap();
    assert_close(&hessian, &[-1.5 / 32.0, 0.25, 0.25, 0.0], 1e-9);
}

#[test]
fn data_at_the_edge_of_a_domain_keep_their_meaning_in_a_loop() {
    let model = compile(
        "functions { real f(real y, real a) {
            real s = a; while (s > 1) s /= 2; return s + weibull_lpdf(y | 1 + 0 * s, 0.5); } }
        parameters { real a; } model { target += f(0, a); } generated quantities { real g = f(0, a); }",
    );
    let (mut workspace, mut row, expected) = (model.workspace(), [0.0; 2], 0.75 + 2f64.ln());
    workspace.outputs(&[3.0], [0, 0], &mut row).unwrap();
    assert_close(
        &[workspace.log_density(&[3.0], &mut [0.0]).unwrap(), row[1]],
        &[expected; 2],
        1e-14,
    );
}

#[test]
fn a_model_with_a_loop_is_centred_except_where_a_prior_reads_the_loop() {
    let model = compile(&format!(
        "{FUNCTIONS} parameters {{ real<lower=0> s; real u, v; }}
        model {{ s ~ exponential(1); u ~ normal(0, s); v ~ normal(0, root(s)); }}"
    ));
    assert_eq!(model.hierarchy().unwrap().coordinates(), [1]);
    assert!(model.prior().is_some());
}

#[test]
fn what_a_region_cannot_hold_is_still_retraced() {
    for body in [
        "real y = a; while (y > 1) { y /= 2; print(y); }",
        "while (target() < a) target += 1;",
        "real y = a; while (y > 0) y -= sort_indices_asc([y, b])[1];",
    ] {
        assert!(compile(&source(&format!("model {{ {body} }}"))).is_retraced(), "{body}");
    }
    let program = Program::new("test.hmc", &source("model { target += root(a); }")).unwrap();
    let settings = Settings::default().without(Optimisation::Regions);
    let options = Options { settings, ..Options::default() };
    assert!(Model::new(&program, &Data::default(), &options).unwrap().is_retraced());
}
