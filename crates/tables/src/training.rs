//! The data of an earlier fit, whose labels and sizes new data must keep.

use hmcc_compiler::Data;

use crate::context::{Context, value_of};
use crate::inputs::coding::{Coding, LabelSet};

/// The data of the fit.
#[derive(Clone, Copy)]
pub(super) struct Training<'a> {
    pub data: &'a Data,
    pub coding: &'a Coding,
    /// The variables that new rows may lack.
    pub optional: &'a [String],
}

impl<'a> Training<'a> {
    /// Whether an axis must keep the length and the labels that it had in the fit.
    pub fn is_fixed(context: &Context, axis: usize) -> bool {
        let mut members = context.variables().filter(|(_, one)| one.values == Some(axis));
        context.schema.axes[axis].sizes_parameters || members.any(|(_, one)| one.axes[0] != axis)
    }

    pub fn labels(&self, context: &Context, axis: usize) -> Option<&'a LabelSet> {
        let dimensions = &context.schema.axes[axis].dimensions;
        let is_ours = |set: &&LabelSet| match set.variables.first() {
            Some(name) => context.names_axis(name, axis),
            // The headings of a matrix are no labels of the ints that index it.
            None => {
                set.dimensions.iter().any(|one| dimensions.contains(one))
                    && context.group_indexes(axis).next().is_none()
            }
        };
        self.coding.sets.iter().find(is_ours).filter(|_| Self::is_fixed(context, axis))
    }

    pub fn length(&self, context: &Context, axis: usize) -> Option<usize> {
        let sizes =
            context.schema.axes[axis].sizes.iter().filter_map(|size| self.data.get(size)?.number());
        let along = context.schema.axes[axis]
            .dimensions
            .iter()
            .filter_map(|(name, at)| self.data.get(name)?.dims().get(*at).copied());
        let bounds = context
            .group_indexes(axis)
            .filter_map(|(_, one)| value_of(one.upper.as_ref()?, self.data));
        sizes
            .chain(bounds)
            .map(|size| size as usize)
            .chain(along)
            .next()
            .filter(|_| Self::is_fixed(context, axis))
    }
}
