//! A broken module gets an error and one message that names the instruction and its word offset.

use super::*;

const EXTENSION: u32 = 10;
const CAPABILITY: u32 = 17;
const FUNCTION_END: u32 = 56;
const I_ADD: u32 = 128;

/// The word offset of the last instruction with this opcode.
fn offset_of(shader: &Shader, opcode: u32) -> usize {
    let words = &shader.words;
    let offsets = std::iter::successors(Some(5), |&at| {
        Some(at + (words[at] >> 16) as usize).filter(|&next| next < words.len())
    });
    offsets.filter(|&at| words[at] & 0xffff == opcode).last().unwrap()
}

/// Checks that the module is refused, in the same words on stderr, and that the device still works.
fn assert_refused(shader: &Shader, offset: usize, names: &[&str]) {
    let output = child(&[], || {
        let gpu = Gpu::new();
        let bindings = gpu.bindings(&[gpu.zeroed(8).storage()]);
        let error = gpu
            .try_compute(shader, bindings, vk::PipelineCache::null())
            .err()
            .expect("an error");
        assert!(error.as_raw() < 0);
        let messages = gpu.messages();
        assert_eq!(messages.len(), 1, "{messages:?}");
        assert_eq!(run(&gpu, &Module::default().assemble()), [0, 7, 0, 0]);
        messages
    });
    assert_eq!(output.stderr.lines().count(), 1, "{}", output.stderr);
    for text in [output.value, output.stderr] {
        let mut numbers = text
            .split("word ")
            .skip(1)
            .map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next());
        assert!(
            numbers.any(|number| number == Some(&offset.to_string())),
            "not at word {offset}: {text}"
        );
        assert!(names.iter().all(|name| text.contains(name)), "no {names:?} in {text}");
    }
}

/// The plain module, after `damage` has had its words from the `OpIAdd` on.
fn assert_damaged_sum_is_refused(damage: impl FnOnce(&mut Vec<u32>)) {
    let mut shader = Module::default().assemble();
    let offset = offset_of(&shader, I_ADD);
    let mut tail = shader.words.split_off(offset);
    damage(&mut tail);
    shader.words.extend(tail);
    assert_refused(&shader, offset, &["OpIAdd"]);
}

#[test]
fn a_truncated_module() {
    assert_damaged_sum_is_refused(|words| words.truncate(3));
}

#[test]
fn too_few_operands() {
    assert_damaged_sum_is_refused(|words| {
        words[0] -= 1 << 16;
        words.remove(4);
    });
}

#[test]
fn too_many_operands() {
    assert_damaged_sum_is_refused(|words| {
        words[0] += 1 << 16;
        words.insert(4, words[4]);
    });
}

#[test]
fn an_id_out_of_range() {
    assert_damaged_sum_is_refused(|words| words[4] = 1_000_000);
}

#[test]
fn a_wrong_type() {
    let shader = Module {
        globals: "%half = OpConstant %float 0.5",
        body: "%bad = OpIAdd %uint %half %seven",
        ..Module::default()
    }
    .assemble();
    assert_refused(&shader, offset_of(&shader, I_ADD), &["OpIAdd"]);
}

#[test]
fn an_unterminated_string() {
    let mut shader = Module {
        head: r#"OpExtension "abc""#,
        ..Module::default()
    }
    .assemble();
    let offset = offset_of(&shader, EXTENSION);
    shader.words[offset + 1] = u32::from_le_bytes(*b"abcd");
    assert_refused(&shader, offset, &["OpExtension", "terminat"]);
}

#[test]
fn trailing_words() {
    let mut shader = Module::default().assemble();
    let offset = offset_of(&shader, FUNCTION_END) + 1;
    shader.words.extend([0, 0]);
    assert_refused(&shader, offset, &["OpNop"]);
}

#[test]
fn an_unsupported_capability() {
    let shader = Module {
        head: "OpCapability Kernel",
        ..Module::default()
    }
    .assemble();
    assert_refused(&shader, offset_of(&shader, CAPABILITY), &["OpCapability", "Kernel"]);
}

#[test]
fn an_unsupported_extension() {
    let shader = Module {
        head: r#"OpExtension "SPV_EXAMPLE_unheard_of""#,
        ..Module::default()
    }
    .assemble();
    assert_refused(
        &shader,
        offset_of(&shader, EXTENSION),
        &["OpExtension", "SPV_EXAMPLE_unheard_of"],
    );
}
