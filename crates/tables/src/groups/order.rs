//! Chooses the labels of an axis and their order, or refuses where that would be a guess.

use std::collections::HashSet;

use hmcc_common::error::table::{Result, TableError, quoted, quoted_series};
use hmcc_common::message;
use hmcc_common::message::Setting;
use hmcc_compiler::{DataVariable, Extent};

use super::Groups;
use super::labels::{self, LabelColumn, OTHERS};
use super::levels::needs_levels;
use crate::plan::Binding;
use crate::table::totals;

impl Groups<'_> {
    /// The labels in the order of their codes, or none if the tables' numbers are the codes.
    pub fn labels(&self) -> Result<Option<Vec<String>>> {
        if let Some(headings) = self.plan.keyed_headings(self.axis) {
            return Ok(Some(headings));
        }
        let listed: HashSet<&str> =
            self.plan.declared_labels(self.axis).map(String::as_str).collect();
        labels::check_near_duplicates(&self.found().collect::<Vec<_>>(), &listed)?;
        self.check_words(&listed)?;
        let categories = self.plan.categories(self.axis).flat_map(|all| &all.levels);
        let mut sorted = labels::distinct(self.found().flat_map(LabelColumn::labels));
        labels::sort(&mut sorted);
        let all = labels::distinct(categories.chain(&sorted).map(Into::into));
        if let Some(chosen) = &self.chosen {
            let named: HashSet<&String> = chosen.iter().collect();
            let others = all.iter().filter(|label| !named.contains(label));
            let each = |level: &String| {
                if level == OTHERS {
                    others.clone().cloned().collect()
                } else {
                    vec![level.clone()]
                }
            };
            let labels: Vec<String> = chosen.iter().flat_map(each).collect();
            return self.check_range(&labels, false).map(|()| Some(labels));
        } else if let Some(labels) = self.order_of_key() {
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

    /// Whether the numbers in the tables are the codes themselves, rather than identifiers.
    fn are_codes(&self, ids: &[f64], labels: &[String]) -> bool {
        let mut ints =
            self.plan.context.schema.data.iter().filter(|one| one.values == Some(self.axis));
        let axis = &self.plan.context.schema.axes[self.axis];
        let has_keys = self.keys().next().is_some();
        let given = match self.given_length() {
            Some(length) => !has_keys || ids.iter().all(|id| (1.0..=length).contains(id)),
            None => axis.sizes.is_empty() && !has_keys,
        };
        given
            || ids.iter().zip(1..).all(|(&id, code)| id == f64::from(code))
            || ids.iter().any(|id| id.fract() != 0.0)
            || ints.any(|one| one.quantity.is_some() || one.category)
            || (ids.first() == Some(&1.0) && axis.ordered.is_some())
            || self.by_position(labels).is_some()
    }

    /// Refuses cells that are more likely mistakes than labels.
    fn check_words(&self, listed: &HashSet<&str>) -> Result<()> {
        for found in self.found() {
            let cells = || found.cells.iter().map(|(cell, _)| cell);
            if let Some(at) =
                cells().position(|cell| totals::says_total(cell) && !listed.contains(&**cell))
            {
                let hint = message![
                    "delete such rows, or list the label in ",
                    Setting::Levels.of(&self.name(), &["LABELS"])
                ];
                return Err(found.fault(at, "marks a row that sums up others").hint(hint));
            }
            let rounded = |cell: &str| {
                cell.contains(['e', 'E'])
                    && cell.replace(',', ".").parse::<f64>().is_ok_and(|x| x >= 1e11)
            };
            if let Some(at) = cells().position(|cell| found.numbers.is_some() && rounded(cell)) {
                return Err(found
                    .fault(at, "is an identifier that a spreadsheet has rounded")
                    .hint("format the column as text"));
            }
            if self.chosen.is_none() {
                found.refuse_word_among_numbers(&self.name())?;
            }
        }
        self.check_kinds()
    }

    /// Refuses names in one column and numbers in another, unless the levels say how they match.
    fn check_kinds(&self) -> Result<()> {
        let with_words = || self.found().filter(|found| found.numbers.is_none());
        let is_settled =
            self.chosen.as_ref().is_some_and(|all| all.iter().all(|one| one != OTHERS));
        let Some(words) = with_words().next().filter(|_| !is_settled) else { return Ok(()) };
        let known: HashSet<_> = with_words().flat_map(LabelColumn::labels).collect();
        for numbers in self.found().filter(|found| found.numbers.is_some()) {
            let Some(at) = numbers.labels().position(|label| !known.contains(&label)) else {
                continue;
            };
            let (file, example) = (&words.table.name, quoted(&words.cells[0].0));
            let problem =
                format!("is a number, but {file} has labels such as {example} for these groups");
            let hint =
                message!["use the same labels in both, or give their order with ", Setting::Levels];
            return Err(numbers.fault(at, &problem).hint(hint));
        }
        Ok(())
    }

    /// Refuses to sort labels unless every order is proved to give the same answer.
    fn check_order(&self, labels: &[String]) -> Result<()> {
        let (context, name) = (self.plan.context, self.name());
        let used = self.members.iter().find_map(|one| Some((one, one.quantity?)));
        let reason = match (used, context.schema.axes[self.axis].ordered, self.by_position(labels))
        {
            (Some((one, span)), ..) if one.category => {
                format!("`{}` is an ordinal outcome ({})", one.name, context.place(span))
            }
            (Some((one, span)), ..) => {
                format!("{} uses `{}` as a number", context.place(span), one.name)
            }
            (_, Some(span), _) => format!("{} may treat them differently", context.place(span)),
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
        let context = self.plan.context;
        let sizes = &context.schema.axes[self.axis].sizes;
        let is_ours = |one: &DataVariable| {
            let names_one = one.sizes.is_empty()
                && one.lower == Some(Extent::Constant(1.0))
                && matches!(&one.upper, Some(Extent::Variable(size)) if sizes.contains(size));
            let is_matched = |binding: &Binding| {
                binding.key.is_some_and(|key| self.plan.keys[key].axis == self.axis)
                    && one.axes.contains(&self.plan.variable(binding).axes[0])
            };
            one.axes.contains(&self.axis)
                || self.plan.bindings.iter().any(is_matched)
                || names_one
                || self.members.iter().any(|member| member.name == one.name)
        };
        let given = context
            .schema
            .data
            .iter()
            .find(|one| context.values.contains(&one.name) && is_ours(one));
        let across = self.plan.bindings.iter().find(|one| {
            self.plan.variable(one).axes.get(1) == Some(&self.axis)
                && self.plan.by_heading(one, labels).is_none()
        });
        // An int that is compared with the labels, but is not coded with them.
        let uncoded = context.schema.data.iter().find(|one| {
            one.values == Some(self.axis)
                && self.members.iter().all(|member| member.name != one.name)
        });
        given.or(across.map(|one| self.plan.variable(one))).or(uncoded).map(|one| one.name.as_str())
    }

    /// Refuses labels that do not fit between literal bounds, or do not fill them `exactly`.
    fn check_range(&self, labels: &[String], exactly: bool) -> Result<()> {
        let first = f64::from(self.set(Vec::new()).first);
        for member in &self.members {
            let Some(Extent::Constant(upper)) = member.upper else { continue };
            let (room, count) = (upper - first + 1.0, labels.len() as f64);
            if count > room || (exactly && count < room) {
                let listed = quoted_series(labels.iter(), 12);
                let problem = format!(
                    "`{}` runs from {first} to {upper}, but has {count} labels: {listed}",
                    member.name
                );
                let fault = TableError::new(&self.plan.context.place(member.span), problem);
                return Err(if count < room {
                    fault.hint(message!["list them all with ", Setting::Levels])
                } else {
                    fault
                });
            }
        }
        Ok(())
    }
}
