//! What queries tell of a structure.

use ash::vk;

use super::layout::Place;
use super::stored::stored_size;
use crate::query::QueryPool;
use crate::{Engine, Error, Result};

/// A number that can be asked of a built structure.
#[derive(Clone, Copy)]
pub enum Property {
    /// The size of a structure that can take a copy, compacted or not.
    Size,
    StoredSize,
    /// The references to other structures in its stored form.
    References,
}

impl Property {
    /// The property that a type of query asks for.
    pub fn new(ty: vk::QueryType) -> Result<Property> {
        use vk::QueryType as T;
        Ok(match ty {
            T::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR | T::ACCELERATION_STRUCTURE_SIZE_KHR => Property::Size,
            T::ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR => Property::StoredSize,
            T::ACCELERATION_STRUCTURE_SERIALIZATION_BOTTOM_LEVEL_POINTERS_KHR => Property::References,
            _ => {
                return Err(Error::invalid(format!(
                    "{ty:?} is no query of an acceleration structure"
                )));
            }
        })
    }

    /// Its value for a structure.
    ///
    /// # Safety
    /// The place must be alive.
    pub unsafe fn of(self, place: Place) -> Result<u64> {
        // SAFETY: the caller's promise.
        let layout = unsafe { place.layout() }?;
        Ok(match self {
            Property::Size => layout.size(),
            Property::StoredSize => stored_size(layout) as u64,
            Property::References => layout.instances() as u64,
        })
    }

    /// Gives the queries from `first` on its values for some structures.
    ///
    /// # Safety
    /// The places must be alive.
    pub unsafe fn answer(self, engine: &Engine, places: &[Place], pool: &QueryPool, first: u32) -> Result<()> {
        for (query, &place) in pool.range(first, places.len() as u32).zip(places) {
            // SAFETY: the caller's promise.
            pool.set(query, unsafe { self.of(place) }?);
        }
        engine.wake_waiters();
        Ok(())
    }
}
