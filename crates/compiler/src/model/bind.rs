//! Binding a program to its data: the `data` and `transformed data` blocks, and the sizes that follow.

use std::sync::{Arc, OnceLock};

use hmcc_autodiff::Real;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::blocks::run_and_validate;
use super::columns::roles;
use super::ints::domains;
use super::missing::Imputed;
use super::{Amendment, BoundModel, Engine, Options, Role, Variable};
use crate::data::{Data, Missing};
use crate::diagnostic::{Diagnostic, Error};
use crate::flow;
use crate::library::constraint;
use crate::program::Program;
use crate::shape::{Element, Shape};
use crate::stop::{Result, Stop};
use crate::trace::{Context, Tracer};
use crate::typed::{Declaration, Expr, Typed};
use crate::value::Value;

/// Roughly what an output column takes with its name, and a coordinate with its vectors in a sampler.
const COLUMN_BYTES: usize = 128;
const COORDINATE_BYTES: usize = 384;

impl BoundModel {
    pub(crate) fn new(program: &Program, data: &Data, options: &Options) -> Result<Self, Error> {
        let Options { engine, settings, seed, ref printer, without_jacobian, .. } = *options;
        let context = Context {
            program: program.clone(),
            settings,
            shapes: Default::default(),
            printer: printer.clone(),
            without_jacobian,
        };
        let mut tracer = Tracer::new(&context, Vec::new());
        let cells = if data.is_imputed() { Missing::Imputed } else { Missing::CouldBeImputed };
        let imputed = read_cells(&mut tracer, &program.typed().data, data, cells)
            .map_err(|faults| program.error(faults))?;
        let values = std::mem::take(tracer.variables());
        drop(tracer);
        let bound =
            Self { imputed, ..Self::unfinished(context, engine, seed, values) }.transformed();
        bound.map_err(|stop| program.error(vec![stop.into()]))
    }

    fn unfinished(context: Context, engine: Engine, seed: u64, data: Vec<Value>) -> Self {
        Self {
            context,
            engine,
            seed,
            depends_on_seed: false,
            amendment: None,
            omission: None,
            constants: data,
            dimension: 0,
            variables: Vec::new(),
            imputed: Vec::new(),
            ints: Vec::new(),
            is_joint: false,
            summation: None,
            weights: OnceLock::new(),
            density: OnceLock::new(),
            density_regions: OnceLock::new(),
            output_regions: OnceLock::new(),
            runaways: Default::default(),
            outputs: OnceLock::new(),
            higher: Default::default(),
        }
    }

    /// A model like this one, with its variables' sizes until it is [`transformed`](Self::transformed).
    pub(crate) fn variant(
        &self,
        program: &Program,
        data: Vec<Value>,
        amendment: Arc<dyn Amendment>,
    ) -> Self {
        let context = Context { program: program.clone(), ..self.context.clone() };
        Self { context, constants: data, amendment: Some(amendment), ..self.uncompiled() }
    }

    /// The same program and data, with nothing left out and nothing compiled.
    pub(super) fn uncompiled(&self) -> Self {
        Self {
            depends_on_seed: self.depends_on_seed,
            amendment: self.amendment.clone(),
            dimension: self.dimension,
            variables: self.variables.clone(),
            imputed: self.imputed.clone(),
            ints: self.ints.clone(),
            is_joint: self.is_joint,
            ..Self::unfinished(self.context.clone(), self.engine, self.seed, self.constants.clone())
        }
    }

    /// The key of the draws in `transformed data`.
    pub(crate) fn data_key(&self) -> Real {
        Real::new(key(self.seed, [u64::MAX; 2]))
    }

    /// Runs `transformed data`, and finds the sizes that follow.
    pub(crate) fn transformed(self) -> Result<Self> {
        let (typed, mut tracer) = (self.context.program.typed(), self.tracer());
        tracer.set_key(self.data_key());
        let (reals, mut variables) = self.with_unknown_cells(&mut tracer, |tracer| {
            run_and_validate(tracer, &typed.transformed_data)?;
            lay_out(tracer, typed, &self.imputed)
        })?;
        let depends_on_seed = tracer.next_stream().1 > 1;
        let constants = std::mem::take(tracer.variables());
        drop(tracer);
        let mut ints = Vec::new();
        for variable in variables.iter_mut().filter(|one| one.is_summed()) {
            variable.state = reals + ints.len()..reals + ints.len() + variable.columns.len();
            if self.is_joint {
                variable.coordinates = variable.state.clone();
            }
            match self.imputed.iter().find(|one| typed.names[one.slot] == variable.name) {
                Some(cells) => {
                    let named = |stop: Stop| stop.within(&variable.name).at(variable.span);
                    ints.extend(domains(&cells.shape, 0, &[]).map_err(named)?)
                }
                None => ints.resize(variable.state.end - reals, 0..=0),
            }
        }
        let dimension = if self.is_joint { reals + ints.len() } else { reals };
        let mut this = Self { depends_on_seed, constants, dimension, variables, ints, ..self };
        this.find_domains().map(|()| this)
    }
}

