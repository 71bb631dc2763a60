// The copies and paddings of movement/movement.cl for GPUs, built for one shape. A work item has
// HELD cells under way, a work-group's width apart. Where neighbours stay together, an element_t is
// a vector of them.

#include "movement/movement.cl"

constant PaddedAxis axes[RANK] = SHAPE;

// False for a cell of constant padding.
INLINE bool find_cell(uint cell, long *from, long *to)
{
    bool has_source = true;
    UNROLLED(n, RANK) {
        constant PaddedAxis *axis = &axes[RANK - 1 - n];
        const index_t index = take_index(&cell, axis->output_size), size = axis->input_size;
        index_t i = index - (index_t)axis->start_padding;
        if (axis->output_size > size && (i < 0 || i >= size)) {
            has_source = MODE != PAD_CONSTANT;
            i = repeated_cell(i, size, MODE);
        }
        *from += i * (index_t)axis->input_stride;
        *to += index * (index_t)axis->output_stride;
    }
    return has_source;
}

kernel void move_shaped(global const element_t *source, global element_t *target, long source_start,
                        long target_start, global const element_t *padding)
{
    const ulong step = get_local_size(0), first = work_group() * step * HELD + get_local_id(0);
    element_t cells[HELD];
    long targets[HELD];
    UNROLLED(n, HELD) {
        long from = source_start;
        targets[n] = target_start;
        const bool has_source = find_cell(min(first + n * step, CELLS - 1ul), &from, &targets[n]);
        cells[n] = *(has_source ? source + from : padding);
    }
    UNROLLED(n, HELD) if (first + n * step < CELLS)
        target[targets[n]] = cells[n];
}
