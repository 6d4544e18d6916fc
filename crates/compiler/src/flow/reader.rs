//! Reads the dependences of a [`Flow`] from a typed program.

use hmcc_parser::Span;
use rustc_hash::FxHashSet;

use super::{
    ANY, ARITHMETIC, BOUND, CONTROL, DensityCall, Flow, INDEX, MEASURES, NOT_GIVEN, PARAMETER_SIZE,
    REDUCTIONS, Reads, SIZE, VALUE, Ways, sizes, stores, value,
};
use crate::library::Suffix;
use crate::trace::with_stack;
use crate::typed::{
    Access, Callee, Declaration, Expr, ExprKind, Index, Pattern, Place, Slot, Statement,
    StatementKind, Typed,
};

struct Reader<'a> {
    flow: &'a mut Flow,
    typed: &'a Typed,
    constant: &'a FxHashSet<Span>,
    function: Option<usize>,
    generated: bool,
    /// What decides whether the statement at hand runs.
    control: Reads,
    loops: Vec<Slot>,
}

pub(super) fn read(flow: &mut Flow, typed: &Typed, constant: &FxHashSet<Span>) {
    let (control, loops) = (Vec::new(), Vec::new());
    let mut reader =
        Reader { flow, typed, constant, function: None, generated: false, control, loops };
    typed.data.iter().for_each(|declared| drop(reader.declaration(declared)));
    for parameter in &typed.parameters {
        let bounds = reader.declaration(parameter).into_iter().map(|(_, node)| (BOUND, node));
        let own = (PARAMETER_SIZE, sizes(parameter.slot));
        reader.flow.edges[value(parameter.slot)] = bounds.chain([own]).collect();
    }
    for block in [&typed.transformed_data, &typed.transformed_parameters, &typed.model] {
        reader.block(block);
    }
    for (index, function) in typed.functions.iter().enumerate() {
        reader.function = Some(index);
        reader.control = vec![(CONTROL, reader.entry(index))];
        reader.with_exits(&function.body, |kind| matches!(kind, StatementKind::Return(_)));
    }
    (reader.function, reader.generated, reader.control) = (None, true, Vec::new());
    reader.block(&typed.generated_quantities);
}

