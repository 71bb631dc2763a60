// A matrix product for GPUs. A work-group makes TILE_ROWS x TILE_COLUMNS sums. At each step it
// copies TILE_DEPTH terms' worth of both factors to local memory, and each worker multiplies them
// into the ITEM_ROWS x ITEM_COLUMNS sums that it holds in registers. While one step is multiplied,
// the next is already on its way from global memory.
//
// A product with few tiles would leave the device idle, so SLICES sets of workers can share a
// tile, each taking a part of every step's terms.

#include "common/product.cl"

#define WORKER_ROWS (TILE_ROWS / ITEM_ROWS)
#define WORKER_COLUMNS (TILE_COLUMNS / ITEM_COLUMNS)
#define SLICE_WORKERS (WORKER_ROWS * WORKER_COLUMNS)
#define WORKERS (SLICE_WORKERS * SLICES)
#define SLICE_DEPTH (TILE_DEPTH / SLICES)

// A worker's sums are squares of 4 x 4, one in each band of the tile, so that it reads float4s and
// its neighbours read the next ones.
#define ROW_BANDS (ITEM_ROWS / 4)
#define COLUMN_BANDS (ITEM_COLUMNS / 4)
#define BAND_COLUMNS (4 * WORKER_COLUMNS)
// Workers stand in patches this wide, since a square patch reads the fewest distinct cells.
#define PATCH 8

// A stage holds, for each term, a line of left cells and a line of right ones. The four spare
// cells of a line spread a column of it over the banks of local memory.
#define LEFT_LINE (TILE_ROWS + 4)
#define RIGHT_LINE (TILE_COLUMNS + 4)
#define STAGE (TILE_DEPTH * (LEFT_LINE + RIGHT_LINE))
#define EXCHANGE (WORKERS * 16)

#define LEFT_COPIES (TILE_ROWS * TILE_DEPTH / WORKERS)
#define RIGHT_COPIES (TILE_COLUMNS * TILE_DEPTH / WORKERS)

// The place on a line (x) and the term (y) of a worker's nth copy. Neighbouring workers take
// neighbours in global memory: eight terms where those lie side by side, and else a whole line.
INLINE int2 copied_cell(int n, int line, bool terms_are_adjacent)
{
    const int worker = get_local_id(0);
    const int terms = terms_are_adjacent ? 8 : 1;
    const int abreast = min(WORKERS / terms, line);
    const int passes = line / abreast;
    const int term = worker % terms + worker / (terms * abreast) * terms;
    return (int2)(worker / terms % abreast + n % passes * abreast,
                  term + n / passes * (WORKERS / abreast));
}

INLINE void fetch(OPERANDS, const Corner *corner, uint step, float *lefts, float *rights)
{
    UNROLLED(n, LEFT_COPIES) {
        const int2 cell = copied_cell(n, TILE_ROWS, LEFT_TERMS_ARE_ADJACENT);
        lefts[n] = left_cell(OPERAND_NAMES, corner, step, cell.x, cell.y);
    }
    UNROLLED(n, RIGHT_COPIES) {
        const int2 cell = copied_cell(n, TILE_COLUMNS, RIGHT_TERMS_ARE_ADJACENT);
        rights[n] = right_cell(OPERAND_NAMES, corner, step, cell.x, cell.y);
    }
}

INLINE void fill_stage(local float *stage, const float *lefts, const float *rights)
{
    UNROLLED(n, LEFT_COPIES) {
        const int2 cell = copied_cell(n, TILE_ROWS, LEFT_TERMS_ARE_ADJACENT);
        stage[cell.y * LEFT_LINE + cell.x] = lefts[n];
    }
    UNROLLED(n, RIGHT_COPIES) {
        const int2 cell = copied_cell(n, TILE_COLUMNS, RIGHT_TERMS_ARE_ADJACENT);
        stage[TILE_DEPTH * LEFT_LINE + cell.y * RIGHT_LINE + cell.x] = rights[n];
    }
}

// `lefts` and `rights` point at the worker's first cells in a stage.
INLINE void multiply(local const float4 *lefts, local const float4 *rights,
                     float4 sums[ITEM_ROWS][COLUMN_BANDS])
{
    UNROLLED(k, SLICE_DEPTH) UNROLLED(band, ROW_BANDS) {
        const float4 a = lefts[k * (LEFT_LINE / 4) + band * WORKER_ROWS];
        UNROLLED(j, COLUMN_BANDS) {
            const float4 b = rights[k * (RIGHT_LINE / 4) + j * WORKER_COLUMNS];
            sums[4 * band + 0][j] += a.s0 * b;
            sums[4 * band + 1][j] += a.s1 * b;
            sums[4 * band + 2][j] += a.s2 * b;
            sums[4 * band + 3][j] += a.s3 * b;
        }
    }
}

