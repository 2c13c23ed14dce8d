//! Reads the primitives of a build from the program's memory.

use ash::vk;
use pipeline::format::{Format, Numeric};
use pipeline::ray::structure::{Instance, Kind, OPAQUE};
use rustc_hash::FxHashSet;

use super::bounds::{Bounds, Transform, Vector, transform_point};
use super::{MAX_GEOMETRIES, MAX_PRIMITIVES, instance};
use crate::{Engine, Error, Result};

/// Gives the address of the live structure that a command on the host names in an instance, or 0 for 0.
pub type Resolve = unsafe fn(u64) -> u64;

/// What a geometry is made of. Its addresses are the program's word, like those that a shader follows.
#[derive(Clone, Copy)]
pub enum Shape {
    Triangles {
        format: &'static Format,
        vertices: u64,
        stride: u64,
        /// The bytes of an index, or 0 if there are none.
        index_size: u64,
        indices: u64,
        /// The address of a matrix for the vertices, or 0.
        transform: u64,
    },
    Boxes {
        address: u64,
        stride: u64,
    },
    Instances {
        address: u64,
        /// The address leads to the addresses of the instances.
        are_pointers: bool,
    },
}

impl Shape {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Shape::Triangles { .. } => Kind::Triangles,
            Shape::Boxes { .. } => Kind::Box,
            Shape::Instances { .. } => Kind::Instance,
        }
    }

    /// The part of it that a range names.
    fn within(mut self, range: &vk::AccelerationStructureBuildRangeInfoKHR) -> Shape {
        let offset = u64::from(range.primitive_offset);
        match &mut self {
            Shape::Triangles {
                vertices,
                stride,
                index_size,
                indices,
                transform,
                ..
            } => {
                *vertices += *stride * u64::from(range.first_vertex);
                *(if *index_size == 0 { vertices } else { indices }) += offset;
                if *transform != 0 {
                    *transform += u64::from(range.transform_offset);
                }
            }
            Shape::Boxes { address, .. } | Shape::Instances { address, .. } => *address += offset,
        }
        self
    }
}

/// One geometry of a build.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub shape: Shape,
    pub is_opaque: bool,
}

/// Which primitive of a build is meant.
#[derive(Clone, Copy)]
pub(super) struct Name {
    pub geometry: u32,
    pub primitive: u32,
}

/// A geometry within its range.
struct Part {
    geometry: Geometry,
    count: u32,
    /// The primitives of the geometries before it.
    first: usize,
}

/// The primitives of a build. One that is inactive, or that the build does not have, reads as nothing.
pub(super) struct Input {
    pub kind: Kind,
    pub count: usize,
    parts: Vec<Part>,
    /// Only on the host.
    resolve: Option<Resolve>,
    /// The addresses in instances that the sanitizer has refused.
    refused: FxHashSet<u64>,
}

/// # Safety
/// A `T` must be readable at the address.
#[inline(always)]
unsafe fn read<T>(address: u64) -> T {
    // SAFETY: the caller's promise.
    unsafe { (address as *const T).read_unaligned() }
}

impl Input {
    /// # Safety
    /// The memory of the geometries' ranges, and the structures that instances name, must be alive while this is.
    pub unsafe fn new(
        kind: Kind,
        geometries: &[Geometry],
        ranges: &[vk::AccelerationStructureBuildRangeInfoKHR],
        resolve: Option<Resolve>,
    ) -> Result<Input> {
        let mut input = Input {
            kind,
            count: 0,
            parts: Vec::new(),
            resolve,
            refused: FxHashSet::default(),
        };
        for (geometry, range) in geometries.iter().zip(ranges) {
            let shape = geometry.shape.within(range);
            input.parts.push(Part {
                geometry: Geometry { shape, ..*geometry },
                count: range.primitive_count,
                first: input.count,
            });
            input.count += range.primitive_count as usize;
        }
        let (most, things) = match kind {
            Kind::Instance => (MAX_GEOMETRIES, "instances"),
            _ => (MAX_PRIMITIVES, "primitives"),
        };
        if input.count as u64 > most {
            let reason = format!("a build of {} {things} exceeds the limit of {most}", input.count);
            return Err(Error::invalid(reason));
        }
        Ok(input)
    }

    /// The names of the primitives from one on, in the order of the build.
    pub fn names_from(&self, first: usize) -> impl Iterator<Item = Name> {
        let skipped = self
            .parts
            .partition_point(|part| part.first + part.count as usize <= first);
        let parts = self.parts.iter().enumerate().skip(skipped);
        parts.flat_map(move |(index, part)| {
            (first.saturating_sub(part.first) as u32..part.count).map(move |primitive| Name {
                geometry: index as u32,
                primitive,
            })
        })
    }

    /// The word that stands for a primitive's geometry in a leaf.
    #[inline]
    pub fn geometry_word(&self, name: Name) -> u32 {
        let part = self.parts.get(name.geometry as usize);
        name.geometry
            | if part.is_some_and(|part| part.geometry.is_opaque) {
                OPAQUE
            } else {
                0
            }
    }

    #[inline(always)]
    fn shape(&self, name: Name) -> Option<&Shape> {
        let part = self.parts.get(name.geometry as usize)?;
        (name.primitive < part.count).then_some(&part.geometry.shape)
    }

    /// The bounds of a primitive.
    #[inline]
    pub fn bounds(&self, name: Name) -> Bounds {
        let bounds = match self.kind {
            Kind::Triangles => self.triangle(name).as_ref().map(triangle_bounds),
            Kind::Box => self.aabb(name),
            _ => self.instance(name).map(|(_, bounds)| bounds),
        };
        bounds.unwrap_or(Bounds::EMPTY)
    }

