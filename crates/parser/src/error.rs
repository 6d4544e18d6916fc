//! Every syntax error, and its wording.

use crate::ast::{BlockKind, TypeName};
use crate::span::Span;

/// Why a text is not a program, and where.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{fault}")]
pub struct SyntaxError {
    pub fault: Fault,
    pub span: Span,
}

/// A kind of syntax error. It displays as its message; [`Fault::help`] has the fix.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    #[error("expected {0}, but found {1}")]
    Expected(String, String),
    #[error("a `;` is missing here")]
    MissingSemicolon,
    #[error("an operator is missing between these two values")]
    MissingOperator,
    #[error("the character `{}` (U+{:04X}) is not part of the language", .0.escape_debug(), *.0 as u32)]
    StrayCharacter(char),
    #[error("this `{0}` is never closed")]
    UnclosedBracket(char),
    #[error("this `}}` closes nothing")]
    ExtraBrace,
    #[error("a `}}` is missing before this block")]
    BlockInsideBlock,
    #[error("this comment is never closed")]
    UnclosedComment,
    #[error("this string is not closed on its line")]
    UnclosedString,
    #[error("text in quotes can stand only in `print`, `reject`, `fatal_error` and `profile`")]
    MisplacedString,
    #[error("this `else` follows no `if`")]
    ElseWithoutIf,
    #[error("`#` does not start a comment")]
    HashComment,
    #[error("assignment with `<-` has been removed from the language")]
    ArrowAssignment,
    #[error("`=` assigns, and cannot stand inside an expression")]
    AssignmentInExpression,
    #[error("`{0}` is not an operator")]
    ForeignOperator(&'static str, &'static str),
    #[error("`{0}` has been removed from the language")]
    Removed(&'static str, &'static str),
    #[error("brackets after a name or a type no longer declare an array")]
    OldArray(String),
    #[error("complex numbers are left out of hmcc")]
    Complex,
    #[error("`{0}` is a reserved word, and cannot be a name")]
    Reserved(String),
    #[error("`{0}` is not a type")]
    UnknownType(String, Option<&'static str>),
    #[error("expected the name of a block, but found {0}")]
    UnknownBlock(String, Option<&'static str>),
    #[error("the `{}` block must come before the `{}` block", .0.spelling(), .1.spelling())]
    BlockOrder(BlockKind, BlockKind),
    #[error("there is already a `{}` block", .0.spelling())]
    BlockRepeated(BlockKind),
    #[error("the `{}` block holds only declarations, without values", .0.spelling())]
    OnlyDeclarations(BlockKind),
    #[error("`{}` has the wrong number of sizes", .0.spelling())]
    SizeCount(TypeName),
    #[error("bounds come before sizes, as in `vector<lower=0>[N]`")]
    BoundsAfterSizes,
    #[error("a size is missing")]
    MissingSize,
    #[error("`{}` cannot have `{}`", .0.spelling(), .1)]
    BoundNotTaken(TypeName, &'static str),
    #[error("`{0}` cannot be combined with `{1}`")]
    BoundsClash(&'static str, &'static str),
    #[error("the types in a function's signature have no sizes or constraints")]
    SizedSignature(String),
    #[error("this expression is not a statement: its value goes nowhere")]
    UnusedValue,
    #[error("`{0}` can only be added to")]
    OnlyAdded(String),
    #[error("`|` does not belong in a `~` statement")]
    BarInDistribution,
    #[error("this integer is larger than 2147483647, the largest that an `int` holds")]
    IntegerTooLarge,
    #[error("cannot include `{name}`: {reason}")]
    IncludeFailed { name: String, reason: String },
    #[error("`{0}` includes itself, directly or through other files")]
    IncludeCycle(String),
    #[error("a program can have at most {0} includes, {1} files deep")]
    TooManyIncludes(usize, usize),
    #[error("a program can be at most {0} bytes long, with the files that it includes")]
    TooLong(usize),
    #[error("brackets and types can nest at most {0} deep")]
    NestedTooDeeply(usize),
    #[error("at most {0} operators or statements can be chained or nested")]
    TooDeep(usize),
}

impl Fault {
    pub(crate) fn at(self, span: Span) -> SyntaxError {
        SyntaxError { fault: self, span }
    }

    /// The fix, where there is one.
    pub fn help(&self) -> Option<String> {
        use Fault::*;
        let blocks = || {
            let names: Vec<_> = BlockKind::ALL.iter().map(|block| block.spelling()).collect();
            format!("the blocks are, in order: {}", names.join(", "))
        };
        Some(match self {
            MissingSemicolon => "end each declaration and statement with `;`".into(),
            MissingOperator => "a product needs `*`, and arguments need `,` between them".into(),
            StrayCharacter('−' | '–' | '—') => "write the plain `-`".into(),
            StrayCharacter('“' | '”') => "write the plain `\"`".into(),
            StrayCharacter('‘' | '’' | '′') => "write the plain `'`".into(),
            StrayCharacter('∼' | '˜') => "write the plain `~`".into(),
            StrayCharacter(c) if c.is_whitespace() => "write a plain space".into(),
            StrayCharacter(c) if c.is_alphabetic() || ['_', '.'].contains(c) => {
                "a name is a letter from a to z or A to Z, then such letters, digits and `_`".into()
            }
            UnclosedComment => "end it with `*/`".into(),
            ElseWithoutIf => "put `{ }` around the statements between `if` and `else`".into(),
            HashComment => "start a comment with `//`".into(),
            ArrowAssignment => "assign with `=`".into(),
            AssignmentInExpression => "compare with `==`; arguments have no names".into(),
            ForeignOperator(_, spelling) | Removed(_, spelling) => format!("write `{spelling}`"),
            OldArray(spelling) | SizedSignature(spelling) => format!("write `{spelling}`"),
            Complex => "keep the real and imaginary parts in two real variables".into(),
            Reserved(word) if word == "target" => "`target()` is the log density so far".into(),
            UnknownType(_, Some(nearest)) | UnknownBlock(_, Some(nearest)) => {
                format!("did you mean `{nearest}`?")
            }
            UnknownType(_, None) => "the plain types are int, real, vector, row_vector, matrix, \
                                     array and tuple"
                .into(),
            UnknownBlock(_, None) | BlockOrder(..) => blocks(),
            BlockRepeated(_) => "join the two".into(),
            OnlyDeclarations(block) => {
                format!("compute values in the `transformed {}` block", block.spelling())
            }
            SizeCount(name) => format!("write `{}{}`", name.spelling(), example_sizes(*name)),
            MissingSize => "a declaration gives every size, as in `array[N] real y;`".into(),
            UnusedValue => "assign it with `=`, or add it with `target +=`".into(),
            OnlyAdded(name) => format!("write `{name} += ...;`"),
            BarInDistribution => "the outcome goes left of `~`, as in `y ~ normal(mu, 1);`".into(),
            IntegerTooLarge => "add `.0` to make it a real".into(),
            TooLong(_) => "give long lists of numbers as data".into(),
            TooDeep(_) => "use a loop, or split the expression over several statements".into(),
            _ => return None,
        })
    }
}

fn example_sizes(name: TypeName) -> &'static str {
    match name.size_counts().start() {
        0 => "",
        1 => "[N]",
        _ => "[M, N]",
    }
}
