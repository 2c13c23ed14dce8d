layout(binding = 5) uniform sampler2D albedo;
layout(binding = 6) uniform sampler2D facing;
layout(binding = 7) uniform sampler2D position;
layout(location = 0) out vec4 color;
void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    vec4 p = texelFetch(position, at, 0), n = texelFetch(facing, at, 0);
    if (p.w == 0.0) discard;
    vec3 base = texelFetch(albedo, at, 0).rgb, view = normalize(-p.xyz), sum = 0.1 * base;
    for (int i = 0; i < 8; i++) {
        vec3 to_light = (object.lights[i].xyz - 0.5) * 12.0 - p.xyz, l = normalize(to_light);
        float gloss = pow(max(dot(n.xyz, normalize(l + view)), 0.001), 8.0 + 24.0 * n.w);
        sum += (base * max(dot(n.xyz, l), 0.0) + 0.3 * gloss) * 40.0 / dot(to_light, to_light);
    }
    color = vec4(sum / (1.0 + sum), 1.0);
}
