#extension GL_EXT_mesh_shader : require
const uint VERTICES = 64u, TRIANGLES = 98u, GROUP = 32u;
layout(local_size_x = GROUP) in;

struct Meshlet { vec4 axis; uint vertices[VERTICES]; uint triangles[TRIANGLES]; };
layout(binding = 5) readonly buffer Points { vec4 points[]; };
layout(binding = 6) readonly buffer Meshlets { Meshlet meshlets[]; };

struct Task { mat3 rotation; vec3 centre; uint meshlets[GROUP]; };
taskPayloadSharedEXT Task task;

const float RADIUS = 1.1;
