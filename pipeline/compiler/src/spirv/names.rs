//! The names in a module by which a person can tell which shader it is.

use std::collections::BTreeMap;

use spirv::{Op, StorageClass};

use super::reader::{Id, Reader};

/// What the debug instructions of a module say. A stripped module has none.
#[derive(Debug, Default, PartialEq)]
pub struct Names {
    /// The source file.
    pub source: Option<String>,
    /// Its images, samplers and buffers, then its functions, then its inputs and outputs.
    pub identifiers: Vec<String>,
}

/// The names in a module, up to any instruction that is malformed.
pub fn names(words: &[u32]) -> Names {
    let Ok(mut reader) = Reader::new(words) else {
        return Names::default();
    };
    let mut strings: BTreeMap<Id, String> = BTreeMap::new();
    let mut pointees: BTreeMap<Id, Id> = BTreeMap::new();
    let mut file = None;
    let [mut resources, mut functions, mut interface] = [const { Vec::new() }; 3];
    while reader.next_site().is_some()
        && let Ok(instruction) = reader.read()
    {
        let operands = instruction.operands;
        match instruction.op {
            Op::String => _ = strings.insert(instruction.result, instruction.string(0).0),
            Op::Name => _ = strings.insert(operands[0], instruction.string(1).0),
            Op::Source => file = file.or(operands.get(2).copied()),
            Op::Line => file = file.or(operands.first().copied()),
            Op::TypePointer => _ = pointees.insert(instruction.result, operands[1]),
            Op::Function => functions.push([instruction.result; 2]),
            Op::Variable => {
                // A block with no name of its own goes by that of its type.
                let ids = [instruction.result, pointees.get(&instruction.ty).copied().unwrap_or(0)];
                match StorageClass::from_u32(operands[0]) {
                    Some(StorageClass::Function | StorageClass::Private) => {}
                    Some(StorageClass::Input | StorageClass::Output) => interface.push(ids),
                    _ => resources.push(ids),
                }
            }
            _ => {}
        }
    }
    let text = |id: &Id| strings.get(id).filter(|text| !text.is_empty());
    let all = [resources, functions, interface].concat();
    let identifiers = all.iter().filter_map(|ids| ids.iter().find_map(text));
    // glslang appends the types of a function's parameters.
    let plain = identifiers.map(|name| name.split('(').next().unwrap_or(name));
    Names {
        source: file.as_ref().and_then(text).cloned(),
        identifiers: plain
            .filter(|name| *name != "main" && !name.starts_with("gl_"))
            .map(String::from)
            .collect(),
    }
}
