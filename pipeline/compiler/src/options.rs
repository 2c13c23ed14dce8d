//! What a shader is compiled with besides its module and its layout.

/// The values of specialisation constants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constants(Vec<(u32, u64)>);

impl Constants {
    /// Takes the `SpecId` and the bytes of each constant, lowest first. Bytes beyond eight are ignored.
    pub fn new<'a>(constants: impl IntoIterator<Item = (u32, &'a [u8])>) -> Self {
        let bits = |bytes: &[u8]| {
            bytes
                .iter()
                .take(8)
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte))
        };
        let mut values: Vec<_> = constants.into_iter().map(|(id, bytes)| (id, bits(bytes))).collect();
        values.sort_unstable();
        Self(values)
    }

    /// The bits of the constant with this `SpecId`.
    pub fn get(&self, id: u32) -> Option<u64> {
        self.0
            .binary_search_by_key(&id, |&(id, _)| id)
            .ok()
            .map(|index| self.0[index].1)
    }
}

/// Choices that are made outside the module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// From `VkPipelineShaderStageRequiredSubgroupSizeCreateInfo`, or else from the device's profile.
    pub subgroup_size: Option<u32>,
    /// `ViewIndex` reads as the device index, which is 0.
    pub view_index_from_device_index: bool,
    /// The shader clock counts an invocation's own readings, and not time.
    pub fixed_clock: bool,
    /// Cut the results that are decorated `RelaxedPrecision` to 16 bits.
    pub relaxed_is_16_bits: bool,
    /// Compile for the sanitizer: add probes, and keep source positions and `debugPrintfEXT`.
    pub check: bool,
}

/// How to watch the compiler at work, and switch its passes off.
#[derive(Clone, Copy, Debug)]
pub struct Debugging {
    /// Whether the pass of this name may run.
    pub is_enabled: fn(&str) -> bool,
    /// Takes a topic, and what makes its text if that is wanted.
    pub dump: fn(&str, &dyn Fn() -> String),
}

impl Default for Debugging {
    fn default() -> Self {
        Self {
            is_enabled: |_| true,
            dump: |_, _| {},
        }
    }
}
