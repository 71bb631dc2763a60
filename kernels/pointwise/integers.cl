// Arithmetic on one cell of each input, where C's own would be undefined.

// Unsigned arithmetic wraps round. Signed overflow would be undefined.
#define WRAPPING(a, operator, b) ((value_t)((ulong)(a) operator (ulong)(b)))

// Rounds towards zero. The processor would trap on 0, and on the lowest value divided by -1.
value_t divide(value_t a, value_t b)
{
    const bool negates = (value_t)-1 < 0 && b == (value_t)-1;
    const value_t quotient = a / (b == 0 || negates ? 1 : b);
    return b == 0 ? 0 : negates ? WRAPPING(0, -, a) : quotient;
}
