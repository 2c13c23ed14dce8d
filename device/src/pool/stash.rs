//! State that the threads of a loop borrow.

use std::convert::Infallible;
use std::ops::{Deref, DerefMut};

use parking_lot::Mutex;

use super::workers;

/// The shelves of a stash. More workers than this share them.
const SHELVES: usize = 64;

/// The values that one worker used last, in cache lines of their own.
#[repr(align(128))]
struct Shelf<T>(Mutex<Vec<Box<T>>>);

/// Reusable per-thread state: about as many values as were ever in use at once.
///
/// A worker looks on its own shelf first. So it seldom meets another at a lock, and gets what is still in its cache.
pub struct Stash<T>(Box<[Shelf<T>]>);

impl<T> Default for Stash<T> {
    fn default() -> Self {
        Self((0..SHELVES).map(|_| Shelf(Mutex::default())).collect())
    }
}

impl<T> Stash<T> {
    /// Borrows a value, made by `make` if none is free. Its address is stable.
    pub fn take(&self, make: impl FnOnce() -> T) -> Stashed<'_, T> {
        let Ok(value) = self.try_take(|| Ok::<_, Infallible>(make()));
        value
    }

    /// As [`Stash::take`], where making a value can fail.
    pub fn try_take<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<Stashed<'_, T>, E> {
        let shelf = &self.0[workers::number().unwrap_or(0) % SHELVES];
        let mut shelves = std::iter::once(shelf).chain(&self.0);
        let value = match shelves.find_map(|shelf| shelf.0.lock().pop()) {
            Some(free) => free,
            None => Box::new(make()?),
        };
        Ok(Stashed {
            shelf,
            value: Some(value),
        })
    }
}

/// A value that returns to its [`Stash`] when dropped.
pub struct Stashed<'a, T> {
    /// That of the thread that took it.
    shelf: &'a Shelf<T>,
    value: Option<Box<T>>,
}

impl<T> Deref for Stashed<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("held until dropped")
    }
}

impl<T> DerefMut for Stashed<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("held until dropped")
    }
}

impl<T> Drop for Stashed<'_, T> {
    fn drop(&mut self) {
        self.shelf.0.lock().extend(self.value.take());
    }
}
