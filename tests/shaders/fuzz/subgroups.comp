#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 20) in;
layout(binding = 0) buffer Data { double wide; vec2 pairs[]; };
void main() {
    uint id = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
    vec2 own = subgroupExclusiveMin(pairs[id]) + subgroupClusteredAdd(pairs[id], 4) + subgroupQuadSwapDiagonal(pairs[id]);
    if (subgroupAny(own.x > 1) && !subgroupAllEqual(own)) own = subgroupShuffleUp(own, id) + subgroupQuadBroadcast(own, 1);
    subgroupBarrier();
    uvec4 votes = subgroupBallot(own.y < 0) & gl_SubgroupLtMask;
    if (subgroupElect()) wide = subgroupInclusiveMul(wide * id) + subgroupBallotFindMSB(votes);
    pairs[subgroupBallotExclusiveBitCount(votes)] = subgroupBroadcastFirst(own) + subgroupXor(id);
}
