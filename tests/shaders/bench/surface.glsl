// The surface that a closest-hit shader of the path tracer has hit.
#include "path.glsl"

layout(binding = 7) readonly buffer Corners { float corners[]; };
layout(location = 0) rayPayloadInEXT Bounce bounce;
hitAttributeEXT vec2 barycentrics;

vec3 corner(int index) {
    int first = 9 * gl_PrimitiveID + 3 * index;
    return vec3(corners[first], corners[first + 1], corners[first + 2]);
}

// All instances are of one unit sphere, whose points are its normals.
vec3 surface_normal() {
    vec3 weights = vec3(1 - barycentrics.x - barycentrics.y, barycentrics);
    vec3 point = mat3(corner(0), corner(1), corner(2)) * weights;
    vec3 outward = normalize(vec3(point * gl_WorldToObjectEXT));
    return faceforward(outward, gl_WorldRayDirectionEXT, outward);
}

vec3 surface_point() { return gl_WorldRayOriginEXT + gl_HitTEXT * gl_WorldRayDirectionEXT; }

vec3 surface_color() { return 0.3 + 0.6 * random3(gl_InstanceID); }
