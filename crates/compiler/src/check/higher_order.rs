//! The built-ins that take a user's function: solvers, `reduce_sum` and `map_rect`.

use hmcc_parser::{Span, ast};

use super::call::Called;
use super::expression::promote;
use super::overload::{Chosen, types};
use super::{Checked, Checker, Fault};
use crate::library::signature::{self, Parameter, Signature};
use crate::library::{Builtin, LIBRARY, Suffix, defined_name};
use crate::typed::{Callee, Expr, ExprKind};
use crate::types::Type;

/// The built-in of this name with its [callback](Builtin::callback), if it takes a function.
pub fn higher_order_entry(name: &str) -> Option<(&'static Builtin, &'static str)> {
    LIBRARY.named(name).find_map(|entry| Some((entry, entry.callback?)))
}

impl Checker<'_> {
    pub(super) fn higher_order(
        &mut self,
        call: &ast::Call,
        (entry, passed): (&'static Builtin, &str),
    ) -> Checked<Called> {
        let (name, span) = (call.name.text.as_str(), call.name.span);
        let Some((callback, rest)) = call.arguments.split_first() else {
            return Fault::CallbackMissing(name.into()).at(span);
        };
        let callback_name = self.callback_name(name, callback)?;
        let mut arguments = self.expressions(rest)?;
        let (signature, result) = own_signature(entry, span, &arguments)?;
        let handed_on = arguments.split_off(signature.parameters.len());
        for (parameter, argument) in signature.parameters.iter().zip(&arguments) {
            if parameter.data_only {
                self.require_data(name, argument)?;
            }
        }
        let passed = &signature::parse(passed)[0];
        let chosen =
            self.callback(name, (&callback_name, callback), passed, &arguments[0], &handed_on)?;
        let handed_on = self.pass(&callback_name, &chosen, passed.parameters.len(), handed_on)?;

        let (Callee::User(index), Some(ty)) = (chosen.callee, chosen.returns) else {
            unreachable!("a callback is a user's function with a result");
        };
        let function = Expr { kind: ExprKind::Function(index), ty, span: callback.span };
        let own = arguments.into_iter().zip(&signature.parameters).map(|(value, parameter)| {
            match parameter.exact_type() {
                Some(ty) => promote(value, &ty),
                None => value,
            }
        });
        let arguments = [function].into_iter().chain(own).chain(handed_on).collect();
        Ok((Callee::Builtin(entry), arguments, Some(result)))
    }

    fn callback_name(&self, name: &str, callback: &ast::Expr) -> Checked<String> {
        let ast::ExprKind::Variable(written) = &callback.kind else {
            return Fault::CallbackMissing(name.into()).at(callback.span);
        };
        let defined = defined_name(written);
        if self.functions.named(&defined).is_empty() {
            let exists = self.is_function(&defined) || self.frame.slot(written).is_some();
            let fault = if exists {
                Fault::CallbackMissing(name.into())
            } else {
                self.absent_function(written)
            };
            return fault.at(callback.span);
        }
        let suffix = Suffix::of(written);
        let is_density = matches!(suffix, Suffix::Lpdf | Suffix::Lpmf | Suffix::Unnormalised);
        if suffix.has_effect() || (is_density && !name.starts_with("reduce_sum")) {
            return Fault::CallbackSuffix(name.into(), written.clone()).at(callback.span);
        }
        self.require_callable(written, callback.span)?;
        Ok(defined)
    }

    /// The user's function that takes what the built-in passes, exactly, and then `handed_on`.
    fn callback(
        &self,
        name: &str,
        (callback, written): (&str, &ast::Expr),
        passed: &Signature,
        first: &Expr,
        handed_on: &[Expr],
    ) -> Checked<Chosen> {
        let own_type = |parameter: &Parameter| parameter.exact_type().unwrap_or(first.ty.clone());
        let leading: Vec<_> = passed.parameters.iter().map(own_type).collect();
        let all: Vec<_> = leading.iter().chain(types(handed_on)).collect();
        let returns =
            passed.accepts(&all[..leading.len()]).expect("these are its own types").result;
        // A slice is data if the whole is.
        let is_data = |parameter: &Parameter| {
            parameter.data_only
                || (parameter.exact_type().is_none() && self.varying_part(first).is_none())
        };
        let fits = |index: &&usize| {
            let function = &self.functions[**index];
            let mut pairs = function.parameters.iter().zip(&passed.parameters).zip(&leading);
            function.types.starts_with(&leading)
                && function.returns.as_ref() == Some(&returns)
                && pairs.all(|((own, passed), ty)| {
                    !own.data_only || is_data(passed) || !ty.holds(&Type::Real)
                })
        };
        let candidates = self.functions.named(callback);
        let fitting =
            candidates.iter().filter(fits).filter_map(|&index| self.fit_function(index, &all));
        match self.least_promoted(callback, fitting.collect(), written.span)? {
            Some(chosen) => Ok(chosen),
            None => {
                let all: Vec<_> = all.iter().map(ToString::to_string).collect();
                let wanted = format!("{callback}({}) -> {returns}", all.join(", "));
                let found =
                    candidates.iter().map(|&index| self.functions[index].to_string()).collect();
                Fault::CallbackSignature {
                    name: name.into(),
                    callback: callback.into(),
                    wanted,
                    found,
                }
                .at(written.span)
            }
        }
    }
}

/// The overload that fits the arguments after the function, and its result.
fn own_signature<'a>(
    entry: &'a Builtin,
    span: Span,
    arguments: &[Expr],
) -> Checked<(&'a Signature, Type)> {
    let (overloads, types) = (entry.overloads(), types(arguments));
    for signature in overloads {
        let most = if signature.variadic { signature.parameters.len() } else { usize::MAX };
        if let Some(found) = signature.accepts(&types[..types.len().min(most)]) {
            return Ok((signature, found.result));
        }
    }
    let closest = overloads.iter().map(|signature| signature.spelled(&entry.name)).collect();
    let misfits = overloads[overloads.len() - 1].misfits(&types);
    let given = types.into_iter().cloned().collect();
    let fault = Fault::AfterCallback { name: entry.name.clone(), given, closest };
    fault.blaming(span, misfits.first().map(|&at| &arguments[at]))
}
