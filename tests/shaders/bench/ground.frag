layout(binding = 5) uniform sampler2D soil;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    float distance = 1.0 / (uv.y + 0.05);
    color = texture(soil, mat2(0.96, 0.28, -0.28, 0.96) * vec2(uv.x - 0.5, 1.0) * distance + seconds());
}
