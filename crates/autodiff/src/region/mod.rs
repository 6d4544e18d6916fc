//! Regions: functions that no one graph computes, such as a loop whose length depends on its inputs.
//!
//! A region is traced along each path that its calls take (`path.rs`). The paths are compiled
//! (`lower.rs`) and kept in a tree of decisions (`tree.rs`), so a later call traces only if it takes a new one.
//!
//! A result never depends on what is kept. The code after a series of outcomes is the same whichever
//! point led to its trace, and each decision is made by running that code.

mod lower;
mod path;
mod tree;

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use num_dual::Dual64;
use thread_local::ThreadLocal;

use crate::graph::{Block, Evaluation, Likeness, Real, Scratch};
use crate::settings::Settings;
use crate::solvers::Trace;
use path::{FIRST_LENGTH, LONGEST, Path};
use tree::{Forest, Job};

/// Where some regions keep their paths: apart for each thread, and within one bound on memory.
#[derive(Default)]
pub struct Paths {
    forests: ThreadLocal<RefCell<Forest>>,
    regions: AtomicUsize,
}

/// A function whose trace may ask for the [outcomes of decisions](Real::decided).
///
/// A call fails where a guard, a block or the trace itself does, and on a path of over half a million
/// operations. It gives no cause, so the caller must then run the function in some plainer way.
pub struct Region {
    trace: Trace,
    /// For each input, whether the region is differentiated in it.
    varies: Vec<bool>,
    varied: usize,
    outputs: usize,
    cost: usize,
    settings: Settings,
    paths: Arc<Paths>,
    number: usize,
}

impl Region {
    /// Traces a function along the path of one point. Returns the path's number of operations, and
    /// the result unless the path was cut short. A `patient` trace goes as far as any call does.
    pub fn sample<T>(
        point: &[f64],
        patient: bool,
        trace: impl FnOnce(&[Real]) -> T,
    ) -> (usize, Option<T>) {
        let length = if patient { LONGEST } else { FIRST_LENGTH };
        let (graph, path, result) = Path::follow(point, Vec::new(), length, trace);
        (graph.nodes(), (!path.is_cut()).then_some(result))
    }

    /// `trace` must give so many `outputs` on every path, and a typical one has `operations`.
    pub fn new(
        trace: Trace,
        varies: Vec<bool>,
        outputs: usize,
        operations: usize,
        settings: Settings,
        paths: &Arc<Paths>,
    ) -> Arc<Self> {
        let (varied, cost) = (varies.iter().filter(|&&one| one).count(), 3 * operations);
        let (paths, number) = (paths.clone(), paths.regions.fetch_add(1, Ordering::Relaxed));
        Arc::new(Self { trace, varies, varied, outputs, cost, settings, paths, number })
    }

    /// How many numbers a call gives.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Records a call, of which some input must be a node. Where `condition` is zero it does not
    /// run, and its outputs are zero.
    pub fn call(self: &Arc<Self>, condition: Real, inputs: &[Real]) -> Vec<Real> {
        let call = Call { region: self.clone(), is_reverse: false };
        let mut outputs = Real::block(call, &[&[condition], inputs].concat())
            .expect("a block runs only on known inputs");
        outputs.truncate(self.outputs);
        outputs
    }
}

impl fmt::Debug for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Region({})", self.number)
    }
}

/// A call of a region. If that has one output, its partial derivatives follow as further outputs.
/// Otherwise a reverse call, which also takes the outputs' adjoints, runs it again to give the inputs'.
#[derive(Clone, Debug)]
struct Call {
    region: Arc<Region>,
    is_reverse: bool,
}

impl Call {
    /// How many outputs are computed if the first `read` are read.
    fn computed(&self, read: usize) -> usize {
        let values = self.region.outputs;
        if self.is_reverse || read > values { self.outputs() } else { values }
    }

    fn run(&self, calls: usize, inputs: &[f64], results: &mut [f64]) -> Result<(), String> {
        let (region, has_seeds) = (&*self.region, self.is_reverse);
        let differentiates = has_seeds || results.len() > calls * region.outputs;
        let job = Job { region, calls, inputs, has_seeds, results, differentiates };
        match region.paths.forests.get_or_default().borrow_mut().run(job) {
            true => Ok(()),
            false => Err("a loop did not reach its end".to_owned()),
        }
    }
}

impl Block for Call {
    fn outputs(&self) -> usize {
        match (self.is_reverse, self.region.outputs) {
            (true, _) => self.region.varied,
            (false, 1) => 1 + self.region.varied,
            (false, outputs) => outputs,
        }
    }

    fn evaluate(
        &self,
        inputs: &[f64],
        outputs: &mut [f64],
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        let all = scratch.get(Vec::new);
        all.resize(self.computed(outputs.len()), 0.0);
        self.run(1, inputs, all)?;
        outputs.copy_from_slice(&all[..outputs.len()]);
        Ok(())
    }

    fn evaluate_dual(&self, _: &[Dual64], _: &mut [Dual64]) -> Result<(), String> {
        Err("dual numbers need a trace at the point".to_owned())
    }

    fn pull_back(
        &self,
        inputs: &[Real],
        outputs: &[Real],
        seeds: &[Real],
        _: &[bool],
    ) -> Vec<Real> {
        let region = &self.region;
        assert!(!self.is_reverse, "a region is of first order");
        let adjoints = if region.outputs == 1 {
            outputs[1..].iter().map(|&partial| seeds[0] * partial).collect()
        } else {
            let call = Call { region: region.clone(), is_reverse: true };
            Real::block(call, &[inputs, seeds].concat()).unwrap_or(vec![Real::NAN; region.varied])
        };
        let mut adjoints = adjoints.into_iter();
        let of_input =
            |&varies: &bool| varies.then(|| adjoints.next()).flatten().unwrap_or_default();
        [Real::ZERO].into_iter().chain(region.varies.iter().map(of_input)).collect()
    }

    fn can_fail(&self) -> bool {
        true
    }

    fn identity(&self) -> Option<(&'static str, [usize; 3])> {
        Some(("region", [Arc::as_ptr(&self.region).addr(), self.is_reverse.into(), 0]))
    }

    fn cost(&self) -> usize {
        self.region.cost
    }

    fn likeness(&self, read: usize) -> Option<Likeness> {
        let outputs = self.computed(read);
        let key = [Arc::as_ptr(&self.region).addr(), self.is_reverse.into(), outputs];
        Some(Likeness { key: key.map(|word| word as u64).into(), outputs })
    }

    fn merge(&self, _: usize, groups: &[Vec<Arc<dyn Block>>], _: Settings) -> Vec<Evaluation> {
        let evaluation = |group: &Vec<_>| -> Evaluation {
            let (call, calls) = (self.clone(), group.len());
            Box::new(move |inputs, outputs, _| call.run(calls, inputs, outputs))
        };
        groups.iter().map(evaluation).collect()
    }
}
