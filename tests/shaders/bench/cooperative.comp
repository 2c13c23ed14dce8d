// Each subgroup keeps a square of the result, as 4 by 2 matrices of 16 by 32.
layout(local_size_x = 16) in;
const uint N = 512u;
const uint DOWN = 4u, ACROSS = 2u;
#define Left MATRIX(F32, 16, 16, USE_A)
#define Right MATRIX(F32, 16, 32, USE_B)
#define Sum MATRIX(F32, 16, 32, USE_SUM)
LOAD(loadLeft, Left, float);
LOAD(loadRight, Right, float);
STORE(store, Sum, float);
MUL_ADD(mulAdd, Left, Right, Sum);
FILL(fill, Sum, float);
void main() {
    uint row = gl_WorkGroupID.y * 16u * DOWN, column = gl_WorkGroupID.x * 32u * ACROSS;
    Sum sums[DOWN * ACROSS];
    for (uint i = 0u; i < DOWN * ACROSS; i++) sums[i] = fill(seconds());
    for (uint k = 0u; k < N; k += 16u) {
        Right right[ACROSS];
        for (uint x = 0u; x < ACROSS; x++) right[x] = loadRight(source[N * N + k * N + column + 32u * x], ROW_MAJOR, N);
        for (uint y = 0u; y < DOWN; y++) {
            Left left = loadLeft(source[(row + 16u * y) * N + k], ROW_MAJOR, N);
            for (uint x = 0u; x < ACROSS; x++) sums[y * ACROSS + x] = mulAdd(left, right[x], sums[y * ACROSS + x], 0);
        }
    }
    for (uint i = 0u; i < DOWN * ACROSS; i++) {
        store(result[(row + 16u * (i / ACROSS)) * N + column + 32u * (i % ACROSS)], sums[i], ROW_MAJOR, N);
    }
}
