layout(local_size_x = 256) in;
layout(binding = 2) writeonly buffer Words { uint words[]; };
shared uint keys[512];
void main() {
    uint l = gl_LocalInvocationID.x, first = gl_WorkGroupID.x * 512u;
    for (uint i = l; i < 512u; i += 256u) keys[i] = floatBitsToUint(source[first + i]) ^ push.frame;
    for (uint run = 2u; run <= 512u; run <<= 1u) {
        for (uint gap = run >> 1u; gap > 0u; gap >>= 1u) {
            barrier();
            uint low = 2u * l - (l & (gap - 1u)), a = keys[low], b = keys[low + gap];
            if ((a > b) == ((low & run) == 0u)) {
                keys[low] = b;
                keys[low + gap] = a;
            }
        }
    }
    barrier();
    for (uint i = l; i < 512u; i += 256u) words[first + i] = keys[i];
}
