const vec3 SUN = vec3(0.0, -0.6, -0.8);
vec3 from_sun(vec3 world) {
    vec3 p = world - vec3(0.0, 0.0, 9.0);
    return vec3(p.x / 9.0, dot(p, vec3(0.0, 0.8, -0.6)) / 7.0, 0.5 - dot(p, SUN) / 16.0);
}
