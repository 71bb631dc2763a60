// The smallest or largest member of each group, or its number. NaN beats every other value.

#define OPERANDS global const element_t *x, global void *y
#define OPERAND_NAMES x, y
enum { X, Y };
enum { LARGEST = 1, LAST_OF_EQUALS = 2, INDEX_32 = 4, INDEX_64 = 8 }; // bits of `mode`

typedef struct {
    value_t value;
    uint member;
} State;

void map(OPERANDS, uint mode, Cell cell, State *state)
{
    state->value = LOAD(x, offset_in(X, cell));
    state->member = cell.member;
}

bool beats(uint mode, value_t a, value_t b)
{
    return (mode & LARGEST ? a > b : a < b) || (a != a && b == b);
}

void combine(uint mode, State earlier, State later, State *state)
{
    if (mode & LAST_OF_EQUALS)
        *state = beats(mode, earlier.value, later.value) ? earlier : later;
    else
        *state = beats(mode, later.value, earlier.value) ? later : earlier;
}

void finish(OPERANDS, uint mode, Cell cell, State best)
{
    const ulong at = offset_in(Y, cell);
    if (mode & INDEX_32)
        ((global uint *)y)[at] = best.member;
    else if (mode & INDEX_64)
        ((global ulong *)y)[at] = best.member;
    else
        STORE((global element_t *)y, at, best.value);
}
