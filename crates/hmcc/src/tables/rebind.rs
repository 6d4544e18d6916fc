//! New data for a program that has been fitted: the same labels and columns, and other rows.

use hmcc_compiler::{Data, DataValue, DataVariable, Extent};

use super::bind::{Bound, bind};
use super::numbers::is_number;
use super::plan::Plan;
use super::{Coding, DataSources, Job, LabelSet, Result, TableError, names_groups, value_of};
use crate::{Error, Inputs};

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

/// The data of the fit.
#[derive(Clone, Copy)]
pub(super) struct Training<'a> {
    pub data: &'a Data,
    pub coding: &'a Coding,
    /// The variables that new rows may lack.
    pub optional: &'a [String],
}

impl<'a> Training<'a> {
    /// Whether the places of an axis must stay those of the fit.
    fn is_fixed(job: &Job, axis: usize) -> bool {
        let mut members = job.variables().filter(|(_, one)| one.values == Some(axis));
        job.schema.axes[axis].sizes_parameters || members.any(|(_, one)| one.axes[0] != axis)
    }

    pub fn labels(&self, job: &Job, axis: usize) -> Option<&'a LabelSet> {
        let dimensions = &job.schema.axes[axis].dimensions;
        let is_ours = |set: &&LabelSet| match set.variables.first() {
            Some(name) => job.calls(name, axis),
            // The headings of a matrix are no labels of the ints that index it.
            None => set.dimensions == *dimensions && job.members(axis).next().is_none(),
        };
        self.coding.sets.iter().find(is_ours).filter(|_| Self::is_fixed(job, axis))
    }

    pub fn length(&self, job: &Job, axis: usize) -> Option<usize> {
        let sizes =
            job.schema.axes[axis].sizes.iter().filter_map(|size| self.data.get(size)?.number());
        let along = job.schema.axes[axis]
            .dimensions
            .iter()
            .filter_map(|(name, at)| self.data.get(name)?.dims().get(*at).copied());
        let bounds =
            job.members(axis).filter_map(|(_, one)| value_of(one.upper.as_ref()?, self.data));
        sizes
            .chain(bounds)
            .map(|size| size as usize)
            .chain(along)
            .next()
            .filter(|_| Self::is_fixed(job, axis))
    }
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
            return Err(Error::setting("new data take their --levels from the fit"));
        }
        let training = Training { data: &self.data, coding: &self.coding, optional };
        given.with_job(self.source.program(), Some(training), |job| {
            let mut plan = Plan::new(job)?;
            training.check_codes(job)?;
            let renewed = renewed(&plan, &training);
            if let Some(table) = job
                .tables
                .iter()
                .enumerate()
                .find(|(at, _)| plan.bindings.iter().all(|one| one.table != *at))
            {
                let problem =
                    format!("it has no column that the model uses, only {}", table.1.headings());
                return Err(table.1.fault(problem).into());
            }
            let blank = plan.without_incomplete(optional);
            let Bound { mut data, coding, notes } = bind(&plan)?;
            blank.into_iter().for_each(|(size, rows)| {
                if !data.contains(&size) {
                    data.insert(&size, rows)
                }
            });
            let (absent, kept) = training.complete(job, &mut data, &renewed)?;
            let stale = |set: &LabelSet| {
                set.variables.is_empty()
                    && renewed.iter().any(|rows| {
                        let along = |one: &DataVariable| {
                            one.sizes.first() == Some(rows)
                                && set.dimensions.contains(&(one.name.clone(), 0))
                        };
                        job.schema.data.iter().any(along)
                    })
            };
            let mut sets: Vec<LabelSet> =
                self.coding.sets.iter().filter(|set| !stale(set)).cloned().collect();
            sets.extend(coding.sets.into_iter().filter(stale));
            let coding = Coding { sets, ..self.coding.clone() };
            let inputs = Self {
                source: self.source.clone(),
                data,
                origins: given.origins.clone(),
                coding,
                notes,
            };
            Ok(Rebound { inputs, absent, kept })
        })
    }
}

