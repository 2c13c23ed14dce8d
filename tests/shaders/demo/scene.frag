#version 450
// Sunlight with soft shadows, light reflected from the sky, and haze.
layout(binding = 0) uniform sampler2D tiles;
layout(binding = 1) uniform sampler2DShadow shadows;
layout(location = 0) in vec3 world;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec3 shadow;
layout(location = 4) flat in int shape;
layout(location = 5) in vec3 to_eye;
layout(location = 0) out vec4 color;
const vec3 SUN = normalize(vec3(-0.6, 0.7, 0.4)), HAZE = vec3(0.5, 0.64, 0.85);

vec3 surroundings(vec3 ray) {
    return mix(vec3(0.3, 0.25, 0.2), mix(vec3(1.0), vec3(0.25, 0.45, 0.95), sqrt(abs(ray.y))), smoothstep(-0.15, 0.1, ray.y));
}

void main() {
    vec3 n = normalize(normal), v = normalize(to_eye), texel = texture(tiles, uv).rgb;
    vec3 paint = shape == 1 ? vec3(1.0, 0.55, 0.16) : 0.5 + 0.48 * cos(float(shape) * 0.9 + vec3(0.0, 2.1, 4.2));
    vec3 albedo = shape == 0 ? texel : paint * paint * (0.35 + texel.g);
    float sunlit = 0.0;
    for (int i = 0; i < 25; i++) {
        vec2 offset = vec2(i % 5 - 2, i / 5 - 2) / 900.0;
        sunlit += texture(shadows, vec3(shadow.xy * 0.5 + 0.5 + offset, shadow.z - 0.003)) / 25.0;
    }
    sunlit = max(abs(shadow.x), abs(shadow.y)) > 0.98 ? 1.0 : sunlit;
    float fresnel = 0.04 + 0.6 * pow(clamp(1.0 - dot(n, v), 0.001, 1.0), 5.0);
    float gloss = pow(max(dot(n, normalize(v + SUN)), 0.001), 90.0);
    vec3 light = albedo * (0.45 * mix(vec3(0.5, 0.4, 0.3), HAZE, n.y * 0.5 + 0.5));
    light += (albedo * max(dot(n, SUN), 0.0) + 1.5 * gloss) * sunlit * vec3(2.0, 1.75, 1.4);
    light += surroundings(reflect(-v, n)) * (fresnel + (shape == 0 ? vec3(0.0) : 0.5 * albedo));
    float far = max(length(to_eye) - 11.0, 0.0);
    color = vec4(mix(HAZE, 1.0 - exp(-light), exp(-0.07 * far)), 1.0);
}