impl Reader<'_> {
    fn slot(&self, local: Slot) -> Slot {
        self.function.map_or(0, |index| self.flow.frames[index]) + local
    }

    /// The node for what controls the calls of a function.
    fn entry(&self, function: usize) -> usize {
        value(self.flow.frames[function] + self.typed.functions[function].names.len())
    }

    /// Ties a variable to its sizes, and returns what its constraint reads.
    fn declaration(&mut self, declared: &Declaration) -> Reads {
        let mut all = declared.shape.expressions();
        let bounds = all.split_off(all.len() - declared.shape.constraint.operands().count());
        let (node, reads) = (sizes(self.slot(declared.slot)), self.all(all, VALUE));
        self.flow.edges[node].extend(reads);
        self.all(bounds, VALUE)
    }

    fn block(&mut self, block: &[Statement]) {
        with_stack(|| block.iter().for_each(|statement| self.statement(statement)));
    }

    /// Reads a block, all of which depends on the conditions under which it is left early.
    fn with_exits(&mut self, block: &[Statement], exits: fn(&StatementKind) -> bool) {
        // One node stands for all the conditions, so that each statement has one edge to them.
        let conditions = self.flow.edges.len();
        self.flow.edges.push(Vec::new());
        self.control.push((CONTROL, conditions));
        let leaves = |side| Statement::walk(side).any(|inner| exits(&inner.kind));
        for statement in Statement::walk(block) {
            if let StatementKind::If(condition, yes, no) = &statement.kind
                && (leaves(yes) || leaves(no))
            {
                let reads = self.all([condition], CONTROL);
                self.flow.edges[conditions].extend(reads);
            }
        }
        self.block(block);
    }

    fn statement(&mut self, statement: &Statement) {
        use StatementKind::*;
        let mut reads = match &statement.kind {
            Declare(declared) => {
                self.declaration(declared);
                self.all(&declared.value, VALUE)
            }
            Assign(place, new) => {
                [self.all(place.indexes(), INDEX), self.all([new], VALUE)].concat()
            }
            Unpack(patterns, new) => {
                let indexes = Pattern::places(patterns).into_iter().flat_map(Place::indexes);
                [self.all(indexes, INDEX), self.all([new], VALUE)].concat()
            }
            Tilde(tilde) => {
                let bounds = statement.expressions().split_off(tilde.arguments.len());
                let own = self.call(tilde.density, &tilde.arguments, statement.span);
                let bounds = self.all(bounds, VALUE).into_iter();
                own.into_iter().chain(bounds.map(|(ways, node)| (ways & ANY, node))).collect()
            }
            Call(callee, arguments) => self.call(*callee, arguments, statement.span),
            If(..) | While(..) | For { .. } => self.all(statement.expressions(), CONTROL),
            _ => self.all(statement.expressions(), VALUE),
        };
        reads.extend(&self.control);
        for slot in stores(statement) {
            let node = value(self.slot(slot));
            self.flow.edges[node].extend(&reads);
        }
        self.flow.statements.entry(statement.span).or_default().extend(&reads);

        let inner = reads.iter().map(|&(_, node)| (CONTROL, node)).collect();
        let (outer, loops) = (std::mem::replace(&mut self.control, inner), self.loops.len());
        match &statement.kind {
            If(_, yes, no) => [yes, no].into_iter().for_each(|side| self.block(side)),
            While(_, body) | For { body, .. } | ForEach { body, .. } => {
                self.loops.extend(stores(statement));
                self.with_exits(body, |kind| matches!(kind, Break | Continue));
            }
            Block(body) => self.block(body),
            _ => {}
        }
        self.control = outer;
        self.loops.truncate(loops);
    }

    /// What some expressions read. All of it counts in this `way`, unless that is [`VALUE`].
    fn all<'e>(&mut self, expressions: impl IntoIterator<Item = &'e Expr>, way: Ways) -> Reads {
        let reads = expressions.into_iter().flat_map(|expr| with_stack(|| self.expression(expr)));
        reads.map(|(own, node)| (if way == VALUE { own } else { way }, node)).collect()
    }

    fn expression(&mut self, expr: &Expr) -> Reads {
        match &expr.kind {
            &ExprKind::Variable(slot) => {
                vec![(VALUE | NOT_GIVEN | ARITHMETIC, value(self.slot(slot)))]
            }
            ExprKind::Call(..) if self.constant.contains(&expr.span) => Vec::new(),
            ExprKind::Call(callee, arguments) => self.call(*callee, arguments, expr.span),
            ExprKind::Access(base, access) => {
                [self.all([&**base], VALUE), self.all(access.indexes(), INDEX)].concat()
            }
            ExprKind::Conditional(parts) => {
                [self.all(&parts[..1], CONTROL), self.all(&parts[1..], VALUE)].concat()
            }
            _ => self.all(expr.children(), VALUE),
        }
    }

    fn call(&mut self, callee: Callee, arguments: &[Expr], span: Span) -> Reads {
        let name = self.typed.name(callee);
        if matches!(callee, Callee::Builtin(_))
            && MEASURES.contains(&name)
            && let Some(slot) = arguments.first().and_then(element_of)
        {
            return vec![(SIZE, sizes(self.slot(slot)))];
        }
        let each: Vec<Reads> = arguments.iter().map(|one| self.all([one], VALUE)).collect();
        let mut reads = each.concat();
        match (callee, arguments.first().map(|first| &first.kind)) {
            (Callee::User(function), _) => self.pass(function, each.iter()),
            (_, Some(&ExprKind::Function(function))) if name.starts_with("reduce_sum") => {
                let none = Reads::new();
                self.pass(function, [&each[1], &none, &none].into_iter().chain(&each[3..]))
            }
            (_, Some(&ExprKind::Function(function))) => {
                let count = self.typed.functions[function].arguments.len();
                self.pass(function, std::iter::repeat_n(&reads, count))
            }
            _ if REDUCTIONS.contains(&name) && (each.len() == 1 || name == "quantile") => {
                let mentioned = arguments.iter().flat_map(Expr::variables).map(|(slot, _)| slot);
                let loops = mentioned.filter(|slot| self.loops.contains(slot)).collect();
                self.flow.reductions.insert(span, (reads.clone(), loops));
            }
            _ => {}
        }
        let is_density = |name| Suffix::of(name).is_density();
        if is_density(name) {
            let nested = self.function.is_some_and(|at| is_density(&self.typed.functions[at].name));
            let (outcome, others, generated) =
                (each[0].clone(), each[1..].concat(), self.generated);
            self.flow.densities.insert(span, DensityCall { outcome, others, nested, generated });
        }
        if Suffix::of(name).is_probability() {
            reads.iter_mut().for_each(|(ways, _)| *ways &= !ARITHMETIC);
            reads[each[0].len()..].iter_mut().for_each(|(ways, _)| *ways &= !NOT_GIVEN);
        }
        if Suffix::of(name) == Suffix::Rng {
            reads.push((VALUE, self.flow.random));
        }
        reads
    }

    fn pass<'r>(&mut self, function: usize, arguments: impl Iterator<Item = &'r Reads>) {
        for (slot, reads) in (self.flow.frames[function]..).zip(arguments) {
            self.flow.edges[value(slot)].extend(reads);
            self.flow.edges[sizes(slot)].extend(reads.iter().map(|&(_, node)| (SIZE, node | 1)));
        }
        let entry = self.entry(function);
        self.flow.edges[entry].extend(&self.control);
    }
}

/// The variable that an expression is, or is an element of. Its sizes are then declared ones.
fn element_of(expr: &Expr) -> Option<Slot> {
    match &expr.kind {
        &ExprKind::Variable(slot) => Some(slot),
        ExprKind::Access(base, Access::Index(indexes))
            if indexes.iter().all(|index| matches!(index, Index::Single(_))) =>
        {
            element_of(base)
        }
        _ => None,
    }
}
