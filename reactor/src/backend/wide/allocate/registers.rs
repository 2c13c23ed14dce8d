//! The processor's registers, sets of them, and what they hold.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use crate::backend::wide::inst::{CALLEE_SAVED, CALLER_SAVED, Class, Isa, VReg};

/// A real register. The 16 scalars come first, then the masks, and from 32 the vectors.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::backend::wide) struct Register(u8);

const FIRST_MASK: u8 = 16;
const FIRST_VECTOR: u8 = 32;
const COUNT: usize = 64;

impl Register {
    pub fn scalar(number: u8) -> Register {
        Register(number)
    }

    /// Its number in an instruction.
    pub fn number(self) -> u8 {
        self.0 % if self.0 < FIRST_VECTOR { 16 } else { 32 }
    }

    /// Whether a routine that uses it must restore it.
    pub fn is_callee_saved(self) -> bool {
        Set::callee_saved().contains(self)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Set(u64);

impl Set {
    pub const EMPTY: Set = Set(0);

    fn of_scalars(numbers: &[u8]) -> Set {
        Set(numbers.iter().fold(0, |bits, number| bits | 1 << number))
    }

    pub fn callee_saved() -> Set {
        Set::of_scalars(&CALLEE_SAVED)
    }

    /// All that a call may overwrite.
    pub fn caller_saved() -> Set {
        Set(!Set::callee_saved().0)
    }

    /// The registers that values of a class may have.
    pub fn of_class(class: Class, isa: Isa) -> Set {
        match class {
            Class::Scalar => Set::of_scalars(&CALLER_SAVED) | Set::callee_saved(),
            // `k0` cannot mask an instruction.
            Class::Mask => Set(0xfe << FIRST_MASK),
            Class::Vector if isa.evex => Set(0xffff_ffff << FIRST_VECTOR),
            Class::Vector => Set(0xffff << FIRST_VECTOR),
        }
    }

    pub fn contains(self, register: Register) -> bool {
        self.0 >> register.0 & 1 == 1
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn first(self) -> Option<Register> {
        (self != Set::EMPTY).then(|| Register(self.0.trailing_zeros() as u8))
    }

    pub fn iter(mut self) -> impl Iterator<Item = Register> {
        std::iter::from_fn(move || self.first().inspect(|&register| self = self - register))
    }
}

impl From<Register> for Set {
    fn from(register: Register) -> Set {
        Set(1 << register.0)
    }
}

impl From<Option<Register>> for Set {
    fn from(register: Option<Register>) -> Set {
        register.map_or(Set::EMPTY, Set::from)
    }
}

impl<T: Into<Set>> BitOr<T> for Set {
    type Output = Set;

    fn bitor(self, other: T) -> Set {
        Set(self.0 | other.into().0)
    }
}

impl<T: Into<Set>> BitOrAssign<T> for Set {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<Set>> BitAnd<T> for Set {
    type Output = Set;

    fn bitand(self, other: T) -> Set {
        Set(self.0 & other.into().0)
    }
}

impl<T: Into<Set>> Sub<T> for Set {
    type Output = Set;

    fn sub(self, other: T) -> Set {
        Set(self.0 & !other.into().0)
    }
}

/// What the registers hold at one point. A value is in at most one of them.
#[derive(Clone)]
pub(super) struct Contents {
    values: [VReg; COUNT],
    pub occupied: Set,
    /// Those whose value can be dropped, since it is a constant or is in its spill slot too.
    pub saved: Set,
}

impl Contents {
    pub const EMPTY: Contents = Contents {
        values: [VReg::new(0, Class::Scalar); COUNT],
        occupied: Set::EMPTY,
        saved: Set::EMPTY,
    };

    pub fn get(&self, register: Register) -> Option<VReg> {
        self.occupied
            .contains(register)
            .then(|| self.values[usize::from(register.0)])
    }

    /// The occupied registers of a set, with their values.
    pub fn within(&self, set: Set) -> impl Iterator<Item = (Register, VReg)> {
        (self.occupied & set)
            .iter()
            .map(|register| (register, self.values[usize::from(register.0)]))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Register, VReg)> {
        self.within(self.occupied)
    }

    pub fn find(&self, value: VReg) -> Option<Register> {
        self.iter()
            .find(|&(_, held)| held == value)
            .map(|(register, _)| register)
    }

    pub fn assign(&mut self, register: Register, value: VReg, is_saved: bool) {
        self.values[usize::from(register.0)] = value;
        self.occupied |= register;
        self.saved = (self.saved - register) | is_saved.then_some(register);
    }

    pub fn release(&mut self, registers: impl Into<Set>) {
        self.occupied = self.occupied - registers;
    }
}
