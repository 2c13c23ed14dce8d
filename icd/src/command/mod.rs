//! Commands, apart from transfers, queries and the binding of descriptors.

pub mod absent_state;
pub mod buffer;
pub mod draw;
pub mod generated;
pub mod order;
pub mod render_pass;
pub mod rendering;
pub mod state;
