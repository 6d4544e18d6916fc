//! The notation of the library's signatures.
//!
//! Overloads are separated by `;`, as in `"(vector x, int n) -> matrix; (T x) -> T"`. Each argument
//! is a type and, optionally, a name for the manual. An int is accepted wherever a real is, and
//! `data` before a type demands an argument that no parameter affects. Besides the language's own
//! types (`array[,] real`, `tuple(matrix, vector)`) there are:
//!
//! | written | stands for |
//! | --- | --- |
//! | `vector\|row_vector` | either, for any list of types; also `array[] int\|real` for two arrays |
//! | `reals` | `real`, `vector`, `row_vector` or `array[] real` |
//! | `ints` | `int` or `array[] int` |
//! | `vectors` | `vector`, `row_vector`, or an `array[]` of either |
//! | `array[...] X` | `X` under any number of array dimensions, or none; as a result, as many as the first such argument has |
//! | `T` | any type, the same at each mention after promotion; also as in `array[] T` |
//! | `T:vector\|matrix` | the same, limited to these types at its first mention |
//! | `each` | `real`, `vector`, `row_vector` or `matrix`, or arrays of them to any depth. Several `each` arguments are scalars or have the same type, except that an array of ints may stand beside any container with as many dimensions. As a result: that type, of reals |
//! | `each_int` | like `each`, but only ints and their arrays; as a result, the same form with ints |
//! | `draws`, `int_draws` | as a result: a scalar if every argument is one, else an `array[]` |
//! | `vector_draws` | as a result: `array[] vector` if a `vectors` argument is an array, else `vector` |
//! | `function`, `...` | a user's function and its extra arguments, which the entry's `callback` types |
//!
//! The overload with the fewest promotions wins, and among those the first.

mod notation;

use super::Suffix;
use crate::types::Type;

/// One overload of a function.
#[derive(Clone, Debug)]
pub struct Signature {
    /// As it was written.
    text: String,
    /// Without any `function` and `...`.
    pub parameters: Vec<Parameter>,
    /// Whether it ends in `...`.
    pub variadic: bool,
    result: Pattern,
}

/// What an overload asks of one argument.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub data_only: bool,
    pattern: Pattern,
}

/// A set of types.
#[derive(Clone, Debug)]
enum Pattern {
    Exactly(Type),
    Either(Vec<Pattern>),
    Array(Box<Pattern>),
    /// Any number of array dimensions, or none.
    Arrays(Box<Pattern>),
    Tuple(Vec<Pattern>),
    /// `T`, with its limit.
    Variable(Option<Box<Pattern>>),
    Each,
    EachInt,
    Vectors,
    /// `draws` or `int_draws`, with the type of one draw.
    Draws(Type),
    VectorDraws,
    /// `function` or `...`, which no value matches.
    Function,
}

/// An overload that takes the arguments of a call.
pub struct Match {
    pub result: Type,
    pub promotions: usize,
}

/// The overloads in one entry of the library.
///
/// # Panics
/// If the text is not in the notation; a test reads every entry.
pub fn parse(signatures: &str) -> Vec<Signature> {
    let overloads = signatures.split(';').map(str::trim).filter(|text| !text.is_empty());
    overloads
        .map(|text| notation::read(text).unwrap_or_else(|| panic!("bad signature: {text}")))
        .collect()
}

impl Signature {
    /// The result of a call with arguments of these types, if this overload takes them.
    pub fn accepts(&self, arguments: &[&Type]) -> Option<Match> {
        if arguments.len() != self.parameters.len() {
            return None;
        }
        let mut bindings = Bindings::default();
        let mut promotions = 0;
        for (parameter, argument) in self.parameters.iter().zip(arguments) {
            promotions += bindings.fit(&parameter.pattern, argument)?;
        }
        Some(Match { result: bindings.resolve(&self.result, arguments)?, promotions })
    }

