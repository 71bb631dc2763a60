// Arithmetic on one cell of each input.

#if defined(INTEGER)
// Unsigned arithmetic wraps round. Signed overflow would be undefined.
#define WRAPPING(a, operator, b) ((value_t)((ulong)(a) operator (ulong)(b)))

// Rounds towards zero. The processor would trap on 0, and on the lowest value divided by -1.
value_t divide(value_t a, value_t b)
{
    const bool negates = (value_t)-1 < 0 && b == (value_t)-1;
    const value_t quotient = a / (b == 0 || negates ? 1 : b);
    return b == 0 ? 0 : negates ? WRAPPING(0, -, a) : quotient;
}
#else
#define WRAPPING(a, operator, b) ((a) operator (b))

value_t divide(value_t a, value_t b)
{
    return a / b;
}
#endif

// NaN in either input gives NaN: only NaN differs from itself.
value_t larger(value_t a, value_t b)
{
    return a > b || a != a ? a : b;
}

value_t smaller(value_t a, value_t b)
{
    return a < b || a != a ? a : b;
}

// The gradient stops at the bounds themselves.
value_t clip_grad(value_t x, value_t dy, value_t low, value_t high)
{
    return x <= low || x >= high ? 0 : dy;
}
