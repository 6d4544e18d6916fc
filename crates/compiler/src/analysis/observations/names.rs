//! What the observations are called, and their values.

use std::collections::{BTreeMap, BTreeSet};

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use super::{Observation, Split};
use crate::model::flatten;
use crate::typed::{Slot, declarations};

/// A variable of outcomes, or those of its elements that the model observes.
#[derive(Clone, Debug, PartialEq)]
pub struct Observed {
    /// The variable's name. `log(y)` is called `log_y`, and `y + 1` is called `y_plus_1`. The limits
    /// at which outcomes are censored, where no variable holds those, are called `censored`.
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

impl Split {
    /// The numbers that each observation is the distribution of.
    pub fn outcomes(&self) -> Vec<Vec<Real>> {
        let (graph, mut divided) = (&self.graph, FxHashMap::<Real, FxHashMap<_, Real>>::default());
        let outcome = |one: &Observation| {
            let numbers = || graph.main_terms(one).flat_map(|term| term.outcome());
            if graph.is_within_users_density(one) {
                let all = divided
                    .entry(one.main_terms[0])
                    .or_insert_with(|| numbers().map(|x| (graph.first_outcome(x), x)).collect());
                return one
                    .outcomes
                    .iter()
                    .filter_map(|&node| all.get(&Some(node)).copied())
                    .collect();
            } else if one.densities.is_empty() {
                // The two ends of an interval make one censored outcome.
                return Vec::from_iter(numbers().next());
            }
            let mut seen = BTreeSet::new();
            numbers()
                .filter(|&x| {
                    one.main_terms.len() == 1
                        || seen.insert(graph.first_outcome(x).ok_or(graph.identity(x)))
                })
                .collect()
        };
        self.observations.iter().map(outcome).collect()
    }

    /// Names the outcomes. Columns are ordered by name and place, so that models which go through
    /// the same outcomes in different orders agree.
    pub fn names(&self) -> Names {
        let (graph, program) = (&self.graph, self.graph.model.program());
        let typed = program.typed();
        let mut homes: FxHashMap<usize, Cell> = FxHashMap::default();
        for slot in
            typed.data.iter().chain(declarations(&typed.transformed_data)).map(|one| one.slot)
        {
            let mut row = Vec::new();
            if graph.variables[slot].varies() {
                flatten(&graph.variables[slot], &mut row);
            }
            for (node, place) in
                row.into_iter().zip(0..).filter_map(|(x, at)| Some((x.node()?, at)))
            {
                homes.entry(node).or_insert((slot, place));
            }
        }
        let (outcomes, mut spelled) = (self.outcomes(), FxHashMap::<Span, String>::default());
        let mut variables: BTreeMap<(String, Option<Slot>), Members> = BTreeMap::new();
        for (index, (one, outcome)) in self.observations.iter().zip(&outcomes).enumerate() {
            let Some(main_term) = graph.main_terms(one).next() else { continue };
            for (position, &x) in outcome.iter().enumerate() {
                let home = x.node().and_then(|node| homes.get(&node));
                let cell = home.or_else(|| {
                    homes.get(&graph.first_outcome(x).or(one.outcomes.first().copied())?)
                });
                let spell = || identifier(&program.text(main_term.call.written), &typed.names);
                let name = match (home, cell) {
                    (Some(&(slot, _)), _) => typed.names[slot].clone(),
                    (_, Some(_)) => {
                        spelled.entry(main_term.call.written).or_insert_with(spell).clone()
                    }
                    _ => identifier("censored", &typed.names),
                };
                let members = variables.entry((name, cell.map(|cell| cell.0))).or_default();
                members.integer = main_term.call.arguments[0].holds_ints()
                    && (main_term.is_density() || main_term.is_discrete());
                members.statements.extend(one.factors.iter().map(|factor| factor.statement));
                members.places.push((
                    cell.map_or(members.places.len(), |cell| cell.1),
                    index,
                    position,
                ));
            }
        }

        let mut values = graph.known_values();
        let columns = outcomes.iter().map(|outcome| vec![0; outcome.len()]).collect();
        let mut names = Names { observed: Vec::new(), cells: Vec::new(), columns };
        for ((name, slot), Members { integer, statements, mut places }) in variables {
            places.sort_unstable();
            let dims = slot.map_or(vec![places.len()], |slot| graph.variables[slot].dims());
            let columns = places.iter().map(|&(place, ..)| column(&name, &dims, place)).collect();
            for &(place, index, position) in &places {
                names.columns[index][position] = names.cells.len();
                names.cells.push((slot.unwrap_or_default(), place));
            }
            let values = places
                .iter()
                .map(|&(_, index, position)| values.number(outcomes[index][position]))
                .collect();
            let dims = if dims.iter().product::<usize>() == places.len() {
                dims
            } else {
                vec![places.len()]
            };
            let lines = self.lines(statements.into_iter());
            names.observed.push(Observed { name, lines, integer, dims, columns, values });
        }
        names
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
