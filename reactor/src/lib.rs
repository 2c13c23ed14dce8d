//! A builder, optimiser and back ends for SIMD routines.
