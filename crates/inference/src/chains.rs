//! The chains of one run, on threads.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::chain::Chain;
use crate::density::Density;
use crate::error::{Error, Halt};
use crate::parallel::{parallel_map, useful_threads, with_threads};
use crate::settings::{Settings, require};
use crate::sink::Sink;
use crate::target::Target;

/// A result, or the number of the chain that stopped and its reason.
pub(crate) type Outcome<T> = Result<T, (usize, Halt)>;

/// The chains of one run. Between rounds of warmup they pool what they have learnt.
pub(crate) struct Chains<'a> {
    pub all: Vec<Chain<'a>>,
    pub settings: &'a Settings,
    /// Raised by a chain that fails, to stop the others.
    failed: &'a AtomicBool,
}

impl<'a> Chains<'a> {
    pub fn new<T: Target, S: Sink>(
        settings: &'a Settings,
        targets: &'a mut [T],
        sinks: &'a mut [S],
        cancel: &'a AtomicBool,
        failed: &'a AtomicBool,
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

        let all = (targets.iter_mut().zip(sinks).zip(settings.first_chain..))
            .map(|((target, sink), number)| {
                let mut density = Density::new(target, cancel);
                density.failed = Some(failed);
                Chain::new(number, settings, density, sink)
            })
            .collect();
        Ok(Chains { all, settings, failed })
    }

    /// One chain by itself.
    pub fn alone(chain: Chain<'a>, failed: &'a AtomicBool) -> Self {
        Chains { settings: chain.settings, all: vec![chain], failed }
    }

    pub fn dimension(&self) -> usize {
        self.all[0].point.position.len()
    }

    /// Does `work` in one pool of threads.
    pub fn on_threads<R: Send>(self, work: impl FnOnce(Self) -> R + Send) -> R {
        let operations = self.all[0].density.target.operations();
        with_threads(useful_threads(self.settings.threads, self.all.len(), operations), || {
            work(self)
        })
    }

    /// Lends the first chain's target to a part of the search for modes.
    pub fn explore<R>(&mut self, work: impl FnOnce(&mut Density) -> Result<R, Halt>) -> Outcome<R> {
        let chain = &mut self.all[0];
        chain.density.explore(work).map_err(|halt| (chain.report.chain, halt))
    }

    /// Deals any number of items out to the chains' targets, and returns the results in their order.
    pub fn deal<I: Send, R: Send>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(&mut Density, I) -> Result<R, Halt> + Sync,
    ) -> Outcome<Vec<R>> {
        let mut hands: Vec<Vec<I>> = self.all.iter().map(|_| Vec::new()).collect();
        for (index, item) in items.into_iter().enumerate() {
            hands[index % self.all.len()].push(item);
        }
        hands.retain(|hand| !hand.is_empty());
        let mut results = self.each_with(hands, |chain, hand| {
            let results = hand.into_iter().map(|item| work(&mut chain.density, item));
            Ok(results.collect::<Result<Vec<R>, Halt>>()?.into_iter())
        })?;
        let hands = results.len();
        Ok((0..hands).cycle().map_while(|hand| results[hand].next()).collect())
    }

    /// Does `work` on every chain, and returns the results in the chains' order.
    pub fn each<R: Send>(
        &mut self,
        work: impl Fn(&mut Chain<'a>) -> Result<R, Halt> + Sync,
    ) -> Outcome<Vec<R>> {
        self.each_with(0..self.all.len(), |chain, _| work(chain))
    }

    /// The same, with an item for each chain.
    pub fn each_with<I, R: Send>(
        &mut self,
        items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator + Send>,
        work: impl Fn(&mut Chain<'a>, I) -> Result<R, Halt> + Sync,
    ) -> Outcome<Vec<R>> {
        let (failed, pairs) = (self.failed, self.all.iter_mut().zip(items));
        let work = |(): &mut (), (chain, item): (&mut Chain<'a>, I)| {
            work(chain, item).map_err(|halt| {
                failed.store(true, Ordering::Relaxed);
                (chain.report.chain, halt)
            })
        };
        let mut results = parallel_map(self.settings.threads, pairs, || (), work);
        // A chain that failed comes before those that only stopped because it did.
        let cause = results
            .iter()
            .position(|r| matches!(r, Err((_, halt)) if !matches!(halt, Halt::Cancelled)));
        cause.into_iter().for_each(|cause| results.swap(0, cause));
        results.into_iter().collect()
    }
}
