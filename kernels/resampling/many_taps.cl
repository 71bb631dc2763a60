// The gather for cells with very many taps, as in the gradient of 1x1 to 512x512. A team of
// team_height x team_width workers shares the taps of a cell's last two axes. Both are powers of 2.

#include "resampling/gather.cl"
#include "common/long_sum.cl"

#define TAPS_PER_TURN 16

// The weighted sum of every `step`th of the next `count` cells, up to TAPS_PER_TURN of them.
INLINE float turn(global const element_t *cells, ulong stride, global const float *weights,
                  uint count, uint step)
{
    union {
        float16 all;
        float lane[TAPS_PER_TURN];
    } terms;
    if (stride == 1 && step == 1 && count >= TAPS_PER_TURN) {
        UNROLLED(i, TAPS_PER_TURN) terms.lane[i] = LOAD(cells, i);
        terms.all *= vload16(0, weights);
    } else {
        UNROLLED(i, TAPS_PER_TURN) {
            const uint tap = i * step;
            terms.lane[i] = tap < count ? weights[tap] * LOAD(cells, tap * stride) : 0.0f;
        }
    }
    // In pairs, so that few additions wait for each other.
    const float8 eight = terms.all.lo + terms.all.hi;
    const float4 four = eight.lo + eight.hi;
    return (four.s0 + four.s2) + (four.s1 + four.s3);
}

__attribute__((reqd_work_group_size(WORKERS, 1, 1), vec_type_hint(float4)))
kernel void resample_long(global const element_t *source, global element_t *target,
                          constant Axis *axes, global const Taps *tables,
                          global const float *weights, uint cells, uint team_height,
                          uint team_width)
{
    local float shared[WORKERS];
    const uint worker = get_local_id(0), team = team_height * team_width, rank = worker % team;
    const ulong cell = work_item() / team;
    Gather g;
    // Teams past the last cell repeat it, since every worker must reach every barrier.
    find_gather(min(cell, (ulong)cells - 1), axes, tables, &g);

    LongSum sum = EMPTY_SUM;
    const ulong width = g.taps[4].count;
    for (uint n = 0; n < g.taps[1].count; n++)
        for (uint c = 0; c < g.taps[2].count; c++)
            for (ulong h = rank / team_width; h < g.taps[3].count; h += team_height) {
                const ulong row = g.source_at + n * g.stride[1] + c * g.stride[2] + h * g.stride[3];
                for (ulong first = rank % team_width; first < width;
                     first += TAPS_PER_TURN * team_width) {
                    const float term = turn(source + row + first * g.stride[4], g.stride[4],
                                            &WEIGHT(g, 4, first), width - first, team_width);
                    add_term(&sum, WEIGHT(g, 1, n) * (WEIGHT(g, 2, c) * (WEIGHT(g, 3, h) * term)));
                }
            }

    shared[worker] = sum_value(&sum);
    for (uint half_team = team / 2; half_team > 0; half_team /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (rank < half_team)
            shared[worker] += shared[worker + half_team];
    }
    if (rank == 0 && cell < cells)
        STORE(target, g.target_at, shared[worker]);
}
