// Running sums and products for GPUs, where a line's cells lie side by side. TEAM workers go along
// a line together, each with a batch of CELLS, and tell each other what their batches come to.

#include "sequences/sequences.cl"
#include "common/chunks.cl"

#define CHUNKS (CELLS / LANES)
#define IN_CHUNK(n, l) ((IS_DECREASING ? LENGTH - LANES - first - k * LANES : first + k * LANES) + (l))
#define LANE(i) lane[IS_DECREASING ? LANES - 1 - (i) : (i)]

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
    for (uint turn = 0; turn <= (LENGTH - 1) / (TEAM * CELLS); turn++) {
        const index_t first = ((index_t)turn * TEAM + member) * CELLS;
        Chunk batch[CHUNKS];
        UNROLLED(k, CHUNKS) {
            batch[k].all = !ADDS;
            if (first + k * LANES < LENGTH)
                READ(batch[k], input, 0, IN_CHUNK);
        }
        Partial own = NO_CELLS;
        UNROLLED(k, CHUNKS) UNROLLED(i, LANES)
            take_cell(&own, batch[k].LANE(i));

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

        UNROLLED(k, CHUNKS) {
            UNROLLED(i, LANES) {
                const value_t without = value_of(&partial);
                take_cell(&partial, batch[k].LANE(i));
                batch[k].LANE(i) = is_exclusive ? without : value_of(&partial);
            }
            if (first + k * LANES < LENGTH && line < LINES)
                WRITE(batch[k], output, 1, IN_CHUNK);
        }
    }
}
