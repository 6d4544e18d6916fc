//! The type checker: a syntax tree in, a typed program or its faults out.
//!
//! A fault ends the statement that it is in, and checking goes on with the next.

mod absent;
mod assignment;
mod call;
mod declaration;
mod distribution;
mod expression;
mod fault;
mod function;
mod higher_order;
mod indexing;
mod operator;
mod overload;
mod privilege;
mod scope;
mod statement;

use hmcc_parser::Span;
use hmcc_parser::ast::{self, BlockKind};

use crate::diagnostic::Diagnostic;
use crate::typed::{Declaration, Statement, StatementKind, Typed};
use fault::Fault;
use function::Functions;
use scope::Frame;

/// After this many faults the rest are likely to be echoes, and checking stops.
const MAX_FAULTS: usize = 10;

type Checked<T> = Result<T, Box<Diagnostic>>;

/// `most_copies` bounds the parts of types and sizes that are written once and needed many times.
pub(crate) fn program(tree: &ast::Program, most_copies: usize) -> Result<Typed, Vec<Diagnostic>> {
    let mut checker = Checker {
        tree,
        block: BlockKind::Functions,
        function: None,
        loops: 0,
        frame: Frame::default(),
        functions: Functions::default(),
        faults: Vec::new(),
        failures: 0,
        copies: 0,
        most_copies,
    };
    let mut typed = Typed { functions: checker.functions(), ..Typed::default() };
    for block in &tree.blocks {
        checker.block = block.kind;
        let statements = match block.kind {
            BlockKind::Model => checker.scoped(&block.statements),
            _ => checker.statements(&block.statements),
        };
        match block.kind {
            BlockKind::Functions => unreachable!("functions are apart from the other blocks"),
            BlockKind::Data => typed.data = declarations(statements),
            BlockKind::TransformedData => typed.transformed_data = statements,
            BlockKind::Parameters => typed.parameters = declarations(statements),
            BlockKind::TransformedParameters => typed.transformed_parameters = statements,
            BlockKind::Model => typed.model = statements,
            BlockKind::GeneratedQuantities => typed.generated_quantities = statements,
        }
    }
    typed.names = checker.frame.into_names();
    if checker.faults.is_empty() { Ok(typed) } else { Err(checker.faults) }
}

fn declarations(statements: Vec<Statement>) -> Vec<Declaration> {
    let declaration = |statement: Statement| match statement.kind {
        StatementKind::Declare(declaration) => *declaration,
        _ => unreachable!("the parser allows only declarations here"),
    };
    statements.into_iter().map(declaration).collect()
}

struct Checker<'a> {
    tree: &'a ast::Program,
    block: BlockKind,
    /// The function whose body this is.
    function: Option<usize>,
    /// How many loops are around this statement.
    loops: usize,
    frame: Frame<'a>,
    functions: Functions<'a>,
    faults: Vec<Diagnostic>,
    /// How many faults there have been, repeats included.
    failures: usize,
    copies: usize,
    most_copies: usize,
}

impl Checker<'_> {
    /// Records a fault, unless one with the same words has been, so that checking can go on.
    fn recover<T>(&mut self, result: Checked<T>) -> Option<T> {
        let fault = match result {
            Ok(value) => return Some(value),
            Err(fault) => fault,
        };
        if !self.has_given_up() && self.faults.iter().all(|other| other.message != fault.message) {
            self.faults.push(*fault);
        }
        self.failures += 1;
        None
    }

    /// Counts copied parts, with which a short text could give a vast tree. A few are always free.
    fn copy(&mut self, parts: usize, span: Span) -> Checked<()> {
        const FREE: usize = 8;
        self.copies += parts.saturating_sub(FREE);
        if self.copies > self.most_copies {
            return Fault::TooManyCopies(self.most_copies).at(span);
        }
        Ok(())
    }

    fn has_given_up(&self) -> bool {
        self.failures >= MAX_FAULTS
    }
}
