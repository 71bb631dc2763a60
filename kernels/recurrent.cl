// RNN, GRU and LSTM. One work-group follows one sequence in one direction from step to step, and
// its work items share out the hidden units. The state stays in float, whatever the tensors' type.

// Long sums are added up in blocks, so that a small term never meets a large total.
#define BLOCK 64

typedef struct {
    uint axis[4];
} Strides;

typedef struct {
    uint steps, batch, inputs, units, directions;
    uint last_direction_is_backward, linear_before_reset, couple_input_forget;
    Strides x, w, r, bias, h_init, c_init, lengths, peephole, y, y_h, y_c;
} Shape;

typedef struct {
    uint kind;
    float parameters[2];
} Activation;

// What a work item knows about the step that it is on.
typedef struct {
    global const Shape *shape;
    global const element_t *x, *w, *r, *bias, *peephole;
    global const Activation *activations;
    float threshold;
    uint direction, sequence, time;
    global float *h, *next_h;
    global float *memory; // the LSTM's cell state, or the GRU's state after the reset gate
} Step;

ulong at(global const Strides *strides, ulong a, ulong b, ulong c, ulong d)
{
    return a * strides->axis[0] + b * strides->axis[1] + c * strides->axis[2] + d * strides->axis[3];
}

#define EACH_UNIT(unit, s) \
    for (ulong unit = get_local_id(0); unit < (s)->shape->units; unit += get_local_size(0))

// 0, 1 and 2 stand for the formulas' f, g and h.
float activate(const Step *s, uint which, float x)
{
    const Activation activation = s->activations[which];
    return ACTIVATE(activation.kind, x, activation.parameters);
}

// The biases of all input weights come first, then those of all recurrence weights.
float bias_at(const Step *s, ulong row)
{
    return s->bias ? LOAD(s->bias, at(&s->shape->bias, 0, 0, s->direction, row)) : 0.0f;
}

// W x + Wb, for one unit of one gate.
float from_input(const Step *s, uint gate, ulong unit)
{
    global const Shape *shape = s->shape;
    const ulong row = (ulong)gate * shape->units + unit;
    float total = 0.0f;
    for (ulong first = 0; first < shape->inputs; first += BLOCK) {
        float block = 0.0f;
        for (ulong i = first; i < min(first + BLOCK, (ulong)shape->inputs); i++)
            block += LOAD(s->w, at(&shape->w, 0, s->direction, row, i)) *
                     LOAD(s->x, at(&shape->x, 0, s->time, s->sequence, i));
        total += block;
    }
    return total + bias_at(s, row);
}

// R state + Rb, for one unit of one gate.
float from_state(const Step *s, uint gate, ulong unit, global const float *state)
{
    global const Shape *shape = s->shape;
    const ulong row = (ulong)gate * shape->units + unit;
    float total = 0.0f;
    for (ulong first = 0; first < shape->units; first += BLOCK) {
        float block = 0.0f;
        for (ulong i = first; i < min(first + BLOCK, (ulong)shape->units); i++)
            block += LOAD(s->r, at(&shape->r, 0, s->direction, row, i)) * state[i];
        total += block;
    }
    return total + bias_at(s, (ulong)GATES * shape->units + row);
}

float gate_sum(const Step *s, uint gate, ulong unit)
{
    return from_input(s, gate, unit) + from_state(s, gate, unit, s->h);
}

#if GATES == 1 // RNN

void advance(const Step *s)
{
    EACH_UNIT(unit, s)
        s->next_h[unit] = activate(s, 0, gate_sum(s, 0, unit));
}

#elif GATES == 3 // GRU

enum { UPDATE, RESET, CANDIDATE };

