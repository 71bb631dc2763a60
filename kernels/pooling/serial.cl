// Pooling for CPUs, on rows without gaps. A work item has a plane to itself, so a gradient can be
// added where it belongs, in place of being gathered.

#include "pooling/windows.cl"
#include "common/eights.cl"

#define DOWN (&fixed_shape.axes[1])
#define ACROSS (&fixed_shape.axes[2])
#define PLANE_KERNEL \
    __attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(float8))) kernel void

// A gradient's sums grow in the output. FLOAT16 would round them, so then they grow on the stack.
#if defined(STORE_AS_FLOAT16)
#define SUMS_AT private
#define SUMS_STEP INPUT_WIDTH
#define DECLARE_SUMS float sums[IS_GRADIENT ? INPUT_HEIGHT * INPUT_WIDTH : 1]
#else
#define SUMS_AT global
#define SUMS_STEP fixed_shape.strides[TARGET].y
#define DECLARE_SUMS global float *sums = target + row_of(TARGET, 0)
#endif

// Where a row of this work item's plane starts.
INLINE index_t row_of(int tensor, index_t y)
{
    const Place plane = {work_group() / fixed_shape.sizes.channel,
                         work_group() % fixed_shape.sizes.channel};
    return offset_at(&fixed_shape, tensor, &plane, 0, y, 0);
}

INLINE void clear_plane(SUMS_AT float *sums)
{
    for (index_t y = 0; y < DOWN->input_size; y++) {
        SUMS_AT float *row = sums + y * SUMS_STEP;
        for (long x = 0; x + 8 <= ACROSS->input_size; x += 8)
            vstore8((float8)0.0f, 0, row + x);
        for (long x = ACROSS->input_size / 8 * 8; x < ACROSS->input_size; x++)
            row[x] = 0.0f;
    }
}

INLINE void store_plane(SUMS_AT const float *sums, global element_t *target)
{
#if defined(STORE_AS_FLOAT16)
    for (index_t y = 0; y < INPUT_HEIGHT; y++, sums += INPUT_WIDTH) {
        global element_t *row = target + row_of(TARGET, y);
        for (long x = 0; x + 8 <= INPUT_WIDTH; x += 8)
            STORE_EIGHT(row + x, vload8(0, sums + x));
        for (long x = INPUT_WIDTH / 8 * 8; x < INPUT_WIDTH; x++)
            STORE(row, x, sums[x]);
    }
#endif
}

INLINE float8 eight_cells(global const element_t *row, int8 x, int stride)
{
    if (stride == 1)
        return LOAD_EIGHT(row + x.s0, 0);
    if (stride == 2)
        return (float8)(LOAD_EIGHT(row + x.s0, 0).even, LOAD_EIGHT(row + x.s0 + 7, 0).odd);
    const element_t cells[8] = {row[x.s0], row[x.s1], row[x.s2], row[x.s3],
                                row[x.s4], row[x.s5], row[x.s6], row[x.s7]};
    const JOIN(ELEMENT, 8) bits = vload8(0, cells);
    return UNPACK(8, bits);
}

// The largest cells of eight neighbouring windows, and their offsets from the first row's start.
// A cell of the padding counts as the real one beside it, which it can never beat.
INLINE void find_winners(global const element_t *input, const Run *rows, index_t window,
                         float8 *best, int8 *winners)
{
    const int stride = ACROSS->stride, origin = origin_of(ACROSS, window);
    const int8 origins = origin + stride * (int8)(0, 1, 2, 3, 4, 5, 6, 7);
    const bool are_inside = origin >= 0 && origins.s7 + ACROSS->window_size <= ACROSS->input_size;
    *best = -INFINITY;
    *winners = clamp(origins, (int8)0, (int8)(ACROSS->input_size - 1));
    for (index_t y = rows->first; y <= rows->last; y++) {
        global const element_t *row = input + row_of(SOURCE, y);
        UNROLLED(tap, ACROSS->window_size) {
            const int8 x = clamp(origins + tap, (int8)0, (int8)(ACROSS->input_size - 1));
            const float8 values = eight_cells(row, x, are_inside ? stride : 0);
            // The first of equal values wins, and the first NaN beats every number.
            const int8 wins = ~(values <= *best) & (*best == *best);
            *best = wins ? values : *best;
            *winners = wins ? x + (int)((y - rows->first) * SUMS_STEP) : *winners;
        }
    }
}

// Without `dy` it writes the maxima, and with it their gradient.
PLANE_KERNEL max_pooling_serial(global const element_t *restrict input,
                                global const element_t *restrict dy,
                                global element_t *restrict target)
{
    DECLARE_SUMS;
    if (IS_GRADIENT)
        clear_plane(sums);
    for (index_t y = 0; y < DOWN->output_size; y++) {
        Run rows;
        positions_in(DOWN, y, &rows);
        for (long x = 0; x < ACROSS->output_size; x += 8) {
            Eight best, own;
            union { int8 all; int lane[8]; } winners;
            find_winners(input, &rows, x, &best.all, &winners.all);
            const bool is_whole = ACROSS->output_size % 8 == 0 || x + 8 <= ACROSS->output_size;
            const index_t at = row_of(IS_GRADIENT ? INDICES : TARGET, y) + x;
            if (is_whole && IS_GRADIENT)
                own.all = LOAD_EIGHT(dy + at, 0);
            else if (is_whole)
                STORE_EIGHT(target + at, best.all);
            UNROLLED(i, 8) if (is_whole ? IS_GRADIENT : x + i < ACROSS->output_size) {
                if (IS_GRADIENT)
                    sums[rows.first * SUMS_STEP + winners.lane[i]] +=
                        is_whole ? own.lane[i] : LOAD(dy, at + i);
                else
                    STORE(target, at + i, best.lane[i]);
            }
        }
    }
    if (IS_GRADIENT)
        store_plane(sums, target);
}

PLANE_KERNEL average_pooling_grad_serial(global const element_t *restrict unused,
                                         global const element_t *restrict dy,
                                         global element_t *restrict target)
{
    DECLARE_SUMS;
    clear_plane(sums);
    for (index_t y = 0; y < DOWN->output_size; y++) {
        // What one row of windows gives to each of the rows under it.
        float shares[INPUT_WIDTH] = {0.0f};
        const float height = counted_along(&fixed_shape, 1, y);
        for (index_t x = 0; x < ACROSS->output_size; x++) {
            const float cells = height * counted_along(&fixed_shape, 2, x);
            const float share = LOAD(dy, row_of(INDICES, y) + x) / cells;
            UNROLLED(tap, ACROSS->window_size) {
                const index_t column = origin_of(ACROSS, x) + tap;
                if (column >= 0 && column < INPUT_WIDTH)
                    shares[column] += share;
            }
        }
        Run rows;
        positions_in(DOWN, y, &rows);
        for (index_t row = rows.first; row <= rows.last; row++) {
            SUMS_AT float *to = sums + row * SUMS_STEP;
            for (long x = 0; x + 8 <= INPUT_WIDTH; x += 8)
                vstore8(vload8(0, to + x) + vload8(0, shares + x), 0, to + x);
            for (long x = INPUT_WIDTH / 8 * 8; x < INPUT_WIDTH; x++)
                to[x] += shares[x];
        }
    }
    store_plane(sums, target);
}
