//! State that the threads of a loop borrow.

use std::ops::{Deref, DerefMut};

use parking_lot::Mutex;

/// Reusable per-thread state: as many values as were ever in use at once.
pub struct Stash<T>(Mutex<Vec<Box<T>>>);

impl<T> Default for Stash<T> {
    fn default() -> Self {
        Self(Mutex::new(Vec::new()))
    }
}

impl<T> Stash<T> {
    /// Borrows a value, made by `make` if none is free. Its address is stable.
    pub fn take(&self, make: impl FnOnce() -> T) -> Stashed<'_, T> {
        let free = self.0.lock().pop();
        Stashed {
            stash: self,
            value: Some(free.unwrap_or_else(|| Box::new(make()))),
        }
    }
}

/// A value that returns to its [`Stash`] when dropped.
pub struct Stashed<'a, T> {
    stash: &'a Stash<T>,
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
        self.stash.0.lock().extend(self.value.take());
    }
}
