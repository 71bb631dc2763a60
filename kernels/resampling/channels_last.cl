// A CPU's gather for large channels-last tensors. The innermost axis is untouched and contiguous,
// and a work item goes along all of it, VECTORS x LANES cells at a time,
// with the same taps.

#include "resampling/gather.cl"

constant Axis axes[AXES] = SHAPE;

#define CHANNELS (axes[4].size)
typedef JOIN(float, LANES) Lanes;

#if defined(STORE_AS_FLOAT16)
#define LOAD_LANES(cells) JOIN(vload_half, LANES)(0, (global const half *)(cells))
#define STORE_LANES(cells, values) JOIN(vstore_half, LANES)((values), 0, (global half *)(cells))
#else
#define LOAD_LANES(cells) JOIN(vload, LANES)(0, (cells))
#define STORE_LANES(cells, values) JOIN(vstore, LANES)((values), 0, (cells))
#endif

#define EACH_TAP(axis, tap) for (uint tap = 0; tap < g.taps[axis].count; tap++)

__attribute__((vec_type_hint(float4)))
kernel void resample_channels(global const element_t *restrict source,
                              global element_t *restrict target, global const Taps *restrict tables,
                              global const float *restrict weights, uint lines)
{
    if (work_item() >= lines)
        return;
    Gather g;
    find_gather((uint)work_item() * CHANNELS, axes, tables, &g);

    // The last vectors may overlap the ones before, and then write the same values again.
    for (uint next = 0; next < CHANNELS; next += VECTORS * LANES) {
        uint first[VECTORS];
        Lanes total[VECTORS], plane[VECTORS], row[VECTORS];
        UNROLLED(v, VECTORS) {
            first[v] = min(next + v * LANES, CHANNELS - LANES);
            total[v] = 0.0f;
        }
        EACH_TAP(1, z) {
            UNROLLED(v, VECTORS) plane[v] = 0.0f;
            EACH_TAP(2, y) {
                global const element_t *cells =
                    source + g.source_at + z * g.stride[1] + y * g.stride[2];
                UNROLLED(v, VECTORS) row[v] = 0.0f;
                EACH_TAP(3, x) UNROLLED(v, VECTORS)
                    row[v] += WEIGHT(g, 3, x) * LOAD_LANES(cells + x * g.stride[3] + first[v]);
                UNROLLED(v, VECTORS) plane[v] += WEIGHT(g, 2, y) * row[v];
            }
            UNROLLED(v, VECTORS) total[v] += WEIGHT(g, 1, z) * plane[v];
        }
        UNROLLED(v, VECTORS) STORE_LANES(target + g.target_at + first[v], total[v]);
    }
}
