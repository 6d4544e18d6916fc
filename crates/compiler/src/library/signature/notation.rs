//! Reads one signature.

use super::{Parameter, Pattern, Signature};
use crate::types::Type;

pub(super) fn read(text: &str) -> Option<Signature> {
    let mut reader = Reader(text);
    let mut parameters = reader.list(Reader::parameter)?;
    parameters.retain(|parameter| !matches!(parameter.pattern, Pattern::Function));
    let variadic = text.contains("...)");
    reader.take("->").then_some(())?;
    let result = reader.pattern()?;
    reader.0.is_empty().then_some(Signature { text: text.into(), parameters, variadic, result })
}

/// The text that is still to be read.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn take(&mut self, symbol: &str) -> bool {
        self.0.trim_start().strip_prefix(symbol).map(|rest| self.0 = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        self.0 = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        &text[..text.len() - self.0.len()]
    }

    /// Items in parentheses. A density's first is followed by a comma like the rest.
    fn list<T>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.take("(").then_some(())?;
        let mut items = Vec::new();
        while !self.take(")") {
            (items.is_empty() || self.take(",")).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn parameter(&mut self) -> Option<Parameter> {
        let data_only = self.take("data ");
        let pattern = self.pattern()?;
        self.word();
        Some(Parameter { data_only, pattern })
    }

    fn pattern(&mut self) -> Option<Pattern> {
        self.choices(|_| true)
    }

    /// Alternatives, for as long as `continues` holds of the text after a bar.
    fn choices(&mut self, continues: fn(&str) -> bool) -> Option<Pattern> {
        let mut choices = vec![self.single()?];
        while self.0.strip_prefix('|').is_some_and(continues) && self.take("|") {
            choices.push(self.single()?);
        }
        if choices.len() == 1 { choices.pop() } else { Some(Pattern::Either(choices)) }
    }

    fn single(&mut self) -> Option<Pattern> {
        use Pattern::{Array, Either, Exactly};
        if self.take("...") {
            return Some(Pattern::Function);
        }
        let array_of = |element| Array(Box::new(Exactly(element)));
        Some(match self.word() {
            "int" => Exactly(Type::Int),
            "real" => Exactly(Type::Real),
            "vector" => Exactly(Type::Vector),
            "row_vector" => Exactly(Type::RowVector),
            "matrix" => Exactly(Type::Matrix),
            "array" => self.array()?,
            "tuple" => {
                Pattern::Tuple(self.list(Self::parameter)?.into_iter().map(|p| p.pattern).collect())
            }
            "ints" => Either(vec![Exactly(Type::Int), array_of(Type::Int)]),
            "reals" => {
                let plain = [Type::Real, Type::Vector, Type::RowVector].map(Exactly);
                Either(plain.into_iter().chain([array_of(Type::Real)]).collect())
            }
            "vectors" => Pattern::Vectors,
            "T" if self.take(":") => Pattern::Variable(Some(Box::new(self.pattern()?))),
            "T" => Pattern::Variable(None),
            "each" => Pattern::Each,
            "each_int" => Pattern::EachInt,
            "draws" => Pattern::Draws(Type::Real),
            "int_draws" => Pattern::Draws(Type::Int),
            "vector_draws" => Pattern::VectorDraws,
            "function" => Pattern::Function,
            _ => return None,
        })
    }

    fn array(&mut self) -> Option<Pattern> {
        let (commas, rest) = self.0.strip_prefix('[')?.split_once(']')?;
        self.0 = rest;
        let element = self.choices(|rest| !rest.starts_with("array"))?;
        if commas == "..." {
            return Some(Pattern::Arrays(Box::new(element)));
        }
        Some(
            (0..=commas.matches(',').count())
                .fold(element, |inner, _| Pattern::Array(Box::new(inner))),
        )
    }
}
