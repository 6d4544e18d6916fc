//! The same numbers in another kind of container.

use super::sequence;
use crate::library::require::matching;
use crate::library::{Call, Library};
use crate::stop::Result;
use crate::value::{Matrix, Value};

pub(super) fn register(library: &mut Library) {
    library.section("Converting containers");
    let flat = |call: &mut Call| Ok(sequence(call.result, call.args[0].reals().iter().copied()));
    for ty in ["vector", "row_vector"] {
        let signatures = format!("(vector|row_vector|matrix x) -> {ty}; (array[] real x) -> {ty}");
        library.function(
            &format!("to_{ty}"),
            &signatures,
            "The numbers of `x`, a matrix's column by column.",
            flat,
        );
    }
    let arrays = "(array[...] int x) -> array[] int; (array[...] real x) -> array[] real; \
        (vector|row_vector|matrix x) -> array[] real";
    library.function(
        "to_array_1d",
        arrays,
        "The numbers of an array row by row, or of a matrix column by column.",
        flat,
    );
    library.function(
        "to_array_2d",
        "(matrix x) -> array[,] real",
        "An array of the rows of `x`.",
        |call| {
            let x = call.args[0].matrix();
            Ok(Value::array(
                (0..x.nrows()).map(|i| Value::array((0..x.ncols()).map(|j| x[(i, j)]))),
            ))
        },
    );

    let mut matrices = "(vector|row_vector|matrix x) -> matrix; (array[,] real x) -> matrix; (array[] row_vector x) -> matrix".to_owned();
    for x in ["vector|row_vector|matrix", "array[] real"] {
        matrices += &format!(
            "; ({x} x, int m, int n) -> matrix; ({x} x, int m, int n, int by_column) -> matrix"
        );
    }
    let doc = "`x` as a matrix, or its numbers in `m` rows and `n` columns, filled by column unless `by_column` is 0.";
    library.function("to_matrix", &matrices, doc, to_matrix);
}

fn to_matrix(call: &mut Call) -> Result<Value> {
    let (rows, columns, by_column) = match call.args {
        [Value::Array(rows)] => (rows.len(), rows.first().map_or(0, |row| row.dims()[0]), false),
        [x] => return Ok(x.matrix().into_owned().into()),
        args => (call.size(1)?, call.size(2)?, args.get(3).map_or(Ok(1), Value::int)? != 0),
    };
    let numbers = call.args[0].reals();
    matching("m times n", rows * columns, "the size of x", numbers.len())?;
    let fill = if by_column { Matrix::from_column_slice } else { Matrix::from_row_slice };
    Ok(fill(rows, columns, &numbers).into())
}
