// Running sums and products for GPUs, where a line's cells lie side by side. TEAM workers go along
// a line together, each with a batch of cells, and tell each other what their batches come to.

#include "sequences/sequences.cl"

__attribute__((reqd_work_group_size(WORKERS, 1, 1)))
kernel void scan_by_teams(global const element_t *input, global element_t *output,
                          global const Layout *starts, int is_exclusive)
{
    local Partial shared[2][WORKERS];
    const int worker = get_local_id(0), member = worker % TEAM;
    const ulong line = work_item() / TEAM;
    input += offset_of(&starts[0], min(line, LINES - 1ul));
    output += offset_of(&starts[1], min(line, LINES - 1ul));

    Partial carried = NO_CELLS;
    int side = 0;
    for (uint turn = 0; turn <= (LENGTH - 1) / (TEAM * BATCH); turn++) {
        const index_t first = ((index_t)turn * TEAM + member) * BATCH;
#define CELL_AT(n) (IS_DECREASING ? LENGTH - 1 - first - (n) : first + (n))
        value_t batch[BATCH];
        UNROLLED(n, BATCH)
            batch[n] = first + n < LENGTH ? LOAD(input, CELL_AT(n)) : !ADDS;
        Partial own = NO_CELLS;
        UNROLLED(n, BATCH)
            take_cell(&own, batch[n]);

        // Each round doubles how many of the batches up to its own a worker has taken in.
#pragma unroll
        for (int apart = 1; apart <= TEAM; apart *= 2) {
            side = !side;
            shared[side][worker] = own;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (member >= apart) {
                const Partial earlier = shared[side][worker - apart];
                take_partial(&own, &earlier);
            }
        }
        Partial partial = carried;
        const Partial before = shared[side][worker - (member > 0)];
        const Partial all = shared[side][worker - member + TEAM - 1];
        if (member > 0)
            take_partial(&partial, &before);
        take_partial(&carried, &all);

        UNROLLED(n, BATCH) {
            const value_t without = value_of(&partial);
            take_cell(&partial, batch[n]);
            if (first + n < LENGTH && line < LINES)
                STORE(output, CELL_AT(n), is_exclusive ? without : value_of(&partial));
        }
    }
}
