//! Moving a predictor from the data of its fit to new rows.

use std::sync::Arc;

use super::probe::{Probe, ROUNDING, near, tolerance};
use super::summaries::Summaries;
use super::unread::filler;
use super::{NewData, Predictor, Rerun, prune, resized_parameter, rows};
use crate::analysis::graph::candidates;
use crate::analysis::observations::{Pointwise, Replicates};
use crate::diagnostic::{Diagnostic, Error};
use crate::flow::{self, Flow};
use crate::model::{BoundModel, Model, known, read_data};
use crate::program::Program;
use crate::shape::Constraint;
use crate::typed::{Declaration, Slot};
use crate::value::Value;

impl Model {
    /// Refuses a model that can have no new rows, whatever they are.
    pub fn admit_new_rows(&self) -> Result<(), Error> {
        let Some((_, variable)) = self.0.imputed().next() else { return Ok(()) };
        let message = format!(
            "new rows cannot be predicted from a fit that imputed cells of `{}`",
            variable.name
        );
        let advice = "put the new rows among those of the fit, with their outcomes missing";
        let refusal = Diagnostic::error(message, Some(variable.span));
        Err(self.refusal(refusal.with_notes([advice.to_owned()])))
    }
}

impl Predictor {
    pub(super) fn for_new_rows(
        mut self,
        points: &[Vec<f64>],
        new: NewData,
        keep: &[String],
    ) -> Result<Self, Error> {
        let model = self.model.clone();
        let (fit, program, typed) = (&*model.0, model.program(), model.program().typed());
        let refuse = |why| model.refusal(why);
        model.admit_new_rows()?;
        let absent = typed.data.iter().filter(|one| new.absent.contains(&one.name));
        let absent: Vec<Slot> = absent.map(|one| one.slot).collect();
        let (mut data, outcomes) = (read(fit, new, &absent)?, model.outcome_variables());
        let lacks_others = new.absent.iter().any(|name| !outcomes.contains(name));
        let unread = if lacks_others { model.unread_data(points, keep) } else { Vec::new() };
        let (unread, unknown): (Vec<Slot>, Vec<Slot>) =
            absent.iter().partition(|&&slot| unread.contains(&typed.names[slot]));
        unread.iter().for_each(|&slot| data[slot] = filler(&fit.constants[slot], &data[slot]));
        let known: Vec<_> = points.iter().map(|point| known(point)).collect();

        let plain = Flow::new(typed);
        let changed = rows::changed(typed, &fit.constants, &data, &absent);
        let without_summaries =
            Flow::with_constants(typed, &Summaries::eligible(typed, &plain).into_keys().collect());
        let axes = rows::axes(typed, &plain, &without_summaries, &changed).map_err(refuse)?;
        let fitted = plain.of_density(typed);
        let fewer = axes.iter().filter(|&&axis| fitted[flow::value(axis)]).map(|&axis| {
            let count = rows::count(&fit.constants, axis);
            let half: Vec<usize> =
                if count == 1 { vec![0, 0] } else { (0..count).step_by(2).collect() };
            rows::subset(
                typed,
                &fit.constants,
                axis,
                &rows::with_extra(typed, axis, count).unwrap_or(half),
            )
        });
        let summaries = Arc::new(Summaries::new(fit, &plain, &known[0], fewer.collect()));
        self.notes.extend(kept_note(program, &summaries));

        let flow = Flow::with_constants(typed, &summaries.spans(true).into_iter().collect());
        let lost = flow.spread(absent.iter().map(|&slot| flow::value(slot)));
        let wanted = self.without_lost(&lost, new.absent).map_err(refuse)?;
        let wanted: Vec<&Declaration> =
            typed.outputs().filter(|one| wanted.contains(&one.slot)).collect();
        // New rows that only the generated quantities read say nothing new about the outcomes.
        let mut new_slots = changed.iter().map(|one| one.slot).chain(axes.iter().copied());
        if !changed.is_empty() && !new_slots.any(|slot| fitted[flow::value(slot)]) {
            self.replicates = None;
        }
        let pruned = program.variant(program.walk(|typed| prune::without(typed, &flow, &lost)));
        let replicates = matches!(self.replicates, Some(Ok(_)));
        let mut rerun =
            Rerun { fit, pruned, absent: unknown, summaries, points: known, replicates };
        let bound = same_parameters(&rerun, &data).map_err(refuse)?;
        if replicates {
            let whole = Model(Arc::new(rerun.bound(program, data.clone())));
            let made = Replicates::new(&whole, &points[0], &rerun.absent).map_err(refuse);
            rerun.replicates = made.is_ok();
            self.replicates = Some(made);
            let observed = candidates::all(typed, &plain, false);
            let is_new = |one: &&&Declaration| changed.iter().any(|other| other.slot == one.slot);
            let mut chosen =
                Vec::from_iter(observed.iter().filter(is_new).map(|one| one.name.clone()));
            if rerun.replicates
                && !chosen.is_empty()
                && !absent.iter().any(|&slot| fitted[flow::value(slot)])
            {
                // All of them need no names, which `log(y)` would not match.
                chosen.truncate(if chosen.len() == observed.len() { 0 } else { chosen.len() });
                self.new_observations = Pointwise::new(&whole, &chosen, &points[0]).ok();
            }
        }

        let probe =
            Probe { rerun: &rerun, flow: &flow, wanted: &wanted, tolerance: tolerance(typed) };
        for rows in [None, Some(&data[..])] {
            axes.iter().try_for_each(|&axis| probe.check(rows, axis)).map_err(refuse)?;
        }
        self.model = Model(Arc::new(bound));
        self.model.check_outputs()?;
        let is_wanted = |name: &String| wanted.iter().any(|one| one.name == *name);
        self.variables =
            self.model.variables().iter().filter(|one| is_wanted(&one.name)).cloned().collect();
        Ok(self)
    }

