// A 1D or 2D convolution for GPUs, with no matrix in between. A worker keeps the sums of ITEM_OUTPUTS
// channels by ITEM_ROWS rows in registers, so a cell that it loads serves a whole column of taps in
// each of those channels. Its neighbours have the next columns, and a work-group shares its weights.
//
// Going BACKWARD with a stride, the cells of one stride's width have different taps. A worker then
// has ITEM_COLUMNS of them, so that all workers do the same, and none multiplies by a gap.

#include "convolution/shape.cl"

constant Convolution conv = SHAPE;

#define TAPS (TAP_ROWS * TAP_COLUMNS)
#define EACH_SUM UNROLLED(i, ITEM_ROWS) UNROLLED(j, ITEM_COLUMNS) UNROLLED(o, ITEM_OUTPUTS)
typedef float Sums[ITEM_ROWS][ITEM_COLUMNS][ITEM_OUTPUTS];
// Totals are seldom touched. Where they are many, `volatile` keeps them out of the registers.
#if TOTALS_ARE_IN_MEMORY
typedef volatile Sums Totals;
#else
typedef Sums Totals;
#endif

typedef struct {
    index_t batch, group, first_output, y, x;
    // The input cell that belongs to y and x, were there no padding.
    index_t source_y, source_x;
} Item;

// Whether a tap joins the item's nth cell on an axis to the input, and how far from its source.
INLINE bool find_shift(int n, int tap, int stride, int dilation, int padding, int *shift)
{
    const int offset = tap * dilation - padding;
    *shift = IS_BACKWARD ? (n - offset) / stride : n * stride + offset;
    return !IS_BACKWARD || (n - offset) % stride == 0;
}

// For BLOCK_CHANNELS input channels, each tap's weights side by side.
INLINE void copy_weights(global const element_t *filter, const Item *item, int first_channel,
                         local float *weights)
{
#pragma unroll 4
    for (uint n = get_local_id(0); n < BLOCK_CHANNELS * TAPS * ITEM_OUTPUTS; n += WORKERS) {
        uint rest = n;
        const index_t output = item->first_output + take_index(&rest, ITEM_OUTPUTS);
        const index_t x = take_index(&rest, TAP_COLUMNS), y = take_index(&rest, TAP_ROWS);
        const index_t channel = first_channel + rest;
        const index_t at = item->group * conv.filter_group_step + output * conv.filter_output_step
                         + channel * conv.filter_input_step
                         + tap_offset(&conv.height, y, conv.is_flipped)
                         + tap_offset(&conv.width, x, conv.is_flipped);
        const bool is_real = output < conv.outputs_per_group && channel < conv.inputs_per_group;
        weights[n] = is_real ? LOAD(filter, at) : 0.0f;
    }
}

// One column of taps, over one input channel.
INLINE void add_column(global const element_t *plane, local const float *weights, const Item *item,
                       int tap_x, Sums sums)
{
    UNROLLED(j, ITEM_COLUMNS) {
        int shift;
        if (!find_shift(j, tap_x, STEPS_ACROSS, &shift))
            continue;
        const index_t x = item->source_x + shift;
        float cells[PATCH_ROWS];
        UNROLLED(n, PATCH_ROWS) {
            const index_t y = item->source_y + FIRST_ROW + n;
            const index_t at = y * conv.height.input_step + x * conv.width.input_step;
            const bool is_inside = y >= 0 && y < conv.height.input_size
                                && x >= 0 && x < conv.width.input_size;
            cells[n] = is_inside ? LOAD(plane, at) : 0.0f;
        }
        UNROLLED(tap_y, TAP_ROWS) UNROLLED(o, ITEM_OUTPUTS) {
            const float weight = weights[(tap_y * TAP_COLUMNS + tap_x) * ITEM_OUTPUTS + o];
            UNROLLED(i, ITEM_ROWS) if (find_shift(i, tap_y, STEPS_DOWN, &shift))
                sums[i][j][o] += weight * cells[shift - FIRST_ROW];
        }
    }
}

// Terms are added in blocks, and the blocks to a total, which keeps long sums accurate.
INLINE void close_block(Sums block, Totals totals)
{
    EACH_SUM {
        totals[i][j][o] += block[i][j][o];
        block[i][j][o] = 0.0f;
    }
}

__attribute__((reqd_work_group_size(WORKERS, 1, 1)))
kernel void convolution_direct(global const element_t *input, global const element_t *filter,
                               global const element_t *bias, global element_t *output,
                               global const float *fused)
{
    local float weights[BLOCK_CHANNELS * TAPS * ITEM_OUTPUTS] __attribute__((aligned(16)));
    // Neighbouring work-groups read the same input, for other output channels.
    Item item;
    uint rest = work_group();
    item.first_output = ITEM_OUTPUTS * take_index(&rest, OUTPUT_BLOCKS);
    uint place = take_index(&rest, (PLACES - 1) / WORKERS + 1) * WORKERS + get_local_id(0);
    item.group = rest;
    const bool is_spare = place >= PLACES;
    place = min(place, PLACES - 1u);
    item.x = ITEM_COLUMNS * take_index(&place, (conv.width.output_size - 1) / ITEM_COLUMNS + 1);
    item.y = ITEM_ROWS * take_index(&place, (conv.height.output_size - 1) / ITEM_ROWS + 1);
    item.batch = place;
    item.source_y = IS_BACKWARD ? item.y / conv.height.stride : item.y * conv.height.stride;
    item.source_x = IS_BACKWARD ? item.x / conv.width.stride : item.x * conv.width.stride;
    input += item.batch * conv.input_batch_step
           + item.group * conv.inputs_per_group * conv.input_channel_step;

    Sums block = {{{0}}};
    Totals totals;
    EACH_SUM
        totals[i][j][o] = 0.0f;
#pragma unroll 1
    for (int first = 0; first < conv.inputs_per_group; first += BLOCK_CHANNELS) {
        barrier(CLK_LOCAL_MEM_FENCE);
        copy_weights(filter, &item, first, weights);
        barrier(CLK_LOCAL_MEM_FENCE);
        const int channels = min((index_t)BLOCK_CHANNELS, conv.inputs_per_group - first);
#pragma unroll CHANNELS_UNROLLED
        for (int c = 0; c < channels; c++) {
#pragma unroll COLUMNS_UNROLLED
            for (int tap_x = 0; tap_x < TAP_COLUMNS; tap_x++) {
                add_column(input + (first + c) * conv.input_channel_step,
                           weights + c * TAPS * ITEM_OUTPUTS, &item, tap_x, block);
                if (BLOCKS_ARE_COLUMNS)
                    close_block(block, totals);
            }
        }
        if (!BLOCKS_ARE_COLUMNS)
            close_block(block, totals);
    }

    UNROLLED(o, ITEM_OUTPUTS) if (!is_spare && item.first_output + o < conv.outputs_per_group) {
        const index_t channel = item.group * conv.outputs_per_group + item.first_output + o;
        const float offset = HAS_BIAS ? LOAD(bias, channel * conv.bias_step) : 0.0f;
        UNROLLED(i, ITEM_ROWS) UNROLLED(j, ITEM_COLUMNS)
            if (item.y + i < conv.height.output_size && item.x + j < conv.width.output_size) {
                const index_t target =
                    output_offset(&conv, item.batch, channel, 0, item.y + i, item.x + j);
                STORE(output, target, FUSED(totals[i][j][o] + offset, fused));
            }
    }
}
