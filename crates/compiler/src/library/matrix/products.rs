//! Dot products, quadratic forms and products with diagonal matrices.

use hmcc_autodiff::Real;
use hmcc_autodiff::linalg::{column_dots, gram, is_symmetric, lower_triangle, mirrored};

use super::{product, shaped};
use crate::library::containers::sequence;
use crate::library::require::{self, matching, same_sizes};
use crate::library::vectors::{diagonal, dot};
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Matrix, Value};

pub(super) fn register(library: &mut Library) {
    library.section("Matrix products");
    dot_products(library);
    let mut symmetric = |name, doc, factor: fn(&Matrix) -> Matrix| {
        library.function(name, "(matrix x) -> matrix", doc, move |call| {
            let x = factor(&call.args[0].matrix());
            call.elements(&[x.nrows(), x.nrows()])?;
            Ok(gram(&x).into())
        });
    };
    symmetric("crossprod", "`x' * x`.", Matrix::transpose);
    symmetric("tcrossprod", "`x * x'`.", Matrix::clone);
    symmetric(
        "multiply_lower_tri_self_transpose",
        "`L * L'`, where `L` is the lower triangle of `x`.",
        lower_triangle,
    );
    quadratic_forms(library);
    diagonals(library);
}

fn dot_products(library: &mut Library) {
    let signatures = "(vector|row_vector x, vector|row_vector y) -> real; (array[] real x, array[] real y) -> real";
    let whole = |call: &mut Call| {
        let (x, y) = operands(call)?;
        Ok(dot(&x.reals(), &y.reals()).into())
    };
    library.function("dot_product", signatures, "The sum of `x[i] * y[i]`.", whole);
    library.function("dot_self", "(vector|row_vector x) -> real", "The sum of squares.", whole);
    for (line, result) in [("column", "row_vector"), ("row", "vector")] {
        let each = move |call: &mut Call| {
            let (x, y) = operands(call)?;
            let (x, y) = (x.matrix(), y.matrix());
            let dots = if line == "row" {
                column_dots(&x.transpose(), &y.transpose())
            } else {
                column_dots(&x, &y)
            };
            Ok(sequence(call.result, dots))
        };
        let (signature, doc) = (
            format!("(T:vector|row_vector|matrix x, T y) -> {result}"),
            format!("The dot product of each {line} of `x` with that of `y`."),
        );
        library.function(&format!("{line}s_dot_product"), &signature, &doc, each);
        let (signature, doc) = (
            format!("(vector|row_vector|matrix x) -> {result}"),
            format!("The sum of squares of each {line}."),
        );
        library.function(&format!("{line}s_dot_self"), &signature, &doc, each);
    }
}

/// The two sides of a dot product, which are the same if there is one argument.
fn operands<'a>(call: &Call<'a, '_>) -> Result<(&'a Value, &'a Value)> {
    let (x, y) = (&call.args[0], &call.args[call.args.len() - 1]);
    same_sizes(x, y)?;
    Ok((x, y))
}

fn quadratic_forms(library: &mut Library) {
    let forms = "(matrix A, matrix B) -> matrix; (matrix A, vector B) -> real";
    library.function("quad_form", forms, "`B' * A * B`.", |call| {
        Ok(shaped(call, quadratic_form(call, 0)?))
    });
    library.function(
        "quad_form_sym",
        forms,
        "`B' * A * B` for a symmetric `A`, exactly symmetric.",
        |call| {
            require::symmetric(call, "A", &call.args[0].matrix())?;
            Ok(shaped(call, mirrored(&quadratic_form(call, 0)?)))
        },
    );
    library.function("trace", "(matrix x) -> real", "The sum of the diagonal.", |call| {
        Ok(diagonal(&call.args[0].matrix()).sum::<Real>().into())
    });
    library.function("trace_dot", "(matrix A, matrix B) -> real", "`trace(A * B)`.", |call| {
        let (a, b) = (call.args[0].matrix(), call.args[1].matrix());
        matching("the columns of A", a.ncols(), "the rows of B", b.nrows())?;
        matching("the rows of A", a.nrows(), "the columns of B", b.ncols())?;
        Ok(dot(a.as_slice(), b.transpose().as_slice()).into())
    });
    library.function(
        "trace_quad_form",
        "(matrix A, matrix|vector B) -> real",
        "`trace(B' * A * B)`.",
        |call| Ok(dot(&call.args[1].reals(), square_times(call, 0)?.as_slice()).into()),
    );
    let doc = "`trace(D * B' * A * B)`.";
    library.function(
        "trace_gen_quad_form",
        "(matrix D, matrix A, matrix B) -> real",
        doc,
        |call| {
            let (d, form) = (call.args[0].matrix(), quadratic_form(call, 1)?);
            matching("the rows of D", require::square("D", &d)?, "the columns of B", form.nrows())?;
            Ok(dot(d.transpose().as_slice(), form.as_slice()).into())
        },
    );
}

