"""The built-in kernels' device code. It is written once, and a few macros make it CUDA C or OpenCL C."""

import functools

GROUP = 256  # work-items; every GPU allows so many
PER_ITEM = 16  # the products that each work-item of `dot_parts` adds up
TILE = 16  # the side of a square group
STENCIL_GROUP = (128, 2)

_DIALECTS = {
    "cuda": r"""
#define KERNEL extern "C" __global__ void
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define SHARED_POINTER
#define BARRIER __syncthreads()
#define ITEM_X threadIdx.x
#define ITEM_Y threadIdx.y
#define GROUP_X ((wide)blockIdx.x)
#define GROUP_Y ((wide)blockIdx.y)
#define FLOAT_OF_BITS __uint_as_float
#define BITS_OF_FLOAT __float_as_uint
typedef long long wide;
typedef unsigned long long unsigned_wide;
FUNCTION float load_half(const unsigned short* p, wide i) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(p[i]));
    return value;
}
FUNCTION void store_half(unsigned short* p, wide i, float value) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(p[i]) : "f"(value));
}
""",
    "opencl": r"""
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define KERNEL __kernel void
#define FUNCTION
#define GLOBAL __global
#define SHARED __local
#define SHARED_POINTER __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define ITEM_X get_local_id(0)
#define ITEM_Y get_local_id(1)
#define GROUP_X ((wide)get_group_id(0))
#define GROUP_Y ((wide)get_group_id(1))
#define FLOAT_OF_BITS as_float
#define BITS_OF_FLOAT as_uint
typedef long wide;
typedef ulong unsigned_wide;
#define load_half(p, i) vload_half(i, (const __global half*)(p))
#define store_half(p, i, value) vstore_half(value, i, (__global half*)(p))
""",
}

# An element is kept as `stored` and computed with as `real`.
_PLAIN = """
typedef {0} stored;
typedef {0} real;
#define LOAD(p, i) (p)[i]
#define STORE(p, i, value) (p)[i] = (value)
"""
_TYPES = {
    "float64": _PLAIN.format("double"),
    "float32": _PLAIN.format("float"),
    "float16": """
typedef unsigned short stored;
typedef float real;
#define LOAD load_half
#define STORE store_half
""",
    "bfloat16": """
typedef unsigned short stored;
typedef float real;
FUNCTION stored upper_half(unsigned bits) { return (bits + 0x7fff + (bits >> 16 & 1)) >> 16; }  // to nearest, or even
#define LOAD(p, i) FLOAT_OF_BITS((unsigned)(p)[i] << 16)
#define STORE(p, i, value) (p)[i] = upper_half(BITS_OF_FLOAT(value))
""",
}

