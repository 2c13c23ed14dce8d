//! Reflection and debug information change no result, whether or not the program enabled their extensions.

use super::*;

fn assert_result(shader: &Shader, expected: [u32; 4]) {
    for core_only in [false, true] {
        let gpu = Gpu::open(
            Driver::under_test(),
            Options {
                core_only,
                ..Options::default()
            },
        );
        assert_eq!(run(&gpu, shader), expected);
    }
}

#[test]
fn the_extensions_are_advertised() {
    let gpu = Gpu::new();
    // SAFETY: the physical device belongs to the instance.
    let offered = unsafe { gpu.instance.enumerate_device_extension_properties(gpu.physical) }.unwrap();
    for name in [
        c"VK_GOOGLE_user_type",
        c"VK_GOOGLE_hlsl_functionality1",
        c"VK_GOOGLE_decorate_string",
        c"VK_KHR_shader_non_semantic_info",
    ] {
        assert!(
            offered
                .iter()
                .any(|extension| extension.extension_name_as_c_str() == Ok(name)),
            "{name:?}"
        );
    }
}

#[test]
fn user_types_and_semantics_on_variables_types_and_members() {
    let module = Module {
        head: r#"OpExtension "SPV_GOOGLE_user_type"
            OpExtension "SPV_GOOGLE_hlsl_functionality1"
            OpExtension "SPV_GOOGLE_decorate_string""#,
        annotations: r#"OpDecorateString %out UserTypeGOOGLE "rwstructuredbuffer:<uint>"
            OpDecorateString %Block UserTypeGOOGLE ""
            OpMemberDecorateString %Block 0 UserTypeGOOGLE "uint"
            OpDecorateString %out UserSemantic "OUT0"
            OpDecorateString %Block UserSemantic "größe"
            OpMemberDecorateString %Block 0 UserSemantic "COUNT"
            OpMemberDecorateString %Block 0 UserSemantic "ANOTHER""#,
        ..Module::default()
    };
    assert_result(&module.assemble(), [0, 7, 0, 0]);
}

#[test]
fn a_counter_buffer_bound_through_decoration_groups() {
    let module = Module {
        head: r#"OpExtension "SPV_GOOGLE_hlsl_functionality1""#,
        annotations: "OpDecorateId %out CounterBuffer %counter
            OpDecorate %slot DescriptorSet 0
            OpDecorate %slot Binding 1
            %slot = OpDecorationGroup
            OpGroupDecorate %slot %counter
            OpDecorate %second Offset 4
            %second = OpDecorationGroup
            OpGroupMemberDecorate %second %Counter 0
            OpDecorate %Counter Block",
        globals: "%Counter = OpTypeStruct %uint
            %counter_pointer = OpTypePointer StorageBuffer %Counter
            %counter = OpVariable %counter_pointer StorageBuffer
            %device = OpConstant %uint 1",
        body: "%count = OpAccessChain %uint_pointer %counter %zero
            %old = OpAtomicIIncrement %uint %count %device %zero",
        ..Module::default()
    };
    assert_result(&module.assemble(), [0, 7, 0, 1]);
}

#[test]
fn debug_instructions_and_unknown_non_semantic_sets() {
    let module = Module {
        head: r#"OpExtension "SPV_KHR_non_semantic_info"
            %notes = OpExtInstImport "NonSemantic.Example.Notes""#,
        debug: r#"%file = OpString "kernel.hlsl"
            OpSourceExtension "an extension"
            OpSource HLSL 600 %file "void main"
            OpSourceContinued "() {}"
            OpName %out "%s%n"
            OpMemberName %Block 0 ""
            OpModuleProcessed "by a compiler""#,
        globals: "OpLine %file 1 1
            %note = OpExtInst %void %notes 12 %file %Block %seven",
        body: "OpLine %file 2 3
            %more = OpExtInst %void %notes 99999 %note %sum %main
            OpNoLine",
        ..Module::default()
    };
    assert_result(&module.assemble(), [0, 7, 0, 0]);
}
