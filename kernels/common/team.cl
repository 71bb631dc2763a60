// Combines States across the lanes of a chunk, and across the TEAM workers that share a group.
// The order is fixed, so every run gives the same bits.

#include "common/chunks.cl"

#define TEAM_RADIX (TEAM % 8 == 0 ? 8 : TEAM % 4 == 0 ? 4 : 2)

// Leaves the result in lanes[0].
INLINE void combine_lanes(uint mode, State *lanes)
{
    UNROLLED(level, 4) UNROLLED(i, LANES / 2)
        if (i < LANES >> (level + 1))
            combine(mode, lanes[i], lanes[i + (LANES >> (level + 1))], &lanes[i]);
}

// A team's workers stand `apart` in the work-group. All of them get the result.
INLINE void combine_team(uint mode, State *state, local State *shared, uint apart)
{
    const uint worker = get_local_id(0);
#pragma unroll
    for (uint done = 1; done < TEAM; done *= TEAM_RADIX) {
        const uint count = min((uint)TEAM_RADIX, TEAM / done), step = done * apart;
        const uint first = worker - worker / step % count * step;
        shared[worker] = *state;
        barrier(CLK_LOCAL_MEM_FENCE);
        *state = shared[first];
        UNROLLED(n, TEAM_RADIX - 1)
            if (n + 1 < count)
                combine(mode, *state, shared[first + (n + 1) * step], state);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
