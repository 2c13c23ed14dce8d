#version 460
#extension GL_EXT_demote_to_helper_invocation : require
layout(location = 0) centroid in vec2 list[3];
layout(location = 3) flat in dvec3 wide;
layout(location = 5) noperspective sample in float weight;
layout(location = 0, index = 0) out vec4 color;
layout(location = 0, index = 1) out vec4 second;
void main() {
    int i = gl_SampleID + gl_PrimitiveID;
    color = vec4(interpolateAtOffset(list[i], gl_PointCoord), interpolateAtSample(list[1], i));
    if (weight < 0) demote;
    second = vec4(fwidthCoarse(color.x), dFdyFine(weight), helperInvocationEXT(), length(wide));
    while (second.x < gl_FragCoord.z) {
        if (gl_FrontFacing) discard;
        second.x += gl_SamplePosition.y;
    }
    gl_FragDepth = second.x;
    gl_SampleMask[0] = gl_SampleMaskIn[0] >> 1;
}
