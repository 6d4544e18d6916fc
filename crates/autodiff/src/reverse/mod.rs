//! The reverse sweep. Its rules are arithmetic on [`Real`], so the same code appends a gradient to
//! a graph or, given known values, computes one on the spot.

mod arrays;

use crate::graph::{Graph, Op, Operation, Real, set_site, terms};

impl Graph {
    /// Appends the adjoints of the first `inputs` inputs, given pairs of a node and its adjoint.
    /// The seed `(y, 1)` gives the gradient of `y`.
    pub fn pull_back(&mut self, seeds: &[(Real, Real)], inputs: usize) -> Vec<Real> {
        self.backward_from = self.backward_from.or(Some(self.nodes()));
        self.extend(|| sweep(seeds, inputs, |x| x).totals(inputs))
    }

    /// The gradient of `output` at the point where the graph was recorded.
    pub fn recorded_gradient(&mut self, output: Real) -> Vec<f64> {
        let mut adjoints = self.recorded_adjoints(output).known;
        adjoints.truncate(self.inputs());
        adjoints
    }

    /// The first node whose derivative, at the point where the graph was recorded, makes
    /// the gradient infinite or NaN.
    pub fn first_infinite_derivative(&mut self, output: Real) -> Option<usize> {
        let adjoints = self.recorded_adjoints(output);
        let is_not_finite =
            |x: &Real| x.node().is_some_and(|node| !adjoints.known[node].is_finite());
        let reached =
            |node: usize| adjoints.newest[node] != UNTOUCHED && adjoints.known[node].is_finite();
        (0..self.nodes())
            .find(|&node| reached(node) && self.operands(node).iter().any(is_not_finite))
    }

    fn recorded_adjoints(&mut self, output: Real) -> Adjoints {
        let inputs = self.inputs();
        let value = |x: Real| Real::new(x.value().expect("the graph was recorded at a point"));
        self.extend(|| sweep(&[(output, Real::ONE)], inputs, value))
    }
}

/// What has flowed back to each node so far.
struct Adjoints {
    /// Whether the node depends on the inputs in question.
    active: Vec<bool>,
    /// Whether some use of the node counts at every point, and not just on one side of a select.
    always_used: Vec<bool>,
    known: Vec<f64>,
    /// The rest of each adjoint is a linked list of weighted nodes, newest first, in one pool.
    newest: Vec<u32>,
    pool: Vec<(f64, Real, u32)>,
    /// How many rows the node has whose adjoint is being passed on.
    rows: usize,
    /// What has flowed back to some of the rows of arrays.
    pieces: arrays::Pieces,
}

const UNTOUCHED: u32 = u32::MAX;
const END: u32 = u32::MAX - 1;

impl Adjoints {
    fn new(graph: &Graph, inputs: usize) -> Self {
        let nodes = graph.nodes();
        let mut active = vec![false; nodes];
        for node in 0..nodes {
            active[node] = match graph.op(node) {
                Op::Input => node < inputs,
                Op::LogSumExpShift | Op::Less | Op::LessEqual | Op::Equal => false,
                _ => graph.operands(node).iter().any(|x| x.node().is_some_and(|x| active[x])),
            };
        }
        let (known, newest) = (vec![0.0; nodes], vec![UNTOUCHED; nodes]);
        let (always_used, pieces) = (vec![false; nodes], arrays::Pieces::default());
        Self { active, always_used, known, newest, pool: Vec::new(), rows: 1, pieces }
    }

    fn wants(&self, x: Real) -> bool {
        x.node().is_some_and(|node| self.active[node])
    }

    fn add(&mut self, to: Real, weight: f64, term: Real, always: bool) {
        let Some(node) = to.node().filter(|&node| self.active[node]) else { return };
        self.always_used[node] |= always;
        self.newest[node] = self.newest[node].min(END);
        let term = if self.rows > 1 && !to.is_array() { term.total(self.rows) } else { term };
        match term.known() {
            Some(term) => self.known[node] += weight * term,
            None => {
                self.pool.push((weight, term, self.newest[node]));
                self.newest[node] = self.pool.len() as u32 - 1;
            }
        }
    }

    fn totals(&self, inputs: usize) -> Vec<Real> {
        set_site(0);
        let mut totals: Vec<Real> =
            (0..inputs).rev().map(|input| self.total(input).unwrap_or_default().scalar()).collect();
        totals.reverse();
        totals
    }

    fn total(&self, node: usize) -> Option<Real> {
        let entry = |link: u32| self.pool.get(link as usize);
        let terms = std::iter::successors(entry(self.newest[node]), |&&(_, _, link)| entry(link));
        let terms = terms.map(|&(weight, term, _)| (weight.into(), term));
        (self.newest[node] != UNTOUCHED)
            .then(|| Real::dot(terms.chain([(Real::ONE, self.known[node].into())])))
    }
}

