// result = APPLY(a, b, parameters), cell by cell. `result` may be the same buffer as an input.

// PACKED_LANES elements fill sixteen bytes, which move in one instruction.
typedef union {
    JOIN(VALUE, PACKED_LANES) all;
    value_t lane[PACKED_LANES];
} Packet;

// For packed tensors: one work item per packet. The hint keeps CPU compilers from taking the
// vectors apart.
__attribute__((vec_type_hint(float4)))
kernel void pointwise_packed(global const element_t *a, global const element_t *b,
                             global element_t *result, constant value_t *p, uint count)
{
    const ulong packet = work_item();
    const ulong first = packet * PACKED_LANES;

    if (first + PACKED_LANES <= count) {
        const uint4 a_bits = ((global const uint4 *)a)[packet];
        const uint4 b_bits = ((global const uint4 *)b)[packet];
        const Packet as = {UNPACK(PACKED_LANES, a_bits)}, bs = {UNPACK(PACKED_LANES, b_bits)};
        Packet values;
        UNROLLED(i, PACKED_LANES)
            values.lane[i] = APPLY(as.lane[i], bs.lane[i], p);
        uint4 result_bits;
        PACK(PACKED_LANES, uint4, result_bits, values.all);
        ((global uint4 *)result)[packet] = result_bits;
    } else {
        for (ulong i = first; i < count; i++)
            STORE(result, i, APPLY(LOAD(a, i), LOAD(b, i), p));
    }
}

// For any strides. `layouts` has those of a, b and the result.
KEEP_VECTORS
kernel void pointwise_strided(global const element_t *a, global const element_t *b,
                              global element_t *result, constant value_t *p,
                              global const Layout *layouts, uint chunks)
{
    if (work_item() >= chunks)
        return;
    Chunk as, bs, values;
    READ(as, a, 0, MY_CELL);
    READ(bs, b, 1, MY_CELL);
    UNROLLED(i, LANES)
        values.lane[i] = APPLY(as.lane[i], bs.lane[i], p);
    WRITE(values, result, 2, MY_CELL);
}
