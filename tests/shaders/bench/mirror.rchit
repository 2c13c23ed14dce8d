// A tinted mirror.
#include "surface.glsl"

void main() {
    bounce.origin = surface_point();
    bounce.direction = reflect(gl_WorldRayDirectionEXT, surface_normal());
    bounce.light = vec3(0);
    bounce.weight = sqrt(surface_color());
}
