// Between the operators of a chain, a result is rounded as if it had been stored.

// The compiler does not know `zero`. So it cannot join one operator's product to the next one's sum.
float as_stored(float x, float zero)
{
    return as_float(as_uint(x) ^ as_uint(zero));
}

float as_stored_half(float x, float zero)
{
    ushort bits;
    PACK_HALF(, ushort, bits, as_stored(x, zero));
    return UNPACK_HALF(float, , bits);
}
