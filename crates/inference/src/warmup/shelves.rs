//! Finding the coordinates that have a [`Shelf`].

use super::window::Window;
use crate::chains::{Chains, Outcome};
use crate::constants::{SHELF_COORDINATES, SHELF_SCALE};
use crate::shelf::Shelf;
use crate::vector::{mean, variance};

/// Tries these coordinates from each chain's state. A solver might take too long out there, so a target
/// with one has no shelves.
pub(super) fn find(
    chains: &mut Chains,
    coordinates: &[usize],
    windows: &[Window],
) -> Outcome<Vec<Shelf>> {
    if chains.all[0].density.target.work() > 0 {
        return Ok(Vec::new());
    }
    let mut shelves = Vec::new();
    for &coordinate in coordinates.iter().take(SHELF_COORDINATES) {
        let points = windows.iter().flat_map(|window| &window.points);
        let values = Vec::from_iter(points.map(|point| point.position[coordinate]));
        let scale = SHELF_SCALE * variance(&values).sqrt();
        let shelf = Shelf { coordinate, location: mean(&values), scale };
        for chain in chains.all.iter_mut().filter(|_| scale > 0.0) {
            let is_found = shelf.is_beside(&mut chain.density, &chain.point);
            if is_found.map_err(|halt| (chain.report.chain, halt))? {
                shelves.push(shelf);
                break;
            }
        }
    }
    Ok(shelves)
}
