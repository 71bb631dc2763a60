// Both normalisations, one work item per cell. `layouts` has one entry per buffer, in order, with
// a stride of 0 wherever a buffer is broadcast.

#define AT(n) offset_of(&layouts[n], (uint)work_item())

kernel void batch_normalization(global const element_t *x, global const element_t *mean,
                                global const element_t *variance, global const element_t *scale,
                                global const element_t *bias, global element_t *y, float epsilon,
                                global const float *fused, global const Layout *layouts, uint count)
{
    if (work_item() >= count)
        return;
    const float deviation = LOAD(x, AT(0)) - LOAD(mean, AT(1));
    const float normal = deviation / sqrt(LOAD(variance, AT(2)) + epsilon);
    const float value = LOAD(scale, AT(3)) * normal + LOAD(bias, AT(4));
    STORE(y, AT(5), FUSED(value, fused));
}

// `scale` and `bias` may be null.
kernel void mean_variance_normalization(global const element_t *x, global const Moments *moments,
                                        global const element_t *scale, global const element_t *bias,
                                        global element_t *y, uint normalize_variance, float epsilon,
                                        global const float *fused, global const Layout *layouts,
                                        uint count)
{
    if (work_item() >= count)
        return;
    const Moments group = moments[AT(1)];
    float value = (LOAD(x, AT(0)) - group.centre) - group.correction;
    if (normalize_variance)
        value /= sqrt(group.variance + epsilon);
    if (scale)
        value *= LOAD(scale, AT(2));
    if (bias)
        value += LOAD(bias, AT(3));
    STORE(y, AT(4), FUSED(value, fused));
}
