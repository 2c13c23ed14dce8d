layout(points) in;
layout(triangle_strip, max_vertices = 4) out;
layout(location = 0) in vec3 seed[];
layout(location = 0) out vec2 local;
layout(location = 1) out vec2 uv;
void main() {
    vec3 r = seed[0];
    if (r.z < 0.1) return;
    for (int i = 0; i < 4; i++) {
        local = vec2(i & 1, i >> 1) * 2.0 - 1.0;
        uv = r.xy + local * 0.002;
        gl_Position = vec4(r.xy * 2.0 - 1.0 + local * r.z * vec2(0.006, 0.01) + 0.05 * seconds(), 0.5, 1.0);
        EmitVertex();
    }
}
