//! Design matrices from formulas, with the columns, order and names of R's `model.matrix`.

mod factors;
mod polynomials;
mod syntax;
mod terms;
mod values;

use std::collections::BTreeMap;

use hmcc_common::error::Error;
use hmcc_common::error::table::{Result, TableError, quoted};
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_common::words::{counted, grouped};
use serde::{Deserialize, Serialize};

use crate::plan::rows::missing_cell;
use crate::sources::Choices;
use crate::table::headings::Headings;
use crate::table::{Column, Table};
use factors::Levels;
use syntax::Expr;
use terms::Terms;
use values::{MAX_DEGREE, Reader, Values};

/// The most numbers in a design matrix: 4 GiB of them.
const MAX_CELLS: usize = 1 << 29;
const INTERCEPT: &str = "(Intercept)";

/// A formula, with all that it learnt from the rows of a fit. New rows are coded by that alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Design {
    pub formula: String,
    /// The columns that `.` stands for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    dot: Vec<String>,
    /// The levels of each factor, by its name.
    levels: BTreeMap<String, Levels>,
    /// The centre and scale of each `scale()`, the recurrence of each `poly()`, and each summary.
    constants: BTreeMap<String, Vec<f64>>,
}

/// Its constants are finite.
impl Eq for Design {}

/// Columns with their names.
type Block = Vec<Named>;
type Named = (String, Vec<f64>);

impl Design {
    /// The design that a variable's list of columns stands for, if that is a formula.
    pub fn of(variable: &str, items: &[String]) -> std::result::Result<Option<Self>, Error> {
        let [formula] = items else { return Ok(None) };
        let design = Self { formula: formula.trim().to_owned(), ..Self::default() };
        if !design.formula.starts_with('~') {
            return Ok(None);
        }
        let faulty = |why| Error::setting(format!("the formula for `{variable}` is faulty: {why}"));
        design.terms().map_err(faulty).map(|_| Some(design))
    }

    fn terms(&self) -> std::result::Result<Terms, String> {
        Terms::new(&syntax::parse(self.formula.trim_start_matches('~'))?, &self.dot)
    }

    /// The columns that it reads. Those of `.` count once it has been applied.
    pub fn names(&self) -> Vec<String> {
        self.terms().map(|terms| terms.names()).unwrap_or_default()
    }

    /// The matrix's columns for a table that has all the [`names`](Self::names). A design that
    /// `is_new` to these rows learns nothing from them. If missing values are not `allowed`, they
    /// are an error.
    pub fn apply(
        &mut self,
        table: &Table,
        choices: &Choices,
        is_new: bool,
        allowed: bool,
    ) -> Result<Vec<Column>> {
        if !is_new && self.terms().is_ok() && self.has_dot() {
            let named = table.given().iter().filter(|column| !column.name.is_empty());
            self.dot = named.map(|column| column.name.clone()).collect();
        }
        let terms = self.terms().map_err(|why| table.fault(format!("in the formula, {why}")))?;
        let (headings, complete) = (Headings::new(table), vec![true; table.rows()]);
        let mut reader = Reader { table, headings, choices, design: self, is_new, complete };
        for name in terms.names() {
            let (column, gaps) = reader.gaps(&name)?;
            if let Some(&first) = gaps.first().filter(|_| !allowed) {
                return Err(missing_cell(table, first, column, gaps.len(), false));
            }
            gaps.into_iter().for_each(|row| reader.complete[row] = false);
        }
        let columns = reader.matrix(&terms)?;
        for (name, values) in &columns {
            let is_bad = |&row: &usize| reader.complete[row] && !values[row].is_finite();
            if let Some(row) = (0..table.rows()).find(is_bad) {
                let problem = format!("the formula's {} is {}", quoted(name), values[row]);
                return Err(reader.row_fault(Some(row), problem));
            }
        }
        Ok(columns.into_iter().map(|(name, values)| Column::numbers(&name, values)).collect())
    }

    fn has_dot(&self) -> bool {
        let mut names = Vec::new();
        syntax::parse(self.formula.trim_start_matches('~'))
            .iter()
            .for_each(|all| all.names(&mut names));
        names.iter().any(|name| name == ".")
    }

    /// Drops the intercept, unless it is the only column.
    pub fn without_intercept(columns: &mut Vec<Column>) {
        if columns.len() > 1 && columns[0].name == INTERCEPT {
            columns.remove(0);
        }
    }
}

