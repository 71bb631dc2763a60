// The gather for cells with very many taps, as in the gradient of 1x1 to 512x512. A team of
// team_height x team_width workers shares the taps of a cell's last two axes. Both are powers of 2.

#define TAPS_PER_TURN 16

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
                    // Four sums, so that no addition waits for the one before it.
                    float parts[4] = {0.0f};
                    UNROLLED(i, TAPS_PER_TURN) {
                        const ulong w = first + i * team_width;
                        if (w < width)
                            parts[i % 4] += WEIGHT(g, 4, w) * LOAD(source, row + w * g.stride[4]);
                    }
                    const float term = (parts[0] + parts[1]) + (parts[2] + parts[3]);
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
