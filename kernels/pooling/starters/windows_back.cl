// The reverse: the window that has this tap over a cell of X, or -1 if there is none.
long window_over(long cell, long tap)
{
    long window = 0, span = 1;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        const long i = cell % DML_${X}_SIZE(2 + axis), k = tap % DML_WINDOW_SIZE(axis);
        const long moved = i + DML_START_PADDING(axis) - k$DILATED;
        const long o = moved / DML_STRIDES(axis);
        if (moved < 0 || moved % DML_STRIDES(axis) != 0 || o >= DML_${Y}_SIZE(2 + axis))
            return -1;
        window += o * span;
        span *= DML_${Y}_SIZE(2 + axis);
        cell /= DML_${X}_SIZE(2 + axis);
        tap /= DML_WINDOW_SIZE(axis);
    }
    return cell * span + window;
}
