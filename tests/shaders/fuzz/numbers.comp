#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 8) in;
layout(binding = 0, scalar) buffer Data { f16vec3 h; dvec2 d; i8vec4 b; u16vec2 s; int64_t l; mat4 m; uvec3 u; vec4 f[]; };
void main() {
    uint id = gl_LocalInvocationIndex, carry, high, low;
    vec4 x = f[id], whole;
    ivec4 exponent;
    h = refract(h, normalize(f16vec3(x)), h.x) + atan(h, h.yzx);
    d = mod(fma(d, d.yx, round(d)), double(id)) + sqrt(d) + double(l / int64_t(id) % (l >> id));
    b = clamp(b * int8_t(id), b.yzwx, abs(b)) >> int8_t(s.x / uint16_t(id));
    umulExtended(u.x, uaddCarry(u.y, id, carry), high, low);
    u = bitfieldInsert(u, uvec3(high, low, carry), findMSB(id), bitCount(u.z)) + packHalf2x16(x.xy);
    x = ldexp(frexp(x, exponent), exponent.wzyx) + modf(x, whole) + unpackSnorm4x8(bitfieldReverse(id));
    f[id] = inverse(m * outerProduct(x, whole)) * smoothstep(x, whole, tanh(x)) * determinant(transpose(m));
}
