// A convolution as one product for each group of channels. A row is an output channel, a column is
// a position in the batch, and a term is one input channel under one tap of the filter. The matrix
// of windows is never built.

#include "convolution/shape.cl"

constant Convolution conv = SHAPE;

typedef struct {
    index_t outer, z, y, x;
} Place;

// A run is one tap. With few channels, such runs would not fill a tile, so there is one for all.
// It goes through the channels of each tap or, with TAPS_COME_FIRST, the taps of each channel.
INLINE void find_term(uint run, index_t k, Place *term)
{
#if defined(TAPS_COME_FIRST)
    uint tap = k;
#else
    const bool run_is_tap = RUN_LENGTH == conv.inputs_per_group;
    uint tap = run_is_tap ? run : k;
    term->outer = run_is_tap ? k : take_index(&tap, conv.inputs_per_group);
#endif
    term->x = take_index(&tap, conv.width.filter_size);
    term->y = take_index(&tap, conv.height.filter_size);
    term->z = take_index(&tap, conv.depth.filter_size);
#if defined(TAPS_COME_FIRST)
    term->outer = tap;
#endif
}

INLINE void find_position(uint column, Place *position)
{
    position->x = take_index(&column, conv.width.output_size);
    position->y = take_index(&column, conv.height.output_size);
    position->z = take_index(&column, conv.depth.output_size);
    position->outer = column;
}

INLINE index_t weight_at(index_t group, index_t row, uint run, index_t k)
{
    Place term;
    find_term(run, k, &term);
    return group * conv.filter_group_step + row * conv.filter_output_step
         + tap_offset(&conv.depth, term.z, conv.is_flipped)
         + tap_offset(&conv.height, term.y, conv.is_flipped)
         + tap_offset(&conv.width, term.x, conv.is_flipped)
         + term.outer * conv.filter_input_step;
}

// Whether the term falls on a cell of the input, and if so where.
INLINE bool find_source(index_t group, index_t column, uint run, index_t k, index_t *source)
{
    Place term, position;
    find_term(run, k, &term);
    find_position(column, &position);
    const index_t z = source_of(&conv.depth, position.z, term.z, conv.is_backward);
    const index_t y = source_of(&conv.height, position.y, term.y, conv.is_backward);
    const index_t x = source_of(&conv.width, position.x, term.x, conv.is_backward);
    const index_t channel = group * conv.inputs_per_group + term.outer;
    *source = position.outer * conv.input_batch_step + z * conv.depth.input_step
            + y * conv.height.input_step + x * conv.width.input_step
            + channel * conv.input_channel_step;
    return (z | y | x) >= 0;
}
