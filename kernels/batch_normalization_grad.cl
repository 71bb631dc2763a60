// The gradients of batch normalisation, with the mean and the variance as constants.

// The input's gradient: one work item per cell.
kernel void input_gradient(global const element_t *dy, global const element_t *variance,
                           global const element_t *scale, global element_t *dx, float epsilon,
                           global const Layout *layouts, uint count)
{
    if (work_item() >= count)
        return;
    const uint cell = (uint)work_item();
    const float spread = sqrt(LOAD(variance, offset_of(&layouts[1], cell)) + epsilon);
    const float slope = LOAD(scale, offset_of(&layouts[2], cell)) / spread;
    STORE(dx, offset_of(&layouts[3], cell), LOAD(dy, offset_of(&layouts[0], cell)) * slope);
}

// The scale's and the bias's gradients: a reduction over the cells that share a parameter.
#define OPERANDS                                                                          \
    global const element_t *x, global const element_t *dy, global const element_t *mean,  \
    global const element_t *variance, global element_t *dscale, global element_t *dbias,  \
    float epsilon
#define OPERAND_NAMES x, dy, mean, variance, dscale, dbias, epsilon
enum { X, DY, MEAN, VARIANCE, DSCALE, DBIAS };

typedef float2 State; // the sums for the scale and for the bias

void map(OPERANDS, uint mode, Cell cell, State *state)
{
    const float deviation = LOAD(x, offset_in(X, cell)) - LOAD(mean, offset_in(MEAN, cell));
    const float normal = deviation / sqrt(LOAD(variance, offset_in(VARIANCE, cell)) + epsilon);
    const float gradient = LOAD(dy, offset_in(DY, cell));
    *state = (State)(gradient * normal, gradient);
}

void combine(uint mode, State a, State b, State *state)
{
    *state = a + b;
}

void finish(OPERANDS, uint mode, Cell cell, State sums)
{
    STORE(dscale, offset_in(DSCALE, cell), sums.s0);
    STORE(dbias, offset_in(DBIAS, cell), sums.s1);
}
