// Sums of exp(x - peak), where peak is the group's largest value, so that no term overflows.
// A first reduction finds the peaks, and a second one adds up.

typedef struct {
    float peak;
    float sum;
} Exponentials;

#define OPERANDS global const element_t *x, global element_t *y, global Exponentials *found
#define OPERAND_NAMES x, y, found
enum { X, Y };
enum { PEAK, SUM, LOG_SUM_EXP };

typedef float State;

void map(OPERANDS, uint mode, Cell cell, State *state)
{
    const float value = LOAD(x, offset_in(X, cell));
    *state = mode == PEAK ? value : exp(value - found[cell.group].peak);
}

void combine(uint mode, State a, State b, State *state)
{
    if (mode == PEAK)
        *state = a > b || isnan(a) ? a : b;
    else
        *state = a + b;
}

void finish(OPERANDS, uint mode, Cell cell, State total)
{
    if (mode == PEAK) {
        found[cell.group].peak = total;
    } else if (mode == SUM) {
        found[cell.group].sum = total;
    } else {
        const float peak = found[cell.group].peak;
        STORE(y, offset_in(Y, cell), isfinite(peak) ? peak + log(total) : peak);
    }
}
