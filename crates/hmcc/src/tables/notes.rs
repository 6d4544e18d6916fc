//! Tells the user what was read, and what each code stands for.

use super::bind::Settled;
use super::error::{plain, quoted, series};
use super::{Coding, LabelSet};
use crate::words::{counted, grouped};

/// How many labels of a set a note lists.
const LABELS_SHOWN: usize = 20;

impl LabelSet {
    /// A sentence with the first `most` codes and their labels.
    pub fn describe(&self, most: usize) -> String {
        let pairs = (i64::from(self.first)..)
            .zip(&self.labels)
            .map(|(code, label)| format!("{code}={}", plain(label)));
        let holders = match self.variables.is_empty() {
            true => self.name.clone(),
            false => series(self.variables.iter().cloned(), 4),
        };
        format!("Labels of {}: {}.", plain(&holders), series(pairs, most))
    }
}

impl Settled<'_> {
    pub fn notes(&self, coding: &Coding) -> Vec<String> {
        let job = self.plan.job;
        let mut notes: Vec<String> =
            (0..job.tables.len()).filter_map(|table| self.table(table)).collect();
        notes.extend(self.rows.notes.iter().cloned());
        if job.training.is_none() {
            notes.extend(coding.sets.iter().map(|set| set.describe(LABELS_SHOWN)));
            notes.extend(self.coded.keys().flat_map(|&axis| self.axis(axis)));
        }
        notes
    }

    fn table(&self, at: usize) -> Option<String> {
        let (plan, table) = (self.plan, self.plan.job.tables[at]);
        let given = plan.bindings.iter().filter(|one| one.table == at).map(|binding| {
            let (name, headings) = (&plan.variable(binding).name, plan.headings_of(binding));
            let key = binding
                .key
                .map(|key| format!(" by {}", quoted(&table.columns[plan.keys[key].column].name)));
            let from = (headings != [name.clone()])
                .then(|| format!(" (from {})", series(headings.iter().map(|one| quoted(one)), 6)));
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

    /// What may surprise in the number of groups.
    fn axis(&self, axis: usize) -> Option<String> {
        let (job, coded) = (self.plan.job, &self.coded[&axis]);
        let used = coded.used();
        let size = job.schema.axes[axis].sizes.iter().find(|size| !job.values.contains(size))?;
        let count = coded.count.filter(|_| !used.is_empty())?;
        match count.saturating_sub(used.len()) {
            0 if coded.set.is_some() => None,
            0 => Some(format!("{size} is {}, the largest of its groups' numbers.", grouped(count))),
            idle => Some(format!(
                "{size} is {}, which counts {} that no row refers to.",
                grouped(count),
                counted(idle, "group")
            )),
        }
    }
}
