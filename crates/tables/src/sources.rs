//! The files, tables and values that a user gives, before they meet a program.

use std::collections::BTreeMap;
use std::path::Path;

use hmcc_common::access::Access;
use hmcc_common::error::Error;
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_compiler::{Data, Program};
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::files::{Given, file_and_sheet};
use crate::formula::Design;
use crate::inputs::read_data;
use crate::plan::designs::{self, Designed};
use crate::table::Table;
use crate::table::headings::ExpectedNames;
use crate::training::Training;

/// Everything that is given as data. [`Inputs::bind`](crate::inputs::Inputs::bind) fits it to a program.
///
/// ```
/// use hmcc_tables::inputs::{Inputs, source::Source};
/// use hmcc_tables::sources::DataSources;
/// use hmcc_tables::table::{Column, Table};
///
/// let source = Source::new("m.hmc", "data { int N, J; array[N] int<lower=1, upper=J> site; }")?;
/// let sites = Column::text("Site", [Some("south"), Some("north"), Some("south")]);
/// let mut given = DataSources::default();
/// given.add_table(Table::new("the plots", vec![sites])?);
/// let inputs = Inputs::bind(source, &given)?;
/// assert_eq!(inputs.data.get("site"), Some([2, 1, 2].into()));
/// assert_eq!(inputs.data.get("J"), Some(2.into()));
/// # Ok::<(), hmcc_common::error::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct DataSources {
    /// What the tables alone do not settle.
    pub choices: Choices,
    tables: Vec<Given>,
    values: Data,
    /// The names that were set one by one, which the program must declare.
    assigned: Vec<String>,
    pub(super) origins: Vec<String>,
    pub(super) access: Access,
}

