//! Shaders compiled from text by `glslangValidator` and `spirv-as`.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::process::Command;

use ash::vk::ShaderStageFlags as Stage;

use super::Mapping;

/// A SPIR-V module and how a pipeline is to use it.
#[derive(Clone)]
pub struct Shader {
    /// The stage of the entry point.
    pub stage: Stage,
    /// The module.
    pub words: Vec<u32>,
    /// The entry point's name.
    pub entry: CString,
    /// 32-bit specialisation constants, by id.
    pub constants: Vec<(u32, u32)>,
    /// The subgroup size to require.
    pub subgroup_size: Option<u32>,
    /// Where its variables are, if it uses descriptor heaps.
    pub mappings: Option<Vec<Mapping>>,
}

impl Shader {
    /// The entry point `main` of a module.
    pub fn new(stage: Stage, words: Vec<u32>) -> Self {
        Self {
            stage,
            words,
            entry: c"main".into(),
            constants: Vec::new(),
            subgroup_size: None,
            mappings: None,
        }
    }

    /// Chooses another entry point.
    pub fn entry(self, stage: Stage, name: &CStr) -> Self {
        Self {
            stage,
            entry: name.into(),
            ..self
        }
    }

    /// Sets a specialisation constant.
    pub fn constant(mut self, id: u32, bits: u32) -> Self {
        self.constants.push((id, bits));
        self
    }
}

/// Runs `tool ARGUMENTS FILE -o OUTPUT` on `source` and returns what it writes.
fn run_tool(tool: &str, arguments: &[&str], source: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("shader"), source).unwrap();
    let run = Command::new(tool)
        .args(arguments)
        .args(["shader", "-o", "out.spv"])
        .current_dir(&folder)
        .output();
    let run = run.unwrap_or_else(|error| panic!("running {tool}, from glslang-tools or spirv-tools: {error}"));
    let said = [run.stdout, run.stderr].concat();
    assert!(
        run.status.success(),
        "{tool} failed:\n{}\n{source}",
        String::from_utf8_lossy(&said)
    );
    std::fs::read(folder.path().join("out.spv")).unwrap()
}

/// Writes a file so that no other test sees a part of it.
fn write_whole(file: &Path, bytes: &[u8]) {
    let partial = tempfile::NamedTempFile::new_in(file.with_file_name("")).unwrap();
    std::fs::write(&partial, bytes).unwrap();
    // Another test may have been first, with the same bytes.
    let _ = partial.persist_noclobber(file);
}

/// The words from [`run_tool`], which the children of a test run only once. They are also saved in the folder
/// `TEST_SAVE_SHADERS`, if that is set, to seed the fuzzer.
fn translate(tool: &str, arguments: &[&str], source: &str) -> Vec<u32> {
    let name = blake3::hash(format!("{tool} {arguments:?} {source}").as_bytes()).to_hex();
    let [kept, seed] = [super::child::SHADER_FOLDER, "TEST_SAVE_SHADERS"]
        .map(|variable| std::env::var_os(variable).map(|folder| Path::new(&folder).join(name.as_str())));
    let module = kept
        .iter()
        .find_map(|file| std::fs::read(file).ok())
        .unwrap_or_else(|| {
            let module = run_tool(tool, arguments, source);
            kept.iter().chain(&seed).for_each(|file| write_whole(file, &module));
            module
        });
    bytemuck::pod_collect_to_vec(&module)
}

/// Compiles `source` as it stands, with more `glslangValidator` arguments.
pub fn glslang(stage: Stage, source: &str, arguments: &[&str]) -> Shader {
    let name = match stage {
        Stage::VERTEX => "vert",
        Stage::TESSELLATION_CONTROL => "tesc",
        Stage::TESSELLATION_EVALUATION => "tese",
        Stage::GEOMETRY => "geom",
        Stage::FRAGMENT => "frag",
        Stage::COMPUTE => "comp",
        Stage::TASK_EXT => "task",
        Stage::MESH_EXT => "mesh",
        Stage::RAYGEN_KHR => "rgen",
        Stage::INTERSECTION_KHR => "rint",
        Stage::ANY_HIT_KHR => "rahit",
        Stage::CLOSEST_HIT_KHR => "rchit",
        Stage::MISS_KHR => "rmiss",
        Stage::CALLABLE_KHR => "rcall",
        _ => panic!("no GLSL stage for {stage:?}"),
    };
    Shader::new(
        stage,
        translate("glslangValidator", &[&["-V", "-S", name], arguments].concat(), source),
    )
}

/// Compiles GLSL for Vulkan 1.2. Without a `#version` line it is version 460.
pub fn glsl(stage: Stage, source: &str) -> Shader {
    let version = if source.contains("#version") {
        ""
    } else {
        "#version 460\n#line 1\n"
    };
    glslang(stage, &format!("{version}{source}"), &["--target-env", "vulkan1.2"])
}

/// Compiles the HLSL function `main`, with more `glslangValidator` arguments.
pub fn hlsl(stage: Stage, source: &str, arguments: &[&str]) -> Shader {
    glslang(stage, source, &[&["-D", "-e", "main"], arguments].concat())
}

/// Assembles SPIR-V text as the given version, such as `"1.3"`. Nothing validates it.
pub fn assemble(stage: Stage, version: &str, source: &str) -> Shader {
    Shader::new(
        stage,
        translate("spirv-as", &["--target-env", &format!("spv{version}")], source),
    )
}

macro_rules! glsl_stages {
    ($($name:ident $stage:ident),*) => {$(
        #[doc = concat!("Compiles [`glsl`] for the `", stringify!($stage), "` stage.")]
        pub fn $name(source: &str) -> Shader {
            glsl(Stage::$stage, source)
        }
    )*};
}
glsl_stages!(
    vert VERTEX, tesc TESSELLATION_CONTROL, tese TESSELLATION_EVALUATION, geom GEOMETRY, frag FRAGMENT, comp COMPUTE
);

const MESH_EXTENSION: &str = "#extension GL_EXT_mesh_shader : require";

/// Compiles [`glsl`] for the task stage.
pub fn task(source: &str) -> Shader {
    glsl(Stage::TASK_EXT, &format!("{MESH_EXTENSION}\n{source}"))
}

/// Compiles [`glsl`] for the mesh stage.
pub fn mesh(source: &str) -> Shader {
    glsl(Stage::MESH_EXT, &format!("{MESH_EXTENSION}\n{source}"))
}

/// A vertex shader whose three vertices cover the target at depth 0.5, with `vec2 uv` from 0 to 1 at location 0.
pub fn fullscreen() -> Shader {
    static SHADER: std::sync::LazyLock<Shader> = std::sync::LazyLock::new(|| {
        vert(
            "layout(location = 0) out vec2 uv;
            void main() {
                uv = vec2(gl_VertexIndex & 2, (gl_VertexIndex << 1) & 2);
                gl_Position = vec4(uv * 2 - 1, 0.5, 1);
            }",
        )
    });
    SHADER.clone()
}
