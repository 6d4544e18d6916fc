//! The SIMD vector that kernels are written over, and its portable form.

use std::array::from_fn;
use std::ops::{Add, Div, Mul, Sub};

/// The most lanes that a register has.
pub const WIDEST: usize = 8;

/// A few `f64` lanes. Every method is inlined into the kernel, which has the processor's features.
pub trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    const LANES: usize;
    type Mask: Copy;

    /// Does `work` in a function of its own, which has the processor's features. A large kernel is
    /// then compiled once, however many callers it has. `work` must be `#[inline(always)]`.
    fn apart<T>(work: impl FnOnce() -> T) -> T;

    fn splat(x: f64) -> Self;
    fn from_fn(lane: impl FnMut(usize) -> f64) -> Self;
    fn lane(self, i: usize) -> f64;
    /// `self * b + c`, fused where the processor can.
    fn mul_add(self, b: Self, c: Self) -> Self;
    /// The same for one lane.
    fn scalar_mul_add(a: f64, b: f64, c: f64) -> f64;
    fn sqrt(self) -> Self;
    /// The smaller, or `other` if either is NaN.
    fn min(self, other: Self) -> Self;
    /// The larger, or `other` if either is NaN.
    fn max(self, other: Self) -> Self;
    fn less(self, other: Self) -> Self::Mask;
    fn less_equal(self, other: Self) -> Self::Mask;
    fn equal(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// The lanes that are set in both.
    fn both(a: Self::Mask, b: Self::Mask) -> Self::Mask;
    /// Bit `i` tells whether lane `i` is set.
    fn bits(mask: Self::Mask) -> u32;
    fn and_bits(self, bits: u64) -> Self;
    fn add_bits(self, bits: u64) -> Self;
    /// Moves the low bits to the exponent's place.
    fn shift_left_52(self) -> Self;
    fn shift_right_52(self) -> Self;

    /// # Safety
    /// `from` must point to `LANES` numbers.
    #[inline(always)]
    unsafe fn load(from: *const f64) -> Self {
        // SAFETY: a vector is `LANES` numbers, with no other invariant.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    /// # Safety
    /// `to` must point to `LANES` numbers.
    #[inline(always)]
    unsafe fn store(self, to: *mut f64) {
        // SAFETY: as for `load`.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.and_bits(u64::MAX >> 1)
    }

    #[inline(always)]
    fn negated(self) -> Self {
        self.add_bits(1 << 63)
    }

    /// The lanes that lie strictly between two numbers.
    #[inline(always)]
    fn between(self, low: f64, high: f64) -> Self::Mask {
        Self::both(Self::splat(low).less(self), self.less(Self::splat(high)))
    }

    #[inline(always)]
    fn all(mask: Self::Mask) -> bool {
        Self::bits(mask) == (1 << Self::LANES) - 1
    }

    #[inline(always)]
    fn any(mask: Self::Mask) -> bool {
        Self::bits(mask) != 0
    }

    /// The first `count` lanes of `self`, and the rest of `other`.
    #[inline(always)]
    fn first(self, count: usize, other: Self) -> Self {
        Self::select(
            Self::from_fn(|i| i as f64).less(Self::splat(count as i32 as f64)),
            self,
            other,
        )
    }

    #[inline(always)]
    fn sum(self) -> f64 {
        let (mut even, mut odd) = (self.lane(0), self.lane(1));
        for i in 1..Self::LANES / 2 {
            (even, odd) = (even + self.lane(2 * i), odd + self.lane(2 * i + 1));
        }
        even + odd
    }
}

/// Lanes in plain Rust, which the compiler maps to NEON or SSE2.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Portable<const N: usize>([f64; N]);

macro_rules! lanewise {
    ($($operator:ident $method:ident),*) => {$(
        impl<const N: usize> $operator for Portable<N> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(from_fn(|i| self.0[i].$method(other.0[i])))
            }
        }
    )*};
}

lanewise!(Add add, Sub sub, Mul mul, Div div);

/// Defines methods that are always inlined, each from one expression.
macro_rules! inlined {
    ($(fn $name:ident($($arguments:tt)*) -> $result:ty { $body:expr })*) => {$(
        #[inline(always)]
        fn $name($($arguments)*) -> $result {
            $body
        }
    )*};
}

impl<const N: usize> Vector for Portable<N> {
    const LANES: usize = N;
    type Mask = [bool; N];

