layout(location = 1) in vec2 corner;
layout(location = 0) out vec2 uv;
void main() {
    uint n = uint(gl_InstanceIndex), letter = (n * 7u + n / 160u + push.frame) % 256u;
    uv = (vec2(letter % 16u, letter / 16u) + corner) / 16.0;
    gl_Position = vec4((vec2(n % 160u, n / 160u) + corner) / vec2(80.0, 30.0) - 1.0, 0.5, 1.0);
}
