// A convolution for CPUs, whose vectors run along the output. A work item makes TILE_CHANNELS
// channels of one tile. ITEM_CHANNELS x ITEM_VECTORS sums are in registers for a block of terms,
// which is up to BLOCK_TAPS taps on BLOCK_CHANNELS channels, and then join their totals.
//
// BACKWARD with a stride has a phase for each remainder of the output's row and column. Within a
// phase, all cells have the same taps.

#include "convolution/patches.cl"
#include "common/long_sum.cl"

typedef struct {
    int in_patch;
    index_t in_filter;
} Tap;

constant Tap taps[] = TAPS;
constant int first_taps[OUTPUT_STRIDE_Y * OUTPUT_STRIDE_X + 1] = FIRST_TAPS;

#define INPUTS conv.inputs_per_group
#define OUTPUTS conv.outputs_per_group

typedef union {
    float8 vectors[POSITIONS / 8];
    float cells[POSITIONS];
} Totals;

INLINE void add_block(Totals *totals, const float *patches, global const element_t *weights,
                      int channels, int first_tap, int end_tap, bool is_first)
{
    for (int vector = 0; vector < POSITIONS / 8; vector += ITEM_VECTORS) {
        float8 sums[ITEM_CHANNELS][ITEM_VECTORS];
        UNROLLED(i, ITEM_CHANNELS) UNROLLED(j, ITEM_VECTORS)
            sums[i][j] = 0.0f;
#pragma unroll 1
        for (int tap = first_tap; tap < end_tap; tap++) {
            const float *cells = patches + taps[tap].in_patch + 8 * vector;
            global const element_t *weight = weights + taps[tap].in_filter;
#pragma unroll UNROLL
            for (int c = 0; c < (INPUTS % BLOCK_CHANNELS ? channels : BLOCK_CHANNELS); c++) {
                UNROLLED(i, ITEM_CHANNELS) UNROLLED(j, ITEM_VECTORS)
                    sums[i][j] += LOAD(weight, i * conv.filter_output_step) * vload8(j, cells);
                cells += PATCH_CELLS;
                weight += conv.filter_input_step;
            }
        }
        if (!is_first)
            UNROLLED(i, ITEM_CHANNELS) UNROLLED(j, ITEM_VECTORS)
                sums[i][j] += totals[i].vectors[vector + j];
        UNROLLED(i, ITEM_CHANNELS) UNROLLED(j, ITEM_VECTORS)
            totals[i].vectors[vector + j] = sums[i][j];
    }
}

// BACKWARD has no padding, so an infinite weight must not meet the border's zeros.
float without_border(global const element_t *inputs, global const element_t *weights, index_t y,
                     index_t x)
{
    LongSum sum = EMPTY_SUM;
    for (index_t ky = 0; ky < conv.height.filter_size; ky++)
        for (index_t kx = 0; kx < conv.width.filter_size; kx++) {
            const index_t row = source_of(&conv.height, y, ky, true);
            const index_t column = source_of(&conv.width, x, kx, true);
            const index_t cell = row * conv.height.input_step + column * conv.width.input_step;
            const index_t weight = tap_offset(&conv.height, ky, conv.is_flipped)
                                 + tap_offset(&conv.width, kx, conv.is_flipped);
            for (index_t c = 0; row != NO_TERM && column != NO_TERM && c < INPUTS; c++)
                add_term(&sum, LOAD(inputs, cell + c * conv.input_channel_step)
                                   * LOAD(weights, weight + c * conv.filter_input_step));
        }
    return sum_value(&sum);
}

INLINE bool has_nan(const Totals *totals)
{
    int8 found = 0;
    for (int vector = 0; vector < POSITIONS / 8; vector++)
        found |= totals->vectors[vector] != totals->vectors[vector];
    return any(found);
}

INLINE void finish_row(global element_t *to, const float *sums, int count, float bias,
                       global const float *fused)
{
    const index_t step = OUTPUT_STRIDE_X * conv.width.output_step;
    if (count < 8) {
        for (int at = 0; at < count; at++)
            STORE(to, at * step, FUSED(sums[at] + bias, fused));
        return;
    }
    for (int next = 0; next < count; next += 8) {
        const long at = min(next, count - 8);
        Eight results = {vload8(0, sums + at) + bias};
        FUSE_VECTOR(float8, results.all, fused);
        UNROLLED(i, 8)
            STORE(to + at * step, i * step, results.lane[i]);
    }
}

