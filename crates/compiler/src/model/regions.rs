//! Compiling a part of a model that has loops on parameters, so that only those run again at each point.

use std::sync::OnceLock;

use hmcc_autodiff::Optimisation;

use super::{BoundModel, Engine, Plan};
use crate::stop::Cause;
use crate::trace::{Regions, Tracer};

impl BoundModel {
    /// The plan that `compile` makes with a tracer: with no regions if it needs none, and otherwise
    /// with as many as it needs, which go into `kept`. If they do not help, the first plan stands.
    pub(super) fn plan_with_regions(
        &self,
        kept: &OnceLock<Regions>,
        compile: impl for<'p> Fn(&'p Self, &mut Tracer<'p>) -> Plan,
    ) -> Plan {
        let first = compile(self, &mut self.tracer());
        // What amends a program has to see all of its calls.
        let may_have_regions = self.engine == Engine::Compiled
            && self.context.settings.uses(Optimisation::Regions)
            && self.amendment.is_none()
            && self.omission.is_none();
        let mut stop = match &first {
            Plan::Retraced(stop) if may_have_regions => stop.clone(),
            _ => return first,
        };
        let program = &self.context.program;
        let mut regions = Regions::new(program.typed());
        while stop.0.cause == Cause::Retrace && regions.mark(program, &stop) {
            let mut tracer = self.tracer();
            tracer.use_regions(&regions);
            let (plan, steps) = (compile(self, &mut tracer), tracer.steps());
            drop(tracer);
            match plan {
                Plan::Retraced(next) => stop = next,
                compiled => {
                    regions.steps_around = steps;
                    kept.get_or_init(|| regions);
                    return compiled;
                }
            }
        }
        first
    }

    /// The regions of the log density, if it has any.
    pub(crate) fn regions(&self) -> Option<&Regions> {
        self.density();
        self.density_regions.get()
    }
}
