// The reductions that add something up.

#include "common/groups.cl"

#define OPERANDS global const element_t *x, global element_t *y
#define OPERAND_NAMES x, y
enum { X, Y };
enum { SUM, L1, SUM_SQUARE, AVERAGE, L2, LOG_SUM };

#if defined(INTEGER)
typedef ulong State; // unsigned, so that an overflow wraps
#define ABS abs
#else
typedef float State;
#define ABS fabs
#endif

INLINE void map(OPERANDS, uint mode, Cell cell, State *state)
{
    const value_t value = cell.value;
    if (mode == L1)
        *state = ABS(value);
    else if (mode == SUM_SQUARE || mode == L2)
        *state = (State)value * (State)value;
    else
        *state = value;
}

INLINE void combine(uint mode, State a, State b, State *state)
{
    *state = a + b;
}

INLINE void finish(OPERANDS, uint mode, Cell cell, State sum)
{
#if !defined(INTEGER)
    if (mode == AVERAGE)
        sum /= cell.members;
    if (mode == L2)
        sum = sqrt(sum);
    if (mode == LOG_SUM)
        sum = log(sum);
#endif
    STORE(y, offset_in(Y, cell), (value_t)sum);
}
