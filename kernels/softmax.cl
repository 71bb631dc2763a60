// One work item per cell, once each row's peak and sum are found.
kernel void softmax(global const element_t *x, global element_t *y,
                    global const Exponentials *found, uint row_length,
                    global const Layout *layouts, uint count)
{
    if (work_item() >= count)
        return;
    const uint cell = (uint)work_item();
    const Exponentials row = found[cell / row_length];
    const float value = LOAD(x, offset_of(&layouts[X], cell));
    STORE(y, offset_of(&layouts[Y], cell), exp(value - row.peak) / row.sum);
}
