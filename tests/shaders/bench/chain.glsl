// 100 statements, each of which needs the one before.
#define STEP v = mix(v.yzwx, 1.0 - v * v, step_size);
#define TEN(body) body body body body body body body body body body
#define HUNDRED TEN(TEN(STEP))
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
vec4 v = vec4(uv, uv.yx * 0.5);
float step_size = 0.002 * uv.x + 0.0001 * seconds();
