//! The vectors of AVX2 and AVX-512.
//!
//! The intrinsics are sound to call because these types are named only by the entry points in the
//! parent module and in `lanes`, which run only on a processor that has their features.

use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::{Add, Div, Mul, Sub};

use super::vector::Vector;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Avx2(__m256d);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Avx512(__m512d);

/// Defines methods that are always inlined, each from one expression of intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident($($arguments:tt)*) -> $result:ty { $body:expr })*) => {$(
        #[inline(always)]
        fn $name($($arguments)*) -> $result {
            // SAFETY: see the top of the file. A register and an array of its lanes have one layout.
            unsafe { $body }
        }
    )*};
}

/// Defines [`Vector::apart`] with these features.
macro_rules! apart {
    ($features:literal) => {
        #[inline(always)]
        fn apart<T>(work: impl FnOnce() -> T) -> T {
            #[inline(never)]
            #[target_feature(enable = $features)]
            fn with_features<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: see the top of the file.
            unsafe { with_features(work) }
        }
    };
}

macro_rules! operators {
    ($vector:ident: $($operator:ident $method:ident $intrinsic:ident),*) => {$(
        impl $operator for $vector {
            type Output = Self;
            intrinsics! { fn $method(self, other: Self) -> Self { Self($intrinsic(self.0, other.0)) } }
        }
    )*};
}

operators!(Avx2: Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd, Div div _mm256_div_pd);
operators!(Avx512: Add add _mm512_add_pd, Sub sub _mm512_sub_pd, Mul mul _mm512_mul_pd, Div div _mm512_div_pd);

impl Vector for Avx2 {
    const LANES: usize = 4;
    type Mask = __m256d;

    apart!("avx2,fma");

    #[inline(always)]
    fn scalar_mul_add(a: f64, b: f64, c: f64) -> f64 {
        a.mul_add(b, c)
    }

    intrinsics! {
        fn splat(x: f64) -> Self { Self(_mm256_set1_pd(x)) }
        fn from_fn(mut f: impl FnMut(usize) -> f64) -> Self { Self(_mm256_setr_pd(f(0), f(1), f(2), f(3))) }
        fn lane(self, i: usize) -> f64 { transmute::<__m256d, [f64; 4]>(self.0)[i] }
        fn mul_add(self, b: Self, c: Self) -> Self { Self(_mm256_fmadd_pd(self.0, b.0, c.0)) }
        fn sqrt(self) -> Self { Self(_mm256_sqrt_pd(self.0)) }
        fn min(self, other: Self) -> Self { Self(_mm256_min_pd(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm256_max_pd(self.0, other.0)) }
        fn less(self, other: Self) -> __m256d { _mm256_cmp_pd::<_CMP_LT_OQ>(self.0, other.0) }
        fn less_equal(self, other: Self) -> __m256d { _mm256_cmp_pd::<_CMP_LE_OQ>(self.0, other.0) }
        fn equal(self, other: Self) -> __m256d { _mm256_cmp_pd::<_CMP_EQ_OQ>(self.0, other.0) }
        fn select(mask: __m256d, yes: Self, no: Self) -> Self { Self(_mm256_blendv_pd(no.0, yes.0, mask)) }
        fn both(a: __m256d, b: __m256d) -> __m256d { _mm256_and_pd(a, b) }
        fn bits(mask: __m256d) -> u32 { _mm256_movemask_pd(mask) as u32 }
        fn and_bits(self, bits: u64) -> Self { Self(_mm256_and_pd(self.0, _mm256_set1_pd(f64::from_bits(bits)))) }
        fn add_bits(self, bits: u64) -> Self {
            Self(_mm256_castsi256_pd(_mm256_add_epi64(_mm256_castpd_si256(self.0), _mm256_set1_epi64x(bits as i64))))
        }
        fn shift_left_52(self) -> Self { Self(_mm256_castsi256_pd(_mm256_slli_epi64::<52>(_mm256_castpd_si256(self.0)))) }
        fn shift_right_52(self) -> Self { Self(_mm256_castsi256_pd(_mm256_srli_epi64::<52>(_mm256_castpd_si256(self.0)))) }
    }
}

impl Vector for Avx512 {
    const LANES: usize = 8;
    type Mask = __mmask8;

    apart!("avx512f,avx2,fma");

    #[inline(always)]
    fn scalar_mul_add(a: f64, b: f64, c: f64) -> f64 {
        a.mul_add(b, c)
    }

    #[inline(always)]
    fn both(a: __mmask8, b: __mmask8) -> __mmask8 {
        a & b
    }

    #[inline(always)]
    fn bits(mask: __mmask8) -> u32 {
        mask.into()
    }

    intrinsics! {
        fn splat(x: f64) -> Self { Self(_mm512_set1_pd(x)) }
        fn from_fn(mut f: impl FnMut(usize) -> f64) -> Self {
            Self(_mm512_setr_pd(f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)))
        }
        fn lane(self, i: usize) -> f64 { transmute::<__m512d, [f64; 8]>(self.0)[i] }
        fn mul_add(self, b: Self, c: Self) -> Self { Self(_mm512_fmadd_pd(self.0, b.0, c.0)) }
        fn sqrt(self) -> Self { Self(_mm512_sqrt_pd(self.0)) }
        fn min(self, other: Self) -> Self { Self(_mm512_min_pd(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm512_max_pd(self.0, other.0)) }
        fn less(self, other: Self) -> __mmask8 { _mm512_cmp_pd_mask::<_CMP_LT_OQ>(self.0, other.0) }
        fn less_equal(self, other: Self) -> __mmask8 { _mm512_cmp_pd_mask::<_CMP_LE_OQ>(self.0, other.0) }
        fn equal(self, other: Self) -> __mmask8 { _mm512_cmp_pd_mask::<_CMP_EQ_OQ>(self.0, other.0) }
        fn select(mask: __mmask8, yes: Self, no: Self) -> Self { Self(_mm512_mask_blend_pd(mask, no.0, yes.0)) }
        fn and_bits(self, bits: u64) -> Self {
            Self(_mm512_castsi512_pd(_mm512_and_si512(_mm512_castpd_si512(self.0), _mm512_set1_epi64(bits as i64))))
        }
        fn add_bits(self, bits: u64) -> Self {
            Self(_mm512_castsi512_pd(_mm512_add_epi64(_mm512_castpd_si512(self.0), _mm512_set1_epi64(bits as i64))))
        }
        fn shift_left_52(self) -> Self { Self(_mm512_castsi512_pd(_mm512_slli_epi64::<52>(_mm512_castpd_si512(self.0)))) }
        fn shift_right_52(self) -> Self { Self(_mm512_castsi512_pd(_mm512_srli_epi64::<52>(_mm512_castpd_si512(self.0)))) }
    }
}
