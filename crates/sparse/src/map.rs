//! The change of coordinates `u = m + L⁻ᵀ z`.

use rustc_hash::FxHashSet;

use crate::cholesky::{self, Pattern};
use crate::design::{Coupling, Design, Effect, Fit};
use crate::ordering::eliminate;

/// The diagonal is raised by this share, so that rounding cannot make a pivot negative.
const RIDGE: f64 = 1e-11;

/// A [`Design`] laid out for factoring. Threads share it, each with its own [`Memory`].
#[derive(Debug)]
pub struct NormalMap {
    coupling: Coupling,
    /// Where each variable lies in the caller's vectors, in the order of elimination.
    places: Vec<u32>,
    pattern: Pattern,
    /// The products of two factors that occur, each with how many terms in a row multiply it.
    pairs: Vec<([u32; 2], u32)>,
    /// Each term's entry of the matrix.
    entries: Vec<u32>,
    /// Each term's place in the order in which the design visits them.
    visits: Vec<u32>,
}

/// The numbers of the last call of a [`NormalMap`].
#[derive(Clone, Debug)]
pub struct Memory {
    factor: Vec<f64>,
    of_factor: Vec<f64>,
    /// The variables and the constant, and their adjoints.
    x: Vec<f64>,
    of_x: Vec<f64>,
}

