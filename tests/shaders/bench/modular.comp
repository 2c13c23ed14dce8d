// Powers modulo a prime near 2^32, folded into a 64-bit checksum.
#extension GL_ARB_gpu_shader_int64 : require
layout(local_size_x = 64) in;
layout(binding = 2) writeonly buffer Words { uint words[]; };
const uint64_t PRIME = 4294967291ul;
void main() {
    uint i = gl_GlobalInvocationID.x;
    uint64_t base = floatBitsToUint(source[i]) + push.frame, power = 1ul, checksum = i;
    for (uint exponent = 0xb5e3u; exponent != 0u; exponent >>= 1) {
        if ((exponent & 1u) == 1u) power = power * base % PRIME;
        base = base * base % PRIME;
        checksum = ((checksum << 23 | checksum >> 41) + power) * 0x100000001b3ul;
    }
    words[i] = uint(checksum >> 32) ^ uint(power);
}
