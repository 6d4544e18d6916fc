//! The differential equation together with those of its sensitivities.

use super::layout::{Lanes, Layout, multiply};
use crate::kernels::lanes::{Vector, mask, replace};
use crate::solvers::system::Rows;

/// Turns the results of the system into the derivative in time of a whole [state](super::layout).
pub(super) struct SensitivityEquations<V> {
    layout: Layout,
    /// The system's last results: the rates, and then the entries of the Jacobian.
    results: Vec<V>,
    /// For each equation, its results that are derivatives in a state, each with that state.
    in_states: Vec<Vec<(usize, usize)>>,
    /// The results that are derivatives in a parameter, each with the vector and lanes that it drives.
    in_parameters: Vec<(usize, usize, Lanes)>,
}

impl<V: Vector> SensitivityEquations<V> {
    #[inline(always)]
    pub fn new(layout: Layout, entries: &[(usize, usize)]) -> Self {
        let (mut in_states, mut in_parameters) = (vec![Vec::new(); layout.states], Vec::new());
        for (result, &(output, input)) in (layout.states..).zip(entries) {
            if input < layout.states {
                in_states[output].push((result, input));
            } else if layout.width > 1 {
                let place = layout.place(0, output, 1 + input - layout.states);
                let lanes = if layout.is_alone { 1 << (place % V::LANES) } else { !0 };
                in_parameters.push((result, place / V::LANES, lanes));
            }
        }
        let results = vec![V::splat(0.0); layout.states + entries.len()];
        Self { layout, results, in_states, in_parameters }
    }

    /// Writes the derivative of `state`, and tells in which of `lanes` a result was not finite.
    #[inline(always)]
    pub fn derivative(
        &mut self,
        found: Rows,
        lanes: Lanes,
        state: &[V],
        derivative: &mut [V],
    ) -> Lanes {
        let (layout, zero) = (self.layout, V::splat(0.0));
        let mut total = zero;
        for (i, result) in self.results.iter_mut().enumerate() {
            *result = found.get(i);
            total = total + *result;
        }
        let spoilt = lanes & !finite(total);
        if spoilt != 0 {
            for &(result, _) in self.in_states.iter().flatten() {
                let entry = &mut self.results[result];
                replace(entry, mask::<V>(!finite(*entry)), zero);
            }
        }
        let (results, in_states) = (&self.results[..], &self.in_states[..]);
        let terms = |i: usize| in_states[i].iter().map(move |&(result, j)| (results[result], j));
        multiply(layout, terms, state, usize::from(!layout.is_alone), derivative);
        if spoilt != 0 {
            self.spread_what_is_not_finite(found, state, derivative);
        }
        if layout.is_alone {
            for &(result, at, lanes) in &self.in_parameters {
                derivative[at] =
                    derivative[at] + V::select(mask::<V>(lanes), results[result], zero);
            }
            for (i, &rate) in results[..layout.states].iter().enumerate() {
                replace(&mut derivative[i * layout.row], mask::<V>(1), rate);
            }
        } else {
            for &(result, at, _) in &self.in_parameters {
                derivative[at] = derivative[at] + results[result];
            }
            for (i, &rate) in results[..layout.states].iter().enumerate() {
                derivative[i * layout.row] = rate;
            }
        }
        spoilt
    }

    /// An infinite derivative is harmless where nothing moves its state, as with a root of zero.
    #[inline(always)]
    fn spread_what_is_not_finite(&self, found: Rows, state: &[V], derivative: &mut [V]) {
        let row = self.layout.row;
        for (rates, terms) in derivative.chunks_exact_mut(row).zip(&self.in_states) {
            for &(result, j) in terms {
                let entry: V = found.get(result);
                for (rate, x) in rates.iter_mut().zip(&state[j * row..]) {
                    let harmless = finite(entry) | V::bits(x.equal(V::splat(0.0)));
                    replace(rate, mask::<V>(!harmless), entry);
                }
            }
        }
    }

    /// A row of the last Jacobian of the equations in their values, with zero for what is not finite.
    #[inline(always)]
    pub fn jacobian(&self, i: usize) -> impl Iterator<Item = (V, usize)> {
        self.in_states[i].iter().map(|&(result, j)| (self.results[result], j))
    }
}

#[inline(always)]
fn finite<V: Vector>(x: V) -> Lanes {
    V::bits(x.abs().less(V::splat(f64::INFINITY)))
}
