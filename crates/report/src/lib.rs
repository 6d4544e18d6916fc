//! Pages that need no script and no network: the [`report`] on a run, and the picture of a
//! sampler's [`trajectories`]. [`plot`] has the axes and figures that both draw with.

#![warn(missing_docs)]

pub mod plot;
pub mod report;
pub mod trajectories;
