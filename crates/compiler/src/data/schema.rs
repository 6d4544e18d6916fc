//! What a program says of its data before it has any: enough to fill its variables from tables.

use hmcc_parser::Span;

use crate::flow::{self, Axes, Flow, INDEX, VALUE, VariableAxes};
use crate::program::Program;
use crate::shape::Element;
use crate::typed::{Declaration, Expr, ExprKind};
use crate::types::Type;

/// The declarations of the `data` block, and how the program uses them.
#[derive(Clone, Debug)]
pub struct Schema {
    /// The data variables, in order.
    pub data: Vec<DataVariable>,
    /// The axes that the variables refer to by index.
    pub axes: Vec<Axis>,
}

/// One variable of the `data` block.
#[derive(Clone, Debug)]
pub struct DataVariable {
    /// Its name.
    pub name: String,
    /// Its declaration.
    pub span: Span,
    /// Whether it holds ints.
    pub integer: bool,
    /// Whether it holds tuples.
    pub tuple: bool,
    /// The array dimensions, then a vector's length or a matrix's rows and columns.
    pub sizes: Vec<Extent>,
    /// The axis of each of those.
    pub axes: Vec<usize>,
    /// Its lower bound.
    pub lower: Option<Extent>,
    /// Its upper bound.
    pub upper: Option<Extent>,
    /// For an array of ints, the axis that its values may label.
    pub values: Option<usize>,
    /// Whether its values are used as indexes.
    pub index: bool,
    /// Whether it is the outcome of a categorical or an ordered family.
    pub category: bool,
    /// Where its values are first used as quantities, which an ordered outcome's are too.
    pub quantity: Option<Span>,
}

/// A size or a bound.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    /// A literal.
    Constant(f64),
    /// A scalar of the `data` block.
    Variable(String),
    /// Any other expression.
    Computed {
        /// As it is written.
        text: String,
        /// The variables that it reads.
        variables: Vec<String>,
    },
}

/// Dimensions that run over the same things, such as counties: those that share a size, or that the
/// same ints index.
#[derive(Clone, Debug, Default)]
pub struct Axis {
    /// The data ints that give its length.
    pub sizes: Vec<String>,
    /// The data and output variables that lie along it, each with the dimension, counted from zero.
    pub dimensions: Vec<(String, usize)>,
    /// The first use that may depend on the order of its elements, as `a[j - 1]` and `a[1]` do. If
    /// there is none, permuting the axis only permutes the results.
    pub ordered: Option<Span>,
    /// Whether the number of parameters depends on its length.
    pub sizes_parameters: bool,
}

impl Program {
    /// What the program says of its data.
    pub fn schema(&self) -> Schema {
        let typed = self.typed();
        let Axes { ordered, variables } = self.walk(Axes::new);
        let mut axes: Vec<Axis> =
            ordered.into_iter().map(|ordered| Axis { ordered, ..Axis::default() }).collect();
        for declaration in typed.data.iter().chain(typed.outputs()) {
            for (dimension, &axis) in variables[&declaration.slot].dims.iter().enumerate() {
                axes[axis].dimensions.push((declaration.name.clone(), dimension));
            }
        }
        for &axis in typed.parameters.iter().flat_map(|one| &variables[&one.slot].dims) {
            axes[axis].sizes_parameters = true;
        }
        let sizes = typed.parameters.iter().map(|one| (VALUE, flow::sizes(one.slot)));
        let sizing = Flow::new(typed).reach(&Vec::from_iter(sizes), VALUE | INDEX);
        for declaration in &typed.data {
            if let Some(axis) = variables[&declaration.slot].length {
                axes[axis].sizes.push(declaration.name.clone());
                axes[axis].sizes_parameters |= sizing[flow::value(declaration.slot)];
            }
        }
        let data = typed.data.iter().map(|one| self.data_variable(one, &variables[&one.slot]));
        Schema { data: data.collect(), axes }
    }

    fn data_variable(&self, declaration: &Declaration, axes: &VariableAxes) -> DataVariable {
        let Declaration { name, shape, span, .. } = declaration;
        let [lower, upper] = shape.bounds().map(|bound| bound.map(|bound| self.extent(bound)));
        let uses = axes.uses;
        DataVariable {
            name: name.clone(),
            span: *span,
            integer: matches!(shape.element, Element::Int),
            tuple: matches!(shape.element, Element::Tuple(_)),
            sizes: shape.sizes().into_iter().map(|size| self.extent(size)).collect(),
            axes: axes.dims.clone(),
            lower,
            upper,
            values: axes.values,
            index: uses.index,
            category: uses.category,
            quantity: uses.quantity,
        }
    }

    fn extent(&self, expr: &Expr) -> Extent {
        let names = &self.typed().names;
        match (&expr.kind, expr.literal()) {
            (_, Some(x)) => Extent::Constant(x),
            (ExprKind::Promote(inner), _) => self.extent(inner),
            (&ExprKind::Variable(slot), _) if matches!(expr.ty, Type::Int | Type::Real) => {
                Extent::Variable(names[slot].clone())
            }
            _ => Extent::Computed {
                text: self.files()[expr.span.file as usize].text[expr.span.range()].to_owned(),
                variables: expr.variables().map(|(slot, _)| names[slot].clone()).collect(),
            },
        }
    }
}
