//! AVX-512, in which a part is one register.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Isa, Part, Quad, with_intrinsics};
use crate::address::pointer;

#[derive(Clone, Copy)]
pub struct Avx512(());

/// Defines operations that are one instruction.
macro_rules! instructions {
    ($($name:ident($($operand:ident),*) = $intrinsic:expr;)*) => {
        with_intrinsics! {$(
            fn $name(self $(, $operand: Part)*) -> Part { transmute($intrinsic($(transmute($operand)),*)) }
        )*}
    };
}

macro_rules! comparisons {
    ($($name:ident = $intrinsic:expr;)*) => {
        with_intrinsics! {$(
            fn $name(self, a: Part, b: Part) -> u16 { $intrinsic(transmute(a), transmute(b)) }
        )*}
    };
}

impl Isa for Avx512 {
    #[inline(always)]
    unsafe fn assume() -> Self {
        Avx512(())
    }

    instructions! {
        add(a, b) = _mm512_add_epi32;
        sub(a, b) = _mm512_sub_epi32;
        mul(a, b) = _mm512_mullo_epi32;
        and(a, b) = _mm512_and_si512;
        or(a, b) = _mm512_or_si512;
        xor(a, b) = _mm512_xor_si512;
        shl(a, count) = _mm512_sllv_epi32;
        shr_s(a, count) = _mm512_srav_epi32;
        shr_u(a, count) = _mm512_srlv_epi32;
        min_s(a, b) = _mm512_min_epi32;
        min_u(a, b) = _mm512_min_epu32;
        max_s(a, b) = _mm512_max_epi32;
        max_u(a, b) = _mm512_max_epu32;
        abs(a) = _mm512_abs_epi32;

        fadd(a, b) = _mm512_add_ps;
        fsub(a, b) = _mm512_sub_ps;
        fmul(a, b) = _mm512_mul_ps;
        fdiv(a, b) = _mm512_div_ps;
        fmin(a, b) = _mm512_min_ps;
        fmax(a, b) = _mm512_max_ps;
        fma(a, b, c) = _mm512_fmadd_ps;
        sqrt(a) = _mm512_sqrt_ps;
        round(a) = _mm512_roundscale_ps::<_MM_FROUND_TO_NEAREST_INT>;
        floor(a) = _mm512_roundscale_ps::<_MM_FROUND_TO_NEG_INF>;
        ceil(a) = _mm512_roundscale_ps::<_MM_FROUND_TO_POS_INF>;
        trunc(a) = _mm512_roundscale_ps::<_MM_FROUND_TO_ZERO>;
        truncated_int(a) = _mm512_cvttps_epi32;
        nearest_int(a) = _mm512_cvtps_epi32;
        int_as_float(a) = _mm512_cvtepi32_ps;

        add16(a, b) = _mm512_add_epi16;
        sub16(a, b) = _mm512_sub_epi16;
        add_sat_u16(a, b) = _mm512_adds_epu16;
        sub_sat_u16(a, b) = _mm512_subs_epu16;
        mul16(a, b) = _mm512_mullo_epi16;
        mul_high_u16(a, b) = _mm512_mulhi_epu16;
        mul_high_s16(a, b) = _mm512_mulhi_epi16;
        mul_round16(a, b) = _mm512_mulhrs_epi16;
        min_s16(a, b) = _mm512_min_epi16;
        min_u16(a, b) = _mm512_min_epu16;
        max_s16(a, b) = _mm512_max_epi16;
        max_u16(a, b) = _mm512_max_epu16;
        mul_add16(a, b) = _mm512_madd_epi16;
        mul_add8(a, b) = _mm512_maddubs_epi16;
        add_sat_u8(a, b) = _mm512_adds_epu8;
        sub_sat_u8(a, b) = _mm512_subs_epu8;
        average_u8(a, b) = _mm512_avg_epu8;

        add64(a, b) = _mm512_add_epi64;
        sub64(a, b) = _mm512_sub_epi64;
        mul_words(a, b) = _mm512_mul_epu32;
        shl64(a, count) = _mm512_sllv_epi64;
        shr64(a, count) = _mm512_srlv_epi64;

        dadd(a, b) = _mm512_add_pd;
        dsub(a, b) = _mm512_sub_pd;
        dmul(a, b) = _mm512_mul_pd;
        ddiv(a, b) = _mm512_div_pd;
        dmin(a, b) = _mm512_min_pd;
        dmax(a, b) = _mm512_max_pd;
        dfma(a, b, c) = _mm512_fmadd_pd;
        dsqrt(a) = _mm512_sqrt_pd;
        dround(a) = _mm512_roundscale_pd::<_MM_FROUND_TO_NEAREST_INT>;
        dfloor(a) = _mm512_roundscale_pd::<_MM_FROUND_TO_NEG_INF>;
        dceil(a) = _mm512_roundscale_pd::<_MM_FROUND_TO_POS_INF>;
        dtrunc(a) = _mm512_roundscale_pd::<_MM_FROUND_TO_ZERO>;
        mul64(a, b) = _mm512_mullo_epi64;
    }

