//! Between parameters' values and unconstrained coordinates.

use hmcc_autodiff::Real;

use super::Model;
use super::blocks::constrain;
use super::columns::flatten;
use crate::data::{Data, Missing};
use crate::diagnostic::{Diagnostic, Error};
use crate::library::constraint;
use crate::shape::Shape;
use crate::stop::Stop;
use crate::trace::Tracer;
use crate::typed::Declaration;
use crate::value::Value;

impl Model {
    /// The parameters' values at an unconstrained point: the first columns of a row of outputs.
    /// No later block runs, so this works also where the model rejects the point. Any ints are at
    /// one arbitrary draw.
    pub fn constrain(&self, point: &[f64]) -> Result<Vec<f64>, Error> {
        self.require_dimension(point)?;
        let (mut tracer, mut values) = (self.0.tracer(), Vec::new());
        let parameters = self.0.parameters(&mut tracer, &known(point));
        for (_, value) in parameters.map_err(|stop| self.refusal(stop))? {
            flatten(&value, &mut values);
        }
        Ok(values.iter().map(|x| x.known().unwrap_or(f64::NAN)).collect())
    }

    /// Overwrites the coordinates of each parameter that `values` names. The others stay as they
    /// are, and give any bounds that depend on them. Ints are passed over. Missing cells
    /// are given as they are output, without the other cells of their variable.
    pub fn unconstrain(&self, values: &Data, point: &mut [f64]) -> Result<(), Error> {
        self.unconstrain_with(values, point, false)
    }

    /// The same, where a value `may_touch` its bound or not.
    pub(super) fn unconstrain_with(
        &self,
        values: &Data,
        point: &mut [f64],
        may_touch: bool,
    ) -> Result<(), Error> {
        self.require_dimension(point)?;
        let mut tracer = self.0.tracer();
        for (cells, variable) in self.0.imputed() {
            let mut data = self.program().typed().data.iter();
            let declaration = data.find(|one| one.slot == cells.slot).expect("they are data");
            if values.contains(&variable.name) && !variable.is_summed() {
                let sizes = Shape { dims: variable.dims(), ..cells.shape.clone() };
                let given = values.read(declaration, &sizes, Missing::Refused).and_then(|value| {
                    let mut row = Vec::new();
                    flatten(&value, &mut row);
                    coordinates_of(
                        &mut tracer,
                        declaration,
                        &cells.shape,
                        &Value::array(row),
                        may_touch,
                    )
                });
                let given = given.map_err(|faults| self.program().error(faults))?;
                point[variable.coordinates.clone()].copy_from_slice(&given);
            }
        }
        if self.0.imputed().next().is_some() {
            let state = known(&self.0.some_state(point));
            self.0.impute(&mut tracer, &state).map_err(|stop| self.refusal(stop))?;
        }
        let declared = self.program().typed().parameters.iter().zip(self.variables());
        for (declaration, variable) in declared.filter(|one| !one.1.is_summed()) {
            let free = &mut point[variable.coordinates.clone()];
            if values.contains(&declaration.name) {
                let given = coordinates(&mut tracer, declaration, values, may_touch)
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
    may_touch: bool,
) -> Result<Vec<f64>, Vec<Diagnostic>> {
    let shape = tracer.shape(declaration).map_err(|stop| vec![stop.diagnostic()])?;
    let value = values.read(declaration, &shape, Missing::Refused)?;
    coordinates_of(tracer, declaration, &shape, &value, may_touch)
}

fn coordinates_of(
    tracer: &mut Tracer,
    declaration: &Declaration,
    shape: &Shape,
    value: &Value,
    may_touch: bool,
) -> Result<Vec<f64>, Vec<Diagnostic>> {
    let mut free = Vec::new();
    let found = tracer.library(declaration.span, |call| {
        shape.for_each_field(&declaration.name, value, &mut |name, shape, value| {
            constraint::validate(call, name, shape, value)?;
            free.extend(
                constraint::unconstrain(call, shape, value)?.iter().filter_map(|x| x.known()),
            );
            match free.iter().all(|x| x.is_finite() || (may_touch && x.is_infinite())) {
                true => Ok(()),
                false => Err(Stop::reject(format!(
                    "`{name}` must be finite and strictly inside its bounds"
                ))),
            }
        })
    });
    found.map(|()| free).map_err(|stop| vec![stop.diagnostic()])
}
