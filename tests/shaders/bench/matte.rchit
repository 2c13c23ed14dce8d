// A surface that the sun lights unless it is in a shadow, and that scatters paths.
#include "surface.glsl"

layout(location = 1) rayPayloadEXT float visibility;

void main() {
    vec3 normal = surface_normal();
    vec3 point = surface_point();
    // This comes first, since on lavapipe a trace changes gl_InstanceID.
    bounce.weight = surface_color();
    float sunlight = max(dot(normal, SUN), 0);
    if (sunlight > 0) {
        const uint FLAGS = gl_RayFlagsTerminateOnFirstHitEXT | gl_RayFlagsSkipClosestHitShaderEXT;
        visibility = 0;
        traceRayEXT(world, FLAGS, 0xff, 0, 1, SHADOW_MISS, point, CLEARANCE, SUN, 100, 1);
        sunlight *= visibility;
    }
    bounce.origin = point;
    bounce.direction = normalize(1.001 * normal + normalize(random3(bounce.seed++) - 0.499));
    bounce.light = 0.7 * sunlight * bounce.weight;
}
