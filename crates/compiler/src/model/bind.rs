//! Binding a program to its data: the `data` and `transformed data` blocks, and the sizes that follow.

use std::sync::OnceLock;

use hmcc_autodiff::Real;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::blocks::{declarations, run_and_validate};
use super::{Bound, Options, Role, Variable};
use crate::constraint;
use crate::data::Data;
use crate::diagnostic::{Diagnostic, Error};
use crate::program::Program;
use crate::shape::{Element, Shape};
use crate::stop::Result;
use crate::trace::{Context, Tracer};
use crate::typed::{Declaration, Expr, Typed};

impl Bound {
    pub(super) fn new(program: &Program, data: &Data, options: &Options) -> Result<Self, Error> {
        let Options { engine, settings, seed, limits, ref printer, without_jacobian } = *options;
        let context = Context {
            program: program.clone(),
            settings,
            limits,
            printer: printer.clone(),
            without_jacobian,
        };
        let typed = context.program.typed();
        let mut tracer = Tracer::new(&context, Vec::new());
        read_data(&mut tracer, &typed.data, data).map_err(|faults| program.error(faults))?;
        tracer.set_key(Real::new(key(seed, [u64::MAX; 2])));
        let (dimension, variables) = run_and_validate(&mut tracer, &typed.transformed_data)
            .and_then(|()| lay_out(&mut tracer, typed))
            .map_err(|stop| program.error(vec![stop.diagnostic()]))?;
        let depends_on_seed = tracer.next_stream().1 > 1;
        let constants = std::mem::take(tracer.variables());
        Ok(Self {
            context,
            engine,
            seed,
            depends_on_seed,
            constants,
            dimension,
            variables,
            density: OnceLock::new(),
            outputs: OnceLock::new(),
            higher: OnceLock::new(),
        })
    }
}

/// The key of one run's random draws: a finite number with 63 random bits.
pub(super) fn key(seed: u64, stream: [u64; 2]) -> f64 {
    let mix = |bits: u64| Xoshiro256PlusPlus::seed_from_u64(bits).next_u64();
    f64::from_bits(mix(mix(mix(seed) ^ stream[0]) ^ stream[1]) & !(1 << 62))
}

/// Reads every variable that can be read, so that all the faults are reported together.
fn read_data<'p>(
    tracer: &mut Tracer<'p>,
    block: &'p [Declaration],
    data: &Data,
) -> Result<(), Vec<Diagnostic>> {
    let mut faults = Vec::new();
    let mut unknown = Vec::new();
    for declaration in block {
        let mut reads = declaration.shape.expressions().into_iter().flat_map(Expr::variables);
        if reads.any(|(slot, _)| unknown.contains(&slot)) {
            // Its own sizes are unknown, so all that can be said is whether it is there.
            if !data.contains(&declaration.name) {
                faults.push(data.missing(declaration));
            }
            unknown.push(declaration.slot);
            continue;
        }
        let mut read = || {
            let shape = tracer.shape(declaration).map_err(|stop| vec![stop.diagnostic()])?;
            tracer.variables()[declaration.slot] = data.read(declaration, &shape)?;
            tracer.validate(declaration).map_err(|stop| vec![stop.diagnostic()])
        };
        if let Err(found) = read() {
            faults.extend(found);
            unknown.push(declaration.slot);
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}

/// The number of unconstrained coordinates, and the output variables.
fn lay_out<'p>(tracer: &mut Tracer<'p>, typed: &'p Typed) -> Result<(usize, Vec<Variable>)> {
    let all = (typed.parameters.iter().map(|declaration| (Role::Parameter, declaration)))
        .chain(
            declarations(&typed.transformed_parameters)
                .map(|declaration| (Role::Transformed, declaration)),
        )
        .chain(
            declarations(&typed.generated_quantities)
                .map(|declaration| (Role::Generated, declaration)),
        );
    let (mut dimension, mut width, mut variables) = (0, 0, Vec::new());
    for (role, declaration) in all {
        let shape = tracer.sizes(declaration)?;
        let free = if role == Role::Parameter { coordinates(&shape) } else { Ok(0) };
        let free = free.map_err(|stop| stop.within(&declaration.name).at(declaration.span))?;
        let (columns, coordinates) = (width..width + shape.numbers(), dimension..dimension + free);
        (width, dimension) = (columns.end, coordinates.end);
        variables.push(Variable {
            name: declaration.name.clone(),
            role,
            span: declaration.span,
            columns,
            coordinates,
            shape,
        });
    }
    Ok((dimension, variables))
}

fn coordinates(shape: &Shape) -> Result<usize> {
    match &shape.element {
        Element::Tuple(fields) => Ok(shape.dims.iter().product::<usize>()
            * fields.iter().map(coordinates).sum::<Result<usize>>()?),
        _ => constraint::coordinates(shape),
    }
}
