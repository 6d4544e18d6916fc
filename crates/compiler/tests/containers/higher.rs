//! Hessians and third derivatives, against closed forms and against differences of the order below.

use hmcc_compiler::{DerivativeError, Model};

use crate::{assert_close, close, compile, evaluate};

const FRAME: &str = include_str!("cases/frame.hmc");
const RETRACED: &str = "model { while (p[1] > 9) {}";

fn hessian(model: &Model, point: &[f64]) -> Vec<f64> {
    let mut hessian = vec![f64::NAN; point.len().pow(2)];
    model.workspace().hessian(point, &mut hessian).unwrap();
    hessian
}

fn third(model: &Model, point: &[f64]) -> Vec<f64> {
    let mut third = vec![f64::NAN; point.len().pow(3)];
    model.workspace().third_derivatives(point, &mut third).unwrap();
    third
}

/// A central difference of the fourth order.
fn slope(f: impl Fn(&[f64]) -> Vec<f64>, point: &[f64], direction: &[f64]) -> Vec<f64> {
    const STEP: f64 = 1e-4;
    let [a, b, c, d] = [-2.0, -1.0, 1.0, 2.0].map(|k: f64| {
        f(&point.iter().zip(direction).map(|(x, v)| x + k * STEP * v).collect::<Vec<_>>())
    });
    (0..a.len()).map(|i| (a[i] - d[i] + 8.0 * (c[i] - b[i])) / (12.0 * STEP)).collect()
}

fn times(array: &[f64], direction: &[f64]) -> Vec<f64> {
    let dot = |row: &[f64]| row.iter().zip(direction).map(|(x, v)| x * v).sum();
    array.chunks_exact(direction.len()).map(dot).collect()
}

/// The order of the first derivatives that differ from differences, if any do.
fn disagreement(model: &Model, point: &[f64]) -> Option<&'static str> {
    let direction: Vec<f64> = (1..=point.len()).map(|i| (i as f64).cos()).collect();
    let mut product = vec![0.0; point.len()];
    model.workspace().hessian_vector(point, &direction, &mut product).unwrap();
    let second = slope(|x| evaluate(model, x).unwrap()[1..].to_vec(), point, &direction);
    if !close(&product, &second, 1e-6)
        || !close(&times(&hessian(model, point), &direction), &second, 1e-6)
    {
        return Some("second");
    }
    let expected = slope(|x| hessian(model, x), point, &direction);
    (!close(&times(&third(model, point), &direction), &expected, 1e-5)).then_some("third")
}

#[test]
fn a_funnel_has_its_closed_forms() {
    let source = "parameters { vector[2] p; } model { p[2] ~ normal(0, exp(p[1] / 2)); }";
    let (v, x) = (0.7f64, -1.3);
    let e = (-v).exp();
    for source in [source.to_owned(), source.replace("model {", RETRACED)] {
        let model = compile(&source);
        assert_close(&hessian(&model, &[v, x]), &[-0.5 * x * x * e, x * e, x * e, -e], 1e-14);
        let expected = [0.5 * x * x * e, -x * e, -x * e, e, -x * e, e, e, 0.0];
        assert_close(&third(&model, &[v, x]), &expected, 1e-14);
    }
}

/// The cases' 26 inputs are tied to 3 parameters, which keeps the passes few.
#[test]
fn the_library_agrees_with_differences() {
    let inputs = "parameters { vector[3] q; } transformed parameters { vector[26] p; \
        for (i in 1:26) p[i] = sin(0.7 * i * i) + cos(i) * q[1 + i % 3]; }";
    let cases = [include_str!("cases/matrices.txt"), include_str!("cases/densities.txt")].concat();
    let mut faults = Vec::new();
    for line in cases.lines().filter(|line| !line.ends_with("fails") && !line.contains(';')) {
        let expression = line.split_once(" => ").unwrap().0;
        let model = compile(&FRAME.replace("INPUTS", inputs).replace("CASE", expression));
        faults.extend(disagreement(&model, &[0.0; 3]).map(|order| (expression, order)));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn special_functions_and_selects_agree_with_differences() {
    for term in [
        "lgamma(a) * digamma(b) + trigamma(a * b) + lbeta(a, b)",
        "gamma_p(a, b) + inc_beta(a, b, 0.3) + student_t_lcdf(a | 3 + b, 0, 1)",
        "Phi(a * b) + inv_Phi(a / 3) + owens_t(a, b) + erfc(b) + lambert_w0(a)",
        "a ^ b + hypot(a, b) + atan2(a, b) + tanh(a) + log_sum_exp(a, b) + abs(a - 9) ^ 3",
        "log_modified_bessel_first_kind(a, b) + bessel_first_kind(1, a)",
        "a > b ? log(a - b) * a : sqrt(b - a) * b",
        "a < b ? log(b - a) * a : sqrt(a - b) * b",
    ] {
        let source = format!(
            "parameters {{ vector[2] p; }} model {{ real a = p[1], b = p[2]; target += {term}; }}"
        );
        for source in [source.replace("model {", RETRACED), source] {
            assert_eq!(disagreement(&compile(&source), &[1.3, 0.6]), None, "{source}");
        }
    }
}

/// At a mode every adjoint is zero, as it is on a side that is not taken.
#[test]
fn curvature_under_a_select_survives_at_the_mode() {
    for term in ["square(sin(p[1]) * p[2])", "dot_self([[p[2], 1], [0, 2]] \\ [p[1], 0]')"] {
        let model = compile(&format!(
            "parameters {{ vector[2] p; }} model {{ target += p[2] > 0 ? -{term} : log(-p[2]); }}"
        ));
        assert_close(&hessian(&model, &[0.0, 1.0]), &[-2.0, 0.0, 0.0, 0.0], 1e-14);
        assert_eq!(disagreement(&model, &[0.0, 1.0]), None, "{term}");
    }
}

#[test]
fn a_solver_has_a_hessian_by_differences_and_no_third_derivatives() {
    // y(1) = p[1] exp(-1000 p[2]), in which the second parameter has a scale of a thousandth.
    let source = "functions { vector decay(real t, vector y, real k) { return -k * y; } }
        parameters { vector[2] p; }
        model { target += ode_rk45(decay, p[1:1], 0, {1}, 1000 * p[2])[1, 1]; }";
    let e = (-1.0f64).exp();
    for source in [source.to_owned(), source.replace("model {", RETRACED)] {
        let model = compile(&source);
        assert_close(&hessian(&model, &[2.0, 1e-3]), &[0.0, -1e3 * e, -1e3 * e, 2e6 * e], 1e-3);
        let refusal = model.workspace().third_derivatives(&[2.0, 1e-3], &mut [0.0; 8]);
        let Err(DerivativeError::Solver { span }) = refusal else { panic!("{refusal:?}") };
        assert_eq!(model.program().locate(span).1, 3);
    }
}

#[test]
fn wrong_sizes_and_rejected_points_are_errors() {
    let mut workspace = compile("parameters { real x; } model { 1 ~ normal(0, x); }").workspace();
    let size = |expected, found| Err(DerivativeError::Size { expected, found });
    assert_eq!(workspace.hessian(&[1.0, 1.0], &mut [0.0]), size(1, 2));
    assert_eq!(workspace.hessian_vector(&[1.0], &[], &mut [0.0]), size(1, 0));
    assert_eq!(workspace.third_derivatives(&[1.0], &mut [0.0; 3]), size(1, 3));
    assert!(matches!(workspace.hessian(&[-1.0], &mut [0.0]), Err(DerivativeError::Rejected(_))));
}
