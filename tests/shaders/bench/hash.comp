layout(local_size_x = 128) in;
layout(binding = 2) writeonly buffer Words { uint words[]; };
uint rotate(uint x, uint n) { return x << n | x >> (32u - n); }
void main() {
    uint i = gl_GlobalInvocationID.x;
    uvec4 s = uvec4(floatBitsToUint(source[i]), i, push.frame, 0x9e3779b9u);
    for (uint round = 0u; round < 64u; round++) {
        s.x += s.y;
        s.w = rotate(s.w ^ s.x, 13u);
        s.z += s.w * 747796405u;
        s.y = rotate(s.y ^ s.z, 7u) + round;
    }
    words[i] = (s.x ^ s.y ^ s.z) % 1000003u + uint(bitCount(s.w));
}
