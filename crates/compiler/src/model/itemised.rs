//! The log density of the declared parameters, statement by statement.

use hmcc_autodiff::{Graph, record};

use super::Model;
use super::blocks::{constrain, run_and_validate};
use crate::shape::Shape;
use crate::stop::Result;
use crate::trace::Ledger;
use crate::value::Value;

/// A trace without the declarations' Jacobians. Its inputs are the coordinates, and then a zero.
pub(crate) struct Itemised<'p> {
    pub graph: Graph,
    /// Each parameter's declared type, with its bounds, and its value.
    pub parameters: Vec<(Shape, Value)>,
    pub ledger: Ledger<'p>,
}

impl Model {
    /// Traces the log density again. It fails for a model that must be retraced.
    pub(crate) fn itemised(&self) -> Result<Itemised<'_>> {
        let (typed, mut tracer) = (self.program().typed(), self.0.tracer());
        let (graph, parameters) = record(self.dimension() + 1, |inputs| {
            let mut parameters = Vec::new();
            for (declaration, variable) in typed.parameters.iter().zip(self.variables()) {
                constrain(&mut tracer, declaration, &inputs[variable.coordinates.clone()])?;
                let value = tracer.variables()[declaration.slot].clone();
                parameters.push((tracer.shape(declaration)?, value));
            }
            tracer.open_ledger(inputs[self.dimension()]);
            run_and_validate(&mut tracer, &typed.transformed_parameters)?;
            tracer.run(&typed.model).map(|()| parameters)
        });
        Ok(Itemised { graph, parameters: parameters?, ledger: tracer.take_ledger() })
    }
}
