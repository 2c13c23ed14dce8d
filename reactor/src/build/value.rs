//! The five handle types, what they have in common, and booleans.

use super::{make, with};
use crate::ir::{Id, Op, Type};

/// A run-time value: [`Bool`], [`Int`], [`Long`], [`Float`] or [`Double`].
///
/// `==` on handles asks whether they are the same node; `eq` compares at run time.
pub trait Value: Copy + 'static {
    #[doc(hidden)]
    const TYPE: Type;
    #[doc(hidden)]
    fn id(self) -> Id;
    #[doc(hidden)]
    fn from_id(id: Id) -> Self;
}

pub(super) fn constant<T: Value>(bits: u64) -> T {
    T::from_id(with(|builder| builder.function.constant(T::TYPE, bits)))
}

pub(super) fn is_uniform(value: impl Value) -> bool {
    with(|builder| !builder.function[value.id()].varying)
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident, $scalar:ty, $decode:expr, $($literal:ty => $encode:expr),*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub struct $name(pub(super) Id);

        impl Value for $name {
            const TYPE: Type = Type::$name;

            fn id(self) -> Id {
                self.0
            }

            fn from_id(id: Id) -> Self {
                Self(id)
            }
        }

        impl $name {
            /// Whether all lanes are known to hold the same value.
            pub fn is_uniform(self) -> bool {
                is_uniform(self)
            }

            /// The value, if it is a uniform constant.
            pub fn as_constant(self) -> Option<$scalar> {
                with(|builder| builder.function.as_constant(self.0)).map($decode)
            }

            /// The constant whose lane `i` is `lane(i)`.
            pub fn from_fn(lane: impl FnMut(usize) -> $scalar) -> Self {
                let lanes: Vec<$scalar> = (0..super::lanes()).map(lane).collect();
                let bits: Vec<u64> = lanes.into_iter().map(|lane| Literal::bits(lane) & Self::TYPE.ones()).collect();
                make(Op::Vector(with(|builder| builder.function.table(&bits))), &[])
            }
        }

        $(impl From<$literal> for $name {
            fn from(literal: $literal) -> Self {
                constant($encode(literal))
            }
        })*
    };
}

trait Literal {
    fn bits(self) -> u64;
}

macro_rules! literals {
    ($($ty:ty => $encode:expr),*) => {
        $(impl Literal for $ty {
            fn bits(self) -> u64 {
                $encode(self)
            }
        })*
    };
}

literals!(
    bool => u64::from,
    i32 => |x| x as u64,
    u32 => u64::from,
    i64 => |x| x as u64,
    u64 => |x| x,
    usize => |x| x as u64,
    f32 => |x: f32| u64::from(x.to_bits()),
    f64 => f64::to_bits
);

handle!(
    /// A truth value; a varying one is a lane mask.
    Bool, bool, |bits| bits != 0, bool => Literal::bits
);
handle!(
    /// 32 bits without a sign: operations that need one end in `_s` or `_u`, and `>>` shifts in zeros.
    Int, i32, |bits| bits as i32, i32 => Literal::bits, u32 => Literal::bits
);
handle!(
    /// 64 bits without a sign, as [`Int`]; also a pointer.
    Long, i64, |bits| bits as i64,
    i32 => Literal::bits, u32 => Literal::bits, i64 => Literal::bits, u64 => Literal::bits, usize => Literal::bits
);
handle!(
    /// A single-precision number.
    Float, f32, |bits| f32::from_bits(bits as u32), f32 => Literal::bits
);
handle!(
    /// A double-precision number.
    Double, f64, f64::from_bits, f64 => Literal::bits
);

/// Implements operators and their assigning forms, with a literal allowed on either side.
macro_rules! operators {
    ($name:ident, $literal:ty: $($trait:ident $method:ident $assign:ident $assign_method:ident => $op:ident),*) => {$(
        impl<T: Into<$name>> std::ops::$trait<T> for $name {
            type Output = $name;

            fn $method(self, other: T) -> $name {
                make(Op::$op, &[self.0, other.into().0])
            }
        }

        impl std::ops::$trait<$name> for $literal {
            type Output = $name;

            fn $method(self, other: $name) -> $name {
                make(Op::$op, &[$name::from(self).0, other.0])
            }
        }

        impl<T: Into<$name>> std::ops::$assign<T> for $name {
            fn $assign_method(&mut self, other: T) {
                *self = make(Op::$op, &[self.0, other.into().0]);
            }
        }
    )*};
}

macro_rules! bitwise {
    ($name:ident, $literal:ty) => {
        operators!($name, $literal:
            BitAnd bitand BitAndAssign bitand_assign => And,
            BitOr bitor BitOrAssign bitor_assign => Or,
            BitXor bitxor BitXorAssign bitxor_assign => Xor);

        impl std::ops::Not for $name {
            type Output = $name;

            fn not(self) -> $name {
                make(Op::Not, &[self.0])
            }
        }
    };
}

/// Defines methods that are one node each: `name() -> T`, `name(other) -> T` or, swapping the operands,
/// `name(swapped) -> T`.
macro_rules! methods {
    ($($(#[$doc:meta])* $method:ident($($form:ident)?) -> $result:ty = $op:expr;)*) => {
        $(methods!(@one $(#[$doc])* $method ($($form)?) $result, $op);)*
    };
    (@one $(#[$doc:meta])* $method:ident () $result:ty, $op:expr) => {
        $(#[$doc])*
        pub fn $method(self) -> $result {
            make($op, &[self.0])
        }
    };
    (@one $(#[$doc:meta])* $method:ident (other) $result:ty, $op:expr) => {
        $(#[$doc])*
        pub fn $method(self, other: impl Into<Self>) -> $result {
            make($op, &[self.0, other.into().0])
        }
    };
    (@one $(#[$doc:meta])* $method:ident (swapped) $result:ty, $op:expr) => {
        $(#[$doc])*
        pub fn $method(self, other: impl Into<Self>) -> $result {
            make($op, &[other.into().0, self.0])
        }
    };
}

pub(super) use {bitwise, methods, operators};

bitwise!(Bool, bool);

impl Bool {
    methods! {
        /// Whether any lane is set; uniform.
        any() -> Bool = Op::Any;
        /// Whether every lane is set; uniform.
        all() -> Bool = Op::All;
        /// A uniform value with bit `i` set where lane `i` is, and zeros above the last lane.
        to_mask() -> Long = Op::ToMask;
    }

    /// Lane `i` is set where bit `i` of the uniform `bits` is.
    pub fn from_mask(bits: impl Into<Long>) -> Bool {
        let bits = bits.into();
        super::require(bits.is_uniform(), "a bit mask must be uniform");
        make(Op::FromMask, &[bits.0])
    }

    /// Whether no lane is set; uniform.
    pub fn none(self) -> Bool {
        !self.any()
    }

    /// `if_true` in the lanes that are set, `if_false` in the others. Only the second may be a literal.
    pub fn select<T: Value>(self, if_true: T, if_false: impl Into<T>) -> T {
        make(Op::Select, &[self.0, if_true.id(), if_false.into().id()])
    }

    /// 1 or 0.
    pub fn to_int(self) -> Int {
        self.select(Int::from(1), 0)
    }

    /// Whether both have the same value.
    pub fn eq(self, other: impl Into<Bool>) -> Bool {
        !(self ^ other)
    }
}
