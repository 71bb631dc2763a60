// One level of any reduction. The text above describes the reduction itself:
//   State     what is known about some members of a group
//   map       the State of one member
//   combine   the State of two sets of members together
//   finish    stores the result of a whole group
// OPERANDS and OPERAND_NAMES list its tensors, and `mode` picks among its variants. States come
// back through a pointer, since Oclgrind cannot run a function that returns a struct.
//
// A work item starts from the first of `run` states and combines the others into it. Levels follow
// each other until one state per group is left, so the order is fixed and rounding errors grow
// only with the logarithm of a group's size. The first level has no `below`, the last no `above`.

#include "common/groups.cl"

#define BATCH 8

kernel void reduce(OPERANDS, uint mode, global const Layout *layouts, uint groups, uint members,
                   uint states, uint run, global const State *below, global State *above)
{
    const ulong first = work_item() / groups * run;
    const ulong end = min(first + run, (ulong)states);
    if (first >= end)
        return;

    Cell cell = {layouts, (uint)(work_item() % groups), 0, members};
    State total;
    if (below) {
        // A whole batch is loaded before any is needed. Past the end, the last state stands in.
        total = below[first * groups + cell.group];
        for (ulong start = first + 1; start < end; start += BATCH) {
            State batch[BATCH];
            UNROLLED(i, BATCH)
                batch[i] = below[min(start + i, end - 1) * groups + cell.group];
            UNROLLED(i, BATCH) if (start + i < end)
                combine(mode, total, batch[i], &total);
        }
    } else {
        for (ulong i = first; i < end; i++) {
            cell.member = (uint)i;
            cell.value = LOAD(x, offset_in(0, cell));
#if defined(SECOND)
            cell.second = LOAD(SECOND, offset_in(1, cell));
#endif
            State next;
            map(OPERAND_NAMES, mode, cell, &next);
            if (i == first)
                total = next;
            else
                combine(mode, total, next, &total);
        }
    }

    cell.member = 0;
    if (above)
        above[work_item()] = total;
    else
        finish(OPERAND_NAMES, mode, cell, total);
}
