//! New data for a program that has been fitted: the same labels and columns, and other rows.

use hmcc_common::error::Error;
use hmcc_common::error::table::{Result, TableError};
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_compiler::{Data, DataValue, DataVariable, Extent};

use crate::bind::{Bound, bind};
use crate::context::{Context, is_group_index, value_of};
use crate::inputs::Inputs;
use crate::inputs::coding::{Coding, LabelSet};
use crate::plan::Plan;
use crate::sources::DataSources;
use crate::table::numbers::is_number;
use crate::training::Training;

/// New data, fitted to the coding of the data that a model was fitted to.
#[derive(Clone, Debug)]
pub struct Rebound {
    /// The program with the new data.
    pub inputs: Inputs,
    /// The optional variables that the new rows lack. Each holds a placeholder of the right sizes.
    pub absent: Vec<String>,
    /// The variables that keep their values from the fit.
    pub kept: Vec<String>,
}

impl Inputs {
    /// Reads new data as these inputs were read.
    ///
    /// Labels keep their codes, and one that is new is an error. A variable that `given` lacks keeps
    /// its value, unless it has one for each of the rows that `given` replaces. Then it is an error,
    /// unless it is `optional`, as an outcome is.
    pub fn rebind(
        &self,
        given: &DataSources,
        optional: &[String],
    ) -> std::result::Result<Rebound, Error> {
        if !given.choices.levels.is_empty() {
            return Err(Error::Setting(message![
                "new data take their ",
                Setting::Levels,
                " from the fit"
            ]));
        }
        let training = Training { data: &self.data, coding: &self.coding, optional };
        given.with_context(self.source.program(), Some(training), |context| {
            let mut plan = Plan::new(context)?;
            training.check_codes(context)?;
            let replaced_sizes = replaced_sizes(&plan, &training);
            for (at, table) in context.tables.iter().enumerate() {
                if plan.bindings.iter().all(|one| one.table != at) {
                    let problem =
                        format!("it has no column that the model uses, only {}", table.headings());
                    return Err(table.fault(problem).into());
                }
            }
            let blank = plan.without_incomplete(optional);
            let Bound { mut data, coding, notes } = bind(&plan)?;
            for (size, rows) in blank {
                if !data.contains(&size) {
                    data.insert(&size, rows);
                }
            }
            let (absent, kept) = training.complete(context, &mut data, &replaced_sizes)?;
            let stale = |set: &LabelSet| labels_rows(context, set, &replaced_sizes);
            let mut sets: Vec<LabelSet> =
                self.coding.sets.iter().filter(|set| !stale(set)).cloned().collect();
            sets.extend(coding.sets.into_iter().filter(stale));
            let coding = Coding { sets, ..self.coding.clone() };
            let mut access = self.access.clone();
            access.restrict(given.access.clone());
            let inputs = Self {
                source: self.source.clone(),
                data,
                origins: given.origins.clone(),
                coding,
                notes,
                access,
            };
            Ok(Rebound { inputs, absent, kept })
        })
    }
}

/// Whether a set's labels are the names of rows with one of these sizes.
fn labels_rows(context: &Context, set: &LabelSet, sizes: &[Extent]) -> bool {
    let has_them = |one: &DataVariable| {
        one.sizes.first().is_some_and(|rows| sizes.contains(rows))
            && set.dimensions.contains(&(one.name.clone(), 0))
    };
    set.variables.is_empty() && context.schema.data.iter().any(has_them)
}

/// The first sizes of the variables whose rows are new.
fn replaced_sizes(plan: &Plan, training: &Training) -> Vec<Extent> {
    let context = plan.context;
    let mut replaced_sizes = Vec::new();
    for (at, variable) in context.variables() {
        let is_keyed = plan.bindings.iter().any(|one| one.variable == at && one.key.is_some());
        match variable.axes.first() {
            Some(&axis)
                if plan.is_grouping(axis) || (is_keyed && Training::is_fixed(context, axis)) => {}
            Some(_) if plan.gives(at) || context.values.contains(&variable.name) => {
                replaced_sizes.push(variable.sizes[0].clone())
            }
            None if context
                .values
                .get(&variable.name)
                .is_some_and(|new| Some(new) != training.data.get(&variable.name)) =>
            {
                replaced_sizes.push(Extent::Variable(variable.name.clone()));
            }
            _ => {}
        }
    }
    replaced_sizes
}

