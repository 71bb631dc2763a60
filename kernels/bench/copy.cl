// The benchmark's yardstick: no operator can move its bytes much faster than this.
kernel void copy(global const uint4 *source, global uint4 *target, uint count)
{
    if (work_item() < count)
        target[work_item()] = source[work_item()];
}
