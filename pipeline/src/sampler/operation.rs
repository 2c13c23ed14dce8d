//! An image instruction, apart from the descriptors that it is used with.

use reactor::{Bool, Float, Int, Long};

use crate::format::Texel;

/// The dimensionality that the shader declares. Input attachments are `D2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    D1,
    D2,
    D3,
    Cube,
    Buffer,
}

/// Where the level of detail comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lod {
    /// Differences of the coordinates within each quad.
    Implicit,
    /// As `Implicit`, plus [`Operands::lod`].
    Bias,
    /// [`Operands::lod`].
    Explicit,
    /// An explicit level of detail that is the constant 0.
    Zero,
    /// [`Operands::gradients`].
    Gradients,
}

/// What an instruction does, and what is in [`Output::texel`] afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// The filtered colour, or the comparison's result in element 0.
    Sample(Lod),
    /// One channel (or the comparison) of four texels. With `offsets`, each has its own of [`Operands::offsets`].
    Gather { channel: u8, offsets: bool },
    /// One texel at integer coordinates, of level [`Operands::lod`] or, if multisampled, sample [`Operands::sample`].
    Fetch,
    /// As `Fetch` from the first level, of a storage image or input attachment. A cube's third coordinate is
    /// 6 x layer + face. The view's format is used, whatever the shader declares.
    Read,
    /// Stores [`Operands::texel`] in the active lanes that are in bounds.
    Write,
    /// The address of a texel, for atomics: see [`Output::address`].
    Address,
    /// The size of level [`Operands::lod`], followed by the number of layers (or cubes) if arrayed.
    QuerySize,
    /// The number of levels.
    QueryLevels,
    /// The number of samples.
    QuerySamples,
    /// The level that sampling would read, and the level of detail before clamping.
    QueryLod,
}

/// The static part of an image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub method: Method,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    /// Texels are compared with [`Operands::reference`].
    pub compare: bool,
    /// `Operands::offsets[0]` is added to the texel coordinates.
    pub offset: bool,
    /// [`Operands::min_lod`] applies.
    pub min_lod: bool,
    /// Each lane has the image that [`Operands::image`] names. Only for operations that use a sampler.
    pub mixed: bool,
    /// In place of texels, element 0 of the result is zero if all of them are resident.
    pub residency: bool,
    /// Texels that later pixels will want are asked for early. No result depends on it.
    pub prefetch: bool,
    /// The channels of the result that are used, red in bit 0. The others are unspecified.
    pub channels: u8,
}

impl Operation {
    /// An operation without optional operands that gives all channels.
    pub fn new(method: Method, dim: Dim) -> Operation {
        let [arrayed, multisampled, compare, offset, min_lod, mixed] = [false; 6];
        Operation {
            method,
            dim,
            arrayed,
            multisampled,
            compare,
            offset,
            min_lod,
            mixed,
            residency: false,
            prefetch: true,
            channels: 0xf,
        }
    }

    /// Whether the operation reads a sampler.
    pub fn uses_sampler(&self) -> bool {
        matches!(
            self.method,
            Method::Sample(_) | Method::Gather { .. } | Method::QueryLod
        )
    }

    /// The number of coordinates, without the layer.
    pub(super) fn axes(&self) -> usize {
        match self.dim {
            Dim::D1 | Dim::Buffer => 1,
            Dim::D2 => 2,
            Dim::D3 | Dim::Cube => 3,
        }
    }
}

/// The run-time operands of an instruction, each uniform or varying. Those that it lacks stay zero.
#[derive(Clone, Copy)]
pub struct Operands {
    /// The coordinates as SPIR-V orders them, with the layer last and after any projection: float patterns if
    /// [`Operation::uses_sampler`], and integers otherwise.
    pub coordinates: [Int; 4],
    /// The pattern of a float bias or level of detail, or the integer level of `Fetch` and `QuerySize`.
    pub lod: Int,
    /// The derivatives of the coordinates along x and along y.
    pub gradients: [[Float; 3]; 2],
    pub min_lod: Float,
    pub reference: Float,
    pub offsets: [[Int; 3]; 4],
    pub sample: Int,
    /// What `Write` stores. For a 64-bit format, the low and the high word of red.
    pub texel: Texel,
    /// From [`Descriptors::name_of`](super::Descriptors::name_of).
    pub image: Int,
}

/// The result of an instruction.
#[derive(Clone, Copy)]
pub struct Output {
    /// See [`Method`]. For a 64-bit format, the low words.
    pub texel: Texel,
    /// The high words of a 64-bit format's channels, and otherwise zero.
    pub high: Texel,
}

impl From<Texel> for Output {
    fn from(texel: Texel) -> Output {
        Output {
            texel,
            high: [0.into(); 4],
        }
    }
}

impl Output {
    /// The result of [`Method::Address`]: each lane's address, and whether it is in bounds and may be accessed.
    pub fn address(&self) -> (Long, Bool) {
        (Long::join(self.texel[0], self.texel[1]), self.texel[2].ne(0))
    }
}

impl Operands {
    /// All operands zero.
    pub fn zero() -> Operands {
        let int = Int::from(0);
        let float = Float::from(0.0);
        Operands {
            coordinates: [int; 4],
            lod: int,
            gradients: [[float; 3]; 2],
            min_lod: float,
            reference: float,
            offsets: [[int; 3]; 4],
            sample: int,
            texel: [int; 4],
            image: int,
        }
    }

    /// Replaces each operand that an operation has, in a fixed order.
    pub(super) fn map(mut self, operation: &Operation, mut replace: impl FnMut(Int) -> Int) -> Operands {
        let method = operation.method;
        let axes = operation.axes();
        let coordinates = match method {
            Method::QuerySize | Method::QueryLevels | Method::QuerySamples => 0,
            _ => axes + usize::from(operation.arrayed),
        };
        let has_lod = matches!(
            method,
            Method::Sample(Lod::Bias | Lod::Explicit) | Method::Fetch | Method::QuerySize
        );
        let offsets = if matches!(method, Method::Gather { offsets: true, .. }) {
            4
        } else {
            operation.offset.into()
        };
        let integers = (self.coordinates[..coordinates].iter_mut())
            .chain(has_lod.then_some(&mut self.lod))
            .chain(
                self.offsets[..offsets]
                    .iter_mut()
                    .flat_map(|offset| &mut offset[..axes]),
            )
            .chain(operation.multisampled.then_some(&mut self.sample))
            .chain(self.texel.iter_mut().filter(|_| method == Method::Write));
        integers.for_each(|operand| *operand = replace(*operand));
        let gradients = if method == Method::Sample(Lod::Gradients) {
            axes
        } else {
            0
        };
        let floats = (self
            .gradients
            .iter_mut()
            .flat_map(|gradient| &mut gradient[..gradients]))
        .chain(operation.min_lod.then_some(&mut self.min_lod))
        .chain(operation.compare.then_some(&mut self.reference));
        floats.for_each(|operand| *operand = replace(operand.to_bits()).as_float());
        // This comes last, so that one call suits the routines of a mixed and of a plain operation.
        if operation.mixed {
            self.image = replace(self.image);
        }
        self
    }

    /// The operands that an operation has, in the order of [`Operands::map`].
    pub(super) fn words(&self, operation: &Operation) -> Vec<Int> {
        let mut words = Vec::new();
        self.map(operation, |word| {
            words.push(word);
            word
        });
        words
    }

    /// Whether an operation has a result, and one that is the same in all lanes.
    pub(super) fn give_uniform_result(&self, operation: &Operation) -> bool {
        operation.method != Method::Write && self.words(operation).into_iter().all(Int::is_uniform)
    }
}
