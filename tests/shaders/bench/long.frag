#include "chain.glsl"
void main() { TEN(HUNDRED HUNDRED) color = v; }
