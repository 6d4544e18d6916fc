//! The lists of numbers and of indexes that array nodes refer to. Equal lists have one number, so that
//! nodes which read them can be shared.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Interval;

/// A list with its hash. Clones share the list.
#[derive(Clone, Default)]
pub(crate) struct List<T> {
    items: Arc<Vec<T>>,
    hash: u64,
}

/// Known numbers, one for each row.
pub(crate) type Column = List<f64>;
/// Positions in an array, counted from zero.
pub(crate) type Indexes = List<u32>;

pub(crate) trait Bits: Copy + Default {
    fn bits(self) -> u64;
}

impl Bits for f64 {
    #[inline]
    fn bits(self) -> u64 {
        self.to_bits()
    }
}

impl Bits for u32 {
    #[inline]
    fn bits(self) -> u64 {
        self.into()
    }
}

/// Folds one more item into a hash.
#[inline]
pub(crate) fn mix(hash: u64, bits: u64) -> u64 {
    let product = u128::from(hash ^ bits ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

impl<T: Bits> From<Vec<T>> for List<T> {
    fn from(items: Vec<T>) -> Self {
        let hash =
            (0..).zip(&items).fold(0u64, |sum, (i, x)| sum.wrapping_add(mix(i << 32, x.bits())));
        Self { items: Arc::new(items), hash }
    }
}

impl<T: Bits> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T: Bits> PartialEq for List<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.items, &other.items)
            || self.hash == other.hash
                && self.iter().map(|x| x.bits()).eq(other.iter().map(|x| x.bits()))
    }
}

impl<T: Bits> Eq for List<T> {}

impl<T> std::hash::Hash for List<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl<T> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "List({})", self.len())
    }
}

impl<T: Bits> List<T> {
    /// The items at these positions.
    pub fn at(&self, positions: &[u32]) -> Self {
        positions.iter().map(|&position| self[position as usize]).collect()
    }
}

impl Column {
    /// The least and the greatest number, or NaN for both if one is NaN.
    pub fn bounds(&self) -> Interval {
        let (mut low, mut high, mut has_nan) = (f64::INFINITY, f64::NEG_INFINITY, false);
        for &x in self.iter() {
            (low, high) = (if x < low { x } else { low }, if x > high { x } else { high });
            has_nan |= x.is_nan();
        }
        if has_nan { super::range::UNKNOWN } else { Interval::new(low, high) }
    }
}

/// Numbered lists.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table<T> {
    lists: Vec<List<T>>,
    numbers: FxHashMap<List<T>, u32>,
}

impl<T: Bits> Table<T> {
    pub fn number(&mut self, list: List<T>) -> u32 {
        *self.numbers.entry(list).or_insert_with_key(|list| {
            self.lists.push(list.clone());
            self.lists.len() as u32 - 1
        })
    }

    pub fn get(&self, number: u32) -> &List<T> {
        &self.lists[number as usize]
    }

    /// Frees all the lists but these, which keep their numbers.
    pub fn retain(&mut self, kept: impl Iterator<Item = u32>) {
        let mut is_kept = vec![false; self.lists.len()];
        kept.for_each(|number| is_kept[number as usize] = true);
        self.numbers.retain(|_, number| is_kept[*number as usize]);
        for (list, _) in self.lists.iter_mut().zip(is_kept).filter(|entry| !entry.1) {
            *list = List::default();
        }
    }
}
