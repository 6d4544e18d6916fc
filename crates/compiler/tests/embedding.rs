//! What someone who embeds the compiler relies on.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use hmcc_compiler::{Data, Model, Options, Program, RejectionKind, Span, Workspace};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn model() -> Model {
    let source = "
        parameters { real<lower=0> tau; vector<lower=1, upper=3>[2] p; real theta; }
        transformed parameters { real<upper=5> twice = 2 * tau; }
        model { theta ~ normal(p[1], tau); }
        generated quantities { real again = normal_rng(theta, tau); }";
    let program = Program::new("model.hmc", source).unwrap();
    Model::new(&program, &Data::default(), &Options::default()).unwrap()
}

#[test]
fn models_are_shared_between_threads() {
    fn shared<T: Send + Sync + Clone>() {}
    fn sent<T: Send>() {}
    (shared::<Program>(), shared::<Data>(), shared::<Model>(), sent::<Workspace>()).0
}

#[test]
fn gradients_and_outputs_allocate_only_at_first() {
    let mut workspace = model().workspace();
    let mut allocations = |draw| {
        let (before, point) = (ALLOCATIONS.get(), [0.1, 0.2, 0.3, draw as f64]);
        workspace.log_density(&point, &mut [0.0; 4]).unwrap();
        workspace.outputs(&point, [0, draw], &mut [0.0; 6]).unwrap();
        ALLOCATIONS.get() - before
    };
    assert!(allocations(0) > 0);
    assert_eq!((1..10).map(allocations).sum::<usize>(), 0);
}

/// How often a gradient after the first allocates, where `A` is a positive definite matrix.
fn allocations_of(expression: &str, size: usize) -> usize {
    let source = format!(
        "parameters {{ vector[{size}] v; }}
        model {{
            matrix[{size}, {size}] A = gp_exp_quad_cov(to_array_1d(v), 1, 1) + diag_matrix(exp(v));
            target += {expression};
        }}"
    );
    let program = Program::new("dense.hmc", &source).unwrap();
    let mut workspace =
        Model::new(&program, &Data::default(), &Options::default()).unwrap().workspace();
    let (point, mut gradient) =
        (Vec::from_iter((0..size).map(|i| (i as f64).sin())), vec![0.0; size]);
    workspace.log_density(&point, &mut gradient).unwrap();
    let before = ALLOCATIONS.get();
    workspace.log_density(&point, &mut gradient).unwrap();
    ALLOCATIONS.get() - before
}

#[test]
fn dense_algebra_allocates_nothing() {
    for (expression, size) in [
        ("sum(A \\ v)", 40),
        ("log_determinant(A)", 40),
        ("determinant(A)", 40),
        ("quad_form(A, v)", 40),
        ("sum(square(A * A))", 40),
        ("sum(inverse(A))", 7),
        ("multi_normal_lpdf(v | 0 * v, A)", 7),
        ("sum(square(cholesky_decompose(A)))", 7),
        ("eigenvalues_sym(A)[1] + square(eigenvectors_sym(A)[1, 1])", 7),
        ("sum(matrix_exp(A))", 4),
        ("singular_values(A)[1]", 3),
    ] {
        assert_eq!(allocations_of(expression, size), 0, "{expression}");
    }
}

#[test]
fn constrain_undoes_unconstrain_even_at_a_rejected_point() {
    let (model, mut point) = (model(), [0.0; 4]);
    let values = Data::from_json("values", r#"{"tau": 4, "p": [2, 2.5], "theta": -1}"#).unwrap();
    model.unconstrain(&values, &mut point).unwrap();
    let close = |a: &[f64], b: [f64; 4]| (0..4).all(|i| (a[i] - b[i]).abs() < 1e-12);
    assert!(close(&point, [4f64.ln(), 0.0, 3f64.ln(), -1.0]));
    assert!(close(&model.constrain(&point).unwrap(), [4.0, 2.0, 2.5, -1.0]));
    let rejection = model.workspace().log_density(&point, &mut [0.0; 4]).unwrap_err();
    assert_eq!(model.program().locate(rejection.span.unwrap()), ("model.hmc", 3));
}

#[test]
fn slices_of_the_wrong_length_are_refused() {
    let model = model();
    let (mut workspace, mut hierarchy) = (model.workspace(), model.hierarchy().unwrap());
    for length in [0, 3, 5] {
        let (wrong, right) = (&mut vec![0.0; length][..], &mut [0.0; 4][..]);
        let message = format!("the point has length {length}, and the model needs 4");
        assert_eq!(workspace.log_density(wrong, right).unwrap_err().kind, RejectionKind::Length);
        assert_eq!(workspace.log_density(right, wrong).unwrap_err().kind, RejectionKind::Length);
        assert_eq!(
            workspace.outputs(wrong, [0, 0], &mut [0.0; 6]).unwrap_err().to_string(),
            message
        );
        assert!(workspace.outputs(right, [0, 0], wrong).unwrap_err().to_string().contains("row"));
        assert_eq!(model.diagnose(wrong).unwrap().message, message);
        assert!(model.constrain(wrong).unwrap_err().to_string().contains(&message));
        assert!(model.unconstrain(&Data::default(), wrong).is_err());
        wrong.fill(0.0);
        assert!(hierarchy.expand(wrong, right).is_nan() && hierarchy.describe(wrong).is_none());
        hierarchy.pull_back(wrong);
        assert!(wrong.iter().all(|slope| slope.is_nan()));
    }
    hierarchy.set_centring(&[], &[]);
    assert!(hierarchy.expand(&[0.0; 4], &mut [0.0; 4]).is_nan());
}

#[test]
fn another_programs_span_is_left_out() {
    let short = Program::new("short.hmc", "model {}").unwrap();
    let diagnostic = model().diagnose(&[9.0; 4]).unwrap();
    assert!(short.render(&diagnostic).contains(&diagnostic.message));
    assert_eq!(short.locate(Span { file: 7, start: 0, end: 1 }), ("short.hmc", 0));
}