    comparisons! {
        equal = _mm512_cmpeq_epi32_mask;
        less_s = _mm512_cmplt_epi32_mask;
        less_u = _mm512_cmplt_epu32_mask;
        fequal = _mm512_cmp_ps_mask::<_CMP_EQ_OQ>;
        fless = _mm512_cmp_ps_mask::<_CMP_LT_OQ>;
        fless_equal = _mm512_cmp_ps_mask::<_CMP_LE_OQ>;
        funordered = _mm512_cmp_ps_mask::<_CMP_UNORD_Q>;
    }

    with_intrinsics! {
        fn splat(self, word: u32) -> Part {
            transmute(_mm512_set1_epi32(word as i32))
        }

        fn select(self, mask: u16, a: Part, b: Part) -> Part {
            transmute(_mm512_mask_blend_epi32(mask, transmute(b), transmute(a)))
        }

        fn select_quad(self, mask: u16, a: Quad, b: Quad) -> Quad {
            transmute(_mm_mask_blend_epi32(mask as u8, transmute(b), transmute(a)))
        }

        fn half_as_float(self, a: Part) -> Part {
            transmute(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(transmute(a))))
        }

        fn nearest_half(self, a: Part) -> Part {
            self.widen_halves(transmute(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(transmute(a))))
        }

        fn truncated_half(self, a: Part) -> Part {
            self.widen_halves(transmute(_mm512_cvtps_ph::<_MM_FROUND_TO_ZERO>(transmute(a))))
        }

        fn shl16(self, a: Part, count: u32) -> Part {
            transmute(_mm512_sllv_epi16(transmute(a), _mm512_set1_epi16(count as i16 & 15)))
        }

        fn shr_s16(self, a: Part, count: u32) -> Part {
            transmute(_mm512_srav_epi16(transmute(a), _mm512_set1_epi16(count as i16 & 15)))
        }

        fn shr_u16(self, a: Part, count: u32) -> Part {
            transmute(_mm512_srlv_epi16(transmute(a), _mm512_set1_epi16(count as i16 & 15)))
        }

        fn shuffle_bytes(self, a: Part, sources: u32) -> Part {
            let lane_starts = _mm512_set4_epi32(0x0c0c_0c0c, 0x0808_0808, 0x0404_0404, 0);
            let indices = _mm512_or_si512(transmute(self.splat(sources & 0x8383_8383)), lane_starts);
            transmute(_mm512_shuffle_epi8(transmute(a), indices))
        }

        fn pick(self, a: Part, b: Part, indices: Part) -> Part {
            transmute(_mm512_permutex2var_epi32(transmute(a), transmute(indices), transmute(b)))
        }

        fn join_quads(self, quads: [Quad; 4]) -> Part {
            let low = _mm256_set_m128i(transmute(quads[1]), transmute(quads[0]));
            let high = _mm256_set_m128i(transmute(quads[3]), transmute(quads[2]));
            transmute(_mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high))
        }

        fn widen_bytes(self, bytes: [u8; 16]) -> Part {
            transmute(_mm512_cvtepu8_epi32(transmute(bytes)))
        }

        fn widen_halves(self, halves: [u16; 16]) -> Part {
            transmute(_mm512_cvtepu16_epi32(transmute(halves)))
        }
    }

    #[inline(always)]
    fn flushed(self, floats: Part) -> Part {
        floats
    }

    #[inline(always)]
    fn flushed_doubles(self, doubles: Part) -> Part {
        doubles
    }

    #[inline(always)]
    unsafe fn load_masked(self, start: u64, mask: u16) -> Part {
        // SAFETY: the processor has the instruction, which reads only the lanes that the caller answers for.
        unsafe { transmute::<__m512i, Part>(_mm512_maskz_loadu_epi32(mask, pointer(start))) }
    }

    #[inline(always)]
    unsafe fn store_masked(self, start: u64, mask: u16, words: Part) {
        // SAFETY: the processor has the instruction, which writes only the lanes that the caller answers for.
        unsafe { _mm512_mask_storeu_epi32(pointer(start), mask, transmute::<Part, __m512i>(words)) }
    }
}
