//! Entries of a matrix as sums of terms, each a coefficient times two factors.
//!
//! Terms that fall in one block of entries and share their first factor are added together, as one vector.

use multiversion::multiversion;

use crate::lanes::{LANES, add_product, add_scaled, block_dot, scaled};

/// Where a term goes, and its two factors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub entry: usize,
    pub factors: [u32; 2],
}

#[derive(Debug)]
pub(crate) struct Assembly {
    /// The entries in a block: one, or [`LANES`].
    lanes: usize,
    /// Each choice of a second factor for every lane, with how many runs have it.
    seconds: Vec<([u32; LANES], u32)>,
    /// Each run's first factor, and how many vectors it has.
    runs: Vec<(u32, u32)>,
    /// The block that each vector is added to.
    blocks: Vec<u32>,
    /// Each term's place among the vectors' coefficients.
    places: Vec<u32>,
}

impl Assembly {
    pub fn new(lanes: usize, terms: &[Term]) -> Self {
        let key = |(Term { entry, factors }, number): (&Term, usize)| {
            ((entry / lanes) as u32, factors[0], entry % lanes, factors[1], number)
        };
        let mut sorted = Vec::from_iter(terms.iter().zip(0..).map(key));
        sorted.sort_unstable();
        // A lane with several second factors takes as many vectors.
        let (mut vectors, mut homes) = (Vec::new(), vec![0; terms.len()]);
        for shared in sorted.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let start = vectors.len();
            let lanes = shared.chunk_by(|a, b| a.2 == b.2);
            for (alike, vector) in
                lanes.flat_map(|lane| lane.chunk_by(|a, b| a.3 == b.3).zip(start..))
            {
                let (block, first, lane, second, _) = alike[0];
                if vector == vectors.len() {
                    vectors.push(([0; LANES], first, block, vector));
                }
                vectors[vector].0[lane] = second;
                alike.iter().for_each(|term| homes[term.4] = vector);
            }
        }
        vectors.sort_unstable();
        let mut ranks = vec![0; vectors.len()];
        vectors.iter().enumerate().for_each(|(rank, vector)| ranks[vector.3] = rank);
        let place =
            |(term, home): (&Term, usize)| (ranks[home] * lanes + term.entry % lanes) as u32;
        let runs = Vec::from_iter(vectors.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)));
        let seconds = runs.chunk_by(|a, b| a[0].0 == b[0].0);
        Self {
            lanes,
            seconds: seconds.map(|runs| (runs[0][0].0, runs.len() as u32)).collect(),
            runs: runs.iter().map(|run| (run[0].1, run.len() as u32)).collect(),
            blocks: vectors.iter().map(|vector| vector.2).collect(),
            places: terms.iter().zip(homes).map(place).collect(),
        }
    }

    pub fn terms(&self) -> usize {
        self.places.len()
    }

    /// About how long [`assemble`] and [`pull_back`] take together, in the operations of a vectorised gradient.
    pub fn operations(&self) -> usize {
        (9 + self.lanes) * (self.blocks.len() + 2 * self.runs.len())
            + 15 * self.lanes * self.seconds.len()
    }

    /// Lays out the terms' coefficients as vectors.
    pub fn arrange(&self, coefficients: &[f64], vectors: &mut Vec<f64>) {
        vectors.clear();
        vectors.resize(self.blocks.len() * self.lanes, 0.0);
        self.places.iter().zip(coefficients).for_each(|(&place, c)| vectors[place as usize] += c);
    }
}

/// What is left of an assembly's runs, as they are gone through.
struct Runs<'a, const L: usize> {
    runs: &'a [(u32, u32)],
    blocks: &'a [u32],
    vectors: &'a [[f64; L]],
}

impl<'a, const L: usize> Runs<'a, L> {
    #[inline(always)]
    fn new(assembly: &'a Assembly, vectors: &'a [f64]) -> Self {
        Self { runs: &assembly.runs, blocks: &assembly.blocks, vectors: vectors.as_chunks().0 }
    }

    /// The next run's first factor, blocks and coefficients.
    #[inline(always)]
    fn next(&mut self) -> (usize, &'a [u32], &'a [[f64; L]]) {
        let ((first, count), runs) = (self.runs[0], &self.runs[1..]);
        let (blocks, vectors) =
            (self.blocks.split_at(count as usize), self.vectors.split_at(count as usize));
        *self = Self { runs, blocks: blocks.1, vectors: vectors.1 };
        (first as usize, blocks.0, vectors.0)
    }
}

#[inline(always)]
fn gather<const L: usize>(factors: &[f64], places: &[u32; LANES]) -> [f64; L] {
    let mut values = [0.0; L];
    for (value, &place) in values.iter_mut().zip(places) {
        *value = factors[place as usize];
    }
    values
}

/// Writes the matrix at these factors.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn assemble(assembly: &Assembly, vectors: &[f64], factors: &[f64], matrix: &mut [f64]) {
    #[inline(always)]
    fn add<const L: usize>(
        assembly: &Assembly,
        vectors: &[f64],
        factors: &[f64],
        matrix: &mut [f64],
    ) {
        let (mut runs, matrix) = (Runs::<L>::new(assembly, vectors), matrix.as_chunks_mut().0);
        for (places, count) in &assembly.seconds {
            let seconds = gather(factors, places);
            for _ in 0..*count {
                let (first, blocks, vectors) = runs.next();
                let products = scaled(factors[first], seconds);
                for (&block, &vector) in blocks.iter().zip(vectors) {
                    add_product(&mut matrix[block as usize], vector, products);
                }
            }
        }
    }
    matrix.fill(0.0);
    match assembly.lanes {
        1 => add::<1>(assembly, vectors, factors, matrix),
        _ => add::<LANES>(assembly, vectors, factors, matrix),
    }
}

/// Adds to the factors' adjoints what passes through the matrix.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn pull_back(assembly: &Assembly, given: [&[f64]; 3], of_factors: &mut [f64]) {
    #[inline(always)]
    fn add<const L: usize>(assembly: &Assembly, given: [&[f64]; 3], of_factors: &mut [f64]) {
        let [vectors, factors, of_matrix] = given;
        let (mut runs, of_matrix) = (Runs::<L>::new(assembly, vectors), of_matrix.as_chunks().0);
        for (places, count) in &assembly.seconds {
            let (seconds, mut of_seconds) = (gather(factors, places), [0.0; L]);
            for _ in 0..*count {
                let ((first, blocks, vectors), mut of_products) = (runs.next(), [0.0; L]);
                for (&block, &vector) in blocks.iter().zip(vectors) {
                    add_product(&mut of_products, vector, of_matrix[block as usize]);
                }
                of_factors[first] += block_dot(&[of_products], &[seconds]);
                add_scaled(&mut of_seconds, factors[first], of_products);
            }
            places.iter().zip(of_seconds).for_each(|(&place, of)| of_factors[place as usize] += of);
        }
    }
    match assembly.lanes {
        1 => add::<1>(assembly, given, of_factors),
        _ => add::<LANES>(assembly, given, of_factors),
    }
}
