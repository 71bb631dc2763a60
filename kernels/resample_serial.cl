// The two passes of resample_tiled.cl for a CPU, where one work item makes eight target rows.
//
// Combining rows is vector work as it stands. Combining columns is not, so the eight rows are
// turned on their side for it: each column is then one vector, and the result is turned back.

#define SOURCE_BLOCKS ((SOURCE_WIDTH + 7) / 8)
#define RESAMPLES_PLANES (SOURCE_DEPTH > 1 || DEPTH > 1)
#define ZEROS (8 * SOURCE_BLOCKS) // the column that an absent tap reads

#if defined(STORE_AS_FLOAT16)
#define LOAD_EIGHT(tensor, block) vload_half8((block), (global const half *)(tensor))
#define STORE_EIGHT(tensor, values) vstore_half8((values), 0, (global half *)(tensor))
#else
#define LOAD_EIGHT(tensor, block) vload8((block), (tensor))
#define STORE_EIGHT(tensor, values) vstore8((values), 0, (tensor))
#endif

typedef union {
    float8 all;
    float lane[8];
} Eight;

// Three rounds of shuffles, each of which processors have an instruction for.
INLINE void transpose(const float8 *rows, float8 *columns)
{
    float8 pairs[8], quads[8];
    UNROLLED(i, 4) {
        const float8 a = rows[2 * i], b = rows[2 * i + 1];
        pairs[2 * i] = (float8)(a.s0, b.s0, a.s1, b.s1, a.s4, b.s4, a.s5, b.s5);
        pairs[2 * i + 1] = (float8)(a.s2, b.s2, a.s3, b.s3, a.s6, b.s6, a.s7, b.s7);
    }
    UNROLLED(i, 4) {
        const float8 a = pairs[i / 2 * 4 + i % 2], b = pairs[i / 2 * 4 + i % 2 + 2];
        quads[2 * i] = (float8)(a.s01, b.s01, a.s45, b.s45);
        quads[2 * i + 1] = (float8)(a.s23, b.s23, a.s67, b.s67);
    }
    UNROLLED(i, 4) {
        columns[i] = (float8)(quads[i].lo, quads[i + 4].lo);
        columns[i + 4] = (float8)(quads[i].hi, quads[i + 4].hi);
    }
}

// sums = the weighted sum of `count` source rows, whose weights lie HEIGHT apart.
INLINE void combine_rows(global const element_t *source, uint count, global const float *weights,
                         float8 *sums)
{
    for (int block = 0; block < SOURCE_BLOCKS; block++)
        sums[block] = 0.0f;
    for (uint tap = 0; tap < count; tap++, source += SOURCE_WIDTH) {
        const float weight = WEIGHTED ? weights[tap * HEIGHT] : 1.0f;
        for (int block = 0; block < SOURCE_WIDTH / 8; block++)
            sums[block] += weight * LOAD_EIGHT(source, block);
        Eight rest = {0.0f};
        UNROLLED(i, SOURCE_WIDTH % 8)
            rest.lane[i] = LOAD(source, SOURCE_WIDTH / 8 * 8 + i);
        if (SOURCE_WIDTH % 8)
            sums[SOURCE_BLOCKS - 1] += weight * rest.all;
    }
}

__attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(float4)))
kernel void resample_serial(global const element_t *restrict source,
                            global element_t *restrict target, uint rows,
                            global const Taps *restrict plane_taps,
                            global const Taps *restrict row_taps,
                            global const Taps *restrict column_taps,
                            global const float *restrict plane_weights,
                            global const float *restrict row_weights,
                            global const float *restrict column_weights)
{
    const uint first_row = get_group_id(0) * 8, own_rows = min(rows - first_row, 8u);
    float8 lines[8][SOURCE_BLOCKS], columns[ZEROS + 1];

    for (uint r = 0; r < 8; r++) {
        const uint row = first_row + min(r, own_rows - 1), plane = row / HEIGHT;
        const Taps taps = row_taps[row % HEIGHT];
        global const float *weights = row_weights + row % HEIGHT;
#if RESAMPLES_PLANES
        const Taps planes = plane_taps[plane % DEPTH];
        for (int block = 0; block < SOURCE_BLOCKS; block++)
            lines[r][block] = 0.0f;
        for (uint layer = 0; layer < planes.count; layer++) {
            const ulong from = (ulong)(plane / DEPTH) * SOURCE_DEPTH + planes.first + layer;
            combine_rows(source + (from * SOURCE_HEIGHT + taps.first) * SOURCE_WIDTH, taps.count,
                         weights, columns);
            for (int block = 0; block < SOURCE_BLOCKS; block++)
                lines[r][block] += plane_weights[layer * DEPTH + plane % DEPTH] * columns[block];
        }
#else
        combine_rows(source + ((ulong)plane * SOURCE_HEIGHT + taps.first) * SOURCE_WIDTH, taps.count,
                     weights, lines[r]);
#endif
    }

    for (int block = 0; block < SOURCE_BLOCKS; block++) {
        float8 square[8];
        UNROLLED(r, 8) square[r] = lines[r][block];
        transpose(square, &columns[8 * block]);
    }
    columns[ZEROS] = 0.0f;

    target += (ulong)first_row * WIDTH;
    for (uint first = 0; first < WIDTH; first += 8) {
        float8 sums[8], results[8];
        UNROLLED(i, 8) {
            const uint column = WIDTH % 8 ? min(first + i, WIDTH - 1u) : first + i;
            const Taps taps = column_taps[column];
            sums[i] = 0.0f;
            UNROLLED(tap, COLUMN_TAPS) {
                const float weight = WEIGHTED ? column_weights[tap * WIDTH + column] : 1.0f;
                sums[i] += weight * columns[tap < taps.count ? taps.first + tap : ZEROS];
            }
        }
        transpose(sums, results);
        if (own_rows == 8 && first + 8 <= WIDTH) {
            UNROLLED(r, 8) STORE_EIGHT(target + r * WIDTH + first, results[r]);
            continue;
        }
        Eight edge[8];
        UNROLLED(r, 8) edge[r].all = results[r];
        for (uint r = 0; r < own_rows; r++)
            for (uint i = 0; i < min(WIDTH - first, 8u); i++)
                STORE(target, r * WIDTH + first + i, edge[r].lane[i]);
    }
}
