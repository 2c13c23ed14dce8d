// Nothing stands between a surface and the sun.
layout(location = 1) rayPayloadInEXT float visibility;

void main() { visibility = 1; }
