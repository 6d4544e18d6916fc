//! Parquet files. Columns of lists and structures are left out, since no variable could take one.

use parquet::errors::Result;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;

use super::{Cells, Column};

/// Longer ints are identifiers, which rounding could merge.
const EXACT: f64 = (1_u64 << 53) as f64;

pub(crate) fn columns(bytes: Vec<u8>) -> Result<Vec<Column>> {
    let file = SerializedFileReader::new(bytes::Bytes::from(bytes))?;
    let schema = file.metadata().file_metadata().schema();
    let fields =
        Vec::from_iter(schema.get_fields().iter().filter(|one| one.is_primitive()).cloned());
    let mut columns: Vec<Column> =
        fields.iter().map(|field| Column::numbers(field.name(), Vec::new())).collect();
    let flat = Type::group_type_builder(schema.name()).with_fields(fields).build()?;
    for row in file.get_row_iter(Some(flat))? {
        columns
            .iter_mut()
            .zip(row?.get_column_iter())
            .for_each(|(column, cell)| push(column, cell.1));
    }
    Ok(columns)
}

fn number(field: &Field) -> Option<f64> {
    match *field {
        Field::Null => Some(f64::NAN),
        Field::Double(x) => Some(x),
        Field::Float(x) => Some(x.into()),
        Field::Int(n) => Some(n.into()),
        Field::Long(n) => Some(n as f64).filter(|x| x.abs() < EXACT),
        Field::Str(_) | Field::Bytes(_) => None,
        _ => field.to_string().parse().ok().filter(|x: &f64| x.abs() < EXACT),
    }
}

/// A column holds numbers until its first cell that is none, and from then on text.
fn push(column: &mut Column, field: &Field) {
    if let Cells::Numbers(numbers) = &mut column.cells {
        if let Some(x) = number(field) {
            return numbers.push(x);
        }
        let cells = numbers.iter().map(|x| (!x.is_nan()).then(|| x.to_string()));
        *column = Column::text(&column.name, cells);
    }
    match field {
        Field::Null => column.push(""),
        Field::Str(text) => column.push(text),
        Field::Bytes(bytes) => column.push(&String::from_utf8_lossy(bytes.data())),
        Field::Bool(truth) => column.push(if *truth { "TRUE" } else { "FALSE" }),
        other => column.push(&other.to_string()),
    }
}
