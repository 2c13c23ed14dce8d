layout(location = 0) in vec2 local;
layout(location = 1) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    vec4 texel = texture(trilinear, uv);
    if (0.6 + 0.4 * texel.a < dot(local, local)) discard;
    color = vec4(texel.rgb * vec3(0.4, 0.9, 0.3), 1.0);
}
