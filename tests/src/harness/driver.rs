//! Opens a driver's library directly, with no Vulkan loader in between.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use ash::vk;
use libloading::Library;

/// The version of the loader's driver interface that the harness speaks.
const INTERFACE_VERSION: u32 = 7;

/// An open driver library. It must outlive every [`Gpu`](super::Gpu) made from it.
pub struct Driver {
    /// The driver's global entry points.
    pub entry: ash::Entry,
    /// The library, for looking up its exports.
    pub library: Library,
}

impl Driver {
    /// The driver under test: the one named by the manifest in `TEST_MANIFEST`, or else the one just built.
    pub fn under_test() -> &'static Self {
        static DRIVER: LazyLock<Driver> = LazyLock::new(|| {
            match std::env::var_os("TEST_MANIFEST") {
                Some(manifest) => Driver::from_manifest(Path::new(&manifest)),
                None => Driver::open(&built_library()),
            }
            .expect("opening the driver")
        });
        &DRIVER
    }

    /// Opens the library that a driver manifest names.
    pub fn from_manifest(manifest: &Path) -> Result<Self> {
        let text = std::fs::read(manifest).with_context(|| format!("reading {}", manifest.display()))?;
        let json: serde_json::Value = serde_json::from_slice(&text)?;
        let name = json["ICD"]["library_path"]
            .as_str()
            .context("the manifest has no ICD.library_path")?;
        // A bare file name is for the dynamic linker to find; any other path starts at the manifest.
        Self::open(&if name.contains(std::path::is_separator) {
            manifest.with_file_name("").join(name)
        } else {
            name.into()
        })
    }

    /// Opens a driver library and negotiates with it as a loader would.
    pub fn open(path: &Path) -> Result<Self> {
        type Negotiate = unsafe extern "system" fn(*mut u32) -> vk::Result;
        // SAFETY: the file is a Vulkan driver, whose exports have the signatures that the loader interface fixes.
        // The entry points are kept beside the library that holds them.
        unsafe {
            let library = Library::new(path)?;
            let mut version = INTERFACE_VERSION;
            let result = library.get::<Negotiate>(b"vk_icdNegotiateLoaderICDInterfaceVersion")?(&mut version);
            ensure!(
                result == vk::Result::SUCCESS,
                "{} refused the loader interface: {result:?}",
                path.display()
            );
            let get_instance_proc_addr = *library.get(b"vk_icdGetInstanceProcAddr")?;
            Ok(Self {
                entry: ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }),
                library,
            })
        }
    }
}

/// The library that Cargo built along with the running test or program.
pub fn built_library() -> PathBuf {
    let folder = std::env::current_exe()
        .expect("the program's own path")
        .with_file_name("");
    let deps = if folder.ends_with("deps") {
        folder
    } else {
        folder.join("deps")
    };
    deps.join(libloading::library_filename("vk_swiftshader"))
}

/// The values of `SWIFTLET_BACKEND` that this processor can run.
pub fn back_ends() -> Vec<&'static str> {
    let mut names = vec!["cranelift"];
    names.extend(wide_back_ends());
    names.push("interpreter");
    names
}

#[cfg(target_arch = "x86_64")]
fn wide_back_ends() -> impl Iterator<Item = &'static str> {
    let avx2 = is_x86_feature_detected!("avx2").then_some("avx2");
    avx2.into_iter()
        .chain(is_x86_feature_detected!("avx512bw").then_some("avx512"))
}

#[cfg(not(target_arch = "x86_64"))]
fn wide_back_ends() -> impl Iterator<Item = &'static str> {
    std::iter::empty()
}
