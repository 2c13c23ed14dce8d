layout(constant_id = 0) const int VARIANT = 0;
layout(location = 0) in vec3 world;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    vec3 albedo = texture(trilinear, uv).rgb * random3(uint(VARIANT)), n = normalize(normal), sum = 0.1 * albedo;
    for (int i = 0; i <= VARIANT % 4; i++) {
        vec3 l = normalize((object.lights[i].xyz - 0.5) * 12.0 - world);
        sum += albedo * max(dot(n, l), 0.0) + 0.2 * pow(max(dot(n, normalize(l - normalize(world))), 0.001), float(8 + VARIANT));
    }
    color = vec4(sum / (1.0 + sum), 1.0);
}
