//! A program bound to its data.

mod bind;
mod blocks;
mod columns;
mod declared;
mod delta;
mod from_columns;
mod higher;
mod init;
mod int_refusals;
mod ints;
mod missing;
mod place;
mod regions;
mod rejection;
mod workspace;

use std::fmt;
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock};

use hmcc_autodiff::interrupt::uninterrupted;
use hmcc_autodiff::{Graph, Optimisation, Real, Settings, Site, Tape, record};

pub(crate) use bind::{key, read_data, restream};
pub(crate) use columns::flatten;
pub use columns::{Role, Variable};
pub use declared::{Declared, DeclaredType};
pub use higher::DerivativeError;
pub(crate) use init::known;
pub(crate) use ints::IntSampler;
pub use rejection::{OutputError, Rejection, RejectionKind};
pub use workspace::Workspace;

use crate::diagnostic::{Diagnostic, Error};
use crate::elimination::{Domain, Summation};
use crate::flow::{self, Flow};
use crate::limits::amount;
use crate::program::Program;
use crate::stop::{Cause, Stop};
use crate::trace::{Context, Printer, Regions, Watcher, labelled};
use crate::value::Value;

/// How a gradient is computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// From one graph, simplified, differentiated and batched.
    #[default]
    Compiled,
    /// By tracing at the point and running dual numbers once for each parameter. It is slow, and
    /// the standard that the compiled engine is tested against.
    Dual,
}

/// How a program is bound to its data.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How gradients are computed.
    pub engine: Engine,
    /// The kernels and optimisations of the compiled engine.
    pub settings: Settings,
    /// Seeds the draws of `transformed data`, which runs once, and of `generated quantities`.
    pub seed: u64,
    /// Where `print` writes.
    pub printer: Printer,
    /// Leaves the Jacobians out of the log density, those of `jacobian +=` too, so that its mode is
    /// that of the declared parameters. Such a density is not for sampling.
    pub without_jacobian: bool,
    /// Leaves the observations out of the log density. Binding fails if they cannot be told from
    /// the prior, or if a parameter then plainly has none.
    pub prior_only: bool,
}

/// A program bound to its data: a log density with its gradient and outputs. Clones share
/// everything, and each thread evaluates it in a [`Workspace`] of its own.
#[derive(Clone, Debug)]
pub struct Model(pub(crate) Arc<BoundModel>);

/// A way in which a model differs from its program as that is written.
pub(crate) trait Amendment: fmt::Debug + Send + Sync {
    /// What makes the difference in one trace.
    fn watcher(&self) -> Rc<dyn Watcher + '_>;

    /// The log density, if the amendment has its own in place of the program's.
    fn log_density(&self, _point: &[Real]) -> Option<Result<Real, Stop>> {
        None
    }
}

/// How the observations are left out of the log density. The outputs stay as they are written.
#[derive(Debug)]
pub(crate) struct Omission {
    pub amendment: Box<dyn Amendment>,
    pub lines: Vec<usize>,
    pub note: Option<String>,
}

#[derive(Debug)]
pub(crate) struct BoundModel {
    pub context: Context,
    engine: Engine,
    pub seed: u64,
    depends_on_seed: bool,
    /// It applies to every block.
    amendment: Option<Arc<dyn Amendment>>,
    pub omission: Option<Omission>,
    /// The blocks' variables after `transformed data`.
    pub constants: Vec<Value>,
    pub dimension: usize,
    /// The missing cells follow the declared parameters.
    pub variables: Vec<Variable>,
    imputed: Vec<missing::Imputed>,
    /// The values of each int of the state.
    pub ints: Vec<Domain>,
    /// Whether the ints are coordinates; see [`Model::joint`].
    is_joint: bool,
    pub summation: Option<Summation>,
    /// What the ints are drawn from, compiled on first use.
    weights: OnceLock<Tape>,
    density: OnceLock<Plan>,
    /// The regions of the compiled density, if it has any, and those of the outputs.
    density_regions: OnceLock<Regions>,
    pub output_regions: OnceLock<Regions>,
    /// The points at which tracing ran into a limit, which takes too long to find out twice.
    runaways: Mutex<Vec<(Vec<f64>, Stop)>>,
    /// Compiled on first use, so that generated quantities never delay or slow the density.
    outputs: OnceLock<Plan>,
    /// Differentiated on first use, for Hessians and third derivatives.
    higher: higher::Higher,
}

/// How a part of the model runs.
#[derive(Debug)]
pub(crate) enum Plan {
    Compiled(Box<Tape>),
    /// Traced again at each point, for this reason.
    Retraced(Stop),
}

impl Model {
    /// Compiles the log density, and refuses one that fails at every point.
    pub(crate) fn compile(mut bound: BoundModel) -> Result<Self, Error> {
        if !bound.ints.is_empty() {
            let summed = bound.sum_out().map_err(|why| bound.context.program.error(vec![why]));
            bound.summation = Some(summed?);
        }
        let model = Self(Arc::new(bound));
        match model.0.density() {
            Plan::Retraced(stop) if stop.0.cause != Cause::Retrace => {
                Err(model.certain_failure(stop))
            }
            _ => Ok(model),
        }
    }

    /// The program.
    pub fn program(&self) -> &Program {
        &self.0.context.program
    }

    /// The lines of the observations that [`Options::prior_only`] left out.
    pub fn omitted_lines(&self) -> &[usize] {
        self.0.omission.as_ref().map_or(&[], |omission| &omission.lines)
    }

    /// What a user should know of the prior that [`Options::prior_only`] kept.
    pub fn prior_note(&self) -> Option<&str> {
        self.0.omission.as_ref()?.note.as_deref()
    }

