//! The check that no row's prediction depends on the rows that come with it.
//!
//! The program runs on all the rows, on each half of them, and on single rows, and
//! each row must come out the same every time. On the fit's own rows this also shows that a row is
//! treated as it was in the fit. No list of harmful functions is needed, so none can be missed.

use hmcc_autodiff::Real;
use hmcc_parser::Span;

use super::Rerun;
use super::rows::{self, Selection};
use super::snapshot::Snapshot;
use crate::analysis::walk;
use crate::diagnostic::Diagnostic;
use crate::flow::{self, CONTROL, Flow, INDEX, Reads, VALUE};
use crate::model::flatten;
use crate::typed::{Callee, Declaration, ExprKind, Slot, StatementKind, Typed, declarations};
use crate::value::Value;

/// How many rows are tried alone, if not all.
const SINGLES: usize = 8;
/// The most rows times coordinates for which every new row is tried alone.
const EXHAUSTIVE: usize = 50_000;
/// The relative difference that rounding may explain, and the one that a solver's steps may.
pub const ROUNDING: f64 = 1e-7;
const SOLVER: f64 = 1e-3;

/// How a variable of some rows compares with that of all the rows.
#[derive(Clone, Copy, PartialEq)]
enum Agreement {
    Same,
    /// It has no rows, and another value.
    TotalDiffers,
    /// A row has another value.
    RowDiffers,
}

pub struct Probe<'a> {
    pub rerun: &'a Rerun<'a>,
    pub flow: &'a Flow,
    /// The outputs that are asked for.
    pub wanted: &'a [&'a Declaration],
    pub tolerance: f64,
}

/// How closely a program's rows must agree. The steps of an ODE solver depend on all its times.
pub fn tolerance(typed: &Typed) -> f64 {
    let mut parts = walk::expressions(typed.statements());
    let is_ode = |name: &str| name.starts_with("ode_") || name.starts_with("integrate_ode");
    let solves = parts.any(
        |part| matches!(part.kind, ExprKind::Call(Callee::Builtin(one), _) if is_ode(&one.name)),
    );
    if solves { SOLVER } else { ROUNDING }
}

