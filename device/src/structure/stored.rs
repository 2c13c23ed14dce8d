//! Structures as programs store them: Vulkan's header, a reference for each instance, a checksum, and the structure.
//! Zeros may follow, which the checksum covers.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use bytemuck::{Pod, Zeroable};
use pipeline::ray::structure::{ALIGNMENT, Header, VERSION};

use super::input::Resolve;
use super::layout::{Layout, Place};
use crate::{Error, Result};

/// Names the format and its version. Any build that has the same can read a structure, whatever its driver's UUID.
pub const STORED_VERSION: [u8; 16] = {
    let mut name = *b"Swiftlet rays \0\0";
    name[14] = VERSION as u8;
    name
};

/// What Vulkan says that the data starts with.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Preamble {
    driver: [u8; 16],
    version: [u8; 16],
    stored_size: u64,
    structure_size: u64,
    references: u64,
}

const REFERENCE_BYTES: usize = size_of::<u64>();

/// The bytes before the checksum.
fn checksum_offset(instances: usize) -> usize {
    size_of::<Preamble>() + instances * REFERENCE_BYTES
}

/// The bytes of a stored structure. They are also enough to create a structure for a copy, as some programs do.
pub(super) fn stored_size(layout: Layout) -> usize {
    let contents = checksum_offset(layout.instances()) + blake3::OUT_LEN + layout.bytes();
    contents.max(layout.size() as usize)
}

/// Stores a structure at an address.
///
/// # Safety
/// The place must be alive. The address must lead to as many bytes as the structure's query says, in no other use.
pub unsafe fn serialize(place: Place, address: u64, driver: [u8; 16]) -> Result<()> {
    // SAFETY: the caller's promise, and the layout lies within the place.
    let (layout, bytes, instances, out) = unsafe {
        let layout = place.layout()?;
        let bytes: &[u8] = from_raw_parts(place.at(0), layout.bytes());
        let out = from_raw_parts_mut(address as *mut u8, stored_size(layout));
        (layout, bytes, &*place.instances(layout), out)
    };
    let preamble = Preamble {
        driver,
        version: STORED_VERSION,
        stored_size: out.len() as u64,
        structure_size: layout.size(),
        references: instances.len() as u64,
    };
    let (start, rest) = out.split_at_mut(size_of::<Preamble>());
    let (references, rest) = rest.split_at_mut(instances.len() * REFERENCE_BYTES);
    let (checksum, body) = rest.split_at_mut(blake3::OUT_LEN);
    start.copy_from_slice(bytemuck::bytes_of(&preamble));
    let (references, _) = references.as_chunks_mut::<REFERENCE_BYTES>();
    for instance in instances {
        references[instance.index as usize] = instance.structure.to_ne_bytes();
    }
    body[..bytes.len()].copy_from_slice(bytes);
    body[bytes.len()..].fill(0);
    checksum.copy_from_slice(blake3::hash(body).as_bytes());
    Ok(())
}

/// Restores the structure that is stored at an address. Its instances get the references that the data now has, which
/// on the host may be handles. After a failure the place is as it was.
///
/// # Safety
/// The place must be alive and in no other use. The address must lead to a preamble, and to as many bytes as that
/// says if it has this version. On the host, the structures that it refers to must be alive.
pub unsafe fn deserialize(address: u64, place: Place, resolve: Option<Resolve>) -> Result<()> {
    // SAFETY: the caller's promise.
    let preamble = unsafe { (address as *const Preamble).read_unaligned() };
    if preamble.version != STORED_VERSION {
        let found = preamble.version.escape_ascii();
        return Err(Error::invalid(format!(
            "a serialized acceleration structure is of the format \"{found}\", not of Swiftlet's version {VERSION}"
        )));
    }
    // SAFETY: the caller's promise.
    let data = unsafe { from_raw_parts(address as *const u8, preamble.stored_size as usize) };
    let damaged = || Error::invalid("a serialized acceleration structure is damaged");
    let (layout, references, body) = parse(data, preamble.references).ok_or_else(damaged)?;
    place.require_room(layout)?;
    // SAFETY: the caller's promise, and there is room for the body, whose layout this is.
    unsafe {
        place.at::<u8>(0).copy_from(body.as_ptr(), body.len());
        for instance in (*place.instances(layout)).iter_mut().filter(|it| it.structure != 0) {
            let reference = u64::from_ne_bytes(references[instance.index as usize]);
            let address = resolve.map_or(reference, |resolve| resolve(reference));
            instance.structure = address.next_multiple_of(ALIGNMENT);
            if address == 0 {
                instance.mask = 0;
            }
        }
    }
    Ok(())
}

type Parts<'a> = (Layout, &'a [[u8; REFERENCE_BYTES]], &'a [u8]);

/// The layout, the references and the bytes of a stored structure, if it is intact.
fn parse(data: &[u8], references: u64) -> Option<Parts<'_>> {
    let count = u32::try_from(references).ok()? as usize;
    let (start, rest) = data.split_at_checked(checksum_offset(count))?;
    let (checksum, body) = rest.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    let header: Header = bytemuck::pod_read_unaligned(body.get(..size_of::<Header>())?);
    let layout = Layout::of(&header)?;
    let bytes = body.get(..layout.bytes())?;
    let is_intact = layout.instances() == count && blake3::hash(body) == *checksum;
    is_intact.then(|| (layout, start[size_of::<Preamble>()..].as_chunks().0, bytes))
}
