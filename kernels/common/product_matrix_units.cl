// A FLOAT16 matrix product on a GPU's matrix units, with float sums. A work-group makes TILE_ROWS x
// TILE_COLUMNS sums, and each of its warps ITEM_ROWS x ITEM_COLUMNS of them. While one step's 32
// terms are multiplied, those of the next STAGES - 1 steps are on their way to local memory.
//
// Cells move in aligned eights, along the terms or across them, whichever lie side by side. The
// product's description gives their places, by left_address and right_address.

#include "common/product.cl"

#define WARP 32
#define WARP_ROWS (TILE_ROWS / ITEM_ROWS)
#define WARPS (WARP_ROWS * (TILE_COLUMNS / ITEM_COLUMNS))
#define WORKERS (WARPS * WARP)
#define LEFT_EIGHTS (TILE_ROWS * TILE_DEPTH / 8)
#define RIGHT_EIGHTS (TILE_COLUMNS * TILE_DEPTH / 8)
#define STAGE (LEFT_EIGHTS + RIGHT_EIGHTS)
// Finished sums pass through local memory, 16 rows of each warp at a time.
#define SUMS_LINE (ITEM_COLUMNS + 8)
#define EXCHANGE (WARPS * 16 * SUMS_LINE / 4)

// Where a stage keeps the eight that begins at a row or column (x) and a term (y). The exclusive or
// spreads both a copy's eights and a square's over all banks of local memory.
INLINE int slot_of(int2 at, bool terms_are_adjacent)
{
    return terms_are_adjacent ? at.x * 4 + (at.y / 8 ^ at.x / 2 % 4)
                              : at.x / 8 * TILE_DEPTH + (at.y ^ at.x / 8 % 8);
}

// Neighbouring workers copy eights that are neighbours in global memory.
INLINE int2 copied_eight(int number, int lines, bool terms_are_adjacent)
{
    return terms_are_adjacent ? (int2)(number / 4, number % 4 * 8)
                              : (int2)(number % (lines / 8) * 8, number / (lines / 8));
}

INLINE void fetch(OPERANDS, const Corner *corner, uint step, int worker, local uint4 *stage)
{
    UNROLLED(n, CEIL_DIV(LEFT_EIGHTS, WORKERS))
        if (LEFT_EIGHTS % WORKERS == 0 || worker + n * WORKERS < LEFT_EIGHTS) {
            const int2 at = copied_eight(worker + n * WORKERS, TILE_ROWS, LEFT_TERMS_ARE_ADJACENT);
            const index_t row = corner->row + at.x, k = term_at(corner, step, at.y);
            start_copy(stage + slot_of(at, LEFT_TERMS_ARE_ADJACENT),
                       left_address(OPERAND_NAMES, corner->batch, row, run_at(corner, step), k),
                       IS_INSIDE(row, ROWS, TILE_ROWS) && IS_TERM(k));
        }
    UNROLLED(n, RIGHT_EIGHTS / WORKERS) {
        const int2 at = copied_eight(worker + n * WORKERS, TILE_COLUMNS, RIGHT_TERMS_ARE_ADJACENT);
        const index_t column = corner->column + at.x, k = term_at(corner, step, at.y);
        bool is_there;
        global const element_t *source =
            right_address(OPERAND_NAMES, corner->batch, column, run_at(corner, step), k, &is_there);
        start_copy(stage + LEFT_EIGHTS + slot_of(at, RIGHT_TERMS_ARE_ADJACENT), source,
                   is_there && IS_INSIDE(column, COLUMNS, TILE_COLUMNS) && IS_TERM(k));
    }
}

// Sixteen rows or columns by sixteen terms, as four squares in the order that multiply_squares takes.
INLINE uint4 load_sixteen(local const uint4 *eights, int2 first, int lane, bool is_left)
{
    const bool terms_are_adjacent = is_left ? LEFT_TERMS_ARE_ADJACENT : RIGHT_TERMS_ARE_ADJACENT;
    const int2 square = (int2)(lane / 8 % 2, lane / 16) * 8;
    const int2 line = terms_are_adjacent ? (int2)(lane % 8, 0) : (int2)(0, lane % 8);
    const int2 at = first + (is_left ? square : square.yx) + line;
    return load_squares(eights + slot_of(at, terms_are_adjacent), !terms_are_adjacent);
}

