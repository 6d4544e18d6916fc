//! Compiled second derivatives.

use std::sync::OnceLock;

use super::colouring::Colouring;
use super::differentiated::Differentiated;
use crate::graph::{Graph, Real};
use crate::interrupt::{is_interrupted, uninterrupted};
use crate::settings::Settings;
use crate::tape::{Tape, all_finite};

/// The directions of one run, where arrays make the tape short and its data long. They share the
/// values, and each tile of data while it is in the cache.
const SIDE_BY_SIDE: usize = 8;
/// The most nodes of a gradient that are compiled for so many directions.
const FEW_NODES: usize = 20_000;

/// The Hessian of one output of a graph, which may have arrays but no scans.
///
/// Guards are not run, so the caller must know that a point passes them. A result that is not finite
/// may only be zero times an infinite derivative, which [dual numbers](super::HigherDerivatives) take
/// for zero. So each method tells whether its result is to be used, and panics unless its slices have
/// the sizes that the number of inputs gives them.
#[derive(Debug)]
pub struct Hessian {
    of: Differentiated,
    settings: Settings,
    /// The tapes for one direction and for several.
    tapes: [OnceLock<Tape>; 2],
    colouring: OnceLock<Colouring>,
}

impl Hessian {
    /// Differentiates `output`, unless its gradient passes through a solver or compiling would take more than `bytes`.
    pub fn new(graph: Graph, output: Real, settings: Settings, bytes: usize) -> Option<Self> {
        let of = Differentiated::new(graph, output, settings).ok()?;
        // A node has about two more for its tangent.
        of.graph.compiles_within(bytes / 3).ok()?;
        let (tapes, colouring) = Default::default();
        Some(Self { of, settings, tapes, colouring })
    }

    fn tape(&self, directions: usize) -> &Tape {
        self.tapes[usize::from(directions > 1)].get_or_init(|| {
            let (graph, products) = self.of.products(directions);
            uninterrupted(|| Tape::new(graph, &products, self.settings))
        })
    }

    fn colouring(&self) -> &Colouring {
        self.colouring.get_or_init(|| Colouring::new(self.of.pattern()))
    }

    /// How many products give the whole matrix.
    pub fn directions(&self) -> usize {
        self.colouring().colours.len()
    }

    /// The Hessian at `point`, times `direction`.
    pub fn times(&self, point: &[f64], direction: &[f64], product: &mut [f64]) -> bool {
        let (tape, inputs) = (self.tape(1), [point, direction].concat());
        all_finite(&inputs)
            && tape.run(&mut tape.arena(), &inputs).is_ok_and(|found| {
                product.copy_from_slice(found);
                all_finite(found)
            })
    }

    /// The Hessian at `point`, exactly symmetric. If it is [interrupted](crate::interrupt), it stops short.
    pub fn whole(&self, point: &[f64], hessian: &mut [f64]) -> bool {
        let (size, graph, Colouring { colours, rows }) =
            (point.len(), &self.of.graph, self.colouring());
        assert_eq!(hessian.len(), size * size);
        let is_wide = graph.has_arrays()
            && (colours.len() >= 4 * SIDE_BY_SIDE || self.settings.eager)
            && graph.nodes() <= FEW_NODES;
        let directions = if is_wide { SIDE_BY_SIDE } else { 1 };
        let tape = self.tape(directions);
        let mut arena = tape.arena();
        hessian.fill(0.0);
        for colours in colours.chunks(directions) {
            let columns = || {
                let each = colours.iter().enumerate();
                each.flat_map(|(k, colour)| colour.iter().map(move |&j| (k * size, j as usize)))
            };
            let (own, seeds) = tape.inputs(&mut arena).split_at_mut(size);
            own.copy_from_slice(point);
            seeds.fill(0.0);
            columns().for_each(|(start, j)| seeds[start + j] = 1.0);
            let products = tape.run_in_place(&mut arena);
            if is_interrupted() {
                return true;
            }
            let Ok(products) = products else { return false };
            for (start, j) in columns() {
                for i in rows[j].iter().map(|&i| i as usize) {
                    (hessian[i * size + j], hessian[j * size + i]) =
                        (products[start + i], products[start + i]);
                }
            }
        }
        all_finite(hessian)
    }
}