/// `A * B`, where the square `A` is argument `first` and `B` the next.
fn square_times(call: &Call, first: usize) -> Result<Matrix> {
    let (a, b) = (call.args[first].matrix(), call.args[first + 1].matrix());
    require::square("A", &a)?;
    product(call, ("A", &a), ("B", &b))
}

fn quadratic_form(call: &Call, first: usize) -> Result<Matrix> {
    product(
        call,
        ("B'", &call.args[first + 1].matrix().transpose()),
        ("A * B", &square_times(call, first)?),
    )
}

fn diagonals(library: &mut Library) {
    let (before, after) =
        ("(vector|row_vector v, matrix m) -> matrix", "(matrix m, vector|row_vector v) -> matrix");
    library.function("diag_pre_multiply", before, "`diag_matrix(v) * m`.", |call| {
        let (v, m) = (call.args[0].reals(), call.args[1].matrix());
        matching("the size of v", v.len(), "the rows of m", m.nrows())?;
        Ok(scaled(&m, |i, _| [v[i]]).into())
    });
    library.function("diag_post_multiply", after, "`m * diag_matrix(v)`.", |call| {
        let (m, v) = (call.args[0].matrix(), call.args[1].reals());
        matching("the size of v", v.len(), "the columns of m", m.ncols())?;
        Ok(scaled(&m, |_, j| [v[j]]).into())
    });
    library.function("quad_form_diag", after, "`diag_matrix(v) * m * diag_matrix(v)`.", |call| {
        let (m, v) = (call.args[0].matrix(), call.args[1].reals());
        matching("the size of v", v.len(), "the rows of m", require::square("m", &m)?)?;
        let factors = |i: usize, j: usize| [v[i], v[j]];
        Ok(match is_symmetric(m.nrows(), m.as_slice()) {
            true => mirrored(&scaled(&lower_triangle(&m), factors)),
            false => scaled(&m, factors),
        }
        .into())
    });
    library.function(
        "add_diag",
        "(matrix m, real|vector|row_vector d) -> matrix",
        "`m` with `d` added to its diagonal.",
        |call| {
            let (mut m, d) = (call.args[0].matrix().into_owned(), call.args[1].reals());
            let length = m.nrows().min(m.ncols());
            if !call.args[1].is_scalar() {
                matching("the size of d", d.len(), "the diagonal of m", length)?;
            }
            let sums = Real::elementwise([&Vec::from_iter(diagonal(&m)), &d], |[x, d]| x + d);
            (0..length).for_each(|k| m[(k, k)] = sums[k]);
            Ok(m.into())
        },
    );
    let doc = "The symmetric matrix with the lower triangle of `m`.";
    library.function("symmetrize_from_lower_tri", "(matrix m) -> matrix", doc, |call| {
        let m = call.args[0].matrix();
        require::square("m", &m)?;
        Ok(mirrored(&m).into())
    });
}

/// Each cell times the product of one or two factors. Known zeros stay known, so that a scaled Cholesky
/// factor is still seen to be triangular.
fn scaled<const N: usize>(m: &Matrix, factors: impl Fn(usize, usize) -> [Real; N]) -> Matrix {
    let all = (0..m.ncols()).flat_map(|j| (0..m.nrows()).map(move |i| (i, j)));
    let is_known = |i, j| factors(i, j).iter().all(|x| x.known().is_some());
    let places: Vec<_> = all.filter(|&(i, j)| m[(i, j)] != Real::ZERO || is_known(i, j)).collect();
    let factor = |k: usize| Vec::from_iter(places.iter().map(|&(i, j)| factors(i, j)[k]));
    let cells = Vec::from_iter(places.iter().map(|&place| m[place]));
    let products = match N {
        1 => Real::elementwise([&factor(0), &cells], |[a, x]| a * x),
        _ => Real::elementwise([&factor(0), &factor(1), &cells], |[a, b, x]| a * b * x),
    };
    let mut m = m.clone();
    places.into_iter().zip(products).for_each(|(place, x)| m[place] = x);
    m
}
