//! Turns the place where the grammar stopped into the mistake that was most likely made.

use std::ops::Range;

use pest::error::{Error, ErrorVariant, InputLocation};

use crate::ast::{BlockKind, TypeName, is_reserved};
use crate::error::{Fault, SyntaxError};
use crate::grammar::Rule;
use crate::spelling::nearest;
use crate::splice::Spliced;

/// Operators of other languages, and what to write for them.
const FOREIGN_OPERATORS: [(&str, &str); 10] = [
    ("%*%", "*"),
    ("**", "^"),
    ("%%", "%"),
    ("++", "+= 1"),
    ("--", "-= 1"),
    (":=", "="),
    (" & ", "&&"),
    (" | ", "||"),
    (" and ", "&&"),
    (" or ", "||"),
];

/// Type names of other languages, and what to write for them.
const FOREIGN_TYPES: [(&str, &str); 5] =
    [("double", "real"), ("float", "real"), ("integer", "int"), ("bool", "int"), ("long", "int")];

/// Refuses brackets that nest too deeply, before anything recurses on them.
pub(crate) fn check_nesting(spliced: &Spliced) -> Result<(), SyntaxError> {
    let limit = spliced.limits.nesting;
    match open_brackets(spliced.text(), limit).get(limit) {
        Some(&at) => Err(Fault::NestedTooDeeply(limit).at(spliced.span(at..at + 1))),
        None => Ok(()),
    }
}

/// Where the brackets are that are open at the end of the text, or at the first that is too deep.
fn open_brackets(text: &str, limit: usize) -> Vec<usize> {
    let mut open = Vec::new();
    let mut quoted = false;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'"' => quoted = !quoted,
            b'(' | b'[' | b'{' if !quoted => open.push(at),
            b')' | b']' | b'}' if !quoted => drop(open.pop()),
            _ => {}
        }
        if open.len() > limit {
            break;
        }
    }
    open
}

pub(crate) fn explain(error: &Error<Rule>, spliced: &Spliced) -> SyntaxError {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    let (fault, range) = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => {
            Stop::new(spliced.text(), at, positives).diagnose()
        }
        // pest's only error of its own is that the stack has run out.
        ErrorVariant::CustomError { .. } => (Fault::TooDeep(spliced.limits.depth), at..at),
    };
    fault.at(spliced.span(range))
}

type Diagnosis = (Fault, Range<usize>);

/// The farthest place that the grammar reached.
struct Stop<'a> {
    text: &'a str,
    /// The text up to the end of the last token that was read.
    before: &'a str,
    /// The token that could not be read.
    token: Range<usize>,
    expected: &'a [Rule],
}

impl<'a> Stop<'a> {
    fn new(text: &'a str, at: usize, expected: &'a [Rule]) -> Self {
        let first = text[at..].chars().next().map_or(0, char::len_utf8);
        let token = at..at + first_word(&text[at..]).len().max(first);
        Self { text, before: text[..at].trim_ascii_end(), token, expected }
    }

    fn diagnose(&self) -> Diagnosis {
        self.foreign_token()
            .or_else(|| self.unbalanced())
            .or_else(|| self.misplaced_word())
            .or_else(|| self.unknown_type())
            .or_else(|| self.missing_token())
            .unwrap_or_else(|| {
                (Fault::Expected(self.expectation(), self.description()), self.token.clone())
            })
    }

