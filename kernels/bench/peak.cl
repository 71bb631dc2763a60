// The benchmark's yardstick for arithmetic: independent multiply-adds, all in registers.
__attribute__((vec_type_hint(float4)))
kernel void peak(global float *results, float factor, uint rounds, uint count)
{
    if (work_item() >= count)
        return;
    // No two lanes start alike, so that the compiler cannot let one stand for the others.
    const float16 lanes = (float16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    float16 sums[CHAINS];
    UNROLLED(i, CHAINS)
        sums[i] = lanes + (float)(work_item() + 16 * i);
#pragma unroll 4
    for (uint done = 0; done < rounds; done++)
        UNROLLED(i, CHAINS)
            sums[i] = sums[i] * factor + factor;

    float16 total = 0.0f;
    UNROLLED(i, CHAINS)
        total += sums[i];
    const float4 quarter = total.lo.lo + total.lo.hi + total.hi.lo + total.hi.hi;
    results[work_item()] = quarter.x + quarter.y + quarter.z + quarter.w;
}
