// result = APPLY(a, b, parameters), cell by cell. `result` may be the same buffer as an input.

// LANES elements fill sixteen bytes, which move in one instruction.
typedef union {
    JOIN(VALUE, LANES) all;
    value_t lane[LANES];
} Chunk;

// For packed tensors: one work item per chunk. The hint keeps CPU compilers from taking the
// vectors apart.
__attribute__((vec_type_hint(float4)))
kernel void pointwise_packed(global const element_t *a, global const element_t *b,
                             global element_t *result, constant value_t *p, uint count)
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
            values.lane[i] = APPLY(a_chunk.lane[i], b_chunk.lane[i], p);
        uint4 result_bits;
        PACK(LANES, uint4, result_bits, values.all);
        ((global uint4 *)result)[chunk] = result_bits;
    } else {
        for (ulong i = first; i < count; i++)
            STORE(result, i, APPLY(LOAD(a, i), LOAD(b, i), p));
    }
}

// For any strides: one work item per cell. `layouts` has those of a, b and the result.
kernel void pointwise_strided(global const element_t *a, global const element_t *b,
                              global element_t *result, constant value_t *p, uint count,
                              global const Layout *layouts)
{
    if (work_item() >= count)
        return;
    const uint cell = (uint)work_item();
    const value_t a_cell = LOAD(a, offset_of(&layouts[0], cell));
    const value_t b_cell = LOAD(b, offset_of(&layouts[1], cell));
    STORE(result, offset_of(&layouts[2], cell), APPLY(a_cell, b_cell, p));
}