_KERNELS = r"""
// Numbers from 0 to 1, each a hash of its place (SplitMix64), so that it needs no state and no temporary.
KERNEL fill_random(GLOBAL stored* x, wide n, wide seed) {
    wide i = GROUP_X * GROUP + ITEM_X;
    unsigned_wide bits = (unsigned_wide)(i + 1 + (seed << 40)) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    if (i < n) STORE(x, i, (real)((bits ^ bits >> 31) >> 11) / (real)((wide)1 << 53));
}

KERNEL axpy(GLOBAL const stored* x, GLOBAL stored* y, wide n) {
    wide i = GROUP_X * GROUP + ITEM_X;
    if (i < n) STORE(y, i, LOAD(y, i) + (real)0.5f * LOAD(x, i));
}

KERNEL scal(GLOBAL stored* x, wide n) {
    wide i = GROUP_X * GROUP + ITEM_X;
    if (i < n) STORE(x, i, -LOAD(x, i));
}

KERNEL copy(GLOBAL const stored* x, GLOBAL stored* y, wide n) {
    wide i = GROUP_X * GROUP + ITEM_X;
    if (i < n) y[i] = x[i];
}

// The sum of a value from each work-item of the group.
FUNCTION real group_sum(SHARED_POINTER real* sums, real own) {
    sums[ITEM_X] = own;
    BARRIER;
    for (int step = GROUP / 2; step > 0; step /= 2) {
        if (ITEM_X < step) sums[ITEM_X] += sums[ITEM_X + step];
        BARRIER;
    }
    return sums[0];
}

// Each group leaves the dot product of its own stretch in `parts`.
KERNEL dot_parts(GLOBAL const stored* x, GLOBAL const stored* y, GLOBAL real* parts, wide n) {
    SHARED real sums[GROUP];
    real sum = 0;
    #pragma unroll
    for (int step = 0; step < PER_ITEM; step++) {
        wide i = (GROUP_X * PER_ITEM + step) * GROUP + ITEM_X;
        if (i < n) sum += LOAD(x, i) * LOAD(y, i);
    }
    sum = group_sum(sums, sum);
    if (ITEM_X == 0) parts[GROUP_X] = sum;
}

// One group.
KERNEL add_parts(GLOBAL const real* parts, GLOBAL stored* total, wide count) {
    SHARED real sums[GROUP];
    real sum = 0;
    for (wide i = ITEM_X; i < count; i += GROUP) sum += parts[i];
    sum = group_sum(sums, sum);
    if (ITEM_X == 0) STORE(total, 0, sum);
}

// One group for each row.
KERNEL gemv(GLOBAL const stored* a, GLOBAL const stored* x, GLOBAL stored* y, wide n) {
    SHARED real sums[GROUP];
    real sum = 0;
    for (wide j = ITEM_X; j < n; j += GROUP) sum += LOAD(a, GROUP_X * n + j) * LOAD(x, j);
    sum = group_sum(sums, sum);
    if (ITEM_X == 0) STORE(y, GROUP_X, sum);
}

KERNEL stencil(GLOBAL const stored* grid, GLOBAL stored* out, wide n) {
    wide column = 1 + GROUP_X * STENCIL_WIDTH + ITEM_X, row = 1 + GROUP_Y * STENCIL_HEIGHT + ITEM_Y;
    wide i = row * n + column;
    if (row < n - 1 && column < n - 1)
        STORE(out, i, (real)0.25f * (LOAD(grid, i - n) + LOAD(grid, i + n) + LOAD(grid, i - 1) + LOAD(grid, i + 1)));
}

// Each group computes a tile of C, and loads each tile of A and B that it needs only once.
KERNEL gemm(GLOBAL const stored* a, GLOBAL const stored* b, GLOBAL stored* c, wide m, wide n, wide k) {
    SHARED real a_tile[TILE][TILE];
    SHARED real b_tile[TILE][TILE];
    wide row = GROUP_Y * TILE + ITEM_Y, column = GROUP_X * TILE + ITEM_X;
    real sum = 0;
    for (wide start = 0; start < k; start += TILE) {
        wide a_column = start + ITEM_X, b_row = start + ITEM_Y;
        a_tile[ITEM_Y][ITEM_X] = row < m && a_column < k ? LOAD(a, row * k + a_column) : 0;
        b_tile[ITEM_Y][ITEM_X] = b_row < k && column < n ? LOAD(b, b_row * n + column) : 0;
        BARRIER;
        #pragma unroll
        for (int i = 0; i < TILE; i++) sum += a_tile[ITEM_Y][i] * b_tile[i][ITEM_X];
        BARRIER;
    }
    if (row < m && column < n) STORE(c, row * n + column, sum);
}
"""


@functools.cache
def source(kind: str, dtype: str) -> str:
    """All the kernels, for "cuda" or "opencl" and for elements of that dtype."""
    width, height = STENCIL_GROUP
    constants = {"GROUP": GROUP, "PER_ITEM": PER_ITEM, "TILE": TILE, "STENCIL_WIDTH": width, "STENCIL_HEIGHT": height}
    definitions = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    return definitions + _DIALECTS[kind] + _TYPES[dtype] + _KERNELS