impl Plan<'_> {
    /// Unbinds the optional variables that have missing values, and returns their numbers of rows.
    fn without_incomplete(&mut self, optional: &[String]) -> Vec<(String, usize)> {
        let (context, mut sizes) = (self.context, Vec::new());
        for at in (0..self.bindings.len()).rev() {
            let (binding, variable) = (&self.bindings[at], self.variable(&self.bindings[at]));
            let table = context.tables[binding.table];
            let has_gap = |&column: &usize| {
                (0..table.rows()).any(|row| table.columns[column].is_missing(row))
            };
            let is_key = self.keys.iter().any(|key| key.repeats == Some(at));
            if optional.contains(&variable.name)
                && !is_key
                && binding.columns.iter().flatten().any(has_gap)
            {
                if let Extent::Variable(size) = &variable.sizes[0] {
                    sizes.push((size.clone(), table.rows()));
                }
                self.bindings.remove(at);
                self.keys
                    .iter_mut()
                    .filter_map(|key| key.repeats.as_mut())
                    .filter(|later| **later > at)
                    .for_each(|later| *later -= 1);
            }
        }
        sizes
    }
}

impl Training<'_> {
    /// JSON has codes, which could not be told from labels that are numbers.
    fn check_codes(&self, context: &Context) -> Result<()> {
        for variable in context.schema.data.iter().filter(|one| is_group_index(one)) {
            let (name, set) = (&variable.name, self.coding.values(&variable.name));
            if let Some(source) = context.values.source(name)
                && set.is_some_and(|set| set.labels.iter().any(|label| is_number(label)))
            {
                let problem =
                    format!("`{name}` has numbers as labels, so these may be labels or codes");
                return Err(TableError::new(source, problem).hint("give the labels in a table"));
            }
        }
        Ok(())
    }

    /// Fills in what the new data lack, and names what is absent and what is kept.
    fn complete(
        &self,
        context: &Context,
        data: &mut Data,
        replaced_sizes: &[Extent],
    ) -> Result<(Vec<String>, Vec<String>)> {
        for variable in &context.schema.data {
            let dims =
                context.values.get(&variable.name).map(|value| value.dims()).unwrap_or_default();
            for (size, length) in
                variable.sizes.iter().zip(dims).filter(|(size, _)| replaced_sizes.contains(size))
            {
                match size {
                    Extent::Variable(size) if !data.contains(size) => data.insert(size, length),
                    _ => {}
                }
            }
        }
        let (mut absent, mut kept, mut lacking) = (Vec::new(), Vec::new(), Vec::new());
        for variable in &context.schema.data {
            let name = &variable.name;
            let Some(old) = self.data.get(name).filter(|_| !data.contains(name)) else { continue };
            let has_elements = old.numbers().is_none_or(|numbers| !numbers.is_empty());
            if !is_per_row(context, variable, replaced_sizes) {
                data.merge(Data::named("the data of the fit").with(name, old));
                kept.push(name.clone());
            } else if let Some(value) =
                placeholder(variable, &old, data).filter(|_| self.optional.contains(name))
            {
                data.insert(name, value);
                absent.push(name.clone());
            } else if has_elements {
                lacking.push(variable);
            }
        }
        if lacking.is_empty() { Ok((absent, kept)) } else { Err(context.missing_arrays(&lacking)) }
    }
}

fn is_per_row(context: &Context, variable: &DataVariable, replaced_sizes: &[Extent]) -> bool {
    let is_new = |name: &String| {
        let first = context
            .schema
            .data
            .iter()
            .find(|one| one.name == *name)
            .and_then(|one| one.sizes.first());
        replaced_sizes.contains(&Extent::Variable(name.clone()))
            || first.is_some_and(|first| replaced_sizes.contains(first))
    };
    variable.sizes.iter().enumerate().any(|(at, size)| match size {
        Extent::Computed { variables, .. } if variables.iter().any(is_new) => true,
        // New values for each predictor do not make the rows of `matrix[N, K]` new.
        _ => {
            replaced_sizes.contains(size)
                && (at == 0 || !context.schema.axes[variable.axes[at]].sizes_parameters)
        }
    })
}

/// A value within the variable's bounds, at its new sizes.
fn placeholder(variable: &DataVariable, old: &DataValue, data: &Data) -> Option<DataValue> {
    let sizes = variable.sizes.iter().map(|size| value_of(size, data).map(|size| size as usize));
    let dims: Vec<usize> = sizes.collect::<Option<_>>()?;
    let lower = variable
        .lower
        .as_ref()
        .filter(|_| variable.integer)
        .and_then(|lower| value_of(lower, data));
    let first = old.numbers()?.first().copied().unwrap_or_default();
    // A count with no stated bound must still not exceed its new number of trials.
    let is_count = variable.integer && !variable.category && !variable.index && first >= 0.0;
    let value = lower.unwrap_or(if is_count && variable.lower.is_none() { 0.0 } else { first });
    let count = dims
        .iter()
        .try_fold(1_usize, |count, &size| count.checked_mul(size))
        .filter(|&count| count <= i32::MAX as usize)?;
    DataValue::array(&dims, &vec![value; count]).ok()
}
