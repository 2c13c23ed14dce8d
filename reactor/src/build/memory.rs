//! Loads, stores, atomics, stack slots and calls. Nothing needs to be aligned, except for atomics.

use std::ops::Range;

use super::value::is_uniform;
use super::{Bool, Double, Float, Int, Long, Value, lanes, make, place, require, with};
use crate::ir::{Access, Addressing, AtomicOp, Id, Memory, Op, Type};

/// A [`Value`] that can be in memory: all but [`Bool`].
pub trait Element: Value {}

impl Element for Int {}
impl Element for Long {}
impl Element for Float {}
impl Element for Double {}

/// A number of bytes to add to an address: a constant, or an [`Int`], which counts as unsigned.
pub trait Offset {
    #[doc(hidden)]
    fn add_to(self, address: Address) -> Address;
}

impl Offset for Int {
    fn add_to(self, address: Address) -> Address {
        match (self.as_constant(), address.offset) {
            (Some(bytes), _) => (bytes as u32).add_to(address),
            (None, None) => Address {
                offset: Some(self),
                ..address
            },
            (None, Some(other)) => {
                // A varying offset is the one worth keeping apart from the base.
                let (kept, added) = if self.is_uniform() {
                    (other, self)
                } else {
                    (self, other)
                };
                Address {
                    base: address.base + added.extend_u(),
                    offset: Some(kept),
                    ..address
                }
            }
        }
    }
}

macro_rules! constant_offsets {
    ($($ty:ty),*) => {$(
        impl Offset for $ty {
            fn add_to(self, address: Address) -> Address {
                let total = i64::from(address.displacement).wrapping_add(self as i64);
                // The margin leaves room for the back ends to step through a wide value.
                if total.unsigned_abs() < 1 << 30 {
                    Address { displacement: total as i32, ..address }
                } else {
                    Address { base: address.base + total, displacement: 0, ..address }
                }
            }
        }
    )*};
}

constant_offsets!(i32, u32, usize);

/// Where each lane loads or stores: a pointer, plus an optional unsigned [`Int`], plus a constant.
///
/// A uniform address gives a scalar access, and a varying one a gather or scatter, which is fastest with a uniform
/// pointer and a varying offset. [`Address::consecutive`] gives one vector access.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    base: Long,
    offset: Option<Int>,
    displacement: i32,
    mask: Option<Bool>,
    consecutive: bool,
    memory: Memory,
}

impl From<Long> for Address {
    fn from(base: Long) -> Self {
        Self {
            base,
            offset: None,
            displacement: 0,
            mask: None,
            consecutive: false,
            memory: Memory::Mutable,
        }
    }
}

impl Long {
    /// The address `offset` bytes past this pointer.
    pub fn at(self, offset: impl Offset) -> Address {
        Address::from(self).at(offset)
    }
}

impl Address {
    /// The address `offset` bytes further on.
    pub fn at(self, offset: impl Offset) -> Address {
        offset.add_to(self)
    }

    /// Lane `i` accesses the `i`th element from this address, which must be uniform.
    pub fn consecutive(self) -> Address {
        require(self.is_uniform(), "a consecutive access needs a uniform address");
        Address {
            consecutive: true,
            ..self
        }
    }

    /// Only the lanes in `mask` touch memory; the others load zero.
    pub fn masked(self, mask: Bool) -> Address {
        Address {
            mask: Some(self.mask.map_or(mask, |old| old & mask)),
            ..self
        }
    }

    /// Promises that this memory does not change while the routine runs. Loads are then merged, and leave loops, but
    /// never move above a branch that guards them.
    pub fn invariant(self) -> Address {
        Address {
            memory: Memory::Invariant,
            ..self
        }
    }

    /// Promises that this memory is invariant, and also readable whichever branches are taken, like a structure that
    /// the routine is given. Loads then move as freely as arithmetic.
    pub fn constant(self) -> Address {
        Address {
            memory: Memory::Constant,
            ..self
        }
    }

    /// Whether all lanes start from the same address.
    pub fn is_uniform(self) -> bool {
        self.base.is_uniform() && self.offset.is_none_or(Int::is_uniform)
    }

    /// The address as one value.
    pub fn pointer(self) -> Long {
        self.offset.map_or(self.base, |offset| self.base + offset.extend_u()) + self.displacement
    }

