//! Every fault that the type checker finds, and its wording.

mod fix;

use hmcc_parser::Span;
use hmcc_parser::ast::BlockKind;

use super::Checked;
use super::privilege::Privilege;
use crate::diagnostic::Diagnostic;
use crate::typed::Expr;
use crate::types::Type;

/// It displays as its message; [`Fault::fix`] says what to write instead.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the types and sizes that this program repeats are over the limit of {0} parts")]
    TooManyCopies(usize),

    // Names
    #[error("there is no variable named `{0}`")]
    UnknownVariable(String, Option<String>),
    #[error("`{name}` is local, and has gone out of scope here")]
    OutOfScope { name: String, in_model: bool },
    #[error("`{0}` is used before it is declared")]
    NotYetDeclared(String),
    #[error("a function cannot see the variable `{0}`")]
    InvisibleToFunction(String),
    #[error("the name `{0}` is already in use")]
    Redeclared(String),
    #[error("`{0}` cannot be declared, because the ending `{1}` is reserved")]
    ReservedEnding(String, &'static str),
    #[error("`{0}` is a function, and not a variable")]
    FunctionAsValue(String),
    #[error("`{0}` is a variable, and not a function")]
    ValueAsFunction(String),
    #[error("there is no function named `{0}`")]
    UnknownFunction(String, Option<String>),
    #[error("there is no distribution named `{0}`")]
    UnknownDistribution(String, Option<String>),
    #[error("`{0}` names a distribution, and not a function")]
    DistributionAsFunction(String, Vec<String>),
    #[error("the distribution `{family}` has no `{family}_{ending}`")]
    MissingFromFamily { family: String, ending: String, present: Vec<String> },
    #[error("`{0}` has been removed from the language")]
    Removed(String, String),
    #[error("`{0}` is not available: {1} are left out of hmcc")]
    LeftOut(String, &'static str),

    // Types
    #[error("{what} must be {wanted}, but this is {}", a(.found))]
    WrongType { what: String, wanted: String, found: Type },
    #[error("{what} has type {wanted}, but this value is {}", a(.found))]
    NotAssignable { what: String, wanted: Type, found: Type },
    #[error("{0} must have one type, but are {a} and {b}", a = a(.1), b = a(.2))]
    MixedTypes(&'static str, Type, Type),
    #[error("{} takes {}, but has {given} here", a(.ty), indices(.ty.rank()))]
    TooManyIndices { ty: Type, given: usize },
    #[error("{} has no field {}", a(.0), .1)]
    NoSuchField(Type, usize),
    #[error("`{symbol}` cannot be applied to {}", and(.operands.iter().map(a)))]
    Operands { symbol: String, operands: Vec<Type> },

    // Calls
    #[error("`{name}` cannot take {}", arguments(.given))]
    NoOverload { name: String, given: Vec<Type>, closest: Vec<String> },
    #[error("`{name}` cannot take {} after its function", arguments(.given))]
    AfterCallback { name: String, given: Vec<Type>, closest: Vec<String> },
    #[error("`{name}` takes {wanted}, but is given {given}")]
    ArgumentCount { name: String, wanted: String, given: usize, closest: Vec<String> },
    #[error("several definitions of `{0}` fit these arguments equally well")]
    Ambiguous(String, Vec<String>),
    #[error("this argument of `{0}` must be data, but may depend on a parameter")]
    NotData(String),
    #[error("`{0}` needs `|` after its first argument")]
    BarMissing(String),
    #[error("`{0}` is not a probability function, and takes no `|`")]
    BarMisplaced(String),
    #[error("`{0}` returns nothing, so its call has no value")]
    VoidValue(String),
    #[error("the result of `{0}` goes nowhere")]
    UnusedResult(String),
    #[error("{what} cannot be used in {place}")]
    Misplaced { what: String, place: String, privilege: Privilege },
    #[error("the first argument of `{0}` must name a function from the `functions` block")]
    CallbackMissing(String),
    #[error("`{0}` cannot call `{1}`, whose name ends in a suffix with a meaning")]
    CallbackSuffix(String, String),
    #[error("`{callback}` does not fit this call of `{name}`")]
    CallbackSignature { name: String, callback: String, wanted: String, found: Vec<String> },
    #[error("a distribution after `~` is named without a suffix")]
    SuffixAfterTilde(String),
    #[error("this truncation needs `{0}`, and there is none for these arguments")]
    NoCdf(String),
    #[error(
        "this truncation of `{0}` needs a CDF for each outcome, but the program's own functions give one sum"
    )]
    VectorisedTruncation(String),

    // Declarations and statements
    #[error("an int parameter needs both bounds, since each of its values is summed over")]
    UnboundedInt,
    #[error("an int parameter cannot be part of a tuple")]
    IntInTuple,
    #[error("the constraint of a real parameter cannot depend on an int parameter")]
    BoundOnInt,
    #[error("a transformed parameter cannot be an int unless a parameter is")]
    TransformedInt,
    #[error("a local variable cannot have a constraint")]
    ConstrainedLocal(&'static str),
    #[error("the size of a block's variable must come from data, but {0}")]
    SizeNotData(String),
    #[error("only a variable, or a part of one, can be assigned to")]
    NotAPlace,
    #[error("`{name}` belongs to the `{}` block, and cannot be changed here", .block.spelling())]
    AssignToEarlierBlock { name: String, block: BlockKind },
    #[error("`{0}` is {1}, and cannot be changed")]
    ReadOnly(String, &'static str),
    #[error("on the left of an assignment, only the last brackets can have a range or an array")]
    NestedMultipleIndex,
    #[error("`{0}` is used twice on the left of this assignment")]
    UnpackOverlap(String),
    #[error("`{0}` can stand only inside a loop")]
    OutsideLoop(&'static str),

    // Function definitions
    #[error("`return` can stand only inside a function")]
    ReturnOutsideFunction,
    #[error("`{0}` is `void`, and cannot return a value")]
    ReturnInVoid(String),
    #[error("`{0}` must return {a}", a = a(.1))]
    ReturnWithoutValue(String, Type),
    #[error("`{0}` can reach its end without returning a value")]
    MissingReturn(String),
    #[error("`{0}` is already defined with these arguments")]
    Redefined(String),
    #[error("`{0}` is a built-in function for these arguments")]
    RedefinesBuiltin(String),
    #[error("`{0}` is declared but never defined")]
    Undefined(String),
    #[error("`{0}` is a probability function, so {1}")]
    ProbabilityFunction(String, &'static str),
}

impl Fault {
    pub fn at<T>(self, span: Span) -> Checked<T> {
        Err(Box::new(self.diagnostic(span)))
    }

    /// The fault at `span`, with a second place and its part in the matter.
    pub fn beside<T>(self, span: Span, other: Span, part: &str) -> Checked<T> {
        Err(Box::new(Diagnostic { related: vec![(other, part.into())], ..self.diagnostic(span) }))
    }

    /// The fault of a call at `span`, with the argument that does not fit if one is known.
    pub fn blaming<T>(self, span: Span, argument: Option<&Expr>) -> Checked<T> {
        match argument {
            Some(one) => self.beside(span, one.span, &format!("this is {}", a(&one.ty))),
            None => self.at(span),
        }
    }

    fn diagnostic(&self, span: Span) -> Diagnostic {
        Diagnostic::error(self.to_string(), Some(span)).with_notes(self.fix())
    }
}

/// A type with its article.
pub fn a(ty: &Type) -> String {
    let article = if matches!(ty, Type::Int | Type::Array(_)) { "an" } else { "a" };
    format!("{article} {ty}")
}

fn and(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<_> = items.collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

fn arguments(types: &[Type]) -> String {
    format!("({})", types.iter().map(Type::to_string).collect::<Vec<_>>().join(", "))
}

fn indices(rank: usize) -> String {
    match rank {
        0 => "no index".into(),
        1 => "1 index".into(),
        _ => format!("at most {rank} indices"),
    }
}