    /// Whether each argument is a scalar, or a container that may stand for many scalars.
    pub fn is_elementwise(&self) -> bool {
        let is_scalar =
            |pattern: &Pattern| matches!(pattern, Pattern::Exactly(ty) if ty.is_scalar());
        self.parameters.iter().all(|parameter| match &parameter.pattern {
            Pattern::Each | Pattern::EachInt => true,
            Pattern::Either(choices) => choices.iter().any(is_scalar),
            pattern => is_scalar(pattern),
        })
    }

    /// As messages and the manual show it, with a probability function's bar.
    pub fn spelled(&self, name: &str) -> String {
        let text = self.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let has_bar = Suffix::of(name).is_probability();
        name.to_owned() + &text.replacen(", ", " | ", usize::from(has_bar))
    }

    /// The positions of the arguments that do not fit, given those before them.
    pub fn misfits(&self, arguments: &[&Type]) -> Vec<usize> {
        let mut bindings = Bindings::default();
        let pairs = self.parameters.iter().zip(arguments).enumerate();
        pairs
            .filter(|(_, (p, ty))| bindings.fit(&p.pattern, ty).is_none())
            .map(|(i, _)| i)
            .collect()
    }
}

impl Parameter {
    /// The one type that this parameter has, if it is not a set of them.
    pub fn exact_type(&self) -> Option<Type> {
        Bindings::default().resolve(&self.pattern, &[])
    }
}

/// What the arguments so far have settled.
#[derive(Default)]
struct Bindings {
    variable: Option<Type>,
    /// The container among the `each` arguments.
    container: Option<Type>,
    /// The array dimensions of the first `array[...]` argument.
    dimensions: Option<usize>,
    array_of_vectors: bool,
}

impl Bindings {
    /// How many promotions make a `ty` into a `pattern`, if any number does.
    fn fit(&mut self, pattern: &Pattern, ty: &Type) -> Option<usize> {
        match (pattern, ty) {
            (Pattern::Exactly(wanted), _) => ty.promotions_to(wanted),
            (Pattern::Either(choices), _) => choices.iter().filter_map(|p| self.fit(p, ty)).min(),
            (Pattern::Array(pattern), Type::Array(ty)) => self.fit(pattern, ty),
            (Pattern::Arrays(inner), _) => {
                let (element, dimensions) = ty.element();
                self.dimensions.get_or_insert(dimensions);
                self.fit(inner, element)
            }
            (Pattern::Tuple(patterns), Type::Tuple(fields)) if patterns.len() == fields.len() => {
                patterns.iter().zip(fields).map(|(pattern, ty)| self.fit(pattern, ty)).sum()
            }
            (Pattern::Variable(limit), _) => self.fit_variable(limit.as_deref(), ty),
            (Pattern::Each, _) if !matches!(ty.element().0, Type::Tuple(_)) => {
                self.fit_each(ty).then(|| usize::from(*ty.element().0 == Type::Int))
            }
            (Pattern::EachInt, _) if *ty.element().0 == Type::Int => self.fit_each(ty).then_some(0),
            (Pattern::Vectors, _) => {
                let (element, dimensions) = ty.element();
                self.array_of_vectors |= dimensions == 1;
                (matches!(element, Type::Vector | Type::RowVector) && dimensions <= 1).then_some(0)
            }
            _ => None,
        }
    }

    fn fit_variable(&mut self, limit: Option<&Pattern>, ty: &Type) -> Option<usize> {
        let promotions = limit.map_or(Some(0), |limit| self.fit(limit, ty))?;
        let own = if promotions > 0 { ty.promoted() } else { ty.clone() };
        let earlier = self.variable.as_ref().unwrap_or(&own);
        let common = earlier.join(&own)?;
        let promotions = ty.promotions_to(&common)? + earlier.promotions_to(&common)?;
        self.variable = Some(common);
        Some(promotions)
    }

    fn fit_each(&mut self, ty: &Type) -> bool {
        let is_ints = |ty: &Type| *ty.element().0 == Type::Int;
        let fits = match &self.container {
            _ if ty.is_scalar() => return true,
            None => true,
            Some(other) if is_ints(ty) => return ty.rank() == other.rank(),
            Some(other) => other == ty || (is_ints(other) && ty.rank() == other.rank()),
        };
        if fits {
            self.container = Some(ty.clone());
        }
        fits
    }

