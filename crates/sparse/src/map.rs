//! The change of coordinates `u = m + L⁻ᵀ z`.

use rustc_hash::FxHashSet;

use crate::assembly::{self, Assembly, Term};
use crate::border::{self, Border, Factor};
use crate::cholesky::{self, Pattern};
use crate::design::{Coupling, Design, Effect, Fit};
use crate::lanes::LANES;
use crate::ordering::eliminate;

/// The diagonal is raised by this share, so that rounding cannot make a pivot negative.
const RIDGE: f64 = 1e-11;

/// A [`Design`] laid out for factoring. Threads share it, each with its own [`Memory`].
#[derive(Debug)]
pub struct NormalMap {
    coupling: Coupling,
    /// Where each variable lies in the caller's vectors, in the order of elimination.
    places: Vec<u32>,
    pattern: Pattern,
    border: Border,
    factoring_operations: usize,
    /// The terms of the head's entries, and of the border's rows.
    assemblies: [Assembly; 2],
    /// Each term's place in the order in which the design visits them.
    visits: Vec<u32>,
}

/// The numbers of the last call of a [`NormalMap`].
#[derive(Clone, Debug)]
pub struct Memory {
    coefficients: [Vec<f64>; 2],
    factor: Factor,
    of_factor: Factor,
    /// The variables and the constant, and their adjoints.
    x: Vec<f64>,
    of_x: Vec<f64>,
}

impl NormalMap {
    /// The map of a design whose variables lie at `places` in the caller's vectors, unless it would take
    /// over `most` multiplications to factor.
    pub fn new(design: &Design, coupling: Coupling, places: &[usize], most: usize) -> Option<Self> {
        let (size, effects) = (design.variables(), design.effects());
        if design.widest(coupling).saturating_pow(3) / 6 > most {
            return None;
        }
        let (mut met, mut neighbours) = (Vec::new(), vec![FxHashSet::default(); size]);
        design
            .meetings(coupling, |visit, pair| met.push((pair.map(|e| effects[e as usize]), visit)));
        for [i, j] in met.iter().map(|(pair, _)| pair.map(|effect| effect.variable)) {
            if i != j && (j as usize) < size {
                neighbours[i as usize].insert(j);
                neighbours[j as usize].insert(i);
            }
        }
        let order = eliminate(neighbours, most.checked_sub(met.len())?)?;
        let mut ranks = vec![size as u32; size + 1];
        order.iter().zip(0..).for_each(|(step, rank)| ranks[step.0 as usize] = rank);
        let places = order.iter().map(|step| places[step.0 as usize] as u32).collect();
        let ranked = |(_, below): (u32, Vec<u32>)| {
            let mut rows = Vec::from_iter(below.into_iter().map(|i| ranks[i as usize]));
            rows.sort_unstable();
            rows
        };
        let columns = Vec::from_iter(order.into_iter().map(ranked));
        let (border, factoring_operations) = cheapest_border(&columns);
        let pattern = Pattern::new(head_of(&columns, border));

        let (mut terms, mut visits) = ([vec![], vec![]], [vec![], vec![]]);
        for (mut pair, visit) in met {
            pair.sort_by_key(|effect: &Effect| ranks[effect.variable as usize]);
            let [column, row] = pair.map(|effect| ranks[effect.variable as usize]);
            let (part, entry) = match (row as usize).checked_sub(border.head) {
                None => (0, pattern.entry(column, row)),
                Some(lane) => (1, column as usize * border.width() + lane),
            };
            terms[part].push(Term { entry, factors: pair.map(|effect| effect.factor) });
            visits[part].push(visit);
        }
        let lanes = [1, border.width().min(LANES)];
        let assemblies = [0, 1].map(|part| Assembly::new(lanes[part], &terms[part]));
        let visits = visits.concat();
        Some(Self { coupling, places, pattern, border, factoring_operations, assemblies, visits })
    }

    /// How many coefficients a fit has.
    pub fn terms(&self) -> usize {
        self.visits.len()
    }

    /// The coefficients of this map's design under a fit.
    pub fn coefficients(&self, design: &Design, fit: &Fit) -> Vec<f64> {
        let (mut all, effects) = (Vec::with_capacity(self.terms()), design.effects());
        design.gram(self.coupling, fit, |e, f, entry| {
            let is_diagonal = effects[e as usize].variable == effects[f as usize].variable;
            all.push(entry * if e == f { 1.0 + RIDGE } else { 1.0 + f64::from(is_diagonal) });
        });
        self.visits.iter().map(|&visit| all[visit as usize]).collect()
    }

    /// About how long [`expand`](Self::expand) and [`pull_back`](Self::pull_back) take together, counted in
    /// the operations of a vectorised gradient.
    pub fn solve_operations(&self) -> usize {
        20 * self.places.len() + 8 * self.pattern.entries() + self.border.solve_operations()
    }

