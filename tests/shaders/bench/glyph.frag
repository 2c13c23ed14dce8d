layout(binding = 5) uniform sampler2D atlas;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
void main() { color = vec4(object.tint.rgb * 0.5 + 0.5, texture(atlas, uv).r); }