    /// Loads a value.
    pub fn load<T: Element>(self) -> T {
        self.read(T::TYPE.bits() / 8)
    }

    /// Loads 1, 2 or 4 bytes, zero-extended.
    pub fn load_bytes(self, bytes: u32) -> Int {
        require(matches!(bytes, 1 | 2 | 4), "an integer in memory has 1, 2 or 4 bytes");
        self.read(bytes)
    }

    /// Loads two neighbouring 32-bit words with one access per lane.
    pub fn load_pair(self) -> [Int; 2] {
        let pair: Long = self.load();
        [pair.low(), pair.high()]
    }

    /// Stores a value. Where lanes overlap, the highest wins.
    pub fn store<T: Element>(self, value: T) {
        self.write(T::TYPE.bits() / 8, value, false);
    }

    /// Stores the low 1, 2 or 4 bytes.
    pub fn store_bytes(self, bytes: u32, value: Int) {
        require(matches!(bytes, 1 | 2 | 4), "an integer in memory has 1, 2 or 4 bytes");
        self.write(bytes, value, false);
    }

    /// Stores the lanes of `value` in a row from this uniform address, in the way that is fastest when they are then
    /// loaded one by one.
    pub fn store_for_lanes<T: Element>(self, value: T) {
        self.consecutive().write(T::TYPE.bits() / 8, value, true);
    }

    /// Loads 16 bytes from a uniform address into every quad.
    pub fn load_quad<T: Element>(self) -> T {
        load_quads(&vec![self; lanes() / 4])
    }

    /// Combines `value` into memory and gives what was there. Atomics take uniform addresses and uniform [`Int`]s or
    /// [`Long`]s, ignore the mask, and are sequentially consistent.
    pub fn atomic<T: Element>(self, op: AtomicOp, value: T) -> T {
        T::from_id(uniform_effect(Op::Atomic(op), T::TYPE, &[self.pointer().0, value.id()]))
    }

    /// Stores `new` if memory holds `expected`, and gives what was there.
    pub fn compare_exchange<T: Element>(self, expected: T, new: T) -> T {
        T::from_id(uniform_effect(
            Op::CompareExchange,
            T::TYPE,
            &[self.pointer().0, expected.id(), new.id()],
        ))
    }

    /// Loads atomically; the load is never merged, moved or dropped.
    pub fn atomic_load<T: Element>(self) -> T {
        T::from_id(uniform_effect(Op::AtomicLoad, T::TYPE, &[self.pointer().0]))
    }

    /// Stores atomically.
    pub fn atomic_store<T: Element>(self, value: T) {
        self.atomic(AtomicOp::Exchange, value);
    }

    /// Hints that the uniform address, which need not be valid, will be read soon.
    pub fn prefetch(self) {
        uniform_effect(Op::Prefetch, Type::Void, &[self.pointer().0]);
    }

    fn access(self, bytes: u32) -> (Access, [Id; 3]) {
        let Address {
            displacement,
            consecutive,
            memory,
            ..
        } = self;
        let args = [
            self.base.0,
            self.offset.map_or(Id::NONE, Int::id),
            self.mask.map_or(Id::NONE, Bool::id),
        ];
        let layout = if consecutive {
            Addressing::Consecutive
        } else {
            Addressing::Each
        };
        (
            Access {
                displacement,
                bytes: bytes as u8,
                layout,
                memory,
                is_for_lanes: false,
                has_pointers: false,
            },
            args,
        )
    }

    fn is_scalar(self) -> bool {
        !self.consecutive && self.is_uniform()
    }

    fn read<T: Element>(self, bytes: u32) -> T {
        if let Some(mask) = self.mask {
            let zero = super::value::constant::<T>(0);
            match mask.as_constant() {
                Some(true) => return Address { mask: None, ..self }.read(bytes),
                Some(false) => return zero,
                None if self.is_scalar() && !mask.is_uniform() => {
                    return mask.select(
                        Address {
                            mask: Some(mask.any()),
                            ..self
                        }
                        .read::<T>(bytes),
                        zero,
                    );
                }
                None => {}
            }
        }
        let (access, args) = self.access(bytes);
        T::from_id(place(Op::Load(access), T::TYPE, !self.is_scalar(), &args))
    }

