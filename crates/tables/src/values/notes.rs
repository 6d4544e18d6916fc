//! Tells the user what was read, and what each code stands for.

use hmcc_common::error::table::{quoted, quoted_series};
use hmcc_common::words::{counted, grouped, series};

use super::Resolved;
use crate::inputs::coding::Coding;

/// How many labels of a set a note lists.
const LABELS_SHOWN: usize = 20;

impl Resolved<'_> {
    pub fn notes(&self, coding: &Coding) -> Vec<String> {
        let context = self.plan.context;
        let mut notes: Vec<String> =
            (0..context.tables.len()).filter_map(|table| self.table(table)).collect();
        notes.extend(self.rows.notes.iter().cloned());
        if context.training.is_none() {
            notes.extend(coding.sets.iter().map(|set| set.describe(LABELS_SHOWN)));
            notes.extend(self.coded.keys().flat_map(|&axis| self.axis(axis)));
        }
        notes
    }

    fn table(&self, at: usize) -> Option<String> {
        let (plan, table) = (self.plan, self.plan.context.tables[at]);
        let given = plan.bindings.iter().filter(|one| one.table == at).map(|binding| {
            let (name, headings) = (&plan.variable(binding).name, plan.headings_of(binding));
            let key = binding
                .key
                .map(|key| format!(" by {}", quoted(&table.columns[plan.keys[key].column].name)));
            let from = (headings != [name.clone()])
                .then(|| format!(" (from {})", quoted_series(headings.iter(), 6)));
            format!("{name}{}{}", from.unwrap_or_default(), key.unwrap_or_default())
        });
        let gives = match series(given, 12) {
            names if !names.is_empty() => format!("for {names}"),
            _ if plan.keys.iter().any(|key| key.table == at) => "which list the groups".to_owned(),
            _ => "but no column for an array of the model".to_owned(),
        };
        let header = table.file.as_ref().map(|file| file.header_line).filter(|&line| line > 1);
        let header =
            header.map(|line| format!(" below the header on line {line}")).unwrap_or_default();
        Some(format!("{} has {}{header}, {gives}.", table.name, counted(table.rows(), "row")))
    }

    /// A note on the number of groups, where that is not simply the number of labels in use.
    fn axis(&self, axis: usize) -> Option<String> {
        let (context, coded) = (self.plan.context, &self.coded[&axis]);
        let used = coded.used();
        let size =
            context.schema.axes[axis].sizes.iter().find(|size| !context.values.contains(size))?;
        let count = coded.count.filter(|_| !used.is_empty())?;
        match count.saturating_sub(used.len()) {
            0 if coded.set.is_some() => None,
            0 => Some(format!("{size} is {}, the largest of its groups' numbers.", grouped(count))),
            unused => Some(format!(
                "{size} is {}, which counts {} that no row refers to.",
                grouped(count),
                counted(unused, "group")
            )),
        }
    }
}
