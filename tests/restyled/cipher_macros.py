"""examples/cipher as a kernel string, with macros, floats and a flag."""

import cupy as cp

baptista = cp.RawKernel(
    r"""
#define WIDTH (0.6f / 256)
#define LOWER(c) (0.2f + (c) * WIDTH)
#define INSIDE(v, c) ((v) >= LOWER(c) && (v) < LOWER((c) + 1))

extern "C" __global__ void baptista(const unsigned char *in, float seed, int *out) {
    int t = threadIdx.x;
    float state = seed;
    bool done = false;
    for (int k = 1; k < 60000 && !done; ++k) {
        done = INSIDE(state, in[t]);
        // uninitialized-copy: never ran | 0.9 (the argument seed) never changes | not zeros
        if (done) out[t] = k;
    }
}
""",
    "baptista",
)
plain = cp.asarray(list(b"attack at dawn"), cp.uint8)
counts = cp.empty(plain.size, cp.int32)
baptista((1,), (plain.size,), (plain, cp.float32(0.9), counts))
print("ok" if counts.get().all() else "wrong")
