//! Numbers the groups of one axis, with one set of labels for all its columns in all tables.

pub(crate) mod labels;
pub(crate) mod levels;
mod order;

use std::collections::{HashMap, HashSet};

use hmcc_common::error::table::{Result, TableError, quoted, quoted_series};
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_compiler::{DataVariable, Extent};

use crate::context::{is_group_index, value_of};
use crate::inputs::coding::LabelSet;
use crate::plan::Plan;
use crate::plan::columns::as_heading;
use crate::plan::rows::KeptRows;
use crate::table::Categories;
use crate::table::numbers::is_number;
use labels::LabelColumn;
use labels::OTHERS;

/// What a column of labels is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// A binding, and the position of the column in it.
    Int(usize, usize),
    Key(usize),
}

/// The coding of one axis.
pub(super) struct Coded {
    /// There are none where the numbers in the tables are the codes.
    pub set: Option<LabelSet>,
    /// How many groups there are, if the tables show that.
    pub count: Option<usize>,
    /// Each column's code for each row that is kept. A key's is 0 where the fit has no such group.
    pub codes: HashMap<Role, Vec<f64>>,
}

impl Coded {
    /// The codes that occur in the data, as the bits of their reals.
    pub fn used(&self) -> HashSet<u64> {
        let ints = self.codes.iter().filter(|(role, _)| matches!(role, Role::Int(..)));
        ints.flat_map(|(_, codes)| codes).map(|code| code.to_bits()).collect()
    }
}

/// The columns and the variables that hold the labels of one axis.
pub(super) struct Groups<'a> {
    pub plan: &'a Plan<'a>,
    pub axis: usize,
    /// The ints that hold labels, whether or not a table gives them.
    pub members: Vec<&'a DataVariable>,
    pub columns: Vec<(Role, LabelColumn<'a>)>,
    pub chosen: Option<Vec<String>>,
}

impl<'a> Groups<'a> {
    pub fn code(plan: &'a Plan<'a>, rows: &KeptRows, axis: usize) -> Result<Option<Coded>> {
        let groups = Self::gather(plan, rows, axis)?;
        if groups.columns.is_empty() && groups.chosen.is_none() {
            return Ok(None);
        }
        let set = match &plan.context.training {
            Some(training) => training.labels(plan.context, axis).cloned(),
            None => groups.labels()?.map(|labels| groups.set(labels)),
        };
        let count = match (&set, &plan.context.training) {
            (Some(set), _) => Some(set.labels.len()),
            (None, Some(training)) => training.length(plan.context, axis),
            (None, None) => groups.largest()?,
        };
        // New rows that are told apart by an identifier have identifiers of their own.
        let set = match (set, count, groups.order_of_key()) {
            (None, None, Some(labels)) => Some(groups.set(labels)),
            (set, ..) => set,
        };
        let count = count.or(set.as_ref().map(|set| set.labels.len()));
        let codes = groups
            .columns
            .iter()
            .map(|(role, found)| Ok((*role, groups.codes(*role, found, set.as_ref())?)));
        Ok(Some(Coded { codes: codes.collect::<Result<_>>()?, set, count }))
    }