    /// The same with the factorisation and its gradient.
    pub fn operations(&self) -> usize {
        let assembly: usize = self.assemblies.iter().map(Assembly::operations).sum();
        self.solve_operations() + self.factoring_operations + assembly
    }

    /// Memory for one thread, which [`load`](Self::load) must fill.
    pub fn memory(&self) -> Memory {
        let (matrix, size) =
            (self.border.zeros(&self.pattern), self.border.head + self.border.width());
        let (x, coefficients) = (vec![0.0; size], Default::default());
        Memory { coefficients, factor: matrix.clone(), of_factor: matrix, of_x: x.clone(), x }
    }

    /// Sets the coefficients, of which there must be [`terms`](Self::terms).
    pub fn load(&self, memory: &mut Memory, coefficients: &[f64]) {
        let (sparse, rows) = coefficients.split_at(self.assemblies[0].terms());
        self.assemblies[0].arrange(sparse, &mut memory.coefficients[0]);
        self.assemblies[1].arrange(rows, &mut memory.coefficients[1]);
    }

    /// Factors the precision at these factors, for the calls that follow. Returns their log Jacobian, `-log det L`.
    pub fn factor(&self, memory: &mut Memory, factors: &[f64]) -> f64 {
        let Memory { coefficients, factor, .. } = memory;
        assembly::assemble(&self.assemblies[0], &coefficients[0], factors, &mut factor.sparse);
        assembly::assemble(&self.assemblies[1], &coefficients[1], factors, &mut factor.rows);
        cholesky::factor(&self.pattern, &mut factor.sparse)
            + border::factor(self.border, &self.pattern, factor)
    }

    /// Does `work` on the variables of a vector, which `x` holds in the order of elimination.
    fn in_order(&self, vector: &mut [f64], x: &mut [f64], work: impl FnOnce(&mut [f64])) {
        x.iter_mut().zip(&self.places).for_each(|(x, &place)| *x = vector[place as usize]);
        x[self.places.len()] = 1.0;
        work(x);
        x.iter().zip(&self.places).for_each(|(x, &place)| vector[place as usize] = *x);
    }

    /// Replaces `z` in a vector by `u`.
    pub fn expand(&self, memory: &mut Memory, vector: &mut [f64]) {
        self.in_order(vector, &mut memory.x, |x| {
            border::solve(self.border, &memory.factor, x);
            self.pattern.solve(&memory.factor.sparse, x);
        });
    }

    /// Replaces `u` in a vector by `z`.
    pub fn standardise(&self, memory: &mut Memory, vector: &mut [f64]) {
        self.in_order(vector, &mut memory.x, |x| {
            self.pattern.multiply(&memory.factor.sparse, x);
            border::multiply(self.border, &memory.factor, x);
        });
    }

    /// Replaces the gradient in `u` by that in `z`.
    pub fn pull_back(&self, memory: &mut Memory, gradient: &mut [f64]) {
        self.in_order(gradient, &mut memory.of_x, |x| {
            self.pattern.solve_adjoint(&memory.factor.sparse, x);
            border::solve_adjoint(self.border, &memory.factor, x);
        });
    }

    /// After [`expand`](Self::expand) and [`pull_back`](Self::pull_back), writes the gradient in the
    /// factors, that of the log Jacobian included.
    pub fn pull_back_to_factors(
        &self,
        memory: &mut Memory,
        factors: &[f64],
        of_factors: &mut [f64],
    ) {
        let Memory { coefficients, factor, of_factor, x, of_x } = memory;
        border::pull_back(self.border, &self.pattern, factor, [x, of_x], of_factor);
        cholesky::pull_back(&self.pattern, &factor.sparse, x, of_x, &mut of_factor.sparse);
        of_factors.fill(0.0);
        for (part, of_matrix) in [&of_factor.sparse, &of_factor.rows].into_iter().enumerate() {
            let given = [&coefficients[part], factors, of_matrix];
            assembly::pull_back(&self.assemblies[part], given, of_factors);
        }
    }
}

/// The head's columns, without their rows in the border.
fn head_of(columns: &[Vec<u32>], border: Border) -> impl Iterator<Item = &[u32]> {
    let is_in_head = move |row: &u32| (*row as usize) < border.head;
    columns[..border.head].iter().map(move |rows| &rows[..rows.partition_point(is_in_head)])
}

/// The border under which a factor with these columns takes the fewest operations, and their number.
fn cheapest_border(columns: &[Vec<u32>]) -> (Border, usize) {
    let most = columns.iter().map(|rows| rows.len() + 1).max().unwrap_or(0);
    let priced = |variables: usize| {
        let border = Border { head: columns.len() - variables, variables };
        let lengths = || head_of(columns, border).map(<[u32]>::len);
        (
            border,
            border.operations(lengths().sum()) + lengths().map(Pattern::operations).sum::<usize>(),
        )
    };
    let sizes = (1..most).filter(|&size| size < 2 * LANES || size % LANES == LANES - 1);
    sizes.chain([most]).map(priced).fold(priced(0), |a, b| if b.1 < a.1 { b } else { a })
}
