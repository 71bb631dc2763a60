// X is the tensor that is pooled, and Y has a cell for each window. Cells and a window's taps are
// numbered in row-major order. Spatial axis 0 is a tensor's axis 2, after batch and channel.
#define AXES DML_DIMENSION_COUNT
#define TAPS ((long)DML_WINDOW_SIZE(0) * DML_WINDOW_SIZE(1) * (AXES > 2 ? DML_WINDOW_SIZE(2) : 1))

// The cell of X under one tap of a window, or -1 in the padding.
long cell_under(long window, long tap)
{
    long cell = 0, span = 1;
    for (int axis = AXES - 1; axis >= 0; axis--) {
        const long o = window % DML_${Y}_SIZE(2 + axis), k = tap % DML_WINDOW_SIZE(axis);
        const long i = o * DML_STRIDES(axis) + k$DILATED - DML_START_PADDING(axis);
        if (i < 0 || i >= DML_${X}_SIZE(2 + axis))
            return -1;
        cell += i * span;
        span *= DML_${X}_SIZE(2 + axis);
        window /= DML_${Y}_SIZE(2 + axis);
        tap /= DML_WINDOW_SIZE(axis);
    }
    return window * span + cell; // What is left of `window` numbers the batch and the channel.
}
