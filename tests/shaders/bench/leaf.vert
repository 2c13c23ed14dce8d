layout(location = 1) in vec2 corner;
layout(location = 0) out vec2 local;
layout(location = 1) out vec2 uv;
void main() {
    vec3 r = random3(uint(gl_InstanceIndex));
    float angle = r.z * 40.0 + seconds(), c = cos(angle), s = sin(angle);
    local = corner * 2.0 - 1.0;
    uv = r.yz + corner * 0.1;
    gl_Position = vec4(r.xy * 2.0 - 1.0 + mat2(c, s, -s, c) * local * vec2(0.04, 0.07), r.z, 1.0);
}
