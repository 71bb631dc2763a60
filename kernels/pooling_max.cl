// One window per work item. `layouts` has the input's, the output's and the indices'. Any of the
// four results may be null.
kernel void max_pooling(global const element_t *input, global element_t *output,
                        global uint *indices32, global ulong *indices64, global MARK *marks,
                        constant PooledAxis *axes, global const Layout *layouts, uint cells)
{
    if (work_item() >= cells)
        return;
    FIX(axes);
    const uint cell = work_item();
    const Box window = window_of(axes, cell);

    // The descriptor's rules leave no window without a real cell.
    uint winner = input_cell(axes, window.plane, window.runs[0].first, window.runs[1].first,
                             window.runs[2].first);
    value_t best = LOAD(input, OFFSET(layouts, 0, winner));
    FOR_EACH(window, z, y, x) {
        const uint candidate = input_cell(axes, window.plane, z, y, x);
        const value_t value = LOAD(input, OFFSET(layouts, 0, candidate));
        // The first of equal values wins, and the first NaN beats every number.
        if (value > best || (isnan((float)value) && !isnan((float)best))) {
            best = value;
            winner = candidate;
        }
    }

    if (output)
        STORE(output, OFFSET(layouts, 1, cell), best);
    if (indices32)
        indices32[OFFSET(layouts, 2, cell)] = winner;
    if (indices64)
        indices64[OFFSET(layouts, 2, cell)] = winner;
    if (marks)
        marks[cell] = mark_of(axes, winner);
}
