//! Regions: the parts of a program that no one graph can express, each as a single node.
//!
//! When a trace for every point stops at such a place, as at a `while` on a parameter, the function or
//! statement around it is marked, and the trace starts again. Each call of a marked part is then one
//! call of a [`Region`](hmcc_autodiff::Region), which has this evaluator trace it along the paths that it takes.
//!
//! | file | job |
//! | --- | --- |
//! | `mod.rs` | which parts are marked |
//! | `survey.rs` | what may be in a region, and which of its branches are decisions |
//! | `outline.rs` | a statement as a function of what it reads |
//! | `call.rs` | recording a call, and sharing a region among like calls |

mod call;
mod outline;
mod survey;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use super::{Tracer, with_stack};
use crate::program::Program;
use crate::stop::Stop;
use crate::typed::{Expr, Statement, StatementKind, Typed};
use call::Calls;
use outline::Outline;
use survey::Survey;

/// Each mark costs another trace, so a program with more such places than this is retraced whole.
const MAX_MARKS: usize = 64;

/// The parts of one program that become regions.
#[derive(Debug)]
pub struct Regions {
    survey: Arc<Survey>,
    marks: FxHashMap<Part, Mark>,
    /// How many steps the trace around them takes.
    pub steps_around: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Part {
    Function(usize),
    /// By its address in the program.
    Statement(usize),
}

impl Part {
    fn of(statement: &Statement) -> Self {
        Self::Statement(std::ptr::from_ref(statement).addr())
    }
}

#[derive(Debug)]
struct Mark {
    /// Why no graph expresses it.
    stop: Stop,
    /// For a statement: as a function of single elements where it can be, and of whole variables.
    outlines: Vec<Arc<Outline>>,
    /// Whether some call of it has become a node.
    is_used: AtomicBool,
}

/// What a tracer has to do with regions.
#[derive(Default)]
pub(super) enum Role<'p> {
    #[default]
    None,
    /// It records calls of them.
    Around(&'p Regions, Box<Calls>),
    /// It traces one.
    Inside(&'p Survey),
}

impl Regions {
    pub fn new(typed: &Typed) -> Self {
        Self { survey: Arc::new(Survey::new(typed)), marks: FxHashMap::default(), steps_around: 0 }
    }

    /// Marks a part around the place of `stop`, and tells whether one was left to try.
    pub fn mark(&mut self, program: &Program, stop: &Stop) -> bool {
        let typed = program.typed();
        let places = stop.0.span.iter().chain(&stop.0.calls);
        let mut candidates = places.map(|&span| self.candidates(typed, span));
        let candidates = candidates.find(|all| !all.is_empty()).unwrap_or_default();
        let untried = candidates.into_iter().find(|one| !self.marks.contains_key(&one.0));
        let Some((part, statement)) = untried.filter(|_| self.marks.len() < MAX_MARKS) else {
            return false;
        };
        let outlines = statement.into_iter().flat_map(|(statement, names)| {
            let outline = |by_element| Outline::new(program, statement, names, by_element);
            program.walk(|_| [true, false].map(outline).map(Arc::new))
        });
        self.marks.insert(
            part,
            Mark { stop: stop.clone(), outlines: outlines.collect(), is_used: false.into() },
        );
        true
    }

    /// Each region in words, and why it is one, in the order of the source.
    pub fn reasons(&self, typed: &Typed) -> Vec<(String, &Stop)> {
        let words = |part: &Part| match *part {
            Part::Function(index) => format!("`{}`", typed.functions[index].name),
            Part::Statement(_) => "this statement".to_owned(),
        };
        let used = self.marks.iter().filter(|(_, mark)| mark.is_used.load(Ordering::Relaxed));
        let mut all: Vec<_> = used.map(|(part, mark)| (words(part), &mark.stop)).collect();
        all.sort_by_key(|(words, stop)| (stop.0.span, words.clone()));
        all
    }

    /// The parts around a place that could be a region, best first. A function is best, since little
    /// goes in and out of it. But no part takes in a `for` loop without need: each pass would multiply
    /// the paths, where it could be one more call.
    fn candidates<'t>(&self, typed: &'t Typed, place: Span) -> Vec<Candidate<'t>> {
        let blocks = [&typed.transformed_parameters, &typed.model, &typed.generated_quantities];
        let functions = typed.functions.iter().enumerate();
        let bodies = functions.map(|(index, one)| (Some(index), &one.body, &one.names));
        let mut bodies = bodies.chain(blocks.map(|block| (None, block, &typed.names)));
        let found = bodies.find_map(|body| Some((body, around(body.1, place)?)));
        let Some(((function, _, names), statements)) = found else { return Vec::new() };

        let (mut candidates, mut function) = (Vec::new(), function);
        for statement in statements {
            let is_for =
                matches!(statement.kind, StatementKind::For { .. } | StatementKind::ForEach { .. });
            if is_for && !candidates.is_empty() {
                function = None;
                break;
            }
            if self.survey.may_be_a_region(statement) {
                candidates.push((Part::of(statement), Some((statement, &names[..]))));
            }
        }
        let function = function.filter(|&index| self.survey.is_pure(index));
        function.map(|index| (Part::Function(index), None)).into_iter().chain(candidates).collect()
    }
}

/// A statement comes with the names of its frame.
type Candidate<'t> = (Part, Option<(&'t Statement, &'t [String])>);

/// The statements around a place, innermost first.
fn around(block: &[Statement], place: Span) -> Option<Vec<&Statement>> {
    block.iter().find_map(|statement| {
        let inner =
            with_stack(|| statement.bodies().into_iter().find_map(|one| around(one, place)));
        let mut own = statement.expressions().into_iter().flat_map(Expr::walk);
        let is_here = statement.span == place || own.any(|expr| expr.span == place);
        let mut statements = inner.or(is_here.then(Vec::new))?;
        statements.push(statement);
        Some(statements)
    })
}

impl<'p> Tracer<'p> {
    /// Makes the marked parts regions in this trace, which must be for every point.
    pub fn use_regions(&mut self, regions: &'p Regions) {
        self.regions = Role::Around(regions, Box::default());
    }

    /// Whether a branch's condition holds, unless both sides are to be traced.
    #[inline]
    pub(super) fn holds(&self, holds: Real, condition: &Expr) -> Option<bool> {
        match self.regions {
            Role::Inside(survey) if holds.node().is_some() && survey.decides(condition) => {
                holds.tested()
            }
            _ => holds.truth(),
        }
    }
}
