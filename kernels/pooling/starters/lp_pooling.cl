// Lp pooling. Each work item takes the norm of one window.
#include "windows.cl"

float size_under(global const DML_INPUT_TYPE *x, long window, long tap)
{
    const long cell = cell_under(window, tap);
    return cell < 0 ? 0.0f : fabs(DML_INPUT_LOAD(x, DML_INPUT_OFFSET(cell)));
}

kernel void lp_pooling(global const DML_INPUT_TYPE *x, global DML_OUTPUT_TYPE *y)
{
    const long window = get_global_id(0);
    if (window >= DML_OUTPUT_ELEMENTS)
        return;

    float norm = 0.0f;
    for (long tap = 0; tap < TAPS; tap++) {
        const float size = size_under(x, window, tap);
        if (size > norm || isnan(size))
            norm = size;
    }
    // Relative to the largest cell no power overflows. Zero, infinity and NaN are the answer as is.
    if (norm > 0.0f && isfinite(norm)) {
        float sum = 0.0f;
        for (long tap = 0; tap < TAPS; tap++)
            sum += pown(size_under(x, window, tap) / norm, DML_P);
        norm *= rootn(sum, DML_P);
    }
    DML_OUTPUT_STORE(y, DML_OUTPUT_OFFSET(window), norm);
}
