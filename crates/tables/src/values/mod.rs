//! Reads the variables, once their columns, rows and groups are settled.

mod arrays;
mod notes;
pub(crate) mod scalars;

use std::collections::BTreeMap;

use crate::groups::Coded;
use crate::inputs::coding::{Coding, LabelSet};
use crate::plan::Plan;
use crate::plan::rows::KeptRows;

/// The columns, rows and group codes from which the variables are read.
pub(super) struct Resolved<'a> {
    pub plan: &'a Plan<'a>,
    pub rows: KeptRows,
    pub coded: BTreeMap<usize, Coded>,
}

impl<'a> Resolved<'a> {
    /// How many groups a key's axis has.
    pub fn groups(&self, key: usize) -> usize {
        self.coded[&self.plan.keys[key].axis].count.unwrap_or_default()
    }

    pub fn coding(&self) -> Coding {
        let (plan, context) = (self.plan, self.plan.context);
        let mut coding = Coding::default();
        coding.sets.extend(self.coded.values().filter_map(|coded| coded.set.clone()));
        let mut across = BTreeMap::<usize, Option<Vec<String>>>::new();
        for binding in plan.bindings.iter().filter(|binding| binding.chosen) {
            let variable = plan.variable(binding);
            coding.columns.insert(variable.name.clone(), plan.headings_of(binding));
            if let Some(&axis) = variable
                .axes
                .get(1)
                .filter(|axis| self.coded.get(axis).is_none_or(|coded| coded.set.is_none()))
            {
                let headings = plan.column_labels(binding);
                let known = across.entry(axis).or_insert_with(|| Some(headings.clone()));
                known.take_if(|known| *known != headings);
            }
        }
        for (axis, labels) in across
            .into_iter()
            .filter_map(|(axis, labels)| Some((&context.schema.axes[axis], labels?)))
        {
            let (dimensions, name) = (axis.dimensions.clone(), axis.sizes.first().cloned());
            let name = name.unwrap_or_else(|| format!("{}_column", dimensions[0].0));
            coding.sets.push(LabelSet {
                name,
                labels,
                first: 1,
                variables: Vec::new(),
                dimensions,
            });
        }
        for binding in &plan.bindings {
            let (variable, axis) =
                (plan.variable(binding), binding.key.map(|key| plan.keys[key].axis));
            let member = axis
                .filter(|&axis| axis != variable.axes[0])
                .and_then(|axis| context.group_indexes(axis).next());
            coding
                .matched
                .extend(member.map(|(_, member)| (variable.name.clone(), member.name.clone())));
        }
        for key in &plan.keys {
            let member = context.group_indexes(key.axis).next().map(|(_, member)| &member.name);
            let heading = &context.tables[key.table].columns[key.column].name;
            let name = member.or(context.schema.axes[key.axis].sizes.first());
            coding.keys.extend(name.map(|name| (name.clone(), heading.clone())));
        }
        coding
    }
}
