//! Variables with a set and a binding, which a [mapping](crate::heap) places.

use crate::heap::{Index, Location, Mapped, Place, Slots};
use crate::ir::{Resource, ResourceKind, Space};
use crate::spirv::error::{Problem, Result};
use crate::spirv::reader::{Id, Instruction};
use crate::spirv::translate::Translator;
use crate::spirv::translate::pointer::{Pointer, Root};
use crate::spirv::translate::scalar::{Scalar, Scalars};
use crate::spirv::translate::types::{Kind, TypeInfo};

/// Whether a resource of a kind can be in a place.
fn can_hold(place: &Place, kind: ResourceKind, is_array: bool) -> bool {
    use ResourceKind::*;
    match place {
        Place::Descriptors(_) => true,
        Place::Embedded(_) => kind == Sampler,
        Place::HeapData(slots) => kind == UniformBuffer && !is_array && slots.is_known_when_bound(),
        Place::Data(_) => kind == UniformBuffer && !is_array,
        Place::Address(_) => matches!(kind, UniformBuffer | StorageBuffer | Structure) && !is_array,
    }
}

fn reads_record(place: &Place) -> bool {
    let location = match *place {
        Place::Descriptors(slots) | Place::HeapData(slots) => slots.index.map(|Index { location, .. }| location),
        Place::Data(location) | Place::Address(location) => Some(location),
        Place::Embedded(_) => None,
    };
    matches!(location, Some(Location::Record(_)))
}

impl<'a> Translator<'a> {
    fn mapping(&self, variable: Id) -> Option<&'a Mapped> {
        let mapped = self.request.layout.mapped.as_ref()?;
        let position = mapped.binary_search_by_key(&variable, |mapped| mapped.variable);
        mapped.get(position.ok()?)
    }

    /// Whether a variable has a mapping. Its pointer may then take code to make, which each use must run for itself.
    pub(in super::super) fn is_mapped(&self, variable: Id) -> bool {
        self.mapping(variable).is_some()
    }

    /// The resource of a variable, which is `declared` but for its place.
    pub(in super::super) fn mapped_resource(
        &mut self,
        variable: &Instruction,
        declared: Resource,
        is_array: bool,
    ) -> Result<u32> {
        if let Some(&index) = self.heaps.get_mut().of_variables.get(&variable.result) {
            return Ok(index);
        }
        let Resource { set, binding, .. } = declared;
        let fault = |fault| Problem::Binding { set, binding, fault };
        let mapped = self.mapping(variable.result).ok_or(fault("has no mapping"))?;
        let parts = match (declared.kind, mapped.sampler) {
            (ResourceKind::CombinedImageSampler, Some(sampler)) => {
                &[(ResourceKind::Image, mapped.place), (ResourceKind::Sampler, sampler)][..]
            }
            (kind, _) => &[(kind, mapped.place)],
        };
        let first = self.emitter.builder().program.resources.len() as u32;
        for &(kind, place) in parts {
            if !can_hold(&place, kind, is_array) {
                return Err(fault("has a mapping whose source cannot hold its type").into());
            }
            if reads_record(&place) && !self.info.stage.is_tracing() {
                return Err(fault("is mapped to a shader record, which this stage does not have").into());
            }
            self.add_mapped(Resource { kind, ..declared }, place);
        }
        self.heaps.get_mut().of_variables.insert(variable.result, first);
        Ok(first)
    }

    fn add_mapped(&mut self, declared: Resource, place: Place) {
        let (place, computed) = match place {
            Place::Descriptors(slots) if !slots.is_known_when_bound() => {
                (Place::Descriptors(Slots::by_offset(slots.heap)), Some(slots))
            }
            _ => (place, None),
        };
        let index = self.add_resource(Resource {
            place: Some(place),
            ..declared
        });
        let computed = computed.map(|slots| (u64::from(index), slots));
        self.heaps.get_mut().computed.extend(computed);
    }

    /// Follows the mapping, if there is one, of a pointer that has come to a single buffer.
    pub(in super::super) fn enter_buffer(&self, pointer: &mut Pointer<'a>) {
        if !self.uses_heaps() || !matches!(pointer.root, Root::Memory(Space::Buffer)) {
            return;
        }
        let [resource, element] = [pointer.address[0], pointer.address[1]];
        let (space, address) = match self.place_of(resource) {
            Some(Place::Data(location)) => self.locate(location),
            Some(Place::Address(location)) => (Space::Physical, self.address_at(location)),
            _ => return pointer.address[..2].copy_from_slice(&self.handle(resource, element)),
        };
        pointer.root = Root::Memory(space);
        pointer.address = Scalars::from_slice(&[address]);
    }

    /// Loads an image, a sampler or an acceleration structure, or an array of them.
    pub(super) fn load_mapped(&self, pointer: &Pointer<'a>, ty: &TypeInfo) -> Result<Scalars<'a>> {
        let (inner, count) = ty.innermost();
        let resource = pointer.address[0];
        let mut scalars = Scalars::new();
        for element in (0..count).map(|index| pointer.address[1] + i64::from(index)) {
            match (&inner.kind, self.place_of(resource)) {
                (Kind::Structure, Some(Place::Address(location))) => scalars.push(self.address_at(location)),
                (Kind::Structure, _) => scalars.push(self.structure_in_heap(self.handle(resource, element))),
                (Kind::Image(_) | Kind::Sampler, _) => scalars.extend(self.handle(resource, element)),
                (Kind::SampledImage(_), _) => {
                    scalars.extend(self.handle(resource, element));
                    scalars.extend(self.handle(resource + 1, element));
                }
                _ => return Err(Problem::Mismatch.into()),
            }
        }
        Ok(scalars)
    }

    fn place_of(&self, resource: Scalar<'a>) -> Option<Place> {
        let index = resource.as_constant()? as usize;
        self.emitter.builder().program.resources.get(index)?.place
    }

    /// The resource and the element by which instructions name an element of a mapped array.
    fn handle(&self, resource: Scalar<'a>, element: Scalar<'a>) -> [Scalar<'a>; 2] {
        let computed = (resource.as_constant()).and_then(|index| self.heaps.borrow().computed.get(&index).copied());
        [
            resource,
            computed.map_or(element, |slots| self.slot_offset(&slots, element)),
        ]
    }
}
