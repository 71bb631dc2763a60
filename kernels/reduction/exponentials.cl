// Sums of exp(x - peak), where peak is the group's largest value, so that no term overflows.
// A first pass finds the peaks, and a second one adds up.

typedef struct {
    float peak;
    float sum;
} Exponentials;

enum { PEAK, SUM, LOG_SUM_EXP };

typedef float State;

INLINE void combine(uint mode, State a, State b, State *state)
{
    if (mode == PEAK)
        *state = a > b || isnan(a) ? a : b;
    else
        *state = a + b;
}

float log_sum_exp(float peak, float sum)
{
    return isfinite(peak) ? peak + log(sum) : peak;
}
