// A spiral galaxy, seen at a slant.
layout(location = 1) out vec3 normal;
void main() {
    vec3 r = random3(uint(gl_VertexIndex));
    float angle = 9.0 * r.x + 3.1416 * float(gl_VertexIndex & 1) + 2.0 * r.y + seconds();
    vec2 place = sqrt(r.x) * vec2(cos(angle), sin(angle));
    normal = vec3(0.3 * place, 0.3 * r.z - 0.5);
    gl_PointSize = r.z < 0.9 ? 1.0 : 3.0;
    gl_Position = vec4(place.x, 0.8 * place.y + 0.1 * r.z, 0.5 + 0.4 * place.y, 1.0);
}
