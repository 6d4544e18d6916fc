//! What each node of a recording depends on.

use hmcc_autodiff::{Op, Real};
use rustc_hash::FxHashSet;

use super::recording::{Density, Mark, Recording};
use crate::analysis::walk::{mark_below, visit_below};
use crate::typed::{Callee, Slot};

/// What a node depends on, as bits.
pub type Flags = u8;
pub const PARAMETER: Flags = 1;
/// An outcome, in any way but through a summary.
pub const OUTCOME: Flags = 2;
/// An outcome, other than through its own density or through a condition.
pub const LOOSE: Flags = 4;
/// A condition on an outcome.
pub const BRANCH: Flags = 8;
/// A summary of outcomes, such as their mean.
pub const SUMMARY: Flags = 16;
/// The density of an outcome.
pub const OBSERVED: Flags = 32;
/// The density of a parameter.
pub const LATENT: Flags = 64;
/// A cumulative probability that depends on parameters.
pub const TAIL: Flags = 128;

/// What the outcome of a piece is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Observed,
    Latent,
    /// Both data and parameters, as a residual is.
    Mixed,
    /// A summary of the outcomes.
    Pooled,
    Constant,
}

/// The outcomes that a node depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sources {
    None,
    One(u32),
    Several,
}

pub struct Dependence {
    pub recording: Recording,
    flags: Vec<Flags>,
    outcomes: Vec<Sources>,
}

impl Dependence {
    /// Of the inputs, the outcomes are those that reach a density's first argument, and all the
    /// numbers of the `absent` variables.
    pub fn new(recording: Recording, absent: &[Slot]) -> Self {
        let nodes = recording.graph.nodes();
        let mut this =
            Self { recording, flags: vec![0; nodes], outcomes: vec![Sources::None; nodes] };
        this.flags[..this.recording.anchor].fill(PARAMETER);
        this.propagate();
        let recording = &this.recording;
        let counts = |node: usize| {
            recording.density(node).map(|one| !one.nested || this.kind(one, node) != Kind::Latent)
        };
        let pieces = (0..nodes).filter(|&node| counts(node) == Some(true)).map(Real::of_node);
        let below = |node| if counts(node) == Some(false) { &[] } else { recording.below(node) };
        let reached = mark_below(nodes, pieces, below);
        for (slot, nodes) in &recording.inputs {
            for node in nodes.clone().filter(|&node| reached[node] || absent.contains(slot)) {
                (this.flags[node], this.outcomes[node]) =
                    (OUTCOME | LOOSE, Sources::One(node as u32));
            }
        }
        this.propagate();
        this
    }

    fn propagate(&mut self) {
        let mut givens = 0;
        for node in self.recording.graph.inputs()..self.flags.len() {
            let below = self.recording.below(node);
            let (mut flags, mut outcomes) = (self.of_all(below), self.outcomes_of(below));
            match (self.recording.marks[node], self.recording.density(node)) {
                (_, Some(density)) => {
                    if node == density.pieces.start {
                        givens = self.of_all(&density.givens());
                    }
                    flags = self.of_piece(density, node, givens);
                    if givens & OUTCOME != 0 {
                        outcomes = Sources::Several;
                    }
                }
                (Mark::Summary, _) if flags & (OUTCOME | PARAMETER) == OUTCOME => {
                    (flags, outcomes) = (SUMMARY, Sources::None);
                }
                (Mark::Tail, _) if flags & PARAMETER != 0 => flags |= TAIL,
                _ if self.recording.graph.op(node) == Op::Select
                    && self.is_condition_on_data(below[0]) =>
                {
                    let condition = self.of(below[0]) & !LOOSE;
                    flags = self.of_all(&below[1..]) | condition | BRANCH;
                }
                _ => {}
            }
            (self.flags[node], self.outcomes[node]) = (flags, outcomes);
        }
    }

    fn is_condition_on_data(&self, condition: Real) -> bool {
        self.of(condition) & (OUTCOME | PARAMETER) == OUTCOME
    }

    fn of_piece(&self, density: &Density, node: usize, givens: Flags) -> Flags {
        let own = match self.kind(density, node) {
            Kind::Observed => OUTCOME | OBSERVED,
            Kind::Mixed if density.nested => OUTCOME | OBSERVED | PARAMETER,
            Kind::Mixed => OUTCOME | PARAMETER,
            Kind::Latent => LATENT | self.of_all(density.outcome(node)) & (PARAMETER | SUMMARY),
            Kind::Pooled => SUMMARY,
            Kind::Constant => 0,
        };
        let inner = match density.callee {
            Callee::User(_) => self.of(self.recording.wrapped(node)) & LATENT,
            Callee::Builtin(_) => 0,
        };
        own | inner | givens & (PARAMETER | OUTCOME | SUMMARY)
    }

    pub fn kind(&self, density: &Density, node: usize) -> Kind {
        let flags = self.of_all(density.outcome(node));
        match (flags & OUTCOME != 0, flags & PARAMETER != 0) {
            (true, false) => Kind::Observed,
            (false, true) => Kind::Latent,
            (true, true) => Kind::Mixed,
            _ if flags & SUMMARY != 0 => Kind::Pooled,
            _ => Kind::Constant,
        }
    }

    pub fn of(&self, x: Real) -> Flags {
        x.node().map_or(0, |node| self.flags[node])
    }

    pub fn of_all(&self, xs: &[Real]) -> Flags {
        xs.iter().fold(0, |flags, &x| flags | self.of(x))
    }

    /// Whether a node has any of these flags.
    pub fn has(&self, node: usize, flags: Flags) -> bool {
        self.flags[node] & flags != 0
    }

    pub fn outcomes_of(&self, xs: &[Real]) -> Sources {
        let each = xs.iter().filter_map(|x| Some(self.outcomes[x.node()?]));
        each.fold(Sources::None, |all, one| match (all, one) {
            (Sources::None, other) | (other, Sources::None) => other,
            _ if all == one => all,
            _ => Sources::Several,
        })
    }

    /// The nodes under `xs` that depend on outcomes, themselves included.
    pub fn trail(&self, xs: &[Real]) -> Vec<usize> {
        let mut found = Vec::new();
        visit_below(xs.to_vec(), &mut FxHashSet::default(), |node, below| {
            if self.has(node, OUTCOME) {
                found.push(node);
                below.extend(self.recording.below(node));
            }
        });
        found
    }

    /// The numbers of the data that `xs` depend on as outcomes.
    pub fn elements(&self, xs: &[Real]) -> Vec<usize> {
        match self.outcomes_of(xs) {
            Sources::None => Vec::new(),
            Sources::One(node) => vec![node as usize],
            Sources::Several => {
                self.trail(xs).into_iter().filter(|&node| self.recording.is_data(node)).collect()
            }
        }
    }
}
