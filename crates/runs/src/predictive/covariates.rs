//! The data that have a value for each row of an outcome: its predictors and its groups.

use hmcc_compiler::DataVariable;
use hmcc_tables::inputs::Inputs;

/// A data variable, or one column of a matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Covariate {
    /// The variable.
    pub variable: String,
    /// Its name, or that of the column.
    pub name: String,
    /// Whether its values are the codes of groups.
    pub is_group: bool,
    /// Its value for each of the outcome's columns.
    pub values: Vec<f64>,
}

/// The first index of each of some columns such as `y.3`, from zero.
fn rows_of(columns: &[String]) -> Option<Vec<usize>> {
    let row =
        |column: &String| column.split(['.', ':']).nth(1)?.parse::<usize>().ok()?.checked_sub(1);
    columns.iter().map(row).collect()
}

/// The covariates of some `columns` of one variable. They are the data along its first axis or, if
/// the program has no such variable, the data whose rows end where its own do.
pub fn covariates(inputs: &Inputs, columns: &[String]) -> Vec<Covariate> {
    let (Some(rows), Some(first)) = (rows_of(columns), columns.first()) else { return Vec::new() };
    let (schema, outcome) =
        (inputs.source.program().schema(), first.split('.').next().unwrap_or_default());
    let axis =
        schema.axes.iter().position(|axis| axis.dimensions.contains(&(outcome.to_owned(), 0)));
    let (count, mut found) = (rows.iter().max().map_or(0, |last| last + 1), Vec::new());
    for DataVariable { name, axes, index, .. } in
        schema.data.iter().filter(|one| one.name != outcome)
    {
        let Some(value) = inputs.data.get(name) else { continue };
        let dims = value.dims();
        let is_along =
            |length: usize| axis.map_or(length == count, |axis| axes[0] == axis && length >= count);
        let numbers = match dims[..] {
            [length] | [length, _] if axes.len() == dims.len() && is_along(length) => {
                value.numbers()
            }
            _ => None,
        };
        let (Some(numbers), width) = (numbers, dims.get(1).copied().unwrap_or(1)) else { continue };
        let labels = inputs.coding.dimensions(name, &dims).get(1).copied().flatten();
        found.extend((0..width).map(|at| Covariate {
            variable: name.clone(),
            name: match labels {
                _ if dims.len() == 1 => name.clone(),
                Some(set) => set.labels[at].clone(),
                None => format!("{name}[, {}]", at + 1),
            },
            is_group: *index || inputs.coding.values(name).is_some(),
            values: rows.iter().map(|row| numbers[row * width + at]).collect(),
        }));
    }
    found
}
