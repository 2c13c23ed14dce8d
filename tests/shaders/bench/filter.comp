layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 5, rgba8) uniform readonly image2D before;
layout(binding = 6, rgba8) uniform writeonly image2D after;
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy), last = imageSize(before) - 1;
    vec4 centre = imageLoad(before, at), sum = vec4(0.0);
    float total = 0.0;
    for (int y = -2; y <= 2; y++) {
        for (int x = -2; x <= 2; x++) {
            vec4 near = imageLoad(before, clamp(at + ivec2(x, y), ivec2(0), last));
            float weight = 1.0 / (1.0 + seconds() + float(x * x + y * y) + 8.0 * dot(near - centre, near - centre));
            sum += weight * near;
            total += weight;
        }
    }
    imageStore(after, at, sum / total);
}
