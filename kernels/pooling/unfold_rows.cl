// UNFOLD for CPUs. A work item finds its place once, for one tap of a whole row of windows.

#include "pooling/folding.cl"

__attribute__((vec_type_hint(float8)))
kernel void unfold_rows(global const element_t *picture, global element_t *columns,
                        constant FoldedAxis *axes, int rank, uint windows, uint cells)
{
    FIX_SHAPE;
    constant PooledAxis *across = &axes[RANK - 1].windows;
    if (work_item() >= cells / across->output_size)
        return;
    const uint rows = windows / across->output_size;
    uint window = (uint)work_item() % rows, tap = (uint)work_item() / rows;
    const long last_tap = take_index(&tap, across->window_size);
    columns += last_tap * axes[RANK - 1].tap_stride;
    long source = 0;
    bool is_real = true;
    AXES_DOWN_TO(0) if (a < RANK - 1) {
        constant PooledAxis *axis = &axes[a].windows;
        const long o = take_index(&window, axis->output_size);
        const long k = take_index(&tap, axis->window_size);
        const long i = origin_of(axis, o) + k * axis->dilation;
        is_real &= i >= 0 && i < axis->input_size;
        source += i * axes[a].cell_stride;
        columns += k * axes[a].tap_stride + o * axes[a].window_stride;
    }
    for (long o = 0; o < across->output_size; o++) {
        const long i = origin_of(across, o) + last_tap * across->dilation;
        const bool is_inside = is_real && i >= 0 && i < across->input_size;
        columns[o * axes[RANK - 1].window_stride] =
            is_inside ? picture[source + i * axes[RANK - 1].cell_stride] : 0;
    }
}
