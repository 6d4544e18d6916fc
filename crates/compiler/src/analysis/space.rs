//! The parameters, cut into the smallest parts that can each have a prior.

use hmcc_autodiff::Real;
use hmcc_parser::Span;
use rustc_hash::FxHashMap;

use crate::library::constraint;
use crate::shape::{Constraint, Element, Shape, Structure};
use crate::typed::Typed;
use crate::value::{Matrix, Value};

pub const UNBOUNDED: [Real; 2] = [Real::new(f64::NEG_INFINITY), Real::new(f64::INFINITY)];

/// One number, or one vector or matrix that its type holds together.
pub struct Part {
    /// The index of its parameter.
    pub variable: usize,
    /// The parameter's declaration.
    pub span: Span,
    pub numbers: Vec<Real>,
    /// How many unconstrained coordinates it has.
    pub coordinates: usize,
    pub domain: Domain,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    Between([Real; 2]),
    /// The number at this place in an ordered vector, which lies above the one before it.
    Ranked(usize, [Real; 2]),
    Whole(Structure),
}

impl Domain {
    pub fn bounds(self) -> Option<[Real; 2]> {
        match self {
            Self::Between(bounds) | Self::Ranked(_, bounds) => Some(bounds),
            Self::Whole(_) => None,
        }
    }
}

#[derive(Default)]
pub struct Space {
    pub parts: Vec<Part>,
    /// The part that each varying number belongs to.
    owners: FxHashMap<Real, usize>,
}

impl Space {
    /// `shapes` are the parameters' types, and `variables` hold their values.
    pub fn new(typed: &Typed, shapes: &[Shape], variables: &[Value]) -> Self {
        let mut space = Self::default();
        for (variable, (shape, declared)) in shapes.iter().zip(&typed.parameters).enumerate() {
            let value = &variables[declared.slot];
            let visited = shape.for_each_field("", value, &mut |_, shape, value| {
                let parts = parts(shape, &value.reals());
                let coordinates = constraint::coordinates(shape)? / parts.len().max(1);
                for (numbers, domain) in parts {
                    space.push(Part {
                        variable,
                        span: declared.span,
                        numbers,
                        coordinates,
                        domain,
                    });
                }
                Ok(())
            });
            visited.expect("the coordinates were counted before");
        }
        space
    }

    /// A part with nothing to vary, such as a simplex of size one, needs no prior.
    fn push(&mut self, part: Part) {
        let (index, before) = (self.parts.len(), self.owners.len());
        self.owners.extend(part.numbers.iter().filter(|x| x.node().is_some()).map(|&x| (x, index)));
        if self.owners.len() > before {
            self.parts.push(part);
        }
    }

    /// Whether the part with this index is in an ordered vector, and is not its first.
    pub fn follows(&self, part: usize) -> bool {
        self.parts.get(part).is_some_and(|part| matches!(part.domain, Domain::Ranked(1.., _)))
    }

    pub fn owner(&self, x: Real) -> Option<usize> {
        self.owners.get(&x).copied()
    }
}

fn parts(shape: &Shape, numbers: &[Real]) -> Vec<(Vec<Real>, Domain)> {
    let Constraint::Structure(structure) = shape.constraint else {
        let bounds = shape.bounds().map(|bound| bound.map(Value::reals));
        let end =
            |side: usize, i| bounds[side].as_ref().map_or(UNBOUNDED[side], |x| x[i % x.len()]);
        let part = |(i, &x)| (vec![x], Domain::Between([end(0, i), end(1, i)]));
        return numbers.iter().enumerate().map(part).collect();
    };
    let (rows, columns) = match shape.element {
        Element::Matrix(rows, columns) => (rows, columns),
        Element::Vector(size) => (size, 1),
        _ => unreachable!("only vectors and matrices have a structure"),
    };
    let simplexes = |x: &[Real], size| -> Vec<_> {
        x.chunks(size).map(|x| (x.to_vec(), Domain::Whole(Structure::Simplex))).collect()
    };
    let item = |x: &[Real]| match structure {
        Structure::Ordered | Structure::PositiveOrdered => {
            let least = if structure == Structure::Ordered { UNBOUNDED[0] } else { Real::ZERO };
            let below = std::iter::once(least).chain(x.iter().copied());
            let part = |(rank, (&x, below))| (vec![x], Domain::Ranked(rank, [below, UNBOUNDED[1]]));
            x.iter().zip(below).enumerate().map(part).collect()
        }
        Structure::ColumnStochastic => simplexes(x, rows),
        Structure::RowStochastic => {
            simplexes(Matrix::from_column_slice(rows, columns, x).transpose().as_slice(), columns)
        }
        _ => vec![(x.to_vec(), Domain::Whole(structure))],
    };
    numbers.chunks((rows * columns).max(1)).flat_map(item).collect()
}
