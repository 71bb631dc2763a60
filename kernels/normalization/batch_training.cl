// Batch normalisation during training, once each group's moments are found. `layouts` has one entry
// per buffer, in order, with a stride of 0 wherever one is broadcast.

#include "normalization/moments.cl"

// `added` may be null.
KEEP_VECTORS
kernel void batch_training(global const element_t *x, global element_t *y,
                           global const element_t *scale, global const element_t *bias,
                           global const element_t *added, float epsilon, global const float *fused,
                           global const Moments *moments, global const Layout *layouts, uint chunks)
{
    if (work_item() >= chunks)
        return;
    Chunk values, scales, biases, others;
    READ(values, x, 0, MY_CELL);
    READ(scales, scale, 2, MY_CELL);
    READ(biases, bias, 3, MY_CELL);
    if (added)
        READ(others, added, 4, MY_CELL);
    NORMALIZE(values, moments[MY_CELL(5, ACCESS(5) == SAME_CELL ? 0 : i)], true, epsilon);
    values.all = values.all * scales.all + biases.all;
    if (added)
        values.all += others.all;
    FUSE_VECTOR(JOIN(float, VECTOR_SUFFIX), values.all, fused);
    WRITE(values, y, 1, MY_CELL);
}

kernel void store_moments(global const Moments *moments, global element_t *mean,
                          global element_t *variance, global const Layout *layouts, uint chunks)
{
    if (work_item() >= chunks)
        return;
    UNROLLED(i, LANES) {
        const Moments group = moments[MY_CELL(0, i)];
        STORE(mean, MY_CELL(1, i), group.centre + group.correction);
        STORE(variance, MY_CELL(2, i), group.variance);
    }
}
