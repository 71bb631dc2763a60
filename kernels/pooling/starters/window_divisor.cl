// What a window's sum is divided by.
float divisor(long window)
{
    long count = 0;
    for (long tap = 0; tap < TAPS; tap++)
        count += DML_INCLUDE_PADDING || cell_under(window, tap) >= 0;
    return count;
}
