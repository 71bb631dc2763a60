// Convolution in both directions, with one work item for each output cell. There are always three
// spatial axes: a 1D or 2D convolution has leading ones of size 1.

// Steps are tensor strides, in elements. `stride` is how far the filter moves.
typedef struct {
    uint input_size, filter_size, output_size;
    uint summed_size;  // output cells from here on are FORWARD's OutputPadding, and have no terms
    uint stride, dilation, start_padding;
    uint input_step, filter_step, output_step;
} Axis;

typedef struct {
    Axis depth, height, width;
    uint is_backward, is_flipped;
    uint output_channels, inputs_per_group, outputs_per_group;
    uint input_batch_step, input_channel_step, output_batch_step, output_channel_step;
    uint filter_input_step, filter_output_step, bias_step;
} Convolution;

#define IN_PADDING (-1)
#define NO_TERM (-2)

// The input index that a tap of the filter joins to output index `o`.
long source_of(global const Axis *axis, uint o, uint tap, bool is_backward)
{
    if (o >= axis->summed_size)
        return NO_TERM;
    const long shift = (long)tap * axis->dilation - axis->start_padding;
    if (!is_backward) {
        const long i = (long)o * axis->stride + shift;
        return i >= 0 && i < axis->input_size ? i : IN_PADDING;
    }
    // The same equation with the tensors exchanged: o = i * stride + shift.
    const long distance = o - shift;
    if (distance < 0 || distance % axis->stride != 0)
        return NO_TERM;
    const long i = distance / axis->stride;
    return i < axis->input_size ? i : NO_TERM;
}

ulong tap_offset(global const Axis *axis, uint tap, bool is_flipped)
{
    return (ulong)(is_flipped ? axis->filter_size - 1 - tap : tap) * axis->filter_step;
}

// Takes the fastest-moving index off a row-major cell number.
uint take_index(uint *cell, uint size)
{
    const uint index = *cell % size;
    *cell /= size;
    return index;
}

// bias may be null.
kernel void convolution(global const element_t *input, global const element_t *filter,
                        global const element_t *bias, global element_t *output,
                        global const Convolution *conv, global const float *fused, uint count)
{
    if (work_item() >= count)
        return;
    global const Axis *depth = &conv->depth, *height = &conv->height, *width = &conv->width;
    uint cell = work_item();
    const uint ox = take_index(&cell, width->output_size);
    const uint oy = take_index(&cell, height->output_size);
    const uint oz = take_index(&cell, depth->output_size);
    const uint channel = take_index(&cell, conv->output_channels);
    const ulong batch = cell;

    const ulong first_channel = channel / conv->outputs_per_group * conv->inputs_per_group;
    const ulong first_input = batch * conv->input_batch_step
                            + first_channel * conv->input_channel_step;
    // The filter's first axis runs through all groups: over outputs, or in BACKWARD over inputs.
    const ulong first_weight = conv->is_backward
        ? first_channel * conv->filter_input_step
            + (ulong)(channel % conv->outputs_per_group) * conv->filter_output_step
        : (ulong)channel * conv->filter_output_step;

    LongSum sum = EMPTY_SUM;
    for (uint kz = 0; kz < depth->filter_size; kz++) {
        const long z = source_of(depth, oz, kz, conv->is_backward);
        for (uint ky = 0; z != NO_TERM && ky < height->filter_size; ky++) {
            const long y = source_of(height, oy, ky, conv->is_backward);
            for (uint kx = 0; y != NO_TERM && kx < width->filter_size; kx++) {
                const long x = source_of(width, ox, kx, conv->is_backward);
                if (x == NO_TERM)
                    continue;
                const bool is_padding = z == IN_PADDING || y == IN_PADDING || x == IN_PADDING;
                ulong source = first_input + (ulong)z * depth->input_step
                             + (ulong)y * height->input_step + (ulong)x * width->input_step;
                ulong weight = first_weight + tap_offset(depth, kz, conv->is_flipped)
                             + tap_offset(height, ky, conv->is_flipped)
                             + tap_offset(width, kx, conv->is_flipped);
                for (uint c = 0; c < conv->inputs_per_group; c++) {
                    const float value = is_padding ? 0.0f : LOAD(input, source);
                    add_term(&sum, value * LOAD(filter, weight));
                    source += conv->input_channel_step;
                    weight += conv->filter_input_step;
                }
            }
        }
    }
    if (bias)
        add_term(&sum, LOAD(bias, (ulong)channel * conv->bias_step));

    const ulong target = batch * conv->output_batch_step
                       + (ulong)channel * conv->output_channel_step
                       + (ulong)oz * depth->output_step + (ulong)oy * height->output_step
                       + (ulong)ox * width->output_step;
    const float total = sum_value(&sum);
    STORE(output, target, FUSED(total, fused));
}
