// Softmax for CPUs, of rows without gaps. A work item goes over its row three times, in vectors.

#include "common/layout.cl"
#include "common/eights.cl"
#include "common/long_sum.cl"

#define EIGHTS (MEMBERS / 8)
// FLOAT32 can keep its exponentials in the output, and FLOAT16 works them out again.
#define KEEPS (sizeof(element_t) == sizeof(float))

// The cells that fill no vector, and then copies of `filler`.
INLINE float8 last_cells(global const element_t *row, float filler)
{
    Eight cells;
    UNROLLED(i, 8)
        cells.lane[i] = i < MEMBERS % 8 ? LOAD(row, 8 * EIGHTS + i) : filler;
    return cells.all;
}

INLINE float sum_of(float8 v)
{
    const float4 fours = v.lo + v.hi;
    return (fours.x + fours.z) + (fours.y + fours.w);
}

__attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(float8)))
kernel void softmax_serial(global const element_t *x, global element_t *y)
{
    x += OFFSET(0, 0, work_group());
    y += OFFSET(0, 2, work_group());
    // A NaN need not win here, since it spoils the sum, and through that every cell.
    Eight peaks = {last_cells(x, -INFINITY)};
    for (uint n = 0; n < EIGHTS; n++) {
        const float8 cells = LOAD_EIGHT(x, n);
        peaks.all = cells > peaks.all ? cells : peaks.all;
    }
    float peak = -INFINITY;
    UNROLLED(i, 8)
        peak = peaks.lane[i] > peak ? peaks.lane[i] : peak;

    Eight last = {exp(last_cells(x, -INFINITY) - peak)};
    LongSum sum = EMPTY_SUM;
    add_term(&sum, sum_of(last.all));
    for (uint first = 0; first < EIGHTS; first += 16) {
        float8 block = 0.0f;
        for (uint n = first; n < min(first + 16, (uint)EIGHTS); n++) {
            const float8 exponentials = exp(LOAD_EIGHT(x, n) - peak);
            block += exponentials;
            if (KEEPS)
                STORE_EIGHT(y + 8 * n, exponentials);
        }
        add_term(&sum, sum_of(block));
    }

    const float total = sum_value(&sum);
    for (uint n = 0; n < EIGHTS; n++)
        STORE_EIGHT(y + 8 * n, (KEEPS ? LOAD_EIGHT(y, n) : exp(LOAD_EIGHT(x, n) - peak)) / total);
    UNROLLED(i, MEMBERS % 8)
        STORE(y, 8 * EIGHTS + i, last.lane[i] / total);
}