void advance(const Step *s)
{
    const bool linear_first = s->shape->linear_before_reset;
    EACH_UNIT(unit, s) {
        const float r = activate(s, 0, gate_sum(s, RESET, unit));
        s->memory[unit] = r * (linear_first ? from_state(s, CANDIDATE, unit, s->h) : s->h[unit]);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    EACH_UNIT(unit, s) {
        const float past = linear_first ? s->memory[unit] : from_state(s, CANDIDATE, unit, s->memory);
        const float candidate = activate(s, 1, from_input(s, CANDIDATE, unit) + past);
        const float z = activate(s, 0, gate_sum(s, UPDATE, unit));
        s->next_h[unit] = (1.0f - z) * candidate + z * s->h[unit];
    }
}

#else // LSTM

enum { INPUT, OUTPUT, FORGET, CANDIDATE };

float lstm_gate(const Step *s, uint gate, ulong unit, float cell)
{
    float sum = gate_sum(s, gate, unit);
    if (s->peephole && gate != CANDIDATE) {
        const ulong row = (ulong)gate * s->shape->units + unit;
        sum += LOAD(s->peephole, at(&s->shape->peephole, 0, 0, s->direction, row)) * cell;
    }
    return activate(s, gate == CANDIDATE, clip(sum, -s->threshold, s->threshold));
}

void advance(const Step *s)
{
    EACH_UNIT(unit, s) {
        const float c = s->memory[unit];
        const float i = lstm_gate(s, INPUT, unit, c);
        const float f = s->shape->couple_input_forget ? 1.0f - i : lstm_gate(s, FORGET, unit, c);
        const float next_c = f * c + i * lstm_gate(s, CANDIDATE, unit, c);
        s->memory[unit] = next_c;
        s->next_h[unit] = lstm_gate(s, OUTPUT, unit, next_c) * activate(s, 2, next_c);
    }
}

#endif

// An absent tensor is a null pointer. `states` has three floats per unit for each work-group.
kernel void recurrent(global const element_t *x, global const element_t *w,
                      global const element_t *r, global const element_t *bias,
                      global const element_t *h_init, global const element_t *c_init,
                      global const uint *lengths, global const element_t *peephole,
                      global element_t *y, global element_t *y_h, global element_t *y_c,
                      global const Shape *shape, global const Activation *activations,
                      float threshold, global float *states)
{
    const uint d = get_group_id(0) / shape->batch, b = get_group_id(0) % shape->batch;
    const bool backward = shape->last_direction_is_backward && d == shape->directions - 1;
    const uint length =
        lengths ? min(lengths[at(&shape->lengths, 0, 0, 0, b)], shape->steps) : shape->steps;
    const ulong units = shape->units;
    global float *state = states + 3 * units * get_group_id(0);
    Step s = {shape, x, w, r, bias, peephole, activations + d * ACTIVATIONS, threshold, d, b, 0,
              state, state + units, state + 2 * units};

    EACH_UNIT(unit, &s) {
        s.h[unit] = h_init ? LOAD(h_init, at(&shape->h_init, 0, d, b, unit)) : 0.0f;
        s.memory[unit] = c_init ? LOAD(c_init, at(&shape->c_init, 0, d, b, unit)) : 0.0f;
    }
    for (uint done = 0; done < length; done++) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        s.time = backward ? length - 1 - done : done;
        s.h = state + done % 2 * units;
        s.next_h = state + (1 - done % 2) * units;
        advance(&s);
        if (y) {
            EACH_UNIT(unit, &s)
                STORE(y, at(&shape->y, s.time, d, b, unit), s.next_h[unit]);
        }
    }
    EACH_UNIT(unit, &s) {
        for (uint time = length; y && time < shape->steps; time++)
            STORE(y, at(&shape->y, time, d, b, unit), 0.0f);
        if (y_h)
            STORE(y_h, at(&shape->y_h, 0, d, b, unit), length ? s.next_h[unit] : 0.0f);
        if (y_c)
            STORE(y_c, at(&shape->y_c, 0, d, b, unit), length ? s.memory[unit] : 0.0f);
    }
}
