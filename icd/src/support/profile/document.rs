//! Finds a profile, the profiles that it requires, and the blocks of capabilities of them all.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use ash::vk;
use serde::Deserialize;
use serde_json::{Map, Value};

const BUILT_IN: &str = include_str!("built_in.json");
/// A device's whole description takes about 300 KiB.
const MAX_FILE_SIZE: u64 = 16 << 20;

/// The structures of extensions that we lack, whose members have the names of others that we have.
const LOOKALIKES: &[&str] = &[
    "VkPhysicalDeviceBufferAddressFeaturesEXT",
    "VkPhysicalDeviceBufferDeviceAddressFeaturesEXT",
    "VkPhysicalDeviceCooperativeMatrixFeaturesNV",
    "VkPhysicalDeviceCooperativeMatrixPropertiesNV",
    "VkPhysicalDeviceDeviceGeneratedCommandsFeaturesNV",
    "VkPhysicalDeviceDeviceGeneratedCommandsPropertiesNV",
    "VkPhysicalDeviceMeshShaderFeaturesNV",
    "VkPhysicalDeviceMeshShaderPropertiesNV",
    "VkPhysicalDeviceRayTracingPropertiesNV",
];

/// Vulkan's structures by name, each with some of its members.
#[derive(Clone, Default, Deserialize)]
pub struct Structures(BTreeMap<String, Map<String, Value>>);

impl Structures {
    /// The members of all of them. A core structure and an extension's give a member the same name, so the name of
    /// the structure does not matter.
    pub fn members(&self) -> impl Iterator<Item = (&String, &Value)> {
        let structures = self.0.iter().filter(|(name, _)| !LOOKALIKES.contains(&name.as_str()));
        structures.flat_map(|(_, members)| members)
    }

    /// The member of this name, in any of them.
    pub fn member(&self, name: &str) -> Option<&Value> {
        self.0.values().find_map(|members| members.get(name))
    }
}

/// One entry of a file's `capabilities`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Block {
    pub extensions: Map<String, Value>,
    pub features: Structures,
    pub properties: Structures,
    pub formats: BTreeMap<String, Structures>,
    pub queue_families_properties: Vec<Structures>,
}

/// All that a profile lists.
pub struct Listing {
    pub api_version: u32,
    pub blocks: Vec<Block>,
}

impl Listing {
    /// Several blocks are requirements that add up, together with Vulkan's. A single one may describe a device that
    /// falls short of those, and is taken at its word.
    pub fn adds_up(&self) -> bool {
        self.blocks.len() > 1
    }
}

#[derive(Deserialize)]
struct Document {
    #[serde(default)]
    capabilities: BTreeMap<String, Block>,
    profiles: BTreeMap<String, Entry>,
}

/// One entry of a file's `profiles`.
#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "api-version")]
    api_version: String,
    /// The profiles that it requires.
    #[serde(default)]
    profiles: Vec<String>,
    capabilities: Vec<Choice>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected the name of a capability, or a list of names")]
enum Choice {
    One(String),
    AnyOf(Vec<String>),
}

/// Reads `NAME`, `FILE` or `FILE#NAME`. Among alternatives it takes the first block that `is_supported`.
pub fn read(setting: &OsStr, is_supported: fn(&Block) -> bool) -> Result<Listing> {
    let built_in = Rc::new(Document::parse(BUILT_IN)?);
    let (path, name) = split(setting);
    let first = match setting.to_str().filter(|&name| built_in.profiles.contains_key(name)) {
        Some(name) => (built_in.clone(), name.to_owned()),
        None => {
            let unreadable = || format!("it is no built-in profile ({}), and cannot be read", built_in.names());
            let document = Document::parse(&read_text(path).with_context(unreadable)?)?;
            let name = document.choose(name)?;
            (Rc::new(document), name)
        }
    };

    let mut listing = Listing {
        api_version: 0,
        blocks: Vec::new(),
    };
    let mut seen = BTreeSet::from([first.1.clone()]);
    let mut waiting = vec![first];
    while let Some((document, name)) = waiting.pop() {
        let entry = &document.profiles[&name];
        listing.api_version = listing.api_version.max(parse_version(&entry.api_version)?);
        for choice in &entry.capabilities {
            listing.blocks.extend(document.block(choice, is_supported)?.cloned());
        }
        for required in entry.profiles.iter().filter(|&required| seen.insert(required.clone())) {
            let mut known = [&document, &built_in].into_iter();
            let home = match known.find(|known| known.profiles.contains_key(required)) {
                Some(known) => known.clone(),
                None => {
                    Rc::new(find_beside(path, required).with_context(|| format!("{name:?} requires {required:?}"))?)
                }
            };
            waiting.push((home, required.clone()));
        }
    }
    Ok(listing)
}

