// A matrix product for CPUs. One work item makes TILE_ROWS x TILE_COLUMNS sums. At each step it
// copies TILE_DEPTH terms' worth of both factors into arrays that stay in the core's cache, then
// goes over the tile in patches of ITEM_ROWS x ITEM_COLUMNS sums, which fit its vector registers.
//
// The copies read eight cells that are neighbours in memory, which the compiler makes one load.

#include "common/product.cl"
#include "common/eights.cl"

typedef JOIN(float, ITEM_COLUMNS) Line;
#define LINES (TILE_COLUMNS / ITEM_COLUMNS)
#define EIGHTS(count) CEIL_DIV(count, 8)

typedef union {
    Line line;
    float8 eights[ITEM_COLUMNS / 8];
} Term;

#if LEFT_TERMS_ARE_ADJACENT
typedef Eight Lefts[TILE_ROWS][EIGHTS(TILE_DEPTH)];
#define LEFT(row, i, k) ((const float *)lefts[(row) + (i)])[k]
#else
typedef Eight Lefts[EIGHTS(TILE_ROWS)][TILE_DEPTH];
#define LEFT(row, i, k) lefts[(row) / 8][k].lane[(row) % 8 + (i)]
#endif
typedef Term Rights[LINES][8 * EIGHTS(TILE_DEPTH)];

// Eight cells of a factor from one on, along its terms or across them, with 0 past its edge.
#define GATHER(cells, factor, first, count, along, are_terms)                                    \
    do {                                                                                         \
        const index_t term = (index_t)(step / RUNS) * TILE_DEPTH + (along);                      \
        if ((first) + ((are_terms) ? 0 : 7) < (count) && term + ((are_terms) ? 7 : 0) < RUN_LENGTH) \
            UNROLLED(l, 8) (cells).lane[l] = CELL_OF(factor, first, are_terms);                  \
        else                                                                                     \
            for (int l = 0; l < 8; l++)                                                          \
                (cells).lane[l] = (first) + ((are_terms) ? 0 : l) < (count)                      \
                                          && term + ((are_terms) ? l : 0) < RUN_LENGTH           \
                                      ? CELL_OF(factor, first, are_terms) : 0.0f;                \
    } while (0)
#define CELL_OF(factor, first, are_terms)                                                \
    factor(OPERAND_NAMES, corner->batch, (first) + ((are_terms) ? 0 : l), step % RUNS,   \
           term + ((are_terms) ? l : 0))

INLINE void copy_lefts(OPERANDS, const Corner *corner, uint step, int rows, Lefts lefts)
{
#if LEFT_TERMS_ARE_ADJACENT
    for (int row = 0; row < rows; row++)
        for (int k = 0; k < TILE_DEPTH; k += 8)
            GATHER(lefts[row][k / 8], left, corner->row + row, ROWS, k, true);
#else
    for (int k = 0; k < TILE_DEPTH; k++)
        for (int row = 0; row < rows; row += 8)
            GATHER(lefts[row / 8][k], left, corner->row + row, ROWS, k, false);
#endif
}

#define RIGHTS(k, column) rights[(column) / ITEM_COLUMNS][k].eights[(column) % ITEM_COLUMNS / 8]

INLINE void copy_rights(OPERANDS, const Corner *corner, uint step, int columns, Rights rights)
{
#if RIGHT_TERMS_ARE_ADJACENT
    for (int column = 0; column < columns; column += 8)
        for (int k = 0; k < TILE_DEPTH; k += 8) {
            float8 square[8], terms[8];
            UNROLLED(i, 8) {
                Eight cells;
                GATHER(cells, right, corner->column + column + i, COLUMNS, k, true);
                square[i] = cells.all;
            }
            transpose(square, terms);
            UNROLLED(i, 8)
                RIGHTS(k + i, column) = terms[i];
        }
#else
    for (int k = 0; k < TILE_DEPTH; k++)
        for (int column = 0; column < columns; column += 8) {
            Eight cells;
            GATHER(cells, right, corner->column + column, COLUMNS, k, false);
            RIGHTS(k, column) = cells.all;
        }
#endif
}

