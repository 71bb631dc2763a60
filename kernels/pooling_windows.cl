// Which cells a pooling window holds, and which windows hold a cell. There are always three
// spatial axes: a 2D operator has a depth of 1. Cells go by their number in row-major order.

typedef struct {
    long input_size, output_size, window_size, stride, start_padding, dilation;
} PooledAxis;

// `count` positions on one axis, `step` apart.
typedef struct {
    uint first, step, count;
} Run;

// Where window o starts in the input. It is negative inside the start padding.
long origin_of(global const PooledAxis *axis, long o)
{
    return o * axis->stride - axis->start_padding;
}

// The input positions in window o, without those in the padding.
Run positions_in(global const PooledAxis *axis, long o)
{
    const long origin = origin_of(axis, o), step = axis->dilation;
    const long first = origin >= 0 ? origin : origin + (step - 1 - origin) / step * step;
    const long last = min(origin + (axis->window_size - 1) * step, axis->input_size - 1);
    const Run run = {(uint)first, (uint)step, first > last ? 0 : (uint)((last - first) / step + 1)};
    return run;
}

// The windows that span input position i. A dilated one may still step over it.
Run windows_over(global const PooledAxis *axis, long i)
{
    const long padded = i + axis->start_padding, span = (axis->window_size - 1) * axis->dilation;
    const long first = (max(padded - span, 0L) + axis->stride - 1) / axis->stride;
    const long last = min(padded / axis->stride, axis->output_size - 1);
    const Run run = {(uint)first, 1, first > last ? 0 : (uint)(last - first + 1)};
    return run;
}

// A box of cells in one plane, that is, one channel of one batch.
typedef struct {
    uint plane;
    Run runs[3];
} Box;

Box window_of(global const PooledAxis *axes, uint cell)
{
    Box box;
    for (int a = 2; a >= 0; a--) {
        box.runs[a] = positions_in(&axes[a], cell % (uint)axes[a].output_size);
        cell /= (uint)axes[a].output_size;
    }
    box.plane = cell;
    return box;
}

Box windows_around(global const PooledAxis *axes, uint cell)
{
    Box box;
    for (int a = 2; a >= 0; a--) {
        box.runs[a] = windows_over(&axes[a], cell % (uint)axes[a].input_size);
        cell /= (uint)axes[a].input_size;
    }
    box.plane = cell;
    return box;
}

#define ALONG(run, i) for (uint i = (run).first, n = (run).count; n > 0; n--, i += (run).step)
#define FOR_EACH(box, z, y, x) ALONG(box.runs[0], z) ALONG(box.runs[1], y) ALONG(box.runs[2], x)

uint input_cell(global const PooledAxis *axes, uint plane, uint z, uint y, uint x)
{
    return ((plane * axes[0].input_size + z) * axes[1].input_size + y) * axes[2].input_size + x;
}

uint output_cell(global const PooledAxis *axes, uint plane, uint z, uint y, uint x)
{
    return ((plane * axes[0].output_size + z) * axes[1].output_size + y) * axes[2].output_size + x;
}
