//! Shaders with cooperative matrices and bfloat16, which the oldest supported `glslangValidator` cannot express.
//!
//! `shaders/matrices.glsl` spells them with `GL_EXT_spirv_intrinsics`. That cannot name a type or a function as an
//! operand, so the module has stand-ins for those, which are replaced here.

use super::{Shader, comp};

const HEADER: &str = include_str!("../../shaders/matrices.glsl");
const HEADER_WORDS: usize = 5;

const EXTENSION: u32 = 10;
const CAPABILITY: u32 = 17;
const TYPE_VOID: u32 = 19;
const TYPE_INT: u32 = 21;
const TYPE_FLOAT: u32 = 22;
const FUNCTION_CALL: u32 = 57;
const TYPE_MATRIX: u32 = 4456;
const REDUCE: u32 = 5366;
const PER_ELEMENT: u32 = 5369;
/// The type, its dot product and its matrices.
const BFLOAT_CAPABILITIES: [u32; 3] = [5116, 5117, 5118];

const INT16: (u32, &[u32]) = (TYPE_INT, &[16, 1]);
const BFLOAT: (u32, &[u32]) = (TYPE_FLOAT, &[16, 0]);
/// The opcode and the operands of each component type, in the order of its number in the header.
const COMPONENTS: [(u32, &[u32]); 7] = [
    (TYPE_FLOAT, &[32]),
    (TYPE_FLOAT, &[16]),
    BFLOAT,
    (TYPE_INT, &[8, 1]),
    (TYPE_INT, &[8, 0]),
    (TYPE_INT, &[32, 1]),
    (TYPE_INT, &[32, 0]),
];

/// An opcode, and the words after the first.
type Instruction = (u32, Vec<u32>);

/// Compiles a compute shader that uses the macros of `shaders/matrices.glsl`. It must have a value of each component type.
pub fn matrix_shader(source: &str) -> Shader {
    let mut shader = comp(&format!("{HEADER}\n#line 1\n{source}"));
    let mut module = instructions(&shader.words[HEADER_WORDS..]);
    declare_bfloat(&mut module);
    name_components(&mut module);
    name_callbacks(&mut module);
    shader.words.truncate(HEADER_WORDS);
    for (opcode, words) in module {
        shader.words.push((words.len() as u32 + 1) << 16 | opcode);
        shader.words.extend(words);
    }
    shader
}

fn instructions(mut words: &[u32]) -> Vec<Instruction> {
    let mut module = Vec::new();
    while let Some(&first) = words.first() {
        let (instruction, rest) = words.split_at(first as usize >> 16);
        module.push((first & 0xffff, instruction[1..].to_vec()));
        words = rest;
    }
    module
}

fn declares((opcode, words): &Instruction, ty: (u32, &[u32])) -> bool {
    *opcode == ty.0 && words[1..] == *ty.1
}

fn declare_bfloat(module: &mut Vec<Instruction>) {
    let Some(ty) = module.iter_mut().find(|instruction| declares(instruction, INT16)) else {
        return;
    };
    *ty = (BFLOAT.0, [&ty.1[..1], BFLOAT.1].concat());
    let capabilities = BFLOAT_CAPABILITIES.map(|capability| (CAPABILITY, vec![capability]));
    let extension = (EXTENSION, bytemuck::pod_collect_to_vec(b"SPV_KHR_bfloat16\0"));
    let end = module.partition_point(|instruction| instruction.0 == CAPABILITY);
    module.splice(end..end, capabilities.into_iter().chain([extension]));
}

fn name_components(module: &mut Vec<Instruction>) {
    // A component has to be declared before its matrices.
    let is_scalar = |instruction: &mut Instruction| matches!(instruction.0, TYPE_INT | TYPE_FLOAT);
    let scalars: Vec<Instruction> = module.extract_if(.., is_scalar).collect();
    for (_, words) in module.iter_mut().filter(|instruction| instruction.0 == TYPE_MATRIX) {
        let component = COMPONENTS[words[1] as usize];
        let declaration = scalars.iter().find(|scalar| declares(scalar, component));
        words[1] = declaration.expect("the shader has a value of each component type").1[0];
    }
    let first_type = module
        .iter()
        .position(|instruction| instruction.0 == TYPE_VOID)
        .unwrap();
    module.splice(first_type..first_type, scalars);
}

fn name_callbacks(module: &mut [Instruction]) {
    let calls = Vec::from_iter(
        module
            .iter()
            .filter(|instruction| instruction.0 == FUNCTION_CALL)
            .cloned(),
    );
    for (opcode, words) in module {
        let callback = match *opcode {
            REDUCE => &mut words[4],
            PER_ELEMENT => &mut words[3],
            _ => continue,
        };
        let (_, call) = calls.iter().find(|(_, call)| call[1] == *callback).expect("a call");
        *callback = call[2];
    }
}