// Adds up the slices of one band's sums. Neighbouring workers finish neighbouring columns.
INLINE void finish_band(OPERANDS, const Corner *corner, local const TOTAL *exchange,
                        int first_row, int first_column)
{
#pragma unroll 1
    for (int pass = 0; pass < CEIL_DIV(4, SLICES); pass++) {
        const int at = get_local_id(0) + pass * WORKERS;
        const int column = at % BAND_COLUMNS, row = at / BAND_COLUMNS * 4;
        if (SLICES <= 4 || row < 4 * WORKER_ROWS) {
            TOTAL sums[4] = {0};
            UNROLLED(slice, SLICES) UNROLLED(i, 4)
                sums[i] += exchange[(slice * 4 * WORKER_ROWS + row + i) * BAND_COLUMNS + column];
            finish_inside(OPERAND_NAMES, corner, first_row + row, first_column + column, sums);
        }
    }
}

__attribute__((reqd_work_group_size(WORKERS, 1, 1)))
kernel void KERNEL_NAME(KERNEL_OPERANDS)
{
    local float4 memory[(2 * STAGE > EXCHANGE ? 2 * STAGE : EXCHANGE) / 4];
    const int slice = get_local_id(0) / SLICE_WORKERS, worker = get_local_id(0) % SLICE_WORKERS;
    const int patch = min(PATCH, WORKER_COLUMNS);
    const int down = worker / patch % WORKER_ROWS;
    const int across = worker % patch + worker / (patch * WORKER_ROWS) * patch;
    const int first_term = slice * SLICE_DEPTH;
    const int first_left = first_term * (LEFT_LINE / 4) + down;
    const int first_right = TILE_DEPTH * LEFT_LINE / 4 + first_term * (RIGHT_LINE / 4) + across;
    Corner corner;
    FIND_CORNER(&corner);

    float lefts[LEFT_COPIES], rights[RIGHT_COPIES];
    fetch(OPERAND_NAMES, &corner, 0, lefts, rights);

    // Terms are added in blocks, and the blocks to a total, which keeps long sums accurate.
    Total4 totals[ITEM_ROWS][COLUMN_BANDS];
    UNROLLED(i, ITEM_ROWS) UNROLLED(j, COLUMN_BANDS)
        totals[i][j] = (TOTAL)0;
#pragma unroll 1
    for (uint step = 0; step < PART_STEPS;) {
        float4 block[ITEM_ROWS][COLUMN_BANDS];
        UNROLLED(i, ITEM_ROWS) UNROLLED(j, COLUMN_BANDS)
            block[i][j] = 0.0f;
#pragma unroll 1
        for (const uint end = min(step + BLOCK_STEPS, (uint)PART_STEPS); step < end; step++) {
            local float4 *stage = memory + step % 2 * (STAGE / 4);
            fill_stage((local float *)stage, lefts, rights);
            // Before the barrier, and through pointers without `restrict`: otherwise NVIDIA's
            // compiler puts the loads off until they are needed, and nothing hides their delay.
            // The last step fetches itself again, which is cheaper than a branch.
            fetch(OPERAND_NAMES, &corner, min(step + 1, (uint)PART_STEPS - 1), lefts, rights);
            barrier(CLK_LOCAL_MEM_FENCE);
            multiply(stage + first_left, stage + first_right, block);
        }
        UNROLLED(i, ITEM_ROWS) UNROLLED(j, COLUMN_BANDS)
            totals[i][j] += AS_TOTAL(4, block[i][j]);
    }

    UNROLLED(j, COLUMN_BANDS) UNROLLED(band, ROW_BANDS) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED(i, 4) {
            const int row = (slice * WORKER_ROWS + down) * 4 + i;
            ((local Total4 *)memory)[row * WORKER_COLUMNS + across] = totals[4 * band + i][j];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        finish_band(OPERAND_NAMES, &corner, (local const TOTAL *)memory, band * 4 * WORKER_ROWS,
                    j * BAND_COLUMNS);
    }
}
