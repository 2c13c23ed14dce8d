//! Commands, apart from transfers, queries and the binding of descriptors.

pub mod absent_state;
pub mod buffer;
pub mod by_address;
mod discard;
pub mod draw;
pub mod generated;
pub mod mesh;
pub mod order;
pub mod render_pass;
pub mod rendering;
pub mod shading_rate;
pub mod state;
