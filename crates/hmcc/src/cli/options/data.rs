//! The options that give data.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hmcc_common::error::Error;
use hmcc_tables::sources::{Choices, DataSources, Decimal};

#[derive(Clone, Default, PartialEq, clap::Args)]
pub struct DataArgs {
    /// A table (CSV, gzipped CSV, a workbook or Parquet), a JSON file, or - for standard input;
    /// may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Data")]
    pub data: Vec<PathBuf>,
    /// One data value, such as N=10 or 'y=[1,2]'; may be repeated
    #[arg(long, value_name = "NAME=VALUE", help_heading = "Data")]
    set: Vec<String>,
    /// The column of a variable, or the columns of a matrix, such as X=age,income, or a formula,
    /// such as 'X=~ age * sex'
    #[arg(long, alias = "column", value_name = "NAME=COLUMNS", help_heading = "Data")]
    #[arg(value_parser = columns)]
    columns: Vec<(String, Vec<String>)>,
    /// An int's labels in order, such as grade=low,mid,high; ... stands for the rest, sorted
    #[arg(long, value_name = "NAME=LABELS", value_parser = list, help_heading = "Data")]
    levels: Vec<(String, Vec<String>)>,
    /// The column that says which group a row of a table is for, such as state=abbreviation
    #[arg(long, value_name = "NAME=COLUMN", value_parser = named, help_heading = "Data")]
    key: Vec<(String, String)>,
    /// The decimal mark, where a table leaves 1,234 or 1.234 in doubt
    #[arg(long, value_name = "MARK", help_heading = "Data")]
    #[arg(value_parser = PossibleValuesParser::new(["point", "comma"]).map(decimal))]
    decimal: Option<Decimal>,
    /// Drop the rows that have a missing value in a column that the model uses
    #[arg(long, help_heading = "Data")]
    drop_incomplete: bool,
    /// Make each missing value a parameter; the model must give it a distribution
    #[arg(long, help_heading = "Data", conflicts_with = "drop_incomplete")]
    impute: bool,
}

fn decimal(name: String) -> Decimal {
    if name == "comma" { Decimal::Comma } else { Decimal::Point }
}

fn named(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once('=').map(|(name, rest)| (name.trim().into(), rest.trim().into()));
    let is_whole = |(name, rest): &(String, String)| !name.is_empty() && !rest.is_empty();
    parts.filter(is_whole).ok_or_else(|| "write a variable's name, `=`, and its value".to_owned())
}

/// `NAME=A,B`, whose items are quoted as in a CSV file if they have commas.
fn list(text: &str) -> Result<(String, Vec<String>), String> {
    let (name, items) = named(text)?;
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(items.as_bytes());
    let record = reader.records().next().transpose().map_err(|why| why.to_string())?;
    let items: Vec<String> = record.iter().flatten().map(|item| item.trim().to_owned()).collect();
    if items.iter().any(String::is_empty) {
        Err("an item is empty".into())
    } else {
        Ok((name, items))
    }
}

/// `NAME=~ FORMULA`, or a list.
fn columns(text: &str) -> Result<(String, Vec<String>), String> {
    match named(text)? {
        (name, formula) if formula.starts_with('~') => Ok((name, vec![formula])),
        _ => list(text),
    }
}

/// Refuses an option that says two things of one name.
fn by_name<T: Clone + PartialEq>(
    option: &str,
    given: &[(String, T)],
) -> Result<BTreeMap<String, T>, Error> {
    let map: BTreeMap<String, T> = given.iter().cloned().collect();
    match given.iter().find(|(name, value)| map[name] != *value) {
        Some((name, _)) => Err(Error::setting(format!("--{option} is given twice for `{name}`"))),
        None => Ok(map),
    }
}

impl DataArgs {
    /// Leaves out the options that concern these variables.
    pub fn without(mut self, names: &[String]) -> Self {
        self.set.retain(|text| !named(text).is_ok_and(|(name, _)| names.contains(&name)));
        self.columns.retain(|(name, _)| !names.contains(name));
        self.levels.retain(|(name, _)| !names.contains(name));
        self.key.retain(|(name, _)| !names.contains(name));
        self
    }

    /// Whether any data are given.
    pub fn is_given(&self) -> bool {
        !(self.data.is_empty() && self.set.is_empty())
    }

    /// Reads the files.
    pub fn sources(&self) -> Result<DataSources, Error> {
        let mut given = DataSources::default();
        given.choices = Choices {
            columns: by_name("columns", &self.columns)?,
            levels: by_name("levels", &self.levels)?,
            keys: by_name("key", &self.key)?,
            decimal: self.decimal,
            drop_incomplete: self.drop_incomplete,
            impute: self.impute,
        };
        self.data.iter().try_for_each(|path| given.add_file(path))?;
        self.set.iter().try_for_each(|assignment| given.add_assignment(assignment))?;
        Ok(given)
    }
}
