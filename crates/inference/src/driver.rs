//! Runs chains on threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::density::{Density, Signals};
use crate::error::Halt;
use crate::settings::require;
use crate::{Adaptation, ChainState, Error, Settings, Sink, Target, warmup};

/// What a run did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// Each chain's counts.
    pub chains: Vec<ChainReport>,
    /// What warmup settled on, for all the chains; `None` if it was cancelled.
    pub adaptation: Option<Adaptation>,
    /// The evaluations of the log density, over all chains.
    pub gradients: Gradients,
    /// The last sound position of each chain's first few divergent trajectories after warmup.
    pub divergent_positions: Vec<Vec<f64>>,
    /// Where each chain stopped, for [`resume`](crate::resume). A cancelled run has none, since
    /// its chains stopped within a transition.
    pub states: Vec<ChainState>,
    /// Whether the caller's flag cut the run short.
    pub cancelled: bool,
}

/// What one chain did. The counts cover every transition, whatever thinning kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChainReport {
    /// The chain's number.
    pub chain: usize,
    /// Warmup transitions made.
    pub warmup: usize,
    /// Transitions made after warmup.
    pub draws: usize,
    /// Divergent transitions after warmup.
    pub divergences: usize,
    /// Transitions after warmup that reached the depth limit.
    pub depth_limited: usize,
    /// Transitions after warmup in which some step was refined.
    pub refined: usize,
    /// Riemannian transitions after warmup that were rejected because a fixed-point iteration did
    /// not converge or did not reverse.
    pub unsolved: usize,
    /// How often warmup moved the chain out of a region of negligible mass.
    pub restarts: usize,
}

/// Evaluations of the log density, those for starts, searches and refined steps included. A Hessian
/// counts as one for each dimension, and the third derivatives as one for each pair of dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gradients {
    /// Up to the end of warmup.
    pub warmup: u64,
    /// After warmup.
    pub sampling: u64,
}

/// Warms up and runs one chain for each target, and hands its draws to the matching sink.
///
/// Raising `cancel` stops every chain within one gradient; the report then says so.
///
/// # Errors
/// If a setting is out of range, a chain finds no starting point, or a target or sink fails.
pub fn sample<T: Target, S: Sink>(
    settings: &Settings,
    targets: &mut [T],
    sinks: &mut [S],
    cancel: &AtomicBool,
) -> Result<Report, Error> {
    let signals = Signals { cancelled: cancel, failed: &AtomicBool::new(false) };
    let mut team = Team::new(settings, targets, sinks, signals)?;
    let adapted = warmup::run(&mut team);
    let warmup = team.chains.iter().map(|chain| chain.density.evaluations).collect();
    team.sample(adapted, warmup, |chain, adaptation| Ok(chain.sink.adapted(adaptation)?))
}

/// A result, or the number of the chain that stopped and its reason.
pub(crate) type Outcome<T> = Result<T, (usize, Halt)>;

/// The chains of one run. They work apart for a stretch, then meet.
pub(crate) struct Team<'a> {
    pub chains: Vec<Chain<'a>>,
    pub settings: &'a Settings,
}

impl<'a> Team<'a> {
    pub fn new<T: Target, S: Sink>(
        settings: &'a Settings,
        targets: &'a mut [T],
        sinks: &'a mut [S],
        signals: Signals<'a>,
    ) -> Result<Self, Error> {
        settings.validate()?;
        let counts_agree = targets.len() == settings.chains && sinks.len() == settings.chains;
        require(counts_agree, "the targets and the sinks", "one for each chain")?;
        let dimension = targets[0].dimension();
        require(
            targets.iter().all(|t| t.dimension() == dimension),
            "the targets",
            "of one dimension",
        )?;
        settings.validate_for(dimension)?;
        let points_fit = settings.init.points.iter().all(|point| point.len() == dimension);
        require(points_fit, "each initial point", "of the target's dimension")?;

        let chains = (targets.iter_mut().zip(sinks).zip(settings.first_chain..))
            .map(|((target, sink), number)| {
                Chain::new(number, settings, Density::new(target, signals), sink)
            })
            .collect();
        Ok(Team { chains, settings })
    }

    /// Makes the transitions after warmup, if that ended, and reports. Each chain does `prepare`
    /// first. `warmup` has each one's evaluations in warmup.
    pub fn sample(
        mut self,
        adapted: Outcome<Adaptation>,
        warmup: Vec<u64>,
        prepare: fn(&mut Chain, &Adaptation) -> Result<(), Halt>,
    ) -> Result<Report, Error> {
        let mut report = Report::default();
        let outcome = adapted.and_then(|adaptation| {
            let adaptation = &*report.adaptation.insert(adaptation);
            self.each(&mut vec![(); self.chains.len()], |chain, ()| {
                prepare(chain, adaptation).and_then(|()| chain.sample(adaptation))
            })
        });
        for (chain, warmup) in self.chains.iter_mut().zip(warmup) {
            report.gradients.warmup += warmup;
            report.gradients.sampling += chain.density.evaluations - warmup;
            report.chains.push(chain.report.clone());
            report.divergent_positions.extend_from_slice(&chain.brinks);
            report.states.extend(outcome.is_ok().then(|| ChainState::of(chain, warmup)));
        }
        match outcome {
            Ok(_) => Ok(report),
            Err((_, Halt::Cancelled)) => Ok(Report { cancelled: true, ..report }),
            Err((chain, Halt::NoStart { attempts })) => Err(Error::NoStart { chain, attempts }),
            Err((chain, Halt::Fault(fault))) => Err(Error::Halted { chain, fault }),
        }
    }

    /// Does `work` on every chain with its own state, and returns the results in the chains' order.
    pub fn each<S: Send, R: Send>(
        &mut self,
        states: &mut [S],
        work: impl Fn(&mut Chain<'a>, &mut S) -> Result<R, Halt> + Sync,
    ) -> Outcome<Vec<R>> {
        let threads = self.settings.threads.min(self.chains.len());
        let mut results: Vec<Outcome<R>> =
            self.chains.iter().map(|_| Err((0, Halt::Cancelled))).collect();
        let queue = Mutex::new(self.chains.iter_mut().zip(states).zip(&mut results));
        let next = || queue.lock().expect("the queue is not held while a chain runs").next();
        let worker = || {
            while let Some(((chain, state), result)) = next() {
                *result = work(chain, state).map_err(|halt| {
                    chain.density.signals.failed.store(true, Ordering::Relaxed);
                    (chain.report.chain, halt)
                });
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..threads {
                scope.spawn(worker);
            }
            worker();
        });
        // A chain that failed comes before those that only stopped because it did.
        let cause = results
            .iter()
            .position(|r| matches!(r, Err((_, halt)) if !matches!(halt, Halt::Cancelled)));
        results.swap(0, cause.unwrap_or(0));
        results.into_iter().collect()
    }
}
