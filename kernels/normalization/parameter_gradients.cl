// The gradients of batch normalisation's scale and bias: sums over the cells that share them.

#include "common/groups.cl"

#define OPERANDS                                                                          \
    global const element_t *x, global const element_t *dy, global const element_t *mean,  \
    global const element_t *variance, global element_t *dscale, global element_t *dbias,  \
    float epsilon, global float2 *kept
#define OPERAND_NAMES x, dy, mean, variance, dscale, dbias, epsilon, kept
#define SECOND dy
enum { X, DY, MEAN, VARIANCE, DSCALE, DBIAS };

typedef float2 State; // the sums for the scale and for the bias

INLINE void map(OPERANDS, uint mode, Cell cell, State *state)
{
    const float deviation = cell.value - LOAD(mean, offset_in(MEAN, cell));
    const float spread = sqrt(LOAD(variance, offset_in(VARIANCE, cell)) + epsilon);
    const float normal = deviation * (1.0f / spread);
    *state = (State)(cell.second * normal, cell.second);
}

INLINE void combine(uint mode, State a, State b, State *state)
{
    *state = a + b;
}

INLINE void finish(OPERANDS, uint mode, Cell cell, State sums)
{
    STORE(dscale, offset_in(DSCALE, cell), sums.s0);
    STORE(dbias, offset_in(DBIAS, cell), sums.s1);
    if (kept) // in float, for the gradient during training
        kept[cell.group] = sums;
}
