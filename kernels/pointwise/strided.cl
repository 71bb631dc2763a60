// Applies `cell` to tensors with any strides. `layouts` has the inputs' and then the result's.

#include "pointwise/operands.cl"

#define READ_CHUNK(n, name, element, value, storage, bits) \
    READ_AS(storage, value, bits, name##_chunk, name, n, MY_CELL);
#define WRITE_CHUNK(n, name, element, value, storage, bits) \
    WRITE_AS(storage, bits, name##_chunk, name, n, MY_CELL);

KEEP_VECTORS
kernel void pointwise_strided(OPERANDS, global const Layout *layouts, uint chunks)
{
    if (work_item() >= chunks)
        return;
    INPUTS(DECLARE_CHUNK) RESULT(DECLARE_CHUNK)
    INPUTS(READ_CHUNK)
    UNROLLED(i, LANES)
        LANE(result) = CELL(LANE);
    RESULT(WRITE_CHUNK)
}
