#version 460
layout(local_size_x = 24, local_size_y = 2) in;
layout(constant_id = 0) const int ROUNDS = 3;
struct Item { mat3x2 matrix; uint list[4]; bool flag; };
layout(binding = 0, row_major) buffer Data { Item first; uint words[]; };
shared Item item;
int search(inout uint key) {
    for (int i = 0; i < words.length(); i++) {
        switch (words[i] % 5) {
            case 0: continue;
            case 1: key++;
            case 3: if (key > 9) return i; break;
            default: do { key >>= 1; } while (key > words[i] && item.flag);
        }
    }
    return -1;
}
void main() {
    uint id = gl_LocalInvocationIndex, own[6];
    if (id == 0) item = first;
    for (int round = 0; round < ROUNDS + words[0]; round++) {
        barrier();
        own[(id + round) % 6] = search(item.list[round]);
        if (own[2] == 4) break;
        if (words[1] > id) { barrier(); continue; }
        atomicAdd(item.list[id % 4], own[round]);
    }
    first = item;
}
