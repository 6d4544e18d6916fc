//! The typed program: names are slots, overloads are chosen, and promotions are written out.
//!
//! The evaluator trusts this tree. Whatever can be wrong without the data has been refused.

mod walk;

use hmcc_parser::Span;

use crate::library::{Builtin, Suffix};
use crate::shape::Shape;
use crate::types::Type;
pub use walk::declarations;

/// A variable's place in its frame. The blocks share one frame; each function has its own, with
/// its arguments first. Every declaration and loop variable of a frame has a slot of its own.
pub type Slot = usize;

/// A checked program. A block that the source leaves out is empty.
#[derive(Clone, Debug, Default)]
pub struct Typed {
    pub functions: Vec<Function>,
    pub data: Vec<Declaration>,
    pub transformed_data: Vec<Statement>,
    pub parameters: Vec<Declaration>,
    /// The declarations at the top level of this block are output columns, as are those of
    /// `generated_quantities`. `real a, b;` is two statements at that level.
    pub transformed_parameters: Vec<Statement>,
    pub model: Vec<Statement>,
    pub generated_quantities: Vec<Statement>,
    /// The name of each slot of the blocks' frame.
    pub names: Vec<String>,
}

impl Typed {
    /// The name of a function.
    pub fn name(&self, callee: Callee) -> &str {
        match callee {
            Callee::Builtin(builtin) => &builtin.name,
            Callee::User(index) => &self.functions[index].name,
        }
    }

    /// What the ending of a function's name means.
    pub fn suffix(&self, callee: Callee) -> Suffix {
        Suffix::of(self.name(callee))
    }

    /// The blocks that hold statements, in the order in which they run.
    pub fn blocks(&self) -> [&[Statement]; 4] {
        [
            &self.transformed_data,
            &self.transformed_parameters,
            &self.model,
            &self.generated_quantities,
        ]
    }

    /// Every statement of the functions and then of the blocks, however deeply it is nested.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        let functions = self.functions.iter().map(|function| &function.body[..]);
        functions.chain(self.blocks()).flat_map(Statement::walk)
    }

    /// The variables that have output columns, in the order of those.
    pub fn outputs(&self) -> impl Iterator<Item = &Declaration> {
        let derived = [&self.transformed_parameters, &self.generated_quantities];
        self.parameters.iter().chain(derived.into_iter().flat_map(|block| declarations(block)))
    }
}

/// A user's function.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub arguments: Vec<Type>,
    /// The name of each slot of its frame.
    pub names: Vec<String>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub slot: Slot,
    pub shape: Shape<Expr, Expr>,
    pub value: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Declare(Box<Declaration>),
    /// Also `a += b` and its kin, which become `a = add(a, b)`.
    Assign(Place, Expr),
    /// `(a, b) = pair;`
    Unpack(Vec<Pattern>, Expr),
    /// `target += x`, where `x` may be a container.
    Target(Expr),
    /// `jacobian += x`, where `x` may be a container.
    Jacobian(Expr),
    Tilde(Box<Tilde>),
    /// A call of a function that returns nothing.
    Call(Callee, Vec<Expr>),
    /// An `else if` is an `If` that is alone in the second list.
    If(Expr, Vec<Statement>, Vec<Statement>),
    While(Expr, Vec<Statement>),
    For {
        slot: Slot,
        first: Expr,
        last: Expr,
        body: Vec<Statement>,
    },
    ForEach {
        slot: Slot,
        container: Expr,
        body: Vec<Statement>,
    },
    /// Braces, or a `profile` block.
    Block(Vec<Statement>),
    Break,
    Continue,
    Return(Option<Expr>),
    Print(Vec<Printed>),
    Reject(Vec<Printed>),
    FatalError(Vec<Printed>),
}

/// `outcome ~ family(parameters) T[lower, upper];`
#[derive(Clone, Debug)]
pub struct Tilde {
    /// The `_lpdf` or `_lpmf`.
    pub density: Callee,
    /// The outcome, then the parameters.
    pub arguments: Vec<Expr>,
    pub truncation: Option<Truncation>,
}

/// At least one bound is present. The CDFs take a bound in the outcome's place. `lccdf` is present
/// if only `lower` is, `lcdf` if `upper` is, and each also wherever the family has it.
#[derive(Clone, Debug)]
pub struct Truncation {
    pub lower: Option<Expr>,
    pub upper: Option<Expr>,
    pub lcdf: Option<Callee>,
    pub lccdf: Option<Callee>,
    /// Whether the family is discrete, so that its lower bound is inclusive. Then the bounds are
    /// ints, and otherwise reals.
    pub discrete: bool,
}

/// The left side of an assignment.
#[derive(Clone, Debug)]
pub struct Place {
    pub slot: Slot,
    pub path: Vec<Access>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Place(Place),
    Tuple(Vec<Pattern>),
}

#[derive(Clone, Debug)]
pub enum Access {
    /// One pair of brackets.
    Index(Vec<Index>),
    /// A tuple's field, counted from zero.
    Field(usize),
}

#[derive(Clone, Debug)]
pub enum Index {
    /// An int.
    Single(Expr),
    /// An array of ints.
    Many(Expr),
    /// `a:b`, `a:`, `:b`, `:` or nothing.
    Range(Option<Expr>, Option<Expr>),
}

#[derive(Clone, Debug)]
pub enum Printed {
    Text(String),
    Value(Expr),
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    /// `_lupdf` and `_lupmf` resolve to `_lpdf` and `_lpmf`, for users' functions too.
    Builtin(&'static Builtin),
    /// An index into [`Typed::functions`].
    User(usize),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// For `ExprKind::Function`, the type that the function returns.
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(i32),
    Real(f64),
    Variable(Slot),
    /// A user's function as an argument of a higher-order function.
    Function(usize),
    /// Turns the ints in a value into reals wherever `ty` has reals. It stands wherever an int meets
    /// a real variable, return type, user's argument, array element or `?:` branch. The arguments
    /// of built-ins are not promoted.
    Promote(Box<Expr>),
    /// Operators are calls of the built-ins with Stan's names for them; see `library/operators.rs`.
    Call(Callee, Vec<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Conditional(Box<[Expr; 3]>),
    Access(Box<Expr>, Access),
    /// `{a, b}`
    Array(Vec<Expr>),
    /// `[a, b]`: a row vector of scalars, or a matrix of row vectors.
    Row(Vec<Expr>),
    Tuple(Vec<Expr>),
    /// `target()`
    Target,
}