    /// The slots of the wanted outputs that do not depend on the absent data.
    fn without_lost(&mut self, lost: &[bool], absent: &[String]) -> Result<Vec<Slot>, Diagnostic> {
        let program = self.model.program();
        let is_lost = |one: &&Declaration| lost[flow::value(one.slot)];
        let absent = quoted(absent.iter().map(String::as_str));
        if let Some(parameter) = program.typed().parameters.iter().find(is_lost) {
            let message = format!(
                "the parameter `{}` is declared in terms of {absent}, which the new data lack",
                parameter.name
            );
            return Err(Diagnostic::error(message, Some(parameter.span)));
        }
        let wanted = program
            .typed()
            .outputs()
            .filter(|one| self.variables.iter().any(|own| own.name == one.name));
        let (left_out, kept): (Vec<_>, Vec<_>) = wanted.partition(is_lost);
        if !left_out.is_empty() {
            let names = quoted(left_out.iter().map(|one| one.name.as_str()));
            self.notes.push(format!("Left out, since the new data lack {absent}: {names}."));
        }
        Ok(kept.iter().map(|one| one.slot).collect())
    }
}

fn quoted<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

fn kept_note(program: &Program, summaries: &Summaries) -> Option<String> {
    let place = |span| format!("`{}` (line {})", program.text(span), program.locate(span).1);
    let calls: Vec<String> = summaries.spans(false).into_iter().map(place).collect();
    (!calls.is_empty())
        .then(|| format!("As in the fit, whatever the new rows are: {}.", calls.join(", ")))
}

/// The values of the new data. A placeholder need not meet its constraint.
fn read(fit: &BoundModel, new: NewData, absent: &[Slot]) -> Result<Vec<Value>, Error> {
    let mut block = fit.context.program.typed().data.clone();
    let placeholders = block.iter_mut().filter(|one| absent.contains(&one.slot));
    placeholders.for_each(|one| one.shape.constraint = Constraint::None);
    let mut tracer = fit.plain_tracer();
    read_data(&mut tracer, &block, new.data).map_err(|faults| fit.context.program.error(faults))?;
    Ok(std::mem::take(tracer.variables()))
}

/// The model of the new data, unless a point means other parameters there than in the fit.
fn same_parameters(rerun: &Rerun, data: &[Value]) -> Result<BoundModel, Diagnostic> {
    let bound = rerun.bound(&rerun.pruned, data.to_vec()).transformed()?;
    let changed = |what, parameter: &Declaration| {
        let message = format!(
            "the new data change the {what} of the parameter `{}`, so its draws do not apply",
            parameter.name
        );
        Diagnostic::error(message, Some(parameter.span))
    };
    if let Some(parameter) = resized_parameter(rerun.fit, &mut bound.tracer())? {
        return Err(changed("size", parameter));
    }
    for point in &rerun.points {
        let (mut old, mut new) = (rerun.fit.tracer(), bound.tracer());
        rerun.fit.parameters(&mut old, point)?;
        bound.parameters(&mut new, point)?;
        for parameter in &rerun.pruned.typed().parameters {
            let (old, new) =
                (old.variables()[parameter.slot].reals(), new.variables()[parameter.slot].reals());
            if !old.iter().zip(new.iter()).all(|(&a, &b)| near(a, b, 0.0, ROUNDING)) {
                return Err(changed("bounds", parameter));
            }
        }
    }
    Ok(bound)
}
