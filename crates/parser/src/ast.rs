//! The syntax tree. It has the program's shape and spans, and knows nothing of names or types.

use std::ops::RangeInclusive;

use crate::span::Span;

/// A whole program. Its blocks are in the order of [`BlockKind`], each at most once.
#[derive(Debug, Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub blocks: Vec<Block>,
}

/// A name and where it was written. It is never a reserved word.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// Whether a word cannot be a name.
pub(crate) fn is_reserved(word: &str) -> bool {
    #[rustfmt::skip]
    const KEYWORDS: &[&str] = &[
        "functions", "data", "parameters", "model", "transformed", "generated", "quantities",
        "if", "else", "for", "in", "while", "break", "continue", "return",
        "void", "array", "tuple", "complex", "complex_vector", "complex_row_vector", "complex_matrix",
        "lower", "upper", "offset", "multiplier",
        "print", "reject", "fatal_error", "profile", "target", "jacobian",
        "repeat", "until", "then", "true", "false",
        "struct", "typedef", "export", "auto", "extern", "var", "static",
    ];
    TypeName::from_spelling(word).is_some() || KEYWORDS.contains(&word)
}

/// A block other than `functions`. `data` and `parameters` hold only declarations without values.
#[derive(Debug)]
pub struct Block {
    pub kind: BlockKind,
    pub statements: Vec<Statement>,
}

