//! Solves, inverses, determinants, powers and exponentials of square matrices.

use hmcc_autodiff::linalg::{
    self, identity, inverse_from_factor, solve_lower, solve_lower_transposed,
};
use hmcc_autodiff::{Interval, Real};

use super::{product, shaped};
use crate::library::require::{self, matching};
use crate::library::vectors::log_diagonal_sum;
use crate::library::{Call, Library};
use crate::stop::{Result, Stop};
use crate::value::{Matrix, Value};

/// Gives the `x` with `a * x = b`, or with `a' * x = b` if the flag is set.
type Solver = fn(&mut Call, &Matrix, &Matrix, bool) -> Result<Matrix>;

pub(super) fn register(library: &mut Library) {
    library.section("Solves and inverses");
    divisions(library, "", "", |_, a, b, transposed| {
        Ok(if transposed { linalg::solve(&a.transpose(), b) } else { linalg::solve(a, b) })
    });
    divisions(
        library,
        "_tri_low",
        ", reading only the lower triangle of `A`",
        |_, a, b, transposed| {
            Ok(if transposed { solve_lower_transposed(a, b) } else { solve_lower(a, b) })
        },
    );
    divisions(library, "_spd", " for a symmetric positive definite `A`", |call, a, b, _| {
        let l = require::positive_definite(call, "A", a)?;
        Ok(solve_lower_transposed(&l, &solve_lower(&l, b)))
    });

    let mut of_square = |name, result: &str, doc, f: fn(&mut Call, &Matrix) -> Result<Value>| {
        library.function(name, &format!("(matrix A) -> {result}"), doc, move |call| {
            let a = call.args[0].matrix();
            require::square("A", &a)?;
            f(call, &a)
        });
    };
    of_square("inverse", "matrix", "The inverse.", |_, a| Ok(linalg::inverse(a).into()));
    of_square(
        "inverse_spd",
        "matrix",
        "The inverse of a symmetric positive definite matrix.",
        |call, a| Ok(inverse_from_factor(&require::positive_definite(call, "A", a)?).into()),
    );
    of_square(
        "chol2inv",
        "matrix",
        "The inverse of the matrix whose Cholesky factor is `A`.",
        |call, a| {
            require::lower_triangular(call, "A", a)?;
            Ok(inverse_from_factor(a).into())
        },
    );
    of_square("determinant", "real", "The determinant.", |_, a| Ok(linalg::determinant(a).into()));
    of_square("log_determinant", "real", "The logarithm of the absolute determinant.", |_, a| {
        Ok(linalg::log_determinant(a).into())
    });
    of_square(
        "log_determinant_spd",
        "real",
        "The log determinant of a symmetric positive definite matrix.",
        |call, a| Ok((2.0 * log_diagonal_sum(&require::positive_definite(call, "A", a)?)).into()),
    );
    of_square("matrix_exp", "matrix", "The matrix exponential.", |_, a| {
        Ok(linalg::exponential(a).into())
    });

    library.function(
        "generalized_inverse",
        "(matrix A) -> matrix",
        "The Moore-Penrose inverse.",
        |call| Ok(linalg::pseudo_inverse(&call.args[0].matrix()).into()),
    );
    library.function(
        "matrix_exp_multiply",
        "(matrix A, matrix B) -> matrix",
        "`matrix_exp(A) * B`.",
        |call| exponential_times(call, Real::ONE, call.args),
    );
    let doc = "`matrix_exp(t * A) * B`.";
    library.function(
        "scale_matrix_exp_multiply",
        "(real t, matrix A, matrix B) -> matrix",
        doc,
        |call| exponential_times(call, call.real(0), &call.args[1..]),
    );
    library.function(
        "matrix_power",
        "(matrix A, int n) -> matrix",
        "`A` multiplied by itself `n` times.",
        power,
    );
}

fn divisions(library: &mut Library, ending: &str, note: &str, solver: Solver) {
    let (signature, doc) =
        ("(matrix A, T:vector|matrix B) -> T", format!("`A \\ B`, or `inverse(A) * B`{note}."));
    library.function(&format!("mdivide_left{ending}"), signature, &doc, move |call| {
        let (a, b) = (call.args[0].matrix(), call.args[1].matrix());
        matching("the columns of A", require::square("A", &a)?, "the rows of B", b.nrows())?;
        let x = solver(call, &a, &b, false)?;
        Ok(shaped(call, x))
    });
    let (signature, doc) =
        ("(T:row_vector|matrix B, matrix A) -> T", format!("`B / A`, or `B * inverse(A)`{note}."));
    library.function(&format!("mdivide_right{ending}"), signature, &doc, move |call| {
        let (b, a) = (call.args[0].matrix(), call.args[1].matrix());
        matching("the columns of B", b.ncols(), "the rows of A", require::square("A", &a)?)?;
        let x = solver(call, &a, &b.transpose(), true)?;
        Ok(shaped(call, x.transpose()))
    });
}

fn exponential_times(call: &Call, scale: Real, matrices: &[Value]) -> Result<Value> {
    let (a, b) = (matrices[0].matrix(), matrices[1].matrix());
    require::square("A", &a)?;
    Ok(product(
        call,
        (
            "A",
            &linalg::exponential(&linalg::cellwise(
                a.shape(),
                [a.as_slice(), &[scale]],
                |[x, scale]| scale * x,
            )),
        ),
        ("B", &b),
    )?
    .into())
}

fn power(call: &mut Call) -> Result<Value> {
    let (a, n) = (call.args[0].matrix(), call.args[1].int()?);
    let size = require::square("A", &a)?;
    let n =
        u32::try_from(n).map_err(|_| Stop::fault(format!("n is {n}, but must be at least 0")))?;
    require::each_cell(call, "A", &a, Interval::FINITE)?;
    let Some(top_bit) = n.checked_ilog2() else { return Ok(identity(size).into()) };
    let next = |x: Matrix, bit: u32| {
        let squared = hmcc_autodiff::product(&x, &x);
        if n >> bit & 1 == 1 { hmcc_autodiff::product(&squared, &a) } else { squared }
    };
    Ok((0..top_bit).rev().fold(a.clone().into_owned(), next).into())
}
