//! AVX2, in which a part is two registers.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Isa, Part, Quad, with_intrinsics};
use crate::address::{element, pointer};

#[derive(Clone, Copy)]
pub struct Avx2(());

/// The results of an expression for the two halves of some parts, which it sees as any kind of vector.
macro_rules! halves {
    (|$($operand:ident),*| $result:expr) => {{
        $(let $operand = transmute::<Part, [__m256i; 2]>($operand);)*
        [
            { $(let $operand = transmute($operand[0]);)* $result },
            { $(let $operand = transmute($operand[1]);)* $result },
        ]
    }};
}

/// Defines operations that are one instruction for each half.
macro_rules! instructions {
    ($($name:ident($($operand:ident),*) = $intrinsic:expr;)*) => {
        with_intrinsics! {$(
            fn $name(self $(, $operand: Part)*) -> Part {
                transmute(halves!(|$($operand),*| $intrinsic($($operand),*)))
            }
        )*}
    };
}

macro_rules! comparisons {
    ($($name:ident($a:ident, $b:ident) = $signs:expr;)*) => {
        with_intrinsics! {$(
            fn $name(self, $a: Part, $b: Part) -> u16 {
                let [low, high] = halves!(|$a, $b| _mm256_movemask_ps($signs));
                (low | high << 8) as u16
            }
        )*}
    };
}

impl Avx2 {
    /// Each lane's bit of a mask, as its sign.
    #[inline(always)]
    fn signs(self, mask: u16) -> Part {
        const SHIFTS: Part = [31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16];
        self.shl(self.splat(mask.into()), SHIFTS)
    }

    with_intrinsics! {
        fn select_by_signs(self, signs: Part, a: Part, b: Part) -> Part {
            transmute(halves!(|signs, a, b| _mm256_blendv_ps(b, a, signs)))
        }

        fn permute(self, a: Part, indices: Part) -> Part {
            let [first, second] = transmute::<Part, [__m256i; 2]>(a);
            let from_first = transmute(halves!(|indices| _mm256_permutevar8x32_epi32(first, indices)));
            let from_second = transmute(halves!(|indices| _mm256_permutevar8x32_epi32(second, indices)));
            self.select_by_signs(self.shl(indices, self.splat(28)), from_second, from_first)
        }
    }
}

impl Isa for Avx2 {
    #[inline(always)]
    unsafe fn assume() -> Self {
        Avx2(())
    }

    instructions! {
        add(a, b) = _mm256_add_epi32;
        sub(a, b) = _mm256_sub_epi32;
        mul(a, b) = _mm256_mullo_epi32;
        and(a, b) = _mm256_and_si256;
        or(a, b) = _mm256_or_si256;
        xor(a, b) = _mm256_xor_si256;
        shl(a, count) = _mm256_sllv_epi32;
        shr_s(a, count) = _mm256_srav_epi32;
        shr_u(a, count) = _mm256_srlv_epi32;
        min_s(a, b) = _mm256_min_epi32;
        min_u(a, b) = _mm256_min_epu32;
        max_s(a, b) = _mm256_max_epi32;
        max_u(a, b) = _mm256_max_epu32;
        abs(a) = _mm256_abs_epi32;

        fadd(a, b) = _mm256_add_ps;
        fsub(a, b) = _mm256_sub_ps;
        fmul(a, b) = _mm256_mul_ps;
        fdiv(a, b) = _mm256_div_ps;
        fmin(a, b) = _mm256_min_ps;
        fmax(a, b) = _mm256_max_ps;
        fma(a, b, c) = _mm256_fmadd_ps;
        sqrt(a) = _mm256_sqrt_ps;
        round(a) = _mm256_round_ps::<_MM_FROUND_TO_NEAREST_INT>;
        floor(a) = _mm256_round_ps::<_MM_FROUND_TO_NEG_INF>;
        ceil(a) = _mm256_round_ps::<_MM_FROUND_TO_POS_INF>;
        trunc(a) = _mm256_round_ps::<_MM_FROUND_TO_ZERO>;
        truncated_int(a) = _mm256_cvttps_epi32;
        nearest_int(a) = _mm256_cvtps_epi32;
        int_as_float(a) = _mm256_cvtepi32_ps;

        add16(a, b) = _mm256_add_epi16;
        sub16(a, b) = _mm256_sub_epi16;
        add_sat_u16(a, b) = _mm256_adds_epu16;
        sub_sat_u16(a, b) = _mm256_subs_epu16;
        mul16(a, b) = _mm256_mullo_epi16;
        mul_high_u16(a, b) = _mm256_mulhi_epu16;
        mul_high_s16(a, b) = _mm256_mulhi_epi16;
        mul_round16(a, b) = _mm256_mulhrs_epi16;
        min_s16(a, b) = _mm256_min_epi16;
        min_u16(a, b) = _mm256_min_epu16;
        max_s16(a, b) = _mm256_max_epi16;
        max_u16(a, b) = _mm256_max_epu16;
        mul_add16(a, b) = _mm256_madd_epi16;
        mul_add8(a, b) = _mm256_maddubs_epi16;
        add_sat_u8(a, b) = _mm256_adds_epu8;
        sub_sat_u8(a, b) = _mm256_subs_epu8;
        average_u8(a, b) = _mm256_avg_epu8;

        add64(a, b) = _mm256_add_epi64;
        sub64(a, b) = _mm256_sub_epi64;
        mul_words(a, b) = _mm256_mul_epu32;
        shl64(a, count) = _mm256_sllv_epi64;
        shr64(a, count) = _mm256_srlv_epi64;

        dadd(a, b) = _mm256_add_pd;
        dsub(a, b) = _mm256_sub_pd;
        dmul(a, b) = _mm256_mul_pd;
        ddiv(a, b) = _mm256_div_pd;
        dmin(a, b) = _mm256_min_pd;
        dmax(a, b) = _mm256_max_pd;
        dfma(a, b, c) = _mm256_fmadd_pd;
        dsqrt(a) = _mm256_sqrt_pd;
        dround(a) = _mm256_round_pd::<_MM_FROUND_TO_NEAREST_INT>;
        dfloor(a) = _mm256_round_pd::<_MM_FROUND_TO_NEG_INF>;
        dceil(a) = _mm256_round_pd::<_MM_FROUND_TO_POS_INF>;
        dtrunc(a) = _mm256_round_pd::<_MM_FROUND_TO_ZERO>;
    }