/// Defines an enum whose variants are words or symbols of the language.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// How it is written.
            pub fn spelling(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            /// The variant that is written so.
            pub fn from_spelling(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

spelled! {
    /// The blocks, in the order in which they must come.
    BlockKind {
        Functions = "functions",
        Data = "data",
        TransformedData = "transformed data",
        Parameters = "parameters",
        TransformedParameters = "transformed parameters",
        Model = "model",
        GeneratedQuantities = "generated quantities",
    }
}

/// A function's definition, or without a body its forward declaration.
#[derive(Debug)]
pub struct Function {
    /// `None` is `void`.
    pub returns: Option<UnsizedType>,
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub body: Option<Statement>,
}

/// One argument that a function takes.
#[derive(Debug)]
pub struct Parameter {
    /// Whether it is marked `data`.
    pub data_only: bool,
    pub ty: UnsizedType,
    pub name: Name,
}

/// A type in a function's signature.
#[derive(Debug)]
pub enum UnsizedType {
    /// One of the five types that have no constraint.
    Basic(TypeName),
    /// The number of dimensions, and the element.
    Array(usize, Box<UnsizedType>),
    Tuple(Vec<UnsizedType>),
}

/// A type in a declaration.
#[derive(Debug)]
pub enum SizedType {
    /// `sizes` and `bounds` are such as the type takes.
    Basic {
        name: TypeName,
        span: Span,
        sizes: Vec<Expr>,
        bounds: Vec<(BoundKind, Expr)>,
    },
    Array(Vec<Expr>, Box<SizedType>),
    Tuple(Vec<SizedType>),
}

spelled! {
    /// The types that are not made of other types.
    TypeName {
        Int = "int",
        Real = "real",
        Vector = "vector",
        RowVector = "row_vector",
        Matrix = "matrix",
        Simplex = "simplex",
        UnitVector = "unit_vector",
        Ordered = "ordered",
        PositiveOrdered = "positive_ordered",
        SumToZeroVector = "sum_to_zero_vector",
        SumToZeroMatrix = "sum_to_zero_matrix",
        CholeskyFactorCorr = "cholesky_factor_corr",
        CholeskyFactorCov = "cholesky_factor_cov",
        CorrMatrix = "corr_matrix",
        CovMatrix = "cov_matrix",
        ColumnStochasticMatrix = "column_stochastic_matrix",
        RowStochasticMatrix = "row_stochastic_matrix",
    }
}

impl TypeName {
    /// The type that is left without this one's constraint.
    pub fn unconstrained(self) -> Self {
        use TypeName::*;
        match self {
            Int | Real | Vector | RowVector => self,
            Simplex | UnitVector | Ordered | PositiveOrdered | SumToZeroVector => Vector,
            _ => Matrix,
        }
    }

    /// How many sizes it takes.
    pub(crate) fn size_counts(self) -> RangeInclusive<usize> {
        use TypeName::*;
        match self {
            Int | Real => 0..=0,
            CholeskyFactorCov => 1..=2,
            Matrix | SumToZeroMatrix | ColumnStochasticMatrix | RowStochasticMatrix => 2..=2,
            _ => 1..=1,
        }
    }
}

spelled! {
    /// What may stand between `<` and `>` in a type.
    BoundKind {
        Lower = "lower",
        Upper = "upper",
        Offset = "offset",
        Multiplier = "multiplier",
    }
}

/// A statement or a declaration.
#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

/// What a statement does.
#[derive(Debug)]
pub enum StatementKind {
    /// A type, and the variables that have it, with their values.
    Declare(SizedType, Vec<(Name, Option<Expr>)>),
    /// `target = value`, or with an operator `target += value` and its like.
    Assign {
        target: Expr,
        operator: Option<Infix>,
        value: Expr,
    },
    /// `outcome ~ family(arguments) T[lower, upper]`
    Distributed {
        outcome: Expr,
        family: Name,
        arguments: Vec<Expr>,
        truncation: Option<Box<Truncation>>,
    },
    /// `target += value`
    AddToTarget(Expr),
    /// `jacobian += value`
    AddToJacobian(Expr),
    Call(Call),
    Message(MessageKind, Vec<Printable>),
    If {
        condition: Expr,
        then: Box<Statement>,
        otherwise: Option<Box<Statement>>,
    },
    While {
        condition: Expr,
        body: Box<Statement>,
    },
    ForRange {
        variable: Name,
        from: Expr,
        to: Expr,
        body: Box<Statement>,
    },
    ForEach {
        variable: Name,
        container: Expr,
        body: Box<Statement>,
    },
    /// Statements in braces, with or without `profile("name")` before them.
    Braces(Vec<Statement>),
    Return(Option<Expr>),
    Break,
    Continue,
    Empty,
}

/// `T[lower, upper]`
#[derive(Debug)]
pub struct Truncation {
    pub lower: Option<Expr>,
    pub upper: Option<Expr>,
    pub span: Span,
}

spelled! {
    /// The statements that take text.
    MessageKind {
        Print = "print",
        Reject = "reject",
        FatalError = "fatal_error",
    }
}

/// A piece of a message.
#[derive(Debug)]
pub enum Printable {
    Text(String),
    Value(Expr),
}

/// An expression. Parentheses leave only a wider span.
#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

/// What an expression computes.
#[derive(Debug)]
pub enum ExprKind {
    Int(i32),
    Real(f64),
    Variable(String),
    /// `target()`
    Target,
    Call(Box<Call>),
    Prefix(Prefix, Box<Expr>),
    Infix(Box<Expr>, Infix, Box<Expr>),
    Transpose(Box<Expr>),
    /// `condition ? then : otherwise`
    Conditional(Box<[Expr; 3]>),
    Index(Box<Expr>, Vec<Index>),
    /// `tuple.1`, counted from 1 as written.
    Projection(Box<Expr>, usize),
    /// `{a, b}`
    Array(Vec<Expr>),
    /// `[a, b]`
    Row(Vec<Expr>),
    /// `(a, b)`
    Tuple(Vec<Expr>),
}

/// `name(arguments)`
#[derive(Debug)]
pub struct Call {
    pub name: Name,
    pub arguments: Vec<Expr>,
    /// Whether `|` follows the first argument.
    pub conditioned: bool,
}

/// One position between `[` and `]`.
#[derive(Debug)]
pub enum Index {
    /// An integer or an array of them.
    Value(Expr),
    /// `from:to`, where either end may be left out, and then the colon too.
    Range(Option<Expr>, Option<Expr>),
}

spelled! {
    /// The operators before an operand.
    Prefix {
        Negate = "-",
        Identity = "+",
        Not = "!",
    }
}

spelled! {
    /// The operators between two operands.
    Infix {
        Or = "||",
        And = "&&",
        Equal = "==",
        NotEqual = "!=",
        Less = "<",
        LessEqual = "<=",
        Greater = ">",
        GreaterEqual = ">=",
        Add = "+",
        Subtract = "-",
        Multiply = "*",
        Divide = "/",
        Modulo = "%",
        ElementMultiply = ".*",
        ElementDivide = "./",
        LeftDivide = "\\",
        IntegerDivide = "%/%",
        Power = "^",
        ElementPower = ".^",
    }
}
