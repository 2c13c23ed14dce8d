#extension GL_EXT_ray_query : require
layout(local_size_x = 64) in;
struct Ray { vec3 origin; float t_min; vec3 direction; float t_max; };
layout(binding = 0) uniform accelerationStructureEXT world;
layout(binding = 1) readonly buffer Rays { Ray rays[]; };
layout(binding = 2) writeonly buffer Distances { float distances[]; };
layout(push_constant) uniform Push { uint frame; uint flags; } push;

// How far each ray gets. A ray that stops at its first hit tells only whether it has one.
void main() {
    Ray ray = rays[gl_GlobalInvocationID.x];
    vec3 origin = ray.origin + float(push.frame % 64u) * 1e-5;
    rayQueryEXT query;
    rayQueryInitializeEXT(query, world, push.flags, 255u, origin, ray.t_min, ray.direction, ray.t_max);
    while (rayQueryProceedEXT(query)) {}
    bool is_hit = rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT;
    float t = push.flags == 0u ? rayQueryGetIntersectionTEXT(query, true) : 0.0;
    distances[gl_GlobalInvocationID.x] = is_hit ? t : ray.t_max;
}
