// The gather for large tensors that resampling/tiled.cl cannot take, such as channels-last ones.
// The shape is fixed at build time, and no cell has more than MOST(axis) taps on an axis. Where the
// innermost axis is untouched, a work item makes a chunk of cells along it.

#include "resampling/gather.cl"
#include "common/chunks.cl"

constant Axis axes[AXES] = SHAPE;

#define IN_SOURCE(n, lane) (at + (lane) * g.stride[4])
#define IN_TARGET(n, lane) (g.target_at + (lane) * (ulong)axes[4].target_stride)

// sums[axis] = the weighted sum, over the axis's taps, of what `inner` leaves in sums[axis + 1].
#define SUM_OVER(axis, tap, inner)                                                      \
    UNROLLED(i, LANES) sums[axis].lane[i] = 0.0f;                                       \
    for (uint tap = 0; tap < MOST(axis); tap++)                                         \
        if (tap < g.taps[axis].count) {                                                 \
            inner;                                                                      \
            const bool is_weighted = WEIGHTED && axes[axis].table_at != UNTOUCHED;      \
            const float weight = is_weighted ? WEIGHT(g, axis, tap) : 1.0f;             \
            UNROLLED(i, LANES) sums[axis].lane[i] += weight * sums[axis + 1].lane[i];   \
        }

KEEP_VECTORS
kernel void resample_strided(global const element_t *restrict source,
                             global element_t *restrict target, global const Taps *restrict tables,
                             global const float *restrict weights, uint chunks)
{
    if (work_item() >= chunks)
        return;
    Gather g;
    find_gather((uint)work_item() * LANES, axes, tables, &g);

    Chunk sums[AXES + 1];
    SUM_OVER(1, n, SUM_OVER(2, c, SUM_OVER(3, h, SUM_OVER(4, w, {
        const ulong at =
            g.source_at + n * g.stride[1] + c * g.stride[2] + h * g.stride[3] + w * g.stride[4];
        READ(sums[AXES], source, 0, IN_SOURCE);
    }))))
    WRITE(sums[1], target, 1, IN_TARGET);
}
