//! What the compiler made of a model, in words.

use std::collections::BTreeMap;

use hmcc_autodiff::{Change, Tape};
use hmcc_parser::Span;

use super::graph::FactorGraph;
use crate::elimination::Summation;
use crate::flow::Flow;
use crate::library::family::Probability;
use crate::model::{Model, Plan, Variable};
use crate::stop::Stop;
use crate::trace::labelled;

/// Fewer operations than this in one line are not worth a mention.
const WORTH_TELLING: usize = 8;

impl Model {
    /// A few lines on what was merged, collapsed, batched or must be retraced, by source line.
    pub fn explain(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Plan::Compiled(tape) = self.0.density() {
            lines.push(format!("One gradient takes about {} arithmetic operations.", tape.cost()));
            lines.extend(self.sums());
            lines.extend(self.changes(tape));
        }
        let place = |stop: &Stop| {
            let place = stop.0.span.map(|span| self.program().locate(span));
            place.map_or(String::new(), |(file, line)| format!("{file}:{line}: "))
        };
        let parts = [
            (self.0.density(), "the log density is traced again at every point"),
            (self.0.outputs(), "the outputs are traced again for every draw"),
        ];
        for (plan, what) in parts {
            if let Plan::Retraced(stop) = plan {
                lines.push(format!(
                    "{}{what}, which is slow, because {}.",
                    place(stop),
                    stop.0.message
                ));
            }
        }
        let regions = self.0.regions().into_iter().chain(self.0.output_regions.get());
        for (what, stop) in regions.flat_map(|regions| regions.reasons(self.program().typed())) {
            let (place, why) = (place(stop), &stop.0.message);
            let line = format!("{place}only {what} runs again at each point, because {why}.");
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines
    }

    /// What was imputed, and what was summed out at what cost.
    fn sums(&self) -> Vec<String> {
        let mut tables = BTreeMap::<&str, Vec<(usize, usize)>>::new();
        for (int, ints, entries) in self.0.summation.iter().flat_map(Summation::sums) {
            tables.entry(&self.0.int_variable(int).name).or_default().push((entries, ints));
        }
        let counted = |count: usize, one: &str, many: &str| {
            format!("{count} {}", if count == 1 { one } else { many })
        };
        let line = |variable: &Variable| {
            let ((file, line), name) = (self.program().locate(variable.span), &variable.name);
            let (count, mut clauses) = (variable.columns.len(), Vec::new());
            if variable.is_imputed() {
                clauses
                    .push(format!("{} imputed", counted(count, "missing cell", "missing cells")));
            }
            let own = tables.get(&**name);
            if let Some((own, &(largest, ints))) =
                own.and_then(|own| Some((own, own.iter().max()?)))
            {
                let (all, ints) =
                    (own.iter().map(|table| table.0).sum(), counted(ints, "int", "ints"));
                let (count, all) =
                    (counted(count, "int", "ints"), counted(all, "entry", "entries"));
                clauses.push(format!(
                    "{count} summed out over {all}; the largest table has {largest}, for {ints}"
                ));
            }
            (!clauses.is_empty())
                .then(|| format!("{file}:{line}: `{name}` has {}.", clauses.join("; ")))
        };
        self.variables().iter().filter_map(line).collect()
    }

    fn changes(&self, tape: &Tape) -> Vec<String> {
        let locate = |span: Span| self.program().locate(span);
        let mut terms = BTreeMap::<_, usize>::new();
        let flow = Flow::new(self.program().typed());
        let calls = FactorGraph::whole(&self.joint(), &flow, &[], &[])
            .map_or(Vec::new(), |graph| graph.calls);
        for call in calls.iter().filter(|call| call.function == Probability::LogDensity) {
            if let Some(family) = call.family() {
                *terms.entry((locate(call.span), &family.name)).or_default() += call.terms.len();
            }
        }
        let mut counts = BTreeMap::<_, (usize, usize)>::new();
        // Site zero holds the sums that gather the gradient, which belong to no line.
        for note in tape.notes().iter().filter(|note| note.site != 0) {
            let count = counts.entry((locate(labelled(note.site)), note.change)).or_default();
            *count = (count.0 + note.before, count.1 + note.after);
        }

        let mut clauses = BTreeMap::<_, Vec<String>>::new();
        for ((place, family), count) in terms.into_iter().filter(|entry| entry.1 >= WORTH_TELLING) {
            clauses.entry(place).or_default().push(format!("{count} {family} terms"));
        }
        for ((place, change), (before, after)) in
            counts.into_iter().filter(|entry| entry.1.0 >= WORTH_TELLING)
        {
            clauses.entry(place).or_default().push(match change {
                Change::Merged => format!("repeated terms merged, {} fewer", before - after),
                Change::Collapsed => format!("{before} squares collapsed to {after}"),
                Change::Tiled => {
                    format!("{after} operations on arrays of about {} rows", before / after)
                }
                Change::Scanned => format!("{before} passes of one compiled step"),
                Change::Lanes => format!("{before} like calls run side by side"),
                Change::Batched => {
                    format!("{before} operations batched, about {} at a time", before / after)
                }
                Change::Scalar => format!("{before} operations that run one by one"),
            });
        }
        clauses
            .into_iter()
            .map(|((file, line), all)| format!("{file}:{line}: {}.", all.join("; ")))
            .collect()
    }
}
