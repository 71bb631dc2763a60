// result = APPLY(a, b), cell by cell. `result` may be the same buffer as an input.

#define LANES (16 / sizeof(element_t))

// Sixteen bytes move in one instruction.
typedef union {
    uint4 bits;
    element_t lane[LANES];
} Chunk;

// For packed tensors: one work item per chunk.
kernel void pointwise_packed(global const element_t *a, global const element_t *b,
                             global element_t *result, uint count)
{
    const ulong chunk = work_item();
    const ulong first = chunk * LANES;

    if (first + LANES <= count) {
        Chunk a_chunk, b_chunk, result_chunk;
        a_chunk.bits = ((global const uint4 *)a)[chunk];
        b_chunk.bits = ((global const uint4 *)b)[chunk];
#pragma unroll
        for (uint i = 0; i < LANES; i++) {
            const float value = APPLY(LOAD(private, a_chunk.lane, i), LOAD(private, b_chunk.lane, i));
            STORE(private, result_chunk.lane, i, value);
        }
        ((global uint4 *)result)[chunk] = result_chunk.bits;
    } else {
        for (ulong i = first; i < count; i++)
            STORE(global, result, i, APPLY(LOAD(global, a, i), LOAD(global, b, i)));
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
    STORE(global, result, result_at, APPLY(LOAD(global, a, a_at), LOAD(global, b, b_at)));
}