    fn found(&self) -> &'a str {
        &self.text[self.token.clone()]
    }

    fn description(&self) -> String {
        match self.found() {
            "" => "the end of the file".into(),
            token => format!("`{token:.40}`"),
        }
    }

    fn expects(&self, rule: Rule) -> bool {
        self.expected.contains(&rule)
    }

    fn on_new_line(&self) -> bool {
        self.text[self.before.len()..self.token.start].contains('\n')
    }

    /// Where the last word that was read starts. It is empty after a symbol.
    fn last_word(&self) -> Range<usize> {
        self.before.trim_end_matches(is_word_character).len()..self.before.len()
    }

    fn foreign_token(&self) -> Option<Diagnosis> {
        let at = self.token.start;
        if self.text[at..].starts_with("<-") {
            return Some((Fault::ArrowAssignment, at..at + 2));
        }
        // The grammar may have read an operator's first characters as other operators.
        let overlaps = |symbol: &str| {
            let first = self.before.len().saturating_sub(symbol.len());
            (first..=at).find(|&start| self.text.as_bytes()[start..].starts_with(symbol.as_bytes()))
        };
        for (symbol, spelling) in FOREIGN_OPERATORS {
            let spaced = symbol.starts_with(' ');
            if let Some(start) = overlaps(symbol).filter(|&start| !spaced || start + 1 == at) {
                let (start, symbol) = (start + usize::from(spaced), symbol.trim());
                return Some((
                    Fault::ForeignOperator(symbol, spelling),
                    start..start + symbol.len(),
                ));
            }
        }
        let mut rest = self.text[at..].chars();
        let first = rest.next()?;
        let inside_name = first == '.' && rest.next().is_some_and(|c| c.is_ascii_alphabetic());
        let fault = match first {
            '"' => Fault::MisplacedString,
            '=' if self.expects(Rule::close_paren) && !self.expects(Rule::keyword_in) => {
                Fault::AssignmentInExpression
            }
            '<' if self.before.ends_with(']') && self.expects(Rule::identifier) => {
                Fault::BoundsAfterSizes
            }
            _ if inside_name || !first.is_ascii_graphic() || "_$@`".contains(first) => {
                Fault::StrayCharacter(first)
            }
            _ => return None,
        };
        Some((fault, at..at + first.len_utf8()))
    }

    fn unbalanced(&self) -> Option<Diagnosis> {
        let Some(&open) = open_brackets(self.before, usize::MAX).last() else {
            let fault = match self.found() {
                _ if !self.expects(Rule::block_name) && !self.expects(Rule::program) => {
                    return None;
                }
                "}" => Fault::ExtraBrace,
                _ => {
                    let rest = &self.text[self.token.start..];
                    let line = rest.split(|c| !is_word_character(c) && c != ' ').next()?.trim();
                    let names = BlockKind::ALL.iter().map(|block| block.spelling());
                    Fault::UnknownBlock(self.description(), nearest(line, names))
                }
            };
            return Some((fault, self.token.clone()));
        };
        for word in [self.last_word(), self.token.clone()] {
            if starts_block(&self.text[word.start..]) && !word.is_empty() {
                return Some((Fault::BlockInsideBlock, word));
            }
        }
        let bracket = char::from(self.text.as_bytes()[open]);
        let closable = self.expects(Rule::close_paren) || self.expects(Rule::close_bracket);
        let unclosed = self.found().is_empty() || (closable && matches!(self.found(), ";" | "{"));
        unclosed.then(|| (Fault::UnclosedBracket(bracket), open..open + 1))
    }

    /// A keyword that the grammar, having no other use for it, read as a variable.
    fn misplaced_word(&self) -> Option<Diagnosis> {
        let word = self.last_word();
        let before = self.before[..word.start].trim_ascii_end();
        match &self.text[word.clone()] {
            "else" if !self.expects(Rule::close_brace) && self.expects(Rule::semicolon) => {
                Some((Fault::ElseWithoutIf, word))
            }
            "if" | "for" | "while" => {
                Some((Fault::Expected("`(`".into(), self.description()), self.token.clone()))
            }
            "elif" | "elseif" => Some((Fault::ForeignOperator("elif", "else if"), word)),
            name if is_reserved(name) && before.ends_with(['=', '+', '-', '*', '/', '~']) => {
                Some((Fault::Expected("a value".into(), format!("`{name}`")), word))
            }
            _ => None,
        }
    }

    /// A statement that looks like a declaration but for its first word.
    fn unknown_type(&self) -> Option<Diagnosis> {
        let is_name = self.found().starts_with(|c: char| c.is_ascii_alphabetic());
        let word = if self.expects(Rule::type_name) && !self.expects(Rule::expression) {
            self.token.clone()
        } else {
            let statement = self.before.rsplit([';', '{', '}']).next()?.trim_ascii_start();
            let word = first_word(statement);
            let rest = statement[word.len()..].trim_ascii_start();
            let sized = rest.starts_with('[') && rest.ends_with(']') && !rest.contains(['=', '~']);
            let bounded = rest.starts_with('<') && rest.contains('=') && !rest.starts_with("<-");
            if self.on_new_line() || !(rest.is_empty() || sized || bounded) {
                return None;
            }
            let start = self.before.len() - statement.len();
            start..start + word.len()
        };
        let name = &self.text[word.clone()];
        (is_name && !name.is_empty() && !is_reserved(name)).then(|| (not_a_type(name), word))
    }

    fn missing_token(&self) -> Option<Diagnosis> {
        let end = self.before.len();
        let after_value = self.expects(Rule::multiply) && !self.expects(Rule::close_angle);
        let starts_value = self.found().starts_with(|c| is_word_character(c) || c == '(');
        let ends_statement = self.on_new_line() || self.found() == "}" || is_reserved(self.found());
        if self.expects(Rule::semicolon) && ends_statement {
            Some((Fault::MissingSemicolon, end..end))
        } else if after_value && starts_value && !is_reserved(self.found()) {
            Some((Fault::MissingOperator, self.token.clone()))
        } else {
            None
        }
    }

    /// What could have come next, in words. Where one thing plainly should, only that.
    fn expectation(&self) -> String {
        let any = |rules: &[Rule]| rules.iter().any(|&rule| self.expects(rule));
        let value = any(&[Rule::expression, Rule::arithmetic, Rule::number, Rule::negate]);
        if value && any(&[Rule::empty]) {
            return "a statement".into();
        }
        if any(&[Rule::keyword_in]) {
            return "`in`, as in `for (i in 1:N)`".into();
        }
        let choices = [
            (value, "a value"),
            (any(&[Rule::type_name, Rule::parameter, Rule::function]), "a type"),
            (!value && any(&[Rule::identifier, Rule::declarator]), "a name"),
            (any(&[Rule::bound_name]), "`lower`, `upper`, `offset` or `multiplier`"),
            (any(&[Rule::string]), "text in quotes"),
            (!value && any(&[Rule::multiply]), "an operator"),
            (self.expected == [Rule::open_paren], "`(`"),
            (self.expected == [Rule::open_bracket], "`[`"),
            (!value && any(&[Rule::open_brace]), "`{`"),
            (any(&[Rule::equals, Rule::assign]), "`=`"),
            (any(&[Rule::comma]), "`,`"),
            (any(&[Rule::colon]), "`:`"),
            (any(&[Rule::semicolon]), "`;`"),
            (any(&[Rule::close_paren]), "`)`"),
            (any(&[Rule::close_bracket]), "`]`"),
            (any(&[Rule::close_angle]), "`>`"),
            (any(&[Rule::close_brace]), "`}`"),
        ];
        let words: Vec<_> =
            choices.iter().filter(|choice| choice.0).map(|choice| choice.1).collect();
        match words.split_last() {
            Some((last, [])) => (*last).into(),
            Some((last, others)) => format!("{} or {last}", others.join(", ")),
            None => "something else".into(),
        }
    }
}

pub(crate) fn not_a_type(name: &str) -> Fault {
    let foreign = FOREIGN_TYPES.iter().find(|(other, _)| *other == name).map(|(_, ours)| *ours);
    let names = TypeName::ALL.iter().map(|name| name.spelling()).chain(["array", "tuple"]);
    Fault::UnknownType(name.into(), foreign.or(nearest(name, names)))
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn first_word(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches(is_word_character).len()]
}

fn starts_block(text: &str) -> bool {
    let heading = text.split_once('{').map_or("", |(heading, _)| heading.trim_ascii_end());
    BlockKind::from_spelling(heading).is_some()
}