    fn gather(plan: &'a Plan<'a>, rows: &KeptRows, axis: usize) -> Result<Self> {
        let context = plan.context;
        let chosen = plan
            .keyed_headings(axis)
            .map_or_else(|| plan.chosen_levels(axis), |all| Ok(Some(all)))?;
        let stored = context.training.as_ref().and_then(|training| training.labels(context, axis));
        // An int that names no group takes numbers as they are, and not their ranks.
        let ranks_words = |all: &Categories| {
            all.ordered && all.levels.iter().any(|one| one.parse::<f64>().is_err())
        };
        let is_ordered = |at| {
            plan.bindings.iter().filter(|one| one.variable == at).any(|one| {
                let columns = &context.tables[one.table].columns;
                let mut own = one.columns.iter().flatten().map(|&column| &columns[column]);
                own.any(|column| column.categories.as_ref().is_some_and(ranks_words))
            })
        };
        let members: Vec<_> = context
            .variables()
            .filter(|&(at, one)| {
                let has_levels = context.choices.levels.contains_key(&one.name)
                    || (chosen.is_some() && one.lower == Some(Extent::Constant(1.0)))
                    || stored.is_some_and(|set| set.variables.contains(&one.name));
                one.values == Some(axis) && (is_group_index(one) || has_levels || is_ordered(at))
            })
            .collect();
        let mut columns = Vec::new();
        let found = |table: usize, column, rows: &[usize]| {
            LabelColumn::new(context.tables[table], column, rows, context.choices.decimal)
        };
        for (at, binding) in plan.bindings.iter().enumerate() {
            if members.iter().any(|(member, _)| *member == binding.variable) {
                for (place, column) in binding.columns.iter().enumerate() {
                    let Some(column) = *column else { continue };
                    columns.push((
                        Role::Int(at, place),
                        found(binding.table, column, &rows.present(at, binding.table, column))?,
                    ));
                }
            }
        }
        for (at, key) in plan.keys.iter().enumerate().filter(|(_, key)| key.axis == axis) {
            columns.push((Role::Key(at), found(key.table, key.column, rows.of_key(at))?));
        }
        Ok(Self {
            plan,
            axis,
            members: members.into_iter().map(|(_, one)| one).collect(),
            columns,
            chosen,
        })
    }

