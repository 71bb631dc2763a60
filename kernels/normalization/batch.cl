#include "common/chunks.cl"
#include "common/activations.cl"

// `layouts` has one entry per tensor, in order, with a stride of 0 wherever one is broadcast.
KEEP_VECTORS
kernel void batch_normalization(global const element_t *x, global const element_t *mean,
                                global const element_t *variance, global const element_t *scale,
                                global const element_t *bias, global element_t *y, float epsilon,
                                global const float *fused, global const Layout *layouts,
                                uint chunks)
{
    if (work_item() >= chunks)
        return;
    Chunk values, means, variances, scales, biases;
    READ(values, x, 0, MY_CELL);
    READ(means, mean, 1, MY_CELL);
    READ(variances, variance, 2, MY_CELL);
    READ(scales, scale, 3, MY_CELL);
    READ(biases, bias, 4, MY_CELL);
    values.all = (values.all - means.all) / sqrt(variances.all + epsilon);
    values.all = scales.all * values.all + biases.all;
    FUSE_VECTOR(JOIN(float, VECTOR_SUFFIX), values.all, fused);
    WRITE(values, y, 5, MY_CELL);
}
