// A sum whose error does not grow with its length. Terms are added plainly in short blocks, and
// the blocks by Kahan's method, which carries what each addition rounded away into the next.

#if !defined(TERMS_PER_BLOCK)
#define TERMS_PER_BLOCK 16
#endif
// A kernel built for its shape may know that one block is enough.
#if !defined(MOST_TERMS)
#define MOST_TERMS UINT_MAX
#endif

typedef struct {
    float total, excess, block;
    uint terms_in_block;
} LongSum;

#define EMPTY_SUM {0.0f, 0.0f, 0.0f, 0}

INLINE float sum_value(const LongSum *sum)
{
    // On its own, the last correction could move a short sum off its best value.
    return TERMS_PER_BLOCK == 1 ? sum->total : sum->total + (sum->block - sum->excess);
}

INLINE void add_term(LongSum *sum, float term)
{
    sum->block += term;
    if (MOST_TERMS <= TERMS_PER_BLOCK || ++sum->terms_in_block < TERMS_PER_BLOCK)
        return;
    const float step = sum->block - sum->excess;
    const float total = sum->total + step;
    // inf - inf would turn an infinite sum into NaN.
    sum->excess = isfinite(total) ? (total - sum->total) - step : 0.0f;
    sum->total = total;
    sum->block = 0.0f;
    sum->terms_in_block = 0;
}
