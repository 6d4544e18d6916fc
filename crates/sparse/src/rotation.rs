//! An orthogonal change of some of a vector's elements.

use multiversion::multiversion;

use crate::lanes::dot;

/// New axes for the elements at some places.
#[derive(Debug)]
pub struct Rotation {
    /// Where the elements lie.
    pub places: Vec<usize>,
    /// The orthonormal axes, end to end.
    pub axes: Vec<f64>,
}

impl Rotation {
    /// Replaces the elements by their components along the axes. `work` keeps its memory between calls.
    pub fn resolve(&self, vector: &mut [f64], work: &mut Vec<f64>) {
        self.turn(vector, work, resolve);
    }

    /// Undoes [`resolve`](Self::resolve).
    pub fn compose(&self, vector: &mut [f64], work: &mut Vec<f64>) {
        self.turn(vector, work, compose);
    }

    /// About how long the two take together, as [`NormalMap::operations`](crate::NormalMap::operations) counts.
    pub fn operations(&self) -> usize {
        2 * self.axes.len() + 40 * self.places.len()
    }

    fn turn(
        &self,
        vector: &mut [f64],
        work: &mut Vec<f64>,
        product: fn(&[f64], &[f64], &mut [f64]),
    ) {
        work.clear();
        work.extend(self.places.iter().map(|&place| vector[place]));
        work.resize(2 * self.places.len(), 0.0);
        let (old, new) = work.split_at_mut(self.places.len());
        product(&self.axes, old, new);
        self.places.iter().zip(new).for_each(|(&place, x)| vector[place] = *x);
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn resolve(axes: &[f64], x: &[f64], components: &mut [f64]) {
    for (component, axis) in components.iter_mut().zip(axes.chunks_exact(x.len())) {
        *component = dot(axis, x);
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn compose(axes: &[f64], components: &[f64], x: &mut [f64]) {
    for (component, axis) in components.iter().zip(axes.chunks_exact(x.len())) {
        x.iter_mut().zip(axis).for_each(|(x, a)| *x += component * a);
    }
}
