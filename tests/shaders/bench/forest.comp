// Walks decision trees of 12 levels, whose nodes each test a plane. Where that is close, both sides are taken.
layout(local_size_x = 64) in;
struct Split { vec4 normal; vec4 bias; };
layout(binding = 1) readonly buffer Splits { Split splits[]; };
layout(binding = 2) writeonly buffer Words { uint words[]; };
const uint LEAVES = 4096u;
void main() {
    uint i = gl_GlobalInvocationID.x, votes = 0u;
    ivec3 point = ivec3(random3(i + push.frame) * 64.0) - 32;
    uint waiting[16], count = 0u;
    waiting[count++] = 1u;
    while (count > 0u) {
        uint node = waiting[--count];
        if (node >= LEAVES) {
            votes += node;
            continue;
        }
        Split split = splits[node];
        ivec4 normal = ivec4(split.normal * 16.0) - 8, bias = ivec4(split.bias * 16.0);
        int side = point.x * normal.x + point.y * normal.y + point.z * normal.z + normal.w + bias.x - bias.y;
        if (side > -bias.z) waiting[count++] = 2u * node;
        if (side <= bias.w) waiting[count++] = 2u * node + 1u;
    }
    words[i] = votes;
}
