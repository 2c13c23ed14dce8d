// 8-bit weights in blocks of 32 with a scale each, times 8-bit inputs. The pitch of a row is known only at run time.
#extension GL_EXT_spirv_intrinsics : require
layout(local_size_x = 64) in;
layout(binding = 1) readonly buffer Packed { int words[]; };
const uint BLOCK_WORDS = 9u;

// `OpSDot` on packed bytes, which older versions of glslang have no function for.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int signedDot(int a, int b, spirv_literal int packing);

void main() {
    uint blocks = gl_NumWorkGroups.x / 8u, row = gl_GlobalInvocationID.x / 4u, part = gl_LocalInvocationID.x % 4u;
    int total = int(push.frame);
    for (uint block = 0u; block < blocks; block++) {
        uint weights = ((row + 1u) * blocks + block) * BLOCK_WORDS, inputs = block * 8u + 2u * part;
        int sum = signedDot(words[weights + 1u + 2u * part], words[inputs], 0);
        sum += signedDot(words[weights + 2u + 2u * part], words[inputs + 1u], 0);
        total += sum * (words[weights] & 15);
    }
    result[gl_GlobalInvocationID.x] = float(total & 1023);
}
