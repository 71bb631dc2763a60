#include "pooling/windows.cl"

// The largest cell of each window, and which one that is. Any of the four results may be null.
kernel void max_pooling(global const element_t *restrict input, global element_t *restrict output,
                        global uint *restrict indices32, global ulong *restrict indices64,
                        global MARK *restrict marks, constant Pooling *given, uint items)
{
    if (work_item() >= items)
        return;
    constant Pooling *pooling = POOLING(given);
    constant PooledAxis *axes = pooling->axes;
    Place place;
    find_place(pooling, &place);

    value_t best[ITEM_ROWS];
    uint3 winner[ITEM_ROWS];
    EACH_ROW(pooling, place, row) {
        FIND_BOX(window, positions_in, pooling, place, row);
        // The descriptor's rules leave no window without a real cell.
        const uint3 first = (uint3)(window[2].first, window[1].first, window[0].first);
        const value_t first_value =
            LOAD(input, offset_at(pooling, SOURCE, &place, first.z, first.y, first.x));
        best[row] = first_value;
        winner[row] = first;
        FOR_EACH(window, z, y, x) {
            const value_t value = LOAD_OR(first_value, input, window, z, y, x);
            // The first of equal values wins, and the first NaN beats every number.
            const bool wins = !(value <= best[row]) & (best[row] == best[row]);
            best[row] = wins ? value : best[row];
            winner[row] = wins ? (uint3)(x, y, z) : winner[row];
        }
    }

    const uint plane = place.batch * pooling->sizes.channel + place.channel;
    EACH_ROW(pooling, place, row) {
        const uint3 at = winner[row];
        const uint line = (plane * axes[0].input_size + at.z) * axes[1].input_size + at.y;
        const uint number = line * axes[2].input_size + at.x;
        if (output)
            STORE(output, MY_OFFSET(TARGET, row), best[row]);
        if (FINDS_WINNERS && indices32)
            indices32[MY_OFFSET(INDICES, row)] = number;
        if (FINDS_WINNERS && indices64)
            indices64[MY_OFFSET(INDICES, row)] = number;
        if (FINDS_WINNERS && marks)
            marks[MY_OFFSET(INDICES, row)] = mark_of(axes, at.z, at.y, at.x);
    }
}