    /// How many unconstrained coordinates the parameters have.
    pub fn dimension(&self) -> usize {
        self.0.dimension
    }

    /// The parameters, transformed parameters and generated quantities, in the order of the columns.
    pub fn variables(&self) -> &[Variable] {
        &self.0.variables
    }

    /// The variables of the `parameters` block, and then those of the data that have missing cells.
    pub fn parameters(&self) -> impl Iterator<Item = &Variable> + Clone {
        self.variables().iter().filter(|variable| variable.role == Role::Parameter)
    }

    /// The output variable of this name.
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables().iter().find(|variable| variable.name == name)
    }

    /// For each variable, whether it is or may depend on one of those that `is_source` picks.
    pub fn dependents(&self, is_source: impl Fn(&Variable) -> bool) -> Vec<bool> {
        let typed = self.program().typed();
        let node = |variable: &Variable| {
            let declared =
                typed.data.iter().chain(typed.outputs()).find(|one| one.name == variable.name);
            flow::value(declared.expect("a variable is declared").slot)
        };
        let reached =
            Flow::new(typed).spread(self.variables().iter().filter(|one| is_source(one)).map(node));
        self.variables().iter().map(|one| reached[node(one)]).collect()
    }

    /// Whether `transformed data` makes random draws, so that another seed gives another model.
    pub fn depends_on_seed(&self) -> bool {
        self.0.depends_on_seed
    }

    /// How many output columns there are.
    pub fn width(&self) -> usize {
        self.variables().last().map_or(0, |last| last.columns.end)
    }

    /// The name of each output column, as in Stan's CSV files.
    pub fn columns(&self) -> Vec<String> {
        self.variables().iter().flat_map(Variable::column_names).collect()
    }

    /// Memory for evaluating the model on one thread.
    pub fn workspace(&self) -> Workspace {
        Workspace::new(self.clone())
    }

    /// Compiles the outputs now, and reports a fault that would spoil every draw's generated quantities.
    pub fn check_outputs(&self) -> Result<(), Error> {
        match self.0.outputs() {
            Plan::Retraced(stop) if stop.0.cause == Cause::Fault => {
                Err(self.refusal(stop.diagnostic()))
            }
            _ => Ok(()),
        }
    }

    /// Whether no one graph serves every point, so that the density is traced again at each.
    pub fn is_retraced(&self) -> bool {
        matches!(self.0.density(), Plan::Retraced(_))
    }

    /// Roughly how many arithmetic operations one gradient takes.
    pub fn cost(&self) -> usize {
        const RETRACING: usize = 100_000;
        match self.0.density() {
            Plan::Compiled(tape) => tape.cost(),
            Plan::Retraced(_) => RETRACING + 1000 * self.dimension(),
        }
    }

    pub(crate) fn refusal(&self, why: impl Into<Diagnostic>) -> Error {
        self.program().error(vec![why.into()])
    }

    /// The error of a model that fails at every point. Tracing at one puts numbers into its message.
    fn certain_failure(&self, stop: &Stop) -> Error {
        if stop.0.is_over_limit {
            return self.refusal(stop.diagnostic());
        }
        let at_point = self.0.trace_at(&vec![0.5; self.dimension()]).1.err();
        let stop =
            at_point.filter(|again| again.0.span == stop.0.span).unwrap_or_else(|| stop.clone());
        self.refusal(stop)
    }
}

impl BoundModel {
    pub(crate) fn density(&self) -> &Plan {
        self.density.get_or_init(|| {
            self.plan_with_regions(&self.density_regions, |this, tracer| {
                let (graph, target) = this.trace_in_arrays(tracer);
                self.plan(target, |target, bytes| {
                    Tape::gradient_within(
                        graph,
                        target,
                        self.dimension,
                        self.context.settings,
                        bytes,
                    )
                })
            })
        })
    }

    /// The inputs are the state and then the key of the random draws.
    pub(crate) fn outputs(&self) -> &Plan {
        let compile = || {
            self.plan_with_regions(&self.output_regions, |this, tracer| {
                let mut row: Vec<Real> = Vec::new();
                let (graph, result) =
                    record(self.state_size() + 1, |inputs| this.row_with(tracer, inputs, &mut row));
                self.plan(result, |(), bytes| {
                    graph.compiles_within(bytes).map(|()| self.exact_tape(graph, &row))
                })
            })
        };
        self.outputs.get_or_init(|| uninterrupted(compile))
    }

    /// Outputs are compared and rounded, as in `mean(z) >= 0.5`, so their arithmetic stays as written.
    pub(crate) fn exact_tape(&self, graph: Graph, outputs: &[Real]) -> Tape {
        let inexact = Optimisation::INEXACT.iter();
        Tape::new(graph, outputs, inexact.fold(self.context.settings, |all, &one| all.without(one)))
    }

    fn plan<T>(
        &self,
        traced: Result<T, Stop>,
        compile: impl FnOnce(T, usize) -> Result<Tape, Site>,
    ) -> Plan {
        let bytes = self.context.program.limits().memory.saturating_mul(2);
        let too_large = |site| {
            let message = format!(
                "compiling this would need more memory than the limit of {}",
                amount(bytes)
            );
            Plan::Retraced(Stop::over_limit(message).at(labelled(site)))
        };
        match (traced, self.engine) {
            (Err(stop), _) => Plan::Retraced(stop),
            (Ok(_), Engine::Dual) => Plan::Retraced(Stop::retrace("the dual engine was chosen")),
            (Ok(traced), Engine::Compiled) => {
                compile(traced, bytes).map(Box::new).map_or_else(too_large, Plan::Compiled)
            }
        }
    }
}
