// Mean and variance in two sums. The first finds a centre close to the mean. The second adds up
// the distances from it and their squares, which stay small however large the mean is.

#include "common/chunks.cl"
#include "common/activations.cl"

// A group's mean is centre + correction. In two parts, it keeps its digits when it is much larger
// than the spread around it.
typedef struct {
    float centre;
    float correction;
    float variance;
} Moments;

typedef float2 State; // a sum, and a sum of squares

INLINE void combine(uint mode, State a, State b, State *state)
{
    *state = a + b;
}

INLINE void find_moments(float centre, State sums, uint members, Moments *moments)
{
    const float mean = sums.s0 / members;
    const float variance = sums.s1 / members - mean * mean;
    moments->centre = centre;
    moments->correction = isfinite(centre) ? mean : 0.0f;
    moments->variance = variance < 0.0f ? 0.0f : variance;
}

// `moments` is an expression for those of lane i. A CPU takes a chunk's roots in the time of one.
#define NORMALIZE(values, moments, normalize_variance, epsilon)                 \
    do {                                                                        \
        Chunk variances;                                                        \
        UNROLLED(i, LANES) {                                                    \
            const Moments own = (moments);                                      \
            (values).lane[i] = ((values).lane[i] - own.centre) - own.correction; \
            variances.lane[i] = own.variance;                                   \
        }                                                                       \
        if (normalize_variance)                                                 \
            (values).all *= 1.0f / sqrt(variances.all + (epsilon));             \
    } while (0)

// `scale` and `bias` may be null. They are tensors 2 and 3, and the result is tensor 1.
#define SCALE_AND_WRITE(values, place)                                 \
    do {                                                               \
        Chunk other;                                                   \
        if (scale) {                                                   \
            READ(other, scale, 2, place);                              \
            UNROLLED(i, LANES) (values).lane[i] *= other.lane[i];      \
        }                                                              \
        if (bias) {                                                    \
            READ(other, bias, 3, place);                               \
            UNROLLED(i, LANES) (values).lane[i] += other.lane[i];      \
        }                                                              \
        FUSE_VECTOR(JOIN(float, VECTOR_SUFFIX), (values).all, fused);  \
        WRITE(values, y, 1, place);                                    \
    } while (0)
