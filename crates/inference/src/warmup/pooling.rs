//! The rounds of warmup. After each, the chains pool their draws to revise one shared kernel. They never
//! share a position.

use std::mem::replace;

use super::adapter::Adapter;
use super::efficiency::Misfit;
use super::schedule::Schedule;
use super::step_size::StepSize;
use super::window::{self, Window};
use super::{fisher, recentring, shelves, trajectory_length, warping, widening};
use crate::adaptation::Adaptation;
use crate::block::BlockMap;
use crate::centring::Centring;
use crate::chains::{Chains, Outcome};
use crate::constants::{
    EXPLORATION, FIRST_COMPARISON, FIRST_WARP, LARGEST_COMPARISON, LASTING_DISAGREEMENT,
    OFTEN_REFINED, SETTLED, STILL_IMPROVING,
};
use crate::density::Point;
use crate::sampler::Sampler;
use crate::settings::{MetricChoice, Settings};
use crate::shelf::Shelf;
use crate::warp::Warp;

pub(crate) struct Warmup {
    pub adapters: Vec<Adapter>,
    pub schedule: Schedule,
    /// The coordinates of the hierarchy's elements.
    coordinates: Vec<usize>,
    pub centring: Option<Centring>,
    pub(super) warps: Vec<Warp>,
    /// Whether it may warp coordinates, widen the metric, look for shelves and shorten trajectories.
    is_thorough: bool,
    shelves: Vec<Shelf>,
    /// The last centring that was no map over the latent block.
    pub(super) without_block: Option<Centring>,
    /// From which transition such maps are next compared with the rest.
    next_comparison: usize,
    has_settled: bool,
    /// The work for an effective draw, as predicted after the last round. It is 0 at first.
    predicted_work: f64,
    is_nearly_normal: bool,
    /// Whether the chains disagreed for longer than their starts explain.
    pub(super) has_disagreed: bool,
}

impl Warmup {
    /// Puts each chain at its start, which is in the target's coordinates.
    pub fn new(chains: &mut Chains, starts: Vec<Point>, schedule: Schedule) -> Outcome<Self> {
        let settings = chains.settings;
        let recentres = settings.centring && settings.sampler.recentres() && !schedule.is_spent();
        let hierarchy = chains.all[0].density.target.hierarchy().filter(|_| recentres);
        let coordinates = hierarchy.map_or(Vec::new(), |all| all.coordinates().to_vec());
        let positions: Vec<&[f64]> = starts.iter().map(|start| &start.position[..]).collect();
        let centring =
            (!coordinates.is_empty()).then(|| recentring::initial(&coordinates, &positions));
        let adapters = starts.into_iter().map(|start| Adapter::new(settings, start)).collect();
        let compares = recentres
            && settings.sampler == Sampler::Nuts
            && chains.dimension() <= LARGEST_COMPARISON;
        let next_comparison = if compares { FIRST_COMPARISON } else { usize::MAX };
        let mut warmup = Warmup {
            adapters,
            schedule,
            coordinates,
            centring: None,
            warps: Vec::new(),
            is_thorough: false,
            shelves: Vec::new(),
            without_block: None,
            next_comparison,
            has_settled: false,
            predicted_work: 0.0,
            is_nearly_normal: false,
            has_disagreed: false,
        };
        warmup.recentre(chains, centring, Vec::new())?;
        Ok(warmup)
    }

    /// The same, with all that the settings allow. A pilot has less, since jumps know only centrings.
    pub fn thorough(self, settings: &Settings) -> Self {
        let has_metric = settings.metric != MetricChoice::Unit;
        Self {
            is_thorough: settings.centring && settings.sampler == Sampler::Nuts && has_metric,
            ..self
        }
    }

