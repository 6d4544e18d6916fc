//! A quadratic log density, as a sum over rows.
//!
//! Each row is a weighted sum `ρ` of effects, and adds `b ρ - w ρ² / 2`. An effect is a variable, or the
//! constant one, times a factor. So the sum over rows is `Aᵀ W A` between effects, which is fixed,
//! and only the factors move.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

/// More variables than this make no group. They only happen to share a few rows.
const LARGEST_GROUP: usize = 16;
/// An entry under this share of its diagonal is a zero that rounding has spoilt.
const CANCELLED: f64 = 1e-6;

/// A variable times a factor.
#[derive(Clone, Copy, Debug)]
pub struct Effect {
    /// The variable. The number after the last stands for the constant one.
    pub variable: u32,
    /// The factor.
    pub factor: u32,
    /// The constant's effect whose factor is the scale of the rows that have this one.
    pub scale: u32,
}

/// Which variables a map treats together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coupling {
    /// All of them.
    Joint,
    /// Those that some rows see only in one combination, as with a group's correlated effects. Each such
    /// set takes the other effects to be at their means.
    Grouped,
}

/// The numbers that complete a [`Design`].
#[derive(Clone, Debug)]
pub struct Fit {
    /// Each row's `w`, which is not negative.
    pub precisions: Vec<f64>,
    /// The `b` of each row that has one.
    pub slopes: Vec<f64>,
    /// Each effect's mean, without the scale of its rows.
    pub means: Vec<f64>,
}

/// The rows of a quadratic log density.
#[derive(Debug)]
pub struct Design {
    variables: usize,
    /// The first is the constant, with a factor of one.
    effects: Vec<Effect>,
    /// Each row's effects and their weights. A group's lie together, and the constant's come last.
    rows: Vec<Vec<(u32, f64)>>,
    /// How many rows, from the first, have a `b`.
    sloped: usize,
    /// Each row's `w` if it is the same in every fit, and otherwise NaN.
    known: Vec<f64>,
    /// Where each effect occurs: a row, and a place in it.
    columns: Vec<Vec<(u32, u32)>>,
    /// The group of each variable, and of the constant.
    groups: Vec<u32>,
}

impl Design {
    /// The first effect must be the constant with a factor of one. The first `sloped` rows have a `b`.
    pub fn new(
        variables: usize,
        effects: Vec<Effect>,
        mut rows: Vec<Vec<(u32, f64)>>,
        sloped: usize,
    ) -> Self {
        let groups = groups(variables, &effects, &rows);
        let mut columns = vec![Vec::new(); effects.len()];
        for (entries, row) in rows.iter_mut().zip(0..) {
            entries.sort_by_key(|entry| groups[effects[entry.0 as usize].variable as usize]);
            entries
                .iter()
                .zip(0..)
                .for_each(|(entry, place)| columns[entry.0 as usize].push((row, place)));
        }
        let known = vec![f64::NAN; rows.len()];
        Self { variables, effects, rows, sloped, known, columns, groups }
    }

    /// Promises a row's `w` in every fit. Variables that are orthogonal over such rows are not joined.
    pub fn fix_precision(&mut self, row: usize, precision: f64) {
        self.known[row] = precision;
    }

    /// How many variables there are.
    pub fn variables(&self) -> usize {
        self.variables
    }

    /// The effects.
    pub fn effects(&self) -> &[Effect] {
        &self.effects
    }

    fn group(&self, effect: u32, coupling: Coupling) -> u32 {
        let variable = self.effects[effect as usize].variable as usize;
        if coupling == Coupling::Joint && variable < self.variables {
            0
        } else {
            self.groups[variable]
        }
    }

    /// The most variables that one row joins for certain. They make a dense block.
    pub(crate) fn widest(&self, coupling: Coupling) -> usize {
        let mut variables = Vec::new();
        let width = |set: &[(u32, f64)]| {
            variables.clear();
            variables.extend(set.iter().map(|entry| self.effects[entry.0 as usize].variable));
            variables.sort_unstable();
            variables.dedup();
            variables.len()
        };
        let together =
            |a: &(u32, f64), b: &(u32, f64)| self.group(a.0, coupling) == self.group(b.0, coupling);
        let fitted = self.rows.iter().zip(&self.known).filter(|row| row.1.is_nan());
        fitted.flat_map(|row| row.0.chunk_by(together)).map(width).max().unwrap_or(0)
    }

