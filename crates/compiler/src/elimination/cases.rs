//! The nodes of the joint density, recorded again for every value of the ints that they read.
//!
//! A node is computed once for each *class* of entries on which its operands agree. So `t < change ? a : b`
//! has two cases however many values `change` has, and so has everything that is made of it.

use std::hash::Hash;
use std::rc::Rc;

use hmcc_autodiff::{Graph, Interval, Op, Real, Site, set_site};
use rustc_hash::FxHashMap;

use super::builder::{Builder, Ranges};
use super::factors::{Factor, Modifier, factors};
use super::scopes::{Scopes, projection, read_by, union};
use super::{Budget, IMPOSSIBLE, Joint, Refusal, Result};

/// Finding the classes of so many entries takes about as long as computing one number.
const ENTRIES_IN_A_NUMBER: usize = 32;

/// The entries of a table, in classes that are numbered from zero.
pub struct Partition {
    pub scope: Vec<usize>,
    pub classes: Vec<u32>,
}

/// The value of a node in each class.
#[derive(Clone)]
pub struct Cases {
    pub partition: Rc<Partition>,
    pub values: Rc<[Real]>,
}

/// `weight` times some cases, which is part of one of the sums that were asked for.
pub struct Term {
    pub sum: usize,
    pub weight: f64,
    pub cases: Cases,
    pub site: Site,
}

/// The number of a fault, and minus infinity in the cases that may reach it.
pub type Check = (usize, Cases);

/// Numbers the keys in the order in which they first come, and also gives the first place of each.
fn numbered<K: Copy + Eq + Hash>(keys: impl Iterator<Item = K>) -> (Vec<u32>, Vec<usize>) {
    let (mut numbers, mut firsts, mut last) = (FxHashMap::default(), Vec::new(), None);
    let number = |(place, key): (usize, K)| {
        if last.is_none_or(|(other, _)| other != key) {
            let next = || {
                firsts.push(place);
                firsts.len() as u32 - 1
            };
            last = Some((key, *numbers.entry(key).or_insert_with(next)));
        }
        last.map_or(0, |(_, number)| number)
    };
    (keys.enumerate().map(number).collect(), firsts)
}

struct Tabulator<'a> {
    joint: &'a Joint<'a>,
    sizes: &'a [usize],
    builder: &'a mut Builder,
    budget: &'a mut Budget,
    /// The copy of each node that has one value, and the cases of the others.
    images: Vec<Real>,
    cases: Vec<Option<Cases>>,
    whole: Rc<Partition>,
}

/// The terms of some sums, and the checks of the faults. `owner` says which of the sums a guard belongs to.
pub fn tabulate(
    joint: &Joint,
    sums: &[Real],
    owner: impl Fn(usize) -> usize,
    builder: &mut Builder,
    budget: &mut Budget,
) -> Result<(Vec<Term>, Vec<Check>)> {
    let (graph, scopes) = (joint.graph, Scopes::new(joint));
    let all = sums.iter().map(|&sum| factors(graph, &scopes, sum, budget));
    let all: Vec<Vec<Factor>> = all.collect::<Result<_>>()?;
    let guard = |node: usize| {
        let &[x, low, high] = graph.operands(node) else { return None };
        Some((x, Interval::new(low.known()?, high.known()?)))
            .filter(|_| graph.op(node) == Op::Guard)
    };
    let narrow = |x: Real, site| match scopes.of(x) {
        None => Err(Refusal::Tied(scopes.under(vec![x]), Some(site))),
        Some(_) => Ok(()),
    };

    // The last node that reads each one, where anything does.
    let mut last_reader = vec![None; graph.nodes()];
    let ints =
        joint.domains.iter().map(|one| Interval::new((*one.start()).into(), (*one.end()).into()));
    let mut ranges = Ranges::new(vec![Interval::FINITE; joint.reals()].into_iter().chain(ints));
    for (node, reader) in last_reader.iter_mut().enumerate().skip(graph.inputs()) {
        ranges.extend(graph, node + 1);
        match guard(node) {
            Some((x, wanted)) if scopes.is_free(x) => ranges.narrow(graph, x, wanted),
            Some((x, wanted)) if ranges.prove(x, wanted) => continue,
            None if !graph.can_fail(node) => continue,
            _ => narrow(Real::of_node(node), graph.site(node))?,
        }
        *reader = Some(node);
    }
    let faults = joint.faults.iter().enumerate();
    let faults: Vec<_> = faults.filter(|(_, one)| !ranges.prove(one.x, one.interval)).collect();
    for (_, one) in &faults {
        narrow(one.x, one.x.node().map_or(0, |node| graph.site(node)))?;
    }
    let parts =
        all.iter().flatten().flat_map(|one| one.modifiers.iter().map(|m| m.1).chain([one.node]));
    for node in parts.chain(faults.iter().map(|one| one.1.x)).filter_map(Real::node) {
        last_reader[node] = Some(usize::MAX);
    }
    for node in (0..graph.nodes()).rev() {
        if last_reader[node].is_some() {
            let operands = graph.operands(node).iter().filter(|&&x| scopes.is_free(x)).copied();
            for operand in operands.chain(read_by(graph, node)).filter_map(Real::node) {
                last_reader[operand].get_or_insert(node);
            }
        }
    }

    let mut this = Tabulator::new(joint, &scopes.sizes, builder, budget);
    let mut terms = Vec::new();
    for node in (joint.reals()..graph.nodes()).filter(|&node| last_reader[node].is_some()) {
        let site = graph.site(node);
        set_site(site);
        match guard(node) {
            Some((x, wanted)) if scopes.is_free(x) => {
                this.require(x, wanted, joint.facts.contains(&node))
            }
            Some((x, wanted)) => {
                let cases = this.check(x, wanted)?;
                terms.push(Term { sum: owner(node), weight: 1.0, cases, site });
            }
            None => this.copy(node)?,
        }
        for operand in graph.operands(node).iter().filter_map(|x| x.node()) {
            this.cases[operand].take_if(|_| last_reader[operand] == Some(node));
        }
    }
    for (sum, factors) in all.iter().enumerate() {
        for factor @ &Factor { weight, site, .. } in factors {
            terms.push(Term { sum, weight, cases: this.factor(factor)?, site });
        }
    }
    let mut reached = Vec::new();
    for (number, one) in faults {
        if scopes.is_free(one.x) {
            set_site(one.x.node().map_or(0, |node| graph.site(node)));
            this.require(one.x, one.interval, false);
        } else {
            reached.push((number, this.check(one.x, one.interval)?));
        }
    }
    Ok((terms, reached))
}