impl NormalMap {
    /// The map of a design whose variables lie at `places` in the caller's vectors, unless it would take
    /// over `most` multiplications to factor.
    pub fn new(design: &Design, coupling: Coupling, places: &[usize], most: usize) -> Option<Self> {
        let (size, effects) = (design.variables(), design.effects());
        if design.widest(coupling).saturating_pow(3) / 6 > most {
            return None;
        }
        let (mut met, mut neighbours) = (Vec::new(), vec![FxHashSet::default(); size]);
        design
            .meetings(coupling, |visit, pair| met.push((pair.map(|e| effects[e as usize]), visit)));
        for [i, j] in met.iter().map(|(pair, _)| pair.map(|effect| effect.variable)) {
            if i != j && (j as usize) < size {
                neighbours[i as usize].insert(j);
                neighbours[j as usize].insert(i);
            }
        }
        let order = eliminate(neighbours, most.checked_sub(met.len())?)?;
        let mut ranks = vec![size as u32; size + 1];
        order.iter().zip(0..).for_each(|(step, rank)| ranks[step.0 as usize] = rank);
        let places = order.iter().map(|step| places[step.0 as usize] as u32).collect();
        let ranked =
            |(_, below): (u32, Vec<u32>)| below.into_iter().map(|i| ranks[i as usize]).collect();
        let pattern = Pattern::new(order.into_iter().map(ranked).collect());

        let term = |([e, f], visit): ([Effect; 2], u32)| {
            let entry = pattern.entry(ranks[e.variable as usize], ranks[f.variable as usize]);
            ([e.factor.min(f.factor), e.factor.max(f.factor)], entry as u32, visit)
        };
        let mut terms = Vec::from_iter(met.into_iter().map(term));
        terms.sort_unstable();
        let pairs =
            terms.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.len() as u32)).collect();
        let (entries, visits) = terms.into_iter().map(|term| (term.1, term.2)).unzip();
        Some(Self { coupling, places, pattern, pairs, entries, visits })
    }

    /// How many coefficients a fit has.
    pub fn terms(&self) -> usize {
        self.entries.len()
    }

    /// The coefficients of this map's design under a fit.
    pub fn coefficients(&self, design: &Design, fit: &Fit) -> Vec<f64> {
        let (mut all, effects) = (Vec::with_capacity(self.terms()), design.effects());
        design.gram(self.coupling, fit, |e, f, entry| {
            let is_diagonal = effects[e as usize].variable == effects[f as usize].variable;
            all.push(entry * if e == f { 1.0 + RIDGE } else { 1.0 + f64::from(is_diagonal) });
        });
        self.visits.iter().map(|&visit| all[visit as usize]).collect()
    }

    /// About how long [`expand`](Self::expand) and [`pull_back`](Self::pull_back) take together, counted in
    /// the operations of a vectorised gradient.
    pub fn solve_operations(&self) -> usize {
        20 * self.pattern.size() + 6 * self.pattern.entries()
    }

    /// The same with the factorisation and its gradient.
    pub fn operations(&self) -> usize {
        let [contiguous, scattered] = self.pattern.multiplications();
        let (size, assembly) = (self.pattern.size(), 10 * self.terms() + 15 * self.pairs.len());
        let updates = self.pattern.entries() - 2 * size;
        assembly + 45 * size + 60 * updates + 2 * contiguous + 8 * scattered
    }

    /// Memory for one thread.
    pub fn memory(&self) -> Memory {
        let (matrix, x) = (vec![0.0; self.pattern.entries()], vec![1.0; self.pattern.size() + 1]);
        Memory { factor: matrix.clone(), of_factor: matrix, of_x: x.clone(), x }
    }

    /// Each product's two factors, with the entries and the coefficients of its terms.
    fn runs<'a>(
        &'a self,
        mut coefficients: &'a [f64],
    ) -> impl Iterator<Item = ([usize; 2], &'a [u32], &'a [f64])> {
        let mut entries = &self.entries[..];
        self.pairs.iter().map_while(move |&([a, b], count)| {
            let run = ..count as usize;
            Some(([a as usize, b as usize], entries.split_off(run)?, coefficients.split_off(run)?))
        })
    }

    /// Factors the precision at these factors, for the calls that follow. Returns their log Jacobian, `-log det L`.
    pub fn factor(&self, memory: &mut Memory, coefficients: &[f64], factors: &[f64]) -> f64 {
        let matrix = &mut memory.factor;
        matrix.fill(0.0);
        for ([a, b], entries, coefficients) in self.runs(coefficients) {
            let product = factors[a] * factors[b];
            entries
                .iter()
                .zip(coefficients)
                .for_each(|(&entry, c)| matrix[entry as usize] += c * product);
        }
        cholesky::factor(&self.pattern, matrix)
    }

    /// Does `work` on the variables of a vector, which `x` holds in the order of elimination.
    fn in_order(&self, vector: &mut [f64], x: &mut [f64], work: impl FnOnce(&mut [f64])) {
        x.iter_mut().zip(&self.places).for_each(|(x, &place)| *x = vector[place as usize]);
        work(x);
        x.iter().zip(&self.places).for_each(|(x, &place)| vector[place as usize] = *x);
    }

    /// Replaces `z` in a vector by `u`.
    pub fn expand(&self, memory: &mut Memory, vector: &mut [f64]) {
        self.in_order(vector, &mut memory.x, |x| self.pattern.solve(&memory.factor, x));
    }

    /// Replaces `u` in a vector by `z`.
    pub fn standardise(&self, memory: &mut Memory, vector: &mut [f64]) {
        self.in_order(vector, &mut memory.x, |x| self.pattern.multiply(&memory.factor, x));
    }

    /// Replaces the gradient in `u` by that in `z`.
    pub fn pull_back(&self, memory: &mut Memory, gradient: &mut [f64]) {
        self.in_order(gradient, &mut memory.of_x, |x| {
            self.pattern.solve_adjoint(&memory.factor, x)
        });
    }

    /// After [`expand`](Self::expand) and [`pull_back`](Self::pull_back), writes the gradient in the
    /// factors, that of the log Jacobian included.
    pub fn pull_back_to_factors(
        &self,
        memory: &mut Memory,
        coefficients: &[f64],
        factors: &[f64],
        of_factors: &mut [f64],
    ) {
        let Memory { factor, of_factor, x, of_x } = memory;
        cholesky::pull_back(&self.pattern, factor, x, of_x, of_factor);
        of_factors.fill(0.0);
        for ([a, b], entries, coefficients) in self.runs(coefficients) {
            let of_product: f64 = entries
                .iter()
                .zip(coefficients)
                .map(|(&entry, c)| c * of_factor[entry as usize])
                .sum();
            of_factors[a] += of_product * factors[b];
            of_factors[b] += of_product * factors[a];
        }
    }
}