    fn write<T: Element>(self, bytes: u32, value: T, is_for_lanes: bool) {
        let (access, [base, offset, mask]) = Address {
            memory: Memory::Mutable,
            ..self
        }
        .access(bytes);
        let scalar = self.is_scalar() && is_uniform(value) && self.mask.is_none_or(Bool::is_uniform);
        place(
            Op::Store(Access { is_for_lanes, ..access }),
            Type::Void,
            !scalar,
            &[base, offset, mask, value.id()],
        );
    }
}

fn uniform_effect(op: Op, ty: Type, args: &[Id]) -> Id {
    let uniform = with(|builder| args.iter().all(|&arg| !builder.function[arg].varying));
    require(uniform, "atomics, prefetches and calls take uniform operands");
    require(
        matches!(ty, Type::Void | Type::Int | Type::Long),
        "atomics take integers",
    );
    place(op, ty, false, args)
}

fn quad_pointers<T: Element>(quads: &[Address]) -> impl Iterator<Item = Id> {
    require(T::TYPE.bits() == 32, "a quad in memory has 32-bit lanes");
    require(quads.len() == lanes() / 4, "a quad access needs one address per quad");
    require(
        quads.iter().all(|quad| quad.is_uniform() && quad.mask.is_none()),
        "quad addresses are uniform, unmasked",
    );
    quads.iter().map(|quad| quad.pointer().0)
}

/// Loads an [`Int`] or [`Float`] whose quad `i` is the 16 bytes at `quads[i]`, from `lanes() / 4` uniform addresses.
pub fn load_quads<T: Element>(quads: &[Address]) -> T {
    load_by_quads(Op::LoadQuads, quads)
}

/// As [`load_quads`], from 8 bytes at each address: four 16-bit numbers, which are zero-extended.
pub fn load_half_quads(quads: &[Address]) -> Int {
    load_by_quads(Op::LoadHalfQuads, quads)
}

fn load_by_quads<T: Element>(op: fn(Memory) -> Op, quads: &[Address]) -> T {
    let same = |memory: &Memory| quads.iter().all(|quad| quad.memory == *memory);
    let memory = quads
        .first()
        .map(|quad| quad.memory)
        .filter(same)
        .unwrap_or(Memory::Mutable);
    T::from_id(place(
        op(memory),
        T::TYPE,
        true,
        &quad_pointers::<T>(quads).collect::<Vec<_>>(),
    ))
}

/// Stores quad `i` of `value` at `quads[i]`, in ascending order.
pub fn store_quads<T: Element>(quads: &[Address], value: T) {
    store_some_quads(quads, 0..quads.len(), value);
}

/// As [`store_quads`], but only the quads in `stored` touch memory.
pub fn store_some_quads<T: Element>(quads: &[Address], stored: Range<usize>, value: T) {
    let pointer = |(quad, pointer)| if stored.contains(&quad) { pointer } else { Id::NONE };
    let pointers = quad_pointers::<T>(quads).enumerate().map(pointer);
    let args: Vec<Id> = std::iter::once(value.id()).chain(pointers).collect();
    place(Op::StoreQuads, Type::Void, true, &args);
}

/// Orders all earlier memory accesses before all later ones.
pub fn fence() {
    place(Op::Fence, Type::Void, false, &[]);
}

/// Reserves uninitialised stack memory for the whole routine, and gives its address. It is aligned to its size rounded
/// up to a power of two, or to 64 bytes if that is less.
pub fn stack_slot(bytes: usize) -> Long {
    /// Well inside any thread's stack.
    const LIMIT: usize = 1 << 20;
    let size = bytes.clamp(1, LIMIT + 1);
    let start = with(|builder| builder.function.slot_bytes as usize).next_multiple_of(size.next_power_of_two().min(64));
    require(start + size <= LIMIT, "stack slots are limited to 1 MiB in all");
    with(|builder| builder.function.slot_bytes = (start + size).min(LIMIT) as u32);
    make(Op::Slot(start as u32), &[])
}

/// Calls an `extern "C"` function, or another routine, with up to six uniform arguments. If it returns nothing, or
/// fewer than 64 bits, the rest of the result is arbitrary.
pub fn call(target: Long, args: &[Long]) -> Long {
    require(args.len() <= 6, "a call takes at most six arguments");
    let args: Vec<Id> = std::iter::once(&target).chain(args).map(|arg| arg.0).collect();
    Long(uniform_effect(Op::Call, Type::Long, &args))
}
