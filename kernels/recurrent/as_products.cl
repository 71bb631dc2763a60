// A large RNN, GRU or LSTM as products, described to common/product.cl. There is one product for
// each direction, and its columns are sequences.
//
// W x does not wait for any state, so one product makes it for CHUNK_STEPS steps at a time, into
// `projected`. Each step then takes one product with R, and applies the formulas to its sums.

#include "recurrent/cells.cl"

constant Shape shape = SHAPE;

#define OPERANDS NETWORK, global float *projected, uint done
#define OPERAND_NAMES NETWORK_NAMES, projected, done
#define FOLLOW(s, d, b) follow(&s, NETWORK_NAMES, &shape, d, b, (d) * shape.batch + (b))

INLINE index_t projected_at(index_t direction, index_t row, index_t column)
{
    return (direction * GATES * shape.units + row) * CHUNK_STEPS * shape.batch + column;
}

#if defined(PROJECTS) // a column is one step of one sequence

INLINE float left(OPERANDS, index_t direction, index_t row, uint run, index_t k)
{
    return LOAD(w, at(&shape.w, 0, direction, row, k));
}

INLINE float right(OPERANDS, index_t direction, index_t column, uint run, index_t k)
{
    const uint step = done + column / shape.batch;
    Step s;
    FOLLOW(s, direction, column % shape.batch);
    go_to(&s, step);
    return step < s.length ? LOAD(x, at(&shape.x, 0, s.time, s.sequence, k)) : 0.0f;
}

INLINE void finish(OPERANDS, index_t direction, index_t row, index_t column, const float *sums)
{
    Step s;
    FOLLOW(s, direction, 0);
    UNROLLED(i, 4) if (ROWS % 4 == 0 || row + i < ROWS)
        projected[projected_at(direction, row + i, column)] = sums[i] + bias_at(&s, false, row + i);
}

// These two have one work item for each unit of each sequence.
#define FOR_MY_UNIT(action)                                                                 \
    const index_t number = work_item() / shape.units;                                       \
    if (number < shape.directions * shape.batch) {                                          \
        Step s;                                                                             \
        FOLLOW(s, number / shape.batch, number % shape.batch);                              \
        action(&s, NETWORK_NAMES, work_item() % shape.units);                               \
    }

kernel void recurrent_start(NETWORK)
{
    FOR_MY_UNIT(start_unit)
}

kernel void recurrent_end(NETWORK)
{
    FOR_MY_UNIT(end_unit)
}

#else // a unit has UNIT_ROWS neighbouring rows, for its gates from FIRST_GATE to LAST_GATE

INLINE float left(OPERANDS, index_t direction, index_t row, uint run, index_t k)
{
    const index_t gate = min(FIRST_GATE + (int)((ulong)row % UNIT_ROWS), LAST_GATE);
    return LOAD(r, at(&shape.r, 0, direction, gate * shape.units + row / UNIT_ROWS, k));
}

INLINE float right(OPERANDS, index_t direction, index_t sequence, uint run, index_t k)
{
    Step s;
    FOLLOW(s, direction, sequence);
    go_to(&s, done);
    // Only a GRU's candidate can come by itself, and it then reads the reset state.
    return FIRST_GATE > 0 ? s.memory[k] : s.h[k];
}

INLINE void finish(OPERANDS, index_t direction, index_t row, index_t sequence, const float *sums)
{
    Step s;
    FOLLOW(s, direction, sequence);
    go_to(&s, done);
    const index_t column = (index_t)(done % CHUNK_STEPS) * shape.batch + sequence;
    UNROLLED(i, 4 / UNIT_ROWS) {
        const index_t unit = row / UNIT_ROWS + i;
        if (done >= s.length || unit >= shape.units)
            continue;
        float inputs[GATES] = {0.0f}, pasts[GATES] = {0.0f};
        UNROLLED(n, LAST_GATE - FIRST_GATE + 1) {
            const index_t gate_row = (FIRST_GATE + n) * shape.units + unit;
            inputs[FIRST_GATE + n] = projected[projected_at(direction, gate_row, column)];
            pasts[FIRST_GATE + n] = sums[i * UNIT_ROWS + n] + bias_at(&s, true, gate_row);
        }
#if GATES == 3 && FIRST_GATE == 0
        open_gates(&s, unit, inputs, pasts);
#endif
        if (LAST_GATE == GATES - 1)
            keep_state(&s, y, unit, next_state(&s, unit, inputs, pasts));
    }
}

#endif
