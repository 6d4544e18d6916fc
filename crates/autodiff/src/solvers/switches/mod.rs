//! The times at which a solver's function branches on time, so that no dose is stepped over. For an
//! integral, "time" is the variable of integration.
//!
//! A branch is a comparison, a select, an absolute value or a rounding. One that reads the state as
//! well is [watched](crossings) during the solve, and a smooth pulse has a [search](peaks) of its own.

mod branches;
mod crossings;
mod enclosure;
mod peaks;
mod search;

use std::borrow::Cow;

use branches::Branches;
pub use branches::Inputs;
pub use crossings::{Crossings, Point, Watch};
pub use peaks::Peaks;
pub use search::{Search, Switch};

use super::system::System;
use crate::graph::Real;

/// What is known before a solve of the times at which a system switches.
#[derive(Debug)]
pub struct Switching {
    layout: Inputs,
    most: usize,
    /// There are none for a system that is retraced.
    branches: Option<Branches>,
    /// All the switches, if they depend on data alone.
    known: Option<Vec<Switch>>,
}

impl Switching {
    /// Reads the branches of a system that may switch `most` times within `span`.
    pub fn new(
        system: &mut System,
        layout: Inputs,
        span: [Real; 2],
        most: usize,
    ) -> Result<Self, String> {
        let Some((graph, outputs)) = system.recorded.take() else {
            return Ok(Self { layout, most, branches: None, known: None });
        };
        let (uses, mut inputs) = (graph.uses(&outputs), vec![0.0; graph.inputs()]);
        let branches = Branches::new(graph, &layout, |node| uses[node] > 0)?;
        let known = match span.map(Real::known) {
            _ if branches.on_time.is_empty() => Some(Vec::new()),
            [Some(start), Some(end)] if !branches.read_parameters() => Some(
                Search::new(system, Some(&branches), &layout, [start, end])
                    .all(&mut inputs, most)?,
            ),
            _ => None,
        };
        Ok(Self { layout, most, branches: known.is_none().then_some(branches), known })
    }

    /// The switches at the system's `inputs`, which may be [nudged](Search::all). With them comes the
    /// search itself, if other states may bring other switches.
    pub fn find<'a>(
        &'a self,
        system: &'a System,
        inputs: &mut Cow<[f64]>,
        span: [f64; 2],
    ) -> Result<(Cow<'a, [Switch]>, Option<Search<'a>>), String> {
        if let Some(known) = &self.known {
            return Ok((known.into(), None));
        }
        let mut search = Search::new(system, self.branches.as_ref(), &self.layout, span);
        let switches = search.all(inputs.to_mut(), self.most)?;
        Ok((switches.into(), search.depends_on_state.then_some(search)))
    }
}
