//! The declared variables at a point, with standard errors by the delta method.

use hmcc_autodiff::{Dual64, Real, record_at};

use super::Model;
use super::blocks::run_and_validate;
use super::columns::flatten;
use crate::diagnostic::Error;
use crate::stop::Stop;
use crate::typed::declarations;

impl Model {
    /// The value and the standard deviation, to first order, of each column of the parameters and the
    /// transformed parameters. The unconstrained coordinates are `point`, plus each of `directions`
    /// times an independent standard normal. Any ints are at one arbitrary draw.
    pub fn propagate(
        &self,
        point: &[f64],
        directions: &[Vec<f64>],
    ) -> Result<Vec<[f64; 2]>, Error> {
        directions.iter().try_for_each(|direction| self.require_dimension(direction))?;
        self.require_dimension(point)?;
        let (typed, mut tracer) = (self.program().typed(), self.0.tracer());
        let (graph, row) = record_at(point, |inputs| {
            let parameters = self.0.parameters(&mut tracer, inputs)?;
            run_and_validate(&mut tracer, &typed.transformed_parameters)?;
            let mut row: Vec<Real> = Vec::new();
            parameters.iter().for_each(|(_, value)| flatten(value, &mut row));
            for one in declarations(&typed.transformed_parameters) {
                flatten(&tracer.variables()[one.slot], &mut row);
            }
            Ok(row)
        });
        let row = row.map_err(|stop: Stop| self.refusal(stop))?;
        let mut variances = vec![0.0; row.len()];
        for direction in directions {
            let inputs: Vec<_> =
                point.iter().zip(direction).map(|(&x, &d)| Dual64::new(x, d)).collect();
            match graph.evaluate_dual(&inputs, &row) {
                Ok(duals) => variances.iter_mut().zip(duals).for_each(|(v, x)| *v += x.eps * x.eps),
                Err(_) => variances.fill(f64::NAN),
            }
        }
        let column =
            |(x, variance): (Real, f64)| [graph.value(x).unwrap_or(f64::NAN), variance.sqrt()];
        Ok(row.into_iter().zip(variances).map(column).collect())
    }
}
