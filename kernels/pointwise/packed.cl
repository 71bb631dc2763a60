// result = APPLY(a, b, parameters), cell by cell. `result` may be the same buffer as an input.

// PACKED_LANES elements fill sixteen bytes, which move in one instruction.
typedef union {
    JOIN(VALUE, PACKED_LANES) all;
    value_t lane[PACKED_LANES];
} Packet;

// For packed tensors: a work item takes PACKETS packets, a work-group's width apart.
kernel void pointwise_packed(global const element_t *a, global const element_t *b,
                             global element_t *result, constant value_t *p, uint count)
{
    const ulong step = get_local_size(0);
    const ulong first = get_group_id(0) * step * PACKETS + get_local_id(0);
    const ulong whole_packets = count / PACKED_LANES;

    // All loads come first, so that they are under way together.
    uint4 a_bits[PACKETS], b_bits[PACKETS];
    UNROLLED(n, PACKETS) if (first + n * step < whole_packets) {
        a_bits[n] = ((global const uint4 *)a)[first + n * step];
        b_bits[n] = ((global const uint4 *)b)[first + n * step];
    }
    UNROLLED(n, PACKETS) if (first + n * step < whole_packets) {
        const uint4 a_packet = a_bits[n], b_packet = b_bits[n];
        const Packet as = {UNPACK(PACKED_LANES, a_packet)}, bs = {UNPACK(PACKED_LANES, b_packet)};
        Packet values;
        UNROLLED(i, PACKED_LANES)
            values.lane[i] = APPLY(as.lane[i], bs.lane[i], p);
        uint4 result_bits;
        PACK(PACKED_LANES, uint4, result_bits, values.all);
        ((global uint4 *)result)[first + n * step] = result_bits;
    }

    // The first work items take the cells that fill no packet.
    const ulong rest = whole_packets * PACKED_LANES + work_item();
    if (rest < count)
        STORE(result, rest, APPLY(LOAD(a, rest), LOAD(b, rest), p));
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
