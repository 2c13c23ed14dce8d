#version 460
#extension GL_EXT_debug_printf : require
layout(local_size_x = 4, local_size_y = 3) in;
layout(binding = 0, r32ui) uniform uimage2DArray counts;
layout(binding = 1, rgba8) uniform imageCube faces;
layout(binding = 2, r32ui) uniform uimageBuffer texels;
layout(binding = 3) uniform samplerCube sky;
layout(binding = 4) uniform sampler2D flat_one;
void main() {
    ivec3 id = ivec3(gl_GlobalInvocationID) - 1;
    uint old = imageAtomicCompSwap(counts, id, 1, imageAtomicMax(texels, id.x * 9, id.y));
    vec4 sum = imageLoad(faces, id.yxz) + textureLod(sky, vec3(id), old) + textureGatherOffset(flat_one, id.xy, id.yx);
    imageStore(faces, imageSize(counts) - id, sum + texelFetchOffset(flat_one, id.xy, id.z, ivec2(1)));
    debugPrintfEXT("%v4f %u", sum, old);
}
