// A GPU's gather for large, packed tensors whose last two or three axes alone are resampled.
//
// A work-group of WORKERS items makes TILE_ROWS target rows in two passes. The first combines
// source rows into a tile in local memory, with wide loads. The second combines the tile's columns.
// That is ROW_TAPS + COLUMN_TAPS steps where the plain gather takes ROW_TAPS * COLUMN_TAPS.
// A channels-last picture's row has CHANNELS cells for each pixel, and its taps lie that far apart.
// Where planes are resampled too, the first pass takes its rows from PLANE_TAPS planes.
//
// The shape is fixed at build time so that the loops unroll. WEIGHTED is 0 in nearest-neighbour
// mode, where every weight is 1. Weights are stored as [tap][index], so that neighbouring workers
// read neighbouring addresses.

#include "resampling/taps.cl"

typedef union {
    JOIN(float, LOAD_SUFFIX) all;
    float lane[LOAD_LANES];
} Loaded;

typedef union {
    JOIN(float, STORE_SUFFIX) all;
    float lane[STORE_LANES];
} Stored;

#define RESAMPLES_PLANES (SOURCE_DEPTH > 1 || DEPTH > 1)
// Rows of an odd width allow no wide access. A worker then has cells that lie APART, a row's share
// from each other, so that they still share its index arithmetic.
#define LOADS_PER_ROW ((SOURCE_WIDTH - 1) / LOAD_LANES + 1)
#define STORES_PER_ROW ((WIDTH - 1) / STORE_LANES + 1)
#define STORED(n, lane) (STORE_APART ? n + lane * STORES_PER_ROW : n * STORE_LANES + lane)
// Where a row has fewer stores than there are workers, several rows are worked on side by side.
#define ROWS_ABREAST (WORKERS > STORES_PER_ROW ? WORKERS / STORES_PER_ROW : 1)

// With SKEWED, the tile leaves a gap after every 32 cells. Workers that read every 2nd, 4th or
// 8th cell would otherwise queue at the same bank of local memory.
#define PLACE(column) ((column) + SKEWED * ((column) / 32))
#define TILE_WIDTH PLACE(SOURCE_WIDTH)

// Zeros for a tap that is not there.
INLINE Loaded load_lanes(global const element_t *row, uint load, bool is_there)
{
    Loaded loaded;
#if LOAD_APART
    UNROLLED(lane, LOAD_LANES) {
        const uint column = load + lane * LOADS_PER_ROW;
        const bool is_inside = (lane + 1) * LOADS_PER_ROW <= SOURCE_WIDTH || column < SOURCE_WIDTH;
        loaded.lane[lane] = is_there && is_inside ? LOAD(row, column) : 0.0f;
    }
#else
    const LOAD_BITS bits = is_there ? ((global const LOAD_BITS *)row)[load] : (LOAD_BITS)0;
    loaded.all = UNPACK(LOAD_SUFFIX, bits);
#endif
    return loaded;
}

