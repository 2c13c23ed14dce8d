#include "chain.glsl"
void main() { HUNDRED HUNDRED color = v; }
