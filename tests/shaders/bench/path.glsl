// What the shaders of the path tracer share.

layout(binding = 5) uniform accelerationStructureEXT world;

// One step of a path. A shader that is hit leaves the next ray here, or a weight of zero.
struct Bounce {
    vec3 origin;
    uint seed;
    vec3 direction;
    vec3 light;
    vec3 weight;
};

const vec3 SUN = normalize(vec3(0.5, 0.8, -0.3));
const float CLEARANCE = 0.002;
const uint SKY_MISS = 0;
const uint SHADOW_MISS = 1;
