//! What a row of the table of limits consists of, and the macro that writes rows.

use vulkanalia_sys::{
    Extent2D, IndirectCommandsInputModeFlagsEXT, ResolveModeFlags, SampleCountFlags, ShaderStageFlags,
    SubgroupFeatureFlags,
};

/// In which direction a profile can change a limit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// Down.
    Max,
    /// Up.
    Min,
    /// Up, to a power of two.
    Alignment,
    /// The start up, and the end down.
    Range,
    /// To fewer flags.
    Flags,
    /// To any power of two, because the driver then behaves so.
    Chosen,
}

/// One row.
pub struct Limit {
    pub name: &'static str,
    pub rule: Rule,
    /// What every device has. There is a number for each component.
    pub least: &'static [f64],
    pub raised: &'static [(&'static str, &'static [f64])],
}

/// Limits, and the structures that have them all.
pub struct Group {
    pub limits: &'static [Limit],
    pub structures: &'static [Structure],
}

/// Where a structure has the limits of a group.
pub struct Structure {
    /// Its `sType`.
    pub tag: fn() -> i32,
    /// The byte from which the offsets of the members count.
    pub start: usize,
    pub members: &'static [Member],
}

/// Where a structure has one limit.
pub struct Member {
    pub offset: u16,
    pub element: Element,
}

/// The type of a limit's components.
#[derive(Clone, Copy)]
pub enum Element {
    U32,
    U64,
    I32,
    F32,
}

/// A type that consists of numbers of one kind.
pub trait Numbers {
    const ELEMENT: Element;
}

macro_rules! numbers {
    ($($element:ident: $($type:ty),+;)*) => {
        $($(impl Numbers for $type {
            const ELEMENT: Element = Element::$element;
        })+)*
    };
}

numbers! {
    U32: u32, [u32; 2], [u32; 3], Extent2D, IndirectCommandsInputModeFlagsEXT, ResolveModeFlags, SampleCountFlags,
        ShaderStageFlags, SubgroupFeatureFlags;
    U64: u64;
    I32: i32;
    F32: f32, [f32; 2];
}

/// Describes the member that a function reads. It does not compile unless the row has a number for each component.
pub const fn member<S, T: Numbers>(_: fn(&S) -> &T, offset: usize, components: usize) -> Member {
    let element = T::ELEMENT;
    let element_size = if matches!(element, Element::U64) { 8 } else { 4 };
    assert!(size_of::<T>() == components * element_size);
    Member {
        offset: offset as u16,
        element,
    }
}

/// `group! { Structure, ... { rows } }`, or `group! { Structure in path { rows } }` for a part of the core properties.
macro_rules! group {
    ($structure:ident in $($path:ident).+ { $($rows:tt)* }) => {
        Group {
            limits: group!(@limits { $($rows)* }),
            structures: &[Structure {
                tag: || StructureType::PHYSICAL_DEVICE_PROPERTIES_2.as_raw(),
                start: offset_of!(PhysicalDeviceProperties2, $($path).+),
                members: group!(@members $structure { $($rows)* }),
            }],
        }
    };
    ($($structure:ident),+ { $($rows:tt)* }) => {
        group!(@chained [$($structure)+] { $($rows)* })
    };
    (@chained [$($structure:ident)+] $rows:tt) => {
        Group {
            limits: group!(@limits $rows),
            structures: &[$(Structure {
                tag: || $structure::default().s_type.as_raw(),
                start: 0,
                members: group!(@members $structure $rows),
            }),+],
        }
    };
    (@limits { $($name:ident: $rule:ident $least:tt $(, $condition:literal => $raised:tt)*;)* }) => {
        &[$(Limit {
            name: stringify!($name),
            rule: Rule::$rule,
            least: &group!(@numbers $least),
            raised: &[$(($condition, &group!(@numbers $raised))),*],
        }),*]
    };
    (@members $structure:ident { $($name:ident: $rule:ident $least:tt $(, $condition:literal => $raised:tt)*;)* }) => {
        &[$(member(|all: &$structure| &all.$name, offset_of!($structure, $name), group!(@numbers $least).len())),*]
    };
    (@numbers [$($number:expr),+]) => {
        [$($number as f64),+]
    };
}
pub(super) use group;