    /// Runs the next round, and tells whether it was the last.
    pub fn round(&mut self, chains: &mut Chains) -> Outcome<bool> {
        let round = self.schedule.next(self.has_settled);
        chains.each_with(&mut self.adapters, |chain, adapter| adapter.run(chain, round))?;
        if !round.is_last {
            self.pool(chains)?;
        }
        Ok(round.is_last)
    }

    /// What the rounds have settled on, after so many transitions of warmup in all.
    pub fn adaptation(&self, settings: &Settings, warmup: usize) -> Adaptation {
        let adapters = &self.adapters;
        let total = |count: fn(&Adapter) -> usize| adapters.iter().map(count).sum::<usize>() as f64;
        let is_often = |count| total(count) > OFTEN_REFINED * total(|adapter| adapter.refinable);
        // A step that is only a little too long for a tail breaks trajectories there, but leads into no neck.
        let has_neck = is_often(|adapter| adapter.refined)
            && (is_often(|adapter| adapter.passed) || self.schedule.done() > EXPLORATION);
        let irreversible = total(|adapter| adapter.refined - adapter.passed);
        let tuned = StepSize::pooled(adapters.iter().map(|adapter| adapter.step_size))
            .shortened(irreversible / total(|adapter| adapter.refinable).max(1.0));
        let is_kept = settings.sampler.keeps_given_step_size() || self.schedule.done() == 0;
        let step_size = settings.step_size.filter(|_| is_kept).unwrap_or(tuned);
        let is_tuned = settings.steps.is_none() && settings.step_size.is_none();
        let varies_step_size = has_neck || (is_tuned && total(|adapter| adapter.unsolved) > 0.0);
        Adaptation {
            warmup,
            step_size,
            steps: trajectory_length::steps(settings, adapters[0].time, step_size, u32::MAX),
            varies_step_size,
            usual_depth: (self.is_nearly_normal && !has_neck)
                .then(|| trajectory_length::usual_depth(step_size)),
            metric: adapters[0].metric.clone(),
            centring: self.centring.clone(),
            warps: self.warps.clone(),
            shelves: self.shelves.clone(),
            ladder: None,
            regions: Vec::new(),
            search: Default::default(),
        }
    }

    /// Revises the coordinates, the metric and the step size.
    fn pool(&mut self, chains: &mut Chains) -> Outcome<()> {
        let mut windows = Vec::new();
        let fitted = if let Some(map) = self.block_map() {
            let fitted = self.fit_block(&mut chains.all[0], &[map.coupling]).pop();
            Some(Centring::of_block(fitted.unwrap_or_else(|| map.clone())))
        } else {
            self.centring.as_ref().map(|centring| {
                self.refresh(chains, &mut windows);
                recentring::fit(centring, &self.coordinates, &windows)
            })
        };
        self.change_coordinates(chains, fitted, &mut windows)?;
        let disagree = window::disagreement(&windows) >= SETTLED;
        self.has_disagreed |= disagree && self.schedule.done() >= LASTING_DISAGREEMENT;
        self.has_settled = !disagree && self.have_arrived();
        if self.schedule.is_ending(self.has_settled)
            && let Some(centring) = &mut self.centring
            && centring.block.is_none()
        {
            centring.influence = recentring::influence(self.coordinates.len(), &windows);
            if !centring.is_worthwhile() {
                self.change_coordinates(chains, None, &mut windows)?;
            }
        }
        let (choice, operations) = (chains.settings.metric, self.operations(&mut chains.all[0]));
        let mut metric = fisher::estimate(choice, &windows, &self.adapters[0].metric, operations);
        // New coordinates get a round of their own before the last.
        let done = self.schedule.done();
        if done >= self.next_comparison && !self.schedule.is_spent() {
            self.next_comparison = 2 * done;
            self.has_settled &= !self.compare(chains, &mut windows, &mut metric)?;
        }
        if done >= FIRST_COMPARISON && chains.dimension() <= LARGEST_COMPARISON {
            let work = self.work(&mut chains.all[0], &windows, &metric);
            self.has_settled &= replace(&mut self.predicted_work, work) < STILL_IMPROVING * work;
        }
        if self.is_thorough && done >= FIRST_WARP && choice == MetricChoice::Auto {
            widening::widen(&mut metric, &windows);
            self.is_nearly_normal = Misfit::new(&windows, &metric).is_slight();
        }
        if self.is_thorough && self.schedule.is_ending(self.has_settled) {
            self.shelves = shelves::find(chains, &self.bounded_coordinates(chains), &windows)?;
        }
        let chain = &mut chains.all[0];
        let time = trajectory_length::fit(chain, &mut metric, &windows)
            .map_err(|halt| (chain.report.chain, halt))?;
        let step_size = StepSize::pooled(self.adapters.iter().map(|adapter| adapter.step_size));
        for adapter in &mut self.adapters {
            (adapter.metric, adapter.step_size, adapter.time) = (metric.clone(), step_size, time);
        }
        Ok(())
    }

