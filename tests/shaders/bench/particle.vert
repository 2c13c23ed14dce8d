layout(location = 0) out vec3 seed;
void main() { seed = random3(uint(gl_VertexIndex)); }
