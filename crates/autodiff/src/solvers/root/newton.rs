//! The usual course of a search for a root, for like calls side by side: Newton's steps, each halved
//! until the residual falls, to full precision. A call that takes any other course is handed back, and
//! the full search, which begins in the same way, then starts from its guess.

use super::{MIN_SIZE, ROUNDING, Root, SHORTENINGS};
use crate::graph::Scratch;
use crate::kernels::lanes::{Vector, Work, mask, replace};
use crate::solvers::budget::take_evaluations;
use crate::solvers::elimination::solve_in_lanes;
use crate::solvers::problem::Call;
use crate::solvers::system::{Evaluator, Rows};

/// After a step this small, relative to each unknown, only rounding error is left.
const LAST_STEP: f64 = 1e-12;
/// A search that needs more evaluations than this would hold up the other lanes.
const MAX_ROUNDS: u64 = SHORTENINGS as u64;

/// At most one call for each lane of the evaluator. The result has a bit for each that was solved.
pub(super) struct Newton<'n, 'a> {
    pub calls: &'n mut [Call<'a, Root>],
    pub evaluator: &'n mut Evaluator,
    pub memory: &'n mut Scratch,
}

/// The searches of one vector.
struct Searches<V> {
    /// The best point, the square of its residual, and the step back from it that is tried next.
    point: Vec<V>,
    merit: V,
    step: Vec<V>,
    /// The lanes that are under way, and those that have taken their last step.
    searching: u32,
    arrived: u32,
}

impl Work for Newton<'_, '_> {
    type Output = u64;

    #[inline(always)]
    fn run<V: Vector + Send + 'static>(self) -> u64 {
        let Self { calls, evaluator, memory } = self;
        let (root, lanes, zero) = (calls[0].problem, evaluator.lanes(), V::splat(0.0));
        let (n, entries) = (root.unknowns, &evaluator.compiled.clone().entries);
        let (all, rows) = memory.get(<(Vec<Searches<V>>, Vec<V>)>::default);
        all.resize_with(calls.len().div_ceil(V::LANES), || {
            let (point, step) = (vec![zero; n], vec![zero; n]);
            Searches { point, merit: zero, step, searching: 0, arrived: 0 }
        });
        for (lane, call) in calls.iter().enumerate() {
            evaluator.load(lane, &call.problem.system, call.inputs);
        }
        for (k, (one, calls)) in all.iter_mut().zip(calls.chunks(V::LANES)).enumerate() {
            let guesses = Rows::new(evaluator.inputs(), lanes, k * V::LANES);
            for i in 0..n {
                (one.point[i], one.step[i]) = (guesses.get(i), zero);
            }
            (one.merit, one.searching, one.arrived) =
                (V::splat(f64::INFINITY), (1 << calls.len()) - 1, 0);
        }
        for _ in 0..MAX_ROUNDS.min(root.max_steps) {
            let count: u32 = all.iter().map(|one| one.searching.count_ones()).sum();
            if count == 0 || !take_evaluations(count.into()) {
                break;
            }
            let results = evaluator.run(&root.system);
            for (k, one) in all.iter_mut().enumerate().filter(|(_, one)| one.searching != 0) {
                one.improve(Rows::new(results, lanes, k * V::LANES), entries, rows);
            }
            for (k, one) in all.iter().enumerate() {
                for i in 0..n {
                    evaluator.set(i, k * V::LANES, one.point[i] - one.step[i]);
                }
            }
        }
        let count: u32 = all.iter().map(|one| one.arrived.count_ones()).sum();
        if count == 0 || !take_evaluations(count.into()) {
            return 0;
        }
        let (results, mut solved) = (evaluator.run(&root.system), 0);
        for (k, (one, calls)) in all.iter().zip(calls.chunks_mut(V::LANES)).enumerate() {
            let results = Rows::new(results, lanes, k * V::LANES);
            solved |= u64::from(one.finish(results, entries, rows, calls)) << (k * V::LANES);
        }
        solved
    }
}

/// Writes the first `width` columns of the Jacobian, row by row.
#[inline(always)]
fn jacobian<V: Vector>(
    results: Rows,
    entries: &[(usize, usize)],
    [n, width]: [usize; 2],
    rows: &mut Vec<V>,
) {
    rows.clear();
    rows.resize(n * width, V::splat(0.0));
    for (k, &(output, input)) in entries.iter().enumerate().filter(|(_, entry)| entry.1 < width) {
        rows[output * width + input] = results.get(n + k);
    }
}

impl<V: Vector> Searches<V> {
    /// Takes the results at the end of the step, and chooses the next.
    #[inline(always)]
    fn improve(&mut self, results: Rows, entries: &[(usize, usize)], rows: &mut Vec<V>) {
        let (n, zero) = (self.point.len(), V::splat(0.0));
        jacobian(results, entries, [n, n + 1], rows);
        let mut merit = zero;
        for i in 0..n {
            let residual: V = results.get(i);
            (rows[i * (n + 1) + n], merit) = (residual, residual.mul_add(residual, merit));
        }
        let better = self.searching & V::bits(merit.less(self.merit));
        solve_in_lanes(rows, n, better);
        let (is_better, is_worse) = (mask::<V>(better), mask::<V>(self.searching & !better));
        replace(&mut self.merit, is_better, merit);
        let (mut small, mut finite) = (self.searching, self.searching);
        for (i, (x, step)) in self.point.iter_mut().zip(&mut self.step).enumerate() {
            replace(x, is_better, *x - *step);
            let shorter = V::select(is_worse, *step * V::splat(0.5), *step);
            *step = V::select(is_better, rows[i * (n + 1) + n], shorter);
            small &= V::bits(step.abs().less_equal(V::splat(LAST_STEP) * x.abs()));
            finite &= V::bits((*x - *step).abs().less(V::splat(f64::INFINITY)));
        }
        self.arrived |= small & better;
        self.searching = finite & !small;
    }

    /// Writes the roots with their derivatives, and tells in which lanes they are roots to rounding.
    #[inline(always)]
    fn finish(
        &self,
        results: Rows,
        entries: &[(usize, usize)],
        rows: &mut Vec<V>,
        calls: &mut [Call<Root>],
    ) -> u32 {
        let (n, parameters) = (self.point.len(), calls[0].partials.len() / self.point.len());
        jacobian(results, entries, [n, n + parameters], rows);
        let (mut solved, infinity) = (self.arrived, V::splat(f64::INFINITY));
        for (i, row) in rows.chunks_exact(n + parameters).enumerate() {
            let mut size = V::splat(0.0);
            for (entry, x) in row.iter().zip(&self.point) {
                size = entry.abs().mul_add(x.abs() + V::splat(MIN_SIZE), size);
            }
            let is_small = results.get::<V>(i).abs().less_equal(V::splat(ROUNDING) * size);
            solved &= V::bits(is_small) & V::bits(size.less(infinity));
        }
        if parameters > 0 {
            solve_in_lanes(rows, n, solved);
        }
        for (i, row) in rows.chunks_exact(n + parameters).enumerate() {
            let root = self.point[i] - self.step[i];
            for (lane, call) in calls.iter_mut().enumerate() {
                call.solution[i] = root.lane(lane);
                for (partial, x) in call.partials[i * parameters..].iter_mut().zip(&row[n..]) {
                    *partial = -x.lane(lane);
                }
            }
            for x in &row[n..] {
                solved &= V::bits(x.abs().less(infinity));
            }
        }
        solved
    }
}
