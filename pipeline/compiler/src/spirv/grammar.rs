//! The operands of every instruction that the compiler accepts.

use spirv::Op::{self, *};

/// The operand pattern of `op`, or `None` if it is not supported.
///
/// `T` is the result type, `R` the result id, `i` an id, `l` a literal word and `s` a string. Operands after `?` are
/// optional, and the operand before `*` may occur any number of times, including none.
#[rustfmt::skip]
pub(crate) fn pattern(op: Op) -> Option<&'static str> {
    Some(match op {
        Nop | NoLine | FunctionEnd | Kill | Return | Unreachable | TerminateInvocation | DemoteToHelperInvocation
        | EmitVertex | EndPrimitive | BeginInvocationInterlockEXT | EndInvocationInterlockEXT => "",

        SourceContinued | SourceExtension | ModuleProcessed | Extension => "s",
        Source => "ll?is",
        Name => "is",
        MemberName => "ils",
        String | ExtInstImport => "Rs",
        Line => "ill",
        Capability => "l",
        MemoryModel => "ll",
        EntryPoint => "lisi*",
        ExecutionMode | ExecutionModeId | Decorate => "ill*",
        DecorateId => "ili*",
        DecorateString => "ilss*",
        MemberDecorate => "illl*",
        MemberDecorateString => "illss*",
        GroupDecorate => "ii*",
        GroupMemberDecorate => "il*",

        DecorationGroup | Label | TypeVoid | TypeBool | TypeSampler => "R",
        TypeInt => "Rll",
        TypeFloat => "Rl?l",
        TypeUntypedPointerKHR => "Rl",
        TypeVector | TypeMatrix => "Ril",
        TypeImage => "Rillllll?l",
        TypeSampledImage | TypeRuntimeArray => "Ri",
        TypeArray => "Rii",
        TypeStruct => "Ri*",
        TypePointer => "Rli",
        TypeFunction => "Rii*",
        TypeForwardPointer => "il",

        Undef | ConstantTrue | ConstantFalse | ConstantNull | SpecConstantTrue | SpecConstantFalse
        | FunctionParameter | IsHelperInvocationEXT => "TR",
        Constant | SpecConstant => "TRl?l",
        ConstantComposite | SpecConstantComposite | CompositeConstruct | Phi => "TRi*",
        SpecConstantOp => "TRll*",
        Variable => "TRl?i",
        UntypedVariableKHR => "TRl?ii",
        Function => "TRli",
        // Only the instruction set tells whether the operands are ids.
        ExtInst | ExtInstWithForwardRefsKHR => "TRill*",

        FunctionCall | AccessChain | InBoundsAccessChain => "TRii*",
        PtrAccessChain | InBoundsPtrAccessChain | UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR => "TRiii*",
        UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR => "TRiiii*",
        Load => "TRi?lllll",
        Store => "ii?lllll",
        CopyMemory => "ii?llllllll",
        CopyMemorySized => "iii?llllllll",
        ArrayLength => "TRil",
        UntypedArrayLengthKHR => "TRiil",
        CompositeExtract => "TRil*",
        CompositeInsert | VectorShuffle => "TRiil*",

        ImageSampleImplicitLod | ImageSampleExplicitLod | ImageSampleProjImplicitLod | ImageSampleProjExplicitLod
        | ImageFetch | ImageRead => "TRii?li*",
        ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageSampleProjDrefImplicitLod
        | ImageSampleProjDrefExplicitLod | ImageGather | ImageDrefGather => "TRiii?li*",
        ImageWrite => "iii?li*",
        ImageSparseSampleImplicitLod | ImageSparseSampleExplicitLod | ImageSparseFetch | ImageSparseRead => "TRii?li*",
        ImageSparseSampleDrefImplicitLod | ImageSparseSampleDrefExplicitLod | ImageSparseGather
        | ImageSparseDrefGather => "TRiii?li*",
        ImageSparseTexelsResident => "TRi",

        ConstantCompositeReplicateEXT | SpecConstantCompositeReplicateEXT | CompositeConstructReplicateEXT
        | CopyObject | CopyLogical | Transpose | Image | ImageQuerySize | ImageQueryLevels | ImageQuerySamples
        | ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert | QuantizeToF16
        | ConvertPtrToU | ConvertUToPtr | Bitcast | SNegate | FNegate | Any | All | IsNan | IsInf | LogicalNot | Not
        | BitReverse | BitCount | DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse
        | FwidthCoarse | GroupNonUniformElect | GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR
        | SubgroupBallotKHR | SubgroupFirstInvocationKHR | SubgroupAllKHR | SubgroupAnyKHR | SubgroupAllEqualKHR
        | ReadClockKHR => "TRi",

        VectorExtractDynamic | SampledImage | ImageQuerySizeLod | ImageQueryLod | IAdd | FAdd | ISub | FSub | IMul
        | FMul | UDiv | SDiv | FDiv | UMod | SRem | SMod | FRem | FMod | VectorTimesScalar | MatrixTimesScalar
        | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix | OuterProduct | Dot | IAddCarry | ISubBorrow
        | UMulExtended | SMulExtended | LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd | IEqual | INotEqual
        | UGreaterThan | SGreaterThan | UGreaterThanEqual | SGreaterThanEqual | ULessThan | SLessThan
        | ULessThanEqual | SLessThanEqual | FOrdEqual | FUnordEqual | FOrdNotEqual | FUnordNotEqual | FOrdLessThan
        | FUnordLessThan | FOrdGreaterThan | FUnordGreaterThan | FOrdLessThanEqual | FUnordLessThanEqual
        | FOrdGreaterThanEqual | FUnordGreaterThanEqual | ShiftRightLogical | ShiftRightArithmetic
        | ShiftLeftLogical | BitwiseOr | BitwiseXor | BitwiseAnd | PtrEqual | PtrNotEqual | PtrDiff | ExpectKHR
        | GroupNonUniformAll | GroupNonUniformAny | GroupNonUniformAllEqual | GroupNonUniformBroadcastFirst
        | GroupNonUniformBallot | GroupNonUniformInverseBallot | GroupNonUniformBallotFindLSB
        | GroupNonUniformBallotFindMSB | SubgroupReadInvocationKHR => "TRii",

        VectorInsertDynamic | ImageTexelPointer | Select | BitFieldSExtract | BitFieldUExtract | FmaKHR | AtomicLoad
        | AtomicIIncrement | AtomicIDecrement | GroupNonUniformBroadcast | GroupNonUniformBallotBitExtract
        | GroupNonUniformShuffle | GroupNonUniformShuffleXor | GroupNonUniformShuffleUp | GroupNonUniformShuffleDown
        | GroupNonUniformQuadBroadcast | GroupNonUniformQuadSwap => "TRiii",

        BitFieldInsert | AtomicExchange | AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax
        | AtomicAnd | AtomicOr | AtomicXor | AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => "TRiiii",
        AtomicCompareExchange | AtomicCompareExchangeWeak => "TRiiiiii",
        AtomicStore => "iiii",

        TypeBufferEXT => "Rl",
        MemberDecorateIdEXT => "illi*",
        ConstantSizeOfEXT | BufferPointerEXT => "TRi",
        UntypedImageTexelPointerEXT => "TRiiii",

        TypeCooperativeMatrixKHR => "Riiiii",
        CooperativeMatrixLoadKHR => "TRii?illll",
        CooperativeMatrixStoreKHR => "iii?illll",
        CooperativeMatrixMulAddKHR => "TRiii?l",
        CooperativeMatrixLengthKHR | CooperativeMatrixConvertNV | CooperativeMatrixTransposeNV => "TRi",
        CooperativeMatrixReduceNV => "TRili",
        CooperativeMatrixPerElementOpNV => "TRiii*",

        TypeRayQueryKHR | TypeAccelerationStructureKHR => "R",
        RayQueryInitializeKHR => "iiiiiiii",
        RayQueryTerminateKHR | RayQueryConfirmIntersectionKHR => "i",
        RayQueryGenerateIntersectionKHR => "ii",
        ConvertUToAccelerationStructureKHR | RayQueryProceedKHR | RayQueryGetRayTMinKHR | RayQueryGetRayFlagsKHR
        | RayQueryGetWorldRayDirectionKHR | RayQueryGetWorldRayOriginKHR
        | RayQueryGetIntersectionCandidateAABBOpaqueKHR => "TRi",
        RayQueryGetIntersectionTypeKHR | RayQueryGetIntersectionTKHR | RayQueryGetIntersectionInstanceCustomIndexKHR
        | RayQueryGetIntersectionInstanceIdKHR | RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR
        | RayQueryGetIntersectionGeometryIndexKHR | RayQueryGetIntersectionPrimitiveIndexKHR
        | RayQueryGetIntersectionBarycentricsKHR | RayQueryGetIntersectionFrontFaceKHR
        | RayQueryGetIntersectionObjectRayDirectionKHR | RayQueryGetIntersectionObjectRayOriginKHR
        | RayQueryGetIntersectionObjectToWorldKHR | RayQueryGetIntersectionWorldToObjectKHR
        | RayQueryGetIntersectionTriangleVertexPositionsKHR => "TRii",

        SDot | UDot | SUDot => "TRii?l",
        SDotAccSat | UDotAccSat | SUDotAccSat => "TRiii?l",
        GroupNonUniformBallotBitCount => "TRili",
        GroupNonUniformRotateKHR => "TRiii?i",
        GroupNonUniformIAdd | GroupNonUniformFAdd | GroupNonUniformIMul | GroupNonUniformFMul | GroupNonUniformSMin
        | GroupNonUniformUMin | GroupNonUniformFMin | GroupNonUniformSMax | GroupNonUniformUMax | GroupNonUniformFMax
        | GroupNonUniformBitwiseAnd | GroupNonUniformBitwiseOr | GroupNonUniformBitwiseXor
        | GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => "TRili?i",

        TraceRayKHR => "iiiiiiiiiii",
        ExecuteCallableKHR => "ii",
        ReportIntersectionKHR => "TRii",
        IgnoreIntersectionKHR | TerminateRayKHR => "",

        EmitStreamVertex | EndStreamPrimitive | Branch | ReturnValue | AssumeTrueKHR => "i",
        MemoryBarrier | SetMeshOutputsEXT => "ii",
        EmitMeshTasksEXT => "iii?i",
        ControlBarrier => "iii",
        SelectionMerge => "il",
        LoopMerge => "iill*",
        BranchConditional => "iii?ll",
        Switch => "iil*",
        _ => return None,
    })
}
