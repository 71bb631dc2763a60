// A large convolution, described to common/product.cl.

#include "convolution/as_matrices.cl"

#define OPERANDS                                                                         \
    global const element_t *input, global const element_t *filter,                       \
    global const element_t *bias, global element_t *output, global const float *fused
#define OPERAND_NAMES input, filter, bias, output, fused

INLINE global const element_t *left_address(OPERANDS, index_t group, index_t row, uint run,
                                            index_t k)
{
    return filter + weight_at(group, row, run, k);
}

INLINE global const element_t *right_address(OPERANDS, index_t group, index_t column, uint run,
                                             index_t k, bool *is_there)
{
    index_t source;
    *is_there = find_source(group, column, run, k, &source);
    return input + source;
}

INLINE float left(OPERANDS, index_t group, index_t row, uint run, index_t k)
{
    return LOAD(filter, weight_at(group, row, run, k));
}

INLINE float right(OPERANDS, index_t group, index_t column, uint run, index_t k)
{
    index_t source;
    return find_source(group, column, run, k, &source) ? LOAD(input, source) : 0.0f;
}

INLINE void finish(OPERANDS, index_t group, index_t row, index_t column, const float *sums)
{
    Place at;
    find_position(column, &at);
    UNROLLED(i, 4) if (ROWS % 4 == 0 || row + i < ROWS) {
        const index_t channel = group * ROWS + row + i;
        const float total = HAS_BIAS ? sums[i] + LOAD(bias, channel * conv.bias_step) : sums[i];
        const index_t target = output_offset(&conv, at.outer, channel, at.z, at.y, at.x);
        STORE(output, target, FUSED(total, fused));
    }
}
