//! Vector instructions by family. iced numbers the widths of an instruction consecutively, so a family names its
//! 128-bit VEX and EVEX forms and the rest follow.

use iced_x86::Code;

use super::inst::{Isa, Size};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Family {
    vex: Code,
    evex: Code,
    /// Whether the EVEX form can broadcast one 32-bit word from memory; it then masks by 32-bit lanes too.
    pub broadcasts: bool,
}

/// The instruction `steps` after `code` in iced's numbering.
pub(super) fn step(code: Code, steps: usize) -> Code {
    Code::try_from(code as usize + steps).expect("the instruction has this form")
}

/// A form of the multiply-add.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Fused {
    pub negates_product: bool,
    pub negates_addend: bool,
    /// Which of the three inputs is the addend. The first is overwritten.
    pub addend: usize,
}

impl Fused {
    pub fn family(self) -> Family {
        let families = match (self.negates_product, self.negates_addend) {
            (false, false) => [FMADD231, FMADD132, FMADD213],
            (false, true) => [FMSUB231, FMSUB132, FMSUB213],
            (true, false) => [FNMADD231, FNMADD132, FNMADD213],
            (true, true) => [FNMSUB231, FNMSUB132, FNMSUB213],
        };
        families[self.addend]
    }
}

impl Isa {
    /// The form for the routine's full registers.
    pub fn code(self, family: Family) -> Code {
        step(self.narrow(family), self.size as usize - Size::Xmm as usize)
    }

    /// The 128-bit form.
    pub fn narrow(self, family: Family) -> Code {
        if self.evex { family.evex } else { family.vex }
    }

    /// Replaces one quad of a full register.
    pub fn insert_quad(self) -> Code {
        self.beyond_quad(
            Code::VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
            Code::EVEX_Vinsertf32x4_ymm_k1z_ymm_xmmm128_imm8,
        )
    }

    pub fn extract_quad(self) -> Code {
        self.beyond_quad(
            Code::VEX_Vextractf128_xmmm128_ymm_imm8,
            Code::EVEX_Vextractf32x4_xmmm128_k1z_ymm_imm8,
        )
    }

    pub fn broadcast_quad(self) -> Code {
        self.beyond_quad(
            Code::VEX_Vbroadcastf128_ymm_m128,
            Code::EVEX_Vbroadcastf32x4_ymm_k1z_m128,
        )
    }

    /// Takes the indices, then the value.
    pub fn permute(self) -> Code {
        self.beyond_quad(
            Code::VEX_Vpermd_ymm_ymm_ymmm256,
            Code::EVEX_Vpermd_ymm_k1z_ymm_ymmm256b32,
        )
    }

    /// An instruction whose narrowest form has 256 bits.
    fn beyond_quad(self, vex: Code, evex: Code) -> Code {
        if self.evex {
            step(evex, usize::from(self.size == Size::Zmm))
        } else {
            vex
        }
    }
}

macro_rules! families {
    ($($name:ident: $vex:ident, $evex:ident, $broadcasts:literal;)*) => {
        $(pub(super) const $name: Family = Family { vex: Code::$vex, evex: Code::$evex, broadcasts: $broadcasts };)*
    };
}

