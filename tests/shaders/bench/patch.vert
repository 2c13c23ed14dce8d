layout(location = 1) in vec2 corner;
layout(location = 0) out vec2 place;
void main() { place = corner; }
