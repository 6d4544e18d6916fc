//! Matrices and stacks in the caller's scratch.

use faer::MatMut;
use faer::dyn_stack::{MemStack, StackReq};

/// The numbers in a cache line.
const LINE: usize = 8;

/// Columns start on cache lines, and not a large power of two apart, where they would evict each other.
fn stride(rows: usize) -> usize {
    let stride = rows.next_multiple_of(LINE);
    if stride.is_multiple_of(128) { stride + LINE } else { stride }
}

/// Matrices of these sizes, which hold whatever was left in `work`.
pub(crate) fn matrices<const N: usize>(
    work: &mut Vec<f64>,
    sizes: [(usize, usize); N],
) -> [MatMut<'_, f64>; N] {
    let length = LINE + sizes.iter().map(|&(rows, columns)| stride(rows) * columns).sum::<usize>();
    if work.len() < length {
        *work = vec![0.0; length];
    }
    let start = work.as_ptr().align_offset(LINE * size_of::<f64>()).min(LINE);
    let mut rest = &mut work[start..];
    sizes.map(|(rows, columns)| {
        let numbers = rest.split_off_mut(..stride(rows) * columns).expect("there is room for all");
        MatMut::from_column_major_slice_with_stride_mut(numbers, rows, columns, stride(rows))
    })
}

/// A stack for faer's own temporaries.
pub(crate) fn stack(work: &mut Vec<f64>, needed: StackReq) -> &mut MemStack {
    work.clear();
    work.reserve(needed.unaligned_bytes_required().div_ceil(size_of::<f64>()));
    MemStack::new_any(work.spare_capacity_mut())
}