    pub(super) fn block_map(&self) -> Option<&BlockMap> {
        self.centring.as_ref()?.block.as_ref()
    }

    /// Whether over 1% of the trajectories so far have broken off at an irreversible step.
    pub(super) fn often_breaks(&self) -> bool {
        let breaks: usize = self.adapters.iter().map(|adapter| adapter.breaks).sum();
        100 * breaks >= self.schedule.done() * self.adapters.len()
    }

    fn have_arrived(&self) -> bool {
        (self.schedule.done() >= EXPLORATION || !self.often_breaks())
            && self.adapters.iter().all(|adapter| !adapter.is_climbing)
    }

    /// Brings the windows up to date. The old ones go first, since they are most of a run's memory.
    pub(super) fn refresh(&self, chains: &mut Chains, windows: &mut Vec<Window>) {
        windows.clear();
        let chains = chains.all.iter_mut().zip(&self.adapters);
        windows.extend(chains.map(|(chain, adapter)| adapter.history.window(&mut chain.density)));
    }

    /// Moves the chains and the windows to a centring, with the warps that suit it.
    pub(super) fn change_coordinates(
        &mut self,
        chains: &mut Chains,
        centring: Option<Centring>,
        windows: &mut Vec<Window>,
    ) -> Outcome<()> {
        self.recentre(chains, centring, Vec::new())?;
        self.refresh(chains, windows);
        if !self.is_thorough || self.schedule.done() < FIRST_WARP {
            return Ok(());
        }
        let warps = warping::fit(&self.bounded_coordinates(chains), windows);
        if !warps.is_empty() {
            self.recentre(chains, self.centring.clone(), warps)?;
            if self.warps.is_empty() {
                self.refresh(chains, windows);
            }
        }
        Ok(())
    }

    /// Those that are logarithms or logits, apart from elements that are re-centred.
    fn bounded_coordinates(&self, chains: &Chains) -> Vec<usize> {
        let has_elements = self.centring.is_some() && self.block_map().is_none();
        let is_element = |i: &usize| has_elements && self.coordinates.binary_search(i).is_ok();
        let target = &chains.all[0].density.target;
        (0..target.dimension()).filter(|i| target.is_logarithmic(*i) && !is_element(i)).collect()
    }

    /// Moves every chain to new coordinates, or to the declared ones if some state overflows in those.
    pub(super) fn recentre(
        &mut self,
        chains: &mut Chains,
        centring: Option<Centring>,
        warps: Vec<Warp>,
    ) -> Outcome<()> {
        for (chain, adapter) in chains.all.iter_mut().zip(&self.adapters) {
            let is_finite = adapter.recentre(chain, centring.as_ref(), &warps);
            if !is_finite.map_err(|halt| (chain.report.chain, halt))? {
                return self.recentre(chains, None, Vec::new());
            }
        }
        (self.centring, self.warps) = (centring, warps);
        Ok(())
    }
}
