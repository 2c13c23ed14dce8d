//! SPIR-V types. A value of any type is a flat list of scalars, and a type knows where its parts are in that list and
//! in *natural* layout, which is used for all memory that has no explicit one.

use std::cell::OnceCell;
use std::rc::Rc;

use spirv::{Dim, FPEncoding, Op, StorageClass};

use super::cooperative::MatrixType;
use super::scalar::int_type;
use super::{Entity, Translator};
use crate::ir::{Dimension, Type};
use crate::spirv::decorations::Decorations;
use crate::spirv::error::{Error, Result, require};
use crate::spirv::limits::Limit;
use crate::spirv::reader::{Id, Instruction};

pub(super) type Ty = Rc<TypeInfo>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Vector,
    Matrix,
    Array,
    /// Its length counts as 0.
    RuntimeArray,
    /// The elements that one invocation owns.
    Cooperative(MatrixType),
}

pub(super) struct Member {
    pub ty: Ty,
    pub first_scalar: u32,
    pub natural_offset: u32,
    pub decorations: Decorations,
}

#[derive(Clone, Copy)]
pub(super) struct ImageType {
    pub dimension: Dimension,
    pub arrayed: bool,
    pub multisampled: bool,
    /// The type of a texel's components in the IR.
    pub texel: Type,
    pub signed: bool,
}

pub(super) enum Kind {
    /// Also a function type, and the descriptor of a buffer in a heap. None of these has values.
    Void,
    Scalar {
        ty: Type,
        signed: bool,
    },
    Sequence {
        shape: Shape,
        element: Ty,
        length: u32,
    },
    Struct(Vec<Member>),
    /// The pointee may be declared later, and an untyped pointer has none.
    Pointer {
        class: StorageClass,
        pointee: Option<Id>,
    },
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
    /// An acceleration structure.
    Structure,
    RayQuery,
}

/// Counts and sizes saturate; limits are checked where a value or a variable is made.
pub(super) struct TypeInfo {
    pub kind: Kind,
    pub decorations: Decorations,
    pub scalars: u32,
    /// The steps that a walk over the type takes, counting every array element.
    pub weight: u32,
    pub size: u32,
    pub alignment: u32,
    /// Whether it is a bfloat16, which the IR takes for an `I16`, or a sequence of them.
    pub is_bfloat: bool,
    /// Whether it is a cooperative matrix, or has one among its parts.
    pub has_cooperative: bool,
    depth: u32,
    scalar_types: OnceCell<Box<[Type]>>,
}

impl Kind {
    /// The scalars of a type that has no parts.
    fn own_scalars(&self) -> &[Type] {
        match self {
            Kind::Scalar { ty, .. } => std::slice::from_ref(ty),
            Kind::Pointer {
                class: StorageClass::PhysicalStorageBuffer,
                ..
            } => &[Type::I64],
            Kind::Pointer {
                class: StorageClass::StorageBuffer | StorageClass::Uniform,
                ..
            } => &[Type::I32; 3],
            Kind::Pointer {
                class: StorageClass::UniformConstant,
                ..
            }
            | Kind::Image(_)
            | Kind::Sampler => &[Type::I32; 2],
            Kind::Pointer { .. } => &[Type::I32],
            Kind::SampledImage(_) => &[Type::I32; 4],
            Kind::Structure => &[Type::I64],
            Kind::RayQuery => &[Type::I32],
            Kind::Void | Kind::Sequence { .. } | Kind::Struct(_) => &[],
        }
    }
}

/// The bytes of a scalar in natural layout.
pub(super) fn natural_size(ty: Type) -> u32 {
    ty.bytes().max(4)
}

fn align(offset: u32, alignment: u32) -> u32 {
    offset.checked_next_multiple_of(alignment).unwrap_or(u32::MAX)
}

impl TypeInfo {
    fn new(kind: Kind, decorations: Decorations) -> Self {
        let own = kind.own_scalars();
        let alignment = own.first().map_or(4, |&ty| natural_size(ty));
        let scalars = own.len() as u32;
        let size = scalars * alignment;
        let scalar_types = OnceCell::new();
        let mut info = Self {
            kind,
            decorations,
            scalars,
            weight: scalars.max(1),
            size,
            alignment,
            is_bfloat: false,
            has_cooperative: false,
            depth: 0,
            scalar_types,
        };
        match &mut info.kind {
            Kind::Sequence { shape, element, length } => {
                info.is_bfloat = element.is_bfloat;
                info.has_cooperative = element.has_cooperative || matches!(shape, Shape::Cooperative(_));
                info.scalars = element.scalars.saturating_mul(*length);
                info.weight = element.weight.saturating_mul(*length).saturating_add(1);
                info.size = element.size.saturating_mul(*length);
                (info.alignment, info.depth) = (element.alignment, element.depth + 1);
            }
            Kind::Struct(members) => {
                for member in members {
                    info.has_cooperative |= member.ty.has_cooperative;
                    member.first_scalar = info.scalars;
                    member.natural_offset = align(info.size, member.ty.alignment);
                    info.scalars = info.scalars.saturating_add(member.ty.scalars);
                    info.weight = info.weight.saturating_add(member.ty.weight);
                    info.size = member.natural_offset.saturating_add(member.ty.size);
                    info.alignment = info.alignment.max(member.ty.alignment);
                    info.depth = info.depth.max(member.ty.depth + 1);
                }
                info.size = align(info.size, info.alignment);
            }
            _ => {}
        }
        info
    }

