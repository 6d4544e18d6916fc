//! Variables: their slots, where they can be seen, and whether parameters affect them.

use hmcc_parser::ast::{BlockKind, Name, StatementKind};
use hmcc_parser::{Span, nearest};
use rustc_hash::FxHashMap;

use super::{Checked, Checker, Fault};
use crate::library::Suffix;
use crate::typed::{Expr, ExprKind, Slot};
use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Declared,
    Argument,
    LoopVariable,
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub span: Span,
    pub ty: Type,
    pub role: Binding,
    pub block: BlockKind,
    /// Whether no parameter can affect it.
    pub is_data: bool,
}

/// The variables of the blocks, or of one function. No name hides another.
#[derive(Default)]
pub struct Frame<'a> {
    /// By slot, those that have gone out of scope too.
    pub variables: Vec<Variable<'a>>,
    visible: FxHashMap<&'a str, Slot>,
    /// The names that each open pair of braces has declared.
    scopes: Vec<Vec<&'a str>>,
}

impl Frame<'_> {
    pub fn into_names(self) -> Vec<String> {
        self.variables.iter().map(|variable| variable.name.to_owned()).collect()
    }

    pub fn slot(&self, name: &str) -> Option<Slot> {
        self.visible.get(name).copied()
    }

    /// Whether a declaration here would be a block's own variable, and not a local one.
    pub fn at_top_level(&self) -> bool {
        self.scopes.is_empty()
    }
}

impl<'a> Checker<'a> {
    pub(super) fn in_scope<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.frame.scopes.push(Vec::new());
        let checked = check(self);
        for name in self.frame.scopes.pop().into_iter().flatten() {
            self.frame.visible.remove(name);
        }
        checked
    }

    /// Adds a variable. A name that is taken is a fault, and then keeps its earlier meaning.
    pub(super) fn declare(&mut self, name: &'a Name, ty: Type, role: Binding) -> Slot {
        let free = self.require_free(name);
        self.recover(free);
        let slot = self.add_slot(&name.text, name.span, ty, role);
        if !self.frame.visible.contains_key(name.text.as_str()) {
            self.frame.visible.insert(&name.text, slot);
            self.frame.scopes.last_mut().into_iter().for_each(|scope| scope.push(&name.text));
        }
        slot
    }

    /// Adds a variable that no name refers to.
    pub(super) fn add_slot(&mut self, name: &'a str, span: Span, ty: Type, role: Binding) -> Slot {
        let is_data = matches!(self.block, BlockKind::Data | BlockKind::TransformedData);
        self.frame.variables.push(Variable { name, span, ty, role, block: self.block, is_data });
        self.frame.variables.len() - 1
    }

    fn require_free(&self, name: &Name) -> Checked<()> {
        let text = name.text.as_str();
        match self.frame.slot(text).map(|slot| self.frame.variables[slot].span) {
            Some(first) => {
                Fault::Redeclared(text.into()).beside(name.span, first, "first declared here")
            }
            None if text.ends_with("__") => Fault::ReservedEnding(text.into(), "__").at(name.span),
            None if Suffix::of(text) == Suffix::Unnormalised => {
                let ending = if text.ends_with("_lupdf") { "_lupdf" } else { "_lupmf" };
                Fault::ReservedEnding(text.into(), ending).at(name.span)
            }
            None => Ok(()),
        }
    }

    pub(super) fn find(&self, name: &str, span: Span) -> Checked<Slot> {
        if let Some(slot) = self.frame.slot(name) {
            return Ok(slot);
        }
        if let Some(gone) = self.frame.variables.iter().rfind(|variable| variable.name == name) {
            let in_model = gone.block == BlockKind::Model && self.block != BlockKind::Model;
            let fault = Fault::OutOfScope { name: name.into(), in_model };
            return fault.beside(span, gone.span, "declared here");
        }
        if let Some(declared) = self.block_variable(name) {
            let fault = match self.function {
                Some(_) => Fault::InvisibleToFunction(name.into()),
                None => Fault::NotYetDeclared(name.into()),
            };
            return fault.beside(span, declared, "declared here");
        }
        match nearest(name, self.frame.visible.keys().copied()) {
            None if self.is_function(name) => Fault::FunctionAsValue(name.into()).at(span),
            nearest => Fault::UnknownVariable(name.into(), nearest.map(Into::into)).at(span),
        }
    }

    /// Where a block declares this name at its top level.
    fn block_variable(&self, name: &str) -> Option<Span> {
        let mut statements = self.tree.blocks.iter().flat_map(|block| &block.statements);
        statements.find_map(|statement| match &statement.kind {
            StatementKind::Declare(_, variables) => {
                variables.iter().find(|(other, _)| other.text == name).map(|(other, _)| other.span)
            }
            _ => None,
        })
    }

    /// The first part of an expression that a parameter may affect. As in Stan, ints count as
    /// data, and so does everything in generated quantities, where no gradient is taken.
    pub(super) fn varying_part(&self, expr: &Expr) -> Option<Span> {
        if self.block == BlockKind::GeneratedQuantities || !expr.ty.holds(&Type::Real) {
            return None;
        }
        match expr.kind {
            ExprKind::Variable(slot) => (!self.frame.variables[slot].is_data).then_some(expr.span),
            ExprKind::Target => Some(expr.span),
            _ => expr.children().into_iter().find_map(|operand| self.varying_part(operand)),
        }
    }
}
