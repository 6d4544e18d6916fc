//! All that a program computes for some rows, in a form that can be compared row by row.

use std::rc::Rc;
use std::sync::Arc;

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use super::{Rerun, resized_parameter, rows};
use crate::analysis::graph::distribution::number;
use crate::analysis::observations::Split;
use crate::diagnostic::Diagnostic;
use crate::model::{Model, key};
use crate::stop::Result;
use crate::trace::{Invocation, Tracer, Watcher};
use crate::typed::Slot;
use crate::value::Value;

/// The distribution of one replicated outcome.
pub struct RowDistribution {
    pub span: Span,
    /// The sizes of the outcome's variable.
    pub dims: Vec<usize>,
    /// Its families' names and the numbers of their arguments.
    pub families: Vec<String>,
    pub numbers: Vec<Real>,
}

pub struct Snapshot {
    /// The blocks' variables at each point and each key of the random draws. The generated
    /// quantities may have failed.
    pub frames: Vec<Result<Vec<Value>>>,
    /// By the point's index, the outcome's slot, and its place there.
    pub distributions: FxHashMap<(usize, Slot, usize), RowDistribution>,
}

impl Snapshot {
    /// `keys` is the number of draws of the generated quantities at each point.
    pub fn new(rerun: &Rerun, data: Vec<Value>, axis: Slot, keys: u64) -> Result<Self, Diagnostic> {
        let bound = rerun.bound(&rerun.pruned, data.clone());
        let typed = bound.context.program.typed();
        let mut tracer = bound.tracer();
        tracer.set_key(bound.data_key());
        tracer.run(&typed.transformed_data)?;
        if let Some(parameter) = resized_parameter(&bound, &mut tracer)? {
            return Err(rows::latent(parameter, &typed.names[axis]));
        }
        let (constants, mut frames) = (tracer.variables().clone(), Vec::new());
        for (point, index) in rerun.points.iter().zip(0..) {
            let mut tracer = bound.tracer_with(constants.clone());
            bound.parameters(&mut tracer, point)?;
            tracer.run(&typed.transformed_parameters)?;
            // Its variables only help to find the line at fault.
            let _ = tracer.run(&typed.model);
            let variables = std::mem::take(tracer.variables());
            frames.extend((0..keys).map(|number| {
                let mut tracer = bound.tracer_with(variables.clone());
                tracer.watch(Rc::new(Marginal));
                tracer.set_key(Real::new(key(0, [index, number])));
                tracer.draw_in_lockstep();
                tracer.run(&typed.generated_quantities)?;
                Ok(std::mem::take(tracer.variables()))
            }));
        }
        let distributions =
            if rerun.replicates { distributions(rerun, data)? } else { FxHashMap::default() };
        Ok(Self { frames, distributions })
    }
}

pub fn distributions(
    rerun: &Rerun,
    data: Vec<Value>,
) -> Result<FxHashMap<(usize, Slot, usize), RowDistribution>, Diagnostic> {
    let model = Model(Arc::new(rerun.bound(&rerun.fit.context.program, data)));
    let split = Split::for_replicates(&model, &rerun.absent)?;
    let (typed, names, mut all) = (model.program().typed(), split.names(), FxHashMap::default());
    for (index, point) in rerun.points.iter().enumerate() {
        let recipes = split.recipes(
            &Vec::from_iter(point.iter().copied().map(number)),
            point,
            rerun.absent.is_empty(),
        )?;
        for ((recipe, columns), one) in recipes.iter().zip(&names.columns).zip(&split.observations)
        {
            let Some(&(slot, place)) = columns.first().map(|&first| &names.cells[first]) else {
                continue;
            };
            let mut numbers = Vec::new();
            recipe.substitute(&mut |x| {
                numbers.push(x);
                x
            });
            let families = recipe
                .components
                .iter()
                .map(|(_, one)| typed.name(one.generator).to_owned())
                .collect();
            let span = recipe.components.first().map_or(one.statement(), |(_, one)| one.span);
            let dims = split.graph.variables[slot].dims();
            all.insert((index, slot, place), RowDistribution { span, dims, families, numbers });
        }
    }
    Ok(all)
}

/// Draws each element of a multivariate normal from its own margin. Rows that are drawn jointly,
/// as by a Gaussian process, then compare equal if each has the distribution that it has alone.
struct Marginal;

impl Watcher for Marginal {
    fn call(&self, tracer: &mut Tracer, call: &Invocation) -> Result<Value> {
        let value = tracer.perform(call)?;
        let (name, [Value::Vector(mu), Value::Matrix(m)]) =
            (tracer.name(call.callee), call.arguments)
        else {
            return Ok(value);
        };
        let margin = |variance: &dyn Fn(usize) -> Real| {
            Value::vector((0..mu.len()).map(|i| mu[i] + variance(i).sqrt()))
        };
        Ok(match name {
            "multi_normal_rng" => margin(&|i| m[(i, i)]),
            "multi_normal_cholesky_rng" => margin(&|i| m.row(i).iter().map(|x| x.square()).sum()),
            _ => value,
        })
    }
}