/// How tables are read, where their headings and the declarations do not say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// For a variable, its column, or the columns of a matrix. A heading may be `TABLE:HEADING`,
    /// `FIRST..LAST` is a range, and `1` is a column of ones. A lone item that starts with `~` is
    /// a formula.
    pub columns: BTreeMap<String, Vec<String>>,
    /// For an int or its upper bound, the labels in order. `...` stands for all others, sorted, and
    /// a lone `TABLE:HEADING` for that column's labels as they come.
    pub levels: BTreeMap<String, Vec<String>>,
    /// For a size, the heading of the column that names the rows of its tables.
    pub keys: BTreeMap<String, String>,
    /// The decimal mark, where a table leaves it in doubt.
    pub decimal: Option<Decimal>,
    /// Whether to drop rows with a missing value in a column that the program uses.
    pub drop_incomplete: bool,
    /// Whether to make a parameter of each missing value, and of each NaN.
    pub impute: bool,
}

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl DataSources {
    /// Adds a file of Stan's JSON, or a table: CSV or TSV, which may be gzipped, Parquet, or a
    /// workbook. `book.xlsx:Sheet2` is one sheet, and `-` is standard input.
    pub fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        const UNREAD: [&str; 8] =
            ["numbers", "feather", "rds", "rda", "rdata", "dta", "sav", "zip"];
        let (path, sheet) = &file_and_sheet(path);
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if UNREAD.contains(&extension.as_str()) {
            let problem = format!("a .{extension} file cannot be read; save the table as CSV");
            return Err(Error::content(path, problem));
        }
        let mut name = path.to_string_lossy().into_owned();
        if ["json", "r"].contains(&extension.as_str()) {
            self.values.merge(read_data(path)?);
        } else {
            let given = Given::read(path, *sheet)?;
            given.name().clone_into(&mut name);
            match given {
                Given::Text { text, .. } if is_json(&text) => {
                    self.values.merge(Data::from_json(&name, &text)?);
                }
                table => self.tables.push(table),
            }
        }
        self.access.restrict(Access::of(path));
        self.origins.push(name);
        Ok(())
    }

    /// Adds one value, written `NAME=JSON`. The program must declare the name.
    pub fn add_assignment(&mut self, assignment: &str) -> Result<(), Error> {
        let data = Data::from_assignment(assignment).map_err(Error::setting)?;
        self.assigned.extend(data.names().map(String::from));
        self.values.merge(data);
        self.access.restrict(Access::PRIVATE);
        self.origins.push(assignment.to_owned());
        Ok(())
    }

    /// Adds values as they are. Those that the program does not declare are ignored.
    pub fn add_values(&mut self, data: Data) {
        self.access.restrict(Access::PRIVATE);
        self.origins.extend(data.names().next().and_then(|name| data.source(name)).map(Into::into));
        self.values.merge(data);
    }

    /// Adds a table.
    pub fn add_table(&mut self, table: Table) {
        self.access.restrict(Access::PRIVATE);
        self.origins.push(table.name.clone());
        self.tables.push(Given::Table(table));
    }

    /// Whether no file, table or value has been added.
    pub fn is_empty(&self) -> bool {
        self.origins.is_empty()
    }

    /// The data, if there is nothing but values to take as they are.
    pub(super) fn plain_values(&self, program: &Program) -> Result<Option<Data>, Error> {
        self.check_names(program)?;
        let is_plain = self.tables.is_empty()
            && self.choices == Choices { impute: self.choices.impute, ..Choices::default() };
        Ok(is_plain.then(|| self.values.clone()))
    }

    /// Reads the tables for a program, and does `work` with them.
    pub(super) fn with_context<T>(
        &self,
        program: &Program,
        training: Option<Training>,
        work: impl FnOnce(&Context) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.check_names(program)?;
        if self.choices.impute && (self.choices.drop_incomplete || training.is_some()) {
            let problem = match training {
                Some(_) => message![
                    "only the data of a fit can be imputed, so leave out ",
                    Setting::Impute
                ],
                None => message!["give either ", Setting::Impute, " or ", Setting::DropIncomplete],
            };
            return Err(Error::Setting(problem));
        }
        let (schema, values, choices) = (program.schema(), &self.values, &self.choices);
        let designs = self.designs(training)?;
        let read: Vec<String> = designs.values().flat_map(|one| one.design.names()).collect();
        let stored = training.iter().map(|training| &training.coding.columns);
        let others = choices.keys.values().chain(&read);
        let wanted = ExpectedNames::new(&schema, stored.chain([&choices.columns]), others);
        let tables = self.tables.iter().map(|given| given.table(&wanted));
        let tables = tables.collect::<Result<Vec<_>, _>>()?;
        let tables = tables.iter().map(AsRef::as_ref).collect();
        let plain = Context { program, schema, tables, values, choices, designs, training };
        let (tables, designs) = designs::apply(&plain)?;
        let (schema, tables) = (plain.schema.clone(), tables.iter().map(AsRef::as_ref).collect());
        let context = Context { schema, tables, designs, ..plain };
        let read: Vec<String> =
            context.designs.values().flat_map(|one| one.design.names()).collect();
        let is_unused = |name: &&String| {
            !(0..context.schema.axes.len()).any(|axis| context.names_axis(name, axis))
        };
        let levels = choices.levels.keys().filter(|name| !read.contains(name));
        match levels.chain(choices.keys.keys()).find(is_unused) {
            Some(name) => {
                Err(Error::setting(format!("`{name}` holds no ints, so it has no labels")))
            }
            None => work(&context),
        }
    }

    /// The formulas that are given, and those of an earlier fit.
    fn designs(&self, training: Option<Training>) -> Result<BTreeMap<String, Designed>, Error> {
        let stored = training.iter().flat_map(|training| &training.coding.designs);
        let mut designs: BTreeMap<String, Designed> = stored
            .map(|(name, one)| {
                (name.clone(), Designed { design: one.clone(), is_given: false, made: None })
            })
            .collect();
        for (name, items) in &self.choices.columns {
            match (Design::of(name, items)?, designs.get(name)) {
                (Some(given), Some(stored)) if given.formula == stored.design.formula => {}
                (Some(_), _) if training.is_some_and(|all| all.data.contains(name)) => {
                    let why = format!("new data take the formula for `{name}` from the fit");
                    return Err(Error::setting(why));
                }
                (Some(design), _) => {
                    // An edited program may add a matrix with the formula of one that was fitted.
                    let twin = designs
                        .values()
                        .find(|one| !one.is_given && one.design.formula == design.formula);
                    let own =
                        twin.cloned().unwrap_or(Designed { design, is_given: true, made: None });
                    designs.insert(name.clone(), own);
                }
                (None, _) => drop(designs.remove(name)),
            }
        }
        Ok(designs)
    }

    fn check_names(&self, program: &Program) -> Result<(), Error> {
        let Choices { columns, levels, keys, .. } = &self.choices;
        let declared: Vec<&str> = program.data_names().collect();
        // Levels may also be those of a formula's factors.
        let has_formula = columns.values().flatten().any(|item| item.trim_start().starts_with('~'));
        let levels = levels.keys().filter(|_| !has_formula);
        let mut named = self.assigned.iter().chain(columns.keys()).chain(levels).chain(keys.keys());
        let Some(name) = named.find(|name| !declared.contains(&name.as_str())) else {
            return Ok(());
        };
        let has = if declared.is_empty() { "none".to_owned() } else { declared.join(", ") };
        Err(Error::setting(format!("the model declares no data `{name}`; it declares {has}")))
    }
}

fn is_json(text: &str) -> bool {
    let start = text.trim_start();
    start.strip_prefix('[').unwrap_or(start).trim_start().starts_with('{')
}
