//! Chooses among the built-in and the user's definitions of a name.

use std::iter::repeat;

use hmcc_parser::Span;

use super::expression::promote;
use super::{Checked, Checker, Fault};
use crate::library::LIBRARY;
use crate::typed::{Callee, Expr};
use crate::types::Type;

/// How many signatures a message lists.
const CLOSEST: usize = 5;

/// The overload that a call uses.
pub struct Chosen {
    pub callee: Callee,
    pub returns: Option<Type>,
    pub promotions: usize,
    /// The positions of the arguments that must be data.
    data_only: Vec<usize>,
}

/// An overload that a call does not fit.
struct Miss {
    text: String,
    arity: usize,
    misfits: Vec<usize>,
}

pub fn types(arguments: &[Expr]) -> Vec<&Type> {
    arguments.iter().map(|argument| &argument.ty).collect()
}

fn positions(flags: impl Iterator<Item = bool>) -> Vec<usize> {
    flags.enumerate().filter_map(|(position, flag)| flag.then_some(position)).collect()
}

/// The built-in overload that needs the fewest promotions, and among those the first.
pub fn best_builtin(name: &str, types: &[&Type]) -> Option<Chosen> {
    let overloads = LIBRARY.named(name).flat_map(|entry| repeat(entry).zip(entry.overloads()));
    let fitting = overloads.filter_map(|(entry, signature)| {
        let found = signature.accepts(types)?;
        Some(Chosen {
            callee: Callee::Builtin(entry),
            returns: Some(found.result),
            promotions: found.promotions,
            data_only: positions(signature.parameters.iter().map(|p| p.data_only)),
        })
    });
    fitting.min_by_key(|chosen| chosen.promotions)
}

impl Checker<'_> {
    /// The user's function, if it takes arguments of these types.
    pub(super) fn fit_function(&self, index: usize, types: &[&Type]) -> Option<Chosen> {
        let function = &self.functions[index];
        (function.types.len() == types.len()).then_some(())?;
        let promotions =
            types.iter().zip(&function.types).map(|(ty, wanted)| ty.promotions_to(wanted));
        Some(Chosen {
            promotions: promotions.sum::<Option<_>>()?,
            callee: Callee::User(index),
            returns: function.returns.clone(),
            data_only: positions(function.parameters.iter().map(|p| p.data_only)),
        })
    }

    /// The overload that needs the fewest promotions, if any fits.
    pub(super) fn choose(
        &self,
        name: &str,
        types: &[&Type],
        span: Span,
    ) -> Checked<Option<Chosen>> {
        let builtin = best_builtin(name, types);
        let own =
            self.functions.named(name).iter().filter_map(|&index| self.fit_function(index, types));
        self.least_promoted(name, own.chain(builtin).collect(), span)
    }

    pub(super) fn least_promoted(
        &self,
        name: &str,
        mut fitting: Vec<Chosen>,
        span: Span,
    ) -> Checked<Option<Chosen>> {
        let least = fitting.iter().map(|chosen| chosen.promotions).min();
        fitting.retain(|chosen| Some(chosen.promotions) == least);
        if fitting.len() > 1 {
            let describe = |chosen: &Chosen| match chosen.callee {
                Callee::User(index) => self.functions[index].to_string(),
                Callee::Builtin(_) => "the built-in one".into(),
            };
            return Fault::Ambiguous(name.into(), fitting.iter().map(describe).collect()).at(span);
        }
        Ok(fitting.pop())
    }

    /// The arguments as the callee gets them. `skipped` of its first ones come from elsewhere.
    pub(super) fn pass(
        &self,
        name: &str,
        chosen: &Chosen,
        skipped: usize,
        arguments: Vec<Expr>,
    ) -> Checked<Vec<Expr>> {
        for position in chosen.data_only.iter().filter_map(|position| position.checked_sub(skipped))
        {
            self.require_data(name, &arguments[position])?;
        }
        Ok(match chosen.callee {
            Callee::Builtin(_) => arguments,
            Callee::User(index) => {
                let wanted = &self.functions[index].types[skipped..];
                arguments.into_iter().zip(wanted).map(|(value, ty)| promote(value, ty)).collect()
            }
        })
    }

    pub(super) fn require_data(&self, name: &str, argument: &Expr) -> Checked<()> {
        self.varying_part(argument).map_or(Ok(()), |span| Fault::NotData(name.into()).at(span))
    }

    /// The fault of a call that fits no definition of `names`, with those that come closest.
    /// `unwritten` arguments, such as the outcome left of `~`, are not in the user's count.
    pub(super) fn mismatch<T>(
        &self,
        shown: &str,
        names: &[String],
        arguments: &[Expr],
        unwritten: usize,
        span: Span,
    ) -> Checked<T> {
        let types = types(arguments);
        let mut misses: Vec<_> = names.iter().flat_map(|name| self.misses(name, &types)).collect();
        let mut counts: Vec<_> =
            misses.iter().map(|miss| miss.arity.saturating_sub(unwritten)).collect();
        misses.sort_by_key(|miss| (miss.arity.abs_diff(types.len()), miss.misfits.len()));
        let right_count = misses[0].arity == types.len();
        misses.retain(|miss| !right_count || miss.arity == types.len());
        let closest = misses.iter().take(CLOSEST).map(|miss| miss.text.clone()).collect();
        if right_count {
            let given = types.into_iter().cloned().collect();
            let fault = Fault::NoOverload { name: shown.into(), given, closest };
            return fault.blaming(span, misses[0].misfits.first().map(|&at| &arguments[at]));
        }
        counts.sort_unstable();
        counts.dedup();
        let noun = if counts == [1] { "argument" } else { "arguments" };
        let counts: Vec<_> = counts.iter().map(usize::to_string).collect();
        let (wanted, given) = (format!("{} {noun}", counts.join(" or ")), types.len() - unwritten);
        Fault::ArgumentCount { name: shown.into(), wanted, given, closest }.at(span)
    }

    fn misses(&self, name: &str, types: &[&Type]) -> Vec<Miss> {
        let mut misses = Vec::new();
        for &index in self.functions.named(name) {
            let function = &self.functions[index];
            let fits =
                types.iter().zip(&function.types).map(|(ty, wanted)| ty.promotions_to(wanted));
            let misfits = positions(fits.map(|fit| fit.is_none()));
            misses.push(Miss { text: function.to_string(), arity: function.types.len(), misfits });
        }
        for entry in LIBRARY.named(name) {
            misses.extend(entry.overloads().iter().map(|signature| Miss {
                text: signature.spelled(name),
                arity: signature.parameters.len(),
                misfits: signature.misfits(types),
            }));
        }
        misses
    }
}
