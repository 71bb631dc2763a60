// result = APPLY(a, b), cell by cell. `result` may be the same buffer as an input.

// LANES elements fill sixteen bytes, which move in one instruction.
typedef union {
    JOIN(float, LANES) all;
    float lane[LANES];
} Chunk;

// For packed tensors: one work item per chunk. The hint keeps CPU compilers from taking the
// vectors apart.
__attribute__((vec_type_hint(float4)))
kernel void pointwise_packed(global const element_t *a, global const element_t *b,
                             global element_t *result, uint count)
{
    const ulong chunk = work_item();
    const ulong first = chunk * LANES;

    if (first + LANES <= count) {
        const uint4 a_bits = ((global const uint4 *)a)[chunk];
        const uint4 b_bits = ((global const uint4 *)b)[chunk];
        const Chunk a_chunk = {UNPACK(LANES, a_bits)}, b_chunk = {UNPACK(LANES, b_bits)};
        Chunk values;
#pragma unroll
        for (uint i = 0; i < LANES; i++)
            values.lane[i] = APPLY(a_chunk.lane[i], b_chunk.lane[i]);
        uint4 result_bits;
        PACK(LANES, result_bits, values.all);
        ((global uint4 *)result)[chunk] = result_bits;
    } else {
        for (ulong i = first; i < count; i++)
            STORE(result, i, APPLY(LOAD(a, i), LOAD(b, i)));
    }
}

typedef struct {
    uint size, a_stride, b_stride, result_stride;
} Axis;

// For any strides: one work item per cell.
kernel void pointwise_strided(global const element_t *a, global const element_t *b,
                              global element_t *result, uint count,
                              global const Axis *axes, int rank)
{
    if (work_item() >= count)
        return;

    uint rest = (uint)work_item();
    ulong a_at = 0, b_at = 0, result_at = 0;
    for (int axis = rank - 1; axis >= 0; axis--) {
        const ulong index = rest % axes[axis].size;
        rest /= axes[axis].size;
        a_at += index * axes[axis].a_stride;
        b_at += index * axes[axis].b_stride;
        result_at += index * axes[axis].result_stride;
    }
    STORE(result, result_at, APPLY(LOAD(a, a_at), LOAD(b, b_at)));
}
