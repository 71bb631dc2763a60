// For operators that go over each group of cells several times. A team of TEAM workers reads a
// group once, HELD chunks to a worker, and keeps it in registers until the result is written.
// `layouts` has two entries per tensor, as in common/groups.cl.

#include "common/chunks.cl"
#include "common/team.cl"

#define HELD_KERNEL __attribute__((reqd_work_group_size(WORKERS, 1, 1))) KEEP_VECTORS
#define HELD_SHAPE global const Layout *layouts, uint groups, uint group_size

#if !defined(MEMBERS)
#define MEMBERS group_size
#endif

// Registers need the loop unrolled. A CPU holds far more, in its cache.
#if HELD <= 32
#define HELD_LOOP(h) UNROLLED(h, HELD)
#else
#define HELD_LOOP(h) for (int h = 0; h < HELD; h++)
#endif

#define MEMBER_HELD(h) (((h) * TEAM + (uint)get_local_id(0) % TEAM) * LANES)
#define EACH_HELD(h) HELD_LOOP(h) if (HELD * TEAM * LANES == members || MEMBER_HELD(h) < members)
#define HELD_CELL(n, lane) \
    (OFFSET(layouts, 2 * (n), group) + OFFSET(layouts, 2 * (n) + 1, MEMBER_HELD(h) + (lane)))
#define VALUE_HELD values[h].lane[i]

// Teams past the last group repeat it, since every worker must reach every barrier.
#define HOLD(values, tensor)                                          \
    local State shared[WORKERS];                                      \
    const uint members = MEMBERS;                                     \
    const bool is_mine = work_item() / TEAM < groups;                 \
    const uint group = is_mine ? work_item() / TEAM : groups - 1;     \
    Chunk values[HELD];                                               \
    EACH_HELD(h) READ(values[h], tensor, 0, HELD_CELL)

// Combines `term`, an expression in VALUE_HELD, over the group. Every worker gets the total.
#define TEAM_TOTAL(total, mode, nothing, term)                                \
    do {                                                                      \
        State lanes[LANES];                                                   \
        UNROLLED(i, LANES) lanes[i] = (nothing);                              \
        EACH_HELD(h) UNROLLED(i, LANES)                                       \
            combine(mode, lanes[i], (term), &lanes[i]);                       \
        combine_lanes(mode, lanes);                                           \
        (total) = lanes[0];                                                   \
        combine_team(mode, &(total), shared, 1);                              \
    } while (0)
