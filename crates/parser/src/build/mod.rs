//! Builds the syntax tree from pest's pairs, and refuses what the grammar lets through.

mod expression;
mod statement;
mod types;

use std::cell::Cell;

use crate::ast::{Block, BlockKind, Function, Name, Parameter, Program};
use crate::ast::{Statement, StatementKind, is_reserved};
use crate::error::{Fault, SyntaxError};
use crate::grammar::{Pair, Pairs, Rule};
use crate::span::Span;
use crate::splice::Spliced;

type Built<T> = Result<T, SyntaxError>;

pub(crate) fn program(pairs: Pairs, spliced: &Spliced) -> Built<Program> {
    let builder = Builder { spliced, depth: Cell::new(0) };
    let mut program = Program::default();
    let mut previous = None;
    for block in pairs.flat_map(Pair::into_inner).filter(|pair| pair.as_rule() != Rule::EOI) {
        let mut parts = Children::of(block);
        let heading = parts.one();
        let words: Vec<_> = heading.as_str().split_ascii_whitespace().collect();
        let kind = BlockKind::from_spelling(&words.join(" ")).expect("the grammar names blocks");
        match previous.replace(kind) {
            Some(last) if last == kind => {
                return builder.fail(Fault::BlockRepeated(kind), &heading);
            }
            Some(last) if last > kind => {
                return builder.fail(Fault::BlockOrder(kind, last), &heading);
            }
            _ => {}
        }
        if kind == BlockKind::Functions {
            program.functions = parts.map(|pair| builder.function(pair)).collect::<Built<_>>()?;
        } else {
            program.blocks.push(builder.block(kind, parts)?);
        }
    }
    Ok(program)
}

/// The children of a pair, without the punctuation that only brackets or ends them.
struct Children<'a>(Pairs<'a>);

impl<'a> Children<'a> {
    fn of(pair: Pair<'a>) -> Self {
        Self(pair.into_inner())
    }

    /// The next part, which the grammar guarantees.
    fn one(&mut self) -> Pair<'a> {
        self.next().expect("the tree builder follows the grammar")
    }

    /// The next part, if it is of this rule.
    fn next_if(&mut self, rule: Rule) -> Option<Pair<'a>> {
        let mut ahead = Self(self.0.clone());
        let pair = ahead.next().filter(|pair| pair.as_rule() == rule)?;
        *self = ahead;
        Some(pair)
    }

    /// The parts that are left, without the commas between them.
    fn listed(self) -> impl Iterator<Item = Pair<'a>> {
        self.filter(|pair| pair.as_rule() != Rule::comma)
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Pair<'a>;

    fn next(&mut self) -> Option<Pair<'a>> {
        use Rule::*;
        self.0.find(|pair| {
            !matches!(
                pair.as_rule(),
                open_paren
                    | close_paren
                    | open_bracket
                    | close_bracket
                    | open_brace
                    | close_brace
                    | close_angle
                    | semicolon
                    | equals
                    | keyword_array
                    | keyword_tuple
                    | keyword_if
                    | keyword_else
                    | keyword_while
                    | keyword_for
                    | keyword_in
                    | keyword_profile
                    | keyword_return
            )
        })
    }
}

struct Builder<'a> {
    spliced: &'a Spliced,
    /// An upper bound on the levels of the tree above the node that is being built.
    depth: Cell<usize>,
}

impl Builder<'_> {
    fn span(&self, pair: &Pair) -> Span {
        // A rule that ends in something optional takes in the white space after it.
        let start = pair.as_span().start();
        self.spliced.span(start..start + pair.as_str().trim_ascii_end().len())
    }

    fn fail<T>(&self, fault: Fault, pair: &Pair) -> Built<T> {
        Err(fault.at(self.span(pair)))
    }

    /// Builds something that may add this many levels to the tree.
    fn deeper<T>(&self, levels: usize, span: Span, build: impl FnOnce() -> Built<T>) -> Built<T> {
        let above = self.depth.replace(self.depth.get() + levels);
        let limit = self.spliced.limits.depth;
        if self.depth.get() > limit {
            return Err(Fault::TooDeep(limit).at(Span { end: span.start, ..span }));
        }
        let built = build();
        self.depth.set(above);
        built
    }

    fn name(&self, pair: Pair) -> Built<Name> {
        let fault = match pair.as_str() {
            "lp__" => Fault::Removed("lp__", "target += ...;` or `target()"),
            word if is_reserved(word) => Fault::Reserved(word.into()),
            word => return Ok(Name { text: word.into(), span: self.span(&pair) }),
        };
        self.fail(fault, &pair)
    }

    fn block(&self, kind: BlockKind, parts: Children) -> Built<Block> {
        let statements = self.statements(parts)?;
        let computes = |statement: &Statement| match &statement.kind {
            StatementKind::Declare(_, variables) => {
                variables.iter().find_map(|(_, value)| value.as_ref()).map(|value| value.span)
            }
            StatementKind::Empty => None,
            _ => Some(statement.span),
        };
        if matches!(kind, BlockKind::Data | BlockKind::Parameters)
            && let Some(span) = statements.iter().find_map(computes)
        {
            return Err(Fault::OnlyDeclarations(kind).at(span));
        }
        Ok(Block { kind, statements })
    }

    fn function(&self, pair: Pair) -> Built<Function> {
        let mut parts = Children::of(pair);
        let returns = match parts.next_if(Rule::keyword_void) {
            Some(_) => None,
            None => Some(self.unsized_type(parts.one(), 0)?),
        };
        let name = self.name(parts.one())?;
        let mut function = Function { returns, name, parameters: Vec::new(), body: None };
        for part in parts.listed() {
            match part.as_rule() {
                Rule::parameter => function.parameters.push(self.parameter(part)?),
                Rule::empty => {}
                _ => function.body = Some(self.statement(part)?),
            }
        }
        Ok(function)
    }

    fn parameter(&self, pair: Pair) -> Built<Parameter> {
        let mut parts = Children::of(pair);
        let data_only = parts.next_if(Rule::keyword_data).is_some();
        let (ty, name) = (parts.one(), parts.one());
        if let Some(dimensions) = parts.next() {
            return self.fail(types::old_array(&ty, &name, &dimensions), &dimensions);
        }
        Ok(Parameter { data_only, ty: self.unsized_type(ty, 0)?, name: self.name(name)? })
    }
}
