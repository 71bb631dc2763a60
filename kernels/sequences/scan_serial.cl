// Running sums and products of floats for CPUs. A work item goes along a whole line, in blocks. A
// block runs on its own, in plain floats, and each of its results then joins what came before.

#include "sequences/sequences.cl"

#define BLOCK 16
#define AT(n) (IS_DECREASING ? LENGTH - 1 - (n) : (n))

#if ADDS
#define JOINED(own) (value_of(&carried) + (own))
#else
// Three powers of two make any exponent that still matters.
#define JOINED(own) (carried.fraction * (own) * scales.x * scales.y * scales.z)
#endif

__attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(float8)))
kernel void scan_serial(global const element_t *input, global element_t *output,
                        global const Layout *starts, int is_exclusive)
{
    input += offset_of(&starts[0], work_group());
    output += offset_of(&starts[1], work_group());
    Partial carried = NO_CELLS;
    for (long first = 0; first < LENGTH; first += BLOCK) {
        float own[BLOCK + 1] = {!ADDS};
        bool is_plain = first + BLOCK <= LENGTH;
        if (is_plain)
            UNROLLED(n, BLOCK) {
                const float x = LOAD(input, AT(first + n));
                own[n + 1] = ADDS ? own[n] + x : own[n] * x;
                is_plain &= ADDS | ((fabs(own[n + 1]) > 0x1p-100f) & (fabs(own[n + 1]) < 0x1p100f));
            }
        if (is_plain) {
#if !ADDS
            const int exponent = clamp(carried.exponent, -300L, 300L), third = exponent / 3;
            const float3 scales = as_float3(((int3)(third, third, exponent - 2 * third) + 127) << 23);
#endif
            UNROLLED(n, BLOCK)
                STORE(output, AT(first + n), JOINED(is_exclusive ? own[n] : own[n + 1]));
            take_cell(&carried, own[BLOCK]);
            continue;
        }
        // The line's last cells, and products that a float may not hold.
        for (long n = first; n < min(first + BLOCK, (long)LENGTH); n++) {
            const float without = value_of(&carried);
            take_cell(&carried, LOAD(input, AT(n)));
            STORE(output, AT(n), is_exclusive ? without : value_of(&carried));
        }
    }
}
