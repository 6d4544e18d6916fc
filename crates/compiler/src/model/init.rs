//! Between parameters' values and unconstrained coordinates.

use hmcc_autodiff::Real;

use super::Model;
use super::blocks::constrain;
use super::columns::flatten;
use crate::data::Data;
use crate::diagnostic::{Diagnostic, Error};
use crate::library::constraint;
use crate::stop::Stop;
use crate::trace::Tracer;
use crate::typed::Declaration;

impl Model {
    /// The parameters' values at an unconstrained point: the first columns of a row of outputs.
    /// No later block runs, so this works also where the model rejects the point.
    pub fn constrain(&self, point: &[f64]) -> Result<Vec<f64>, Error> {
        self.require_dimension(point)?;
        let (mut tracer, mut values) = (self.0.tracer(), Vec::new());
        self.0.parameters(&mut tracer, &known(point)).map_err(|stop| self.refusal(stop))?;
        for declaration in &self.program().typed().parameters {
            flatten(&tracer.variables()[declaration.slot], &mut values);
        }
        Ok(values.iter().map(|x| x.known().unwrap_or(f64::NAN)).collect())
    }

    /// Overwrites the coordinates of each parameter that `values` names. The others stay as they
    /// are, and give any bounds that depend on them.
    pub fn unconstrain(&self, values: &Data, point: &mut [f64]) -> Result<(), Error> {
        self.require_dimension(point)?;
        let mut tracer = self.0.tracer();
        for (declaration, variable) in
            self.program().typed().parameters.iter().zip(self.variables())
        {
            let free = &mut point[variable.coordinates.clone()];
            if values.contains(&declaration.name) {
                let given = coordinates(&mut tracer, declaration, values)
                    .map_err(|faults| self.program().error(faults))?;
                free.copy_from_slice(&given);
            }
            constrain(&mut tracer, declaration, &known(free)).map_err(|stop| self.refusal(stop))?;
        }
        Ok(())
    }
}

/// A point as numbers that the evaluator computes with at once.
pub(crate) fn known(point: &[f64]) -> Vec<Real> {
    point.iter().map(|&x| x.into()).collect()
}

fn coordinates<'p>(
    tracer: &mut Tracer<'p>,
    declaration: &'p Declaration,
    values: &Data,
) -> Result<Vec<f64>, Vec<Diagnostic>> {
    let faults = |stop: Stop| vec![stop.diagnostic()];
    let shape = tracer.shape(declaration).map_err(faults)?;
    let value = values.read(declaration, &shape)?;
    let mut free = Vec::new();
    let found = tracer.library(declaration.span, |call| {
        shape.for_each_field(&declaration.name, &value, &mut |name, shape, value| {
            constraint::validate(call, name, shape, value)?;
            free.extend(
                constraint::unconstrain(call, shape, value)?.iter().filter_map(|x| x.known()),
            );
            match free.iter().all(|x| x.is_finite()) {
                true => Ok(()),
                false => Err(Stop::reject(format!(
                    "`{name}` must be finite and strictly inside its bounds"
                ))),
            }
        })
    });
    found.map(|()| free).map_err(faults)
}
