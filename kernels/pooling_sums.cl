// The pooling operators that add, with one written cell per work item. The gradients gather from
// the windows around their cell, so they need no atomics. `layouts` has the Layout of the tensor
// that is read, then of the one that is written.

INLINE float counted_along(constant PooledAxis *axis, Run real, int include_padding)
{
    return include_padding ? (uint)axis->window_size : real.count;
}

INLINE float window_sum(global const element_t *input, constant PooledAxis *axes,
                        global const Layout *layouts, Box window, float scale)
{
    LongSum sum = EMPTY_SUM;
    FOR_EACH(window, z, y, x) {
        const uint read = input_cell(axes, window.plane, z, y, x);
        add_term(&sum, scale * LOAD(input, OFFSET(layouts, 0, read)));
    }
    return sum_value(&sum);
}

kernel void average_pooling(global const element_t *input, global element_t *output,
                            int include_padding, constant PooledAxis *axes,
                            global const Layout *layouts, uint cells)
{
    if (work_item() >= cells)
        return;
    FIX(axes);
    const Box window = window_of(axes, work_item());
    float count = 1.0f;
    for (int a = 0; a < 3; a++)
        count *= counted_along(&axes[a], window.runs[a], include_padding);

    float mean = window_sum(input, axes, layouts, window, 1.0f) / count;
    // A sum can overflow where its mean does not.
    if (!isfinite(mean))
        mean = window_sum(input, axes, layouts, window, 0x1p-40f) / count * 0x1p40f;
    STORE(output, OFFSET(layouts, 1, work_item()), mean);
}

INLINE float to_power(float x, int p)
{
    return p == 1 ? x : p == 2 ? x * x : pown(x, p);
}

INLINE float to_root(float x, int p)
{
    return p == 1 ? x : p == 2 ? sqrt(x) : rootn(x, p);
}

kernel void lp_pooling(global const element_t *input, global element_t *output, int p,
                       constant PooledAxis *axes, global const Layout *layouts, uint cells)
{
    if (work_item() >= cells)
        return;
    FIX(axes);
    const Box window = window_of(axes, work_item());
    float largest = 0.0f;
    FOR_EACH(window, z, y, x) {
        const uint read = input_cell(axes, window.plane, z, y, x);
        const float size = fabs(LOAD(input, OFFSET(layouts, 0, read)));
        largest = size > largest || isnan(size) ? size : largest;
    }

    float norm = largest;
    if (largest > 0.0f && isfinite(largest)) {
        // Measured in a unit near the largest cell, no power overflows. A power of two divides
        // exactly, but leaves ratios of up to 2, which are too large for a high P.
        const float unit = p <= 64 ? ldexp(1.0f, ilogb(largest)) : largest;
        LongSum sum = EMPTY_SUM;
        FOR_EACH(window, z, y, x) {
            const uint read = input_cell(axes, window.plane, z, y, x);
            const float size = fabs(LOAD(input, OFFSET(layouts, 0, read)));
            // Division may be a little off, and a high P would blow that up.
            const float ratio = size == unit ? 1.0f : size / unit;
            add_term(&sum, to_power(size < unit ? fmin(ratio, 1.0f) : ratio, p));
        }
        norm = unit * to_root(sum_value(&sum), p);
    }
    STORE(output, OFFSET(layouts, 1, work_item()), norm);
}

kernel void average_pooling_grad(global const element_t *dy, global element_t *dx,
                                 int include_padding, constant PooledAxis *axes,
                                 global const Layout *layouts, uint cells)
{
    if (work_item() >= cells)
        return;
    FIX(axes);
    const Box windows = windows_around(axes, work_item());
    LongSum sum = EMPTY_SUM;
    FOR_EACH(windows, z, y, x) {
        const float count = counted_along(&axes[0], positions_in(&axes[0], z), include_padding) *
                            counted_along(&axes[1], positions_in(&axes[1], y), include_padding) *
                            counted_along(&axes[2], positions_in(&axes[2], x), include_padding);
        const uint window = output_cell(axes, windows.plane, z, y, x);
        add_term(&sum, LOAD(dy, OFFSET(layouts, 0, window)) / count);
    }
    STORE(dx, OFFSET(layouts, 1, work_item()), sum_value(&sum));
}

INLINE bool is_tap(constant PooledAxis *axis, uint o, uint i)
{
    return axis->dilation == 1 || ((index_t)i - origin_of(axis, o)) % axis->dilation == 0;
}

// `winners` has the mark of the cell that max_pooling chose in each window.
kernel void max_pooling_grad(global const element_t *dy, global element_t *dx,
                             global const MARK *winners, constant PooledAxis *axes,
                             global const Layout *layouts, uint cells)
{
    if (work_item() >= cells)
        return;
    FIX(axes);
    const uint cell = work_item(), row = cell / (uint)axes[2].input_size;
    const uint height = axes[1].input_size, depth = axes[0].input_size;
    const Box windows = windows_around(axes, cell);
    const uint mark = mark_of(axes, cell);
    LongSum sum = EMPTY_SUM;
    // Whole layers and rows of dilated windows step over the cell, and are skipped.
    ALONG(windows, 0, z) {
        if (!is_tap(&axes[0], z, row / height % depth))
            continue;
        ALONG(windows, 1, y) {
            if (!is_tap(&axes[1], y, row % height))
                continue;
            ALONG(windows, 2, x) {
                const uint window = output_cell(axes, windows.plane, z, y, x);
                if (winners[window] == mark)
                    add_term(&sum, LOAD(dy, OFFSET(layouts, 0, window)));
            }
        }
    }
    STORE(dx, OFFSET(layouts, 1, cell), sum_value(&sum));
}
