//! The normal that stands in for each term that is not one, fitted at a few draws.

use hmcc_autodiff::{Dual64, Graph, Real, record};

use super::dependence::{Dependence, Marked};
use super::factors::{Factor, Factors};
use super::terms::{Predictor, Square};

/// The log density without its squares, with a shift added to each predictor.
#[derive(Debug)]
pub(super) struct Curvature {
    /// Its inputs are the shifts, and then the coordinates.
    graph: Graph,
    /// The predictors, the derivatives in their shifts, and the scales that are held.
    outputs: Vec<Real>,
    colours: Vec<u8>,
    /// The precision of each square.
    exact: Vec<f64>,
    held_rows: Vec<usize>,
}

impl Curvature {
    pub fn new(
        marked: &Marked,
        factors: &Factors,
        predictors: &[Predictor],
        squares: &[Square],
        held: &[(usize, Factor)],
    ) -> Self {
        let (model, count) = (&marked.graph, predictors.len());
        let (held_rows, scales): (Vec<usize>, Vec<Factor>) = held.iter().copied().unzip();
        let (mut graph, (mut outputs, rest, scales)) = record(count + model.inputs(), |inputs| {
            let mut plain = inputs[count..].to_vec();
            plain.resize(model.nodes(), Real::NAN);
            let mut shifted = plain.clone();
            let (mut shifts, mut squares) =
                (predictors.iter().zip(inputs).peekable(), squares.iter().peekable());
            for node in (0..model.nodes()).filter(|&node| marked.is_live[node]) {
                let dependence = marked.of(Real::of_node(node));
                if dependence == Dependence::None || (dependence == Dependence::Linear && count > 0)
                {
                    model.repeat_for_every_point(node, &mut plain);
                }
                if let Some((_, &shift)) = shifts.next_if(|next| next.0.node == node) {
                    shifted[node] = plain[node] + shift;
                } else if dependence == Dependence::None {
                    shifted[node] = plain[node];
                } else if squares.next_if(|next| next.node == node).is_some() {
                    shifted[node] = Real::ZERO;
                } else if count > 0 {
                    model.repeat_for_every_point(node, &mut shifted);
                }
            }
            let values = Vec::from_iter(predictors.iter().map(|one| plain[one.node]));
            (values, marked.target.image::<Real>(&shifted), factors.record(&scales, &plain))
        });
        outputs.extend(graph.pull_back(&[(rest, Real::ONE)], count));
        outputs.extend(scales);
        let colours = predictors.iter().map(|one| one.colour).collect();
        Self {
            graph,
            outputs,
            colours,
            exact: squares.iter().map(|one| one.precision).collect(),
            held_rows,
        }
    }

    /// Each row's precision, and each predictor's slope at zero. A term that curves upward counts as flat.
    pub fn fit(&self, draws: &[&[f64]]) -> (Vec<f64>, Vec<f64>) {
        let (count, share) = (self.colours.len(), (draws.len() as f64).recip());
        // The means of each predictor, its slope and its curvature, and of each scale and its square.
        let (mut means, mut scales) = (vec![[0.0; 3]; count], vec![[0.0; 2]; self.held_rows.len()]);
        let colours =
            self.colours.iter().max().map_or(u8::from(!scales.is_empty()), |most| most + 1);
        for (draw, colour) in
            draws.iter().flat_map(|draw| (0..colours).map(move |colour| (draw, colour)))
        {
            let shifts = self.colours.iter().map(|&own| Dual64::new(0.0, f64::from(own == colour)));
            let inputs = Vec::from_iter(shifts.chain(draw.iter().map(|&x| x.into())));
            let found =
                self.graph.evaluate_dual(&inputs, &self.outputs).expect("no block can fail");
            for row in (0..count).filter(|&row| self.colours[row] == colour) {
                let own = [found[row].re, found[count + row].re, found[count + row].eps];
                means[row].iter_mut().zip(own).for_each(|(mean, x)| *mean += share * x);
            }
            for (means, scale) in scales.iter_mut().zip(&found[2 * count..]).filter(|_| colour == 0)
            {
                *means = [means[0] + share * scale.re, means[1] + share * scale.re * scale.re];
            }
        }
        let normal = |[value, slope, curvature]: [f64; 3]| {
            let precision = (-curvature).max(0.0);
            (precision, slope + precision * value)
        };
        let (mut precisions, mut slopes): (Vec<f64>, Vec<f64>) =
            means.into_iter().map(normal).unzip();
        precisions.extend(&self.exact);
        for (&row, [mean, square]) in self.held_rows.iter().zip(scales) {
            precisions[row] *= square;
            slopes.get_mut(row).into_iter().for_each(|slope| *slope *= mean);
        }
        (precisions, slopes)
    }
}
