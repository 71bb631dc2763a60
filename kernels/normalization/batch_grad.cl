#include "common/chunks.cl"

// The gradient of batch normalisation's input, with the mean and the variance as constants.
KEEP_VECTORS
kernel void input_gradient(global const element_t *dy, global const element_t *variance,
                           global const element_t *scale, global element_t *dx, float epsilon,
                           global const Layout *layouts, uint chunks)
{
    if (work_item() >= chunks)
        return;
    Chunk gradients, variances, scales;
    READ(gradients, dy, 0, MY_CELL);
    READ(variances, variance, 1, MY_CELL);
    READ(scales, scale, 2, MY_CELL);
    UNROLLED(i, LANES)
        gradients.lane[i] *= scales.lane[i] / sqrt(variances.lane[i] + epsilon);
    WRITE(gradients, dx, 3, MY_CELL);
}
