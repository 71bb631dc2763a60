// The gradient of batch normalisation's input during training. A cell also moves its group's mean
// and variance, which `sums` accounts for: the gradients of the group's scale and bias.

#include "common/chunks.cl"

KEEP_VECTORS
kernel void input_gradient(global const element_t *dy, global const element_t *variance,
                           global const element_t *scale, global element_t *dx,
                           global const element_t *x, global const element_t *mean, float epsilon,
                           global const float2 *sums, float members,
                           global const Layout *layouts, uint chunks)
{
    if (work_item() >= chunks)
        return;
    Chunk gradients, variances, scales, values, means;
    READ(gradients, dy, 0, MY_CELL);
    READ(variances, variance, 1, MY_CELL);
    READ(scales, scale, 2, MY_CELL);
    READ(values, x, 4, MY_CELL);
    READ(means, mean, 5, MY_CELL);
    UNROLLED(i, LANES) {
        const float2 averages = sums[MY_CELL(6, ACCESS(6) == SAME_CELL ? 0 : i)] / members;
        const float inverse = 1.0f / sqrt(variances.lane[i] + epsilon);
        const float normal = (values.lane[i] - means.lane[i]) * inverse;
        const float own = gradients.lane[i] - averages.s1 - normal * averages.s0;
        gradients.lane[i] = own * (scales.lane[i] * inverse);
    }
    WRITE(gradients, dx, 3, MY_CELL);
}
