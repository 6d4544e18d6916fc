//! What the observations are called, and their values.

use std::collections::{BTreeMap, BTreeSet};

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use super::Analysis;
use super::groups::Observation;
use super::image::Image;
use crate::model::{Bound, flatten};
use crate::stop::Result;
use crate::typed::{Slot, declarations};

/// A variable of outcomes, or those of its elements that the model observes.
#[derive(Clone, Debug, PartialEq)]
pub struct Observed {
    /// The variable's name. `log(y)` is called `log_y`, and `y + 1` is called `y_plus_1`.
    pub name: String,
    /// The lines of the statements that observe it.
    pub lines: Vec<usize>,
    /// Whether its values are ints.
    pub integer: bool,
    /// The variable's sizes, or the number of columns if some elements are not observed.
    pub dims: Vec<usize>,
    /// The observed elements, spelled as in Stan's CSV files: `y.1`, `y.2`.
    pub columns: Vec<String>,
    /// Their values.
    pub values: Vec<f64>,
}

/// An element of a variable: its slot, and its place with the first index changing fastest.
pub type Cell = (Slot, usize);

/// The outcomes as one row of columns.
pub struct Names {
    pub observed: Vec<Observed>,
    /// The element that each column is or comes from.
    pub cells: Vec<Cell>,
    /// The columns of each observation.
    pub columns: Vec<Vec<usize>>,
}

impl Analysis {
    /// The numbers that each observation is the density of.
    fn outcomes(&self) -> Vec<Vec<Real>> {
        let recording = &self.dependence.recording;
        let mut divided: FxHashMap<usize, FxHashMap<usize, Real>> = FxHashMap::default();
        let outcome = |one: &Observation| match one.terms[0].part_of {
            Some(piece) => {
                let by_element =
                    || recording.below(piece).iter().map(|&x| (self.element(x), x)).collect();
                let all = divided.entry(piece).or_insert_with(by_element);
                one.elements.iter().filter_map(|element| all.get(element).copied()).collect()
            }
            None if one.is_plain() => recording.below(one.pieces[0]).to_vec(),
            None => {
                let mut seen = BTreeSet::new();
                let all = one.pieces.iter().flat_map(|&piece| recording.below(piece));
                all.copied().filter(|&x| seen.insert(self.element(x))).collect()
            }
        };
        self.observations.iter().map(outcome).collect()
    }

    /// The first number of the data that `x` depends on.
    fn element(&self, x: Real) -> usize {
        self.dependence.elements(&[x]).into_iter().min().unwrap_or_default()
    }

    /// Names the outcomes. Columns are ordered by name and place, so that models which go through
    /// the same outcomes in different orders agree.
    pub(super) fn names(&self, bound: &Bound) -> Result<Names> {
        let (program, recording) = (&bound.context.program, &self.dependence.recording);
        let typed = program.typed();
        let mut homes: FxHashMap<usize, Cell> = FxHashMap::default();
        for slot in
            typed.data.iter().chain(declarations(&typed.transformed_data)).map(|one| one.slot)
        {
            let (variable, mut row) = (&recording.variables[slot], Vec::new());
            if variable.varies() {
                flatten(variable, &mut row);
            }
            for (node, place) in
                row.into_iter().zip(0..).filter_map(|(x, at)| Some((x.node()?, at)))
            {
                homes.entry(node).or_insert((slot, place));
            }
        }
        let outcomes = self.outcomes();
        let (point, wanted) =
            (vec![Real::NAN; bound.dimension], outcomes.iter().flatten().copied());
        let image =
            Image::new(&self.dependence, &mut bound.plain_tracer(), &point, wanted, |_| None)?;

        let mut spelled: FxHashMap<Span, String> = FxHashMap::default();
        let mut variables: BTreeMap<(String, Slot), Members> = BTreeMap::new();
        for (index, (one, outcome)) in self.observations.iter().zip(&outcomes).enumerate() {
            let Some(density) = one.lead().and_then(|piece| recording.density(piece)) else {
                continue;
            };
            for (position, &x) in outcome.iter().enumerate() {
                let home = x.node().and_then(|node| homes.get(&node));
                let source = || homes.get(&self.element(x)).unwrap_or(&homes[&one.elements[0]]);
                let &(slot, place) = home.unwrap_or_else(source);
                let spell = || identifier(&program.text(density.written), &typed.names);
                let name = match home {
                    Some(_) => &typed.names[slot],
                    None => spelled.entry(density.written).or_insert_with(spell),
                };
                let members = variables.entry((name.clone(), slot)).or_default();
                members.integer = density.arguments[0].holds_ints();
                members.statements.extend(one.terms.iter().map(|term| term.statement));
                members.places.push((place, index, position));
            }
        }

        let columns = outcomes.iter().map(|outcome| vec![0; outcome.len()]).collect();
        let mut names = Names { observed: Vec::new(), cells: Vec::new(), columns };
        for ((name, slot), Members { integer, statements, mut places }) in variables {
            places.sort_unstable();
            let dims = recording.variables[slot].dims();
            let (mut columns, mut values) = (Vec::new(), Vec::new());
            for (place, index, position) in places {
                names.columns[index][position] = names.cells.len();
                names.cells.push((slot, place));
                columns.push(column(&name, &dims, place));
                values.push(image.of(outcomes[index][position]).known().unwrap_or(f64::NAN));
            }
            let is_whole = dims.iter().product::<usize>() == columns.len();
            let dims = if is_whole { dims } else { vec![columns.len()] };
            let mut lines: Vec<_> = statements.into_iter().map(|at| program.locate(at).1).collect();
            lines.dedup();
            names.observed.push(Observed { name, lines, integer, dims, columns, values });
        }
        Ok(names)
    }
}

#[derive(Default)]
struct Members {
    integer: bool,
    statements: BTreeSet<Span>,
    /// The place in the variable, the observation, and the place in that.
    places: Vec<(usize, usize, usize)>,
}

fn column(name: &str, dims: &[usize], mut place: usize) -> String {
    let mut column = name.to_owned();
    for &size in dims {
        column += &format!(".{}", place % size + 1);
        place /= size;
    }
    // The fields of a tuple follow its array's dimensions.
    if place > 0 { format!("{column}:{}", place + 1) } else { column }
}

/// The words of an expression, less its indexes, as a name that no variable has.
fn identifier(expression: &str, taken: &[String]) -> String {
    let mut depth = 0;
    let mut outside = expression.to_owned();
    outside.retain(|c| {
        depth += i32::from(c == '[') - i32::from(c == ']');
        depth == 0
    });
    for (sign, word) in [("+", " plus "), ("-", " minus "), ("*", " times "), ("/", " over ")] {
        outside = outside.replace(sign, word);
    }
    let words = outside.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("_");
    while name.is_empty() || taken.contains(&name) {
        name += "_outcome";
    }
    name
}