    comparisons! {
        equal(a, b) = _mm256_castsi256_ps(_mm256_cmpeq_epi32(a, b));
        less_s(a, b) = _mm256_castsi256_ps(_mm256_cmpgt_epi32(b, a));
        fequal(a, b) = _mm256_cmp_ps::<_CMP_EQ_OQ>(a, b);
        fless(a, b) = _mm256_cmp_ps::<_CMP_LT_OQ>(a, b);
        fless_equal(a, b) = _mm256_cmp_ps::<_CMP_LE_OQ>(a, b);
        funordered(a, b) = _mm256_cmp_ps::<_CMP_UNORD_Q>(a, b);
    }

    with_intrinsics! {
        fn splat(self, word: u32) -> Part {
            transmute([_mm256_set1_epi32(word as i32); 2])
        }

        fn half_as_float(self, a: Part) -> Part {
            let [low, high] = transmute::<Part, [__m256i; 2]>(self.and(a, self.splat(0xffff)));
            let packed = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packus_epi32(low, high));
            let [low, high] = transmute::<__m256i, [__m128i; 2]>(packed);
            transmute([_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)])
        }

        fn nearest_half(self, a: Part) -> Part {
            transmute(halves!(|a| _mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(a))))
        }

        fn truncated_half(self, a: Part) -> Part {
            transmute(halves!(|a| _mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_ZERO>(a))))
        }

        fn shl16(self, a: Part, count: u32) -> Part {
            transmute(halves!(|a| _mm256_sll_epi16(a, _mm_cvtsi32_si128(count as i32 & 15))))
        }

        fn shr_s16(self, a: Part, count: u32) -> Part {
            transmute(halves!(|a| _mm256_sra_epi16(a, _mm_cvtsi32_si128(count as i32 & 15))))
        }

        fn shr_u16(self, a: Part, count: u32) -> Part {
            transmute(halves!(|a| _mm256_srl_epi16(a, _mm_cvtsi32_si128(count as i32 & 15))))
        }

        fn shuffle_bytes(self, a: Part, sources: u32) -> Part {
            const LANE_STARTS: [Quad; 4] = [[0, 0x0404_0404, 0x0808_0808, 0x0c0c_0c0c]; 4];
            let indices = self.or(self.splat(sources & 0x8383_8383), transmute(LANE_STARTS));
            transmute(halves!(|a, indices| _mm256_shuffle_epi8(a, indices)))
        }

        fn pick_in_quads(self, a: Part, b: Part, indices: Part) -> Part {
            let from_a = transmute(halves!(|a, indices| _mm256_permutevar_ps(a, indices)));
            let from_b = transmute(halves!(|b, indices| _mm256_permutevar_ps(b, indices)));
            self.select_by_signs(self.shl(indices, self.splat(27)), from_b, from_a)
        }

        fn join_quads(self, quads: [Quad; 4]) -> Part {
            let [a, b, c, d] = transmute::<[Quad; 4], [__m128i; 4]>(quads);
            transmute([_mm256_set_m128i(b, a), _mm256_set_m128i(d, c)])
        }

        fn widen_bytes(self, bytes: [u8; 16]) -> Part {
            let bytes: __m128i = transmute(bytes);
            transmute([_mm256_cvtepu8_epi32(bytes), _mm256_cvtepu8_epi32(_mm_srli_si128::<8>(bytes))])
        }

        fn widen_halves(self, halves: [u16; 16]) -> Part {
            let [low, high] = transmute::<[u16; 16], [__m128i; 2]>(halves);
            transmute([_mm256_cvtepu16_epi32(low), _mm256_cvtepu16_epi32(high)])
        }
    }

    #[inline(always)]
    fn less_u(self, a: Part, b: Part) -> u16 {
        !self.equal(self.max_u(a, b), a)
    }

    #[inline(always)]
    fn select(self, mask: u16, a: Part, b: Part) -> Part {
        self.select_by_signs(self.signs(mask), a, b)
    }

    #[inline(always)]
    fn pick(self, a: Part, b: Part, indices: Part) -> Part {
        let is_of_b = self.shl(indices, self.splat(27));
        self.select_by_signs(is_of_b, self.permute(b, indices), self.permute(a, indices))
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
        unsafe {
            let [low, high] = transmute::<Part, [__m256i; 2]>(self.signs(mask));
            let low = _mm256_maskload_epi32(pointer(start), low);
            let high = _mm256_maskload_epi32(pointer(element::<__m256i>(start, 1)), high);
            transmute::<[__m256i; 2], Part>([low, high])
        }
    }

    #[inline(always)]
    unsafe fn store_masked(self, start: u64, mask: u16, words: Part) {
        // SAFETY: the processor has the instruction, which writes only the lanes that the caller answers for.
        unsafe {
            let [signs, words] = transmute::<[Part; 2], [[__m256i; 2]; 2]>([self.signs(mask), words]);
            _mm256_maskstore_epi32(pointer(start), signs[0], words[0]);
            _mm256_maskstore_epi32(pointer(element::<__m256i>(start, 1)), signs[1], words[1]);
        }
    }
}
