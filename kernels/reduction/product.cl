// The product of each group.

#include "common/groups.cl"

#define OPERANDS global const element_t *x, global element_t *y
#define OPERAND_NAMES x, y
enum { X, Y };

#if defined(INTEGER)
typedef ulong State; // unsigned, so that an overflow wraps

INLINE void map(OPERANDS, uint mode, Cell cell, State *state)
{
    *state = cell.value;
}

INLINE void combine(uint mode, State a, State b, State *state)
{
    *state = a * b;
}

INLINE void finish(OPERANDS, uint mode, Cell cell, State product)
{
    STORE(y, offset_in(Y, cell), (value_t)product);
}
#else
// fraction * 2^exponent. With the exponent kept apart, no partial product overflows.
typedef struct {
    float fraction;
    long exponent;
} State;

INLINE void split(float value, long exponent, State *state)
{
    int own;
    state->fraction = frexp(value, &own);
    state->exponent = exponent + own;
}

INLINE void map(OPERANDS, uint mode, Cell cell, State *state)
{
    split(cell.value, 0, state);
}

INLINE void combine(uint mode, State a, State b, State *state)
{
    split(a.fraction * b.fraction, a.exponent + b.exponent, state);
}

INLINE void finish(OPERANDS, uint mode, Cell cell, State product)
{
    const int exponent = (int)clamp(product.exponent, -200L, 200L); // past float's range
    STORE(y, offset_in(Y, cell), ldexp(product.fraction, exponent));
}
#endif
