#include "sun.glsl"
layout(binding = 5) uniform sampler2DShadow shadow;
layout(location = 0) in vec3 world;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    vec3 p = from_sun(world + 0.05 * normal);
    float lit = 0.0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            lit += texture(shadow, vec3(p.xy * 0.5 + 0.5 + vec2(x, y) / 2048.0, p.z)) / 9.0;
    color = vec4(texture(trilinear, uv).rgb * (0.2 + lit * max(dot(normalize(normal), SUN), 0.0)), 1.0);
}
