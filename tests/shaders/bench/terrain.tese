layout(triangles, equal_spacing, ccw) in;
layout(location = 0) in vec2 place[];
layout(location = 1) out vec3 normal;
layout(location = 2) out vec2 uv;
void main() {
    uv = gl_TessCoord.x * place[0] + gl_TessCoord.y * place[1] + gl_TessCoord.z * place[2];
    vec2 wave = uv * 20.0 + seconds();
    float height = sin(wave.x) * cos(wave.y);
    normal = vec3(-0.4 * cos(wave.x) * cos(wave.y), -0.6, 0.4 * sin(wave.x) * sin(wave.y) - 0.7);
    gl_Position = vec4(uv.x * 2.0 - 1.0, uv.y * 1.8 - 0.9 + 0.04 * height, 0.9 - 0.8 * uv.y, 1.0);
}