    fn resolve(&self, pattern: &Pattern, arguments: &[&Type]) -> Option<Type> {
        Some(match pattern {
            Pattern::Exactly(ty) => ty.clone(),
            Pattern::Array(inner) => self.resolve(inner, arguments)?.in_arrays(1),
            Pattern::Tuple(fields) => Type::Tuple(
                fields.iter().map(|p| self.resolve(p, arguments)).collect::<Option<_>>()?,
            ),
            Pattern::Variable(_) => self.variable.clone()?,
            Pattern::Each => self.container.as_ref().map_or(Type::Real, Type::promoted),
            Pattern::EachInt => Type::Int.in_arrays(self.container.as_ref().map_or(0, Type::rank)),
            Pattern::Draws(draw) => {
                draw.clone().in_arrays(usize::from(!arguments.iter().all(|ty| ty.is_scalar())))
            }
            Pattern::VectorDraws => Type::Vector.in_arrays(usize::from(self.array_of_vectors)),
            Pattern::Arrays(inner) => self.resolve(inner, arguments)?.in_arrays(self.dimensions?),
            Pattern::Either(_) | Pattern::Vectors | Pattern::Function => {
                return None;
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::library::LIBRARY;

    /// The result of a call whose argument types are written as in a signature.
    fn result(signature: &str, arguments: &str) -> Option<String> {
        let call = format!("({arguments}) -> int");
        let types: Vec<_> =
            parse(&call)[0].parameters.iter().flat_map(Parameter::exact_type).collect();
        let found = parse(signature)[0].accepts(&types.iter().collect::<Vec<_>>())?;
        Some(found.result.to_string())
    }

    #[test]
    fn each_row_of_the_notation_means_what_it_says() {
        let cases = [
            ("(real x, data int n) -> matrix", "int, int", Some("matrix")),
            ("(int) -> int", "real", None),
            ("(vector|row_vector) -> real", "row_vector", Some("real")),
            ("(array[] int|real) -> real", "array[] real", Some("real")),
            ("(array[] int|real) -> real", "real", None),
            ("(array[] int|array[,] real) -> real", "array[,] int", Some("real")),
            ("(reals, ints) -> draws", "int, int", Some("real")),
            ("(reals, ints) -> int_draws", "vector, int", Some("array[] int")),
            ("(reals) -> real", "matrix", None),
            (
                "(vectors, matrix) -> vector_draws",
                "array[] row_vector, matrix",
                Some("array[] vector"),
            ),
            ("(vectors) -> vector_draws", "row_vector", Some("vector")),
            (
                "(array[...] vector) -> array[...] matrix",
                "array[,] vector",
                Some("array[,] matrix"),
            ),
            (
                "(array[] T, array[] T) -> array[] T",
                "array[,] int, array[,] real",
                Some("array[,] real"),
            ),
            ("(T, T) -> T", "vector, row_vector", None),
            ("(T:real|vector) -> tuple(T, int)", "int", Some("tuple(real, int)")),
            ("(T:real|vector) -> T", "matrix", None),
            ("(each) -> each", "array[,] int", Some("array[,] real")),
            ("(each, each) -> each", "array[,] int, matrix", Some("matrix")),
            ("(each, each) -> each", "vector, row_vector", None),
            ("(each_int, each) -> each", "int, array[] vector", Some("array[] vector")),
            ("(each_int) -> each_int", "array[] int", Some("array[] int")),
            ("(each_int) -> each_int", "real", None),
        ];
        for (signature, arguments, expected) in cases {
            assert_eq!(
                result(signature, arguments).as_deref(),
                expected,
                "{signature}: {arguments}"
            );
        }
    }

    #[test]
    fn every_entry_of_the_library_is_in_the_notation() {
        for entry in LIBRARY.entries() {
            assert!(!entry.overloads().is_empty(), "{} has no signature", entry.name);
            let callbacks = entry.callback.map_or(0, |text| parse(text).len());
            assert_eq!(callbacks == 1, entry.signatures.starts_with("(function"), "{}", entry.name);
        }
    }
}