impl<'a> Tabulator<'a> {
    fn new(
        joint: &'a Joint,
        sizes: &'a [usize],
        builder: &'a mut Builder,
        budget: &'a mut Budget,
    ) -> Self {
        let mut images: Vec<Real> = (0..joint.reals()).map(Real::of_node).collect();
        images.resize(joint.graph.nodes(), Real::ZERO);
        let whole = Rc::new(Partition { scope: Vec::new(), classes: vec![0] });
        Self { joint, sizes, builder, budget, cases: vec![None; images.len()], images, whole }
    }

    fn varying(&self, x: Real) -> Option<&Cases> {
        self.cases[x.node()?].as_ref()
    }

    fn of(&self, x: Real) -> Cases {
        let one =
            || Cases { partition: self.whole.clone(), values: [x.image(&self.images)].into() };
        self.varying(x).cloned().unwrap_or_else(one)
    }

    /// Guards a node that reads no int, unless that is a fact.
    fn require(&mut self, x: Real, wanted: Interval, is_fact: bool) {
        let x = x.image(&self.images);
        if !is_fact && !self.builder.ranges.prove(x, wanted) {
            x.guard(wanted);
            self.builder.catch_up();
        }
        Graph::recording(|graph| self.builder.ranges.narrow(graph, x, wanted));
    }

    /// Zero where `x` is within `wanted`, and otherwise minus infinity.
    fn check(&mut self, x: Real, wanted: Interval) -> Result<Cases> {
        self.map(&[self.of(x)], |builder, x| {
            if builder.ranges.prove(x[0], wanted) {
                return Real::ZERO;
            }
            let above = builder.case(Op::LessEqual, &[wanted.low.into(), x[0]]);
            let below = builder.case(Op::LessEqual, &[x[0], wanted.high.into()]);
            let within = builder.case(Op::Mul, &[above, below]);
            builder.case(Op::Select, &[within, Real::ZERO, IMPOSSIBLE])
        })
    }

    fn factor(&mut self, factor: &Factor) -> Result<Cases> {
        set_site(factor.site);
        factor.modifiers.iter().try_fold(self.of(factor.node), |term, &(modifier, by)| {
            self.map(&[term, self.of(by)], |builder, x| match modifier {
                Modifier::Times => builder.case(Op::Mul, x),
                Modifier::Over => builder.case(Op::Div, x),
                Modifier::If => builder.case(Op::Select, &[x[1], x[0], Real::ZERO]),
                Modifier::Unless => builder.case(Op::Select, &[x[1], Real::ZERO, x[0]]),
            })
        })
    }

    fn copy(&mut self, node: usize) -> Result<()> {
        let graph = self.joint.graph;
        let (op, operands) = (graph.op(node), graph.operands(node));
        let cases = match op {
            Op::Output => return Ok(()),
            Op::Block(_) => return self.block(node),
            Op::Input => {
                let int = node - self.joint.reals();
                let classes = (0..self.sizes[int] as u32).collect();
                let values = self.joint.domains[int].clone().map(|value| f64::from(value).into());
                let partition = Rc::new(Partition { scope: vec![int], classes });
                Cases { partition, values: values.collect() }
            }
            _ if operands.iter().all(|&x| self.varying(x).is_none()) => {
                let x: Vec<Real> = operands.iter().map(|x| x.image(&self.images)).collect();
                // An operand may have one value although it reads ints.
                let has_settled =
                    x.iter().zip(operands).any(|(x, was)| x.known().and(was.node()).is_some());
                let apply = if has_settled { Builder::case } else { Builder::node };
                self.images[node] = apply(self.builder, op, &x);
                return Ok(());
            }
            _ => {
                let operands = read_by(graph, node).map(|x| self.of(x));
                self.map(&operands.collect::<Vec<_>>(), |builder, x| builder.case(op, x))?
            }
        };
        self.store(node, cases);
        Ok(())
    }

