// Which cells a pooling window holds, and which windows hold a cell. There are always three
// spatial axes: a 2D operator has a depth of 1. Cells go by their number in row-major order.

typedef struct {
    index_t input_size, output_size, window_size, stride, start_padding, dilation;
} PooledAxis;

// `count` positions on one axis, `step` apart.
typedef struct {
    uint first, step, count;
} Run;

// Where window o starts in the input. It is negative inside the start padding.
INLINE index_t origin_of(constant PooledAxis *axis, index_t o)
{
    return o * axis->stride - axis->start_padding;
}

// The input positions in window o, without those in the padding.
INLINE Run positions_in(constant PooledAxis *axis, index_t o)
{
    const index_t origin = origin_of(axis, o), step = axis->dilation;
    const index_t first = origin >= 0 ? origin : origin + (step - 1 - origin) / step * step;
    const index_t last = min(origin + (axis->window_size - 1) * step, axis->input_size - 1);
    const Run run = {(uint)first, (uint)step, first > last ? 0 : (uint)((last - first) / step + 1)};
    return run;
}

// The windows that span input position i. A dilated one may still step over it.
INLINE Run windows_over(constant PooledAxis *axis, index_t i)
{
    const index_t padded = i + axis->start_padding, span = (axis->window_size - 1) * axis->dilation;
    const index_t first = (max(padded - span, (index_t)0) + axis->stride - 1) / axis->stride;
    const index_t last = min(padded / axis->stride, axis->output_size - 1);
    const Run run = {(uint)first, 1, first > last ? 0 : (uint)(last - first + 1)};
    return run;
}

// A box of cells in one plane, that is, one channel of one batch.
typedef struct {
    uint plane;
    Run runs[3];
} Box;

INLINE Box window_of(constant PooledAxis *axes, uint cell)
{
    Box box;
#pragma unroll
    for (int a = 2; a >= 0; a--) {
        box.runs[a] = positions_in(&axes[a], cell % (uint)axes[a].output_size);
        cell /= (uint)axes[a].output_size;
    }
    box.plane = cell;
    return box;
}

INLINE Box windows_around(constant PooledAxis *axes, uint cell)
{
    Box box;
#pragma unroll
    for (int a = 2; a >= 0; a--) {
        box.runs[a] = windows_over(&axes[a], cell % (uint)axes[a].input_size);
        cell /= (uint)axes[a].input_size;
    }
    box.plane = cell;
    return box;
}

// A kernel built for its shape knows the axes. If no Run is longer than MOST(axis), its loops unroll.
#if defined(SHAPE)
constant PooledAxis fixed_axes[] = SHAPE;
#define FIX(axes) axes = fixed_axes
#else
#define FIX(axes)
#endif

#if defined(MOST)
#define ALONG(box, a, i)                                                                    \
    _Pragma("unroll")                                                                       \
    for (uint i = box.runs[a].first, n = 0; n < MOST(a); n++, i += box.runs[a].step)        \
        if (n < box.runs[a].count)
#else
#define ALONG(box, a, i) \
    for (uint i = box.runs[a].first, n = box.runs[a].count; n > 0; n--, i += box.runs[a].step)
#endif
#define FOR_EACH(box, z, y, x) ALONG(box, 0, z) ALONG(box, 1, y) ALONG(box, 2, x)

INLINE uint input_cell(constant PooledAxis *axes, uint plane, uint z, uint y, uint x)
{
    return ((plane * axes[0].input_size + z) * axes[1].input_size + y) * axes[2].input_size + x;
}

INLINE uint output_cell(constant PooledAxis *axes, uint plane, uint z, uint y, uint x)
{
    return ((plane * axes[0].output_size + z) * axes[1].output_size + y) * axes[2].output_size + x;
}

// Tells an input cell from the others in any one window, in fewer bits than its number takes.
INLINE uint mark_of(constant PooledAxis *axes, uint cell)
{
    uint mark = 0;
#pragma unroll
    for (int a = 2; a >= 0; a--) {
        const uint size = axes[a].input_size;
        const uint span = min((axes[a].window_size - 1) * axes[a].dilation + 1, axes[a].input_size);
        mark = mark * span + cell % size % span;
        cell /= size;
    }
    return mark;
}
