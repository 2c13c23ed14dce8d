#include "sphere.glsl"
#include "sun.glsl"
void main() {
    place(1.1);
    gl_Position = vec4(from_sun(world), 1.0);
}
