//! The log density less some elements of a log likelihood that the program computes for itself.

use hmcc_autodiff::Real;

use super::prune;
use crate::analysis::observations::OtherDensity;
use crate::diagnostic::{Diagnostic, Error};
use crate::flow::{self, ANY, Flow, VALUE};
use crate::model::{Model, flatten};
use crate::program::Program;
use crate::stop::Result;
use crate::typed::{Slot, declarations};

#[derive(Debug)]
struct Difference {
    model: Model,
    /// Its generated quantities are only those that the terms need.
    pruned: Program,
    terms: Slot,
    places: Vec<usize>,
}

impl OtherDensity for Difference {
    fn at(&self, point: &[Real]) -> Result<Real> {
        let (bound, mut terms) = (&*self.model.0, Vec::new());
        let mut tracer = bound.tracer();
        bound.parameters(&mut tracer, point)?;
        bound.add_terms(&mut tracer)?;
        let whole = tracer.target();
        tracer.run(&self.pruned.typed().generated_quantities)?;
        flatten(&tracer.variables()[self.terms], &mut terms);
        Ok(whole - self.places.iter().filter_map(|&at| terms.get(at)).copied().sum::<Real>())
    }
}

impl Model {
    /// The model with some elements of an output, such as `log_lik`, subtracted from its log density.
    /// That is the posterior at which importance sampling with those terms aims.
    pub fn without_terms(&self, variable: &str, places: &[usize]) -> Result<Self, Error> {
        let (program, typed) = (self.program(), self.program().typed());
        let refuse =
            |why: &str, span| self.refusal(Diagnostic::error(format!("`{variable}` {why}"), span));
        let terms = typed.outputs().find(|one| one.name == variable);
        let (terms, flow) = (terms.ok_or_else(|| refuse("is no output", None))?, Flow::new(typed));
        let read = flow.reach(&[(VALUE, flow::value(terms.slot))], ANY);
        let unread = declarations(&typed.generated_quantities).map(|one| flow::value(one.slot));
        let lost = flow.spread(unread.filter(|&node| !read[node]).chain([flow.random]));
        if lost[flow::value(terms.slot)] {
            return Err(refuse(
                "has random draws, so it cannot be taken out of the density",
                Some(terms.span),
            ));
        }
        let pruned = program.variant(program.walk(|typed| prune::without(typed, &flow, &lost)));
        self.with_density(Difference {
            model: self.clone(),
            pruned,
            terms: terms.slot,
            places: places.to_vec(),
        })
    }
}
