#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 5) uniform sampler2D stones[16];
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    ivec2 stone = ivec2(gl_FragCoord.xy) / 6;
    color = texture(stones[nonuniformEXT((stone.x * 7 + stone.y * 3) % 16)], uv * 8.0);
}