__attribute__((reqd_work_group_size(WORKERS, 1, 1)))
kernel void resample_tiled(global const element_t *restrict source,
                           global element_t *restrict target, uint rows,
                           global const Taps *restrict plane_taps,
                           global const Taps *restrict row_taps,
                           global const Taps *restrict column_taps,
                           global const float *restrict plane_weights,
                           global const float *restrict row_weights,
                           global const float *restrict column_weights)
{
    local float tile[TILE_ROWS * TILE_WIDTH] __attribute__((aligned(32)));
    const uint first_row = work_group() * TILE_ROWS;
    const uint tile_rows = min(rows - first_row, (uint)TILE_ROWS);

    // tile[row, :] = sum over the row's taps of weight * source[tap, :]
#pragma unroll 4
    for (uint start = 0; start < TILE_ROWS * LOADS_PER_ROW; start += WORKERS) {
        const uint at = start + get_local_id(0);
        // Items past the tile's end repeat its last row, so that no load waits on a branch.
        const uint row = first_row + min(at / LOADS_PER_ROW, tile_rows - 1);
        const Taps taps = row_taps[row % HEIGHT];
        const uint plane = row / HEIGHT;
        Taps planes = {0, 1, 0};
        if (RESAMPLES_PLANES)
            planes = plane_taps[plane % DEPTH];
        const ulong source_plane = (ulong)(plane / DEPTH) * SOURCE_DEPTH + planes.first;
        const ulong source_row = source_plane * SOURCE_HEIGHT + taps.first;
        global const element_t *cells = source + source_row * SOURCE_WIDTH;
        const uint load = at % LOADS_PER_ROW;

        Loaded sums = {0.0f};
        for (uint layer = 0; layer < PLANE_TAPS; layer++) {
            const uint count = layer < planes.count ? taps.count : 0;
            Loaded in_plane = {0.0f};
#pragma unroll
            for (uint tap = 0; tap < ROW_TAPS; tap++) {
                const Loaded loaded = load_lanes(cells + tap * SOURCE_WIDTH, load, tap < count);
                const float weight = WEIGHTED ? row_weights[tap * HEIGHT + row % HEIGHT] : 1.0f;
                in_plane.all += weight * loaded.all;
            }
            if (WEIGHTED && RESAMPLES_PLANES)
                in_plane.all *= plane_weights[layer * DEPTH + plane % DEPTH];
            sums.all = layer > 0 ? sums.all + in_plane.all : in_plane.all;
            cells += (ulong)SOURCE_HEIGHT * SOURCE_WIDTH;
        }
        local float *line = tile + at / LOADS_PER_ROW * TILE_WIDTH;
        if (at < TILE_ROWS * LOADS_PER_ROW)
            UNROLLED(lane, LOAD_LANES) {
                if (!LOAD_APART)
                    line[PLACE(load * LOAD_LANES) + lane] = sums.lane[lane];
                else if (load + lane * LOADS_PER_ROW < SOURCE_WIDTH)
                    line[PLACE(load + lane * LOADS_PER_ROW)] = sums.lane[lane];
            }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // target[row, column] = sum over the column's taps of weight * tile[row, tap]
    for (uint at = get_local_id(0); at < STORES_PER_ROW * ROWS_ABREAST; at += WORKERS) {
        const uint store = at % STORES_PER_ROW;
        Taps taps[STORE_LANES];
        float weight[STORE_LANES][COLUMN_TAPS];
#pragma unroll
        for (uint lane = 0; lane < STORE_LANES; lane++) {
            const uint column = min(STORED(store, lane), WIDTH - 1u);
            taps[lane] = column_taps[column];
#pragma unroll
            for (uint tap = 0; tap < COLUMN_TAPS; tap++)
                weight[lane][tap] = WEIGHTED ? column_weights[tap * WIDTH + column] : 1.0f;
        }

        for (uint row = at / STORES_PER_ROW; row < tile_rows; row += ROWS_ABREAST) {
            local const float *cells = tile + row * TILE_WIDTH;
            Stored sums = {0.0f};
#pragma unroll
            for (uint lane = 0; lane < STORE_LANES; lane++)
#pragma unroll
                for (uint tap = 0; tap < COLUMN_TAPS; tap++)
                    if (tap < taps[lane].count)
                        sums.lane[lane] += weight[lane][tap] * cells[PLACE(taps[lane].first + tap * CHANNELS)];
            global element_t *line = target + (ulong)(first_row + row) * WIDTH;
#if STORE_APART
            UNROLLED(lane, STORE_LANES) if (STORED(store, lane) < WIDTH)
                STORE(line, STORED(store, lane), sums.lane[lane]);
#else
            STORE_BITS bits;
            PACK(STORE_SUFFIX, STORE_BITS, bits, sums.all);
            ((global STORE_BITS *)line)[store] = bits;
#endif
        }
    }
}
