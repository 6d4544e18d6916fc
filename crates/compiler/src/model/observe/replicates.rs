//! Replicated outcomes. A tape computes the distributions' arguments, and the library's own
//! generators draw from them.

use hmcc_autodiff::{Real, Tape, record};
use rand::RngExt;
use rand::distr::Open01;
use rustc_hash::FxHashMap;

use super::recipe::{Component, Recipes};
use super::{Analysis, Observed, Purpose};
use crate::diagnostic::{Diagnostic, Error};
use crate::model::Model;
use crate::model::bind::key;
use crate::stop::{Result, Stop};
use crate::trace::{Tracer, Truncated, draw, labelled};
use crate::typed::Slot;
use crate::types::Type;
use crate::value::Value;

/// How often a draw may fall outside a truncation before the distribution function is inverted.
const ATTEMPTS: usize = 20;
/// How often a draw may be zero where it must not be.
const MOST_ZEROS: usize = 100_000;

/// Draws a model's outcomes anew, given its parameters.
#[derive(Debug)]
pub struct Replicates {
    model: Model,
    observed: Vec<Observed>,
    /// The node numbers in them are places among the tape's outputs.
    recipes: Recipes,
    columns: Vec<Vec<usize>>,
    tape: Tape,
}

impl Model {
    /// Finds how to draw the outcomes, or says which line prevents that. `point` is any at which
    /// the model has a density, such as a posterior draw.
    pub fn replicates(&self, point: &[f64]) -> Result<Replicates, Error> {
        self.fits(point)?;
        Replicates::new(self, point, &[]).map_err(|why| self.refusal(why))
    }
}

impl Replicates {
    pub(in crate::model) fn new(
        model: &Model,
        point: &[f64],
        absent: &[Slot],
    ) -> Result<Self, Diagnostic> {
        let bound = &*model.0;
        let analysis = Analysis::new(bound, Purpose::Replicates, Some(point), absent)?;
        let (graph, made) =
            record(bound.dimension, |point| analysis.recipes(bound, point, absent.is_empty()));
        let (names, mut recipes) = made?;
        let (mut outputs, mut places) = (Vec::new(), FxHashMap::default());
        for component in recipes.iter_mut().flatten() {
            *component = component.substitute(&mut |x| match x.node() {
                None => x,
                Some(node) => *places.entry(node).or_insert_with(|| {
                    outputs.push(x);
                    Real::of_node(outputs.len() - 1)
                }),
            });
        }
        let tape = bound.exact_tape(graph, &outputs);
        Ok(Self {
            model: model.clone(),
            observed: names.observed,
            recipes,
            columns: names.columns,
            tape,
        })
    }

    /// The outcomes, in the order of their columns.
    pub fn observed(&self) -> &[Observed] {
        &self.observed
    }

    /// A function for one thread, from an unconstrained point, a seed and a stream, such as a chain
    /// and an iteration, to a draw of every column. An outcome that cannot be drawn there is
    /// NaN, and the reason for the first such comes with the row.
    pub fn sampler(
        &self,
    ) -> impl FnMut(&[f64], u64, [u64; 2]) -> (Vec<f64>, Option<Diagnostic>) + '_ {
        let (bound, mut arena) = (&*self.model.0, self.tape.arena());
        let width = self.observed.iter().map(|one| one.columns.len()).sum();
        move |point, seed, stream| {
            let mut row = vec![f64::NAN; width];
            if let Err(wrong) = self.model.fits(point) {
                return (row, wrong.diagnostics.into_iter().next());
            }
            let outputs = match self.tape.run(&mut arena, point) {
                Ok(outputs) => outputs,
                Err(failure) => {
                    let reason = failure.reason.unwrap_or_else(|| "this has no value".to_owned());
                    return (row, Some(Diagnostic::error(reason, Some(labelled(failure.site)))));
                }
            };
            let (mut tracer, mut failure) = (bound.plain_tracer(), None);
            // The generated quantities have the stream of the seed itself.
            tracer.set_key(Real::new(key(!seed, stream)));
            let mut value = |x: Real| x.node().map_or(x, |place| outputs[place].into());
            for (components, columns) in self.recipes.iter().zip(&self.columns) {
                let component = choose(&mut tracer, components, &mut value).substitute(&mut value);
                match sample(&mut tracer, &component, columns.len()) {
                    Ok(drawn) => {
                        let drawn = drawn.reals();
                        columns
                            .iter()
                            .zip(drawn.iter())
                            .for_each(|(&at, x)| row[at] = x.known().unwrap_or(f64::NAN));
                    }
                    Err(stop) => {
                        _ = failure.get_or_insert_with(|| stop.at(component.span).diagnostic())
                    }
                }
            }
            (row, failure)
        }
    }
}

