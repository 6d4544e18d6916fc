//! Numbers the groups of one axis, with one set of labels for all its columns in all tables.

use std::collections::{HashMap, HashSet};

use hmcc_compiler::{DataVariable, Extent};

use super::error::{quoted, series};
use super::levels::{self, Found, OTHERS};
use super::plan::Plan;
use super::rows::Rows;
use super::{LabelSet, Result, TableError, names_groups, totals, value_of};

/// What a column of labels is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// A binding, and the place among its columns.
    Int(usize, usize),
    Key(usize),
}

/// The outcome for one axis.
pub(super) struct Coded {
    /// There are none where the numbers in the tables are the codes.
    pub set: Option<LabelSet>,
    /// How many groups there are, if the tables show that.
    pub count: Option<usize>,
    /// Each column's code for each row that is kept. A key's is 0 where the fit has no such group.
    pub codes: HashMap<Role, Vec<f64>>,
}

pub(super) struct Groups<'a> {
    plan: &'a Plan<'a>,
    axis: usize,
    /// The ints that hold labels, whether or not a table gives them.
    members: Vec<&'a DataVariable>,
    columns: Vec<(Role, Found<'a>)>,
    chosen: Option<Vec<String>>,
}

impl<'a> Groups<'a> {
    pub fn code(plan: &'a Plan<'a>, rows: &Rows, axis: usize) -> Result<Option<Coded>> {
        let groups = Self::gather(plan, rows, axis)?;
        if groups.columns.is_empty() && groups.chosen.is_none() {
            return Ok(None);
        }
        let set = match &plan.job.training {
            Some(training) => training.labels(plan.job, axis).cloned(),
            None => groups.labels()?.map(|labels| groups.set(labels)),
        };
        let count = match (&set, &plan.job.training) {
            (Some(set), _) => Some(set.labels.len()),
            (None, Some(training)) => training.length(plan.job, axis),
            (None, None) => groups.largest()?,
        };
        // New rows that are told apart by an identifier have identifiers of their own.
        let set = match (set, count, groups.own_order()) {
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

    fn gather(plan: &'a Plan<'a>, rows: &Rows, axis: usize) -> Result<Self> {
        let job = plan.job;
        let chosen = plan.chosen_levels(axis)?;
        let stored = job.training.as_ref().and_then(|training| training.labels(job, axis));
        let is_ordered = |at| {
            let mut bindings = plan.bindings.iter().filter(|one| one.variable == at);
            bindings.any(|one| {
                one.columns.iter().flatten().any(|&column| {
                    job.tables[one.table].columns[column]
                        .levels
                        .as_ref()
                        // An int that names no group takes numbers as they are, and not their ranks.
                        .is_some_and(|(all, ordered)| {
                            *ordered && all.iter().any(|one| one.parse::<f64>().is_err())
                        })
                })
            })
        };
        let members: Vec<_> = job
            .variables()
            .filter(|&(at, one)| {
                let has_levels = job.choices.levels.contains_key(&one.name)
                    || (chosen.is_some() && one.lower == Some(Extent::Constant(1.0)))
                    || stored.is_some_and(|set| set.variables.contains(&one.name));
                one.values == Some(axis) && (names_groups(one) || has_levels || is_ordered(at))
            })
            .collect();
        let mut columns = Vec::new();
        let found = |table: usize, column, rows| {
            Found::new(job.tables[table], column, rows, job.choices.decimal)
        };
        for (at, binding) in plan.bindings.iter().enumerate() {
            if members.iter().any(|(member, _)| *member == binding.variable) {
                for (place, column) in binding.columns.iter().enumerate() {
                    let Some(column) = *column else { continue };
                    columns.push((
                        Role::Int(at, place),
                        found(binding.table, column, rows.of_binding(at))?,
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

    fn found(&self) -> impl Iterator<Item = &Found<'a>> + Clone {
        self.columns.iter().map(|(_, found)| found)
    }

    fn keys(&self) -> impl Iterator<Item = &Found<'a>> {
        self.columns.iter().filter(|(role, _)| matches!(role, Role::Key(_))).map(|(_, found)| found)
    }

    fn name(&self) -> String {
        let sizes = &self.plan.job.schema.axes[self.axis].sizes;
        let key = self.keys().next().map(|key| &key.table.columns[key.column].name);
        self.members
            .first()
            .map(|one| &one.name)
            .or(key)
            .or(sizes.first())
            .cloned()
            .unwrap_or_default()
    }

    fn set(&self, labels: Vec<String>) -> LabelSet {
        let first = match self.members.first().map(|one| &one.lower) {
            Some(Some(Extent::Constant(lower)))
                if !self.members.iter().any(|one| one.index || one.category) =>
            {
                *lower as i32
            }
            _ => 1,
        };
        let dimensions = self.plan.job.schema.axes[self.axis].dimensions.clone();
        let variables = self.members.iter().map(|one| one.name.clone()).collect();
        LabelSet { name: self.name(), labels, first, variables, dimensions }
    }

    /// Rows that nothing else refers to stay in the order of their first table.
    fn own_order(&self) -> Option<Vec<String>> {
        let key = self.keys().next().filter(|_| !self.plan.is_grouping(self.axis))?;
        Some(levels::distinct(key.labels().chain(self.keys().flat_map(Found::labels))))
    }

    /// The labels in the order of their codes, or none if the tables' numbers are the codes.
    fn labels(&self) -> Result<Option<Vec<String>>> {
        let listed: HashSet<&str> = self.plan.vouched(self.axis).map(String::as_str).collect();
        levels::check_alike(&self.found().collect::<Vec<_>>(), &listed)?;
        self.check_words(&listed)?;
        let categories = self.plan.categories(self.axis).flat_map(|(levels, _)| levels);
        let mut sorted = levels::distinct(self.found().flat_map(Found::labels));
        levels::sort(&mut sorted);
        let all = levels::distinct(categories.chain(&sorted).map(Into::into));
        if let Some(chosen) = &self.chosen {
            let others = all.iter().filter(|label| !listed.contains(label.as_str()));
            let each = |level: &String| {
                if level == OTHERS {
                    others.clone().cloned().collect()
                } else {
                    vec![level.clone()]
                }
            };
            let labels: Vec<String> = chosen.iter().flat_map(each).collect();
            return self.check_range(&labels, false).map(|()| Some(labels));
        } else if let Some(labels) = self.own_order() {
            return Ok(Some(labels));
        }
        let ids: Option<Vec<f64>> = all.iter().map(|label| label.parse().ok()).collect();
        match ids.filter(|_| self.found().all(|found| found.numbers.is_some())) {
            Some(ids) if self.are_codes(&ids, &all) => return Ok(None),
            // Years, or groups that count from zero, keep their order and their distances.
            Some(ids) if ids.windows(2).all(|pair| pair[1] - pair[0] == 1.0) => {}
            _ => self.check_order(&all)?,
        }
        self.check_range(&all, true).map(|()| Some(all))
    }

    /// Whether numbers mean themselves, and are not mere identifiers.
    fn are_codes(&self, ids: &[f64], labels: &[String]) -> bool {
        let is_value = |one: &&DataVariable| one.quantity.is_some() || one.category;
        let from_one = ids.first() == Some(&1.0);
        let axis = &self.plan.job.schema.axes[self.axis];
        let has_keys = self.keys().next().is_some();
        let given = match self.given_length() {
            Some(length) => !has_keys || ids.iter().all(|id| (1.0..=length).contains(id)),
            None => axis.sizes.is_empty() && !has_keys,
        };
        given
            || ids.iter().zip(1..).all(|(&id, code)| id == f64::from(code))
            || ids.iter().any(|id| id.fract() != 0.0)
            || self.members.iter().any(is_value)
            || (from_one && (axis.ordered.is_some() || self.by_position(labels).is_some()))
            || self.by_position(labels).is_some()
    }

    /// The number of groups, if the program or the other data state it.
    fn given_length(&self) -> Option<f64> {
        let job = self.plan.job;
        let sizes = job.schema.axes[self.axis]
            .sizes
            .iter()
            .filter_map(|size| job.values.get(size)?.number());
        let bounds =
            self.members.iter().filter_map(|one| value_of(one.upper.as_ref()?, job.values));
        sizes.chain(bounds).next()
    }

    /// The number of groups where the tables' numbers are the codes.
    fn largest(&self) -> Result<Option<usize>> {
        let job = self.plan.job;
        let size = job.schema.axes[self.axis].sizes.first();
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
            return Err(found.fault(at, &problem).fix(format!(
                "if they are identifiers, number them with --levels {name}={OTHERS}; if not, give --set {size}=NUMBER"
            )));
        }
        Ok(Some(largest as usize))
    }

    /// Refuses cells that are more likely slips than labels.
    fn check_words(&self, listed: &HashSet<&str>) -> Result<()> {
        for found in self.found() {
            let cells = || found.cells.iter().map(|(cell, _)| cell);
            if let Some(at) =
                cells().position(|cell| totals::says_total(cell) && !listed.contains(&**cell))
            {
                let fix =
                    format!("delete such rows, or list the label in --levels {}=", self.name());
                return Err(found.fault(at, "marks a row that sums up others").fix(fix));
            }
            let rounded = |cell: &str| {
                cell.contains(['e', 'E'])
                    && cell.replace(',', ".").parse::<f64>().is_ok_and(|x| x >= 1e11)
            };
            if let Some(at) = cells().position(|cell| found.numbers.is_some() && rounded(cell)) {
                return Err(found
                    .fault(at, "is an identifier that a spreadsheet has rounded")
                    .fix("format the column as text"));
            }
            if let Some(at) = found.stray_word().filter(|_| self.chosen.is_none()) {
                let fix = format!(
                    "correct it, or take all the cells as labels with --levels {}={OTHERS}",
                    self.name()
                );
                return Err(found.fault(at, "is a word in a column of numbers").fix(fix));
            }
        }
        let words = self.found().find(|found| found.numbers.is_none());
        let numbers = self.found().find(|found| found.numbers.is_some() && !found.cells.is_empty());
        if let (Some(words), Some(numbers), None) = (words, numbers, &self.chosen) {
            let (column, example) =
                (quoted(&words.table.columns[words.column].name), quoted(&words.cells[0].0));
            let problem = format!(
                "is a number, but {column} in {} names the same groups with labels such as {example}",
                words.table.name
            );
            return Err(numbers
                .fault(0, &problem)
                .fix("use the same labels in both, or give their order with --levels"));
        }
        Ok(())
    }

    /// Refuses to sort labels if another order would give another answer.
    fn check_order(&self, labels: &[String]) -> Result<()> {
        let (job, name) = (self.plan.job, self.name());
        let used = self.members.iter().find_map(|one| Some((one, one.quantity?)));
        let reason = match (used, job.schema.axes[self.axis].ordered, self.by_position(labels)) {
            (Some((one, span)), ..) if one.category => {
                format!("`{}` is an ordinal outcome ({})", one.name, job.place(span))
            }
            (Some((one, span)), ..) => {
                format!("{} uses `{}` as a number", job.place(span), one.name)
            }
            (_, Some(span), _) => format!("{} depends on it", job.place(span)),
            (_, _, Some(other)) => format!("`{other}` goes by their numbers"),
            _ => return Ok(()),
        };
        let fault = self.columns[0].1.fault(
            0,
            &format!("is a label of `{name}`, and the order of the labels matters, since {reason}"),
        );
        Err(needs_levels(fault, &name, labels))
    }

    /// A variable that refers to the groups by their numbers, with no labels to match.
    fn by_position(&self, labels: &[String]) -> Option<&str> {
        let job = self.plan.job;
        let sizes = &job.schema.axes[self.axis].sizes;
        let is_ours = |one: &DataVariable| {
            let names_one = one.sizes.is_empty()
                && one.lower == Some(Extent::Constant(1.0))
                && matches!(&one.upper, Some(Extent::Variable(size)) if sizes.contains(size));
            one.axes.contains(&self.axis)
                || names_one
                || self.members.iter().any(|member| member.name == one.name)
        };
        let given =
            job.schema.data.iter().find(|one| job.values.contains(&one.name) && is_ours(one));
        let across = self.plan.bindings.iter().find(|one| {
            self.plan.variable(one).axes.get(1) == Some(&self.axis)
                && self.plan.by_heading(one, labels).is_none()
        });
        given.or(across.map(|one| self.plan.variable(one))).map(|one| one.name.as_str())
    }

    /// Refuses labels that do not fit between literal bounds, or do not fill them `exactly`.
    fn check_range(&self, labels: &[String], exactly: bool) -> Result<()> {
        let first = f64::from(self.set(Vec::new()).first);
        for member in &self.members {
            let Some(Extent::Constant(upper)) = member.upper else { continue };
            let (room, count) = (upper - first + 1.0, labels.len() as f64);
            if count > room || (exactly && count < room) {
                let listed = series(labels.iter().map(|label| quoted(label)), 12);
                let problem = format!(
                    "`{}` runs from {first} to {upper}, but has {count} labels: {listed}",
                    member.name
                );
                let fault = TableError::new(&self.plan.job.place(member.span), problem);
                return Err(if count < room {
                    fault.fix("list them all with --levels")
                } else {
                    fault
                });
            }
        }
        Ok(())
    }

    fn codes(&self, role: Role, found: &Found, set: Option<&LabelSet>) -> Result<Vec<f64>> {
        let is_new = self.plan.job.training.is_some();
        let each: Vec<f64> = match (set, &found.numbers) {
            (None, Some(numbers)) => numbers.clone(),
            (None, None) => {
                let at = found.cells.iter().position(|(cell, _)| !super::numbers::is_number(cell));
                return Err(found.fault(
                    at.unwrap_or(0),
                    &format!("is a label, but the fit had numbers for `{}`", self.name()),
                ));
            }
            // Words in --levels name the codes of a column of numbers.
            (Some(set), Some(numbers))
                if !is_new && !set.labels.iter().any(|label| super::numbers::is_number(label)) =>
            {
                numbers.clone()
            }
            (Some(set), _) => {
                let ids = set.labels.iter().map(|label| {
                    label.parse().map_or_else(|_| label.clone(), |x| levels::id(label, x))
                });
                let codes = || (i64::from(set.first)..).map(|code| code as f64);
                let index: HashMap<String, f64> =
                    ids.zip(codes()).chain(set.labels.iter().cloned().zip(codes())).collect();
                let is_spare =
                    is_new && matches!(role, Role::Key(_)) && self.plan.is_grouping(self.axis);
                let code = |at: usize| match index
                    .get(&*found.cells[at].0)
                    .or(index.get(&*found.label(at)))
                {
                    Some(&code) => Ok(code),
                    None if is_spare => Ok(0.0),
                    None => Err(unknown(found, at, set, is_new)),
                };
                (0..found.cells.len()).map(code).collect::<Result<_>>()?
            }
        };
        Ok(found.places.iter().map(|&at| each[at]).collect())
    }
}

pub(super) fn needs_levels(fault: TableError, name: &str, labels: &[String]) -> TableError {
    fault.fix(format!("list the labels from first to last, as in {}", levels::option(name, labels)))
}

fn unknown(found: &Found, at: usize, set: &LabelSet, is_new: bool) -> TableError {
    let whose = if is_new { "that the fit has" } else { "given" };
    let fault = found.fault(at, &format!("is not among the labels {whose} for `{}`", set.name));
    let skeleton = levels::skeleton(&found.cells[at].0);
    let fault = match set.labels.iter().find(|label| levels::skeleton(label) == skeleton) {
        Some(near) => {
            return fault.fix(format!("it differs only in case or spacing from {}", quoted(near)));
        }
        None => fault
            .fix(format!("they are {}", series(set.labels.iter().map(|label| quoted(label)), 12))),
    };
    if is_new {
        fault.fix("to predict for a group without data, fit again with it in --levels or in the table of groups")
    } else {
        fault
    }
}
