//! New data with groups that a fit never saw. The fit's data gain those groups, with no rows.

use std::collections::HashSet;

use hmcc_common::error::Error;
use hmcc_common::error::table::{TableError, quoted, quoted_series};
use hmcc_common::words::counted;
use hmcc_compiler::DataValue;

use crate::groups::labels::{self, LabelColumn};
use crate::inputs::Inputs;
use crate::inputs::coding::LabelSet;
use crate::plan::Plan;
use crate::rebind::Rebound;
use crate::sources::DataSources;
use crate::training::Training;

/// How far past the fit's last group a number may lie, where numbers are places.
const FARTHEST: f64 = 10_000.0;

impl Inputs {
    /// As [`rebind`](Self::rebind), where the ints or sizes named in `groups` may have new groups.
    /// The first result is these inputs with those groups after their own.
    pub fn rebind_with_groups(
        &self,
        given: &DataSources,
        optional: &[String],
        groups: &[String],
    ) -> Result<(Self, Rebound), Error> {
        let (mut larger, mut notes) = (self.clone(), Vec::new());
        let training = Training { data: &self.data, coding: &self.coding, optional };
        if !groups.is_empty() {
            given.with_context(self.source.program(), Some(training), |context| {
                let (plan, mut done) = (Plan::new(context)?, HashSet::new());
                for name in groups {
                    let is_named =
                        |&axis: &usize| context.names_axis(name, axis) && plan.is_grouping(axis);
                    let no_groups =
                        || Error::setting(format!("`{name}` has no groups in the model"));
                    let axis =
                        (0..context.schema.axes.len()).find(is_named).ok_or_else(no_groups)?;
                    if done.insert(axis) {
                        notes.extend(larger.add_groups(&plan, training, axis, name)?);
                    }
                }
                Ok(())
            })?;
        }
        let mut rebound = larger.rebind(given, optional)?;
        rebound.inputs.notes.extend(notes);
        for name in self.source.program().data_names() {
            let [old, padded, new] = [self, &larger, &rebound.inputs].map(|one| one.data.get(name));
            let Some(padded) = padded.filter(|one| Some(one.dims()) != old.map(|old| old.dims()))
            else {
                continue;
            };
            let pairs = padded
                .numbers()
                .into_iter()
                .flatten()
                .zip(new.and_then(|one| one.numbers()).unwrap_or_default());
            let filled: Vec<f64> =
                pairs.map(|(old, new)| if old.is_nan() { new } else { old }).collect();
            let value = DataValue::array(&padded.dims(), &filled).ok();
            let lacking = || {
                let problem = format!("`{name}` needs a value for each new group");
                TableError::new(&given.origins.join(", "), problem)
            };
            let value = value.filter(|_| !filled.iter().any(|x| x.is_nan())).ok_or_else(lacking)?;
            larger.data.insert(name, value);
        }
        Ok((larger, rebound))
    }

    /// Lengthens an axis by the groups that only the new data have, and says which those are. Their
    /// data are NaN.
    fn add_groups(
        &mut self,
        plan: &Plan,
        training: Training,
        axis: usize,
        name: &str,
    ) -> Result<Option<String>, Error> {
        let (context, about) = (plan.context, &plan.context.schema.axes[axis]);
        let Some(count) = training.length(context, axis).filter(|_| !about.sizes.is_empty()) else {
            let why = format!("`{name}` can gain groups only if the `data` block has their number");
            return Err(Error::setting(why));
        };
        let mut seen = Vec::new();
        for binding in plan.bindings.iter().filter(|one| plan.variable(one).values == Some(axis)) {
            let table = context.tables[binding.table];
            for &at in binding.columns.iter().flatten() {
                let rows = Vec::from_iter(
                    (0..table.rows()).filter(|&row| !table.columns[at].is_missing(row)),
                );
                seen.extend(LabelColumn::new(table, at, &rows, context.choices.decimal)?.labels());
            }
        }
        let members = || context.group_indexes(axis).map(|(_, one)| one.name.clone());
        let codes = members().filter_map(|name| context.values.get(&name)?.numbers());
        let codes: Vec<f64> = codes.flatten().collect();
        let stored = training.labels(context, axis);
        let added: Vec<String> = if stored.is_none()
            && (about.ordered.is_some() || !codes.is_empty())
        {
            let numbers = seen.iter().filter_map(|label| label.parse().ok()).chain(codes);
            let last = numbers.filter(|&x| x <= count as f64 + FARTHEST).fold(0.0, f64::max);
            (count + 1..=last as usize).map(|code| code.to_string()).collect()
        } else {
            let mut set = stored.cloned().unwrap_or_else(|| LabelSet {
                name: members().next().unwrap_or_default(),
                labels: (1..=count).map(|code| code.to_string()).collect(),
                first: 1,
                variables: members().collect(),
                dimensions: about.dimensions.clone(),
            });
            // A label that differs from a known one only in its spelling stays an error.
            let key = |label: &str| {
                label.parse().map_or_else(|_| labels::normalised(label), |x| labels::id(label, x))
            };
            let mut known: HashSet<String> = set.labels.iter().map(|label| key(label)).collect();
            let added: Vec<String> = seen
                .into_iter()
                .filter(|label| known.insert(key(label)))
                .map(String::from)
                .collect();
            if let (Some(span), Some(label)) = (about.ordered, added.first()) {
                let problem = format!(
                    "this goes by the order of `{name}`, in which {} has no place",
                    quoted(label)
                );
                return Err(TableError::new(&context.place(span), problem).into());
            }
            set.labels.extend(added.iter().cloned());
            self.coding.sets.retain(|one| Some(one) != stored);
            self.coding.sets.push(set);
            added
        };
        let length = count + added.len();
        about.sizes.iter().for_each(|size| self.data.insert(size, length));
        for (variable, dimension) in &about.dimensions {
            if let Some(longer) =
                self.data.get(variable).and_then(|one| padded(&one, *dimension, length))
            {
                self.data.insert(variable, longer);
            }
        }
        let (groups, names) = (counted(added.len(), "new group"), quoted_series(added.iter(), 8));
        Ok((!added.is_empty()).then(|| {
            format!(
                "`{name}` has {groups}, {names}, with effects drawn from their fitted distribution."
            )
        }))
    }
}

/// A value with NaN added along one dimension, up to `length`.
fn padded(value: &DataValue, dimension: usize, length: usize) -> Option<DataValue> {
    let (mut dims, numbers) = (value.dims(), value.numbers()?);
    let inner: usize = dims.get(dimension + 1..)?.iter().product();
    let old = std::mem::replace(&mut dims[dimension], length);
    let pad = |part: &[f64]| [part, &vec![f64::NAN; length.saturating_sub(old) * inner]].concat();
    let all: Vec<f64> = numbers.chunks((old * inner).max(1)).flat_map(pad).collect();
    DataValue::array(&dims, &all).ok()
}
