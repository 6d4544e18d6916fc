//! The user's functions. Any may call any other, so all are named before a body is checked.

use std::{fmt, mem, ops};

use hmcc_parser::ast;
use rustc_hash::FxHashMap;

use super::declaration::unsized_type;
use super::higher_order::higher_order_entry;
use super::overload::best_builtin;
use super::scope::Binding;
use super::{Checked, Checker, Fault};
use crate::library::Suffix;
use crate::typed::{Function, Printed, Statement, StatementKind};
use crate::types::Type;

/// What a caller needs to know of a function.
pub struct Heading<'a> {
    pub name: &'a ast::Name,
    pub parameters: &'a [ast::Parameter],
    pub types: Vec<Type>,
    pub returns: Option<Type>,
    body: Option<&'a ast::Statement>,
}

impl fmt::Display for Heading<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = self.parameters.iter().zip(&self.types).map(|(parameter, ty)| {
            format!(
                "{}{ty} {}",
                if parameter.data_only { "data " } else { "" },
                parameter.name.text
            )
        });
        let returns = self.returns.as_ref().map_or("void".into(), Type::to_string);
        write!(f, "{}({}) -> {returns}", self.name.text, parameters.collect::<Vec<_>>().join(", "))
    }
}

/// The headings, numbered as the typed program's functions are.
#[derive(Default)]
pub struct Functions<'a> {
    headings: Vec<Heading<'a>>,
    by_name: FxHashMap<&'a str, Vec<usize>>,
}

impl Functions<'_> {
    pub fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }
}

impl<'a> ops::Index<usize> for Functions<'a> {
    type Output = Heading<'a>;

    fn index(&self, index: usize) -> &Heading<'a> {
        &self.headings[index]
    }
}

impl<'a> Checker<'a> {
    pub(super) fn functions(&mut self) -> Vec<Function> {
        for function in &self.tree.functions {
            let added = self.add_heading(Heading {
                name: &function.name,
                parameters: &function.parameters,
                types: function.parameters.iter().map(|p| unsized_type(&p.ty)).collect(),
                returns: function.returns.as_ref().map(unsized_type),
                body: function.body.as_ref(),
            });
            self.recover(added);
        }
        let functions = (0..self.functions.headings.len()).filter_map(|index| {
            let function = self.define(index);
            self.recover(function)
        });
        functions.collect()
    }

    fn add_heading(&mut self, heading: Heading<'a>) -> Checked<()> {
        let (name, span) = (heading.name.text.as_str(), heading.name.span);
        let builtin = best_builtin(name, &heading.types.iter().collect::<Vec<_>>());
        if higher_order_entry(name).is_some()
            || builtin.is_some_and(|builtin| builtin.promotions == 0)
        {
            return Fault::RedefinesBuiltin(name.into()).at(span);
        }
        let same =
            self.functions.named(name).iter().find(|&&i| self.functions[i].types == heading.types);
        if let Some(&index) = same {
            let earlier = &mut self.functions.headings[index];
            let mut pairs = earlier.parameters.iter().zip(heading.parameters);
            let agree = earlier.returns == heading.returns
                && pairs.all(|(a, b)| a.data_only == b.data_only);
            if earlier.body.is_some() || heading.body.is_none() || !agree {
                return Fault::Redefined(name.into()).beside(span, earlier.name.span, "first here");
            }
            *earlier = heading;
            return Ok(());
        }
        let verdict = require_fitting_name(&heading);
        self.functions.by_name.entry(name).or_default().push(self.functions.headings.len());
        self.functions.headings.push(heading);
        verdict
    }

    fn define(&mut self, index: usize) -> Checked<Function> {
        let Heading { name, parameters, body, .. } = self.functions[index];
        let Some(written) = body else { return Fault::Undefined(name.text.clone()).at(name.span) };
        let arguments = self.functions[index].types.clone();
        self.function = Some(index);
        for (parameter, ty) in parameters.iter().zip(&arguments) {
            let slot = self.declare(&parameter.name, ty.clone(), Binding::Argument);
            self.frame.variables[slot].is_data = parameter.data_only;
        }
        let mut body = self.body(written);
        self.function = None;
        let names = mem::take(&mut self.frame).into_names();
        if self.functions[index].returns.is_some() {
            let fault = Fault::MissingReturn(name.text.clone());
            if ending(written) != Ending::Returns {
                return fault.at(name.span);
            }
            // Stan trusts a loop that returns to run at least once.
            if !matches!(body.last(), Some(Statement { kind: StatementKind::Return(_), .. })) {
                let message = format!("`{}` reached its end without returning a value", name.text);
                let kind = StatementKind::FatalError(vec![Printed::Text(message)]);
                body.push(Statement { kind, span: name.span });
            }
        }
        Ok(Function { name: name.text.clone(), arguments, names, body })
    }
}

/// Holds a function to what the ending of its name promises.
fn require_fitting_name(heading: &Heading) -> Checked<()> {
    let name = &heading.name.text;
    let outcome = heading.types.first().map(|ty| ty.holds(&Type::Real));
    let duty = match Suffix::of(name) {
        _ if name.ends_with("__") => {
            return Fault::ReservedEnding(name.clone(), "__").at(heading.name.span);
        }
        Suffix::Unnormalised => "its definition is named with `_lpdf` or `_lpmf`",
        suffix if suffix.is_probability() && heading.returns != Some(Type::Real) => {
            "it must return a real"
        }
        Suffix::Lpdf if outcome != Some(true) => {
            "its first argument must be real; for ints, name it with `_lpmf`"
        }
        Suffix::Lpmf if outcome != Some(false) => {
            "its first argument must be ints; for reals, name it with `_lpdf`"
        }
        _ => return Ok(()),
    };
    Fault::ProbabilityFunction(name.clone(), duty).at(heading.name.span)
}

/// How a statement can end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    /// Every path leaves the function.
    Returns,
    FallsThrough,
    /// Some path leaves the loop that the statement is in.
    MayBreak,
}

fn ending(statement: &ast::Statement) -> Ending {
    use ast::StatementKind::*;
    match &statement.kind {
        Return(_) | Message(ast::MessageKind::Reject | ast::MessageKind::FatalError, _) => {
            Ending::Returns
        }
        Break => Ending::MayBreak,
        If { then, otherwise, .. } => {
            ending(then).max(otherwise.as_deref().map_or(Ending::FallsThrough, ending))
        }
        Braces(statements) => {
            let decisive = statements.iter().map(ending).find(|&end| end != Ending::FallsThrough);
            decisive.unwrap_or(Ending::FallsThrough)
        }
        While { body, .. } | ForRange { body, .. } | ForEach { body, .. } => {
            let endless = matches!(
                &statement.kind,
                While { condition: ast::Expr { kind: ast::ExprKind::Int(1..), .. }, .. }
            );
            match ending(body) {
                Ending::FallsThrough if endless => Ending::Returns,
                Ending::Returns => Ending::Returns,
                _ => Ending::FallsThrough,
            }
        }
        _ => Ending::FallsThrough,
    }
}
