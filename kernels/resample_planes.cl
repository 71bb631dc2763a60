// The gather for large, packed tensors whose last two axes alone are resampled.
//
// ROW_TAPS and COLUMN_TAPS, the longest tap lists, are fixed at build time so that the loops
// unroll. A work item computes the same cell of PLANES planes, which share its taps and weights.
// WEIGHTED is 0 in nearest-neighbour mode, where every weight is 1.

kernel void resample_planes(global const element_t *restrict source,
                            global element_t *restrict target, uint planes,
                            uint source_height, uint source_width, uint height, uint width,
                            global const Taps *restrict tables,
                            global const float *restrict weights)
{
    const uint cells = height * width;
    if (work_item() >= ((ulong)planes + PLANES - 1) / PLANES * cells)
        return;

    const uint first_plane = (uint)work_item() / cells * PLANES;
    const uint cell = (uint)work_item() % cells;
    const Taps rows = tables[cell / width];
    const Taps columns = tables[height + cell % width];

    float column_weight[COLUMN_TAPS];
#pragma unroll
    for (uint w = 0; w < COLUMN_TAPS; w++)
        column_weight[w] = WEIGHTED && w < columns.count ? weights[columns.weights_at + w] : 1.0f;

    // Planes past the end read the last one again, and are not stored.
    const uint planes_left = planes - first_plane;
    global const element_t *corner[PLANES];
    float sum[PLANES];
#pragma unroll
    for (uint p = 0; p < PLANES; p++) {
        const ulong plane = first_plane + min(p, planes_left - 1);
        corner[p] = source + (plane * source_height + rows.first) * source_width + columns.first;
        sum[p] = 0.0f;
    }

#pragma unroll
    for (uint h = 0; h < ROW_TAPS; h++) {
        const float row_weight = WEIGHTED && h < rows.count ? weights[rows.weights_at + h] : 1.0f;
#pragma unroll
        for (uint p = 0; p < PLANES; p++) {
            global const element_t *row = corner[p] + (ulong)h * source_width;
            float row_sum = 0.0f;
#pragma unroll
            for (uint w = 0; w < COLUMN_TAPS; w++) {
                const bool is_tap = h < rows.count && w < columns.count;
                row_sum += column_weight[w] * (is_tap ? LOAD(global, row, w) : 0.0f);
            }
            sum[p] += row_weight * row_sum;
        }
    }

#pragma unroll
    for (uint p = 0; p < PLANES; p++)
        if (p < planes_left)
            STORE(global, target, (ulong)(first_plane + p) * cells + cell, sum[p]);
}
