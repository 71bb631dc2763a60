// Mean and variance in two reductions. The first finds a centre close to the mean. The second
// adds up the distances from it and their squares, which stay small however large the mean is.

#define OPERANDS global const element_t *x, global Moments *moments
#define OPERAND_NAMES x, moments
enum { X };
enum { CENTRE, SPREAD };

typedef float2 State; // a sum, and a sum of squares

void map(OPERANDS, uint mode, Cell cell, State *state)
{
    const float centre = mode == CENTRE ? 0.0f : moments[cell.group].centre;
    const float distance = LOAD(x, offset_in(X, cell)) - centre;
    *state = (State)(distance, distance * distance);
}

void combine(uint mode, State a, State b, State *state)
{
    *state = a + b;
}

void finish(OPERANDS, uint mode, Cell cell, State sums)
{
    global Moments *group = &moments[cell.group];
    const float mean = sums.s0 / cell.members;
    if (mode == CENTRE) {
        group->centre = mean;
    } else {
        const float variance = sums.s1 / cell.members - mean * mean;
        group->correction = isfinite(group->centre) ? mean : 0.0f;
        group->variance = variance < 0.0f ? 0.0f : variance;
    }
}
