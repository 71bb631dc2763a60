// Convolution in either direction. Each work item adds up the products for one cell of Y.
// Spatial axis 0 is a tensor's axis 2, after batch and channel.
#define FORWARD (DML_DIRECTION == DML_CONVOLUTION_DIRECTION_FORWARD)
#define GROUP_INPUTS (DML_INPUT_SIZE(1) / DML_GROUP_COUNT)
#define GROUP_OUTPUTS (DML_OUTPUT_SIZE(1) / DML_GROUP_COUNT)
#define TAPS (DML_FILTER_ELEMENTS / DML_FILTER_SIZE(0) / DML_FILTER_SIZE(1))

// The cell of X that tap k joins to cell o of Y along one axis. It may lie outside X.
long source(int axis, long o, long k)
{
    const long shift = k * DML_DILATIONS(axis) - DML_START_PADDING(axis);
    if (FORWARD)
        return o * DML_STRIDES(axis) + shift;
    return (o - shift) % DML_STRIDES(axis) == 0 ? (o - shift) / DML_STRIDES(axis) : -1;
}

kernel void convolution(global const DML_INPUT_TYPE *x, global const DML_FILTER_TYPE *w,
                        global const DML_BIAS_TYPE *bias, global DML_OUTPUT_TYPE *y)
{
    const long cell = get_global_id(0);
    if (cell >= DML_OUTPUT_ELEMENTS)
        return;
    const long batch = DML_OUTPUT_INDEX(cell, 0), m = DML_OUTPUT_INDEX(cell, 1);
    const bool flipped = DML_MODE == DML_CONVOLUTION_MODE_CONVOLUTION;

    float sum = 0.0f;
    for (long tap = 0; tap < TAPS; tap++) {
        long x_at = batch * DML_INPUT_STRIDE(0), w_at = 0;
        bool inside = true, extra = false;
        for (int axis = 0; axis < DML_DIMENSION_COUNT; axis++) {
            const long o = DML_OUTPUT_INDEX(cell, 2 + axis), k = DML_FILTER_INDEX(tap, 2 + axis);
            const long i = source(axis, o, k), last = DML_FILTER_SIZE(2 + axis) - 1;
            inside &= 0 <= i && i < DML_INPUT_SIZE(2 + axis);
            extra |= o >= DML_OUTPUT_SIZE(2 + axis) - DML_OUTPUT_PADDING(axis);
            x_at += i * DML_INPUT_STRIDE(2 + axis);
            w_at += (flipped ? last - k : k) * DML_FILTER_STRIDE(2 + axis);
        }
        // FORWARD pads X with zeros, and sums nothing in OutputPadding. BACKWARD has no padding.
        if (FORWARD ? extra : !inside)
            continue;
        for (long member = 0; member < GROUP_INPUTS; member++) {
            const long c = m / GROUP_OUTPUTS * GROUP_INPUTS + member;
            const long pair = (FORWARD ? m : c) * DML_FILTER_STRIDE(0)
                            + (FORWARD ? member : m % GROUP_OUTPUTS) * DML_FILTER_STRIDE(1);
            const float value = inside ? DML_INPUT_LOAD(x, x_at + c * DML_INPUT_STRIDE(1)) : 0.0f;
            sum += value * DML_FILTER_LOAD(w, w_at + pair);
        }
    }
#if DML_HAS_BIAS // Without BiasTensor, bias is null.
    sum += DML_BIAS_LOAD(bias, m * DML_BIAS_STRIDE(1));
#endif
    DML_OUTPUT_STORE(y, DML_OUTPUT_OFFSET(cell), DML_FUSED_ACTIVATION(sum));
}
