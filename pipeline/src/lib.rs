//! The shader compiler and the generators of Swiftlet's routines.
