layout(vertices = 3) out;
layout(location = 0) in vec2 corner[];
layout(location = 0) out vec2 place[];
void main() {
    int i = gl_InvocationID;
    place[gl_InvocationID] = corner[i];
    gl_TessLevelOuter[i] = 4.0 + 6.0 * (corner[(i + 1) % 3].y + corner[(i + 2) % 3].y);
    if (i == 0) gl_TessLevelInner[0] = 4.0 + 12.0 * corner[0].y;
}
