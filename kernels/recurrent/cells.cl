// The formulas of one unit. `inputs` holds W x + Wb for each gate, and `pasts` holds R h + Rb.

#include "recurrent/step.cl"

// 0, 1 and 2 stand for the formulas' f, g and h.
float activate(global const Activation *activations, uint which, float x)
{
    const Activation activation = activations[which];
    return ACTIVATE(activation.kind, x, activation.parameters);
}

#if GATES == 1 // RNN

INLINE float next_state(const Step *s, index_t unit, const float *inputs, const float *pasts)
{
    return activate(s->activations, 0, inputs[0] + pasts[0]);
}

#elif GATES == 3 // GRU

enum { UPDATE, RESET, CANDIDATE };

// Comes first, since the candidate may need every unit's reset state. next_h keeps the update gate.
INLINE void open_gates(const Step *s, index_t unit, const float *inputs, const float *pasts)
{
    const float reset = activate(s->activations, 0, inputs[RESET] + pasts[RESET]);
    s->memory[unit] = reset * (s->shape->linear_before_reset ? pasts[CANDIDATE] : s->h[unit]);
    s->next_h[unit] = activate(s->activations, 0, inputs[UPDATE] + pasts[UPDATE]);
}

// Without linear_before_reset, the candidate's past is R times the reset state.
INLINE float next_state(const Step *s, index_t unit, const float *inputs, const float *pasts)
{
    const float past = s->shape->linear_before_reset ? s->memory[unit] : pasts[CANDIDATE];
    const float candidate = activate(s->activations, 1, inputs[CANDIDATE] + past);
    const float update = s->next_h[unit];
    return (1.0f - update) * candidate + update * s->h[unit];
}

#else // LSTM

enum { INPUT, OUTPUT, FORGET, CANDIDATE };

INLINE float lstm_gate(const Step *s, int gate, index_t unit, float sum, float cell)
{
    if (s->peephole && gate != CANDIDATE) {
        const index_t row = gate * s->shape->units + unit;
        sum += LOAD(s->peephole, at(&s->shape->peephole, 0, 0, s->direction, row)) * cell;
    }
    const float clipped = activation_clip(sum, -s->threshold, s->threshold);
    return activate(s->activations, gate == CANDIDATE, clipped);
}

#define GATE(gate, cell) lstm_gate(s, gate, unit, inputs[gate] + pasts[gate], cell)

INLINE float next_state(const Step *s, index_t unit, const float *inputs, const float *pasts)
{
    const float c = s->memory[unit];
    const float i = GATE(INPUT, c);
    const float f = s->shape->couple_input_forget ? 1.0f - i : GATE(FORGET, c);
    const float next_c = f * c + i * GATE(CANDIDATE, c);
    s->memory[unit] = next_c;
    return GATE(OUTPUT, next_c) * activate(s->activations, 2, next_c);
}

#endif