families! {
    PADDD: VEX_Vpaddd_xmm_xmm_xmmm128, EVEX_Vpaddd_xmm_k1z_xmm_xmmm128b32, true;
    PSUBD: VEX_Vpsubd_xmm_xmm_xmmm128, EVEX_Vpsubd_xmm_k1z_xmm_xmmm128b32, true;
    PMULLD: VEX_Vpmulld_xmm_xmm_xmmm128, EVEX_Vpmulld_xmm_k1z_xmm_xmmm128b32, true;
    PMINSD: VEX_Vpminsd_xmm_xmm_xmmm128, EVEX_Vpminsd_xmm_k1z_xmm_xmmm128b32, true;
    PMINUD: VEX_Vpminud_xmm_xmm_xmmm128, EVEX_Vpminud_xmm_k1z_xmm_xmmm128b32, true;
    PMAXSD: VEX_Vpmaxsd_xmm_xmm_xmmm128, EVEX_Vpmaxsd_xmm_k1z_xmm_xmmm128b32, true;
    PMAXUD: VEX_Vpmaxud_xmm_xmm_xmmm128, EVEX_Vpmaxud_xmm_k1z_xmm_xmmm128b32, true;
    PABSD: VEX_Vpabsd_xmm_xmmm128, EVEX_Vpabsd_xmm_k1z_xmmm128b32, true;
    PSLLVD: VEX_Vpsllvd_xmm_xmm_xmmm128, EVEX_Vpsllvd_xmm_k1z_xmm_xmmm128b32, true;
    PSRAVD: VEX_Vpsravd_xmm_xmm_xmmm128, EVEX_Vpsravd_xmm_k1z_xmm_xmmm128b32, true;
    PSRLVD: VEX_Vpsrlvd_xmm_xmm_xmmm128, EVEX_Vpsrlvd_xmm_k1z_xmm_xmmm128b32, true;
    PMULDQ: VEX_Vpmuldq_xmm_xmm_xmmm128, EVEX_Vpmuldq_xmm_k1z_xmm_xmmm128b64, false;
    PMULUDQ: VEX_Vpmuludq_xmm_xmm_xmmm128, EVEX_Vpmuludq_xmm_k1z_xmm_xmmm128b64, false;
    PADDQ: VEX_Vpaddq_xmm_xmm_xmmm128, EVEX_Vpaddq_xmm_k1z_xmm_xmmm128b64, false;
    PSUBQ: VEX_Vpsubq_xmm_xmm_xmmm128, EVEX_Vpsubq_xmm_k1z_xmm_xmmm128b64, false;
    PMULLQ: INVALID, EVEX_Vpmullq_xmm_k1z_xmm_xmmm128b64, false;
    PSLLQ: VEX_Vpsllq_xmm_xmm_imm8, EVEX_Vpsllq_xmm_k1z_xmmm128b64_imm8, false;
    PSLLVQ: VEX_Vpsllvq_xmm_xmm_xmmm128, EVEX_Vpsllvq_xmm_k1z_xmm_xmmm128b64, false;
    PSRLVQ: VEX_Vpsrlvq_xmm_xmm_xmmm128, EVEX_Vpsrlvq_xmm_k1z_xmm_xmmm128b64, false;
    PCMPGTQ: VEX_Vpcmpgtq_xmm_xmm_xmmm128, EVEX_Vpcmpgtq_kr_k1_xmm_xmmm128b64, false;
    PROLQ: INVALID, EVEX_Vprolq_xmm_k1z_xmmm128b64_imm8, false;
    PROLD: INVALID, EVEX_Vprold_xmm_k1z_xmmm128b32_imm8, true;
    PADDW: VEX_Vpaddw_xmm_xmm_xmmm128, EVEX_Vpaddw_xmm_k1z_xmm_xmmm128, false;
    PSUBW: VEX_Vpsubw_xmm_xmm_xmmm128, EVEX_Vpsubw_xmm_k1z_xmm_xmmm128, false;
    PADDUSW: VEX_Vpaddusw_xmm_xmm_xmmm128, EVEX_Vpaddusw_xmm_k1z_xmm_xmmm128, false;
    PSUBUSW: VEX_Vpsubusw_xmm_xmm_xmmm128, EVEX_Vpsubusw_xmm_k1z_xmm_xmmm128, false;
    PMULLW: VEX_Vpmullw_xmm_xmm_xmmm128, EVEX_Vpmullw_xmm_k1z_xmm_xmmm128, false;
    PMULHUW: VEX_Vpmulhuw_xmm_xmm_xmmm128, EVEX_Vpmulhuw_xmm_k1z_xmm_xmmm128, false;
    PMULHW: VEX_Vpmulhw_xmm_xmm_xmmm128, EVEX_Vpmulhw_xmm_k1z_xmm_xmmm128, false;
    PMULHRSW: VEX_Vpmulhrsw_xmm_xmm_xmmm128, EVEX_Vpmulhrsw_xmm_k1z_xmm_xmmm128, false;
    PMINSW: VEX_Vpminsw_xmm_xmm_xmmm128, EVEX_Vpminsw_xmm_k1z_xmm_xmmm128, false;
    PMINUW: VEX_Vpminuw_xmm_xmm_xmmm128, EVEX_Vpminuw_xmm_k1z_xmm_xmmm128, false;
    PMAXSW: VEX_Vpmaxsw_xmm_xmm_xmmm128, EVEX_Vpmaxsw_xmm_k1z_xmm_xmmm128, false;
    PMAXUW: VEX_Vpmaxuw_xmm_xmm_xmmm128, EVEX_Vpmaxuw_xmm_k1z_xmm_xmmm128, false;
    PDPWSSD: VEX_Vpdpwssd_xmm_xmm_xmmm128, EVEX_Vpdpwssd_xmm_k1z_xmm_xmmm128b32, true;
    PMADDWD: VEX_Vpmaddwd_xmm_xmm_xmmm128, EVEX_Vpmaddwd_xmm_k1z_xmm_xmmm128, false;
    PMADDUBSW: VEX_Vpmaddubsw_xmm_xmm_xmmm128, EVEX_Vpmaddubsw_xmm_k1z_xmm_xmmm128, false;
    PADDUSB: VEX_Vpaddusb_xmm_xmm_xmmm128, EVEX_Vpaddusb_xmm_k1z_xmm_xmmm128, false;
    PSUBUSB: VEX_Vpsubusb_xmm_xmm_xmmm128, EVEX_Vpsubusb_xmm_k1z_xmm_xmmm128, false;
    PAVGB: VEX_Vpavgb_xmm_xmm_xmmm128, EVEX_Vpavgb_xmm_k1z_xmm_xmmm128, false;
    PSHUFB: VEX_Vpshufb_xmm_xmm_xmmm128, EVEX_Vpshufb_xmm_k1z_xmm_xmmm128, false;
    ADDPS: VEX_Vaddps_xmm_xmm_xmmm128, EVEX_Vaddps_xmm_k1z_xmm_xmmm128b32, true;
    SUBPS: VEX_Vsubps_xmm_xmm_xmmm128, EVEX_Vsubps_xmm_k1z_xmm_xmmm128b32, true;
    MULPS: VEX_Vmulps_xmm_xmm_xmmm128, EVEX_Vmulps_xmm_k1z_xmm_xmmm128b32, true;
    DIVPS: VEX_Vdivps_xmm_xmm_xmmm128, EVEX_Vdivps_xmm_k1z_xmm_xmmm128b32, true;
    MINPS: VEX_Vminps_xmm_xmm_xmmm128, EVEX_Vminps_xmm_k1z_xmm_xmmm128b32, true;
    MAXPS: VEX_Vmaxps_xmm_xmm_xmmm128, EVEX_Vmaxps_xmm_k1z_xmm_xmmm128b32, true;
    SQRTPS: VEX_Vsqrtps_xmm_xmmm128, EVEX_Vsqrtps_xmm_k1z_xmmm128b32, true;
    ADDPD: VEX_Vaddpd_xmm_xmm_xmmm128, EVEX_Vaddpd_xmm_k1z_xmm_xmmm128b64, false;
    SUBPD: VEX_Vsubpd_xmm_xmm_xmmm128, EVEX_Vsubpd_xmm_k1z_xmm_xmmm128b64, false;
    MULPD: VEX_Vmulpd_xmm_xmm_xmmm128, EVEX_Vmulpd_xmm_k1z_xmm_xmmm128b64, false;
    DIVPD: VEX_Vdivpd_xmm_xmm_xmmm128, EVEX_Vdivpd_xmm_k1z_xmm_xmmm128b64, false;
    MINPD: VEX_Vminpd_xmm_xmm_xmmm128, EVEX_Vminpd_xmm_k1z_xmm_xmmm128b64, false;
    MAXPD: VEX_Vmaxpd_xmm_xmm_xmmm128, EVEX_Vmaxpd_xmm_k1z_xmm_xmmm128b64, false;
    SQRTPD: VEX_Vsqrtpd_xmm_xmmm128, EVEX_Vsqrtpd_xmm_k1z_xmmm128b64, false;
    CVTDQ2PS: VEX_Vcvtdq2ps_xmm_xmmm128, EVEX_Vcvtdq2ps_xmm_k1z_xmmm128b32, true;
    CVTPS2DQ: VEX_Vcvtps2dq_xmm_xmmm128, EVEX_Vcvtps2dq_xmm_k1z_xmmm128b32, true;
    CVTTPS2DQ: VEX_Vcvttps2dq_xmm_xmmm128, EVEX_Vcvttps2dq_xmm_k1z_xmmm128b32, true;
    CVTPH2PS: VEX_Vcvtph2ps_xmm_xmmm64, EVEX_Vcvtph2ps_xmm_k1z_xmmm64, false;
    CVTPS2PH: VEX_Vcvtps2ph_xmmm64_xmm_imm8, EVEX_Vcvtps2ph_xmmm64_k1z_xmm_imm8, false;
    CVTPS2PD: VEX_Vcvtps2pd_xmm_xmmm64, EVEX_Vcvtps2pd_xmm_k1z_xmmm64b32, false;
    CVTDQ2PD: VEX_Vcvtdq2pd_xmm_xmmm64, EVEX_Vcvtdq2pd_xmm_k1z_xmmm64b32, false;
    CVTPD2PS: VEX_Vcvtpd2ps_xmm_xmmm128, EVEX_Vcvtpd2ps_xmm_k1z_xmmm128b64, false;
    CVTTPD2DQ: VEX_Vcvttpd2dq_xmm_xmmm128, EVEX_Vcvttpd2dq_xmm_k1z_xmmm128b64, false;
    CMPPS: VEX_Vcmpps_xmm_xmm_xmmm128_imm8, EVEX_Vcmpps_kr_k1_xmm_xmmm128b32_imm8, true;
    CMPPD: VEX_Vcmppd_xmm_xmm_xmmm128_imm8, EVEX_Vcmppd_kr_k1_xmm_xmmm128b64_imm8, false;
    UNPCKLPS: VEX_Vunpcklps_xmm_xmm_xmmm128, EVEX_Vunpcklps_xmm_k1z_xmm_xmmm128b32, true;
    UNPCKHPS: VEX_Vunpckhps_xmm_xmm_xmmm128, EVEX_Vunpckhps_xmm_k1z_xmm_xmmm128b32, true;
    SHUFPS: VEX_Vshufps_xmm_xmm_xmmm128_imm8, EVEX_Vshufps_xmm_k1z_xmm_xmmm128b32_imm8, true;
    PERMILPS: VEX_Vpermilps_xmm_xmm_xmmm128, EVEX_Vpermilps_xmm_k1z_xmm_xmmm128b32, true;
    PMOVZXBD: VEX_Vpmovzxbd_xmm_xmmm32, EVEX_Vpmovzxbd_xmm_k1z_xmmm32, false;
    PMOVZXWD: VEX_Vpmovzxwd_xmm_xmmm64, EVEX_Vpmovzxwd_xmm_k1z_xmmm64, false;
    PMOVZXDQ: VEX_Vpmovzxdq_xmm_xmmm64, EVEX_Vpmovzxdq_xmm_k1z_xmmm64, false;
    BROADCASTSS: VEX_Vbroadcastss_xmm_m32, EVEX_Vbroadcastss_xmm_k1z_xmmm32, false;
    PBROADCASTD: VEX_Vpbroadcastd_xmm_xmmm32, EVEX_Vpbroadcastd_xmm_k1z_xmmm32, false;
    PGATHERDQ: INVALID, EVEX_Vpgatherdq_xmm_k1_vm32x, false;
    PGATHERDD: VEX_Vpgatherdd_xmm_vm32x_xmm, EVEX_Vpgatherdd_xmm_k1_vm32x, false;
    FMADD213PD: VEX_Vfmadd213pd_xmm_xmm_xmmm128, EVEX_Vfmadd213pd_xmm_k1z_xmm_xmmm128b64, false;
    FMADD132: VEX_Vfmadd132ps_xmm_xmm_xmmm128, EVEX_Vfmadd132ps_xmm_k1z_xmm_xmmm128b32, true;
    FMADD213: VEX_Vfmadd213ps_xmm_xmm_xmmm128, EVEX_Vfmadd213ps_xmm_k1z_xmm_xmmm128b32, true;
    FMADD231: VEX_Vfmadd231ps_xmm_xmm_xmmm128, EVEX_Vfmadd231ps_xmm_k1z_xmm_xmmm128b32, true;
    FMSUB132: VEX_Vfmsub132ps_xmm_xmm_xmmm128, EVEX_Vfmsub132ps_xmm_k1z_xmm_xmmm128b32, true;
    FMSUB213: VEX_Vfmsub213ps_xmm_xmm_xmmm128, EVEX_Vfmsub213ps_xmm_k1z_xmm_xmmm128b32, true;
    FMSUB231: VEX_Vfmsub231ps_xmm_xmm_xmmm128, EVEX_Vfmsub231ps_xmm_k1z_xmm_xmmm128b32, true;
    FNMADD132: VEX_Vfnmadd132ps_xmm_xmm_xmmm128, EVEX_Vfnmadd132ps_xmm_k1z_xmm_xmmm128b32, true;
    FNMADD213: VEX_Vfnmadd213ps_xmm_xmm_xmmm128, EVEX_Vfnmadd213ps_xmm_k1z_xmm_xmmm128b32, true;
    FNMADD231: VEX_Vfnmadd231ps_xmm_xmm_xmmm128, EVEX_Vfnmadd231ps_xmm_k1z_xmm_xmmm128b32, true;
    FNMSUB132: VEX_Vfnmsub132ps_xmm_xmm_xmmm128, EVEX_Vfnmsub132ps_xmm_k1z_xmm_xmmm128b32, true;
    FNMSUB213: VEX_Vfnmsub213ps_xmm_xmm_xmmm128, EVEX_Vfnmsub213ps_xmm_k1z_xmm_xmmm128b32, true;
    FNMSUB231: VEX_Vfnmsub231ps_xmm_xmm_xmmm128, EVEX_Vfnmsub231ps_xmm_k1z_xmm_xmmm128b32, true;
    PAND: VEX_Vpand_xmm_xmm_xmmm128, EVEX_Vpandd_xmm_k1z_xmm_xmmm128b32, true;
    PANDN: VEX_Vpandn_xmm_xmm_xmmm128, EVEX_Vpandnd_xmm_k1z_xmm_xmmm128b32, true;
    POR: VEX_Vpor_xmm_xmm_xmmm128, EVEX_Vpord_xmm_k1z_xmm_xmmm128b32, true;
    PXOR: VEX_Vpxor_xmm_xmm_xmmm128, EVEX_Vpxord_xmm_k1z_xmm_xmmm128b32, true;
    PSLLD: VEX_Vpslld_xmm_xmm_imm8, EVEX_Vpslld_xmm_k1z_xmmm128b32_imm8, true;
    PSRAD: VEX_Vpsrad_xmm_xmm_imm8, EVEX_Vpsrad_xmm_k1z_xmmm128b32_imm8, true;
    PSRLD: VEX_Vpsrld_xmm_xmm_imm8, EVEX_Vpsrld_xmm_k1z_xmmm128b32_imm8, true;
    PSLLW: VEX_Vpsllw_xmm_xmm_imm8, EVEX_Vpsllw_xmm_k1z_xmmm128_imm8, false;
    PSRAW: VEX_Vpsraw_xmm_xmm_imm8, EVEX_Vpsraw_xmm_k1z_xmmm128_imm8, false;
    PSRLW: VEX_Vpsrlw_xmm_xmm_imm8, EVEX_Vpsrlw_xmm_k1z_xmmm128_imm8, false;
    PSRLQ: VEX_Vpsrlq_xmm_xmm_imm8, EVEX_Vpsrlq_xmm_k1z_xmmm128b64_imm8, false;
    PERMILPS_CONSTANT: VEX_Vpermilps_xmm_xmmm128_imm8, EVEX_Vpermilps_xmm_k1z_xmmm128b32_imm8, true;
    ROUNDPS: VEX_Vroundps_xmm_xmmm128_imm8, EVEX_Vrndscaleps_xmm_k1z_xmmm128b32_imm8, true;
    ROUNDPD: VEX_Vroundpd_xmm_xmmm128_imm8, EVEX_Vrndscalepd_xmm_k1z_xmmm128b64_imm8, false;
    LOAD: VEX_Vmovups_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128, false;
    STORE: VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm, false;
    PCMPEQD: VEX_Vpcmpeqd_xmm_xmm_xmmm128, INVALID, false;
    PCMPGTD: VEX_Vpcmpgtd_xmm_xmm_xmmm128, INVALID, false;
    BLENDVPS: VEX_Vblendvps_xmm_xmm_xmmm128_xmm, INVALID, false;
    PBLENDD: VEX_Vpblendd_xmm_xmm_xmmm128_imm8, INVALID, false;
    TESTPS: VEX_Vtestps_xmm_xmmm128, INVALID, false;
    MASKED_LOAD: VEX_Vmaskmovps_xmm_xmm_m128, INVALID, false;
    MASKED_STORE: VEX_Vmaskmovps_m128_xmm_xmm, INVALID, false;
    PCMPD: INVALID, EVEX_Vpcmpd_kr_k1_xmm_xmmm128b32_imm8, true;
    PCMPUD: INVALID, EVEX_Vpcmpud_kr_k1_xmm_xmmm128b32_imm8, true;
    PTESTMD: INVALID, EVEX_Vptestmd_kr_k1_xmm_xmmm128b32, true;
    PTESTNMD: INVALID, EVEX_Vptestnmd_kr_k1_xmm_xmmm128b32, true;
    PTERNLOGD: INVALID, EVEX_Vpternlogd_xmm_k1z_xmm_xmmm128b32_imm8, true;
    PBLENDMD: INVALID, EVEX_Vpblendmd_xmm_k1z_xmm_xmmm128b32, true;
    PERMI2D: INVALID, EVEX_Vpermi2d_xmm_k1z_xmm_xmmm128b32, true;
    PLZCNTD: INVALID, EVEX_Vplzcntd_xmm_k1z_xmmm128b32, true;
    PMOVM2Q: INVALID, EVEX_Vpmovm2q_xmm_kr, false;
    PMOVDB: INVALID, EVEX_Vpmovdb_xmmm32_k1z_xmm, false;
    PMOVDW: INVALID, EVEX_Vpmovdw_xmmm64_k1z_xmm, false;
    PBROADCASTD_SCALAR: INVALID, EVEX_Vpbroadcastd_xmm_k1z_r32, false;
}