impl Probe<'_> {
    /// The sets of rows to try, the halves first. A program may need its rows sorted, as an ODE's
    /// times are, so the halves are reversed only if there are too many new rows to try each alone.
    fn selections(&self, axis: Slot, count: usize, is_fit: bool) -> Vec<Vec<usize>> {
        if let Some(rows) = rows::with_extra(self.rerun.pruned.typed(), axis, count) {
            return vec![rows];
        } else if count < 2 {
            return Vec::from_iter((is_fit && count == 1).then(|| vec![0, 0]));
        }
        let is_exhaustive = !is_fit && count * (self.rerun.fit.dimension + 100) <= EXHAUSTIVE;
        let mut parts = Vec::from([0, 1].map(|first| Vec::from_iter((first..count).step_by(2))));
        if !is_fit && !is_exhaustive {
            parts.iter_mut().for_each(|half| half.reverse());
        }
        let singles = if is_exhaustive { count } else { count.min(SINGLES) };
        parts.extend((0..singles).map(|i| vec![i * (count - 1) / (singles - 1)]));
        parts
    }

    /// Checks new data, or else the fit's own, of which the whole is run as it was in the fit.
    pub fn check(&self, new: Option<&[Value]>, axis: Slot) -> Result<(), Diagnostic> {
        let as_fitted = Rerun { summaries: Default::default(), ..self.rerun.clone() };
        let (is_fit, data) = (new.is_none(), new.unwrap_or(&self.rerun.fit.constants));
        let reference = if is_fit { &as_fitted } else { self.rerun };
        let (typed, count) = (self.rerun.pruned.typed(), rows::count(data, axis));
        // A discrete draw shows a change in its distribution only at some keys.
        let keys = (2000 / (count + self.rerun.fit.dimension + 1)).clamp(1, 32) as u64;
        let whole = Snapshot::new(reference, data.to_vec(), axis, keys)?;
        if let Some(Err(stop)) = whole.frames.iter().max_by_key(|frame| frame.is_ok()) {
            return Err(stop.diagnostic());
        }
        for (index, rows) in self.selections(axis, count, is_fit).iter().enumerate() {
            let data = rows::subset(typed, data, axis, rows);
            let some = Snapshot::new(self.rerun, data, axis, keys).map_err(fails_alone)?;
            let selection = Selection { rows, count };
            for pair in whole.frames.iter().zip(&some.frames) {
                match pair {
                    (Ok(whole), Ok(some)) => self.compare_outputs(whole, some, selection)?,
                    // A statistic of all the rows may have no value for just one.
                    (Ok(_), Err(stop)) if index < 2 && some.frames.iter().all(Result::is_err) => {
                        return Err(fails_alone(stop.diagnostic()));
                    }
                    _ => {}
                }
            }
            self.compare_distributions(&whole, &some, selection)?;
        }
        Ok(())
    }

    fn compare_outputs(
        &self,
        whole: &[Value],
        some: &[Value],
        selection: Selection,
    ) -> Result<(), Diagnostic> {
        let typed = self.rerun.pruned.typed();
        let agreement =
            |slot: Slot| agreement(&whole[slot], &some[slot], selection, self.tolerance);
        for output in self.wanted {
            let reads = vec![(VALUE, flow::value(output.slot))];
            let what = format!("`{}`", output.name);
            match agreement(output.slot) {
                Agreement::Same => {}
                Agreement::RowDiffers => {
                    return Err(self.blame(&what, output.span, &reads, &agreement));
                }
                // A total over the new rows is allowed, unless it reads a variable of the density that changes with them.
                Agreement::TotalDiffers => {
                    let (fitted, read) = (
                        self.flow.of_density(self.rerun.fit.context.program.typed()),
                        self.flow.reach(&reads, VALUE),
                    );
                    let mut shared = declarations(&typed.transformed_data)
                        .chain(declarations(&typed.transformed_parameters));
                    let is_used = |node: usize| fitted[node] && read[node];
                    if shared.any(|one| {
                        is_used(flow::value(one.slot)) && agreement(one.slot) != Agreement::Same
                    }) {
                        return Err(self.blame(&what, output.span, &reads, &agreement));
                    }
                }
            }
        }
        Ok(())
    }

    fn compare_distributions(
        &self,
        whole: &Snapshot,
        some: &Snapshot,
        selection: Selection,
    ) -> Result<(), Diagnostic> {
        let mut dims = rustc_hash::FxHashMap::default();
        dims.extend(whole.distributions.iter().map(|(&(_, slot, _), one)| (slot, &one.dims)));
        let differing = some.distributions.iter().filter(|&(&(point, slot, place), ours)| {
            let place = dims.get(&slot).and_then(|all| selection.in_whole(place, &ours.dims, all));
            let theirs = place.and_then(|place| whole.distributions.get(&(point, slot, place)));
            !theirs.is_some_and(|theirs| {
                let pairs = ours.numbers.iter().zip(&theirs.numbers);
                (&theirs.families, theirs.numbers.len()) == (&ours.families, ours.numbers.len())
                    && pairs
                        .into_iter()
                        .all(|(&a, &b)| near(a, b, 1e-6 * largest(&theirs.numbers), self.tolerance))
            })
        });
        let Some((span, slot)) = differing.map(|(&(_, slot, _), one)| (one.span, slot)).min()
        else {
            return Ok(());
        };
        let mut frames = whole.frames.iter().zip(&some.frames);
        let frames = frames.find_map(|(whole, some)| whole.as_ref().ok().zip(some.as_ref().ok()));
        let agreement = |slot: Slot| {
            frames.map_or(Agreement::Same, |(a, b)| {
                agreement(&a[slot], &b[slot], selection, self.tolerance)
            })
        };
        let reads =
            self.flow.densities.get(&span).map(|call| call.others.clone()).unwrap_or_default();
        let what = format!("the distribution of `{}`", self.rerun.pruned.typed().names[slot]);
        Err(self.blame(&what, span, &reads, &agreement))
    }

    /// Names the first statement that gives a variable, which `reads` depend on, a value that
    /// depends on other rows. If there is none, the fault is at `span` itself.
    fn blame(
        &self,
        what: &str,
        span: Span,
        reads: &Reads,
        agreement: &dyn Fn(Slot) -> Agreement,
    ) -> Diagnostic {
        let typed = self.rerun.pruned.typed();
        let (reached, valued) =
            (self.flow.reach(reads, VALUE | INDEX | CONTROL), self.flow.reach(reads, VALUE));
        let blocks = typed.blocks();
        // A loop's own variables just hold their last values.
        let is_top =
            |slot| blocks.iter().any(|block| declarations(block).any(|one| one.slot == slot));
        let differs = |&slot: &Slot| match agreement(slot) {
            Agreement::Same => false,
            Agreement::TotalDiffers => valued[flow::value(slot)] && is_top(slot),
            Agreement::RowDiffers => reached[flow::value(slot)],
        };
        let culprit = walk::statements(blocks)
            .filter(|one| {
                !matches!(one.kind, StatementKind::For { .. } | StatementKind::ForEach { .. })
            })
            // An initial value such as `total = 0` does not mix rows.
            .filter(|one| {
                one.expressions().last().is_some_and(|value| value.variables().next().is_some())
            })
            .find(|one| flow::stores(one).iter().any(differs));
        let message = format!(
            "{what} cannot be predicted for new rows: here it depends on which other rows there \
             are, or on their order"
        );
        let advice = [
            "summaries such as `mean(x)` and `sd(x)` keep their values from the fit; give any \
             other centre or scale as data",
            "the option `keep` chooses other quantities",
        ];
        Diagnostic::error(message, Some(culprit.map_or(span, |one| one.span)))
            .with_notes(advice.map(String::from))
    }
}