    /// The type of each scalar of a value.
    pub fn scalar_types(&self) -> Result<&[Type]> {
        if !matches!(self.kind, Kind::Sequence { .. } | Kind::Struct(_)) {
            return Ok(self.kind.own_scalars());
        }
        Limit::ValueSize.check(self.weight.into())?;
        Ok(self.scalar_types.get_or_init(|| {
            let mut types = Vec::with_capacity(self.scalars as usize);
            self.list_scalars(&mut types);
            types.into()
        }))
    }

    fn list_scalars(&self, types: &mut Vec<Type>) {
        match &self.kind {
            Kind::Sequence { element, length, .. } => (0..*length).for_each(|_| element.list_scalars(types)),
            Kind::Struct(members) => members.iter().for_each(|member| member.ty.list_scalars(types)),
            kind => types.extend(kind.own_scalars()),
        }
    }

    /// The scalar type of a scalar, vector or matrix, and whether it is signed.
    pub fn component(&self) -> Option<(Type, bool)> {
        match &self.kind {
            Kind::Scalar { ty, signed } => Some((*ty, *signed)),
            Kind::Sequence {
                shape: Shape::Vector | Shape::Matrix,
                element,
                ..
            } => element.component(),
            _ => None,
        }
    }

    /// The rows and columns of a matrix.
    pub fn matrix_shape(&self) -> Option<(usize, usize)> {
        match &self.kind {
            Kind::Sequence {
                shape: Shape::Matrix,
                element,
                length,
            } => Some((element.scalars as usize, *length as usize)),
            _ => None,
        }
    }

    /// The element of an array, with or without a length.
    pub fn array_element(&self) -> Option<&Ty> {
        match &self.kind {
            Kind::Sequence {
                shape: Shape::Array | Shape::RuntimeArray,
                element,
                ..
            } => Some(element),
            _ => None,
        }
    }

    /// What is inside all levels of arrays, and how many of those there are.
    pub fn innermost(&self) -> (&TypeInfo, u32) {
        match &self.kind {
            Kind::Sequence {
                shape: Shape::Array | Shape::RuntimeArray,
                element,
                length,
            } => {
                let (inner, count) = element.innermost();
                (inner, count.saturating_mul(*length))
            }
            _ => (self, 1),
        }
    }

    pub fn is_block(&self) -> bool {
        self.decorations.block || self.decorations.buffer_block
    }

    /// The type of a part of a composite, and where its scalars start.
    pub fn part(&self, index: u32) -> Result<(&Ty, usize)> {
        let part = match &self.kind {
            Kind::Sequence { element, length, .. } if index < *length => {
                Some((element, index as usize * element.scalars as usize))
            }
            Kind::Struct(members) => members
                .get(index as usize)
                .map(|member| (&member.ty, member.first_scalar as usize)),
            _ => None,
        };
        part.ok_or_else(|| Error::invalid("an index is outside its composite"))
    }
}

