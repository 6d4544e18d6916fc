//! The components that an observation is drawn from, with their weights.

use hmcc_autodiff::{Op, Real};
use rustc_hash::FxHashMap;

use super::Analysis;
use super::dependence::OUTCOME;
use super::groups::Observation;
use super::image::Image;
use super::recipe::refusal;
use crate::diagnostic::Diagnostic;
use crate::stop::Stop;
use crate::trace::Tracer;

/// A log weight, and the piece that is drawn with it. Without a piece, the outcome is zero.
pub type Share = (Real, Option<usize>);

const BY_CASES: &str =
    "which term applies depends on the outcome, other than as in a hurdle at zero";

impl Analysis {
    /// The shares of each observation.
    pub(super) fn shares(
        &self,
        tracer: &mut Tracer,
        point: &[Real],
    ) -> Result<Vec<Vec<Share>>, Diagnostic> {
        self.observations.iter().try_for_each(|one| self.require_mixture(one))?;
        let whole =
            |one: &Observation| one.pieces.iter().map(|&piece| (Real::ZERO, Some(piece))).collect();
        let mut shares: Vec<Vec<Share>> = self.observations.iter().map(whole).collect();
        self.weigh_components(tracer, point, &mut shares)?;
        self.weigh_zeros(tracer, point, &mut shares)?;
        Ok(shares)
    }

    /// Refuses an observation unless each of its pieces is a density of its whole outcome.
    fn require_mixture(&self, one: &Observation) -> Result<(), Diagnostic> {
        let (dependence, recording) = (&self.dependence, &self.dependence.recording);
        let is_count =
            |piece| recording.density(piece).is_some_and(|one| one.arguments[0].holds_ints());
        let fits = |&piece: &usize| {
            let outcome = recording.below(piece);
            dependence.elements(outcome).len() == one.elements.len()
                && outcome.iter().all(|&x| dependence.of(x) & OUTCOME != 0)
                && is_count(piece) == is_count(one.pieces[0])
        };
        let reason = if one.terms[0].part_of.is_some() {
            "this is a user's density of many outcomes at once"
        } else if one.branches(dependence) && !self.only_tests_for_zero(one) {
            BY_CASES
        } else if !one.pieces.iter().all(fits) {
            "this term joins several densities of different outcomes"
        } else {
            return Ok(());
        };
        Err(refusal(reason, one.statement()))
    }

    /// Whether an observation has one number, whose densities get it as it is, and whose
    /// conditions ask only whether it is zero.
    fn only_tests_for_zero(&self, one: &Observation) -> bool {
        let (recording, &[element]) = (&self.dependence.recording, &one.elements[..]) else {
            return false;
        };
        let y = Real::of_node(element);
        self.dependence.trail(&one.nodes()).into_iter().all(|node| match recording.below(node) {
            outcome if recording.density(node).is_some() => outcome == [y],
            operands if !operands.contains(&y) => true,
            operands => match recording.graph.op(node) {
                Op::Equal => operands.contains(&Real::ZERO),
                Op::Less => operands == [Real::ZERO, y],
                Op::LessEqual => operands == [y, Real::ZERO],
                Op::Select => !operands[1..].contains(&y),
                _ => false,
            },
        })
    }

    /// A component's log weight is its observation's value when its own piece is zero and the
    /// others are minus infinity.
    fn weigh_components(
        &self,
        tracer: &mut Tracer,
        point: &[Real],
        shares: &mut [Vec<Share>],
    ) -> Result<(), Stop> {
        let most = shares.iter().map(Vec::len).max().filter(|&most| most > 1);
        for component in 0..most.unwrap_or(0) {
            let has_it = |one: &Observation| {
                one.pieces.len() > component.max(1) && !one.branches(&self.dependence)
            };
            let mixtures = || self.observations.iter().filter(|one| has_it(one));
            let value =
                |(at, &piece)| (piece, if at == component { 0.0 } else { f64::NEG_INFINITY });
            let fixed: FxHashMap<usize, f64> =
                mixtures().flat_map(|one| one.pieces.iter().enumerate().map(value)).collect();
            let (wanted, fixed) =
                (mixtures().flat_map(Observation::nodes), |at| fixed.get(&at).copied());
            let image = Image::new(&self.dependence, tracer, point, wanted, fixed)?;
            for (one, shares) in
                self.observations.iter().zip(&mut *shares).filter(|(one, _)| has_it(one))
            {
                shares[component].0 = image.total(one);
            }
        }
        Ok(())
    }

    /// With a hurdle or zero inflation, the observation's value at an outcome of zero is the log
    /// chance of a zero. Any other outcome comes from the one piece that applies to it.
    fn weigh_zeros(
        &self,
        tracer: &mut Tracer,
        point: &[Real],
        shares: &mut [Vec<Share>],
    ) -> Result<(), Diagnostic> {
        let (dependence, recording) = (&self.dependence, &self.dependence.recording);
        let hurdles = || self.observations.iter().filter(|one| one.branches(dependence));
        let mut elements: Vec<usize> = hurdles().map(|one| one.elements[0]).collect();
        if elements.is_empty() {
            return Ok(());
        }
        elements.sort_unstable();
        let mut image = |wanted: Vec<Real>, y: f64| {
            let fixed = |node| elements.binary_search(&node).ok().map(|_| y);
            Image::new(dependence, tracer, point, wanted, fixed)
        };
        let path = |piece| recording.density(piece).map_or(Real::ZERO, |density| density.path);
        let at_zero = image(hurdles().flat_map(Observation::nodes).collect(), 0.0)?;
        let at_one =
            image(hurdles().flat_map(|one| &one.pieces).map(|&piece| path(piece)).collect(), 1.0)?;
        for (one, shares) in
            self.observations.iter().zip(shares).filter(|(one, _)| one.branches(dependence))
        {
            let applies = |&piece: &usize| at_one.of(path(piece)).known() != Some(0.0);
            let (zero, others) =
                (at_zero.total(one), Vec::from_iter(one.pieces.iter().copied().filter(applies)));
            // A zero that has no term stands for a missing outcome.
            let (&[piece], false) = (&others[..], zero.known() == Some(0.0)) else {
                return Err(refusal(BY_CASES, one.statement()));
            };
            *shares = vec![(zero, None), ((-zero.exp()).ln_1p(), Some(piece))];
        }
        Ok(())
    }
}
