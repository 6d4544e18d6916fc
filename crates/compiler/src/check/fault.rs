//! Every fault that the type checker finds, and its wording.

use hmcc_parser::Span;
use hmcc_parser::ast::BlockKind;

use super::Checked;
use super::suffix::{Privilege, defined_name};
use crate::diagnostic::Diagnostic;
use crate::types::Type;

/// It displays as its message; `notes` has the fix.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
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
    #[error("the distribution `{family}` has no `{family}_{ending}`")]
    MissingFromFamily { family: String, ending: String, present: Vec<String> },
    #[error("`{0}` has been removed from the language")]
    Removed(String, String),
    #[error("`{0}` is not available: {1} are left out of hmcc")]
    LeftOut(String, &'static str),
    #[error("`{0}` is not yet available in hmcc")]
    NotYetAvailable(String),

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

    // Declarations and statements
    #[error("a {0} cannot be an int, since the sampler needs a gradient")]
    DiscreteParameter(&'static str),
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

    fn diagnostic(&self, span: Span) -> Diagnostic {
        Diagnostic::error(self.to_string(), Some(span)).with_notes(self.note())
    }

    fn note(&self) -> Option<String> {
        use Fault::*;
        Some(match self {
            UnknownVariable(_, nearest) | UnknownFunction(_, nearest) | UnknownDistribution(_, nearest) => {
                format!("did you mean `{}`?", nearest.as_ref()?)
            }
            OutOfScope { in_model: true, .. } => {
                "declare it in `transformed parameters` to use it in later blocks".into()
            }
            OutOfScope { .. } => "declare it before the braces that it is in".into(),
            InvisibleToFunction(_) => "pass it as an argument".into(),
            Redeclared(_) => "no name can hide another; choose a new one".into(),
            FunctionAsValue(name) => format!("declare the variable, or call it as `{name}(...)`"),
            ValueAsFunction(name) => format!("index it as `{name}[...]`, or multiply with `*`"),
            MissingFromFamily { present, .. } => {
                format!("it has {}", and(present.iter().map(|name| format!("`{name}`"))))
            }
            Removed(_, spelling) | SuffixAfterTilde(spelling) => format!("write `{spelling}`"),
            WrongType { what, found: Type::Real, .. } if what == "a condition" => {
                "compare it, as in `x != 0`".into()
            }
            WrongType { wanted, found: Type::Real, .. } if wanted.starts_with("an int") => {
                conversion(&Type::Real, &Type::Int)?.into()
            }
            NotAssignable { wanted, found, .. } => conversion(found, wanted)?.into(),
            Operands { symbol, operands } => operator_fix(symbol, operands)?.into(),
            NoOverload { closest, .. } | AfterCallback { closest, .. } | ArgumentCount { closest, .. } => list("it takes", closest),
            Ambiguous(_, signatures) => list("they are", signatures),
            NotData(_) => "data is what the `data` and `transformed data` blocks declare, and a \
                           function's arguments that are marked `data`"
                .into(),
            BarMissing(name) => format!("write `{name}(outcome | parameters)`"),
            BarMisplaced(_) => "separate its arguments with commas".into(),
            UnusedResult(_) => "assign it with `=`, or add it with `target +=`".into(),
            Misplaced { what, privilege, .. } => privilege_holders(what, *privilege),
            CallbackSignature { wanted, found, .. } => {
                format!("it must be {wanted}\n{}", list("but it is", found))
            }
            DiscreteParameter("parameter") => {
                "sum over its values in the model with `log_sum_exp`, or declare it `real`".into()
            }
            DiscreteParameter(_) => "declare it inside braces, or in `generated quantities`".into(),
            ConstrainedLocal(plain) => format!(
                "declare a plain `{plain}`; constraints belong at the top level of a block other \
                 than `model`"
            ),
            SizeNotData(_) => "compute the size in `transformed data`".into(),
            AssignToEarlierBlock { block: BlockKind::Data, .. } => {
                "make a new variable in `transformed data`".into()
            }
            AssignToEarlierBlock { block: BlockKind::Parameters, .. } => {
                "give it a distribution with `~`, or make a new variable in `transformed parameters`".into()
            }
            ReadOnly(..) => "copy it to a local variable".into(),
            NestedMultipleIndex => "put all the indices in one pair of brackets, as in `a[:, 1]`".into(),
            MissingReturn(_) => "end every path with `return`, `reject` or `fatal_error`".into(),
            Undefined(_) => "give it a body; external C++ functions are left out of hmcc".into(),
            RedefinesBuiltin(_) => "remove this definition, or choose another name".into(),
            _ => return None,
        })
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

fn list(heading: &str, lines: &[String]) -> String {
    match lines {
        [only] => format!("{heading} {only}"),
        _ => format!("{heading}\n  {}", lines.join("\n  ")),
    }
}

fn privilege_holders(what: &str, privilege: Privilege) -> String {
    let (blocks, endings) = match privilege {
        Privilege::Draw => ("`transformed data`, in `generated quantities`", "`_rng`"),
        Privilege::AddToTarget => ("`model`", "`_lp`"),
        Privilege::ReadTarget => ("`model`, in `transformed parameters`", "`_lp`"),
        Privilege::AddToJacobian => ("`transformed parameters`", "`_jacobian`"),
        Privilege::DropConstants => {
            return format!("write `{}`", defined_name(what.trim_matches('`')));
        }
    };
    format!("it belongs in {blocks} or in a function whose name ends in {endings}")
}

/// How to turn a value of one type into the other.
fn conversion(found: &Type, wanted: &Type) -> Option<&'static str> {
    use Type::*;
    let is_flat_array = |ty: &Type| matches!(ty.element(), (Int | Real, 1));
    Some(match (found, wanted) {
        (Real, Int) => "`to_int` turns a real that is data into an int, and `%/%` divides ints",
        (Vector, RowVector) | (RowVector, Vector) => "transpose it with `'`",
        (Int | Real, Vector) => "`rep_vector(x, n)` repeats a number",
        (Int | Real, RowVector) => "`rep_row_vector(x, n)` repeats a number",
        (Int | Real, Matrix) => "`rep_matrix(x, m, n)` repeats a number",
        (Int | Real, Array(_)) => "`rep_array(x, n)` repeats a number",
        (_, Vector) if is_flat_array(found) => "convert it with `to_vector`",
        (_, RowVector) if is_flat_array(found) => "convert it with `to_row_vector`",
        (Vector | RowVector, _) if is_flat_array(wanted) => "convert it with `to_array_1d`",
        (Array(_), Matrix) if found.rank() == 2 => "convert it with `to_matrix`",
        (_, Int | Real) if found.rank() > 0 => "pick one element with an index",
        _ => return None,
    })
}

fn operator_fix(symbol: &str, operands: &[Type]) -> Option<&'static str> {
    use Type::*;
    let is_array = |ty: &Type| matches!(ty, Array(_));
    Some(match (symbol, operands) {
        ("!" | "&&" | "||", _) => "it takes ints; compare a real, as in `x != 0`",
        ("==" | "!=" | "<" | "<=" | ">" | ">=", _) => "compare one element at a time, in a loop",
        ("%", _) => "it takes ints; `fmod` is the remainder of reals",
        ("%/%", _) => "it takes ints; `/` divides reals",
        _ if operands.iter().any(is_array) => {
            "arrays have no arithmetic; declare a vector, or convert with `to_vector`"
        }
        ("*", [Vector, Vector] | [RowVector, RowVector]) => {
            "`.*` multiplies element by element, and `dot_product` sums those products"
        }
        ("/", [Vector, Vector] | [RowVector, RowVector]) => "`./` divides element by element",
        (_, [Vector, RowVector] | [RowVector, Vector]) => "transpose one of them with `'`",
        ("*", [Vector, Matrix] | [Matrix, RowVector]) => {
            "transpose the vector with `'`, or scale with `diag_pre_multiply` or `diag_post_multiply`"
        }
        (_, [Matrix, Vector | RowVector] | [Vector | RowVector, Matrix]) => {
            "`rep_matrix` repeats a vector to the size of a matrix"
        }
        _ => return None,
    })
}