    fn store(&mut self, node: usize, cases: Cases) {
        match *cases.values {
            [only] => self.images[node] = only,
            _ => self.cases[node] = Some(cases),
        }
    }

    /// A block that fails on known inputs gives NaN.
    fn block(&mut self, node: usize) -> Result<()> {
        let (graph, own) = (self.joint.graph, node + 1..);
        let outputs = own.take_while(|&next| next < graph.nodes() && graph.op(next) == Op::Output);
        let (outputs, operands): (Vec<usize>, _) = (outputs.collect(), graph.operands(node));
        let cases: Vec<Cases> = operands.iter().map(|&x| self.of(x)).collect();
        let (partition, rows) = self.join(&cases, operands.len() + outputs.len())?;
        let mut values = vec![Vec::new(); outputs.len()];
        for row in rows.chunks(operands.len()) {
            for (operand, &x) in operands.iter().zip(row) {
                operand.node().into_iter().for_each(|operand| self.images[operand] = x);
            }
            let has_failed = graph.repeat(node, &mut self.images).is_err();
            for (&output, values) in outputs.iter().zip(&mut values) {
                values.push(if has_failed { Real::NAN } else { self.images[output] });
            }
        }
        self.builder.catch_up();
        for (output, values) in outputs.into_iter().zip(values) {
            self.store(output, Cases { partition: partition.clone(), values: values.into() });
        }
        Ok(())
    }

    /// Applies a formula in each case of its operands, and joins the classes that come out alike.
    fn map(
        &mut self,
        operands: &[Cases],
        formula: impl Fn(&mut Builder, &[Real]) -> Real,
    ) -> Result<Cases> {
        let (partition, rows) = self.join(operands, 1)?;
        let values: Vec<Real> =
            rows.chunks(operands.len()).map(|x| formula(self.builder, x)).collect();
        let (numbers, firsts) = numbered(values.iter().copied());
        let partition = match firsts.len() {
            1 => self.whole.clone(),
            count if count == values.len() => partition,
            _ => {
                let classes =
                    partition.classes.iter().map(|&class| numbers[class as usize]).collect();
                Rc::new(Partition { scope: partition.scope.clone(), classes })
            }
        };
        Ok(Cases { partition, values: firsts.into_iter().map(|first| values[first]).collect() })
    }

    /// The classes on which all the operands agree, and the operands of one class after another. Each
    /// class is to have so many `numbers` computed.
    fn join(&mut self, operands: &[Cases], numbers: usize) -> Result<(Rc<Partition>, Vec<Real>)> {
        let varying = || operands.iter().filter(|one| one.values.len() > 1);
        let first = varying().next().unwrap_or(&operands[0]);
        if varying().all(|one| Rc::ptr_eq(&one.partition, &first.partition)) {
            let (count, has_nodes) =
                (first.values.len(), |one: &Cases| one.values[0].node().is_some());
            let cost = if operands.iter().any(has_nodes) {
                count * numbers
            } else {
                count / ENTRIES_IN_A_NUMBER
            };
            self.budget.spend(cost)?;
            let row = |class: usize| {
                operands.iter().map(move |one| one.values[class.min(one.values.len() - 1)])
            };
            return Ok((first.partition.clone(), (0..count).flat_map(row).collect()));
        }
        let scope = union(varying().map(|one| &one.partition.scope[..]));
        let (mut classes, mut firsts, mut own) = (Vec::new(), Vec::new(), Vec::new());
        for Cases { partition, .. } in varying() {
            let mut theirs = projection(&scope, &partition.scope, self.sizes);
            self.budget.spend(theirs.len() / ENTRIES_IN_A_NUMBER)?;
            theirs.iter_mut().for_each(|entry| *entry = partition.classes[*entry as usize]);
            classes.resize(theirs.len(), 0);
            (classes, firsts) = numbered(classes.iter().copied().zip(theirs.iter().copied()));
            own.push(theirs);
        }
        self.budget.spend(firsts.len() * numbers.max(operands.len() / 4))?;
        let mut rows = Vec::with_capacity(firsts.len() * operands.len());
        for entry in firsts {
            let mut own = own.iter();
            rows.extend(operands.iter().map(|one| match *one.values {
                [only] => only,
                _ => one.values[own.next().expect("each has its classes")[entry] as usize],
            }));
        }
        Ok((Rc::new(Partition { scope, classes }), rows))
    }
}
