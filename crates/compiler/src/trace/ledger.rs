//! The ledger: what each statement adds to the target, and every density and CDF call on the way.
//!
//! Sites leave out what does not vary. Whether a prior integrates to one turns on just those constants.

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use super::Tracer;
use crate::typed::Statement;
use crate::value::Value;

#[derive(Default)]
pub struct Ledger<'p> {
    /// The terms of each statement of the blocks, over all the times that it ran. What a function
    /// adds belongs to the statement that called it.
    pub increments: FxHashMap<Span, Vec<Real>>,
    pub calls: Vec<Entry>,
    /// An input of the graph that is zero at every point.
    zero: Real,
    statement: Option<&'p Statement>,
    truncation: Option<[Real; 2]>,
}

/// One call of a built-in `_lpdf`, `_lpmf`, `_lcdf` or `_lccdf`.
pub struct Entry {
    pub span: Span,
    /// The distribution's name, such as `normal`.
    pub family: &'static str,
    pub suffix: &'static str,
    /// The outcome, then the parameters.
    pub arguments: Vec<Value>,
    /// How many observations it has.
    pub terms: usize,
    /// The bounds of `T[,]`. One that is left out is infinite.
    pub truncation: Option<[Real; 2]>,
    /// The node of its result, which is its own even if the result is the same at every point.
    pub node: usize,
}

impl<'p> Tracer<'p> {
    pub fn open_ledger(&mut self, zero: Real) {
        self.ledger = Some(Box::new(Ledger { zero, ..Ledger::default() }));
    }

    pub fn take_ledger(&mut self) -> Ledger<'p> {
        *self.ledger.take().unwrap_or_default()
    }

    #[inline]
    pub(super) fn enter_statement(&mut self, statement: &'p Statement) {
        if let Some(ledger) = &mut self.ledger
            && self.calls.is_empty()
        {
            ledger.statement = Some(statement);
        }
    }

    pub(super) fn enter_truncation(&mut self, lower: &Option<Value>, upper: &Option<Value>) {
        if let Some(ledger) = &mut self.ledger {
            let or =
                |bound: &Option<Value>, end: f64| bound.as_ref().map_or(end.into(), Value::real);
            ledger.truncation = Some([or(lower, f64::NEG_INFINITY), or(upper, f64::INFINITY)]);
        }
    }

    /// Enters a call of the built-in `name`, and gives what stands for its `total` from now on.
    #[inline]
    pub(super) fn enter_call(
        &mut self,
        name: &'static str,
        arguments: &[Value],
        terms: usize,
        total: Real,
        span: Span,
    ) -> Real {
        let Some(ledger) = &mut self.ledger else { return total };
        let Some((family, suffix @ ("lpdf" | "lpmf" | "lcdf" | "lccdf"))) = name.rsplit_once('_')
        else {
            return total;
        };
        let (result, truncation) = (total - ledger.zero, ledger.truncation.take());
        let node = result.node().expect("a difference with an input is a node");
        let arguments = arguments.to_vec();
        ledger.calls.push(Entry { span, family, suffix, arguments, terms, truncation, node });
        result
    }

    #[inline]
    pub(super) fn enter_increment(&mut self, term: Real) {
        if let Some(ledger) = &mut self.ledger {
            let span = ledger.statement.map(|statement| statement.span).unwrap_or_default();
            ledger.increments.entry(span).or_default().push(term);
            ledger.truncation = None;
        }
    }
}
