//! Where draws go.

use crate::adaptation::Adaptation;
use crate::error::Fault;

/// Receives one chain's draws as they come, on the thread that runs the chain.
pub trait Sink: Send {
    /// Takes a draw that thinning has kept.
    ///
    /// # Errors
    /// An error stops every chain.
    fn record(&mut self, draw: &Draw<'_>) -> Result<(), Fault>;

    /// Called once, after any warmup draws and before the others.
    ///
    /// # Errors
    /// An error stops every chain.
    fn adapted(&mut self, _adaptation: &Adaptation) -> Result<(), Fault> {
        Ok(())
    }

    /// Called after every transition, kept or not.
    fn progress(&mut self, _progress: Progress) {}

    /// Whether the points of each transition after warmup are to be recorded for [`moved`](Self::moved).
    fn observes_moves(&self) -> bool {
        false
    }

    /// Takes a transition that was observed, kept or not, before its draw.
    fn moved(&mut self, _made: &Move) {}
}

/// One state of a chain.
#[derive(Clone, Copy, Debug)]
pub struct Draw<'a> {
    /// The transition's index from 0, counted through warmup and on. It keys the random streams.
    pub iteration: usize,
    /// Whether it belongs to warmup.
    pub warmup: bool,
    /// The position in the target's own coordinates, whatever coordinates the sampler moves in.
    pub position: &'a [f64],
    /// How the transition went.
    pub statistics: Statistics,
}

/// How a transition went.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Statistics {
    /// The target's log density at the draw.
    pub log_density: f64,
    /// The Metropolis acceptance probability; for NUTS, its mean over the trajectory.
    pub accept_stat: f64,
    /// The step size, after any jitter and before any refinement.
    pub step_size: f64,
    /// How many times a trajectory of NUTS doubled.
    pub tree_depth: u32,
    /// Every leapfrog step taken, refined ones included.
    pub n_leapfrog: u64,
    /// Whether the trajectory ended because its energy error blew up.
    pub divergent: bool,
    /// The Hamiltonian at the draw. A random walk has no momentum, and so only the potential.
    pub energy: f64,
}

impl Statistics {
    /// The names that Stan's CSV files give to [`values`](Self::values).
    pub const NAMES: [&str; 7] = [
        "lp__",
        "accept_stat__",
        "stepsize__",
        "treedepth__",
        "n_leapfrog__",
        "divergent__",
        "energy__",
    ];

    /// The statistics as numbers.
    pub fn values(&self) -> [f64; 7] {
        [
            self.log_density,
            self.accept_stat,
            self.step_size,
            self.tree_depth.into(),
            self.n_leapfrog as f64,
            self.divergent.into(),
            self.energy,
        ]
    }
}

/// How far a chain has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Whether the chain is in warmup.
    pub warmup: bool,
    /// Transitions made in this phase.
    pub done: usize,
    /// Transitions planned for this phase. It grows when warmup lengthens itself.
    pub planned: usize,
}

/// A sink that keeps the draws after warmup in memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recorder {
    /// The position of each draw.
    pub positions: Vec<Vec<f64>>,
    /// The statistics of each draw.
    pub statistics: Vec<Statistics>,
}

impl Recorder {
    /// The draws of one coordinate. There are none of a coordinate that the target lacks.
    pub fn coordinate(&self, index: usize) -> Vec<f64> {
        self.positions.iter().filter_map(|position| position.get(index).copied()).collect()
    }
}

impl Sink for Recorder {
    fn record(&mut self, draw: &Draw<'_>) -> Result<(), Fault> {
        if !draw.warmup {
            self.positions.push(draw.position.to_vec());
            self.statistics.push(draw.statistics);
        }
        Ok(())
    }
}

/// A sink for chains whose draws are not wanted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Discard;

impl Sink for Discard {
    fn record(&mut self, _: &Draw<'_>) -> Result<(), Fault> {
        Ok(())
    }
}

/// One transition, point by point.
#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    /// The points visited, in the target's own coordinates and in order of time: the ends of the
    /// leapfrog steps, or a random walk's start and proposal. A point beyond a divergence may be
    /// huge or not finite.
    pub path: Vec<Vec<f64>>,
    /// Where in the path the chain was. NUTS runs both ways from there.
    pub start: usize,
    /// Where in the path the chain was offered to go. For NUTS, it is the point that was drawn.
    pub proposal: usize,
    /// Whether the chain went there. If not, it is still at the start.
    pub accepted: bool,
    /// The last sound point of the path, if the trajectory diverged.
    pub divergence: Option<usize>,
}
