//! The part of R's syntax that formulas use, and R's spelling of it, which names the columns.

use std::fmt::{self, Display, Formatter};

use hmcc_common::words::rounded;

/// These bound the depth of the tree, and so of every walk over it.
const MAX_TOKENS: usize = 4000;
const MAX_NESTING: usize = 50;

/// The binary operators with their precedence. Each comes before any that is a prefix of it.
const BINARY: [(&str, u8); 17] = [
    ("|", 1),
    ("&", 2),
    ("==", 4),
    ("!=", 4),
    ("<=", 4),
    (">=", 4),
    ("<", 4),
    (">", 4),
    ("+", 5),
    ("-", 5),
    ("*", 6),
    ("/", 6),
    ("%in%", 7),
    ("%/%", 7),
    ("%%", 7),
    (":", 8),
    ("^", 10),
];
const UNARY: [(&str, u8); 3] = [("!", 3), ("-", 9), ("+", 9)];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expr {
    Number(f64),
    Truth(bool),
    Text(String),
    Name(String),
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    Brackets(Box<Expr>),
    /// A function, and its arguments with their names.
    Call(String, Vec<(Option<String>, Expr)>),
}

/// Reads what follows the `~`.
pub(super) fn parse(text: &str) -> Result<Expr, String> {
    let mut parser = Parser { rest: text, tokens: 0 };
    let expr = parser.expression(0, 0)?;
    if parser.rest.trim().is_empty() { Ok(expr) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    rest: &'a str,
    tokens: usize,
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '.' || c == '_'
}

impl Parser<'_> {
    fn take(&mut self, symbol: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(symbol);
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("it ends where {what} should be"),
            rest => format!("{what} should come before `{rest:.20}`"),
        }
    }

    /// An expression whose operators have at least this precedence.
    fn expression(&mut self, least: u8, depth: usize) -> Result<Expr, String> {
        self.tokens += 1;
        if depth > MAX_NESTING || self.tokens > MAX_TOKENS {
            return Err(format!(
                "it may have {MAX_TOKENS} parts, nested {MAX_NESTING} deep, and has more"
            ));
        }
        let mut left = match UNARY.iter().find(|(symbol, _)| self.take(symbol)) {
            Some(&(symbol, level)) => {
                Expr::Unary(symbol, self.expression(level.max(least.min(9)), depth + 1)?.into())
            }
            None => self.operand(depth)?,
        };
        while let Some(&(symbol, level)) =
            BINARY.iter().find(|(symbol, _)| self.rest.trim_start().starts_with(symbol))
            && level >= least
        {
            self.take(symbol);
            let right = self.expression(level + u8::from(symbol != "^"), depth + 1)?;
            left = Expr::Binary(symbol, left.into(), right.into());
        }
        Ok(left)
    }

    fn operand(&mut self, depth: usize) -> Result<Expr, String> {
        if self.take("(") {
            let inner = self.expression(0, depth + 1)?;
            return self
                .take(")")
                .then(|| Expr::Brackets(inner.into()))
                .ok_or(self.expected("`)`"));
        }
        if let Some(quote) = ["`", "\"", "'"].into_iter().find(|quote| self.take(quote)) {
            let (text, rest) =
                self.rest.split_once(quote).ok_or(format!("a {quote} is not closed"))?;
            self.rest = rest;
            return Ok(if quote == "`" {
                Expr::Name(text.into())
            } else {
                Expr::Text(text.into())
            });
        }
        self.rest = self.rest.trim_start();
        if self.rest.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
            && let Ok((number, length)) = fast_float2::parse_partial(self.rest)
        {
            self.rest = &self.rest[length..];
            return Ok(Expr::Number(number));
        }
        let (name, rest) =
            self.rest.split_at(self.rest.find(|c| !is_in_name(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        match name {
            "" => Err(self.expected("a column or a number")),
            "TRUE" | "FALSE" => Ok(Expr::Truth(name == "TRUE")),
            _ if self.take("(") => Ok(Expr::Call(name.into(), self.arguments(depth)?)),
            _ => Ok(Expr::Name(name.into())),
        }
    }

    fn arguments(&mut self, depth: usize) -> Result<Vec<(Option<String>, Expr)>, String> {
        let mut arguments = Vec::new();
        loop {
            arguments.push(match self.expression(0, depth + 1)? {
                Expr::Name(name) if self.take("=") => (Some(name), self.expression(0, depth + 1)?),
                value => (None, value),
            });
            if self.take(")") {
                return Ok(arguments);
            } else if !self.take(",") {
                return Err(self.expected("`)`"));
            }
        }
    }
}

impl Expr {
    /// Adds the columns that it reads. R's `T`, `F` and `pi` are constants only as arguments.
    pub fn names(&self, names: &mut Vec<String>) {
        match self {
            Self::Name(name) if !names.contains(name) && name != "pi" => names.push(name.clone()),
            Self::Unary(_, inner) | Self::Brackets(inner) => inner.names(names),
            Self::Binary(_, left, right) => [left, right].iter().for_each(|one| one.names(names)),
            Self::Call(_, arguments) => (arguments.iter())
                .filter(|(name, value)| name.is_none() || value.truth().is_none())
                .for_each(|(_, value)| value.names(names)),
            _ => {}
        }
    }

    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Truth(truth) => Some(*truth),
            Self::Name(name) if name == "T" || name == "F" => Some(name == "T"),
            _ => None,
        }
    }
}

/// A number as R writes it: to 15 digits, and with an exponent if that is shorter.
pub(super) fn written(x: f64) -> String {
    let rounded = rounded(x, 15);
    let (plain, short) = ((rounded + 0.0).to_string(), format!("{rounded:e}"));
    let Some((digits, exponent)) = short.split_once('e') else { return plain };
    let short = format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default());
    if short.len() < plain.len() { short } else { plain }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Number(x) => f.write_str(&written(*x)),
            Self::Truth(truth) => f.write_str(if *truth { "TRUE" } else { "FALSE" }),
            Self::Text(text) => write!(f, "\"{text}\""),
            Self::Name(name)
                if name.chars().all(is_in_name)
                    && name.starts_with(|c: char| c.is_alphabetic() || c == '.') =>
            {
                f.write_str(name)
            }
            Self::Name(name) => write!(f, "`{name}`"),
            Self::Unary(symbol, inner) => write!(f, "{symbol}{inner}"),
            Self::Binary(symbol @ ("^" | "/" | ":" | "%%" | "%/%"), left, right) => {
                write!(f, "{left}{symbol}{right}")
            }
            Self::Binary(symbol, left, right) => write!(f, "{left} {symbol} {right}"),
            Self::Brackets(inner) => write!(f, "({inner})"),
            Self::Call(function, arguments) => {
                let each = arguments.iter().map(|(name, value)| match name {
                    Some(name) => format!("{name} = {value}"),
                    None => value.to_string(),
                });
                write!(f, "{function}({})", each.collect::<Vec<_>>().join(", "))
            }
        }
    }
}
