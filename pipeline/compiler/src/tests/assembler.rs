//! A small SPIR-V assembler that checks nothing, so that tests can write wrong modules too.

use std::str::FromStr;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use spirv::*;

static OPCODES: LazyLock<FxHashMap<String, Op>> = LazyLock::new(|| {
    (0..1 << 16)
        .filter_map(Op::from_u32)
        .map(|op| (format!("Op{op:?}"), op))
        .collect()
});

fn enumerant(op: Op, name: &str) -> Option<u32> {
    macro_rules! first_of {
        ($($kind:ident)*) => { None$(.or($kind::from_str(name).ok().map(|value| value as u32)))* };
    }
    match op {
        Op::Capability => first_of!(Capability),
        Op::EntryPoint => first_of!(ExecutionModel),
        Op::ExecutionMode | Op::ExecutionModeId => first_of!(ExecutionMode),
        Op::MemoryModel => first_of!(AddressingModel MemoryModel),
        Op::TypePointer | Op::Variable => first_of!(StorageClass),
        Op::SpecConstantOp => OPCODES.get(&format!("Op{name}")).map(|&op| op as u32),
        Op::ExtInst => {
            (0..100).find(|&number| GlslStd450Op::from_u32(number).is_some_and(|op| format!("{op:?}") == name))
        }
        _ => first_of!(Decoration BuiltIn),
    }
}

/// Instructions end at a new line or a semicolon. Masks are numbers, and strings have no spaces.
pub(super) fn assemble(text: &str) -> Vec<u32> {
    let mut ids = FxHashMap::default();
    let mut words = vec![MAGIC_NUMBER, 0x0001_0500, 0, 0, 0];
    for line in text.split(['\n', ';']).filter(|line| !line.trim().is_empty()) {
        let mut tokens: Vec<&str> = line.split_whitespace().collect();
        let result = (tokens.get(1) == Some(&"=")).then(|| tokens.drain(..2).next().unwrap());
        let op = OPCODES[tokens.remove(0)];
        let has_type = crate::spirv::grammar::pattern(op).is_some_and(|pattern| pattern.starts_with('T'));
        result
            .into_iter()
            .for_each(|result| tokens.insert(has_type.into(), result));
        let start = words.len();
        words.push(op as u32);
        for token in tokens {
            if let Some(string) = token.strip_prefix('"') {
                let mut bytes = string.trim_end_matches('"').as_bytes().to_vec();
                bytes.resize(bytes.len() / 4 * 4 + 4, 0);
                words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
                continue;
            }
            let next = ids.len() as u32 + 1;
            let id = token.starts_with('%').then(|| *ids.entry(token).or_insert(next));
            let number = token
                .parse::<i64>()
                .map(|number| number as u32)
                .or_else(|_| token.parse().map(f32::to_bits));
            words.push(id.or(number.ok()).or_else(|| enumerant(op, token)).expect(token));
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words[3] = ids.len() as u32 + 1;
    words
}