// Where the channels do not come out even, the last item steps back to overlap the one before.
INLINE index_t first_of_item(index_t channel)
{
    return min(channel, OUTPUTS - ITEM_CHANNELS);
}

CONVOLUTION_KERNEL(convolution_serial)
{
    uint rest = work_group();
    const index_t first = take_index(&rest, CEIL_DIV(OUTPUTS, TILE_CHANNELS)) * TILE_CHANNELS;
    const index_t left = take_index(&rest, TILES_ACROSS) * TILE_WIDTH;
    const index_t top = take_index(&rest, TILES_DOWN) * TILE_HEIGHT;
    const index_t group = take_index(&rest, conv.output_channels / OUTPUTS), batch = rest;
    const int outputs = min((index_t)TILE_CHANNELS, OUTPUTS - first);
    input += batch * conv.input_batch_step + group * INPUTS * conv.input_channel_step;
    filter += group * conv.filter_group_step;

    float patches[BLOCK_CHANNELS * PATCH_CELLS] __attribute__((aligned(32)));
    Totals totals[TILE_CHANNELS];
    clear(patches, BLOCK_CHANNELS * PATCH_CELLS);

    for (int phase = 0; phase < OUTPUT_STRIDE_Y * OUTPUT_STRIDE_X; phase++) {
        const int first_tap = first_taps[phase], end_tap = first_taps[phase + 1];
        for (int o = 0; first_tap == end_tap && o < TILE_CHANNELS; o++)
            clear(totals[o].cells, POSITIONS);
        for (index_t c = 0; first_tap < end_tap && c < INPUTS; c += BLOCK_CHANNELS) {
            const int channels = min((index_t)BLOCK_CHANNELS, INPUTS - c);
            for (int n = 0; n < channels; n++)
                fill_patch(patches + n * PATCH_CELLS, input + (c + n) * conv.input_channel_step,
                           top, left);
            for (int o = 0; o < outputs; o += ITEM_CHANNELS)
                for (int tap = first_tap; tap < end_tap; tap += BLOCK_TAPS)
                    add_block(totals + o, patches,
                              filter + first_of_item(first + o) * conv.filter_output_step
                                  + c * conv.filter_input_step,
                              channels, tap, min(tap + BLOCK_TAPS, end_tap),
                              c == 0 && tap == first_tap);
        }

        const index_t y = top * OUTPUT_STRIDE_Y + phase / OUTPUT_STRIDE_X;
        const index_t x = left * OUTPUT_STRIDE_X + phase % OUTPUT_STRIDE_X;
        const int rows = count_below(conv.height.output_size, y, OUTPUT_STRIDE_Y, TILE_HEIGHT);
        const int count = count_below(conv.width.output_size, x, OUTPUT_STRIDE_X, TILE_WIDTH);
        for (int o = 0; o < outputs; o++) {
            const int item = o - o % ITEM_CHANNELS;
            Totals *sums = totals + o + (first + item - first_of_item(first + item));
            const index_t channel = group * OUTPUTS + first + o;
            if (conv.is_backward && has_nan(sums))
                for (int row = 0; row < rows; row++)
                    for (int column = 0; column < count; column++)
                        if (isnan(sums->cells[row * PITCH + column]))
                            sums->cells[row * PITCH + column] = without_border(
                                input, filter + (first + o) * conv.filter_output_step,
                                y + row * OUTPUT_STRIDE_Y, x + column * OUTPUT_STRIDE_X);
            const float added = HAS_BIAS ? LOAD(bias, channel * conv.bias_step) : 0.0f;
            for (int row = 0; row < rows; row++)
                finish_row(
                    output + output_offset(&conv, batch, channel, 0, y + row * OUTPUT_STRIDE_Y, x),
                    sums->cells + row * PITCH, count, added, fused);
        }
    }
}
