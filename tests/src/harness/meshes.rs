//! Draws with mesh shaders.

use ash::ext::mesh_shader;

use super::{Cmd, Gpu};

impl Gpu {
    /// Records a draw of a grid of task or mesh workgroups.
    pub fn draw_meshes(&self, cmd: &Cmd<'_>, [x, y, z]: [u32; 3]) {
        // SAFETY: recording.
        unsafe {
            self.extension(mesh_shader::Device::new)
                .cmd_draw_mesh_tasks(cmd.raw, x, y, z)
        };
    }
}