    /// The corners of a triangle, if they are finite.
    #[inline(always)]
    pub fn triangle(&self, name: Name) -> Option<[Vector; 3]> {
        let &Shape::Triangles {
            format,
            vertices,
            stride,
            index_size,
            indices,
            transform,
        } = self.shape(name)?
        else {
            return None;
        };
        let first = 3 * u64::from(name.primitive);
        // SAFETY: the promise of `new`, for a primitive within its range.
        let mut corners = unsafe {
            let address = indices + first * index_size;
            let [a, b, c] = match index_size {
                4 => read::<[u32; 3]>(address).map(u64::from),
                2 => read::<[u16; 3]>(address).map(u64::from),
                1 => read::<[u8; 3]>(address).map(u64::from),
                _ => [first, first + 1, first + 2],
            };
            let corner = |index: u64| read_vertex(format, vertices + index * stride);
            [corner(a), corner(b), corner(c)]
        };
        if transform != 0 {
            // SAFETY: the promise of `new`.
            let transform: Transform = unsafe { read(transform) };
            corners = corners.map(|corner| transform_point(&transform, corner));
        }
        let is_finite = |is_finite: bool, value: &f32| is_finite & value.is_finite();
        corners.as_flattened().iter().fold(true, is_finite).then_some(corners)
    }

    fn aabb(&self, name: Name) -> Option<Bounds> {
        let &Shape::Boxes { address, stride } = self.shape(name)? else {
            return None;
        };
        // SAFETY: the promise of `new`, for a primitive within its range.
        let sides: [[f32; 3]; 2] = unsafe { read(address + u64::from(name.primitive) * stride) };
        let [low, high] = sides.map(|[x, y, z]| [x, y, z, 0.0]);
        Some(Bounds { low, high }).filter(Bounds::has_points)
    }

    /// An instance as the program gives it, and the reference to its structure.
    fn given_instance(&self, name: Name) -> Option<(vk::AccelerationStructureInstanceKHR, u64)> {
        let &Shape::Instances { address, are_pointers } = self.shape(name)? else {
            return None;
        };
        let index = u64::from(name.primitive);
        // SAFETY: the promise of `new`, for a primitive within its range. Either form of the reference is 64 bits.
        unsafe {
            let given: vk::AccelerationStructureInstanceKHR = match are_pointers {
                true => read(read(address + index * 8)),
                false => read(address + index * size_of::<vk::AccelerationStructureInstanceKHR>() as u64),
            };
            Some((given, given.acceleration_structure_reference.device_handle))
        }
    }

    /// The leaf of an instance, and its bounds.
    pub fn instance(&self, name: Name) -> Option<(Instance, Bounds)> {
        let (given, reference) = self.given_instance(name)?;
        // SAFETY: the promise of `new`.
        unsafe {
            let address = self.resolve.map_or(reference, |resolve| resolve(reference));
            let is_active = address != 0 && !self.refused.contains(&address);
            is_active.then(|| instance::place(&given, name.primitive, address))
        }
    }

    /// Lets the sanitizer, if it is on, report the instances whose addresses are wrong. They are then inactive.
    pub fn check_instances(&mut self, engine: &Engine) {
        let Some(sanitizer) = engine.sanitizer() else { return };
        if self.resolve.is_some() || self.kind != Kind::Instance {
            return;
        }
        let is_refused = |name: Name| {
            let (_, address) = self.given_instance(name)?;
            (address != 0 && !sanitizer.check_instance(name.primitive, address)).then_some(address)
        };
        self.refused = self.names_from(0).filter_map(is_refused).collect();
    }
}

#[inline(always)]
pub(super) fn triangle_bounds(corners: &[Vector; 3]) -> Bounds {
    let mut bounds = Bounds::point(corners[0]);
    bounds.include(&Bounds::point(corners[1]));
    bounds.include(&Bounds::point(corners[2]));
    bounds
}

/// # Safety
/// A vertex of this format must be readable at the address.
#[inline(always)]
unsafe fn read_vertex(format: &Format, address: u64) -> Vector {
    // SAFETY: the caller's promise.
    unsafe {
        if matches!(
            format.vk,
            vk::Format::R32G32B32_SFLOAT | vk::Format::R32G32B32A32_SFLOAT
        ) {
            let [x, y, z] = read::<[f32; 3]>(address);
            return [x, y, z, 0.0];
        }
        decode_vertex(
            format,
            std::slice::from_raw_parts(address as *const u8, format.bytes as usize),
        )
    }
}

fn decode_vertex(format: &Format, bytes: &[u8]) -> Vector {
    let channel = |index: usize| {
        let channel = format.channels[index];
        if channel.bits == 0 {
            return 0.0;
        }
        let from_first_byte = bytes[usize::from(channel.offset / 8)..].iter().take(8);
        let word = from_first_byte.rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let spare = 64 - channel.bits;
        let at_top = word >> (channel.offset % 8) << spare;
        let bits = at_top >> spare;
        match (format.numeric, channel.bits) {
            (Numeric::Sfloat, 16) => half::f16::from_bits(bits as u16).to_f32(),
            (Numeric::Sfloat, 32) => f32::from_bits(bits as u32),
            (Numeric::Sfloat, _) => f64::from_bits(bits) as f32,
            (Numeric::Snorm, _) => ((at_top.cast_signed() >> spare) as f32 / (i64::MAX >> spare) as f32).max(-1.0),
            _ => bits as f32 / (u64::MAX >> spare) as f32,
        }
    };
    [channel(0), channel(1), channel(2), 0.0]
}
