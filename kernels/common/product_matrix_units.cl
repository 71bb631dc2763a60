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
#define SQUARES (ITEM_ROWS / 16)
#define LEFT_EIGHTS (TILE_ROWS * TILE_DEPTH / 8)
#define RIGHT_EIGHTS (TILE_COLUMNS * TILE_DEPTH / 8)
#define STAGE (LEFT_EIGHTS + RIGHT_EIGHTS)
// Finished sums pass through local memory, 16 rows of each warp at a time.
#define SUMS_LINE (ITEM_COLUMNS + 8)
#define EXCHANGE (WARPS * 16 * SUMS_LINE / 4)

// A factor's part of a stage is cut into strips, with lines of ABREAST eights that are neighbours in
// global memory. The copy is quickest if they stay neighbours.
#define ABREAST(lines, terms_are_adjacent) ((terms_are_adjacent) ? 4u : min(8u, (lines) / 8u))

// Where a stage keeps the eight that begins at a row or column (x) and a term (y), some constant way
// `on` from `at`. The exclusive or spreads a square's eights over all banks of local memory. What
// leaves it alone is added last, where it becomes part of an instruction and takes no register.
INLINE uint slot_of(uint2 at, uint2 on, uint lines, bool terms_are_adjacent)
{
    const uint abreast = ABREAST(lines, terms_are_adjacent);
    at = terms_are_adjacent ? at.yx : at;
    on = terms_are_adjacent ? on.yx : on;
    const uint eight = (at.x + on.x) / 8, line = at.y + on.y % 8;
    const uint in_line = eight % abreast ^ line / (8 / abreast) % abreast;
    return (eight / abreast * TILE_DEPTH + line) * abreast + in_line + on.y / 8 * 8 * abreast;
}

// Neighbouring workers copy neighbouring eights. This is a worker's nth.
INLINE uint2 copied_eight(uint worker, uint n, uint lines, bool terms_are_adjacent)
{
    const uint abreast = ABREAST(lines, terms_are_adjacent);
    const uint strips = terms_are_adjacent ? 1 : lines / 8 / abreast;
    const uint2 at = (uint2)((worker % abreast + n % strips * abreast) * 8,
                             worker / abreast + n / strips * (WORKERS / abreast));
    return terms_are_adjacent ? at.yx : at;
}

INLINE void fetch(OPERANDS, const Corner *corner, uint step, uint worker, local uint4 *stage)
{
    const uint run = run_at(corner, step);
    uint2 first = copied_eight(worker, 0, TILE_ROWS, LEFT_TERMS_ARE_ADJACENT);
    UNROLLED(n, CEIL_DIV(LEFT_EIGHTS, WORKERS)) if (LEFT_EIGHTS >= WORKERS || worker < LEFT_EIGHTS) {
        const uint2 on = copied_eight(0, n, TILE_ROWS, LEFT_TERMS_ARE_ADJACENT);
        const index_t row = corner->row + (int)first.x + (int)on.x;
        const index_t k = term_at(corner, step, first.y) + (int)on.y;
        start_copy(stage + slot_of(first, on, TILE_ROWS, LEFT_TERMS_ARE_ADJACENT),
                   left_address(OPERAND_NAMES, corner->batch, row, run, k),
                   IS_INSIDE(row, ROWS, TILE_ROWS) && IS_TERM(k));
    }
    first = copied_eight(worker, 0, TILE_COLUMNS, RIGHT_TERMS_ARE_ADJACENT);
    UNROLLED(n, RIGHT_EIGHTS / WORKERS) {
        const uint2 on = copied_eight(0, n, TILE_COLUMNS, RIGHT_TERMS_ARE_ADJACENT);
        const index_t column = corner->column + (int)first.x + (int)on.x;
        const index_t k = term_at(corner, step, first.y) + (int)on.y;
        bool is_there;
        global const element_t *source =
            right_address(OPERAND_NAMES, corner->batch, column, run, k, &is_there);
        start_copy(stage + LEFT_EIGHTS + slot_of(first, on, TILE_COLUMNS, RIGHT_TERMS_ARE_ADJACENT), source,
                   is_there && IS_INSIDE(column, COLUMNS, TILE_COLUMNS) && IS_TERM(k));
    }
}

// Sixteen rows or columns by sixteen terms, as four squares in the order that multiply_squares takes.
INLINE uint4 load_sixteen(local const uint4 *eights, uint first, uint2 on, uint lane, bool is_left)
{
    const bool terms_are_adjacent = is_left ? LEFT_TERMS_ARE_ADJACENT : RIGHT_TERMS_ARE_ADJACENT;
    const uint2 square = (uint2)(lane / 8 % 2, lane / 16) * 8;
    const uint2 line = terms_are_adjacent ? (uint2)(lane % 8, 0) : (uint2)(0, lane % 8);
    const uint2 at = (uint2)(first, 0) + (is_left ? square : square.yx) + line;
    const uint slot = slot_of(at, on, is_left ? TILE_ROWS : TILE_COLUMNS, terms_are_adjacent);
    return load_squares(eights + slot, !terms_are_adjacent);
}

// Sixteen columns of the warp's sums, for one step.
//
// A matrix unit cuts off the bits that it has no room for, where it should round, so its errors all
// lean one way. It therefore adds only a block of BLOCK_STEPS x 16 terms, starting from zero.
INLINE void multiply(const uint4 lefts[SQUARES][2], const uint4 rights[2], int j,
                     float4 totals[SQUARES][ITEM_COLUMNS / 8])
{
    UNROLLED(side, 2) UNROLLED(i, SQUARES) {
        float4 block = 0.0f;
        UNROLLED(k, 2) {
            block = multiply_squares(lefts[i][k], side ? rights[k].hi : rights[k].lo, block);
            if ((k + 1) % BLOCK_STEPS == 0) {
                totals[i][2 * j + side] += block;
                block = 0.0f;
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
    float4 totals[SQUARES][ITEM_COLUMNS / 8];
    UNROLLED(i, SQUARES) UNROLLED(j, ITEM_COLUMNS / 8)
        totals[i][j] = 0.0f;
#pragma unroll 1
    for (uint step = 0; step < PART_STEPS; step++) {
        AWAIT_COPIES(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        local const uint4 *stage = memory + step % STAGES * STAGE;
        uint4 lefts[SQUARES][2], rights[2];
        UNROLLED(i, SQUARES) UNROLLED(k, 2)
            lefts[i][k] = load_sixteen(stage, warp.x, (uint2)(i, k) * 16, lane, true);
        UNROLLED(j, ITEM_COLUMNS / 16) {
            UNROLLED(k, 2)
                rights[k] = load_sixteen(stage + LEFT_EIGHTS, warp.y, (uint2)(j, k) * 16, lane, false);
            // Once the matrix units have work. The last steps fetch in vain, which saves a branch.
            if (j == 1) {
                const uint ahead = step + STAGES - 1;
                local uint4 *next = memory + ahead % STAGES * STAGE;
                fetch(OPERAND_NAMES, &corner, min(ahead, PART_STEPS - 1u), worker, next);
                close_copies();
            }
            multiply(lefts, rights, j, totals);
        }
    }
    AWAIT_COPIES(0);

    local float *exchange = (local float *)memory + number * 16 * SUMS_LINE;
    UNROLLED(i, SQUARES) {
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
