//! The Cholesky, symmetric eigenvalue, QR and singular value decompositions.

use hmcc_autodiff::linalg::{Qr, svd, symmetric_eigen};

use crate::library::require;
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Matrix, Value};

/// A function that gives one part of a decomposition: its name, its type and its line in the manual.
type Component = (&'static str, &'static str, &'static str);

pub(super) fn register(library: &mut Library) {
    library.section("Decompositions");
    let doc = "The lower triangular `L` with `L * L' = A`, for a symmetric positive definite `A`.";
    library.function("cholesky_decompose", "(matrix A) -> matrix", doc, |call| {
        Ok(require::positive_definite(call, "A", &call.args[0].matrix())?.into())
    });

    let parts = [
        ("eigenvectors_sym", "matrix", "The eigenvectors of a symmetric matrix, as columns."),
        ("eigenvalues_sym", "vector", "The eigenvalues of a symmetric matrix, ascending."),
    ];
    decomposition(library, "eigendecompose_sym", &parts, |call, a, part| {
        require::symmetric(call, "A", a)?;
        let (values, vectors) = symmetric_eigen(a);
        Ok(if part == 0 { vectors.into() } else { Value::vector(values) })
    });

    let parts = [
        ("qr_Q", "matrix", "The square orthogonal factor of `A = Q * R`."),
        (
            "qr_R",
            "matrix",
            "The upper triangular factor of `A = Q * R`, with no negative diagonal.",
        ),
    ];
    decomposition(library, "qr", &parts, |call, a, part| qr(call, a, a.nrows(), part));
    let parts = [
        ("qr_thin_Q", "matrix", "`qr_Q(A)`, with no more columns than `A`."),
        ("qr_thin_R", "matrix", "`qr_R(A)`, with no more rows than `A` has columns."),
    ];
    decomposition(library, "qr_thin", &parts, |call, a, part| {
        qr(call, a, a.nrows().min(a.ncols()), part)
    });

    let parts = [
        ("svd_U", "matrix", "The left singular vectors of the thin decomposition."),
        ("singular_values", "vector", "The singular values, descending."),
        ("svd_V", "matrix", "The right singular vectors, each with its largest element positive."),
    ];
    decomposition(library, "svd", &parts, |_, a, part| {
        let (u, d, v) = svd(a);
        Ok([u.into(), Value::vector(d), v.into()][part].clone())
    });
}

/// Adds a function for each part, and one called `name` for the tuple of them all.
fn decomposition(
    library: &mut Library,
    name: &str,
    parts: &[Component],
    part_of: fn(&mut Call, &Matrix, usize) -> Result<Value>,
) {
    for (part, (name, ty, doc)) in parts.iter().enumerate() {
        library.function(name, &format!("(matrix A) -> {ty}"), doc, move |call| {
            part_of(call, &call.args[0].matrix(), part)
        });
    }
    let (calls, types): (Vec<_>, Vec<_>) =
        parts.iter().map(|(name, ty, _)| (format!("{name}(A)"), *ty)).unzip();
    let (signature, count) = (format!("(matrix A) -> tuple({})", types.join(", ")), parts.len());
    library.function(name, &signature, &format!("`({})`.", calls.join(", ")), move |call| {
        let a = call.args[0].matrix();
        Ok(Value::tuple(
            (0..count).map(|part| part_of(call, &a, part)).collect::<Result<Vec<_>>>()?,
        ))
    });
}

fn qr(call: &Call, a: &Matrix, inner: usize, part: usize) -> Result<Value> {
    if part == 1 {
        return Ok(Qr::new(a).r(inner).into());
    }
    call.elements(&[a.nrows(), inner])?;
    Ok(Qr::new(a).q(inner).into())
}