fn number(x: Real) -> f64 {
    x.known().unwrap_or(f64::NAN)
}

fn uniform(tracer: &mut Tracer) -> f64 {
    number(draw(tracer.next_stream(), &[], |rng, _| rng.sample(Open01)))
}

/// Picks a component with probability in proportion to its weight, by the Gumbel trick.
fn choose<'c>(
    tracer: &mut Tracer,
    all: &'c [Component],
    value: &mut impl FnMut(Real) -> Real,
) -> &'c Component {
    if let [only] = all {
        return only;
    }
    let scored =
        all.iter().map(|one| (number(value(one.log_weight)) - (-uniform(tracer).ln()).ln(), one));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(&all[0], |(_, one)| one)
}

fn sample(tracer: &mut Tracer, component: &Component, size: usize) -> Result<Value> {
    for _ in 0..MOST_ZEROS {
        let drawn = truncated(tracer, component, size)?;
        if !component.nonzero || number(drawn.real()) != 0.0 {
            return Ok(drawn);
        }
    }
    Err(Stop::reject("this distribution gives next to nothing but zeros"))
}

fn truncated(tracer: &mut Tracer, component: &Component, size: usize) -> Result<Value> {
    let &Component { generator, ref arguments, span, .. } = component;
    if !number(component.log_weight).is_finite() {
        return Err(Stop::reject("the weights of this mixture are not finite"));
    }
    for _ in 0..ATTEMPTS {
        let drawn = tracer.apply(generator, arguments, &Type::Real, span)?;
        if drawn.reals().len() != size {
            return Err(Stop::fault("the generator's draw does not have the size of the outcome"));
        }
        let Some(Truncated { lower, upper, .. }) = &component.truncation else { return Ok(drawn) };
        let y = number(drawn.real());
        if lower.iter().all(|low| number(low.real()) <= y)
            && upper.iter().all(|high| y <= number(high.real()))
        {
            return Ok(drawn);
        }
    }
    invert(tracer, component).map(Value::from)
}

/// Draws from a truncated distribution by bisection, however little mass lies between its bounds.
fn invert(tracer: &mut Tracer, component: &Component) -> Result<f64> {
    let truncation = component.truncation.as_ref().expect("only truncation rejects a draw");
    let chance = uniform(tracer).ln();
    let scalar = |y: f64| if truncation.discrete { Value::Int(y as i32) } else { y.into() };
    let end = |bound: &Option<Value>| bound.as_ref().map(|bound| number(bound.real()));
    let (lower, upper) = (end(&truncation.lower), end(&truncation.upper));
    let mut log_mass = |lower: Option<f64>, upper: Option<f64>| {
        let part =
            Truncated { lower: lower.map(scalar), upper: upper.map(scalar), ..truncation.clone() };
        let arguments =
            [&[scalar(lower.or(upper).unwrap_or_default())], &component.arguments[..]].concat();
        tracer
            .log_masses(&part, &arguments, component.span)
            .map(|masses| masses.first().map_or(f64::NAN, |&x| number(x)))
    };
    let wanted = chance + log_mass(lower, upper)?;
    if !wanted.is_finite() {
        return Err(Stop::reject("the truncation leaves no probability to draw from"));
    }
    // The draw is the last point from which the wanted mass reaches to the upper bound, or, with
    // no lower bound, the first up to which it lies. A user's family may have only that one CDF.
    let (start, sign) = lower.map_or((upper.unwrap_or_default(), -1.0), |lower| (lower, 1.0));
    let mut is_short_of_draw = |distance: f64| {
        let y = start + sign * distance;
        let mass = if lower.is_some() { log_mass(Some(y), upper) } else { log_mass(None, Some(y)) };
        mass.is_ok_and(|mass| mass >= wanted)
    };
    let farthest = if truncation.discrete { f64::from(i32::MAX) } else { f64::MAX / 4.0 };
    let (mut near, mut far) = (0.0, 1.0);
    while far < farthest && is_short_of_draw(far) {
        (near, far) = (far, 2.0 * far);
    }
    loop {
        let middle =
            if truncation.discrete { (0.5 * (near + far)).floor() } else { 0.5 * (near + far) };
        if middle <= near || far - near <= 1e-13 * far {
            return Ok(start + sign * near);
        }
        *(if is_short_of_draw(middle) { &mut near } else { &mut far }) = middle;
    }
}