    #[inline(never)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    inlined! {
        fn splat(x: f64) -> Self { Self([x; N]) }
        fn from_fn(lane: impl FnMut(usize) -> f64) -> Self { Self(from_fn(lane)) }
        fn lane(self, i: usize) -> f64 { self.0[i] }
        fn mul_add(self, b: Self, c: Self) -> Self { Self(from_fn(|i| Self::scalar_mul_add(self.0[i], b.0[i], c.0[i]))) }
        fn scalar_mul_add(a: f64, b: f64, c: f64) -> f64 { if cfg!(target_arch = "aarch64") { a.mul_add(b, c) } else { a * b + c } }
        fn sqrt(self) -> Self { Self(self.0.map(f64::sqrt)) }
        fn min(self, other: Self) -> Self { Self::select(self.less(other), self, other) }
        fn max(self, other: Self) -> Self { Self::select(other.less(self), self, other) }
        fn less(self, other: Self) -> [bool; N] { from_fn(|i| self.0[i] < other.0[i]) }
        fn less_equal(self, other: Self) -> [bool; N] { from_fn(|i| self.0[i] <= other.0[i]) }
        fn equal(self, other: Self) -> [bool; N] { from_fn(|i| self.0[i] == other.0[i]) }
        fn select(mask: [bool; N], yes: Self, no: Self) -> Self { Self(from_fn(|i| if mask[i] { yes.0[i] } else { no.0[i] })) }
        fn both(a: [bool; N], b: [bool; N]) -> [bool; N] { from_fn(|i| a[i] & b[i]) }
        fn bits(mask: [bool; N]) -> u32 { (0..N).map(|i| u32::from(mask[i]) << i).sum() }
        fn and_bits(self, bits: u64) -> Self { Self(self.0.map(|x| f64::from_bits(x.to_bits() & bits))) }
        fn add_bits(self, bits: u64) -> Self { Self(self.0.map(|x| f64::from_bits(x.to_bits().wrapping_add(bits)))) }
        fn shift_left_52(self) -> Self { Self(self.0.map(|x| f64::from_bits(x.to_bits() << 52))) }
        fn shift_right_52(self) -> Self { Self(self.0.map(|x| f64::from_bits(x.to_bits() >> 52))) }
    }
}

/// Two vectors as one. Their operations alternate, so each fills the other's waits in a long formula.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pair<V>(V, V);

macro_rules! pairwise {
    ($($operator:ident $method:ident),*) => {$(
        impl<V: Vector> $operator for Pair<V> {
            type Output = Self;
            inlined! { fn $method(self, other: Self) -> Self { Self(self.0.$method(other.0), self.1.$method(other.1)) } }
        }
    )*};
}

pairwise!(Add add, Sub sub, Mul mul, Div div);

impl<V: Vector> Vector for Pair<V> {
    const LANES: usize = 2 * V::LANES;
    type Mask = (V::Mask, V::Mask);

    #[inline(always)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        V::apart(work)
    }

    inlined! {
        fn splat(x: f64) -> Self { Self(V::splat(x), V::splat(x)) }
        fn from_fn(mut lane: impl FnMut(usize) -> f64) -> Self {
            Self(V::from_fn(&mut lane), V::from_fn(|i| lane(V::LANES + i)))
        }
        fn lane(self, i: usize) -> f64 { if i < V::LANES { self.0.lane(i) } else { self.1.lane(i - V::LANES) } }
        fn mul_add(self, b: Self, c: Self) -> Self { Self(self.0.mul_add(b.0, c.0), self.1.mul_add(b.1, c.1)) }
        fn scalar_mul_add(a: f64, b: f64, c: f64) -> f64 { V::scalar_mul_add(a, b, c) }
        fn sqrt(self) -> Self { Self(self.0.sqrt(), self.1.sqrt()) }
        fn min(self, other: Self) -> Self { Self(self.0.min(other.0), self.1.min(other.1)) }
        fn max(self, other: Self) -> Self { Self(self.0.max(other.0), self.1.max(other.1)) }
        fn less(self, other: Self) -> Self::Mask { (self.0.less(other.0), self.1.less(other.1)) }
        fn less_equal(self, other: Self) -> Self::Mask { (self.0.less_equal(other.0), self.1.less_equal(other.1)) }
        fn equal(self, other: Self) -> Self::Mask { (self.0.equal(other.0), self.1.equal(other.1)) }
        fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
            Self(V::select(mask.0, yes.0, no.0), V::select(mask.1, yes.1, no.1))
        }
        fn both(a: Self::Mask, b: Self::Mask) -> Self::Mask { (V::both(a.0, b.0), V::both(a.1, b.1)) }
        fn all(mask: Self::Mask) -> bool { V::all(V::both(mask.0, mask.1)) }
        fn bits(mask: Self::Mask) -> u32 { V::bits(mask.0) | V::bits(mask.1) << V::LANES }
        fn and_bits(self, bits: u64) -> Self { Self(self.0.and_bits(bits), self.1.and_bits(bits)) }
        fn add_bits(self, bits: u64) -> Self { Self(self.0.add_bits(bits), self.1.add_bits(bits)) }
        fn shift_left_52(self) -> Self { Self(self.0.shift_left_52(), self.1.shift_left_52()) }
        fn shift_right_52(self) -> Self { Self(self.0.shift_right_52(), self.1.shift_right_52()) }
    }
}
