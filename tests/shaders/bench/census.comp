// Counts pairs of values on a grid of 32 by 32 cells.
layout(local_size_x = 128) in;
layout(binding = 2) buffer Cells { uint cells[]; };
void main() {
    uint step = gl_NumWorkGroups.x * 128u;
    for (uint i = gl_GlobalInvocationID.x; i < source.length() / 2; i += step) {
        uvec2 cell = uvec2(vec2(source[2u * i], source[2u * i + 1u]) * 32.0);
        atomicAdd(cells[cell.y * 32u + (cell.x + push.frame) % 32u], 1u);
    }
}
