// Running products and arithmetic sequences. Integers come as the unsigned type of their size:
// the bits of a wrapped sum or product do not depend on the sign.

#include "common/layout.cl"

#if defined(INTEGER)
typedef ulong Product;
#define EMPTY_PRODUCT 1
#define factor(x) (x)
#define times(a, b) ((a) * (b))
#define value_of(product) (product)
#define sequence_value(start, delta, n) ((start) + (ulong)(n) * (delta))
#else
// fraction * 2^exponent. With the exponent apart, no partial product overflows or underflows, so
// cutting a line into chunks cannot turn a finite result into inf or 0.
typedef struct {
    long exponent;
    float fraction;
} Product;
#define EMPTY_PRODUCT {0, 1.0f}

Product factor(float x)
{
    int exponent;
    float fraction = frexp(x, &exponent);
    Product product = {exponent, fraction};
    return product;
}

Product times(Product a, Product b)
{
    Product product = factor(a.fraction * b.fraction);
    product.exponent += a.exponent + b.exponent;
    return product;
}

float value_of(Product product)
{
    return ldexp(product.fraction, (int)clamp(product.exponent, -200L, 200L));
}

// The first cell stands apart, because 0 * inf is NaN.
float sequence_value(float start, float delta, uint n)
{
    return n == 0 ? start : fma((float)n, delta, start);
}
#endif

kernel void fill_sequence(global element_t *output, global const Layout *layout, value_t start,
                          value_t delta, uint cells)
{
    if (work_item() >= cells)
        return;
    uint n = work_item();
    STORE(output, offset_of(layout, n), sequence_value(start, delta, n));
}

// Each line along the axis is cut into chunks, and a work item takes one chunk of one line.
typedef struct {
    ulong lines, length, chunk_length, is_decreasing, input_stride, output_stride;
} Scan;

ulong index_at(constant Scan *scan, ulong step)
{
    return scan->is_decreasing ? scan->length - 1 - step : step;
}

// Neighbouring work items read far apart, so each takes BATCH cells of a cache line at once.
#define BATCH 8

// The cells from `step` on. Past `end`, the last one stands in.
INLINE void load_batch(global const element_t *input, constant Scan *scan, ulong step, ulong end,
                       value_t *batch)
{
    UNROLLED(n, BATCH)
        batch[n] = LOAD(input, index_at(scan, min(step + n, end - 1)) * scan->input_stride);
}

// The product of every chunk but the last of its line. `starts` finds a line's first cell.
kernel void chunk_products(global const element_t *input, global Product *products,
                           constant Scan *scan, global const Layout *starts)
{
    ulong line = work_item() % scan->lines, first = work_item() / scan->lines * scan->chunk_length;
    if (first + scan->chunk_length >= scan->length)
        return;
    input += offset_of(starts, line);
    Product product = EMPTY_PRODUCT;
    for (ulong step = first, end = first + scan->chunk_length; step < end; step += BATCH) {
        value_t batch[BATCH];
        load_batch(input, scan, step, end, batch);
        UNROLLED(n, BATCH) if (step + n < end)
            product = times(product, factor(batch[n]));
    }
    products[work_item()] = product;
}

kernel void cumulative_product(global const element_t *input, global element_t *output,
                               global const Product *products, constant Scan *scan,
                               global const Layout *starts, int is_exclusive)
{
    ulong line = work_item() % scan->lines, chunk = work_item() / scan->lines;
    ulong first = chunk * scan->chunk_length;
    if (first >= scan->length)
        return;
    input += offset_of(&starts[0], line);
    output += offset_of(&starts[1], line);

    Product product = EMPTY_PRODUCT;
    for (ulong earlier = 0; earlier < chunk; earlier++)
        product = times(product, products[earlier * scan->lines + line]);
    const ulong end = min(first + scan->chunk_length, scan->length);
    for (ulong step = first; step < end; step += BATCH) {
        value_t batch[BATCH];
        load_batch(input, scan, step, end, batch);
        UNROLLED(n, BATCH) {
            const value_t before = value_of(product);
            product = times(product, factor(batch[n]));
            batch[n] = is_exclusive ? before : value_of(product);
        }
        UNROLLED(n, BATCH) if (step + n < end)
            STORE(output, index_at(scan, step + n) * scan->output_stride, batch[n]);
    }
}