/// The file, and the name after its `#`. The name of a file may have that sign too.
fn split(setting: &OsStr) -> (&Path, Option<&str>) {
    let whole = Path::new(setting);
    match setting.to_str().and_then(|text| text.rsplit_once('#')) {
        Some((path, name)) if !whole.exists() => (Path::new(path), Some(name)),
        _ => (whole, None),
    }
}

fn read_text(path: &Path) -> Result<String> {
    let mut text = String::new();
    let length = std::fs::File::open(path)?
        .take(MAX_FILE_SIZE)
        .read_to_string(&mut text)?;
    ensure!((length as u64) < MAX_FILE_SIZE, "it has 16 MiB or more");
    Ok(text)
}

/// The first JSON file in the folder of `path` that has a profile.
fn find_beside(path: &Path, name: &str) -> Result<Document> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let entries = folder.read_dir().context("the folder cannot be listed")?;
    let paths: BTreeSet<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    let is_json = |path: &&PathBuf| path.extension() == Some("json".as_ref()) && path.is_file();
    let mut fault = None;
    for path in paths.iter().filter(is_json) {
        let text = read_text(path).ok().filter(|text| text.contains(name));
        match text.map(|text| Document::parse(&text)) {
            Some(Ok(document)) if document.profiles.contains_key(name) => return Ok(document),
            Some(Err(error)) => fault = Some(error.context(format!("{path:?}"))),
            _ => {}
        }
    }
    Err(fault.unwrap_or_else(|| anyhow::anyhow!("no JSON file in the same folder has that profile")))
}

fn parse_version(text: &str) -> Result<u32> {
    let numbers: Option<Vec<u32>> = text.split('.').map(|number| number.parse().ok()).collect();
    match numbers.as_deref() {
        Some(&[1, minor @ 0..1024]) => Ok(vk::make_api_version(0, 1, minor, 0)),
        Some(&[1, minor @ 0..1024, patch @ 0..4096]) => Ok(vk::make_api_version(0, 1, minor, patch)),
        _ => bail!("the api-version is {text:?}, not one such as 1.3.204"),
    }
}

impl Document {
    fn parse(text: &str) -> Result<Self> {
        // Editors on Windows may start a file with a byte order mark.
        serde_json::from_str(text.trim_start_matches('\u{feff}')).context("it is not in the Vulkan Profiles format")
    }

    fn names(&self) -> String {
        Vec::from_iter(self.profiles.keys().map(|name| name.escape_debug().to_string())).join(", ")
    }

    /// The name of the profile that the user asked for, or of the only one.
    fn choose(&self, wanted: Option<&str>) -> Result<String> {
        let first = self.profiles.keys().next().context("it has no profiles")?;
        match wanted {
            Some(name) if self.profiles.contains_key(name) => Ok(name.to_owned()),
            Some(name) => bail!("it has no profile {name:?}, only {}", self.names()),
            None if self.profiles.len() == 1 => Ok(first.clone()),
            None => bail!("add #NAME to choose one of its profiles: {}", self.names()),
        }
    }

    /// The first block of a choice that is supported, or else the first.
    fn block(&self, choice: &Choice, is_supported: fn(&Block) -> bool) -> Result<Option<&Block>> {
        let names = match choice {
            Choice::One(name) => std::slice::from_ref(name),
            Choice::AnyOf(names) => names,
        };
        let find = |name| {
            let block = self.capabilities.get(name);
            block.with_context(|| format!("it has no capability {name:?}"))
        };
        let blocks = names.iter().map(find).collect::<Result<Vec<_>>>()?;
        let supported = blocks.iter().find(|block| is_supported(block));
        Ok(supported.or(blocks.first()).copied())
    }
}
