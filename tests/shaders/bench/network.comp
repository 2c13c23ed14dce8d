// A layer of a network in halves: 256 inputs to 256 outputs for 1,024 samples. Small whole numbers keep the sums exact.
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 16, local_size_y = 8) in;
const int WIDTH = 256, DEPTH = 32, SAMPLES = 2;
shared float16_t activations[8 * SAMPLES][DEPTH];
shared f16vec4 weights[DEPTH][16];

float16_t whole(int index) { return float16_t(floor(source[index] * 3.0)); }

void main() {
    ivec2 own = ivec2(gl_LocalInvocationID.xy);
    int firstSample = int(gl_WorkGroupID.y) * 8 * SAMPLES, firstOutput = int(gl_GlobalInvocationID.x) * 4;
    f16vec4 totals[SAMPLES];
    for (int s = 0; s < SAMPLES; s++) totals[s] = f16vec4(push.frame % 8u);
    for (int start = 0; start < WIDTH; start += DEPTH) {
        for (int i = int(gl_LocalInvocationIndex); i < 8 * SAMPLES * DEPTH; i += 128)
            activations[i / DEPTH][i % DEPTH] = whole((WIDTH + firstSample + i / DEPTH) * WIDTH + start + i % DEPTH);
        for (int k = own.y; k < DEPTH; k += 8) {
            int at = (start + k) * WIDTH + firstOutput;
            weights[k][own.x] = f16vec4(whole(at), whole(at + 1), whole(at + 2), whole(at + 3));
        }
        barrier();
        for (int k = 0; k < DEPTH; k++)
            for (int s = 0; s < SAMPLES; s++) totals[s] += activations[own.y * SAMPLES + s][k] * weights[k][own.x];
        barrier();
    }
    for (int s = 0; s < SAMPLES; s++)
        for (int c = 0; c < 4; c++) result[(firstSample + own.y * SAMPLES + s) * WIDTH + firstOutput + c] = totals[s][c];
}
