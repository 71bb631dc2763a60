// One sequence of an RNN, GRU or LSTM in one direction: its start, its steps and its end. The state
// stays in float, whatever the tensors' type.

#include "common/activations.cl"

typedef struct {
    index_t axis[4];
} Strides;

typedef struct {
    index_t steps, batch, inputs, units, directions;
    index_t last_direction_is_backward, linear_before_reset, couple_input_forget;
    Strides x, w, r, bias, h_init, c_init, lengths, peephole, y, y_h, y_c;
} Shape;

typedef struct {
    uint kind;
    float parameters[2];
} Activation;

// An absent tensor is a null pointer. `states` has STATES floats per unit for each sequence.
#define NETWORK                                                                                \
    global const element_t *x, global const element_t *w, global const element_t *r,           \
    global const element_t *bias, global const element_t *h_init,                              \
    global const element_t *c_init, global const uint *lengths,                                \
    global const element_t *peephole, global element_t *y, global element_t *y_h,              \
    global element_t *y_c, global const Activation *activations, float threshold,              \
    global float *states
#define NETWORK_NAMES \
    x, w, r, bias, h_init, c_init, lengths, peephole, y, y_h, y_c, activations, threshold, states

// What a work item knows about the step that it is on.
typedef struct {
    constant Shape *shape;
    global const element_t *x, *w, *r, *bias, *peephole;
    global const Activation *activations;
    float threshold;
    index_t direction, sequence, time;
    uint length;
    global float *state, *h, *next_h;
    global float *memory; // the LSTM's cell state, or the GRU's state after the reset gate
} Step;

INLINE index_t at(constant Strides *strides, index_t a, index_t b, index_t c, index_t d)
{
    return a * strides->axis[0] + b * strides->axis[1]
         + c * strides->axis[2] + d * strides->axis[3];
}

// `slot` is the sequence's place in `states`.
INLINE void follow(Step *s, NETWORK, constant Shape *shape, index_t direction, index_t sequence,
                   index_t slot)
{
    const uint steps = shape->steps;
    s->shape = shape;
    s->x = x, s->w = w, s->r = r, s->bias = bias, s->peephole = peephole;
    s->activations = activations + direction * ACTIVATIONS;
    s->threshold = threshold;
    s->direction = direction;
    s->sequence = sequence;
    s->length = lengths ? min(lengths[at(&shape->lengths, 0, 0, 0, sequence)], steps) : steps;
    s->state = states + slot * STATES * shape->units;
    s->memory = s->state + (STATES - 1) * shape->units;
}

// Two copies of H take turns, since every unit reads all of the old one.
INLINE void go_to(Step *s, uint done)
{
    const bool backward =
        s->shape->last_direction_is_backward && s->direction == s->shape->directions - 1;
    s->time = backward ? s->length - 1 - done : done;
    s->h = s->state + (index_t)(done % 2) * s->shape->units;
    s->next_h = s->state + (index_t)(1 - done % 2) * s->shape->units;
}

INLINE void start_unit(Step *s, NETWORK, index_t unit)
{
    const index_t d = s->direction, b = s->sequence;
    s->state[unit] = h_init ? LOAD(h_init, at(&s->shape->h_init, 0, d, b, unit)) : 0.0f;
    if (GATES == 4)
        s->memory[unit] = c_init ? LOAD(c_init, at(&s->shape->c_init, 0, d, b, unit)) : 0.0f;
}

INLINE void keep_state(const Step *s, global element_t *y, index_t unit, float h)
{
    s->next_h[unit] = h;
    if (y)
        STORE(y, at(&s->shape->y, s->time, s->direction, s->sequence, unit), h);
}

INLINE void end_unit(Step *s, NETWORK, index_t unit)
{
    const index_t d = s->direction, b = s->sequence;
    go_to(s, s->length);
    for (index_t time = s->length; y && time < s->shape->steps; time++)
        STORE(y, at(&s->shape->y, time, d, b, unit), 0.0f);
    if (y_h)
        STORE(y_h, at(&s->shape->y_h, 0, d, b, unit), s->length ? s->h[unit] : 0.0f);
    if (y_c)
        STORE(y_c, at(&s->shape->y_c, 0, d, b, unit), s->length ? s->memory[unit] : 0.0f);
}

// The biases of all input weights come first, then those of all recurrence weights.
INLINE float bias_at(const Step *s, bool of_state, index_t row)
{
    const index_t place = of_state * GATES * s->shape->units + row;
    return s->bias ? LOAD(s->bias, at(&s->shape->bias, 0, 0, s->direction, place)) : 0.0f;
}
