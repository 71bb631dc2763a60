// A product of very few rows for GPUs, such as a vector times a matrix. Each cell of the right
// factor is read once, so it goes straight to registers. A worker has all the rows of ITEM_COLUMNS
// columns, and SLICES workers share out the terms of those columns.

#include "common/product.cl"

#define WORKER_COLUMNS (TILE_COLUMNS / ITEM_COLUMNS)
#define WORKERS (WORKER_COLUMNS * SLICES)
#define SLICE_DEPTH (TILE_DEPTH / SLICES)
// The spare cell spreads a column's slices over the banks of local memory.
#define LINE (TILE_ROWS * TILE_COLUMNS | 1)

INLINE void multiply(OPERANDS, const Corner *corner, uint step, int slice, int across,
                     float sums[TILE_ROWS][ITEM_COLUMNS])
{
    // All loads come first, so that they are under way together.
    float rights[SLICE_DEPTH][ITEM_COLUMNS];
    UNROLLED(k, SLICE_DEPTH) UNROLLED(j, ITEM_COLUMNS) {
        const int column = across + j * WORKER_COLUMNS;
        rights[k][j] = right_cell(OPERAND_NAMES, corner, step, column, slice + k * SLICES);
    }
    UNROLLED(k, SLICE_DEPTH) UNROLLED(i, TILE_ROWS) {
        const float factor = left_cell(OPERAND_NAMES, corner, step, i, slice + k * SLICES);
        UNROLLED(j, ITEM_COLUMNS)
            sums[i][j] += factor * rights[k][j];
    }
}

__attribute__((reqd_work_group_size(WORKERS, 1, 1)))
kernel void KERNEL_NAME(KERNEL_OPERANDS)
{
    local TOTAL exchange[SLICES * LINE];
    // Neighbouring workers read neighbours in memory.
    const int worker = get_local_id(0) % WORKERS;
    const int slice = RIGHT_TERMS_ARE_ADJACENT ? worker % SLICES : worker / WORKER_COLUMNS;
    const int across = RIGHT_TERMS_ARE_ADJACENT ? worker / SLICES : worker % WORKER_COLUMNS;
    Corner corner;
    FIND_CORNER(&corner);

    // Terms are added in blocks, and the blocks to a total, which keeps long sums accurate.
    TOTAL totals[TILE_ROWS][ITEM_COLUMNS] = {{0}};
#pragma unroll 1
    for (uint step = 0; step < PART_STEPS;) {
        float block[TILE_ROWS][ITEM_COLUMNS] = {{0}};
#pragma unroll 1
        for (const uint end = min(step + BLOCK_STEPS, (uint)PART_STEPS); step < end; step++)
            multiply(OPERAND_NAMES, &corner, step, slice, across, block);
        UNROLLED(i, TILE_ROWS) UNROLLED(j, ITEM_COLUMNS)
            totals[i][j] += AS_TOTAL(, block[i][j]);
    }

    UNROLLED(i, TILE_ROWS) UNROLLED(j, ITEM_COLUMNS)
        exchange[slice * LINE + i * TILE_COLUMNS + across + j * WORKER_COLUMNS] = totals[i][j];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = worker; at < CEIL_DIV(TILE_ROWS, 4) * TILE_COLUMNS; at += WORKERS) {
        const int row = at / TILE_COLUMNS * 4, column = at % TILE_COLUMNS;
        TOTAL sums[4] = {0};
        for (int other = 0; other < SLICES; other++)
            UNROLLED(i, 4) if (row + i < TILE_ROWS)
                sums[i] += exchange[other * LINE + (row + i) * TILE_COLUMNS + column];
        finish_inside(OPERAND_NAMES, &corner, row, column, sums);
    }
}