fn fails_alone(mut cause: Diagnostic) -> Diagnostic {
    cause.notes.insert(0, std::mem::take(&mut cause.message));
    cause.message = "new rows cannot be predicted, since this fails for some rows alone".to_owned();
    cause
}

fn agreement(whole: &Value, some: &Value, selection: Selection, tolerance: f64) -> Agreement {
    let (dims, all) = (some.dims(), whole.dims());
    let [mut ours, mut theirs] = [Vec::new(), Vec::new()];
    flatten(some, &mut ours);
    flatten(whole, &mut theirs);
    // The fields of a tuple lie together, and the places count tuples.
    let fields = (ours.len() / dims.iter().product::<usize>().max(1)).max(1);
    let scale = 1e-6 * largest(&theirs);
    let same = ours.iter().enumerate().all(|(at, &x)| {
        let place = selection.in_whole(at / fields, &dims, &all);
        place
            .and_then(|place| theirs.get(place * fields + at % fields))
            .is_some_and(|&y| near(x, y, scale, tolerance))
    });
    match (same, dims == all) {
        (true, _) => Agreement::Same,
        (false, true) => Agreement::TotalDiffers,
        (false, false) => Agreement::RowDiffers,
    }
}

fn largest(xs: &[Real]) -> f64 {
    xs.iter()
        .filter_map(|x| x.known())
        .filter(|x| x.is_finite())
        .fold(0.0, |most, x| x.abs().max(most))
}

/// Whether two numbers agree within a relative tolerance, among numbers of about `scale`.
pub fn near(a: Real, b: Real, scale: f64, tolerance: f64) -> bool {
    let close = |(a, b): (f64, f64)| (a - b).abs() < tolerance * (a.abs().min(b.abs()) + scale);
    a == b || a.known().zip(b.known()).is_some_and(|pair| pair.0 == pair.1 || close(pair))
}