fn mix(bits: u64) -> u64 {
    Xoshiro256PlusPlus::seed_from_u64(bits).next_u64()
}

/// The stream that has the key under the seed `own` that `stream` has under the seed `wanted`.
pub(crate) fn restream(own: u64, wanted: u64, stream: [u64; 2]) -> [u64; 2] {
    [stream[0] ^ mix(own) ^ mix(wanted), stream[1]]
}

/// The key of one run's random draws: a finite number with 63 random bits.
pub(crate) fn key(seed: u64, stream: [u64; 2]) -> f64 {
    f64::from_bits(mix(mix(mix(seed) ^ stream[0]) ^ stream[1]) & !(1 << 62))
}

/// Reads every variable that can be read, so that all the faults are reported together.
pub(crate) fn read_data<'p>(
    tracer: &mut Tracer<'p>,
    block: &'p [Declaration],
    data: &Data,
) -> Result<(), Vec<Diagnostic>> {
    read_cells(tracer, block, data, Missing::Refused).map(drop)
}

fn read_cells<'p>(
    tracer: &mut Tracer<'p>,
    block: &'p [Declaration],
    data: &Data,
    cells: Missing,
) -> Result<Vec<Imputed>, Vec<Diagnostic>> {
    let (mut faults, mut imputed) = (Vec::new(), Vec::<Imputed>::new());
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
            let shape = without_reading(&imputed, declaration, block)
                .and_then(|()| tracer.shape(declaration))
                .map_err(|stop| vec![stop.diagnostic()])?;
            let value = data.read(declaration, &shape, cells)?;
            if cells == Missing::Imputed && value.varies() {
                Imputed::find(tracer, declaration, &shape, &value).map(|one| imputed.push(one))
            } else {
                tracer.define(declaration.slot, value);
                tracer.validate(declaration)
            }
            .map_err(|stop| vec![stop.diagnostic()])
        };
        if let Err(found) = read() {
            faults.extend(found);
            unknown.push(declaration.slot);
        }
    }
    if faults.is_empty() { Ok(imputed) } else { Err(faults) }
}

/// Refuses data whose sizes or bounds read the values of a variable with missing cells.
fn without_reading(
    imputed: &[Imputed],
    declaration: &Declaration,
    block: &[Declaration],
) -> Result<()> {
    let mut read = declaration.shape.expressions().into_iter().flat_map(flow::values_read);
    let Some((slot, span)) = read.find(|read| imputed.iter().any(|one| one.slot == read.0)) else {
        return Ok(());
    };
    let other = &block.iter().find(|one| one.slot == slot).expect("it is data").name;
    let message = format!(
        "`{}` is declared in terms of `{other}`, which has a missing cell",
        declaration.name
    );
    Err(Stop::fault(message).at(span))
}

/// The number of unconstrained coordinates, and the output variables.
fn lay_out<'p>(
    tracer: &mut Tracer<'p>,
    typed: &'p Typed,
    imputed: &[Imputed],
) -> Result<(usize, Vec<Variable>)> {
    let (mut dimension, mut width, mut variables) = (0, 0, Vec::new());
    let mut all: Vec<_> = roles(typed).map(|(role, one)| (role, one, None)).collect();
    let cells = typed.data.iter().filter_map(|declaration| {
        let cells = imputed.iter().find(|one| one.slot == declaration.slot)?;
        Some((Role::Parameter, declaration, Some(cells)))
    });
    all.splice(typed.parameters.len()..typed.parameters.len(), cells);
    for (role, declaration, cells) in all {
        let shape = tracer.sizes(declaration)?;
        let own = cells.map_or(&shape, |cells| &cells.shape);
        let is_sampled = role == Role::Parameter && !matches!(own.element, Element::Int);
        let free = if is_sampled { coordinates(own) } else { Ok(0) };
        let free = free.map_err(|stop| stop.within(&declaration.name).at(declaration.span))?;
        let (columns, coordinates) = (width..width + own.numbers(), dimension..dimension + free);
        (width, dimension) = (columns.end, coordinates.end);
        let bytes = width
            .saturating_mul(COLUMN_BYTES)
            .saturating_add(dimension.saturating_mul(COORDINATE_BYTES));
        tracer.room(bytes).map_err(|stop| stop.within(&declaration.name).at(declaration.span))?;
        variables.push(Variable {
            name: declaration.name.clone(),
            role,
            span: declaration.span,
            columns,
            state: coordinates.clone(),
            missing: cells.map(|cells| cells.places.clone()),
            coordinates,
            bounded: declaration.shape.is_bounded(),
            constrained: declaration.shape.is_constrained(),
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
