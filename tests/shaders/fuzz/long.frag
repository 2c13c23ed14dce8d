#version 450
// Little text, and enough work after inlining to be cut into sections.
layout(binding = 0) uniform U { vec4 tint; };
layout(location = 0) in vec4 start;
layout(location = 0) out vec4 color;

vec4 once(vec4 v) { return pow(abs(sin(v.yzwx)), tint) + start; }
vec4 often(vec4 v) { return once(once(once(once(once(once(v)))))); }

void main() {
    if (start.x < 0.0) discard;
    vec4 v = often(start);
    if (v.y > 2.0) {
        color = v;
        return;
    }
    while (v.z > 1.0) v.z *= 0.5;
    color = often(often(v) + dFdx(v));
}
