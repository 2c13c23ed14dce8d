//! The macro that makes the opcodes, their descriptions and the machine's loop from one table.

/// Each row has some *forms* of an operation, which differ in their operands, and the expression that they all compute.
///
/// | Section | Operands besides those of the form | The expression |
/// |---|---|---|
/// | `lanewise` | First the result, which may be one of the others | Gives a part of the result from parts of the operands |
/// | `comparisons` | First the result; last a number to xor the bits with, and a mask to and them with | Gives a part's bits |
/// | `scalar` | First the result | Gives the result, which is extended by zeros |
/// | `branches` | Last the target | Tells whether to jump |
/// | `shuffles` | None | Writes the first operand, which must differ from the others |
/// | `memory` | None | The same if there is a result. It may touch memory |
macro_rules! operations {
    (
        |$isa:ident, $call:ident|
        lanewise { $($($lanewise:ident $sources:ty)|+ => |$parts:pat_param| $part:expr;)* }
        comparisons { $($($comparison:ident $compared:ty)|+ => |$sides:pat_param| $bits:expr;)* }
        scalar { $($scalar:ident $inputs:ty => |$scalars:pat_param| $result:expr;)* }
        branches { $($branch:ident $tested:ty => |$tests:pat_param| $is_taken:expr;)* }
        shuffles { $($shuffle:ident $shuffled:ty => |$registers:pat_param| $movement:expr;)* }
        memory { $($access:ident $accessed:ty => |$places:pat_param| $effect:expr;)* }
    ) => {
        /// The first word of an instruction. The table in this module's source says what each takes and does.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[repr(u32)]
        #[allow(missing_docs)]
        pub enum Opcode {
            Jump,
            Return,
            $($($lanewise,)+)*
            $($($comparison,)+)*
            $($scalar,)*
            $($branch,)*
            $($shuffle,)*
            $($access,)*
        }

        #[allow(unused_parens)]
        impl Opcode {
            /// All opcodes, by their numbers.
            pub const ALL: &[Opcode] = &[
                Opcode::Jump,
                Opcode::Return,
                $($(Opcode::$lanewise,)+)*
                $($(Opcode::$comparison,)+)*
                $(Opcode::$scalar,)*
                $(Opcode::$branch,)*
                $(Opcode::$shuffle,)*
                $(Opcode::$access,)*
            ];

            /// Adds the kinds of the words that follow the opcode.
            pub fn describe(self, lanes: usize, kinds: &mut Vec<Kind>) {
                let describe = match self {
                    Opcode::Jump => Target::describe,
                    Opcode::Return => Long::describe,
                    $($(Opcode::$lanewise => <(Vector, $sources)>::describe,)+)*
                    $($(Opcode::$comparison => <(Out, $compared, Displacement, Mask)>::describe,)+)*
                    $(Opcode::$scalar => <(Out, $inputs)>::describe,)*
                    $(Opcode::$branch => <($tested, Target)>::describe,)*
                    $(Opcode::$shuffle => <$shuffled>::describe,)*
                    $(Opcode::$access => <$accessed>::describe,)*
                };
                describe(lanes, kinds);
            }

            /// The forms of a lane-wise operation or a comparison. For any other opcode there are none.
            pub fn forms(self) -> &'static [Opcode] {
                match self {
                    $($(Opcode::$lanewise)|+ => &[$(Opcode::$lanewise),+],)*
                    $($(Opcode::$comparison)|+ => &[$(Opcode::$comparison),+],)*
                    _ => &[],
                }
            }

            /// Whether it may touch more than registers.
            #[cfg(test)]
            pub(crate) fn reaches_memory(self) -> bool {
                matches!(self, $(Opcode::$access)|*)
            }
        }

        /// Runs instructions until one returns.
        ///
        /// # Safety
        /// The code must have been verified for these lanes and for the size of the frame. Every access and call that
        /// it makes must be valid.
        #[inline(always)]
        #[allow(unused_parens)]
        pub(crate) unsafe fn execute(
            $isa: impl Isa,
            code: *const u32,
            frame: *mut u8,
            lanes: usize,
            $call: Caller,
        ) -> u64 {
            let cursor = &mut Cursor { next: code, frame, lanes };
            // SAFETY: the cursor is always at an instruction, since the last one jumps or returns and every target is
            // one. Each arm decodes the operands that `describe` gave the verifier for its opcode. Only the rows of
            // the section `memory` do anything else that is unsafe, for which the caller answers.
            unsafe {
                loop {
                    match cursor.take::<Opcode>() {
                        Opcode::Jump => cursor.next = code.add(Target::decode(cursor)),
                        Opcode::Return => return Long::decode(cursor),
                        $($(Opcode::$lanewise => {
                            let (to, sources) = <(Vector, $sources)>::decode(cursor);
                            for part in 0..to.parts() {
                                let $parts = <$sources>::share(&sources, $isa, part);
                                to.set_part(part, $part);
                            }
                            cursor.end_handler();
                        })+)*
                        $($(Opcode::$comparison => {
                            let (to, sources, flip, mask) = <(Out, $compared, Displacement, Mask)>::decode(cursor);
                            let mut bits = 0;
                            for part in 0..lanes.div_ceil(PART_LANES) {
                                let $sides = <$compared>::share(&sources, $isa, part);
                                bits |= u64::from($bits) << (part * PART_LANES);
                            }
                            to.set((bits ^ flip) & mask);
                            cursor.end_handler();
                        })+)*
                        $(Opcode::$scalar => {
                            let (to, $scalars) = <(Out, $inputs)>::decode(cursor);
                            to.set($result);
                            cursor.end_handler();
                        })*
                        $(Opcode::$branch => {
                            let ($tests, target) = <($tested, Target)>::decode(cursor);
                            if $is_taken {
                                // With a conditional move here, all that follows would wait for the comparison.
                                std::hint::black_box(());
                                cursor.next = code.add(target);
                            }
                        })*
                        $(Opcode::$shuffle => {
                            let $registers = <$shuffled>::decode(cursor);
                            $movement;
                            cursor.end_handler();
                        })*
                        $(Opcode::$access => {
                            let $places = <$accessed>::decode(cursor);
                            $effect;
                            cursor.end_handler();
                        })*
                    }
                }
            }
        }
    };
}
pub(super) use operations;
