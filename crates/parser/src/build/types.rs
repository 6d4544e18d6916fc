//! Types, with sizes for declarations and without for signatures.

use super::{Builder, Built, Children};
use crate::ast::{BoundKind, Expr, SizedType, TypeName, UnsizedType};
use crate::error::Fault;
use crate::grammar::{Pair, Rule};

/// The fault of `real y[N]`, with its current spelling.
pub(super) fn old_array(ty: &Pair, name: &Pair, dimensions: &Pair) -> Fault {
    Fault::OldArray(format!(
        "array{} {} {}",
        dimensions.as_str(),
        ty.as_str().trim(),
        name.as_str()
    ))
}

fn count(dimensions: &Pair) -> usize {
    1 + Children::of(dimensions.clone()).filter(|part| part.as_rule() == Rule::comma).count()
}

fn has_sizes(dimensions: &Pair) -> bool {
    Children::of(dimensions.clone()).listed().next().is_some()
}

impl Builder<'_> {
    /// `level` is the number of array dimensions and tuples around the type.
    pub(super) fn sized_type(&self, pair: Pair, level: usize) -> Built<SizedType> {
        let mut parts = self.type_parts(&pair, level)?;
        match pair.as_rule() {
            Rule::array_type => {
                let sizes = self.sizes(parts.one())?;
                let element = self.sized_type(parts.one(), level + sizes.len())?;
                Ok(SizedType::Array(sizes, Box::new(element)))
            }
            Rule::tuple_type => {
                let members = parts.listed().map(|member| self.sized_type(member, level + 1));
                Ok(SizedType::Tuple(members.collect::<Built<_>>()?))
            }
            _ => {
                let name = self.type_name(parts.one())?;
                let bounds = parts.next_if(Rule::bounds).map(|pair| self.bounds(name, pair));
                let bounds = bounds.transpose()?.unwrap_or_default();
                let dimensions = parts.next();
                if let Some(dimensions) = &dimensions {
                    self.refuse_brackets_on_scalar(name, dimensions)?;
                }
                let sizes =
                    dimensions.map(|pair| self.sizes(pair)).transpose()?.unwrap_or_default();
                if !name.size_counts().contains(&sizes.len()) {
                    return self.fail(Fault::SizeCount(name), &pair);
                }
                Ok(SizedType::Basic { name, span: self.span(&pair), sizes, bounds })
            }
        }
    }

    pub(super) fn unsized_type(&self, pair: Pair, level: usize) -> Built<UnsizedType> {
        let mut parts = self.type_parts(&pair, level)?;
        match pair.as_rule() {
            Rule::array_type => {
                let dimensions = parts.one();
                let count = count(&dimensions);
                if has_sizes(&dimensions) {
                    let spelling = format!("array[{}]", ",".repeat(count - 1));
                    return self.fail(Fault::SizedSignature(spelling), &dimensions);
                }
                let element = self.unsized_type(parts.one(), level + count)?;
                Ok(UnsizedType::Array(count, Box::new(element)))
            }
            Rule::tuple_type => {
                let members = parts.listed().map(|member| self.unsized_type(member, level + 1));
                Ok(UnsizedType::Tuple(members.collect::<Built<_>>()?))
            }
            _ => {
                let name = self.type_name(parts.one())?;
                let plain = name.unconstrained().spelling();
                let fault = match parts.next() {
                    None if name == name.unconstrained() => return Ok(UnsizedType::Basic(name)),
                    Some(part) if part.as_rule() == Rule::dimensions && !has_sizes(&part) => {
                        Fault::OldArray(format!("array{} {plain}", part.as_str()))
                    }
                    _ => Fault::SizedSignature(plain.into()),
                };
                self.fail(fault, &pair)
            }
        }
    }

    fn type_parts<'a>(&self, pair: &Pair<'a>, level: usize) -> Built<Children<'a>> {
        let limit = self.spliced.limits.nesting;
        if level > limit {
            return self.fail(Fault::NestedTooDeeply(limit), pair);
        }
        Ok(Children::of(pair.clone()))
    }

    fn type_name(&self, pair: Pair) -> Built<TypeName> {
        TypeName::from_spelling(pair.as_str()).ok_or_else(|| Fault::Complex.at(self.span(&pair)))
    }

    fn refuse_brackets_on_scalar(&self, name: TypeName, dimensions: &Pair) -> Built<()> {
        if !matches!(name, TypeName::Int | TypeName::Real) {
            return Ok(());
        }
        let spelling = format!("array{} {}", dimensions.as_str(), name.spelling());
        self.fail(Fault::OldArray(spelling), dimensions)
    }

    fn sizes(&self, dimensions: Pair) -> Built<Vec<Expr>> {
        let sizes = self.expressions(Children::of(dimensions.clone()))?;
        if sizes.len() < count(&dimensions) {
            return self.fail(Fault::MissingSize, &dimensions);
        }
        Ok(sizes)
    }

    fn bounds(&self, name: TypeName, pair: Pair) -> Built<Vec<(BoundKind, Expr)>> {
        let is_affine = |kind| matches!(kind, BoundKind::Offset | BoundKind::Multiplier);
        let mut bounds: Vec<(BoundKind, Expr)> = Vec::new();
        for bound in Children::of(pair).listed() {
            let mut parts = Children::of(bound);
            let word = parts.one();
            let kind = BoundKind::from_spelling(word.as_str()).expect("the grammar names bounds");
            if name != name.unconstrained() || (name == TypeName::Int && is_affine(kind)) {
                return self.fail(Fault::BoundNotTaken(name, kind.spelling()), &word);
            }
            let clashes = |other: BoundKind| other == kind || is_affine(other) != is_affine(kind);
            if let Some((other, _)) = bounds.iter().find(|(other, _)| clashes(*other)) {
                return self.fail(Fault::BoundsClash(kind.spelling(), other.spelling()), &word);
            }
            bounds.push((kind, self.expression(parts.one())?));
        }
        Ok(bounds)
    }
}
