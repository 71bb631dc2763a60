// UNFOLD and FOLD. Batch and channels are axes like the others, with windows of one cell.

#include "pooling/windows.cl"
#include "common/long_sum.cl"

typedef struct {
    PooledAxis windows;
    long cell_stride;               // in the picture
    long tap_stride, window_stride; // in the columns
    long period;                    // every so many windows, another one has a tap on a cell
} FoldedAxis;

#if defined(FOLDED_SHAPE)
constant FoldedAxis fixed_axes[RANK] = FOLDED_SHAPE;
#define FIX_SHAPE axes = fixed_axes, rank = RANK, windows = WINDOWS
#define AXES_DOWN_TO(last) _Pragma("unroll") for (int a = RANK - 1; a >= last; a--)
#else
#define FIX_SHAPE
#define AXES_DOWN_TO(last) for (int a = rank - 1; a >= last; a--)
#endif

// One work item per cell of the columns.
kernel void unfold(global const element_t *picture, global element_t *columns,
                   constant FoldedAxis *axes, int rank, uint windows, uint cells)
{
    FIX_SHAPE;
    if (work_item() >= cells)
        return;
    uint window = (uint)work_item() % windows, tap = (uint)work_item() / windows;
    ulong source = 0, target = 0;
    bool is_real = true;
    AXES_DOWN_TO(0) {
        constant PooledAxis *axis = &axes[a].windows;
        const long o = take_index(&window, axis->output_size);
        const long k = take_index(&tap, axis->window_size);
        const long i = origin_of(axis, o) + k * axis->dilation;
        is_real &= i >= 0 && i < axis->input_size;
        source += (ulong)i * axes[a].cell_stride;
        target += k * axes[a].tap_stride + o * axes[a].window_stride;
    }
    STORE(columns, target, is_real ? LOAD(picture, source) : 0.0f);
}

// One work item per cell of the picture. It gathers from the windows over it, so needs no atomics.
kernel void fold(global const element_t *columns, global element_t *picture,
                 constant FoldedAxis *axes, int rank, uint windows, uint cells)
{
    FIX_SHAPE;
    if (work_item() >= cells)
        return;
    uint rest = work_item(), terms = 1, counts[8];
    ulong source = 0, target = 0, steps[8];
    AXES_DOWN_TO(0) {
        constant PooledAxis *axis = &axes[a].windows;
        const long i = take_index(&rest, axis->input_size);
        Run run;
        windows_over(axis, i, &run);
        while (run.first <= run.last && (i - origin_of(axis, run.first)) % axis->dilation != 0)
            run.first++;
        run.step = axes[a].period;
        const long tap = (i - origin_of(axis, run.first)) / axis->dilation;
        const ulong taps_back = (ulong)run.step * axis->stride / axis->dilation;
        terms *= counts[a] = count_of(&run);
        steps[a] = (ulong)run.step * axes[a].window_stride - taps_back * axes[a].tap_stride;
        source += (ulong)tap * axes[a].tap_stride + run.first * axes[a].window_stride;
        target += i * axes[a].cell_stride;
    }

    LongSum sum = EMPTY_SUM;
    for (uint term = 0; term < terms; term++) {
        ulong at = source;
        rest = term;
        AXES_DOWN_TO(2)
            at += take_index(&rest, max(counts[a], 1u)) * steps[a];
        add_term(&sum, LOAD(columns, at));
    }
    STORE(picture, target, sum_value(&sum));
}
