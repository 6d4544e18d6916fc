//! Each program is also evaluated before and after a relabelling, as a check on the proof.

use crate::data::Data;
use crate::model::{Model, Options};
use crate::program::Program;

const FUNCTIONS: &str = "
    matrix scale_r_cor(matrix z, vector sd, matrix L) { return transpose(diag_pre_multiply(sd, L) * z); }
    vector centre(vector x) { return x - mean(x); }
    vector squares(vector x) { vector[rows(x)] s; for (i in 1:rows(s)) s[i] = square(x[i]); return s; }
    real first_positive(vector x) { for (v in x) if (v > 0) return v; return 0; }
    real total(vector x, int n) { return n == 0 ? 0 : x[n] * n + total(x, n - 1); }
    real part(array[] int h, int first, int last, vector b) { return sum(b[h]); }
    real trend(vector x) { return x[rows(x)] - x[1]; }";

/// Statements in which relabelling the `J` groups changes nothing.
const EXCHANGEABLE: &str = "
    a ~ normal(u, 2); y ~ normal(a[g], 1);
    for (j in 1:J) a[j] ~ student_t(3, u[j], 1) T[-9, ];
    for (n in 1:N) { int k = g[n]; y[n] ~ normal(a[k], 1); }
    int k; for (n in 1:N) { k = g[n]; y[n] ~ normal(a[k], 1); }
    int M = J; for (j in 1:M) target += a[j] * u[j];
    for (j in 1:J) for (n in 1:N) if (g[n] == j) y[n] ~ normal(a[j], 1);
    matrix[J, 2] r = scale_r_cor(z, [1, 2]', [[1, 0], [0.6, 0.8]]); y ~ normal(r[g, 1] + r[, 2][g], 1);
    to_vector(z) ~ std_normal(); to_vector(z) ~ normal(to_vector(exp(z)), 1);
    array[J] vector[2] b; for (j in 1:J) b[j] = col(z, j); b ~ multi_normal_cholesky([0, 1]', [[1, 0], [1, 2]]);
    y ~ normal(centre(y) + centre(a)[g] + squares(a[1:J])[g], 1);
    vector[J] s = rep_vector(0, J); for (n in 1:N) s[g[n]] += y[n]; target += dot_product(s, softmax(a));
    real s = 0; for (j in 1:J) s = s + a[j] * u[j] - 1; target += square(s);
    real top = -9; for (v in a) top = fmax(v, top); target += top;
    real m; for (j in 1:J) { m = 2 * u[j]; a[j] ~ normal(m, 1); }
    matrix[J, J] S; for (i in 1:J) for (j in 1:J) S[i, j] = exp(-abs(u[i] - u[j])) + (i == j); a ~ multi_normal(u, S);
    g ~ categorical_logit(a); softmax(a) ~ dirichlet(rep_vector(2, J));
    target += reduce_sum(part, g, 1, a) + sort_asc(a)[1] + sum(append_col(a, u) * [1, 2]');
    for (j in 1:J) { for (n in 1:N) { if (y[n] > a[j]) break; target += u[j]; } }";

/// Statements in which it changes the density.
const ORDERED: &str = "
    target += [-0.5, 0, 0.5] * a;
    target += a[1];
    array[1] int h = g[1:1]; target += max(h);
    target += trend(a);
    target += total(a, J);
    target += first_positive(exp(a));
    target += dot_product(a, linspaced_vector(J, 0, 1));
    target += sum(cumulative_sum(a));
    target += sum(a[2:]);
    target += sum(a[:2]);
    target += sum(append_row(0, a)[g]);
    target += sum(to_vector(g));
    target += to_vector(z)[1];
    target += dot_product(to_vector(z), to_vector(z'));
    target += dot_product(sort_asc(a), u);
    target += dot_product(reverse(a), u) + a[2];
    target += sum(cholesky_decompose(add_diag(a * a', 1)));
    target += (a, 1).1[1];
    target += sort_indices_asc(a)[1];
    a ~ normal([1, 2, 4]', 1);
    vector[J] w = [1, 2, 4]'; target += sum(w[g]);
    vector[3] w; w[1] = 1; w[2] = 2; w[3] = 4; target += sum(w .* a);
    matrix[2, J] C = [[1, 0, -1], [0, 1, 3]]; target += sum(C * a);
    for (j in 1:J) target += j * a[j];
    for (j in 2:J) target += a[j];
    for (j in 1:2) target += a[j];
    int M = J - 1; for (j in 1:M) target += a[j];
    vector[J - 1] b; for (j in 1:size(b)) target += a[j];
    for (n in 1:N) if (g[n] < 2) target += y[n];
    for (n in 1:N) if (g[n] == 1) target += y[n];
    int k = 0; k += 1; for (n in 1:N) if (g[n] == k) target += y[n];
    for (i in 1:J) for (j in 1:i) target += a[i] * u[j];
    for (j in 1:J) { target += a[j]; break; }
    for (j in 1:J) target += a[j] * target() + 1;
    real before = 0; for (j in 1:J) { a[j] ~ normal(before, 1); before = a[j]; }
    real s = 0; for (j in 1:J) { s += a[j]; target += s; }
    real s = 0; for (v in a) s = 0.5 * s + v; target += s;
    real s = 1; for (j in 1:J) { s += a[j]; s *= u[j]; } target += s;
    real last; last = 0; for (j in 1:J) last = a[j]; target += last;
    vector[J] b = a; for (j in 1:J) b[j] = sum(b); target += sum(b);
    int k = 1; for (n in 1:N) { target += a[k]; k = g[n]; }
    int at = 1; for (j in 1:J) { y[at] ~ normal(a[j], 1); at += 1; }";

fn program(statements: &str) -> Program {
    let text = format!(
        "functions {{ {} }} data {{ int N, J; array[N] int<lower=1, upper=J> g; vector[N] y; vector[J] u; }}
         parameters {{ vector[J] a; matrix[2, J] z; }} model {{ {statements} }}",
        FUNCTIONS.replace('\n', " ")
    );
    Program::new("m.hmc", &text).unwrap_or_else(|why| panic!("{statements}\n{why}"))
}

fn is_ordered(program: &Program) -> bool {
    let schema = program.schema();
    schema.axes[schema.data[2].values.unwrap()].ordered.is_some()
}

/// The log density when the group at position `j` is `groups[j]`.
fn log_density(program: &Program, groups: [usize; 3]) -> f64 {
    let code = |group| 1 + groups.iter().position(|&one| one == group).unwrap();
    let (g, u) = ([0, 1, 2, 1].map(code), groups.map(|group| [0.3, 1.9, -0.7][group]));
    let json = format!(r#"{{"N": 4, "J": 3, "g": {g:?}, "y": [0.1, 0.7, -1, 2], "u": {u:?}}}"#);
    let data = Data::from_json("d.json", &json).unwrap();
    let model = Model::new(program, &data, &Options::default()).unwrap();
    let a = groups.map(|group| [0.4, -1.1, 1.7][group]);
    let z = groups.map(|group| [[0.2, -0.5], [1.3, 0.9], [-0.8, 0.15]][group]);
    model.workspace().log_density(&[&a[..], z.as_flattened()].concat(), &mut [0.0; 9]).unwrap()
}

#[test]
fn an_axis_is_ordered_just_where_relabelling_changes_the_density() {
    for (lines, ordered) in [(EXCHANGEABLE, false), (ORDERED, true)] {
        for statements in lines.trim().lines() {
            let program = program(statements);
            let change = log_density(&program, [0, 1, 2]) - log_density(&program, [1, 2, 0]);
            assert_eq!(change.abs() > 1e-9, ordered, "the density of {statements}");
            assert_eq!(is_ordered(&program), ordered, "{statements}");
        }
    }
}

#[test]
fn calls_that_double_at_each_level_are_not_all_followed() {
    let level = |at: usize| format!("void f{}() {{ f{at}(); f{at}(); }}", at + 1);
    let functions: String = (0..60).map(level).collect();
    let text = format!(
        "functions {{ void f0() {{}} {functions} real f(vector x) {{ return x[1]; }} }}
         data {{ int N, J; array[N] int<lower=1, upper=J> g; }} parameters {{ vector[J] a; }}
         model {{ f60(); target += f(a); }}"
    );
    assert!(is_ordered(&Program::new("m.hmc", &text).unwrap()));
}

#[test]
fn constraints_and_literal_sizes_are_judged_too() {
    let cases = [
        ("sum_to_zero_vector[3] a;", "for (j in 1:3) a[j] ~ std_normal();", false),
        ("simplex[3] a; corr_matrix[3] R;", "R ~ lkj_corr(2); target += quad_form(R, a);", false),
        ("ordered[3] a;", "", true),
        ("vector<lower=[0, 1, 2]'>[3] a;", "", true),
        ("vector[3] a; cholesky_factor_corr[3] L;", "target += sum(L * a);", true),
    ];
    for (parameters, statements, ordered) in cases {
        let text = format!(
            "data {{ int N, M; array[N] int<lower=1, upper=3> g; }} parameters {{ {parameters} }}
             model {{ {statements} target += a[g]; }}"
        );
        assert_eq!(is_ordered(&Program::new("m.hmc", &text).unwrap()), ordered, "{parameters}");
    }
}