/// The first sizes of the variables whose rows are new.
fn renewed(plan: &Plan, training: &Training) -> Vec<Extent> {
    let job = plan.job;
    let mut renewed = Vec::new();
    for (at, variable) in job.variables() {
        let is_keyed = plan.bindings.iter().any(|one| one.variable == at && one.key.is_some());
        match variable.axes.first() {
            Some(&axis)
                if plan.is_grouping(axis) || (is_keyed && Training::is_fixed(job, axis)) => {}
            Some(_) if plan.gives(at) || job.values.contains(&variable.name) => {
                renewed.push(variable.sizes[0].clone())
            }
            None if job
                .values
                .get(&variable.name)
                .is_some_and(|new| Some(new) != training.data.get(&variable.name)) =>
            {
                renewed.push(Extent::Variable(variable.name.clone()));
            }
            _ => {}
        }
    }
    renewed
}

impl Plan<'_> {
    /// Unbinds the optional variables that have gaps, and gives the sizes that they still show.
    fn without_incomplete(&mut self, optional: &[String]) -> Vec<(String, usize)> {
        let (job, mut sizes) = (self.job, Vec::new());
        for at in (0..self.bindings.len()).rev() {
            let (binding, variable) = (&self.bindings[at], self.variable(&self.bindings[at]));
            let table = job.tables[binding.table];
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
    fn check_codes(&self, job: &Job) -> Result<()> {
        for variable in job.schema.data.iter().filter(|one| names_groups(one)) {
            let (name, set) = (&variable.name, self.coding.values(&variable.name));
            if let Some(source) = job.values.source(name)
                && set.is_some_and(|set| set.labels.iter().any(|label| is_number(label)))
            {
                let problem =
                    format!("`{name}` has numbers as labels, so these may be labels or codes");
                return Err(TableError::new(source, problem).fix("give the labels in a table"));
            }
        }
        Ok(())
    }

    /// Fills in what the new data lack, and names what is absent and what is kept.
    fn complete(
        &self,
        job: &Job,
        data: &mut Data,
        renewed: &[Extent],
    ) -> Result<(Vec<String>, Vec<String>)> {
        for variable in &job.schema.data {
            let dims = job.values.get(&variable.name).map(|value| value.dims()).unwrap_or_default();
            for (size, length) in
                variable.sizes.iter().zip(dims).filter(|(size, _)| renewed.contains(size))
            {
                match size {
                    Extent::Variable(size) if !data.contains(size) => data.insert(size, length),
                    _ => {}
                }
            }
        }
        let (mut absent, mut kept, mut lacking) = (Vec::new(), Vec::new(), Vec::new());
        for variable in &job.schema.data {
            let name = &variable.name;
            let Some(old) = self.data.get(name).filter(|_| !data.contains(name)) else { continue };
            let has_elements = old.numbers().is_none_or(|numbers| !numbers.is_empty());
            if !is_per_row(job, variable, renewed) {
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
        if lacking.is_empty() { Ok((absent, kept)) } else { Err(job.lacks(&lacking)) }
    }
}

fn is_per_row(job: &Job, variable: &DataVariable, renewed: &[Extent]) -> bool {
    let is_new = |name: &String| {
        let first =
            job.schema.data.iter().find(|one| one.name == *name).and_then(|one| one.sizes.first());
        renewed.contains(&Extent::Variable(name.clone()))
            || first.is_some_and(|first| renewed.contains(first))
    };
    variable.sizes.iter().enumerate().any(|(at, size)| match size {
        Extent::Computed { variables, .. } if variables.iter().any(is_new) => true,
        // New values for each predictor do not make the rows of `matrix[N, K]` new.
        _ => {
            renewed.contains(size)
                && (at == 0 || !job.schema.axes[variable.axes[at]].sizes_parameters)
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
