// The gather for any sizes and strides: one work item per target cell.

// Four axes can be resampled. The fifth, in front, is the batch of a rank-5 UPSAMPLE_2D.
#define AXES 5
#define UNTOUCHED 0xFFFFFFFFu

typedef struct {
    uint size, source_stride, target_stride;
    uint table_at; // where its Taps start, or UNTOUCHED
} Axis;

// Kahan's summation: `lost` is what rounding has dropped so far. It keeps long sums accurate.
typedef struct {
    float total, lost;
} Sum;

Sum add(Sum sum, float term)
{
    const float corrected = term + sum.lost;
    const float total = sum.total + corrected;
    const Sum next = {total, isfinite(total) ? corrected - (total - sum.total) : 0.0f};
    return next;
}

kernel void resample_gather(global const element_t *source, global element_t *target,
                            global const Axis *axes, global const Taps *tables,
                            global const float *weights)
{
    if (work_item() > UINT_MAX)
        return;

    // Split the work item's number into one index per axis, and look up its taps.
    Taps taps[AXES];
    ulong stride[AXES];
    ulong source_at = 0, target_at = 0;
    uint rest = (uint)work_item();
#pragma unroll
    for (int axis = AXES - 1; axis >= 0; axis--) {
        const uint index = rest % axes[axis].size;
        rest /= axes[axis].size;
        const Taps itself = {index, 1, 0}; // weights[0] is 1
        taps[axis] = itself;
        if (axes[axis].table_at != UNTOUCHED)
            taps[axis] = tables[axes[axis].table_at + index];
        stride[axis] = axes[axis].source_stride;
        source_at += taps[axis].first * stride[axis];
        target_at += (ulong)index * axes[axis].target_stride;
    }
    if (rest > 0) // past the last cell
        return;

    // target = sum of (weight on N) (weight on C) (weight on H) (weight on W) source[n, c, h, w]
    const Sum zero = {0.0f, 0.0f};
    Sum over_n = zero;
    for (uint n = 0; n < taps[1].count; n++) {
        Sum over_c = zero;
        for (uint c = 0; c < taps[2].count; c++) {
            Sum over_h = zero;
            for (uint h = 0; h < taps[3].count; h++) {
                const ulong row_at = source_at + n * stride[1] + c * stride[2] + h * stride[3];
                Sum over_w = zero;
                for (uint w = 0; w < taps[4].count; w++) {
                    const float value = LOAD(source, row_at + w * stride[4]);
                    over_w = add(over_w, weights[taps[4].weights_at + w] * value);
                }
                over_h = add(over_h, weights[taps[3].weights_at + h] * over_w.total);
            }
            over_c = add(over_c, weights[taps[2].weights_at + c] * over_h.total);
        }
        over_n = add(over_n, weights[taps[1].weights_at + n] * over_c.total);
    }
    STORE(target, target_at, over_n.total);
}
