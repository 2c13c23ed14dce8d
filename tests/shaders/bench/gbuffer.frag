layout(location = 0) in vec3 world;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 0) out vec4 albedo;
layout(location = 1) out vec4 facing;
layout(location = 2) out vec4 position;
void main() {
    albedo = texture(trilinear, uv) * object.tint;
    facing = vec4(normalize(normal), object.material.x);
    position = vec4(world, 1.0);
}
