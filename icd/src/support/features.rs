//! Feature structures: a header, then nothing but `VkBool32` members. Their sizes and offsets are the registry's.

use ash::vk;
use heck::ToLowerCamelCase;

use crate::abi::slice_mut;

type Header = vk::BaseOutStructure<'static>;

/// Describes a feature structure: `features!(Structure)` or `features!(Structure, lacking = [member, ...])`.
/// With `within = field`, the members belong to that field of the structure.
macro_rules! features {
    ($structure:ty) => {
        features!($structure, lacking = [])
    };
    ($structure:ty, lacking = [$($member:ident),* $(,)?]) => {
        features!(@describe $structure, $($member: $member),*)
    };
    ($structure:ty, within = $field:ident, lacking = [$($member:ident),* $(,)?]) => {
        features!(@describe $structure, $($member: $field.$member),*)
    };
    (@describe $structure:ty, $($member:ident: $($path:ident).+),*) => {
        $crate::support::features::Features {
            tag: || <$structure>::default().s_type.as_raw(),
            size: size_of::<$structure>(),
            lacking: &[$((stringify!($member), std::mem::offset_of!($structure, $($path).+))),*],
            print: || format!("{:#?}", <$structure>::default()),
        }
    };
}
pub(super) use features;

/// A feature's name as Vulkan spells it.
fn spelling(member: &str) -> String {
    #[rustfmt::skip]
    const CAPITALS: &[(&str, &str)] = &[
        ("2d", "2D"), ("3d", "3D"), ("8bit", "8Bit"), ("16bit", "16Bit"), ("16dot", "16Dot"), ("Bc", "BC"),
        ("A4b4g4r4", "A4B4G4R4"), ("A4r4g4b4", "A4R4G4B4"), ("AstcHdr", "ASTC_HDR"), ("AstcLdr", "ASTC_LDR"),
        ("Etc2", "ETC2"),
    ];
    let capitalise = |name: String, &(from, to): &(&str, &str)| name.replace(from, to);
    CAPITALS.iter().fold(member.to_lower_camel_case(), capitalise)
}

/// A structure of features, and which of them the driver has.
#[derive(Clone, Copy)]
pub struct Features {
    pub(super) tag: fn() -> i32,
    pub(super) size: usize,
    /// The name and the offset of each member that the driver lacks.
    pub(super) lacking: &'static [(&'static str, usize)],
    /// Prints the structure, which is how we know the names of its members.
    pub(super) print: fn() -> String,
}

impl Features {
    /// Its `sType`.
    pub fn tag(self) -> vk::StructureType {
        vk::StructureType::from_raw((self.tag)())
    }

    /// Fills in a structure. Padding at its end counts as one more member.
    ///
    /// # Safety
    /// `structure` must point to one of this type, which nothing else uses.
    pub unsafe fn write(self, structure: *mut Header) {
        let members = (self.size - size_of::<Header>()) / size_of::<vk::Bool32>();
        // SAFETY: the caller's promise; the members follow the header, and each offset is that of a member.
        unsafe {
            slice_mut(structure.add(1).cast(), members as u32).fill(vk::TRUE);
            for &(_, offset) in self.lacking {
                structure.byte_add(offset).cast::<vk::Bool32>().write(vk::FALSE);
            }
        }
    }

    /// The names of the features that a structure asks for and the driver lacks.
    ///
    /// # Safety
    /// `structure` must point to one of this type.
    pub unsafe fn missing(self, structure: *const Header) -> Vec<String> {
        // SAFETY: the caller's promise; each offset is that of a member.
        let is_set = |offset| unsafe { structure.byte_add(offset).cast::<vk::Bool32>().read() } != vk::FALSE;
        let missing = self.lacking.iter().filter(|&&(_, offset)| is_set(offset));
        missing.map(|(name, _)| spelling(name)).collect()
    }

    /// The name and the address of each member that is true in a structure, and that `keeps` does not accept.
    ///
    /// # Safety
    /// `structure` must point to one of this type.
    pub unsafe fn excess(self, structure: *mut Header, keeps: impl Fn(&str) -> bool) -> Vec<(String, *mut vk::Bool32)> {
        let mut excess = Vec::new();
        for (index, (name, _)) in self.members().into_iter().enumerate() {
            // SAFETY: the caller's promise; the members follow the header in this order.
            unsafe {
                let member = structure.add(1).cast::<vk::Bool32>().add(index);
                if member.read() != vk::FALSE && !keeps(&name) {
                    excess.push((spelling(&name), member));
                }
            }
        }
        excess
    }

    /// The name of each member, and whether the driver has it.
    pub fn members(self) -> Vec<(String, bool)> {
        let printed = (self.print)();
        let names = printed.lines().filter_map(|line| line.trim().strip_suffix(": 0,"));
        names
            .map(|name| {
                (
                    name.to_owned(),
                    self.lacking.iter().all(|&(lacking, _)| lacking != name),
                )
            })
            .collect()
    }
}
