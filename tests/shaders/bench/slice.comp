// Each dispatch smooths its own slice of 1024 values.
layout(local_size_x = 64) in;
void main() {
    uint at = 1024u * push.draw + gl_GlobalInvocationID.x;
    float sum = seconds();
    for (uint tap = 0u; tap < 32u; tap++) sum = mix(sum, source[at + tap], 0.25);
    result[at] = sum;
}
