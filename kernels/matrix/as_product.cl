// A large GEMM, described to common/product.cl.

#include "matrix/shape.cl"
#include "common/eights.cl"

constant Gemm g = SHAPE;

#define OPERANDS                                                                         \
    global const element_t *a, global const element_t *b, global const element_t *c,     \
    global result_t *y, float alpha, float beta, global const float *fused
#define OPERAND_NAMES a, b, c, y, alpha, beta, fused

INLINE global const element_t *left_address(OPERANDS, index_t matrix, index_t row, uint run,
                                            index_t k)
{
    return a + cell_of(&g, &g.a, matrix, row, k);
}

INLINE global const element_t *right_address(OPERANDS, index_t matrix, index_t column, uint run,
                                             index_t k, bool *is_there)
{
    *is_there = true;
    return b + cell_of(&g, &g.b, matrix, k, column);
}

INLINE float left(OPERANDS, index_t matrix, index_t row, uint run, index_t k)
{
    return LOAD(a, cell_of(&g, &g.a, matrix, row, k));
}

INLINE float right(OPERANDS, index_t matrix, index_t column, uint run, index_t k)
{
    return LOAD(b, cell_of(&g, &g.b, matrix, k, column));
}

INLINE float scaled(OPERANDS, index_t matrix, index_t row, index_t column, float sum)
{
    float value = alpha * sum;
    if (ADDS_C)
        value += beta * LOAD(c, cell_of(&g, &g.c, matrix, row, column));
    return value;
}

INLINE void finish(OPERANDS, index_t matrix, index_t row, index_t column, const float *sums)
{
    UNROLLED(i, 4) if (ROWS % 4 == 0 || row + i < ROWS)
        STORE_RESULT(y, cell_of(&g, &g.y, matrix, row + i, column),
                     FUSED(scaled(OPERAND_NAMES, matrix, row + i, column, sums[i]), fused));
}

// A CPU finishes eight neighbours in a row at once. It can only if no store comes between loads.
#define FINISHES_EIGHT
INLINE void finish_eight(OPERANDS, index_t matrix, index_t row, index_t column, const float *sums)
{
    Eight results;
    UNROLLED(i, 8)
        results.lane[i] = scaled(OPERAND_NAMES, matrix, row, column + i, sums[i]);
    FUSE_VECTOR(float8, results.all, fused);
    UNROLLED(i, 8)
        STORE_RESULT(y, cell_of(&g, &g.y, matrix, row, column + i), results.lane[i]);
}
