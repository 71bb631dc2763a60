// The smallest or largest member of each group, or its number. NaN beats every other value.

#include "common/groups.cl"

#define OPERANDS global const element_t *x, global void *y
#define OPERAND_NAMES x, y
enum { X, Y };
enum { LARGEST = 1, LAST_OF_EQUALS = 2, INDEX_32 = 4, INDEX_64 = 8 }; // bits of `mode`

typedef struct {
    value_t value;
    uint member;
} State;

INLINE void map(OPERANDS, uint mode, Cell cell, State *state)
{
    state->value = cell.value;
    state->member = cell.member;
}

INLINE bool beats(uint mode, value_t a, value_t b)
{
    return !(mode & LARGEST ? a <= b : a >= b) & (b == b);
}

INLINE void combine(uint mode, State a, State b, State *state)
{
    // Only an index shows which of two equal values won.
    const bool b_has_rank = mode & LAST_OF_EQUALS ? b.member > a.member : b.member < a.member;
    const bool ties_count = mode & (INDEX_32 | INDEX_64);
    const bool b_wins =
        beats(mode, b.value, a.value) | (ties_count & b_has_rank & !beats(mode, a.value, b.value));
    state->value = b_wins ? b.value : a.value;
    state->member = b_wins ? b.member : a.member;
}

INLINE void finish(OPERANDS, uint mode, Cell cell, State best)
{
    const ulong at = offset_in(Y, cell);
    if (mode & INDEX_32)
        ((global uint *)y)[at] = best.member;
    else if (mode & INDEX_64)
        ((global ulong *)y)[at] = best.member;
    else
        STORE((global element_t *)y, at, best.value);
}