impl Reader<'_> {
    fn matrix(&mut self, terms: &Terms) -> Result<Block> {
        let (rows, mut variables) = (self.table.rows(), BTreeMap::new());
        for &at in terms.terms.iter().flatten() {
            if let std::collections::btree_map::Entry::Vacant(entry) = variables.entry(at) {
                let expr = &terms.variables[at];
                entry.insert(match self.values(expr)? {
                    Values::Truths(codes) => Values::Factor(Levels::of_truths(), codes),
                    other => other,
                });
            }
        }
        let mut columns =
            Block::from_iter(terms.intercept.then(|| (INTERCEPT.into(), vec![1.0; rows])));
        let mut has_constant = terms.intercept;
        for (index, term) in terms.terms.iter().enumerate() {
            let mut product = vec![(String::new(), vec![1.0; rows])];
            for &at in term {
                let (expr, values) = (&terms.variables[at], &variables[&at]);
                // With no intercept, the first factor takes its place.
                let contrasts = matches!(values, Values::Factor(..))
                    && std::mem::replace(&mut has_constant, true)
                    && terms.has_contrasts(index, at);
                let width = match values {
                    Values::Factor(levels, _) => levels.labels.len(),
                    Values::Matrix(all) => all.len(),
                    _ => 1,
                };
                let count = product.len().saturating_mul(width).saturating_add(columns.len());
                if count.saturating_mul(rows.max(1000)) > MAX_CELLS {
                    return Err(self.too_large(expr, count));
                }
                product = interact(&product, &self.block(expr, values, contrasts)?);
            }
            columns.extend(product);
        }
        match columns.is_empty() {
            true => Err(self.table.fault("the formula has no columns")),
            false => Ok(columns),
        }
    }

    fn too_large(&self, expr: &Expr, columns: usize) -> TableError {
        let size =
            format!("{} of {}", counted(columns, "column"), counted(self.table.rows(), "row"));
        self.fault(
            expr,
            &format!("would make {size}, and the limit is {} numbers", grouped(MAX_CELLS)),
        )
        .hint("for many groups, index a vector of effects by an array of ints")
    }

    /// The columns of one variable.
    fn block(&self, expr: &Expr, values: &Values, contrasts: bool) -> Result<Block> {
        let named = |suffix: &str, values: Vec<f64>| (format!("{expr}{suffix}"), values);
        let (Levels { labels, ordered }, codes) = match values {
            Values::Factor(levels, codes) => (levels, codes),
            Values::Numbers(x) | Values::Truths(x) => return Ok(vec![named("", x.clone())]),
            Values::Matrix(all) if all.len() == 1 => return Ok(vec![named("", all[0].clone())]),
            Values::Matrix(all) => {
                return Ok((1..).zip(all).map(|(k, x)| named(&k.to_string(), x.clone())).collect());
            }
        };
        let coded = |value: &dyn Fn(usize) -> f64| {
            codes
                .iter()
                .map(|&code| if code.is_nan() { code } else { value(code as usize) })
                .collect()
        };
        if labels.len() < 2 {
            let hint = message!["leave it out, or list its other levels with ", Setting::Levels];
            return Err(self.fault(expr, "has only one level").hint(hint));
        } else if !(contrasts && *ordered) {
            let levels = labels.iter().enumerate().skip(usize::from(contrasts));
            let indicator =
                |(at, label): (usize, &String)| named(label, coded(&|code| (code == at).into()));
            return Ok(levels.map(indicator).collect());
        } else if labels.len() > MAX_DEGREE {
            return Err(self.fault(expr, &format!("is ordered, and has over {MAX_DEGREE} levels")));
        }
        let scores: Vec<f64> = (0..labels.len()).map(|at| at as f64).collect();
        let trends = polynomials::evaluate(&scores, &polynomials::fit(&scores, labels.len() - 1));
        let trend = |(degree, trend): (usize, &Vec<f64>)| {
            let suffix = [".L", ".Q", ".C"].get(degree - 1).map(|&suffix| suffix.to_owned());
            named(&suffix.unwrap_or(format!("^{degree}")), coded(&|code| trend[code]))
        };
        Ok((1..).zip(&trends).map(trend).collect())
    }
}

/// All products of two blocks' columns, with those of the first changing fastest.
fn interact(first: &Block, second: &Block) -> Block {
    let pairs = second.iter().flat_map(|b| first.iter().map(move |a| (a, b)));
    let product = |((left, a), (right, b)): (&Named, &Named)| {
        let name = if left.is_empty() { right.clone() } else { format!("{left}:{right}") };
        // Adding zero turns a negative zero into a plain one.
        (name, a.iter().zip(b).map(|(a, b)| a * b + 0.0).collect())
    };
    pairs.map(product).collect()
}
