//! Summaries of the data, such as `mean(x)`, which keep the values that they had in the fit.
//!
//! Each call's result is recorded on the fit's data. If its argument changes size when rows are removed, the
//! call pools the rows, and returns the recorded result for any new data.

use std::cell::RefCell;
use std::rc::Rc;

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::graph::candidates::has_parameter;
use crate::analysis::walk;
use crate::flow::{self, ANY, Flow};
use crate::model::{Amendment, BoundModel};
use crate::stop::Result;
use crate::trace::{Invocation, Tracer, Watcher};
use crate::typed::{Callee, Slot, Statement, Typed};
use crate::types::Type;
use crate::value::Value;

/// The calls of users' functions that are under way, and then the summary's own.
type CallStack = Vec<Span>;
/// A place, and the values of the loop variables that the argument mentions.
type Key = (CallStack, Vec<Real>);
/// The size of the argument and the result, for each time.
type Recorded = FxHashMap<Key, Vec<(usize, Value)>>;

#[derive(Debug, Default)]
pub struct Summaries {
    /// The calls that read nothing but data, with the loop variables that they mention.
    calls: FxHashMap<Span, Vec<Slot>>,
    recorded: Recorded,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Record,
    /// Replays where the argument has another size, and records those places.
    Discover,
    Replay,
}

impl Summaries {
    /// The calls that could be summaries of the data.
    pub fn eligible(typed: &Typed, flow: &Flow) -> FxHashMap<Span, Vec<Slot>> {
        let of_data = flow.reductions.iter().filter(|(_, (reads, _))| {
            let reached = flow.reach(reads, ANY);
            !has_parameter(typed, &reached) && !reached[flow.random]
        });
        of_data.map(|(&span, (_, loops))| (span, loops.clone())).collect()
    }

    /// `fewer` are versions of the fit's data with other numbers of rows.
    pub fn new(fit: &BoundModel, flow: &Flow, point: &[Real], fewer: Vec<Vec<Value>>) -> Self {
        let typed = fit.context.program.typed();
        let mut this = Self { calls: Self::eligible(typed, flow), recorded: Recorded::default() };
        this.recorded = this.run(fit, fit.constants.clone(), point, Mode::Record);
        let found = fewer.into_iter().flat_map(|data| this.run(fit, data, point, Mode::Discover));
        let pooled: FxHashSet<CallStack> = found.map(|((place, _), _)| place).collect();
        this.recorded.retain(|(place, _), _| pooled.contains(place));

        // A summary that only the outputs use, such as the total of some weights, is one of the new
        // rows. But the outputs may well compute again what the density has used.
        let fitted = fitted_calls(typed, flow);
        let results = |times: &[(usize, Value)]| {
            times.iter().map(|(_, result)| result.reals().into_owned()).collect::<Vec<_>>()
        };
        let used = this.recorded.iter().filter(|((place, _), _)| fitted.contains(&place[0]));
        let used: FxHashSet<_> = used.flat_map(|(_, times)| results(times)).collect();
        this.recorded.retain(|_, times| results(times).iter().all(|one| used.contains(one)));
        this
    }

    fn run(&self, fit: &BoundModel, data: Vec<Value>, point: &[Real], mode: Mode) -> Recorded {
        let (typed, watcher) = (fit.context.program.typed(), Rc::new(self.replay(mode)));
        let mut tracer = Tracer::new(&fit.context, data);
        tracer.watch(watcher.clone());
        tracer.set_key(fit.data_key());
        // Calls after an error are not recorded. If they pool the rows, the probe refuses them later.
        if tracer.run(&typed.transformed_data).is_ok()
            && super::resized_parameter(fit, &mut tracer).is_ok_and(|found| found.is_none())
            && fit.parameters(&mut tracer, point).is_ok()
            && tracer.run(&typed.transformed_parameters).is_ok()
        {
            let _ = [&typed.model, &typed.generated_quantities].map(|block| tracer.run(block));
        }
        watcher.found.take()
    }

    fn replay(&self, mode: Mode) -> Replay<'_> {
        let (place, times, found) = Default::default();
        Replay { summaries: self, mode, place, times, found }
    }

    /// The calls that keep their values, in the order of the source. With `in_blocks`, those in
    /// functions are left out, since a function may have other callers.
    pub fn spans(&self, in_blocks: bool) -> Vec<Span> {
        let places = self.recorded.keys().filter(|(place, _)| !in_blocks || place.len() == 1);
        let mut spans: Vec<Span> = places.map(|(place, _)| place[place.len() - 1]).collect();
        spans.sort_unstable();
        spans.dedup();
        spans
    }
}

impl Amendment for Summaries {
    fn watcher(&self) -> Rc<dyn Watcher + '_> {
        Rc::new(self.replay(Mode::Replay))
    }
}

/// The expressions of the blocks that the log density depends on.
fn fitted_calls(typed: &Typed, flow: &Flow) -> FxHashSet<Span> {
    let reached = flow.of_density(typed);
    let feeds = |statement: &Statement| {
        flow::adds_to_target(typed, statement)
            || flow::stores(statement).iter().any(|&slot| reached[flow::value(slot)])
    };
    let earlier = walk::statements([&typed.transformed_data[..], &typed.transformed_parameters]);
    let earlier = earlier.filter(|one| Statement::walk(std::slice::from_ref(one)).any(feeds));
    let statements = earlier.chain(Statement::walk(&typed.model));
    let (own, expressions): (Vec<_>, Vec<_>) =
        statements.map(|one| (one.span, one.expressions())).unzip();
    let shapes = typed.parameters.iter().map(|parameter| parameter.shape.expressions());
    let parts = expressions.into_iter().chain(shapes).flatten().flat_map(|expr| expr.walk());
    parts.map(|part| part.span).chain(own).collect()
}

struct Replay<'a> {
    summaries: &'a Summaries,
    mode: Mode,
    place: RefCell<CallStack>,
    times: RefCell<FxHashMap<Key, usize>>,
    found: RefCell<Recorded>,
}

impl Watcher for Replay<'_> {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        if let Callee::User(_) = call.callee {
            self.place.borrow_mut().push(call.span);
            let value = tracer.perform(call);
            self.place.borrow_mut().pop();
            return value;
        }
        // A sum of ints counts rows, often to size a variable, and must follow the data.
        let loops =
            self.summaries.calls.get(&call.span).filter(|_| match tracer.name(call.callee) {
                "sum" => *call.ty != Type::Int,
                name => flow::REDUCTIONS.contains(&name),
            });
        let Some(loops) = loops else { return tracer.perform(call) };
        let place = [&self.place.borrow()[..], &[call.span]].concat();
        let counters = loops.iter().map(|&slot| tracer.variables()[slot].reals().into_owned());
        let (key, size) =
            ((place, counters.flatten().collect()), call.arguments[0].dims().iter().product());
        if self.mode == Mode::Record {
            let value = tracer.perform(call)?;
            self.found.borrow_mut().entry(key).or_default().push((size, value.clone()));
            return Ok(value);
        }
        let Some(recorded) = self.summaries.recorded.get(&key) else { return tracer.perform(call) };
        // A loop over the rows goes through the same values again and again.
        let time = *self.times.borrow_mut().entry(key.clone()).and_modify(|n| *n += 1).or_default();
        let (fitted_size, value) = &recorded[time % recorded.len()];
        if self.mode == Mode::Discover {
            if size == *fitted_size {
                return tracer.perform(call);
            }
            self.found.borrow_mut().entry(key).or_default();
        }
        Ok(value.clone())
    }
}