    pub fn found(&self) -> impl Iterator<Item = &LabelColumn<'a>> + Clone {
        self.columns.iter().map(|(_, found)| found)
    }

    pub fn keys(&self) -> impl Iterator<Item = &LabelColumn<'a>> {
        self.columns.iter().filter(|(role, _)| matches!(role, Role::Key(_))).map(|(_, found)| found)
    }

    pub fn name(&self) -> String {
        let sizes = &self.plan.context.schema.axes[self.axis].sizes;
        let key = self.keys().next().map(|key| &key.table.columns[key.column].name);
        self.members
            .first()
            .map(|one| &one.name)
            .or(key)
            .or(sizes.first())
            .cloned()
            .unwrap_or_default()
    }

    pub fn set(&self, labels: Vec<String>) -> LabelSet {
        let first = match self.members.first().map(|one| &one.lower) {
            Some(Some(Extent::Constant(lower)))
                if !self.members.iter().any(|one| one.index || one.category) =>
            {
                *lower as i32
            }
            _ => 1,
        };
        let dimensions = self.plan.context.schema.axes[self.axis].dimensions.clone();
        let variables = self.members.iter().map(|one| one.name.clone()).collect();
        LabelSet { name: self.name(), labels, first, variables, dimensions }
    }

    /// Rows that nothing else refers to stay in the order of their first table.
    pub fn order_of_key(&self) -> Option<Vec<String>> {
        let key = self.keys().next().filter(|_| !self.plan.is_grouping(self.axis))?;
        Some(labels::distinct(key.labels().chain(self.keys().flat_map(LabelColumn::labels))))
    }

    /// The number of groups, if the program or the other data state it.
    pub fn given_length(&self) -> Option<f64> {
        let context = self.plan.context;
        let sizes = context.schema.axes[self.axis]
            .sizes
            .iter()
            .filter_map(|size| context.values.get(size)?.number());
        let bounds =
            self.members.iter().filter_map(|one| value_of(one.upper.as_ref()?, context.values));
        sizes.chain(bounds).next()
    }

    /// The number of groups where the tables' numbers are the codes.
    fn largest(&self) -> Result<Option<usize>> {
        let context = self.plan.context;
        let size = context.schema.axes[self.axis].sizes.first();
        if self.given_length().is_some() || (size.is_none() && self.keys().next().is_none()) {
            return Ok(self.given_length().map(|length| length as usize));
        }
        let numbers = self.found().flat_map(|found| {
            found.numbers.iter().flatten().enumerate().map(move |(at, &x)| (x, found, at))
        });
        let Some((largest, found, at)) = numbers.clone().max_by(|a, b| a.0.total_cmp(&b.0)) else {
            return Ok(None);
        };
        // A few groups may have no rows, but identifiers such as 27001 are not places.
        let different = numbers.map(|(x, ..)| x.to_bits()).collect::<HashSet<_>>().len();
        if largest > (2 * different + 10) as f64 {
            let (name, size) = (self.name(), size.map_or("SIZE", String::as_str));
            let problem = format!(
                "would make `{size}` far more than the {different} values that `{name}` has"
            );
            return Err(found
                .fault(at, &problem)
                .hint(message![
                    "if they are identifiers, number them with ",
                    Setting::Levels.of(&name, &[OTHERS])
                ])
                .hint(message!["if not, give ", Setting::Set.of(size, &["NUMBER"])]));
        }
        Ok(Some(largest as usize))
    }

    fn codes(&self, role: Role, found: &LabelColumn, set: Option<&LabelSet>) -> Result<Vec<f64>> {
        let is_new = self.plan.context.training.is_some();
        let each: Vec<f64> = match (set, &found.numbers) {
            (None, Some(numbers)) => numbers.clone(),
            (None, None) => {
                let at = found.cells.iter().position(|(cell, _)| !is_number(cell));
                return Err(found.fault(
                    at.unwrap_or(0),
                    &format!("is a label, but the fit had numbers for `{}`", self.name()),
                ));
            }
            // Words in --levels name the codes of a column of numbers.
            (Some(set), Some(numbers))
                if !is_new && !set.labels.iter().any(|label| is_number(label)) =>
            {
                numbers.clone()
            }
            (Some(set), _) => {
                let ids = set.labels.iter().map(|label| labels::identity(label));
                let codes = || (i64::from(set.first)..).map(|code| code as f64);
                let index: HashMap<String, f64> =
                    ids.zip(codes()).chain(set.labels.iter().cloned().zip(codes())).collect();
                let is_spare =
                    is_new && matches!(role, Role::Key(_)) && self.plan.is_grouping(self.axis);
                let headings =
                    self.plan.matrix_across(self.axis).into_iter().flat_map(|_| &set.labels);
                let headings: HashMap<String, f64> =
                    headings.map(|label| as_heading(label)).zip(codes()).collect();
                let code = |at: usize| match index
                    .get(&*found.cells[at].0)
                    .or(index.get(&*found.label(at)))
                    .or_else(|| headings.get(&as_heading(&found.cells[at].0)))
                {
                    Some(&code) => Ok(code),
                    None if is_spare => Ok(0.0),
                    None if !headings.is_empty() => {
                        let all = quoted_series(set.labels.iter(), 12);
                        Err(found.fault(at, &format!("is not one of the matrix's columns, {all}")))
                    }
                    None => Err(unknown(found, at, set, is_new)),
                };
                (0..found.cells.len()).map(code).collect::<Result<_>>()?
            }
        };
        Ok(found.places.iter().map(|&at| each[at]).collect())
    }
}

fn unknown(found: &LabelColumn, at: usize, set: &LabelSet, is_new: bool) -> TableError {
    let whose = if is_new { "that the fit has" } else { "given" };
    let fault = found.fault(at, &format!("is not among the labels {whose} for `{}`", set.name));
    let normalised = labels::normalised(&found.cells[at].0);
    let fault = match set.labels.iter().find(|label| labels::normalised(label) == normalised) {
        Some(near) => {
            return fault.hint(format!(
                "it differs only in case, spacing or punctuation from {}",
                quoted(near)
            ));
        }
        None => fault.hint(format!("they are {}", quoted_series(set.labels.iter(), 12))),
    };
    let hint = message![
        "if it is a new group, draw its effects with ",
        Setting::NewGroups.naming(&set.name)
    ];
    if is_new { fault.hint(hint) } else { fault }
}