// These have only a 128-bit form.
families! {
    MOVD_IN: VEX_Vmovd_xmm_rm32, EVEX_Vmovd_xmm_rm32, false;
    MOVD_OUT: VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm, false;
    MOVQ_IN: VEX_Vmovq_xmm_rm64, EVEX_Vmovq_xmm_rm64, false;
    MOVQ_OUT: VEX_Vmovq_rm64_xmm, EVEX_Vmovq_rm64_xmm, false;
    MOVHPS: VEX_Vmovhps_xmm_xmm_m64, EVEX_Vmovhps_xmm_xmm_m64, false;
    PINSRB: VEX_Vpinsrb_xmm_xmm_r32m8_imm8, EVEX_Vpinsrb_xmm_xmm_r32m8_imm8, false;
    PINSRW: VEX_Vpinsrw_xmm_xmm_r32m16_imm8, EVEX_Vpinsrw_xmm_xmm_r32m16_imm8, false;
    INSERTPS: VEX_Vinsertps_xmm_xmm_xmmm32_imm8, EVEX_Vinsertps_xmm_xmm_xmmm32_imm8, false;
    PINSRQ: VEX_Vpinsrq_xmm_xmm_rm64_imm8, EVEX_Vpinsrq_xmm_xmm_rm64_imm8, false;
    PEXTRD: VEX_Vpextrd_rm32_xmm_imm8, EVEX_Vpextrd_rm32_xmm_imm8, false;
    CVTSI2SS: VEX_Vcvtsi2ss_xmm_xmm_rm64, EVEX_Vcvtsi2ss_xmm_xmm_rm64_er, false;
    CVTSI2SD: VEX_Vcvtsi2sd_xmm_xmm_rm64, EVEX_Vcvtsi2sd_xmm_xmm_rm64_er, false;
    CVTTSS2SI: VEX_Vcvttss2si_r64_xmmm32, EVEX_Vcvttss2si_r64_xmmm32_sae, false;
    CVTTSD2SI: VEX_Vcvttsd2si_r64_xmmm64, EVEX_Vcvttsd2si_r64_xmmm64_sae, false;
}