fn sweep(seeds: &[(Real, Real)], inputs: usize, read: impl Fn(Real) -> Real) -> Adjoints {
    let mut adjoints = Graph::recording(|graph| Adjoints::new(graph, inputs));
    for &(node, adjoint) in seeds {
        adjoints.add(node, 1.0, adjoint, true);
    }
    let (mut operands, mut x) = (Vec::new(), Vec::new());
    for node in (inputs..adjoints.active.len()).rev() {
        if adjoints.newest[node] == UNTOUCHED {
            continue;
        }
        let (op, site, rows) = Graph::recording(|graph| {
            graph.operands(node).clone_into(&mut operands);
            (graph.op(node), graph.site(node), graph.rows(Real::of_node(node)))
        });
        set_site(site);
        adjoints.rows = 1;
        if rows > 1 {
            adjoints.join_pieces(node, op, rows);
        }
        if op.is_structural() {
            adjoints.through_structure(node, op, &operands);
            continue;
        }
        adjoints.rows = rows;
        let always = adjoints.always_used[node];
        if op == Op::Output {
            adjoints.add(operands[0], 0.0, Real::ZERO, always);
            continue;
        }
        x.clear();
        x.extend(operands.iter().map(|&operand| read(operand)));
        if let Op::Block(index) = op {
            let (block, outputs) =
                Graph::recording(|graph| (graph.block(index).clone(), graph.block_outputs(node)));
            let results: Vec<Real> =
                outputs.clone().map(|output| read(Real::of_node(output))).collect();
            let seeds: Vec<Real> =
                outputs.map(|output| adjoints.total(output).unwrap_or_default()).collect();
            let wanted: Vec<bool> =
                operands.iter().map(|&operand| adjoints.wants(operand)).collect();
            let used = if always { Real::ONE } else { seeds.iter().map(|seed| seed.abs()).sum() };
            for (&operand, adjoint) in
                operands.iter().zip(block.pull_back(&x, &results, &seeds, &wanted))
            {
                adjoints.add(operand, 1.0, used.select(adjoint, 0.0), always);
            }
            continue;
        }
        // The known part of a sum's adjoint is passed on separately. What remains then has the same form
        // for every observation, and can be batched.
        if op == Op::Sum
            && adjoints.known[node] != 0.0
            && terms(&operands).all(|term| term.0.is_finite())
        {
            let known = std::mem::take(&mut adjoints.known[node]).into();
            terms(&operands).for_each(|(weight, term)| adjoints.add(term, weight, known, always));
        }
        let adjoint = adjoints.total(node).unwrap_or_default();
        match op {
            Op::Sum => {
                for term in operands[1..].chunks_exact(2) {
                    match term[0].known().filter(|weight| weight.is_finite()) {
                        Some(weight) => adjoints.add(term[1], weight, adjoint, always),
                        None => adjoints.add(
                            term[1],
                            1.0,
                            mask(adjoint, always, adjoint * term[0]),
                            always,
                        ),
                    }
                }
            }
            Op::Select => {
                adjoints.add(operands[1], 1.0, x[0].select(adjoint, 0.0), false);
                adjoints.add(operands[2], 1.0, x[0].select(0.0, adjoint), false);
            }
            Op::Mul if operands[0] == operands[1] => {
                adjoints.add(operands[0], 2.0, mask(adjoint, always, adjoint * x[0]), always);
            }
            _ => {
                let result = read(Real::of_node(node));
                for (i, &operand) in operands.iter().enumerate() {
                    if adjoints.wants(operand) {
                        adjoints.add(
                            operand,
                            1.0,
                            mask(adjoint, always, chain(op, i, &x, result, adjoint)),
                            always,
                        );
                    }
                }
            }
        }
    }
    adjoints
}

/// On the untaken side of a select the adjoint is zero, and must stay zero whatever the derivative there.
fn mask(adjoint: Real, always_used: bool, passed_on: Real) -> Real {
    if always_used || passed_on == adjoint { passed_on } else { adjoint.select(passed_on, 0.0) }
}

/// `adjoint` times the partial derivative of `result = op(x)` in operand `i`.
pub(crate) fn chain(op: Op, i: usize, x: &[Real], result: Real, adjoint: Real) -> Real {
    let softmax2 = |a, b| Real::apply(Op::Softmax2, [a, b]);
    match (op, i) {
        (Op::Add, _) | (Op::Sub, 0) => adjoint,
        (Op::Sub, _) => -adjoint,
        (Op::Mul, _) => adjoint * x[1 - i],
        (Op::Div, 0) => adjoint / x[1],
        (Op::Div, _) if x[0] == Real::ONE => -(adjoint * result * result),
        (Op::Div, _) => -(adjoint / x[1] * result),
        (Op::Sqrt, _) => 0.5 * result.select(adjoint / result, 0.0),
        (Op::Exp, _) => adjoint * result,
        (Op::Log, _) => adjoint / x[0],
        (Op::Log1p, _) => adjoint / (1.0 + x[0]),
        (Op::Abs, _) => adjoint * (x[0].greater(0.0) - x[0].less(0.0)),
        (Op::Pow, 0) => x[1].select(adjoint * x[1] * x[0].pow(x[1] - 1.0), 0.0),
        (Op::Pow, _) => x[0].select(adjoint * result * x[0].ln(), 0.0),
        (Op::LogSumExp, _) => adjoint * softmax2(x[i], x[1 - i]),
        (Op::Softmax2, 0) => adjoint * (result * softmax2(x[1], x[0])),
        (Op::Softmax2, _) => -(adjoint * (result * softmax2(x[1], x[0]))),
        (Op::Special(function), _) => {
            let by_duals = || Real::apply_to_slice(Op::Partial(function, i as u8), x);
            match function.derivative(i, x, result).unwrap_or_else(by_duals) {
                Real::ZERO => Real::ZERO,
                derivative => adjoint * derivative,
            }
        }
        _ => unreachable!("{op:?} has no derivative, or is the derivative of a special function"),
    }
}
