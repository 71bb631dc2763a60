// The two sums of normalization/moments.cl, each as a reduction.

#include "common/groups.cl"
#include "normalization/moments.cl"

#define OPERANDS global const element_t *x, global Moments *moments
#define OPERAND_NAMES x, moments
enum { CENTRE, SPREAD };

INLINE void map(OPERANDS, uint mode, Cell cell, State *state)
{
    const float distance = cell.value - (mode == CENTRE ? 0.0f : moments[cell.group].centre);
    *state = (State)(distance, distance * distance);
}

INLINE void finish(OPERANDS, uint mode, Cell cell, State sums)
{
    Moments found = {sums.s0 / cell.members, 0.0f, 0.0f};
    if (mode == SPREAD)
        find_moments(moments[cell.group].centre, sums, cell.members, &found);
    moments[cell.group] = found;
}
