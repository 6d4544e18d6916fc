//! What to write instead.

use hmcc_parser::ast::BlockKind;

use super::{Fault, and};
use crate::check::privilege::Privilege;
use crate::library::defined_name;
use crate::types::Type;

impl Fault {
    pub(super) fn fix(&self) -> Option<String> {
        use Fault::*;
        Some(match self {
            UnknownDistribution(name, _) if name == "dnorm" => {
                "write `normal`, which takes a standard deviation where BUGS takes a precision".into()
            }
            UnknownVariable(_, nearest) | UnknownFunction(_, nearest) | UnknownDistribution(_, nearest) => {
                format!("did you mean `{}`?", nearest.as_ref()?)
            }
            OutOfScope { in_model: true, .. } => {
                "declare it in `transformed parameters` to use it in later blocks".into()
            }
            OutOfScope { .. } => "declare it before the braces that it is in".into(),
            InvisibleToFunction(_) => "pass it as an argument".into(),
            Redeclared(_) => "no variable can hide another; choose a new one".into(),
            FunctionAsValue(name) => format!("declare the variable, or call it as `{name}(...)`"),
            ValueAsFunction(name) => format!("index it as `{name}[...]`, or multiply with `*`"),
            MissingFromFamily { present, .. } | DistributionAsFunction(_, present) => {
                format!("it has {}", and(present.iter().map(|name| format!("`{name}`"))))
            }
            Removed(_, spelling) | SuffixAfterTilde(spelling) => format!("write `{spelling}`"),
            WrongType { what, found: Type::Real, .. } if what == "a condition" => {
                "compare it, as in `x != 0`".into()
            }
            WrongType { wanted, found: Type::Real, .. } if wanted.starts_with("an int") => {
                conversion(&Type::Real, &Type::Int)?.into()
            }
            NoOverload { given, closest, .. } => {
                let fix = outcome_fix(&closest[0], given).map(|fix| format!("\n{fix}"));
                list("it takes", closest) + &fix.unwrap_or_default()
            }
            NotAssignable { wanted, found, .. } => conversion(found, wanted)?.into(),
            Operands { symbol, operands } => operator_fix(symbol, operands)?.into(),
            AfterCallback { closest, .. } | ArgumentCount { closest, .. } => list("it takes", closest),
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
            VectorisedTruncation(_) => "write a loop over the outcomes".into(),
            UnboundedInt => "declare it as in `int<lower=0, upper=200>`, with bounds beyond which \
                             it has next to no probability"
                .into(),
            IntInTuple => "declare it by itself".into(),
            BoundOnInt => "give it fixed bounds, and scale or shift it in `transformed parameters`".into(),
            TransformedInt => "declare it inside braces, or in `generated quantities`".into(),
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

/// How to make an outcome fit the distribution whose `signature` comes closest.
fn outcome_fix(signature: &str, given: &[Type]) -> Option<&'static str> {
    let outcome = given.first()?;
    if signature.contains("_lpmf(") && outcome.holds(&Type::Real) {
        Some("its outcome is discrete: declare it as an `int` or an `array[N] int`")
    } else if signature.contains("_lpdf(reals ") && *outcome == Type::Matrix {
        Some("`to_vector` gives every element of a matrix the same distribution")
    } else {
        None
    }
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