// With one patch of rows, each cell of the right factor is used once, and a copy would gain nothing.
#define COPIES_RIGHTS (TILE_ROWS > ITEM_ROWS || RIGHT_TERMS_ARE_ADJACENT)

INLINE Line right_line(OPERANDS, const Corner *corner, uint step, Rights rights, int line, int k)
{
    if (COPIES_RIGHTS)
        return rights[line][k].line;
    Term own;
    UNROLLED(n, ITEM_COLUMNS / 8) {
        Eight cells;
        GATHER(cells, right, corner->column + line * ITEM_COLUMNS + 8 * n, COLUMNS, k, false);
        own.eights[n] = cells.all;
    }
    return own.line;
}

INLINE void multiply(OPERANDS, const Corner *corner, uint step, Lefts lefts, Rights rights, int rows,
                     int lines, Line sums[LINES][TILE_ROWS])
{
    for (int line = 0; line < lines; line++)
        for (int row = 0; row < rows; row += ITEM_ROWS) {
            Line patch[ITEM_ROWS];
            UNROLLED(i, ITEM_ROWS)
                patch[i] = 0.0f;
#pragma unroll 4
            for (int k = 0; k < TILE_DEPTH; k++) {
                const Line cells = right_line(OPERAND_NAMES, corner, step, rights, line, k);
                UNROLLED(i, ITEM_ROWS)
                    patch[i] += LEFT(row, i, k) * cells;
            }
            if (step % BLOCK_STEPS > 0)
                UNROLLED(i, ITEM_ROWS)
                    patch[i] += sums[line][row + i];
            UNROLLED(i, ITEM_ROWS)
                sums[line][row + i] = patch[i];
        }
}

#define TOTAL_AT(row, column) \
    ((const TOTAL *)&totals[(column) / ITEM_COLUMNS][row] + (column) % ITEM_COLUMNS)

__attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(float4)))
kernel void KERNEL_NAME(OPERANDS)
{
    Corner corner;
    FIND_CORNER(&corner);
    // The part of the tile that lies in the product, in whole patches.
    const int rows = CEIL_DIV(min((index_t)TILE_ROWS, ROWS - corner.row), ITEM_ROWS) * ITEM_ROWS;
    const int lines = CEIL_DIV(min((index_t)TILE_COLUMNS, COLUMNS - corner.column), ITEM_COLUMNS);
    Lefts lefts;
    Rights rights;
    // Steps are added in blocks, and the blocks to a total, which keeps long sums accurate.
    Line block[LINES][TILE_ROWS];
#if IS_ONE_BLOCK
#define totals block
#else
    JOIN(TOTAL, ITEM_COLUMNS) totals[LINES][TILE_ROWS];
#endif

    for (uint step = 0; step < STEPS; step++) {
        copy_lefts(OPERAND_NAMES, &corner, step, rows, lefts);
        if (COPIES_RIGHTS)
            copy_rights(OPERAND_NAMES, &corner, step, lines * ITEM_COLUMNS, rights);
        multiply(OPERAND_NAMES, &corner, step, lefts, rights, rows, lines, block);
        if (!IS_ONE_BLOCK && ((step + 1) % BLOCK_STEPS == 0 || step + 1 == STEPS))
            for (int line = 0; line < lines; line++)
                for (int row = 0; row < rows; row++)
                    totals[line][row] = AS_TOTAL(ITEM_COLUMNS, block[line][row])
                                      + (step < BLOCK_STEPS ? 0 : totals[line][row]);
    }

#if defined(FINISHES_EIGHT)
    const int eights = min((index_t)TILE_COLUMNS, COLUMNS - corner.column) / 8;
    for (int row = 0; row < rows && corner.row + row < ROWS; row++)
        for (int n = 0; n < eights; n++)
            finish_eight(OPERAND_NAMES, corner.batch, corner.row + row, corner.column + 8 * n,
                         TOTAL_AT(row, 8 * n));
#else
    const int eights = 0;
#endif
    for (int row = 0; row < rows; row += 4)
        for (int column = 8 * eights; column < lines * ITEM_COLUMNS; column++) {
            TOTAL sums[4];
            UNROLLED(i, 4)
                sums[i] = *TOTAL_AT(row + i, column);
            finish_inside(OPERAND_NAMES, &corner, row, column, sums);
        }
}
