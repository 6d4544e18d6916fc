//! Matrices in compressed sparse row form: the non-zero values `w`, their columns `v`, and the
//! place `u` at which each row starts.

use hmcc_autodiff::Real;

use crate::library::require::matching;
use crate::library::{Call, Library};
use crate::stop::{Result, Stop};
use crate::value::{Matrix, Value};

const SPARSE: &str = "int m, int n, vector w, array[] int v, array[] int u";

pub(super) fn register(library: &mut Library) {
    library.section("Sparse matrices");
    let parts = [
        ("csr_extract_w", "vector", "The non-zero elements, row by row."),
        ("csr_extract_v", "array[] int", "The column of each non-zero element."),
        (
            "csr_extract_u",
            "array[] int",
            "Where each row starts among the non-zero elements, and where the last ends.",
        ),
    ];
    for (part, (name, ty, doc)) in parts.into_iter().enumerate() {
        library.function(name, &format!("(matrix A) -> {ty}"), doc, move |call| {
            Ok(extract(call)?.items()[part].clone())
        });
    }
    let doc = "`(csr_extract_w(A), csr_extract_v(A), csr_extract_u(A))`.";
    library.function(
        "csr_extract",
        "(matrix A) -> tuple(vector, array[] int, array[] int)",
        doc,
        extract,
    );

    library.function(
        "csr_to_dense_matrix",
        &format!("({SPARSE}) -> matrix"),
        "The `m` by `n` dense matrix.",
        |call| {
            let (rows, columns) = (rows(call)?, call.size(1)?);
            call.elements(&[rows.len(), columns])?;
            let mut dense = Matrix::from_element(rows.len(), columns, Real::ZERO);
            for (i, row) in rows.into_iter().enumerate() {
                row.into_iter().for_each(|(x, j)| dense[(i, j)] = x);
            }
            Ok(dense.into())
        },
    );
    let doc = "The `m` by `n` sparse matrix times `b`.";
    library.function(
        "csr_matrix_times_vector",
        &format!("({SPARSE}, vector b) -> vector"),
        doc,
        |call| {
            let b = call.args[5].reals();
            matching("n", call.size(1)?, "the size of b", b.len())?;
            Ok(Value::vector(
                rows(call)?
                    .into_iter()
                    .map(|row| Real::dot(row.into_iter().map(|(x, j)| (x, b[j])))),
            ))
        },
    );
}

fn extract(call: &mut Call) -> Result<Value> {
    let a = call.args[0].matrix();
    let (mut values, mut columns, mut starts) = (Vec::new(), Vec::new(), vec![1]);
    for i in 0..a.nrows() {
        for j in 0..a.ncols() {
            if call
                .decide(a[(i, j)], "which elements of a matrix are zero depends on a parameter")?
                != 0.0
            {
                values.push(a[(i, j)]);
                columns.push(j as i32 + 1);
            }
        }
        starts.push(values.len() as i32 + 1);
    }
    Ok(Value::tuple([Value::vector(values), Value::array(columns), Value::array(starts)]))
}

/// The elements of each row, with their columns counted from zero.
fn rows(call: &Call) -> Result<Vec<Vec<(Real, usize)>>> {
    let (m, n, w) = (call.size(0)?, call.size(1)?, call.args[2].reals());
    let (v, u) = (call.args[3].ints()?, call.args[4].ints()?);
    matching("the size of w", w.len(), "that of v", v.len())?;
    matching("the size of u", u.len(), "m + 1", m + 1)?;
    if let Some(at) = v.iter().position(|&column| column < 1 || column as usize > n) {
        return Err(Stop::fault(format!("v[{}] is {}, but must be from 1 to {n}", at + 1, v[at])));
    }
    if !u.is_sorted() || u[0] < 1 || u[m] as usize != w.len() + 1 {
        return Err(Stop::fault(format!(
            "u must rise from 1 to {}, which is one more than the size of w",
            w.len() + 1
        )));
    }
    let row = |ends: &[i32]| {
        (ends[0] as usize - 1..ends[1] as usize - 1).map(|k| (w[k], v[k] as usize - 1)).collect()
    };
    Ok(u.windows(2).map(row).collect())
}
