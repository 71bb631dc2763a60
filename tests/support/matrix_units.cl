// Stands in for kernels/vendors/nvidia.cl on a CPU. A sub-group of 32 plays the warp.
#define kernel __attribute__((intel_reqd_sub_group_size(32))) __kernel
#define AWAIT_COPIES(left)

INLINE void start_copy(local uint4 *target, global const element_t *source, bool is_there)
{
    // A GPU stops at an address that is not aligned. Here it gives NaN.
    *target = !is_there ? (uint4)0 : (size_t)source % 16 ? (uint4)~0u : *(global const uint4 *)source;
}

INLINE void close_copies(void)
{
}

static __attribute__((noinline)) uint4 load_squares(local const uint4 *line, bool transposes)
{
    const uint lane = get_sub_group_local_id();
    ushort cells[8];
    UNROLLED(n, 8) {
        const uint down = lane / 4, across = lane % 4 * 2 + n % 2;
        const ulong start = intel_sub_group_shuffle((ulong)line, n / 2 * 8 + (transposes ? across : down));
        cells[n] = ((local const ushort *)start)[transposes ? down : across];
    }
    return as_uint4(vload8(0, cells));
}

INLINE float2 pair_from(uint bits, uint lane)
{
    const uint theirs = intel_sub_group_shuffle(bits, lane);
    return vload_half2(0, (private const half *)&theirs);
}

static __attribute__((noinline)) float4 multiply_squares(uint4 rows, uint2 columns, float4 sums)
{
    const uint lane = get_sub_group_local_id();
#pragma unroll 1
    for (uint pair = 0; pair < 8; pair++) {
        const uint2 a = pair < 4 ? rows.lo : rows.hi;
        const uint b = pair < 4 ? columns.lo : columns.hi, row = lane / 4 * 4 + pair % 4;
        const float2 upper = pair_from(a.lo, row), lower = pair_from(a.hi, row);
        const uint column = lane % 4 * 8 + pair % 4;
        const float2 first = pair_from(b, column), second = pair_from(b, column + 4);
        sums += (float4)(upper.xx, lower.xx) * (float2)(first.x, second.x).xyxy;
        sums += (float4)(upper.yy, lower.yy) * (float2)(first.y, second.y).xyxy;
    }
    return sums;
}
