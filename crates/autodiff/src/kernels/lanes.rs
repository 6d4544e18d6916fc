//! Safe loops over the processor's vectors, for blocks that run like calls side by side.
//!
//! Only what is inlined into [`Work::run`] has the processor's features. So whatever computes with a
//! vector there must be `#[inline(always)]`, or be set [apart](Vector::apart).

pub use super::math::{exp, log};
use super::vector::WIDEST;
pub use super::vector::{Portable, Vector};
#[cfg(target_arch = "x86_64")]
use super::x86::{Avx2, Avx512};
use crate::settings::{Kernels, Settings};

/// Work that is written once over any vector.
pub trait Work {
    type Output;

    fn run<V: Vector + Send + 'static>(self) -> Self::Output;
}

/// Does `work` on the kernels of `settings`, which are always ones that the processor has.
pub fn run<W: Work>(settings: Settings, work: W) -> W::Output {
    macro_rules! on {
        ($vector:ty) => {
            <$vector>::apart(
                #[inline(always)]
                || work.run::<$vector>(),
            )
        };
    }
    match settings.kernels() {
        #[cfg(target_arch = "x86_64")]
        Kernels::Avx512 => on!(Avx512),
        #[cfg(target_arch = "x86_64")]
        Kernels::Avx2 => on!(Avx2),
        _ => on!(Portable<2>),
    }
}

/// Does `work`, whose plain loops may then be vectorised with the processor's features.
#[inline(always)]
pub fn vectorised<T>(settings: Settings, work: impl FnOnce() -> T) -> T {
    struct Plain<F>(F);
    impl<T, F: FnOnce() -> T> Work for Plain<F> {
        type Output = T;

        #[inline(always)]
        fn run<V: Vector>(self) -> T {
            self.0()
        }
    }
    run(settings, Plain(work))
}

/// How many lanes the vectors have with which [`run`] works.
pub fn in_a_vector(settings: Settings) -> usize {
    struct Count;
    impl Work for Count {
        type Output = usize;

        fn run<V: Vector>(self) -> usize {
            V::LANES
        }
    }
    run(settings, Count)
}

/// The lanes of some vectors, end to end.
#[inline(always)]
pub fn numbers<V: Vector>(vectors: &[V]) -> &[f64] {
    // SAFETY: a vector is `LANES` numbers, with no other invariant.
    unsafe { std::slice::from_raw_parts(vectors.as_ptr().cast(), vectors.len() * V::LANES) }
}

/// Like [`numbers`].
#[inline(always)]
pub fn numbers_mut<V: Vector>(vectors: &mut [V]) -> &mut [f64] {
    // SAFETY: as for `numbers`.
    unsafe { std::slice::from_raw_parts_mut(vectors.as_mut_ptr().cast(), vectors.len() * V::LANES) }
}

/// The vector that begins at `numbers[at]`.
#[inline(always)]
pub fn load<V: Vector>(numbers: &[f64], at: usize) -> V {
    // SAFETY: the slice has `LANES` numbers.
    unsafe { V::load(numbers[at..at + V::LANES].as_ptr()) }
}

/// Writes a vector from `numbers[at]` on.
#[inline(always)]
pub fn store<V: Vector>(numbers: &mut [f64], at: usize, x: V) {
    // SAFETY: the slice has `LANES` numbers.
    unsafe { x.store(numbers[at..at + V::LANES].as_mut_ptr()) }
}

/// Gives the lanes of `mask` their values in `new`.
#[inline(always)]
pub fn replace<V: Vector>(x: &mut V, mask: V::Mask, new: V) {
    // Adding zero keeps the compiler from choosing a masked store, which is slow on AMD's processors.
    *x = V::select(mask, new, *x + V::splat(0.0));
}

/// The inverse of [`Vector::bits`].
#[inline(always)]
pub fn mask<V: Vector>(bits: u32) -> V::Mask {
    static FLAGS: [[f64; WIDEST]; 1 << WIDEST] = {
        let (mut flags, mut at) = ([[0.0; WIDEST]; 1 << WIDEST], 0);
        while at < WIDEST << WIDEST {
            flags[at / WIDEST][at % WIDEST] = ((at / WIDEST) >> (at % WIDEST) & 1) as f64;
            at += 1;
        }
        flags
    };
    V::splat(0.0).less(load(&FLAGS[bits as usize % FLAGS.len()], 0))
}
