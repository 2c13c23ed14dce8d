// Ends a path.
#include "path.glsl"

layout(location = 0) rayPayloadInEXT Bounce bounce;

void main() {
    bounce.light = mix(vec3(0.4, 0.4, 0.45), vec3(0.15, 0.25, 0.5), abs(gl_WorldRayDirectionEXT.y));
    bounce.weight = vec3(0);
}