    /// Visits the pairs of effects whose entry can be other than zero, each with its number among those
    /// that [`Design::gram`] visits.
    pub(crate) fn meetings(&self, coupling: Coupling, mut visit: impl FnMut(u32, [u32; 2])) {
        let [slopes, means] = [self.sloped, self.effects.len()].map(|n| vec![f64::NAN; n]);
        let unknown = Fit { precisions: self.known.clone(), slopes, means };
        let (mut all, mut diagonal) = (Vec::new(), vec![f64::NAN; self.effects.len()]);
        self.gram(coupling, &unknown, |e, f, entry| {
            all.push(([e, f], entry));
            if e == f {
                diagonal[e as usize] = entry;
            }
        });
        for (([e, f], entry), number) in all.into_iter().zip(0..) {
            let size = (diagonal[e as usize] * diagonal[f as usize]).sqrt();
            let cancels = e != f && entry.abs() <= CANCELLED * size;
            if !cancels {
                visit(number, [e, f]);
            }
        }
    }

    /// Visits each pair of effects that meet, with its entry of `Aᵀ W A`. The pairs and their order do not
    /// depend on the fit, and the first of a pair is never the constant's.
    pub(crate) fn gram(&self, coupling: Coupling, fit: &Fit, mut visit: impl FnMut(u32, u32, f64)) {
        let is_constant =
            |effect: u32| self.effects[effect as usize].variable as usize == self.variables;
        let groups = Vec::from_iter(
            (0..self.effects.len() as u32).map(|effect| self.group(effect, coupling)),
        );
        let mean = |set: &[(u32, f64)]| {
            set.iter().map(|&(f, weight)| weight * fit.means[f as usize]).sum::<f64>()
        };
        let split = |row: &Vec<(u32, f64)>| row.partition_point(|entry| !is_constant(entry.0));
        let totals =
            Vec::from_iter(self.rows.iter().map(|row| (split(row), mean(&row[..split(row)]))));
        let (mut sums, mut met) = (vec![None::<f64>; self.effects.len()], Vec::new());
        for (column, effect) in self.columns.iter().zip(0..).filter(|entry| !is_constant(entry.1)) {
            let mut add = |other: u32, x: f64| match &mut sums[other as usize] {
                Some(sum) => *sum += x,
                none => {
                    *none = Some(x);
                    met.push(other);
                }
            };
            let group = groups[effect as usize];
            for (row, place) in column.iter().map(|&(row, place)| (row as usize, place as usize)) {
                let (all, constants) = self.rows[row].split_at(totals[row].0);
                let own = &all[all.partition_point(|entry| groups[entry.0 as usize] < group)..];
                let own = &own[..own.partition_point(|entry| groups[entry.0 as usize] == group)];
                let weight = all[place].1 * fit.precisions[row];
                let partners = own.iter().filter(|entry| entry.0 <= effect).chain(constants);
                partners.for_each(|&(other, x)| add(other, weight * x));
                if own.len() < all.len() {
                    add(self.effects[effect as usize].scale, weight * (totals[row].1 - mean(own)));
                }
                if row < self.sloped {
                    add(0, -all[place].1 * fit.slopes[row]);
                }
            }
            for other in met.drain(..) {
                visit(effect, other, sums[other as usize].take().unwrap_or_default());
            }
        }
    }
}

/// Joins the variables of effects whose columns are proportional. A group's number is one of its variables.
fn groups(variables: usize, effects: &[Effect], rows: &[Vec<(u32, f64)>]) -> Vec<u32> {
    let mut columns = vec![(None, FxHasher::default()); effects.len()];
    for (row, entries) in rows.iter().enumerate() {
        for &(effect, weight) in entries {
            let (first, hasher) = &mut columns[effect as usize];
            (row, ((weight / *first.get_or_insert(weight)) as f32).to_bits()).hash(hasher);
        }
    }
    let mut groups = Vec::from_iter(0..=variables as u32);
    let root = |groups: &[u32], mut variable: u32| {
        while groups[variable as usize] != variable {
            variable = groups[variable as usize];
        }
        variable
    };
    let mut firsts = FxHashMap::default();
    for (effect, column) in
        effects.iter().zip(columns).filter(|entry| (entry.0.variable as usize) < variables)
    {
        let first = *firsts.entry(column.1.finish()).or_insert(effect.variable);
        let (a, b) = (root(&groups, first), root(&groups, effect.variable));
        groups[a.max(b) as usize] = a.min(b);
    }
    (0..variables).for_each(|variable| groups[variable] = groups[groups[variable] as usize]);
    let mut sizes = vec![0; groups.len()];
    groups.iter().for_each(|&group| sizes[group as usize] += 1);
    let own =
        |(group, variable)| if sizes[group as usize] > LARGEST_GROUP { variable } else { group };
    groups.into_iter().zip(0..).map(own).collect()
}
