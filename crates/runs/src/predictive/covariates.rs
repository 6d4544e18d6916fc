//! The data that have a value for each row of an outcome: its predictors and its groups.

use std::collections::BTreeMap;

use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_common::message::Setting;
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

/// The observations of each value of a data variable that has one for each row.
pub(super) fn groups(
    inputs: &Inputs,
    columns: &[String],
    name: &str,
) -> Result<Vec<Vec<usize>>, Error> {
    let mut groups = BTreeMap::<u64, Vec<usize>>::new();
    let mut indices = 0..;
    for columns in columns.chunk_by(|a, b| a.split('.').next() == b.split('.').next()) {
        let found = covariates(inputs, columns).into_iter().find(|one| one.name == name);
        let Some(found) = found else {
            let outcome = columns[0].split('.').next().unwrap_or_default();
            let problem = format!(
                " needs a data variable with a value for each row of `{outcome}`, and `{name}` is none"
            );
            return Err(Error::Setting(message![Setting::By, problem]));
        };
        found
            .values
            .iter()
            .zip(&mut indices)
            .for_each(|(value, at)| groups.entry(value.to_bits()).or_default().push(at));
    }
    Ok(groups.into_values().collect())
}
