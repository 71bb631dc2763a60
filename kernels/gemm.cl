// Y = FUSED(alpha * A B + beta * C), with one work item for each cell of Y.

// A batch of matrices, as strides in elements. Transposing one exchanges `row` and `column`.
typedef struct {
    uint outer_batch, inner_batch, row, column;
} Matrices;

typedef struct {
    Matrices a, b, c, y;
    uint inner_batches, rows, columns, depth;
} Gemm;

ulong cell_of(Matrices strides, uint2 batch, ulong row, ulong column)
{
    return (ulong)batch.x * strides.outer_batch + (ulong)batch.y * strides.inner_batch
         + row * strides.row + column * strides.column;
}

// c is null where there is nothing to add.
kernel void gemm(global const element_t *a, global const element_t *b, global const element_t *c,
                 global element_t *y, global const Gemm *shape, float alpha, float beta,
                 global const float *fused, uint count)
{
    if (work_item() >= count)
        return;
    const Gemm g = *shape;
    const uint cell = work_item();
    const uint column = cell % g.columns;
    const uint row = cell / g.columns % g.rows;
    const uint matrix = cell / g.columns / g.rows;
    const uint2 batch = (uint2)(matrix / g.inner_batches, matrix % g.inner_batches);

    LongSum sum = EMPTY_SUM;
    for (uint k = 0; k < g.depth; k++)
        add_term(&sum, LOAD(a, cell_of(g.a, batch, row, k))
                     * LOAD(b, cell_of(g.b, batch, k, column)));

    float value = alpha * sum_value(&sum);
    if (c)
        value += beta * LOAD(c, cell_of(g.c, batch, row, column));
    STORE(y, cell_of(g.y, batch, row, column), FUSED(value, fused));
}
