//! How values of the IR are held in reactor's types.
//!
//! 8 and 16-bit integers are zero-extended `Int`s. An `F16` is the `Float` of the same value, which
//! only an `UNROUNDED` operation leaves with more bits.

use reactor::{Bool, Double, Float, Int, Long, Var};
use smallvec::{SmallVec, smallvec};

use compiler::ir::Type;

/// The one or two 32-bit words of a value in memory, low half first.
pub(super) type Words = SmallVec<[Int; 2]>;

macro_rules! classes {
    ($($class:ident $accessor:ident),*) => {
        /// A run-time value of any type.
        #[derive(Clone, Copy, Debug)]
        pub(super) enum Val {
            $($class($class),)*
        }

        /// A [`Val`] that can be assigned.
        #[derive(Clone, Copy)]
        pub(super) enum Cell {
            $($class(Var<$class>),)*
        }

        $(impl From<$class> for Val {
            fn from(value: $class) -> Val {
                Val::$class(value)
            }
        })*

        impl Val {
            $(pub fn $accessor(self) -> $class {
                let Val::$class(value) = self else { unreachable!("the IR's types are verified") };
                value
            })*

            pub fn is_uniform(self) -> bool {
                match self {
                    $(Val::$class(value) => value.is_uniform(),)*
                }
            }

            /// `self` in the lanes of `mask`, and `other` in the rest.
            pub fn or_else(self, mask: Bool, other: Val) -> Val {
                match self {
                    $(Val::$class(value) => mask.select(value, other.$accessor()).into(),)*
                }
            }

            pub fn extract(self, lane: Int) -> Val {
                match self {
                    _ if self.is_uniform() => self,
                    $(Val::$class(value) => value.extract(lane).into(),)*
                }
            }

            pub fn permute(self, lanes: Int) -> Val {
                match self {
                    $(Val::$class(value) => value.permute(lanes).into(),)*
                }
            }

            pub fn shuffle(self, source: impl FnMut(usize) -> usize) -> Val {
                match self {
                    $(Val::$class(value) => value.shuffle(source).into(),)*
                }
            }
        }

        impl Cell {
            /// A cell that holds zero.
            pub fn new(ty: Type, varying: bool) -> Cell {
                match Val::constant(ty, 0) {
                    $(Val::$class(zero) => Cell::$class(Var::new(zero, varying)),)*
                }
            }

            pub fn get(self) -> Val {
                match self {
                    $(Cell::$class(var) => var.get().into(),)*
                }
            }

            pub fn set(self, value: Val) {
                match self {
                    $(Cell::$class(var) => var.set(value.$accessor()),)*
                }
            }
        }
    };
}

classes!(Bool bool, Int int, Long long, Float float, Double double);

impl Val {
    pub fn constant(ty: Type, bits: u64) -> Val {
        match ty {
            Type::Bool => Bool::from(bits != 0).into(),
            Type::I8 | Type::I16 | Type::I32 => Int::from(bits as u32).into(),
            Type::I64 => Long::from(bits).into(),
            Type::F16 => Float::from(half::f16::from_bits(bits as u16).to_f32()).into(),
            Type::F32 => Float::from(f32::from_bits(bits as u32)).into(),
            Type::F64 => Double::from(f64::from_bits(bits)).into(),
        }
    }

    /// The bits of a value of type `ty`, zero-extended.
    pub fn to_words(self, ty: Type) -> Words {
        match self {
            Val::Bool(value) => smallvec![value.to_int()],
            Val::Int(value) => smallvec![value],
            Val::Float(value) => smallvec![if ty == Type::F16 {
                value.to_half()
            } else {
                value.to_bits()
            }],
            Val::Long(value) => smallvec![value.low(), value.high()],
            Val::Double(value) => Val::Long(value.to_bits()).to_words(ty),
        }
    }

    /// The inverse of [`Val::to_words`].
    pub fn from_words(ty: Type, words: &[Int]) -> Val {
        match ty {
            Type::Bool => words[0].ne(0).into(),
            Type::I8 | Type::I16 | Type::I32 => words[0].into(),
            Type::I64 => Long::join(words[0], words[1]).into(),
            Type::F16 => words[0].half_to_float().into(),
            Type::F32 => words[0].as_float().into(),
            Type::F64 => Long::join(words[0], words[1]).as_double().into(),
        }
    }
}

/// The number of [`Words`] of a type.
pub(super) fn word_count(ty: Type) -> usize {
    ty.bytes().div_ceil(4) as usize
}

/// The type to keep a value as where only this shader reads it back, which spares halves their conversion.
pub(super) fn register_type(ty: Type) -> Type {
    if ty == Type::F16 { Type::F32 } else { ty }
}

/// Whether a mask is known to hold all lanes.
pub(super) fn is_full(mask: Bool) -> bool {
    mask.as_constant() == Some(true)
}

/// The lowest lane of a mask; any lane if it is empty.
pub(super) fn first_lane(mask: Bool) -> Int {
    if mask.is_uniform() {
        Int::from(0)
    } else {
        mask.to_mask().trailing_zeros().low()
    }
}

/// `first` plus each lane's entry of `pattern`.
pub(super) fn spread(first: Int, pattern: &[u32]) -> Int {
    first + Int::from_fn(|lane| pattern[lane] as i32)
}
