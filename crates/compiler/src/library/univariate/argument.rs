//! The arguments of distributions: their domains, and how scalars and containers pair up.

use std::borrow::Cow;

use hmcc_autodiff::{Interval, Real};

use crate::library::Call;
use crate::stop::{Result, Stop};
use crate::value::{Value, show};

#[derive(Clone, Copy)]
pub struct Argument {
    /// Its role and then its name, such as "scale sigma".
    label: &'static str,
    pub is_int: bool,
    pub domain: Interval,
}

pub const fn real(label: &'static str, domain: Interval) -> Argument {
    Argument { label, is_int: false, domain }
}

pub const fn finite(label: &'static str) -> Argument {
    real(label, Interval::FINITE)
}

pub const fn positive(label: &'static str) -> Argument {
    real(label, Interval::POSITIVE_FINITE)
}

pub const fn int(label: &'static str, domain: Interval) -> Argument {
    Argument { label, is_int: true, domain }
}

pub const fn count(label: &'static str) -> Argument {
    int(label, Interval::NON_NEGATIVE)
}

/// A real outcome.
pub const fn outcome(domain: Interval) -> Argument {
    real("outcome y", domain)
}

impl Argument {
    pub fn name(&self) -> &'static str {
        self.label.rsplit(' ').next().unwrap_or_default()
    }

    /// The type and the name, for a signature.
    pub fn declaration(&self) -> String {
        format!("{} {}", if self.is_int { "ints" } else { "reals" }, self.name())
    }
}

/// Rejects the point unless `low <= high`.
pub fn require_order(
    call: &mut Call,
    (low_name, low): (&str, Real),
    (high_name, high): (&str, Real),
) -> Result<()> {
    call.require_that(low.less_equal(high), || {
        format!(
            "{low_name} is {}, but must be at most {high_name}, which is {}",
            show(low),
            show(high)
        )
    })
}

/// Checks each argument once, then maps `f` over the observations. A scalar is the same in each.
///
/// `values` are the last of `arguments`: a generator has no outcome, and sees NaN in its place.
pub fn each_observation<const N: usize, T>(
    call: &mut Call,
    arguments: &[Argument; N],
    values: &[Value],
    mut f: impl FnMut(&mut Call, [Real; N]) -> Result<T>,
) -> Result<Vec<T>> {
    let skipped = N - values.len();
    let mut row = [Real::NAN; N];
    let mut columns: Vec<(usize, Cow<[Real]>)> = Vec::new();
    for (i, value) in (skipped..).zip(values) {
        let Argument { label, domain, .. } = arguments[i];
        if value.is_scalar() {
            row[i] = value.real();
            call.require(row[i], domain, format_args!("the {label}"))?;
            continue;
        }
        let column = value.reals();
        if let Some((first, theirs)) =
            columns.first().filter(|(_, theirs)| theirs.len() != column.len())
        {
            let (first, theirs, ours) = (arguments[*first].label, theirs.len(), column.len());
            return Err(Stop::fault(format!(
                "the sizes differ: the {first} has {theirs} elements and the {label} has {ours}"
            )));
        }
        for (position, &x) in (1usize..).zip(column.iter()) {
            call.require(x, domain, format_args!("the {label}[{position}]"))?;
        }
        columns.push((i, column));
    }
    let observations = columns.first().map_or(1, |(_, column)| column.len());
    let mut results = Vec::with_capacity(observations);
    for observation in 0..observations {
        columns.iter().for_each(|(i, column)| row[*i] = column[observation]);
        results.push(f(call, row)?);
    }
    Ok(results)
}
