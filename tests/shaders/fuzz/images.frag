#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform sampler2DArray layers;
layout(binding = 1) uniform samplerCubeArrayShadow cubes;
layout(binding = 2) uniform sampler3D volume;
layout(binding = 3) uniform sampler2DShadow shadow;
layout(binding = 4) uniform texture1D rows[2];
layout(binding = 5) uniform sampler plain;
layout(binding = 6) uniform isampler2DMS samples;
layout(binding = 7, input_attachment_index = 0) uniform subpassInput below;
layout(location = 0) in vec4 at;
layout(location = 1) flat in ivec3 texel;
layout(location = 0) out vec4 color;
void main() {
    color = texture(layers, at.xyz, at.w) + textureGradOffset(layers, at.xyz, at.xy, at.zw, ivec2(1, -2));
    color += texture(cubes, at, at.x) + textureGather(cubes, at, 0.5) + textureProjLod(volume, at, 1.0);
    color += textureGatherOffsets(layers, at.xyz, ivec2[](ivec2(0), ivec2(1), ivec2(2), ivec2(-3)), 2);
    color += textureProj(shadow, at) + texture(sampler1D(rows[nonuniformEXT(texel.x)], plain), at.x);
    color += texelFetch(samples, texel.xy, texel.z) + textureSamples(samples) + subpassLoad(below);
    color.xyz += textureSize(volume, texel.z) + textureQueryLevels(layers) + textureQueryLod(shadow, at.xy).x;
}
