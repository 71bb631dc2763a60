// Finishes a product whose terms were shared out among PARTS work-groups. TEAM workers add up the
// parts of four rows in one column, always in the same order.

#include "common/product.cl"

#define ABREAST (WORKERS / TEAM)
#define FOURS CEIL_DIV(ROWS, 4)

__attribute__((reqd_work_group_size(WORKERS, 1, 1)))
kernel void product_parts(KERNEL_OPERANDS)
{
    local float exchange[4][WORKERS];
    const int worker = get_local_id(0), member = worker / ABREAST;
    uint batch = work_group() * ABREAST + worker % ABREAST;
    const index_t column = take_index(&batch, COLUMNS), row = 4 * take_index(&batch, FOURS);

    float sums[4] = {0};
#pragma unroll 4
    for (int part = member; part < PARTS; part += TEAM)
        UNROLLED(i, 4) if (batch < BATCHES && IS_INSIDE(row + i, ROWS, 4))
            sums[i] += partial_sums[PARTIAL_SUM_AT(part, batch, row + i, column)];
    if (TEAM > 1) {
        UNROLLED(i, 4)
            exchange[i][worker] = sums[i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (member == 0 && batch < BATCHES) {
        UNROLLED(other, TEAM - 1) UNROLLED(i, 4)
            sums[i] += exchange[i][worker + (other + 1) * ABREAST];
        finish(OPERAND_NAMES, batch, row, column, sums);
    }
}