impl Translator<'_> {
    pub(super) fn declare_type(&mut self, instruction: &Instruction) -> Result<()> {
        let kind = self.kind(instruction)?;
        let decorations = self.with_layout_constants(*self.module.decorations.of(instruction.result))?;
        let mut info = TypeInfo::new(kind, decorations);
        info.is_bfloat |= instruction.op == Op::TypeFloat && instruction.operands.len() > 1;
        self.check_nesting(Limit::TypeNesting, info.depth)?;
        self.bind(instruction.result, Entity::Type(Rc::new(info)))
    }

    fn kind(&mut self, instruction: &Instruction) -> Result<Kind> {
        let operands = instruction.operands;
        let unsupported_width = || Error::unsupported("a scalar of width", operands[0]);
        Ok(match instruction.op {
            Op::TypeBool => Kind::Scalar {
                ty: Type::Bool,
                signed: false,
            },
            Op::TypeInt => Kind::Scalar {
                ty: int_type(operands[0]).ok_or_else(unsupported_width)?,
                signed: operands[1] != 0,
            },
            Op::TypeFloat if let &[width, encoding] = operands => match FPEncoding::from_u32(encoding) {
                Some(FPEncoding::BFloat16KHR) if width == 16 => Kind::Scalar {
                    ty: Type::I16,
                    signed: false,
                },
                Some(FPEncoding::BFloat16KHR) => return Err(unsupported_width()),
                _ => return Err(Error::unsupported("float encoding", encoding)),
            },
            Op::TypeFloat => {
                let ty = [Type::F16, Type::F32, Type::F64]
                    .into_iter()
                    .find(|ty| ty.bits() == operands[0]);
                Kind::Scalar {
                    ty: ty.ok_or_else(unsupported_width)?,
                    signed: true,
                }
            }
            Op::TypeVector | Op::TypeMatrix => {
                let element = self.ty(operands[0])?;
                let length = operands[1];
                require(
                    (2..=4).contains(&length),
                    "a vector or matrix must have 2 to 4 components or columns",
                )?;
                let shape = match (instruction.op, &element.kind) {
                    (Op::TypeVector, Kind::Scalar { .. }) => Shape::Vector,
                    (Op::TypeVector, _) => return Err(Error::wrong_type(operands[0], "a scalar type")),
                    (
                        _,
                        Kind::Sequence {
                            shape: Shape::Vector, ..
                        },
                    ) => Shape::Matrix,
                    _ => return Err(Error::wrong_type(operands[0], "a vector type")),
                };
                Kind::Sequence { shape, element, length }
            }
            Op::TypeArray => {
                let length = u32::try_from(self.constant(operands[1])?).unwrap_or(u32::MAX);
                Kind::Sequence {
                    shape: Shape::Array,
                    element: self.ty(operands[0])?,
                    length,
                }
            }
            Op::TypeRuntimeArray => Kind::Sequence {
                shape: Shape::RuntimeArray,
                element: self.ty(operands[0])?,
                length: 0,
            },
            Op::TypeStruct => {
                require(operands.len() < 1 << 14, "a struct has more than 16383 members")?;
                self.charge(operands.len() as u32)?;
                let member = |(&id, index)| {
                    let decorations = *self.module.decorations.of_member(instruction.result, index);
                    let decorations = self.with_layout_constants(decorations)?;
                    Ok(Member {
                        ty: self.ty(id)?,
                        first_scalar: 0,
                        natural_offset: 0,
                        decorations,
                    })
                };
                Kind::Struct(operands.iter().zip(0..).map(member).collect::<Result<_>>()?)
            }
            Op::TypePointer | Op::TypeUntypedPointerKHR => Kind::Pointer {
                class: storage_class(operands[0])?,
                pointee: operands.get(1).copied(),
            },
            Op::TypeCooperativeMatrixKHR => self.cooperative_type(operands)?,
            Op::TypeImage => Kind::Image(self.image_type(operands)?),
            Op::TypeSampler => Kind::Sampler,
            Op::TypeAccelerationStructureKHR => Kind::Structure,
            Op::TypeRayQueryKHR => Kind::RayQuery,
            Op::TypeSampledImage => match self.ty(operands[0])?.kind {
                Kind::Image(image) => Kind::SampledImage(image),
                _ => return Err(Error::wrong_type(operands[0], "an image type")),
            },
            _ => Kind::Void,
        })
    }

    fn image_type(&self, operands: &[u32]) -> Result<ImageType> {
        let (texel, signed) = match self.ty(operands[0])?.kind {
            Kind::Scalar { ty: Type::I64, signed } => (Type::I64, signed),
            Kind::Scalar { ty, signed } if ty.is_int() => (Type::I32, signed),
            Kind::Scalar { ty, .. } if ty.is_float() => (Type::F32, false),
            _ => return Err(Error::wrong_type(operands[0], "an integer or float type")),
        };
        let dimension = match Dim::from_u32(operands[1]) {
            Some(Dim::Dim1D) => Dimension::D1,
            Some(Dim::Dim2D) => Dimension::D2,
            Some(Dim::Dim3D) => Dimension::D3,
            Some(Dim::DimCube) => Dimension::Cube,
            Some(Dim::DimBuffer) => Dimension::Buffer,
            Some(Dim::DimSubpassData) => Dimension::Subpass,
            Some(other) => return Err(Error::unsupported("image dimension", other)),
            None => return Err(Error::unsupported("image dimension", operands[1])),
        };
        // The descriptor tells the format.
        spirv::ImageFormat::from_u32(operands[6]).ok_or_else(|| Error::unsupported("image format", operands[6]))?;
        let arrayed = operands[3] != 0;
        let multisampled = operands[4] != 0;
        require(
            !arrayed || !matches!(dimension, Dimension::D3 | Dimension::Buffer),
            "this image cannot have layers",
        )?;
        let flat = matches!(dimension, Dimension::D2 | Dimension::Subpass);
        require(!multisampled || flat, "only a 2D image can be multisampled")?;
        Ok(ImageType {
            dimension,
            arrayed,
            multisampled,
            texel,
            signed,
        })
    }
}

fn storage_class(number: u32) -> Result<StorageClass> {
    use StorageClass::*;
    match StorageClass::from_u32(number) {
        Some(
            class @ (UniformConstant
            | Input
            | Uniform
            | Output
            | Workgroup
            | TaskPayloadWorkgroupEXT
            | Private
            | Function
            | PushConstant
            | Image
            | StorageBuffer
            | PhysicalStorageBuffer),
        ) => Ok(class),
        Some(class) if super::tracing::is_tracing_class(class) => Ok(class),
        Some(other) => Err(Error::unsupported("storage class", other)),
        None => Err(Error::unsupported("storage class", number)),
    }
}
