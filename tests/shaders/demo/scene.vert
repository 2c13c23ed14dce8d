#version 450
// Bends a unit grid into the floor (instance 0), the knot (1) or a ball, seen from the camera or from the sun.
layout(constant_id = 0) const bool FROM_SUN = false;
layout(location = 1) in vec2 corner;
layout(location = 0) out vec3 world;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec2 uv;
layout(location = 3) out vec3 shadow;
layout(location = 4) flat out int shape;
layout(location = 5) out vec3 to_eye;
const float TAU = 6.2831853;
const vec3 EYE = vec3(0.0, 3.0, 9.0), SUN = normalize(vec3(-0.6, 0.7, 0.4));

vec3 knot(float t) {
    return vec3(sin(t) + 2.0 * sin(2.0 * t), cos(t) - 2.0 * cos(2.0 * t), -1.2 * sin(3.0 * t)) * 0.55;
}

// Columns: right, down and forward.
mat3 facing(vec3 forward) {
    vec3 right = normalize(cross(forward, vec3(0.0, 1.0, 0.0)));
    return mat3(right, cross(forward, right), forward);
}

void main() {
    shape = gl_InstanceIndex;
    vec2 turn = corner * TAU;
    if (shape == 0) {
        world = vec3(corner.x - 0.5, 0.0, corner.y - 0.8) * 120.0;
        normal = vec3(0.0, 1.0, 0.0);
        uv = mat2(0.8, 0.6, -0.6, 0.8) * world.xz * 0.35;
    } else if (shape == 1) {
        vec3 along = normalize(knot(turn.x + 0.01) - knot(turn.x - 0.01)), side = normalize(cross(along, vec3(0.0, 0.0, 1.0)));
        normal = side * cos(turn.y) + cross(along, side) * sin(turn.y);
        world = knot(turn.x) + 0.33 * normal + vec3(0.0, 1.97, 0.0);
        uv = vec2(corner.x * 14.0, corner.y * 2.0);
    } else {
        float angle = float(shape) * TAU / 7.0 + 0.2, radius = 0.42 + 0.11 * float(shape % 3);
        normal = vec3(sin(turn.y / 2.0) * vec2(cos(turn.x), sin(turn.x)), cos(turn.y / 2.0)).xzy;
        world = normal * radius + vec3(4.0 * sin(angle), radius, 2.9 * cos(angle));
        uv = corner * vec2(2.0, 1.0);
    }
    to_eye = EYE - world;
    shadow = world * facing(-SUN) / vec3(7.0, 7.0, 30.0) + vec3(0.0, 0.0, 0.5);
    vec3 view = -to_eye * facing(normalize(vec3(0.0, 1.35, 0.0) - EYE));
    gl_Position = FROM_SUN ? vec4(shadow, 1.0) : vec4(view.xy * vec2(1.575, 2.8), view.z - 0.5, view.z);
}
