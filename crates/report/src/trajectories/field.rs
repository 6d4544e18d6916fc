//! A density over the picture and its gradient, as the average of one or more layers.
//!
//! Points here are shares of the axes, from 0 to 1.

use contour::ContourBuilder;

use crate::plot::figure::Point;
use crate::plot::sample::Sample;

/// The columns and rows of arrows.
const ARROWS: [usize; 2] = [20, 13];

pub(super) struct Field {
    /// The grid's lines along each axis. With one coordinate, the second has one line.
    lines: [Vec<f64>; 2],
    /// The grid's nodes by rows, and then the places of the arrows.
    nodes: Vec<Node>,
    layers: usize,
}

/// Sums over the layers at one place. All are relative to the highest layer, so none underflows.
#[derive(Clone)]
struct Node {
    place: Point,
    /// Its weight in the trapezoid rule, and zero for an arrow.
    area: f64,
    log_highest: f64,
    sum: f64,
    squares: f64,
    /// The layers' gradients of the log density, weighted by their densities.
    gradient: Point,
}

impl Node {
    fn new(place: Point, area: f64) -> Self {
        Self { place, area, log_highest: -1e300, sum: 0.0, squares: 0.0, gradient: [0.0; 2] }
    }

    fn add(&mut self, log_density: f64, gradient: Point) {
        let ratio = (-(log_density - self.log_highest).abs()).exp();
        let (old, new) = if log_density > self.log_highest { (ratio, 1.0) } else { (1.0, ratio) };
        self.log_highest = self.log_highest.max(log_density);
        self.sum = old * self.sum + new;
        self.squares = old * old * self.squares + new * new;
        self.gradient = [0, 1].map(|side| old * self.gradient[side] + new * gradient[side]);
    }
}

impl Field {
    /// A grid with `side` lines on each axis, which crowd where the draws do, as in a funnel's neck.
    pub fn new(side: usize, draws: &[Sample]) -> Self {
        let lines = [0, 1].map(|axis| draws.get(axis).map_or(vec![0.0], |on| crowded(side, on)));
        let width = |lines: &[f64], at: usize| match lines.len() {
            1 => 1.0,
            count => (lines[(at + 1).min(count - 1)] - lines[at.saturating_sub(1)]) / 2.0,
        };
        let [across, up] = &lines;
        let grid = (0..up.len()).flat_map(|j| (0..across.len()).map(move |i| (i, j)));
        let grid =
            grid.map(|(i, j)| Node::new([across[i], up[j]], width(across, i) * width(up, j)));
        let middles = |count: usize| (0..count).map(move |at| (at as f64 + 0.5) / count as f64);
        let rows = middles(ARROWS[1]).take(if up.len() == 1 { 1 } else { ARROWS[1] });
        let arrows = rows.flat_map(|y| middles(ARROWS[0]).map(move |x| Node::new([x, y], 0.0)));
        Self { nodes: grid.chain(arrows).collect(), lines, layers: 0 }
    }

    /// Adds a density, given its logarithm up to a constant and that logarithm's gradient. It is
    /// scaled to have mass 1 in the picture, and ignored if it has none there.
    pub fn add(&mut self, mut layer: impl FnMut(Point) -> Option<(f64, Point)>) {
        let values: Vec<_> = self.nodes.iter().map(|node| layer(node.place)).collect();
        let found = || self.nodes.iter().zip(&values).filter_map(|(node, at)| Some((node, (*at)?)));
        let on_grid = || found().filter(|(node, _)| node.area > 0.0);
        let Some(top) = on_grid().map(|(_, (value, _))| value).reduce(f64::max) else { return };
        let mass: f64 = on_grid().map(|(node, (value, _))| node.area * (value - top).exp()).sum();
        let log_mass = mass.ln();
        for (node, value) in self.nodes.iter_mut().zip(values) {
            if let Some((value, gradient)) = value {
                node.add(value - top - log_mass, gradient);
            }
        }
        self.layers += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.layers == 0
    }

    pub fn is_plane(&self) -> bool {
        self.lines[1].len() > 1
    }

    fn grid(&self) -> &[Node] {
        &self.nodes[..self.lines[0].len() * self.lines[1].len()]
    }

    fn log_density(&self, node: &Node) -> f64 {
        (node.log_highest + (node.sum / self.layers as f64).ln()).max(-1000.0)
    }

    /// The share of the mass that lies where only a few layers count. There the average has their
    /// lumps, which the density does not.
    pub fn lumpiness(&self) -> f64 {
        const FEW: f64 = 6.0;
        let smooth = self.grid().iter().filter(|node| node.sum.powi(2) > FEW * node.squares);
        1.0 - smooth.map(|node| node.area * self.log_density(node).exp()).sum::<f64>()
    }

    /// The density along the first axis, when that is the only one.
    pub fn curve(&self) -> Vec<Point> {
        self.grid().iter().map(|node| [node.place[0], self.log_density(node).exp()]).collect()
    }

    /// The outlines of the densest region that holds a share of the mass in the picture.
    pub fn outlines(&self, share: f64) -> Vec<Vec<Point>> {
        let values: Vec<f64> = self.grid().iter().map(|node| self.log_density(node)).collect();
        let mut order: Vec<usize> = (0..values.len()).collect();
        order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        let mut mass = 0.0;
        let Some(edge) = order.into_iter().find(|&at| {
            mass += self.nodes[at].area * values[at].exp();
            mass >= share
        }) else {
            return Vec::new();
        };
        let builder = ContourBuilder::new(self.lines[0].len(), self.lines[1].len(), true);
        let found = builder.lines(&values, &[values[edge] - 1e-9]).expect("a value for each node");
        // The crate puts node `i` at `i + 1/2`, and closes an outline beyond the grid's border.
        let place = |lines: &[f64], at: f64| {
            let at = (at - 0.5).clamp(0.0, (lines.len() - 1) as f64);
            let (below, above) = (lines[at as usize], lines[at.ceil() as usize]);
            below + at.fract() * (above - below)
        };
        let [across, up] = &self.lines;
        let rings = found.iter().flat_map(|line| line.geometry());
        rings
            .map(|ring| ring.0.iter().map(|at| [place(across, at.x), place(up, at.y)]).collect())
            .collect()
    }

    /// The place of each arrow, and the gradient of the log density there.
    pub fn gradients(&self) -> impl Iterator<Item = [Point; 2]> {
        let arrows = self.nodes[self.grid().len()..].iter();
        let arrows = arrows.map(|node| [node.place, node.gradient.map(|x| x / node.sum)]);
        arrows.filter(|[_, gradient]| gradient.iter().all(|x| x.is_finite()))
    }
}

/// The quantiles of a blend of the uniform distribution with that of the draws.
fn crowded(count: usize, draws: &Sample) -> Vec<f64> {
    let total = draws.values().len() as f64;
    let blend = |x: f64| {
        if total > 0.0 { 0.6 * x + 0.4 * draws.ranks(x)[0] as f64 / total } else { x }
    };
    let quantile = |probability: f64| {
        let halve = |[low, high]: [f64; 2], _| {
            let middle = (low + high) / 2.0;
            if blend(middle) < probability { [middle, high] } else { [low, middle] }
        };
        (0..40).fold([0.0, 1.0], halve)[0]
    };
    (0..count).map(|at| quantile(at as f64 / (count - 1) as f64)).collect()
}