// A matrix unit cuts off the bits that it has no room for, where it should round, so its errors
// all lean one way. It therefore adds only a block of BLOCK_STEPS x 16 terms, starting from zero.
INLINE void multiply(local const uint4 *stage, int2 warp, int lane,
                     float4 totals[ITEM_ROWS / 16][ITEM_COLUMNS / 8])
{
    uint4 lefts[ITEM_ROWS / 16][2];
    UNROLLED(i, ITEM_ROWS / 16) UNROLLED(k, 2)
        lefts[i][k] = load_sixteen(stage, (int2)(warp.x + 16 * i, 16 * k), lane, true);
    UNROLLED(j, ITEM_COLUMNS / 16) {
        uint4 rights[2];
        UNROLLED(k, 2) {
            const int2 first = (int2)(warp.y + 16 * j, 16 * k);
            rights[k] = load_sixteen(stage + LEFT_EIGHTS, first, lane, false);
        }
        UNROLLED(side, 2) UNROLLED(i, ITEM_ROWS / 16) {
            float4 block = 0.0f;
            UNROLLED(k, 2) {
                block = multiply_squares(lefts[i][k], side ? rights[k].hi : rights[k].lo, block);
                if (k == 1 || BLOCK_STEPS == 1) {
                    totals[i][2 * j + side] += block;
                    block = 0.0f;
                }
            }
        }
    }
}

__attribute__((reqd_work_group_size(WORKERS, 1, 1)))
kernel void KERNEL_NAME(KERNEL_OPERANDS)
{
    local uint4 memory[STAGES * STAGE > EXCHANGE ? STAGES * STAGE : EXCHANGE];
    const int worker = get_local_id(0) % WORKERS, lane = worker % WARP, number = worker / WARP;
    const int2 warp = (int2)(number % WARP_ROWS * ITEM_ROWS, number / WARP_ROWS * ITEM_COLUMNS);
    Corner corner;
    FIND_CORNER(&corner);

    UNROLLED(step, STAGES - 1) {
        if (step < PART_STEPS)
            fetch(OPERAND_NAMES, &corner, step, worker, memory + step * STAGE);
        close_copies();
    }
    float4 totals[ITEM_ROWS / 16][ITEM_COLUMNS / 8];
    UNROLLED(i, ITEM_ROWS / 16) UNROLLED(j, ITEM_COLUMNS / 8)
        totals[i][j] = 0.0f;
#pragma unroll 1
    for (uint step = 0; step < PART_STEPS; step++) {
        AWAIT_COPIES(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint ahead = step + STAGES - 1;
        if (ahead < PART_STEPS)
            fetch(OPERAND_NAMES, &corner, ahead, worker, memory + ahead % STAGES * STAGE);
        close_copies();
        multiply(memory + step % STAGES * STAGE, warp, lane, totals);
    }

    local float *exchange = (local float *)memory + number * 16 * SUMS_LINE;
    UNROLLED(i, ITEM_ROWS / 16) {
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED(j, ITEM_COLUMNS / 8) {
            local float2 *at = (local float2 *)(exchange + lane / 4 * SUMS_LINE + 8 * j) + lane % 4;
            at[0] = totals[i][j].lo;
            at[4 * SUMS_LINE] = totals[i][j].hi;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
        for (int column = lane; column < ITEM_COLUMNS; column += WARP)
            UNROLLED(four, 4) {
                float sums[4];
                UNROLLED(n, 4)
                    sums[n] = exchange[(4 * four + n) * SUMS_LINE + column];
                const int row = warp.x + 16 * i + 4 * four;
                finish_inside(OPERAND_NAMES, &corner, row, warp.y + column, sums);
            }
    }
}
