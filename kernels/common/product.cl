// What the files named product_*.cl share. They compute batches of matrix products,
//
//     sum[row, column] = sum over RUNS runs of RUN_LENGTH terms of left[row, k] * right[k, column]
//
// for matrices that the text above describes, and that need not exist in memory:
//   left, right   one cell of each factor
//   finish        takes the sums of four neighbouring rows in one column
// OPERANDS and OPERAND_NAMES list their arguments. A tile never spans two runs, so whatever depends
// on the run alone (a convolution's tap) is worked out once per tile.
//
// Where long sums make too few tiles to fill a GPU, PARTS work-groups share out the steps of each
// tile. They write partial sums, which product_parts.cl adds up and finishes.

// Products of whole numbers are still multiplied as floats. Their blocks are short enough to be
// exact, and are added up as unsigned integers, which wrap round.
#if defined(SUMS_ARE_WHOLE)
#define TOTAL uint
#define AS_TOTAL(n, block) JOIN(as_uint, n)(JOIN(convert_int, n)(block))
#else
#define TOTAL float
#define AS_TOTAL(n, block) (block)
#endif
typedef JOIN(TOTAL, 4) Total4;

#define CEIL_DIV(a, b) (((a) - 1) / (b) + 1)
#define ROW_TILES CEIL_DIV(ROWS, TILE_ROWS)
#define COLUMN_TILES CEIL_DIV(COLUMNS, TILE_COLUMNS)
#define STEPS (RUNS * CEIL_DIV(RUN_LENGTH, TILE_DEPTH))
#define PART_STEPS CEIL_DIV(STEPS, PARTS)

// Where whole tiles fit, the compiler drops the check.
#define IS_INSIDE(index, size, tile) ((size) % (tile) == 0 || (index) < (size))
#define IS_TERM(k) ((RUN_LENGTH % TILE_DEPTH == 0 && STEPS % PARTS == 0) || (k) < RUN_LENGTH)

#define PARTIAL_SUM_AT(part, batch, row, column) \
    ((((index_t)(part) * BATCHES + (batch)) * ROWS + (row)) * COLUMNS + (column))
#if PARTS > 1
#define KERNEL_OPERANDS OPERANDS, global TOTAL *partial_sums
#define FIND_CORNER(corner) find_corner(corner, partial_sums)
#else
#define KERNEL_OPERANDS OPERANDS
#define FIND_CORNER(corner) find_corner(corner, 0)
#endif

typedef struct {
    index_t batch, row, column;
    uint part;
    global TOTAL *partial_sums;
} Corner;

// Neighbouring work-groups go down the rows, so that they find the same columns in the cache.
INLINE void find_corner(Corner *corner, global TOTAL *partial_sums)
{
    uint tile = work_group();
    corner->row = take_index(&tile, ROW_TILES) * TILE_ROWS;
    corner->column = take_index(&tile, COLUMN_TILES) * TILE_COLUMNS;
    corner->batch = take_index(&tile, BATCHES);
    corner->part = PARTS > 1 ? tile : 0;
    corner->partial_sums = partial_sums;
}

// Steps count from the start of the work-group's part.
INLINE uint run_at(const Corner *corner, uint step)
{
    return (corner->part * PART_STEPS + step) % RUNS;
}

INLINE index_t term_at(const Corner *corner, uint step, int along)
{
    return (index_t)((corner->part * PART_STEPS + step) / RUNS) * TILE_DEPTH + along;
}

// One cell of the tile that a step takes from each factor, or 0 past the factor's edge.
INLINE float left_cell(OPERANDS, const Corner *corner, uint step, int down, int along)
{
    const index_t row = corner->row + down, k = term_at(corner, step, along);
    const bool is_real = IS_INSIDE(row, ROWS, TILE_ROWS) && IS_TERM(k);
    return is_real ? left(OPERAND_NAMES, corner->batch, row, run_at(corner, step), k) : 0.0f;
}

INLINE float right_cell(OPERANDS, const Corner *corner, uint step, int across, int along)
{
    const index_t column = corner->column + across, k = term_at(corner, step, along);
    const bool is_real = IS_INSIDE(column, COLUMNS, TILE_COLUMNS) && IS_TERM(k);
    return is_real ? right(OPERAND_NAMES, corner->batch, column, run_at(corner, step), k) : 0.0f;
}

INLINE void finish_inside(OPERANDS, const Corner *corner, int down, int across, const TOTAL *sums)
{
    const index_t row = corner->row + down, column = corner->column + across;
    if (!IS_INSIDE(row, ROWS, TILE_ROWS) || !IS_INSIDE(column, COLUMNS, TILE_COLUMNS))
        return;
#if PARTS > 1
    UNROLLED(i, 4) if (IS_INSIDE(row + i, ROWS, 4))
        corner->partial_sums[PARTIAL_SUM_AT(corner->part, corner->batch, row + i, column)] = sums[i];
#else
    finish(OPERAND_NAMES, corner->batch, row, column, sums);
#endif
}
